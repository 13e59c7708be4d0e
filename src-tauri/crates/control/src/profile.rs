//! What a catalog or a host's config costs with Usher and without it. Writes nothing.

mod hosts;
mod source;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::Catalog;
use usher_downstream::{Client, Supervisor, Unattended};
use usher_home::files;
pub use usher_ledger::Tokenizer;
pub use usher_ledger::profile::{Profile, Replay};
use usher_ledger::profile::{TraceError, parse_trace};
use usher_ledger::trace::Turn;
use usher_relay::{Mode, Relay};

use self::hosts::Measured;
pub use self::hosts::{HostProfile, of_connected_host};
pub use self::source::Source;

/// Of the JSON form of a [`Report`].
const VERSION: u32 = 1;
const TRACE_LIMIT_MIB: u64 = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("found no catalog and no host config in {}. Name one with --config or --host-config", .0.display())]
    NothingFound(PathBuf),
    #[error("{} has no enabled server to measure", .0.display())]
    NoServers(PathBuf),
    #[error("{0}")]
    Catalog(String),
    #[error("{} does not exist. Check the path", .0.display())]
    NoTrace(PathBuf),
    #[error("cannot replay {}: {cause}. `usher serve --trace-out FILE` records a trace", path.display())]
    Trace { path: PathBuf, cause: TraceError },
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Host(#[from] usher_hosts::Error),
}

/// A server that is left out of the figures.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Unmeasured {
    pub name: String,
    /// Completes "Server X …".
    pub problem: String,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub source: PathBuf,
    #[serde(flatten)]
    pub profile: Profile,
    /// Empty for a profile of one file.
    pub hosts: Vec<HostProfile>,
    pub unmeasured: Vec<Unmeasured>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct HostsProfile {
    pub hosts: Vec<HostProfile>,
    pub unmeasured: Vec<Unmeasured>,
}

/// The user's hosts, without any server that a project's file has brought.
pub async fn measure_hosts(app: &App) -> Result<HostsProfile, Error> {
    let context = app.context.clone();
    let source = usher_downstream::blocking(move || Source::of_hosts(&context)).await?;
    let Report { hosts, unmeasured, .. } =
        measure(app, source.without_unaccepted(), Tokenizer::default(), None).await;
    Ok(HostsProfile { hosts, unmeasured })
}

pub fn read_trace(path: &Path) -> Result<Vec<Turn>, Error> {
    let bytes = files::read(path, TRACE_LIMIT_MIB)?.ok_or_else(|| Error::NoTrace(path.to_owned()))?;
    parse_trace(&files::decode(path, &bytes)?).map_err(|cause| Error::Trace { path: path.to_owned(), cause })
}

/// Starts each of the source's servers once, so the user must first have agreed to [`Source::unaccepted`].
pub async fn measure(app: &App, source: Source, tokenizer: Tokenizer, trace: Option<&[Turn]>) -> Report {
    // A server that fails may repeat a token that its host's file gave it.
    for entry in &source.catalog.entries {
        let written = usher_hosts::take_secrets(&mut entry.server.clone(), &[]);
        written.iter().for_each(|(_, value)| app.redactor.add(value.expose()));
    }
    let trial = Supervisor::ephemeral(app);
    let client: Arc<dyn Client> = Unattended::new(&app.context);
    let relay = Relay::over(Arc::clone(&trial), source.catalog, Mode::Meta);
    let (pool, servers) = (relay.pool(), relay.pool().servers());
    let results = join_all(servers.iter().map(|server| pool.index(server, &client))).await;

    let mut unmeasured = source.unreadable;
    let (mut entries, mut facts) = (Vec::new(), HashMap::new());
    for (server, result) in servers.iter().zip(results).filter(|(server, _)| !server.is_built_in()) {
        match result {
            Ok(manifest) => {
                facts.insert(server.entry().name().to_owned(), manifest.facts());
                entries.push(server.entry());
            }
            Err(failure) => unmeasured
                .push(Unmeasured { name: server.entry().name().to_owned(), problem: failure.for_person() }),
        }
    }
    // A server that failed is left out on both sides, even if an older manifest of it is cached.
    pool.apply(pool.context(), Catalog { entries, ..Catalog::clone(&pool.catalog()) });
    let (resting, subjects) = (relay.resting_texts(), relay.profile_subjects());
    trial.shut_down().await;
    let (machine, trace) = (usher_hosts::Machine::new(&app.context), trace.map(<[Turn]>::to_vec));
    usher_downstream::blocking(move || {
        let profile = Profile::measure(tokenizer, &resting, &subjects, trace.as_deref());
        let measured = Measured::new(&profile, &subjects, &facts);
        let hosts =
            source.members.iter().filter_map(|member| measured.of(machine.as_ref().ok()?, member)).collect();
        Report { version: VERSION, source: source.path, profile, hosts, unmeasured }
    })
    .await
}
