//! Cuts prose and identifiers into comparable words.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Calls `found` with each lower-case word of `text`.
///
/// `camelCase` gives its parts and then the whole, so that `GitHub` also meets `github`. Scripts
/// written without spaces give each pair of neighbours, and each ideograph alone.
pub(crate) fn each_word(text: &str, mut found: impl FnMut(&str)) {
    let folded;
    let text = if text.is_ascii() {
        text
    } else {
        folded = fold_accents(text);
        &folded
    };
    let mut lower = String::new();
    let is_gap = |c: char| !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c));
    for run in text.split(is_gap).filter(|run| !run.is_empty()) {
        // Most words need nothing done to them.
        if run.bytes().all(|byte| byte.is_ascii_lowercase()) {
            found(run);
            continue;
        }
        let mut rest = run;
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c| is_unspaced(c) != is_unspaced(first)).unwrap_or(rest.len());
            let (piece, after) = rest.split_at(end);
            if is_unspaced(first) {
                each_gram(piece, &mut found);
            } else {
                each_hump(piece, |part| {
                    lower.clear();
                    lower.extend(part.chars().flat_map(char::to_lowercase));
                    found(&lower);
                });
            }
            rest = after;
        }
    }
}

/// Drops Latin accents and evens out width variants. Kana keep their voicing marks.
fn fold_accents(text: &str) -> String {
    text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc().collect()
}

pub(crate) fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}')
}

/// Ideographs, kana, Thai, and Hangul, which joins particles to its words.
pub(crate) fn is_unspaced(c: char) -> bool {
    is_ideograph(c) || matches!(c, '\u{3040}'..='\u{30ff}' | '\u{e00}'..='\u{e7f}' | '\u{ac00}'..='\u{d7af}')
}

fn each_gram(run: &str, found: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (at, c) in run.char_indices() {
        let end = at + c.len_utf8();
        if is_ideograph(c) {
            found(&run[at..end]);
        }
        if let Some(start) = previous.replace(at) {
            found(&run[start..end]);
        }
    }
}

fn each_hump(word: &str, mut found: impl FnMut(&str)) {
    let parts = humps(word).inspect(|part| found(part)).count();
    if parts > 1 {
        found(word);
    }
}

/// Splits `getHTTPStatus` into `get`, `HTTP` and `Status`. A plural such as `URLs` stays whole.
pub(crate) fn humps(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    std::iter::from_fn(move || {
        let mut previous = rest.chars().next()?;
        let boundary = rest.char_indices().skip(1).find(|&(at, c)| {
            let before = std::mem::replace(&mut previous, c);
            let opens_word = || rest[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            c.is_uppercase() && (before.is_lowercase() || opens_word())
        });
        let (part, after) = rest.split_at(boundary.map_or(rest.len(), |(at, _)| at));
        rest = after;
        Some(part)
    })
}

/// An identifier as plain words: `getHTTPStatus_v2` becomes `get HTTP Status v2`.
pub(crate) fn spaced(identifier: &str) -> String {
    identifier.split(|c: char| !c.is_alphanumeric()).flat_map(humps).collect::<Vec<_>>().join(" ")
}

/// A name without its case and separators, so that `create-issue` equals `createIssue`.
pub(crate) fn squashed(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// The stems of the words that say something.
pub(crate) fn stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    each_word(text, |word| stems.extend((!is_filler(word)).then(|| stem(word))));
    stems
}

/// English and Spanish function words, which say nothing about what is wanted.
#[rustfmt::skip]
pub(crate) fn is_filler(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been" | "but" | "by"
        | "can" | "could" | "did" | "do" | "does" | "for" | "from" | "had" | "has" | "have" | "he" | "her"
        | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "m" | "me" | "my" | "of" | "on"
        | "or" | "our" | "please" | "s" | "she" | "should" | "so" | "some" | "such" | "t" | "than" | "that"
        | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "us"
        | "was" | "we" | "were" | "what" | "when" | "where" | "which" | "while" | "who" | "why" | "will"
        | "with" | "would" | "you" | "your"
        | "al" | "con" | "de" | "del" | "el" | "en" | "la" | "las" | "los" | "mi" | "para" | "por" | "que"
        | "se" | "su" | "un" | "una" | "y")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        let mut all = Vec::new();
        each_word(text, |word| all.push(word.to_owned()));
        all.join(" ")
    }

    #[test]
    fn identifiers_split() {
        assert_eq!(words("getHTTPStatus list_URLs"), "get http status gethttpstatus list urls");
        assert_eq!(spaced("API-post_pageView"), "API post page View");
    }

    #[test]
    fn accents_and_widths_fold() {
        assert_eq!(words("Búsqueda ＰＤＦ ﾃﾞｰﾀ"), "busqueda pdf デー ータ");
    }

    #[test]
    fn unspaced_scripts_give_grams() {
        assert_eq!(words("查询PDF文件"), "查 询 查询 pdf 文 件 文件");
    }
}
