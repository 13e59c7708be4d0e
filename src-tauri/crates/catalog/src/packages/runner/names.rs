//! A package as a launch names it.

use std::fmt;

use super::Registry;

const NOT_OF_A_REGISTRY: &str = "its package is a path or an address, and not in a registry";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Package {
    /// For Python, normalised.
    pub name: String,
    /// What follows the name for npm or uv, such as `@^2` or `[cli]==1.0`.
    pub wanted: String,
}

impl fmt::Display for Package {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.name, self.wanted)
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_' | '.')
}

/// Whether it can be a file's name on every system, and is no option.
pub(in crate::packages) fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with(['.', '-']) && name.chars().all(is_in_name)
}

pub(super) fn leading_name(written: &str) -> &str {
    written.split(|letter| !is_in_name(letter)).next().unwrap_or_default()
}

/// `--with a,b>=1,<2` names two. A comma parts them unless it is among extras or versions.
pub(super) fn requirements(list: &str) -> Vec<&str> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in list.char_indices() {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        if letter == ',' && depth == 0 && list[at + 1..].trim_start().starts_with(char::is_alphanumeric) {
            found.push(list[start..at].trim());
            start = at + 1;
        }
    }
    found.push(list[start..].trim());
    found
}

impl Package {
    pub(super) fn read(registry: Registry, written: &str) -> Result<Self, &'static str> {
        if written.contains("${") {
            return Err("its package has a placeholder");
        }
        let is_file =
            [".tgz", ".tar", ".tar.gz", ".whl", ".zip", ".py"].iter().any(|end| written.ends_with(end));
        let read = if registry == Registry::Npm { Self::of_npm(written) } else { Self::of_pypi(written) };
        read.filter(|_| !is_file).ok_or(NOT_OF_A_REGISTRY)
    }

    fn of_npm(written: &str) -> Option<Self> {
        let end = written.match_indices('@').map(|(at, _)| at).find(|at| *at > 0).unwrap_or(written.len());
        let (name, wanted) = written.split_at(end);
        let is_name = match name.strip_prefix('@') {
            Some(scoped) => {
                scoped.split_once('/').is_some_and(|(scope, name)| is_plain(scope) && is_plain(name))
            }
            None => is_plain(name),
        };
        let range = wanted.strip_prefix('@').unwrap_or_default();
        let is_range =
            !range.starts_with('.') && range.chars().all(|c| is_in_name(c) || "^~<>=*|+ ".contains(c));
        (is_name && is_range).then(|| Self { name: name.to_owned(), wanted: wanted.to_owned() })
    }

    fn of_pypi(written: &str) -> Option<Self> {
        let name = leading_name(written);
        let rest = written[name.len()..].replace(' ', "");
        let wanted = match rest.split_once('@') {
            Some((extras, "latest")) => extras.to_owned(),
            Some((extras, version)) if version.trim_start_matches('v').starts_with(char::is_numeric) => {
                format!("{extras}=={version}")
            }
            _ => rest,
        };
        let is_range = wanted.chars().all(|c| is_in_name(c) || "[],<>=!~*+".contains(c))
            && (wanted.is_empty() || wanted.starts_with(['[', '<', '>', '=', '!', '~']));
        let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
        (is_plain(name) && is_range).then(|| Self { name: parts.join("-").to_lowercase(), wanted })
    }

    /// The one version that it allows.
    pub fn exact(&self) -> Option<&str> {
        if let Some(version) = self.wanted.strip_prefix('@') {
            return Some(version.trim_start_matches(['=', 'v']))
                .filter(|it| semver::Version::parse(it).is_ok());
        }
        let range = self.wanted.rsplit(']').next()?;
        range.strip_prefix("==").filter(|version| !version.contains(['*', ',']))
    }

    /// Whether it names one of npm's tags, such as `latest`.
    pub fn is_tagged(&self) -> bool {
        self.exact().is_none()
            && self.wanted.strip_prefix('@').is_some_and(|tag| tag.starts_with(char::is_alphabetic))
    }
}
