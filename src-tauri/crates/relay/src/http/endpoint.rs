//! What each HTTP request means.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout, timeout_at};
use usher_catalog::same_name;
use usher_catalog::trust::unguessable;
use usher_home::files::digest;
use usher_wire::protocol::{LEGACY, MODERN, meta};
use usher_wire::{Message, Object, Raw, code};

use super::reply::{self, Reading, Refusal, Response};
use super::sessions::{Kind, Use};
use super::tokens::Holder;
use super::{Front, guard, headers, rate};
use crate::Mode;
use crate::session::feed::Feed;

pub const PATH: &str = "/mcp";
/// What the bridge upgrades its connection to: a message on each line, as on stdio.
const BRIDGE_PROTOCOL: &str = "mcp-lines";

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// Parts stateless clients that have the same token and name.
const CLIENT: HeaderName = HeaderName::from_static("usher-client");

const MAX_BODY_MIB: usize = 64;
const BODY_TIME: Duration = Duration::from_secs(120);
/// A call that takes longer is answered as a stream, since clients wait only so long for headers.
const JSON_PATIENCE: Duration = Duration::from_secs(5);
const LOG_PAUSE: Duration = Duration::from_secs(10);

type Request = hyper::Request<Incoming>;

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn query(uri: &Uri, key: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
}

/// A token may come before [`PATH`]. It is not in the query, which some clients drop.
fn split_token(path: &str) -> (Option<&str>, &str) {
    match path.get(1..).and_then(|rest| rest.find('/')).map(|end| path.split_at(end + 1)) {
        Some((first, rest)) if first != PATH => (Some(&first[1..]), rest),
        _ => (None, path),
    }
}

fn takes_events(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|kinds| kinds.to_str().ok());
    accepted.any(|kinds| kinds.contains("text/event-stream"))
}

/// 2025-11-25 brought the empty event that opens a stream.
fn is_primed(used: &Use) -> bool {
    used.0.session.version() == LEGACY[0]
}

fn random_id() -> Result<String, Refusal> {
    unguessable().map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))
}

/// What ends with a response.
struct Held {
    used: Use,
    /// A stateless client cancels its request by hanging up.
    stateless_request: Option<Raw>,
    stream: Option<u64>,
}

impl Drop for Held {
    fn drop(&mut self) {
        let open = &self.used.0;
        if let Some(id) = &self.stateless_request {
            open.session.cancel(id);
        }
        if let Some((streams, number)) = open.streams.as_ref().zip(self.stream) {
            streams.forget_if_read(number);
        }
    }
}

impl Front {
    pub(super) async fn answer(&self, request: Request) -> Response {
        let page = match guard::check(&self.settings, request.headers()) {
            Ok(page) => page,
            Err(why) => return self.refuse(Refusal::new(StatusCode::FORBIDDEN, why)),
        };
        let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let mut response = if page.is_some() && request.method() == Method::OPTIONS {
            reply::empty(StatusCode::NO_CONTENT)
        } else {
            self.dispatch(request).await.unwrap_or_else(|refusal| self.refuse(refusal))
        };
        if let Some(origin) = page {
            guard::admit_page(origin, asked, response.headers_mut());
        }
        response
    }

    /// Clients seldom show why they were refused, so the log does, though not so often that a flood could fill it.
    fn refuse(&self, refusal: Refusal) -> Response {
        let mut last = self.last_refusal_logged.lock();
        if !refusal.is_routine() && last.is_none_or(|last| last.elapsed() > LOG_PAUSE) {
            *last = Some(Instant::now());
            tracing::warn!("refused a request over HTTP: {refusal}");
        }
        refusal.into_response()
    }

    async fn dispatch(&self, request: Request) -> Result<Response, Refusal> {
        let (in_url, path) = split_token(request.uri().path());
        let mode = self.mode_at(path, request.uri())?;
        let holder = self.authenticate(request.headers(), in_url)?;
        count(&holder, 1)?;
        match *request.method() {
            Method::POST => self.post(&holder, mode, request).await,
            Method::GET if text(request.headers(), header::UPGRADE) == Some(BRIDGE_PROTOCOL) => {
                self.bridge(&holder, mode, request)
            }
            Method::GET if request.headers().contains_key(SESSION) => self.listen(&holder, request.headers()),
            Method::DELETE if request.headers().contains_key(SESSION) => {
                self.legacy_session(&holder, request.headers())?.0.ending.cancel();
                Ok(reply::empty(StatusCode::OK))
            }
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Send MCP messages here with POST.")),
        }
    }

    /// `/mcp`, with `?mode=` if it is not to be the usual one, or `/mcp/NAME` for one server as itself.
    fn mode_at(&self, path: &str, uri: &Uri) -> Result<Mode, Refusal> {
        let not_found = || Refusal::new(StatusCode::NOT_FOUND, format!("Usher serves MCP at {PATH}."));
        let name = match path.trim_end_matches('/').strip_prefix(PATH).ok_or_else(not_found)? {
            "" => None,
            rest => Some(rest.strip_prefix('/').ok_or_else(not_found)?),
        };
        let name = name.map(|name| percent_encoding::percent_decode_str(name).decode_utf8_lossy());
        match (&self.settings.mode, name, query(uri, "mode").as_deref()) {
            (Mode::Named(only), Some(name), _) if !same_name(only, &name) => Err(not_found()),
            (only @ Mode::Named(_), _, _) | (only, None, None) => Ok(only.clone()),
            (_, Some(name), _) => Ok(Mode::Named(name.into_owned())),
            (_, None, Some("meta")) => Ok(Mode::Meta),
            (_, None, Some("direct")) => Ok(Mode::Direct),
            (_, None, Some(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "`mode` is `meta` or `direct`.")),
        }
    }

    fn authenticate(&self, headers: &HeaderMap, in_url: Option<&str>) -> Result<Arc<Holder>, Refusal> {
        if !self.tokens.refresh() {
            let why = "Usher cannot read its tokens, so it takes none. `usher doctor` says why.";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        let credentials = text(headers, header::AUTHORIZATION).and_then(|text| text.split_once(' '));
        let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match (bearer, in_url) {
            (Some((_, token)), _) => self.tokens.find(token.trim()).ok_or_else(|| {
                Refusal::unauthorized("This token is not known, or was removed. `usher token add` makes one.")
            }),
            (None, Some(token)) => {
                self.tokens.find(token).filter(|holder| holder.token.in_url).ok_or_else(|| {
                    Refusal::unauthorized(
                        "Only a token from `usher token add --in-url` is taken from the address.",
                    )
                })
            }
            (None, None) => Err(Refusal::unauthorized(
                "Send the header `Authorization: Bearer TOKEN`, with a token from `usher token add`.",
            )),
        }
    }

    async fn post(&self, holder: &Holder, mode: Mode, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let (headers, (messages, is_batch)) = (&head.headers, read_messages(body).await?);
        count(holder, messages.len() - 1)?;
        let (id, method, params) = match &messages[0] {
            Message::Request { id, method, params } => (Some(id), method.as_str(), params.as_ref()),
            Message::Notification { method, params } => (None, method.as_str(), params.as_ref()),
            Message::Response { .. } => (None, "", None),
        };
        let params = params.and_then(Raw::object).unwrap_or_default();
        let is_new = |version: &str| !LEGACY.contains(&version);
        let is_stateless = match params.object("_meta").text(meta::VERSION) {
            Some(declared) if is_new(&declared) => true,
            _ => {
                method != "initialize"
                    && !headers.contains_key(SESSION)
                    && text(headers, VERSION).is_some_and(is_new)
            }
        };
        let mut new_id = None;
        let used = match id {
            _ if is_stateless && is_batch => {
                return Err(Refusal::bad_request(
                    None,
                    code::INVALID_REQUEST,
                    format!("{MODERN} has no batches."),
                ));
            }
            // That era has no message but a request for a server to act on.
            None if is_stateless => return Ok(reply::empty(StatusCode::ACCEPTED)),
            Some(id) if is_stateless => self.stateless_session(holder, mode, headers, id, method, &params)?,
            Some(_) if method == "initialize" => {
                self.sessions.start(holder, Kind::Legacy(new_id.insert(random_id()?).clone()), mode)?
            }
            _ => self.legacy_session(holder, headers)?,
        };
        let requests = messages.iter().filter(|message| matches!(message, Message::Request { .. })).count();
        let feed = Feed::new(requests, takes_events(headers));
        let mut held = Held { used, stateless_request: None, stream: None };
        // Splitting reads every byte, so the first message's params are not split again.
        let mut split = Some(params);
        for message in messages {
            match (message, split.take()) {
                (Message::Request { id, method, params }, split) => {
                    let params = split.or_else(|| params?.object()).unwrap_or_default();
                    let id = held.used.0.session.post_request(id, method, params, &feed);
                    held.stateless_request = id.filter(|_| is_stateless);
                }
                (message, _) => held.used.0.session.post(message),
            }
        }
        let patience = if feed.takes_events { JSON_PATIENCE } else { Duration::MAX };
        let mut response = match timeout(patience, feed.responses_alone()).await {
            // Each request was cancelled. Only a POST with none may be answered with no body.
            Ok(Some(responses)) if responses.is_empty() && requests > 0 => {
                reply::events(Reading { feed, number: None, seen: None, is_primed: false }, held)
            }
            Ok(Some(responses)) => {
                if responses.iter().any(|response| response.error_code.is_some()) && new_id.take().is_some() {
                    held.used.0.ending.cancel();
                }
                reply::responses(responses, is_batch, is_stateless)
            }
            _ => {
                held.stream = held.used.0.streams.as_ref().map(|streams| streams.keep(&feed));
                reply::events(
                    Reading { feed, number: held.stream, seen: None, is_primed: is_primed(&held.used) },
                    held,
                )
            }
        };
        response.headers_mut().extend(new_id.and_then(|id| Some((SESSION, HeaderValue::try_from(id).ok()?))));
        Ok(response)
    }

    fn legacy_session(&self, holder: &Holder, headers: &HeaderMap) -> Result<Use, Refusal> {
        let bad = |why: &str| Refusal::new(StatusCode::BAD_REQUEST, why);
        if text(headers, VERSION).is_some_and(|version| !LEGACY.contains(&version)) {
            return Err(bad(&format!("A session speaks one of {}.", LEGACY.join(", "))));
        }
        let id = text(headers, SESSION)
            .ok_or_else(|| bad("Mcp-Session-Id is missing. Send `initialize` first."))?;
        let found = self.sessions.find(holder, &Kind::Legacy(id.to_owned()));
        found.ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, "This session has ended. Send `initialize` again.")
        })
    }

    /// A stateless client has no id, so its session is that of all who have its token and say the same of themselves.
    fn stateless_session(
        &self,
        holder: &Holder,
        mode: Mode,
        given: &HeaderMap,
        id: &Raw,
        method: &str,
        params: &Object,
    ) -> Result<Use, Refusal> {
        let members = params.object("_meta");
        let mismatch = |header: HeaderName| {
            let why = format!("The header {header} is missing, or does not say what the body says.");
            Refusal::bad_request(Some(id), code::HEADER_MISMATCH, why)
        };
        let lacks =
            |key| Refusal::bad_request(Some(id), code::INVALID_PARAMS, format!("`_meta` lacks {key}"));
        let version = members.text(meta::VERSION).ok_or_else(|| lacks(meta::VERSION))?;
        if text(given, VERSION) != Some(&*version) {
            return Err(mismatch(VERSION));
        }
        // The session refuses any other version, and says which ones it speaks.
        if version == MODERN {
            members.get(meta::CAPABILITIES).ok_or_else(|| lacks(meta::CAPABILITIES))?;
            headers::check_standard(given, method, params).map_err(mismatch)?;
        }
        let name = members.object(meta::CLIENT_INFO).remove("name");
        let kind = Kind::Stateless(digest(format!("{mode:?} {name:?} {:?}", given.get(CLIENT))));
        let used = match self.sessions.find(holder, &kind) {
            Some(used) => used,
            None => self.sessions.start(holder, kind, mode)?,
        };
        if method == "tools/call" {
            headers::check_arguments(given, &used.0, params).map_err(mismatch)?;
        }
        Ok(used)
    }

    /// The stream for what belongs to no request, or the rest of one that broke off.
    fn listen(&self, holder: &Holder, headers: &HeaderMap) -> Result<Response, Refusal> {
        let used = self.legacy_session(holder, headers)?;
        let last_event = text(headers, HeaderName::from_static("last-event-id"));
        let reading = used.0.streams.as_ref().and_then(|streams| streams.find(last_event, is_primed(&used)));
        let reading = reading.ok_or_else(|| Refusal::new(StatusCode::GONE, "That stream has ended."))?;
        if reading.number == Some(0) {
            used.0.note_listening();
        }
        let held = Held { used, stateless_request: None, stream: reading.number };
        Ok(reply::events(reading, held))
    }

    /// Turns the connection into one session, which ends with it.
    fn bridge(&self, holder: &Holder, mode: Mode, request: Request) -> Result<Response, Refusal> {
        let used = self.sessions.open(holder, Kind::Bridge(random_id()?), mode)?;
        let (sessions, rate) = (Arc::clone(&self.sessions), Arc::clone(&holder.rate));
        self.sessions.tasks.spawn(async move {
            let open = &used.0;
            if let Some(Ok(connection)) = open.ending.run_until_cancelled(hyper::upgrade::on(request)).await {
                let (input, output) = tokio::io::split(TokioIo::new(connection));
                open.session.converse(input, output, Some(rate), open.ending.cancelled()).await;
            }
            sessions.close(open);
        });
        let mut response = reply::empty(StatusCode::SWITCHING_PROTOCOLS);
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        response.headers_mut().insert(header::UPGRADE, HeaderValue::from_static(BRIDGE_PROTOCOL));
        Ok(response)
    }
}

fn count(holder: &Holder, messages: usize) -> Result<(), Refusal> {
    if messages == 0 || holder.rate.admits(messages) {
        return Ok(());
    }
    let why = format!("This token has sent more than {} messages a second for too long.", rate::PER_SECOND);
    Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, why))
}

/// One message or more, and whether they came as a batch.
async fn read_messages(mut body: Incoming) -> Result<(Vec<Message>, bool), Refusal> {
    let limit = MAX_BODY_MIB << 20;
    let too_large = || {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("A request may have at most {MAX_BODY_MIB} MiB."))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let cut_short = || Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request's body did not arrive whole.");
    let (deadline, mut bytes) =
        (Instant::now() + BODY_TIME, Vec::with_capacity(body.size_hint().lower() as usize));
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| cut_short())? {
        let part = frame.map_err(|_| cut_short())?.into_data().unwrap_or_default();
        if bytes.len() + part.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(&part);
    }
    let is_batch = bytes.trim_ascii_start().starts_with(b"[");
    let messages = Message::parse(bytes.into()).collect::<Result<_, _>>();
    Ok((messages.map_err(|bad| Refusal::bad_request(bad.id.as_ref(), bad.code, bad.cause))?, is_batch))
}
