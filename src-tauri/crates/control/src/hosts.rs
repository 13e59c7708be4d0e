//! Hosts' configs: their state, import, connect, init and restore.
//!
//! Each change takes the plan that the user was shown, and returns the plan that was carried out. To
//! connect a host is to import with `connect_only`.

mod trials;

use std::collections::HashMap;
use std::sync::Arc;

use usher_application::App;
use usher_catalog::trust::Trust;
use usher_catalog::{Catalog, Context};
use usher_downstream::cached_facts;
pub use usher_hosts::placement::{Way, Wish};
pub use usher_hosts::{
    Answers, Central, Dependence, DiffKind, DiffLine, Error, FileAction, FileChange, Findings, HostChange,
    HostFile, HostStatus, ImportRequest, InitRequest, Input, Job, Mark, MissingFolder, Mode, Move,
    MovedFolder, NewHostOffer, Notice, NoticeKind, Offer, Outcome, Plan, Problem, Reason, ReasonKind, Remedy,
    RestorePlan, RestoreRequest, ServerChange, ServerWay, ServerWish, ShownValue, follow_upgrade,
    launcher_path, shown_values,
};
use usher_hosts::{Host, Machine, refresh_launcher, tidy};
use usher_relay::Clues;
use usher_secrets::Store;

pub use self::trials::{Progress, TrialState};

/// Hosts' files can be large and a keyring can wait on the user, so neither is read on the executor's thread.
async fn blocking<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Machine, &Store) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (machine, store) = (Machine::new(&app.context)?, app.secrets.clone());
    usher_downstream::blocking(move || work(&machine, &store)).await
}

/// The same, knowing what the cache has on the catalog's servers, by which their ways are chosen.
async fn blocking_with_facts<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Machine, &Store) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let context = app.context.clone();
    blocking(app, move |machine, store| {
        let (catalog, mut machine) = (Catalog::load(&context), machine.clone());
        for (origin, definition) in catalog.in_force() {
            let entry = Arc::new(catalog.entry(origin, definition, &context));
            machine
                .facts
                .extend(cached_facts(&context, &entry).map(|facts| (entry.name().to_owned(), facts)));
        }
        work(&machine, store)
    })
    .await
}

/// What a relay that is launched in this context must find out from its host.
pub fn clues(context: &Context) -> Clues {
    let host = context.host.as_deref().and_then(Host::of_id);
    // The roots of a host inside WSL are Linux's paths.
    let is_in_wsl = context.host.as_deref().is_some_and(usher_catalog::is_wsl_host);
    let is_placed = context.project != context.cwd || context.project_config.is_some() || is_in_wsl;
    let host_of_client: fn(&str) -> Option<&'static str> = |name| Some(Host::of_client(name)?.id);
    Clues {
        host_of_client: Some(host_of_client),
        host_searches: Some(|context| {
            let host = Host::of_id(context.host.as_deref()?)?;
            usher_hosts::placement::host_searches(&Machine::new(context).ok()?, host)
        }),
        follows_roots: !is_placed && host.is_some_and(|host| !host.runs_in_project),
    }
}

/// Every known host, installed or not.
pub async fn list(app: &App) -> Result<Vec<HostStatus>, Error> {
    blocking_with_facts(app, |machine, _| Ok(usher_hosts::host_statuses(machine))).await
}

/// What hosts enforce themselves on the entries that they keep.
pub fn kept_rules(context: &Context) -> Vec<usher_hosts::KeptRules> {
    Machine::new(context).map(|machine| usher_hosts::kept_rules(&machine)).unwrap_or_default()
}

/// The ids of the hosts that the user means by these names, or of all for none.
pub fn ids(names: &[String]) -> Result<Vec<&'static str>, Error> {
    Ok(Host::select(names)?.into_iter().map(|host| host.id).collect())
}

/// For a person: a host's id in the catalog, such as `vscode:insiders`.
pub fn label(id: &str) -> String {
    match (Host::of_id(id), id.split_once(':')) {
        (Some(host), Some((_, set))) => format!("{} ({set})", host.name),
        (Some(host), None) => host.name.to_owned(),
        (None, _) => id.to_owned(),
    }
}

/// Gives connected hosts an entry for each server that was added, and follows renames and removals. This only
/// mirrors the catalog, so it is no change in the history: an undo there is mirrored in turn.
pub async fn follow_catalog(app: &App) -> Result<Plan, Error> {
    let of_project = app.context.project_config.is_some().then(|| app.context.catalog_path());
    blocking(&app.unrecorded(), move |machine, store| match of_project {
        Some(catalog) => usher_hosts::follow_project_catalog(machine, store, &catalog),
        None => usher_hosts::follow_catalog(machine, store),
    })
    .await
}

/// Takes the `keys` of [`Notice`]s.
pub fn dismiss(context: &Context, keys: Vec<String>) -> Result<(), Error> {
    usher_hosts::dismiss_notices(&context.home, keys)
}

/// Dismisses all that there is to notice in these hosts, and gives it.
pub async fn dismiss_all(app: &App, names: &[String]) -> Result<Vec<Notice>, Error> {
    let (named, mut statuses) = (Host::select(names)?, list(app).await?);
    statuses.retain(|status| named.iter().any(|host| host.id == status.id));
    let notices: Vec<_> = statuses.into_iter().flat_map(|status| status.notices).collect();
    dismiss(&app.context, notices.iter().flat_map(|notice| notice.keys.clone()).collect())?;
    Ok(notices)
}

/// Brings the copy of the relay that hosts launch up to this version, and clears away old backups.
pub async fn update_relay(app: &App) -> Result<(), Error> {
    blocking(app, |machine, _| {
        tidy(machine);
        refresh_launcher(machine)
    })
    .await
}

pub async fn plan_job(app: &App, job: impl Into<Job>) -> Result<Plan, Error> {
    let job = job.into();
    blocking_with_facts(app, move |machine, store| {
        tidy(machine);
        usher_hosts::plan_job(machine, store, job)
    })
    .await
}

async fn job_trials(
    app: &App,
    job: impl Into<Job>,
    preview: &Plan,
) -> Result<Vec<usher_hosts::Trial>, Error> {
    let (job, preview) = (job.into(), preview.clone());
    blocking(app, move |machine, store| usher_hosts::job_trials(machine, store, job, &preview)).await
}

/// Starts each server that would move, as the relay will, and stops it. No host's file is changed.
pub async fn verify_job(
    app: &App,
    job: impl Into<Job>,
    preview: &Plan,
    progress: impl Fn(Progress),
) -> Result<Findings, Error> {
    Ok(trials::run(app, preview, job_trials(app, job, preview).await?, progress).await)
}

/// An import leaves the servers that `findings` holds back in their hosts. An init moves them all the
/// same, since one that fails here may well run for a teammate. Empty findings skip verification.
pub async fn apply_job(
    app: &App,
    job: impl Into<Job>,
    preview: &Plan,
    findings: Findings,
) -> Result<Plan, Error> {
    let (job, preview, were_tried) = (job.into(), preview.clone(), !findings.summaries.is_empty());
    let done = blocking_with_facts(app, move |machine, store| {
        usher_hosts::apply_job(machine, store, job, &preview, &findings, &mut drop)
    });
    let mut done = with_notice(app, done.await?);
    // The sizes of the servers that were tried are known now that the catalog has them.
    if were_tried && done.ways.iter().any(|way| way.way == Way::BySize) {
        let statuses = list(app).await.unwrap_or_default();
        let now: HashMap<_, _> =
            statuses.iter().flat_map(|host| &host.ways).map(|way| (&way.id, way)).collect();
        for way in &mut done.ways {
            if let Some(known) = now.get(&way.id).filter(|_| way.way == Way::BySize || way.can_change) {
                way.clone_from(known);
            }
        }
        done.weigh_savings();
    }
    Ok(done)
}

/// A catalog for a team to serve, made from a project's host file.
pub async fn central_catalog(app: &App, request: &InitRequest) -> Result<Central, Error> {
    let request = request.clone();
    blocking(app, move |machine, store| usher_hosts::central_catalog(machine, store, &request)).await
}

pub async fn plan_restore(app: &App, request: &RestoreRequest) -> Result<RestorePlan, Error> {
    let request = request.clone();
    blocking(app, move |machine, store| {
        tidy(machine);
        usher_hosts::plan_restore(machine, store, &request)
    })
    .await
}

pub async fn apply_restore(
    app: &App,
    request: &RestoreRequest,
    preview: &RestorePlan,
) -> Result<RestorePlan, Error> {
    let (request, preview) = (request.clone(), preview.clone());
    blocking(app, move |machine, store| {
        usher_hosts::apply_restore(machine, store, &request, &preview, &mut drop)
    })
    .await
}

fn with_notice(app: &App, mut plan: Plan) -> Plan {
    plan.notes.extend(app.secrets.take_notice());
    plan
}

/// Signs in to a server that verification held back with [`ReasonKind::NeedsLogin`], tries it again, and
/// updates `findings`. `visit` is as for [`crate::sign_in::login`].
pub async fn sign_in<Pasted: Future<Output = String>>(
    app: &App,
    request: &ImportRequest,
    preview: &Plan,
    id: &str,
    findings: &mut Findings,
    visit: impl FnOnce(&str) -> Pasted,
) -> Result<(), Error> {
    let found = job_trials(app, request, preview).await?;
    let Some(trial) = found.into_iter().find(|trial| trial.ids.iter().any(|known| known == id)) else {
        return Ok(());
    };
    let (own, entry) =
        trials::stage(app, preview, &Trust::load(&app.context.home).unwrap_or_default(), &trial);
    let outcome = crate::sign_in::login_to(&own, entry, visit).await;

    let problem = outcome.map_or_else(
        |error| Some(error.to_string()),
        |signed_in| signed_in.problem.map(|problem| format!("it {problem}")),
    );
    for id in trial.ids {
        match &problem {
            Some(problem) => findings.held_back.insert(id, Reason::new(ReasonKind::NeedsLogin, problem)),
            None => findings.held_back.remove(&id),
        };
    }
    Ok(())
}
