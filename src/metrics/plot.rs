//! SVG line plots of a [`Comparison`].

use plotters::coord::Shift;
use plotters::prelude::*;

use super::evaluation::Comparison;
use super::trials::Spread;

/// The Okabe-Ito colour-blind-safe palette, plus grey.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(140, 140, 140),
    RGBColor(190, 178, 30),
];

type DrawResult = Result<(), Box<dyn std::error::Error>>;

impl Comparison {
    /// An SVG plot of each method's primary metric against the label rate, with error bars of one
    /// standard deviation. It requires the feature `plot`.
    pub fn to_svg(&self, title: &str) -> String {
        render_svg(title, |title, svg| self.draw_svg(title, svg))
    }

    /// An SVG plot of each method's precision against coverage, with a panel for each label rate.
    /// There is none unless each node has one class. It requires the feature `plot`.
    pub fn to_coverage_svg(&self, title: &str) -> Option<String> {
        let has_curves = self.reports.iter().all(|report| report.precision_by_coverage.is_some());
        has_curves.then(|| render_svg(title, |title, svg| self.draw_coverage_svg(title, svg)))
    }

    fn draw_coverage_svg(&self, title: &str, svg: &mut String) -> DrawResult {
        let rates = self.reports.chunks(self.method_count);
        let (row_count, column_count) = (rates.len().div_ceil(2), rates.len().min(2));
        let size = (920, 60 + 320 * row_count as u32);
        let root_area = SVGBackend::with_string(svg, size).into_drawing_area();
        root_area.fill(&WHITE)?;
        let (plot, legend) = root_area.split_horizontally(780);
        let panels =
            plot.titled(title, ("sans-serif", 22))?.split_evenly((row_count, column_count));
        let precisions =
            self.reports.iter().flat_map(|report| report.precision_by_coverage.iter().flatten());
        let low = precisions.copied().fold(0.95, f64::min) - 0.01;
        for (reports, panel) in rates.zip(&panels) {
            let caption = format!("{} ({:.0} seeds)", reports[0].rate, reports[0].mean_seed_count);
            let mut chart = ChartBuilder::on(panel)
                .caption(caption, ("sans-serif", 18))
                .margin(14)
                .x_label_area_size(48)
                .y_label_area_size(64)
                .build_cartesian_2d(0.0..1.0, low..1.005)?;
            chart
                .configure_mesh()
                .light_line_style(TRANSPARENT)
                .label_style(("sans-serif", 16))
                .x_labels(6)
                .y_labels(7)
                .x_desc("coverage")
                .y_desc("precision")
                .draw()?;
            for (report, colour) in reports.iter().zip(COLOURS.iter().cycle()) {
                let curve = report.precision_by_coverage.as_deref().unwrap_or_default();
                let points = (1..)
                    .zip(curve)
                    .map(|(step, &precision)| (f64::from(step) / curve.len() as f64, precision));
                chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
            }
        }
        self.draw_legend(&legend)?;
        Ok(root_area.present()?)
    }

    fn draw_legend(&self, legend: &DrawingArea<SVGBackend<'_>, Shift>) -> DrawResult {
        let methods = self.reports[..self.method_count].iter().zip(COLOURS.iter().cycle());
        for (top, (report, colour)) in (60..).step_by(24).zip(methods) {
            legend
                .draw(&PathElement::new([(0, top + 6), (22, top + 6)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(report.method, (30, top), ("sans-serif", 17)))?;
        }
        Ok(())
    }

    fn draw_svg(&self, title: &str, svg: &mut String) -> DrawResult {
        let mut rates: Vec<_> = self.reports.chunks(self.method_count).collect();
        rates.sort_by(|a, b| a[0].mean_seed_count.total_cmp(&b[0].mean_seed_count));
        let get_primary_metric = |rate: usize, method: usize| rates[rate][method].metrics().next();
        let spreads = self.reports.iter().filter_map(|report| Some(report.metrics().next()?.1));
        let low = spreads.clone().map(|s| s.mean - s.deviation).fold(f64::MAX, f64::min);
        let high = spreads.map(|s| s.mean + s.deviation).fold(f64::MIN, f64::max);
        let (low, high) = if (high - low).is_finite() { (low, high) } else { (0.0, 1.0) };
        let margin = ((high - low) * 0.05).max(1e-3 * high.abs()).max(1e-12);

        let root_area = SVGBackend::with_string(svg, (780, 440)).into_drawing_area();
        root_area.fill(&WHITE)?;
        let (plot, legend) = root_area.split_horizontally(640);
        let mut chart = ChartBuilder::on(&plot)
            .caption(title, ("sans-serif", 22))
            .margin(14)
            .x_label_area_size(48)
            .y_label_area_size(64)
            .build_cartesian_2d(-0.4..rates.len() as f64 - 0.6, low - margin..high + margin)?;
        let format_rate = |&x: &f64| match rates.get(x.round() as usize) {
            Some(reports) if (x - x.round()).abs() < 1e-6 => {
                format!("{} ({:.0})", reports[0].rate, reports[0].mean_seed_count)
            }
            _ => String::new(),
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 16))
            .x_labels(rates.len() + 1)
            .x_label_formatter(&format_rate)
            .x_desc("label rate (seeds)")
            .y_desc(get_primary_metric(0, 0).map_or("", |metric| metric.0))
            .draw()?;

        for (method, colour) in (0..self.method_count).zip(COLOURS.iter().cycle()) {
            // Offset each method horizontally, so that error bars do not overlap.
            let shift = 0.025 * (method as f64 - (self.method_count - 1) as f64 / 2.0);
            let get_point =
                |rate: usize| Some((rate as f64 + shift, get_primary_metric(rate, method)?.1));
            let points: Vec<(f64, Spread)> = (0..rates.len()).filter_map(get_point).collect();
            let means = points.iter().map(|(x, spread)| (*x, spread.mean));
            chart.draw_series(LineSeries::new(means, colour.stroke_width(2)))?;
            chart.draw_series(points.iter().map(|&(x, Spread { mean, deviation })| {
                let (lower, upper) = (mean - deviation, mean + deviation);
                ErrorBar::new_vertical(x, lower, mean, upper, colour.filled(), 6)
            }))?;
        }
        self.draw_legend(&legend)?;
        Ok(root_area.present()?)
    }
}

fn render_svg(title: &str, draw: impl FnOnce(&str, &mut String) -> DrawResult) -> String {
    // XML cannot represent most control characters.
    let title: String = title.chars().filter(|character| !character.is_control()).collect();
    let mut svg = String::new();
    draw(&title, &mut svg).expect("drawing into a string does not fail");
    svg
}
