//! Starts servers that are in no catalog yet, with secrets that are in no store yet.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use usher_application::App;
use usher_catalog::trust::Trust;
use usher_catalog::{Context, Entry, Origin, OriginKind};
use usher_downstream::{Client, Failure, FailureKind, Server, Supervisor, Unattended};
use usher_hosts::{Findings, Plan, Reason, ReasonKind, Trial};

use crate::packages::{self, Locking};

/// Many start with a download, and too many at once would make sound ones time out.
const AT_ONCE: usize = 6;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The server's name in the catalog.
    pub name: String,
    /// The entries of the plan that it stands for.
    pub ids: Vec<String>,
    /// How many servers are being tried in all.
    pub total: usize,
    pub state: TrialState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase", tag = "kind")]
pub enum TrialState {
    Starting,
    /// Its packages are being locked and installed.
    Installing,
    /// With a sentence on its packages, if it has a launcher.
    Connected {
        tools: usize,
        packages: Option<String>,
    },
    Failed {
        reason: Reason,
    },
}

/// An app and an entry as the relay will have them, so that the manifest is cached for it.
pub fn stage(app: &App, plan: &Plan, trust: &Trust, trial: &Trial) -> (App, Arc<Entry>) {
    let folder = trial.project.clone().unwrap_or_else(|| app.context.project.clone());
    let context = Context::new(app.context.home.clone(), app.context.env.clone(), folder);
    let kind = if plan.catalog == context.home.catalog() { OriginKind::User } else { OriginKind::Project };
    let origin = Arc::new(Origin::new(kind, plan.catalog.clone()));
    let mut entry = Entry::new(trial.server.clone(), Arc::clone(&origin), &context);
    entry.id = trust.id_once_added(&origin, &trial.server);
    let own = App::new(context, app.redactor.clone()).with_unsaved_secrets(trial.secrets.clone());
    (own, Arc::new(entry))
}

pub async fn run(app: &App, plan: &Plan, trials: Vec<Trial>, progress: impl Fn(Progress)) -> Findings {
    let (total, progress) = (trials.len(), &progress);
    let trust = &Trust::load(&app.context.home).unwrap_or_default();
    let each = stream::iter(trials).map(|trial| async move {
        let report = |state| {
            progress(Progress { name: trial.server.name.clone(), ids: trial.ids.clone(), total, state })
        };
        report(TrialState::Starting);
        let (own, entry) = stage(app, plan, trust, &trial);
        let client: Arc<dyn Client> = Unattended::new(&own.context);
        let supervisor = Supervisor::new(&own);
        // A project's lock is committed, so it is made only when asked for.
        let locking = match entry.origin.kind {
            OriginKind::User => packages::lock_new(&own, &entry, || report(TrialState::Installing)).await,
            _ => None,
        };
        let (packages, started) = locking.map(|Locking { report, started }| (report.text, started)).unzip();
        let started = match started.flatten() {
            Some(started) => started,
            None => Server::new(&supervisor, Arc::clone(&entry)).index(&client).await,
        };
        let outcome = match started {
            Ok(manifest) => {
                report(TrialState::Connected { tools: manifest.tools.len(), packages });
                Ok(manifest.summarize(entry.name(), |tool| entry.rules.shows(tool)))
            }
            Err(failure) => {
                let reason = explain(&own, &entry, failure).await;
                report(TrialState::Failed { reason: reason.clone() });
                Err(reason)
            }
        };
        supervisor.shut_down().await;
        (trial.ids, outcome)
    });
    let mut findings = Findings::default();
    for (ids, outcome) in each.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
        let ids = ids.into_iter();
        match outcome {
            Ok(summary) => {
                findings.summaries.extend(ids.filter(|_| !summary.is_empty()).map(|id| (id, summary.clone())))
            }
            Err(reason) => findings.held_back.extend(ids.map(|id| (id, reason.clone()))),
        }
    }
    findings
}

async fn explain(app: &App, entry: &Arc<Entry>, failure: Failure) -> Reason {
    if failure.kind == FailureKind::NeedsUser && crate::sign_in::can_help(app, entry).await {
        return Reason::new(
            ReasonKind::NeedsLogin,
            "it needs you to sign in, which `usher import` offers when run without --yes",
        );
    }
    Reason::new(ReasonKind::Failed, format!("it {}", failure.for_person()))
}
