//! The arrays of a CSR matrix, to and from NumPy.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::edges::NumpyVector;

#[derive(FromPyObject)]
pub enum Indices<'py> {
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
}

#[derive(FromPyObject)]
pub enum Values<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    F32(PyReadonlyArray1<'py, f32>),
    I64(PyReadonlyArray1<'py, i64>),
    U8(PyReadonlyArray1<'py, u8>),
}

/// Evaluates `$body` with `$indices` and `$values` rebound to slices of their element types.
macro_rules! with_csr_slices {
    ($indices:ident, $values:ident, $body:block) => {
        with_csr_slices!(@match $indices, Indices [I32 I64], {
            with_csr_slices!(@match $values, Values [F64 F32 I64 U8], $body)
        })
    };
    (@match $array:ident, $kind:ident [$($variant:ident)*], $body:block) => {
        match &$array {
            $($kind::$variant($array) => {
                let $array = $array.as_slice()?;
                $body
            })*
        }
    };
}
pub(crate) use with_csr_slices;

pub type CsrArrays<'py> =
    (NumpyVector<'py, usize>, NumpyVector<'py, u32>, Option<NumpyVector<'py, f32>>);

/// Returns copies, because the kernel's unchecked indexing requires immutable arrays.
pub fn copy_csr_arrays<'py>(
    py: Python<'py>,
    (offsets, targets, weights): (&[usize], &[u32], Option<&[f32]>),
) -> CsrArrays<'py> {
    let weights = weights.map(|weights| PyArray1::from_slice(py, weights));
    (PyArray1::from_slice(py, offsets), PyArray1::from_slice(py, targets), weights)
}
