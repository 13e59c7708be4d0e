//! Shows the characters that a person cannot see and a model can, as `<U+200B>`.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;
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
    let Some(written) = may_hide_something.then(|| raw.decode::<Value>().ok()).flatten() else {
        return definition;
    };
    let mut shown = written.clone();
    each_prose(&mut shown, &|text| *text = make_visible(text).into_owned());
    if shown == written { definition } else { Raw::from(shown).object().unwrap_or(definition) }
}

/// Changes every `description` and `title`, at any depth.
pub(crate) fn each_prose(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_prose(item, change)),
        Value::Object(members) => {
            for (key, member) in members {
                match (key.as_str(), member) {
                    ("description" | "title", Value::String(text)) => change(text),
                    (_, inner) => each_prose(inner, change),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
