//! Making, changing and removing the tokens that clients over HTTP and the socket come with.

mod hosts_rules;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::knowledge::WORLDS;
use usher_catalog::trust::{ServerId, Token, Trust};
use usher_catalog::{Catalog, Context, same_name};
use usher_home::files::canonical;

pub use self::hosts_rules::hosts_rules;

const LONGEST_NAME: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error("cannot make a token: {0}")]
    Random(#[from] std::io::Error),
    #[error("\"{0}\" cannot name a token. Use up to {LONGEST_NAME} letters, digits, `-`, `_` and `.`.")]
    BadName(String),
    #[error("there is already a token named \"{0}\". Remove it first, or choose another name.")]
    Taken(String),
    #[error("there is no token named \"{0}\". `usher token list` shows the names.")]
    NoSuchToken(String),
    #[error("there is no server named \"{0}\", so nothing was changed. `usher list` shows the names.")]
    NoSuchServer(String),
    #[error("there is no folder {}, so nothing was changed.", .0.display())]
    NoSuchFolder(PathBuf),
}

/// What a token may reach. The default is nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "TokenReach")]
pub struct Reach {
    pub servers: Vec<String>,
    /// Those that are added later included.
    pub all_servers: bool,
    pub skills: bool,
}

/// What is fixed when a token is made.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "TokenTerms")]
pub struct Terms {
    /// Where its sessions are. With none, every project's restrictions hold.
    pub project: Option<PathBuf>,
    /// Whether its client may answer `ask` rules and name roots.
    pub trusted: bool,
    pub in_url: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct TokenRow {
    pub name: String,
    /// In seconds since 1970.
    pub created: u64,
    #[serde(flatten)]
    pub reach: Reach,
    #[serde(flatten)]
    pub terms: Terms,
    /// Sentences on why it reaches less than it may.
    pub remarks: Vec<String>,
}

pub fn list(context: &Context) -> Result<Vec<TokenRow>, Error> {
    let (trust, catalog) = (Trust::load(&context.home)?, Catalog::load(context));
    Ok(trust.tokens().iter().map(|token| row(token, &catalog, context)).collect())
}

fn row(token: &Token, catalog: &Catalog, context: &Context) -> TokenRow {
    let granted = catalog.trust.records().filter(|record| record.tokens.contains(&token.name));
    let servers: Vec<_> = granted.map(|record| record.name.clone()).collect();
    let seen = catalog.reload(&crate::serving::outside_projects(context).for_token(token));
    let is_seen = |name: &str| seen.find(name).is_some() || (name == WORLDS && seen.worlds.is_some());
    let mut remarks = Vec::new();
    for name in servers.iter().filter(|name| !is_seen(name)) {
        remarks.push(match &token.project {
            Some(_) => format!("{name} is switched off, or is not for its project."),
            None => format!(
                "{name} is switched off, or is on only in some projects and this token has none. \
                 Such a server is reached only while `usher serve` runs in one of them."
            ),
        });
    }
    if let Some(project) = token.project.as_ref().filter(|project| !project.is_dir()) {
        remarks
            .push(format!("Its project {} is gone. `usher relocate` says where it went.", project.display()));
    }
    if servers.is_empty() && !token.all_servers && !token.skills {
        remarks.push("It reaches nothing yet.".to_owned());
    }
    TokenRow {
        name: token.name.clone(),
        created: token.created,
        reach: Reach { servers, all_servers: token.all_servers, skills: token.skills },
        terms: Terms { project: token.project.clone(), trusted: token.trusted, in_url: token.in_url },
        remarks,
    }
}

pub fn find(context: &Context, name: &str) -> Result<TokenRow, Error> {
    let found = list(context)?.into_iter().find(|row| same_name(&row.name, name));
    found.ok_or_else(|| Error::NoSuchToken(name.to_owned()))
}

/// Gives the token's text, which cannot be had again.
pub fn add(context: &Context, name: &str, reach: &Reach, terms: &Terms) -> Result<String, Error> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_plain) || name.starts_with('-') {
        return Err(Error::BadName(name.to_owned()));
    }
    let project = terms.project.as_ref().map(|folder| canonical(&context.cwd.join(folder)));
    if let Some(missing) = project.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Error::NoSuchFolder(missing.clone()));
    }
    let (token, text) = Token::issue(name)?;
    let token = Token { project, trusted: terms.trusted, in_url: terms.in_url, ..token };
    put(context, reach, |trust| match trust.token(name) {
        Some(_) => Err(Error::Taken(name.to_owned())),
        None => Ok(token),
    })?;
    Ok(text)
}

/// It holds from the token's next request, in the sessions that are open too.
pub fn set_reach(context: &Context, name: &str, reach: &Reach) -> Result<(), Error> {
    put(context, reach, |trust| trust.token(name).cloned().ok_or_else(|| Error::NoSuchToken(name.to_owned())))
}

fn put(
    context: &Context,
    reach: &Reach,
    token: impl FnOnce(&Trust) -> Result<Token, Error>,
) -> Result<(), Error> {
    let catalog = Catalog::load(context);
    catalog.update_trust(&context.home, |trust| {
        let token = Token { all_servers: reach.all_servers, skills: reach.skills, ..token(trust)? };
        let ids = reach.servers.iter().map(|name| id_of(name.trim(), &token, &catalog, trust));
        let ids = ids.collect::<Result<Vec<_>, _>>()?;
        trust.put_token(token, &ids);
        Ok(())
    })?
}

fn id_of(name: &str, token: &Token, catalog: &Catalog, trust: &Trust) -> Result<ServerId, Error> {
    let defined = catalog.in_force().into_iter().find(|(_, found)| same_name(&found.server.name, name));
    let worlds = catalog.worlds.as_ref().filter(|_| same_name(name, WORLDS));
    let origin = defined.map(|(origin, _)| origin).or(worlds.map(|worlds| &worlds.origin));
    // One that it has already may be commented out, or in a catalog that is not read here.
    let had = || {
        trust.records().find(|record| record.tokens.contains(&token.name) && same_name(&record.name, name))
    };
    let record = had().or_else(|| trust.named(origin?, name));
    record.map(|record| record.id.clone()).ok_or_else(|| Error::NoSuchServer(name.to_owned()))
}

/// Its next request is refused, and its sessions end. No undo brings it back.
pub fn remove(context: &Context, name: &str) -> Result<(), Error> {
    if Trust::update(&context.home, |trust| trust.remove_token(name))? {
        Ok(())
    } else {
        Err(Error::NoSuchToken(name.to_owned()))
    }
}
