//! Shows the characters that a person cannot see and a model can, as `<U+200B>`.

use std::borrow::Cow;
use std::fmt::Write;

use usher_wire::{Object, Raw};

/// Unicode's default-ignorable code points, and the controls that are not spacing.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
        | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
        || (c.is_control() && !matches!(c, '\n' | '\r' | '\t'))
}

/// Emoji and several scripts need these, one at a time, after a character of theirs.
fn shapes(before: Option<char>, c: char) -> bool {
    match (before, c) {
        (Some('\u{fe0f}'), '\u{200d}') | (Some('0'..='9' | '#' | '*'), '\u{fe0f}') => true,
        (Some(before), '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}') => {
            !before.is_ascii() && !is_invisible(before)
        }
        _ => false,
    }
}

pub fn make_visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return text.into();
    }
    let (mut shown, mut before) = (String::new(), None);
    for c in text.chars() {
        if is_invisible(c) && !shapes(before, c) {
            let _ = write!(shown, "<U+{:04X}>", u32::from(c));
        } else {
            shown.push(c);
        }
        before = Some(c);
    }
    shown.into()
}

/// A tool's definition with its prose made visible. Names and values stay, since calls must match them.
pub(crate) fn with_visible_prose(definition: Object) -> Object {
    let raw = definition.to_raw();
    let may_hide_something = raw.as_str().contains("\\u") || raw.as_str().contains(is_invisible);
    let shown =
        may_hide_something.then(|| map_prose(&raw, &|text| make_visible(text).into_owned())).flatten();
    shown.and_then(|shown| shown.object()).unwrap_or(definition)
}

/// `value` with every `description` and `title` changed, or `None` if that changes nothing.
pub(crate) fn map_prose(value: &Raw, change: &dyn Fn(&str) -> String) -> Option<Raw> {
    map_at(value, false, 0, change)
}

fn map_at(value: &Raw, is_prose: bool, depth: usize, change: &dyn Fn(&str) -> String) -> Option<Raw> {
    // Nothing that shows a schema to the agent reads deeper.
    const MAX_DEPTH: usize = 128;
    let mut is_changed = false;
    let mut inner = |value: &Raw, is_prose| {
        let changed = map_at(value, is_prose, depth + 1, change);
        is_changed |= changed.is_some();
        changed.unwrap_or_else(|| value.clone())
    };
    let mapped = match value.as_str().as_bytes().first()? {
        _ if depth > MAX_DEPTH => return None,
        // Half an emoji does not decode, and so counts as a change.
        b'"' if is_prose => {
            let text = change(&value.text()?);
            return (value.decode::<String>().ok().as_ref() != Some(&text)).then(|| text.as_str().into());
        }
        b'[' => Raw::array(&value.items()?.iter().map(|item| inner(item, false)).collect::<Vec<_>>()),
        b'{' => {
            let mut members = Object::new();
            for (key, member) in value.object()?.iter() {
                members.push(&key, inner(member, matches!(&*key, "description" | "title")));
            }
            members.into()
        }
        _ => return None,
    };
    is_changed.then_some(mapped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_elsewhere_hides_nothing() {
        let written =
            r#"{"description":"a\udb40\udc41","inputSchema":{"anyOf":[{"title":"\ud83d","minimum":1.10}]}}"#;
        let shown = with_visible_prose(Raw::parse(written).unwrap().object().unwrap()).to_raw();
        assert!(shown.as_str().contains("a<U+E0041>") && shown.as_str().contains("1.10"), "{shown}");
        assert!(shown.decode::<serde_json::Value>().is_ok());
    }

    #[test]
    fn hidden_characters_show_and_writing_stays() {
        assert_eq!(
            make_visible("a\u{200b}b\u{e0041}\u{202e}\u{200d}"),
            "a<U+200B>b<U+E0041><U+202E><U+200D>"
        );
        for plain in ["⚠\u{fe0f} 👩\u{200d}💻 1\u{fe0f}\u{20e3}", "می\u{200c}خواهم", "two\r\n\tlines"]
        {
            assert_eq!(make_visible(plain), plain);
        }
        assert_eq!(make_visible("é\u{fe0f}\u{fe0f}"), "é\u{fe0f}<U+FE0F>");
    }
}
