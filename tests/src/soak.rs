//! Many calls over many sessions, while servers are killed and the catalog is edited. It panics unless each
//! request gets one answer that is true to what the servers recorded, and no process is left.

mod session;

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::{Value, json};

use self::session::{Answer, Session};
use crate::mocks::with;
use crate::processes::{self, Signal, descendants, is_alive, signal};
use crate::registry::{Registry, Release};
use crate::serving::Served;
use crate::{Sandbox, WithHub, eventually, mock};

const SERVERS: [&str; 6] = ["confined", "locked-modern", "own", "own-modern", "shared", "shared-modern"];
/// Those of which each session has its own process.
const OWN: &[&str] = SERVERS.split_at(4).0;
/// How many calls a session has open at once.
const WINDOW: usize = 20;
const ROUNDS: usize = 5;

pub struct Soak {
    pub sessions: usize,
    pub calls: usize,
    pub disruptions: usize,
}

/// What the relays, together, and the hub hold at rest.
#[derive(Debug, Clone, Copy)]
pub struct Usage {
    /// The one that serves HTTP is among them.
    pub relays: usize,
    pub relay_memory: u64,
    pub relay_files: usize,
    pub hub_memory: u64,
    pub hub_files: usize,
}

#[derive(Debug)]
pub struct Report {
    pub ran: usize,
    pub unknown: usize,
    pub refused: usize,
    pub server_starts: usize,
    pub calls_in_ledger: u64,
    /// After each round. The first is the warm-up, and the only one in which the hub is killed.
    pub usage: Vec<Usage>,
}

struct Scene {
    served: Served,
    sandbox: WithHub,
    /// How many disruptions there have been.
    turn: Mutex<usize>,
}

/// Only the sessions of the host `sharer` see the shared servers. A rule denies one call in a hundred.
fn catalog(summary: usize, launch: usize) -> Vec<Value> {
    let entry = |name: &str| {
        let mut server = mock(name, if name.ends_with("modern") { &["--modern"] } else { &[] });
        server["args"].as_array_mut().unwrap().push(launch.to_string().into());
        if name.starts_with("shared") {
            server = with(server, json!({"sharing": "machine", "hosts": ["sharer"]}));
        }
        if name == "confined" && cfg!(target_os = "linux") {
            server["sandbox"] = json!({"write": ["${HOME}/confined.events"]});
        }
        if name.starts_with("locked") && cfg!(unix) {
            let launch = [json!("-y"), json!("demo"), server["command"].take()];
            server["args"].as_array_mut().unwrap().splice(..0, launch);
            server["command"] = "npx".into();
        }
        let rule = json!({"tool": "stamp", "when": {"text": ["*-*77"]}, "action": "deny"});
        with(server, json!({"summary": format!("Edit {summary}"), "deny": ["delete_*"], "rules": [rule]}))
    };
    SERVERS.map(entry).into()
}

/// Locks a package whose program runs its arguments.
fn lock_packages(sandbox: &mut Sandbox) {
    let registry = Registry::start(sandbox);
    registry.publish(Release {
        manifest: json!({"bin": {"demo": "run.sh"}}),
        files: vec![("run.sh", b"#!/bin/sh\nexec \"$@\"\n".into())],
        ..Release::new("demo", "1.0.0")
    });
    sandbox.usher(&["lock"]).ok();
    registry.state().is_down = true;
}

impl Soak {
    pub fn run(&self, mut after_round: impl FnMut(&Usage)) -> Report {
        let mut sandbox = Sandbox::with(catalog(0, 0));
        lock_packages(&mut sandbox);
        sandbox.token("first", &[]);
        let scene = Scene { served: sandbox.serve_http(&[]), sandbox: WithHub(sandbox), turn: Mutex::new(0) };
        let open = |number| Session::open(&scene.sandbox, &scene.served, number);
        let mut sessions: Vec<_> = (0..self.sessions).map(open).collect();
        let windows = self.calls.div_ceil(self.sessions * ROUNDS * WINDOW);
        let pace = (windows * self.sessions * ROUNDS / self.disruptions.max(1)).max(1);
        let mut usage = Vec::new();
        for round in 0..ROUNDS {
            std::thread::scope(|scope| {
                for session in &mut sessions {
                    let scene = &scene;
                    scope.spawn(move || {
                        for window in round * windows..(round + 1) * windows {
                            let disrupts = (session.number * windows * ROUNDS + window + session.number)
                                .is_multiple_of(pace);
                            if disrupts {
                                let servers = session.servers;
                                let turn = *scene.turn.lock();
                                let victim = session.pid_of(servers[turn / 2 % servers.len()]);
                                session.call(|| scene.disrupt(victim, round == 0));
                            } else {
                                session.call(|| ());
                            }
                        }
                    });
                }
            });
            usage.push(scene.rest(&mut sessions));
            after_round(&usage[round]);
        }
        let (sandbox, answers) = scene.close(sessions);
        let count = |kind| answers.iter().flatten().filter(|answer| **answer == kind).count();
        check_against_servers(&sandbox, &answers);
        Report {
            ran: count(Answer::Ran),
            unknown: count(Answer::Unknown),
            refused: count(Answer::Refused),
            server_starts: SERVERS.iter().map(|server| sandbox.events(server, "start").len()).sum(),
            calls_in_ledger: sandbox.usher(&["stats", "--json"]).json()["total"]["calls"].as_u64().unwrap(),
            usage,
        }
    }
}

impl Scene {
    fn disrupt(&self, server: Option<u32>, may_kill_hub: bool) {
        let (sandbox, mut turn) = (&self.sandbox, self.turn.lock());
        *turn += 1;
        match *turn % 13 {
            2 if may_kill_hub => sandbox.hub().into_iter().for_each(|hub| signal(hub, Signal::Kill)),
            // The second of these changes each launch.
            4 | 12 => sandbox.set_servers(catalog(*turn, (*turn + 1) / 13)),
            6 => drop(sandbox.write(sandbox.catalog(), "{\"capabilities\": [")),
            7 => sandbox.set_servers(catalog(*turn, *turn / 13)),
            9 => drop(["pause", "resume"].map(|verb| sandbox.usher(&[verb]).ok())),
            _ => server.into_iter().for_each(|server| signal(server, Signal::Kill)),
        }
    }

    /// Brings every session to the same state, with each of its servers running once, and measures that.
    fn rest(&self, sessions: &mut [Session]) -> Usage {
        for session in sessions.iter_mut() {
            for server in session.servers {
                eventually(&format!("{server} answers"), || session.pid_of(server).is_some());
            }
        }
        let own = sessions.iter().flat_map(|session| session.servers).filter(|server| OWN.contains(server));
        let expected = own.count() + SERVERS.len() - OWN.len();
        // A session that takes up an edit late has yet to start the new launch.
        eventually("each server runs once, and no old one lingers", || {
            for session in sessions.iter_mut() {
                session.servers.iter().for_each(|server| _ = session.pid_of(server));
            }
            processes::with_argument(&self.sandbox.home()).len() == expected
        });
        let (hub, relays) = (self.sandbox.hub().unwrap(), self.relays(sessions));
        Usage {
            relays: relays.len(),
            relay_memory: relays.iter().copied().map(processes::data_memory).sum(),
            relay_files: relays.iter().copied().map(processes::open_files).sum(),
            hub_memory: processes::data_memory(hub),
            hub_files: processes::open_files(hub),
        }
    }

    fn relays(&self, sessions: &mut [Session]) -> Vec<u32> {
        sessions
            .iter_mut()
            .filter_map(Session::host)
            .map(|host| host.pid())
            .chain([self.served.pid()])
            .collect()
    }

    fn close(self, mut sessions: Vec<Session>) -> (WithHub, Vec<Vec<Answer>>) {
        let owners = self.relays(&mut sessions).into_iter().chain(self.sandbox.hub());
        let owned: Vec<_> = owners.flat_map(descendants).collect();
        for host in sessions.iter_mut().filter_map(Session::host) {
            assert_eq!(host.unclaimed(), 0, "a request was answered twice");
            host.close_input();
        }
        sessions.iter_mut().filter_map(Session::host).for_each(|host| assert_eq!(host.close(), Some(0)));
        let Self { served, sandbox, .. } = self;
        drop(served);
        sandbox.stop_hub(Signal::Kill);
        eventually("no process is left", || {
            !owned.iter().copied().any(is_alive) && processes::with_argument(&sandbox.home()).is_empty()
        });
        (sandbox, sessions.into_iter().map(|session| session.answers).collect())
    }
}

fn check_against_servers(sandbox: &Sandbox, answers: &[Vec<Answer>]) {
    let events = SERVERS.map(|server| sandbox.read(format!("home/{server}.events"))).concat();
    let mut runs = HashMap::<&str, usize>::new();
    for label in events.lines().filter_map(|line| line.strip_prefix("stamped-")?.split(' ').next()) {
        *runs.entry(label).or_default() += 1;
    }
    for (session, answers) in answers.iter().enumerate() {
        for (call, answer) in answers.iter().enumerate() {
            let count = runs.get(&*format!("{session}-{call}")).copied().unwrap_or(0);
            let is_true =
                matches!((answer, count), (Answer::Ran, 1) | (Answer::Unknown, 0 | 1) | (Answer::Refused, 0));
            assert!(
                is_true,
                "call {call} of session {session} was answered {answer:?}, and ran {count} times"
            );
        }
    }
}
