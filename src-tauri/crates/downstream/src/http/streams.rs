//! Reads the bodies that carry a server's messages, and reopens streams that break.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::HeaderValue;
use reqwest::{Method, Response};
use tokio::time::{Instant, sleep, timeout};
use usher_net::{Body, BodyError, read_body};
use usher_wire::{MAX_LINE_MIB, Message};

use super::events::{Event, Parser};
use super::link::{Link, Outgoing};
use super::session::RemoteSession;
use super::{MAX_MESSAGE_BYTES, is_event_stream};
use crate::inbox::request_id;
use crate::{Failure, FailureKind};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Keeps `retry: 0` from becoming a busy loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// How many times in a row a request's stream may fail to reopen.
const MAX_FAILED_RESUMES: u32 = 3;
/// How long a stream may stay open after its answer. Reading it to the end lets its connection be reused.
const LINGER: Duration = Duration::from_secs(1);

fn pause(failures: u32) -> Duration {
    (FIRST_PAUSE * (1 << failures.min(8))).min(LONGEST_PAUSE)
}

fn too_large() -> Failure {
    Failure::outcome_unknown(format!("sent a message of more than {MAX_LINE_MIB} MiB."))
}

fn broke(error: BodyError) -> Failure {
    Failure::outcome_unknown(format!("lost its connection before it answered ({error})."))
}

pub(super) struct Reader<'a> {
    link: &'a Link,
    session: Option<&'a RemoteSession>,
    /// An answer that is one message.
    whole: Option<Response>,
    /// `None` once it has ended.
    stream: Option<Body>,
    parser: Parser,
    /// Why it ended, if not in good order.
    fault: Option<Failure>,
}

impl<'a> Reader<'a> {
    pub fn new(
        link: &'a Link,
        session: Option<&'a RemoteSession>,
        response: impl Into<Option<Response>>,
    ) -> Self {
        let mut whole = response.into();
        let stream = whole.take_if(|response| is_event_stream(response)).map(Body::of);
        Self { link, session, whole, stream, parser: Parser::new(MAX_MESSAGE_BYTES), fault: None }
    }

    pub async fn event(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.parser.pop() {
                return Some(event);
            }
            match self.stream.as_mut()?.chunk().await {
                Ok(Some(chunk)) if self.parser.push(&chunk).is_ok() => continue,
                // Resuming would only fetch the same event again.
                Ok(Some(_)) => (self.fault, self.parser.last_id) = (Some(too_large()), None),
                Ok(None) => {}
                Err(error) => self.fault = Some(broke(error)),
            }
            self.stream = None;
        }
    }

    /// Delivers every message until the stream ends. Returns why it did, unless that was in good order.
    pub async fn deliver_all(&mut self) -> Option<Failure> {
        while let Some(event) = self.event().await {
            if event.is_message() {
                self.take(event.data.into(), None).await;
            }
        }
        self.fault.take()
    }

    /// Delivers what comes before the answer to request `id`, and returns that answer.
    pub async fn answer(&mut self, id: u64) -> Result<Message, Failure> {
        if let Some(response) = self.whole.take() {
            let body = read_body(response, MAX_MESSAGE_BYTES).await.map_err(broke)?.ok_or_else(too_large)?;
            let not_mcp = || {
                Failure::outcome_unknown(
                    "answered with something other than an MCP message. Check its `url`.",
                )
            };
            return self.take(body.into(), Some(id)).await.ok_or_else(not_mcp);
        }
        loop {
            while let Some(event) = self.event().await {
                if event.is_message()
                    && let Some(answer) = self.take(event.data.into(), Some(id)).await
                {
                    return Ok(answer);
                }
            }
            if !Box::pin(self.resume()).await {
                return Err(self
                    .fault
                    .take()
                    .unwrap_or_else(|| Failure::outcome_unknown("closed its stream before it answered.")));
            }
        }
    }

    pub async fn finish(mut self) {
        if self.stream.is_some() {
            let _ = timeout(LINGER, self.deliver_all()).await;
        }
    }

    /// Delivers the messages of one frame, except the answer to `awaited`.
    async fn take(&self, frame: Bytes, awaited: Option<u64>) -> Option<Message> {
        let mut answer = None;
        for parsed in Message::parse(frame) {
            match parsed {
                Ok(Message::Response { id, outcome })
                    if awaited.is_some() && (id.is_null() || request_id(&id) == awaited) =>
                {
                    answer.get_or_insert(Message::Response { id, outcome });
                }
                Ok(message) => self.link.inbox.deliver(message, awaited).await,
                Err(malformed) => {
                    if let Some(id) = malformed.id.as_ref().and_then(request_id) {
                        self.link.inbox.fail(
                            id,
                            Failure::outcome_unknown(format!("sent an answer that is {malformed}.")),
                        );
                    }
                }
            }
        }
        answer
    }

    /// Asks for the rest of a request's stream. This repeats the server's messages, never the request.
    async fn resume(&mut self) -> bool {
        if self.session.is_none() || self.parser.last_id.is_none() {
            return false;
        }
        for failures in 0..MAX_FAILED_RESUMES {
            self.wait(failures).await;
            if let Ok(is_open) = self.reopen().await {
                return is_open;
            }
        }
        false
    }

    async fn wait(&self, failures: u32) {
        let asked = self.parser.retry.map(|retry| retry.max(SHORTEST_PAUSE));
        sleep(asked.filter(|asked| failures == 0 || *asked > pause(failures)).unwrap_or(pause(failures)))
            .await;
    }

    /// Returns whether the server offers the stream. An error may pass.
    async fn reopen(&mut self) -> Result<bool, Failure> {
        let mut request = self.link.endpoint.request(Method::GET);
        self.session.inspect(|session| session.address(&mut request));
        if let Some(id) = self.parser.last_id.as_ref().and_then(|id| HeaderValue::from_bytes(id).ok()) {
            request.headers.insert("last-event-id", id);
        }
        let response = self.link.endpoint.send(&request).await?;
        let status = response.status();
        // 409: the server has yet to notice that the last stream is gone.
        if matches!(status.as_u16(), 409 | 429 | 502..=504) {
            return Err(Failure::not_sent(format!("answered HTTP {status}.")));
        }
        self.parser.restart();
        self.stream = (status.is_success() && is_event_stream(&response)).then(|| Body::of(response));
        Ok(self.stream.is_some())
    }
}

impl Link {
    /// Opens the stream on which a session's server speaks unasked, unless it is open.
    pub fn listen(self: &Arc<Self>, session: &Arc<RemoteSession>) {
        if !session.is_listening.swap(true, Ordering::Relaxed) {
            let (link, session) = (Arc::clone(self), Arc::clone(session));
            self.spawn(async move {
                let was_cut_off = session.replaced.run_until_cancelled(link.follow_session(&session)).await;
                session.is_listening.store(was_cut_off != Some(true), Ordering::Relaxed);
            });
        }
    }

    /// Returns whether the stream worked until it was refused, in which case the next request that
    /// succeeds opens it again.
    async fn follow_session(&self, session: &RemoteSession) -> bool {
        let mut reader = Reader::new(self, Some(session), None);
        let (mut has_worked, mut failures) = (false, 0);
        loop {
            let opened = Instant::now();
            match reader.reopen().await {
                Ok(true) => {
                    has_worked = true;
                    reader.deliver_all().await;
                }
                Err(failure) if failure.kind != FailureKind::NeedsUser => {}
                Ok(false) | Err(_) => return has_worked,
            }
            failures = if opened.elapsed() > pause(failures) { 0 } else { failures + 1 };
            reader.wait(failures).await;
        }
    }

    /// Holds a `subscriptions/listen` open until the server answers it. Asking again changes nothing.
    pub async fn keep_listening(self: &Arc<Self>, outgoing: &Outgoing) -> Result<(), Failure> {
        let mut failures = 0;
        loop {
            let opened = Instant::now();
            let failure = match self.exchange(outgoing).await {
                Err(failure) if !self.endpoint.was_key_refused() => failure,
                ended => return ended,
            };
            failures = if opened.elapsed() > LONGEST_PAUSE / 2 { 0 } else { failures + 1 };
            sleep(pause(failures)).await;
            if failure.kind == FailureKind::OutcomeUnknown {
                self.inbox.lists_may_have_changed();
            }
        }
    }
}
