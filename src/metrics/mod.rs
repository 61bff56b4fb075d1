//! Quality metrics for predictions and sparsifiers, holdout evaluation, and graph statistics.

mod calibration;
mod classification;
mod coverage;
mod description;
mod evaluation;
#[cfg(feature = "plot")]
mod plot;
mod ranking;
mod spectral;
mod trials;

pub use calibration::calibration_error;
pub use classification::{F1, accuracy, auc, balanced_accuracy, f1, f1_of_sets};
pub use coverage::precision_by_coverage;
pub use description::{Agreement, Description};
pub use evaluation::{Comparison, Evaluation};
pub use ranking::{RankingTruth, precision_at};
pub use spectral::spectral_error;
pub use trials::{LabelRate, Spread, TrialReport, Trials};
