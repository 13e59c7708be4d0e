//! The rules that hosts enforce themselves on the entries that they keep. They are in no catalog, and are read
//! from the hosts' files whenever they are wanted.

use std::path::{Path, PathBuf};

use usher_catalog::Override;

use crate::access::Access;
use crate::detect::Detector;
use crate::files::{Exclusions, Files};
use crate::policy::Subject;
use crate::setup::{Serves, own_entries};
use crate::{Machine, entry};

/// What one host says of one entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeptRules {
    /// The name by which the entry launches the server.
    pub server: String,
    /// The file that has the entry.
    pub file: PathBuf,
    /// As a catalog would say it: the host, the project if it is only one, and `only`, `deny` and `ask`.
    pub rules: Override,
}

/// All that hosts say of the entries that launch Usher.
#[derive(Default)]
pub struct KeptEntries {
    pub rules: Vec<KeptRules>,
    /// For each entry, with rules or without: the name by which it launches its server, and its host.
    pub entries: Vec<(String, String)>,
    /// Where a change may come.
    pub files: Vec<PathBuf>,
}

/// For the entries of the user's files and of the project in hand.
pub fn kept_rules(machine: &Machine) -> Vec<KeptRules> {
    kept_entries(machine).rules
}

pub fn kept_entries(machine: &Machine) -> KeptEntries {
    let mut kept = KeptEntries::default();
    std::iter::once(machine).chain(&machine.connected_guests()).for_each(|machine| read(machine, &mut kept));
    kept
}

fn read(machine: &Machine, kept: &mut KeptEntries) {
    let exclusions = Exclusions::default();
    let mut detector = Detector::new(Files::new(machine, &exclusions));
    for source in detector.sources.clone() {
        let entries =
            [Serves::User, Serves::Project].map(|serves| own_entries(&mut detector.files, &source, serves));
        for (written, server) in entries.into_iter().flatten() {
            kept.entries.push((server.clone(), source.id.clone()));
            let rules = detector.rules(source.host);
            let verdict = rules
                .judge(&Subject::of(&source, &written), entry::access_of(source.dialect, &written.value));
            let inner = verdict.projects.into_iter().map(|(project, access)| (Some(project), access));
            for (project, access) in [(written.project.clone(), verdict.access)].into_iter().chain(inner) {
                if access.has_rules() {
                    let Access { only, deny, ask, .. } = access;
                    let (host, project) =
                        (Some(source.id.clone()), project.map(|project| rules.scope_of(&project)));
                    let rules = Override { host, project, only, deny, ask, ..Override::default() };
                    kept.rules.push(KeptRules { server: server.clone(), file: source.path.clone(), rules });
                }
            }
        }
    }
    let is_possible = |path: &PathBuf| path.parent().is_some_and(Path::is_dir);
    kept.files.extend(detector.files.paths().into_iter().filter(is_possible));
}
