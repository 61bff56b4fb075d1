//! A portable SIMD vector with one lane for each of 16 nodes, so that arithmetic over a node's
//! classes vectorises even with two classes.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use crate::util::cpu::prevent_unrolling;
use crate::util::numeric;

/// The number of nodes in a tile.
pub(crate) const LANES: usize = 16;

#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl From<f32> for Lanes {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; LANES])
    }
}

macro_rules! impl_elementwise {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Lanes>> $name<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip_with(other.into(), f32::$method)
            }
        }
    )*};
}

impl_elementwise!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    /// Maps up to 16 items to lanes. Unused lanes are zero.
    pub fn from_items<T>(items: &[T], value: impl Fn(&T) -> f32) -> Self {
        Self(from_fn(|lane| items.get(lane).map_or(0.0, &value)))
    }

    #[inline(always)]
    pub fn zip_with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        // Stops the compiler from also vectorising enclosing loops, across classes.
        prevent_unrolling();
        self
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f32) -> f32) -> Self {
        self.zip_with(
            self,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip_with(other.into(), |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    pub fn sum_all(all: &[Self]) -> Self {
        let mut total = Self::ZERO;
        for &lanes in all {
            total += lanes;
        }
        total
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.iter().map(|&value| f64::from(value)).sum()
    }

    #[inline(always)]
    pub fn exp(self) -> Self {
        self.map(numeric::exp)
    }

    #[inline(always)]
    pub fn ln(self) -> Self {
        self.map(numeric::ln)
    }
}

#[inline(always)]
pub(crate) fn dot(first: &[Lanes], second: &[Lanes]) -> Lanes {
    let mut total = Lanes::ZERO;
    for (&first, &second) in first.iter().zip(second) {
        total += first * second;
    }
    total
}

/// Centres each lane over the classes.
#[inline(always)]
pub(crate) fn subtract_mean(classes: &mut [Lanes]) {
    let mean = Lanes::sum_all(classes) * (1.0 / classes.len() as f32);
    for class in classes {
        *class = *class - mean;
    }
}

/// Turns logits into probabilities, and returns their log-sum-exp.
#[inline(always)]
pub(crate) fn apply_softmax(classes: &mut [Lanes]) -> Lanes {
    let mut max = classes[0];
    for &class in &*classes {
        max = max.max(class);
    }
    for class in &mut *classes {
        *class = (*class - max).exp();
    }
    let total = Lanes::sum_all(classes);
    let scale = Lanes::from(1.0) / total;
    for class in classes {
        *class = *class * scale;
    }
    max + total.ln()
}

#[inline(always)]
pub(crate) fn sigmoid(logit: Lanes) -> Lanes {
    Lanes::from(1.0) / ((logit * -1.0).exp() + 1.0)
}
