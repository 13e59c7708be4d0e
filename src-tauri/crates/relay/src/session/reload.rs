//! Keeps a session in step with its catalog, the pause switches and its host's own files.
//!
//! A request first compares the files' stamps, so a pause or a rule that was saved before it always holds.
//! Between requests, changes are noticed only in order to tell the host. A host runs dozens of named entries
//! and Linux allows a user 128 watchers, so those look every few seconds and take none.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;
use usher_catalog::edit::SAVE_TIME;
use usher_catalog::{Catalog, Stamps};
use usher_downstream::Client;
use usher_wire::Object;

use super::Session;
use crate::Relay;

const POLL: Duration = Duration::from_secs(2);

/// The files as they were when they were last read.
pub(super) struct Freshness {
    own: Mutex<Stamps>,
    host: Mutex<Stamps>,
    /// Held while they are read again, so that no request overtakes a change.
    reloading: tokio::sync::Mutex<()>,
}

impl Freshness {
    pub fn of(relay: &Relay) -> Self {
        let freshness = Self { own: Mutex::default(), host: Mutex::default(), reloading: Default::default() };
        freshness.mark_read(relay, relay.opened);
        freshness
    }

    fn mark_read(&self, relay: &Relay, began: SystemTime) {
        self.own.lock().renew(relay.pool.catalog().stamps(&relay.pool.context(), began));
        self.mark_host_read(relay, began);
    }

    pub fn mark_host_read(&self, relay: &Relay, began: SystemTime) {
        self.host.lock().renew(Stamps::after_reading(relay.host_view().files.clone(), began));
    }

    fn is_stale(&self) -> bool {
        self.own.lock().have_changed() || self.host.lock().have_changed()
    }
}

impl Session {
    /// Takes up whatever was saved before this request was sent.
    pub(super) async fn catch_up(self: &Arc<Self>, method: &str, params: &Object) {
        // The host has judged such a call by its own rules.
        let is_by_own_name = method == "tools/call"
            && self.relay.is_named()
            && !params.text("name").is_some_and(|name| name.starts_with("route"));
        let is_stale = match method {
            "initialize" | "server/discover" | "ping" => false,
            _ if is_by_own_name => self.freshness.own.lock().have_changed(),
            _ => self.freshness.is_stale(),
        };
        if is_stale {
            // A task, so that a cancelled request does not leave the work half done.
            let session = Arc::clone(self);
            let _ = tokio::spawn(async move { session.reload(false).await }).await;
        }
    }

    pub(super) async fn follow_files(self: &Arc<Self>) {
        let context = self.relay.pool.context();
        self.report(&Catalog::default(), &self.relay.pool.catalog());
        if self.relay.is_named() {
            return self.poll(vec![context.home.hub_address()]).await;
        }
        let watching = async {
            let mut files = context.catalog_files();
            files.push(context.home.hub_address());
            let mut watch = self.relay.services.watch(files);
            loop {
                watch.changed().await;
                self.hub_changed.notify_one();
                self.reload(true).await;
            }
        };
        if self.relay.placement_reader.is_some() {
            tokio::join!(watching, self.poll(Vec::new()));
        } else {
            watching.await;
        }
    }

    async fn poll(self: &Arc<Self>, hub_address: Vec<PathBuf>) {
        loop {
            let hub = Stamps::after_reading(hub_address.clone(), SystemTime::now());
            self.hub_changed.notify_one();
            while !hub.have_changed() {
                sleep(POLL).await;
                self.reload(false).await;
            }
            sleep(SAVE_TIME).await;
        }
    }

    /// Reads the files again if their stamps have changed, or in any case if `is_forced`.
    async fn reload(self: &Arc<Self>, is_forced: bool) {
        let _reloading = self.freshness.reloading.lock().await;
        if !is_forced && !self.freshness.is_stale() {
            return;
        }
        let pool = &self.relay.pool;
        let last = pool.catalog();
        let read = || (SystemTime::now(), last.reload(&pool.context()));
        let (mut began, mut next) = read();
        // A good edit or a pause applies at once; what looks bad may be a save that is half done.
        if next.files.len() < last.files.len() || new_problems(&last, &next).next().is_some() {
            sleep(SAVE_TIME).await;
            (began, next) = read();
        }
        self.report(&last, &next);
        let is_reload = next.switches.reloads != last.switches.reloads;
        self.relay.take_up(pool.context(), next);
        self.freshness.mark_read(&self.relay, began);
        self.has_freed.notify_one();
        if self.must_now_locate() {
            self.locate_project();
        } else {
            self.index_missing(is_reload);
        }
    }

    /// Each of a host's named entries would say the same, so only a shared relay does. A token is told nothing,
    /// since a problem may name any server.
    fn report(&self, last: &Catalog, next: &Catalog) {
        if self.relay.is_named() || self.relay.pool.context().token().is_some() {
            return;
        }
        for problem in new_problems(last, next) {
            tracing::error!("{problem}");
            if self.has_begun.load(Ordering::Relaxed) {
                let params = json!({"level": "error", "logger": "usher", "data": problem});
                self.host.notify("", "notifications/message", Some(params.into()));
            }
        }
    }
}

fn new_problems<'a>(last: &'a Catalog, next: &'a Catalog) -> impl Iterator<Item = &'a String> {
    next.problems.iter().filter(|problem| !last.problems.contains(problem))
}
