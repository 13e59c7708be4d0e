//! A skill's files, as they are now.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use usher_os::shell_word;

use super::{Error, SKILL_FILE, SKILL_FILE_LIMIT_MIB, Skill, is_valid_name};
use crate::folder::{downward, text_of, walk};
use crate::frontmatter::Document;

pub(super) const MAX_FILES: usize = 10_000;
pub(super) const MAX_TOTAL_MIB: u64 = 256;
const FILE_LIMIT_MIB: u64 = 16;
const LONGEST_DESCRIPTION: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct File {
    /// From the skill's folder, with `/` between its parts.
    pub path: String,
    pub size: u64,
    #[serde(skip)]
    real: PathBuf,
}

/// What the skills extension says of a skill.
pub struct Manifest {
    pub frontmatter: Value,
    /// Each file with its SHA-256.
    pub files: Vec<(File, String)>,
}

/// What is inside a skill's folder.
struct Contents {
    /// Shallow ones first.
    files: Vec<File>,
    /// Links to folders or to the outside, and names that are not text.
    others: Vec<PathBuf>,
    is_whole: bool,
}

/// Authors keep a script's keys in `.env`, and a repository's in `.git`.
fn is_private(path: &Path) -> bool {
    path.iter().map(|part| part.to_string_lossy().to_lowercase()).any(|name| {
        let is_sample = ["example", "sample", "template"].iter().any(|end| name.ends_with(end));
        name == ".git" || name == ".env" || (name.starts_with(".env.") && !is_sample)
    })
}

pub(super) fn changed(name: &str) -> String {
    format!("it has changed since it was pinned. Read it, then run `usher skills pin {}`.", shell_word(name))
}

impl Skill {
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.folder()).unwrap_or(path)
    }

    fn contents(&self) -> Contents {
        let walked = walk(self.folder(), &[".git"], MAX_FILES, |_, _| false);
        let file = |path: &PathBuf| {
            let real = self.folder.resolve(path).ok()?;
            let size = real.metadata().ok().filter(|about| about.is_file())?.len();
            let parts: Option<Vec<_>> = self.relative(path).iter().map(|part| part.to_str()).collect();
            Some(File {
                path: if *path == self.file { SKILL_FILE.to_owned() } else { parts?.join("/") },
                size,
                real,
            })
        };
        let mut contents = Contents { files: Vec::new(), others: walked.refused, is_whole: !walked.is_cut };
        for path in walked.files {
            match file(&path) {
                Some(file) => contents.files.push(file),
                None => contents.others.push(path),
            }
        }
        contents
    }

    /// The files that may be read, `SKILL.md` among them.
    pub fn files(&self) -> Vec<File> {
        self.contents().files.into_iter().filter(|file| !is_private(self.relative(&file.real))).collect()
    }

    /// Hashes the folder, showing each file's bytes to `see`. The scheme is McpOrchestrator's, so that
    /// its pins hold.
    fn hash(&self, mut see: impl FnMut(File, Vec<u8>)) -> Result<String, Error> {
        let Contents { mut files, others, is_whole } = self.contents();
        if !is_whole || files.iter().map(|file| file.size).sum::<u64>() > MAX_TOTAL_MIB << 20 {
            return Err(Error::TooLarge(self.folder().to_owned()));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut hasher = Sha256::new();
        for file in files {
            let bytes = self.folder.read(&file.real, MAX_TOTAL_MIB)?;
            [file.path.as_bytes(), b"\0", &bytes, b"\0"].iter().for_each(|part| hasher.update(part));
            see(file, bytes);
        }
        // They are never served, but the skill's scripts could load them.
        for path in others {
            let content = match std::fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) => self.folder.read(&path, MAX_TOTAL_MIB).unwrap_or_default(),
            };
            let name = self.relative(&path).as_os_str().as_encoded_bytes();
            [b"\0", name, b"\0", &content, b"\0"].iter().for_each(|part| hasher.update(part));
        }
        Ok(hex::encode(hasher.finalize()))
    }

    /// What a pin of its present content would be.
    pub fn digest(&self) -> Result<String, Error> {
        self.hash(|_, _| ())
    }

    /// Its whole `SKILL.md` and its files, with the pin of just those.
    pub fn snapshot(&self) -> Result<(String, Vec<File>, String), Error> {
        let (mut files, mut own) = (Vec::new(), Vec::new());
        let digest = self.hash(|file, bytes| {
            if file.path == SKILL_FILE {
                own = bytes;
            }
            files.push(file);
        })?;
        files.retain(|file| !is_private(self.relative(&file.real)));
        Ok((self.decode(&own)?, files, digest))
    }

    /// What `see` gets is what was hashed, so an edit cannot slip in between the check and the read.
    fn verify(&self, see: impl FnMut(File, Vec<u8>)) -> Result<(), Error> {
        let digest = self.hash(see)?;
        match self.binding_pins.iter().all(|pin| *pin == digest) {
            true => Ok(()),
            false => Err(Error::Withheld { name: self.name.clone(), why: changed(&self.name) }),
        }
    }

    /// One file's exact bytes.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, Error> {
        let missing = || Error::NoSuchFile { name: self.name.clone(), path: path.to_owned() };
        let relative = downward(path).ok_or_else(missing)?;
        let asked =
            if relative == Path::new(SKILL_FILE) { self.file.clone() } else { self.folder().join(relative) };
        let real = match self.folder.resolve(&asked) {
            Ok(real) if real.is_file() && !is_private(self.relative(&real)) => real,
            _ => return Err(missing()),
        };
        let bytes = self.folder.read(&real, FILE_LIMIT_MIB)?;
        if !self.binding_pins.is_empty() {
            let mut was_hashed = false;
            self.verify(|file, hashed| was_hashed |= file.real == real && hashed == bytes)?;
            was_hashed.then_some(()).ok_or_else(missing)?;
        }
        Ok(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, Error> {
        Ok(text_of(&self.file, bytes)?)
    }

    /// Its instructions, for the agent.
    pub fn body(&self) -> Result<String, Error> {
        Ok(Document::split(&self.decode(&self.read(SKILL_FILE)?)?).body.trim_end().to_owned())
    }

    /// Its whole `SKILL.md`, for the user, who may read it even when it is not served.
    pub fn source_text(&self) -> Result<String, Error> {
        Ok(self.folder.read_walked(&self.file, SKILL_FILE_LIMIT_MIB)?)
    }

    /// Hosts check an entry against the file, so it needs valid YAML and a name that fits a URI.
    fn strict_frontmatter(&self, text: &str) -> Option<Value> {
        let fits = |fields: &Value| fields["name"] == self.name.as_str() && fields["description"].is_string();
        Document::split(text).as_json().filter(|fields| fits(fields) && is_valid_name(&self.name))
    }

    /// `None` if it strays too far from the format for the extension.
    pub fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let (mut files, mut own) = (Vec::new(), Vec::new());
        self.verify(|file, bytes| {
            let is_own = file.path == SKILL_FILE;
            if !is_private(self.relative(&file.real)) {
                files.push((file, hex::encode(Sha256::digest(&bytes))));
            }
            if is_own {
                own = bytes;
            }
        })?;
        Ok(self.strict_frontmatter(&self.decode(&own)?).map(|frontmatter| Manifest { frontmatter, files }))
    }

    /// Where it departs from the Agent Skills format. None of this keeps it from being served. `text` is its
    /// [`Self::source_text`].
    pub fn advice(&self, text: &str, is_named_by_folder: bool) -> Vec<String> {
        let document = Document::split(text);
        let tools_only = "so it is served through the tools but not the skills extension";
        let mut advice = Vec::new();
        if document.field("name").is_none() {
            advice.push(format!("It has no `name`, {tools_only}. Add one."));
        } else if !is_valid_name(&self.name) {
            advice.push(format!(
                "Its name is not up to 64 lower-case letters, digits and single hyphens, {tools_only}."
            ));
        } else if document
            .as_json()
            .is_some_and(|fields| fields["name"].is_null() || fields["description"].is_null())
        {
            advice.push(format!("Its `name` or `description` key is not in lower case, {tools_only}."));
        } else if self.strict_frontmatter(text).is_none() {
            advice.push(format!("Its frontmatter is not valid YAML, {tools_only}. Put quotes around values with a colon or a bracket."));
        }
        if is_named_by_folder && self.folder().file_name().is_some_and(|folder| *folder != *self.name) {
            advice.push("Its name differs from its folder's, which some hosts refuse.".to_owned());
        }
        if self.description.chars().count() > LONGEST_DESCRIPTION {
            advice.push(format!(
                "Its description is over {LONGEST_DESCRIPTION} characters, which some hosts refuse."
            ));
        }
        let walked = walk(self.folder(), &[".git"], MAX_FILES, |_, _| false);
        let links = walked.files.iter().filter(|path| path.is_symlink()).chain(&walked.refused);
        advice.extend(links.filter_map(|link| Some(self.folder.resolve(link).err()?.to_string())));
        advice
    }
}
