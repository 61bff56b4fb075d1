//! Infrastructure with no knowledge of graphs or matrices.

pub(crate) mod cpu;
pub(crate) mod error;
pub(crate) mod memory;
pub(crate) mod message;
pub(crate) mod numeric;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod random;
