//! Asks the user about a call: in the app if it is running, and otherwise through the host.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use usher_catalog::placement::Placement;
use usher_catalog::trust::{Approval, Trust};
use usher_downstream::{Client, NEEDS_PERSON, make_visible};
use usher_home::Home;
use usher_link::approval::{Choice, Question};
use usher_link::{Deaf, Role};
use usher_wire::{Object, Raw};

use crate::call::{Target, Way};
use crate::call_error::{Cause, Unapproved};
use crate::relay::Relay;

/// Silence for this long is a refusal.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

impl Relay {
    /// A file that cannot be read approves nothing.
    pub(crate) fn is_approved(&self, approval: &Approval) -> bool {
        let context = self.pool.context();
        self.approvals.lock().contains(approval)
            || Trust::load(&context.home)
                .is_ok_and(|trust| trust.approves(&approval.clone().within(&context)))
    }

    /// The labels of the questions that the host would have asked, had it seen the call under its own name.
    pub(crate) fn host_questions<'a>(
        &self,
        target: &Target,
        placement: &'a Placement,
    ) -> impl Iterator<Item = &'a str> {
        let tool = target.tool();
        // Claude Code confirms each call to a tool with this mark, but cannot see the mark behind a route.
        let needs_person = matches!(target.way, Way::Route { .. })
            && tool.needs_person()
            && self.pool.context().is_in_claude_code();
        let asked = placement.question(&tool.name).filter(|_| target.way != Way::OwnName);
        asked.into_iter().chain(needs_person.then_some(NEEDS_PERSON))
    }

    /// `Ok` only if the user agreed.
    pub(crate) async fn seek_approval(
        &self,
        target: &Target,
        asking: Vec<Approval>,
        arguments: Option<&Raw>,
        caller: &Arc<dyn Client>,
    ) -> Result<(), Cause> {
        let context = self.pool.context();
        let given_name = || caller.identity().info.get("name")?.decode().ok();
        let rule = asking.iter().map(|approval| approval.rule.as_str()).collect::<Vec<_>>().join("; ");
        let shown = Question {
            server: target.offer.entry.name().to_owned(),
            tool: make_visible(&target.tool().name).into_owned(),
            arguments: make_visible(arguments.map_or("{}", Raw::as_str)).into_owned(),
            rule: rule.clone(),
            host: context.host.clone().or_else(given_name).unwrap_or_default(),
            project: context.project.display().to_string(),
        };
        let asked = async {
            match ask_in_app(&context.home, &shown).await {
                Some(choice) => Ok(choice),
                None if self.trusts_client() => ask_in_host(&shown, caller).await,
                // Whoever holds the token could answer in the user's place.
                None => Err(Unapproved::NoWayToAsk),
            }
        };
        let why = match tokio::time::timeout(PATIENCE, asked).await.unwrap_or(Err(Unapproved::NoAnswer)) {
            Ok(Choice::Once) => return Ok(()),
            Ok(Choice::Session) => {
                self.approvals.lock().extend(asking);
                return Ok(());
            }
            Ok(Choice::Always) => {
                let (home, catalog) = (context.home.clone(), self.pool.catalog());
                let asking: Vec<_> = asking.into_iter().map(|approval| approval.within(&context)).collect();
                let save = move || catalog.update_trust(&home, |trust| trust.approve(asking));
                if let Ok(Err(error)) = tokio::task::spawn_blocking(save).await {
                    tracing::warn!("the user will be asked again: {error}");
                }
                return Ok(());
            }
            Ok(Choice::Deny) => Unapproved::Declined,
            Err(why) => why,
        };
        Err(Cause::NotApproved { rule, why })
    }
}

/// `None` if there is no app, or it goes away. Dropping the future withdraws the question.
async fn ask_in_app(home: &Home, question: &Question) -> Option<Choice> {
    let hub = usher_link::connect(home, Role::Command, Arc::new(Deaf)).await.ok()?;
    hub.peer.request("askUser", &Object::new().with("question", Raw::of(question)).to_raw()).await.ok()?
}

async fn ask_in_host(question: &Question, caller: &Arc<dyn Client>) -> Result<Choice, Unapproved> {
    // An empty capability means forms; one that names modes must name forms.
    let modes = caller.identity().capabilities.get("elicitation").and_then(|modes| modes.object());
    if !modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none()) {
        return Err(Unapproved::NoWayToAsk);
    }
    let Question { server, tool, arguments, rule, .. } = question;
    let choice = json!({
        "type": "string",
        "title": "Allow",
        "description": "session and always cover this tool with any arguments",
        "enum": ["once", "session", "always", "deny"],
        "default": "once",
    });
    let form = json!({
        "message": format!("Allow {server}/{tool} with these arguments? (rule `{rule}`)\n{arguments}"),
        "requestedSchema": {"type": "object", "properties": {"allow": choice}},
    });
    let answer = Arc::clone(caller).ask(server, "elicitation/create".to_owned(), Some(form.into())).await;
    let answer = answer.map_err(|_| Unapproved::NoAnswer)?.object().unwrap_or_default();
    Ok(match (answer.text("action").as_deref(), answer.object("content").remove("allow")) {
        (Some("accept"), None) => Choice::Once,
        (Some("accept"), Some(choice)) => choice.decode().unwrap_or(Choice::Deny),
        _ => Choice::Deny,
    })
}
