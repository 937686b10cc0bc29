//! Where calls are held: in memory, or in mapped files whose pages can be let go at any time.

use std::fs::File;
use std::io::Write;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use memmap2::Mmap;

use crate::error::{Error, Result};

/// The least size of a scratch file. Each takes one mapping, of which a process has only so many.
const SEGMENT: usize = 1 << 28;

static MAPS: Mutex<Vec<Weak<Mapped>>> = Mutex::new(Vec::new());

pub struct Mapped {
    /// None for a scratch file, which has no name.
    pub path: Option<PathBuf>,
    map: Mmap,
}

impl Mapped {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let open = || Self::of(&File::open(path)?, Some(std::path::absolute(path)?));
        open().map_err(|error| Error::file(path, error))
    }

    fn of(file: &File, path: Option<PathBuf>) -> std::io::Result<Arc<Self>> {
        // SAFETY: inputs are not changed while they are read, stores are replaced by renaming, and
        // a scratch file is only read where it was written before.
        let mapped = Arc::new(Self { path, map: unsafe { Mmap::map(file) }? });
        let mut maps = MAPS.lock().expect("never poisoned");
        maps.retain(|earlier| earlier.strong_count() > 0);
        maps.push(Arc::downgrade(&mapped));
        Ok(mapped)
    }

    /// Lets go of some pages, so that they do not count as memory in use. Windows does so itself.
    pub fn release(&self, bytes: Range<usize>) {
        #[cfg(unix)]
        // SAFETY: the map is a read-only view of a file, so dropped pages read back the same.
        let _ = unsafe {
            self.map.unchecked_advise_range(
                memmap2::UncheckedAdvice::DontNeed,
                bytes.start,
                bytes.len(),
            )
        };
        #[cfg(not(unix))]
        let _ = bytes;
    }
}

impl Deref for Mapped {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

#[derive(Clone)]
pub enum Words {
    Owned(Arc<[u32]>),
    Mapped(Arc<Mapped>, Range<usize>),
}

impl Words {
    #[inline]
    pub fn get(&self) -> &[u32] {
        match self {
            Self::Owned(words) => words,
            Self::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}

/// A limit on the memory of the process. Calls get what the rest of the work leaves.
pub struct Budget {
    bytes: usize,
    scratch: PathBuf,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
struct Shelf {
    /// Bytes of calls that stayed in memory.
    held: usize,
    /// The scratch file being filled, and how much of it is.
    segment: Option<(File, Arc<Mapped>, usize)>,
}

impl Budget {
    pub fn new(bytes: usize, scratch: PathBuf) -> Self {
        Self { bytes, scratch, shelf: Mutex::default() }
    }

    /// Past a sixteenth of the budget, decoded calls go to scratch files.
    pub fn keep(&self, words: Arc<[u32]>) -> Result<Words> {
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        let mut kept = self.shelf.lock().expect("never poisoned");
        if kept.held + bytes.len() <= self.bytes / 16 {
            kept.held += bytes.len();
            return Ok(Words::Owned(words));
        }
        kept.write(bytes, &self.scratch).map_err(|error| {
            Error::file(
                &self.scratch,
                format!("cannot be written ({error}); choose another --scratch"),
            )
        })
    }

    /// Near the limit, lets go of all mapped pages. Those still needed are read again.
    pub fn enforce(&self) {
        if memory_stats::memory_stats().is_some_and(|used| used.physical_mem > self.bytes / 4 * 3) {
            let maps = MAPS.lock().expect("never poisoned").clone();
            maps.iter().filter_map(Weak::upgrade).for_each(|map| map.release(0..map.len()));
        }
    }
}

impl Shelf {
    fn write(&mut self, bytes: &[u8], folder: &Path) -> std::io::Result<Words> {
        self.segment.take_if(|(_, map, used)| *used + bytes.len() > map.len());
        let (file, map, used) = if let Some(segment) = &mut self.segment {
            segment
        } else {
            let file = tempfile::tempfile_in(folder)?;
            file.set_len(SEGMENT.max(bytes.len()) as u64)?;
            let map = Mapped::of(&file, None)?;
            self.segment.insert((file, map, 0))
        };
        file.write_all(bytes)?;
        *used += bytes.len();
        Ok(Words::Mapped(map.clone(), *used - bytes.len()..*used))
    }
}
