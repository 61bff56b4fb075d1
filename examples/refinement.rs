//! Compares the labels under `Sparsified` with those on the whole graph.
//!
//!     cargo run --release --example refinement -- closures DATA
//!     cargo run --release --example refinement -- stream DATA
//!
//! DATA holds graphs/NAME/{edges,labels}.tsv.gz. `closures` runs every method on three closures at
//! three label rates. `stream` labels com-dblp's 3-step closure without storing it.

#[path = "../benches/common/mod.rs"]
mod common;

use std::collections::BTreeMap;
use std::path::Path;

use common::{BoxResult, measure_cpu_seconds, measure_peak_memory, read_cpu_seconds};
use propagraph::io::{ReadOptions, read_graph, read_labels};
use propagraph::method::{Method, Options, build_smoother};
use propagraph::sparsify::Refined;
use propagraph::{Disre, Graph, Harmonic, Progress, Propagation, Propagator, Seeds, Sparsified};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

const CLOSURES: [(&str, usize); 3] =
    [("pubmed", 3), ("facebook-pages", 2), ("amazon-computers", 2)];
const COMMUNITY_COUNT: usize = 20;

fn main() -> BoxResult {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [command, data] if command == "closures" => compare_on_closures(data.as_ref()),
        [command, data] if command == "stream" => label_from_stream(data.as_ref()),
        _ => Err("usage: refinement closures|stream DATA".into()),
    }
}

/// A graph, its true labels, and its nodes in random order.
fn load_graph(data: &Path, name: &str) -> BoxResult<(Graph<'static>, Seeds, Vec<usize>)> {
    let directory = data.join("graphs").join(name);
    let options = ReadOptions { multi_label: name == "com-dblp", ..ReadOptions::default() };
    let mut named = read_graph(directory.join("edges.tsv.gz"), &ReadOptions::default())?;
    let truth = read_labels(directory.join("labels.tsv.gz"), &options)?.match_to(&mut named)?;
    let mut order = Vec::from_iter(0..named.graph.node_count());
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
    Ok((named.graph, truth, order))
}

/// Prints each method's worst case over the label rates. Losses are in points of accuracy.
fn compare_on_closures(data: &Path) -> BoxResult {
    let options = Options::default();
    let mut learners = Method::build_all(Method::ALL, &options)?;
    learners.retain(|learner| learner.name() != "slp-paper");
    learners.push(build_smoother(&options)?);
    println!(
        "| Closure | Method | Unrefined: agreement | Loss | Refined: agreement | Loss | Passes |"
    );
    for (name, steps) in CLOSURES {
        let (graph, truth, order) = load_graph(data, name)?;
        let closure = graph.closure(steps)?;
        let labelled: Vec<_> =
            order.iter().filter_map(|&n| Some((n, truth.class_of(n)?))).collect();
        let take_three = |&class| labelled.iter().filter(move |pair| pair.1 == class).take(3);
        let all_seeds = [
            Seeds::from_classes(truth.classes().iter().flat_map(take_three).copied())?,
            Seeds::from_classes(labelled[..labelled.len() / 100].iter().copied())?,
            Seeds::from_classes(labelled[..labelled.len() / 10].iter().copied())?,
        ];
        // This is the sparsifier that `Sparsified` builds to refine from any of these seeds.
        let sparsifier = Disre::new().sparsify(&closure)?;
        for learner in &learners {
            let (mut worst, mut pass_count) = ([(100.0_f64, f64::MIN); 2], 0);
            for seeds in &all_seeds {
                let nodes = || labelled.iter().filter(|pair| seeds.class_of(pair.0).is_none());
                let compute_percentage = |is_counted: &dyn Fn(usize, usize) -> bool| {
                    let count = nodes().filter(|pair| is_counted(pair.0, pair.1)).count();
                    100.0 * count as f64 / nodes().count() as f64
                };
                let compute_accuracy = |result: &Propagation| {
                    compute_percentage(&|node, class| result.class_of(node) == Some(class))
                };
                let exact = learner.propagate(&closure, seeds)?;
                let unrefined = learner.propagate(sparsifier.graph(), seeds)?;
                let refined = Refined::new(learner, &sparsifier, &closure)
                    .propagate(sparsifier.graph(), seeds)?;
                pass_count = pass_count.max(refined.run().passes);
                for ((agreement, loss), result) in worst.iter_mut().zip([unrefined, refined]) {
                    let is_equal = |node, _| result.class_of(node) == exact.class_of(node);
                    *agreement = agreement.min(compute_percentage(&is_equal));
                    *loss = loss.max(compute_accuracy(&exact) - compute_accuracy(&result));
                }
            }
            let cells = worst.map(|(agreement, loss)| format!("{agreement:.2}% | {loss:.2}"));
            println!("| {name} | {} | {} | {pass_count} |", learner.name(), cells.join(" | "));
        }
    }
    Ok(())
}

/// Predicts membership of the largest communities from 2% of the nodes.
fn label_from_stream(data: &Path) -> BoxResult {
    let (graph, truth, order) = load_graph(data, "com-dblp")?;
    let mut sizes = BTreeMap::<usize, usize>::new();
    truth.labels().for_each(|(_, class)| *sizes.entry(class).or_default() += 1);
    let mut largest = Vec::from_iter(sizes.keys().copied());
    largest.sort_by_key(|class| std::cmp::Reverse(sizes[class]));
    largest.truncate(COMMUNITY_COUNT);
    let get_classes = |node| truth.classes_of(node).filter(|class| largest.contains(class));
    let (known, unknown) = order.split_at(order.len() / 50);
    let seeds = Seeds::from_label_sets(known.iter().map(|&node| (node, get_classes(node))))?;

    println!("| Run | Micro F1 | Passes | Processor time (s) | Peak memory (MB) |");
    let print_row = |name: &str,
                     label: &dyn Fn() -> propagraph::Result<Propagation>|
     -> BoxResult {
        let (peak, (seconds, result)) = measure_peak_memory(|| measure_cpu_seconds(label));
        let (result, mut correct_count, mut total_count) = (result?, 0, 0);
        for &node in unknown {
            correct_count +=
                get_classes(node).filter(|&c| result.classes_of(node).any(|p| p == c)).count();
            total_count += get_classes(node).count() + result.classes_of(node).count();
        }
        let (f1, passes) = (2.0 * correct_count as f64 / total_count as f64, result.run().passes);
        println!(
            "| {name} | {f1:.4} | {passes} | {seconds:.0} | {} |",
            peak.unwrap_or(0) / 1_000_000
        );
        Ok(())
    };
    let method = Sparsified::new(Harmonic::new(), Disre::new().memory(1_400_000_000));
    let progress = Progress::new().watch(|step| {
        if step.stage == "passes" {
            eprintln!("pass {} starts at {:.0} s", step.done + 1, read_cpu_seconds());
        }
    });
    let open = || graph.closure_edges(3);
    print_row("streamed", &|| method.propagate_stream_with(open, &seeds, &progress))?;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    println!("whole process: {}", status.lines().find(|l| l.starts_with("VmHWM")).unwrap_or("?"));
    print_row("stored", &|| Harmonic::new().propagate(&graph.closure(3)?, &seeds))
}
