//! Reads the arguments of `route`, and repairs the slips that can mean only one thing.
//!
//! Nothing that the agent wrote is dropped: it is used, or the call is refused with the reason.

use usher_wire::{Object, Raw};

pub(crate) const CAPABILITY: [&str; 5] =
    ["capability", "capability_name", "capabilityName", "server", "server_name"];
pub(crate) const TOOL: [&str; 3] = ["tool", "tool_name", "toolName"];
const ARGUMENTS: [&str; 7] =
    ["args", "params", "parameters", "input", "tool_input", "tool_args", "tool_arguments"];

pub(crate) const EXAMPLE: &str = r#"{"capability":"NAME","tool":"NAME","arguments":{"key":"value"}}"#;

/// An object, given as itself or as a JSON string. Nothing, `null` and `""` are an empty one.
fn as_object(given: &Raw) -> Result<Raw, String> {
    match given.text() {
        Some(text) if text.trim().is_empty() => Ok(Raw::EMPTY_OBJECT),
        Some(text) => match Raw::parse(text) {
            Ok(inner) => as_object(&inner),
            Err(error) => Err(format!("The arguments are a string that is not valid JSON ({error}).")),
        },
        None if given.is_null() => Ok(Raw::EMPTY_OBJECT),
        None if given.is_object() => Ok(given.clone()),
        None => Err("The arguments must be a JSON object.".to_owned()),
    }
}

pub(crate) fn members(given: &Raw) -> Result<Object, String> {
    Ok(as_object(given)?.object().unwrap_or_default())
}

/// Takes the first of `spellings` that is given. A later one stays, since it may be an argument.
pub(crate) fn take_text(members: &mut Object, spellings: &[&str]) -> Result<Option<String>, String> {
    for key in spellings {
        let Some(value) = members.remove(key).filter(|value| !value.is_null()) else { continue };
        let text = value.text().ok_or_else(|| format!("`{key}` must be a string."))?;
        if !text.trim().is_empty() {
            return Ok(Some(text.trim().to_owned()));
        }
    }
    Ok(None)
}

/// The same for one text or a list of them, which some models write into a string.
pub(crate) fn take_texts(members: &mut Object, spellings: &[&str]) -> Result<Vec<String>, String> {
    for key in spellings {
        let Some(value) = members.remove(key).filter(|value| !value.is_null()) else { continue };
        let texts = match value.text() {
            Some(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into_owned()]),
            None => value
                .decode::<Vec<String>>()
                .map_err(|_| format!("`{key}` must be a string, or a list of them."))?,
        };
        let texts: Vec<_> =
            texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect();
        if !texts.is_empty() {
            return Ok(texts);
        }
    }
    Ok(Vec::new())
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub capability: Option<String>,
    pub tool: Option<String>,
}

impl Address {
    pub fn take(members: &mut Object, is_capability: impl Fn(&str) -> bool) -> Result<Self, String> {
        Ok(Self::of(take_text(members, &CAPABILITY)?, take_text(members, &TOOL)?, is_capability))
    }

    /// Both names may themselves hold a slash, so `capability/tool` is split only after a known name.
    pub fn of(
        capability: Option<String>,
        tool: Option<String>,
        is_capability: impl Fn(&str) -> bool,
    ) -> Self {
        let split = |joined: &str| {
            let mut cuts = joined.match_indices('/').map(|(at, _)| (&joined[..at], &joined[at + 1..]));
            cuts.find(|(capability, _)| is_capability(capability)).map(|(a, b)| (a.to_owned(), b.to_owned()))
        };
        let joined = match (&capability, &tool) {
            (Some(capability), _) if !capability.contains('/') || is_capability(capability) => tool
                .as_deref()
                .and_then(split)
                .filter(|(first, _)| usher_catalog::same_name(first, capability)),
            (Some(joined), tool) => split(joined)
                .filter(|(_, last)| tool.as_ref().is_none_or(|tool| tool == last || tool == joined)),
            (None, tool) => tool.as_deref().and_then(split),
        };
        match joined {
            Some((capability, tool)) => Self { capability: Some(capability), tool: Some(tool) },
            None => Self { capability, tool },
        }
    }
}

/// A call to `route`, split into where it goes and everything else.
pub(crate) struct Envelope {
    pub address: Address,
    rest: Object,
}

impl Envelope {
    pub fn read(given: &Raw, is_capability: &impl Fn(&str) -> bool) -> Result<Self, String> {
        let envelope = Self::read_once(given, is_capability)?;
        match envelope.rest.get("arguments") {
            Some(inner)
                if envelope.rest.len() == 1
                    && envelope.address == (Address { capability: None, tool: None }) =>
            {
                Self::read_once(inner, is_capability)
            }
            _ => Ok(envelope),
        }
    }

    fn read_once(given: &Raw, is_capability: &impl Fn(&str) -> bool) -> Result<Self, String> {
        let mut rest = members(given)?;
        Ok(Self { address: Address::take(&mut rest, is_capability)?, rest })
    }

    /// Takes `select` and `keep`. With the tool's own arguments beside them, a name that it has is its own.
    pub fn take_shaping(
        &mut self,
        is_parameter: &dyn Fn(&str) -> bool,
    ) -> Result<(Option<String>, bool), String> {
        let is_ours = |key: &str| {
            self.rest.get(key).is_some() && (self.rest.get("arguments").is_some() || !is_parameter(key))
        };
        let (has_select, has_keep) = (is_ours("select"), is_ours("keep"));
        let select = if has_select { take_text(&mut self.rest, &["select"])? } else { None };
        let keep = match has_keep.then(|| self.rest.remove("keep")).flatten().as_ref().map(Raw::as_str) {
            None | Some("false" | "null" | r#""false""#) => false,
            Some("true" | r#""true""#) => true,
            Some(_) => return Err("`keep` must be true or false.".to_owned()),
        };
        Ok((select, keep))
    }

    /// The tool's arguments, byte for byte. `is_parameter` says which names the tool itself takes, since
    /// its `args` or `input` is no misspelt `arguments`.
    pub fn arguments(&self, is_parameter: &dyn Fn(&str) -> bool) -> Result<Raw, String> {
        let mut strays = self.rest.clone();
        let mut given = strays.remove("arguments").as_ref().map(as_object).transpose()?;
        if !strays.is_empty() {
            given = given.filter(|arguments| arguments.object().is_some_and(|members| !members.is_empty()));
        }
        if given.is_none()
            && let Some(key) = ARGUMENTS.iter().find(|key| strays.get(key).is_some() && !is_parameter(key))
        {
            given = strays.remove(key).as_ref().map(as_object).transpose()?;
        }
        match given {
            None => Ok(strays.into()),
            Some(arguments) if strays.is_empty() => Ok(self.unwrapped(arguments, is_parameter)),
            Some(_) => {
                let names: Vec<_> = strays.iter().map(|(name, _)| format!("`{name}`")).collect();
                Err(format!(
                    "{} stood beside the arguments. Put all of them inside `arguments`.",
                    names.join(", ")
                ))
            }
        }
    }

    /// The inner arguments, if `arguments` is this same envelope over again.
    fn unwrapped(&self, arguments: Raw, is_parameter: &dyn Fn(&str) -> bool) -> Raw {
        let inner = arguments.get("capability").and_then(|_| Self::read_once(&arguments, &|_| false).ok());
        let inner = inner.filter(|inner| inner.address == self.address && !is_parameter("capability"));
        match inner
            .as_ref()
            .filter(|inner| inner.rest.len() == 1)
            .and_then(|inner| inner.rest.get("arguments"))
        {
            Some(inner) => as_object(inner).unwrap_or(arguments),
            None => arguments,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `capability tool arguments`, for a tool that takes `q` and `input`.
    fn read(given: &str) -> Result<String, String> {
        let envelope = Envelope::read(&Raw::parse(given).unwrap(), &|name| ["git", "io/x"].contains(&name))?;
        let arguments = envelope.arguments(&|name| ["q", "input"].contains(&name))?;
        let Address { capability, tool } = envelope.address;
        Ok(format!("{} {} {arguments}", capability.unwrap_or_default(), tool.unwrap_or_default()))
    }

    #[test]
    fn unambiguous_slips_are_repaired() {
        for given in [
            r#"{"capability":"git","tool":"log","arguments":{"q":1.10}}"#,
            r#"{"capability":"git","tool":"log","arguments":"{\"q\":1.10}"}"#,
            r#"{"capability":"git","tool":"log","arguments":"\"{\\\"q\\\":1.10}\""}"#,
            r#"{"server":"git","tool_name":"log","args":{"q":1.10}}"#,
            r#"{"capability":"git","tool":"log","q":1.10}"#,
            r#"{"capability":"git","tool":"log","arguments":{},"q":1.10}"#,
            r#"{"tool":"git/log","arguments":{"q":1.10}}"#,
            r#"{"capability":"git/log","arguments":{"q":1.10}}"#,
            r#"{"capability":"git","tool":"git/log","arguments":{"q":1.10}}"#,
            r#"{"arguments":{"capability":"git","tool":"log","arguments":{"q":1.10}}}"#,
            r#"{"capability":"git","tool":"log","arguments":{"capability":"git","tool":"log","arguments":{"q":1.10}}}"#,
            r#""{\"tool\":\"git/log\",\"args\":{\"q\":1.10}}""#,
        ] {
            assert_eq!(read(given).as_deref(), Ok(r#"git log {"q":1.10}"#), "{given}");
        }
    }

    #[test]
    fn no_arguments_are_an_empty_object() {
        for arguments in ["", r#","arguments":null"#, r#","arguments":"""#, r#","args":null"#] {
            assert_eq!(read(&format!(r#"{{"tool":"git/log"{arguments}}}"#)).as_deref(), Ok("git log {}"));
        }
    }

    #[test]
    fn the_tools_own_names_are_not_taken_for_slips() {
        assert_eq!(
            read(r#"{"tool":"git/log","input":{"q":1}}"#).as_deref(),
            Ok(r#"git log {"input":{"q":1}}"#)
        );
        assert_eq!(
            read(r#"{"capability":"io/x","tool":"a/b","server":"h"}"#).as_deref(),
            Ok(r#"io/x a/b {"server":"h"}"#)
        );
    }

    #[test]
    fn input_that_would_be_dropped_is_refused() {
        for rest in [
            r#""arguments":{"q":1},"n":2"#,
            r#""arguments":{"q":1},"args":{"q":2}"#,
            r#""arguments":[1]"#,
            r#""arguments":"{q""#,
        ] {
            assert!(read(&format!(r#"{{"tool":"git/log",{rest}}}"#)).is_err(), "{rest}");
        }
    }
}
