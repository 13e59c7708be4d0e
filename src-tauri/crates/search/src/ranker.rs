//! BM25F over documents made of weighted fields.

use std::collections::HashMap;

use crate::words::{each_word, is_filler, is_unspaced, stem};

/// How soon further repeats of a term stop counting: BM25's usual `k1`.
const SATURATION: f32 = 1.2;
/// How much a long field dilutes its terms: BM25's usual `b`.
const LENGTH_PENALTY: f32 = 0.75;
/// What a guessed word is worth beside one that was typed.
const GUESS_WEIGHT: f32 = 0.6;
const MAX_QUERY_WORDS: usize = 128;
/// Longer runs are hashes and encoded data.
const MAX_WORD_BYTES: usize = 64;

/// One part of every document, such as its name or its description.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub weight: f32,
}

#[derive(Clone, Copy)]
struct Posting {
    document: u32,
    score: f32,
}

/// An inverted index whose scores are worked out when it is built.
pub struct Ranker {
    documents: usize,
    /// Each word as it was written, sorted, with its term.
    words: Vec<(Box<str>, u32)>,
    stems: HashMap<Box<str>, u32>,
    postings: Vec<Box<[Posting]>>,
}

#[derive(Default)]
struct Vocabulary {
    words: HashMap<Box<str>, u32>,
    stems: HashMap<Box<str>, u32>,
}

impl Vocabulary {
    fn terms(&mut self, text: &str) -> Box<[u32]> {
        let mut terms = Vec::new();
        each_word(text, |word| {
            if let Some(&term) = self.words.get(word) {
                terms.push(term);
            } else if !is_filler(word) && word.len() <= MAX_WORD_BYTES {
                let next = self.stems.len() as u32;
                let term = *self.stems.entry(stem(word).into()).or_insert(next);
                self.words.insert(word.into(), term);
                terms.push(term);
            }
        });
        terms.into()
    }
}

impl Ranker {
    /// Indexes `documents`, each of which has one text for each of `fields`.
    pub fn build<const N: usize, S: AsRef<str>>(
        fields: [Field; N],
        documents: impl IntoIterator<Item = [S; N]>,
    ) -> Self {
        let mut vocabulary = Vocabulary::default();
        let documents: Vec<_> =
            documents.into_iter().map(|texts| texts.map(|text| vocabulary.terms(text.as_ref()))).collect();
        let usual_length: [f32; N] = std::array::from_fn(|field| {
            let lengths = documents.iter().map(|document| document[field].len()).filter(|&length| length > 0);
            lengths.clone().sum::<usize>() as f32 / lengths.count().max(1) as f32
        });

        let mut postings = vec![Vec::<Posting>::new(); vocabulary.stems.len()];
        for (document, texts) in (0..).zip(&documents) {
            for ((terms, field), usual) in texts.iter().zip(fields).zip(usual_length) {
                let dilution = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * terms.len() as f32 / usual;
                let score = field.weight / dilution;
                for &term in terms {
                    let list = &mut postings[term as usize];
                    match list.last_mut() {
                        Some(last) if last.document == document => last.score += score,
                        _ => list.push(Posting { document, score }),
                    }
                }
            }
        }
        for list in &mut postings {
            let holders = list.len() as f32;
            let rarity = ((documents.len() as f32 - holders + 0.5) / (holders + 0.5)).ln_1p();
            for posting in list {
                posting.score = rarity * posting.score / (SATURATION + posting.score);
            }
        }

        let mut words: Vec<_> = vocabulary.words.into_iter().collect();
        words.sort_unstable();
        let postings = postings.into_iter().map(Vec::into_boxed_slice).collect();
        Self { documents: documents.len(), words, stems: vocabulary.stems, postings }
    }

    /// Each document's score for `query`; zero where no word matches.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        let mut terms: Vec<(u32, f32)> = Vec::new();
        let mut words = 0;
        each_word(query, |word| {
            words += 1;
            if words > MAX_QUERY_WORDS || is_filler(word) || word.len() > MAX_WORD_BYTES {
                return;
            }
            match self.stems.get(stem(word).as_str()) {
                Some(&term) => terms.push((term, 1.0)),
                None => terms.extend(self.guess(word).map(|(_, term)| (term, GUESS_WEIGHT))),
            }
        });
        terms.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        terms.dedup_by_key(|(term, _)| *term);

        let mut scores = vec![0.0; self.documents];
        for (term, weight) in terms {
            for posting in &self.postings[term as usize] {
                scores[posting.document as usize] += weight * posting.score;
            }
        }
        scores
    }

    /// The indexed word that an unknown one most likely misspells or shortens.
    fn guess(&self, word: &str) -> Option<(&str, u32)> {
        let length = word.chars().count();
        let first = word.chars().next().filter(|&c| length >= 4 && c.is_alphabetic() && !is_unspaced(c))?;
        let slips = if length >= 8 { 2 } else { 1 };
        // People seldom get the first letter wrong, and keeping it rules out most false friends.
        let start = self.words.partition_point(|(known, _)| known.chars().next() < Some(first));
        self.words[start..]
            .iter()
            .take_while(|(known, _)| known.starts_with(first))
            .filter_map(|(known, term)| {
                let distance = (known.len().abs_diff(word.len()) <= slips
                    && differs_little(known, word, slips))
                .then(|| strsim::osa_distance(known, word))
                .filter(|&distance| distance <= slips)
                .or_else(|| known.starts_with(word).then_some(slips + 1))?;
                Some((distance, std::cmp::Reverse(self.postings[*term as usize].len()), &**known, *term))
            })
            .min()
            .map(|(_, _, known, term)| (known, term))
    }
}

/// A cheap test that spares most words the edit distance: one slip changes at most two letters of the set.
fn differs_little(a: &str, b: &str, slips: usize) -> bool {
    let letters = |word: &str| word.chars().fold(0u32, |set, c| set | 1 << (c as u32 % 32));
    (letters(a) ^ letters(b)).count_ones() as usize <= 2 * slips
}
