//! The feature matrix of a `.npz` archive: SciPy's sparse formats, `attr_*` arrays, or a dense array.

use sprs::TriMatI;

use super::numbers::FloatBuffer;
use super::rows::{MatrixLayout, NumericRows, read_array};
use crate::io::input::{Input, InputOrigin};
use crate::io::npz::Archive;
use crate::io::spelling::quote_text;
use crate::util::error::Result;

const FEATURE_ARRAYS: [&str; 6] =
    ["attr_matrix", "features", "node_features", "node_feat", "x", "X"];
const NON_FEATURE_ARRAYS: [&str; 7] =
    ["labels", "label", "y", "Y", "values", "edges", "edge_index"];
/// Bounds the allocation that the `shape` array alone can cause.
const BASE_ROW_LIMIT: usize = 1 << 26;

pub(super) fn read_archive(input: Input) -> Result<NumericRows> {
    let origin = input.origin.clone();
    let bytes = input.into_bytes()?;
    let mut archive = Archive::open(bytes.as_slice(), &origin)?;
    if archive.contains("attr_indptr") {
        return read_sparse(&mut archive, "attr_", "csr", &origin);
    } else if archive.contains("format") || archive.contains("indptr") {
        let format = archive.read_text("format")?.unwrap_or("csr".into());
        return read_sparse(&mut archive, "", &format, &origin);
    }
    let mut names = archive.list_arrays();
    if names.iter().any(|name| FEATURE_ARRAYS.contains(&name.as_str())) {
        names.retain(|name| FEATURE_ARRAYS.contains(&name.as_str()));
    }
    names.retain(|name| {
        !NON_FEATURE_ARRAYS.contains(&name.as_str())
            && archive.open_array(&[name]).is_ok_and(|array| array.shape.len() == 2)
    });
    let [name] = &names[..] else {
        return Err(origin.build_error(format!(
            "expected a SciPy sparse matrix or one 2-D feature array, but the archive holds {}: \
             save the matrix alone, or if this is a workbook, save the sheet as CSV",
            archive.format_member_names()
        )));
    };
    let notes = vec![origin.format_note(format!("read the array {}", quote_text(name)))];
    Ok(NumericRows { notes, ..read_array(archive.open_array(&[name])?, &origin)? })
}

fn read_sparse(
    archive: &mut Archive<'_>,
    prefix: &str,
    format: &str,
    origin: &InputOrigin,
) -> Result<NumericRows> {
    let build_damage_error =
        |problem: &str| origin.build_error(format!("the matrix is damaged: {problem}"));
    let [major_name, minor_name] = match format {
        "csr" | "csc" => ["indptr", "indices"],
        "coo" => ["row", "col"],
        other => {
            let format = quote_text(other);
            return Err(origin
                .build_error(format!("the matrix has the format {format}: save matrix.tocsr()")));
        }
    };
    let mut read_indices = |name: &str| {
        let mut array = archive.open_array(&[&format!("{prefix}{name}")])?;
        let (mut indices, mut chunk) = (Vec::new(), Vec::new());
        while array.read_numbers(&mut chunk)? {
            if let Some(index) = chunk.iter().find(|&&index| f64::from(index as u32) != index) {
                return Err(build_damage_error(&format!("{prefix}{name} holds {index}")));
            }
            indices.extend(chunk.iter().map(|&index| index as u32));
        }
        Ok(indices)
    };
    let [row_count, column_count] = read_indices("shape")?[..] else {
        return Err(build_damage_error("it does not have two dimensions"));
    };
    let shape = (row_count as usize, column_count as usize);
    let (major, minor) = (read_indices(major_name)?, read_indices(minor_name)?);
    let mut numbers = FloatBuffer::from_array(archive.open_array(&[&format!("{prefix}data")])?)?;

    let (major_count, minor_count) =
        if format == "csc" { (column_count, row_count) } else { (row_count, column_count) };
    let is_major_valid = match format {
        "coo" => major.len() == minor.len() && major.iter().all(|&row| row < major_count),
        _ => {
            major.len() == major_count as usize + 1
                && major.is_sorted()
                && (major[0], major[major.len() - 1] as usize) == (0, minor.len())
        }
    };
    if !is_major_valid || numbers.len() != minor.len() || minor.iter().any(|&i| i >= minor_count) {
        return Err(build_damage_error("its arrays do not agree with each other or its shape"));
    } else if shape.0 == 0 || shape.0 > BASE_ROW_LIMIT + major.len() + minor.len() {
        return Err(build_damage_error(&format!("{row_count} rows for {} entries", minor.len())));
    }
    let get_spans = || major.windows(2).map(|span| span[0] as usize..span[1] as usize);
    let layout = if format == "csr" && get_spans().all(|span| minor[span].is_sorted_by(u32::lt)) {
        let offsets = major.iter().map(|&offset| offset as usize).collect();
        MatrixLayout::Sparse { offsets, indices: minor }
    } else {
        let expand = |(index, span): (u32, std::ops::Range<usize>)| span.map(move |_| index);
        let major =
            if format == "coo" { major } else { (0..).zip(get_spans()).flat_map(expand).collect() };
        let (rows, columns) = if format == "csc" { (minor, major) } else { (major, minor) };
        // This sorts the entries and sums duplicates, as SciPy does.
        let triplets = TriMatI::from_triplets(shape, rows, columns, numbers.iter().collect());
        let (offsets, indices, values) = triplets.to_csr::<usize>().into_raw_storage();
        numbers = FloatBuffer::default();
        numbers.extend(&values);
        MatrixLayout::Sparse { offsets, indices }
    };
    Ok(NumericRows::new(numbers, layout, shape))
}
