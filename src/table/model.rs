//! The model that labels rows which were not in the table.

use ndarray::Axis;

use super::dataset::TableDataset;
use super::preprocessor::Preprocessor;
use super::reference_rows::ReferenceRows;
use crate::auto::Student;
use crate::dataset::{Encoder, Table, Task};
use crate::knn::Prediction;
use crate::propagator::Propagation;
use crate::util::error::{Error, Result, require_size};
use crate::util::parallel::Chunks;
use crate::util::progress::Progress;

/// The user's labels of a model's classes, in the order of its probability columns.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum ClassNames {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Booleans(Vec<bool>),
    Text(Vec<String>),
}

impl ClassNames {
    fn count(&self) -> usize {
        match self {
            Self::Integers(labels) => labels.len(),
            Self::Floats(labels) => labels.len(),
            Self::Booleans(labels) => labels.len(),
            Self::Text(labels) => labels.len(),
        }
    }

    /// Each label as text.
    pub fn to_strings(&self) -> Vec<String> {
        match self {
            Self::Integers(labels) => labels.iter().map(i64::to_string).collect(),
            Self::Floats(labels) => labels.iter().map(f64::to_string).collect(),
            Self::Booleans(labels) => labels.iter().map(bool::to_string).collect(),
            Self::Text(labels) => labels.clone(),
        }
    }
}

/// Labels new rows as a method labelled the rows of a [`TableDataset`], without propagating again.
///
/// It holds the column encoders, a sample of the rows with their probabilities, and a linear model
/// and boosted trees that were trained on those probabilities (knowledge distillation).
#[derive(Debug)]
pub struct TableModel(pub(crate) ModelParameters);

/// What a model file stores. A change to any type in it needs a new format version.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ModelParameters {
    classes: Vec<usize>,
    class_names: Option<ClassNames>,
    preprocessor: Preprocessor,
    reference: ReferenceRows,
    student: Student,
}

impl TableModel {
    /// Learns from the `result` of any method on `rows`. It must have one class a row.
    pub fn fit(rows: &TableDataset, result: &Propagation) -> Result<Self> {
        Self::fit_with(rows, result, &Progress::new())
    }

    /// [`TableModel::fit`], reporting to `progress` and stopping if it is cancelled.
    pub fn fit_with(
        rows: &TableDataset,
        result: &Propagation,
        progress: &Progress,
    ) -> Result<Self> {
        // Labels for rows that the table lacks are seeds after its last row.
        let row_count = rows.points.nrows();
        let extra_count = result.seeds().nodes().iter().filter(|&&node| node >= row_count).count();
        let node_count = result.node_count() - extra_count;
        require_size("the nodes of the result, one a row", row_count, node_count)?;
        if result.seeds().task() != Task::Classes {
            return Err(Error::Unsupported(
                "a model needs one class a row, not label sets or values".into(),
            ));
        }
        progress.report("fitting the model", 0, None)?;
        let (reference, seed_count) = ReferenceRows::new(rows.points.view(), result)?;
        let student = Student::fit(
            (reference.points.view(), reference.probabilities.view()),
            seed_count,
            rows.preprocessor.reducer.kind(),
            &|rows| reference.vote_left_out(rows),
            progress,
        )?;
        let (classes, preprocessor) = (result.classes().to_vec(), (*rows.preprocessor).clone());
        Ok(Self(ModelParameters { classes, class_names: None, preprocessor, reference, student }))
    }

    /// Stores the user's label of each of [`TableModel::classes`], for whoever loads the model.
    pub fn with_class_names(mut self, names: ClassNames) -> Result<Self> {
        require_size("the class names", self.0.classes.len(), names.count())?;
        self.0.class_names = Some(names);
        Ok(self)
    }

    /// The class of each probability column, ascending.
    pub fn classes(&self) -> &[usize] {
        &self.0.classes
    }

    /// The label of each probability column: the stored names, or else the class numbers.
    pub fn class_names(&self) -> ClassNames {
        let numbers =
            || ClassNames::Integers(self.0.classes.iter().map(|&class| class as i64).collect());
        self.0.class_names.clone().unwrap_or_else(numbers)
    }

    /// The encoder, which lists the columns that [`TableModel::predict`] reads.
    pub fn encoder(&self) -> &Encoder {
        &self.0.preprocessor.encoder
    }

    /// Labels `table`, whose columns are matched by name. Each row's result depends on that row
    /// alone, so a large table can be labelled in batches. A row that equals a stored row takes that
    /// row's probabilities.
    pub fn predict(&self, table: &Table<'_>) -> Result<Prediction> {
        let ModelParameters { classes, preprocessor, reference, student, .. } = &self.0;
        let points = preprocessor.transform(table)?;
        let (votes, far) = match points.nrows() {
            0 => {
                return Ok(Prediction::new(
                    ndarray::Array2::zeros((0, classes.len())),
                    classes.clone(),
                    Vec::new(),
                ));
            }
            _ if student.uses_votes() => {
                reference.vote(points.view()).map(|(votes, far)| (Some(votes), far))?
            }
            _ => (None, reference.find_far(points.view())?),
        };
        let mut probabilities =
            student.predict(points.view(), votes.as_ref().map(|votes| votes.view()))?;
        let find_match = reference.build_matcher();
        let matches = Chunks::uniform(points.nrows(), 1 << 10)
            .map(|rows| rows.map(|row| find_match(points.row(row))).collect::<Vec<_>>());
        for (mut output, row) in
            probabilities.axis_iter_mut(Axis(0)).zip(matches.into_iter().flatten())
        {
            if let Some(row) = row {
                output.zip_mut_with(&reference.probabilities.row(row), |out, &p| *out = p.into());
            }
            output /= output.sum();
        }
        Ok(Prediction::new(probabilities, classes.clone(), far))
    }
}

#[cfg(feature = "io")]
impl ModelParameters {
    /// Whether the parts fit each other, so that prediction cannot index out of bounds.
    pub fn is_consistent(&self) -> bool {
        let Self { classes, class_names, preprocessor, reference, student } = self;
        let (row_count, width) = reference.points.dim();
        let is_distribution = |row: ndarray::ArrayView1<'_, f32>| {
            row.iter().all(|&p| p >= 0.0) && (row.sum() - 1.0).abs() < 0.01
        };
        row_count > 0
            && width > 0
            && class_names.as_ref().is_none_or(|names| names.count() == classes.len())
            && preprocessor.reducer.find_widths()
                == Some((preprocessor.encoder.output_width(), width))
            && reference.probabilities.dim() == (row_count, classes.len())
            && reference.probabilities.outer_iter().all(is_distribution)
            && student.has_shape(width, classes.len())
    }
}
