//! Arrays that are borrowed or shared, and their conversion from the caller's number types.

use std::any::TypeId;
use std::sync::Arc;

use bytemuck::Pod;
use num_traits::ToPrimitive;

use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::memory::Buffer;
use crate::util::parallel::par_map;

/// A primitive integer or float, as the arrays of a sparse matrix hold them.
pub trait Element: Pod + ToPrimitive + Send + Sync {}
impl<T: Pod + ToPrimitive + Send + Sync> Element for T {}

pub(crate) fn convert_to_f64<N: Element>(value: &N) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

pub(crate) fn downcast_slice<S: Pod, T: Pod>(items: &[S]) -> Option<&[T]> {
    (TypeId::of::<S>() == TypeId::of::<T>()).then(|| bytemuck::cast_slice(items))
}

/// A borrowed slice, or a reference-counted vector, buffer or memory-mapped file.
#[derive(Clone)]
pub(crate) enum Array<'a, T> {
    Borrowed(&'a [T]),
    Shared(Arc<dyn AsRef<[T]> + Send + Sync>),
}

impl<'a, T: Pod + Send + Sync> Array<'a, T> {
    /// `owner.as_ref()` must return the same items every time, since they are validated only once.
    pub fn from_owner(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self::Shared(Arc::new(owner))
    }

    /// A new array of the converted `items`, filled in parallel.
    pub fn copy_from<S: Sync>(items: &[S], convert: impl Fn(&S) -> T + Sync) -> Result<Self> {
        const CHUNK_SIZE: usize = 1 << 19;
        let mut copy = Buffer::zeros(items.len())?;
        par_map(copy.chunks_mut(CHUNK_SIZE).zip(items.chunks(CHUNK_SIZE)), |(new, old)| {
            with_simd(
                #[inline(always)]
                || new.iter_mut().zip(old).for_each(|(new, old)| *new = convert(old)),
            );
        });
        Ok(Self::from_owner(copy))
    }

    /// Borrows items that already have this type, and converts any others.
    pub fn borrow_or_convert<S: Element>(
        items: &'a [S],
        convert: impl Fn(&S) -> T + Sync,
    ) -> Result<Self> {
        downcast_slice(items)
            .map_or_else(|| Self::copy_from(items, convert), |same| Ok(Self::Borrowed(same)))
    }

    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::Borrowed(items) => items,
            Self::Shared(owner) => (**owner).as_ref(),
        }
    }

    pub fn into_owned(self) -> Array<'static, T> {
        match self {
            Self::Borrowed(items) => Array::copy_from(items, |&item| item)
                .unwrap_or_else(|_| Array::from_owner(items.to_vec())),
            Self::Shared(owner) => Array::Shared(owner),
        }
    }
}
