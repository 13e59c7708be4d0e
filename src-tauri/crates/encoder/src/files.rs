//! The model's files: where they come from, and how to know them.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;

pub const MODEL_NAME: &str = "all-MiniLM-L6-v2";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";

pub const FILES: [ModelFile; 2] = [
    ModelFile {
        name: "onnx/model_quantized.onnx",
        bytes: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
    ModelFile {
        name: "vocab.txt",
        bytes: 231_508,
        sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    },
];
/// Where the data of `embeddings.word_embeddings.weight_quantized` starts in the file pinned above.
pub(crate) const WORD_TABLE_OFFSET: u64 = 288_599;

#[derive(Debug, Clone, Copy)]
pub struct ModelFile {
    /// The path within the model's repository.
    pub name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

/// Whether `folder` has the model's files, sound or not.
pub fn is_installed(folder: &Path) -> bool {
    FILES.iter().all(|file| file.path(folder).is_file())
}

impl ModelFile {
    /// The address on `hub`, which is Hugging Face or a mirror of it.
    pub fn url(&self, hub: &str) -> String {
        format!("{}/{REPOSITORY}/resolve/{REVISION}/{}", hub.trim_end_matches('/'), self.name)
    }

    /// The place in `folder`, which may be a copy of the repository or hold the files side by side.
    pub fn path(&self, folder: &Path) -> PathBuf {
        let nested = folder.join(self.name);
        if nested.exists() { nested } else { folder.join(self.name.trim_start_matches("onnx/")) }
    }

    /// Whether `content` is this file.
    pub fn matches(&self, content: impl Read) -> io::Result<bool> {
        let mut content = content.take(self.bytes + 1);
        let (mut hash, mut block) = (Sha256::new(), vec![0; 1 << 16]);
        loop {
            match content.read(&mut block)? {
                0 => return Ok(hex::encode(hash.finalize()) == self.sha256),
                length => hash.update(&block[..length]),
            }
        }
    }

    /// Opens the file in `folder`, once its checksum is seen to be right.
    pub fn open(&self, folder: &Path) -> Result<File, Error> {
        let path = self.path(folder);
        let open = || {
            let mut file = File::open(&path)?;
            let sound = self.matches(&file)?;
            file.rewind()?;
            Ok(sound.then_some(file))
        };
        match open() {
            Ok(file) => file.ok_or(Error::Damaged { path }),
            Err(cause) => Err(Error::Read { path, cause }),
        }
    }
}
