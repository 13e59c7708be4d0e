//! One life of a server, from its start to its end. One task owns it throughout.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use usher_wire::Message;
use usher_wire::protocol::Era;

use crate::confinement::Attempt;
use crate::connection::Connection;
use crate::handshake::handshake;
use crate::inbox::Inbox;
use crate::listing::Lists;
use crate::live::Live;
use crate::patience::within;
use crate::redaction::redact;
use crate::transport::{self, Transport};
use crate::{Client, Failure, FailureKind, Server, built_in, footprint};

/// How long a start waits for the process that it replaces, which may hold a port or a lock.
const HANDOVER: Duration = Duration::from_secs(3);
/// How long a start waits for the host to answer what the server asked at once, usually its roots.
const OPENING_QUESTIONS: Duration = Duration::from_secs(5);
/// Nothing says when a server has applied those answers. Connected directly, it has until the user types.
const SETTLING: Duration = Duration::from_millis(100);
/// The least time between two reads of the lists, however often changes are announced.
const REFRESH_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) enum Phase {
    Starting,
    /// The tools are known and requests can be sent. The flag says whether all lists are read and saved.
    Running(Arc<Live>, bool),
    /// When, why, and how many runs in a row have now failed.
    Ended(Instant, Failure, u32),
}

pub(crate) struct Run {
    pub phase: watch::Sender<Phase>,
    pub stop: CancellationToken,
    /// Cancelled when the process is gone.
    pub gone: CancellationToken,
    /// How many runs in a row failed just before this one.
    failures_before: u32,
}

impl Run {
    /// Starts the server after `delay`, and once `predecessor` is gone.
    pub fn spawn(
        server: &Arc<Server>,
        starter: Arc<dyn Client>,
        failures_before: u32,
        delay: Duration,
        predecessor: Option<CancellationToken>,
    ) -> Arc<Self> {
        let supervisor = &server.supervisor;
        let phase = watch::Sender::new(Phase::Starting);
        let stop = supervisor.stopping.child_token();
        let run = Arc::new(Self { phase, stop, gone: CancellationToken::new(), failures_before });
        let (own, server) = (Arc::clone(&run), Arc::clone(server));
        supervisor.tasks.spawn(async move {
            let _gone = own.gone.clone().drop_guard();
            let (inbox, answers) = Inbox::new(
                server.entry().name(),
                Arc::clone(&starter),
                server.supervisor.app.redactor.clone(),
            );
            let mut transport = None;
            let live = async {
                if !delay.is_zero() {
                    sleep(delay).await;
                }
                if let Some(predecessor) = predecessor {
                    let _ = timeout(HANDOVER, predecessor.cancelled()).await;
                }
                own.live(&server, starter, &inbox, answers, &mut transport).await
            };
            let failure = match own.stop.run_until_cancelled(live).await {
                Some(Ok(())) | None => Failure::outcome_unknown("was stopped."),
                Some(Err(failure)) => server.redacted(failure),
            };
            inbox.close(failure.clone());
            let (when, failure, count) =
                own.failure().unwrap_or((Instant::now(), failure, failures_before + 1));
            if inbox.is_resting() {
                own.stop.cancel();
            }
            if !own.stop.is_cancelled() {
                tracing::warn!("Server \"{}\" {failure}", server.entry().name());
            }
            own.phase.send_replace(Phase::Ended(when, failure.before_sending(), count));
            server.supervisor.activity.notify_one();
            if let Some(transport) = transport {
                transport.close().await;
            }
        });
        run
    }

    /// When and why it ended, and how many runs in a row have failed; `None` while it goes on.
    pub fn failure(&self) -> Option<(Instant, Failure, u32)> {
        match &*self.phase.borrow() {
            Phase::Starting => None,
            // The link closes a moment before the phase says so.
            Phase::Running(live, _) => live.connection.inbox.closure().map(|(when, failure)| {
                (when, failure, if live.was_healthy(when) { 1 } else { self.failures_before + 1 })
            }),
            Phase::Ended(when, failure, count) => Some((*when, failure.clone(), *count)),
        }
    }

    /// Runs until the link closes. `opened` gets the transport, so that it is closed however this ends.
    async fn live(
        &self,
        server: &Server,
        starter: Arc<dyn Client>,
        inbox: &Arc<Inbox>,
        mut answers: mpsc::Receiver<Message>,
        opened: &mut Option<Arc<dyn Transport>>,
    ) -> Result<(), Failure> {
        let entry = server.entry();
        let mut list_redactor = Default::default();
        let transport = match server.built_in.clone() {
            Some(built_in) => {
                Box::new(built_in::Link { built_in, entry: Arc::clone(&entry), inbox: Arc::clone(inbox) })
            }
            None => {
                let launch = crate::resolve(&server.supervisor.app, &entry).await?;
                list_redactor = crate::redaction::list_redactor(&server.supervisor.app, &launch);
                crate::redaction::learn_given(&inbox.given, &server.supervisor.app, &entry, &launch);
                let launch = crate::packages::installed(&server.supervisor.app, &entry, launch).await?;
                transport::open(&server.supervisor, &entry, launch, Arc::clone(inbox)).await?
            }
        };
        let transport: &Arc<dyn Transport> = opened.insert(transport.into());
        let connection = Connection {
            transport: Arc::clone(transport),
            inbox: Arc::clone(inbox),
            era: Era::Legacy,
            list_redactor,
            identity: starter.identity(),
        };
        let serve = async {
            let (patience, launched) = (entry.server.connect_timeout(), Instant::now());
            let started = within(patience, Box::pin(start(server, connection))).await.unwrap_or_else(|| {
                Err(Failure::not_sent(format!(
                    "did not start within {} s. If it needs longer, raise its `connectTimeoutSeconds`.",
                    patience.as_secs_f64()
                ))
                .timed_out(patience, true))
            });
            let live = started.map_err(|mut failure| {
                let stderr = transport.stderr_since(0);
                if let Some(confinement) = transport.confinement() {
                    let attempt = Attempt { confinement, server: entry.name(), mark: 0, arguments: None };
                    failure = attempt.explain_failure(failure, &stderr);
                }
                failure.with_stderr(&stderr)
            })?;
            tracing::info!(server = entry.name(), pid = transport.process_id(), "started");
            server.forget_cached_failure();
            self.phase.send_replace(Phase::Running(Arc::clone(&live), false));
            server.supervisor.activity.notify_one();
            tokio::select! {
                () = self.keep_lists_fresh(server, &live, launched.elapsed()) => Ok(()),
                () = inbox.closed() => Ok(()),
                () = server.idle() => {
                    // At once, so that no request finds a run that is about to end.
                    self.stop.cancel();
                    Ok(())
                }
            }
        };
        let send_answers = async {
            while let Some(answer) = answers.recv().await {
                let _ = transport.send(answer, None);
            }
            Ok(())
        };
        tokio::select! { biased; ended = send_answers => ended, ended = serve => ended }
    }

    async fn keep_lists_fresh(&self, server: &Server, live: &Arc<Live>, start_time: Duration) {
        let _listening = live.listen_for_changes();
        footprint::note(server, start_time, live.connection.transport.process_id()).await;
        let mut lists = Lists::OTHERS;
        loop {
            if let Err(failure) = live.refresh(server, lists).await {
                tracing::warn!("Server \"{}\" {failure}", server.entry().name());
            }
            server.save_manifest().await;
            self.phase.send_replace(Phase::Running(Arc::clone(live), true));
            (lists, ()) = tokio::join!(live.connection.inbox.stale_lists(), sleep(REFRESH_PAUSE));
        }
    }
}

async fn start(server: &Server, mut connection: Connection) -> Result<Arc<Live>, Failure> {
    let mut manifest = handshake(&mut connection).await?;
    manifest.instructions = connection.list_redactor.redact(&manifest.instructions).into_owned();
    manifest.info = redact(&connection.list_redactor, manifest.info.into()).object().unwrap_or_default();
    if let Some(cached) = server.manifest() {
        manifest.prompts.clone_from(&cached.prompts);
        manifest.resources.clone_from(&cached.resources);
        manifest.templates.clone_from(&cached.templates);
    }
    let live = Arc::new(Live::new(connection, manifest));
    live.refresh(server, Lists::TOOLS).await?;
    for uri in server.subscriptions() {
        let _ = live.subscribe(&uri).await;
    }
    if timeout(OPENING_QUESTIONS, live.connection.inbox.questions_answered()).await == Ok(true) {
        sleep(SETTLING).await;
    }
    Ok(live)
}

/// How long to wait before another start, after this many failures in a row.
pub(crate) fn back_off(failures: u32, last: &Failure) -> Duration {
    if failures < 2 || last.kind == FailureKind::NeedsUser {
        return Duration::ZERO;
    }
    (Duration::from_millis(500) * (1 << (failures - 2).min(6))).min(Duration::from_secs(30))
}
