//! Turns a sentence into a vector with all-MiniLM-L6-v2, so that texts can be compared by meaning.
//!
//! The arithmetic is RTen's. Its graph runtime is left out: every relay that searches holds the
//! model, and calling the kernels directly lets the word table, half of the model, stay on disk.
//! The files are pinned by checksum, so their layout is known.
//!
//! This is a crate of its own so that debug builds can optimise it alone.

mod files;
mod layers;
mod tokenizer;
mod vector;
mod weights;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

pub use files::{FILES, MODEL_NAME, ModelFile, is_installed};
use tokenizer::Tokenizer;
pub use vector::Vector;
use weights::Weights;

/// The length of a vector.
pub const WIDTH: usize = 384;
/// The length of the texts that the model was trained on; the rest of a text is not read.
const MAX_TOKENS: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the search model's file {path}: {cause}. Run `usher model fetch`")]
    Read { path: PathBuf, cause: io::Error },
    #[error("{path} is damaged or is not the expected file. Run `usher model fetch` to replace it")]
    Damaged { path: PathBuf },
}

pub struct Encoder {
    tokenizer: Tokenizer,
    weights: Weights,
    file: Mutex<File>,
    path: PathBuf,
}

impl Encoder {
    /// Checks and loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        // The kernels split their work over Rayon's global pool, and at these sizes waking a thread
        // costs more than it saves. With a pool of one they run on the caller's thread.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();

        let [network, vocabulary] = &FILES;
        let words = io::read_to_string(vocabulary.open(folder)?)
            .map_err(|cause| Error::Read { path: vocabulary.path(folder), cause })?;
        let (file, path) = (network.open(folder)?, network.path(folder));
        let copy = file.try_clone().map_err(|cause| Error::Read { path: path.clone(), cause })?;
        let weights = Weights::read(copy).ok_or_else(|| Error::Damaged { path: path.clone() })?;
        Ok(Self { tokenizer: Tokenizer::new(&words), weights, file: Mutex::new(file), path })
    }

    /// Whether the model has a token for the whole of this lower-case word.
    pub fn knows(&self, word: &str) -> bool {
        self.tokenizer.knows(word)
    }

    /// The meaning that `texts` share, each counting equally. The model reads only the Latin
    /// script; with nothing to read, the vector is like no other.
    pub fn encode(&self, texts: &[impl AsRef<str>]) -> Result<Vector, Error> {
        let mut sum = [0.0; WIDTH];
        for tokens in texts.iter().filter_map(|text| self.tokenizer.tokens(text.as_ref())) {
            let words =
                self.word_rows(&tokens).map_err(|cause| Error::Read { path: self.path.clone(), cause })?;
            let mut pooled = [0.0; WIDTH];
            layers::run(&self.weights, &words).chunks(WIDTH).for_each(|row| layers::add(&mut pooled, row));
            let length = pooled.iter().map(|x| x * x).sum::<f32>().sqrt();
            layers::add(&mut sum, &pooled.map(|x| x / length));
        }
        Ok(Vector::quantize(&sum))
    }

    fn word_rows(&self, tokens: &[u16]) -> io::Result<Vec<u8>> {
        let mut rows = vec![0; tokens.len() * WIDTH];
        let mut file = self.file.lock();
        for (&token, row) in tokens.iter().zip(rows.chunks_mut(WIDTH)) {
            file.seek(SeekFrom::Start(files::WORD_TABLE_OFFSET + u64::from(token) * WIDTH as u64))?;
            file.read_exact(row)?;
        }
        Ok(rows)
    }
}

/// Whether the model was trained on this letter's script.
pub fn can_read(letter: char) -> bool {
    letter < '\u{370}' || ('\u{1e00}'..='\u{1eff}').contains(&letter)
}
