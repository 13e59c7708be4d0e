//! Remote servers: streamable HTTP in both eras, and the older HTTP with server-sent events.
//!
//! Each message travels in a task of its own, so one slow answer delays no other.

mod cookies;
mod endpoint;
mod events;
mod link;
pub mod mirror;
mod session;
mod sse;
mod streams;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response, StatusCode};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use usher_application::App;
use usher_catalog::{Entry, Remote};
use usher_secrets::Redactor;
use usher_wire::Message;
use usher_wire::protocol::Era;

use self::endpoint::Endpoint;
use self::link::{Link, Outgoing};
use self::mirror::Mirrored;
use crate::inbox::{Inbox, request_id};
use crate::oauth::Account;
use crate::transport::Transport;
use crate::{Failure, Tool};

const MAX_MESSAGE_BYTES: usize = usher_wire::MAX_LINE_MIB << 20;
const MAX_IN_FLIGHT: usize = 4096;
/// How long a closing link waits to say goodbye.
const FAREWELL: Duration = Duration::from_secs(1);
/// How long it waits for a token that the provider has already issued.
const RENEWAL: Duration = Duration::from_secs(10);
const EXCERPT_CHARS: usize = 300;

pub(crate) struct Http {
    link: Arc<Link>,
    opens_with: Era,
    /// Ends the task of each open request.
    requests: Arc<Mutex<HashMap<u64, CancellationToken>>>,
    /// Cancelled once `notifications/initialized` has been sent, which later messages must not overtake.
    initialized: Mutex<Option<CancellationToken>>,
}

pub(crate) fn open(app: &App, entry: &Entry, remote: &Remote, inbox: Arc<Inbox>) -> Result<Http, Failure> {
    let mut account = Account::new(app, entry, remote)?;
    account.given = inbox.given.clone();
    let endpoint = Endpoint::new(account, &remote.headers)?;
    let prefers_sse = remote.transport == Some(usher_catalog::Transport::Sse);
    // The server meets the era that it would have met without Usher.
    let opens_with = if prefers_sse { Era::Legacy } else { inbox.starter_era() };
    let link = Arc::new(Link::new(endpoint, inbox, prefers_sse));
    Ok(Http { link, opens_with, requests: Arc::default(), initialized: Mutex::default() })
}

impl Transport for Http {
    fn opens_with(&self) -> Era {
        self.opens_with
    }

    fn send(&self, message: Message, tool: Option<&Tool>) -> Result<(), Failure> {
        let link = Arc::clone(&self.link);
        if link.tasks.len() >= MAX_IN_FLIGHT {
            return Err(Failure::not_sent(format!(
                "already has {MAX_IN_FLIGHT} messages under way. Try again."
            )));
        }
        let outgoing = Outgoing::new(&message, tool);
        if let Message::Notification { method, params: Some(params) } = &message
            && method == "notifications/cancelled"
        {
            let id = params.get("requestId").as_ref().and_then(request_id);
            id.and_then(|id| self.requests.lock().remove(&id)).inspect(|request| request.cancel());
            // Since 2026-07-28, closing the request's stream is the whole of a cancellation.
            if link.session().is_none() {
                return Ok(());
            }
        }
        let turn = self.initialized.lock().clone();
        let opens_gate = (outgoing.method == "notifications/initialized")
            .then(|| self.initialized.lock().insert(CancellationToken::new()).clone().drop_guard());
        let (cancel, requests) = (CancellationToken::new(), Arc::clone(&self.requests));
        if let Some(id) = outgoing.id {
            requests.lock().insert(id, cancel.clone());
        }
        self.link.spawn(async move {
            let _opens_gate = opens_gate;
            if let Some(turn) = turn {
                turn.cancelled().await;
            }
            cancel.run_until_cancelled(link.carry(&outgoing)).await;
            outgoing.id.and_then(|id| requests.lock().remove(&id));
        });
        Ok(())
    }

    fn objection_to(&self, tool: &Tool) -> Option<String> {
        Mirrored::of(tool.input_schema()).err()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        async {
            self.link.stop.cancel();
            let _ = timeout(FAREWELL, self.link.end_session()).await;
            let _ = timeout(RENEWAL, self.link.endpoint.tokens.settle()).await;
        }
        .boxed()
    }
}

/// What the server answers to a stranger: its `WWW-Authenticate`, if it wants a sign-in.
pub(crate) async fn challenge(account: &Account, remote: &Remote) -> Result<Option<String>, Failure> {
    let endpoint = Endpoint::new(account.clone(), &remote.headers)?;
    if endpoint.has_own_authorization() {
        return Err(Failure::needs_user(
            "gets its `Authorization` header from the catalog. Remove that header to sign in instead.",
        ));
    }
    let request = match remote.transport {
        Some(usher_catalog::Transport::Sse) => endpoint.request(Method::GET),
        _ => endpoint.post(&Outgoing::own("ping")),
    };
    let response = timeout(Duration::from_secs(30), endpoint.follow(&request, None)).await;
    let response = response.unwrap_or_else(|_| Err(Failure::not_sent("did not answer. Check its `url`.")))?;
    let wants_sign_in = response.status() == StatusCode::UNAUTHORIZED;
    Ok(wants_sign_in.then(|| endpoint::challenge(&response).unwrap_or_default()))
}

pub(crate) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.and_then(|kind| kind.split(';').next())
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}

/// The start of a server's text, on one line. Secrets go first, so that the cut cannot leave half of one.
pub(crate) fn excerpt(text: &[u8], redactor: &Redactor) -> String {
    let text = String::from_utf8_lossy(text);
    let text = redactor.redact(&text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(EXCERPT_CHARS).collect()
}
