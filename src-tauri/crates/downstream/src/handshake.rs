//! Finds out which era a server speaks, and what it offers.

use usher_wire::protocol::{Era, LEGACY, MODERN, meta};
use usher_wire::{Object, Outcome, Raw};

use crate::connection::Connection;
use crate::{Failure, Manifest, make_visible};

/// Older than the first published version and no different, so hosts take it too.
const FIRST_DRAFT: &str = "2024-10-07";

/// Leaves `connection.era` set, and gives a manifest with its lists still empty.
pub(crate) async fn handshake(connection: &mut Connection) -> Result<Manifest, Failure> {
    let eras = match connection.transport.opens_with() {
        Era::Legacy => [Era::Legacy, Era::Modern],
        Era::Modern => [Era::Modern, Era::Legacy],
    };
    let mut refusals = Vec::new();
    for era in eras {
        connection.era = era;
        let (method, outcome) = match era {
            Era::Legacy => ("initialize", initialize(connection).await),
            Era::Modern => ("server/discover", discover(connection).await),
        };
        match outcome {
            Ok(Ok(result)) => return Ok(about(&result.detached().object().unwrap_or_default())),
            Ok(Err(error)) => refusals.push(format!("{method}: {}", message_of(&error))),
            Err(failure) if refusals.is_empty() => return Err(failure),
            Err(failure) => refusals.push(format!("then it {failure}")),
        }
    }
    Err(Failure::not_sent(format!("refused the handshake ({}).", refusals.join("; "))))
}

/// The words of an `error` member.
pub(crate) fn message_of(error: &Raw) -> String {
    error.get("message").and_then(|message| Some(message.text()?.into_owned())).unwrap_or(error.to_string())
}

async fn initialize(connection: &Connection) -> Result<Outcome, Failure> {
    let identity = &connection.identity;
    // Offering the host's own version keeps the server's results within what the host understands.
    let mut offered = vec![if identity.era() == Era::Legacy { identity.version } else { LEGACY[0] }];
    let mut outcome = offer(connection, offered[0]).await?;
    while let Some(version) = outcome.as_ref().err().and_then(|error| next_version(error.as_str(), &offered))
    {
        offered.push(version);
        // If the server has gone, its refusal says more than its exit.
        let Ok(next) = offer(connection, version).await else { break };
        outcome = next;
    }
    let outcome = outcome.and_then(|result| {
        let agreed = result.get("protocolVersion").and_then(|version| version.decode::<String>().ok());
        match agreed.filter(|agreed| !LEGACY.contains(&agreed.as_str()) && agreed != FIRST_DRAFT) {
            Some(other) => Err(refusal(format!("it chose version {other:?}, which Usher does not speak"))),
            None => Ok(result),
        }
    });
    if outcome.is_ok() {
        connection.notify("notifications/initialized", None);
    }
    Ok(outcome)
}

/// A server should answer with a version of its own, but some refuse instead, and may name those that they take.
fn next_version(refusal: &str, offered: &[&str]) -> Option<&'static str> {
    if refusal.contains(MODERN) {
        return None;
    }
    let untried = LEGACY.into_iter().filter(|version| !offered.contains(version));
    let (older, newer): (Vec<_>, Vec<_>) = untried.partition(|version| *version < offered[0]);
    let named = older.iter().chain(newer.iter().rev()).find(|version| refusal.contains(**version));
    named.or(older.first().filter(|_| refusal.to_lowercase().contains("version"))).copied()
}

async fn offer(connection: &Connection, version: &str) -> Result<Outcome, Failure> {
    let identity = &connection.identity;
    let params = Object::new()
        .with("protocolVersion", version)
        .with("capabilities", identity.capabilities.clone())
        .with("clientInfo", identity.info.clone());
    connection.request("initialize", params).await
}

async fn discover(connection: &Connection) -> Result<Outcome, Failure> {
    let mut outcome = connection.request("server/discover", Object::new()).await?;
    // A server that refuses a version lists those that it takes, and a client is to try one of them.
    let takes_ours = |error: &Raw| {
        error
            .get("data")
            .and_then(|data| data.get("supported"))
            .is_some_and(|list| list.as_str().contains(MODERN))
    };
    if outcome.as_ref().is_err_and(takes_ours) {
        outcome = connection.request("server/discover", Object::new()).await?;
    }
    Ok(outcome.and_then(|result| {
        let versions = result.get("supportedVersions").unwrap_or(Raw::NULL);
        let is_shared = versions.decode::<Vec<String>>().is_ok_and(|list| list.iter().any(|v| v == MODERN));
        is_shared.then_some(result).ok_or_else(|| refusal(format!("it speaks {versions}, not {MODERN}")))
    }))
}

fn refusal(message: String) -> Raw {
    Object::new().with("message", message.as_str()).into()
}

fn about(result: &Object) -> Manifest {
    let mut capabilities = result.object("capabilities");
    // The first version has completion, but no way to declare it.
    let has_arguments = ["prompts", "resources"].iter().any(|list| capabilities.get(list).is_some());
    if has_arguments && result.text("protocolVersion").as_deref() == Some(LEGACY[3]) {
        capabilities.set("completions", Raw::EMPTY_OBJECT);
    }
    let info = result.get("serverInfo").cloned().or_else(|| result.object("_meta").remove(meta::SERVER_INFO));
    Manifest {
        info: info.and_then(|info| info.object()).unwrap_or_default(),
        capabilities,
        instructions: make_visible(&result.text("instructions").unwrap_or_default()).into_owned(),
        ..Manifest::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_version_leads_to_the_nearest_that_may_be_taken() {
        let next = |refusal| next_version(refusal, &["2025-06-18"]);
        assert_eq!(next("2025-06-18 is not among 2025-11-25, 2024-11-05"), Some("2024-11-05"));
        assert_eq!(next(r#"{"supported":["2025-11-25"]}"#), Some("2025-11-25"));
        assert_eq!(next("Unsupported protocolVersion"), Some("2025-03-26"));
        assert_eq!([next("no such method"), next("the only version is 2026-07-28")], [None; 2]);
        assert_eq!(next_version("bad version", &LEGACY), None);
    }
}
