//! The cookies that a server sets, such as those by which a load balancer keeps a session on one machine.
//!
//! They live as long as the link, in memory, and go back only to the host that set them.

use cookie_store::{CookieStore, RawCookie};
use parking_lot::Mutex;
use reqwest::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Cookies(Mutex<CookieStore>);

impl Cookies {
    pub fn keep(&self, url: &Url, answer: &HeaderMap) {
        for value in answer.get_all(SET_COOKIE).iter().filter(|value| value.len() <= MAX_COOKIE_BYTES) {
            let Some(mut cookie) = value.to_str().ok().and_then(|text| RawCookie::parse(text).ok()) else {
                continue;
            };
            cookie.unset_domain();
            let mut store = self.0.lock();
            let _ = store.insert_raw(&cookie, url);
            if store.iter_any().count() > MAX_COOKIES {
                store.clear();
                let _ = store.insert_raw(&cookie, url);
            }
        }
    }

    /// A cookie that the catalog gives stays as it is.
    pub fn add_to(&self, url: &Url, request: &mut HeaderMap) {
        let given = request.get(COOKIE).and_then(|value| value.to_str().ok());
        let is_given = |name: &str| {
            given.unwrap_or_default().split(';').any(|pair| pair.trim().split('=').next() == Some(name))
        };
        let store = self.0.lock();
        let kept = store.get_request_values(url).filter(|(name, _)| !is_given(name));
        let mut pairs: Vec<_> = kept.map(|(name, value)| format!("{name}={value}")).collect();
        if pairs.is_empty() {
            return;
        }
        pairs.extend(given.map(str::to_owned));
        if let Ok(mut value) = HeaderValue::try_from(pairs.join("; ")) {
            value.set_sensitive(true);
            request.insert(COOKIE, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_returns_to_its_host_alone_until_it_expires() {
        let (cookies, home) = (Cookies::default(), Url::parse("https://a.example.com/mcp").unwrap());
        let set =
            |text: &str| cookies.keep(&home, &HeaderMap::from_iter([(SET_COOKIE, text.parse().unwrap())]));
        let sent = |url: &str| {
            let mut headers = HeaderMap::from_iter([(COOKIE, HeaderValue::from_static("key=mine"))]);
            cookies.add_to(&url.parse().unwrap(), &mut headers);
            headers[COOKIE].to_str().unwrap().to_owned()
        };
        set("node=a; Domain=example.com; Secure");
        set("key=theirs");
        assert_eq!(sent("https://a.example.com/mcp"), "node=a; key=mine");
        assert_eq!([sent("https://b.example.com/mcp"), sent("http://a.example.com/mcp")], ["key=mine"; 2]);
        set("node=; Max-Age=0");
        assert_eq!(sent("https://a.example.com/mcp"), "key=mine");
        (0..1000).for_each(|number| set(&format!("c{number}=1")));
        assert!(sent("https://a.example.com/mcp").split(';').count() <= MAX_COOKIES + 1);
    }
}
