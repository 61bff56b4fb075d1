//! A component's solution does not depend on the values or the weights of other components.

mod common;

use common::{assert_error_contains, generate_connected_graph, scale_weights};
use ndarray::{Array2, s};
use propagraph::graph::generate;
use propagraph::solvers::{
    Harmonic, Hfs, LapSmo, Ltr, Poisson, Preconditioner, Restart, Solver, Spreading, Stable,
};
use propagraph::sparsify::Resistances;
use propagraph::{Graph, Propagator, Seeds, Slp};

/// A grid on nodes 0 to 99, and a random graph on nodes 100 to 299.
fn build_parts() -> [Graph<'static>; 2] {
    [generate::grid(4, 25).unwrap(), generate_connected_graph(200, 600, true, 1)]
}

fn build_union(weight_scales: [f64; 2]) -> Graph<'static> {
    let mut edges = Vec::new();
    for ((part, scale), first) in build_parts().iter().zip(weight_scales).zip([0, 100]) {
        edges.extend(part.edges().map(|(u, v, w)| (first + u, first + v, f64::from(w) * scale)));
    }
    Graph::from_edges(300, edges).unwrap()
}

/// Values from −1 to 1 in both parts, each times its part's scale plus its offset.
fn build_seeds(transforms: [(f64, f64); 2]) -> Seeds {
    let get_value = |node: usize| {
        let (scale, offset) = transforms[usize::from(node >= 100)];
        offset + scale * (node as f64).sin()
    };
    Seeds::from_values((0..300).step_by(13).map(|node| (node, get_value(node)))).unwrap()
}

#[test]
fn a_huge_value_in_another_component_changes_no_smoothed_value() {
    let graph = Graph::from_edges(5, [(0, 1, 1.0), (1, 2, 1.0), (3, 4, 1.0)]).unwrap();
    for other in [3.0, 1e9, -1e300, 1e-300] {
        let seeds = Seeds::from_values([(0, 1.0), (2, 2.0), (3, other)]).unwrap();
        let result = LapSmo::new().propagate(&graph, &seeds).unwrap();
        for (node, expected) in
            [27.0 / 22.0, 1.5, 39.0 / 22.0, other, other].into_iter().enumerate()
        {
            assert!((result.value_of(node).unwrap() / expected - 1.0).abs() < 1e-5, "{other}");
        }
    }
}

#[test]
fn every_method_predicts_values_on_each_components_own_scale() {
    let methods: [&dyn Propagator; 8] = [
        &Harmonic::new(),
        &Hfs::new(),
        &Stable::new(),
        &Ltr::new(),
        &LapSmo::new(),
        &Spreading::new(),
        &Poisson::new(),
        &Slp::new(),
    ];
    let graph = build_union([1.0; 2]);
    for method in methods {
        let expected = method.propagate(&graph, &build_seeds([(1.0, 0.0); 2])).unwrap();
        for transforms in [
            [(1.0, 0.0), (1e9, 0.0)],
            [(1.0, 1e9), (1.0, 0.0)],
            [(1.0, -1e9), (1e20, 1e21)],
            [(1e-200, 0.0), (1e200, 0.0)],
        ] {
            let result = method.propagate(&graph, &build_seeds(transforms)).unwrap();
            for node in 0..300 {
                let (scale, offset) = transforms[usize::from(node >= 100)];
                let value = (result.value_of(node).unwrap() - offset) / scale;
                let error = (value - expected.value_of(node).unwrap()).abs();
                assert!(error < 1e-3, "{} at {node} for {transforms:?}: {error}", method.name());
            }
        }
    }
}

#[test]
fn scale_free_learners_are_invariant_to_per_component_weight_scale() {
    let methods: [&dyn Propagator; 3] = [&Harmonic::new(), &Spreading::new(), &Poisson::new()];
    let seeds = build_seeds([(1.0, 0.0); 2]);
    for method in methods {
        let expected = method.propagate(&build_union([1.0; 2]), &seeds).unwrap();
        for scales in [[1e-6, 1e6], [1e30, 1e-30], [1e-30, 1.0]] {
            let result = method.propagate(&build_union(scales), &seeds).unwrap();
            for node in 0..300 {
                let error = result.value_of(node).unwrap() - expected.value_of(node).unwrap();
                assert!(error.abs() < 1e-3, "{} at {node} for {scales:?}", method.name());
            }
        }
    }
}

#[test]
fn warm_start_is_independent_of_the_earlier_value_scale() {
    let (graph, method) = (build_union([1.0; 2]), LapSmo::new());
    let earlier = method.propagate(&graph, &build_seeds([(1e6, 0.0), (1.0, 0.0)])).unwrap();
    let seeds = build_seeds([(0.0, 5.0), (1e-3, 0.0)]);
    let restarted = method.restart(&graph, &seeds, &earlier).unwrap();
    let errors = &restarted.scores() - &method.propagate(&graph, &seeds).unwrap().scores();
    assert!(errors.iter().all(|error| error.abs() < 1e-7));
}

#[test]
fn the_solver_gives_each_component_its_separate_solution() {
    let unit_rhs = Array2::from_shape_fn((300, 18), |(node, j)| ((node * (j + 1)) as f64).cos());
    for (weight_scales, value_scales, ridge) in [
        ([1.0, 1.0], [1e-9, 1e9], 0.0),
        ([1.0, 1.0], [1e-250, 1e250], 0.1),
        ([1e-8, 1e8], [1e-8, 1e8], 0.0),
        ([1e30, 1e-30], [1.0, 1.0], 0.0),
        ([1e-12, 1.0], [1e-20, 1.0], 0.1),
    ] {
        let spans = [s![..100, ..], s![100.., ..]];
        let mut rhs = unit_rhs.clone();
        (0..2).for_each(|part| rhs.slice_mut(spans[part]).mapv_inplace(|b| b * value_scales[part]));
        let max_magnitude = |array: &Array2<f64>| array.fold(0.0, |max, x| x.abs().max(max));
        for choice in [Preconditioner::Automatic, Preconditioner::Jacobi, Preconditioner::Cholesky]
        {
            let diagonal =
                [vec![ridge * weight_scales[0]; 100], vec![ridge * weight_scales[1]; 200]].concat();
            let solver = Solver::new(&build_union(weight_scales)).diagonal(diagonal.clone());
            let (solution, _) = solver.preconditioner(choice).solve(rhs.view()).unwrap();
            assert!(solution.iter().all(|value| value.is_finite()));
            for (part, graph) in build_parts().iter().enumerate() {
                let solver =
                    Solver::new(&scale_weights(graph, weight_scales[part])).tolerance(1e-10);
                let (expected, _) =
                    solver.ridge(diagonal[100 * part]).solve(rhs.slice(spans[part])).unwrap();
                let error = max_magnitude(&(&solution.slice(spans[part]) - &expected));
                assert!(error < 1e-4 * max_magnitude(&expected), "{weight_scales:?} {choice:?}");
            }
        }
    }
    let mut solver = Solver::new(&build_union([1e-30, 1.0]));
    assert_error_contains(solver.solve((unit_rhs * 1e300).view()), &["overflows"]);
}

#[test]
fn resistances_scale_inversely_with_per_component_weight_scale() {
    let pairs = [(0, 99), (100, 299)];
    let expected = Resistances::new().between(&build_union([1.0; 2]), &pairs).unwrap();
    for scales in [[1e-20, 1e20], [1e9, 1.0]] {
        let graph = build_union(scales);
        let resistances = Resistances::new().between(&graph, &pairs).unwrap();
        assert!((0..2).all(|i| (resistances[i] * scales[i] / expected[i] - 1.0).abs() < 1e-5));
        let estimates = Resistances::new().probes(128).of_edges(&graph).unwrap();
        // A component's leverages add up to its node count minus one.
        let grid_total: f64 = estimates.leverages()[..171].iter().sum();
        assert!((grid_total - 99.0).abs() < 3.0, "{grid_total} for {scales:?}");
    }
}
