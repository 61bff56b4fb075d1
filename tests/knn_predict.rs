//! Out-of-sample prediction from a k-NN index, and validation of precomputed distances.

mod common;

use common::assert_error_contains;
use ndarray::array;
use propagraph::knn::{Knn, Neighbours, Points};
use propagraph::method::{Method, Options};
use propagraph::{Propagator, Seeds};

#[test]
fn indexed_points_are_predicted_as_they_were_labelled() {
    let points = Points::from_vec((0..=50).map(f64::from).collect(), 1).unwrap();
    let index = Knn::new().k(2).index(&points).unwrap();
    let (graph, seeds) = (index.graph().unwrap().graph, Seeds::from_classes([(0, 0), (50, 1)]));
    let seeds = seeds.unwrap();
    for method in Method::ALL {
        let result = method.build(&Options::default()).unwrap().propagate(&graph, &seeds).unwrap();
        let prediction = index.predict(&points, &result).unwrap();
        let predicted = (0..=50).map(|point| prediction.class_of(point));
        assert!(predicted.eq(result.labels()), "{}", method.name());
    }
}

#[test]
fn stored_values_distinguish_zero_from_unreached() {
    let points = Points::from_vec(vec![0.0, 1.0, 9.0], 1).unwrap();
    let index = Knn::new().k(1).index(&points).unwrap();
    let prediction = index.predict_from_values(&points, &[0.0, 2.0, f64::NAN]).unwrap();
    assert_eq!([0, 1, 2].map(|point| prediction.value_of(point)), [Some(0.0), Some(2.0), None]);
}

#[test]
fn inner_products_are_rejected_as_distances() {
    let indices = array![[0, 1, 2], [1, 0, 2], [2, 1, 0]];
    let products = array![[1f64, 0.9, 0.1], [1.0, 0.9, 0.3], [1.0, 0.3, 0.1]];
    assert_error_contains(Neighbours::new(indices.view(), products.view()), &["similarities"]);
    let neighbours =
        Neighbours::new(indices.view(), products.mapv(|product| 1.0 - product).view()).unwrap();
    assert_eq!(neighbours.indices().column(0), array![1, 0, 1]);
}
