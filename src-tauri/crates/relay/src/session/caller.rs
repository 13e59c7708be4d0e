//! One request of the host, from its arrival to its answer.
//!
//! A modern host cannot be sent requests. When a server or a rule has a question for it, the request is
//! answered with `input_required` and parked while the work goes on; the host's retry takes it up again.
//! The server therefore sees one call, however many rounds the host makes.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use usher_downstream::Client;
use usher_wire::protocol::{Era, Identity, meta};
use usher_wire::{Message, Object, Outbox, Outcome, Raw, code, error};

use super::host::{Host, unsupported};

/// Tells our `requestState` from a server's.
pub(super) const TICKET_PREFIX: &str = "usher-parked:";
/// How long a parked request waits for its retry before it is cancelled.
const PARKING_TIME: Duration = Duration::from_secs(10 * 60);

const COMPLETE: &str = r#""resultType":"complete""#;
/// Lists change with the catalog, and a legacy server says nothing of how long a resource keeps.
const COMPLETE_UNCACHED: &str = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;

pub(super) struct Caller {
    host: Arc<Host>,
    /// Whether the method allows `input_required`.
    pub can_park: bool,
    /// What a modern host needs in a result that lacks it.
    modern_members: &'static str,
    state: Mutex<State>,
}

struct State {
    identity: Arc<Identity>,
    /// The request to answer. `None` while parked, and at the end.
    reply_to: Option<Raw>,
    progress_token: Option<Raw>,
    task: Option<AbortHandle>,
    expiry: Option<AbortHandle>,
    questions: Vec<Question>,
    questions_asked: usize,
    /// The answer, from when the work ends until it can be sent.
    outcome: Option<Outcome>,
    is_working: bool,
}

struct Question {
    key: String,
    request: Raw,
    answer: oneshot::Sender<Raw>,
    was_sent: bool,
}

impl Caller {
    pub fn open(
        host: &Arc<Host>,
        id: Raw,
        method: &str,
        identity: Arc<Identity>,
        members: &Object,
    ) -> Arc<Self> {
        let is_cacheable =
            method.ends_with("/list") || matches!(method, "resources/read" | "server/discover");
        let id = id.detached();
        let state = State {
            identity,
            reply_to: Some(id.clone()),
            progress_token: members.get(meta::PROGRESS_TOKEN).map(Raw::detached),
            task: None,
            expiry: None,
            questions: Vec::new(),
            questions_asked: 0,
            outcome: None,
            is_working: true,
        };
        let caller = Arc::new(Self {
            host: Arc::clone(host),
            can_park: matches!(method, "tools/call" | "prompts/get" | "resources/read"),
            modern_members: if is_cacheable { COMPLETE_UNCACHED } else { COMPLETE },
            state: Mutex::new(state),
        });
        host.open.lock().insert(id, Arc::clone(&caller));
        caller
    }

    pub fn set_task(&self, task: AbortHandle) {
        let mut state = self.state.lock();
        state.task = state.is_working.then_some(task);
    }

    /// Ends the work, which cancels it at the server, and sends no answer.
    pub fn abandon(&self) {
        let mut state = self.state.lock();
        state.task.take().into_iter().chain(state.expiry.take()).for_each(|task| task.abort());
        (state.reply_to, state.outcome, state.is_working) = (None, None, false);
        state.questions.clear();
    }

    pub fn finish(self: &Arc<Self>, outcome: Outcome) {
        let mut state = self.state.lock();
        if let (Ok(result), Some(token), Era::Legacy) =
            (&outcome, &state.progress_token, state.identity.era())
            && result.get("task").is_some()
        {
            self.host.follow_task(token.clone());
        }
        (state.outcome, state.task, state.is_working) = (Some(outcome), None, false);
        self.advance(&mut state);
    }

    /// Continues as the host's retry, which has the answers.
    pub fn resume(self: &Arc<Self>, id: Raw, identity: Arc<Identity>, params: &Object, members: &Object) {
        let id = id.detached();
        self.host.open.lock().insert(id.clone(), Arc::clone(self));
        let mut state = self.state.lock();
        state.expiry.take().into_iter().for_each(|expiry| expiry.abort());
        (state.reply_to, state.identity) = (Some(id), identity);
        state.progress_token = members.get(meta::PROGRESS_TOKEN).map(Raw::detached);
        let answers = params.object("inputResponses");
        for question in std::mem::take(&mut state.questions) {
            match answers.get(&question.key).filter(|_| question.was_sent) {
                Some(answer) => drop(question.answer.send(answer.clone())),
                None => state.questions.push(question),
            }
        }
        self.advance(&mut state);
    }

    /// Answers the host if there is a request to answer and something to say.
    fn advance(self: &Arc<Self>, state: &mut State) {
        // A question outlives this request's own work, since it may be for another call to the same server.
        state.questions.retain(|question| !question.answer.is_closed());
        let has_news = !state.questions.is_empty() || state.outcome.is_some();
        let Some(id) = state.reply_to.take_if(|_| has_news) else { return };
        self.host.open.lock().remove(&id);
        let outcome = match state.outcome.take_if(|_| state.questions.is_empty()) {
            Some(outcome) => outcome,
            None => Ok(self.park(state)),
        };
        let (outcome, added) = match (outcome, state.identity.era()) {
            (Ok(result), Era::Modern) if result.get("resultType").is_none() => {
                (Ok(result), self.modern_members)
            }
            (Err(error), Era::Modern) => (Err(crate::eras::error_for_modern(error)), ""),
            (outcome, _) => (outcome, ""),
        };
        self.host.respond(id, outcome, added);
    }

    /// The `input_required` result for the open questions.
    fn park(self: &Arc<Self>, state: &mut State) -> Raw {
        let mut requests = Object::new();
        for question in &mut state.questions {
            question.was_sent = true;
            requests.push(&question.key, question.request.clone());
        }
        // Each `RandomState` has secret keys of its own, so a ticket is neither repeated nor guessed.
        let ticket = format!("{TICKET_PREFIX}{:016x}", RandomState::new().hash_one(state.questions_asked));
        self.host.parked.lock().insert(ticket.clone(), Arc::clone(self));
        let result = Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", requests)
            .with("requestState", ticket.as_str());
        let host = Arc::clone(&self.host);
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(PARKING_TIME).await;
            let expired = host.parked.lock().remove(&ticket);
            expired.into_iter().for_each(|caller| caller.abandon());
        });
        state.expiry = Some(expiry.abort_handle());
        result.into()
    }
}

/// A server keeps its first caller for whatever belongs to no request, so a finished one hands on to the
/// session.
impl Client for Caller {
    fn may_be_many(&self) -> bool {
        self.host.may_be_many()
    }

    fn identity(&self) -> Arc<Identity> {
        Arc::clone(&self.state.lock().identity)
    }

    fn notify(&self, server: &str, method: &str, params: Option<Raw>) {
        let state = self.state.lock();
        match (method, params) {
            ("notifications/message", Some(params)) if state.reply_to.is_some() => {
                self.host.log(state.reply_to.as_ref(), &state.identity, params)
            }
            ("notifications/progress", Some(params)) if state.reply_to.is_some() => {
                let Some(token) = &state.progress_token else { return };
                // A retry has a token of its own, and the server still uses the first.
                let is_retry = state.questions_asked > 0;
                if is_retry || params.get(meta::PROGRESS_TOKEN).is_some_and(|given| given.means(token)) {
                    let params =
                        params.object().unwrap_or_default().with(meta::PROGRESS_TOKEN, token.clone());
                    self.host.send(state.reply_to.as_ref(), Message::notification(method, params.to_raw()));
                }
            }
            (_, params) => self.host.notify(server, method, params),
        }
    }

    fn ask(
        self: Arc<Self>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        let mut state = self.state.lock();
        if state.identity.era() == Era::Legacy || !self.can_park || !state.is_working {
            return Arc::clone(&self.host).ask_during(state.reply_to.clone(), server, method, params);
        }
        if !state.identity.answers(&method) {
            return std::future::ready(Err(unsupported(&method))).boxed();
        }
        let request =
            Object::new().with("method", method.as_str()).with("params", params.unwrap_or(Raw::EMPTY_OBJECT));
        let (answer, answered) = oneshot::channel();
        state.questions_asked += 1;
        let key = format!("question-{}", state.questions_asked);
        state.questions.push(Question { key, request: request.into(), answer, was_sent: false });
        drop(state);
        async move {
            // Questions asked together go to the host together.
            tokio::task::yield_now().await;
            self.advance(&mut self.state.lock());
            answered.await.map_err(|_| error(code::INTERNAL, "the host did not answer"))
        }
        .boxed()
    }

    fn outbox(&self) -> Option<&Outbox> {
        Some(&self.host.outbox)
    }
}
