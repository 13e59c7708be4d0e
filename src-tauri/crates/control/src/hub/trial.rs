//! Testing a server, trying a tool and searching, on the user's behalf. Each has a supervisor of its own, so
//! that what it starts stops with it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::{Context, Entry, Obstacle, OriginKind, Place};
use usher_downstream::{Client, Server, Supervisor, Unattended, refused_in, without_sandbox_note};
use usher_ledger::Tokenizer;
use usher_wire::{Outcome, Raw};

use super::event::Topic;
use super::fault::Fault;
use super::{Event, Hub};
use crate::agent::{self, Agent};
use crate::server_view::ServerView;
use crate::sign_in;

const TESTS_AT_ONCE: usize = 4;
/// A window cannot usefully show more of a result.
const LONGEST_ANSWER: usize = 200_000;
/// A search index is dropped this long after it was built.
const SEARCH_MEMORY: Duration = Duration::from_secs(120);

/// What the agent would get.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    text: String,
    is_error: bool,
    /// Whether `text` is only the start.
    is_cut: bool,
    tokens: u64,
    milliseconds: f64,
}

#[derive(Debug, Serialize, TS)]
pub struct TestResult {
    name: String,
    tools: usize,
    /// Completes "Server X …".
    problem: Option<String>,
}

/// Stops its servers when dropped.
pub(super) struct Trial {
    pub app: App,
    supervisor: Arc<Supervisor>,
    entry: Arc<Entry>,
}

impl Trial {
    fn of(ServerView { app, entry, .. }: ServerView) -> Self {
        Self { supervisor: Supervisor::new(&app), app, entry }
    }

    pub fn server(&self) -> Arc<Server> {
        Server::new(&self.supervisor, Arc::clone(&self.entry))
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        let supervisor = Arc::clone(&self.supervisor);
        tokio::spawn(async move { supervisor.shut_down().await });
    }
}

impl Hub {
    /// A fresh one, which also looks afresh for a keyring.
    pub(super) fn app_in(&self, project: Option<PathBuf>) -> App {
        self.app_as(None, project)
    }

    pub(super) fn app_as(&self, host: Option<String>, project: Option<PathBuf>) -> App {
        let mut context = Context { host, ..self.context().clone() };
        if let Some(project) = project {
            (context.cwd, context.project) = (project.clone(), project);
        }
        App::new(context, self.app.redactor.clone())
    }

    /// Also for a server that is paused or off: trying it is how the user decides to turn it on.
    pub(super) fn trial_of(&self, name: &str) -> Result<Trial, Fault> {
        Ok(Trial::of(self.view_of(name)?))
    }

    /// The same, under the rules of one host or project.
    fn trial_in(&self, name: &str, place: &Place) -> Result<Trial, Fault> {
        let view = self.view_of(name)?;
        let own = view.parts.last().map(|part| view.places_of(part));
        let folder = place.project.as_ref().and_then(|project| own?.folder(project));
        let app = self.app_as(place.host.clone(), folder);
        Ok(Trial::of(ServerView::find(&app, &self.catalog().reload(&app.context), name)?))
    }

    pub(super) async fn test(&self, names: Vec<String>) -> Result<Vec<TestResult>, Fault> {
        let each = stream::iter(names).map(|name| self.test_one(name)).buffered(TESTS_AT_ONCE);
        each.collect::<Vec<_>>().await.into_iter().collect()
    }

    async fn test_one(&self, name: String) -> Result<TestResult, Fault> {
        let trial = self.trial_of(&name)?;
        // That says nothing of how it fares in a host, so it must not mark the server as failing.
        if let Some(Obstacle::Unresolved(why)) = &trial.entry.obstacle
            && trial.entry.origin.kind != OriginKind::Team
        {
            return Err(Fault(format!(
                "{name} was not tested, since the app lacks its host's variables: {why}"
            )));
        }
        let client: Arc<dyn Client> = Unattended::new(&trial.app.context);
        let outcome = trial.server().index(&client).await;
        let tools = outcome.as_ref().map_or(0, |manifest| manifest.tools.len());
        let problem = outcome.err().map(|failure| failure.for_person());
        self.note_start(&trial, problem.clone());
        Ok(TestResult { name, tools, problem })
    }

    fn note_start(&self, trial: &Trial, problem: Option<String>) {
        self.live.lock().note_start(&trial.entry.server, problem);
        self.changed(Topic::Catalog);
    }

    pub(super) async fn sign_in(&self, name: &str) -> Result<sign_in::SignedIn, Fault> {
        let trial = self.trial_of(name)?;
        let signed_in = sign_in::login(&trial.app, name, |page| self.visit(page)).await?;
        self.note_start(&trial, signed_in.problem.clone());
        Ok(signed_in)
    }

    /// Opens a sign-in page. Only the browser's return ends the wait.
    pub(super) fn visit(&self, page: &str) -> std::future::Pending<String> {
        sign_in::open_in_browser(&self.context().env, page);
        self.emit(&Event::SignInPage { page: page.to_owned() });
        std::future::pending()
    }

    pub(super) async fn try_tool(
        &self,
        name: &str,
        place: &Place,
        tool: &str,
        arguments: String,
    ) -> Result<Answer, Fault> {
        let (trial, arguments) = (self.trial_in(name, place)?, Raw::parse(arguments)?);
        let user = Unattended::new(&trial.app.context);
        let started = Instant::now();
        let called =
            agent::try_tool(&trial.supervisor, Arc::clone(&trial.entry), tool, arguments, user).await;
        let outcome =
            called.map_err(|error| Fault(trial.app.redactor.redact(&error.to_string()).into_owned()))?;
        Ok(answer(&trial.app, outcome, started))
    }

    pub(super) async fn search(self: &Arc<Self>, query: &str, host: Option<String>) -> Answer {
        let known = self.searcher.lock().clone().filter(|(known, _)| *known == host);
        let agent = known.map_or_else(|| self.new_searcher(host), |(_, agent)| agent);
        let started = Instant::now();
        // The first search builds an index, while this thread carries the shared servers' calls.
        let query = query.to_owned();
        let found =
            usher_downstream::on_another_thread(async move { agent.search(&query, None).await }).await;
        answer(&self.app, found, started)
    }

    fn new_searcher(self: &Arc<Self>, host: Option<String>) -> Arc<Agent> {
        let supervisor = Supervisor::new(&self.app_as(host.clone(), None));
        let agent = Arc::new(Agent::new(&supervisor, Unattended::new(&supervisor.app.context)));
        *self.searcher.lock() = Some((host, Arc::clone(&agent)));
        let (hub, own) = (Arc::clone(self), Arc::downgrade(&agent));
        tokio::spawn(async move {
            tokio::time::sleep(SEARCH_MEMORY).await;
            hub.searcher.lock().take_if(|(_, agent)| Arc::as_ptr(agent) == own.as_ptr());
            supervisor.shut_down().await;
            hub.worked_hard.notify_one();
        });
        agent
    }
}

fn answer(app: &App, outcome: Outcome, started: Instant) -> Answer {
    let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
    let is_error = outcome.as_ref().map_or(true, |result| result.has("isError", "true"));
    let refused = refused_in(&outcome).filter(|_| is_error);
    let payload = outcome.unwrap_or_else(|error| error);
    let blocks = payload.get("content").and_then(|content| content.items()).unwrap_or_default();
    let texts = blocks.iter().filter_map(Raw::object).map(|block| match block.text("text") {
        Some(text) => text.into_owned(),
        None => format!("[{} content]", block.text("type").unwrap_or_default()),
    });
    let text = match (refused, payload.get("message").and_then(|it| Some(it.text()?.into_owned()))) {
        (Some(refused), message) => {
            let said = message.unwrap_or_else(|| texts.collect::<Vec<_>>().join("\n"));
            format!("{}\n{refused}", without_sandbox_note(&said))
        }
        _ if blocks.is_empty() => payload.to_string(),
        _ => texts.collect::<Vec<_>>().join("\n"),
    };
    let mut text = app.redactor.redact(&text).into_owned();
    let is_cut = text.len() > LONGEST_ANSWER;
    text.truncate(text.floor_char_boundary(LONGEST_ANSWER));
    Answer { tokens: Tokenizer::Cl100kBase.count(&text), text, is_error, is_cut, milliseconds }
}
