//! What an agent must know of a value to write a filter for it, in a few dozen tokens.

use usher_wire::Raw;

const MAX_DEPTH: usize = 4;
/// Members shown in all, at any depth.
const MAX_MEMBERS: usize = 40;
const SAMPLE_CHARS: usize = 32;
const OPENING_CHARS: usize = 160;
const ENDING_CHARS: usize = 100;
/// How far into a text some JSON may start, after a line or two that introduce it.
const LEAD_IN_BYTES: usize = 1024;

/// `[{id: 7, name: "Ada"}, …500 items]` for data, and for a text its size, its opening and its end.
pub fn shape(value: &Raw) -> String {
    let Some(text) = value.text() else { return outline(value, 0, &mut { MAX_MEMBERS }) };
    let size = format!("a string of {} characters in {} lines", text.chars().count(), text.lines().count());

    let lead_in = &text[..text.floor_char_boundary(LEAD_IN_BYTES)];
    let starts =
        lead_in.match_indices('\n').map(|(at, _)| at + 1).filter(|at| text[*at..].starts_with(['{', '[']));
    match starts.take(3).find_map(|at| Some((at, Raw::parse(text[at..].trim_end()).ok()?))) {
        Some((at, json)) => {
            format!("{size}, in which `.[{}:]|fromjson` is {}", text[..at].chars().count(), shape(&json))
        }
        // A server that has cut its own answer short says so at the end.
        None => match text
            .char_indices()
            .rev()
            .nth(ENDING_CHARS)
            .filter(|_| text.chars().nth(OPENING_CHARS + ENDING_CHARS).is_some())
        {
            Some((at, _)) => {
                format!("{size}: {}, ending {}", sample(&text, OPENING_CHARS), Raw::of(&text[at..]))
            }
            None => format!("{size}: {value}"),
        },
    }
}

fn sample(text: &str, chars: usize) -> String {
    let mut start: String = text.chars().take(chars).collect();
    if start.len() < text.len() {
        start.push('…');
    }
    Raw::of(&start).to_string()
}

fn outline(value: &Raw, depth: usize, room: &mut usize) -> String {
    if let Some(items) = value.items() {
        return match items.as_slice() {
            [] => "[]".into(),
            _ if depth == MAX_DEPTH => format!("[…{} items]", items.len()),
            [only] => format!("[{}]", outline(only, depth + 1, room)),
            [first, ..] => format!("[{}, …{} items]", outline(first, depth + 1, room), items.len()),
        };
    }
    let Some(members) = value.object() else {
        return value.text().map_or_else(
            || value.as_str().chars().take(SAMPLE_CHARS).collect(),
            |text| sample(&text, SAMPLE_CHARS),
        );
    };
    // A member's own members come after all of its neighbours.
    let shown = if depth == MAX_DEPTH { 0 } else { members.len().min(*room) };
    *room -= shown;
    let member = |(name, value): (std::borrow::Cow<str>, &Raw)| {
        let is_plain = name.len() <= SAMPLE_CHARS && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = if is_plain { name.into_owned() } else { sample(&name, SAMPLE_CHARS) };
        format!("{name}: {}", outline(value, depth + 1, room))
    };
    let mut parts: Vec<_> = members.iter().take(shown).map(member).collect();
    if shown < members.len() {
        parts.push(format!("…{} keys", members.len()));
    }
    format!("{{{}}}", parts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::shape;
    use crate::value_of;

    #[test]
    fn data_texts_and_data_in_a_text() {
        let of = |text: &str| shape(&value_of(text));
        assert_eq!(
            of(r#"{"n":2,"rows":[{"id":1,"a b":["x"]},{}]}"#),
            r#"{n: 2, rows: [{id: 1, "a b": ["x"]}, …2 items]}"#
        );
        assert_eq!(of("one\ntwo"), r#"a string of 7 characters in 2 lines: "one\ntwo""#);
        assert!(of(&format!("{}[cut here]", "x".repeat(999))).ends_with("x[cut here]\""));
        assert!(of("Café:\n[1,2]\n").ends_with("`.[6:]|fromjson` is [1, …2 items]"));
        assert_eq!(of(&format!("{}{}", "[".repeat(99), "]".repeat(99))), "[[[[[…1 items]]]]]");
    }
}
