//! Agent Skills: folders with a `SKILL.md`, from the catalog's sources.
//!
//! A [`Shelf`] is what the sources held at one moment, with each skill's standing. A [`Library`] keeps
//! one fresh for a session. Only names and descriptions are held; content is read when it is asked for.

mod content;
mod library;
mod native;
mod roots;
mod shelf;

use std::path::{Path, PathBuf};

pub use content::{File, Manifest};
pub use library::Library;
pub use native::is_in_a_hosts_folder;
use serde::Serialize;
pub use shelf::{Problem, Shelf, SourceReport};

use crate::folder::{Folder, ReadError};

pub const SKILL_FILE: &str = "SKILL.md";
pub(crate) const SKIPPED_FOLDERS: &[&str] = &[".git", "node_modules"];
/// How many files and folders of one source are looked at.
pub(crate) const MAX_ENTRIES: usize = 200_000;
const SKILL_FILE_LIMIT_MIB: u64 = 1;

pub(crate) fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

/// Whether a folder is a skill itself.
pub fn is_skill(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| is_skill_file(&entry.path()))
}

/// Whether it follows the Agent Skills rules for a name.
pub fn is_valid_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
    name.chars().count() <= 64 && name.split('-').all(is_word)
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no skill \"{name}\".{}", if near.is_empty() { String::new() } else { format!(" Did you mean {}?", near.join(" or ")) })]
    NoSuchSkill { name: String, near: Vec<String> },
    #[error("The skill \"{name}\" is not served: {why}")]
    Withheld { name: String, why: String },
    #[error("The skill \"{name}\" has no file \"{path}\". Give a path from its list of files.")]
    NoSuchFile { name: String, path: String },
    #[error("{} holds more than {} files or {} MiB, which is too much for one skill. Move the rest out.",
        .0.display(), content::MAX_FILES, content::MAX_TOTAL_MIB)]
    TooLarge(PathBuf),
    #[error(transparent)]
    Read(#[from] ReadError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Served,
    Denied,
    NotAllowed,
    /// It does not match its pin.
    Changed,
    /// An earlier skill has its name.
    Shadowed,
}

#[derive(Debug, Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its source's position in the catalog's list.
    pub source: usize,
    pub standing: Standing,
    /// Why it is not served, or that it is served although it changed.
    pub remark: Option<String>,
    /// Its author marked it `disable-model-invocation`.
    pub only_on_request: bool,
    /// The host loads this very folder by itself.
    pub is_native: bool,
    pub is_pinned: bool,
    /// The pins that it must match each time that it is read.
    binding_pins: Vec<String>,
    folder: Folder,
    /// Its `SKILL.md`, in whatever case.
    file: PathBuf,
}

impl Skill {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}
