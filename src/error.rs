//! The one error type of the core.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file that cannot be used. The cause names the record and the remedy.
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
