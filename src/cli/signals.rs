//! Removing unfinished outputs when a signal terminates the process.

const EXIT_INTERRUPTED: i32 = 130;

fn set_handler() {
    // If this fails, the only effect is that a signal leaves a hidden temporary file behind.
    let _ = ctrlc::set_handler(|| {
        crate::io::remove_unfinished_outputs();
        std::process::exit(EXIT_INTERRUPTED);
    });
}

#[cfg(not(unix))]
pub fn install_handler() {
    set_handler();
}

/// Handles SIGINT, SIGTERM and SIGHUP, except those that the parent set to be ignored, as `nohup`
/// and a shell's background jobs do. Call it before any other thread starts.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn install_handler() {
    use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};

    // SAFETY: only SIG_DFL and SIG_IGN are set, which run no code, and the previous disposition is
    // only inspected.
    let set_disposition = |number, handler| unsafe { signal(number, handler) };
    let mut signals = vec![Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
    // `ctrlc` handles all three, so they stay blocked until the ignored ones are restored.
    let mask = SigSet::from_iter(signals.clone()).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    signals.retain(|&number| {
        matches!(set_disposition(number, SigHandler::SigDfl), Ok(SigHandler::SigIgn))
    });
    set_handler();
    for number in signals {
        let _ = set_disposition(number, SigHandler::SigIgn);
    }
    let _ = mask.and_then(|mask| mask.thread_set_mask());
}
