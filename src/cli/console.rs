//! Progress bars and the summary, on standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use crate::io::NamedGraph;
use crate::{Progress, Propagation, Step};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// The progress bar appears only after this delay.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

pub struct Console {
    quiet: bool,
    bar: ProgressBar,
    pub progress: Progress,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let (bar, mut progress) = (ProgressBar::hidden(), Progress::new());
        if !quiet && stderr().is_terminal() {
            let (bar, start) = (bar.clone(), Instant::now());
            progress = progress.watch(move |step| {
                if start.elapsed() > PROGRESS_DELAY {
                    update_bar(&bar, step);
                }
            });
        }
        Self { quiet, bar, progress }
    }

    /// Prints a line of the summary, unless `--quiet` is set.
    pub fn print_info(&self, line: impl Display) {
        if !self.quiet {
            self.print_always(line);
        }
    }

    pub fn print_graph_summary(&self, named: &NamedGraph) {
        let (node_count, edge_count) = (named.graph.node_count(), named.graph.edge_count());
        self.print_info(format_args!("graph: {node_count} nodes, {edge_count} edges"));
        self.print_notes(&named.notes);
    }

    pub fn print_result_summary(&self, result: &Propagation) {
        self.finish_progress(result);
        self.print_notes(&result.run().notes);
    }

    pub fn print_notes(&self, lines: &[String]) {
        lines.iter().for_each(|note| self.print_info(format_args!("note: {note}")));
    }

    /// Prints a line even with `--quiet`.
    pub fn print_always(&self, line: impl Display) {
        self.bar.suspend(|| print_line(line));
    }

    /// Clears the progress bar, so that it does not mix with the results, and prints `line`.
    pub fn finish_progress(&self, line: impl Display) {
        self.bar.finish_and_clear();
        self.print_info(line);
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn print_line(line: impl Display) {
    let _ = writeln!(stderr(), "{line}");
}

fn update_bar(bar: &ProgressBar, step: Step) {
    if bar.message() != step.stage || bar.length() != step.total || bar.is_finished() {
        let template = match step.total {
            Some(_) => "{msg} [{bar:40}] {percent}%",
            None => "{msg} {spinner} {human_pos}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        // Hide the bar while it is reconfigured, since each setter would redraw it.
        bar.finish_and_clear();
        bar.set_draw_target(ProgressDrawTarget::hidden());
        bar.reset();
        bar.set_style(style.progress_chars("=> "));
        step.total.map_or_else(|| bar.unset_length(), |total| bar.set_length(total));
        bar.set_message(step.stage);
        bar.set_draw_target(ProgressDrawTarget::stderr());
        bar.tick();
    }
    bar.set_position(step.done);
}
