//! Fuzzes the parsers of `.pgraph`, `.npy` and `.npz` files.
#![no_main]

mod common;

use std::io::{Cursor, Write};

use common::{check_graph, check_labels, check_points, check_table, write_file};
use propagraph::io::{ReadOptions, read_graph, read_labels, read_values};
use zip::write::SimpleFileOptions;

// A fuzzer cannot guess a checksum, so compute it here to reach the validation that follows it.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions::default();
    let graph = [b"\x89PGRAPH\n", &1u64.to_le_bytes(), bytes].concat();
    let graph = [&graph[..], &crc32fast::hash(&graph).to_le_bytes()].concat();
    check_graph(read_graph(write_file("graph", &graph), &options));

    let array = write_file("array", &[b"\x93NUMPY", bytes].concat());
    check_labels(read_labels(&array, &options));
    check_labels(read_values(&array, &options));
    check_points(&array, &options);
    check_table(&array, &options);

    check_graph(read_graph(write_file("raw.npz", &[b"PK\x03\x04", bytes].concat()), &options));
    let archive = build_archive(bytes).expect("writing to memory works");
    check_graph(read_graph(write_file("matrix.npz", &archive), &options));
});

/// An archive whose arrays are the segments of `bytes` that end with the delimiter `@@`.
fn build_archive(mut bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["format", "shape", "indptr", "indices", "data", "propagraph_nodes"] {
        let Some(end) = bytes.windows(2).position(|pair| pair == b"@@") else { break };
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(format!("{name}.npy"), stored)?;
        zip.write_all(&[b"\x93NUMPY", &bytes[..end]].concat())?;
        bytes = &bytes[end + 2..];
    }
    Ok(zip.finish()?.into_inner())
}
