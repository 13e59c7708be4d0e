//! Responses: a refusal, JSON where nothing but the answer came in time, and otherwise a stream of events.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Empty, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::{self, HeaderValue};
use parking_lot::Mutex;
use tokio::time::timeout;
use usher_wire::{Message, Raw, code, error};

use crate::session::feed::{Event, Feed};

/// Clients and proxies give up on a response that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// How soon a client that has lost a stream should come back, in milliseconds.
const RETRY: u32 = 1000;
/// How many of a session's streams can be taken up again.
const MAX_RESUMABLE: usize = 64;

pub(super) type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A request that reaches no session.
pub(super) struct Refusal {
    status: StatusCode,
    id: Raw,
    error: Raw,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.status.as_u16(), self.error.get("message").unwrap_or(Raw::NULL))
    }
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl AsRef<str>) -> Self {
        Self { status, id: Raw::NULL, error: error(code::INVALID_REQUEST, why) }
    }

    pub fn unauthorized(why: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, why)
    }

    pub fn bad_request(id: Option<&Raw>, code: i64, why: impl AsRef<str>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            id: id.cloned().unwrap_or(Raw::NULL),
            error: error(code, why),
        }
    }

    /// Whether clients get it in the ordinary course of finding out what a server offers.
    pub fn is_routine(&self) -> bool {
        matches!(self.status, StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED | StatusCode::GONE)
    }

    pub fn into_response(self) -> Response {
        let body = Message::Response { id: self.id, outcome: Err(self.error) }.encode();
        let mut response = json(self.status, vec![body.into()]);
        let mut add = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        match self.status {
            StatusCode::UNAUTHORIZED => add(header::WWW_AUTHENTICATE, "Bearer realm=\"usher\""),
            StatusCode::METHOD_NOT_ALLOWED => add(header::ALLOW, "GET, POST, DELETE"),
            StatusCode::TOO_MANY_REQUESTS => add(header::RETRY_AFTER, "1"),
            _ => None,
        };
        // A stranger must not keep one of the connections.
        if matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            add(header::CONNECTION, "close");
        }
        response
    }
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Empty::new().boxed_unsync());
    *response.status_mut() = status;
    response
}

fn with_body(kind: &'static str, parts: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let mut response = Response::new(StreamBody::new(parts.map(|part| Ok(Frame::data(part)))).boxed_unsync());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn json(status: StatusCode, parts: Vec<Bytes>) -> Response {
    let length: usize = parts.iter().map(Bytes::len).sum();
    let mut response = with_body("application/json", stream::iter(parts));
    response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
    *response.status_mut() = status;
    response
}

/// The responses to a POST, as JSON. There is none if it had no request.
pub(super) fn responses(events: Vec<Event>, is_batch: bool, is_stateless: bool) -> Response {
    let status = match events.first().map(|event| event.error_code.filter(|_| is_stateless)) {
        None => return empty(StatusCode::ACCEPTED),
        Some(Some(code::METHOD_NOT_FOUND)) => StatusCode::NOT_FOUND,
        Some(Some(code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH)) => {
            StatusCode::BAD_REQUEST
        }
        Some(_) => StatusCode::OK,
    };
    let mut parts = Vec::new();
    for event in events {
        if is_batch {
            parts.push(Bytes::from_static(if parts.is_empty() { b"[" } else { b"," }));
        }
        parts.extend(event.parts);
    }
    parts.extend(is_batch.then_some(Bytes::from_static(b"]")));
    json(status, parts)
}

/// How a feed is read as a stream.
pub(super) struct Reading {
    pub feed: Arc<Feed>,
    /// The stream's number in its session, if it can be taken up again. Its events then have ids.
    pub number: Option<u64>,
    /// The last event that the client has of it.
    pub seen: Option<u64>,
    /// Whether it opens with an event that has only an id, which clients before 2025-11-25 cannot read.
    pub is_primed: bool,
}

/// `held` is dropped when the stream ends or the client hangs up.
pub(super) fn events(reading: Reading, held: impl Send + 'static) -> Response {
    let Reading { feed, number, seen, is_primed } = reading;
    let reader = feed.attach(seen);
    let id = move |event: u64| number.map(|stream| format!("id: {stream}-{event}\n")).unwrap_or_default();
    let opening = if is_primed {
        format!("{}retry: {RETRY}\ndata:\n\n", id(feed.position()))
    } else {
        // Some clients see the headers only with the first bytes.
        ":\n\n".to_owned()
    };
    let rest = stream::unfold((feed, held), move |(feed, held)| async move {
        let parts: Vec<Bytes> = match timeout(KEEP_ALIVE, feed.next(reader)).await {
            Ok(event) => {
                let Event { number, parts: [start, payload, end], .. } = event?;
                vec![
                    format!("{}event: message\ndata: ", id(number)).into(),
                    start,
                    payload,
                    end,
                    "\n\n".into(),
                ]
            }
            Err(_) => vec![":\n\n".into()],
        };
        Some((stream::iter(parts), (feed, held)))
    });
    let mut response = with_body("text/event-stream", stream::iter([opening.into()]).chain(rest.flatten()));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// An older client's streams. It may lose one and ask for the rest, and that cancels nothing.
pub(super) struct Streams {
    /// Number 0: for what belongs to no request.
    general: Arc<Feed>,
    of_requests: Mutex<BTreeMap<u64, Arc<Feed>>>,
    last_number: AtomicU64,
}

impl Streams {
    pub fn new() -> Self {
        Self { general: Feed::new(1, true), of_requests: Mutex::default(), last_number: AtomicU64::new(0) }
    }

    pub fn general(&self) -> Arc<Feed> {
        Arc::clone(&self.general)
    }

    /// Gives the stream's number.
    pub fn keep(&self, feed: &Arc<Feed>) -> u64 {
        let number = self.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        let mut kept = self.of_requests.lock();
        if kept.len() == MAX_RESUMABLE {
            kept.pop_first();
        }
        kept.insert(number, Arc::clone(feed));
        number
    }

    /// Lets go of a stream, unless it broke off.
    pub fn forget_if_read(&self, number: u64) {
        self.of_requests.lock().retain(|kept, feed| *kept != number || !feed.is_read_out());
    }

    /// The stream that an event id is from, or with none the general one.
    pub fn find(&self, last_event: Option<&str>, is_primed: bool) -> Option<Reading> {
        let (number, seen) = match last_event {
            Some(id) => {
                let (stream, event) = id.split_once('-')?;
                (stream.parse().ok()?, Some(event.parse().ok()?))
            }
            None => (0, None),
        };
        let feed =
            if number == 0 { self.general() } else { self.of_requests.lock().get(&number).cloned()? };
        Some(Reading { feed, number: Some(number), seen, is_primed })
    }
}
