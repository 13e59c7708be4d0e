//! A tool's arguments as a shell gives them: `key=value` for what the tool's schema says it is, and `key:=JSON`.

use usher_wire::{Object, Raw};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(r#""{0}" is not an argument. Write key=value or key:=JSON, or give one object, as in '{{"path":"a.txt"}}'"#)]
    NoKey(String),
    #[error("what follows {0}:= is not valid JSON; quote it for your shell")]
    NotJson(String),
    #[error("{key} takes {kinds}, and \"{value}\" is not that. `{key}:=JSON` sends any value")]
    WrongKind { key: String, kinds: String, value: String },
    #[error("{0} is given twice, and the tool takes one")]
    Repeated(String),
}

/// How deep `$ref`, `anyOf` and the like are followed. A schema may refer to itself.
const MAX_DEPTH: usize = 4;
const MAX_ALTERNATIVES: usize = 16;

/// A text stays a text wherever the schema allows one, so `zip=01234` and `title=true` arrive as they were typed.
/// A key whose parameter is a list can be repeated.
pub fn from_pairs(words: &[String], schema: &Raw) -> Result<Raw, Error> {
    let properties = schema.get("properties").unwrap_or(Raw::NULL);
    let mut arguments = Object::new();
    for word in words {
        let pair = word.split_once('=').filter(|(key, _)| !key.trim_end_matches(':').is_empty());
        let (key, text) = pair.ok_or_else(|| Error::NoKey(word.clone()))?;
        let (key, value) = match key.strip_suffix(':') {
            Some(key) => (key, Raw::parse(text).map_err(|_| Error::NotJson(key.to_owned()))?),
            None => {
                let forms = alternatives(properties.get(key), schema, MAX_DEPTH);
                let list =
                    forms.iter().find(|form| kinds(std::slice::from_ref(form)).contains(&"array".into()));
                match (typed(key, text, &forms), list) {
                    (Ok(value), None) => (key, value),
                    (Ok(value), Some(_)) if arguments.get(key).is_none() => (key, value),
                    (Err(error), None) => return Err(error),
                    (_, Some(list)) => {
                        let item = typed(key, text, &alternatives(list.get("items"), schema, MAX_DEPTH))?;
                        let earlier =
                            arguments.remove(key).map(|earlier| earlier.items().unwrap_or(vec![earlier]));
                        (key, Raw::array(earlier.iter().flatten().chain([&item])))
                    }
                }
            }
        };
        if arguments.get(key).is_some() {
            return Err(Error::Repeated(key.to_owned()));
        }
        arguments.push(key, value);
    }
    Ok(arguments.into())
}

/// A schema, and those that it stands for.
fn alternatives(schema: Option<Raw>, root: &Raw, depth: usize) -> Vec<Raw> {
    let Some(schema) = schema.filter(|_| depth > 0) else { return Vec::new() };
    let pointed = schema.get("$ref").and_then(|reference| {
        let pointer = reference.text()?;
        pointer.strip_prefix("#/")?.split('/').try_fold(root.clone(), |parent, name| parent.get(name))
    });
    let listed = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema.get(keyword)?.items());
    let inner = listed.flatten().take(MAX_ALTERNATIVES).chain(pointed);
    inner.flat_map(|inner| alternatives(Some(inner), root, depth - 1)).chain([schema.clone()]).collect()
}

fn kinds(forms: &[Raw]) -> Vec<String> {
    let mut kinds = Vec::new();
    for form in forms {
        let named = form.get("type").map(|kind| kind.items().unwrap_or(vec![kind])).unwrap_or_default();
        kinds.extend(named.iter().filter_map(|kind| Some(kind.text()?.into_owned())));
        let values = form.get("enum").and_then(|values| values.items()).unwrap_or_default();
        kinds.extend(values.iter().chain(&form.get("const")).map(|value| kind_of(value).to_owned()));
    }
    kinds.sort();
    kinds.dedup();
    kinds
}

fn kind_of(value: &Raw) -> &'static str {
    match value.as_str().as_bytes().first() {
        Some(b'"') => "string",
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ => "number",
    }
}

/// Where the schema says nothing, whatever reads as JSON is JSON.
fn typed(key: &str, text: &str, forms: &[Raw]) -> Result<Raw, Error> {
    let (kinds, parsed) = (kinds(forms), Raw::parse(text).ok());
    let allows =
        |kind: &str| kinds.iter().any(|known| known == kind || (kind, &**known) == ("number", "integer"));
    match parsed {
        Some(value) if kinds.is_empty() => Ok(value),
        // A list is meant as one even where a text would do.
        Some(value) if allows(kind_of(&value)) && (!allows("string") || kind_of(&value) == "array") => {
            Ok(value)
        }
        _ if kinds.is_empty() || allows("string") => Ok(text.into()),
        _ => Err(Error::WrongKind { key: key.to_owned(), kinds: kinds.join(" or "), value: text.to_owned() }),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn read(words: &[&str]) -> Result<String, Error> {
        let schema = json!({
            "properties": {
                "text": {"type": "string"},
                "n": {"type": "integer"},
                "on": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
                "tags": {"type": "array", "items": {"type": "string"}},
                "ids": {"anyOf": [{"type": "array", "items": {"type": "number"}}, {"type": "null"}]},
                "paths": {"type": ["string", "array"], "items": {"type": "string"}},
                "level": {"$ref": "#/$defs/level"},
                "loop": {"$ref": "#/properties/loop"},
            },
            "$defs": {"level": {"enum": ["1", "2"]}},
        });
        let words: Vec<_> = words.iter().map(ToString::to_string).collect();
        from_pairs(&words, &schema.into()).map(|arguments| arguments.to_string())
    }

    #[test]
    fn the_schema_decides_what_a_value_is() {
        for (words, expected) in [
            (
                &["text=01234", "n=12345678901234567890", "on=true"][..],
                r#"{"text":"01234","n":12345678901234567890,"on":true}"#,
            ),
            (&["text=a=b:=c", "level=1"], r#"{"text":"a=b:=c","level":"1"}"#),
            (&["tags=1", "tags=b", "ids=1.50"], r#"{"tags":["1","b"],"ids":[1.50]}"#),
            (&[r#"tags=["a"]"#, "ids=null"], r#"{"tags":["a"],"ids":null}"#),
            (&["paths=a"], r#"{"paths":"a"}"#),
            (&["paths=a", "paths=b"], r#"{"paths":["a","b"]}"#),
            (
                &["text:=null", "other=7", "loop=word", "more="],
                r#"{"text":null,"other":7,"loop":"word","more":""}"#,
            ),
        ] {
            assert_eq!(read(words).unwrap(), expected);
        }
    }

    #[test]
    fn what_cannot_be_meant_is_refused() {
        assert!(matches!(read(&["n=many"]), Err(Error::WrongKind { .. })));
        assert!(matches!(read(&["ids=x"]), Err(Error::WrongKind { .. })));
        assert_eq!(read(&["n=1", "n=2"]), Err(Error::Repeated("n".into())));
        assert_eq!(read(&["n:={"]), Err(Error::NotJson("n".into())));
        assert_eq!(read(&["=1"]), Err(Error::NoKey("=1".into())));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_arrives_as_it_was_typed(text in r#"(?s)[\[\]{}":=\\0-9a-f \n]{0,12}|true|null|.*"#) {
            let arguments: serde_json::Value = read(&[&format!("text={text}")]).unwrap().parse().unwrap();
            prop_assert_eq!(arguments, json!({"text": text}));
        }
    }
}
