//! Reproduces the experiments of the SLP paper (Liang and Li, IJCAI 2018). docs/slp-paper.md has
//! the results, and docs/benchmarks.md the layout of the data.
//!
//!     cargo run --release --example slp_paper -- table2|table3|figure1 [METHOD...]
//!
//! `PROPAGRAPH_DATA` is the directory of real datasets. A METHOD, such as `paper` or `Harmonic`,
//! limits Table 3 to that row.

mod figure1;
mod protocol;
mod table2;
mod table3;

use std::path::Path;

type BoxResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: slp_paper table2|table3|figure1 [METHOD...]";

fn main() -> BoxResult {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (experiment, methods) = arguments.split_first().ok_or(USAGE)?;
    let data_directory = std::env::var_os("PROPAGRAPH_DATA")
        .ok_or("set PROPAGRAPH_DATA to the directory of real datasets")?;
    match experiment.as_str() {
        "table2" => table2::run(Path::new(&data_directory)),
        "table3" => table3::run(Path::new(&data_directory), methods),
        "figure1" => figure1::run(Path::new(&data_directory)),
        _ => Err(USAGE.into()),
    }
}
