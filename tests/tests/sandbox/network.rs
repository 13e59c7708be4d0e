use std::net::UdpSocket;

use serde_json::json;
use usher_tests::{assert_has, http};

use crate::probe::{KERNELS, Listener, Probe, confined, on};

#[test]
fn it_connects_only_to_what_is_listed_with_the_proxy_or_without() {
    for kernel in KERNELS {
        let (sandbox, (database, open), (other, closed)) = (on(kernel), Listener::tcp(), Listener::tcp());
        let site = http::serve(|request, reply| reply.send(200, &[], request.url.path()));
        let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
        let udp = datagrams.local_addr().unwrap().port();
        let listed = json!([
            format!("localhost:{open}"),
            format!("localhost:{udp}"),
            site.strip_prefix("http://"),
            "*"
        ]);
        let mut host = confined(&sandbox, json!({"network": listed}));

        assert_eq!(host.does("get", json!([format!("{site}/page")])), "/page");
        for tool in ["tcp", "tunnel"] {
            assert_eq!(host.does(tool, json!(["localhost", open])), "pong");
            host.cannot(tool, json!(["127.0.0.1", closed]));
        }
        // To the gate this is a name, which `*` covers until it is looked up.
        host.cannot("tunnel", json!(["127.1", closed]));
        let refused = host.cannot("get", json!([format!("http://127.0.0.1:{closed}/")]));
        assert_has!(refused, format!("usher confine probe --network localhost:{closed}"));
        host.cannot("udp", json!([udp]));
        host.cannot("listen", json!([]));
        if cfg!(target_os = "linux") {
            host.cannot("fast_open", json!([closed]));
        }
        datagrams.set_nonblocking(true).unwrap();
        assert!(datagrams.recv(&mut [0; 4]).is_err());
        assert_eq!([database.count(), other.count()], [2, 0], "{kernel}");
    }
}

#[test]
fn a_listed_name_goes_through_the_users_own_proxy_and_no_other_does() {
    let mut sandbox = on(KERNELS[0]);
    let upstream = http::serve(|request, reply| {
        reply.send(
            200,
            &[],
            &format!("{} {}", request.url, request.header("proxy-authorization").unwrap_or_default()),
        );
    });
    sandbox.set_env("http_proxy", upstream.replace("//", "//me:pw@"));
    let mut host = confined(&sandbox, json!({"network": ["*.site.test"]}));
    assert_eq!(host.does("get", json!(["http://a.site.test/x"])), "http://a.site.test/x Basic bWU6cHc=");
    assert_has!(host.cannot("get", json!(["http://asite.test/"])), "connect to asite.test.");
}

/// A database driver knows no proxy. It looks a name up, and connects.
#[test]
#[cfg(target_os = "linux")]
fn a_plain_connection_is_traced_back_to_its_name() {
    use std::io::{BufRead, BufReader, Write};

    let upstream = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sandbox = on(KERNELS[0]);
    sandbox.set_env("HTTPS_PROXY", format!("http://{}", upstream.local_addr().unwrap()));
    let tunnels = Listener::of(move || {
        let mut stream = upstream.accept().unwrap().0;
        let head: Vec<_> = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        assert_eq!(head[0], "CONNECT db.test:443 HTTP/1.1");
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        stream
    });
    let mut host = confined(&sandbox, json!({"network": ["db.test"]}));
    assert_eq!(host.does("tcp", json!(["db.test", 443])), "pong");
    assert_has!(host.cannot("tcp", json!(["db.test", 5432])), "--network db.test:5432");
    assert_has!(host.cannot("tcp", json!(["other.test", 443])), "--network other.test`");
    assert_eq!(tunnels.count(), 1);
}
