//! The gate as an HTTP proxy. It never looks inside a tunnel.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::sync::{OnceCell, OwnedSemaphorePermit};
use tokio_rustls::TlsConnector;
use usher_catalog::sandbox::{Address, Host};

use crate::gate::{Failed, Gate, Way};

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

pub(crate) async fn serve(gate: Arc<Gate>, client: TcpStream, place: OwnedSemaphorePermit) {
    let (place, _) = (Arc::new(place), client.set_nodelay(true));
    let service = service_fn(move |request| {
        let (gate, place) = (Arc::clone(&gate), Arc::clone(&place));
        async move { Ok::<_, Infallible>(answer(&gate, request, place).await) }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    server.preserve_header_case(true).auto_date_header(false);
    let _ = server.serve_connection(TokioIo::new(client), service).with_upgrades().await;
}

async fn answer(gate: &Gate, request: Request<Incoming>, place: Arc<OwnedSemaphorePermit>) -> Response {
    let Some(address) = address_of(request.uri()) else {
        return own(StatusCode::BAD_REQUEST, "Usher's proxy takes a whole http or https address.".to_owned());
    };
    let answered = if request.method() == Method::CONNECT {
        gate.open(&address, Way::Tunnel)
            .await
            .map(|far| tunnel(gate, hyper::upgrade::on(request), far, place))
    } else {
        forward(gate, &address, request).await
    };
    answered.unwrap_or_else(|failed| match failed {
        Failed::Refused(address) => own(
            StatusCode::FORBIDDEN,
            format!("Usher's sandbox does not let this server connect to {address}."),
        ),
        Failed::Unreachable(cause) => {
            own(StatusCode::BAD_GATEWAY, format!("Cannot reach {address}: {cause}."))
        }
    })
}

fn address_of(uri: &Uri) -> Option<Address> {
    let port = match uri.scheme_str() {
        None => uri.port_u16()?,
        Some("http") => uri.port_u16().unwrap_or(80),
        Some("https") => uri.port_u16().unwrap_or(443),
        Some(_) => return None,
    };
    Some(Address { host: Host::parse(uri.host()?)?, port })
}

fn own(status: StatusCode, text: String) -> Response {
    let mut response = Response::new(Either::Right(text.into()));
    *response.status_mut() = status;
    response
}

fn tunnel(gate: &Gate, near: OnUpgrade, mut far: TcpStream, place: Arc<OwnedSemaphorePermit>) -> Response {
    gate.spawn(async move {
        if let Ok(near) = near.await {
            let _ = copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
        }
        drop(place);
    });
    own(StatusCode::OK, String::new())
}

/// Each request has a connection of its own, so that each is checked.
async fn forward(gate: &Gate, address: &Address, mut request: Request<Incoming>) -> Result<Response, Failed> {
    // Axios sends its proxy an https address in the clear, where other clients ask for a tunnel.
    let is_secure = request.uri().scheme_str() == Some("https");
    let way = if is_secure { Way::Tunnel } else { Way::Request };
    let far = gate.open(address, way).await?;
    let uri = request.uri().clone();
    let site =
        uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    let headers = request.headers_mut();
    headers.insert(HOST, HeaderValue::from_str(site).map_err(io::Error::other)?);
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    match gate.upstream_for(address, way).filter(|_| !is_secure) {
        Some(upstream) => {
            headers.extend(upstream.basic_auth().map(|value| (PROXY_AUTHORIZATION, value.clone())))
        }
        None => *request.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default(),
    }
    if !is_secure {
        return Ok(send(gate, far, request).await?);
    }
    let name = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let secured = tls().await?.connect(name.try_into().map_err(io::Error::other)?, far).await?;
    Ok(send(gate, secured, request).await?)
}

async fn send(
    gate: &Gate,
    far: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Incoming>,
) -> io::Result<Response> {
    let mut client = hyper::client::conn::http1::Builder::new();
    let greeted = client.preserve_header_case(true).handshake(TokioIo::new(far)).await;
    let (mut sender, connection) = greeted.map_err(io::Error::other)?;
    gate.spawn(async move { drop(connection.await) });
    Ok(sender.send_request(request).await.map_err(io::Error::other)?.map(Either::Left))
}

async fn tls() -> io::Result<&'static TlsConnector> {
    static CONNECTOR: OnceCell<TlsConnector> = OnceCell::const_new();
    let build = || {
        #[allow(deprecated, reason = "the post-quantum provider needs a far heavier C build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder =
            rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok::<_, rustls::Error>(Arc::new(builder.with_platform_verifier()?.with_no_client_auth()).into())
    };
    // Loading the trust store would hold up a relay's one thread.
    CONNECTOR
        .get_or_try_init(|| async { tokio::task::spawn_blocking(build).await?.map_err(io::Error::other) })
        .await
}
