//! Decides each connection, and makes it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, select_ok};
use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower_service::Service;
use usher_catalog::Environment;
use usher_catalog::sandbox::{Address, AddressRule, Host};

use crate::refusal::Refusals;
use crate::{Refusal, Refused};

/// Each takes some of the relay's own file descriptors.
const MOST_CONNECTIONS: usize = 256;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long one of a name's addresses is tried before the next is too.
const HEAD_START: Duration = Duration::from_millis(250);

/// Speaks for the user about an address that the policy does not list.
pub trait Warden: Send + Sync {
    fn allows<'a>(&'a self, address: &'a Address) -> BoxFuture<'a, bool>;
}

/// How a server asked for a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// An HTTP request that the proxy passes on.
    Request,
    Tunnel,
    /// By `connect`, with no word to the proxy.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Direct,
}

pub(crate) enum Failed {
    Refused(Address),
    Unreachable(io::Error),
}

impl From<io::Error> for Failed {
    fn from(cause: io::Error) -> Self {
        Self::Unreachable(cause)
    }
}

pub(crate) struct Gate {
    rules: Vec<AddressRule>,
    /// The proxy that the server would have used unconfined.
    upstream: Matcher,
    warden: Arc<dyn Warden>,
    pub refusals: Arc<Refusals>,
    pub stop: CancellationToken,
    room: Arc<Semaphore>,
    runtime: Handle,
}

impl Gate {
    pub fn new(
        rules: Vec<AddressRule>,
        env: &Environment,
        warden: Arc<dyn Warden>,
        refusals: Arc<Refusals>,
    ) -> Self {
        let variable =
            |name: &str| env.get(name).or(env.get(&name.to_lowercase())).unwrap_or_default().to_owned();
        let upstream = Matcher::builder()
            .all(variable("ALL_PROXY"))
            .http(variable("HTTP_PROXY"))
            .https(variable("HTTPS_PROXY"))
            .no(variable("NO_PROXY"))
            .build_lossy();
        let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        Self {
            rules,
            upstream,
            warden,
            refusals,
            stop: CancellationToken::new(),
            room,
            runtime: Handle::current(),
        }
    }

    /// To be held for as long as a connection is open. `None` while there are too many.
    pub fn admit(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.room).try_acquire_owned().ok()
    }

    /// Runs it until the sandbox ends.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    /// A host that is listed with no port is for the web. Other protocols need theirs named.
    pub fn rules_for<'a>(&'a self, address: &'a Address, way: Way) -> impl Iterator<Item = &'a AddressRule> {
        let is_web = way != Way::Direct || address.is_web();
        self.rules.iter().filter(move |rule| rule.covers(address) && (is_web || rule.port.is_some()))
    }

    #[cfg(target_os = "linux")]
    pub fn lists(&self, host: &Host) -> bool {
        self.rules
            .iter()
            .any(|rule| rule.covers(&Address { host: host.clone(), port: rule.port.unwrap_or(443) }))
    }

    #[cfg(target_os = "linux")]
    pub fn has_every_public_host(&self) -> bool {
        self.rules.iter().any(AddressRule::is_every_public_host)
    }

    /// The ports of this machine that are listed one by one.
    #[cfg(target_os = "macos")]
    pub fn local_ports(&self) -> Vec<u16> {
        let is_listed =
            |port: &u16| self.rules_for(&Address { host: Host::Local, port: *port }, Way::Direct).count() > 0;
        self.rules.iter().filter_map(|rule| rule.port).filter(is_listed).collect()
    }

    pub fn upstream_for(&self, address: &Address, way: Way) -> Option<Intercept> {
        if address.is_on_link() || (way == Way::Direct && !address.is_web()) {
            return None;
        }
        let scheme = if way == Way::Request || address.port == 80 { "http" } else { "https" };
        self.upstream.intercept(&format!("{scheme}://{address}").parse().ok()?)
    }

    async fn permit(&self, address: &Address, way: Way) -> Result<(), Failed> {
        if self.rules_for(address, way).next().is_some() || self.warden.allows(address).await {
            return Ok(());
        }
        self.refusals.add(Refusal {
            kind: Refused::Network,
            target: address.rule().to_string(),
            can_allow: true,
        });
        Err(Failed::Refused(address.clone()))
    }

    /// A connection to the address, or for a [`Way::Request`] to the upstream proxy if there is one. A name is
    /// looked up only once it is permitted, since a lookup can carry data out too.
    pub async fn open(&self, address: &Address, way: Way) -> Result<TcpStream, Failed> {
        self.permit(address, way).await?;
        let connected = match self.upstream_for(address, way) {
            Some(upstream) => timeout(CONNECT_TIMEOUT, through(upstream, address, way)).await,
            None => timeout(CONNECT_TIMEOUT, first_to_answer(self.places_of(address, way).await?)).await,
        };
        let stream = connected.map_err(io::Error::from)??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// Whoever owns a name can point it anywhere. So one that leads to this machine needs that address permitted
    /// too, as does one under `*` that leads to the user's own network.
    async fn places_of(&self, address: &Address, way: Way) -> Result<Vec<SocketAddr>, Failed> {
        let at = |ip: IpAddr| SocketAddr::new(ip, address.port);
        let name = match &address.host {
            Host::Local => return Ok(vec![at(Ipv4Addr::LOCALHOST.into()), at(Ipv6Addr::LOCALHOST.into())]),
            Host::Ip(ip) => return Ok(vec![at(*ip)]),
            Host::Name(name) => name.as_str(),
        };
        let rules: Vec<_> = self.rules_for(address, way).collect();
        let must_be_public = !rules.is_empty() && rules.iter().all(|rule| rule.is_every_public_host());
        let plain = |place: &SocketAddr| Address { host: place.ip().into(), port: place.port() };
        let is_near =
            |place: &SocketAddr| plain(place).is_on_link() || (must_be_public && plain(place).is_private());
        let (near, far): (Vec<_>, Vec<_>) =
            tokio::net::lookup_host((name, address.port)).await?.partition(is_near);
        let Some(first) = near.first().filter(|_| far.is_empty()).map(plain) else { return Ok(far) };
        self.permit(&first, way).await?;
        Ok(near.into_iter().filter(|place| plain(place) == first).collect())
    }
}

async fn first_to_answer(places: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let attempts = places.into_iter().zip(0..).map(|(place, turn)| {
        Box::pin(async move {
            // This machine answers or refuses at once.
            if turn > 0 && !place.ip().is_loopback() {
                sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(place).await
        })
    });
    let attempts: Vec<_> = attempts.collect();
    if attempts.is_empty() {
        return Err(io::ErrorKind::HostUnreachable.into());
    }
    Ok(select_ok(attempts).await?.0)
}

async fn through(upstream: Intercept, address: &Address, way: Way) -> io::Result<TcpStream> {
    if upstream.uri().scheme_str() != Some("http") {
        return Err(io::Error::other("a confined server can use only an http:// proxy"));
    }
    let mut connector = HttpConnector::new();
    if way == Way::Request {
        return Ok(connector.call(upstream.uri().clone()).await.map_err(io::Error::other)?.into_inner());
    }
    let mut tunnel = Tunnel::new(upstream.uri().clone(), connector);
    if let Some(credentials) = upstream.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let target: Uri = format!("https://{address}").parse().map_err(io::Error::other)?;
    Ok(tunnel.call(target).await.map_err(io::Error::other)?.into_inner())
}
