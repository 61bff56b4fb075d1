//! Binary serialization of parts, to send them between processes.
//!
//! Numbers are little-endian. After the magic number come eight 8-byte words: the version, the
//! method, the ridge, the oversampling, the input edges, the key, and the numbers of nodes and of
//! edges. Then come each node's exact degree (`f64`), each node's count of edges to larger nodes
//! (`u32`), each such edge's target (`u32`), weight (`f32`) and, if the oversampling is finite,
//! history (`f32`), and last an 8-byte checksum of all that.

use std::sync::Arc;

use super::method::Method;
use super::part::{Part, Provenance};
use crate::graph::MAX_NODES;
use crate::graph::sampling::CsrBuffers;
use crate::util::error::{Error, Result};
use crate::util::memory::Buffer;
use crate::util::numeric::compute_prefix_sums;
use crate::util::random::mix;

const MAGIC: &[u8; 8] = b"PGDISRE\0";
const VERSION: u64 = 1;

impl Part<'_> {
    /// The part in a portable binary format: at most 12 bytes per node and 12 per edge.
    ///
    /// ```
    /// use propagraph::sparsify::{Disre, Part};
    ///
    /// let clique = propagraph::graph::generate::bridged_cliques(1, 100, 1.0)?;
    /// let part = Disre::new().leaf(&clique, &propagraph::Progress::new())?;
    /// assert_eq!(Part::from_bytes(&part.to_bytes())?, part);
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let Provenance { method, ridge, oversampling, input_edges, key } = self.origin;
        let (rows, history) = (self.graph.csr(), self.history());
        let (node_count, edge_count) = (rows.node_count(), self.graph.edge_count());
        let mut bytes = Vec::with_capacity(80 + 12 * (node_count + edge_count));
        bytes.extend(MAGIC);
        let settings = [VERSION, method as u64, ridge.to_bits(), oversampling.to_bits()];
        let contents = [input_edges as u64, key, node_count as u64, edge_count as u64];
        bytes.extend(settings.iter().chain(&contents).flat_map(|word| word.to_le_bytes()));
        bytes.extend(self.degrees.iter().flat_map(|degree| degree.to_le_bytes()));
        let spans = || (0..node_count).map(|node| rows.upper_entry_range(node));
        bytes.extend(spans().flat_map(|span| (span.len() as u32).to_le_bytes()));
        for entry in spans().flatten() {
            bytes.extend(rows.targets()[entry].to_le_bytes());
            bytes.extend(rows.weight_at(entry).to_le_bytes());
            if let Some(history) = history {
                bytes.extend(history[entry].to_le_bytes());
            }
        }
        bytes.extend(compute_checksum(&bytes).to_le_bytes());
        bytes
    }
}

impl Part<'static> {
    /// Reads the output of [`Part::to_bytes`]. Truncated or corrupt input is an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (origin, node_count, body) = read_header(bytes)?;
        let (degrees, body) = body.split_at(8 * node_count);
        let (counts, records) = body.split_at(4 * node_count);
        let degrees: Vec<_> =
            degrees.as_chunks().0.iter().map(|d| f64::from_le_bytes(*d)).collect();
        require_valid(
            degrees.iter().all(|d| d.is_finite() && *d >= 0.0),
            "a degree is out of range",
        )?;
        let counts = counts.as_chunks().0.iter().map(|count| u32::from_le_bytes(*count) as usize);
        let records = records.as_chunks().0.chunks_exact(count_fields(&origin));
        let total = counts.clone().try_fold(0, usize::checked_add);
        require_valid(
            total == Some(records.len()),
            "its row lengths do not sum to its edge count",
        )?;
        let sources = counts.enumerate().flat_map(|(node, count)| std::iter::repeat_n(node, count));
        let edges = sources.zip(records).map(|(from, record)| {
            let history = record.get(2).map_or(1.0, |bits| f32::from_le_bytes(*bits));
            (from, u32::from_le_bytes(record[0]) as usize, f32::from_le_bytes(record[1]), history)
        });

        let max_history = if origin.method == Method::Paper { f32::MAX } else { 1.0 };
        let min_history = if origin.method == Method::Paper { 1.0 } else { 0.0 };
        let (mut offsets, mut previous) = (vec![0; node_count + 1], (0, 0));
        for (from, to, weight, history) in edges.clone() {
            let in_order = from < to && to < node_count && previous < (from, to);
            require_valid(in_order, "an edge is out of range or out of order")?;
            require_valid(weight > 0.0 && weight.is_finite(), "a weight is out of range")?;
            require_valid(
                (min_history..=max_history).contains(&history),
                "a history is out of range",
            )?;
            require_valid(
                degrees[from] > 0.0 && degrees[to] > 0.0,
                "a node has edges but no degree",
            )?;
            previous = (from, to);
            offsets[from + 1] += 1;
            offsets[to + 1] += 1;
        }
        compute_prefix_sums(&mut offsets);

        let (mut next, entry_count) = (offsets.clone(), offsets[node_count]);
        let (mut targets, mut weights) = (Buffer::zeros(entry_count)?, Buffer::zeros(entry_count)?);
        let mut histories = Buffer::zeros(entry_count)?;
        for (low, high, weight, history) in edges {
            for (from, to) in [(low, high), (high, low)] {
                let entry = next[from];
                (targets[entry], weights[entry], histories[entry]) = (to as u32, weight, history);
                next[from] += 1;
            }
        }
        let history = origin.oversampling.is_finite().then_some(histories);
        let (graph, history) = CsrBuffers { offsets, targets, weights, history }.into_graph()?;
        Ok(Part { graph, history, degrees: Arc::new(degrees), origin })
    }
}

/// Returns the provenance, the node count and the body, whose length has been validated.
fn read_header(bytes: &[u8]) -> Result<(Provenance, usize, &[u8])> {
    let rest =
        bytes.strip_prefix(MAGIC).ok_or_else(|| malformed_error("it lacks the magic number"))?;
    let words =
        rest.as_chunks().0.first_chunk().ok_or_else(|| malformed_error("it is truncated"))?;
    let [version, method, ridge, oversampling, input_edges, key, node_count, edge_count] =
        words.map(u64::from_le_bytes);
    if version != VERSION {
        return Err(malformed_error(&format!(
            "it has format version {version}, and this is version {VERSION}: run the same \
             propagraph on every machine"
        )));
    }
    let (content, sum) = bytes.split_at(bytes.len() - 8);
    require_valid(
        compute_checksum(content).to_le_bytes() == sum,
        "its checksum is wrong: it is truncated or damaged",
    )?;

    let method = Method::ALL.into_iter().find(|known| *known as u64 == method);
    let origin = Provenance {
        method: method.ok_or_else(|| malformed_error("its method is unknown"))?,
        ridge: f64::from_bits(ridge),
        oversampling: f64::from_bits(oversampling),
        input_edges: usize::try_from(input_edges).unwrap_or(usize::MAX),
        key,
    };
    let in_range = origin.ridge.is_finite() && origin.ridge >= 0.0 && origin.oversampling >= 0.0;
    require_valid(in_range && input_edges >= edge_count, "its header is out of range")?;
    require_valid(
        (1..=MAX_NODES as u64).contains(&node_count),
        "its number of nodes is out of range",
    )?;
    let body = content.get(MAGIC.len() + size_of_val(words)..).unwrap_or_default();
    let length =
        12 * u128::from(node_count) + 4 * count_fields(&origin) as u128 * u128::from(edge_count);
    require_valid(body.len() as u128 == length, "its length does not match its header")?;
    Ok((origin, node_count as usize, body))
}

/// The number of 4-byte fields in an edge record.
fn count_fields(origin: &Provenance) -> usize {
    2 + usize::from(origin.oversampling.is_finite())
}

fn compute_checksum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let values = words.iter().map(|word| u64::from_le_bytes(*word));
    let values = values.chain(rest.iter().map(|&byte| byte.into()));
    values.zip(0..).map(|(value, position)| mix(value, position)).fold(0, u64::wrapping_add)
}

fn require_valid(condition: bool, problem: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(malformed_error(problem)) }
}

fn malformed_error(problem: &str) -> Error {
    Error::Malformed { what: "the serialised part", problem: problem.into() }
}
