//! Building a [`Propagator`] from a method name and options.

use super::names::Method;
use super::options::Options;
use crate::auto::Auto;
use crate::propagator::Propagator;
use crate::slp::Slp;
use crate::solvers::{Harmonic, Hfs, LapSmo, Ltr, Poisson, Spreading, Stable};
use crate::sparsify::{Disre, Sparsified};
use crate::util::error::{Error, Result};
use crate::util::message::message;

/// Calls each named builder method whose option is set.
macro_rules! configure {
    ($method:expr, $options:expr; $($name:ident),*) => {{
        let method = $method;
        $(let method = match $options.$name {
            Some(value) => method.$name(value),
            None => method,
        };)*
        method
    }};
}

/// `configure!` with `tolerance` and `max_iterations`, for a method that uses the solver.
macro_rules! exact {
    ($method:expr, $options:expr $(, $name:ident)*) => {
        Box::new(configure!($method, $options; tolerance, max_iterations $(, $name)*))
    };
}

impl Method {
    /// Builds the method. An option that it does not accept is an error.
    pub fn build(self, options: &Options) -> Result<Box<dyn Propagator>> {
        options.check_accepted_by(&[self], self.name())?;
        self.build_unchecked(options)
    }

    /// Builds each method with the options that it accepts. An option that none accepts is an error.
    pub fn build_all(methods: &[Self], options: &Options) -> Result<Vec<Box<dyn Propagator>>> {
        let names: Vec<_> = methods.iter().map(|method| method.name()).collect();
        options.check_accepted_by(methods, &names.join(" or "))?;
        methods.iter().map(|method| method.build_unchecked(options)).collect()
    }

    fn build_unchecked(self, options: &Options) -> Result<Box<dyn Propagator>> {
        let method: Box<dyn Propagator> = match self {
            Self::Auto => Box::new(Auto::new().seed(options.seed)),
            Self::Slp => Box::new(configure!(Slp::new(), options; epochs)),
            Self::SlpPaper => Box::new(configure!(
                Slp::paper().seed(options.seed), options;
                epochs, step, schedule, warm_start, mu, epsilon
            )),
            Self::Harmonic => exact!(Harmonic::new(), options, mu, epsilon),
            Self::Hfs => exact!(Hfs::new(), options, lambda),
            Self::Stable => exact!(Stable::new(), options, lambda),
            Self::Ltr => exact!(Ltr::new(), options, lambda, fidelity),
            Self::Spreading => exact!(Spreading::new(), options, alpha),
            Self::Poisson => exact!(Poisson::new(), options),
        };
        apply_sparsifier(method, options)
    }
}

/// [`LapSmo`] with these options: `lambda`, the solver's, and `sparsify`.
pub fn build_smoother(options: &Options) -> Result<Box<dyn Propagator>> {
    // These are also the options of HFS.
    options.check_accepted_by(&[Method::Hfs], "smoothing")?;
    apply_sparsifier(exact!(LapSmo::new(), options, lambda), options)
}

impl Options {
    /// The sparsifier settings of `sparsify`, `memory` and `seed`, after checking them.
    pub fn build_disre(&self) -> Result<Disre> {
        let disre = configure!(Disre::new().seed(self.seed), self; memory);
        let disre = self.sparsify.into_iter().fold(disre, Disre::epsilon);
        disre.check().map(|()| disre)
    }
}

fn apply_sparsifier(method: Box<dyn Propagator>, options: &Options) -> Result<Box<dyn Propagator>> {
    if options.sparsify.is_some() {
        let method = Sparsified::new(method, options.build_disre()?);
        Ok(Box::new(configure!(method, options; passes)))
    } else if options.passes.or(options.memory).is_some() {
        Err(Error::Unsupported(message!("--passes and --memory need --sparsify, such as 0.4")))
    } else {
        Ok(method)
    }
}
