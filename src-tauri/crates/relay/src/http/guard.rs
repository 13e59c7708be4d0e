//! Keeps web pages out. A page can make the browser post to loopback, or have its own name lead there, but it cannot
//! choose the `Origin` and `Host` that the browser sends.

use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::uri::Authority;

use super::Settings;

/// The last two lead here from Docker's and Podman's containers, and nobody can register them.
const LOCAL_NAMES: [&str; 3] = ["localhost", "host.docker.internal", "host.containers.internal"];

fn is_loopback(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || name
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// Gives the origin of a page that the user has allowed, or else why the request is refused. Any port will do in
/// `Host`, since a forwarded one has another number.
pub(super) fn check(settings: &Settings, headers: &HeaderMap) -> Result<Option<HeaderValue>, &'static str> {
    let authority =
        |text: &[u8]| Authority::try_from(text).ok().filter(|found| !found.as_str().contains('@'));
    let is_ours = |host: &Authority| {
        let mut names = settings.hosts.iter().map(String::as_str).chain(LOCAL_NAMES);
        is_loopback(host.host()) || names.any(|name| name.eq_ignore_ascii_case(host.host()))
    };
    let host = headers.get(header::HOST).and_then(|host| authority(host.as_bytes())).filter(is_ours);
    let host = host.ok_or("Usher does not answer to this Host. `usher serve --allow-host NAME` adds one.")?;
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(None) };
    let is_it =
        |allowed: &String| allowed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes());
    if settings.origins.iter().any(is_it) {
        return Ok(Some(origin.clone()));
    }
    // Some clients that are no browser name the server itself, which has no pages.
    match origin.as_bytes().strip_prefix(b"http://").and_then(authority) {
        Some(page) if is_ours(&page) && page.port_u16() == host.port_u16() => Ok(None),
        _ => Err("Usher does not take requests from this Origin. `usher serve --allow-origin URL` adds one."),
    }
}

/// Lets a page that the user has allowed send its request and read the answer.
pub(super) fn admit_page(origin: HeaderValue, asked: Option<HeaderValue>, answer: &mut HeaderMap) {
    answer.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    answer.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    answer.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("mcp-session-id"));
    answer.insert(header::VARY, HeaderValue::from_static("origin"));
    answer.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(host: &str, origin: Option<&str>) -> bool {
        let settings = Settings {
            hosts: vec!["desk".into()],
            origins: vec!["app://Notes/".into()],
            ..Settings::default()
        };
        let given = [(header::HOST, Some(host)), (header::ORIGIN, origin)].into_iter();
        let headers = given.filter_map(|(name, value)| Some((name, value?.parse().unwrap()))).collect();
        check(&settings, &headers).is_ok()
    }

    #[test]
    fn only_names_of_this_machine_are_answered() {
        for host in
            ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:80", "host.docker.internal:9", "Desk:1"]
        {
            assert!(passes(host, None), "{host}");
        }
        for host in
            ["", "a.test", "localhost.a.test", "127.0.0.1.a.test:80", "a.test@localhost", "0.0.0.0:80"]
        {
            assert!(!passes(host, None), "{host}");
        }
    }

    #[test]
    fn a_page_on_another_port_of_loopback_is_a_stranger() {
        for origin in ["http://localhost:80", "http://127.0.0.1:80", "app://notes"] {
            assert!(passes("localhost:80", Some(origin)), "{origin}");
        }
        for origin in ["null", "", "http://localhost:3000", "http://a.test:80", "app://notes.a.test"] {
            assert!(!passes("localhost:80", Some(origin)), "{origin}");
        }
    }
}
