//! Keyword options, forwarded to the crate's builders so that only the crate defines defaults.

use std::str::FromStr;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::OrRaise;

/// The options that have not been consumed yet. A value of `None` counts as absent.
pub struct Keywords<'py> {
    remaining: Bound<'py, PyDict>,
    known_names: Vec<&'static str>,
}

impl<'py> FromPyObject<'_, 'py> for Keywords<'py> {
    type Error = PyErr;

    fn extract(options: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self { remaining: options.cast::<PyDict>()?.copy()?, known_names: Vec::new() })
    }
}

impl<'py> Keywords<'py> {
    pub fn take<T: FromPyObjectOwned<'py>>(&mut self, name: &'static str) -> PyResult<Option<T>> {
        self.known_names.push(name);
        let Some(value) = self.remaining.get_item(name)? else { return Ok(None) };
        self.remaining.del_item(name)?;
        let py = value.py();
        value.extract().map_err(Into::into).map_err(|cause: PyErr| {
            if cause.is_instance_of::<PyOverflowError>(py) {
                PyValueError::new_err(format!("{name} is {value}, which is negative or too large"))
            } else {
                PyTypeError::new_err(format!("{name} is {value:?}: {}", cause.value(py)))
            }
        })
    }

    /// Consumes a string option and parses it with the crate's `FromStr`.
    pub fn parse<T: FromStr<Err = propagraph::Error>>(
        &mut self,
        name: &'static str,
    ) -> PyResult<Option<T>> {
        self.take::<String>(name)?.map(|text| text.parse().or_raise()).transpose()
    }

    /// Fails on an option that was not consumed.
    pub fn finish(self) -> PyResult<()> {
        let Some((name, _)) = self.remaining.iter().next() else { return Ok(()) };
        let known_names = self.known_names.join(", ");
        Err(PyTypeError::new_err(format!(
            "{name:?} is not an option: expected one of {known_names}"
        )))
    }
}

/// Calls each named method of a builder whose keyword is given.
macro_rules! configure {
    ($builder:expr, $keywords:ident; $($name:ident),*) => {{
        let builder = $builder;
        $(let builder = match $keywords.take(stringify!($name))? {
            Some(value) => builder.$name(value),
            None => builder,
        };)*
        builder
    }};
}

pub(crate) use configure;
