//! Modules import only from the layers above them in docs/architecture.md, and files form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A module or item path from the crate root, such as `["graph", "csr", "Graph"]`.
type ItemPath = Vec<String>;

/// The `use` declarations of one file.
#[derive(Default)]
struct Module {
    imports: Vec<ItemPath>,
    reexports: Vec<ItemPath>,
}

fn list_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| list_files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// Expands a `use` tree such as `a::{b, c::{self, d}}` into absolute paths.
fn expand_use_tree(tree: &str, module: &[String]) -> Vec<ItemPath> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![module.to_vec()]);
    for token in tree.split_inclusive(['{', '}', ',', ';']) {
        let (text, delimiter) = token.split_at(token.len() - 1);
        let (text, mut path) =
            (text.split(" as ").next().unwrap(), prefixes.last().unwrap().clone());
        for segment in text.split("::").map(str::trim).filter(|segment| !segment.is_empty()) {
            match segment {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.into()),
            }
        }
        if delimiter == "{" {
            prefixes.push(path);
            continue;
        }
        paths.extend((!text.trim().is_empty()).then_some(path));
        prefixes.truncate(prefixes.len() - usize::from(delimiter == "}"));
    }
    paths
}

fn parse_crate(root: &str) -> BTreeMap<ItemPath, Module> {
    let mut modules = BTreeMap::new();
    for file in list_files(root.into()) {
        let relative = file.strip_prefix(root).unwrap().with_extension("");
        if relative.starts_with(Path::new("bin")) {
            continue;
        }
        let segments = relative.iter().map(|segment| segment.to_str().unwrap().to_owned());
        let path: ItemPath =
            segments.filter(|name| !["mod", "lib", "main"].contains(&&**name)).collect();
        let (source, mut module) = (fs::read_to_string(&file).unwrap(), Module::default());
        for prefix in ["use ", "pub use ", "pub(crate) use ", "pub(super) use "] {
            for rest in source.split(&format!("\n{prefix}")).skip(1) {
                let list =
                    if prefix == "use " { &mut module.imports } else { &mut module.reexports };
                list.extend(expand_use_tree(&rest[..=rest.find(';').unwrap()], &path));
            }
        }
        modules.insert(path, module);
    }
    modules
}

/// The module that defines `item`, following re-exports.
fn find_definition(modules: &BTreeMap<ItemPath, Module>, item: &[String]) -> ItemPath {
    let length = (0..=item.len()).rfind(|&length| modules.contains_key(&item[..length])).unwrap();
    let (owner, name) = (&item[..length], item.get(length));
    let mut aliases = modules[owner].reexports.iter().chain(&modules[owner].imports);
    match aliases.find(|alias| alias.last() == name && !item.starts_with(alias)) {
        Some(alias) if modules.contains_key(&alias[..alias.len() - 1]) => {
            find_definition(modules, alias)
        }
        _ => owner.to_vec(),
    }
}

/// The files that each file imports from. An external import resolves to the file itself.
fn build_import_graph(root: &str) -> BTreeMap<ItemPath, BTreeSet<ItemPath>> {
    let modules = parse_crate(root);
    let list_dependencies = |(path, module): (&ItemPath, &Module)| {
        let owners = module.imports.iter().map(|item| find_definition(&modules, item));
        (path.clone(), owners.filter(|owner| owner != path).collect())
    };
    modules.iter().map(list_dependencies).collect()
}

#[test]
fn modules_import_only_from_earlier_layers() {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let table = page.split("## ").find(|section| section.starts_with("Layers")).unwrap();
    let layers: Vec<_> = table.lines().filter_map(|row| row.split('|').nth(1)).collect();
    let find_layer = |module: &ItemPath| {
        let layer = layers.iter().position(|cell| cell.contains(&format!("`{}`", module[0])));
        layer.unwrap_or_else(|| panic!("docs/architecture.md does not list {}", module[0]))
    };
    let graph = build_import_graph("src");
    assert!(graph.values().flatten().count() > 500);
    for (module, dependencies) in &graph {
        for dependency in dependencies.iter().filter(|dependency| dependency[0] != module[0]) {
            assert!(
                find_layer(dependency) < find_layer(module),
                "{module:?} imports {dependency:?}"
            );
        }
    }
}

#[test]
fn files_have_no_import_cycle() {
    let mut cycles = Vec::new();
    for root in ["src", "python/src"] {
        let graph = build_import_graph(root);
        for (module, dependencies) in &graph {
            // An import is on a cycle if a search from its target comes back to the importer.
            for dependency in dependencies {
                let (mut visited, mut stack) = (BTreeSet::new(), vec![dependency]);
                while let Some(next) = stack.pop() {
                    stack.extend(graph[next].iter().filter(|&other| visited.insert(other)));
                }
                if visited.contains(module) {
                    cycles.push(format!(
                        "{root}: {} -> {}",
                        module.join("/"),
                        dependency.join("/")
                    ));
                }
            }
        }
    }
    assert!(cycles.is_empty(), "these imports are on cycles:\n{}", cycles.join("\n"));
}
