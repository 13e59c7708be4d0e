//! Manifests on disk, one file a server.
//!
//! A file is JSON lines: a header, which is all that a launch reads; the handshake; then one line for
//! each tool, prompt, resource and template. A file that cannot be read counts as missing.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use usher_catalog::placement::Facts;
use usher_catalog::{Context, Entry};
use usher_home::{Home, files};
use usher_wire::{Object, Raw};

use crate::{Manifest, Outline, Tool};

/// Raise this when the layout, the summary or what counts as a flaw changes.
const VERSION: u64 = 3;
/// For this long after a server failed to be indexed, new sessions do not start it unasked.
const FAILURE_MEMORY: Duration = Duration::from_secs(10 * 60);

#[derive(Serialize, Deserialize)]
struct Header {
    version: u64,
    outline: Outline,
    /// Absent from the first release's files.
    facts: Option<Facts>,
    /// The positions of the tools whose definitions need repair.
    flawed: Vec<usize>,
    /// Names the folder that the server was listed from, if it listed files.
    folder: Option<String>,
}

#[derive(Clone)]
pub(crate) struct CacheFile(PathBuf);

/// A manifest's outline, and the content of its file.
pub(crate) fn encode(manifest: &Manifest, capability: &str, folder: &Path) -> (Outline, String) {
    let about = Object::new()
        .with("serverInfo", manifest.info.clone())
        .with("capabilities", manifest.capabilities.clone())
        .with("instructions", manifest.instructions.as_str());
    let tools = manifest.tools.iter().map(|tool| &tool.definition);
    let items = tools.chain(&manifest.prompts).chain(&manifest.resources).chain(&manifest.templates);
    let body: String = [&about].into_iter().chain(items).map(|line| format!("{}\n", line.to_raw())).collect();
    let outline = Outline {
        digest: files::digest(&body),
        summary: manifest.summarize(capability, |_| true),
        tools: manifest.tools.len(),
        read_only_tools: manifest.tools.iter().filter(|tool| tool.claims().0).count(),
        prompts: manifest.prompts.len(),
        resources: manifest.resources.len(),
        templates: manifest.templates.len(),
    };
    let flawed = (0..manifest.tools.len()).filter(|position| manifest.tools[*position].is_flawed).collect();
    let header = Raw::of(&Header {
        version: VERSION,
        outline: outline.clone(),
        facts: Some(manifest.facts()),
        flawed,
        folder: manifest.resources.iter().any(is_file).then(|| name_of(folder)),
    });
    (outline, format!("{header}\n{body}"))
}

/// Why the entry could not be indexed a short while ago, in any process, in words for a person.
pub fn recent_failure(context: &Context, entry: &Entry) -> Option<String> {
    let reason = CacheFile::new(&context.home, &entry.cache_key()).recent_failure(None)?;
    Some(crate::Failure::not_sent(reason).for_person())
}

/// `None` until the server has been indexed.
pub fn cached_facts(context: &Context, entry: &Entry) -> Option<Facts> {
    let file = CacheFile::new(&context.home, &entry.cache_key());
    file.header()?.facts.or_else(|| Some(file.load(&context.cwd)?.1.facts()))
}

/// Changes whenever any server's manifest does.
pub fn manifests_folder(home: &Home) -> PathBuf {
    home.cache().join("manifests")
}

fn is_file(resource: &Object) -> bool {
    resource.text("uri").is_some_and(|uri| uri.starts_with("file:"))
}

fn name_of(folder: &Path) -> String {
    files::digest(folder.as_os_str().as_encoded_bytes())
}

fn read_header(line: &[u8]) -> Option<Header> {
    usher_home::stored::parse::<Header>(line, VERSION).ok().filter(|header| header.version == VERSION)
}

impl CacheFile {
    pub fn new(home: &Home, key: &str) -> Self {
        Self(manifests_folder(home).join(format!("{key}.jsonl")))
    }

    pub fn outline(&self) -> Option<Outline> {
        Some(self.header()?.outline)
    }

    fn header(&self) -> Option<Header> {
        let mut line = Vec::new();
        BufReader::with_capacity(1024, File::open(&self.0).ok()?).read_until(b'\n', &mut line).ok()?;
        read_header(&line)
    }

    pub fn load(&self, here: &Path) -> Option<(Outline, Manifest)> {
        let bytes = Bytes::from(fs::read(&self.0).ok()?);
        let mut start = 0;
        let mut lines = memchr::memchr_iter(b'\n', &bytes)
            .map(|end| bytes.slice(std::mem::replace(&mut start, end + 1)..end));
        let Header { outline, flawed, folder, .. } = read_header(&lines.next()?)?;
        let mut take =
            |count| (0..count).map(|_| Object::from_line(lines.next()?)).collect::<Option<Vec<_>>>();
        let about = take(1)?.pop()?;
        let tools = take(outline.tools)?.into_iter().enumerate();
        let tools = tools.map(|(position, tool)| Tool::new(tool, flawed.binary_search(&position).is_ok()));
        let mut manifest = Manifest {
            info: about.object("serverInfo"),
            capabilities: about.object("capabilities"),
            instructions: about.text("instructions")?.into_owned(),
            instructions_unreviewed: false,
            tools: Tool::list(tools.collect::<Option<_>>()?),
            prompts: take(outline.prompts)?,
            resources: take(outline.resources)?,
            templates: take(outline.templates)?,
        };
        // They may be another project's files. The server lists this one's when it runs.
        if folder.is_some_and(|folder| folder != name_of(here)) {
            manifest.resources.retain(|resource| !is_file(resource));
        }
        Some((outline, manifest))
    }

    /// Removes a damaged file, whose header would otherwise pass it off as indexed. Says whether it is gone.
    pub fn discard(&self) -> bool {
        fs::remove_file(&self.0).is_ok() || !self.0.exists()
    }

    pub fn forget_failure(&self) {
        let _ = fs::remove_file(self.failure_path());
    }

    /// A cache that cannot be written costs a start next time, and nothing else.
    pub fn save(&self, content: &str) {
        self.forget_failure();
        if fs::read(&self.0).is_ok_and(|saved| saved == content.as_bytes()) {
            return;
        }
        if let Err(error) = files::write_atomic(&self.0, content.as_bytes()) {
            tracing::warn!("{error}");
        }
    }

    /// Why indexing failed a short while ago, in any process. It may work in another folder.
    pub fn recent_failure(&self, only_in: Option<&Path>) -> Option<String> {
        let path = self.failure_path();
        let age = SystemTime::now().duration_since(fs::metadata(&path).ok()?.modified().ok()?).ok()?;
        let saved = (age < FAILURE_MEMORY).then(|| fs::read_to_string(path).ok())??;
        let (folder, reason) = saved.split_once('\n')?;
        only_in.is_none_or(|here| name_of(here) == folder).then(|| reason.to_owned())
    }

    pub fn save_failure(&self, folder: &Path, reason: &str) {
        let _ =
            files::write_atomic(&self.failure_path(), format!("{}\n{reason}", name_of(folder)).as_bytes());
    }

    fn failure_path(&self) -> PathBuf {
        self.0.with_extension("failed")
    }
}
