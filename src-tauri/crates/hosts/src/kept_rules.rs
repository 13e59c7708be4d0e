//! The rules that hosts enforce themselves on the entries that they keep. They are in no catalog, and are read
//! from the hosts' files whenever they are wanted.

use std::path::PathBuf;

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

/// For the entries of the user's files and of the project in hand.
pub fn kept_rules(machine: &Machine) -> Vec<KeptRules> {
    std::iter::once(machine).chain(&machine.connected_guests()).flat_map(on_one_machine).collect()
}

fn on_one_machine(machine: &Machine) -> Vec<KeptRules> {
    let exclusions = Exclusions::default();
    let mut detector = Detector::new(Files::new(machine, &exclusions));
    let mut all = Vec::new();
    for source in detector.sources.clone() {
        let entries =
            [Serves::User, Serves::Project].map(|serves| own_entries(&mut detector.files, &source, serves));
        for (written, server) in entries.into_iter().flatten() {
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
                    all.push(KeptRules { server: server.clone(), file: source.path.clone(), rules });
                }
            }
        }
    }
    all
}
