//! YAML frontmatter, read as people write it.
//!
//! A field is read from its own lines, so a slip in one field costs no other. Unquoted text is taken as
//! it stands, where YAML would fail at a colon, stop at `#123` or turn `1.10` into a number.

use serde_json::Value;

pub(crate) struct Document<'a> {
    /// `None` when the text does not open with frontmatter.
    pub yaml: Option<&'a str>,
    pub body: &'a str,
}

fn strict(yaml: &str) -> Option<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(yaml, options).ok()
}

impl<'a> Document<'a> {
    /// `text` has no byte order mark, and its lines end in `\n`.
    pub fn split(text: &'a str) -> Self {
        let is_rule = |line: &str| line.trim_end().len() >= 3 && line.trim_end().chars().all(|c| c == '-');
        let fenced = || {
            let (_, rest) = text.trim_start().split_once('\n').filter(|(first, _)| is_rule(first))?;
            let mut length = 0;
            let end = rest.split_inclusive('\n').find(|line| {
                length += line.len();
                is_rule(line) || line.trim_end() == "..."
            })?;
            Some(Self {
                yaml: Some(&rest[..length - end.len()]),
                body: rest[length..].trim_start_matches('\n'),
            })
        };
        fenced().unwrap_or(Self { yaml: None, body: text })
    }

    /// All of it, if it is valid YAML.
    pub fn as_json(&self) -> Option<Value> {
        strict(self.yaml?).filter(Value::is_object)
    }

    /// A top-level field as text. `key` is in lower case.
    pub fn field(&self, key: &str) -> Option<String> {
        let text = match self.lines_of(key) {
            Some((first, rest)) => scalar(first, &rest),
            // Frontmatter in braces has no line for each field.
            None if self.yaml?.trim_start().starts_with('{') => {
                let fields = self.as_json()?;
                let (_, value) = fields.as_object()?.iter().find(|(own, _)| own.eq_ignore_ascii_case(key))?;
                value
                    .as_str()
                    .map_or_else(|| value.as_bool().map(|flag| flag.to_string()), |text| Some(text.into()))?
            }
            None => return None,
        };
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// What follows the key on its own line, and the lines that continue it.
    fn lines_of(&self, key: &str) -> Option<(&'a str, Vec<&'a str>)> {
        let lines = self.yaml?.lines();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let margin = lines.clone().find(|line| split_key(line).is_some()).map_or(0, indent);
        let opens = move |line: &'a str| split_key(line).filter(|_| indent(line) <= margin);
        let mut lines =
            lines.skip_while(|line| !opens(line).is_some_and(|(own, _)| own.eq_ignore_ascii_case(key)));
        let (_, first) = opens(lines.next()?)?;
        let is_address = |line: &str| split_key(line).is_some_and(|(_, value)| value.starts_with("//"));
        let rest = lines.take_while(|line| opens(line).is_none() || is_address(line));
        Some((first.trim(), rest.filter(|line| !line.starts_with('#')).collect()))
    }
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim().trim_matches(['"', '\'']);
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    is_word.then_some((key, value))
}

fn scalar(first: &str, rest: &[&str]) -> String {
    let opening = rest.iter().fold(first, |found, line| if found.is_empty() { line.trim() } else { found });
    if opening.starts_with(['"', '\'', '|', '>', '&', '!']) {
        let continued: String = rest.iter().map(|line| format!("\n {line}")).collect();
        if let Some(Value::String(text)) =
            strict(&format!("key: {first}{continued}")).map(|mut map| map["key"].take())
        {
            return text;
        }
    }
    let is_block = first.starts_with(['|', '>']) && first.len() <= 3;
    let lines = (!is_block).then_some(first).into_iter().chain(rest.iter().copied());
    let words: Vec<_> = lines
        .map(|line| line.split(" # ").next().unwrap_or(line).trim())
        .filter(|line| !line.is_empty())
        .collect();
    let text = words.join(" ");
    // Quotes that hold unescaped quotes still mark the ends.
    let unquoted = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
    match unquoted.unwrap_or(&text) {
        "~" | "null" => String::new(),
        text => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn description(yaml: &str) -> Option<String> {
        Document::split(&format!("---\n{yaml}\n---\nbody")).field("description")
    }

    #[test]
    fn reads_what_people_write() {
        for (yaml, meant) in [
            ("description: Use when: asked", "Use when: asked"),
            ("description: Fix #123 in C# # a comment", "Fix #123 in C#"),
            ("description: >-\n  one\n  two: 2\nname: x", "one two: 2"),
            ("description: |\n  one\n  # two\n\n  ---\nname: x", "one\n# two\n\n---"),
            ("description:\n  one\n  two", "one two"),
            ("description: one\nand see\nhttps://example.com", "one and see https://example.com"),
            ("description:\n  \"one\n  two\"", "one two"),
            ("Description:'it''s'", "it's"),
            ("description: 'it's here'", "it's here"),
            ("description: \"Hi\" starts it", "\"Hi\" starts it"),
            ("description: \"a\\tb\" # note", "a\tb"),
            ("description: [beta] `x` @y", "[beta] `x` @y"),
            ("argument-hint: [a] [b\ndescription: 1.10", "1.10"),
            ("metadata:\n  description: inner\ndescription: outer", "outer"),
            ("  name: x\n  description: indented", "indented"),
            ("{name: x, description: braces}", "braces"),
            ("{Name: x, DESCRIPTION: braces}", "braces"),
        ] {
            assert_eq!(description(yaml).as_deref(), Some(meant), "{yaml}");
        }
        for yaml in ["description:", "description: \"\"", "description: ~", "metadata:\n  description: inner"]
        {
            assert_eq!(description(yaml), None, "{yaml}");
        }
    }

    #[test]
    fn the_body_keeps_its_own_rules() {
        assert_eq!(Document::split("\n--- \nname: a\n---\n\nx\n---\ny").body, "x\n---\ny");
        assert!(Document::split("---\nname: a\n").yaml.is_none());
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn quoted_text_reads_back(text in r#"[a-zé]([ a-zé:#'"\\\n\[{-]){0,20}[a-z]"#) {
            let yaml = format!("name: x\ndescription: {}\nlicense: y", Value::from(text.as_str()));
            prop_assert_eq!(description(&yaml), Some(text));
        }

        #[test]
        fn no_text_panics(text in r#"(---\n|description:|\n| |é|"|'|\||>|&a|\*a|\{|#|!){0,16}"#) {
            let document = Document::split(&text);
            prop_assert!(text.ends_with(document.body));
            prop_assert_ne!(document.field("description"), Some(String::new()));
        }
    }
}
