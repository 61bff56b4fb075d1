//! A string arena: many short strings, stored contiguously with their end offsets.

/// A string that is read by `get` must be UTF-8.
#[derive(Default)]
pub(crate) struct StringArena {
    pub ends: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl StringArena {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    pub fn append(&mut self, other: &Self) {
        self.ends.extend(other.ends.iter().map(|end| self.bytes.len() + end));
        self.bytes.extend_from_slice(&other.bytes);
    }

    #[inline]
    pub fn get_bytes(&self, index: usize) -> &[u8] {
        slice_bytes(&self.ends, &self.bytes, index)
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        slice_str(&self.ends, &self.bytes, index)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get_bytes(index))
    }
}

impl<T: AsRef<str>> FromIterator<T> for StringArena {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut arena = Self::default();
        texts.into_iter().for_each(|text| arena.push(text.as_ref().as_bytes()));
        arena
    }
}

#[inline]
fn slice_bytes<'a>(ends: &[usize], bytes: &'a [u8], index: usize) -> &'a [u8] {
    &bytes[index.checked_sub(1).map_or(0, |previous| ends[previous])..ends[index]]
}

/// String `index` of an arena with these `ends` and `bytes`.
#[inline]
pub(super) fn slice_str<'a>(ends: &[usize], bytes: &'a [u8], index: usize) -> &'a str {
    str::from_utf8(slice_bytes(ends, bytes, index)).expect("UTF-8 was validated on insertion")
}
