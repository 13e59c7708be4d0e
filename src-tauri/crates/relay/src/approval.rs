//! Asks the user about a call: in the app if it is running, and otherwise through the host.

use std::sync::Arc;

use usher_catalog::placement::Placement;
use usher_catalog::trust::{Approval, Trust};
use usher_downstream::{Client, NEEDS_PERSON, Unanswered, ask_user, make_visible};
use usher_link::approval::{Choice, Question};
use usher_wire::Raw;

use crate::call::{Target, Way};
use crate::call_error::{Cause, Unapproved};
use crate::relay::Relay;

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
        let host_asks = || target.way == Way::OwnName && self.pool.context().token().is_none();
        let asked = placement.question(&tool.name).filter(|_| !host_asks());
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
            connects: false,
        };
        let why = match ask_user(&context.home, &shown, self.trusts_client().then_some(caller)).await {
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
            Err(Unanswered::Silence) => Unapproved::NoAnswer,
            Err(Unanswered::NoWayToAsk) => Unapproved::NoWayToAsk,
        };
        Err(Cause::NotApproved { rule, why })
    }
}
