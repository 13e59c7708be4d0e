//! Which method is answered by what.

use std::sync::Arc;

use usher_downstream::Client;
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw, code, error};

use super::Session;
use super::subscriptions::List;
use crate::Mode;
use crate::answer::method_not_found;

/// These act on the link itself, so Usher answers them or nobody does.
const LINK_METHODS: [&str; 7] = [
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
];

impl Session {
    pub(super) async fn dispatch(
        self: &Arc<Self>,
        id: &Raw,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        match method {
            "tools/call" => self.relay.call_and_note(params, caller).await,
            // Boxed, so that the task of each tool call need not have room for all the rest.
            _ => Box::pin(self.dispatch_other(id, method, params, caller)).await,
        }
    }

    async fn dispatch_other(
        self: &Arc<Self>,
        id: &Raw,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        let (relay, identity) = (&self.relay, caller.identity());
        let era = identity.era();
        if let Some(list) = List::read_by(method) {
            if params.get("cursor").is_some_and(|cursor| !cursor.is_null() && cursor.as_str() != r#""""#) {
                return Err(error(code::INVALID_PARAMS, "Invalid cursor: this list comes in one page"));
            }
            return Ok(self.own_result(self.serve_list(list, era).await, era));
        }
        match (method, era) {
            ("initialize", Era::Legacy) | ("server/discover", Era::Modern) => self.handshake(&identity).await,
            ("ping", Era::Legacy) => Ok(Raw::EMPTY_OBJECT),
            ("logging/setLevel", Era::Legacy) => {
                self.tell_running_servers(false);
                Ok(Raw::EMPTY_OBJECT)
            }
            ("resources/subscribe", Era::Legacy) => {
                self.subscribe(&params.text("uri").unwrap_or_default()).await
            }
            ("resources/unsubscribe", Era::Legacy) => {
                self.unsubscribe(&params.text("uri").unwrap_or_default()).await
            }
            ("subscriptions/listen", Era::Modern) => self.listen(id, &params.object("notifications")).await,
            // The hub's own methods begin with `usher/`.
            _ if LINK_METHODS.contains(&method) || method.starts_with("usher/") => {
                Err(method_not_found(method))
            }
            _ if let Mode::Named(asked) = &relay.mode => {
                relay.forward_named(asked, method, params, caller).await
            }
            ("prompts/get", _) => relay.get_prompt(params, caller).await,
            ("completion/complete", _) => relay.complete(params, caller).await,
            ("resources/read", _) => relay.read_skill_or_resource(params, caller).await,
            ("skills/list", _) if relay.serves_skill_resources() => relay.skills_list(&params).await,
            ("skills/get", _) if relay.serves_skill_resources() => relay.skills_get(&params).await,
            ("tasks/list", Era::Legacy) if relay.mode == Mode::Direct => {
                relay.list_tasks(params, caller).await
            }
            ("tasks/get" | "tasks/cancel", _)
            | ("tasks/result", Era::Legacy)
            | ("tasks/update", Era::Modern)
                if relay.mode == Mode::Direct =>
            {
                relay.task_request(method, params, caller).await
            }
            _ => Err(method_not_found(method)),
        }
    }
}
