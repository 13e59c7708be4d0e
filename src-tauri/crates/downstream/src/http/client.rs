//! Usher's HTTP client: the system's proxy settings and trust store, over rustls.

use std::error::Error as _;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Certificate, Client, ClientBuilder, Response, redirect};
use url::{Host, Url};
use usher_catalog::Environment;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Just under the minute after which load balancers commonly drop a quiet connection. A request
/// that races such a drop has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// A client for requests to `url`, to which the caller adds its own timeouts. It follows redirects.
///
/// Most hosts run on Node, so people behind a company's proxy already have `NODE_EXTRA_CA_CERTS`
/// set; those certificates are trusted as well as the system's.
pub fn client_builder(url: &Url, env: &Environment) -> ClientBuilder {
    builder(Route::to(url), extra_certificates(env).as_ref())
}

fn extra_certificates(env: &Environment) -> Option<PathBuf> {
    env.get("NODE_EXTRA_CA_CERTS").filter(|path| !path.is_empty()).map(PathBuf::from)
}

#[derive(Clone, Copy)]
enum Route {
    /// Needs no trust store, whose loading would be most of the time that a first call takes.
    PlainLoopback,
    /// A proxy would reach its own loopback, not ours.
    SecureLoopback,
    Network,
}

impl Route {
    fn to(url: &Url) -> Self {
        match (is_loopback(url), url.scheme()) {
            (true, "http") => Self::PlainLoopback,
            (true, _) => Self::SecureLoopback,
            (false, _) => Self::Network,
        }
    }
}

fn builder(route: Route, extra_certificates: Option<&PathBuf>) -> ClientBuilder {
    // Fails only when a provider is installed already.
    #[allow(deprecated, reason = "the post-quantum provider needs a far heavier C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    let extra = || extra_certificates.map(read_certificates).unwrap_or_default();
    match route {
        Route::PlainLoopback => builder.no_proxy().tls_certs_only([]),
        Route::SecureLoopback => builder.no_proxy().tls_certs_merge(extra()),
        Route::Network => builder.tls_certs_merge(extra()),
    }
}

/// Like Node, goes on without a file that cannot be read.
fn read_certificates(path: &PathBuf) -> Vec<Certificate> {
    let certificates = std::fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    certificates.unwrap_or_else(|| {
        tracing::warn!("NODE_EXTRA_CA_CERTS names {}, which is not a readable PEM file", path.display());
        Vec::new()
    })
}

/// Clients that leave redirects to the caller, each built when it is first needed.
pub(crate) struct Clients {
    extra_certificates: Option<PathBuf>,
    by_route: [OnceLock<Client>; 3],
}

impl Clients {
    pub fn new(env: &Environment) -> Self {
        Self { extra_certificates: extra_certificates(env), by_route: Default::default() }
    }

    pub fn get(&self, url: &Url) -> reqwest::Result<&Client> {
        let route = Route::to(url);
        let slot = &self.by_route[route as usize];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let client =
            builder(route, self.extra_certificates.as_ref()).redirect(redirect::Policy::none()).build()?;
        Ok(slot.get_or_init(|| client))
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The scheme, host and port. The rest of an address may hold a credential.
pub fn site(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The innermost cause, which is the one that says what happened, without the address.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}

/// The whole body, or `None` if it is longer than `limit`.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Bytes>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body.into()))
}
