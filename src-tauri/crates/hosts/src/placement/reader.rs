//! What a relay asks at its launch, and again when a file changes. All the relays of a host read the same files,
//! and take the same servers into account, so each comes to the same answer.

use std::path::PathBuf;

use usher_catalog::placement::{Door, Facts, Placement, Placements};
use usher_catalog::trust::ServerId;
use usher_catalog::{Catalog, Context, Entry, is_wsl_host};
use usher_home::Home;

use super::needs::Needs;
use super::roster::{self, Member};
use super::scene::{Scene, Written};
use super::{Candidate, Decision, Way, Wish, cost};
use crate::access::EVERY_TOOL;
use crate::files::{Exclusions, Files};
use crate::own_entry::wish_of;
use crate::policy::Effect;
use crate::relay::{NAME, STAND_IN, flag, is_relay};
use crate::{Host, Machine, journal, setup};

/// Usher's own capability for a user's projects, which has tools that write.
const WORLDS: &str = "worlds";

/// How the relay was launched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launch {
    /// One server's entry, which the host knows by this name.
    Entry { name: String, wish: Wish },
    /// The shared entry with `--mode auto`.
    Auto,
    /// The same in a project's file, beside which the user may have their own.
    StandIn,
    /// The shared entry with no mode, as the first release wrote it.
    Plain,
    /// The shared entry with the mode that the user chose for all its servers.
    Chosen,
}

/// What Usher has cached about servers.
#[derive(Clone, Copy)]
pub struct FactsSource {
    pub read: fn(&Context, &Entry) -> Option<Facts>,
    /// The folder that changes when any server's facts do.
    pub folder: fn(&Home) -> PathBuf,
}

pub struct Reader {
    pub launch: Launch,
    /// The host's own command line.
    pub flags: Vec<String>,
    pub facts: FactsSource,
}

#[derive(Default)]
pub struct Placed {
    pub placements: Placements,
    /// By the server's name in the catalog, in its order.
    pub decisions: Vec<(String, Decision)>,
    /// Whether the host's shared entry has `--mode auto`.
    pub is_auto: bool,
    /// Whether a rule of the host's allows that entry's route.
    pub is_route_allowed: bool,
}

/// What holds for all of a host's servers.
struct Setting<'a> {
    scene: &'a Scene<'a>,
    shared: Option<&'a Written<'a>>,
    is_auto: bool,
    /// Whether servers with entries can share one route.
    is_hooked: bool,
    /// The route to a server with no entry.
    side_door: Door,
    /// The servers whose entries the user has removed.
    dropped: Vec<ServerId>,
}

impl Reader {
    pub fn read(&self, context: &Context, catalog: &Catalog) -> Placed {
        if let Some(id) = context.host.as_deref().filter(|id| is_wsl_host(id) && !self.is_one_entry()) {
            return beside_entries(id, context, catalog);
        }
        let host = context.host.as_deref().and_then(Host::of_id);
        let found = host.filter(|host| !self.is_always_named(host)).zip(Machine::new(context).ok());
        let mut placed =
            found.map(|(host, machine)| self.read_host(&machine, host, context, catalog)).unwrap_or_default();
        if self.is_one_entry() {
            for server in &catalog.entries {
                placed
                    .placements
                    .servers
                    .entry(server.name().to_owned())
                    .or_insert(Placement::through(Door::Named));
            }
        }
        placed
    }

    fn is_one_entry(&self) -> bool {
        matches!(self.launch, Launch::Entry { .. })
    }

    fn is_always_named(&self, host: &Host) -> bool {
        matches!(self.launch, Launch::Entry { wish: Wish::Auto, .. }) && host.routing.stays_named.is_some()
    }

    fn read_host(&self, machine: &Machine, host: &'static Host, context: &Context, own: &Catalog) -> Placed {
        let exclusions = Exclusions::default();
        let mut files = Files::new(machine, &exclusions);
        let scene = Scene::read(&mut files, host, Some(&machine.folder), &self.flags);
        let mut written = scene.entries(context.host.as_deref().unwrap_or(host.id));
        written.retain(|entry| is_relay(entry.value) && flag(entry.value, "--config").is_none());
        let mut all_shared =
            written.iter().filter(|entry| entry.is_on && flag(entry.value, "--server").is_none());
        // In auto mode the user's own entry serves the project too.
        let users_own = all_shared.clone().rfind(|entry| entry.name != STAND_IN);
        let users_own =
            users_own.filter(|entry| host.warns_of_namesakes && wish_of(entry.value) == Wish::Auto);
        if self.launch == Launch::StandIn && users_own.is_some() {
            let placements =
                Placements { serves_nothing: true, files: scene.watched.clone(), ..Placements::default() };
            return Placed { placements, ..Placed::default() };
        }
        let shared = users_own.or_else(|| all_shared.next_back());
        let is_auto = shared.is_some_and(|shared| wish_of(shared.value) == Wish::Auto);
        // Someone has launched this beside the host's own entries, which so do not stand in for it.
        let is_apart = matches!(self.launch, Launch::Plain | Launch::Chosen) && (is_auto || shared.is_none());
        let (written, shared) = if is_apart { (&[][..], None) } else { (&written[..], shared) };

        let other = shared.and_then(|shared| roster::context_of(shared.value, host, context));
        let (context, other_catalog) = (other.as_ref().unwrap_or(context), other.as_ref().map(Catalog::load));
        let common = other_catalog.as_ref().unwrap_or(own);
        let members = roster::members(written, common, own);
        let candidates: Vec<_> = members
            .iter()
            .map(|member| member.candidate((self.facts.read)(context, &member.server)))
            .collect();
        let mut needs = scene.needs(&candidates, obstacle(&scene, shared, context).as_deref());
        for ((member, needs), candidate) in members.iter().zip(&mut needs).zip(&candidates) {
            member.amend(needs, candidate, host);
        }
        let decisions = cost::weigh(&scene, &candidates, &needs);

        let entryless = members.iter().filter(|member| member.entries.is_empty()).count();
        let is_auto = is_auto && !is_apart;
        let mut setting = Setting {
            scene: &scene,
            shared,
            is_auto,
            is_hooked: is_auto && host.routing.guard.is_some_and(|guard| (guard.is_hooked)(&scene.rules)),
            side_door: self.side_door(&scene, shared, entryless),
            dropped: Vec::new(),
        };
        if entryless > 0 && !self.is_one_entry() && !is_apart {
            let id_of = |name: &str| Some(common.find_by_any_name(name)?.id.clone());
            setting.dropped = setup::dropped(&mut files, host, &journal::waiting(&context.home), id_of)
                .into_keys()
                .collect();
        }

        let mut placed =
            Placed { is_auto, is_route_allowed: setting.is_route_allowed(), ..Placed::default() };
        for (((member, candidate), needs), mut decision) in
            members.iter().zip(&candidates).zip(needs).zip(decisions)
        {
            let mut placement = match member.entries.is_empty() {
                true => self.without_entry(&setting, member, candidate, &mut decision),
                false => self.with_entry(&setting, candidate, needs, decision.way),
            };
            placement.is_launched = member.entries.iter().any(|entry| entry.is_on);
            placed.placements.servers.insert(member.server.name().to_owned(), placement);
            placed.decisions.push((member.server.name().to_owned(), decision));
        }
        let placements = &mut placed.placements;
        if setting.is_hooked {
            placements.servers.entry(WORLDS.into()).or_insert(Placement::through(Door::SideRoute));
        }
        placements.resources_cost_tokens = host.routing.resources_cost_tokens;
        placements.host_searches = scene.searches();
        placements.result_limit = host.routing.result_limit;
        placements.files = [scene.watched.clone(), vec![(self.facts.folder)(&context.home)]].concat();
        placements.files.extend(other.iter().flat_map(Context::catalog_files));
        placements.files.sort();
        placements.files.dedup();
        placed
    }

    fn with_entry(&self, setting: &Setting, candidate: &Candidate, needs: Needs, way: Way) -> Placement {
        // An entry that the files do not show, such as a subagent's own, is judged under another name.
        let is_unknown = matches!(&self.launch, Launch::Entry { name, .. } if *name != candidate.name);
        let door = match way == Way::Meta && !is_unknown {
            true if setting.is_hooked && !needs.own_route => Door::SharedRoute,
            true => Door::OwnRoute,
            false => Door::Named,
        };
        let routing = &setting.scene.host.routing;
        Placement {
            prefix: routing.prefix_of(&candidate.name),
            route_suffix: routing.route_suffix(&candidate.name),
            listed: needs.listed,
            ..Placement::through(door)
        }
    }

    fn without_entry(
        &self,
        setting: &Setting,
        member: &Member,
        candidate: &Candidate,
        decision: &mut Decision,
    ) -> Placement {
        let host = setting.scene.host;
        if self.is_one_entry() {
            return Placement::through(Door::Named);
        }
        if setting.dropped.contains(&member.server.id) {
            // The host's rules for it went with the entry, and the user may have meant the server to go.
            *decision = Decision::named(format!("its entry was removed from {}", host.name));
            return Placement::through(Door::Named);
        }
        let is_listed = matches!(self.launch, Launch::Auto | Launch::StandIn) && decision.way != Way::Meta;
        let door = if is_listed { Door::Listed } else { setting.side_door };
        let mut placement =
            setting.scene.without_entry(candidate, door, setting.shared.map_or(NAME, |shared| shared.name));
        if setting.is_auto && setting.shared.is_some_and(|shared| shared.value["trust"] == true) {
            placement.asked.push((EVERY_TOOL.into(), format!("{} trusts Usher only to search", host.name)));
        }
        placement
    }

    /// One approval of the shared route must not cover several servers.
    fn side_door(&self, scene: &Scene, shared: Option<&Written>, servers: usize) -> Door {
        let may_be_approved = |shared: &Written| {
            scene.host.routing.guard.is_none_or(|guard| (guard.is_approved)(&scene.rules, shared.name))
        };
        match self.launch {
            Launch::Auto | Launch::StandIn => Door::SideRoute,
            Launch::Plain if servers > 1 && shared.is_some_and(may_be_approved) => Door::SideRoute,
            _ => Door::SharedRoute,
        }
    }
}

impl Setting<'_> {
    fn is_route_allowed(&self) -> bool {
        let rules =
            self.shared.into_iter().flat_map(|shared| self.scene.judge(shared.name, shared.value).rules);
        let mut allowed = rules.filter(|(effect, _)| *effect == Effect::Allow);
        allowed.any(|(_, glob)| glob.contains('*') || glob.starts_with("route"))
    }
}

/// For the shared entry of a host inside WSL, whose files are not read at a launch.
fn beside_entries(host: &str, context: &Context, catalog: &Catalog) -> Placed {
    let written = journal::own_entries(&context.home, host);
    let named = catalog.entries.iter().filter(|server| written.get(&server.id) == Some(&true));
    let servers = named.map(|server| (server.name().to_owned(), Placement::through(Door::Named))).collect();
    let files = vec![journal::folder(&context.home)];
    Placed { placements: Placements { servers, files, ..Placements::default() }, ..Placed::default() }
}

/// Why no server that has an entry can be behind a route.
fn obstacle(scene: &Scene, shared: Option<&Written>, context: &Context) -> Option<String> {
    let host = scene.host;
    let can_search =
        |shared: &&Written| !matches!(flag(shared.value, "--mode").as_deref(), Some("named" | "direct"));
    let Some(shared) = shared.filter(can_search) else {
        return Some(format!("{} has no entry of Usher's to search with", host.name));
    };
    if let Some(other) = &context.borrower {
        return Some(format!("{other} has loaded {}'s file, and has rules of its own", host.name));
    }
    scene.obstacle(shared.name).or_else(|| {
        let is_allowed = shared.value["trust"] == true
            || (host.routing.allows_search)(
                &scene.rules,
                &scene.judge(shared.name, shared.value),
                shared.name,
            );
        let fix = match shared.name {
            NAME => format!("`usher connect {}` sets that right", host.id),
            other => format!("Usher's entry would have to be called `{NAME}`, not `{other}`"),
        };
        (!is_allowed).then(|| format!("{} would ask about each search; {fix}", host.name))
    })
}
