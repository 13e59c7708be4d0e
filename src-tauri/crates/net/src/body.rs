//! Reads an answer's body.
//!
//! Every request asks for no compression, which would hold events back. Some gateways and object stores send gzip
//! all the same, and hosts read that.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

/// Gzip unpacks to about a thousand times its size at most, so this bounds a chunk.
const PACKED_BYTES: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("{0}")]
    Connection(String),
    #[error("its gzip data is damaged: {0}")]
    Damaged(#[from] io::Error),
}

pub struct Body {
    response: Response,
    /// With what has come and has yet to be unpacked.
    gzip: Option<Box<(MultiGzDecoder<Vec<u8>>, Bytes)>>,
}

impl Body {
    pub fn of(response: Response) -> Self {
        let encoding = response.headers().get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
        let is_gzip = encoding.is_some_and(|name| name.trim().to_lowercase().ends_with("gzip"));
        // Sites also say this of a file that is wanted as it is.
        let is_archive = [".gz", ".tgz"].iter().any(|end| response.url().path().ends_with(end));
        let gzip =
            (is_gzip && !is_archive).then(|| Box::new((MultiGzDecoder::new(Vec::new()), Bytes::new())));
        Self { response, gzip }
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, BodyError> {
        let broke = |error| BodyError::Connection(crate::cause(error));
        let Some((decoder, packed)) = self.gzip.as_deref_mut() else {
            return self.response.chunk().await.map_err(broke);
        };
        while decoder.get_ref().is_empty() {
            if packed.is_empty() {
                let Some(chunk) = self.response.chunk().await.map_err(broke)? else {
                    decoder.try_finish()?;
                    return Ok(None);
                };
                *packed = chunk;
            }
            decoder.write_all(&packed.split_to(packed.len().min(PACKED_BYTES)))?;
            decoder.flush()?;
        }
        Ok(Some(std::mem::take(decoder.get_mut()).into()))
    }
}

/// The whole body, or `None` if it is longer than `limit`.
pub async fn read_body(response: Response, limit: usize) -> Result<Option<Vec<u8>>, BodyError> {
    read_body_reporting(response, limit, |_| {}).await
}

/// The same, telling `progress` how many bytes have come so far.
pub(crate) async fn read_body_reporting(
    response: Response,
    limit: usize,
    mut progress: impl FnMut(usize),
) -> Result<Option<Vec<u8>>, BodyError> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let (mut body, mut whole) = (Body::of(response), Vec::new());
    while let Some(chunk) = body.chunk().await? {
        if whole.len() + chunk.len() > limit {
            return Ok(None);
        }
        whole.extend_from_slice(&chunk);
        progress(whole.len());
    }
    Ok(Some(whole))
}
