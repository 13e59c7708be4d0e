//! Ties a host's entry to the catalog server that it became, whatever that server is called by now.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_catalog::trust::{ServerId, Trust};
use usher_catalog::{CatalogFile, Origin, OriginKind, Server};
use usher_home::Home;
use usher_home::files::digest;

use crate::access::Access;
use crate::placing::identity;
use crate::reach::Binding;

/// Fields that say what runs and who gets it. A claim follows those in other ways.
const NOT_SETTINGS: [&str; 17] = [
    "formerNames",
    "notSecret",
    "name",
    "transport",
    "command",
    "args",
    "workingDirectory",
    "env",
    "envFile",
    "privateEnv",
    "sandbox",
    "url",
    "headers",
    "oauth",
    "hosts",
    "projects",
    "overrides",
];

/// A host's use of a catalog server, which undoing the change gives up.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// Usher 0.1.0 had no ids.
    #[serde(default)]
    pub id: Option<ServerId>,
    /// Its name at the time.
    pub server: String,
    pub host: String,
    /// The server's launch, to tell whether the user has changed it since.
    pub identity: String,
    /// The change put the server into the catalog.
    pub made_server: bool,
    /// The change let this host see it.
    pub added_host: bool,
    /// The [`settings`] that came from the host. Any other was written in Usher. Usher 0.1.0 did not
    /// record these.
    #[serde(default)]
    pub settings: Option<BTreeSet<String>>,
}

/// A digest of each rule and setting of a server, whichever host or project it is for, with its field.
pub fn settings(server: &Server) -> Vec<(String, String)> {
    let Ok(Value::Object(own)) = serde_json::to_value(server) else { return Vec::new() };
    let overrides = own.get("overrides").and_then(Value::as_array).into_iter().flatten();
    // An import also switches a server off in overrides, to keep it to the hosts and projects that had it.
    let overridden = overrides
        .filter_map(Value::as_object)
        .flatten()
        .filter(|(field, _)| !["host", "project", "enabled", "followsHost"].contains(&field.as_str()));
    let mut found = Vec::new();
    for (field, value) in own.iter().chain(overridden) {
        if !NOT_SETTINGS.contains(&field.as_str()) {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            found.extend(items.iter().map(|item| (field.clone(), digest_of(field, item))));
        }
    }
    found
}

fn digest_of(field: &str, item: &Value) -> String {
    digest(format!("{field} {item}"))
}

/// The [`settings`] that a host's entry, read as `server`, brings along.
pub fn settings_from_host(server: &Server, binding: &Binding, is_off_in_host: bool) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for access in binding.exceptions.iter().map(|(_, access)| access).chain([&binding.access]) {
        let mut server = server.clone();
        access.clone().write_to(&mut server);
        server.enabled &= !is_off_in_host;
        found.extend(settings(&server).into_iter().map(|(_, digest)| digest));
    }
    found
}

/// A catalog's servers, to be looked up by claims.
pub struct Claimable {
    pub servers: Vec<Server>,
    trust: Trust,
    origin: Origin,
    by_id: HashMap<ServerId, usize>,
    by_first_name: HashMap<String, usize>,
    by_launch: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Claimable {
    /// `file` is the catalog at `path`.
    pub fn new(home: &Home, path: &Path, file: &CatalogFile) -> Self {
        // A damaged store must not stop a restore. Each server is then known by the name that it has now.
        let (mut trust, origin) = (Trust::load(home).unwrap_or_default(), Origin::at(home, path));
        trust.follow(&origin, file);
        let servers: Vec<_> = file.servers().cloned().collect();
        let ids =
            servers.iter().enumerate().map(|(index, server)| (trust.id_of(&origin, &server.name), index));
        let by_id: HashMap<_, _> = ids.collect();
        let by_first_name = by_id.iter().map(|(id, index)| (id.first_name().to_owned(), *index)).collect();
        Self { servers, trust, origin, by_id, by_first_name, by_launch: OnceCell::new() }
    }

    /// The id of one of these servers, or the one that a new server will get.
    pub fn id_of(&self, server: &Server) -> ServerId {
        let id = self.trust.id_of(&self.origin, &server.name);
        if self.by_id.contains_key(&id) { id } else { self.trust.id_once_added(&self.origin, server) }
    }

    /// For each server, the rules for every host that the user wrote in Usher, as against those that all its hosts
    /// brought along. For one that Usher 0.1.0 imported, that cannot be told.
    pub fn users_rules(&self, claims: impl Iterator<Item = Claim>) -> Vec<Access> {
        let mut all: Vec<_> =
            self.servers.iter().map(|it| Access { enabled: None, ..Access::of(it) }).collect();
        for claim in claims {
            let Some(Access { only, deny, ask, .. }) = self.position(&claim).map(|at| &mut all[at]) else {
                continue;
            };
            let is_hosts = |field: &str, glob: &str| {
                claim.settings.as_ref().is_none_or(|known| known.contains(&digest_of(field, &glob.into())))
            };
            deny.retain(|glob| !is_hosts("deny", glob));
            ask.retain(|glob| !is_hosts("ask", glob));
            if only.iter().any(|glob| is_hosts("only", glob)) {
                only.clear();
            }
        }
        all
    }

    pub fn position_of(&self, id: &ServerId) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The position of the server that has this name, or else of the one that had it.
    pub fn position_by_any_name(&self, name: &str) -> Option<usize> {
        let had_it = |server: &Server| {
            self.trust.named(&self.origin, &server.name).is_some_and(|record| record.answers_to(name))
        };
        let has_it = self.trust.named(&self.origin, name).and_then(|record| self.position_of(&record.id));
        has_it.or_else(|| self.servers.iter().position(had_it))
    }

    /// The id of the server of this name that was removed in Usher, unless a team or a project has the name.
    pub fn removed(&self, name: &str) -> Option<ServerId> {
        let is_taken = self.trust.named(&self.origin, name).is_some()
            || (self.origin.kind == OriginKind::User && self.trust.is_shared_name(name));
        self.trust.last_removed(&self.origin, name).filter(|_| !is_taken).map(|record| record.id.clone())
    }

    /// The position of the claim's server: the one with its id, or else the only one with its launch.
    pub fn position(&self, claim: &Claim) -> Option<usize> {
        let known = match &claim.id {
            Some(id) => self.by_id.get(id),
            None => self.by_first_name.get(&claim.server.to_lowercase()),
        };
        if let Some(index) = known {
            return Some(*index);
        }
        let by_launch = self.by_launch.get_or_init(|| {
            let mut found = HashMap::<_, Vec<_>>::new();
            for (index, server) in self.servers.iter().enumerate() {
                found.entry(identity(server)).or_default().push(index);
            }
            found
        });
        match by_launch.get(&claim.identity)?[..] {
            [index] => Some(index),
            _ => None,
        }
    }
}
