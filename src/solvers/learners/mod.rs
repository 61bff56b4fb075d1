//! The exact learners. Each states its linear system as a `Learner`, and one driver solves it.

mod driver;
mod harmonic;
mod poisson;
mod problem;
mod regularised;
mod spreading;
mod stable;
mod values;

pub use driver::Restart;
pub use harmonic::Harmonic;
pub(crate) use harmonic::solve_clamped;
pub use poisson::Poisson;
pub use regularised::{Hfs, LapSmo, Ltr};
pub use spreading::Spreading;
pub use stable::Stable;
