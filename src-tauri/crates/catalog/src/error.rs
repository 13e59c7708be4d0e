use std::path::{Path, PathBuf};

/// Why a catalog could not be read or changed. Each message names the file and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error("{}:{line}:{column}: {cause}. Fix the file and save it.", path.display())]
    Syntax { path: PathBuf, line: usize, column: usize, cause: String },
    #[error("{}: {cause}. Fix the file and save it.", path.display())]
    Shape { path: PathBuf, cause: String },
    #[error("{} is damaged: {cause}. Bring back an earlier version, or delete it and run `usher lock`.", path.display())]
    Lock { path: PathBuf, cause: String },
    #[error("{} is a host's config, not a catalog. Run `usher init` on it to make a catalog.", path.display())]
    HostConfig { path: PathBuf },
    #[error("{} needs Usher {version} or later, and this is {}. Update Usher.", path.display(), env!("CARGO_PKG_VERSION"))]
    NeedsNewer { path: PathBuf, version: String },
    #[error("{} already has a server named \"{name}\". Choose another name, or remove it first.", path.display())]
    Exists { path: PathBuf, name: String },
    #[error("{} has no server named \"{name}\". `usher list` shows the names.", path.display())]
    NoSuchServer { path: PathBuf, name: String },
    #[error("another server is named \"{name}\" now. Rename that one, then undo this.")]
    NameTaken { name: String },
    #[error("\"{name}\" has been removed since. Undo its removal first.")]
    RemovedSince { name: String },
    #[error("server \"{name}\": {cause}")]
    InvalidServer { name: String, cause: String },
}

impl Error {
    pub(crate) fn shape(path: &Path, cause: impl ToString) -> Self {
        Self::Shape { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn syntax(path: &Path, error: &jsonc_parser::errors::ParseError) -> Self {
        Self::Syntax {
            path: path.to_owned(),
            line: error.line_display(),
            column: error.column_display(),
            cause: error.kind().to_string(),
        }
    }
}
