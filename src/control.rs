//! Cancellation, progress and the memory budget, shared between a job and the thread that watches it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::memory::{Budget, Words};

/// Genes in one task.
pub const BATCH: usize = 32;

#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
    budget: Option<Arc<Budget>>,
}

impl Control {
    pub fn within(budget: Option<Arc<Budget>>) -> Self {
        Self { budget, ..Self::default() }
    }

    /// Finds a place for decoded calls.
    pub fn keep(&self, words: Arc<[u32]>) -> Result<Words> {
        match &self.budget {
            Some(budget) => budget.keep(words),
            None => Ok(Words::Owned(words)),
        }
    }

    pub fn begin(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Records finished work. Jobs call it several times a second, so that they stop promptly, and
    /// after every few megabytes of calls, so that they keep to the budget.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.budget.iter().for_each(|budget| budget.enforce());
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// For a loop whose steps are each one variant.
    #[inline]
    pub fn pass(&self, variant: usize) -> Result<()> {
        if variant.is_multiple_of(256) { self.advance(0) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn fraction(&self) -> f64 {
        self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64
    }
}

/// Batches are fixed by position, so results cannot depend on the number of threads.
pub fn in_batches<T: Send>(
    count: usize,
    control: &Control,
    work: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    control.begin(count);
    let batches = (0..count.div_ceil(BATCH)).into_par_iter().map(|index| {
        let results = work(index * BATCH..count.min((index + 1) * BATCH));
        control.advance(results.len()).map(|()| results)
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
