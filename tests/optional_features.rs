//! The cargo features `serde` and `petgraph`.

use std::fmt::Debug;

use petgraph::graph::{DiGraph, UnGraph};
use propagraph::graph::generate;
use propagraph::method::Options;
use propagraph::metrics::Description;
use propagraph::{Decision, Graph, Propagator, Seeds, Slp, Status, Task};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn assert_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    let json = serde_json::to_string(&value).unwrap();
    assert_eq!(serde_json::from_str::<T>(&json).unwrap(), value, "{json}");
}

fn assert_rejected<T: DeserializeOwned + Debug>(json: &str, expected: &str) {
    let message = serde_json::from_str::<T>(json).unwrap_err().to_string();
    assert!(message.contains(expected), "{json}: {message}");
}

fn build_weighted_graph() -> Graph<'static> {
    Graph::from_edges(5, [(0, 1, 0.1), (1, 2, 3e30), (0, 3, 1.0)]).unwrap()
}

#[test]
fn graphs_round_trip_as_csr_arrays() {
    assert_round_trip(build_weighted_graph());
    assert_round_trip(generate::grid(3, 4).unwrap());
    assert_round_trip(Graph::from_edges(1, []).unwrap());
    let json = serde_json::to_string(&generate::grid(1, 2).unwrap()).unwrap();
    assert_eq!(json, r#"{"offsets":[0,1,2],"indices":[1,0],"weights":null}"#);
}

#[test]
fn invalid_graphs_are_rejected() {
    for (json, expected) in [
        (r#"{"offsets":[],"indices":[]}"#, "no nodes"),
        (r#"{"offsets":[0,3,2],"indices":[1,0]}"#, "offsets"),
        (r#"{"offsets":[0,1,2],"indices":[7,0]}"#, "out of range"),
        (r#"{"offsets":[0,1,1],"indices":[1]}"#, "not symmetric"),
        (r#"{"offsets":[0,1,2],"indices":[1,0],"weights":[-1,-1]}"#, "weight -1"),
        (r#"{"offsets":[0,1,2],"indices":[1,0],"weights":[1]}"#, "expected 2, found 1"),
        (r#"{"offsets":[0,1,2],"indices":[1,0],"weight":[2,2]}"#, "unknown field"),
    ] {
        assert_rejected::<Graph<'static>>(json, expected);
    }
}

#[test]
fn seeds_round_trip_for_every_task() {
    assert_round_trip(Seeds::from_values([(4, -0.1), (2, 1e300)]).unwrap());
    assert_round_trip(Seeds::from_label_sets([(0, vec![5, 2]), (3, vec![])]).unwrap());
    let seeds = Seeds::from_classes((0..7).map(|node| (node, 2 * node))).unwrap();
    assert_round_trip(seeds.clone().keep_all_scores());
    // These normalized priors sum to 1 only up to rounding.
    let priors = seeds.classes().iter().map(|&class| (class, 1.0)).collect();
    assert_round_trip(seeds.decided_by(Decision::Priors(priors)).unwrap());
}

#[test]
fn invalid_seeds_are_rejected() {
    for (json, expected) in [
        (r#"{"labels":{"Classes":[]}}"#, "no seeds"),
        (r#"{"labels":{"Classes":[[0,1],[0,2]]}}"#, "both 1 and 2"),
        (r#"{"labels":{"Classes":[[0,1]]},"decision":{"Priors":[[2,1.0]]}}"#, "prior"),
        (r#"{"labels":{"Values":[[0,1.5]]},"decision":"RawMaximum"}"#, "raw maximum"),
    ] {
        assert_rejected::<Seeds>(json, expected);
    }
}

#[test]
fn options_and_reports_serialize() {
    let options: Options = serde_json::from_str(r#"{"epochs":3}"#).unwrap();
    assert_eq!(options, Options { epochs: Some(3), ..Options::default() });
    let (graph, seeds) = (build_weighted_graph(), Seeds::from_classes([(0, 0), (1, 1)]).unwrap());
    assert_round_trip((options, Task::LabelSets, Status::Unreached));
    assert_round_trip(Description::of(&graph, Some(&seeds)).unwrap());
    let result = Slp::new().propagate(&graph, &seeds).unwrap();
    assert_eq!(serde_json::to_value(result.run()).unwrap()["method"], "slp");
}

#[test]
fn petgraph_round_trip_keeps_weights_and_isolated_nodes() {
    let graph = build_weighted_graph();
    let converted = graph.to_petgraph().unwrap();
    assert_eq!((converted.node_count(), converted.edge_count()), (5, 3));
    assert_eq!(Graph::from_petgraph(&converted, |edge| f64::from(*edge.weight())).unwrap(), graph);
}

#[test]
fn petgraph_edges_follow_the_edge_list_rules() {
    let input =
        DiGraph::<(), f64>::from_edges([(0, 1, 2.0), (0, 1, 2.0), (1, 0, 3.0), (2, 2, 1.0)]);
    let graph = Graph::from_petgraph(&input, |edge| *edge.weight()).unwrap();
    assert_eq!(graph, Graph::from_edges(3, [(0, 1, 4.0)]).unwrap());
    assert!(Graph::from_petgraph(&input, |_| f64::NAN).is_err());
    assert!(Graph::from_petgraph(&UnGraph::<(), ()>::default(), |_| 1.0).is_err());
}
