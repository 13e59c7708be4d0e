//! Requests to the authorization server: rmcp composes them, and Usher's client sends them.

use std::sync::Arc;
use std::time::Duration;

use oauth2::http;
use parking_lot::Mutex;
use reqwest::StatusCode;
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, ClientCredentialsConfig, CredentialStore, InMemoryCredentialStore,
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture, OAuthHttpRequest,
    StoredCredentials,
};
use url::{Url, form_urlencoded};
use usher_net::{Clients, cause, is_loopback, read_body, site};

use super::grant::{FORMAT_VERSION, Grant, next_revision};
use super::{Account, Error, assertion};

const TIMEOUT: Duration = Duration::from_secs(30);
const REVOKE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1024 * 1024;

/// One exchange with a provider.
pub(super) struct Provider {
    pub manager: AuthorizationManager,
    issued: InMemoryCredentialStore,
    sender: Arc<Sender>,
}

impl Provider {
    pub async fn new(account: &Account) -> Result<Self, Error> {
        let sender = Arc::new(Sender::new(account));
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(account.url.clone(), sender.clone()).await?;
        let issued = InMemoryCredentialStore::new();
        manager.set_credential_store(issued.clone());
        // The specification requires `iss` only of providers that announce it. rmcp would also
        // require it of those whose sign-in page has a domain of its own, which is common.
        manager.set_allow_missing_response_issuer(true);
        Ok(Self { manager, issued, sender })
    }

    /// `challenge` is `None` if the server has not asked for a sign-in.
    pub async fn discover(
        &mut self,
        account: &Account,
        challenge: Option<&str>,
    ) -> Result<AuthorizationMetadata, Error> {
        let names_provider = challenge.is_some_and(|text| text.contains("resource_metadata"));
        let metadata = match self.manager.resolve_metadata_from_challenge(challenge).await {
            Ok(found) if !found.source.is_discovered() && challenge.is_none() => {
                return Err(Error::NotOffered);
            }
            Ok(found) => found.metadata,
            Err(error @ AuthError::AuthorizationServerMismatch { .. }) if !names_provider => {
                self.own_metadata().await.ok_or(error)?
            }
            Err(error) => return Err(error.into()),
        };
        account.bind_client(&metadata).await?;
        self.manager.set_metadata(metadata.clone());
        Ok(metadata)
    }

    /// Under 2025-03-26 a server is its own provider, and keeps the metadata at its root even if its
    /// issuer has a path. That is taken for an issuer on the server's own origin, and for no other.
    async fn own_metadata(&self) -> Option<AuthorizationMetadata> {
        let server = &self.sender.server;
        let request = http::Request::get(format!("{}/.well-known/oauth-authorization-server", site(server)));
        let response = self.sender.send(request.body(Vec::new()).ok()?).await.ok()?;
        let metadata: AuthorizationMetadata = serde_json::from_slice(response.body()).ok()?;
        (Url::parse(metadata.issuer.as_ref()?).ok()?.origin() == server.origin()).then_some(metadata)
    }

    /// The tokens that the last request obtained.
    pub async fn issued(&self) -> Result<StoredCredentials, Error> {
        self.issued.load().await?.ok_or(Error::SignInNeeded)
    }

    /// Why the last request got no answer, which rmcp's errors leave out.
    pub fn unanswered(&self) -> Option<String> {
        self.sender.last.lock().clone()?.err()
    }

    fn was_refused(&self) -> bool {
        matches!(*self.sender.last.lock(), Some(Ok(StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED)))
    }

    /// Sets, or with `None` removes, a field in the forms sent from now on.
    fn override_field(&self, name: &'static str, value: Option<String>) {
        self.sender.fields.lock().push((name, value));
    }
}

pub(super) async fn refresh(account: &Account, grant: Grant) -> Result<Grant, Error> {
    let mut provider = Provider::new(account).await?;
    provider.manager.set_metadata(grant.provider.clone());
    let mut client = OAuthClientConfig::new(&grant.credentials.client_id, account.url.as_str());
    client.client_secret = client_secret(account, &grant);
    provider.manager.configure_client(client)?;
    provider.issued.save(grant.credentials.clone()).await?;
    // rmcp knows the server's own spelling of the audience only after a discovery.
    provider.override_field("resource", Some(grant.resource.clone()));

    match provider.manager.refresh_token().await {
        Ok(_) => {}
        Err(AuthError::AuthorizationRequired) => return Err(Error::SignInNeeded),
        Err(AuthError::TokenRefreshRejected(_)) => {
            account.forget().await?;
            return Err(Error::SignInNeeded);
        }
        Err(_) if provider.was_refused() => return Err(Error::SignInNeeded),
        Err(error) => return Err(Error::Refresh(provider.unanswered().unwrap_or_else(|| error.to_string()))),
    }
    let renewed = Grant {
        revision: next_revision(Some(grant.revision)),
        credentials: provider.issued().await?,
        ..grant
    };
    account.hide(&renewed);
    Ok(renewed)
}

fn client_secret(account: &Account, grant: &Grant) -> Option<String> {
    let is_fixed_client = account.settings.client_id.as_ref() == Some(&grant.credentials.client_id);
    if is_fixed_client { account.settings.client_secret.clone() } else { grant.registered_secret.clone() }
}

/// Signs in as the client itself, with no person involved.
pub(super) async fn client_credentials(account: &Account, challenge: Option<&str>) -> Result<Grant, Error> {
    let settings = &account.settings;
    let has_proof = settings.client_secret.is_some() || settings.private_key.is_some();
    let Some(client_id) = settings.client_id.clone().filter(|_| has_proof) else {
        let advice = "`clientCredentials` needs a `clientId`, and a `clientSecret` or `privateKey`";
        return Err(Error::Settings(advice.to_owned()));
    };
    let mut provider = Provider::new(account).await?;
    let mut metadata = provider.discover(account, challenge).await?;
    if let Some(key) = &settings.private_key {
        let audience = metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint);
        provider.override_field("client_assertion", Some(assertion::sign(&client_id, audience, key)?));
        provider.override_field("client_assertion_type", Some(assertion::TYPE.to_owned()));
        provider.override_field("client_secret", None);
        // With no methods listed, rmcp sends no Basic header beside the assertion.
        metadata.additional_fields.remove("token_endpoint_auth_methods_supported");
        provider.manager.set_metadata(metadata.clone());
    }
    let mut scopes = settings.scopes.clone();
    if scopes.is_empty() {
        scopes = provider.manager.select_initial_scopes(&[]).await;
        scopes.retain(|scope| scope != "offline_access");
    }
    let resource = account.url[..url::Position::AfterPath].to_owned();
    let client_secret = settings.client_secret.clone().unwrap_or_default();
    let client = ClientCredentialsConfig::ClientSecret {
        client_id,
        client_secret,
        scopes,
        resource: Some(resource.clone()),
    };
    provider.manager.configure_client_credentials(&client)?;
    provider.manager.exchange_client_credentials(&client).await?;
    let credentials = provider.issued().await?;
    let grant = Grant {
        version: FORMAT_VERSION,
        revision: next_revision(None),
        credentials,
        registered_secret: None,
        provider: metadata,
        resource,
    };
    account.hide(&grant);
    Ok(grant)
}

/// RFC 7009, where the provider has it. The grant is gone from this machine either way.
pub(super) async fn revoke(account: &Account, grant: &Grant) {
    let endpoint = grant.provider.additional_fields.get("revocation_endpoint").and_then(|url| url.as_str());
    let (Some(endpoint), Some(token)) = (endpoint, grant.refresh_token().or(grant.access_token())) else {
        return;
    };
    let secret = client_secret(account, grant);
    let form = form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("token", token), ("client_id", &grant.credentials.client_id)])
        .extend_pairs(secret.iter().map(|secret| ("client_secret", secret)))
        .finish();
    let request =
        http::Request::post(endpoint).header(http::header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    if let Ok(request) = request.body(form.into_bytes()) {
        let _ = tokio::time::timeout(REVOKE_TIMEOUT, Sender::new(account).send(request)).await;
    }
}

/// Whether a server at `server` may send Usher, or the user's browser, to `url` to sign in.
///
/// The server's metadata names these addresses. Insisting on TLS keeps credentials off the wire,
/// and keeps a name that resolves to a plain internal service from being reached.
pub(super) fn check_address(server: &Url, url: &Url) -> Result<(), Error> {
    let is_plain_like_server = url.scheme() == "http"
        && ((is_loopback(server) && is_loopback(url)) || url.origin() == server.origin());
    let policy = OAuthAddressPolicy::new(server).allowing_private_addresses();
    // The policy judges only numeric addresses, and so passes `localhost`.
    let is_reachable = policy.allows_url(url) && (is_loopback(server) || !is_loopback(url));
    if is_plain_like_server || (url.scheme() == "https" && is_reachable) {
        return Ok(());
    }
    let place = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
    Err(Error::Protocol(format!(
        "the server names {place} for its sign-in, which is not a safe HTTPS address"
    )))
}

/// Sends rmcp's requests. It follows no redirect; rmcp follows those of a discovery itself.
struct Sender {
    server: Url,
    clients: Arc<Clients>,
    fields: Mutex<Vec<(&'static str, Option<String>)>>,
    last: Mutex<Option<Result<StatusCode, String>>>,
}

impl Sender {
    fn new(account: &Account) -> Self {
        Self {
            server: account.url.clone(),
            clients: account.clients.clone(),
            fields: Mutex::default(),
            last: Mutex::default(),
        }
    }

    async fn send(
        &self,
        mut request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        self.override_fields(request.body_mut());
        let mut request = reqwest::Request::try_from(request).map_err(cause)?;
        *request.timeout_mut() = Some(TIMEOUT);
        let url = request.url().clone();
        check_address(&self.server, &url)?;
        let failed = |error| format!("{} did not answer: {}", site(&url), cause(error));
        let response =
            self.clients.get(&url).await.map_err(failed)?.execute(request).await.map_err(failed)?;

        let mut answer = http::Response::new(Vec::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        // A discovery also probes the server's own address, which may answer with an endless stream.
        if !crate::http::is_event_stream(&response) {
            let body = read_body(response, MAX_BODY_BYTES)
                .await
                .map_err(|error| format!("{} did not answer: {error}", site(&url)))?;
            *answer.body_mut() = body.ok_or_else(|| format!("{} sent an oversized answer", site(&url)))?;
        }
        Ok(answer)
    }

    fn override_fields(&self, form: &mut Vec<u8>) {
        let fields = self.fields.lock();
        if !fields.is_empty() {
            let kept =
                form_urlencoded::parse(form).filter(|(name, _)| fields.iter().all(|(ours, _)| ours != name));
            let added = fields.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
            *form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(kept)
                .extend_pairs(added)
                .finish()
                .into();
        }
    }
}

impl OAuthHttpClient for Sender {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let outcome = self.send(request.request).await;
            *self.last.lock() =
                Some(outcome.as_ref().map(http::Response::status).map_err(ToString::to_string));
            outcome
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_stays_on_https_unless_the_server_is_local() {
        let allowed =
            |server: &str, url: &str| check_address(&server.parse().unwrap(), &url.parse().unwrap()).is_ok();
        assert!(allowed("https://mcp.example/mcp", "https://auth.example/token"));
        assert!(allowed("http://localhost:1/mcp", "http://127.0.0.1:2/token"));
        for url in
            ["http://auth.example/", "https://localhost/", "http://127.0.0.1/", "file:///a", "app://open"]
        {
            assert!(!allowed("https://mcp.example/mcp", url), "{url}");
        }
    }
}
