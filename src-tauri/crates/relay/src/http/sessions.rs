//! The open sessions. Each belongs to one token, and has servers, approvals and kept results of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_application::App;
use usher_catalog::placement::PlacementReader;
use usher_downstream::Supervisor;

use super::headers::MirroredTools;
use super::reply::{Refusal, Streams};
use super::tokens::Holder;
use crate::memo::Memo;
use crate::session::Session;
use crate::session::exchanges::Exchanges;
use crate::{Clues, Mode, Options, Relay, Services};

const MAX_FOR_TOKEN: usize = 256;
const MAX_IN_ALL: usize = 1024;
/// A session with no request and no open stream ends after this long. Few clients say that they are leaving.
const IDLE_TIME: Duration = Duration::from_secs(3600);
/// One that kept a stream open and has let it go has most likely left.
const DESERTED_TIME: Duration = Duration::from_secs(300);
/// At a limit, one that has been idle for this long makes room.
const SPARE_TIME: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Opened by `initialize`, with this id.
    Legacy(String),
    /// For the stateless clients that tell us the same of themselves, as a digest.
    Stateless(String),
    /// One connection of the bridge, with a random name.
    Bridge(String),
}

/// With its token's hash, so that an id is of no use with another token.
type Key = (String, Kind);

pub(super) struct Sessions {
    app: App,
    services: Arc<Services>,
    placements: Option<PlacementReader>,
    open: Mutex<HashMap<Key, Arc<OpenSession>>>,
    pub tasks: TaskTracker,
}

pub(super) struct OpenSession {
    pub session: Arc<Session>,
    /// Only an older client can have them.
    pub streams: Option<Streams>,
    pub mirrored: Memo<MirroredTools>,
    pub ending: CancellationToken,
    activity: Mutex<Activity>,
}

struct Activity {
    uses: usize,
    last_used: Instant,
    has_listened: bool,
}

/// Keeps a session from counting as idle.
pub(super) struct Use(pub Arc<OpenSession>);

impl Use {
    fn of(open: &Arc<OpenSession>) -> Self {
        open.activity.lock().uses += 1;
        Self(Arc::clone(open))
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        let mut activity = self.0.activity.lock();
        (activity.uses, activity.last_used) = (activity.uses - 1, Instant::now());
    }
}

impl OpenSession {
    pub fn note_listening(&self) {
        self.activity.lock().has_listened = true;
    }

    fn idle_time(&self) -> Duration {
        let activity = self.activity.lock();
        if activity.uses == 0 { activity.last_used.elapsed() } else { Duration::ZERO }
    }

    async fn until_over(&self) {
        let expired = async {
            while self.idle_time() < if self.activity.lock().has_listened { DESERTED_TIME } else { IDLE_TIME }
            {
                sleep(SPARE_TIME).await;
            }
            self.ending.cancel();
        };
        self.ending.run_until_cancelled(expired).await;
    }
}

impl Sessions {
    pub fn new(app: App, services: Arc<Services>, placements: Option<PlacementReader>) -> Arc<Self> {
        Arc::new(Self { app, services, placements, open: Mutex::default(), tasks: TaskTracker::new() })
    }

    pub fn find(&self, holder: &Holder, kind: &Kind) -> Option<Use> {
        let open = self.open.lock();
        let found = open.get(&(holder.token.hash.clone(), kind.clone()));
        found.filter(|open| !open.ending.is_cancelled()).map(Use::of)
    }

    /// Opens a session whose requests come over HTTP, and keeps it until it is ended or idle.
    pub fn start(self: &Arc<Self>, holder: &Holder, kind: Kind, mode: Mode) -> Result<Use, Refusal> {
        let used = self.open(holder, kind, mode)?;
        let (sessions, open) = (Arc::clone(self), Arc::clone(&used.0));
        self.tasks.spawn(async move {
            open.session.run(open.until_over()).await;
            sessions.close(&open);
        });
        Ok(used)
    }

    /// The caller runs the session, and then [closes](Self::close) it.
    pub fn open(&self, holder: &Holder, kind: Kind, mode: Mode) -> Result<Use, Refusal> {
        if holder.revoked.is_cancelled() {
            return Err(Refusal::unauthorized("This token has just been removed, or Usher is stopping."));
        }
        self.make_room(holder)?;
        let mut app = self.app.clone();
        app.context = app.context.for_token(&holder.token);
        let options = Options { mode, placements: self.placements.clone(), ..Options::default() };
        let relay = Relay::open(Arc::clone(&self.services), Supervisor::new(&app), options);
        // The same words whether or not there is such a server.
        if let (Mode::Named(name), None) = (&relay.mode, relay.named_server()) {
            let why = format!(
                "This token reaches no server named \"{name}\". `usher token list` shows its servers."
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, why));
        }
        let streams = matches!(kind, Kind::Legacy(_)).then(Streams::new);
        let exchanges = match kind {
            Kind::Bridge(_) => None,
            _ => Some(Exchanges::new(streams.as_ref().map(Streams::general))),
        };
        let open = Arc::new(OpenSession {
            session: Session::new(relay.recording(None), Clues::default(), exchanges),
            streams,
            mirrored: Memo::default(),
            ending: holder.revoked.child_token(),
            activity: Mutex::new(Activity { uses: 0, last_used: Instant::now(), has_listened: false }),
        });
        self.open.lock().insert((holder.token.hash.clone(), kind), Arc::clone(&open));
        Ok(Use::of(&open))
    }

    pub fn close(&self, ended: &Arc<OpenSession>) {
        ended.session.release();
        self.open.lock().retain(|_, open| !Arc::ptr_eq(open, ended));
    }

    /// A token makes room only among its own sessions, so that it cannot end another's.
    fn make_room(&self, holder: &Holder) -> Result<(), Refusal> {
        let open = self.open.lock();
        let live = || open.iter().filter(|(_, open)| !open.ending.is_cancelled());
        let own = || live().filter(|((hash, _), _)| *hash == holder.token.hash).map(|(_, open)| open);
        if own().count() < MAX_FOR_TOKEN && live().count() < MAX_IN_ALL {
            return Ok(());
        }
        let spare = own().max_by_key(|open| open.idle_time()).filter(|open| open.idle_time() >= SPARE_TIME);
        spare.map(|spare| spare.ending.cancel()).ok_or_else(|| {
            let why = format!(
                "Too many sessions are open: the limit is {MAX_FOR_TOKEN} for a token and {MAX_IN_ALL} in all. End one, \
                 or try again in a minute."
            );
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, why)
        })
    }

    pub async fn all_ended(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
