//! A server's sandbox: what it reaches now, a proposal that has been tried, and the changes to it.
//!
//! For a project's or a team's server, all of this goes to the user's own entry, which can only narrow.

mod proposal;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod words;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_application::App;
use usher_catalog::{Catalog, Context, Entry, Launch, Sandbox, Sharing, Transport};
use usher_downstream::{Client, Server, Supervisor, Unattended, host_approval};
pub use usher_sandbox::{Refusal, Refused};

pub(crate) use self::proposal::{by_default, missing_data_variable};
pub use self::words::of_server as sentences;
use crate::adjusting::{self, Adjustment, Request};
use crate::server_view::ServerView;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Editing(#[from] crate::editing::Error),
    #[error("{name} cannot be confined, because {why}")]
    Unconfinable { name: String, why: String },
    #[error("{name} {why}")]
    Unresolved { name: String, why: String },
    #[error("that cannot be allowed from here, since it leads to your keys or to other programs")]
    NotOffered,
    #[error("nothing was changed, since {0} would not start: no confined server may reach Usher's folder")]
    OwnFolder(String),
    #[error(
        "the sandbox of {name} is set in {catalog}. You can narrow it, and only that catalog can give it more files"
    )]
    NotYours { name: String, catalog: String },
}

/// A sandbox as the window edits it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(rename = "SandboxPolicy")]
pub struct Policy {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub network: Vec<String>,
}

impl From<Sandbox> for Policy {
    fn from(Sandbox { read, write, network }: Sandbox) -> Self {
        Self { read, write, network }
    }
}

impl From<Policy> for Sandbox {
    fn from(policy: Policy) -> Self {
        let tidy = |items: Vec<String>| {
            items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
        };
        Self { read: tidy(policy.read), write: tidy(policy.write), network: tidy(policy.network) }
    }
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "SandboxOverview")]
pub struct Overview {
    pub is_confined: bool,
    /// What it can reach.
    pub sentences: Vec<String>,
    /// The one in the user's own catalog.
    pub own: Option<Policy>,
    /// Whether it is a project's or a team's, with a sandbox of theirs.
    pub is_set_by_others: bool,
    /// Completes "It cannot be confined, because …".
    pub obstacle: Option<String>,
    /// The newest first.
    pub refusals: Vec<Refusal>,
}

/// A policy, and how the server fared when it was started under it.
#[derive(Debug, Serialize, TS)]
#[ts(rename = "SandboxTrial")]
pub struct Trial {
    pub policy: Policy,
    pub sentences: Vec<String>,
    pub tools: usize,
    /// Completes "Server X …".
    pub problem: Option<String>,
    pub refusals: Vec<Refusal>,
}

fn view(app: &App, name: &str) -> Result<ServerView, Error> {
    Ok(ServerView::find(app, &Catalog::load(&app.context), name)?)
}

fn own_sandbox(entry: &Entry) -> Option<&Sandbox> {
    if entry.origin.is_shared() {
        entry.limits.last().map(|(_, limit)| limit)
    } else {
        entry.server.sandbox.as_ref()
    }
}

fn others_sandbox(entry: &Entry) -> Option<&Sandbox> {
    entry.server.sandbox.as_ref().filter(|_| entry.origin.is_shared())
}

/// What no policy would get past.
fn obstacle_here(context: &Context, entry: &Entry) -> Option<String> {
    if entry.server.transport() != Transport::Stdio {
        return Some("it runs on another machine".to_owned());
    }
    usher_sandbox::check(&context.env).err()
}

pub fn overview(app: &App, name: &str) -> Result<Overview, Error> {
    let ServerView { app, entry, .. } = view(app, name)?;
    let (context, is_confined) = (&app.context, entry.is_confined());
    let trust = Catalog::load(context).trust;
    let bounds = entry.bounds(context).ok().flatten().unwrap_or_default();
    let mut refusals = if is_confined { usher_sandbox::recent(&context.home, &entry.id) } else { Vec::new() };
    refusals.retain(|refusal| {
        !refusal.is_within(&bounds) && !trust.approves(&host_approval(&entry.id, &refusal.target))
    });
    let of_its_kind = || proposal::obstacle(&entry.server).filter(|_| !is_confined);
    Ok(Overview {
        is_confined,
        sentences: words::of_entry(context, &entry, &trust),
        own: own_sandbox(&entry).cloned().map(Policy::from),
        is_set_by_others: others_sandbox(&entry).is_some(),
        obstacle: obstacle_here(context, &entry).or_else(of_its_kind),
        refusals,
    })
}

/// The sandbox that it has, or else one that is made from its launch, with its secrets read.
pub async fn propose(app: &App, name: &str) -> Result<Policy, Error> {
    let ServerView { app, entry, .. } = view(app, name)?;
    let unconfinable = |why| Error::Unconfinable { name: entry.name().to_owned(), why };
    obstacle_here(&app.context, &entry).map_or(Ok(()), |why| Err(unconfinable(why)))?;
    if let Some(sandbox) = own_sandbox(&entry).or(others_sandbox(&entry)) {
        return Ok(sandbox.clone().into());
    }
    let unresolved = |why| Error::Unresolved { name: entry.name().to_owned(), why };
    // A launch that has not been accepted may not so much as read its secrets.
    entry.obstacle.as_ref().map_or(Ok(()), |obstacle| Err(unresolved(obstacle.to_string())))?;
    match usher_downstream::resolve(&app, &entry).await.map_err(|failure| unresolved(failure.for_person()))? {
        Launch::Process(process) => {
            Ok(proposal::of(&app.context, &entry.server, &process).map_err(unconfinable)?.into())
        }
        Launch::Remote(_) => Err(unconfinable("it runs on another machine".to_owned())),
    }
}

/// Starts the server once under this policy. The catalog stays as it is. What the server is refused is never
/// added by itself, or a server could write its own policy.
pub async fn try_out(app: &App, name: &str, policy: Policy) -> Result<Trial, Error> {
    let ServerView { app, entry, .. } = view(app, name)?;
    let (context, sandbox, mut entry) = (&app.context, Sandbox::from(policy), Entry::clone(&entry));
    sandbox
        .validate()
        .map_err(|cause| usher_catalog::Error::InvalidServer { name: name.to_owned(), cause })?;
    if entry.origin.is_shared() {
        let own = Context { project_config: None, ..context.clone() };
        entry.limits = vec![(Arc::new(usher_catalog::Origin::edited(&own)), sandbox.clone())];
    } else {
        entry.server.sandbox = Some(sandbox.clone());
    }
    entry.server.sharing = Sharing::Session;
    let (entry, before) = (Arc::new(entry), |id| usher_sandbox::recent(&context.home, id));
    let before = before(&entry.id);
    let (supervisor, client): (_, Arc<dyn Client>) = (Supervisor::new(&app), Unattended::new(context));
    let server = Server::new(&supervisor, Arc::clone(&entry));
    // In a task of its own, so that a cancelled trial is stopped too.
    let started = tokio::spawn(async move {
        let outcome = server.index(&client).await;
        supervisor.shut_down().await;
        outcome
    });
    let outcome = started.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()));
    let bounds = entry.bounds(context).ok().flatten().unwrap_or_default();
    let mut refusals = usher_sandbox::recent(&context.home, &entry.id);
    refusals.retain(|refusal| !refusal.is_within(&bounds) && (outcome.is_err() || !before.contains(refusal)));
    Ok(Trial {
        policy: sandbox.into(),
        sentences: words::of_entry(context, &entry, &Catalog::load(context).trust),
        tools: outcome.as_ref().map_or(0, |manifest| manifest.tools.len()),
        problem: outcome.err().map(|failure| failure.for_person()),
        refusals,
    })
}

/// The change that gives the user's own entry this policy, or takes its policy away.
pub fn request(name: &str, policy: Option<Policy>) -> Request {
    Request::own(name, Default::default(), vec![Adjustment::Confine { sandbox: policy.map(Sandbox::from) }])
}

/// Lets a confined server have more. Where others set its sandbox, a host becomes an approval.
pub fn widen(app: &App, name: &str, more: Policy) -> Result<(), Error> {
    let ServerView { app: there, entry, .. } = view(app, name)?;
    let (context, mut more) = (&there.context, Sandbox::from(more));
    more.validate().map_err(|cause| usher_catalog::Error::InvalidServer { name: name.to_owned(), cause })?;
    let wider = Entry::new(
        usher_catalog::Server { sandbox: Some(more.clone()), ..entry.server.clone() },
        Arc::clone(&entry.origin),
        context,
    );
    if let Ok(Some(bounds)) = wider.bounds(context) {
        let unconfinable = |_| Error::OwnFolder(entry.name().to_owned());
        usher_sandbox::Closed::of(context).check(&bounds).map_err(unconfinable)?;
    }
    if others_sandbox(&entry).is_some() {
        let theirs = Entry::new(entry.server.clone(), Arc::clone(&entry.origin), context);
        let theirs = theirs.bounds(context).ok().flatten().unwrap_or_default();
        let wanted = |kind, paths: &[String]| {
            Vec::from_iter(paths.iter().map(|path| Refusal {
                kind,
                target: context.locate(path.as_ref()).display().to_string(),
                can_allow: true,
            }))
        };
        if [wanted(Refused::Read, &more.read), wanted(Refused::Write, &more.write)]
            .concat()
            .iter()
            .any(|path| !path.is_within(&theirs))
        {
            return Err(Error::NotYours {
                name: entry.name().to_owned(),
                catalog: crate::health::whose(&entry.origin),
            });
        }
        let hosts = more.network.drain(..).map(|host| host_approval(&entry.id, &host));
        Catalog::load(context).update_trust(&context.home, |trust| trust.approve(hosts))?;
    }
    if own_sandbox(&entry).is_some() && more != Sandbox::default() {
        adjusting::apply(app, &Request::own(name, Default::default(), vec![Adjustment::Widen { more }]))?;
    }
    Ok(())
}

/// Allows one of the server's own refusals.
pub fn allow(app: &App, name: &str, refusal: &Refusal) -> Result<(), Error> {
    let (mut more, target) = (Policy::default(), usher_catalog::template::escape(&refusal.target));
    match refusal.kind {
        _ if !refusal.can_allow => return Err(Error::NotOffered),
        Refused::Read => more.read.push(target),
        Refused::Write => more.write.push(target),
        Refused::Network => more.network.push(target),
        Refused::Socket | Refused::Listen => return Err(Error::NotOffered),
    }
    widen(app, name, more)?;
    dismiss(app, name, refusal)
}

pub fn dismiss(app: &App, name: &str, refusal: &Refusal) -> Result<(), Error> {
    Ok(usher_sandbox::dismiss(&app.context.home, &view(app, name)?.entry.id, |known| known == refusal)?)
}
