//! Progress callbacks and cooperative cancellation.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::util::error::{Error, Result};

/// The progress of one stage of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The name of the stage, such as `epochs`.
    pub stage: &'static str,
    /// The units of work finished.
    pub done: u64,
    /// The total units of work, if known.
    pub total: Option<u64>,
}

type Callback = dyn Fn(Step) + Send + Sync;

/// A progress callback and a cancellation token. Clones share the cancellation flag.
///
/// ```
/// use propagraph::{Error, Progress, Propagator, Seeds, Slp, graph::generate};
///
/// let progress = Progress::new().watch(|step| eprintln!("{}: {}", step.stage, step.done));
/// progress.clone().cancel(); // usually from another thread
/// let seeds = Seeds::from_classes([(0, 0), (99, 1)])?;
/// let result = Slp::new().propagate_with(&generate::grid(10, 10)?, &seeds, &progress);
/// assert!(matches!(result, Err(Error::Cancelled)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Progress {
    cancelled: Arc<AtomicBool>,
    callback: Option<Arc<Callback>>,
}

impl Progress {
    /// A handle without a callback.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback` at every step, on the thread that reports the step.
    #[must_use]
    pub fn watch(self, callback: impl Fn(Step) + Send + Sync + 'static) -> Self {
        Self { callback: Some(Arc::new(callback)), ..self }
    }

    /// Makes every run that holds this handle end with [`Error::Cancelled`] at its next step.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails if the run was cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Passes a step to the callback, then fails if the run was cancelled.
    pub fn report(&self, stage: &'static str, done: usize, total: Option<usize>) -> Result<()> {
        if let Some(callback) = &self.callback {
            callback(Step { stage, done: done as u64, total: total.map(|total| total as u64) });
        }
        self.check()
    }

    /// A handle with the same cancellation flag and no callback, for nested operations.
    #[must_use]
    pub fn without_callback(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), callback: None }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Progress").field("cancelled", &self.cancelled).finish()
    }
}
