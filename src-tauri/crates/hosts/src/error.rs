use std::io;
use std::path::{Path, PathBuf};

use crate::document::Fault;

/// Each message names the file or host, and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Secrets(#[from] usher_secrets::Error),
    #[error("{}:{line}: {cause}. Fix the file and try again.", path.display())]
    Syntax { path: PathBuf, line: usize, cause: String },
    #[error("{}: `{key}` does not hold a set of servers. Fix the file and try again.", path.display())]
    Shape { path: PathBuf, key: String },
    #[error(
        "{} cannot be edited without changing other parts of it, so it was left alone. Write its servers \
         out one by one, without references to each other, and try again.",
        path.display()
    )]
    Layout { path: PathBuf },
    #[error("{} has more than {limit} servers. Check that it is the right file, or split it.", path.display())]
    TooMany { path: PathBuf, limit: usize },
    #[error("{} changed after the preview, so it was left alone. Start again for a new preview.", path.display())]
    Changed { path: PathBuf },
    #[error(
        "the entry \"{name}\" in {} has been edited since, and undoing would overwrite that. Nothing was changed. \
         `usher import` takes it as it is now.",
        path.display()
    )]
    EntryChanged { path: PathBuf, name: String },
    #[error("{} is read-only. Make it writable and try again.", path.display())]
    ReadOnly { path: PathBuf },
    #[error("{} is locked by its host, so it was left alone. Try again, or quit the host first.", path.display())]
    Locked { path: PathBuf },
    #[error(
        "{} was left alone, since {host} is running and would write its old settings back. Quit it and try \
         again.",
        path.display()
    )]
    Running { path: PathBuf, host: &'static str },
    #[error("{} was left alone, since servers that could not be put back still need it.", path.display())]
    StillServing { path: PathBuf },
    #[error("{} was not restored, since the folder {} is not there. Try again once it is back.", path.display(), folder.display())]
    Away { path: PathBuf, folder: PathBuf },
    #[error("the project {} is no longer there, so it has not got its servers back. Say where it is now.", folder.display())]
    ProjectMissing { folder: PathBuf },
    #[error("no backup is of a project in {}. `usher restore --dry-run` names those that are missing.", folder.display())]
    NoBackupOf { folder: PathBuf },
    #[error(
        "{} was left alone, since it belongs to the home {}, of which this one is a copy. Restore it from there.",
        path.display(), home.display()
    )]
    OtherHome { path: PathBuf, home: PathBuf },
    #[error(
        "{} was left alone, since git tracks it and it would get a token. Take it out of git, or restore it \
         without its tokens.",
        path.display()
    )]
    Tracked { path: PathBuf },
    #[error("{host} keeps Usher, since a later import needs it. Undo that one first.")]
    LaterImport { host: &'static str },
    #[error("{name} cannot be added to a host, because {why}.")]
    NotOffered { name: String, why: String },
    #[error("cannot read the host's settings in {}: {cause}. Quit the host and try again.", path.display())]
    Database { path: PathBuf, cause: rusqlite::Error },
    #[error(
        "the backup {} is damaged, or its key is no longer in the secret store. The servers are still in the \
         catalog: `usher list` shows them.",
        path.display()
    )]
    Backup { path: PathBuf },
    #[error("there is no host called \"{name}\". Choose from: {known}.")]
    UnknownHost { name: String, known: String },
    #[error(
        "{} has no .mcp.json, .vscode/mcp.json, .cursor/mcp.json or mcp.json. Name the host's file: `usher init FILE`.",
        folder.display()
    )]
    NoProjectFile { folder: PathBuf },
    #[error("{} does not exist. Check the path.", path.display())]
    Missing { path: PathBuf },
    #[error("{} is a host's file for every project. Run `usher import` for it.", path.display())]
    NotAProjectFile { path: PathBuf },
    #[error("{} already exists. Replace it with --force, or choose another place with --out.", path.display())]
    CatalogExists { path: PathBuf },
    #[error("{} is outside the project or is the host's own file. Choose another place in the project.", path.display())]
    BadCatalogPlace { path: PathBuf },
    #[error("no server was found in {0}. Give an entry with a `command` or a `url`.")]
    NoServers(String),
    #[error("none of these hosts has a server called {name}. `usher hosts HOST` lists a host's servers.")]
    NotInHost { name: String },
    #[error("nothing can be added, because {0}.")]
    NotUnderstood(String),
    #[error("{name} cannot be added, because {why}.")]
    NotAdded { name: String, why: String },
    #[error("{0}")]
    Unreadable(String),
    #[error("no home folder was found. Set HOME.")]
    NoHome,
    #[error("cannot tell where the usher program is: {0}")]
    NoExecutable(io::Error),
}

impl Error {
    pub(crate) fn syntax(path: &Path, fault: Fault) -> Self {
        Self::Syntax { path: path.to_owned(), line: fault.line, cause: fault.cause }
    }

    pub(crate) fn write(path: &Path, cause: io::Error) -> Self {
        usher_home::Error::Write { path: path.to_owned(), cause }.into()
    }
}
