//! Nearest-neighbour search: a k-d tree, brute force by matrix products, and IVF with NN-descent.

mod approximate;
mod batch;
mod brute_force;
mod candidates;
mod deduplicate;
mod filter;
mod ivf;
mod kd_tree;
mod lists;
mod local_join;
mod nn_descent;
mod pca;
mod products;
mod projection;
mod quantization;
mod searcher;
mod sketch;
mod top_k;

pub(super) use deduplicate::Deduplication;
pub(super) use lists::{EMPTY_SLOT, Exclude, NeighbourLists, SearchRequest};
pub(super) use searcher::Searcher;
