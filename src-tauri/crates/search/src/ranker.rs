//! BM25F over documents made of weighted fields.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::vocabulary::kinships_in;
use crate::words::{each_word, is_filler, is_unspaced, stem};

/// How soon further repeats of a term stop counting: BM25's usual `k1`.
const SATURATION: f32 = 1.2;
/// How much a long field dilutes its terms: BM25's usual `b`.
const LENGTH_PENALTY: f32 = 0.75;
/// What a guessed word is worth beside one that was typed.
const GUESS_WEIGHT: f32 = 0.6;
/// The same for a word that the trade uses for the typed one.
const KIN_WEIGHT: f32 = 0.8;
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

/// How a query's words met the documents.
pub struct Ranking {
    /// Each document's BM25 score; zero where no word matches.
    pub scores: Vec<f32>,
    /// The share of the query's words that some document has.
    pub found_share: f32,

    typos: Vec<(String, String)>,
}

impl Ranking {
    /// `query` with each typo followed by the word that it was taken for.
    pub(crate) fn respell(&self, query: &str) -> String {
        let mend = |word: &str| match self.typos.iter().find(|(typo, _)| typo.eq_ignore_ascii_case(word)) {
            Some((_, meant)) => format!("{word} {meant}"),
            None => word.to_owned(),
        };
        query.split_whitespace().map(mend).collect::<Vec<_>>().join(" ")
    }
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
        // A term is as common as the fields it is in are weighty, so that text which many documents
        // share, such as their server's summary, does not make a telling word look common.
        let mut holders = vec![0.0; postings.len()];
        let mut heaviest_first: [usize; N] = std::array::from_fn(|field| field);
        heaviest_first.sort_by(|&a, &b| fields[b].weight.total_cmp(&fields[a].weight));
        for (document, texts) in (0..).zip(&documents) {
            for (terms, field, usual) in heaviest_first.map(|at| (&texts[at], fields[at], usual_length[at])) {
                let dilution = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * terms.len() as f32 / usual;
                let score = field.weight / dilution;
                for &term in terms {
                    let list = &mut postings[term as usize];
                    match list.last_mut() {
                        Some(last) if last.document == document => last.score += score,
                        _ => {
                            list.push(Posting { document, score });
                            holders[term as usize] += field.weight.min(1.0);
                        }
                    }
                }
            }
        }
        for (list, holders) in postings.iter_mut().zip(holders) {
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

    /// Scores every document. A word that `is_word` vouches for is not taken for a typo.
    pub fn rank(&self, query: &str, is_word: impl Fn(&str) -> bool) -> Ranking {
        let mut weights: BTreeMap<u32, f32> = BTreeMap::new();
        let (mut words, mut found, mut guessed, mut typos) = (0, 0, 0, Vec::new());
        let mut typed = Vec::new();
        each_word(query, |word| {
            if words == MAX_QUERY_WORDS || is_filler(word) || word.len() > MAX_WORD_BYTES {
                return;
            }
            words += 1;
            typed.push(stem(word));
            if let Some(&term) = self.stems.get(typed[words - 1].as_str()) {
                found += 1;
                *weights.entry(term).or_default() += 1.0;
            } else if let Some((meant, term)) = self.guess(word, !is_word(word)) {
                guessed += 1;
                *weights.entry(term).or_default() += GUESS_WEIGHT * GUESS_WEIGHT;
                typos.extend((!is_word(word)).then(|| (word.to_owned(), meant.to_owned())));
            }
        });
        // Among unknown words, one that resembles a known word is a coincidence.
        if found == 0 && 2 * guessed <= words {
            weights.clear();
            typos.clear();
            guessed = 0;
        }

        let mut scores = vec![0.0; self.documents];

        for (term, weight) in weights {
            // Each repeat of a word in the query adds less than the last.
            let weight = weight.sqrt();
            for posting in &self.postings[term as usize] {
                scores[posting.document as usize] += weight * posting.score;
            }
        }
        self.add_kin(&typed, &mut scores);
        Ranking { scores, found_share: (found + guessed) as f32 / words.max(1) as f32, typos }
    }

    /// Where a document has another word for a typed phrase, counts the better of the two.
    fn add_kin(&self, typed: &[String], scores: &mut [f32]) {
        let mut gains: BTreeMap<&[String], HashMap<u32, f32>> = BTreeMap::new();
        for kinship in kinships_in(typed) {
            let (own, gains) =
                (self.phrase_scores(&kinship.said.stems), gains.entry(&kinship.said.stems).or_default());
            for phrase in kinship.meant.iter().map(|phrase| &phrase.stems) {
                for (document, score) in self.phrase_scores(phrase) {
                    let gain = gains.entry(document).or_default();
                    *gain = gain.max(KIN_WEIGHT * score - own.get(&document).unwrap_or(&0.0));
                }
            }
        }
        for (document, gain) in gains.into_values().flatten() {
            scores[document as usize] += gain;
        }
    }

    /// The score of each document that has every word of the phrase.
    fn phrase_scores(&self, phrase: &[String]) -> HashMap<u32, f32> {
        let mut found: HashMap<u32, (usize, f32)> = HashMap::default();
        for &term in phrase.iter().filter_map(|stem| self.stems.get(stem.as_str())) {
            for posting in &self.postings[term as usize] {
                let (words, score) = found.entry(posting.document).or_default();
                (*words, *score) = (*words + 1, *score + posting.score);
            }
        }
        let whole = found.into_iter().filter(|(_, (words, _))| *words == phrase.len());
        whole.map(|(document, (_, score))| (document, score)).collect()
    }

    /// The indexed word that an unknown one most likely misspells or shortens.
    fn guess(&self, word: &str, may_be_typo: bool) -> Option<(&str, u32)> {
        let length = word.chars().count();
        let first = word.chars().next().filter(|&c| length >= 4 && c.is_alphabetic() && !is_unspaced(c))?;
        let slips = usize::from(may_be_typo) * if length >= 8 { 2 } else { 1 };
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
