//! Every tunable constant of `Auto`. None depends on the unit of the weights.

use super::hypotheses::{
    FEATURES_AND_HOMOPHILY, FEATURES_ONLY, HETEROPHILY, HOMOPHILY, Hypothesis, PriorWeights,
    TABLE_FEATURES, TABLE_GRAPH,
};

/// Declares each field together with its value.
macro_rules! define_hyperparameters {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr,)*) => {
        pub(super) struct Hyperparameters {
            $($(#[$doc])* pub $name: $type,)*
        }

        pub(super) const PARAMS: Hyperparameters = Hyperparameters { $($name: $value,)* };
    };
}

define_hyperparameters! {
    // Cross-validation
    /// The number of folds, unless a fold would exceed `max_held_out` seeds.
    fold_count: usize = 5,
    /// The seeds of a class from which a hash of the node assigns folds, so that one more seed moves
    /// no other. Smaller classes are dealt out evenly.
    min_hashed_class_size: usize = 25,
    /// The number of held-out seeds beyond which the heads do not improve.
    max_held_out: usize = 3000,
    /// The number of held-out seeds that suffices for the softmax head on a large graph.
    min_held_out: usize = 500,
    /// The additions per diffusion step up to which folds beyond `min_held_out` are run.
    max_step_cost: usize = 1 << 24,
    /// The most entries of a matrix that holds several folds side by side.
    max_fold_entries: usize = 1 << 23,
    /// The size of the node sample for means and medians.
    sample_size: usize = 2048,
    /// The size of the node sample for the statistics of one hop range.
    support_sample_size: usize = 512,

    // Diffusion
    /// The steps of a diffusion from the seeds.
    seed_step_count: usize = 20,
    /// The steps of a diffusion from pseudo-labels.
    pseudo_label_step_count: usize = 16,
    /// The relative change over two steps below which a diffusion has converged.
    convergence_tolerance: f32 = 0.01,
    /// The accelerated steps of the long-range diffusion.
    long_range_step_count: usize = 48,
    /// With features, which also carry labels across the graph, each step count is scaled by this.
    feature_step_fraction: f32 = 0.5,
    /// The same with at least `many_seed_count` seeds per class.
    many_seeds_step_fraction: f32 = 0.3,
    /// The same for so many seeds without features, if they reach `min_seed_coverage`.
    covered_step_fraction: f32 = 0.4,
    /// The fraction of the nodes that must then be within two hops of a seed.
    min_seed_coverage: f64 = 0.85,
    /// The edges per node from which so many seeds also need no long-range diffusion.
    min_dense_edges_per_node: usize = 24,
    /// The Gegenbauer order of those steps. Zero is Chebyshev's, which oscillates.
    gegenbauer_order: f32 = 1.5,

    // Base models
    /// Additive smoothing of class shares, relative to the median density of the hop range.
    share_smoothing: f32 = 0.1,
    /// The same for a diffusion from pseudo-labels.
    pseudo_label_share_smoothing: f32 = 0.06,
    /// The same for means of real values.
    value_smoothing: f32 = 0.3,
    /// A hop range's scores are scaled by c / (c + this), where the contrast c is the distance of
    /// its class shares from uniform. A nearly mixed diffusion has low contrast and little signal.
    half_contrast: f32 = 0.05,
    /// The same for a diffusion from pseudo-labels.
    pseudo_label_half_contrast: f32 = 0.17,
    /// The contrast of the last hop range at which the long-range score is shrunk by half.
    long_range_half_contrast: f32 = 0.02,
    /// The spread between classes, relative to its median, that halves a node's long-range score.
    long_range_smoothing: f32 = 0.3,
    /// The same as an absolute spread, for harmonic probabilities.
    harmonic_smoothing: f64 = 0.03,
    /// The long-range score of a class that has no seed in the node's component.
    absent_class_score: f32 = -1.5,
    /// The fraction of nodes beyond the diffusion's range above which `Harmonic` labels them.
    max_distant_fraction: f64 = 0.005,
    /// The same with features, which can label those nodes too.
    feature_max_distant_fraction: f64 = 0.2,
    /// The most classes for which a class compatibility matrix is learned.
    max_compatibility_classes: usize = 64,
    /// Scales one-vs-rest shares so that their weights are as large as those of the logarithms.
    membership_share_scale: f32 = 4.0,

    // Features
    /// The most columns of a narrow matrix, which is never taken for an embedding or for counts.
    max_tabular_width: usize = 64,
    /// The ratio of the largest column deviation to the median above which columns differ in unit.
    max_unit_ratio: f64 = 10.0,
    /// The fewest columns that can be found to share a unit.
    min_shared_unit_width: usize = 8,
    /// The ratio of the largest range of narrow columns to their lower quartile, up to which they do.
    max_range_ratio: f64 = 1.5,
    /// The least deviation by which a two-valued column is divided, relative to its range.
    indicator_deviation: f64 = 0.5,
    /// The fraction of nonzero cells below which wide features are counts.
    max_count_density: f64 = 0.5,
    /// The rows from which the column statistics are computed.
    scaler_sample_rows: usize = 1 << 12,
    /// The z-score above which a column is heavy-tailed, and is blended with its ranks.
    max_z_score: f64 = 5.0,
    /// The most columns of sparse features that are used, the most frequent first.
    max_sparse_columns: usize = 1 << 16,
    /// The columns that the SVD keeps. It must be a multiple of 64.
    max_feature_rank: usize = 192,
    /// The entries that the SVD samples, or up to eight times as many to reach `scaler_sample_rows`.
    svd_sample_entries: usize = 1 << 19,
    /// The most rows that it samples.
    max_svd_sample_rows: usize = 1 << 15,
    /// The power iterations of the SVD.
    svd_iteration_count: usize = 1,
    /// The fraction of the nodes from which rows without any count are taken as missing.
    min_empty_row_fraction: f64 = 0.35,
    /// The iterations of feature propagation for missing cells.
    imputation_step_count: usize = 12,
    /// The steps of the personalised PageRank that smooths features.
    smoothing_step_count: usize = 8,
    /// The same with at least `many_seed_count` seeds per class.
    many_seeds_smoothing_step_count: usize = 5,
    /// The restart probability of that PageRank.
    restart_probability: f32 = 0.15,
    /// Neighbours are weighted by their degree to minus this power. At 0.5 it is the symmetric
    /// normalisation of a GCN.
    degree_exponent: f32 = 0.25,
    /// The leading columns that are averaged over one hop.
    one_hop_width: usize = 96,
    /// The same for two hops.
    two_hop_width: usize = 48,
    /// The scale of the two-hop means among the aggregates, where own features have one.
    two_hop_scale: f32 = 0.7,
    /// The same for the degree features.
    degree_scale: f32 = 0.2,
    /// The z-score below which the features count as independent of the graph.
    dependence_z_score: f64 = 5.0,
    /// The fewest sampled edges for that test.
    min_dependence_edges: usize = 250,
    /// The fewest held-out seeds that can select between independent sources.
    min_selection_examples: usize = 50,
    /// The held-out log loss that independent sources must gain together to be used together.
    independence_loss_margin: f64 = 4.0,
    /// The most seeds that a ridge regression trains on.
    max_ridge_rows: usize = 1 << 15,
    /// The same for a table, whose few models are cheaper.
    max_table_ridge_rows: usize = 1 << 16,
    /// The largest and a priori most probable ridge penalty, for rows of unit norm.
    ridge_penalty: f64 = 3.0,
    /// The precision of the prior on the logarithm of the penalty.
    ridge_penalty_precision: f64 = 3.0,
    /// The factor between candidate penalties.
    ridge_penalty_step: f64 = 5.0,
    /// The penalty below which the search stops.
    min_ridge_penalty: f64 = 0.01,
    /// The ridge penalty on pseudo-labels, relative to the mean eigenvalue of the Gram matrix.
    pseudo_label_ridge_penalty: f64 = 3.0,
    /// The most nodes whose pseudo-labels a ridge regression trains on.
    max_pseudo_label_rows: usize = 1 << 13,
    /// The Nyström landmarks of the kernel model.
    landmark_count: usize = 384,
    /// The kernel entries, nodes × landmarks, beyond which there are fewer landmarks.
    max_kernel_entries: usize = 1 << 22,
    /// The fewest landmarks on a large graph.
    min_landmark_count: usize = 128,
    /// The most nodes for which the kernel model runs.
    max_kernel_nodes: usize = 500_000,
    /// The same, and for a second round with categories, where trees run on tabular features.
    max_tabular_kernel_nodes: usize = 1 << 15,
    /// The leading columns of each aggregate that the kernel compares.
    kernel_input_width: usize = 64,
    /// The kernel's bandwidth, relative to the median squared distance.
    kernel_bandwidth: f32 = 0.7,
    /// The Laplacian kernel's bandwidth, relative to the median distance.
    laplacian_bandwidth: f32 = 1.0,
    /// Added to the diagonal of the landmarks' kernel matrix.
    kernel_jitter: f64 = 1e-3,
    /// The fewest seeds for which boosted trees are fitted.
    min_tree_seeds: usize = 100,
    /// The most classes for which boosted trees are fitted.
    max_tree_classes: usize = 16,
    /// The leading columns of wide features, and of their means, that the trees use.
    tree_input_width: usize = 16,
    /// The fewest seeds per class for which trees are fitted to wide features.
    min_wide_tree_seeds: usize = 50,
    /// The most seeds × classes for which they are. Beyond it they cost more than all other models.
    max_wide_tree_targets: usize = 20_000,
    /// The seeds per class at which the prior of later rounds relies equally on the previous round
    /// and on pseudo-labels. Self-training helps most with few seeds.
    self_training_seed_count: f32 = 20.0,
    /// Added to a likelihood ratio of the base predictions before its logarithm is taken.
    probability_floor: f32 = 0.01,
    /// The L2 penalty on the logarithm of the base predictions' inverse temperature.
    base_temperature_penalty: f32 = 10.0,

    // Boosting
    /// The training rows per tree, between the two limits on the tree count.
    rows_per_tree: usize = 40,
    min_tree_count: usize = 40,
    max_tree_count: usize = 200,
    learning_rate: f32 = 0.1,
    /// The most by which the learning rate rises once the tree count has reached its limit.
    max_learning_rate_factor: f32 = 1.5,
    /// Added to a leaf's Hessian sum.
    leaf_l2_penalty: f32 = 2.0,
    /// The fewest sampled rows in a leaf, unless there are few seeds.
    min_leaf_size: usize = 10,
    /// Each tree's splits are chosen on at most this many rows plus a fifth of all.
    tree_base_rows: usize = 4000,
    /// The fraction of the columns that each tree may split on.
    tree_column_fraction: f32 = 0.5,
    /// The fewest such columns, so that interactions are found.
    min_tree_columns: usize = 16,
    max_tree_columns: usize = 48,
    /// The trees of the random forests of all folds together.
    forest_tree_count: usize = 100,
    /// The fewest trees of one fold's forest.
    min_forest_tree_count: usize = 32,
    /// The most rows and seeds of a table for which a forest is fitted. Its deep trees are slow.
    max_forest_nodes: usize = 1 << 16,
    max_forest_seeds: usize = 1 << 13,

    // Tables
    /// The most dense columns of a table that are used without a projection.
    max_table_width: usize = 384,
    /// The fraction of nonzero cells below which wide rows are counts. Pixels are denser.
    max_table_count_density: f64 = 0.05,
    /// The fraction of the variance in indicator columns above which a table is not clustered.
    max_indicator_share: f32 = 0.04,
    /// The diffusion steps that a mode of the k-NN graph must survive to count as a cluster.
    slow_mode_step_count: usize = 16,
    /// The fewest such modes of a clustered table.
    min_slow_mode_count: f32 = 0.3,
    /// The most Nyström landmarks for a table of standardised columns.
    tabular_landmark_count: usize = 256,
    /// The same for embeddings, on which no trees compete with the kernel.
    embedding_landmark_count: usize = 640,
    /// The fewest distinct rows from which a model of new rows is more than a neighbour vote.
    min_student_rows: usize = 100,
    /// The penalty of its ridge regression, for rows of unit norm.
    student_ridge_penalty: f64 = 0.1,
    /// Added to a neighbour vote before its logarithm is taken.
    vote_floor: f32 = 1e-4,
    /// The mean log loss that the neighbour vote must save to be used.
    min_vote_gain: f64 = 0.01,

    // Relations
    /// The most relations, counting each direction, that get weights. The others act in the union.
    max_relation_views: usize = 64,
    /// The entries of their label scores, nodes × classes × 2 each, beyond which fewer get scores.
    max_relation_entries: usize = 1 << 27,
    /// The most views × classes for which class compatibility matrices are learned.
    max_relation_inputs: usize = 128,
    /// Additive smoothing of a relation's mean label, relative to the median label mass.
    relation_smoothing: f32 = 0.3,
    /// The L2 penalty on the weight of a relation's degree feature.
    relation_degree_l2_penalty: f64 = 10.0,
    /// The most held-out seeds for which a head without the relations' weights is also fitted.
    max_relation_test_examples: usize = 600,
    /// The held-out log loss that those weights must save to be used.
    relation_loss_margin: f64 = 2.0,
    /// The most views along which features are averaged.
    max_feature_views: usize = 8,
    /// The fraction of the nodes that such a view must have edges for.
    min_relation_coverage: f64 = 0.02,
    /// The columns of their one-hop means together.
    max_relation_feature_width: usize = 256,

    // Logistic regression
    /// The L2 penalty on the distance of a stacking weight from its prior.
    weight_l2_penalty: f64 = 10.0,
    /// The same for a class bias.
    bias_l2_penalty: f64 = 2.0,
    /// The same for the weight of a degree feature.
    degree_l2_penalty: f64 = 30.0,
    /// The same for an entry of a class compatibility matrix.
    compatibility_l2_penalty: f64 = 15.0,
    /// The same for the logarithm of the inverse temperature.
    temperature_l2_penalty: f64 = 4.0,
    /// The example count that doubles the penalties. Holding out one of so few seeds changes the
    /// whole problem, so the examples are not representative.
    small_sample_size: f64 = 18.0,

    // Softmax head
    /// The most rounds of self-training, including the first.
    max_round_count: usize = 3,
    /// The same with features and fewer than `self_training_seed_count` seeds per class.
    few_seeds_round_count: usize = 6,
    /// The same with at least `many_seed_count` seeds per class, if labels need not travel far.
    many_seeds_round_count: usize = 2,
    /// The seeds per class from which self-training gains little.
    many_seed_count: usize = 80,
    /// The increase in held-out log loss that one more round may cost.
    round_loss_allowance: f64 = 3.0,
    /// The same with features.
    feature_round_loss_allowance: f64 = 6.0,
    /// The increase in held-out log loss at which absent classes are no longer capped.
    absent_class_loss_margin: f64 = 4.0,
    /// The least margin in logits between a component's best seeded class and an absent one.
    absent_class_margin: f32 = 1.0,
    /// Sharpens pseudo-labels, which moves class boundaries to weak cuts.
    pseudo_label_inverse_temperature: f32 = 1.5,
    /// The power of its excess over its prior by which a class's pseudo-labels are divided. At 0
    /// large classes absorb small ones; at 1 no class can depart from its prior.
    class_balance_exponent: f32 = 0.55,
    /// The same with features.
    feature_class_balance_exponent: f32 = 0.35,
    /// The iterations that match pseudo-labels to known class priors.
    prior_matching_iterations: usize = 8,
    /// The held-out seeds from which the data outweigh the priors, so that only the first
    /// hypothesis with features is fitted.
    max_hypothesis_examples: usize = 150,
    /// The same for a table, whose two hypotheses are further apart.
    max_table_hypothesis_examples: usize = 600,
    /// Divides the losses before hypotheses are averaged, since held-out seeds are not independent.
    hypothesis_temperature: f64 = 2.0,
    /// Without features.
    graph_hypotheses: &'static [Hypothesis] = &[HOMOPHILY, HETEROPHILY],
    /// With features or base predictions.
    feature_hypotheses: &'static [Hypothesis] = &[
        FEATURES_AND_HOMOPHILY,
        FEATURES_ONLY,
        Hypothesis { loss_margin: 6.0, ..HOMOPHILY },
        Hypothesis { loss_margin: 10.0, ..HETEROPHILY },
    ],

    /// With the k-NN graph of clustered rows.
    clustered_table_hypotheses: &'static [Hypothesis] = &[TABLE_GRAPH, Hypothesis { loss_margin: 2.0, ..TABLE_FEATURES }],
    /// With that of other rows.
    unclustered_table_hypotheses: &'static [Hypothesis] = &[TABLE_FEATURES, Hypothesis { loss_margin: 6.0, ..TABLE_GRAPH }],

    // Confidence
    /// The fewest seeds, and other nodes, that are tested for a shift between them.
    min_shift_sample_size: usize = 12,
    /// The diffusion steps that measure a node's closeness to seeds.
    closeness_step_count: usize = 3,
    /// The total variation distance over the strata from which the seeds count as shifted.
    min_shift_distance: f64 = 0.35,
    /// The chi-squared statistic that they must also reach. Random seeds do so once in thousands.
    min_shift_statistic: f64 = 40.0,
    /// Cohen's kappa, the accuracy above chance, that is assumed where no seed is like a node.
    unsupported_kappa: f64 = 0.35,
    /// The number of held-out seeds that weigh as much as that assumption.
    stratum_prior_weight: f64 = 4.0,
    /// The fraction of the nodes whose strata need that many, for an accuracy to be reported.
    min_covered_fraction: f64 = 0.85,
    /// The smallest effective number of held-out seeds from which an accuracy is reported.
    min_estimate_examples: f64 = 10.0,
    /// The largest share of nodes that is assumed to be in classes without a seed.
    max_unseen_share: f64 = 0.5,
    /// The smallest such share that a note mentions.
    min_reported_unseen_share: f64 = 0.02,

    // One-vs-rest head
    /// The weights that all classes share.
    one_vs_rest_weights: PriorWeights = &[
        ("one hop", 0.3), ("log one hop", 0.2), ("two hops", 0.3), ("log two hops", 0.2),
        ("many hops", 0.6), ("log many hops", 0.8), ("prevalence", 1.0),
    ],
    /// The same with features.
    feature_one_vs_rest_weights: PriorWeights = &[
        ("one hop", 0.2), ("log one hop", 0.1), ("two hops", 0.2), ("log two hops", 0.1),
        ("many hops", 0.3), ("log many hops", 0.4), ("prevalence", 1.0), ("own", 0.3),
        ("smoothed", 0.6),
    ],
    /// The same for the rows of a table.
    table_one_vs_rest_weights: PriorWeights = &[
        ("one hop", 0.2), ("log one hop", 0.1), ("two hops", 0.2), ("log two hops", 0.1),
        ("many hops", 0.3), ("log many hops", 0.4), ("prevalence", 1.0), ("own", 0.4),
        ("kernel", 0.5),
    ],
    /// The most blocks of classes that supply training examples.
    max_training_blocks: usize = 8,
    /// The fewest held-out positives from which a decision threshold is learned.
    min_threshold_positives: usize = 30,

    // Regression head
    /// The correction with features, before any is learned. Without features it is zero.
    feature_regression_weights: PriorWeights =
        &[("harmonic", -0.5), ("own", 0.3), ("smoothed", 0.3), ("aggregates", 0.3)],
    /// The same for the rows of a table.
    table_regression_weights: PriorWeights = &[("harmonic", -0.6), ("own", 0.4), ("kernel", 0.4)],
    /// The fewest held-out seeds from which a correction is learned.
    min_regression_examples: usize = 20,
    /// The same with features, whose few scores can be told apart sooner.
    feature_min_regression_examples: usize = 6,
    /// The ridge penalty of the correction, relative to the residual variance.
    regression_l2_penalty: f64 = 2.0,
    /// The scale of the degree features and the intercept, relative to that of the values.
    regression_input_scale: f32 = 0.1,

    // Rank
    /// The steps of the diffusion from the positives. It must be even.
    rank_step_count: usize = 20,
    /// The damping factor of personalised PageRank.
    rank_damping: f32 = 0.85,
    /// Added to a density before its logarithm is taken, relative to its median.
    rank_smoothing: f32 = 2.0,
    /// The least fraction of nodes that a sparse score is assumed to cover, for its variance.
    rank_min_support_fraction: f32 = 0.05,
    /// The z-score at which training examples are clipped.
    rank_max_z_score: f32 = 6.0,
    /// The leading degree features that are used.
    rank_degree_feature_count: usize = 3,
    /// The ridge penalty of the discriminants, relative to the mean eigenvalue of the Gram matrix.
    rank_ridge_penalty: f64 = 10.0,
    /// The L2 penalty on the weight of a degree feature.
    rank_degree_l2_penalty: f64 = 2.5,
    /// The same for a feature score.
    rank_feature_l2_penalty: f64 = 5.0,
    /// The same for a score of a relation, with up to four relations.
    rank_relation_l2_penalty: f64 = 5.0,
    /// The prior weights.
    rank_weights: PriorWeights = &[("PageRank", 1.0), ("long range", 0.3)],
    /// The same with features.
    rank_feature_weights: PriorWeights = &[
        ("PageRank", 0.4), ("long range", 0.1), ("own", 0.3), ("smoothed", 0.6), ("aggregates", 0.2),
    ],

    // Explain
    /// The default number of seeds in an explanation.
    explain_seed_count: usize = 5,
    /// The hops of the walk from the explained node.
    explain_step_count: usize = 8,
    /// The edge budget of a hop is such that it would meet this many seeds by chance.
    explain_seeds_per_hop: usize = 64,
    /// The least such budget.
    explain_min_edge_budget: usize = 1 << 11,
    /// The largest such budget.
    explain_max_edge_budget: usize = 1 << 19,
    /// The least budget of the first two hops, which are meant to be exact.
    explain_near_edge_budget: usize = 1 << 16,
    /// The support that a term gives its seeds even if it is below average, per unit of weight.
    explain_min_support: f64 = 0.01,

    // Audit
    /// The most classes among which a wrong label is assumed to fall.
    max_confusion_count: usize = 10,
    /// The probability of an error from which a seed is a suspect.
    min_error_probability: f64 = 0.3,

    // Suggest
    /// The most diffusion steps. More would leave only small clusters at the graph's periphery.
    max_embedding_steps: usize = 16,
    /// The embedding's diffusion stops once its effective rank is this many times the label count.
    regions_per_label: f64 = 0.6,
    /// The number of sampled candidates for each batch.
    candidate_count: usize = 2048,
    /// The number of nodes that are selected from one sample of candidates.
    suggestion_batch_size: usize = 256,
    /// Added to every node's sampling weight, so that classes without a seed can still be found.
    min_uncertainty: f32 = 0.1,
}
