//! Conditional GETs that keep a credential on the site that it is for.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::header::{self, HeaderValue};
use reqwest::{Client, Response, StatusCode, redirect};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use url::Url;
use usher_catalog::Environment;
use usher_downstream::http::{cause, client_builder, is_loopback, read_body, site};

use super::Error;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;

/// An address that may be fetched.
pub fn address(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or(Error::NotAUrl)?;
    if url.scheme() == "https" || is_loopback(&url) { Ok(url) } else { Err(Error::Insecure(site(&url))) }
}

/// What lets a server say that nothing changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

pub(super) struct Page {
    pub body: Vec<u8>,
    pub validators: Validators,
    /// Where the redirects ended.
    pub url: Url,
}

impl Page {
    /// Judged by the content, since static hosts label files as they please.
    pub fn refuse_html(self) -> Result<Self, Error> {
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]);
        let is_html = start.trim_start_matches('\u{feff}').trim_start().starts_with('<');
        if is_html { Err(Error::Html(site(&self.url))) } else { Ok(self) }
    }
}

pub(super) struct Web {
    pub start: Url,
    authorization: Option<HeaderValue>,
    env: Environment,
    clients: Mutex<HashMap<String, Client>>,
}

impl Web {
    pub fn new(start: &str, authorization: Option<&str>, env: &Environment) -> Result<Self, Error> {
        let authorization =
            authorization.map(str::trim).filter(|value| !value.is_empty()).map(HeaderValue::from_str);
        let mut authorization = authorization.transpose().map_err(|_| Error::BadAuthorization)?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { start: address(start)?, authorization, env: env.clone(), clients: Mutex::default() })
    }

    /// `None` if it is as it was when it gave `known`.
    pub async fn get(&self, url: &Url, known: &Validators, limit_mib: usize) -> Result<Option<Page>, Error> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(&url, known).await?;
            let header =
                |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
            let (site, status) = (site(&url), response.status());
            match header(header::LOCATION).filter(|_| status.is_redirection()) {
                _ if status == StatusCode::NOT_MODIFIED
                    && (known.etag.is_some() || known.modified.is_some()) =>
                {
                    return Ok(None);
                }
                Some(next) => url = url.join(&next).map_err(|_| Error::Redirects(site))?,
                None if matches!(status.as_u16(), 401 | 403) => {
                    return Err(Error::Unauthorized { site, status: status.as_u16() });
                }
                None if !status.is_success() => return Err(Error::Status { site, status: status.as_u16() }),
                None => {
                    // A date cannot tell two saves within its second apart, so a fresh one is not relied on.
                    let modified = header(header::LAST_MODIFIED)
                        .filter(|date| header(header::DATE).as_ref() != Some(date));
                    let validators = Validators { etag: header(header::ETAG), modified };
                    let body = read_body(response, limit_mib << 20)
                        .await
                        .map_err(|error| unreachable(&url, error))?;
                    let body = body.ok_or(Error::TooLarge { site, limit_mib })?.into();
                    return Ok(Some(Page { body, validators, url }));
                }
            }
        }
        Err(Error::Redirects(site(&url)))
    }

    async fn send(&self, url: &Url, known: &Validators) -> Result<Response, Error> {
        address(url.as_str())?;
        if is_loopback(url) && !is_loopback(&self.start) {
            return Err(Error::PointsHere(site(&self.start)));
        }
        let mut request = self.client(url).await?.get(url.clone());
        if let Some(value) = self.authorization.clone().filter(|_| url.origin() == self.start.origin()) {
            request = request.header(header::AUTHORIZATION, value);
        }
        request = match known {
            Validators { etag: Some(etag), .. } => request.header(header::IF_NONE_MATCH, etag),
            Validators { modified: Some(date), .. } => request.header(header::IF_MODIFIED_SINCE, date),
            _ => request,
        };
        request.send().await.map_err(|error| unreachable(url, error))
    }

    async fn client(&self, url: &Url) -> Result<Client, Error> {
        let mut clients = self.clients.lock().await;
        if let Some(client) = clients.get(&site(url)) {
            return Ok(client.clone());
        }
        let builder = client_builder(url, &self.env).redirect(redirect::Policy::none()).timeout(TIMEOUT);
        // Loading the trust store would hold up the session's one thread.
        let built = tokio::task::spawn_blocking(|| builder.build()).await.map_err(std::io::Error::from)?;
        let client = built.map_err(|error| unreachable(url, error))?;
        clients.insert(site(url), client.clone());
        Ok(client)
    }
}

fn unreachable(url: &Url, error: reqwest::Error) -> Error {
    Error::Unreachable { site: site(url), cause: cause(error) }
}
