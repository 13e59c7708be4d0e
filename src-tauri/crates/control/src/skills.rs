//! Skills and their sources: what there is, what it costs, and what is wrong.

mod edits;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use edits::{
    NewSource, add_source, create, plan_add_source, plan_pin, plan_pin_shown, plan_remove_source,
    plan_switch, plan_unpin, try_source,
};
use futures_util::FutureExt;
use futures_util::future::join_all;
use rayon::prelude::*;
use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::knowledge::{Source, SourceKind};
use usher_catalog::{Catalog, Context};
use usher_knowledge::remote::{self, Remotes, SourceCopy, When};
pub use usher_knowledge::skills::Standing;
use usher_knowledge::skills::{Shelf, Skill, SourceReport};
use usher_ledger::report::Range;
use usher_ledger::{Ledger, Tokenizer};

const USE_DAYS: u32 = 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Skill(#[from] usher_knowledge::skills::Error),
    #[error(transparent)]
    Secret(#[from] crate::secrets::Error),
    #[error("the source cannot be added: {0}")]
    Address(#[from] remote::Error),
    #[error("the source was not added, since it could not be fetched: {0}")]
    NotFetched(String),
    #[error("the skill \"{0}\" has changed since it was shown, so it was not pinned. Read it again.")]
    ChangedSinceShown(String),
    #[error("{} is not a folder. Create it, or give the address of a git repository or an index.", .0.display())]
    NotAFolder(PathBuf),
    #[error(
        "a credential must stay out of the catalog. Store it with `usher secret set NAME`, and give '${{secret:NAME}}' as the token or authorization."
    )]
    LiteralCredential,
    #[error("the source \"{0}\" already has that name or place. `usher skills check` shows the sources.")]
    SourceExists(String),
    #[error("this catalog has no source \"{0}\". `usher skills check` shows the sources.")]
    NoSuchSource(String),
    #[error("\"{0}\" cannot name a skill. Use up to 64 lower-case letters, digits and single hyphens.")]
    BadName(String),
    #[error("the name \"{0}\" would match other skills in a rule too. Rename the skill.")]
    NameIsAGlob(String),
    #[error("a skill needs a description of up to 1,024 characters that says when to use it.")]
    BadDescription,
    #[error("{} has that name already. Choose another.", .0.display())]
    SkillExists(PathBuf),
    #[error("the skill \"{name}\" would still not be served: {why} Change that rule there.")]
    StillWithheld { name: String, why: String },
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SkillsOverview {
    pub sources: Vec<SkillSourceRow>,
    pub skills: Vec<SkillRow>,
    /// Each skill that is skipped or fails its pin, and each fault in a source or the catalog.
    pub problems: Vec<String>,
    /// What the three skill tools add to every request.
    pub resting_tokens: u64,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SkillSourceRow {
    pub id: String,
    #[ts(type = r#""directory" | "git" | "http""#)]
    pub kind: SourceKind,
    /// Its folder, or its address without credentials.
    pub place: String,
    /// The team or project whose catalog names it, unless that is the one being edited.
    pub owner: Option<String>,
    pub skills: usize,
    /// When a remote source was last reached, in seconds since 1970.
    pub checked_at: Option<u64>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SkillRow {
    pub name: String,
    pub description: String,
    pub source: String,
    pub folder: PathBuf,
    #[ts(type = r#""served" | "denied" | "notAllowed" | "changed" | "shadowed""#)]
    pub standing: Standing,
    /// Why it is not served, or that it is served although it changed.
    pub remark: Option<String>,
    /// Where it departs from the format.
    pub advice: Vec<String>,
    pub pinned: bool,
    /// Its `SKILL.md`, in cl100k_base tokens.
    pub tokens: u64,
    /// How often it or one of its files was served in the last 30 days.
    pub reads: i64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SkillText {
    pub text: String,
    pub files: Vec<String>,
    /// Names exactly this content, for pinning it. A skill that is too large to pin has none.
    pub digest: Option<String>,
}

pub fn overview(context: &Context) -> SkillsOverview {
    let catalog = Catalog::load(context);
    let shelf = Shelf::load(&catalog, context);
    let mut problems = catalog.problems.clone();
    for source in &shelf.sources {
        problems.extend(source.problems.iter().map(|problem| format!("Source \"{}\" {problem}", source.id)));
        problems.extend(source.skipped.iter().map(|skipped| format!("Skipped: {}", skipped.message)));
    }
    let changed =
        shelf.skills.iter().filter(|skill| matches!(skill.standing, Standing::Served | Standing::Changed));
    problems.extend(changed.filter_map(|skill| {
        let fate = if skill.standing == Standing::Served { "is served, but" } else { "is not served:" };
        Some(format!("The skill \"{}\" {fate} {}", skill.name, skill.remark.as_ref()?))
    }));
    // A skill that is renamed slips out from under its pin.
    for (origin, skills) in catalog.files.iter().filter_map(|(origin, file)| Some((origin, file.skills()?))) {
        let strays = skills.governance.integrity.sha256.keys().filter(|name| shelf.holder(name).is_none());
        problems.extend(strays.map(|name| {
            let (path, command) = (origin.path.display(), origin.command("skills pin --remove", name));
            format!("{path} pins \"{name}\", and no skill has that name. If it is gone, run `{command}`.")
        }));
    }
    // A ledger that cannot be read costs only the counts.
    let range = Range { now: SystemTime::now(), days: USE_DAYS };
    let uses =
        Ledger::open(&context.home.ledger()).and_then(|ledger| ledger.skill_use(range)).unwrap_or_default();
    let reads: HashMap<_, _> = uses.into_iter().map(|used| (used.name, used.uses)).collect();
    let tokens = |text: &str| Tokenizer::default().count(text);
    let row = |skill: &Skill| {
        let (source, report) = (&catalog.sources[skill.source], &shelf.sources[skill.source]);
        let is_whole_copy =
            source.kind != SourceKind::Directory && report.folder.as_deref() == Some(skill.folder());
        let text = skill.source_text().unwrap_or_default();
        SkillRow {
            name: skill.name.clone(),
            description: skill.description.clone(),
            source: report.id.clone(),
            folder: skill.folder().to_owned(),
            standing: skill.standing,
            remark: skill.remark.clone(),
            advice: skill.advice(&text, !is_whole_copy),
            pinned: skill.is_pinned,
            tokens: tokens(&text),
            reads: reads
                .get(&skill.name)
                .copied()
                .filter(|_| skill.standing != Standing::Shadowed)
                .unwrap_or_default(),
        }
    };
    let sources =
        catalog.sources.iter().zip(&shelf.sources).enumerate().map(|(position, (source, report))| {
            source_row(
                source,
                report,
                shelf.skills.iter().filter(|skill| skill.source == position).count(),
                context,
            )
        });
    let tools = usher_relay::skill_tools().into_iter().filter(|_| !catalog.sources.is_empty());
    SkillsOverview {
        sources: sources.collect(),
        skills: on_every_core(|| shelf.skills.par_iter().map(row).collect()),
        problems,
        resting_tokens: tools.map(|tool| tokens(tool.as_str())).sum(),
    }
}

/// The global pool is the search model's, and has one thread.
fn on_every_core<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

fn source_row(source: &Source, report: &SourceReport, skills: usize, context: &Context) -> SkillSourceRow {
    let is_remote = source.kind != SourceKind::Directory;
    SkillSourceRow {
        id: report.id.clone(),
        kind: source.kind,
        place: match Some(source.place()).filter(|_| is_remote) {
            Some(url) => usher_catalog::team::without_credentials(url),
            None => source.folder(context).display().to_string(),
        },
        owner: (source.origin.path != context.catalog_path())
            .then(|| source.origin.path.display().to_string()),
        skills,
        checked_at: is_remote.then(|| SourceCopy::of(source, context).checked_at).flatten(),
    }
}

/// Fetches every remote source now. [`overview`] shows how each fared as soon as `on_each` has been called for it.
pub async fn fetch(app: &App, on_each: impl Fn()) {
    let sources = Remotes::of(&Catalog::load(&app.context), &app.context).sources;
    join_all(sources.iter().map(|source| remote::refresh_source(app, source, When::Now).map(|_| on_each())))
        .await;
}

/// The skill in `folder`, served or not. Only a folder that [`overview`] gives can be read.
pub fn read(context: &Context, folder: &Path) -> Result<SkillText, Error> {
    let shelf = Shelf::load(&Catalog::load(context), context);
    let skill = shelf.skills.iter().find(|skill| skill.folder() == folder);
    let skill = skill.ok_or_else(|| usher_knowledge::skills::Error::NoSuchSkill {
        name: folder.display().to_string(),
        near: Vec::new(),
    })?;
    let (text, files, digest) = match skill.snapshot() {
        Ok((text, files, digest)) => (text, files, Some(digest)),
        Err(_) => (skill.source_text()?, skill.files(), None),
    };
    Ok(SkillText { text, files: files.into_iter().map(|file| file.path).collect(), digest })
}
