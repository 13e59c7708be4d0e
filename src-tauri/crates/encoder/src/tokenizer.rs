//! BERT's uncased WordPiece, for the Latin script.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{MAX_TOKENS, can_read};

const START: u16 = 101;
const END: u16 = 102;
/// BERT reads no longer word.
const MAX_WORD_BYTES: usize = 100;
/// More text than `MAX_TOKENS` could cover.
const MAX_CHARS: usize = 4096;

pub(crate) struct Tokenizer {
    openings: HashMap<Box<str>, u16>,
    continuations: HashMap<Box<str>, u16>,
}

impl Tokenizer {
    pub fn new(vocabulary: &str) -> Self {
        let (mut openings, mut continuations) = (HashMap::new(), HashMap::new());
        for (id, piece) in (0..).zip(vocabulary.lines()) {
            match piece.strip_prefix("##") {
                Some(piece) => continuations.insert(piece.into(), id),
                None => openings.insert(piece.into(), id),
            };
        }
        Self { openings, continuations }
    }

    pub fn knows(&self, word: &str) -> bool {
        self.openings.contains_key(word)
    }

    /// The tokens of what the model can read in `text`, or `None` if that has no letter.
    pub fn tokens(&self, text: &str) -> Option<Vec<u16>> {
        let mut plain = String::new();
        for c in text.chars().take(MAX_CHARS).nfd().filter(|&c| !is_combining_mark(c)) {
            match c {
                _ if !can_read(c) || c.is_control() => plain.push(' '),
                _ if c.is_alphanumeric() => plain.extend(c.to_lowercase()),
                _ => plain.extend([' ', c, ' ']),
            }
        }
        if !plain.contains(char::is_alphabetic) {
            return None;
        }
        let words = plain.split_whitespace().filter(|word| word.len() <= MAX_WORD_BYTES);
        let pieces = words.filter_map(|word| self.pieces(word)).flatten().take(MAX_TOKENS - 2);
        Some([START].into_iter().chain(pieces).chain([END]).collect())
    }

    /// Takes the longest known piece again and again.
    fn pieces(&self, mut word: &str) -> Option<Vec<u16>> {
        let mut pieces = Vec::new();
        while !word.is_empty() {
            let known = if pieces.is_empty() { &self.openings } else { &self.continuations };
            let (end, id) =
                (1..=word.len()).rev().find_map(|end| Some((end, *known.get(word.get(..end)?)?)))?;
            pieces.push(id);
            word = &word[end..];
        }
        Some(pieces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_their_longest_pieces() {
        let tokenizer = Tokenizer::new("cafe\nun\n##able\n##a\n!");
        assert_eq!(tokenizer.tokens("Café, UNABLE! 天気 zzz"), Some(vec![START, 0, 1, 2, 4, END]));
        assert_eq!(tokenizer.tokens("天気 12"), None);
        assert_eq!(tokenizer.tokens(&"un ".repeat(500)).unwrap().len(), MAX_TOKENS);
    }
}
