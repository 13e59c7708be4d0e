//! Matches what a server sends with the requests that wait for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::Instant;
use usher_secrets::Redactor;
use usher_wire::protocol::{Era, meta};
use usher_wire::{Message, Outcome, Raw, code, error};

use crate::handshake::message_of;
use crate::listing::Lists;
use crate::patience::within;
use crate::{Client, Failure, redaction};

/// How many of a server's own requests may be open at once.
const MAX_QUESTIONS: usize = 256;
/// How long a proper answer may still take after an error that names no request.
const DOUBT: Duration = Duration::from_secs(2);
/// How long a server may still be at work on a call that was withdrawn.
pub(crate) const ABANDONED_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Pending {
    pub reply: oneshot::Sender<Result<Outcome, Failure>>,
    /// `None` for a request of our own.
    pub caller: Option<Arc<dyn Client>>,
    pub progress_token: Option<Raw>,
    pub last_heard: Instant,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    pending: BTreeMap<u64, Pending>,
    questions: HashMap<Raw, AbortHandle>,
    /// How many questions of our own are before the user on the server's behalf.
    own_questions: usize,
    stale: Lists,
    is_resting: bool,
    /// The id of the last request before a notification or an answer of ours, until the server has answered a
    /// later one. Careless servers reply to those with an error that has no id.
    aside_after: Option<u64>,
    /// Whether an error without an id is waiting to be matched.
    is_in_doubt: bool,
    last_abandoned: Option<Instant>,
}

/// Where a transport hands in what it receives.
pub struct Inbox {
    pub(crate) server: String,
    /// Gets whatever belongs to no request.
    starter: Arc<dyn Client>,
    /// Every secret that this process knows, which is taken out of failures.
    redactor: Redactor,
    /// The secrets that this server was given, which are taken out of all that it says.
    pub(crate) given: Redactor,
    table: Mutex<Table>,
    /// Our answers to the server's requests, on their way to the transport.
    answers: mpsc::Sender<Message>,
    /// How many of the server's requests are open, and whether it ever made one.
    questions: watch::Sender<(usize, bool)>,
    lists_changed: Notify,
    closed: watch::Sender<Option<(Instant, Failure)>>,
}

impl Inbox {
    pub(crate) fn new(
        server: &str,
        starter: Arc<dyn Client>,
        redactor: Redactor,
    ) -> (Arc<Self>, mpsc::Receiver<Message>) {
        let (answers, to_send) = mpsc::channel(MAX_QUESTIONS);
        let inbox = Self {
            server: server.to_owned(),
            starter,
            redactor,
            given: Redactor::default(),
            table: Mutex::default(),
            answers,
            questions: watch::Sender::default(),
            lists_changed: Notify::new(),
            closed: watch::Sender::default(),
        };
        (Arc::new(inbox), to_send)
    }

    /// Takes one message. `cause` is the request that it arrived for, where the transport can tell.
    /// This waits while the host is not reading, which in turn holds the server back.
    pub async fn deliver(self: &Arc<Self>, message: Message, cause: Option<u64>) {
        match message {
            Message::Response { id, outcome } => match request_id(&id).or(cause) {
                Some(id) => {
                    let outcome = redaction::of_outcome(&self.redactor, outcome);
                    self.settle(id, Ok(outcome.map(|result| redaction::of_result(&self.given, result))));
                }
                None => match redaction::of_outcome(&self.redactor, outcome) {
                    Err(error) => self.match_stray_error(message_of(&error)),
                    Ok(_) => tracing::debug!(server = self.server, "ignored a response to no request"),
                },
            },
            Message::Notification { method, params } => self.notification(
                &method,
                params.map(|params| {
                    redaction::of_result(&self.given, redaction::of_report(&self.redactor, params))
                }),
                cause,
            ),
            Message::Request { id, method, params } => {
                // Of a server's requests, only this one is read by a model.
                let is_sampling = method == "sampling/createMessage";
                let params =
                    params.map(
                        |params| if is_sampling { redaction::of_result(&self.given, params) } else { params },
                    );
                self.question(id.detached(), method, params, cause).await
            }
        }
        if let Some(outbox) = self.starter.outbox() {
            outbox.has_room().await;
        }
    }

    /// Fails one request. The link stays open.
    pub fn fail(&self, id: u64, failure: Failure) {
        self.settle(id, Err(failure));
    }

    /// Fails every request, now and later. The next request to this server opens a new link.
    pub fn close(&self, failure: Failure) {
        let mut table = self.table.lock();
        self.closed.send_if_modified(|closed| {
            closed.is_none() && closed.replace((Instant::now(), failure.clone())).is_none()
        });
        table.questions.drain().for_each(|(_, question)| question.abort());
        for pending in std::mem::take(&mut table.pending).into_values() {
            let _ = pending.reply.send(Err(failure.clone()));
        }
    }

    pub(crate) fn starter_era(&self) -> Era {
        self.starter.identity().era()
    }

    /// Says something of our own to the user, in the host's log.
    pub(crate) fn warn(&self, text: &str) {
        tracing::warn!("{text}");
        let params = serde_json::json!({"level": "warning", "logger": "usher", "data": text});
        self.starter.notify(&self.server, "notifications/message", Some(params.into()));
    }

    /// Closes the link because the server was stopped for want of use, which is no failure.
    pub(crate) fn rest(&self) {
        self.table.lock().is_resting = true;
        self.close(Failure::not_sent("was stopped just now for being idle. Try again."));
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.table.lock().is_resting
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.starter.outbox().is_some_and(|outbox| outbox.is_congested())
    }

    /// When and why the link closed.
    pub(crate) fn closure(&self) -> Option<(Instant, Failure)> {
        self.closed.borrow().clone()
    }

    pub async fn closed(&self) {
        let _ = self.closed.subscribe().wait_for(Option::is_some).await;
    }

    pub(crate) fn register(&self, pending: Pending) -> Result<u64, Failure> {
        let mut table = self.table.lock();
        if let Some((_, failure)) = self.closure() {
            return Err(failure.before_sending());
        }
        table.last_id += 1;
        let id = table.last_id;
        table.pending.insert(id, pending);
        Ok(id)
    }

    /// Stops waiting for a request, and says whether it was still open.
    pub(crate) fn forget(&self, id: u64) -> bool {
        let mut table = self.table.lock();
        let Some(pending) = table.pending.remove(&id) else { return false };
        if pending.caller.is_some() {
            table.last_abandoned = Some(Instant::now());
        }
        true
    }

    /// When the server last showed that it is working on a request. Time that it spends waiting for
    /// the user's answer does not count against it.
    pub(crate) fn last_heard(&self, id: u64) -> Instant {
        let table = self.table.lock();
        let is_waiting = !table.questions.is_empty() || table.own_questions > 0;
        let pending = table.pending.get(&id).filter(|pending| pending.caller.is_none() || !is_waiting);
        pending.map_or_else(Instant::now, |pending| pending.last_heard)
    }

    /// The time that this takes counts against no call. It is dropped only with the server.
    pub(crate) async fn with_clocks_stopped<T>(&self, question: impl Future<Output = T>) -> T {
        self.table.lock().own_questions += 1;
        let answer = question.await;
        let mut table = self.table.lock();
        table.own_questions -= 1;
        table.pending.values_mut().for_each(|pending| pending.last_heard = Instant::now());
        answer
    }

    /// The last of the open requests that are a client's.
    pub(crate) fn newest_call(&self) -> Option<(u64, Arc<dyn Client>)> {
        self.table.lock().pending.iter().rev().find_map(|(id, pending)| Some((*id, pending.caller.clone()?)))
    }

    pub(crate) fn is_open(&self, id: u64) -> bool {
        self.table.lock().pending.contains_key(&id)
    }

    /// Waits until the server has no open request of its own, and says whether it ever made one.
    pub(crate) async fn questions_answered(&self) -> bool {
        self.questions.subscribe().wait_for(|(open, _)| *open == 0).await.is_ok_and(|state| state.1)
    }

    /// For when announcements may have been missed.
    pub(crate) fn lists_may_have_changed(&self) {
        self.table.lock().stale = Lists { tools: true, prompts: true, resources: true };
        self.lists_changed.notify_one();
    }

    /// Waits until the server announces that lists changed, and says which.
    pub(crate) async fn stale_lists(&self) -> Lists {
        self.lists_changed.notified().await;
        std::mem::take(&mut self.table.lock().stale)
    }

    fn settle(&self, id: u64, result: Result<Outcome, Failure>) {
        // An unknown id is a second answer, or one to a cancelled request.
        let mut table = self.table.lock();
        table.aside_after.take_if(|earlier| *earlier < id);
        if let Some(pending) = table.pending.remove(&id) {
            let _ = pending.reply.send(result);
        }
    }

    /// Call this when the server is sent anything that is not a request.
    pub(crate) fn note_aside(&self) {
        let mut table = self.table.lock();
        table.aside_after = Some(table.last_id);
    }

    /// Hosts wait out their timeout for a request whose error has no id. Here it fails as soon as it is the only
    /// one that the error can be about.
    fn match_stray_error(self: &Arc<Self>, message: String) {
        tracing::warn!(server = self.server, "sent an error that names no request: {message}");
        let mut table = self.table.lock();
        if table.aside_after.is_some() || table.is_in_doubt || table.pending.is_empty() {
            return;
        }
        table.is_in_doubt = true;
        let (inbox, newest, came) = (Arc::clone(self), table.last_id, Instant::now());
        tokio::spawn(async move {
            within(DOUBT, inbox.closed()).await;
            let mut table = inbox.table.lock();
            table.is_in_doubt = false;
            let mut open = table.pending.range(..=newest);
            if let (Some((&id, only)), None) = (open.next(), open.next())
                && only.caller.is_some()
                && only.last_heard <= came
                && table.questions.is_empty()
            {
                drop(table);
                let words = format!("sent an error that names no request, and no answer: {message}.");
                inbox.fail(id, Failure::outcome_unknown(words));
            }
        });
    }

    /// Over stdio nothing ties a message to a request, so the newest one is the best guess. `None` where a wrong
    /// guess could reach another client.
    fn client_for(&self, cause: Option<u64>) -> Option<Arc<dyn Client>> {
        let table = self.table.lock();
        if let Some(known) = cause.and_then(|id| table.pending.get(&id)?.caller.clone()) {
            return Some(known);
        }
        let mut callers = table.pending.values().rev().filter_map(|pending| pending.caller.as_ref());
        let newest = callers.next().unwrap_or(&self.starter);
        let is_unsure = cause.is_some()
            || callers.next().is_some()
            || table.last_abandoned.is_some_and(|at| at.elapsed() < ABANDONED_TIME);
        if is_unsure && newest.may_be_many() { None } else { Some(Arc::clone(newest)) }
    }

    pub(crate) fn notification(&self, method: &str, params: Option<Raw>, cause: Option<u64>) {
        let member = |key| params.as_ref().and_then(|params| params.get(key));
        if let Some(lists) = Lists::announced_by(method) {
            self.table.lock().stale.add(lists);
            return self.lists_changed.notify_one();
        }
        let client = match method {
            "notifications/subscriptions/acknowledged" => return,
            "notifications/cancelled" => {
                return member("requestId").iter().for_each(|id| self.end_question(id));
            }
            "notifications/message" => match self.client_for(cause) {
                None => return,
                client => client,
            },
            "notifications/progress" => self.progressed(member(meta::PROGRESS_TOKEN)),
            _ => None,
        };
        client.as_ref().unwrap_or(&self.starter).notify(&self.server, method, params);
    }

    fn progressed(&self, token: Option<Raw>) -> Option<Arc<dyn Client>> {
        let token = token?;
        let is_same = |ours: &Raw| ours.means(&token);
        let mut table = self.table.lock();
        let pending = table
            .pending
            .values_mut()
            .find(|pending| pending.progress_token.as_ref().is_some_and(is_same))?;
        pending.last_heard = Instant::now();
        pending.caller.clone()
    }

    async fn question(self: &Arc<Self>, id: Raw, method: String, params: Option<Raw>, cause: Option<u64>) {
        // Roots are the same for all of a session's calls.
        let client =
            self.client_for(cause).or_else(|| (method == "roots/list").then(|| Arc::clone(&self.starter)));
        let at_once = if method == "ping" {
            Ok(Raw::EMPTY_OBJECT)
        } else if self.table.lock().questions.len() >= MAX_QUESTIONS {
            Err(error(code::INTERNAL, format!("more than {MAX_QUESTIONS} requests are open")))
        } else if let Some(client) = client {
            let answer = client.ask(&self.server, method, params.map(|params| params.detached()));
            let (inbox, key) = (Arc::clone(self), id.clone());
            let mut table = self.table.lock();
            let task = tokio::spawn(async move {
                let outcome = answer.await;
                inbox.note_aside();
                let _ = inbox.answers.send(Message::Response { id: id.clone(), outcome }).await;
                inbox.end_question(&id);
            });
            // One that reuses an id would otherwise get past the limit.
            table.questions.insert(key, task.abort_handle()).inspect(|earlier| earlier.abort());
            self.questions.send_replace((table.questions.len(), true));
            return;
        } else {
            Err(error(code::INTERNAL, "several calls are open, and it is not known whose client to ask"))
        };
        self.note_aside();
        let _ = self.answers.send(Message::Response { id, outcome: at_once }).await;
    }

    fn end_question(&self, id: &Raw) {
        let mut table = self.table.lock();
        let Some(question) = table.questions.remove(id) else { return };
        question.abort();
        let callers = table.pending.values_mut().filter(|pending| pending.caller.is_some());
        callers.for_each(|pending| pending.last_heard = Instant::now());
        self.questions.send_replace((table.questions.len(), true));
    }
}

/// Our ids are whole numbers. Some servers send them back as strings.
pub(crate) fn request_id(id: &Raw) -> Option<u64> {
    id.as_str().trim_matches('"').parse().ok()
}
