//! The HTTP client: the system's proxy settings and trust store, over rustls.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Certificate, Client, ClientBuilder, Proxy, redirect};
use tokio::sync::OnceCell;
use url::Url;
use usher_catalog::Environment;

use crate::is_loopback;
use crate::proxy::SystemProxy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Just under the minute after which load balancers commonly drop a quiet connection. A request
/// that races such a drop has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// A client for each kind of address, built when it is first needed. Redirects and deadlines are the caller's.
pub struct Clients {
    extra_certificates: Option<PathBuf>,
    /// A proxy in the environment takes the place of the system's, and of its exceptions.
    system_proxy: Option<OnceCell<SystemProxy>>,
    by_route: [OnceCell<Client>; 3],
}

#[derive(Clone, Copy)]
enum Route {
    /// Needs no trust store, whose loading would be most of the time that a first call takes.
    PlainLoopback,
    /// An exception to the proxy. Loopback is always one, since a proxy would reach its own.
    Direct,
    Network,
}

impl Clients {
    /// Most hosts run on Node, so people behind a company's proxy already have `NODE_EXTRA_CA_CERTS`
    /// set; those certificates are trusted as well as the system's.
    pub fn new(env: &Environment) -> Self {
        let extra_certificates = env.get("NODE_EXTRA_CA_CERTS").filter(|path| !path.is_empty());
        let is_set = |name: &str| env.get(name).is_some_and(|value| !value.is_empty());
        let names_proxy = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]
            .iter()
            .any(|name| is_set(name) || is_set(&name.to_lowercase()));
        let system_proxy = (!names_proxy).then(OnceCell::new);
        Self {
            extra_certificates: extra_certificates.map(PathBuf::from),
            system_proxy,
            by_route: Default::default(),
        }
    }

    pub async fn get(&self, url: &Url) -> reqwest::Result<&Client> {
        let system = match self.system_proxy.as_ref().filter(|_| !is_loopback(url)) {
            Some(cell) => Some(cell.get_or_init(|| async { SystemProxy::read() }).await),
            None => None,
        };
        let route = match (is_loopback(url), url.scheme()) {
            (true, "http") => Route::PlainLoopback,
            (true, _) => Route::Direct,
            (false, _) if system.is_some_and(|system| system.is_bypassed_for(url)) => Route::Direct,
            (false, _) => Route::Network,
        };
        let build = || async {
            let extra = self.extra_certificates.clone();
            let proxies = system.map(SystemProxy::by_scheme).unwrap_or_default();
            // Loading the trust store would hold up a relay's one thread.
            let built =
                tokio::task::spawn_blocking(move || builder(route, extra.as_deref(), proxies).build()).await;
            built.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
        };
        self.by_route[route as usize].get_or_try_init(build).await
    }
}

fn builder(route: Route, extra_certificates: Option<&Path>, proxies: Vec<Proxy>) -> ClientBuilder {
    // Fails only when a provider is installed already.
    #[allow(deprecated, reason = "the post-quantum provider needs a far heavier C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]))
        .redirect(redirect::Policy::none())
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    let extra = || extra_certificates.map(read_certificates).unwrap_or_default();
    match route {
        Route::PlainLoopback => builder.no_proxy().tls_certs_only([]),
        Route::Direct => builder.no_proxy().tls_certs_merge(extra()),
        Route::Network => proxies.into_iter().fold(builder, ClientBuilder::proxy).tls_certs_merge(extra()),
    }
}

/// Like Node, goes on without a file that cannot be read.
fn read_certificates(path: &Path) -> Vec<Certificate> {
    let certificates = std::fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    certificates.unwrap_or_else(|| {
        tracing::warn!("NODE_EXTRA_CA_CERTS names {}, which is not a readable PEM file", path.display());
        Vec::new()
    })
}
