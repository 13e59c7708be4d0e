//! Many servers are written in Python, and answer with `str(rows)` in place of JSON.

use std::str::Chars;

/// The text with Python's strings and constants spelt as JSON's. Whether that is JSON is for the caller to see.
pub(crate) fn as_json(text: &str) -> Option<String> {
    let (mut json, mut rest) = (String::with_capacity(text.len()), text.chars());
    loop {
        let constants = [("None", "null"), ("True", "true"), ("False", "false")];
        if let Some((after, constant)) =
            constants.iter().find_map(|(python, json)| Some((rest.as_str().strip_prefix(python)?, json)))
        {
            json += constant;
            rest = after.chars();
        }
        match rest.next() {
            Some(quote @ ('\'' | '"')) => json += &serde_json::to_string(&string(&mut rest, quote)?).ok()?,
            Some(other) => json.push(other),
            None => return Some(json),
        }
    }
}

/// Reads on to the closing quote, with the escapes that `repr` writes.
fn string(rest: &mut Chars, quote: char) -> Option<String> {
    let code = |rest: &mut Chars, digits| {
        char::from_u32(u32::from_str_radix(&rest.take(digits).collect::<String>(), 16).ok()?)
    };
    let mut text = String::new();
    loop {
        text.push(match rest.next()? {
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => code(rest, 2)?,
                'u' => code(rest, 4)?,
                'U' => code(rest, 8)?,
                plain @ ('\\' | '\'' | '"') => plain,
                _ => return None,
            },
            end if end == quote => return Some(text),
            other => other,
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::value_of;

    #[test]
    fn rows_are_data_and_prose_stays_text() {
        let rows = r#"[{'id': 1, 'name': "O'Neil", 'note': 'None\n\xa0"\'', 'gone': None, 'ok': True}]"#;
        let expected = serde_json::json!([{"id": 1, "name": "O'Neil", "note": "None\n\u{a0}\"'", "gone": null, "ok": true}]);
        assert_eq!(value_of(rows).decode::<serde_json::Value>().unwrap(), expected);
        for prose in ["[a link](x)", "{'at': datetime(2020, 1, 1)}", "12", "[1]\nand more", "['open"] {
            assert_eq!(value_of(prose).text().as_deref(), Some(prose));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_string_comes_back(text in "(None|True|[a'\"\\\\\n界]){0,12}") {
            let written = text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n");
            prop_assert_eq!(value_of(&format!("['{written}']")).decode::<Vec<String>>().unwrap(), [text]);
        }
    }
}
