//! One connection to the hub: the handshake, then reports or operations.

use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use usher_downstream::shared::{ATTACH, Seat};
use usher_link::status::REPORT;
use usher_link::{HELLO, Handler, Hello, PROTOCOL, Peer, RETIRE, Role, Stream};
use usher_wire::{Outcome, Raw, code, error};

use super::event::Topic;
use super::fault::Fault;
use super::{Hub, Use, operations};

/// A relay closes its accounts after it has hung up.
const LAST_WRITE_TIME: Duration = Duration::from_secs(1);
const HARD_WORK: Duration = Duration::from_millis(25);

struct Visitor {
    hub: Arc<Hub>,
    number: u64,
    /// Set by a handshake in our protocol.
    admission: Mutex<Option<(Role, Option<Use>)>>,
    seat: Mutex<Option<Arc<Seat>>>,
}

pub(super) async fn serve(hub: Arc<Hub>, number: u64, stream: Stream) {
    let visitor = Arc::new(Visitor {
        hub: Arc::clone(&hub),
        number,
        admission: Mutex::default(),
        seat: Mutex::default(),
    });
    Peer::start(stream, visitor.clone()).closed().await;
    hub.apps.lock().retain(|(app, _)| *app != number);
    hub.app_left();
    if visitor.role() == Some(Role::App) {
        hub.settle_serving();
    }
    drop(visitor);
    if hub.live.lock().forget(number) {
        hub.changed(Topic::Live);
        tokio::time::sleep(LAST_WRITE_TIME).await;
        hub.changed(Topic::Ledger);
    }
}

impl Visitor {
    fn role(&self) -> Option<Role> {
        self.admission.lock().as_ref().map(|(role, _)| *role)
    }

    fn seat(&self, from: &Peer, method: &str, params: &Raw) -> Result<Arc<Seat>, Raw> {
        let mut seat = self.seat.lock();
        if method == ATTACH {
            *seat = Some(self.hub.shared.seat(&self.hub.app, from, params, self.hub.keep_alive())?);
        }
        seat.clone().ok_or_else(|| error(code::INVALID_REQUEST, format!("send `{ATTACH}` first")))
    }

    /// Any version is answered, so that the other end can tell which of the two is out of date.
    fn greet(&self, from: &Peer, params: &Raw) -> Outcome {
        if let (Ok(Hello { protocol: PROTOCOL, role }), None) = (params.decode(), self.role()) {
            *self.admission.lock() = Some((role, (role != Role::Relay).then(|| self.hub.keep_alive())));
            if role == Role::App {
                self.hub.apps.lock().push((self.number, from.clone()));
                self.hub.settle_serving();
            }
        }
        Ok(Raw::of(&self.hub.welcome))
    }
}

impl Handler for Visitor {
    fn request(self: Arc<Self>, from: &Peer, method: String, params: Raw) -> BoxFuture<'static, Outcome> {
        let refuse = |why: String| ready(Err(error(code::INVALID_REQUEST, why))).boxed();
        match self.role() {
            _ if method == HELLO => ready(self.greet(from, &params)).boxed(),
            None => refuse(format!("send `{HELLO}` with protocol {PROTOCOL} first")),
            Some(Role::Relay) => refuse(format!("a relay cannot ask for {method}")),
            Some(Role::Guest) => match self.seat(from, &method, &params) {
                Ok(seat) => seat.request(method, params).boxed(),
                Err(error) => ready(Err(error)).boxed(),
            },
            Some(Role::App | Role::Command) => Box::pin(async move {
                let started = Instant::now();
                let outcome = operations::dispatch(Arc::clone(&self.hub), &method, params).await;
                if started.elapsed() > HARD_WORK {
                    self.hub.worked_hard.notify_one();
                }
                outcome.map_err(|Fault(why)| error(code::INTERNAL, self.hub.app.redactor.redact(&why)))
            }),
        }
    }

    fn notification(&self, method: &str, params: Raw) {
        match (method, self.role()) {
            (RETIRE, _) => self.hub.retired.notify_one(),
            (REPORT, Some(Role::Relay)) => {
                let Ok(report) = params.decode() else { return };
                let topics = self.hub.live.lock().take(self.number, report);
                topics.into_iter().for_each(|topic| self.hub.changed(topic));
            }
            _ => {}
        }
    }
}
