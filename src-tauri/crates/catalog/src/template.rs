//! Placeholders: `${VAR}`, `${VAR:-default}` and `${secret:NAME}`.
//!
//! Before a `{`, `$$` stands for one `$`, so `$${` is a literal `${`. Braces that hold anything else,
//! such as a shell's `${1}` or `${file%.txt}`, are plain text.

/// Defaults may hold placeholders to this depth; deeper ones are plain text.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Variable { name: String, default: Option<Vec<Piece>> },
    Secret(String),
}

pub fn parse(template: &str) -> Vec<Piece> {
    // No placeholder can close after the last `}`, so the search for one stops there.
    let closable = template.rfind('}').map_or(0, |last| last + 1);
    Parser { rest: template, tail: template.len() - closable }.pieces(0)
}

/// The template that [`parse`] reads as `pieces`.
pub fn render(pieces: &[Piece]) -> String {
    let mut out = String::new();
    let mut text = String::new();
    for piece in pieces {
        let inside = match piece {
            Piece::Text(more) => {
                text.push_str(more);
                continue;
            }
            Piece::Secret(name) => format!("secret:{name}"),
            Piece::Variable { name, default: None } => name.clone(),
            Piece::Variable { name, default: Some(default) } => {
                // `${secret:-x}` would name a secret.
                format!("{}{name}:-{}", if name == "secret" { "env:" } else { "" }, render(default))
            }
        };
        let dollars = &text[text.trim_end_matches('$').len()..];
        out += &format!("{}{dollars}${{{inside}}}", escape(&text));
        text.clear();
    }
    out + &escape(&text)
}

/// The template that expands to exactly `text`.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for part in text.split_inclusive('{') {
        match part.strip_suffix('{') {
            Some(before) => out.extend([before, &before[before.trim_end_matches('$').len()..], "{"]),
            None => out.push_str(part),
        }
    }
    out
}

/// Whether a catalog's text names a secret anywhere. An entry that is commented out or faulty needs its secrets once
/// it is mended.
pub fn mentions_secret(catalog: &str, name: &str) -> bool {
    catalog.contains(&format!("{{secret:{name}}}"))
}

/// The variables and secrets that a template names, those in defaults included.
pub fn placeholders(template: &str) -> Vec<Piece> {
    let mut found = Vec::new();
    let mut pending = parse(template);
    while let Some(mut piece) = pending.pop() {
        match &mut piece {
            Piece::Text(_) => continue,
            Piece::Variable { default, .. } => pending.extend(default.take().unwrap_or_default()),
            Piece::Secret(_) => {}
        }
        found.push(piece);
    }
    found
}

struct Parser<'a> {
    rest: &'a str,
    /// How many bytes follow the template's last `}`.
    tail: usize,
}

impl Parser<'_> {
    /// Reads to the end or, inside a default, through the `}` that closes it.
    fn pieces(&mut self, depth: usize) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut text = String::new();
        while let Some(at) = self.rest.find(|c| c == '{' || (c == '}' && depth > 0)) {
            let (before, brace) = (&self.rest[..at], self.rest.as_bytes()[at]);
            self.rest = &self.rest[at + 1..];
            if brace == b'}' {
                text.push_str(before);
                return with_text(pieces, text);
            }
            let dollars = before.len() - before.trim_end_matches('$').len();
            text.push_str(&before[..before.len() - dollars.div_ceil(2)]);
            match (dollars % 2 == 1).then(|| self.placeholder(depth)) {
                Some(Some(piece)) => {
                    pieces = with_text(pieces, std::mem::take(&mut text));
                    pieces.push(piece);
                }
                Some(None) => text.push_str("${"),
                None => text.push('{'),
            }
        }
        text.push_str(std::mem::take(&mut self.rest));
        with_text(pieces, text)
    }

    /// Reads what follows a `${`, if it is a placeholder.
    fn placeholder(&mut self, depth: usize) -> Option<Piece> {
        if let Some(rest) = self.rest.strip_prefix("secret:") {
            let (name, rest) = rest.split_at(rest.find(['{', '}'])?);
            self.rest = rest.strip_prefix('}').filter(|_| !name.is_empty())?;
            return Some(Piece::Secret(name.to_owned()));
        }
        // `${env:VAR}` is how VS Code and Cursor spell it, and it gets pasted.
        let rest = self.rest.strip_prefix("env:").filter(|rest| !rest.starts_with('-')).unwrap_or(self.rest);
        let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        if !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return None;
        }
        let default = if let Some(rest) = rest.strip_prefix('}') {
            self.rest = rest;
            None
        } else {
            self.rest = rest.strip_prefix(":-").filter(|rest| depth < MAX_DEPTH && rest.len() > self.tail)?;
            Some(self.pieces(depth + 1))
        };
        Some(Piece::Variable { name: name.to_owned(), default })
    }
}

fn with_text(mut pieces: Vec<Piece>, text: String) -> Vec<Piece> {
    if !text.is_empty() {
        pieces.push(Piece::Text(text));
    }
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(text: &str) -> Piece {
        Piece::Text(text.into())
    }

    fn variable(name: &str, default: Option<Vec<Piece>>) -> Piece {
        Piece::Variable { name: name.into(), default }
    }

    #[test]
    fn reads_each_form() {
        assert_eq!(parse("a${B}c"), [text("a"), variable("B", None), text("c")]);
        assert_eq!(parse("${env:B}"), [variable("B", None)]);
        assert_eq!(parse("${A:-}"), [variable("A", Some(vec![]))]);
        assert_eq!(parse("${A:-${B}/x}"), [variable("A", Some(vec![variable("B", None), text("/x")]))]);
        assert_eq!(parse("Bearer ${secret:a-b}"), [text("Bearer "), Piece::Secret("a-b".into())]);
        assert_eq!(parse("$${A} $$${A}"), [text("${A} $"), variable("A", None)]);
    }

    #[test]
    fn a_variable_that_is_named_like_a_prefix_stays_a_variable() {
        for name in ["secret", "env"] {
            let pieces = [variable(name, None), variable(name, Some(vec![text("x")]))];
            assert_eq!(parse(&render(&pieces)), pieces);
        }
    }

    #[test]
    fn leaves_other_braces_alone() {
        for plain in ["$A $$ {a}", "${1}", "${f%.txt}", "${A", "${A:-x", "${}", "${secret:}"] {
            assert_eq!(parse(plain), [text(plain)]);
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn escaped_text_stays_text(before in r"(\$|\{|\}|A|:-|é|secret:){1,10}", after in r"[${}A]{1,6}") {
            prop_assert_eq!(parse(&escape(&before)), [text(&before)]);
            let pieces = [text(&before), variable("V", None), text(&after)];
            prop_assert_eq!(parse(&render(&pieces)), pieces);
        }
    }
}
