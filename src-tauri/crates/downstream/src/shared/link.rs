//! The relay's side: a transport that leads to the hub.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use usher_application::App;
use usher_catalog::{Entry, Process};
use usher_link::{Handler, HubConnection, Peer, Role};
use usher_wire::protocol::Era;
use usher_wire::{Message, Object, Outcome, Raw, code, error};

use super::launch::SharedLaunch;
use super::{ATTACH, ENDED, Ending, STDERR, Trouble};
use crate::inbox::{Inbox, request_id};
use crate::stdio::stderr::Stderr;
use crate::transport::Transport;
use crate::{Failure, Tool};

pub(crate) struct HubLink {
    hub: HubConnection,
    end: Arc<RelayEnd>,
    process_id: Option<u32>,
}

struct RelayEnd {
    inbox: Arc<Inbox>,
    stderr: Stderr,
    /// Our requests. Aborting one withdraws it at the hub.
    sent: Mutex<HashMap<u64, AbortHandle>>,
    /// The server's requests that wait for the host.
    asked: Mutex<HashMap<Raw, oneshot::Sender<Outcome>>>,
    last_question: AtomicU64,
}

/// `None` if the hub cannot be had, and the relay should run the server itself.
pub(crate) async fn open(
    app: &App,
    entry: &Entry,
    process: &Process,
    inbox: &Arc<Inbox>,
) -> Option<Result<HubLink, Failure>> {
    let attached = attach(app, entry, process, inbox).await;
    let unshared =
        |cause: &_| tracing::warn!("Server \"{}\" runs for this session alone: {cause}", entry.name());
    attached.inspect_err(unshared).ok()
}

async fn attach(
    app: &App,
    entry: &Entry,
    process: &Process,
    inbox: &Arc<Inbox>,
) -> Result<Result<HubLink, Failure>, Box<dyn std::error::Error + Send + Sync>> {
    let launch = Raw::of(&SharedLaunch::of(app, entry, process)?);
    let end = Arc::new(RelayEnd {
        inbox: Arc::clone(inbox),
        stderr: Stderr::new(entry.name(), app.redactor.clone()),
        sent: Mutex::default(),
        asked: Mutex::default(),
        last_question: AtomicU64::new(0),
    });
    let mut attempts = 0..3;
    let (hub, outcome) = loop {
        let hub = usher_link::connect_or_start(
            &app.context.home,
            &usher_catalog::release::program()?,
            Role::Guest,
            end.clone(),
        )
        .await?;
        match hub.peer.request_raw(ATTACH, launch.clone()).await {
            Some(outcome) => break (hub, outcome),
            // It was on its way out. Nothing has run yet, so the next one can be asked.
            None => attempts.next().ok_or(usher_link::Error::Closed)?,
        };
    };
    let process_id = match outcome {
        Ok(process_id) => process_id.decode()?,
        Err(error) => return Ok(Err(Trouble::within(&error).ok_or_else(|| error.to_string())?.failure)),
    };
    let (peer, inbox) = (hub.peer.clone(), Arc::clone(inbox));
    tokio::spawn(async move {
        peer.closed().await;
        answers_first().await;
        inbox.close(hub_gone());
    });
    Ok(Ok(HubLink { hub, end, process_id }))
}

/// An answer reaches the inbox through its request's task. Those that came before the end must do so before
/// the inbox closes.
async fn answers_first() {
    tokio::task::yield_now().await;
}

fn hub_gone() -> Failure {
    Failure::outcome_unknown(
        "was shared through Usher's hub, which has ended. The next call starts it again.",
    )
}

impl HubLink {
    fn request(&self, id: Raw, method: String, params: Raw) {
        let number = request_id(&id).unwrap_or_default();
        let (peer, end) = (self.hub.peer.clone(), Arc::clone(&self.end));
        let mut sent = self.end.sent.lock();
        let task = tokio::spawn(async move {
            let answer = peer.request_raw(&method, params).await;
            end.sent.lock().remove(&number);
            let Some(outcome) = answer else { return end.inbox.close(hub_gone()) };
            match outcome.as_ref().err().and_then(Trouble::within) {
                Some(Trouble { failure, is_final }) => {
                    end.inbox.fail(number, failure.clone());
                    // Whatever else is open may have run, whether or not this one did.
                    if is_final {
                        end.inbox.close(Failure { kind: crate::FailureKind::OutcomeUnknown, ..failure });
                    }
                }
                None => end.inbox.deliver(Message::Response { id, outcome }, None).await,
            }
        });
        sent.insert(number, task.abort_handle());
    }
}

impl Transport for HubLink {
    fn opens_with(&self) -> Era {
        Era::Legacy
    }

    fn send(&self, message: Message, _: Option<&Tool>) -> Result<(), Failure> {
        match message {
            Message::Request { id, method, params } => {
                self.request(id, method, params.unwrap_or(Raw::EMPTY_OBJECT))
            }
            Message::Response { id, outcome } => {
                drop(self.end.asked.lock().remove(&id).map(|asker| asker.send(outcome)))
            }
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let number = params.and_then(|params| request_id(&params.get("requestId")?));
                number.and_then(|number| self.end.sent.lock().remove(&number)).inspect(|task| task.abort());
            }
            // The rest tell of one client, and the server has many.
            Message::Notification { .. } => {}
        }
        Ok(())
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.hub.peer.close();
        std::future::ready(()).boxed()
    }

    fn process_id(&self) -> Option<u32> {
        self.process_id
    }

    fn stderr_mark(&self) -> u64 {
        self.end.stderr.mark()
    }

    fn stderr_since(&self, mark: u64) -> String {
        self.end.stderr.since(mark)
    }
}

/// Withdraws a server's question from the host when the hub no longer waits for it.
struct Asked(Arc<RelayEnd>, Raw);

impl Drop for Asked {
    fn drop(&mut self) {
        if self.0.asked.lock().remove(&self.1).is_some() {
            let params = Object::new().with("requestId", self.1.clone());
            self.0.inbox.notification("notifications/cancelled", Some(params.into()), None);
        }
    }
}

impl Handler for RelayEnd {
    fn request(self: Arc<Self>, _: &Peer, method: String, params: Raw) -> BoxFuture<'static, Outcome> {
        let id = Raw::of(&self.last_question.fetch_add(1, Ordering::Relaxed));
        let (sender, answer) = oneshot::channel();
        self.asked.lock().insert(id.clone(), sender);
        let asked = Asked(self, id.clone());
        async move {
            let params = Some(params).filter(|params| !params.is_null());
            asked.0.inbox.deliver(Message::Request { id, method, params }, None).await;
            answer.await.unwrap_or_else(|_| Err(error(code::INTERNAL, "the session ended")))
        }
        .boxed()
    }

    fn notification(&self, method: &str, params: Raw) {
        match (method, params) {
            (STDERR, text) => self.stderr.record(text.text().unwrap_or_default().as_bytes()),
            (ENDED, ending) => {
                let (ending, inbox) = (ending.decode(), Arc::clone(&self.inbox));
                tokio::spawn(async move {
                    answers_first().await;
                    match ending {
                        Ok(Ending::Idle) => inbox.rest(),
                        Ok(Ending::Failed(failure)) => inbox.close(failure),
                        Err(_) => inbox.close(hub_gone()),
                    }
                });
            }
            // A shared server cannot be held back for one host that is not reading.
            ("notifications/progress" | "notifications/message", _) if self.inbox.is_congested() => {}
            (_, params) => {
                self.inbox.notification(method, Some(params).filter(|params| !params.is_null()), None)
            }
        }
    }
}
