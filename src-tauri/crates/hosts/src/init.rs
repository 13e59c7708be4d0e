//! Plans `usher init`, which moves a project's servers into a catalog that the whole team can share.

mod portable;
mod project;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_catalog::Server;
use usher_catalog::catalog_id;
use usher_catalog::edit::Draft;
use usher_home::CATALOG_FILE;
use usher_home::files::canonical;
use usher_secrets::{Scope, Store};

use self::portable::{make_portable, on_path};

pub(crate) use self::project::sources_with_catalogs;
use self::project::{catalog_in_use, resolved, source_of};
pub use self::project::{catalog_of_entries, find_project_file, project_catalogs};
use crate::access::Access;
use crate::apply::Prepared;
use crate::arrange::{Arranger, Fill, Group};
use crate::changes::{Arrival, Changes};
use crate::credentials::Mask;
use crate::detect::{Detector, Found, Keeping, Movable};
use crate::document::{Document, Edit, Member};
use crate::entry::Parsed;
use crate::files::{self, Exclusions, Files};
use crate::journal::Header;
use crate::placing::Placer;
use crate::plan::diff;
use crate::reach::Binding;
use crate::relay::Launch;
use crate::setup::{Serves, Setup, mode_for};
use crate::sources::{Entry, Source};
use crate::variables::Surroundings;
use crate::{
    Error, FileAction, FileChange, Findings, Machine, Mode, Outcome, Plan, Reason, ReasonKind, ServerWish,
    own_entry, relay,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InitRequest {
    /// The host's file. Looked for in the project when absent.
    pub file: Option<PathBuf>,
    /// Where the catalog goes. Beside the host's file when absent.
    pub out: Option<PathBuf>,
    /// Replace a catalog that the host's file does not use.
    pub force: bool,
    /// Move no server, and only make the file launch the relay, for one who joins a team.
    pub relay_only: bool,
    /// When absent, the mode that was chosen for the file before, or else auto.
    pub mode: Option<Mode>,
    pub wishes: Vec<ServerWish>,
    /// Move nothing, and only bring the file's entries in line with its catalog.
    #[serde(skip)]
    pub follow_catalog: bool,
}

pub(crate) fn prepare(
    machine: &Machine,
    store: &Store,
    request: &InitRequest,
    findings: &Findings,
    exclusions: &Exclusions,
) -> Result<Prepared, Error> {
    let mut detector = Detector::new(Files::new(machine, exclusions));
    detector.wishes.clone_from(&request.wishes);
    let path = request
        .file
        .as_ref()
        .map_or_else(|| find_project_file(machine), |file| Ok(resolved(machine, file)))?;
    let source = Rc::new(source_of(&detector, path)?);
    let project = source.project.clone().unwrap_or_default();
    let mut changes = Changes::default();
    let (loaded, entries) = match detector
        .files
        .load_to_edit(&source.path)
        .and_then(|loaded| Ok((loaded, detector.read(&source)?)))
    {
        Ok(read) => read,
        Err(message) => {
            changes.plan.add_problem(&source.path, message);
            return Ok(Prepared {
                plan: changes.plan,
                trials: vec![],
                writes: vec![],
                catalog: None,
                secrets: Default::default(),
                project: None,
            });
        }
    };
    let in_use = catalog_in_use(machine, &source, &loaded.document.value);
    let entries = if request.relay_only || request.follow_catalog { Vec::new() } else { entries };
    if entries.is_empty() && in_use.is_none() && !request.relay_only {
        return Err(Error::NoServers(source.path.display().to_string()));
    }
    files::check_writable(&source.path)?;
    let catalog = catalog_place(machine, request, &source, in_use.as_deref())?;
    let before = files::read(&catalog)?;
    // The catalog in use holds servers that are no longer in the host's file, so it is only ever added to.
    let kept = match &before {
        Some(_) if in_use.as_ref() == Some(&catalog) || request.relay_only => before.clone(),
        Some(_) if !request.force => return Err(Error::CatalogExists { path: catalog }),
        _ => in_use.as_deref().map(files::read).transpose()?.flatten(),
    };
    let mut placer = Placer::new(
        &machine.usher_home,
        &catalog,
        Draft::new(&catalog, kept)?,
        store,
        Scope::catalog(&catalog_id(&catalog)),
    )?;
    let below = catalog.strip_prefix(&project).unwrap_or(&catalog);
    let root = format!("${{CONFIG_DIR}}{}", "/..".repeat(below.components().count() - 1));
    let named = below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
    let named = source.host.project_variable.map_or(named.clone(), |folder| format!("{folder}/{named}"));
    let launch = |source: &Source| Launch::of_project(source, (!request.relay_only).then(|| named.clone()));
    let present = Setup::of(&mut detector.files, &[Rc::clone(&source)], Serves::Project);
    let mode = mode_for(request.mode, present);
    let (mut accepted, mut replaces) = (Vec::new(), Vec::new());
    for entry in entries {
        let id = entry.id(&source.path);
        let wished = detector.wish_for(&id, &[&entry.name]);
        let keeps = source.keeps_entry(mode, wished);
        let fate = assess(
            &mut detector,
            &source,
            &entry,
            &root,
            keeps.then(|| Keeping::in_mode(&source, mode, wished)),
        );
        let found = Found { id, source: Rc::clone(&source), entry, fate };
        match &found.fate {
            Ok(movable) => {
                let (placed, server) = placer.place(&movable.server, None, "2", |known| {
                    Access::of(known) == Access::of(&movable.server)
                })?;
                server.summary = server.summary.take().or_else(|| findings.summaries.get(&found.id).cloned());
                let server = &*accepted.push_mut(server.clone());
                replaces.push(found.entry.value.clone());
                let arrival = Arrival { id: placer.id_of(placed.slot), placed, server, claims: Vec::new() };
                changes.take(&found, movable, &loaded, arrival, (&launch(&source), mode));
            }
            Err(reason) => changes.show(&found, Outcome::Stays(reason.clone())),
        }
    }
    if request.relay_only {
        if relay::find(&loaded.document.value, source.dialect.key).is_none() && in_use.is_none() {
            let launch = launch(&source);
            let shared = relay::Shared {
                launch: &launch,
                name: source.relay_name(mode),
                mode,
                servers: Vec::new(),
                replaces: &[],
            };
            changes.add_shared(&source, &loaded, &shared);
            changes.add_host(&source, mode, Path::new(&launch.command));
        }
    } else if !accepted.is_empty()
        || present.is_some_and(|present| present.is_chosen || !request.follow_catalog)
    {
        let homes = [(canonical(&source.path), (Rc::clone(&source), replaces))].into();
        let (files, serves) = (vec![Rc::clone(&source)], Serves::Project);
        let group = Group { files, homes, present, mode, fill: Fill::New, serves };
        let (detector, changes, placer) = (&mut detector, &mut changes, &mut placer);
        Arranger { detector, changes, placer, store, launch: &launch, group }.run()?;
    }
    let (mut plan, trials, mut writes) = changes.finish(&mut detector.files);
    let init = Some((project, catalog.clone()));
    writes.iter_mut().for_each(|write| write.header.init.clone_from(&init));
    let secrets = std::mem::take(&mut placer.new_secrets);
    let change = placer.finish()?.map(|change| change.replacing(before));
    let shown = change.as_ref().filter(|_| detector.files.is_shown());
    plan.files.extend(shown.map(|change| catalog_change(change, &source, &accepted)).transpose()?);
    add_notes(machine, &mut plan, &source, !secrets.is_empty());
    (plan.catalog, plan.read) = (catalog.clone(), detector.files.read);
    let header = Header { host: source.id.clone(), path: catalog, init, ..Header::default() };
    Ok(Prepared { plan, trials, writes, catalog: change, secrets, project: Some((header, accepted)) })
}

fn catalog_place(
    machine: &Machine,
    request: &InitRequest,
    source: &Source,
    in_use: Option<&Path>,
) -> Result<PathBuf, Error> {
    let path = match request.out.as_ref().map(|out| resolved(machine, out)) {
        Some(folder) if folder.is_dir() => folder.join(CATALOG_FILE),
        Some(file) => file,
        None => in_use.map_or_else(|| source.path.with_file_name(CATALOG_FILE), Path::to_owned),
    };
    let is_inside = source.project.as_ref().is_some_and(|project| canonical(&path).starts_with(project));
    if is_inside && path != source.path && path != machine.usher_home.catalog() {
        Ok(path)
    } else {
        Err(Error::BadCatalogPlace { path })
    }
}

fn assess(
    detector: &mut Detector,
    source: &Source,
    written: &Entry,
    root: &str,
    keeping: Option<Keeping>,
) -> Result<Movable, Reason> {
    let machine = detector.files.machine;
    let surroundings =
        Surroundings { os: machine.os, env: &machine.env, project: root.to_owned(), project_name: None };
    let read = if keeping.is_some() { own_entry::for_catalog(written) } else { written.clone() };
    let mut parsed = detector.parse_moving(source.dialect, source, &read, &surroundings)?;
    let (access, mut notes, keeping) = match keeping {
        Some(keeping) => {
            let switches = [parsed.access.enabled, detector.kept_verdict(source, written)?.access.enabled];
            let keeping = Keeping { is_off: switches.contains(&Some(false)), ..keeping };
            (Access { enabled: Some(true), ..Access::default() }, Vec::new(), Some(keeping))
        }
        None => {
            let (access, notes) = carried_rules(detector, source, written, &parsed)?;
            (access, notes, None)
        }
    };
    let server = &mut parsed.server;
    make_portable(machine, server, source.project.as_deref().unwrap_or(&machine.folder), root);
    if server.command.as_deref().is_some_and(|command| Path::new(command).is_absolute()) {
        notes.push("its command is a path on this machine, which teammates may not have".into());
    }
    access.clone().write_to(server);
    let binding = Binding { host: source.id.clone(), project: None, access, exceptions: Vec::new() };
    Ok(Movable { server: parsed.server, bindings: vec![binding], keeping, notes, has_rules: false })
}

/// The rules that a shared catalog must have for an entry that goes, with notes on what ends.
fn carried_rules(
    detector: &mut Detector,
    source: &Source,
    written: &Entry,
    parsed: &Parsed,
) -> Result<(Access, Vec<String>), Reason> {
    // Running `init` is the approval, so only a refusal counts.
    let verdict = detector.verdict(source.host, source, written, parsed.access.clone())?;
    if verdict.access.enabled != parsed.access.enabled {
        return Err(Reason::new(
            ReasonKind::Rules,
            "it is switched off for you alone, which a shared catalog cannot say",
        ));
    }
    detector.check_other_loaders(source, written)?;
    for reader in &source.readers {
        let theirs = detector.verdict(reader, source, written, verdict.access.clone())?;
        if theirs.access != verdict.access || !theirs.projects.is_empty() {
            let why = format!(
                "{} reads its file too, with rules for it that a shared catalog cannot say",
                reader.name
            );
            return Err(Reason::new(ReasonKind::Rules, why));
        }
    }
    let rules = detector.rules(source.host);
    let hides = |layer: &&crate::policy::Layer| {
        layer.project.is_none() && rules.entries_in(layer, &written.name).next().is_some()
    };
    if let Some(layer) = rules.layers.iter().find(hides) {
        let why = format!(
            "it takes the place of your own entry in {}. Run `usher import` first",
            layer.path.display()
        );
        return Err(Reason::new(ReasonKind::Rules, why));
    }
    let mut access = verdict.access;
    verdict.projects.into_values().for_each(|inner| access.add(&Access { enabled: None, ..inner }));
    Ok((access, [parsed.notes.clone(), verdict.notes].concat()))
}

fn catalog_change(
    change: &usher_catalog::edit::Change,
    source: &Source,
    servers: &[Server],
) -> Result<FileChange, Error> {
    let as_member =
        |server: &Server| Member::new(&server.name, serde_json::to_value(server).unwrap_or(Value::Null));
    let edit = Edit {
        at: vec!["capabilities".into()],
        is_list: true,
        remove: Default::default(),
        add: servers.iter().map(as_member).collect(),
    };
    Ok(FileChange {
        path: change.path.clone(),
        host: source.id.clone(),
        action: if change.before.is_some() { FileAction::Edit } else { FileAction::Create },
        diff: diff(&Document::parse(Path::new(CATALOG_FILE), b"")?, &[edit], &Mask::new(std::iter::empty())),
    })
}

fn add_notes(machine: &Machine, plan: &mut Plan, source: &Source, has_secrets: bool) {
    if plan.files.is_empty() {
        return;
    }
    if on_path(machine, &format!("usher{}", std::env::consts::EXE_SUFFIX)).is_none() {
        let folder = machine.executable.parent().unwrap_or(&machine.executable);
        plan.notes.push(format!(
            "The host's file launches `usher` by name, and it is not on your PATH. Add {}.",
            machine.display(folder)
        ));
    }
    if has_secrets && files::is_tracked(machine, &source.path) {
        plan.notes.push(
            "Secrets that were committed are still in git's history. Replace them at their providers.".into(),
        );
    }
}
