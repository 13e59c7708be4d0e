//! The switches and permission rules that a host keeps outside a server's entry. They are only read.
//!
//! A host's rules are gathered as layers, one for each file and project, and each of its servers is then
//! judged against them. Where a rule cannot be carried over exactly, the result is the stricter one, or
//! the server stays in the host.

pub mod device;
pub mod editor_state;
pub mod lists;
mod names;
mod session;
mod survey;
mod verdict;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub use self::names::{hooks_name, sanitized, tools_matching};
pub use self::survey::Survey;
pub use self::verdict::{Effect, Verdict};
use crate::access::Access;
use crate::document::member;
use crate::sources::{Entry, Source, containers};
use crate::{Host, Reason, ReasonKind, entry};

#[derive(Debug)]
pub struct Policy {
    /// Places with rules for every project, besides the files that hold servers.
    pub files: &'static [&'static str],
    /// Whether a file that holds servers can hold rules for the servers of other files too.
    pub server_files_hold_rules: bool,
    /// Files with rules in each project.
    pub project_files: &'static [&'static str],
    /// Adds the projects that the host knows, and any layer that is not simply a file.
    pub discover: fn(&mut Survey),
    pub judge: fn(&Rules, &Subject, &mut Verdict),
}

pub const NONE: Policy = Policy {
    files: &[],
    server_files_hold_rules: false,
    project_files: &[],
    discover: |_| {},
    judge: replaced_by_projects,
};

pub struct Layer {
    pub path: PathBuf,
    pub project: Option<PathBuf>,
    pub value: Arc<Value>,
    pub holds_servers: bool,
}

/// All that one host's settings say.
pub struct Rules {
    pub host: &'static Host,
    home: PathBuf,
    pub layers: Vec<Layer>,
    /// The positions of the layers that say more than which servers a project has.
    with_rules: Vec<usize>,
    /// By a server's name, the positions of the layers that have an entry for it.
    with_entry: HashMap<String, Vec<usize>>,
    /// By project, the positions of its layers.
    by_project: BTreeMap<PathBuf, Vec<usize>>,
    pub projects: BTreeSet<PathBuf>,
    /// Files that may hold rules but cannot be read, and why.
    pub unreadable: BTreeMap<PathBuf, String>,
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub file: &'a Path,
    pub project: Option<&'a Path>,
    pub entry: &'a Value,
}

impl<'a> Subject<'a> {
    pub fn of(source: &'a Source, written: &'a Entry) -> Self {
        Self {
            name: &written.name,
            file: &source.path,
            project: written.project.as_deref(),
            entry: &written.value,
        }
    }
}

impl Rules {
    /// For a server whose entry keeps its name, so that the host goes on applying its rules. Only `stay` and
    /// `awaits_approval` bear on that.
    pub fn judge_kept(&self, subject: &Subject) -> Verdict {
        let mut verdict = Verdict::default();
        (self.host.policy.judge)(self, subject, &mut verdict);
        verdict
    }

    /// For the rules of one session, all of which hold.
    pub fn judge_here(&self, subject: &Subject) -> Verdict {
        let mut verdict = self.judge_kept(subject);
        for access in std::mem::take(&mut verdict.projects).values() {
            verdict.access.add(access);
        }
        verdict
    }

    /// For a server whose entry goes. `own` is what the entry itself says.
    pub fn judge(&self, subject: &Subject, own: Access) -> Verdict {
        let mut verdict = Verdict { access: own, ..Verdict::default() };
        (self.host.policy.judge)(self, subject, &mut verdict);
        verdict.stay = verdict.stay.or(verdict.guard.clone());
        // A project's entry is judged in its own project, so what holds there is simply its access.
        if let Some(project) = subject.project {
            let (around, inside) =
                verdict.projects.into_iter().partition(|(folder, _)| project.starts_with(folder));
            verdict.projects = inside;
            BTreeMap::into_values(around).for_each(|access| verdict.access.add(&access));
        }
        verdict.projects.retain(|_, access| {
            *access = access.beyond(&verdict.access);
            *access != Access::default()
        });
        if let Some(why) = self.unreadable.values().next() {
            verdict.stay =
                Some(Reason::new(ReasonKind::File, format!("the host's rules cannot be read: {why}")));
        }
        verdict
    }

    /// The layers that bear on the subject, the more general first.
    pub fn about<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Layer> {
        self.bearing_on(subject, &self.with_rules)
    }

    fn bearing_on<'a>(
        &'a self,
        subject: &'a Subject,
        positions: &'a [usize],
    ) -> impl Iterator<Item = &'a Layer> {
        let mut found = Vec::new();
        match subject.project {
            None => found.extend(positions),
            Some(own) => {
                found.extend(positions.iter().take_while(|at| self.layers[**at].project.is_none()));
                let around =
                    own.ancestors().skip(1).filter_map(|folder| self.by_project.get_key_value(folder));
                let around = around.filter(|(folder, _)| !self.is_only_a_folder(folder));
                let inside =
                    self.by_project.range(own.to_owned()..).take_while(|(folder, _)| folder.starts_with(own));
                let near = around.chain(inside).flat_map(|(_, layers)| layers);
                found.extend(near.filter(|at| positions.binary_search(at).is_ok()));
                found.sort_unstable();
            }
        }
        found.into_iter().map(|at: usize| &self.layers[at])
    }

    /// Whether a host was once opened in a folder that holds other projects, as `~` or `~/code` do. What
    /// was set there does not hold in them.
    pub fn is_only_a_folder(&self, project: &Path) -> bool {
        let next = self.projects.range(project.to_owned()..).find(|other| *other != project);
        let mut below_home = project.ancestors().take_while(|folder| !self.home.starts_with(folder));
        self.home.starts_with(project)
            || (next.is_some_and(|other| other.starts_with(project))
                && !below_home.any(|folder| folder.join(".git").exists()))
    }

    /// A project as the catalog names it, where a final `/.` leaves out the folders inside.
    pub fn scope_of(&self, project: &Path) -> String {
        format!("{}{}", project.display(), if self.is_only_a_folder(project) { "/." } else { "" })
    }

    /// The entries of the same name in the host's other files.
    pub fn namesakes<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = (&'a Layer, &'a Value)> {
        let others = self
            .bearing_on(subject, self.with_entry.get(subject.name).map_or(&[], Vec::as_slice))
            .filter(|layer| layer.path != subject.file || layer.project.as_deref() != subject.project);
        others.filter_map(|layer| Some((layer, self.entries_in(layer, subject.name).next()?)))
    }

    /// A layer's entries of this name. Only OpenCode has room for two.
    pub fn entries_in<'a>(
        &self,
        layer: &'a Layer,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        containers(&layer.value, self.host.key).into_iter().filter_map(|at| member(&layer.value, &at, name))
    }

    /// How long the host waits for a call to a server that does not say.
    pub fn patience_seconds(&self, subject: &Subject) -> Option<f64> {
        self.host.patience_with(self.about(subject).map(|layer| &*layer.value))
    }
}

impl Layer {
    pub fn at(&self, pointer: &str) -> &Value {
        pointer.split('/').skip(1).fold(&self.value, |value, key| &value[key])
    }

    pub fn strings(&self, pointer: &str) -> Vec<String> {
        entry::strings(self.at(pointer))
    }

    pub fn lists(&self, pointer: &str, name: &str) -> bool {
        self.at(pointer).as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
    }

    pub fn members(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(pointer).as_object().into_iter().flatten()
    }

    pub fn is_called(&self, file_name: &str) -> bool {
        self.path.ends_with(file_name)
    }
}

/// In most hosts, a project's entry takes the place of the user's entry of the same name.
pub fn replaced_by_projects(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for (layer, other) in rules.namesakes(subject) {
        if subject.project.is_none()
            && layer.project.is_some()
            && layer.holds_servers
            && entry::is_server(other)
        {
            verdict.switch_off(layer);
        }
    }
}

/// For a host that joins the entries of one name, field by field.
pub fn merged_by_field(rules: &Rules, subject: &Subject, verdict: &mut Verdict) {
    for (layer, other) in rules.namesakes(subject) {
        let why = format!("{} merges it with an entry of the same name in another file", rules.host.name);
        if crate::own_entry::has_launch(other) {
            verdict.keep(layer, &why);
        } else {
            verdict.guard(layer, &why);
        }
    }
}
