//! The computer whose hosts are read: its folders, its variables, and the project in hand.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher_catalog::placement::Facts;
use usher_catalog::{Context, Environment};
use usher_home::Home;
use usher_home::files::canonical;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use crate::{Distro, Error, HOSTS};

/// How many folders deep `**` looks.
const MAX_DEPTH: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Os {
    Linux,
    MacOs,
    Windows,
}

impl Os {
    pub const CURRENT: Self = match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => Self::Windows,
        (_, true) => Self::MacOs,
        _ => Self::Linux,
    };

    fn label(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "macos",
            Self::Windows => "windows",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Machine {
    pub os: Os,
    pub user_home: PathBuf,
    pub usher_home: Home,
    pub env: Environment,
    /// The folder that the user is in or chose. The project is the git repository around it.
    pub folder: PathBuf,
    /// The running `usher` binary.
    pub executable: PathBuf,
    /// What is known of the servers' sizes and needs, by their names in the catalog.
    pub facts: HashMap<String, Facts>,
    /// Present if it is one of WSL's distributions.
    pub distro: Option<Arc<Distro>>,
}

/// A file that a place names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Located {
    pub path: PathBuf,
    /// What the place's wildcards matched.
    pub matched: Vec<String>,
}

impl Machine {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let variable = if Os::CURRENT == Os::Windows { "USERPROFILE" } else { "HOME" };
        let named = context.env.get(variable).filter(|home| !home.is_empty()).map(PathBuf::from);
        Ok(Self {
            os: Os::CURRENT,
            user_home: named.or_else(std::env::home_dir).ok_or(Error::NoHome)?,
            usher_home: context.home.clone(),
            env: context.env.clone(),
            folder: canonical(&context.project),
            executable: usher_catalog::release::program().map_err(Error::NoExecutable)?,
            facts: HashMap::new(),
            distro: None,
        })
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).filter(|value| !value.is_empty())
    }

    /// The folders whose project files count: the user's folder, and each one up to its git root.
    /// The home folder is no project, even when git tracks its dotfiles.
    pub(crate) fn project_folders(&self) -> Vec<PathBuf> {
        self.folders_up_from(&self.folder)
    }

    /// The same for a session in `folder`, which has records of its own even in the home folder.
    pub(crate) fn session_folders(&self, folder: &Path) -> Vec<PathBuf> {
        Some(self.folders_up_from(folder))
            .filter(|folders| !folders.is_empty())
            .unwrap_or_else(|| vec![folder.to_owned()])
    }

    fn folders_up_from(&self, folder: &Path) -> Vec<PathBuf> {
        let home = canonical(&self.user_home);
        let below_home: Vec<_> = folder.ancestors().take_while(|folder| !home.starts_with(folder)).collect();
        let root = below_home.iter().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        below_home.into_iter().take(root + 1).map(Path::to_owned).collect()
    }

    /// The files that a place names, whether or not they exist, except that a wildcard gives only
    /// what exists. `host.rs` describes the notation.
    pub(crate) fn locate(&self, place: &str) -> Vec<Located> {
        let mut choices = place.split('|').map(|choice| self.locate_one(choice));
        choices.find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn locate_one(&self, choice: &str) -> Vec<Located> {
        let choice = match choice.split_once(':') {
            Some((os, rest)) if os == self.os.label() => rest,
            Some(_) => return Vec::new(),
            None => choice,
        };
        let (base, rest) = choice.split_once('/').unwrap_or((choice, ""));
        self.base(base).map(|base| expand(&base, rest)).unwrap_or_default()
    }

    fn base(&self, name: &str) -> Option<PathBuf> {
        if let Some((_, place)) = HOSTS.iter().filter_map(|host| host.home).find(|(own, _)| *own == name) {
            return Some(self.locate(place).pop()?.path);
        }
        let named =
            |variable: &str| self.variable(variable).map(|value| self.folder.join(self.path_of(value)));
        let or_home =
            |variable: &str, below: &str| named(variable).or_else(|| Some(join(&self.user_home, below)));
        // `USHER_SYSTEM_ROOT` moves the machine-wide folders, for tests and for images being prepared.
        let system = |below: &str| named("USHER_SYSTEM_ROOT").map(|root| root.join(below));
        match (name, self.os) {
            ("~", _) => Some(self.user_home.clone()),
            ("", _) => system("").or_else(|| Some(self.path_of("/"))),
            ("$CONFIG", Os::MacOs) => Some(self.user_home.join("Library/Application Support")),
            ("$CONFIG", Os::Windows) => or_home("APPDATA", "AppData/Roaming"),
            ("$CONFIG" | "$XDG_CONFIG_HOME", _) => or_home("XDG_CONFIG_HOME", ".config"),
            ("$XDG_DATA_HOME", _) => or_home("XDG_DATA_HOME", ".local/share"),
            ("$LOCALAPPDATA", _) => or_home("LOCALAPPDATA", "AppData/Local"),
            ("$ProgramData" | "$ProgramFiles", _) => system(&name[1..]).or_else(|| named(&name[1..])),
            _ => named(name.strip_prefix('$')?),
        }
    }

    /// A path as people write it.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.user_home) {
            Ok(below) if self.os != Os::Windows && self.distro.is_none() => format!("~/{}", below.display()),
            _ => path.display().to_string(),
        }
    }
}

fn join(base: &Path, below: &str) -> PathBuf {
    below.split('/').fold(base.to_owned(), |path, part| path.join(part))
}

/// The paths below `base` that `pattern` names.
pub(crate) fn expand(base: &Path, pattern: &str) -> Vec<Located> {
    let mut found = vec![Located { path: base.to_owned(), matched: Vec::new() }];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        if part == "**" {
            let folders = |parent: Located| {
                let below =
                    WalkDir::new(parent.path).follow_links(true).max_depth(MAX_DEPTH).sort_by_file_name();
                let folders = below.into_iter().flatten().filter(|entry| entry.file_type().is_dir());
                folders
                    .map(move |folder| Located { path: folder.into_path(), matched: parent.matched.clone() })
            };
            found = found.into_iter().flat_map(folders).collect();
            continue;
        }
        if !part.contains('*') {
            found.iter_mut().for_each(|located| located.path.push(part));
            continue;
        }
        let glob = WildMatch::new(part);
        let matches = |parent: &Located| {
            let names = fs::read_dir(&parent.path).into_iter().flatten().flatten();
            let names = names.filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<_> = names.filter(|name| glob.matches(name)).collect();
            names.sort();
            let below = |name: String| Located {
                path: parent.path.join(&name),
                matched: [parent.matched.clone(), vec![name]].concat(),
            };
            names.into_iter().map(below).collect::<Vec<_>>()
        };
        found = found.iter().flat_map(matches).collect();
    }
    found.retain(|located| !pattern.contains('*') || located.path.exists());
    found
}
