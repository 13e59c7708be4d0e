//! The JSON-RPC envelope.

use bytes::Bytes;
use bytestring::ByteString;
use serde::de::IgnoredAny;

use crate::raw::on_one_line;
use crate::{Object, Raw};

/// The most messages in a batch, and members in an envelope.
const MAX_PARTS: usize = 65_536;

/// A response's `result`, or its `error`.
pub type Outcome = Result<Raw, Raw>;

/// Error codes of JSON-RPC and MCP.
pub mod code {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// Before 2026-07-28; since then it is `INVALID_PARAMS`.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;

    /// The code of an `error` member.
    pub fn of(error: &crate::Raw) -> Option<i64> {
        error.get("code")?.decode().ok()
    }
}

/// An `error` member.
pub fn error(code: i64, message: impl AsRef<str>) -> Raw {
    Object::new().with("code", Raw::of(&code)).with("message", message.as_ref()).into()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    Request { id: Raw, method: String, params: Option<Raw> },
    Notification { method: String, params: Option<Raw> },
    Response { id: Raw, outcome: Outcome },
}

/// A line that is not a message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Malformed {
    /// Its id, if it claims to be JSON-RPC and the id came before the fault. Whoever waits on that id
    /// can then be told at once.
    pub id: Option<Raw>,
    pub code: i64,
    pub cause: String,
}

/// Splitting takes many times the size of small parts, so a server's dump of data is not split.
fn batch_in(text: &str) -> Option<Vec<Raw>> {
    let length = serde_json::from_str::<Vec<IgnoredAny>>(text).ok()?.len();
    (1..=MAX_PARTS).contains(&length).then(|| Raw::parse(text).ok()?.items())?
}

impl Message {
    /// Reads one frame: a message, or a batch of them as 2025-03-26 allows. Bytes that are not UTF-8
    /// become U+FFFD, as they do in the official SDKs.
    pub fn parse(frame: Bytes) -> impl Iterator<Item = Result<Self, Malformed>> + use<> {
        let text = ByteString::try_from(frame.clone())
            .unwrap_or_else(|_| String::from_utf8_lossy(&frame).into_owned().into());
        let text = on_one_line(text.slice_ref(text.trim_start_matches('\u{feff}').trim_ascii()));
        let batch = text.starts_with('[').then(|| batch_in(&text)).flatten();
        let single = batch.is_none().then_some(text);
        let batch = batch.into_iter().flatten().map(|item| item.as_str().into());
        single.into_iter().chain(batch).map(|text| Self::parse_one(&text))
    }

    fn parse_one(text: &ByteString) -> Result<Self, Malformed> {
        let malformed = |members: &Object, code, cause| Malformed {
            id: members.get("jsonrpc").and(members.get("id")).cloned(),
            code,
            cause,
        };
        let members = Object::split_up_to(text, MAX_PARTS).map_err(|before| {
            match serde_json::from_str::<IgnoredAny>(text) {
                Ok(_) => malformed(&before, code::INVALID_REQUEST, "a message must be an object".into()),
                Err(error) => malformed(&before, code::PARSE, format!("not valid JSON: {error}")),
            }
        })?;
        // A JSON log line may have a `method`, an `id` or an `error` too. Only a result is unmistakable.
        if members.get("jsonrpc").is_none() && members.get("result").is_none() {
            return Err(malformed(&members, code::INVALID_REQUEST, "`jsonrpc` is missing".into()));
        }
        let given = |key| members.get(key).filter(|value| !value.is_null()).cloned();
        let params = given("params");
        match (members.text("method"), given("id")) {
            (Some(method), Some(id)) => Ok(Self::Request { id, method: method.into_owned(), params }),
            // Some libraries write `"id": null` in a notification, but a request must not go unanswered.
            (Some(method), None) if members.get("id").is_some() && !method.starts_with("notifications/") => {
                Err(malformed(&members, code::INVALID_REQUEST, "a request's `id` must not be null".into()))
            }
            (Some(method), None) => Ok(Self::Notification { method: method.into_owned(), params }),
            (None, id) => match given("error").map(Err).or_else(|| members.get("result").cloned().map(Ok)) {
                Some(outcome) => Ok(Self::Response { id: id.unwrap_or(Raw::NULL), outcome }),
                None => Err(malformed(&members, code::INVALID_REQUEST, "no method, result or error".into())),
            },
        }
    }

    pub fn notification(method: &str, params: impl Into<Option<Raw>>) -> Self {
        Self::Notification { method: method.to_owned(), params: params.into() }
    }

    /// Writes everything up to the payload, and returns the payload. A `}` must follow it.
    fn write_head(&self, mut write: impl FnMut(&str)) -> Option<&Raw> {
        let (id, method, payload) = match self {
            Self::Request { id, method, params } => {
                (Some(id), Some(method), params.as_ref().map(|p| ("params", p)))
            }
            Self::Notification { method, params } => {
                (None, Some(method), params.as_ref().map(|p| ("params", p)))
            }
            Self::Response { id, outcome: Ok(result) } => (Some(id), None, Some(("result", result))),
            Self::Response { id, outcome: Err(error) } => (Some(id), None, Some(("error", error))),
        };
        write(r#"{"jsonrpc":"2.0""#);
        let mut member = |key, value: &str| [",\"", key, "\":", value].into_iter().for_each(&mut write);
        id.inspect(|id| member("id", id.as_str()));
        method.inspect(|method| member("method", Raw::of(method).as_str()));
        payload.inspect(|(key, _)| member(key, ""));
        payload.map(|(_, payload)| payload)
    }

    /// Writes the message up to the part of its payload that it returns, uncopied. A `}` must follow that.
    /// `members`, such as `"a":1`, are put first in a payload that is an object.
    pub fn write_start(&self, members: &str, into: &mut Vec<u8>) -> Bytes {
        let mut write = |part: &str| into.extend_from_slice(part.as_bytes());
        let payload = self.write_head(&mut write);
        let mut bytes = payload.map(Raw::bytes).cloned().unwrap_or_default();
        if !members.is_empty() && payload.is_some_and(Raw::is_object) {
            bytes = bytes.slice(1..);
            let comma = if bytes.trim_ascii_start() == b"}" { "" } else { "," };
            ["{", members, comma].into_iter().for_each(write);
        }
        bytes
    }

    /// The message as JSON on one line, without a line end.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        let payload = self.write_head(|part| text.push_str(part));
        text.extend([payload.map_or("", Raw::as_str), "}"]);
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(line: impl AsRef<[u8]>) -> Vec<Result<Message, Malformed>> {
        Message::parse(Bytes::copy_from_slice(line.as_ref())).collect()
    }

    #[test]
    fn a_broken_reply_still_names_its_request() {
        let id = |line| parse(line).remove(0).unwrap_err().id;
        assert_eq!(id(r#"{"jsonrpc":"2.0","id":7,"result":{"x":NaN}}"#), Some(Raw::of(&7)));
        assert_eq!(id(r#"{"level":"warn","id":7,"method":"GET","error":"retrying"}"#), None);
        assert_eq!(id("[info] ready"), None);
    }

    #[test]
    fn reads_batches_boms_and_bad_bytes() {
        assert_eq!(
            parse(r#"[{"jsonrpc":"2.0","id":1,"method":"a"},{"jsonrpc":"2.0","method":"b"}]"#)
                .into_iter()
                .flatten()
                .count(),
            2
        );
        let reply = Message::Response { id: Raw::of(&1), outcome: Ok("\u{fffd}".into()) };
        assert_eq!(parse(b"\xef\xbb\xbf{\"id\":1,\"error\":null,\"result\":\"\xff\"}\r"), [Ok(reply)]);
    }

    #[test]
    fn deep_nesting_passes_without_recursion() {
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
        assert!(parse(&line)[0].as_ref().unwrap().encode() == line);
    }

    fn payload() -> impl Strategy<Value = String> {
        let leaf = r#"-?[1-9][0-9]{0,30}(\.[0-9]{1,3}0)?(e400)?|true|"(é|\\n|\\ud83d|\\"|\}|,)*""#;
        leaf.prop_recursive(4, 24, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3)
                    .prop_map(|items| format!("[{}]", items.join(" ,"))),
                (inner.clone(), inner).prop_map(|(a, b)| format!(r#"{{"z": {a},"id":{b}}}"#)),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn payloads_pass_byte_for_byte(payload in payload(), key in r#""result"|"error"|"method":"m","params""#) {
            let line = format!(r#"{{"jsonrpc":"2.0","id":"a",{key}:{payload}}}"#);
            prop_assert_eq!(parse(&line)[0].as_ref().unwrap().encode(), line);
        }

        #[test]
        fn a_cut_line_is_never_a_message(payload in payload(), cut: prop::sample::Index) {
            let line = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{payload}}}"#).into_bytes();
            prop_assert!(parse(&line[..cut.index(line.len())])[0].is_err());
        }
    }
}
