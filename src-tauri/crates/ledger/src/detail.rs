//! The texts that are kept with a record: bounded, and with credentials taken out.

use serde_json::Value;
use usher_secrets::{Redactor, detect};

use crate::Problem;

const MASK: &str = "[redacted]";
/// Of each text. All sizes are in bytes.
const KEPT: usize = 2000;
/// Of each string in a call's arguments, so that one long value leaves room for the rest.
const KEPT_OF_STRING: usize = 300;
/// A credential that a cut would halve is found whole, since this much more is searched than is kept.
const MARGIN: usize = 4000;
/// Larger arguments are only measured.
const MAX_ARGUMENTS: usize = 256 << 10;

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Detail {
    pub problem: Option<Problem>,
    /// JSON text.
    pub arguments: Option<String>,
}

impl Detail {
    /// As much of a server's error as is worth handing over.
    pub fn start_of(error: &str) -> String {
        error[..error.floor_char_boundary(KEPT + MARGIN)].to_owned()
    }

    pub fn set_arguments(&mut self, json: &str) {
        self.arguments = Some(match json.len() {
            ..=MAX_ARGUMENTS => json.to_owned(),
            size => unrecorded(size),
        });
    }

    /// Leaves the cause and the fix.
    pub(crate) fn drop_texts(&mut self) {
        self.arguments = None;
        if let Some(problem) = &mut self.problem {
            (problem.error, problem.stderr) = Default::default();
        }
    }

    pub(crate) fn scrub(&mut self, known: &Redactor) {
        if let Some(problem) = &mut self.problem {
            // Usher wrote the message, and the detector would take a secret's name in it for its value.
            problem.message = clipped(&known.redact(&problem.message), KEPT);
            problem.error = scrubbed("", &problem.error, known, KEPT);
            // It has been cut to its end already, and the mark of that cut must not push the end out.
            problem.stderr = scrubbed("", &problem.stderr, known, 2 * KEPT);
        }
        if let Some(arguments) = &mut self.arguments {
            *arguments = match serde_json::from_str(arguments) {
                Ok(value) => {
                    let mut room = KEPT;
                    clipped(&scrubbed_value("", value, known, &mut room).to_string(), KEPT)
                }
                Err(_) => unrecorded(arguments.len()),
            };
        }
    }
}

fn unrecorded(size: usize) -> String {
    format!("\"({size} bytes, not recorded)\"")
}

/// Each value is judged under its member's name. Once `room` is used up, the rest would be cut, and is left out.
fn scrubbed_value(name: &str, value: Value, known: &Redactor, room: &mut usize) -> Value {
    let value = match value {
        Value::Object(members) => {
            let members = members.into_iter().map_while(|(key, value)| {
                // All that is inside a member such as `credentials` is one.
                let name = if detect::is_credential_name(name) { name } else { &key };
                let value = (*room > 0).then(|| scrubbed_value(name, value, known, room))?;
                Some((scrubbed("", &key, known, KEPT_OF_STRING), value))
            });
            Value::Object(members.collect())
        }
        Value::Array(items) => items
            .into_iter()
            .map_while(|item| (*room > 0).then(|| scrubbed_value(name, item, known, room)))
            .collect(),
        Value::String(_) | Value::Number(_) if detect::is_credential_name(name) => MASK.into(),
        Value::String(text) => scrubbed(name, &text, known, KEPT_OF_STRING).into(),
        other => other,
    };
    *room = room.saturating_sub(1 + value.as_str().map_or(0, str::len));
    value
}

fn scrubbed(name: &str, text: &str, known: &Redactor, limit: usize) -> String {
    let text = known.redact(text);
    let mut text = text[..text.floor_char_boundary(limit + MARGIN)].to_owned();
    for (range, _) in detect::find_evident(name, &text).into_iter().rev() {
        text.replace_range(range, MASK);
    }
    clipped(&text, limit)
}

fn clipped(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::Cause;

    const KNOWN: &str = "correct-horse-battery";
    const EVIDENT: &str = concat!("ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");

    fn stored(arguments: &Value, error: &str) -> (String, String) {
        let known = Redactor::default();
        known.add(KNOWN);
        let problem = Problem { error: Detail::start_of(error), ..Problem::new(Cause::ServerError, "") };
        let mut detail = Detail { problem: Some(problem), arguments: None };
        detail.set_arguments(&arguments.to_string());
        detail.scrub(&known);
        (detail.arguments.unwrap(), detail.problem.unwrap().error)
    }

    #[test]
    fn a_credential_goes_by_its_name_its_shape_or_its_value() {
        let arguments = json!({
            "path": "a.txt", "password": 1234, "credentials": {"user": ["me"]}, "note": format!("use {EVIDENT}"),
            "url": "postgres://me:hunter22@db/shop", "words": KNOWN,
        });
        let expected = json!({
            "path": "a.txt", "password": MASK, "credentials": {"user": [MASK]}, "note": "use [redacted]",
            "url": "postgres://me:[redacted]@db/shop", "words": MASK,
        });
        assert_eq!(stored(&arguments, "").0, expected.to_string());
    }

    #[test]
    fn large_arguments_are_cut_or_only_measured() {
        let (many, _) = stored(&json!({"rows": vec!["some words"; 10_000]}), "");
        assert!(many.len() <= KEPT + 3 && many.ends_with('…'), "{many}");
        assert_eq!(stored(&json!("x".repeat(1 << 20)), "").0, "\"(1048578 bytes, not recorded)\"");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_cut_leaves_a_part_of_a_credential(before in 0..45usize, secret in prop::sample::select(vec![KNOWN, EVIDENT])) {
            let across = |limit: usize| format!("{} {secret} and more", "é".repeat((limit - before) / 2));
            let (arguments, error) = stored(&json!({"text": across(KEPT_OF_STRING)}), &across(KEPT));
            for text in [arguments, error] {
                prop_assert!(!text.contains(&secret[..6]) && text.len() <= KEPT + 3, "{text}");
            }
        }
    }
}
