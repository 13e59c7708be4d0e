//! The index of the tools that a session may see, and the model that adds meaning to it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use usher_catalog::Context;
use usher_search::encoder::{self, Encoder};
use usher_search::{Index, Tool, VectorCache};

use crate::greeting::summary;
use crate::habits::Uses;
use crate::offer::Offer;
use crate::relay::Relay;

/// How long searches wait for vectors that are not cached yet. After that they go by words until
/// the vectors are ready.
const VECTOR_PATIENCE: Duration = Duration::from_secs(3);
/// Vectors computed during a session leave the other cores to the user.
const BACKGROUND_THREADS: usize = 1;

/// Loaded by the first search, and kept.
pub(crate) struct Model {
    folder: PathBuf,
    cache: VectorCache,
    /// Held while vectors are computed, so that a newer index finds an older one's in the cache.
    encoder: Mutex<Option<Arc<Encoder>>>,
}

impl Model {
    pub fn new(context: &Context) -> Arc<Self> {
        let cache = VectorCache::new(context.home.cache().join("vectors"));
        Arc::new(Self { folder: context.model_folder(), cache, encoder: Mutex::default() })
    }

    fn loaded(&self, slot: &mut Option<Arc<Encoder>>) -> Result<Arc<Encoder>, encoder::Error> {
        let encoder = slot.take().map_or_else(|| Encoder::load(&self.folder).map(Arc::new), Ok)?;
        Ok(Arc::clone(slot.insert(encoder)))
    }

    /// Blocks. Does nothing for an index that was replaced while this waited its turn.
    fn add_meaning(&self, searchable: &Weak<Searchable>, threads: usize) -> Result<(), encoder::Error> {
        let mut slot = self.encoder.lock();
        let Some(searchable) = searchable.upgrade() else { return Ok(()) };
        let encoder = self.loaded(&mut slot)?;
        let vectors =
            self.cache.vectors(&encoder, &tools_of(&searchable.servers, &searchable.places), threads)?;
        searchable.index.add_meaning(encoder, vectors);
        Ok(())
    }
}

struct Indexed {
    offer: Offer,
    summary: String,
    habits: BTreeMap<String, Uses>,
}

/// A tool that a search found.
pub(crate) struct Hit<'a> {
    pub offer: &'a Offer,
    pub tool: Tool<'a>,
    pub score: f32,
    pub is_doubtful: bool,
    /// The other servers that have the very same tool.
    pub twins: Vec<&'a Offer>,
}

pub(crate) struct Searchable {
    servers: Vec<Indexed>,
    /// For each indexed tool, its server's position and its own in that server's manifest.
    places: Vec<(usize, usize)>,
    index: Index,
    /// Once the model is at work: until when to wait for it, and a channel that closes when it is done.
    meaning: OnceLock<(Instant, watch::Receiver<()>)>,
}

impl Searchable {
    fn build(servers: Vec<Indexed>) -> Self {
        let mut places = Vec::new();
        for (server, Indexed { offer, .. }) in servers.iter().enumerate() {
            let tools = offer.manifest.tools.iter().enumerate();
            places.extend(tools.filter(|(_, tool)| offer.is_for_agent(tool)).map(|(tool, _)| (server, tool)));
        }
        Self { index: Index::build(&tools_of(&servers, &places)), servers, places, meaning: OnceLock::new() }
    }

    pub fn search(&self, query: &str, capability: Option<&str>) -> Vec<Hit<'_>> {
        let offer_of = |tool: usize| &self.servers[self.places[tool].0].offer;
        let hit = |hit: usher_search::Hit| Hit {
            offer: offer_of(hit.tool),
            tool: tool_at(&self.servers, self.places[hit.tool]),
            score: hit.score,
            is_doubtful: hit.is_doubtful,
            twins: hit.twins.into_iter().map(offer_of).collect(),
        };
        self.index.search(query, capability).into_iter().map(hit).collect()
    }

    pub fn companions(&self, tool: &Tool) -> Vec<Tool<'_>> {
        let server = self.servers.iter().position(|server| server.offer.entry.name() == tool.capability);
        let own = self.places.iter().filter(|(of, _)| Some(*of) == server);
        usher_search::companions(tool, &own.map(|place| tool_at(&self.servers, *place)).collect::<Vec<_>>())
    }
}

fn tools_of<'a>(servers: &'a [Indexed], places: &[(usize, usize)]) -> Vec<Tool<'a>> {
    places.iter().map(|place| tool_at(servers, *place)).collect()
}

fn tool_at(servers: &[Indexed], (server, tool): (usize, usize)) -> Tool<'_> {
    let Indexed { offer, summary, habits } = &servers[server];
    let tool = offer.shown(&offer.manifest.tools[tool]);
    Tool { summary, uses: habits.get(tool.name).map_or(0.0, |uses| uses.anywhere), ..tool }
}

impl Relay {
    fn current_index(&self) -> Arc<Searchable> {
        self.searchable.get(self.pool.generation(), |last| {
            // The model loads while the first index is built. A fault is reported when it is needed.
            if last.is_none() && encoder::is_installed(&self.services.model.folder) {
                let model = Arc::clone(&self.services.model);
                tokio::task::spawn_blocking(move || model.loaded(&mut model.encoder.lock()));
            }
            let indexed = |offer: Offer| Indexed {
                summary: summary(&offer.server),
                habits: self.habits_with(&offer.entry).cloned().unwrap_or_default(),
                offer,
            };
            Searchable::build(self.offers(|_, _| true).into_iter().map(indexed).collect())
        })
    }

    /// The index, ranking by meaning too if there is a model, even one fetched during the session.
    pub(crate) async fn searchable(&self) -> Arc<Searchable> {
        let searchable = self.current_index();
        if searchable.meaning.get().is_some() || encoder::is_installed(&self.services.model.folder) {
            let (deadline, done) = searchable.meaning.get_or_init(|| {
                let (working, done) = watch::channel(());
                let (model, searchable) = (Arc::clone(&self.services.model), Arc::downgrade(&searchable));
                tokio::task::spawn_blocking(move || {
                    if let Err(error) = model.add_meaning(&searchable, BACKGROUND_THREADS) {
                        tracing::warn!("searching by words alone: {error}");
                    }
                    drop(working);
                });
                (Instant::now() + VECTOR_PATIENCE, done)
            });
            if done.has_changed().is_ok() {
                let _ = timeout_at(*deadline, done.clone().changed()).await;
            }
        }
        searchable
    }

    /// Computes and caches the vectors of all indexed tools, on every core. Says whether there is a model.
    pub async fn prepare_search(&self) -> Result<bool, encoder::Error> {
        if !encoder::is_installed(&self.services.model.folder) {
            return Ok(false);
        }
        let (model, searchable) = (Arc::clone(&self.services.model), self.current_index());
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        usher_downstream::blocking(move || model.add_meaning(&Arc::downgrade(&searchable), threads)).await?;
        Ok(true)
    }
}
