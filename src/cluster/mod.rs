//! Spectral clustering: k-means on the smallest Laplacian eigenvectors of each large component.

mod components;
mod quality;
mod spectral;

pub use spectral::{Clustering, Spectral};
