//! Checks the headers in which a 2026-07-28 request repeats its body. A proxy in front of Usher may have judged the
//! request by them, so they must not say anything else.

use std::collections::HashMap;

use hyper::header::{HeaderMap, HeaderName};
use usher_downstream::mirror::{self, Mirrored};
use usher_wire::protocol::Era;
use usher_wire::{Object, Raw};

use super::sessions::OpenSession;
use crate::Relay;

/// The listed tools that have arguments repeated in headers, by name.
pub(super) type MirroredTools = HashMap<String, Mirrored>;

/// Gives the first header that is missing or wrong.
pub(super) fn check_standard(given: &HeaderMap, method: &str, params: &Object) -> Result<(), HeaderName> {
    let mut expected = HeaderMap::new();
    mirror::standard(method, params, &mut expected);
    compare(given, &expected, expected.keys())
}

pub(super) fn check_arguments(
    given: &HeaderMap,
    open: &OpenSession,
    params: &Object,
) -> Result<(), HeaderName> {
    let relay = &open.session.relay;
    let tools = open.mirrored.get(relay.pool.generation(), |_| mirrored_tools(relay));
    let Some(mirrored) = params.text("name").and_then(|name| tools.get(&*name)) else { return Ok(()) };
    let mut expected = HeaderMap::new();
    mirrored.apply(params.get("arguments").unwrap_or(&Raw::NULL), &mut expected);
    compare(given, &expected, mirrored.headers())
}

fn mirrored_tools(relay: &Relay) -> MirroredTools {
    let mut tools = if relay.is_named() { relay.named_tools(Era::Modern) } else { Vec::new() };
    tools.extend(relay.direct_tools().definitions(Era::Modern));
    let read = |tool: &Raw| {
        let mirrored =
            Mirrored::of(tool.get("inputSchema")?.as_str()).ok().filter(|found| !found.is_empty())?;
        Some((tool.get("name")?.text()?.into_owned(), mirrored))
    };
    tools.iter().filter_map(read).collect()
}

fn compare<'a>(
    given: &HeaderMap,
    expected: &HeaderMap,
    mut names: impl Iterator<Item = &'a HeaderName>,
) -> Result<(), HeaderName> {
    let texts =
        |headers: &HeaderMap, name| headers.get_all(name).iter().map(mirror::decode).collect::<Vec<_>>();
    let differs = |name: &&'a HeaderName| match (&texts(given, *name)[..], &texts(expected, *name)[..]) {
        ([], []) => false,
        // An integer may be written `42.0` in the body, and is `42` in its header.
        ([Some(given)], [Some(expected)]) => {
            given != expected && !(given.parse::<i64>().is_ok() && expected.strip_suffix(".0") == Some(given))
        }
        _ => true,
    };
    names.find(differs).cloned().map_or(Ok(()), Err)
}
