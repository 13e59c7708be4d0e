//! Which method is answered by what.

use std::sync::Arc;

use serde_json::json;
use usher_downstream::Client;
use usher_wire::protocol::{self, Era, Identity, meta};
use usher_wire::{Object, Outcome, Raw, code, error};

use super::Session;
use super::identify::{DIRECT_EXTENSIONS, carries, supported_versions};
use super::subscriptions::List;
use crate::Mode;

impl Session {
    pub(super) async fn dispatch(
        self: &Arc<Self>,
        id: &Raw,
        method: &str,
        params: Object,
        caller: &Arc<dyn Client>,
    ) -> Outcome {
        match method {
            "tools/call" => self.relay.call_tool(params, caller).await,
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
            return Ok(own_result(self.serve_list(list, era).await, era));
        }
        match (method, era) {
            ("initialize", Era::Legacy) | ("server/discover", Era::Modern) => Ok(self.handshake(&identity)),
            ("ping", Era::Legacy) => Ok(Raw::EMPTY_OBJECT),
            ("logging/setLevel", Era::Legacy) => {
                self.tell_running_servers(false);
                Ok(Raw::EMPTY_OBJECT)
            }
            ("prompts/get", _) => relay.get_prompt(params, caller).await,
            ("completion/complete", _) => relay.complete(params, caller).await,
            ("resources/read", _) => relay.read_skill_or_resource(params, caller).await,
            ("skills/list", _) if relay.serves_skill_resources() => relay.skills_list(&params).await,
            ("skills/get", _) if relay.serves_skill_resources() => relay.skills_get(&params).await,
            ("resources/subscribe", Era::Legacy) => {
                self.subscribe(&params.text("uri").unwrap_or_default()).await
            }
            ("resources/unsubscribe", Era::Legacy) => {
                self.unsubscribe(&params.text("uri").unwrap_or_default()).await
            }
            ("subscriptions/listen", Era::Modern) => self.listen(id, &params.object("notifications")).await,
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
            _ => Err(error(code::METHOD_NOT_FOUND, format!("Method not found: {method}"))),
        }
    }

    /// Everything is offered whatever the servers have today, since the catalog can change later.
    fn handshake(&self, identity: &Identity) -> Raw {
        let era = identity.era();
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"subscribe": true, "listChanged": true},
            "completions": {},
            "logging": {},
        });
        if self.relay.mode == Mode::Direct {
            let extensions = DIRECT_EXTENSIONS.into_iter().filter(|extension| carries(extension, era));
            capabilities["extensions"] = extensions.map(|extension| (extension, json!({}))).collect();
            if era == Era::Legacy {
                capabilities["tasks"] =
                    json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
            }
        }
        if self.relay.serves_skill_resources() {
            capabilities["extensions"][crate::skills::EXTENSION] = json!({});
        }
        let mut result = match era {
            Era::Legacy => Object::new()
                .with("protocolVersion", identity.version)
                .with("serverInfo", protocol::implementation()),
            Era::Modern => Object::new().with("supportedVersions", Raw::of(&supported_versions())),
        };
        result.set("capabilities", capabilities);
        let instructions = self.relay.instructions();
        if !instructions.is_empty() {
            result.set("instructions", instructions.as_str());
        }
        own_result(result, era)
    }
}

fn own_result(result: Object, era: Era) -> Raw {
    match era {
        Era::Legacy => result.into(),
        Era::Modern => {
            result.with("_meta", Object::new().with(meta::SERVER_INFO, protocol::implementation())).into()
        }
    }
}
