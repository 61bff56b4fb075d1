//! Table 2's protocol on com-DBLP: the largest community against the rest.

use std::path::Path;

use propagraph::Slp;
use propagraph::io::{ReadOptions, read_graph, read_labels};

use crate::BoxResult;
use crate::protocol::{Row, binarize_largest_class, decide_by_sign, print_tables};

pub fn run(data_directory: &Path) -> BoxResult {
    let directory = data_directory.join("graphs/com-dblp");
    let options = ReadOptions { multi_label: true, ..ReadOptions::default() };
    let mut named = read_graph(directory.join("edges.tsv.gz"), &options)?;
    let communities =
        read_labels(directory.join("labels.tsv.gz"), &options)?.match_to(&mut named)?;
    let (graph, node_count) = (&named.graph, named.graph.node_count());
    let truth = binarize_largest_class(&communities, node_count)?;
    let member_count = (0..node_count).filter(|&node| truth.class_of(node) == Some(1)).count();
    println!(
        "{node_count} nodes, {} edges, {member_count} in the largest community",
        graph.edge_count()
    );
    print_tables(&[
        Row::measure("`Slp::paper()`", &Slp::paper(), graph, &decide_by_sign(&truth)?)?,
        Row::measure("`Slp::new()`", &Slp::new(), graph, &truth)?,
    ]);
    Ok(())
}
