//! Env files, read as hosts read them: a value is what is written, and nothing in it is expanded.
//!
//! The Rust libraries follow the shell, which would cut `pa$word` short and refuse `C:\Users`.

/// The variables in order, or the number of the first line that is not one.
pub(crate) fn parse(text: &str) -> Result<Vec<(String, String)>, usize> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        if line.starts_with('#') {
            rest = next.trim_start();
            continue;
        }
        let bad_line = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        // Docker passes such a variable on from the environment, and dotenv skips it. Here that comes to the same.
        if is_name(without_comment(line.strip_prefix("export ").unwrap_or(line)).trim()) {
            rest = next.trim_start();
            continue;
        }
        let colon = line.find(": ").filter(|colon| is_name(&line[..*colon]));
        let equals = colon.or(line.find('=')).ok_or_else(bad_line)?;
        let name = line[..equals].strip_prefix("export ").unwrap_or(&line[..equals]).trim();
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(bad_line());
        }
        let (value, after) = quoted(rest[equals + 1..].trim_start_matches([' ', '\t']))
            .unwrap_or_else(|| (without_comment(&line[equals + 1..]).trim().to_owned(), next));
        variables.push((name.to_owned(), value));
        rest = after.trim_start();
    }
    Ok(variables)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A `#` inside a word belongs to the value.
fn without_comment(value: &str) -> &str {
    let is_comment = |(at, _): &(usize, &str)| value[..*at].ends_with([' ', '\t']);
    value.match_indices('#').find(is_comment).map_or(value, |(at, _)| &value[..at])
}

/// A value in quotes, which may span lines, and what follows its last line.
fn quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\'' | '`'))?;
    let inside = &text[1..];
    for (end, _) in inside.match_indices(quote) {
        let (trailing, after) = inside[end + 1..].split_once('\n').unwrap_or((&inside[end + 1..], ""));
        let value = &inside[..end];
        if trailing.trim().is_empty() || trailing.trim_start().starts_with('#') {
            let value =
                if quote == '"' { value.replace("\\n", "\n").replace("\\r", "\r") } else { value.to_owned() };
            return Some((value, after));
        } else if !value.ends_with('\\') {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn values_are_what_is_written() {
        for (written, value) in [
            ("pa$word#9", "pa$word#9"),
            ("${OTHER}", "${OTHER}"),
            (r#"{"a":"b"}"#, r#"{"a":"b"}"#),
            (r" C:\Users\it's me  # note", r"C:\Users\it's me"),
            (r#""one\ntwo # kept" # note"#, "one\ntwo # kept"),
            ("'first\nsecond'", "first\nsecond"),
            ("", ""),
        ] {
            let expected = vec![("X".to_owned(), value.to_owned()), ("Y".to_owned(), "1".to_owned())];
            assert_eq!(parse(&format!("# about\r\rexport X={written}\r\nY = 1")), Ok(expected), "{written}");
        }
        assert_eq!(parse("A=1\n\nnot a variable\n"), Err(3));
    }

    #[test]
    fn a_name_alone_sets_nothing_and_a_colon_does() {
        let read = parse("DEBUG\nexport TRACE # if set\nA: b=c\nLAST");
        assert_eq!(read, Ok(vec![("A".to_owned(), "b=c".to_owned())]));
        assert_eq!(parse("KEY=-----BEGIN KEY-----\nMIIB\n-----END KEY-----"), Err(3));
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn a_single_quoted_value_reads_back(value in "[ a$#=\"é\n]{0,12}", junk in "[ A='\"#\n\\\\é]{0,12}") {
            prop_assert_eq!(parse(&format!("X='{value}'\n")), Ok(vec![("X".to_owned(), value)]));
            prop_assert!(parse(&junk).err().is_none_or(|line| line <= junk.matches('\n').count() + 1));
        }
    }
}
