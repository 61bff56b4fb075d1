//! The public eigensolver: an exact basis of the null space, then LOBPCG for the other pairs.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::null_space::NullSpace;
use super::{dense, lobpcg};
use crate::graph::Graph;
use crate::linalg::argmax;
use crate::solvers::settings::{DEFAULT_TOLERANCE, Settings};
use crate::util::error::{Result, require};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// Finds the smallest eigenvalues of a graph's Laplacian, with their eigenvectors.
///
/// ```
/// use propagraph::{graph::generate, solvers::Eigen};
///
/// let pairs = Eigen::new(3).compute(&generate::grid(1, 3)?)?;
/// assert!((pairs.values()[1] - 1.0).abs() < 1e-9 && (pairs.values()[2] - 3.0).abs() < 1e-9);
///
/// // The signs of the Fiedler vector cut a graph in two.
/// let fiedler = Eigen::fiedler(&generate::bridged_cliques(2, 5, 1.0)?)?;
/// assert!(fiedler[0] * fiedler[4] > 0.0 && fiedler[4] * fiedler[5] < 0.0);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[doc(alias = "LOBPCG")]
pub struct Eigen {
    count: usize,
    normalised: bool,
    regularised: bool,
    tolerance: f64,
    max_iterations: usize,
    seed: u64,
}

/// Eigenvalues in ascending order, and orthonormal eigenvectors.
///
/// Zero is an eigenvalue once for each component. Its first eigenvector is constant (times D^½ for
/// the normalised Laplacian), and each further one contrasts a component with all smaller ones.
#[derive(Debug, Clone, PartialEq)]
pub struct Eigenpairs {
    values: Vec<f64>,
    vectors: Array2<f64>,
    iterations: usize,
}

impl Eigen {
    /// Requests the `count` smallest eigenpairs, those of eigenvalue zero included.
    pub fn new(count: usize) -> Self {
        Self {
            count,
            normalised: false,
            regularised: false,
            tolerance: DEFAULT_TOLERANCE,
            max_iterations: 2000,
            seed: 0,
        }
    }

    /// Uses the normalised Laplacian D^-½ L D^-½. The default is L itself.
    #[must_use]
    pub fn normalised(self, normalised: bool) -> Self {
        Self { normalised, ..self }
    }

    /// Uses I − (D + τI)^-½ W (D + τI)^-½, where τ is the mean degree. The graph must have an edge.
    pub(crate) fn regularised(self) -> Self {
        Self { normalised: true, regularised: true, ..self }
    }

    /// Stops when ‖Lv − λv‖ ≤ `tolerance`·λ for each pair, or that residual is rounding error. The
    /// default is 1e-6. Eigenvalues under 1e-13 times the degrees are not resolved.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The iteration limit, past which the eigensolver fails. The default is 2,000.
    #[must_use]
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// The seed of the random start, which decides the basis of a repeated eigenvalue. The default
    /// is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The eigenvector of L's second smallest eigenvalue.
    pub fn fiedler(graph: &Graph<'_>) -> Result<Array1<f64>> {
        Ok(Self::new(2).compute(graph)?.vectors.column(1).to_owned())
    }

    /// The eigenpairs of `graph`.
    pub fn compute(&self, graph: &Graph<'_>) -> Result<Eigenpairs> {
        self.compute_with(graph, &Progress::new())
    }

    /// Like [`Eigen::compute`], reporting to `progress` and stopping if it is cancelled.
    pub fn compute_with(&self, graph: &Graph<'_>, progress: &Progress) -> Result<Eigenpairs> {
        let &Self { count, tolerance, max_iterations, .. } = self;
        let node_count = graph.node_count();
        let range = format_args!("from 1 to the number of nodes, {node_count}");
        require((1..=node_count).contains(&count), "the number of eigenpairs", count, range)?;
        let settings = Settings::new(tolerance, max_iterations, progress);
        settings.validate()?;

        // Solve (L + τI) x = λBx, with v = B^½ x. The mass matrix B is I, or D + τI if normalised.
        let mut masses = graph.degrees();
        let ridge =
            if self.regularised { masses.iter().sum::<f64>() / node_count as f64 } else { 0.0 };
        for mass in &mut masses {
            *mass = if self.normalised && *mass + ridge > 0.0 { *mass + ridge } else { 1.0 };
        }
        let components = graph.components();
        let mut vectors = dense::allocate_zeros(node_count, count)?;
        let null_space = if ridge > 0.0 {
            NullSpace::empty(masses)
        } else {
            NullSpace::new(&components, masses)
        };
        let zero_count = null_space.dimension().min(count);
        if zero_count > 0 {
            null_space
                .write_basis(&components.rank_by_size(), vectors.slice_mut(s![.., ..zero_count]));
        }
        let (mut values, mut iterations) = (vec![0.0; zero_count], 0);
        if zero_count < count {
            let remaining_vectors = vectors.slice_mut(s![.., zero_count..]);
            let run_lobpcg = || {
                lobpcg::find_eigenpairs(
                    graph,
                    ridge,
                    components,
                    &null_space,
                    &settings,
                    self.seed,
                    remaining_vectors,
                )
            };
            let positive;
            (positive, iterations) = run_in_pool(graph.edge_count(), run_lobpcg)?;
            values.extend(positive);
        }
        let get_sign =
            |column: ArrayView1<'_, f64>| column[argmax(column.iter().map(|x| x.abs())).0].signum();
        vectors *= &aview1(null_space.masses()).sqrt().insert_axis(Axis(1));
        vectors *= &vectors.map_axis(Axis(0), get_sign);
        Ok(Eigenpairs { values, vectors, iterations })
    }
}

impl Eigenpairs {
    /// The eigenvalues in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The eigenvectors as columns, each with its largest entry positive.
    pub fn vectors(&self) -> ArrayView2<'_, f64> {
        self.vectors.view()
    }

    /// The number of LOBPCG iterations.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// [`Eigenpairs::vectors`], without a copy.
    pub fn into_vectors(self) -> Array2<f64> {
        self.vectors
    }
}
