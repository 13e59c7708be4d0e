//! A folder of projects ("worlds") and what they share. Every answer is read from the files afresh.

mod decisions;
mod registry;
mod shared;
mod tasks;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
pub use tasks::{Stage, Task, Tasks};
pub use tools::Capability;

use crate::folder::{Folder, ReadError};
use crate::text::fold;

const FILE_LIMIT_MIB: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The worlds' root cannot be read: {0} Check `worlds.root` in the catalog.")]
    Root(ReadError),
    #[error("{} has neither `worlds` nor `_shared` in it. Set `worlds.root` to the folder that does.", .0.display())]
    NotAUniverse(PathBuf),
    #[error("There is no world \"{name}\". The worlds are: {}.", known.join(", "))]
    NoSuchWorld { name: String, known: Vec<String> },
    #[error("The world \"{world}\" has no {file}.")]
    NoSuchFile { world: String, file: &'static str },
    #[error(transparent)]
    Read(#[from] ReadError),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct World {
    pub name: String,
    pub stack: String,
    pub status: String,
    /// Its name under `worlds`, if it is there.
    #[serde(skip)]
    folder: Option<String>,
}

pub struct Universe(Folder);

impl Universe {
    pub fn open(root: &Path) -> Result<Self, Error> {
        let root = Folder::open(root).map_err(Error::Root)?;
        if !["worlds", "_shared"].iter().any(|name| root.find(&[name]).is_dir()) {
            return Err(Error::NotAUniverse(root.path().to_owned()));
        }
        Ok(Self(root))
    }

    /// The registry's worlds, then any other folder of `worlds`; and what is wrong with the registry.
    pub fn worlds(&self) -> (Vec<World>, Option<String>) {
        let path = self.0.find(&["_shared", "memory", "registry.json"]);
        let registered = match self.0.read_text(&path, FILE_LIMIT_MIB) {
            Ok(text) => registry::parse(&text)
                .map_err(|cause| format!("{}: {cause}. Fix the file and save it.", path.display())),
            Err(ReadError::Missing(_)) => Ok(Vec::new()),
            Err(error) => Err(error.to_string()),
        };
        let problem = registered.as_ref().err().cloned();
        let (mut worlds, mut folders) = (registered.unwrap_or_default(), self.folders());
        for world in &mut worlds {
            let names: Vec<_> = world.folder.take().into_iter().chain([world.name.clone()]).collect();
            let found = names.iter().find_map(|name| position(folders.iter(), name));
            world.folder = found.map(|found| folders.remove(found));
        }
        worlds.extend(folders.into_iter().map(|name| World {
            folder: Some(name.clone()),
            name,
            ..World::default()
        }));
        (worlds, problem)
    }

    fn folders(&self) -> Vec<String> {
        let listed =
            self.0.resolve(&self.0.find(&["worlds"])).ok().and_then(|worlds| fs::read_dir(worlds).ok());
        let folders = listed.into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        let names = folders.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    /// The name is only ever compared with those that exist, so it cannot be a path.
    pub fn world(&self, name: &str) -> Result<World, Error> {
        let (mut worlds, _) = self.worlds();
        let folders = worlds.iter().map(|world| world.folder.as_ref().unwrap_or(&world.name));
        match position(worlds.iter().map(|world| &world.name), name).or_else(|| position(folders, name)) {
            Some(found) => Ok(worlds.swap_remove(found)),
            None => Err(Error::NoSuchWorld {
                name: name.to_owned(),
                known: worlds.into_iter().map(|world| world.name).collect(),
            }),
        }
    }

    pub fn document(&self, world: &World, file: &'static str) -> Result<String, Error> {
        let missing = || Error::NoSuchFile { world: world.name.clone(), file };
        let path = self.0.find(&["worlds", world.folder.as_deref().ok_or_else(missing)?, file]);
        self.0.read_text(&path, FILE_LIMIT_MIB).map_err(|error| match error {
            ReadError::Missing(_) => missing(),
            other => other.into(),
        })
    }

    pub fn tasks(&self, world: &World) -> Result<Tasks, Error> {
        Ok(Tasks::parse(&self.document(world, "TASKS.md")?))
    }
}

/// The exact name, or else one that differs only in case, accents or separators.
fn position<'a>(mut names: impl Iterator<Item = &'a String> + Clone, wanted: &str) -> Option<usize> {
    let loose = |name: &str| fold(name).replace([' ', '_'], "-");
    let loosely = loose(wanted);
    names.clone().position(|name| name == wanted).or_else(|| names.position(|name| loose(name) == loosely))
}
