//! Team catalogs: joining, leaving, and the state of each.

mod needs;
mod versions;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
pub use needs::{Need, NeedState, answer, plan_value, set_secret};
use serde::Serialize;
use ts_rs::TS;
use usher_application::{App, secret_scope};
use usher_catalog::edit::{Change, Draft, Section};
use usher_catalog::team::{Copies, Team};
use usher_catalog::trust::Trust;
use usher_catalog::{CatalogFile, Context, Origin, OriginKind, Proposal, same_name};
use usher_home::{Stored, files};
use usher_knowledge::remote::{self, When, team};
use usher_secrets::Secret;
pub(crate) use versions::accepted_before;
pub use versions::{changes, use_version, versions};

use crate::held::{self, Line};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Store(#[from] usher_secrets::Error),
    #[error("the team catalog was refused: {0}")]
    Fetch(#[from] remote::Error),
    #[error("you are in no team. `usher team join URL` joins one.")]
    NoTeam,
    #[error("name one of your teams with --team and a part of its address: {}", .0.join(", "))]
    WhichTeam(Vec<String>),
    #[error(
        "the address holds a credential, which must stay out of the catalog. Leave it out, and give an authorization."
    )]
    CredentialInAddress,
    #[error("there is no such version of the team catalog. `usher team` shows those that are kept.")]
    NoSuchVersion,
    #[error("the team catalog has no placeholder named \"{0}\". `usher team` shows what it needs.")]
    NoSuchNeed(String),
    #[error("the team catalog has no server named \"{0}\". `usher team` shows what it has.")]
    NoSuchServer(String),
    #[error("{0} has changed since it was shown. Look at it again.")]
    ChangedSinceShown(String),
    #[error("{0} is a credential, which must stay out of the catalog. Run `usher team secret {0}`.")]
    IsSecret(String),
    #[error("the value is empty, so nothing was stored.")]
    Empty,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TeamRow {
    /// What names it in other operations.
    pub key: String,
    /// Its address without credentials.
    pub label: String,
    /// The project folders that it is limited to.
    pub projects: Option<Vec<String>>,
    /// When it was last reached, in seconds since 1970.
    pub checked_at: Option<u64>,
    /// Why the last attempt failed.
    pub error: Option<String>,
    /// Newest first.
    pub versions: Vec<TeamVersion>,
    /// Whether the user went back, so that newer versions are not used.
    pub is_held_back: bool,
    pub launches: Vec<TeamLaunch>,
    /// The names of the servers that the user does without.
    pub excluded: Vec<String>,
    pub needs: Vec<Need>,
    /// The needs that are missing, as questions.
    pub inputs: Vec<usher_hosts::Input>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TeamVersion {
    pub number: u64,
    pub fetched_at: u64,
    pub is_in_force: bool,
}

/// One of a team's servers, skill sources or worlds.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TeamLaunch {
    pub name: String,
    /// Each field on a line, as JSON with invisible characters spelled out.
    pub definition: String,
    /// Names exactly this launch, for accepting it.
    pub digest: String,
    pub is_held: bool,
    /// Only a server can be excluded.
    pub is_server: bool,
    /// For one that is held: the definition, marked where it differs from the one that was accepted.
    pub changes: Option<Vec<Line>>,
}

/// What joining would accept.
#[derive(Debug, Clone, Serialize, TS)]
pub struct TeamOffer {
    pub label: String,
    /// The catalog as it was fetched. Joining takes this, so that what was shown is what is accepted.
    pub text: String,
    pub launches: Vec<TeamLaunch>,
}

/// One team of the user's own catalog.
struct Membership {
    team: Team,
    origin: Arc<Origin>,
}

/// Only the user's own catalog can name a team, whichever project's is in view.
fn own_catalog(context: &Context) -> PathBuf {
    let trust = Trust::load(&context.home).unwrap_or_default();
    let own = Origin::all(context, &trust).into_iter().find(|origin| !origin.is_shared());
    own.map_or_else(|| context.home.catalog(), |origin| origin.path)
}

impl Membership {
    fn new(context: &Context, team: Team) -> Self {
        let subscriber = Origin::new(OriginKind::User, own_catalog(context));
        Self { origin: Arc::new(team.origin(&subscriber, context)), team }
    }

    fn all(context: &Context) -> Result<Vec<Self>, Error> {
        let path = own_catalog(context);
        let file = CatalogFile::load(&path)?.unwrap_or_default();
        if let Some(fault) = file.section_faults(&path).next() {
            return Err(fault.into());
        }
        Ok(file.teams().iter().map(|team| Self::new(context, team.clone())).collect())
    }

    /// `chosen` is a key, or a part of the address. With one team it can be left out.
    fn find(context: &Context, chosen: Option<&str>) -> Result<Self, Error> {
        let all = Self::all(context)?;
        let labels: Vec<_> = all.iter().map(|member| member.team.label()).collect();
        let is_exact = |member: &Self| {
            chosen.is_some_and(|chosen| member.team.key() == chosen || member.team.url == chosen)
        };
        let (exact, mut near): (Vec<_>, Vec<_>) = all.into_iter().partition(is_exact);
        near.retain(|member| member.team.url.contains(chosen.unwrap_or_default()));
        let only = (near.len() == 1).then(|| near.pop()).flatten();
        exact.into_iter().next().or(only).ok_or(if labels.is_empty() {
            Error::NoTeam
        } else {
            Error::WhichTeam(labels)
        })
    }

    /// The version in force, which is empty before the first fetch.
    fn file(&self, context: &Context) -> Result<CatalogFile, Error> {
        Ok(self.team.load(&context.home, &Copies::load(&context.home)?)?.unwrap_or_default())
    }

    fn edit(&self, context: &Context) -> Result<(Draft, Section), Error> {
        let mut draft = Draft::open(&own_catalog(context))?;
        let section = draft.root().item("teams", "url", &self.team.url);
        Ok((draft, section))
    }

    /// Accepts those of the file's proposals that `is_shown`.
    fn accept(
        &self,
        context: &Context,
        file: &CatalogFile,
        is_shown: impl Fn(&Proposal) -> bool,
    ) -> Result<(), Error> {
        Ok(Trust::update(&context.home, |trust| {
            trust.follow(&self.origin, file);
            file.runnable().filter(is_shown).for_each(|proposal| trust.accept(&self.origin, &proposal, None));
        })?)
    }
}

fn launch(server: &Proposal, is_held: bool) -> TeamLaunch {
    TeamLaunch {
        name: server.name.clone(),
        definition: held::definition(&server.fields),
        digest: server.spec.digest(),
        is_held,
        is_server: server.is_server,
        changes: None,
    }
}

/// Every team, with its needs as they stand in the context's project.
pub fn list(app: &App) -> Result<Vec<TeamRow>, Error> {
    let context = &app.context;
    let (trust, copies) = (Trust::load(&context.home)?, Copies::load(&context.home)?);
    let row = |member: Membership| {
        let (team, history) = (&member.team, copies.of(&member.team));
        let (checked_at, mut error) = team::last_check(&context.home, team);
        let mut report = |fault: Error| error = Some(fault.to_string());
        let file = member.file(context).map_err(&mut report).unwrap_or_default();
        let needs = needs::list(app, &member, &file).map_err(&mut report).unwrap_or_default();
        let describe = |server: Proposal| {
            let is_held = !trust.accepts(&member.origin, &server);
            let before = is_held.then(|| accepted_before(context, &trust, &member.origin, &server)).flatten();
            TeamLaunch {
                changes: before.map(|before| held::lines(Some(&before), &server)),
                ..launch(&server, is_held)
            }
        };
        TeamRow {
            key: team.key(),
            label: team.label(),
            projects: team.projects.clone(),
            checked_at: checked_at.max(history.versions.last().map(|newest| newest.fetched_at)),
            error,
            versions: versions::describe(&history),
            is_held_back: history.held_at.is_some(),
            launches: file.runnable().map(describe).collect(),
            excluded: team.exclude.clone(),
            inputs: needs.iter().filter_map(Need::input).collect(),
            needs,
        }
    };
    Ok(Membership::all(context)?.into_iter().map(row).collect())
}

fn team_at(url: &str) -> Result<Team, Error> {
    usher_net::secure_address(url).map_err(remote::Error::from)?;
    (!crate::secrets::address_holds_credential(url.trim()))
        .then(|| Team { url: url.trim().to_owned(), ..Team::default() })
        .ok_or(Error::CredentialInAddress)
}

/// Fetches the catalog at `url`, and stores nothing.
pub async fn offer(app: &App, url: &str, authorization: Option<&Secret>) -> Result<TeamOffer, Error> {
    let team = team_at(url)?;
    let is_member = Membership::all(&app.context)?.iter().any(|member| member.team.key() == team.key());
    let stored = if is_member && authorization.is_none() {
        team::stored_authorization(app, &team).await?
    } else {
        None
    };
    let text = team::download(app, &team, authorization.or(stored.as_ref())).await?;
    let launches = team.parse(&text)?.runnable().map(|server| launch(&server, true)).collect();
    Ok(TeamOffer { label: team.label(), text, launches })
}

/// The change to the user's catalog. With `only_here`, the team is used in the context's project alone.
pub fn plan_join(context: &Context, url: &str, only_here: bool) -> Result<Change, Error> {
    let member = Membership::new(context, team_at(url)?);
    let known = Membership::all(context)?.into_iter().find(|known| known.team.key() == member.team.key());
    let (draft, section) = member.edit(context)?;
    let project = files::canonical(&context.project).to_string_lossy().into_owned();
    if !only_here {
        section.remove("projects");
    } else if !known
        .is_some_and(|known| known.team.projects.is_none_or(|projects| projects.contains(&project)))
    {
        section.push("projects", project);
    }
    Ok(draft.finish())
}

/// Applies `change`, with `text` as the team's catalog and its launches accepted.
pub fn join(
    app: &App,
    url: &str,
    text: &str,
    authorization: Option<&Secret>,
    change: &Change,
) -> Result<(), Error> {
    let context = &app.context;
    let member = Membership::new(context, team_at(url)?);
    let file = member.team.parse(text)?;
    if authorization.is_some() {
        team::set_authorization::<Error>(app, &member.team, authorization)?;
    }
    team::keep(&context.home, &member.team, text)?;
    member.accept(context, &file, |_| true)?;
    Ok(change.apply(&context.home)?)
}

/// Accepts the launch that was shown, which `digest` names, in whichever projects the team is used.
pub fn accept(context: &Context, team: Option<&str>, name: &str, digest: &str) -> Result<(), Error> {
    let member = Membership::find(context, team)?;
    let file = member.file(context)?;
    let is_shown = |proposal: &Proposal| proposal.name == name && proposal.spec.digest() == digest;
    if !file.runnable().any(|proposal| is_shown(&proposal)) {
        return Err(Error::ChangedSinceShown(name.to_owned()));
    }
    member.accept(context, &file, is_shown)
}

/// The change by which the user does without one of the team's servers, or takes it back.
pub fn plan_exclude(
    context: &Context,
    team: Option<&str>,
    name: &str,
    is_excluded: bool,
) -> Result<Change, Error> {
    let member = Membership::find(context, team)?;
    let file = member.file(context)?;
    let mut names = file.servers().map(|server| &server.name).chain(&member.team.exclude);
    let name =
        names.find(|known| same_name(known, name)).ok_or_else(|| Error::NoSuchServer(name.to_owned()))?;
    let (draft, section) = member.edit(context)?;
    section.remove_items("exclude", None, |written| same_name(written, name));
    if is_excluded {
        section.push("exclude", name.as_str());
    }
    Ok(draft.finish())
}

pub fn plan_leave(context: &Context, team: Option<&str>) -> Result<Change, Error> {
    let member = Membership::find(context, team)?;
    let mut draft = Draft::open(&own_catalog(context))?;
    draft.root().remove_items("teams", Some("url"), |url| url == member.team.url.trim());
    Ok(draft.finish())
}

/// Applies `change`, and deletes the team's copies, its authorization and the secrets entered for it.
pub fn leave(app: &App, team: Option<&str>, change: &Change) -> Result<(), Error> {
    let (home, member) = (&app.context.home, Membership::find(&app.context, team)?);
    // The store must open first, since without the team nothing would lead to its secrets again.
    let scope = secret_scope(&member.origin);
    let names = app.secrets.list(&scope)?;
    change.apply(home)?;
    app.secrets.remove_all(&scope, names)?;
    team::set_authorization::<Error>(app, &member.team, None)?;
    Copies::update(home, |copies| copies.teams.remove(&member.team.key()))?;
    Trust::update(home, |trust| trust.forget_catalog(&member.origin))?;
    let _ = std::fs::remove_dir_all(member.team.folder(home));
    Ok(())
}

/// Stores the `Authorization` value for a team's address, or with none deletes it.
pub fn authorize(app: &App, team: Option<&str>, value: Option<&Secret>) -> Result<(), Error> {
    let value = value.filter(|value| !value.expose().trim().is_empty());
    team::set_authorization(app, &Membership::find(&app.context, team)?.team, value)
}

/// Fetches every team's catalog now. [`list`] then shows how each fared.
pub async fn update(app: &App) -> Result<(), Error> {
    let members = Membership::all(&app.context)?;
    join_all(members.iter().map(|member| team::refresh(app, &member.team, When::Now))).await;
    Ok(())
}
