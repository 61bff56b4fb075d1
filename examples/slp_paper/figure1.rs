//! Figure 1: SLP's accuracy on the 4-, 6-, 8- and 10-NN graphs of six tasks with two classes.

use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use propagraph::knn::{Knn, Search};
use propagraph::{Seeds, Slp};

use crate::BoxResult;
use crate::protocol::{PERCENTAGES, Row, decide_by_sign, read_labelled_points};

const OUTPUT: &str = "slp-figure-1.svg";
const NEIGHBOUR_COUNTS: [usize; 4] = [4, 6, 8, 10];
/// From the Okabe-Ito colour-blind-safe palette.
const COLOURS: [RGBColor; 4] =
    [RGBColor(213, 94, 0), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(0, 114, 178)];

/// Each task's title, dataset, and the two groups of classes that it separates. The paper does not
/// say how it made two classes of Devanagari.
const TASKS: [(&str, &str, [&[usize]; 2]); 6] = [
    ("Adult", "adult-a9a", [&[0], &[1]]),
    ("IJCNN", "ijcnn1", [&[0], &[1]]),
    ("MNIST 3 vs 8", "mnist", [&[3], &[8]]),
    ("MNIST 4 vs 9", "mnist", [&[4], &[9]]),
    ("MNIST 7 vs 9", "mnist", [&[7], &[9]]),
    ("Devanagari 0–4 vs 5–9", "devanagari-digits", [&[0, 1, 2, 3, 4], &[5, 6, 7, 8, 9]]),
];

pub fn run(data_directory: &Path) -> BoxResult {
    let root_area = SVGBackend::new(OUTPUT, (1080, 640)).into_drawing_area();
    root_area.fill(&WHITE)?;
    for (panel, (title, name, sides)) in root_area.split_evenly((2, 3)).iter().zip(TASKS) {
        let (points, classes) = read_labelled_points(data_directory, name)?;
        let side = |row| {
            sides
                .iter()
                .position(|side| classes.class_of(row).is_some_and(|class| side.contains(&class)))
        };
        let (rows, truth): (Vec<_>, Vec<_>) =
            (0..points.rows()).filter_map(|row| Some((row, side(row)?))).unzip();
        let (points, truth) = (
            points.select(&rows)?,
            decide_by_sign(&Seeds::from_classes(truth.into_iter().enumerate())?)?,
        );
        let mut curves = Vec::new();
        for k in NEIGHBOUR_COUNTS {
            let graph = Knn::new().k(k).search(Search::Exact).graph(&points)?.graph;
            let metrics = Row::measure("SLP", &Slp::paper(), &graph, &truth)?.metrics;
            let curve: Vec<f64> = metrics.iter().map(|[accuracy, ..]| accuracy.mean).collect();
            println!("{title}, k = {k}: {curve:.3?}");
            curves.push(curve);
        }
        draw_panel(panel, title, &curves)?;
    }
    root_area.present()?;
    println!("wrote {OUTPUT}");
    Ok(())
}

fn draw_panel(
    panel: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    curves: &[Vec<f64>],
) -> BoxResult {
    let (low, high) =
        curves.iter().flatten().fold((1f64, 0f64), |(low, high), &y| (low.min(y), high.max(y)));
    let mut chart = ChartBuilder::on(panel)
        .caption(title, ("sans-serif", 20))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(58)
        .build_cartesian_2d(0..PERCENTAGES.len() - 1, low - 0.01..high + 0.01)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .y_labels(6)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|&rate| format!("{}%", PERCENTAGES[rate]))
        .x_desc("labelled")
        .y_desc("accuracy")
        .draw()?;
    for ((curve, k), colour) in curves.iter().zip(NEIGHBOUR_COUNTS).zip(COLOURS) {
        let style = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(curve.iter().copied().enumerate(), style))?
            .label(format!("{k} neighbours"))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerRight)
        .label_font(("sans-serif", 14))
        .background_style(WHITE)
        .draw()?;
    Ok(())
}
