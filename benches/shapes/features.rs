//! Runs each graph feature through the crate or the command line.

use std::process::Command;

use propagraph::cluster::Spectral;
use propagraph::io::{ReadOptions, read_graph};
use propagraph::method::{Method, Options};
use propagraph::metrics::Description;
use propagraph::{Auto, Disre, LapSmo, Propagator, Seeds};

use crate::common::BoxResult;
use crate::inputs::Input;

pub fn list_features() -> impl Iterator<Item = &'static str> {
    let others = ["smooth", "suggest", "audit", "cluster", "sparsify", "info", "read"];
    Method::ALL.iter().map(|method| method.name()).chain(others)
}

pub fn run_in_crate(feature: &str, Input { graph, seeds, directory }: &Input) -> BoxResult {
    let build_value_seeds =
        || Seeds::from_values(seeds.labels().map(|(node, class)| (node, class as f64)));
    match feature {
        "smooth" => drop(LapSmo::new().propagate(graph, &build_value_seeds()?)?),
        "suggest" => drop(Auto::new().suggest(graph, Some(seeds), 10)?),
        "audit" => drop(Auto::new().audit(graph, seeds)?),
        "cluster" => drop(Spectral::new(4).normalised(true).cluster(graph)?),
        "sparsify" => drop(Disre::new().oversampling(3.0).sparsify(graph)?),
        "info" => _ = Description::of(graph, Some(seeds))?,
        "read" => drop(read_graph(directory.path().join("edges.tsv"), &ReadOptions::default())?),
        method => {
            drop(method.parse::<Method>()?.build(&Options::default())?.propagate(graph, seeds)?)
        }
    }
    Ok(())
}

/// Runs `feature` in a subprocess, with file input and output.
pub fn run_in_cli(feature: &str, input: &Input) -> BoxResult {
    let arguments = match feature {
        "smooth" => "smooth --values seeds.csv --value-column label -o out.csv".into(),
        "suggest" | "audit" | "info" => format!("{feature} --labels seeds.csv -o out.csv"),
        "cluster" => "cluster -k 4 --normalised -o out.csv".into(),
        "sparsify" => "sparsify --oversampling 3 -o out.tsv".into(),
        "read" => "convert -o out.pgraph".into(),
        method => format!("label --labels seeds.csv --method {method} -o out.csv"),
    };
    let mut command = Command::new(env!("CARGO_BIN_EXE_propagraph"));
    command.args(arguments.split(' ')).args(["edges.tsv", "--quiet"]).current_dir(&input.directory);
    if command.status()?.success() { Ok(()) } else { Err(format!("{arguments} failed").into()) }
}
