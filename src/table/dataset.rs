//! A table as the input of a method: the k-NN graph of its rows, and the rows as node features.

use std::sync::Arc;

use ndarray::ArcArray2;

use super::preprocessor::{Preprocessor, build_raw_points};
use crate::auto::{Reducer, ReductionOptions};
use crate::dataset::{
    ColumnRoles, Dataset, Encoder, FeatureKind, FeatureOrigin, NodeFeatures, Table,
};
use crate::graph::Graph;
use crate::knn::{Knn, Points};
use crate::util::error::Result;

/// How a table becomes a graph. The default infers everything.
#[derive(Debug, Clone, Default)]
pub struct TableOptions {
    /// Overrides of the inferred column types.
    pub roles: ColumnRoles,
    /// Whether every column is standardised, or none. By default, columns in different units are,
    /// and embeddings and pixels are not.
    pub standardise: Option<bool>,
    /// The neighbour search, and the progress handle. The cosine metric and Gaussian weights apply to
    /// the unscaled columns, unless `standardise` is `Some(true)`.
    pub knn: Knn,
}

/// The encoded rows of a table and their k-NN graph. Row i is node i. Clones share the data.
#[derive(Debug, Clone)]
pub struct TableDataset {
    pub(super) preprocessor: Arc<Preprocessor>,
    pub(super) points: ArcArray2<f32>,
    graph: Graph<'static>,
    notes: Vec<String>,
}

impl TableDataset {
    /// Encodes and scales the columns, reduces wide or sparse rows, and builds the graph.
    pub fn new(table: &Table<'_>, options: &TableOptions) -> Result<Self> {
        let (knn, standardise) =
            (&options.knn, options.standardise.or(options.knn.is_standardised().then_some(true)));
        let (encoder, encoded, mut notes) = Encoder::fit(table, &options.roles)?;
        let reducer =
            Reducer::fit(&encoded, ReductionOptions::for_table(standardise), knn.get_progress())?;
        let preprocessor = Arc::new(Preprocessor { encoder, reducer });
        let points = preprocessor.reduce(&encoded)?.into_shared();
        let is_sparse = preprocessor.reducer.kind() == FeatureKind::Counts;
        // TF-IDF rows have unit length, so their Euclidean neighbours are their cosine neighbours.
        let built = if knn.has_gaussian_weights()
            || (standardise == Some(false) && preprocessor.reducer.is_projection())
            || (knn.is_cosine() && !is_sparse)
        {
            knn.clone()
                .standardise(standardise == Some(true))
                .graph(&build_raw_points(&encoded)?)?
        } else {
            notes.push(preprocessor.reducer.describe());
            let knn =
                knn.clone().standardise(false).metric(Default::default()).relax_for_labelling();
            knn.graph(&Points::new(points.view())?)?
        };
        notes.extend(built.notes);
        Ok(Self { preprocessor, points, graph: built.graph, notes })
    }

    /// The k-NN graph, for a method that cannot use features.
    pub fn graph(&self) -> &Graph<'static> {
        &self.graph
    }

    /// The scaled rows, marked so that [`Auto`](crate::Auto) treats the graph as derived from them.
    pub fn features(&self) -> NodeFeatures<'static> {
        let origin = FeatureOrigin::TableRows(self.preprocessor.reducer.kind());
        NodeFeatures::from_valid_rows(self.points.dim(), Arc::new(self.points.clone()), origin)
    }

    /// The graph with its features.
    pub fn dataset(&self) -> Dataset<'_> {
        Dataset::new(&self.graph).with_features(self.features()).expect("one row a node")
    }

    /// Human-readable notes on what was done with each column, and on the graph.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}
