//! The only path from a tool call to a server. Every mode and every program goes through its check.

use std::sync::Arc;

use usher_catalog::placement::Door;
use usher_catalog::trust::Approval;
use usher_catalog::{Entry, Rule, Sharing, ToolFacts};
use usher_downstream::{Awake, Client, Manifest, Reply, Request, Server, Tool};
use usher_ledger::{Kind, Outcome};
use usher_wire::protocol::Era;
use usher_wire::{Object, Raw};

use crate::call_error::{CallError, Cause};
use crate::note::{Note, is_error};
use crate::offer::Offer;
use crate::relay::Relay;
use crate::results::Shaping;
use crate::{eras, tasks};

/// How a call reached the relay, and so how much of it the host has seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// By the name that its server gave it: in the server's own entry, or from the user.
    OwnName,
    /// By the name that direct mode or a pin lists it under.
    ListedName,
    Route {
        door: Door,
        read_only: bool,
    },
}

/// A running server and one of its tools. Nothing has been sent yet.
pub(crate) struct Target {
    pub offer: Offer,
    pub awake: Awake,
    pub way: Way,
    pub shaping: Shaping,
    position: usize,
}

impl Target {
    pub fn tool(&self) -> &Tool {
        &self.offer.manifest.tools[self.position]
    }
}

/// The tool with this name or, failing that, the only one that differs from it in case or separators.
pub fn find_tool<'a>(manifest: &'a Manifest, name: &str) -> Option<&'a Tool> {
    position_of(manifest, name, false).map(|position| &manifest.tools[position])
}

fn position_of(manifest: &Manifest, name: &str, is_exact: bool) -> Option<usize> {
    let exact = manifest.tools.iter().position(|tool| tool.name == name);
    if exact.is_some() || is_exact {
        return exact;
    }
    let fold = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let mut alike = manifest.tools.iter().enumerate().filter(|(_, tool)| fold(&tool.name) == fold(name));
    alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
}

fn unobstructed(entry: &Entry) -> Result<(), Cause> {
    entry.obstacle.clone().map_or(Ok(()), |obstacle| Err(Cause::Obstacle(obstacle)))
}

fn denial(entry: &Entry, rule: &Rule) -> Cause {
    if rule.awaits_review() {
        return Cause::Unreviewed;
    }
    Cause::Denied { rule: rule.label.clone(), file: entry.origin.path.clone() }
}

impl Relay {
    /// Calls a tool for the user, under the same rules as for an agent. The server's answer is as it came.
    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Raw,
        caller: &Arc<dyn Client>,
    ) -> Result<usher_wire::Outcome, CallError> {
        let target = self.target(server, tool, Way::OwnName, caller).await?;
        Ok(self.send(&target, Object::new().with("arguments", arguments), caller).await?.outcome)
    }

    /// Starts the server and finds the tool among those that the running process lists, since the
    /// cached ones may be out of date.
    pub(crate) async fn target(
        &self,
        server: &str,
        tool: &str,
        way: Way,
        caller: &Arc<dyn Client>,
    ) -> Result<Target, CallError> {
        let unknown = || self.note(Kind::Call, server, tool).untimed().failed(Cause::NoServer);
        let server = self.pool.find(server.trim()).ok_or_else(unknown)?;
        let entry = server.entry();
        let note = self.note(Kind::Call, entry.name(), tool).untimed();
        match self.find_target(server, &entry, tool, way, caller).await {
            Ok(target) => {
                note.discard();
                Ok(target)
            }
            Err(cause) => Err(note.failed(cause)),
        }
    }

    async fn find_target(
        &self,
        server: Arc<Server>,
        entry: &Entry,
        name: &str,
        way: Way,
        caller: &Arc<dyn Client>,
    ) -> Result<Target, Cause> {
        self.check_early(&server, entry, name, way)?;
        let awake = server.wake(caller).await.map_err(Cause::Failed)?;
        // The host has judged the name that it sent, so only a route may mend one.
        let find = |manifest: &Manifest| position_of(manifest, name, !matches!(way, Way::Route { .. }));
        let mut manifest = awake.manifest();
        let mut position = find(&manifest);
        if position.is_none() {
            Box::pin(awake.relist_tools()).await.map_err(Cause::Failed)?;
            manifest = awake.manifest();
            position = find(&manifest);
        }
        Ok(Target {
            position: position.ok_or(Cause::NoTool)?,
            offer: self.offer(server, manifest),
            awake,
            way,
            shaping: Shaping { budget: entry.server.result_budget_tokens, ..Shaping::default() },
        })
    }

    /// Refuses what can be refused without starting the server. The check that counts is [`Self::check`].
    fn check_early(&self, server: &Arc<Server>, entry: &Entry, name: &str, way: Way) -> Result<(), Cause> {
        unobstructed(entry)?;
        if server.is_running() {
            return Ok(());
        }
        self.check_door(entry.name(), name, &self.placement(entry.name()), way)?;
        if !entry.rules.hides_any() {
            return Ok(());
        }
        let cached = server.manifest();
        let tool = match cached.as_deref() {
            Some(manifest) => find_tool(manifest, name).map(ToolFacts::from),
            None => Some(ToolFacts::named(name)),
        };
        tool.and_then(|tool| entry.rules.hiding(tool)).map_or(Ok(()), |rule| Err(denial(entry, rule)))
    }

    /// Checks the call against the rules as they stand now, and sends it once. `params` are the host's,
    /// with the tool's own arguments.
    pub(crate) async fn send(
        &self,
        target: &Target,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Result<Reply, CallError> {
        let entry = &target.offer.entry;
        let mut note = self.note(Kind::Call, entry.name(), &target.tool().name);
        note.set_arguments(entry, params.get("arguments"));
        let mut reply = match self.send_checked(target, params, &mut note, caller).await {
            Ok(reply) => reply,
            Err(cause) => return Err(note.failed(cause)),
        };
        note.event.outcome = Outcome::Ok;
        note.event.response_bytes = reply.outcome.as_ref().unwrap_or_else(|error| error).as_str().len();
        if is_error(&reply.outcome) {
            Box::pin(note.server_erred(&target.awake, &reply)).await;
        } else {
            self.note_habit(entry, &target.tool().name);
        }
        if let Ok(result) = &mut reply.outcome {
            // The link to a shared server does not show its era.
            let may_be_modern = target.awake.era() == Era::Modern || entry.server.sharing != Sharing::Session;
            if may_be_modern && caller.identity().era() == Era::Legacy {
                eras::result_for_legacy(result);
            }
            self.links.remember(entry.name(), result);
            if target.shaping.may_change(result) {
                *result = Box::pin(self.shaped(target, result.clone())).await;
            }
        }
        Ok(reply)
    }

    async fn shaped(&self, target: &Target, whole: Raw) -> Raw {
        let (results, shaping, whole_bytes) =
            (Arc::clone(&self.results), target.shaping.clone(), whole.as_str().len());
        let shown = usher_downstream::blocking(move || results.shaped(whole, &shaping)).await;
        self.note_kept_out(target.offer.entry.name(), whole_bytes, shown.as_str().len());
        shown
    }

    async fn send_checked(
        &self,
        target: &Target,
        mut params: Object,
        note: &mut Note<'_>,
        caller: &Arc<dyn Client>,
    ) -> Result<Reply, Cause> {
        let tool = target.tool();
        let asking = self.check(target, params.get("arguments"))?;
        let needs_approval = !asking.is_empty();
        let mut restarted = None;
        if needs_approval {
            // A call that is withdrawn while the user decides was never sent.
            note.event.outcome = Outcome::Refused;
            Box::pin(self.seek_approval(target, asking, params.get("arguments"), caller)).await?;
            restarted = Box::pin(self.restarted(target, caller)).await?;
            self.check(target, params.get("arguments"))?;
            note.event.outcome = Outcome::Cancelled;
            note.restart_clock();
        }
        params.set("name", tool.name.as_str());
        let request = Request {
            method: "tools/call",
            params,
            tool: Some(tool),
            caller: Arc::clone(caller),
            // The host's retry would be a new call, and would need approving again.
            takes_input_required: caller.identity().era() == Era::Modern && !needs_approval,
        };
        let awake = &restarted.as_ref().unwrap_or(target).awake;
        let reply = if tasks::must_run_as_task(tool, &request.params) {
            Box::pin(tasks::run_to_result(awake, request)).await
        } else {
            awake.request(request).await
        };
        reply.map_err(Cause::Failed)
    }

    /// The one policy check. It gives the rules that ask the user about the call. The catalog and the host's
    /// files may have changed while the server started or the user decided.
    fn check(&self, target: &Target, arguments: Option<&Raw>) -> Result<Vec<Approval>, Cause> {
        let entry = self.pool.find(target.offer.entry.name()).ok_or(Cause::NoServer)?.entry();
        let (tool, placement) = (target.tool(), self.placement(entry.name()));
        unobstructed(&entry)?;
        let mut asking = Vec::new();
        // Each rule that asks is noted and passed over, so that one answer covers them all.
        let denying = entry.rules.judge(tool, arguments, |rule| {
            asking.push(Approval::new(&entry, &tool.name, rule));
            true
        });
        if let Some(rule) = denying {
            return Err(denial(&entry, rule));
        }
        self.check_door(entry.name(), &tool.name, &placement, target.way)?;
        if let Way::Route { read_only, .. } = target.way {
            if tool.is_for_page_only() {
                return Err(Cause::ForPageOnly);
            }
            if read_only && !tool.read_only {
                return Err(Cause::NotReadOnly);
            }
        }
        let labels = self.host_questions(target, &placement);
        asking.extend(labels.map(|label| Approval::labelled(&entry, &tool.name, label)));
        asking.retain(|approval| !self.is_approved(approval));
        Ok(asking)
    }

    /// The server may have crashed, or a shared one gone idle, while the user decided.
    async fn restarted(&self, target: &Target, caller: &Arc<dyn Client>) -> Result<Option<Target>, Cause> {
        if target.awake.closure().is_none() {
            return Ok(None);
        }
        let server = self.pool.find(target.offer.entry.name()).ok_or(Cause::NoServer)?;
        let entry = server.entry();
        let again = self.find_target(server, &entry, &target.tool().name, target.way, caller).await?;
        if again.tool() == target.tool() { Ok(Some(again)) } else { Err(Cause::ChangedMeanwhile) }
    }
}
