//! Which way a host reaches each server, and why, as the user is shown it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_catalog::is_wsl_host;

use crate::detect::{Detector, Keeping};
use crate::files::Files;
use crate::journal::{self, Claimable};
use crate::placement::{Candidate, Preview, Way, Wish};
use crate::setup::{self, Serves};
use crate::sources::{Entry, Source};
use crate::{Mode, own_entry};

/// Judging a project reads the host's files afresh, and some users have thousands.
const MOST_PROJECTS: usize = 20;

/// The user's choice for one server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct ServerWish {
    /// A [`ServerWay::id`], or the server's name in the host or in the catalog.
    pub server: String,
    pub wish: Wish,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct ServerWay {
    /// The same as the entry's [`crate::ServerChange::id`].
    pub id: String,
    pub host: String,
    /// What the host calls it.
    pub name: String,
    /// Its name in the catalog.
    pub server: String,
    pub project: Option<PathBuf>,
    pub way: Way,
    pub reason: String,
    pub wish: Wish,
    /// Whether another wish could change the way.
    pub can_change: bool,
}

/// One server in one host.
#[derive(Clone)]
pub struct Seat {
    pub source: Rc<Source>,
    /// Its own entry, or the one that it had or would have.
    pub entry: Entry,
    pub server: String,
    /// `None` if it has no entry of its own.
    pub wish: Option<Wish>,
    /// Why it is named whatever the user wishes.
    pub need: Option<String>,
    pub mode: Mode,
}

impl ServerWish {
    pub(crate) fn is_for(&self, id: &str, names: &[&str]) -> bool {
        self.server == id || names.iter().any(|name| usher_catalog::same_name(name, &self.server))
    }
}

/// The seats of the user's servers in one of a host's sets, whose files are `sources`.
pub fn seats(detector: &mut Detector, sources: &[Rc<Source>], catalog: &Claimable, mode: Mode) -> Vec<Seat> {
    let (mut seats, mut seated) = (Vec::new(), HashSet::new());
    for source in sources {
        for (entry, name) in setup::own_entries(&mut detector.files, source, Serves::User) {
            let Some(position) = catalog.position_by_any_name(&name) else { continue };
            let Keeping { wish, need, .. } = Keeping::of(source, own_entry::wish_of(&entry.value));
            let server = catalog.servers[position].name.clone();
            seated.insert(position);
            seats.push(Seat { source: Rc::clone(source), entry, server, wish: Some(wish), need, mode });
        }
    }
    let Some(home) = sources.first() else { return seats };
    let recorded = journal::own_entries(&detector.files.machine.usher_home, &home.id);
    for (position, server) in catalog.servers.iter().enumerate() {
        if !seated.contains(&position)
            && server.is_on_for(&home.id)
            && recorded.get(&catalog.id_of(server)) != Some(&true)
        {
            let (entry, server) = (own_entry::first(&mut detector.files, home, server), server.name.clone());
            seats.push(Seat { source: Rc::clone(home), entry, server, wish: None, need: None, mode });
        }
    }
    seats
}

/// The way of each seat. One that is among every tool of a host in direct mode has none.
pub fn decide(files: &mut Files, seats: &[Seat]) -> Vec<ServerWay> {
    let mut by_host = IndexMap::<_, IndexMap<_, Vec<&Seat>>>::new();
    for seat in seats.iter().filter(|seat| seat.mode != Mode::Direct || seat.wish.is_some()) {
        let places = by_host.entry(seat.source.id.as_str()).or_default();
        places.entry(seat.entry.project.as_deref()).or_default().push(seat);
    }
    let (mut ways, mut judged) = (Vec::new(), 0);
    for places in by_host.values_mut() {
        places.sort_by(|a, _, b, _| a.is_some().cmp(&b.is_some()));
        let candidates =
            |seats: &[&Seat], files: &Files| seats.iter().map(|seat| seat.candidate(files)).collect();
        let everywhere = candidates(places.get(&None).map_or(&[][..], Vec::as_slice), files);
        let mut preview = Preview::new(places[0][0].source.host, everywhere);
        for (project, own) in places.iter() {
            let is_elsewhere = project.is_some_and(|project| !files.machine.folder.starts_with(project));
            judged += usize::from(is_elsewhere);
            // In named mode there is nothing to choose, and `way` says so.
            if own[0].mode == Mode::Named || (is_elsewhere && judged > MOST_PROJECTS) {
                let why = "it is weighed at each launch in its project";
                ways.extend(own.iter().map(|seat| seat.way(Way::BySize, why.into())));
                continue;
            }
            let decided = match project {
                Some(project) => preview.in_project(files, project, candidates(own, files)),
                None => preview.everywhere(files),
            };
            for (seat, (decided, can_route)) in own.iter().zip(decided) {
                let mut way = seat.way(decided.way, decided.reason);
                way.can_change &= can_route || way.wish != Wish::Auto || seat.mode == Mode::Meta;
                ways.push(way);
            }
        }
    }
    ways
}

impl Seat {
    fn candidate(&self, files: &Files) -> Candidate {
        Candidate {
            name: self.entry.name.clone(),
            entry: if self.wish.is_some() { self.entry.value.clone() } else { Value::Null },
            wish: self.wish.unwrap_or(Wish::Auto),
            facts: files.machine.facts.get(&self.server).cloned(),
        }
    }

    fn way(&self, way: Way, reason: String) -> ServerWay {
        let (way, reason) = match (&self.need, self.mode, self.wish) {
            (Some(need), ..) => (Way::Named, need.clone()),
            (None, Mode::Named, _) if is_wsl_host(&self.source.id) => {
                (Way::Named, crate::wsl::WHY_NAMED.into())
            }
            (None, Mode::Named, _) => (Way::Named, "the host is in named mode".into()),
            (None, Mode::Meta, None) => (Way::Meta, "the host is in meta mode".into()),
            _ => (way, reason),
        };
        ServerWay {
            id: self.entry.id(&self.source.path),
            host: self.source.id.clone(),
            name: self.entry.name.clone(),
            server: self.server.clone(),
            project: self.entry.project.clone(),
            way,
            reason,
            wish: self.wish.unwrap_or(Wish::Auto),
            can_change: self.need.is_none() && matches!(self.mode, Mode::Auto | Mode::Meta),
        }
    }
}
