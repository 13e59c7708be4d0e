//! Renaming and removing a server, with all that is known of it.
//!
//! Its pause, approvals, reviewed tools, sign-in and restore claims are filed under its identity, which an edit of
//! the catalog carries along. What is left to do here is in the secret store.

use usher_application::{App, secret_scope};
use usher_catalog::edit::{self, Change, Draft};
use usher_catalog::template::mentions_secret;
use usher_catalog::{Catalog, Context, Entry, Origin, Server};
use usher_downstream::oauth::{self, Account};

use crate::editing;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(
        "{0} is a team's server, so only the team can change it. You can switch it off or leave the team"
    )]
    NotOwn(String),
    #[error("{name} was removed, but its secrets are still stored: {cause}")]
    SecretsLeft { name: String, cause: oauth::Error },
}

pub fn plan_rename(context: &Context, name: &str, to: &str) -> Result<Change, Error> {
    let mut draft = Draft::open(&context.catalog_path())?;
    own_entry(context, name)?;
    let old = editing::definition(context, name)?;
    let mut new = Server { name: to.trim().to_owned(), ..old.clone() };
    new.keep_rules_of(&old.name);
    draft.replace(name, &new)?;
    Ok(draft.finish())
}

pub fn rename(context: &Context, name: &str, to: &str) -> Result<(), Error> {
    edit::apply_fresh(&context.home, &context.catalog_path(), || plan_rename(context, name, to)).map(drop)
}

/// A server that is about to be removed.
pub struct Removal {
    pub change: Change,
    /// Those that were stored for it, and that nothing else names.
    pub secrets: Vec<String>,
    entry: Entry,
}

pub fn plan_remove(context: &Context, name: &str) -> Result<Removal, Error> {
    let mut draft = Draft::open(&context.catalog_path())?;
    let (entry, names) = own_entry(context, name)?;
    draft.remove(name)?;
    let change = draft.finish();
    // A secret with a name of the user's own choosing may be meant for the next server too.
    let is_its_own =
        |secret: &String| names.iter().any(|name| secret.to_lowercase().starts_with(&format!("{name}-")));
    let is_unused = |secret: &String| !mentions_secret(&change.after, secret);
    let secrets =
        entry.secret_names().into_iter().filter(|secret| is_its_own(secret) && is_unused(secret)).collect();
    Ok(Removal { change, secrets, entry })
}

pub fn remove(app: &App, name: &str) -> Result<(), Error> {
    let context = &app.context;
    let mut planned = None;
    edit::apply_fresh(&context.home, &context.catalog_path(), || {
        Ok::<_, Error>(planned.insert(plan_remove(context, name)?).change.clone())
    })?;
    let Some(Removal { secrets, entry, .. }) = planned else { return Ok(()) };
    let forget = || {
        // A project's server of the same name and address has the same sign-in.
        let trust = Catalog::load(context).trust;
        if trust.records().all(|other| other.id.first_name() != entry.id.first_name()) {
            Account::discard(app, &entry)?;
        }
        app.secrets.remove_all(&secret_scope(&entry.origin), secrets)?;
        Ok(())
    };
    forget().map_err(|cause| Error::SecretsLeft { name: entry.name().to_owned(), cause })
}

/// The server in the catalog that edits go to, and the names that it has had, in lower case.
fn own_entry(context: &Context, name: &str) -> Result<(Entry, Vec<String>), Error> {
    let (catalog, edited) = (Catalog::load(context), Origin::edited(context));
    let mut is_a_teams = false;
    for (origin, file) in &catalog.files {
        let named =
            file.definitions.iter().filter(|found| usher_catalog::same_name(&found.server.name, name));
        let Some(definition) = named.min_by_key(|found| !found.server.enabled) else { continue };
        if origin.id == edited.id {
            let former = catalog.trust.named(origin, name).map(|record| record.former_names.clone());
            let names = former.unwrap_or_default().into_iter().chain([name.to_lowercase()]).collect();
            return Ok((catalog.entry(origin, definition, context), names));
        }
        is_a_teams |= origin.kind == usher_catalog::OriginKind::Team;
    }
    if is_a_teams {
        return Err(Error::NotOwn(name.to_owned()));
    }
    // A file that cannot be read says why.
    editing::definition(context, name)?;
    Err(usher_catalog::Error::NoSuchServer { path: context.catalog_path(), name: name.to_owned() }.into())
}
