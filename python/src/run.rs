//! Runs the crate on a thread pool without the GIL, while the calling thread polls for signals.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use propagraph::{Progress, Step};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::to_python_error;

/// The interval between checks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_THREAD_COUNT: i64 = 4096;
const MAX_IDLE_POOL_COUNT: usize = 8;

/// The pair `(threads, progress)` that every call takes.
#[derive(FromPyObject)]
pub struct RunContext<'py>(Option<i64>, Bound<'py, PyAny>);

impl<'py> RunContext<'py> {
    pub fn py(&self) -> Python<'py> {
        self.1.py()
    }

    /// Runs `work` on a thread pool. Ctrl-C, or an exception in the progress callback, cancels it.
    pub fn execute<R: Send>(
        &self,
        work: impl FnOnce(&Progress) -> propagraph::Result<R> + Send,
    ) -> PyResult<R> {
        let (mut work, mut outcome) = (Some(work), None);
        self.supervise(&mut |progress| outcome = work.take().map(|work| work(progress)))?;
        outcome
            .expect("supervise runs the closure")
            .map_err(|error| to_python_error(self.py(), error))
    }

    fn supervise(&self, work: &mut (dyn FnMut(&Progress) + Send)) -> PyResult<()> {
        let pool = Pool::acquire(self.0)?;
        let callback = (!self.1.is_none()).then(|| self.1.as_unbound());
        let (sender, events) = mpsc::channel();
        let mut progress = Progress::new();
        if callback.is_some() {
            let sender = sender.clone();
            progress = progress.watch(move |step| _ = sender.send(Some(step)));
        }
        let (threads, progress) = (&pool.threads, &progress);
        let poll_result = self.py().detach(move || {
            threads.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let _end = CompletionGuard(sender);
                    work(progress);
                });
                poll_signals(&events, callback).inspect_err(|_| progress.cancel())
            })
        });
        pool.release();
        poll_result
    }
}

/// Sends `None` when the work ends, even after a panic.
struct CompletionGuard(Sender<Option<Step>>);

impl Drop for CompletionGuard {
    fn drop(&mut self) {
        _ = self.0.send(None);
    }
}

/// Polls signals and reports progress on the calling thread: only the main thread gets signals.
fn poll_signals(events: &Receiver<Option<Step>>, callback: Option<&Py<PyAny>>) -> PyResult<()> {
    loop {
        let step = match events.recv_timeout(SIGNAL_INTERVAL) {
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Ok(step) => step,
            Err(RecvTimeoutError::Timeout) => None,
        };
        // `try_attach` fails on a daemon thread during interpreter shutdown: skip the callback.
        let callback_result = Python::try_attach(|py| {
            if let (Some(step), Some(callback)) = (step, callback) {
                callback.call1(py, (step.stage, step.done, step.total))?;
            }
            py.check_signals()
        });
        callback_result.transpose()?;
    }
}

/// A thread pool that one call owns, so that it never waits for another Python thread's call.
///
/// Rayon's global pool is never used: a forked child would deadlock waiting for its threads.
struct Pool {
    threads: ThreadPool,
    requested_threads: Option<i64>,
    process_id: u32,
}

/// It is locked only under the GIL, so no fork finds it locked.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    fn acquire(requested_threads: Option<i64>) -> PyResult<Self> {
        if let Some(count) =
            requested_threads.filter(|count| !(1..=MAX_THREAD_COUNT).contains(count))
        {
            return Err(PyValueError::new_err(format!(
                "threads is {count}, but it must be from 1 to {MAX_THREAD_COUNT}, or None for all cores"
            )));
        }
        let process_id = std::process::id();
        let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        // The parent's threads do not exist after a fork, so leak their pools without dropping.
        idle.extract_if(.., |pool| pool.process_id != process_id).for_each(std::mem::forget);
        if let Some(index) =
            idle.iter().rposition(|pool| pool.requested_threads == requested_threads)
        {
            return Ok(idle.remove(index));
        }
        let threads =
            ThreadPoolBuilder::new().num_threads(requested_threads.unwrap_or(0) as usize).build();
        let threads = threads.map_err(|cause| {
            PyRuntimeError::new_err(format!("cannot start the thread pool: {cause}"))
        })?;
        Ok(Self { threads, requested_threads, process_id })
    }

    fn release(self) {
        let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        idle.push(self);
        if idle.len() > MAX_IDLE_POOL_COUNT {
            idle.remove(0);
        }
    }
}
