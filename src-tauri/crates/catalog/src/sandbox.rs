//! What a confined server may reach: a [`Sandbox`] as it is written, and its [`Bounds`] once that is expanded.

mod address;
#[cfg(test)]
mod tests;

use std::path::{Component, Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use usher_home::files::canonical;

pub use self::address::{Address, AddressRule, Host};
use crate::expand::{Expander, names_project};
use crate::model::is_default;
use crate::template::escape;
use crate::{Environment, Unresolved, lenient};

/// In each list.
const MOST_ITEMS: usize = 1000;

/// The variables that a confined server inherits. They say where it is and whom it trusts, and open no account.
const INHERITED: [&str; 25] = [
    "AWS_CA_BUNDLE",
    "COLORTERM",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "GIT_SSL_CAINFO",
    // For finding its program. The sandbox then gives it another.
    "HOME",
    "JAVA_HOME",
    "LANG",
    "LANGUAGE",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "NO_COLOR",
    "PATH",
    "PYENV_VERSION",
    "REQUESTS_CA_BUNDLE",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TERM",
    "TZ",
    "USER",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];
/// These may hold a password, so they go as far as Usher's proxy, which takes them out.
pub const PROXY_VARIABLES: [&str; 4] = ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

/// The files, folders and hosts that a server may reach. What is absent is refused.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Sandbox {
    /// Files and folders that it may read.
    #[serde(skip_serializing_if = "is_default")]
    pub read: Vec<String>,
    /// Files and folders that it may read and change.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Vec<String>,
    /// Hosts, such as `api.example.com`, `*.example.com` or `localhost:5432`. `*` is every public one.
    #[serde(skip_serializing_if = "is_default")]
    pub network: Vec<String>,
}

/// An unknown field is a fault here: it may be another product's way to refuse something.
pub(crate) fn strictly<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Sandbox>, D::Error> {
    let value = Value::deserialize(from)?;
    let is_known = |key: &&String| {
        ["read", "write", "network"].contains(&lenient::fold(key).as_str())
            || !key.starts_with(char::is_alphabetic)
    };
    if let Some(key) = value.as_object().and_then(|fields| fields.keys().find(|key| !is_known(key))) {
        return Err(D::Error::custom(format!("`{key}` is not a field; use `read`, `write` and `network`")));
    }
    lenient::from_value(value).map_err(D::Error::custom)
}

impl Sandbox {
    pub fn items(&self) -> impl Iterator<Item = &String> {
        self.read.iter().chain(&self.write).chain(&self.network)
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.read.iter_mut().chain(&mut self.write).chain(&mut self.network)
    }

    /// Adds what `other` has and this lacks.
    pub fn extend(&mut self, other: Self) {
        for (own, more) in
            [(&mut self.read, other.read), (&mut self.write, other.write), (&mut self.network, other.network)]
        {
            for item in more {
                if !own.contains(&item) {
                    own.push(item);
                }
            }
        }
        self.read.retain(|path| !self.write.contains(path));
    }

    pub fn validate(&self) -> Result<(), String> {
        if [&self.read, &self.write, &self.network].iter().any(|list| list.len() > MOST_ITEMS) {
            return Err(format!(
                "a list in its `sandbox` has over {MOST_ITEMS} items. Name folders, or use `*.`."
            ));
        }
        if self
            .read
            .iter()
            .chain(&self.write)
            .any(|path| path.trim().is_empty() || path.contains(['*', '\0']))
        {
            return Err("a path in its `sandbox` is empty or has a `*`. Name a file or a folder.".to_owned());
        }
        let mut fixed = self.network.iter().enumerate().filter(|(_, rule)| !rule.contains("${"));
        fixed.try_for_each(|(position, rule)| rule_at(position, rule).map(drop))
    }
}

/// The fault quotes nothing, since people paste addresses that have passwords in them.
fn rule_at(position: usize, text: &str) -> Result<AddressRule, String> {
    AddressRule::parse(text).ok_or_else(|| {
        format!(
            "item {} of its `sandbox.network` is not a host. Write it as api.example.com, *.example.com or \
             localhost:5432, with no scheme or path.",
            position + 1
        )
    })
}

/// A sandbox with its placeholders expanded. The paths are absolute, and links in them are not resolved.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bounds {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: Vec<AddressRule>,
}

impl Bounds {
    /// What both allow.
    pub fn within(&self, limit: &Self) -> Self {
        let readable = |bounds: &Self| [bounds.read.clone(), bounds.write.clone()].concat();
        let write = common(&self.write, &limit.write);
        let mut read = common(&readable(self), &readable(limit));
        read.retain(|path| !write.contains(path));
        let pairs = self.network.iter().flat_map(|own| limit.network.iter().map(move |other| (own, other)));
        let mut network: Vec<_> = pairs.filter_map(|(own, other)| own.within(other)).collect();
        network.dedup();
        Self { read, write, network }
    }

    /// A sandbox that expands to this anywhere.
    pub fn written(&self) -> Sandbox {
        let paths = |paths: &[PathBuf]| paths.iter().map(|path| escape(&path.to_string_lossy())).collect();
        Sandbox {
            read: paths(&self.read),
            write: paths(&self.write),
            network: self.network.iter().map(ToString::to_string).collect(),
        }
    }
}

/// Of each two paths of which one holds the other, the inner one.
fn common(own: &[PathBuf], other: &[PathBuf]) -> Vec<PathBuf> {
    let resolved =
        |paths: &[PathBuf]| paths.iter().map(|path| (canonical(path), path.clone())).collect::<Vec<_>>();
    let (own, other, mut found) = (resolved(own), resolved(other), Vec::new());
    for (inner, outer) in [(&own, &other), (&other, &own)] {
        for (real, path) in inner {
            if outer.iter().any(|(folder, _)| real.starts_with(folder)) && !found.contains(path) {
                found.push(path.clone());
            }
        }
    }
    found
}

fn is_below(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|rest| {
        !rest.as_os_str().is_empty() && rest.components().all(|part| part != Component::ParentDir)
    })
}

impl Expander<'_> {
    /// Relative paths start at `cwd`.
    pub(crate) fn bounds(&self, sandbox: &Sandbox, cwd: &Path) -> Result<Bounds, Unresolved> {
        let (mut read, mut write) = (self.paths(&sandbox.read, cwd)?, self.paths(&sandbox.write, cwd)?);
        // The server could swap such a path for a link, and at its next start have wherever that leads.
        let folders = write.clone();
        for paths in [&mut read, &mut write] {
            paths.retain(|path| !folders.iter().any(|folder| is_below(path, folder)));
        }
        let mut network = Vec::new();
        for (position, rule) in sandbox.network.iter().enumerate() {
            let rule = self.expand(rule)?;
            if !rule.is_empty() {
                network.push(rule_at(position, &rule).map_err(Unresolved::Sandbox)?);
            }
        }
        Ok(Bounds { read, write, network })
    }

    fn paths(&self, written: &[String], cwd: &Path) -> Result<Vec<PathBuf>, Unresolved> {
        let (mut paths, home) = (Vec::new(), self.context.expand_home("~"));
        for text in written {
            let (names_project, text) = (names_project(text), self.expand(text)?);
            if text.is_empty() {
                continue;
            }
            let path: PathBuf =
                self.context.expand_home(&text).unwrap_or_else(|| cwd.join(text)).components().collect();
            // A host that has no project open starts in the home folder or the root, and a token's session in an
            // empty folder of Usher's.
            let is_no_project = || {
                home.as_ref().is_some_and(|home| canonical(home).starts_with(canonical(&path)))
                    || canonical(self.project).starts_with(canonical(self.context.home.path()))
            };
            if names_project && is_no_project() {
                continue;
            }
            // A link can be committed, and would widen a policy that was accepted.
            let leaves =
                |root: &Path| is_below(&path, root) && !canonical(&path).starts_with(canonical(root));
            if self.origin.is_shared() && home.as_deref() != Some(self.project) && leaves(self.project) {
                return Err(Unresolved::Sandbox(format!(
                    "its sandbox lists {}, which is a link that leads out of the project. List the place itself.",
                    path.display()
                )));
            }
            paths.push(path);
        }
        Ok(paths)
    }
}

/// What a confined server gets of the host's environment: the harmless, and what its entry asks for by name.
pub fn inherited(env: &Environment, asked: &[String]) -> Environment {
    let is_kept = |name: &str| {
        let upper = name.to_ascii_uppercase();
        INHERITED.contains(&upper.as_str())
            || PROXY_VARIABLES.contains(&upper.as_str())
            || name.starts_with("LC_")
            || asked.iter().any(|asked| asked == name)
    };
    env.iter().filter(|(name, _)| name.to_str().is_some_and(is_kept)).collect()
}
