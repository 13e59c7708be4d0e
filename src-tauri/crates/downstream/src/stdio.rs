//! A server that is a program on this machine.

pub(crate) mod locate;
pub(crate) mod once;
pub(crate) mod stderr;
#[cfg_attr(unix, path = "stdio/tree_unix.rs")]
#[cfg_attr(windows, path = "stdio/tree_windows.rs")]
mod tree;

use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse};
use tokio::process::{ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use usher_catalog::{Entry, Process};
use usher_sandbox::Confinement;
use usher_wire::protocol::Era;
use usher_wire::{LineReader, Message, Outbox, ReadError};

use self::stderr::Stderr;
use self::tree::Tree;
use crate::inbox::{Inbox, request_id};
use crate::transport::Transport;
use crate::{Failure, Supervisor, Tool, confinement};

/// How long a server gets to exit after its input closes, and again after it is told to.
const GRACE: Duration = Duration::from_secs(1);
/// How long the last output of a server that has exited is waited for. A child of its own may hold
/// the pipes open for ever.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// With this much unread, a server gets no more requests.
const MAX_BACKLOG: usize = 64 << 20;

pub(crate) struct StdioTransport {
    outbox: Outbox,
    stderr: Arc<Stderr>,
    process_id: Option<u32>,
    confinement: Option<Arc<Confinement>>,
    stop: CancellationToken,
    gone: CancellationToken,
}

pub(crate) async fn open(
    supervisor: &Supervisor,
    entry: &Entry,
    mut process: Process,
    inbox: Arc<Inbox>,
) -> Result<StdioTransport, Failure> {
    let cannot_start = |cause: String| Failure::needs_user(format!("cannot start: {cause}"));
    let (app, name) = (&supervisor.app, entry.name());
    if !process.cwd.is_dir() {
        let folder = process.cwd.display();
        return Err(cannot_start(format!(
            "its folder {folder} does not exist. Create it, or change `workingDirectory`."
        )));
    }
    let program = locate::program(app, &mut process).await.map_err(cannot_start)?;
    let (mut command, prepared) = match &process.sandbox {
        Some(bounds) => {
            let prepared = confinement::prepare(supervisor, entry, (&program, &process, bounds), &inbox);
            prepared.map(|(command, prepared)| (command, Some(prepared))).map_err(cannot_start)?
        }
        None => {
            let mut command = Command::new(&program);
            command.args(&process.args).env_clear().envs(process.env.iter()).current_dir(&process.cwd);
            (command, None)
        }
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (tree, pipes) = Tree::spawn(command).map_err(|cause| {
        let place = if prepared.is_some() { " in its sandbox" } else { "" };
        cannot_start(format!(
            "{} would not run{place}: {cause}. Try the command in a terminal.",
            program.display()
        ))
    })?;
    let confinement =
        match prepared.map(|prepared| prepared.started(tree.id().unwrap_or_default())).transpose() {
            Ok(confinement) => confinement.map(Arc::new),
            Err(cause) => {
                tree.kill().await;
                return Err(cannot_start(format!("its sandbox could not be watched: {cause}.")));
            }
        };
    let transport = StdioTransport {
        outbox: Outbox::default(),
        stderr: Arc::new(Stderr::new(name, app.redactor.clone())),
        process_id: tree.id(),
        confinement: confinement.clone(),
        stop: CancellationToken::new(),
        gone: CancellationToken::new(),
    };
    let writer = AbortOnDropHandle::new(tokio::spawn(transport.outbox.clone().write_to(pipes.stdin)));
    let owner = Owner {
        tree,
        stdout: task(read(pipes.stdout, Arc::clone(&inbox), Arc::clone(&transport.stderr))),
        stderr: task(Arc::clone(&transport.stderr).drain(pipes.stderr)),
        inbox,
    };
    let (stop, gone) = (transport.stop.clone(), transport.gone.clone().drop_guard());
    tokio::spawn(async move {
        owner.run(stop, writer).await;
        confinement.inspect(|confinement| confinement.end());
        drop(gone);
    });
    Ok(transport)
}

/// The standard streams of a process just started.
struct Pipes {
    stdin: tokio::process::ChildStdin,
    stdout: ChildStdout,
    stderr: tokio::process::ChildStderr,
}

impl Pipes {
    fn take(child: &mut dyn process_wrap::tokio::ChildWrapper) -> std::io::Result<Self> {
        match (child.stdin().take(), child.stdout().take(), child.stderr().take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok(Self { stdin, stdout, stderr }),
            _ => Err(std::io::Error::other("its pipes were not opened")),
        }
    }
}

type Reader = Fuse<AbortOnDropHandle<()>>;

fn task(reader: impl Future<Output = ()> + Send + 'static) -> Reader {
    AbortOnDropHandle::new(tokio::spawn(reader)).fuse()
}

/// The one task that owns a server's processes.
struct Owner {
    tree: Tree,
    stdout: Reader,
    stderr: Reader,
    inbox: Arc<Inbox>,
}

impl Owner {
    async fn run(mut self, stop: CancellationToken, writer: impl Sized) {
        tokio::select! {
            () = stop.cancelled() => drop(timeout(GRACE, self.tree.wait()).await),
            status = self.tree.wait() => self.report(status.ok()).await,
            _ = &mut self.stdout => {
                let status = timeout(GRACE, self.tree.wait()).await;
                self.report(status.ok().and_then(Result::ok)).await;
            }
        }
        drop(writer);
        self.tree.terminate();
        let _ = timeout(GRACE, self.pipes_closed()).await;
        self.tree.kill().await;
    }

    /// The pipes close when the last process that holds them has exited.
    async fn pipes_closed(&mut self) {
        for reader in [&mut self.stdout, &mut self.stderr] {
            if !futures_util::future::FusedFuture::is_terminated(reader) {
                let _ = reader.await;
            }
        }
    }

    async fn report(&mut self, status: Option<ExitStatus>) {
        let _ = timeout(LAST_WORDS, self.pipes_closed()).await;
        let how = status.map_or("closed its output.".to_owned(), |status| format!("exited ({status})."));
        self.inbox.close(Failure::outcome_unknown(how).because(usher_ledger::Cause::Exit));
    }
}

async fn read(stdout: ChildStdout, inbox: Arc<Inbox>, stderr: Arc<Stderr>) {
    let mut lines = LineReader::new(stdout);
    loop {
        let line = match lines.next().await {
            Ok(Some(line)) => line,
            Ok(None) | Err(ReadError::Io(_)) => return,
            // Nothing says which request it answered, so all of them fail.
            Err(error @ ReadError::TooLong) => {
                return inbox.close(Failure::outcome_unknown(format!("was stopped: {error}.")));
            }
        };
        for message in Message::parse(line.clone()) {
            match message {
                Ok(message) => {
                    // If it cannot be tied to a request, it may still explain a timeout.
                    if matches!(&message, Message::Response { id, outcome: Err(_) } if id.is_null()) {
                        stderr.record(&line);
                    }
                    inbox.deliver(message, None).await;
                }
                Err(malformed) => match malformed.id.as_ref().and_then(request_id) {
                    Some(id) => inbox
                        .fail(id, Failure::outcome_unknown(format!("sent a broken answer: {malformed}."))),
                    // A banner or a log line. If the server then fails, it may say why.
                    None => {
                        stderr.record(&line);
                        break;
                    }
                },
            }
        }
    }
}

impl Transport for StdioTransport {
    /// Every older server takes `initialize`, while some exit or fall silent on `server/discover`.
    fn opens_with(&self) -> Era {
        Era::Legacy
    }

    fn send(&self, message: Message, _: Option<&Tool>) -> Result<(), Failure> {
        if self.outbox.backlog() > MAX_BACKLOG {
            return Err(Failure::not_sent("has stopped reading its input. `usher reload` restarts it."));
        }
        self.outbox.send(&message);
        Ok(())
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.outbox.close();
        self.stop.cancel();
        self.gone.cancelled().boxed()
    }

    fn process_id(&self) -> Option<u32> {
        self.process_id
    }

    fn confinement(&self) -> Option<&Confinement> {
        self.confinement.as_deref()
    }

    fn stderr_mark(&self) -> u64 {
        self.stderr.mark()
    }

    fn stderr_since(&self, mark: u64) -> String {
        self.stderr.since(mark)
    }
}
