//! Team catalogs: the user's subscriptions, and the copies that sessions read in place of the URL.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use usher_home::{Home, Stored, files};

use crate::packages::{Lock, lock_path};
use crate::scope::is_within;
use crate::template::{self, Piece};
use crate::{CatalogFile, Context, Error, Origin, OriginKind, same_name};

/// Placeholders that mean nothing in a catalog that is in no folder.
const MACHINE_LOCAL: [&str; 2] = ["CONFIG_DIR", "SOLUTION_DIR"];
/// In the text of a version, the team's lock follows its catalog after this, so that the two change together.
pub const LOCK_MARK: &str = "\n// The team's lock:\n";

/// A catalog at a URL, used beside this one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("required" = ["url"])))]
#[serde(default, rename_all = "camelCase")]
pub struct Team {
    /// Its address: HTTPS, or plain HTTP on this machine.
    pub url: String,
    /// How often it is checked. 300 when absent.
    pub poll_seconds: Option<u64>,
    /// The project folders in which it is used. All when absent.
    pub projects: Option<Vec<String>>,
    /// The names of its servers that you do without.
    pub exclude: Vec<String>,
    /// Your values for its `${NAME}` placeholders. They win over the environment.
    pub values: IndexMap<String, String>,
    /// For a placeholder of either kind, the name of the secret, among those entered for it, that fills it.
    pub secrets: IndexMap<String, String>,
    /// What differs in one project. The last override that applies decides.
    pub overrides: Vec<TeamOverride>,
}

/// One project's values and secrets for a team catalog.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("required" = ["project"])))]
#[serde(default, rename_all = "camelCase")]
pub struct TeamOverride {
    /// The project folder.
    pub project: String,
    /// Values for `${NAME}` placeholders.
    pub values: IndexMap<String, String>,
    /// For a placeholder of either kind, the name of the secret that fills it here.
    pub secrets: IndexMap<String, String>,
}

/// What this person, in this project, puts in a team catalog's placeholders.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Supplied {
    pub values: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
}

impl Supplied {
    fn add(&mut self, values: &IndexMap<String, String>, secrets: &IndexMap<String, String>) {
        self.secrets.retain(|name, _| !values.contains_key(name));
        self.values.extend(values.clone());
        self.secrets.extend(secrets.clone());
    }

    /// The name under which a secret is stored.
    pub fn secret<'a>(&'a self, name: &'a str) -> &'a str {
        self.secrets.get(name).map_or(name, String::as_str)
    }
}

/// An address without its login and its query.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.trim().split_once("://") else { return url.trim().to_owned() };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let site = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[site.rfind('@').map_or(0, |at| at + 1)..])
}

impl Team {
    /// Ties its copies, secrets and accepted launches to the whole URL.
    pub fn key(&self) -> String {
        files::digest(self.url.trim())
    }

    /// Its address without the parts that may hold a credential.
    pub fn label(&self) -> String {
        without_credentials(&self.url)
    }

    /// `subscriber` is the catalog that names this team.
    pub fn applies_in(&self, subscriber: &Origin, context: &Context) -> bool {
        (self.projects.as_ref())
            .is_none_or(|projects| projects.iter().any(|project| is_within(project, subscriber, context)))
    }

    pub fn origin(&self, subscriber: &Origin, context: &Context) -> Origin {
        let mut supplied = Supplied::default();
        supplied.add(&self.values, &self.secrets);
        let applies =
            |item: &&TeamOverride| !item.project.is_empty() && is_within(&item.project, subscriber, context);
        for item in self.overrides.iter().filter(applies) {
            supplied.add(&item.values, &item.secrets);
        }
        Origin {
            kind: OriginKind::Team,
            path: self.label().into(),
            id: format!("team:{}", self.key()),
            supplied,
        }
    }

    /// Where its copies are kept.
    pub fn folder(&self, home: &Home) -> PathBuf {
        home.path().join("teams").join(self.key())
    }

    /// Where the text of one version is kept.
    pub fn version_path(&self, home: &Home, digest: &str) -> PathBuf {
        self.folder(home).join(format!("{digest}.json"))
    }

    /// A version's text. A damaged copy counts as missing, and so is fetched again.
    pub fn text_of(&self, home: &Home, digest: &str) -> Option<String> {
        files::read_text(&self.version_path(home, digest)).ok()?.filter(|text| files::digest(text) == digest)
    }

    /// Reads a version's text, refusing what could not work on every machine.
    pub fn parse(&self, text: &str) -> Result<CatalogFile, Error> {
        let label = PathBuf::from(self.label());
        let file = match text.split_once(LOCK_MARK) {
            Some((catalog, lock)) => {
                let lock = Lock::parse(&lock_path(&label), lock)?;
                CatalogFile::parse(&label, catalog)?.with_lock(Ok(lock))
            }
            None => CatalogFile::parse(&label, text)?,
        };
        for proposal in file.proposals() {
            let local =
                proposal.spec.templates().iter().flat_map(|text| template::placeholders(text)).find_map(
                    |piece| match piece {
                        Piece::Variable { name, .. } => {
                            MACHINE_LOCAL.into_iter().find(|local| same_name(local, &name))
                        }
                        _ => None,
                    },
                );
            if let Some(local) = local {
                let cause = format!(
                    "\"{}\" uses ${{{local}}}, which is local to one machine; use ${{PROJECT_DIR}} or a \
                     variable that each person sets",
                    proposal.name
                );
                return Err(Error::shape(&label, cause));
            }
        }
        Ok(file)
    }

    /// The version in force, or `None` before the first has been fetched.
    pub fn load(&self, home: &Home, copies: &Copies) -> Result<Option<CatalogFile>, Error> {
        let Some(version) = copies.of(self).in_force().cloned() else { return Ok(None) };
        let Some(text) = self.text_of(home, &version.digest) else { return Ok(None) };
        let mut file = self.parse(&text)?;
        file.definitions.retain(|item| !self.exclude.iter().any(|name| same_name(name, &item.server.name)));
        Ok(Some(file))
    }
}

/// The versions that have been fetched of each team catalog. Relays watch this file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Copies {
    pub teams: BTreeMap<String, History>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// The number of the version that the user went back to. Newer ones are fetched, and not used.
    pub held_at: Option<u64>,
    /// Whether it is known to have no authorization, so that a poll need not ask a locked keyring.
    pub is_public: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub number: u64,
    pub digest: String,
    /// In seconds since 1970.
    pub fetched_at: u64,
}

impl Stored for Copies {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.team_copies()
    }
}

impl Copies {
    pub fn of(&self, team: &Team) -> History {
        self.teams.get(&team.key()).cloned().unwrap_or_default()
    }
}

impl History {
    pub fn in_force(&self) -> Option<&Version> {
        self.versions.iter().find(|version| Some(version.number) == self.held_at).or(self.versions.last())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_holds_no_credential() {
        let team = Team { url: "https://me:pw@example.com/a@b/c.json?sig=secret".into(), ..Team::default() };
        assert_eq!(team.label(), "https://example.com/a@b/c.json");
    }
}
