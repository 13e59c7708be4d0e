//! Every package that one launch needs, on every system.
//!
//! No field can hold an address. So a lock gives away no mirror, and one that a teammate wrote can name only what
//! the reader's own registry has.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_home::files;

use super::runner::names::is_plain;
use super::{Registry, Runner};
use crate::model::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tree {
    /// Of the server's own package.
    pub version: String,
    /// The oldest Python that it was resolved for.
    #[serde(skip_serializing_if = "is_default")]
    pub python: Option<String>,
    /// By folder, as in `package-lock.json`.
    #[serde(skip_serializing_if = "is_default")]
    pub npm: BTreeMap<String, Module>,
    #[serde(skip_serializing_if = "is_default")]
    pub pypi: Vec<Distribution>,
}

/// The fields of `package-lock.json` that decide what npm installs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Module {
    /// Only where it differs from its folder's.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub integrity: String,
    #[serde(skip_serializing_if = "is_default")]
    pub has_install_script: bool,
    /// It comes within another package, whose hash covers it.
    #[serde(skip_serializing_if = "is_default")]
    pub in_bundle: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub peer: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub bin: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub os: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub libc: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub optional_dependencies: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub peer_dependencies: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub peer_dependencies_meta: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub bundle_dependencies: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Distribution {
    pub name: String,
    pub version: String,
    /// The systems that need it.
    #[serde(skip_serializing_if = "is_default")]
    pub marker: Option<String>,
    /// It has no wheel, so installing it runs its build script.
    #[serde(skip_serializing_if = "is_default")]
    pub is_source_only: bool,
    /// Of each of its files.
    pub hashes: Vec<String>,
}

impl Module {
    fn name_in<'a>(&'a self, folder: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or_else(|| folder.rsplit("node_modules/").next().unwrap_or(folder))
    }

    fn is_sound(&self, folder: &str) -> bool {
        let is_inside = |path: &str| {
            !path.contains(['\\', ':']) && path.split('/').all(|part| !["", ".."].contains(&part))
        };
        let ranges = [&self.dependencies, &self.optional_dependencies, &self.peer_dependencies];
        folder.starts_with("node_modules/")
            && is_inside(folder)
            && is_inside(self.name_in(folder))
            && semver::Version::parse(&self.version).is_ok()
            && (self.in_bundle || self.integrity.starts_with("sha"))
            && self.bin.values().all(|path| is_inside(path))
            && ranges.into_iter().flat_map(BTreeMap::values).all(|range| !range.contains("://"))
    }
}

impl Distribution {
    /// Its fields become a line of a requirements file, where other words would be options.
    fn is_sound(&self) -> bool {
        let is_made_of =
            |text: &str, signs: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
        is_plain(&self.name)
            && !self.version.is_empty()
            && is_made_of(&self.version, ".+!")
            && self
                .marker
                .iter()
                .all(|marker| is_made_of(marker, " ()'\"<>=!~.*_-") && !marker.contains(" -"))
            && !self.hashes.is_empty()
            && self.hashes.iter().all(|hash| hash.starts_with("sha") && is_made_of(hash, ":"))
    }
}

impl Tree {
    /// Names exactly this content, however its file was laid out.
    pub fn digest(&self) -> String {
        files::digest(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn count(&self) -> usize {
        self.npm.len() + self.pypi.len()
    }

    /// A package that the launch itself asks for.
    pub fn module(&self, name: &str) -> Option<&Module> {
        self.npm.get(&format!("node_modules/{name}")).filter(|module| module.name.is_none())
    }

    /// A Python package may have a version for each Python. This is the oldest's.
    pub fn version_of(&self, name: &str) -> Option<&str> {
        let distribution = || Some(&*self.pypi.iter().find(|found| found.name == name)?.version);
        self.module(name).map(|module| &*module.version).or_else(distribution)
    }

    /// The packages whose own code runs when they are installed.
    pub fn scripts(&self) -> BTreeSet<&str> {
        let modules = self.npm.iter().filter(|(_, module)| module.has_install_script);
        let built = self.pypi.iter().filter(|found| found.is_source_only).map(|found| &*found.name);
        modules.map(|(folder, module)| module.name_in(folder)).chain(built).collect()
    }

    /// Says what keeps it from being installed for this launch.
    pub fn check(&self, runner: &Runner) -> Result<(), String> {
        let modules = self.npm.iter().filter(|(folder, module)| !module.is_sound(folder));
        let distributions = self.pypi.iter().filter(|found| !found.is_sound()).map(|found| &*found.name);
        if let Some(name) = modules.map(|(folder, module)| module.name_in(folder)).chain(distributions).next()
        {
            return Err(format!("{name:?} has no hash, or is not from a registry"));
        }
        let is_python_sound = |python: &String| python.split('.').all(|part| part.parse::<u8>().is_ok());
        let fits = match runner.registry() {
            Registry::Npm => self.pypi.is_empty(),
            Registry::Pypi => self.npm.is_empty() && self.python.as_ref().is_some_and(is_python_sound),
        };
        let is_other = |exact: &str| is_newer(exact, &self.version) || is_newer(&self.version, exact);
        if !fits
            || runner.packages().any(|package| self.version_of(&package.name).is_none())
            || self.version_of(&runner.package.name) != Some(&self.version)
            || runner.package.exact().is_some_and(is_other)
        {
            return Err(format!("its packages are not those of {}", runner.package));
        }
        Ok(())
    }
}

/// Orders npm's versions and Python's.
pub fn is_newer(version: &str, than: &str) -> bool {
    match (semver::Version::parse(version), semver::Version::parse(than)) {
        (Ok(version), Ok(than)) => version.cmp_precedence(&than).is_gt(),
        _ => python_order(version) > python_order(than),
    }
}

/// The epoch, the release's numbers, and each stage that follows them with its number.
fn python_order(version: &str) -> (u64, Vec<u64>, Vec<(i8, u64)>) {
    const FINAL: (i8, u64) = (0, 0);
    let version = version.trim_start_matches('v').split('+').next().unwrap_or_default();
    let (epoch, version) = version.split_once('!').unwrap_or(("0", version));
    let (release, mut rest) = version.split_at(version.find(char::is_alphabetic).unwrap_or(version.len()));
    let mut numbers: Vec<u64> = release.split('.').filter_map(|part| part.parse().ok()).collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    let mut stages = Vec::new();
    for (word, rank) in [("a", -3), ("b", -2), ("rc", -1), ("post", 1), ("dev", -4)] {
        if let Some(after) = rest.trim_start_matches('.').strip_prefix(word) {
            rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            stages.push((rank, after[..after.len() - rest.len()].parse().unwrap_or(0)));
        }
    }
    stages.push(FINAL);
    (epoch.parse().unwrap_or(0), numbers, stages)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn versions_are_ordered_as_their_registries_do() {
        let npm = ["0.9.0", "0.10.0-beta.2", "0.10.0-beta.10", "0.10.0", "2026.1.4"];
        let python = [
            "0.9",
            "0.10.dev1",
            "0.10a1.dev2",
            "0.10a1",
            "0.10rc1",
            "0.10.0",
            "0.10.post1",
            "0.10.0.1",
            "1!0.1",
        ];
        for list in [&npm[..], &python] {
            for (at, older) in list.iter().enumerate() {
                assert!(
                    list[at + 1..].iter().all(|newer| is_newer(newer, older) && !is_newer(older, newer)),
                    "{older}"
                );
            }
        }
        assert!(!is_newer("1.0.0", "1") && !is_newer("1", "1.0.0"));
    }

    #[test]
    fn a_tree_can_name_nothing_but_hashed_packages_of_a_registry() {
        let check = |launcher, tree: &Value| {
            let runner = Runner::of(launcher, &["a@1.0.0".into()]).unwrap();
            serde_json::from_value::<Tree>(tree.clone()).unwrap().check(&runner)
        };
        let npm = json!({"version": "1.0.0", "npm": {"node_modules/a": {"version": "1.0.0", "integrity": "sha512-x"}}});
        let python = json!({"version": "1.0.0", "python": "3.11", "pypi": [{"name": "a", "version": "1.0.0", "hashes": ["sha256:0"]}]});
        assert_eq!((check("npx", &npm), check("uvx", &python)), (Ok(()), Ok(())));
        assert!(check("npx", &python).is_err() && check("uvx", &npm).is_err());
        for (field, value) in [
            ("integrity", json!("")),
            ("name", json!("other")),
            ("version", json!("2.0.0")),
            ("bin", json!({"a": "../../x"})),
            ("dependencies", json!({"b": "https://example.com/b.tgz"})),
        ] {
            let mut tree = npm.clone();
            tree["npm"]["node_modules/a"][field] = value;
            assert!(check("npx", &tree).is_err(), "{field}");
        }
        for (field, value) in [
            ("hashes", json!([])),
            ("hashes", json!(["sha256:0\n-e ."])),
            ("marker", json!("os_name == 'nt' --no-index")),
        ] {
            let mut tree = python.clone();
            tree["pypi"][0][field] = value;
            assert!(check("uvx", &tree).is_err(), "{field}");
        }
    }
}
