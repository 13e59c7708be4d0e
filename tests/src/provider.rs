//! A mock OAuth provider that checks PKCE and whose refresh tokens work once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use crate::http::{self, Reply, Request};

/// Long enough for relays that were not taking turns to collide.
const REFRESH_TIME: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct State {
    pub refuses_registration: bool,
    /// The token endpoint hangs up without an answer.
    pub is_down: bool,
    /// Sent back as `iss` in place of the true issuer.
    pub claimed_issuer: Option<String>,
    pub expires_in: Option<u64>,
    /// The scope of each access token that is valid now.
    pub access_tokens: HashMap<String, String>,
    pub refresh_tokens: HashMap<String, String>,
    pub refreshes: usize,
    pub revocations: usize,
    /// Requests for the sign-in page. A code is an index into these.
    pub sign_ins: Vec<Request>,
    issued: usize,
}

#[derive(Clone)]
pub struct Provider {
    pub issuer: String,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { issuer: http::serve(move |request, reply| answer(&shared, &request, reply)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Stands before a server: answers the request and returns `None`, unless its token has `scope`.
    pub fn guard(&self, request: &Request, reply: Reply, scope: &str) -> Option<Reply> {
        let origin = request.url.origin().ascii_serialization();
        if request.url.path() == "/metadata" {
            reply.json(200, &json!({ "resource": origin, "authorization_servers": [self.issuer] }));
            return None;
        }
        let token = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let (status, error) = match token.and_then(|token| self.state().access_tokens.get(token).cloned()) {
            Some(granted) if granted.split(' ').any(|granted| granted == scope) => return Some(reply),
            Some(_) => (403, "insufficient_scope"),
            None => (401, "invalid_token"),
        };
        let challenge =
            format!(r#"Bearer error="{error}", scope="{scope}", resource_metadata="{origin}/metadata""#);
        reply.send(status, &[("WWW-Authenticate", &challenge)], "");
        None
    }
}

fn answer(state: &Mutex<State>, request: &Request, reply: Reply) {
    if request.field("grant_type") == "refresh_token" {
        std::thread::sleep(REFRESH_TIME);
    }
    let (issuer, mut state) = (request.url.origin().ascii_serialization(), state.lock());
    match request.url.path() {
        "/.well-known/oauth-authorization-server" => {
            let metadata = json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "registration_endpoint": format!("{issuer}/register"),
                "revocation_endpoint": format!("{issuer}/revoke"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            });
            reply.json(200, &metadata);
        }
        "/register" if state.refuses_registration => reply.status(403),
        "/register" => reply.json(
            201,
            &json!({ "client_id": "registered", "redirect_uris": request.json()["redirect_uris"] }),
        ),
        "/authorize" => {
            let mut back = Url::parse(&request.field("redirect_uri")).expect("a redirect address");
            back.query_pairs_mut()
                .append_pair("code", &format!("code-{}", state.sign_ins.len()))
                .append_pair("state", &request.field("state"))
                .append_pair("iss", state.claimed_issuer.as_ref().unwrap_or(&issuer));
            state.sign_ins.push(request.clone());
            reply.send(302, &[("Location", back.as_str())], "");
        }
        "/token" if state.is_down => reply.hang_up(),
        "/token" => match state.redeem(request) {
            Some(scope) => reply.json(200, &state.issue(scope)),
            None => reply.json(400, &json!({ "error": "invalid_grant" })),
        },
        "/revoke" => {
            state.revocations += usize::from(state.refresh_tokens.remove(&request.field("token")).is_some());
            reply.status(200);
        }
        _ => reply.status(404),
    }
}

impl State {
    /// The scope that a code or refresh token is good for.
    fn redeem(&mut self, request: &Request) -> Option<String> {
        if request.field("resource") != self.sign_ins.last()?.field("resource") {
            return None;
        }
        if request.field("grant_type") == "refresh_token" {
            self.refreshes += 1;
            return self.refresh_tokens.remove(&request.field("refresh_token"));
        }
        let sign_in =
            self.sign_ins.get(request.field("code").strip_prefix("code-")?.parse::<usize>().ok()?)?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(request.field("code_verifier")));
        (challenge == sign_in.field("code_challenge")).then(|| sign_in.field("scope"))
    }

    fn issue(&mut self, scope: String) -> serde_json::Value {
        self.issued += 1;
        // Longer than one Windows credential, as real ones are.
        let access = format!("access-token-{}-{}", self.issued, "x".repeat(4096));
        let refresh = format!("refresh-token-{}", self.issued);
        self.access_tokens.insert(access.clone(), scope.clone());
        self.refresh_tokens.insert(refresh.clone(), scope.clone());
        json!({
            "token_type": "Bearer", "access_token": access, "refresh_token": refresh, "scope": scope,
            "expires_in": self.expires_in.unwrap_or(3600),
        })
    }
}
