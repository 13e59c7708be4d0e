//! Which rule decides about each tool, and the questions that the user has answered for good.

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::trust::{Approval, Record, Trust};
use usher_catalog::{Catalog, Context, Decision, Entry, Error, Place, Rule, same_name};
use usher_downstream::Tool;

use crate::server_view::ServerView;
use crate::verdicts::{Owner, RulesWithin};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedTool {
    pub tool: String,
    /// What holds whatever the arguments.
    pub decision: Decision,
    /// The rule that decided, if any did.
    pub rule: Option<String>,
    /// The rules that go by a call's arguments.
    pub conditions: Vec<String>,
    /// The rules that would ask, had the user not answered "always".
    #[serde(rename = "waived")]
    pub approved: Vec<String>,
    pub unreviewed: bool,
    /// The hosts and projects in which it differs, in words.
    pub elsewhere: Vec<String>,
}

fn listed(entry: &Entry, tool: &Tool, trust: &Trust, context: &Context) -> ListedTool {
    let is_approved = |rule: &&Rule| trust.approves(&Approval::new(entry, &tool.name, rule).within(context));
    let (approved, in_force): (Vec<_>, Vec<_>) = entry.rules.covering(tool).partition(is_approved);
    let (conditions, sure): (Vec<_>, Vec<_>) =
        in_force.into_iter().partition(|rule| rule.depends_on_arguments());
    let decision = sure.first().map_or(Decision::Allow, |rule| rule.decision);
    let labels = |rules: Vec<&Rule>| {
        rules.into_iter().filter(|_| decision != Decision::Deny).map(|rule| rule.label.clone()).collect()
    };
    ListedTool {
        tool: tool.name.clone(),
        decision,
        rule: sure.first().map(|rule| rule.label.clone()),
        conditions: labels(conditions),
        approved: labels(approved),
        unreviewed: tool.unreviewed,
        elsewhere: Vec::new(),
    }
}

pub struct ToolListing {
    pub tools: Vec<ListedTool>,
    /// Sentences on rules that match no tool, and on the server being off.
    pub remarks: Vec<String>,
}

/// Each of a server's tools as a session here gets it, with how parts of `place` differ. `None`
/// if it is not indexed yet.
pub fn list_tools(app: &App, name: &str, place: &Place) -> Result<Option<ToolListing>, Error> {
    let catalog = Catalog::load(&app.context);
    let view = ServerView::in_session(app, &catalog, name)?.with_hosts_rules(&catalog);
    let Some(manifest) = view.cached().manifest() else { return Ok(None) };
    let within = RulesWithin::new(&view, place);
    let describe = |tool: &Tool| {
        let mut here = listed(&view.entry, tool, &catalog.trust, &app.context);
        let (whole, mut parts) = within.verdicts(tool);
        if whole.owner == Some(Owner::Host) && whole.decision >= here.decision {
            (here.decision, here.rule) = (whole.decision, whole.rule.clone());
        }
        parts.retain(|(_, there)| there.rule != here.rule || there.conditions != whole.conditions);
        let differences = parts.into_iter().flat_map(|(place, there)| {
            let decision =
                (there.decision != whole.decision).then(|| format!("{}{}", there.decision, place.suffix()));
            decision.into_iter().chain(there.conditions).filter(|text| !here.conditions.contains(text))
        });
        ListedTool { elsewhere: differences.collect(), ..here }
    };
    let mut remarks = view.remarks_on_rules();
    if !view.is_on_within(place) {
        remarks.push(format!("{} is off{}, so none of them can be called.", view.name(), place.suffix()));
    }
    Ok(Some(ToolListing { tools: manifest.tools.iter().map(describe).collect(), remarks }))
}

/// A tool that the user has allowed for good, and the rule that would otherwise ask.
#[derive(Debug, Clone, Serialize, TS)]
pub struct ApprovalRow {
    pub server: String,
    pub tool: String,
    pub rule: String,
}

pub fn approvals(context: &Context) -> Result<Vec<ApprovalRow>, Error> {
    let of_server = |record: &Record| {
        let (server, approvals) = (record.name.clone(), record.approvals.clone());
        approvals.into_iter().map(move |(tool, rule)| ApprovalRow { server: server.clone(), tool, rule })
    };
    Trust::load(&context.home)?;
    Ok(Catalog::load(context).trust.records().flat_map(of_server).collect())
}

/// Makes rules ask again: about one tool, one server, or everything. Gives how many answers were dropped.
pub fn revoke(context: &Context, server: Option<&str>, tool: Option<&str>) -> Result<usize, Error> {
    let is_named = |record: &&mut Record| server.is_none_or(|server| same_name(server, &record.name));
    let revoke = |record: &mut Record| {
        record.approvals.extract_if(.., |(own, _)| tool.is_none_or(|tool| tool == own)).count()
    };
    Ok(Catalog::load(context)
        .update_trust(&context.home, |trust| trust.records_mut().filter(is_named).map(revoke).sum())?)
}
