//! One HTTP request to a server, with its credentials, redirects and waits.
//!
//! A request is sent again only when the answer shows that it did not run, or when it changes nothing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use reqwest::{Method, Response, StatusCode};
use rmcp::transport::WWWAuthenticateParams;
use tokio::time::Instant;
use url::{Origin, Url};
use usher_ledger::{Cause, Fix};
use usher_net::{Redirects, cause, site};

use super::cookies::Cookies;
use super::link::Outgoing;
use crate::oauth::{self, Account, Tokens};
use crate::{Failure, FailureKind};
use usher_secrets::detect::is_credential_name;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const MAX_RETRIES: usize = 3;
/// An agent can put a longer wait to better use, so it is told instead.
const MAX_WAIT: Duration = Duration::from_secs(30);
/// However long a server asks to be left alone, it is asked again after this.
const MAX_PAUSE: Duration = Duration::from_secs(300);

/// A session's id, which only the origin that issued it gets to see.
#[derive(Clone)]
pub(super) struct SessionId(HeaderValue, Origin);

impl SessionId {
    pub fn issued_in(response: &Response) -> Option<Self> {
        Some(Self(response.headers().get(SESSION_ID)?.clone(), response.url().origin()))
    }
}

pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub session: Option<SessionId>,
    pub body: Bytes,
    /// Running it twice is the same as running it once.
    pub is_repeatable: bool,
}

pub(super) struct Endpoint {
    pub tokens: Tokens,
    url: Url,
    /// From the catalog. Any of them may be a credential.
    headers: HeaderMap,
    cookies: Cookies,
    paused_until: Mutex<Option<Instant>>,
    was_key_refused: AtomicBool,
}

impl Endpoint {
    pub fn new(account: Account, configured: &[(String, String)]) -> Result<Self, Failure> {
        let (mut headers, mut url) = (HeaderMap::new(), account.url.clone());
        let login = take_login(&mut url).map(|login| (AUTHORIZATION.to_string(), login));
        login.iter().for_each(|(_, login)| account.redactor.add(login));
        for (name, text) in login.iter().chain(configured) {
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name.trim()), HeaderValue::try_from(text.trim()))
            else {
                return Err(Failure::needs_user(format!(
                    "has a line break or another character that HTTP forbids in its header {name:?}. Correct the \
                     header or its secret."
                )));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let tokens = Tokens::new(account);
        Ok(Self {
            tokens,
            url,
            headers,
            cookies: Cookies::default(),
            paused_until: Mutex::default(),
            was_key_refused: false.into(),
        })
    }

    /// A request with no body.
    pub fn request(&self, method: Method) -> Request {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        Request {
            method,
            url: self.url.clone(),
            headers,
            session: None,
            body: Bytes::new(),
            is_repeatable: true,
        }
    }

    pub fn post(&self, outgoing: &Outgoing) -> Request {
        let mut headers = outgoing.headers.clone();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let (body, is_repeatable) = (outgoing.body.clone(), outgoing.is_repeatable());
        Request { method: Method::POST, url: self.url.clone(), headers, session: None, body, is_repeatable }
    }

    /// Whether the server may have turned down credentials that came from the catalog.
    pub fn was_key_refused(&self) -> bool {
        self.was_key_refused.load(Ordering::Relaxed)
    }

    /// The catalog supplies the `Authorization` header, so there is no signing in.
    pub fn has_own_authorization(&self) -> bool {
        self.headers.contains_key(AUTHORIZATION)
    }

    pub async fn send(&self, request: &Request) -> Result<Response, Failure> {
        let mut token = match self.has_own_authorization() {
            true => None,
            false => self.tokens.current().await.map_err(|error| self.no_token(error))?,
        };
        let (mut retries, mut refusals) = (0, 0);
        let patience = Instant::now() + MAX_WAIT;
        loop {
            self.wait_out_pause(patience).await?;
            let response = match self.follow(request, token.as_deref()).await {
                // Most often a kept-alive connection that the server had just closed.
                Err(failure)
                    if failure.kind == FailureKind::OutcomeUnknown
                        && request.is_repeatable
                        && retries == 0 =>
                {
                    retries += 1;
                    continue;
                }
                other => other?,
            };
            match response.status() {
                StatusCode::UNAUTHORIZED => {
                    token = Some(Box::pin(self.renew(&response, token, refusals)).await?);
                    refusals += 1;
                }
                StatusCode::FORBIDDEN => return Box::pin(self.check_scope(response)).await,
                status @ (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) => {
                    // A gateway also answers 503 when the server died while it worked on the request.
                    let did_not_run = status == StatusCode::TOO_MANY_REQUESTS;
                    let Some(delay) = retry_after(response.headers(), SystemTime::now()) else {
                        return Ok(response);
                    };
                    // A limit on open streams says nothing about calls.
                    if request.method == Method::POST {
                        *self.paused_until.lock() = Some(Instant::now() + delay.min(MAX_PAUSE));
                    } else if delay <= MAX_WAIT {
                        tokio::time::sleep(delay).await;
                    }
                    let advice =
                        format!("answered HTTP {status}, and asks for a wait of {} s.", delay.as_secs());
                    if !did_not_run && !request.is_repeatable {
                        return Err(Failure::outcome_unknown(advice));
                    }
                    if retries >= MAX_RETRIES || delay > MAX_WAIT {
                        return Err(Failure::not_sent(advice));
                    }
                    retries += 1;
                }
                _ => return Ok(response),
            }
        }
    }

    async fn wait_out_pause(&self, patience: Instant) -> Result<(), Failure> {
        let until = *self.paused_until.lock();
        match until.filter(|until| *until > Instant::now()) {
            Some(until) if until > patience => {
                let seconds = (until - Instant::now()).as_secs() + 1;
                return Err(Failure::not_sent(format!("asked for a pause. Try again in {seconds} s.")));
            }
            Some(until) => tokio::time::sleep_until(until).await,
            None => {}
        }
        Ok(())
    }

    /// Sends the request, and follows redirects. Credentials go only to the catalog's origin.
    pub async fn follow(&self, request: &Request, token: Option<&str>) -> Result<Response, Failure> {
        let (mut url, mut redirects) = (request.url.clone(), Redirects::default());
        loop {
            let is_home = url.origin() == self.url.origin();
            let response = self.send_once(request, &url, is_home, token).await?;
            let status = response.status().as_u16();
            if !is_home && matches!(status, 401 | 403) {
                return Err(Failure::not_sent(format!(
                    "redirects to {}, which wants credentials, and those are never passed to another site. If you \
                     trust that site, put its address in `url`.",
                    site(&url)
                )));
            }
            url = match redirects.next(&request.method, &url, &response) {
                Ok(Some(next)) => next,
                Ok(None) => return Ok(response),
                Err(usher_net::Error::EndlessRedirects(_)) => {
                    return Err(Failure::not_sent("redirects in a loop. Check its `url`."));
                }
                Err(error) => {
                    return Err(Failure::not_sent(format!(
                        "redirects to an address that is not safe to follow: {error} Check its `url`."
                    )));
                }
            };
        }
    }

    async fn send_once(
        &self,
        request: &Request,
        url: &Url,
        is_home: bool,
        token: Option<&str>,
    ) -> Result<Response, Failure> {
        let mut headers = if is_home { self.headers.clone() } else { HeaderMap::new() };
        headers.extend(request.headers.clone());
        if let Some(SessionId(id, _)) = request.session.as_ref().filter(|session| session.1 == url.origin()) {
            headers.insert(SESSION_ID, id.clone());
        }
        self.cookies.add_to(url, &mut headers);
        let failed = |error: reqwest::Error| match error.is_connect() || error.is_builder() {
            true => Failure::not_sent(format!(
                "cannot be reached at {} ({}). Check the network and its `url`.",
                site(url),
                cause(error)
            )),
            false => Failure::outcome_unknown(format!(
                "lost its connection before it answered ({}).",
                cause(error)
            )),
        };
        let client = self.tokens.account.clients.get(url).await.map_err(failed)?;
        let mut builder = client.request(request.method.clone(), url.clone()).headers(headers);
        if let Some(token) = token.filter(|_| is_home) {
            builder = builder.bearer_auth(token);
        }
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        }
        builder.send().await.map_err(failed).inspect(|response| self.cookies.keep(url, response.headers()))
    }

    /// A token to try in place of the one that `response` refused.
    async fn renew(
        &self,
        response: &Response,
        refused: Option<String>,
        refusals: usize,
    ) -> Result<String, Failure> {
        let challenge = challenge(response);
        let renewed = match refusals {
            _ if self.has_own_authorization() => Err(oauth::Error::SignInNeeded),
            0 => self.tokens.replace(refused, challenge.clone()).await,
            // Another relay may have replaced our new token already. Renewing once more would not help.
            1 => (self.tokens.current().await).and_then(|token| {
                token.filter(|token| Some(token) != refused.as_ref()).ok_or(oauth::Error::SignInNeeded)
            }),
            _ => Err(oauth::Error::SignInNeeded),
        };
        if let Err(oauth::Error::SignInNeeded) = renewed {
            let offers_sign_in = challenge.as_ref().is_some_and(|text| text.contains("resource_metadata"));
            self.was_key_refused.store(self.has_own_authorization() || !offers_sign_in, Ordering::Relaxed);
            if self.has_own_authorization()
                || (!offers_sign_in && self.headers.keys().any(|name| is_credential_name(name.as_str())))
            {
                return Err(Failure::needs_user(
                    "refused the credentials in its `headers` (HTTP 401). Ask the user to replace them, with \
                     `usher secret set` if they are a secret, then try again.",
                )
                .because(Cause::Secret)
                .with_fix(Fix::Edit));
            }
            self.remember(challenge.as_deref().unwrap_or_default()).await;
        }
        renewed.map_err(|error| self.no_token(error))
    }

    async fn check_scope(&self, response: Response) -> Result<Response, Failure> {
        let Some(challenge) = challenge(&response).filter(|_| !self.has_own_authorization()) else {
            return Ok(response);
        };
        let asked = WWWAuthenticateParams::parse(&challenge, &self.url);
        if !asked.is_insufficient_scope() {
            return Ok(response);
        }
        self.remember(&challenge).await;
        let scopes =
            super::excerpt(asked.scope.unwrap_or_default().as_bytes(), &self.tokens.account.redactor);
        let first =
            if self.tokens.account.has_fixed_scopes() { "add them to its `oauth.scopes` and " } else { "" };
        Err(Failure::needs_user(format!(
            "needs more permissions ({scopes}). Ask the user to {first}run `{}` in a terminal to grant them, then try again.",
            self.login_command()
        )).because(Cause::SignIn))
    }

    async fn remember(&self, challenge: &str) {
        if let Err(error) = self.tokens.account.remember(challenge).await {
            tracing::warn!("{error}");
        }
    }

    fn no_token(&self, error: oauth::Error) -> Failure {
        match error {
            oauth::Error::SignInNeeded => Failure::needs_user(format!(
                "needs a sign-in. Ask the user to run `{}` in a terminal, then try again. No restart is needed.",
                self.login_command()
            )).because(Cause::SignIn),
            other => Failure::needs_user(format!("cannot be signed in to: {other}.")).because(Cause::SignIn),
        }
    }

    fn login_command(&self) -> &str {
        &self.tokens.account.login_command
    }
}

/// An address's `user:password@`, as a header that also goes with a redirect or to an SSE endpoint.
fn take_login(url: &mut Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    (login != ":")
        .then(|| format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)))))
}

pub(super) fn challenge(response: &Response) -> Option<String> {
    let all: Vec<_> =
        response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok()).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default());
    value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |value: &str| {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
            retry_after(&headers, SystemTime::UNIX_EPOCH + Duration::from_secs(10))
                .map(|delay| delay.as_secs())
        };
        assert_eq!(read("7"), Some(7));
        assert_eq!(read("Thu, 01 Jan 1970 00:01:00 GMT"), Some(50));
        assert_eq!(read("Thu, 01 Jan 1970 00:00:01 GMT"), Some(0));
        assert_eq!([read("-1"), read("soon"), read("1e999")], [None; 3]);
    }
}
