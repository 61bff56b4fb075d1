use ndarray::{Array2, Axis, s};
use rand::RngExt;

use super::{BinnedFeatures, Booster, Objective};
use crate::util::error::Error;
use crate::util::parallel::with_threads;
use crate::util::progress::Progress;
use crate::util::random;

fn generate_features(row_count: usize, column_count: usize) -> Array2<f32> {
    let mut generator = random::create_generator(1, 0);
    Array2::from_shape_simple_fn((row_count, column_count), || generator.random_range(-1.0..1.0))
}

fn encode_one_hot(
    row_count: usize,
    class_count: usize,
    get_class: impl Fn(usize) -> usize,
) -> Array2<f32> {
    Array2::from_shape_fn((row_count, class_count), |(row, class)| {
        f32::from(get_class(row) == class)
    })
}

/// Trains on the even rows, and predicts all rows in two unaligned ranges with a padded stride.
fn fit_and_predict(
    values: &Array2<f32>,
    targets: &Array2<f32>,
    objective: Objective,
) -> Array2<f32> {
    let (left, right) = values.view().split_at(Axis(1), 1);
    let features = BinnedFeatures::new(&[left, right]);
    let (row_count, width) = targets.dim();
    let rows: Vec<_> = (0..row_count as u32).step_by(2).collect();
    let booster =
        Booster::fit(&features, &rows, targets.slice(s![..;2, ..]), objective, 7, &Progress::new())
            .unwrap();
    let mut output = Array2::from_elem((row_count, width + 1), f32::NAN);
    let (head, tail) = output.as_slice_mut().unwrap().split_at_mut(37 * (width + 1));
    booster.write_logits(&features, 0..37, head, width + 1);
    booster.write_logits(&features, 37..row_count, tail, width + 1);
    assert!(output.column(width).iter().all(|padding| padding.is_nan()));
    output.slice_move(s![.., ..width])
}

fn compute_accuracy(logits: &Array2<f32>, get_class: impl Fn(usize) -> usize) -> f32 {
    let is_correct = |&row: &usize| {
        logits.row(row).iter().filter(|&&logit| logit >= logits[[row, get_class(row)]]).count() == 1
    };
    (0..logits.nrows()).filter(is_correct).count() as f32 / logits.nrows() as f32
}

#[test]
fn softmax_learns_xor() {
    let values = generate_features(2000, 4);
    let get_class = |row| usize::from(values[[row, 0]] * values[[row, 3]] > 0.0);
    let logits = fit_and_predict(&values, &encode_one_hot(2000, 2, get_class), Objective::Softmax);
    assert!(compute_accuracy(&logits, get_class) > 0.96);
}

#[test]
fn softmax_learns_many_classes_with_one_absent() {
    let values = generate_features(2000, 3);
    let get_class = |row| 1 + (5.0 * (values[[row, 1]] + 1.0)) as usize;
    let logits = fit_and_predict(&values, &encode_one_hot(2000, 11, get_class), Objective::Softmax);
    assert!(logits.iter().all(|logit| logit.is_finite()));
    assert!(compute_accuracy(&logits, get_class) > 0.93);
}

#[test]
fn sigmoid_learns_independent_columns() {
    let values = generate_features(1000, 3);
    let logits =
        fit_and_predict(&values, &values.mapv(|value| f32::from(value > 0.3)), Objective::Sigmoid);
    let is_wrong = |&(&logit, &value): &(&f32, &f32)| (logit > 0.0) != (value > 0.3);
    assert!(logits.iter().zip(&values).filter(is_wrong).count() < 60);
}

#[test]
fn squared_error_fits_step_functions_of_any_scale() {
    let values = generate_features(1000, 2).mapv(|value| (4.0 * value).round());
    let scales = ndarray::array![1e-6, 1e20];
    let steps = values.mapv(|value| 3.0 + f32::from(value > 1.0));
    let predictions = fit_and_predict(&values, &(&steps * &scales), Objective::SquaredError);
    assert!((predictions / scales - steps).iter().all(|error| error.abs() < 0.03));
}

#[test]
fn constant_columns_give_the_class_prior() {
    let targets = encode_one_hot(200, 2, |row| usize::from(row < 50));
    let logits = fit_and_predict(&Array2::ones((200, 3)), &targets, Objective::Softmax);
    assert!(logits.rows().into_iter().all(|row| (row[0] - row[1] - 3_f32.ln()).abs() < 0.01));
}

#[test]
fn bits_do_not_depend_on_the_thread_count() {
    // Large enough for several shards and for parallel histograms.
    let values = generate_features(10_000, 56);
    let targets = encode_one_hot(10_000, 2, |row| usize::from(values[[row, 0]] > values[[row, 9]]));
    let compute_bits = || fit_and_predict(&values, &targets, Objective::Softmax).mapv(f32::to_bits);
    assert_eq!(with_threads(1, compute_bits).unwrap(), with_threads(3, compute_bits).unwrap());
}

#[test]
fn fit_reports_mismatched_rows_and_cancellation() {
    let values = generate_features(2, 1);
    let (features, progress) = (BinnedFeatures::new(&[values.view()]), Progress::new());
    progress.cancel();
    let fit_rows =
        |rows| Booster::fit(&features, rows, values.view(), Objective::SquaredError, 0, &progress);
    assert!(matches!(fit_rows(&[0]), Err(Error::SizeMismatch { .. })));
    assert!(matches!(fit_rows(&[0, 1]), Err(Error::Cancelled)));
}
