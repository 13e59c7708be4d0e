//! The MCP skills extension: `skills/list`, `skills/get` and `skill://` resources.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use usher_downstream::Client;
use usher_knowledge::skills::{Error, SKILL_FILE, Shelf, Skill};
use usher_ledger::Kind;
use usher_wire::{Object, Outcome, Raw, code, error};

use crate::relay::Relay;

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/skills";
const SCHEME: &str = "skill://";
/// From an earlier draft of the extension, which some agent frameworks still follow.
const INDEX: &str = "skill://index.json";
const INDEX_SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const PAGE: usize = 100;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

fn uri(skill: &Skill, path: &str) -> String {
    let parts = [skill.name.as_str()].into_iter().chain(path.split('/'));
    SCHEME.to_owned()
        + &parts.map(|part| utf8_percent_encode(part, ESCAPED).to_string()).collect::<Vec<_>>().join("/")
}

/// A URI's skill and path.
fn parse(uri: &str) -> Option<(String, String)> {
    let (name, path) = uri.strip_prefix(SCHEME)?.split_once('/')?;
    let decode = |part| percent_decode_str(part).decode_utf8().ok().map(String::from);
    decode(name).zip(decode(path))
}

pub(super) fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "md" => "text/markdown",
        "json" => "application/json",
        "pdf" => "application/pdf",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        _ => "",
    }
}

/// The exact bytes, since a host checks them against their digest.
pub(super) fn contents(skill: &Skill, path: &str, bytes: Vec<u8>) -> Value {
    let (key, data, otherwise) = match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => ("text", text, "text/plain"),
        Ok(text) => ("blob", BASE64_STANDARD.encode(text), "application/octet-stream"),
        Err(error) => ("blob", BASE64_STANDARD.encode(error.as_bytes()), "application/octet-stream"),
    };
    let media_type = Some(media_type(path)).filter(|known| !known.is_empty()).unwrap_or(otherwise);
    json!({"uri": uri(skill, path), "mimeType": media_type, key: data})
}

fn entry(skill: &Skill) -> Result<Option<Value>, Error> {
    Ok(skill.manifest()?.map(|manifest| {
        let files = manifest.files.iter().map(|(file, digest)| {
            json!({"uri": uri(skill, &file.path), "digest": format!("sha256:{digest}"), "size": file.size})
        });
        json!({"uri": uri(skill, SKILL_FILE), "frontmatter": manifest.frontmatter, "resources": files.collect::<Value>()})
    }))
}

fn complete(mut result: Value) -> Raw {
    (result["resultType"], result["ttlMs"], result["cacheScope"]) =
        (json!("complete"), json!(0), json!("private"));
    result.into()
}

fn invalid(why: impl ToString) -> Raw {
    error(code::INVALID_PARAMS, why.to_string())
}

/// The cursor is the last name given, so an edit between two pages skips and repeats nothing.
fn page(shelf: &Shelf, after: &str) -> Raw {
    let mut rest: Vec<_> = shelf.listed().filter(|skill| skill.name.as_str() > after).collect();
    rest.sort_by_key(|skill| &skill.name);
    let entries = rest
        .iter()
        .take(PAGE)
        .filter_map(|skill| entry(skill).inspect_err(|error| tracing::warn!("{error}")).ok()?);
    let mut result = json!({"skills": entries.collect::<Value>()});
    if rest.len() > PAGE {
        result["nextCursor"] = json!(format!("after:{}", rest[PAGE - 1].name));
    }
    complete(result)
}

fn index(shelf: &Shelf) -> Value {
    let entries = shelf.listed().map(|skill| {
        json!({"name": skill.name, "type": "skill-md", "description": skill.description, "url": uri(skill, SKILL_FILE)})
    });
    let text = json!({"$schema": INDEX_SCHEMA, "skills": entries.collect::<Value>()}).to_string();
    json!({"uri": INDEX, "mimeType": "application/json", "text": text})
}

impl Relay {
    /// `servers`' resources and one for all skills, since some hosts put this list in the context.
    pub(crate) fn with_skill_index(&self, servers: &Raw) -> Raw {
        if !self.serves_skill_resources() {
            return servers.clone();
        }
        let mut items = servers.items().unwrap_or_default();
        items.push(json!({"uri": INDEX, "name": "skills", "mimeType": "application/json"}).into());
        Raw::array(&items)
    }

    pub(crate) async fn skills_list(&self, params: &Object) -> Outcome {
        let cursor = params.text("cursor").filter(|cursor| !cursor.is_empty());
        let after = cursor.as_deref().map_or(Some(""), |cursor| cursor.strip_prefix("after:"));
        let after = after.ok_or_else(|| invalid("Invalid cursor"))?.to_owned();
        Ok(self.with_full_shelf(None, move |shelf| page(shelf, &after)).await)
    }

    pub(crate) async fn skills_get(&self, params: &Object) -> Outcome {
        let named = parse(&params.text("uri").unwrap_or_default()).filter(|(_, path)| path == SKILL_FILE);
        let (name, _) = named.ok_or_else(|| invalid("`uri` must be skill://NAME/SKILL.md"))?;
        let wanted = name.clone();
        let found = self
            .with_full_shelf(Some(&wanted), move |shelf| entry(shelf.get(&name)?))
            .await
            .map_err(invalid)?;
        let strays = || {
            invalid(format!(
                "The skill \"{wanted}\" does not follow the Agent Skills format. `usher skills check` says how."
            ))
        };
        Ok(complete(json!({"skill": found.ok_or_else(strays)?})))
    }

    /// Answers `resources/read`. A server behind the relay may have `skill://` resources of its own.
    pub(crate) async fn read_skill_or_resource(&self, params: Object, caller: &Arc<dyn Client>) -> Outcome {
        let asked = params.text("uri").unwrap_or_default().into_owned();
        if !asked.starts_with(SCHEME) || !self.serves_skill_resources() {
            return self.read_resource(params, caller).await;
        }
        if asked == INDEX {
            return Ok(json!({"contents": [self.with_full_shelf(None, index).await]}).into());
        }
        let mut note = self.note(Kind::Skill, "", "");
        let (name, path) = parse(&asked).unwrap_or_default();
        let wanted = name.clone();
        let read = move |shelf: &Shelf| {
            let skill = shelf.get(&name)?;
            Ok((skill.name.clone(), contents(skill, &path, skill.read(&path)?)))
        };
        match self.with_full_shelf(Some(&wanted), read).await {
            Ok((name, contents)) => {
                note.event.tool = name;
                note.answered(Ok(contents["text"].as_str().unwrap_or_default().to_owned()));
                Ok(json!({"contents": [contents]}).into())
            }
            Err(error) => {
                note.discard();
                match error {
                    Error::NoSuchSkill { .. } if self.is_named_by_a_server(&asked) => {
                        self.read_resource(params, caller).await
                    }
                    error => Err(invalid(error)),
                }
            }
        }
    }
}
