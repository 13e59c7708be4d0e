//! Tells the host when a list or a resource changes. A legacy host hears of every list; a modern one
//! opens `subscriptions/listen` for what it wants.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use usher_downstream::{Client, FailureKind, Status};
use usher_wire::protocol::{Era, meta};
use usher_wire::{Message, Object, Outcome, Raw};

use super::Session;
use super::host::Host;
use crate::resources::{Located, with_alias};

/// Changes come in bursts, as when several servers are indexed.
const BURST: Duration = Duration::from_millis(50);
const RENEWAL_PAUSE: Duration = Duration::from_secs(1);
/// How many tasks' progress is followed at once.
const MAX_TASKS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub fn read_by(method: &str) -> Option<Self> {
        match method {
            "tools/list" => Some(Self::Tools),
            "prompts/list" => Some(Self::Prompts),
            "resources/list" => Some(Self::Resources),
            "resources/templates/list" => Some(Self::Templates),
            _ => None,
        }
    }

    /// What the protocol calls it in notifications.
    fn topic(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }
}

/// Each list as the host last got it. A list that it has not read needs no announcing.
pub(super) type Served = HashMap<List, Raw>;

#[derive(Default)]
pub(super) struct Subscriptions {
    /// The lists that each open `subscriptions/listen` wants to hear of.
    listeners: HashMap<Raw, Object>,
    resources: Vec<Followed>,
    task_tokens: VecDeque<Raw>,
}

struct Followed {
    /// The `subscriptions/listen` that asked; none for a legacy host.
    listener: Option<Raw>,
    resource: Located,
}

impl Subscriptions {
    /// Forgets the subscriptions that `is_over`, and gives the resources that nobody follows any more.
    fn end(&mut self, is_over: impl Fn(&Followed) -> bool) -> Vec<Located> {
        let ended: Vec<_> = self.resources.extract_if(.., |followed| is_over(followed)).collect();
        let is_wanted = |ended: &Located| self.resources.iter().any(|other| is_same(&other.resource, ended));
        ended.into_iter().map(|followed| followed.resource).filter(|resource| !is_wanted(resource)).collect()
    }
}

fn is_same(a: &Located, b: &Located) -> bool {
    a.uri == b.uri && a.server == b.server
}

/// Ends a `subscriptions/listen` when its request is cancelled.
struct Listening(Arc<Session>, Raw);

impl Drop for Listening {
    fn drop(&mut self) {
        let mut subscriptions = self.0.host.subscriptions.lock();
        subscriptions.listeners.remove(&self.1);
        for resource in subscriptions.end(|followed| followed.listener.as_ref() == Some(&self.1)) {
            let session = Arc::clone(&self.0);
            tokio::spawn(async move { session.set_subscribed(&resource, false).await });
        }
    }
}

impl Session {
    pub(super) async fn serve_list(self: &Arc<Self>, list: List, era: Era) -> Object {
        let items = if list == List::Tools {
            self.relay.list_tools(era).await
        } else {
            self.relay.indexing_settled().await;
            self.current(list, era)
        };
        if self.host.may_be_many() {
            // The others must still be told of a change that this client has just read.
            self.served.lock().entry(list).or_insert_with(|| items.clone());
        } else {
            self.served.lock().insert(list, items.clone());
        }
        self.has_freed.notify_one();
        if list == List::Tools {
            self.note_offer();
        }
        Object::new().with(if list == List::Templates { "resourceTemplates" } else { list.topic() }, items)
    }

    fn current(&self, list: List, era: Era) -> Raw {
        match list {
            List::Tools => self.relay.tool_list(era),
            _ if self.relay.is_named() => {
                let Some(offer) = self.relay.named_offer() else { return Raw::array([]) };
                let items = match list {
                    List::Prompts => &offer.manifest.prompts[..],
                    _ if !self.relay.lists_resources_of(&offer) => &[],
                    List::Templates => &offer.manifest.templates,
                    _ => &offer.manifest.resources,
                };
                Raw::array(&items.iter().map(Object::to_raw).collect::<Vec<_>>())
            }
            List::Prompts => self.relay.prompt_list(),
            List::Resources => self.relay.with_skill_index(&self.relay.resources().resources),
            List::Templates => self.relay.resources().templates.clone(),
        }
    }

    /// Announces a list only when it really differs, since some hosts then drop their approvals and
    /// all lose their prompt cache.
    pub(super) async fn announce_changes(self: &Arc<Self>) {
        let mut changes = self.relay.pool.changes();
        while changes.changed().await.is_ok() {
            tokio::time::sleep(BURST).await;
            changes.mark_unchanged();
            // The change may be that a cached manifest turned out to be damaged.
            self.index_missing(false);
            let era = self.host.identity().era();
            let mut topics = Vec::new();
            for (list, served) in self.served.lock().iter_mut() {
                let current = self.current(*list, era);
                if std::mem::replace(served, current.clone()) != current && !topics.contains(&list.topic()) {
                    topics.push(list.topic());
                }
            }
            self.note_offer();
            topics.into_iter().for_each(|topic| self.host.list_changed(topic));
        }
    }

    /// Nothing else would start a server that has ended with subscriptions, and the host would hear no more.
    pub(super) async fn keep_subscriptions(&self) {
        loop {
            self.host.subscribed.notified().await;
            loop {
                tokio::time::sleep(RENEWAL_PAUSE).await;
                if self.host.subscriptions.lock().resources.is_empty() {
                    break;
                }
                for server in
                    self.relay.pool.servers().iter().filter(|server| !server.subscriptions().is_empty())
                {
                    let can_start = match server.status() {
                        Status::Asleep => true,
                        Status::Failed(failure) => failure.kind != FailureKind::NeedsUser,
                        Status::Starting | Status::Running { .. } => false,
                    };
                    let (server, host) = (Arc::clone(server), self.host.clone() as Arc<dyn Client>);
                    if can_start {
                        tokio::spawn(async move { server.wake(&host).await.is_ok() });
                    }
                }
            }
        }
    }

    async fn set_subscribed(&self, resource: &Located, on: bool) -> Outcome {
        let outcome = self.relay.set_subscribed(resource, on, &(self.host.clone() as Arc<dyn Client>)).await;
        self.host.subscribed.notify_one();
        outcome
    }

    pub(super) async fn subscribe(&self, uri: &str) -> Outcome {
        let resource = self.relay.locate(uri).await?;
        let is_this = |followed: &Followed| is_same(&followed.resource, &resource);
        {
            // First, since a server may report a change as soon as it is asked.
            let mut subscriptions = self.host.subscriptions.lock();
            subscriptions.end(is_this);
            subscriptions.resources.push(Followed { listener: None, resource: resource.clone() });
        }
        self.set_subscribed(&resource, true)
            .await
            .inspect_err(|_| drop(self.host.subscriptions.lock().end(is_this)))
    }

    pub(super) async fn unsubscribe(&self, uri: &str) -> Outcome {
        let ended = self
            .host
            .subscriptions
            .lock()
            .end(|Followed { resource, .. }| uri.strip_prefix(&resource.alias) == Some(&resource.uri));
        match ended.first() {
            Some(resource) => self.set_subscribed(resource, false).await,
            None => Ok(Raw::EMPTY_OBJECT),
        }
    }

    /// Stays open until the host cancels it.
    pub(super) async fn listen(self: &Arc<Self>, id: &Raw, wanted: &Object) -> Outcome {
        let id = id.detached();
        let mut granted = Object::new();
        for key in ["toolsListChanged", "promptsListChanged", "resourcesListChanged"] {
            if wanted.get(key).is_some_and(Raw::is_true) {
                granted.set(key, Raw::of(&true));
            }
        }
        // A client with no session may have read its lists before Usher last started.
        for list in [List::Tools, List::Prompts, List::Resources, List::Templates] {
            if self.host.may_be_many() && granted.get(&format!("{}ListChanged", list.topic())).is_some() {
                self.served.lock().entry(list).or_insert_with(|| self.current(list, Era::Modern));
            }
        }
        let (mut uris, mut followed) = (Vec::new(), Vec::new());
        for uri in wanted.get("resourceSubscriptions").and_then(Raw::items).unwrap_or_default() {
            if let Ok(resource) = self.relay.locate(&uri.text().unwrap_or_default()).await
                && self.set_subscribed(&resource, true).await.is_ok()
            {
                followed.push(Followed { listener: Some(id.clone()), resource });
                uris.push(uri);
            }
        }
        if !uris.is_empty() {
            granted.set("resourceSubscriptions", Raw::array(&uris));
        }
        let acknowledgement = Object::new().with("notifications", granted.clone());
        self.host.send_to(Some(&id), "notifications/subscriptions/acknowledged", acknowledgement);
        let _listening = Listening(Arc::clone(self), id.clone());
        {
            let mut subscriptions = self.host.subscriptions.lock();
            subscriptions.listeners.insert(id, granted);
            subscriptions.resources.extend(followed);
        }
        std::future::pending().await
    }
}

fn tagged(params: Object, listener: &Raw) -> Object {
    let members = params.object("_meta").with(meta::SUBSCRIPTION, listener.clone());
    params.with("_meta", members)
}

impl Host {
    fn send_to(&self, listener: Option<&Raw>, method: &str, params: Object) {
        let params = match listener {
            Some(listener) => tagged(params, &self.given_id(listener)),
            None => params,
        };
        self.send(listener, Message::notification(method, (!params.is_empty()).then(|| params.into())));
    }

    fn list_changed(&self, topic: &str) {
        let method = format!("notifications/{topic}/list_changed");
        if self.identity().era() == Era::Legacy {
            self.send_to(None, &method, Object::new());
        }
        for (listener, granted) in &self.subscriptions.lock().listeners {
            if granted.get(&format!("{topic}ListChanged")).is_some() {
                self.send_to(Some(listener), &method, Object::new());
            }
        }
    }

    /// The change may be to a part of the resource that was subscribed to.
    pub(super) fn resource_updated(&self, server: &str, params: &Raw) {
        let uri = params.get("uri").and_then(|uri| uri.text().map(String::from)).unwrap_or_default();
        let mut told = Vec::new();
        for Followed { listener, resource } in &self.subscriptions.lock().resources {
            let is_part = |rest: &str| {
                rest.is_empty() || rest.starts_with(['/', '#', '?']) || resource.uri.ends_with('/')
            };
            if resource.server == server
                && uri.strip_prefix(&resource.uri).is_some_and(is_part)
                && !told.contains(listener)
            {
                let mut params = with_alias(&resource.alias, params).object().unwrap_or_default();
                // It names our subscription at the server, which the host knows nothing of.
                params.remove("_meta");
                self.send_to(listener.as_ref(), "notifications/resources/updated", params);
                told.push(listener.clone());
            }
        }
    }

    pub(super) fn listeners(&self) -> usize {
        self.subscriptions.lock().listeners.len()
    }

    /// A result tells the host that a subscription ended on purpose.
    pub(super) fn end_subscriptions(&self) {
        for (id, _) in self.subscriptions.lock().listeners.drain() {
            let result = tagged(Object::new().with("resultType", "complete"), &self.given_id(&id));
            self.respond(id, Ok(result.into()), "");
        }
    }

    pub(super) fn follow_task(&self, progress_token: Raw) {
        let tokens = &mut self.subscriptions.lock().task_tokens;
        tokens.truncate(MAX_TASKS - 1);
        tokens.push_front(progress_token);
    }

    pub(super) fn follows_task(&self, progress: &Raw) -> bool {
        let token = progress.get(meta::PROGRESS_TOKEN).unwrap_or(Raw::NULL);
        self.subscriptions.lock().task_tokens.iter().any(|followed| followed.means(&token))
    }
}
