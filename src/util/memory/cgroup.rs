//! The memory limit of this process's control group, under cgroup v1 or v2.

use std::fs::read_to_string;
use std::path::{Component, Path};

use super::read_number;

/// The least limit of the group and its ancestors, in bytes. `root` is `/`, except in tests.
pub(super) fn read_memory_limit(root: &Path) -> Option<usize> {
    let groups = read_to_string(root.join("proc/self/cgroup")).ok()?;
    let mounts = read_to_string(root.join("proc/self/mountinfo")).ok()?;
    mounts.lines().filter_map(|mount| read_mount_limit(root, mount, &groups)).min()
}

/// `mount` is a line of `mountinfo`, and `groups` has lines of `id:controllers:path`.
fn read_mount_limit(root: &Path, mount: &str, groups: &str) -> Option<usize> {
    let has_item = |list: &str, expected: &str| list.split(',').any(|item| item == expected);
    let (location, file_system) = mount.split_once(" - ")?;
    let controller = match file_system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => "",
        ["cgroup", _, options] if has_item(options, "memory") => "memory",
        _ => return None,
    };
    let group = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        has_item(controllers, controller).then_some(Path::new(path))
    })?;
    let unescape = |path: &str| path.replace(r"\040", " ").replace(r"\134", r"\");
    let mut paths = location.split(' ').skip(3).map(unescape);
    let (mounted_group, mount_point) = (paths.next()?, paths.next()?);
    // A container may mount only its own subtree, which can exclude the group.
    let relative = group.strip_prefix(mounted_group).ok()?;
    if relative.components().any(|component| component == Component::ParentDir) {
        return None;
    }
    let files = [
        ("memory.max", ""),
        ("memory.limit_in_bytes", ""),
        // Under v1 this includes the ancestors above the mount.
        ("memory.stat", "hierarchical_memory_limit"),
    ];
    let mount_point = root.join(mount_point.trim_start_matches('/'));
    let limits = relative.ancestors().flat_map(|group| {
        files.map(|(name, key)| read_number(&mount_point.join(group).join(name), key))
    });
    limits.flatten().min()
}

#[cfg(test)]
mod tests {
    use std::fs;

    const V1: &str = "30 25 0:26 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                      31 25 0:27 / /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n\
                      32 25 0:28 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
    const V2: &str = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
                      30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

    fn read_mock_limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<usize> {
        let root = tempfile::tempdir().unwrap();
        let write = |path: String, content: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        };
        write("proc/self/cgroup".into(), groups);
        write("proc/self/mountinfo".into(), mounts);
        files.iter().for_each(|(path, content)| write(format!("sys/fs/cgroup/{path}"), content));
        super::read_memory_limit(root.path())
    }

    #[test]
    fn v2_limit_is_the_least_of_the_group_and_its_ancestors() {
        let files = [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/other/memory.max", "10\n"),
        ];
        assert_eq!(read_mock_limit("0::/slurm/job/step\n", V2, &files), Some(4000));
        assert_eq!(read_mock_limit("0::/slurm\n", V2, &files), Some(9000));
        assert_eq!(read_mock_limit("0::/\n", V2, &files), None);
        let container = [("memory.max", "700\n")];
        assert_eq!(read_mock_limit("0::/\n", V2, &container), Some(700));
        assert_eq!(read_mock_limit("0::/../other\n", V2, &container), None);
    }

    #[test]
    fn v1_limit_comes_from_the_memory_controller() {
        let files = [
            ("memory/memory.limit_in_bytes", "2000000000\n"),
            ("memory/job/memory.limit_in_bytes", "5000\n"),
            ("memory/other/memory.limit_in_bytes", "10\n"),
        ];
        let groups = "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/other\n";
        assert_eq!(read_mock_limit(groups, V1, &files), Some(5000));
    }

    #[test]
    fn a_container_can_mount_only_its_own_group() {
        let mounts = r"31 25 0:27 /pod\134x2d1 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory";
        let own = ("memory/memory.limit_in_bytes", "3000\n");
        let inherited = ("memory/memory.stat", "cache 1\nhierarchical_memory_limit 2000\n");
        assert_eq!(read_mock_limit(r"4:memory:/pod\x2d1", mounts, &[own]), Some(3000));
        assert_eq!(read_mock_limit(r"4:memory:/pod\x2d1", mounts, &[own, inherited]), Some(2000));
    }
}
