//! A bitset of nodes.

/// One bit per node, which fits in cache where one byte per node would not.
pub(crate) struct NodeSet {
    words: Vec<u64>,
}

impl NodeSet {
    pub fn new(node_count: usize) -> Self {
        Self { words: vec![0; node_count.div_ceil(64)] }
    }

    /// The membership predicate, as a closure that a hot loop can keep in registers.
    #[inline(always)]
    pub fn membership(&self) -> impl Fn(u32) -> bool + Copy + Sync + '_ {
        let words = &self.words[..];
        move |node| words[node as usize / 64] >> (node % 64) & 1 == 1
    }

    /// Adds `node`, and returns whether it was absent.
    #[inline(always)]
    pub fn insert(&mut self, node: u32) -> bool {
        let (word, bit) = (&mut self.words[node as usize / 64], 1 << (node % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    /// Empties the set in O(`members.len()`) time. `members` must list all of its members.
    pub fn clear(&mut self, members: &[u32]) {
        members.iter().for_each(|&node| self.words[node as usize / 64] = 0);
    }
}
