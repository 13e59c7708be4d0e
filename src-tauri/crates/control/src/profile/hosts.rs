//! What each of the user's hosts loads for its servers: by itself, and through Usher in its mode or else in auto.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::placement::Facts;
use usher_catalog::{Catalog, Context, Entry, Origin, OriginKind, Server};
use usher_downstream::Supervisor;
use usher_hosts::placement::{Candidate, Way, Wish, forecast};
use usher_hosts::{Host, HostServers, Machine, Mode, launched_servers};
use usher_ledger::profile::{Profile, Subject};
use usher_ledger::report::turn_cost;
use usher_ledger::{Comparison, Tokenizer};
use usher_relay::Relay;

use super::{Source, Unmeasured};

/// The tokens in one host's request.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HostProfile {
    pub id: String,
    pub name: String,
    /// How many of its servers were measured, and how many of those go behind the meta-tools.
    pub servers: usize,
    pub routed: usize,
    /// It has a tool search of its own, so both figures are from before any search.
    pub defers: bool,
    pub without_usher: u64,
    pub resting: u64,
    /// One answer of Usher's search.
    pub discovery: u64,
    /// An estimate of that search's turn, spread over a task's requests.
    pub turn_cost: u64,
}

/// A host, and each of its servers with the name that it is measured under.
pub(super) struct Member {
    host: &'static Host,
    /// In meta mode, nothing is left of a server beside the meta-tools.
    has_one_route: bool,
    servers: Vec<(String, Candidate)>,
}

fn is_same(one: &Entry, other: &Entry) -> bool {
    one.server.launch_digest() == other.server.launch_digest()
        && format!("{:?}", one.rules) == format!("{:?}", other.rules)
}

impl Source {
    /// Adds all that a host has. A server that is here already is measured once.
    pub(super) fn add_host(&mut self, context: &Context, found: HostServers) {
        let mut context = Context { host: Some(found.host.id.into()), ..context.clone() };
        let mut member =
            Member { host: found.host, has_one_route: found.mode == Some(Mode::Meta), servers: Vec::new() };
        let usual = match found.mode {
            None | Some(Mode::Auto) => Wish::Auto,
            Some(Mode::Meta) => Wish::Meta,
            Some(Mode::Named | Mode::Direct) => Wish::Named,
        };
        if found.mode.is_some() {
            context.project_config = found.project_config;
            context.find_project_config();
            for entry in Catalog::load(&context).entries {
                let entryless =
                    Candidate { name: entry.name().to_owned(), wish: usual, ..Candidate::default() };
                let candidate = found.entries.get(entry.name()).cloned().unwrap_or(Some(entryless));
                let is_own = found.own.iter().any(|own| usher_catalog::same_name(&own.name, entry.name()));
                if let Some(candidate) = candidate.filter(|_| !is_own) {
                    member.servers.push((self.add(Entry::clone(&entry), found.host).0, candidate));
                }
            }
        }
        for own in found.own {
            let server = match own.server {
                Ok(server) => server,
                Err(reason) => {
                    if self.unreadable.iter().all(|known| known.name != own.name) {
                        let problem = format!("is not started, because {reason}");
                        self.unreadable.push(Unmeasured { name: own.name, problem });
                    }
                    continue;
                }
            };
            let origin = Arc::new(Origin::new(OriginKind::Named, own.file));
            let (name, is_new) = self.add(Entry::new(server.clone(), origin, &context), found.host);
            self.unaccepted
                .extend((is_new && own.is_shared).then(|| Server { name: name.clone(), ..server }));
            let wish = if own.can_move { usual } else { Wish::Named };
            member.servers.push((name, Candidate { name: own.name, entry: own.entry, wish, facts: None }));
        }
        self.members.push(member);
    }

    /// The name that it is measured under, and whether it is new.
    fn add(&mut self, mut entry: Entry, host: &Host) -> (String, bool) {
        let own = entry.name().to_owned();
        let hinted = (1..).map(|number| {
            format!("{own}-{}{}", host.id, if number > 1 { format!("-{number}") } else { String::new() })
        });
        for name in std::iter::once(own.clone()).chain(hinted) {
            match self.catalog.find(&name) {
                Some(known) if is_same(known, &entry) => return (known.name().to_owned(), false),
                Some(_) => {}
                None => {
                    entry.server.name = name;
                    break;
                }
            }
        }
        let name = entry.name().to_owned();
        self.catalog.entries.push(Arc::new(entry));
        (name, true)
    }
}

/// What was learned of the servers that started, by their names.
pub(super) struct Measured<'a> {
    profile: &'a Profile,
    subjects: HashMap<&'a str, &'a Subject>,
    facts: &'a HashMap<String, Facts>,
}

impl<'a> Measured<'a> {
    pub fn new(profile: &'a Profile, subjects: &'a [Subject], facts: &'a HashMap<String, Facts>) -> Self {
        Self { profile, subjects: subjects.iter().map(|it| (it.server.name.as_str(), it)).collect(), facts }
    }

    /// `None` if none of the host's servers was measured.
    pub fn of(
        &self,
        machine: &Machine,
        Member { host, has_one_route, servers }: &Member,
    ) -> Option<HostProfile> {
        let measured = |(name, candidate): &(String, Candidate)| {
            let facts = self.facts.get(name).cloned();
            Some((*self.subjects.get(name.as_str())?, Candidate { facts, ..candidate.clone() }))
        };
        let (subjects, candidates): (Vec<_>, Vec<_>) = servers.iter().filter_map(measured).unzip();
        let forecast = forecast(machine, host, &candidates);
        let tools = subjects.iter().map(|it| it.server.tools.len()).sum();
        let comparison = Comparison::of_host(host.id, forecast.searches, tools);
        let (mut without_usher, mut resting, mut routed) = (0, 0, 0);
        for (subject, (decision, left)) in subjects.iter().zip(forecast.decisions) {
            let texts = comparison.resting(&subject.server);
            let tokens: u64 = texts.iter().map(|text| self.profile.tokenizer.count(text)).sum();
            without_usher += tokens;
            resting += match decision.way {
                Way::Meta if *has_one_route => 0,
                Way::Meta => left,
                Way::Named | Way::BySize => tokens,
            };
            routed += usize::from(decision.way == Way::Meta);
        }
        let (profile, defers) = (self.profile, comparison.defers());
        resting += if routed > 0 { profile.resting } else { 0 };
        // A host that defers would have made a search of its own.
        let is_search_extra = routed > 0 && !defers;
        (!subjects.is_empty()).then(|| HostProfile {
            id: host.id.into(),
            name: host.name.into(),
            servers: subjects.len(),
            routed,
            defers,
            without_usher,
            resting,
            discovery: if is_search_extra { profile.one_search - profile.resting } else { 0 },
            turn_cost: if is_search_extra { turn_cost(1, resting as i64, 1, 0) as u64 } else { 0 },
        })
    }
}

/// The figure for the catalog's servers in the context's host, from their cached manifests. It starts nothing.
pub fn of_connected_host(app: &App) -> Option<HostProfile> {
    let machine = Machine::new(&app.context).ok()?;
    let found =
        launched_servers(&machine).into_iter().find(|it| app.context.host.as_deref() == Some(it.host.id))?;
    let mut source = Source::empty(machine.user_home.clone());
    source.add_host(&app.context, HostServers { own: Vec::new(), ..found });
    let relay = Relay::new(Supervisor::new(app), usher_relay::Mode::Meta);
    let subjects = relay.profile_subjects();
    let profile = Profile::measure(Tokenizer::default(), &relay.resting_texts(), &subjects, None);
    let facts = |server: &Arc<usher_downstream::Server>| {
        Some((server.entry().name().to_owned(), server.manifest()?.facts()))
    };
    let facts = relay.pool().servers().iter().filter_map(facts).collect();
    Measured::new(&profile, &subjects, &facts).of(&machine, &source.members[0])
}
