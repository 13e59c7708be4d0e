//! jaq, with nothing that reaches outside its input.

use std::fmt::Write;

use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;

const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// jaq's messages quote the value that they are about, whatever its size.
const MESSAGE_END_CHARS: usize = 100;
/// What jq has and jaq's library lacks.
const MISSING: &str = r#"
def IN(values): . as $own | any(values; . == $own);
def IN(source; values): any(source; IN(values));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);
def @csv: map(if . == null then "" elif isstring then "\"" + (split("\"") | join("\"\"")) + "\"" else tojson end) | join(",");
def @tsv: map(if . == null then "" elif isstring then gsub("\\\\"; "\\\\") | gsub("\t"; "\\t") | gsub("\r"; "\\r") | gsub("\n"; "\\n") else tojson end) | join("\t");
"#;

/// The filter's values as JSON, a line each.
pub(crate) fn evaluate(filter: &str, input: &str) -> Result<String, String> {
    let input = jaq_json::read::parse_single(input.as_bytes())
        .map_err(|cause| format!("Its input is not JSON: {cause}."))?;
    let missing = load::parse(MISSING, |parser| parser.defs()).unwrap_or_default();
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(missing);
    // The relay's variables may hold credentials.
    let functions =
        jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).filter(|(name, ..)| *name != "env");
    let arena = Arena::default();
    let modules = Loader::new(definitions).load(&arena, File { code: filter, path: () });
    let modules =
        modules.map_err(|errors| errors.iter().map(|(_, error)| unreadable(error)).collect::<String>())?;
    let compiled = Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, undefined)| undefined).take(1);
        undefined.map(|(name, kind)| format!("There is no {} `{name}`.", kind.as_str())).collect::<String>()
    })?;
    let context = Ctx::<data::JustLut<Val>>::new(&compiled.lut, Vars::new([]));
    let mut lines = String::new();
    for value in compiled.id.run((context, input)) {
        let value = value.map_err(|stop| {
            stop.get_err().map_or("It halted.".into(), |error| shortened(&error.to_string()))
        })?;
        let _ = writeln!(lines, "{value}");
        if lines.len() > MAX_OUTPUT_BYTES {
            return Err(format!("It gave more than {} MiB.", MAX_OUTPUT_BYTES >> 20));
        }
    }
    Ok(lines)
}

fn unreadable(error: &load::Error<&str>) -> String {
    let first = match error {
        load::Error::Io(_) => return "It cannot load modules.".into(),
        load::Error::Lex(errors) => errors.first().map(|(expected, rest)| (expected.as_str(), *rest)),
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found)),
    };
    match first.unwrap_or_default() {
        (expected, "") => format!("It is not jq: expected {expected} at its end."),
        (expected, found) => format!("It is not jq: expected {expected} at `{}`.", shortened(found)),
    }
}

/// Its start and its end, which is where jaq says what it expected.
fn shortened(message: &str) -> String {
    if message.len() <= 2 * MESSAGE_END_CHARS {
        return message.to_owned();
    }
    let start = &message[..message.floor_char_boundary(MESSAGE_END_CHARS)];
    format!("{start}…{}", &message[message.ceil_char_boundary(message.len() - MESSAGE_END_CHARS)..])
}

#[cfg(test)]
mod tests {
    use super::evaluate;

    #[test]
    fn values_stay_exact_and_jqs_usual_filters_are_there() {
        let input = r#"[{"id":12345678901234567890123,"x":1.10,"s":"a\"b\tc\\"},{"id":2}]"#;
        for (filter, expected) in [
            (".[0] | {x, id}", r#"{"x":1.10,"id":12345678901234567890123}"#),
            (".[].x", "1.10\nnull"),
            ("map(select(.id | IN(2, 3)))", r#"[{"id":2}]"#),
            ("INDEX(.id) | keys[1]", r#""2""#),
            (r#".[0] | [.x, .s, null, ""] | @csv"#, r#""1.10,\"a\"\"b\tc\\\",,\"\"""#),
            (".[0] | [.x, .s] | @tsv", r#""1.10\ta\"b\\tc\\\\""#),
            (r#".[1].missing.deeper // ("a-b" | test("-"))"#, "true"),
        ] {
            assert_eq!(evaluate(filter, input).unwrap().trim_end(), expected, "{filter}");
        }
    }

    #[test]
    fn failures_are_short_and_the_environment_is_out_of_reach() {
        let input = format!("{:?}", "x".repeat(10_000));
        for (filter, expected) in [
            ("env", "no filter `env`"),
            ("$ENV", "no variable"),
            ("include \"/etc/a\"; .", "modules"),
            (".[", "closing bracket"),
            (".a", "cannot index"),
            ("halt", "halted"),
        ] {
            let why = evaluate(filter, &input).unwrap_err();
            assert!(why.contains(expected) && why.len() < 300, "{filter}: {why}");
        }
    }
}
