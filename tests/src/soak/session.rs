//! One host of the soak, and what each of its answers said.

use std::time::Duration;

use serde_json::{Value, json};

use super::{OWN, SERVERS, WINDOW};
use crate::serving::{Client, Served};
use crate::{Era, Host, Sandbox, is_error, text_of};

/// What an answer says of its call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Ran,
    Unknown,
    Refused,
}

enum Front {
    Routed(Host),
    /// The entry of the session's one server.
    Named(Host),
    Http(Client),
}

pub struct Session {
    pub number: usize,
    pub servers: &'static [&'static str],
    pub answers: Vec<Answer>,
    front: Front,
}

impl Session {
    /// The four kinds take turns, and so do the eras.
    pub fn open(sandbox: &Sandbox, served: &Served, number: usize) -> Self {
        let (kind, nth) = (number % 4, number / 4);
        let era = if (kind + nth).is_multiple_of(2) { Era::Legacy } else { Era::Modern };
        let (front, servers) = match kind {
            0 => (Front::Routed(sandbox.serve_as(era, &["--host", "sharer"])), &SERVERS[..]),
            1 => (Front::Routed(sandbox.serve_as(era, &["--host", "solo"])), OWN),
            2 => {
                let servers = &SERVERS[nth % SERVERS.len()..][..1];
                (Front::Named(sandbox.serve_as(era, &["--host", "sharer", "--server", servers[0]])), servers)
            }
            _ => {
                let flags: Vec<_> = OWN.iter().flat_map(|server| ["--server", server]).collect();
                let token = sandbox.token(&format!("session{number}"), &flags);
                (Front::Http(served.client(era, &token)), OWN)
            }
        };
        Self { number, servers, answers: Vec::new(), front }
    }

    /// Its own relay, which a client over HTTP does not have.
    pub fn host(&mut self) -> Option<&mut Host> {
        match &mut self.front {
            Front::Routed(host) | Front::Named(host) => Some(host),
            Front::Http(_) => None,
        }
    }

    /// Makes one window of calls. `disrupt` runs while they are open.
    pub fn call(&mut self, disrupt: impl FnOnce() + Send) {
        let first = self.answers.len();
        let labels: Vec<_> = (first..first + WINDOW).map(|call| format!("{}-{call}", self.number)).collect();
        let calls = labels.iter().zip(first..).map(|(label, call)| {
            self.params(self.servers[call % self.servers.len()], "stamp", json!({"text": label}))
        });
        let responses = self.exchange(calls.collect(), disrupt);
        for (response, label) in responses.iter().zip(labels) {
            self.answers.push(match text_of(response) {
                text if !is_error(response) => {
                    assert!(text == label && !label.ends_with("77"), "{label} was answered with {text}");
                    Answer::Ran
                }
                text if text.contains("outcome is unknown") => Answer::Unknown,
                _ => Answer::Refused,
            });
        }
        // Refusals are quick, and would use up the calls while a server is backed off.
        if self.answers[first..].iter().filter(|answer| **answer != Answer::Ran).count() > 1 {
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    pub fn pid_of(&mut self, server: &str) -> Option<u32> {
        let responses = self.exchange(vec![self.params(server, "whoami", json!({}))], || ());
        let about: Value = text_of(&responses[0]).parse().ok()?;
        Some(about["pid"].as_u64()? as u32)
    }

    fn params(&self, server: &str, tool: &str, arguments: Value) -> Value {
        match self.front {
            Front::Named(_) => json!({"name": tool, "arguments": arguments}),
            Front::Routed(_) | Front::Http(_) => Host::routed(server, tool, arguments),
        }
    }

    fn exchange(&mut self, calls: Vec<Value>, meanwhile: impl FnOnce() + Send) -> Vec<Value> {
        match &mut self.front {
            Front::Routed(host) | Front::Named(host) => {
                let ids: Vec<_> = calls.into_iter().map(|params| host.send("tools/call", params)).collect();
                meanwhile();
                let responses = ids.into_iter().map(|id| host.wait(id)).collect();
                host.notifications.clear();
                responses
            }
            // A connection has one call open at a time.
            Front::Http(client) => std::thread::scope(|scope| {
                scope.spawn(meanwhile);
                calls.into_iter().map(|params| client.request("tools/call", params)).collect()
            }),
        }
    }
}
