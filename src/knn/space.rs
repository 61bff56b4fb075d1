//! A metric space over points: the exact distances that define every search's result.
//!
//! Nothing is copied. Rows are standardized and normalized as they are read, in `f64`, and scaled
//! so that a typical row has a norm near one, which prevents overflow at any input scale.

use std::ops::Range;
use std::str::FromStr;

use super::points::{Points, to_f64, with_values};
use crate::util::cpu::{prefetch_row, with_simd};
use crate::util::error::{Error, Result, parse_choice, require_size};
use crate::util::numeric::median;
use crate::util::parallel::{Chunks, sum_columns};
use crate::util::random::sample_indices;

const LANES: usize = 8;
const SAMPLE_SIZE: usize = 255;
/// Sums of squares of coordinates up to this magnitude do not overflow.
const MAX_COORDINATE: f64 = 1e145;
/// The same for `f32`. Clamping never increases a distance, so lower bounds stay valid.
const MAX_COORDINATE_F32: f64 = 1e12;

/// The distance between two points. Parses from `euclidean` and `cosine`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The norm of their difference.
    #[default]
    Euclidean,
    /// One minus the cosine of their angle. Weights use the points scaled to unit norm.
    Cosine,
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_choice("metric", name, &[("euclidean", Self::Euclidean), ("cosine", Self::Cosine)])
    }
}

/// A row's position is `(value − origin) · scale`, divided by its norm under cosine.
#[derive(Clone)]
pub(super) struct MetricSpace<'a> {
    points: Points<'a>,
    metric: Metric,
    origin: Vec<f64>,
    scales: Vec<f64>,
    /// The reciprocal of each row's norm, under cosine.
    inverse_norms: Vec<f64>,
    /// The median position. It is subtracted before conversion to `f32`, for precision.
    centre: Vec<f64>,
    /// The distance in input units between positions that are 1 apart.
    unit: f64,
}

impl<'a> MetricSpace<'a> {
    pub fn new(points: &Points<'a>, metric: Metric, standardise: bool) -> Result<Self> {
        let zeros = vec![0.0; points.columns()];
        let mut space = Self {
            points: points.clone(),
            metric,
            origin: zeros.clone(),
            scales: vec![1.0; points.columns()],
            inverse_norms: Vec::new(),
            centre: zeros,
            unit: 1.0,
        };
        if standardise {
            space.standardize();
        } else if metric == Metric::Euclidean {
            space.origin = space.compute_median_position();
            // Scaling by a power of two is exact, so equal distances stay equal.
            space.unit =
                2f64.powi((space.compute_typical_max_norm().log2() as i32).clamp(-1000, 1000));
            space.scales.fill(space.unit.recip());
        }
        space.prepare_rows()?;
        if metric == Metric::Cosine {
            space.centre = space.compute_median_position();
        }
        Ok(space)
    }

    /// Applies this space's origin and scales to other points.
    pub fn transform<'b>(&self, points: &Points<'b>) -> Result<MetricSpace<'b>> {
        require_size("the columns of the new points", self.column_count(), points.columns())?;
        let mut space = MetricSpace {
            points: points.clone(),
            metric: self.metric,
            origin: self.origin.clone(),
            scales: self.scales.clone(),
            inverse_norms: Vec::new(),
            centre: self.centre.clone(),
            unit: self.unit,
        };
        space.prepare_rows()?;
        Ok(space)
    }

    pub fn points(&self) -> &Points<'a> {
        &self.points
    }

    pub fn row_count(&self) -> usize {
        self.points.rows()
    }

    pub fn column_count(&self) -> usize {
        self.points.columns()
    }

    /// The metric's distance between positions whose squared distance is `squared`.
    pub fn distance(&self, squared: f64) -> f64 {
        match self.metric {
            Metric::Euclidean => squared.sqrt() * self.unit,
            Metric::Cosine => squared / 2.0,
        }
    }

    /// The squared distance from `row` to `other_row` of `other`. It is exactly symmetric.
    #[inline(always)]
    pub fn squared_distance(&self, row: u32, other: &MetricSpace<'_>, other_row: u32) -> f64 {
        let (row, other_row) = (row as usize, other_row as usize);
        with_values!(self.points.row(row), |first| {
            with_values!(other.points.row(other_row), |second| match self.metric {
                Metric::Euclidean => self.sum_squares(first, second, |a, b, _| a - b),
                Metric::Cosine => {
                    let inverse_norms = (self.inverse_norms[row], other.inverse_norms[other_row]);
                    self.sum_squares(first, second, move |a, b, origin| {
                        (a - origin) * inverse_norms.0 - (b - origin) * inverse_norms.1
                    })
                }
            })
        })
    }

    /// Sums the squares of `difference(first, second, origin) · scale` over the columns.
    #[inline(always)]
    fn sum_squares<A: Copy + Into<f64>, B: Copy + Into<f64>>(
        &self,
        first: &[A],
        second: &[B],
        difference: impl Fn(f64, f64, f64) -> f64 + Copy,
    ) -> f64 {
        with_simd(
            #[inline(always)]
            move || {
                let square = |a: A, b: B, origin: f64, scale: f64| {
                    let difference = difference(a.into(), b.into(), origin) * scale;
                    difference * difference
                };
                let (first, first_rest) = first.as_chunks::<LANES>();
                let (second, second_rest) = second.as_chunks::<LANES>();
                let (origin, origin_rest) = self.origin.as_chunks::<LANES>();
                let (scales, scales_rest) = self.scales.as_chunks::<LANES>();
                let mut sums = [0.0; LANES];
                for (((a, b), origin), scale) in first.iter().zip(second).zip(origin).zip(scales) {
                    for lane in 0..LANES {
                        sums[lane] += square(a[lane], b[lane], origin[lane], scale[lane]);
                    }
                }
                let rest = first_rest.iter().zip(second_rest).zip(origin_rest).zip(scales_rest);
                let rest = rest.map(|(((&a, &b), &origin), &scale)| square(a, b, origin, scale));
                rest.sum::<f64>() + sums.iter().sum::<f64>()
            },
        )
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// A row's position rounded to 32 bits of mantissa, so that under cosine its multiples agree.
    pub fn quantize_position(&self, row: u32) -> Vec<u64> {
        const DROPPED_BITS: u32 = 20;
        let mut keys = vec![0; self.column_count()];
        self.for_each_coordinate(row as usize, keys.iter_mut(), |key, coordinate| {
            // Adding zero turns −0 into 0.
            *key = ((coordinate + 0.0).to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        });
        keys
    }

    /// Prefetches a row into the cache.
    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        with_values!(self.points.row(row as usize), |values| prefetch_row(values, 0, values.len()));
    }

    /// Writes a row's position relative to `centre`, as `f32`.
    #[inline(always)]
    pub fn write_f32_position(&self, row: u32, position: &mut [f32]) {
        self.for_each_coordinate(
            row as usize,
            position.iter_mut().zip(&self.centre),
            |to, coordinate| {
                *to.0 = (coordinate - to.1).clamp(-MAX_COORDINATE_F32, MAX_COORDINATE_F32) as f32;
            },
        );
    }

    #[inline(always)]
    fn for_each_coordinate<T>(
        &self,
        row: usize,
        outputs: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, f64),
    ) {
        let inverse_norm = self.inverse_norms.get(row).copied().unwrap_or(1.0);
        with_values!(self.points.row(row), |values| {
            let columns = values.iter().zip(&self.origin).zip(&self.scales);
            for (((&value, origin), scale), output) in columns.zip(outputs) {
                visit(output, (to_f64(value) - origin) * inverse_norm * scale);
            }
        });
    }

    fn compute_max_norm(&self, row: usize) -> f64 {
        let mut bits = 0;
        self.for_each_coordinate(row, 0..self.column_count(), |_, coordinate| {
            bits = coordinate.abs().to_bits().max(bits)
        });
        f64::from_bits(bits)
    }

    /// The median of the rows' maximum norms, excluding rows at the origin.
    fn compute_typical_max_norm(&self) -> f64 {
        let extents =
            sample_indices(self.row_count(), SAMPLE_SIZE, 0).map(|row| self.compute_max_norm(row));
        let any = || {
            (0..self.row_count()).map(|row| self.compute_max_norm(row)).find(|&extent| extent > 0.0)
        };
        median(extents.filter(|&extent| extent > 0.0).collect()).or_else(any).unwrap_or(1.0)
    }

    fn compute_median_position(&self) -> Vec<f64> {
        let count = self.row_count().min(SAMPLE_SIZE / 4);
        let mut columns = vec![0.0; self.column_count() * count];
        for (index, row) in sample_indices(self.row_count(), count, 0).enumerate() {
            let outputs = columns.chunks_exact_mut(count);
            self.for_each_coordinate(row, outputs, |column, coordinate| column[index] = coordinate);
        }
        columns.chunks_exact(count).filter_map(|column| median(column.to_vec())).collect()
    }

    /// Scales every column to mean zero and variance one. A constant column gets scale zero.
    fn standardize(&mut self) {
        // Measured from the median, a constant column is exactly zero.
        self.origin = self.compute_median_position();
        let means = self.compute_column_means(|coordinate| coordinate);
        self.origin.iter_mut().zip(means).for_each(|(origin, mean)| *origin += mean);
        // Mean deviations first, so that the squares neither overflow nor underflow.
        let inverse = |spread: f64| if spread.is_normal() { spread.recip() } else { 0.0 };
        self.scales = self.compute_column_means(f64::abs).into_iter().map(inverse).collect();
        let variances = self.compute_column_means(|coordinate| coordinate * coordinate);
        self.scales.iter_mut().zip(variances).for_each(|(scale, v)| *scale *= inverse(v.sqrt()));
    }

    fn compute_column_means(&self, term: impl Fn(f64) -> f64 + Sync) -> Vec<f64> {
        let partials = Chunks::uniform(self.row_count(), 1 << 12).map(|rows| {
            let mut sums = vec![0.0; self.column_count()];
            rows.for_each(|row| {
                self.for_each_coordinate(row, sums.iter_mut(), |s, coordinate| {
                    *s += term(coordinate)
                })
            });
            sums
        });
        let sums = sum_columns(&partials, self.column_count());
        sums.into_iter().map(|sum| sum / self.row_count() as f64).collect()
    }

    /// Computes the rows' norms under cosine, and rejects a row whose distances are undefined.
    fn prepare_rows(&mut self) -> Result<()> {
        if self.metric == Metric::Cosine {
            let invert_norms =
                |rows: Range<usize>| Vec::from_iter(rows.map(|row| self.compute_norm(row).recip()));
            let inverse_norms =
                Chunks::uniform(self.row_count(), 1 << 10).map(invert_norms).concat();
            if let Some(row) =
                inverse_norms.iter().position(|inverse_norm| !inverse_norm.is_normal())
            {
                let is_centred = self.origin.iter().any(|&mean| mean != 0.0);
                let problem = format!(
                    "columns 0 to {} are all zero{}, so the point has no direction for the cosine \
                     metric: drop the row, or use the Euclidean metric",
                    self.column_count() - 1,
                    if is_centred { " once standardised" } else { "" },
                );
                return Err(Error::Point { row, column: None, problem });
            }
            self.inverse_norms = inverse_norms;
            return Ok(());
        }
        let overflows = |column: usize, difference: f64| {
            difference.abs() * self.scales[column] > MAX_COORDINATE
        };
        let max_magnitude = self.points.max_magnitude();
        if !(0..self.column_count())
            .any(|column| overflows(column, max_magnitude + self.origin[column].abs()))
        {
            return Ok(());
        }
        let error = self.points.find_invalid_cell(
            |column, value| overflows(column, value - self.origin[column]),
            |value| format!("{value:e} is too far from the other values to measure distances with"),
        );
        error.map_or(Ok(()), Err)
    }

    fn compute_norm(&self, row: usize) -> f64 {
        let compute_norm = |inverse_norm: f64| {
            with_values!(self.points.row(row), |values| {
                self.sum_squares(values, values, move |a, _, origin| (a - origin) * inverse_norm)
                    .sqrt()
            })
        };
        match compute_norm(1.0) {
            norm if (MAX_COORDINATE.recip()..MAX_COORDINATE).contains(&norm) => norm,
            _ => compute_norm(self.compute_max_norm(row).recip()) * self.compute_max_norm(row),
        }
    }
}
