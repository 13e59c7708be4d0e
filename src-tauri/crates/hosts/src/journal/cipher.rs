//! Seals and opens backups.
//!
//! A backup is a line of JSON that holds no secret, then how to undo the change, then the file as it was. Each of
//! the last two has its length before it, and is encrypted with XChaCha20-Poly1305 under a key from the secret
//! store. So the file, which may be large, is read only to be restored. Version 1 has both in one part, with no
//! length. The first line is authenticated too, since it says where to write.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{Key, XChaCha20Poly1305, XNonce};
use serde_json::Value;
use usher_home::stored::Versioned;
use usher_secrets::{Scope, Store};

use super::{Backup, Header, Record, Undo, VERSION, list_all, next_file, paths};
use crate::{Error, Machine, files};

const KEY_NAME: &str = "key";
const NONCE_BYTES: usize = 24;
const LIMIT_BYTES: u64 = (2 * files::LIMIT_MIB) << 20;

pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn load(store: &Store) -> Result<Option<Self>, Error> {
        let key =
            store.get(&Scope::internal("backups"), KEY_NAME)?.and_then(|key| hex::decode(key.expose()).ok());
        Ok(key.and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok()).map(Self))
    }

    pub fn load_or_make(store: &Store) -> Result<Self, Error> {
        if let Some(cipher) = Self::load(store)? {
            return Ok(cipher);
        }
        let key = Key::generate();
        store.unrecorded().set(&Scope::internal("backups"), KEY_NAME, &hex::encode(key).into())?;
        Ok(Self(XChaCha20Poly1305::new(&key)))
    }

    /// Adds a backup of a file that held `before`.
    pub fn save(
        &self,
        machine: &Machine,
        header: &Header,
        undo: &Undo,
        before: &[u8],
    ) -> Result<PathBuf, Error> {
        let file = next_file(&machine.usher_home);
        self.seal(&file, &Header { home: Some(machine.user_home.clone()), ..header.clone() }, undo, before)?;
        Ok(file)
    }

    /// Stores what has been changed in an open backup.
    pub fn rewrite(&self, backup: &Backup) -> Result<(), Error> {
        let record = &backup.record;
        self.seal(&record.file, &record.header, &backup.undo, &self.before(record)?)
    }

    fn seal(&self, file: &Path, header: &Header, undo: &Undo, before: &[u8]) -> Result<(), Error> {
        let failed = |cause: String| Error::write(file, std::io::Error::other(cause));
        let mut head = serde_json::to_vec(&Versioned { version: VERSION, value: header })
            .map_err(|cause| failed(cause.to_string()))?;
        head.push(b'\n');
        let undo = serde_json::to_vec(undo).map_err(|cause| failed(cause.to_string()))?;
        let (mut content, mut bound) = (head.clone(), head);
        for part in [&undo[..], before] {
            let nonce = XNonce::generate();
            let sealed = self
                .0
                .encrypt(&nonce, Payload { msg: part, aad: &bound })
                .map_err(|cause| failed(cause.to_string()))?;
            content.extend((sealed.len() as u64).to_le_bytes());
            content.extend_from_slice(&nonce);
            content.extend_from_slice(&sealed);
            // So that no part can stand in for another.
            bound.extend_from_slice(&nonce);
        }
        Ok(usher_home::files::write_atomic(file, &content)?)
    }

    /// The bytes that a record's file had.
    pub fn before(&self, record: &Record) -> Result<Vec<u8>, Error> {
        self.part(&record.file, 1).ok_or_else(|| Error::Backup { path: record.file.clone() })
    }

    fn part(&self, file: &Path, wanted: usize) -> Option<Vec<u8>> {
        let (mut file, mut bound) = (BufReader::new(File::open(file).ok()?), Vec::new());
        file.read_until(b'\n', &mut bound).ok()?;
        let is_one_part = serde_json::from_slice::<Value>(&bound).ok()?["version"] == 1;
        let (mut length, mut nonce) = ([u8::MAX; 8], [0; NONCE_BYTES]);
        if !is_one_part {
            for _ in 0..wanted {
                file.read_exact(&mut length).and_then(|()| file.read_exact(&mut nonce)).ok()?;
                file.seek_relative(u64::from_le_bytes(length).try_into().ok()?).ok()?;
                bound.extend(nonce);
            }
            file.read_exact(&mut length).ok()?;
        }
        file.read_exact(&mut nonce).ok()?;
        let mut sealed = Vec::new();
        file.take(u64::from_le_bytes(length).min(LIMIT_BYTES)).read_to_end(&mut sealed).ok()?;
        let plain = self.0.decrypt(&XNonce::from(nonce), Payload { msg: &sealed, aad: &bound }).ok()?;
        if is_one_part {
            plain.splitn(2, |byte| *byte == b'\n').nth(wanted).map(Vec::from)
        } else {
            Some(plain)
        }
    }

    /// Every backup whose first line can be read, the oldest first, with its paths made true of this home.
    /// One that cannot be opened is given as its record.
    #[allow(clippy::result_large_err, reason = "a backup is larger still")]
    pub fn open_all(&self, machine: &Machine) -> Vec<Result<Backup, Record>> {
        let open = |record: Record| match self
            .part(&record.file, 0)
            .and_then(|undo| serde_json::from_slice(&undo).ok())
        {
            Some(undo) => Ok(Backup::new(record, undo)),
            None => Err(record),
        };
        let mut all: Vec<_> = list_all(&machine.usher_home).into_iter().flatten().map(open).collect();
        paths::follow_home(machine, &mut all.iter_mut().flatten().collect::<Vec<_>>());
        all
    }
}
