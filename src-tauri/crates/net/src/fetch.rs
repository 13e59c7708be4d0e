//! Bounded, conditional GETs that keep a credential on the site that it is for.

use std::time::Duration;

use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::timeout;
use url::Url;
use usher_catalog::Environment;

use crate::body::read_body_reporting;
use crate::redirect::check_move;
use crate::{Clients, Error, Redirects, site};

/// How long a page may take in all.
const PAGE_TIME: Duration = Duration::from_secs(30);
/// How long a download may go without a byte.
const STALL: Duration = Duration::from_secs(60);

/// What lets a site say that nothing changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

impl Validators {
    fn of(response: &Response) -> Self {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        // A date cannot tell two saves within its second apart, so a fresh one is not relied on.
        let modified =
            header(header::LAST_MODIFIED).filter(|date| header(header::DATE).as_ref() != Some(date));
        Self { etag: header(header::ETAG), modified }
    }
}

pub struct Page {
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

/// Fetches an address that the user gave, and the files that it names.
pub struct Fetcher {
    pub start: Url,
    /// Sent only to the origin of `start`.
    authorization: Option<HeaderValue>,
    clients: Clients,
}

impl Fetcher {
    pub fn new(start: Url, authorization: Option<&str>, env: &Environment) -> Result<Self, Error> {
        let given = authorization.map(str::trim).filter(|value| !value.is_empty());
        let mut authorization =
            given.map(HeaderValue::from_str).transpose().map_err(|_| Error::BadAuthorization)?;
        if let Some(value) = &mut authorization {
            value.set_sensitive(true);
        }
        Ok(Self { start, authorization, clients: Clients::new(env) })
    }

    /// A small file. `None` if it is as it was when it gave `known`.
    pub async fn get(&self, url: &Url, known: &Validators, limit_mib: usize) -> Result<Option<Page>, Error> {
        let page = async {
            let (url, response) = self.follow(url, known).await?;
            let was_conditional = known.etag.is_some() || known.modified.is_some();
            if was_conditional && response.status() == StatusCode::NOT_MODIFIED {
                return Ok(None);
            }
            read_page(url, response, limit_mib, |_| {}).await.map(Some)
        };
        timeout(PAGE_TIME, page).await.unwrap_or_else(|_| Err(timed_out(url)))
    }

    /// The large file at `start`, for as long as it keeps coming. `progress` gets the bytes so far.
    pub async fn download(&self, limit_mib: usize, progress: impl Fn(usize)) -> Result<Vec<u8>, Error> {
        let heard = Notify::new();
        let transfer = async {
            let (url, response) = self.follow(&self.start, &Validators::default()).await?;
            let report = |bytes| {
                heard.notify_one();
                progress(bytes);
            };
            Ok(read_page(url, response, limit_mib, report).await?.body)
        };
        let stalled = async { while timeout(STALL, heard.notified()).await.is_ok() {} };
        tokio::select! {
            body = transfer => body,
            () = stalled => Err(timed_out(&self.start)),
        }
    }

    /// The answer at the end of the redirects, and its address.
    async fn follow(&self, url: &Url, known: &Validators) -> Result<(Url, Response), Error> {
        check_move(&self.start, url)?;
        let (mut url, mut redirects) = (url.clone(), Redirects::default());
        loop {
            let response = self.send(&url, known).await.map_err(|error| Error::unreachable(&url, error))?;
            match redirects.next(&Method::GET, &url, &response)? {
                Some(next) => url = next,
                None => return Ok((url, response)),
            }
        }
    }

    async fn send(&self, url: &Url, known: &Validators) -> reqwest::Result<Response> {
        let mut request = self.clients.get(url).await?.get(url.clone());
        if let Some(value) = &self.authorization
            && url.origin() == self.start.origin()
        {
            request = request.header(header::AUTHORIZATION, value);
        }
        request = match known {
            Validators { etag: Some(etag), .. } => request.header(header::IF_NONE_MATCH, etag),
            Validators { modified: Some(date), .. } => request.header(header::IF_MODIFIED_SINCE, date),
            _ => request,
        };
        request.send().await
    }
}

async fn read_page(
    url: Url,
    response: Response,
    limit_mib: usize,
    progress: impl FnMut(usize),
) -> Result<Page, Error> {
    let (site, status) = (site(&url), response.status().as_u16());
    match status {
        200..300 => {}
        401 | 403 => return Err(Error::Unauthorized { site, status }),
        _ => return Err(Error::Status { site, status }),
    }
    let validators = Validators::of(&response);
    let read = read_body_reporting(response, limit_mib << 20, progress).await;
    let body = read.map_err(|error| Error::Unreachable { site: site.clone(), cause: error.to_string() })?;
    Ok(Page { body: body.ok_or(Error::TooLarge { site, limit_mib })?, validators, url })
}

fn timed_out(url: &Url) -> Error {
    Error::Unreachable { site: site(url), cause: "operation timed out".to_owned() }
}
