//! The tokens that let a client in over HTTP or the socket, and what each may reach.
//!
//! A token's sessions count as the host `token:NAME`, so rules, pauses and the ledger tell it apart as they do any
//! host. Its leave to reach a server is in that server's record, and so follows a rename and passes to no other.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use usher_home::files;

use super::{Approval, Record, ServerId, Trust};
use crate::knowledge::WORLDS;
use crate::{Catalog, Context, same_name};

const HOST_PREFIX: &str = "token:";
/// Lets a person or a scanner tell what a leaked one is.
const TEXT_PREFIX: &str = "usher_";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Token {
    /// In lower case.
    pub name: String,
    /// Of its text, which is stored nowhere.
    pub hash: String,
    /// In seconds since 1970.
    pub created: u64,
    /// Every server, those that are added later included.
    pub all_servers: bool,
    pub skills: bool,
    /// Where its sessions are. With none, every project's restrictions hold.
    pub project: Option<PathBuf>,
    /// Whether its client speaks for the user: in answers to `ask` rules, and in naming roots.
    pub trusted: bool,
    /// Whether it is taken from an address, where logs and histories keep it.
    pub in_url: bool,
}

/// 256 bits from the system's random source, in hexadecimal.
pub fn unguessable() -> std::io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| std::io::Error::other(cause.to_string()))?;
    Ok(hex::encode(bytes))
}

impl Token {
    /// A token that reaches nothing, and its text.
    pub fn issue(name: &str) -> std::io::Result<(Self, String)> {
        let text = format!("{TEXT_PREFIX}{}", unguessable()?);
        let created = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Ok((Self { name: name.to_lowercase(), hash: Self::hash_of(&text), created, ..Self::default() }, text))
    }

    /// The text is random, so a slow hash would add nothing.
    pub fn hash_of(text: &str) -> String {
        files::digest(text)
    }

    pub fn reaches(&self, server: Option<&Record>) -> bool {
        self.all_servers || server.is_some_and(|server| server.tokens.contains(&self.name))
    }

    /// The id of the host that its sessions count as.
    pub fn host(&self) -> String {
        format!("{HOST_PREFIX}{}", self.name)
    }

    /// The token's name, if this is such an id.
    pub fn name_in(host: &str) -> Option<&str> {
        let (prefix, name) = host.split_at_checked(HOST_PREFIX.len())?;
        same_name(prefix, HOST_PREFIX).then_some(name)
    }
}

impl Context {
    /// The name of the token that this session's client came with.
    pub fn token(&self) -> Option<&str> {
        Token::name_in(self.host.as_deref()?)
    }

    /// The surroundings of a token's sessions.
    pub fn for_token(&self, token: &Token) -> Self {
        let mut context = Self { host: Some(token.host()), other_projects: None, ..self.clone() };
        if let Some(project) = &token.project {
            // The catalogs were named from the folder that is left here.
            context.config = self.config.as_ref().map(|path| self.cwd.join(path));
            context.project_config = self.project_config.as_ref().map(|path| self.cwd.join(path));
            (context.cwd, context.project) = (project.clone(), project.clone());
            context.other_projects = Some(Vec::new());
        }
        context
    }
}

fn approval_suffix(token: &str) -> String {
    format!(" (for the token {})", token.to_lowercase())
}

impl Approval {
    /// An answer about a token's call holds for that token alone, and the user's other answers do not hold for it.
    pub fn within(mut self, context: &Context) -> Self {
        if let Some(token) = context.token() {
            self.rule += &approval_suffix(token);
        }
        self
    }
}

impl Trust {
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Whether a session's client may answer in the user's place. Anybody may be holding a token.
    pub fn trusts_client(&self, context: &Context) -> bool {
        context.token().is_none_or(|name| self.token(name).is_some_and(|token| token.trusted))
    }

    pub fn token(&self, name: &str) -> Option<&Token> {
        self.tokens.iter().find(|token| same_name(&token.name, name))
    }

    /// Adds a token, or replaces the one of its name. It then reaches these servers and no others.
    pub fn put_token(&mut self, token: Token, servers: &[ServerId]) {
        for record in self.all_records_mut() {
            record.tokens.remove(&token.name);
            if servers.contains(&record.id) {
                record.tokens.insert(token.name.clone());
            }
        }
        match self.tokens.iter_mut().find(|known| known.name == token.name) {
            Some(known) => *known = token,
            None => self.tokens.push(token),
        }
    }

    /// Says whether there was such a token. A later one of the same name inherits no server and no approval.
    pub fn remove_token(&mut self, name: &str) -> bool {
        let (name, suffix) = (name.to_lowercase(), approval_suffix(name));
        for record in self.all_records_mut() {
            record.tokens.remove(&name);
            record.approvals.retain(|(_, rule)| !rule.ends_with(&suffix));
        }
        self.tokens.extract_if(.., |token| token.name == name).count() > 0
    }

    /// With those of removed servers, which an undo can bring back.
    fn all_records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        let removed = self.removed.iter_mut().map(|removed| &mut removed.record);
        self.servers.values_mut().flat_map(|records| records.values_mut()).chain(removed)
    }
}

impl Catalog {
    /// Leaves only what the token may reach, so that nothing above can list, find or name the rest.
    pub(crate) fn narrow_to(&mut self, token: &str) {
        let token = self.trust.token(token).cloned().unwrap_or_default();
        self.entries.retain(|entry| token.reaches(self.trust.named(&entry.origin, entry.name())));
        self.worlds.take_if(|worlds| !token.reaches(self.trust.named(&worlds.origin, WORLDS)));
        if !token.skills {
            self.sources.clear();
        }
    }
}
