//! Reading and writing files.
#![cfg(feature = "io")]

mod binary;
mod builder;
#[path = "../common/mod.rs"]
mod common;
mod corruption;
mod edge_columns;
mod edge_lists;
mod features;
mod labels;
mod matrices;
mod outputs;
mod relations;
mod round_trips;
mod shards;
mod tables;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::PathBuf;

use propagraph::io::{NamedGraph, Output, ReadOptions, read_graph_from, write_graph};
use propagraph::{Progress, Result};

/// A temporary directory, deleted on drop.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.get_path(name), content).unwrap();
        self.get_path(name)
    }

    fn write_graph_file(&self, name: &str, named: &NamedGraph) -> PathBuf {
        let mut output = Output::file(self.get_path(name)).unwrap();
        write_graph(&mut output, &named.graph, &named.names, &Progress::new()).unwrap();
        output.finish().unwrap();
        self.get_path(name)
    }
}

fn parse_graph_with(
    name: &str,
    content: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<NamedGraph> {
    read_graph_from(Cursor::new(content.as_ref().to_vec()), name, options)
}

fn parse_graph(content: impl AsRef<[u8]>) -> Result<NamedGraph> {
    parse_graph_with("edges", content, &ReadOptions::default())
}

fn build_options(configure: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut read_options = ReadOptions::default();
    configure(&mut read_options);
    read_options
}

/// Edge weights keyed by sorted endpoint names, so independent of the node order.
fn collect_named_edges(named: &NamedGraph) -> BTreeMap<[String; 2], f32> {
    let edge = |(from, to, weight)| {
        let mut endpoints = [from, to].map(|node| named.names.get(node).unwrap().into_owned());
        endpoints.sort();
        (endpoints, weight)
    };
    named.graph.edges().map(edge).collect()
}

/// The edges as `a-b:2 b-c`.
fn format_edges(named: &NamedGraph) -> String {
    let edge = |([from, to], weight): ([String; 2], f32)| match weight {
        1.0 => format!("{from}-{to}"),
        _ => format!("{from}-{to}:{weight}"),
    };
    collect_named_edges(named).into_iter().map(edge).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_all_read_as(expected: &str, files: &[&str]) {
    let parse_and_format = |file| {
        parse_graph(file).map_or_else(|error| error.to_string(), |named| format_edges(&named))
    };
    let mismatches: Vec<_> = files
        .iter()
        .map(|file| (file, parse_and_format(file)))
        .filter(|(_, actual)| actual != expected)
        .collect();
    assert!(mismatches.is_empty(), "expected {expected}: {mismatches:#?}");
}

/// Each file is rejected with a message that contains all of `substrings`.
#[track_caller]
fn assert_all_rejected(substrings: &[&str], files: &[&str]) {
    let parse_and_format = |file| {
        parse_graph(file).map(|named| format_edges(&named)).map_err(|error| error.to_string())
    };
    let mut mismatches: Vec<_> = files.iter().map(|file| (file, parse_and_format(file))).collect();
    mismatches.retain(|(_, actual)| {
        !actual
            .as_ref()
            .is_err_and(|message| substrings.iter().all(|substring| message.contains(substring)))
    });
    assert!(mismatches.is_empty(), "expected an error with {substrings:?}: {mismatches:#?}");
}

/// The edges of a file with explicit source and target columns.
fn parse_with_columns(file: &str, source: &str, target: &str) -> Result<String> {
    let (source_column, target_column) = (Some(source.into()), Some(target.into()));
    let options = ReadOptions { source_column, target_column, ..ReadOptions::default() };
    Ok(format_edges(&parse_graph_with("edges", file, &options)?))
}

/// A `.npy` file in format version 1.0.
fn encode_npy(descriptor: &str, shape: &str, items: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), items]
        .concat()
}

fn encode_npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, array) in arrays {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, array).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn encode_i64_npy(items: &[i64]) -> Vec<u8> {
    let bytes: Vec<_> = items.iter().flat_map(|item| item.to_le_bytes()).collect();
    encode_npy("<i8", &format!("{},", items.len()), &bytes)
}
