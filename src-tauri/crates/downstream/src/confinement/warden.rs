//! Asks the user about a host that a server's sandbox does not list.
//!
//! "Always" is an approval and no edit of the catalog, so the server need not be restarted, and it can be given for a
//! team's server too.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use usher_catalog::sandbox::Address;
use usher_catalog::trust::{Approval, ServerId, Trust};
use usher_catalog::{Catalog, Context, Entry};
use usher_link::approval::{Choice, Question};

use crate::inbox::Inbox;
use crate::{ask_user, blocking};

const RULE: &str = "sandbox";
/// A server that has been denied this often is not asked about again until it restarts.
const MOST_DENIALS: usize = 10;

/// Leave to connect to a host, which is written as in `sandbox.network`.
pub fn host_approval(server: &ServerId, host: &str) -> Approval {
    Approval { server: server.clone(), tool: host.to_owned(), rule: RULE.to_owned() }
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    /// For as long as this request is open.
    During(u64),
    /// Until the server stops, as is a denial.
    Allowed,
    Denied,
}

pub(super) struct Warden {
    context: Context,
    server: ServerId,
    inbox: Arc<Inbox>,
    /// Locked while the user is asked, so that there is one question at a time.
    answers: Mutex<HashMap<String, Answer>>,
}

impl Warden {
    pub fn new(context: &Context, entry: &Entry, inbox: &Arc<Inbox>) -> Self {
        let context = Context { project: entry.project.clone(), ..context.clone() };
        Self { context, server: entry.id.clone(), inbox: Arc::clone(inbox), answers: Mutex::default() }
    }

    async fn decide(&self, host: String) -> bool {
        let (home, approval) = (&self.context.home, host_approval(&self.server, &host));
        let is_approved = || Trust::load(home).is_ok_and(|trust| trust.approves(&approval));
        if is_approved() {
            return true;
        }
        let mut answers = self.answers.lock().await;
        match answers.get(&host) {
            Some(Answer::Allowed) => return true,
            Some(Answer::During(request)) if self.inbox.is_open(*request) => return true,
            Some(Answer::Denied) => return false,
            _ if is_approved() => return true,
            _ => {}
        }
        // With no call open, nobody is waiting, and the user could not tell what it is for.
        let is_tiresome =
            answers.values().filter(|answer| **answer == Answer::Denied).count() >= MOST_DENIALS;
        let Some((request, caller)) = self.inbox.newest_call().filter(|_| !is_tiresome) else { return false };
        let question = Question {
            server: self.inbox.server.clone(),
            tool: host.clone(),
            arguments: String::new(),
            rule: RULE.to_owned(),
            host: self
                .context
                .host
                .clone()
                .or_else(|| caller.identity().info.get("name")?.decode().ok())
                .unwrap_or_default(),
            project: self.context.project.display().to_string(),
            connects: true,
        };
        let is_trusted =
            caller.is_trusted() && Trust::load(home).is_ok_and(|trust| trust.trusts_client(&self.context));
        let Ok(choice) =
            self.inbox.with_clocks_stopped(ask_user(home, &question, is_trusted.then_some(&caller))).await
        else {
            return false;
        };
        let answer = match choice {
            Choice::Once => Answer::During(request),
            Choice::Deny => Answer::Denied,
            Choice::Always if self.remember(approval.clone()).await => return true,
            Choice::Always | Choice::Session => Answer::Allowed,
        };
        answers.insert(host, answer);
        answer != Answer::Denied
    }

    async fn remember(&self, approval: Approval) -> bool {
        let context = self.context.clone();
        let save = move || {
            Catalog::load(&context).update_trust(&context.home, |trust| {
                trust.approve([approval.clone()]);
                trust.approves(&approval)
            })
        };
        blocking(save)
            .await
            .inspect_err(|error| tracing::warn!("the user will be asked again: {error}"))
            .unwrap_or(false)
    }
}

impl usher_sandbox::Warden for Warden {
    fn allows<'a>(&'a self, address: &'a Address) -> BoxFuture<'a, bool> {
        self.decide(address.rule().to_string()).boxed()
    }
}
