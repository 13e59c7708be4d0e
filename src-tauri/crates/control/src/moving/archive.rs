//! The export's format: a tar archive in an age file with a passphrase, so that `age -d FILE | tar x` opens it.
//!
//! It is not compressed, so what it holds is never larger than the file.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use age::{DecryptError, scrypt};
use serde::{Deserialize, Serialize};
use usher_catalog::team::Copies;
use usher_catalog::trust::{ServerId, Trust};
use usher_downstream::oauth::PackedSignIn;
use usher_home::stored::{self, Unreadable, Versioned};
use usher_secrets::Secret;

use super::Error;

const VERSION: u64 = 1;
const INVENTORY: &str = "usher.json";
const LIMIT_MIB: u64 = 256;
const MAX_FILES: usize = 100_000;
/// What the `age` program uses: 256 MiB and about a second for each guess.
const WORK_FACTOR: u8 = 18;
const MAX_WORK_FACTOR: u8 = 20;

/// Secrets' values by name.
pub type Values = BTreeMap<String, String>;

/// All that is not a file of its own. Paths are as the machine that made it had them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inventory {
    /// The user's home folder, with links resolved and as it was named.
    pub user_homes: Vec<PathBuf>,
    pub usher_home: PathBuf,
    pub projects: Vec<PathBuf>,
    pub secrets: Values,
    /// Those of projects' and teams' catalogs, by the catalog's id.
    pub other_secrets: BTreeMap<String, Values>,
    pub team_authorizations: Values,
    pub teams: Copies,
    pub trust: Trust,
    pub sign_ins: Vec<(ServerId, PackedSignIn)>,
    pub skills: Vec<PackedSkill>,
    /// The folders in `bundles/`.
    pub bundles: Vec<String>,
    /// The system and the processor that those were unpacked for.
    pub platform: String,
}

#[derive(Serialize, Deserialize)]
pub struct PackedSkill {
    pub name: String,
    /// Its source's id.
    pub source: String,
    /// Its folder in the archive.
    pub folder: String,
}

#[derive(Clone, PartialEq, Eq)]
pub struct PackedFile {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// By path, with `/` between its parts.
pub type Files = BTreeMap<String, PackedFile>;

#[derive(Default)]
pub struct Archive {
    pub inventory: Inventory,
    files: Files,
    size: u64,
}

/// Whether a path leads only downward, on every system.
pub fn is_portable(path: &str) -> bool {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\\' | ':');
    // Windows drops the dots and spaces at a name's end.
    !path.contains(is_unfit) && path.split('/').all(|part| !part.trim_end_matches(['.', ' ']).is_empty())
}

pub fn platform() -> String {
    format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH)
}

fn limit() -> String {
    format!("{LIMIT_MIB} MiB or {MAX_FILES} files")
}

/// Refuses the file at `path` if the export could not hold `count` files of `size` bytes in all.
pub fn check_room(path: &Path, count: usize, size: u64) -> Result<(), Error> {
    // Tar's headers and padding, and the inventory, must fit too.
    if count >= MAX_FILES || size + 2048 * count as u64 > (LIMIT_MIB - 8) << 20 {
        return Err(Error::TooMuch { path: path.to_owned(), limit: limit() });
    }
    Ok(())
}

impl Archive {
    pub fn add(&mut self, path: String, file: PackedFile) -> Result<(), Error> {
        self.size += file.bytes.len() as u64;
        check_room(Path::new(&path), self.files.len() + 1, self.size)?;
        self.files.insert(path, file);
        Ok(())
    }

    /// All of the files, or none.
    pub fn add_folder(&mut self, folder: &str, files: Files) -> Result<(), Error> {
        let size = self.size + files.values().map(|file| file.bytes.len() as u64).sum::<u64>();
        check_room(Path::new(folder), self.files.len() + files.len(), size)?;
        files.into_iter().try_for_each(|(path, file)| self.add(format!("{folder}/{path}"), file))
    }

    pub fn add_bytes(&mut self, path: String, bytes: Vec<u8>) -> Result<(), Error> {
        self.add(path, PackedFile { bytes, is_executable: false })
    }

    pub fn bytes(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(|file| &file.bytes[..])
    }

    /// The files in a folder, by their paths from there.
    pub fn below(&self, folder: &str) -> Files {
        let start = format!("{folder}/");
        let inside = self
            .files
            .range(start.clone()..)
            .map_while(|(path, file)| Some((path.strip_prefix(&start)?, file)));
        inside.map(|(path, file)| (path.to_owned(), file.clone())).collect()
    }

    pub fn seal(&self, passphrase: &Secret) -> io::Result<Vec<u8>> {
        let mut recipient = scrypt::Recipient::new(passphrase.expose().into());
        recipient.set_work_factor(WORK_FACTOR);
        let encryptor =
            age::Encryptor::with_recipients([&recipient as _].into_iter()).map_err(io::Error::other)?;
        let mut tar = tar::Builder::new(encryptor.wrap_output(Vec::new())?);
        let inventory = serde_json::to_vec_pretty(&Versioned { version: VERSION, value: &self.inventory })?;
        let inventory = PackedFile { bytes: inventory, is_executable: false };
        for (path, file) in [(&INVENTORY.to_owned(), &inventory)].into_iter().chain(&self.files) {
            let mut header = tar::Header::new_gnu();
            header.set_size(file.bytes.len() as u64);
            header.set_mode(if file.is_executable { 0o700 } else { 0o600 });
            tar.append_data(&mut header, path, &file.bytes[..])?;
        }
        tar.into_inner()?.finish()
    }

    pub fn open(path: &Path, passphrase: &Secret) -> Result<Self, Error> {
        let refused = |why: String| Error::Refused { path: path.to_owned(), why };
        let unreadable = |cause| usher_home::Error::Read { path: path.to_owned(), cause };
        let about = path.metadata().map_err(unreadable)?;
        if !about.is_file() {
            return Err(refused(NOT_AN_EXPORT.into()));
        }
        if about.len() > LIMIT_MIB << 20 {
            return Err(refused(too_large()));
        }
        let file = BufReader::new(usher_os::open(path).map_err(unreadable)?);
        let mut files = decrypt(file, passphrase).and_then(read_files).map_err(refused)?;
        let inventory = files.remove(INVENTORY).ok_or_else(|| refused(NOT_AN_EXPORT.into()))?;
        let inventory = stored::parse(&inventory.bytes, VERSION).map_err(|why| match why {
            Unreadable::Newer(_) => refused("a newer Usher made it. Update Usher.".into()),
            Unreadable::Damaged(_) => refused(DAMAGED.into()),
        })?;
        Ok(Self { inventory, files, size: about.len() })
    }
}

const NOT_AN_EXPORT: &str = "it is not a file that `usher export` made. Check the path.";
pub const DAMAGED: &str = "it is damaged or cut short. Copy it over again.";

fn too_large() -> String {
    format!("it holds over {}, which no export does. Check that it is the right file.", limit())
}

fn decrypt<R: io::BufRead>(file: R, passphrase: &Secret) -> Result<impl Read + use<R>, String> {
    let decryptor = age::Decryptor::new_buffered(file).map_err(|_| NOT_AN_EXPORT)?;
    let mut identity = scrypt::Identity::new(passphrase.expose().into());
    identity.set_max_work_factor(MAX_WORK_FACTOR);
    decryptor.decrypt([&identity as _].into_iter()).map_err(|error| {
        String::from(match error {
            DecryptError::DecryptionFailed | DecryptError::KeyDecryptionFailed => {
                "the passphrase is wrong. Type the one that the export was made with."
            }
            DecryptError::NoMatchingKeys | DecryptError::ExcessiveWork { .. } => NOT_AN_EXPORT,
            _ => DAMAGED,
        })
    })
}

fn read_files(plain: impl Read) -> Result<Files, String> {
    let (mut tar, mut files) = (tar::Archive::new(plain), Files::new());
    for entry in tar.entries().map_err(|_| DAMAGED)? {
        let mut entry = entry.map_err(|_| DAMAGED)?;
        let kind = entry.header().entry_type();
        if kind.is_dir() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = name.strip_prefix("./").unwrap_or(&name);
        if !kind.is_file() || !is_portable(name) {
            return Err(format!("{name:?} in it is a link or leads outside it. Make a new export."));
        }
        if files.len() > MAX_FILES {
            return Err(too_large());
        }
        let mut file = PackedFile {
            bytes: Vec::new(),
            is_executable: entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0),
        };
        entry.read_to_end(&mut file.bytes).map_err(|_| DAMAGED)?;
        files.insert(name.to_owned(), file);
    }
    // Only its end shows that nothing is missing.
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(|_| DAMAGED)?;
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tar_with(name: &str, kind: tar::EntryType) -> Vec<u8> {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_cksum();
        [header.as_bytes(), &[0; 1024][..]].concat()
    }

    #[test]
    fn nothing_in_an_archive_can_lead_outside() {
        for name in ["../a", "skills/../../a", "/etc/a", r"..\a", "C:a", "a/.. /b", "a//b"] {
            let why = read_files(&tar_with(name, tar::EntryType::Regular)[..]).err().unwrap();
            assert!(why.contains("leads outside"), "{name}: {why}");
        }
        for kind in [tar::EntryType::Symlink, tar::EntryType::Link, tar::EntryType::Fifo] {
            assert!(read_files(&tar_with("a", kind)[..]).is_err());
        }
        assert!(
            read_files(&tar_with("./a/.env", tar::EntryType::Regular)[..]).unwrap().contains_key("a/.env")
        );
    }
}
