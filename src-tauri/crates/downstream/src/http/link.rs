//! Posts one message, and makes sense of the HTTP answer.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Response, StatusCode};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_net::read_body;
use usher_wire::protocol::{MODERN, meta};
use usher_wire::{Message, Raw, code, error};

use super::endpoint::Endpoint;
use super::mirror::{self, Mirrored};
use super::session::{PROTOCOL_VERSION, RemoteSession, Setup};
use super::streams::Reader;
use super::{excerpt, sse};
use crate::inbox::{Inbox, request_id};
use crate::{Failure, FailureKind, Tool};

const HEADER_MISMATCH: i64 = -32020;
const MAX_ERROR_BYTES: usize = 1 << 20;

/// A message, ready to be posted.
#[derive(Clone)]
pub(super) struct Outgoing {
    /// Set for a request.
    pub id: Option<u64>,
    /// Empty for a response.
    pub method: String,
    /// The resource that it is about.
    pub uri: Option<String>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Outgoing {
    pub fn new(message: &Message, tool: Option<&Tool>) -> Self {
        let (id, method, params) = match message {
            Message::Request { id, method, params } => (request_id(id), method.as_str(), params.as_ref()),
            Message::Notification { method, params } => (None, method.as_str(), params.as_ref()),
            Message::Response { .. } => (None, "", None),
        };
        let params = params.and_then(Raw::object).unwrap_or_default();
        let mut headers = HeaderMap::new();
        if params.object("_meta").get(meta::VERSION).is_some() {
            headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(MODERN));
        }
        if !method.is_empty() {
            mirror::standard(method, &params, &mut headers);
        }
        if let (Some(tool), Some(arguments)) = (tool, params.get("arguments")) {
            Mirrored::of(tool.input_schema()).unwrap_or_default().apply(arguments, &mut headers);
        }
        let uri = params.text("uri").map(String::from);
        Self { id, method: method.to_owned(), uri, headers, body: message.encode().into() }
    }

    /// A request of the transport's own. The connection's ids start at 1.
    pub fn own(method: &str) -> Self {
        Self::new(&Message::Request { id: Raw::of(&0), method: method.to_owned(), params: None }, None)
    }

    pub fn is_handshake(&self) -> bool {
        matches!(&*self.method, "initialize" | "server/discover")
    }

    /// Whether the protocol itself says that it changes nothing. A tool's own hints are not trusted for this.
    pub fn is_repeatable(&self) -> bool {
        self.is_handshake()
            || self.method.ends_with("/list")
            || matches!(&*self.method, "ping" | "resources/read")
    }
}

/// An HTTP error, with its body read.
pub(super) struct Refusal {
    pub status: StatusCode,
    body: Bytes,
    /// The JSON-RPC error in the body, and whether it names a request.
    error: Option<(Raw, bool)>,
}

impl Refusal {
    pub async fn read(response: Response) -> Self {
        let status = response.status();
        let body = Bytes::from(read_body(response, MAX_ERROR_BYTES).await.ok().flatten().unwrap_or_default());
        let error = match Message::parse(body.clone()).next() {
            Some(Ok(Message::Response { id, outcome: Err(error) })) if code::of(&error).is_some() => {
                Some((error, request_id(&id).is_some()))
            }
            _ => None,
        };
        Self { status, body, error }
    }

    /// Whether the server read the request and answered it, rather than its HTTP layer turning it away.
    pub fn is_answer(&self) -> bool {
        self.error.as_ref().is_some_and(|(_, names_request)| *names_request)
    }

    pub fn describe(&self, endpoint: &Endpoint) -> String {
        let is_page = self.body.trim_ascii_start().starts_with(b"<");
        match excerpt(&self.body, &endpoint.tokens.account.redactor) {
            _ if matches!(self.status.as_u16(), 404 | 405) && self.error.is_none() => {
                format!("HTTP {}, so check its `url`", self.status)
            }
            text if text.is_empty() || is_page => format!("HTTP {}", self.status),
            text => format!("HTTP {}: {text}", self.status),
        }
    }

    pub fn failure(&self, endpoint: &Endpoint) -> Failure {
        let message = format!("answered {}.", self.describe(endpoint));
        let did_not_run = self.status.is_client_error() && !matches!(self.status.as_u16(), 408 | 424 | 499);
        if did_not_run { Failure::not_sent(message) } else { Failure::outcome_unknown(message) }
    }
}

pub(super) struct Link {
    pub endpoint: Endpoint,
    pub inbox: Arc<Inbox>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
    /// Absent before the handshake, and in the stateless era.
    pub session: Mutex<Option<Arc<RemoteSession>>>,
    pub setup: Mutex<Setup>,
    /// Held while an expired session is replaced, so that requests that meet it together make one new one.
    pub renewing: tokio::sync::Mutex<()>,
    prefers_sse: bool,
}

impl Link {
    pub fn new(endpoint: Endpoint, inbox: Arc<Inbox>, prefers_sse: bool) -> Self {
        Self {
            endpoint,
            inbox,
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            session: Mutex::default(),
            setup: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
            prefers_sse,
        }
    }

    pub fn session(&self) -> Option<Arc<RemoteSession>> {
        self.session.lock().clone()
    }

    /// Runs `work` until it ends or the link closes.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(Box::pin(work)));
    }

    /// Sends a message, and reports to the inbox whatever comes of it.
    pub async fn carry(self: &Arc<Self>, outgoing: &Outgoing) {
        let carried = match &*outgoing.method {
            "initialize" => Box::pin(self.initialize(outgoing)).await,
            "subscriptions/listen" => Box::pin(self.keep_listening(outgoing)).await,
            _ => self.exchange(outgoing).await,
        };
        let Err(failure) = carried else { return };
        match outgoing.id {
            // A server of the older era may fail in any way on a request that it has never heard of.
            Some(_)
                if outgoing.method == "server/discover" && failure.kind == FailureKind::OutcomeUnknown =>
            {
                self.answer_with(outgoing, error(code::INVALID_REQUEST, format!("it {failure}"))).await;
            }
            Some(id) if outgoing.is_repeatable() => self.inbox.fail(id, failure.clone().before_sending()),
            Some(id) => self.inbox.fail(id, failure.clone()),
            None => tracing::debug!("Server \"{}\" {failure}", self.inbox.server),
        }
        // The next link reads the catalog's secrets afresh, so a replaced key needs no restart.
        if self.endpoint.was_key_refused() {
            self.inbox.close(Failure { kind: crate::FailureKind::OutcomeUnknown, ..failure });
        }
    }

    pub async fn post(
        &self,
        outgoing: &Outgoing,
        session: Option<&RemoteSession>,
    ) -> Result<Response, Failure> {
        let mut request = self.endpoint.post(outgoing);
        session.inspect(|session| session.address(&mut request));
        self.endpoint.send(&request).await
    }

    pub async fn exchange(self: &Arc<Self>, outgoing: &Outgoing) -> Result<(), Failure> {
        let mut session = self.session();
        let mut response = self.post(outgoing, session.as_deref()).await?;
        if !response.status().is_success() {
            let refusal = Refusal::read(response).await;
            let renewed = match &session {
                Some(old) if outgoing.id.is_some() => Box::pin(self.renew_if_expired(old, &refusal)).await?,
                _ => None,
            };
            let Some(renewed) = renewed else { return self.refused(outgoing, refusal).await };
            // A server that does not know the session has not run the request.
            response = self.post(outgoing, Some(session.insert(renewed))).await?;
            if !response.status().is_success() {
                return self.refused(outgoing, Refusal::read(response).await).await;
            }
        }
        if let Some(session) = &session {
            self.setup.lock().note(outgoing);
            self.listen(session);
        }
        let Some(id) = outgoing.id else { return Ok(()) };
        // The answer comes on the session's own stream.
        if session
            .as_ref()
            .is_some_and(|session| session.is_sse() || response.status() == StatusCode::ACCEPTED)
        {
            return Ok(());
        }
        let mut reader = Reader::new(self, session.as_deref(), response);
        let answer = reader.answer(id).await?;
        self.inbox.deliver(answer, Some(id)).await;
        reader.finish().await;
        Ok(())
    }

    async fn refused(&self, outgoing: &Outgoing, refusal: Refusal) -> Result<(), Failure> {
        if refusal.status == StatusCode::NOT_FOUND && self.session().is_some_and(|session| session.is_sse()) {
            // On this transport a new session takes a new stream, and so a new link.
            outgoing
                .id
                .inspect(|id| self.inbox.fail(*id, Failure::not_sent("had ended its session. Try again.")));
            self.inbox.close(Failure::outcome_unknown("ended its session."));
            return Ok(());
        }
        let error = match refusal.error.clone() {
            Some((error, _)) if refusal.is_answer() => error,
            // An error makes the handshake try the other era.
            _ if outgoing.is_handshake() => error(code::INVALID_REQUEST, refusal.describe(&self.endpoint)),
            _ => return Err(refusal.failure(&self.endpoint)),
        };
        if code::of(&error) == Some(HEADER_MISMATCH) {
            self.inbox.lists_may_have_changed();
        }
        self.answer_with(outgoing, error).await;
        Ok(())
    }

    async fn answer_with(&self, outgoing: &Outgoing, error: Raw) {
        self.inbox.deliver(Message::Response { id: Raw::NULL, outcome: Err(error) }, outgoing.id).await;
    }

    /// Opens a session over whichever of the two transports the address turns out to speak.
    async fn initialize(self: &Arc<Self>, outgoing: &Outgoing) -> Result<(), Failure> {
        if self.prefers_sse && sse::open(self).await? {
            return self.exchange(outgoing).await;
        }
        let response = self.post(outgoing, None).await?;
        if response.status().is_success() {
            let (session, answer) = self.read_handshake(outgoing, response).await?;
            *self.session.lock() = session;
            self.inbox.deliver(answer, outgoing.id).await;
            return Ok(());
        }
        let refusal = Refusal::read(response).await;
        let may_be_sse = matches!(refusal.status.as_u16(), 400 | 404 | 405) && !refusal.is_answer();
        if may_be_sse && !self.prefers_sse && sse::open(self).await? {
            return self.exchange(outgoing).await;
        }
        self.refused(outgoing, refusal).await
    }
}
