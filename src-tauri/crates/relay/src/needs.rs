//! The answer to a search: for each thing that the agent wants to do, tools that it can call at once.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use usher_catalog::placement::Door;
use usher_downstream::Client;
use usher_ledger::{Event, Kind, Outcome};
use usher_search::render::{self, Found, Need};
use usher_search::text::one_line;

use crate::discover::notes;
use crate::offer::Offer;
use crate::relay::Relay;
use crate::searchable::Hit;
use crate::twins;

const QUOTED_CHARS: usize = 48;
const NO_FIT: &str = "No tool fits that.";
const DOUBTFUL: &str = "No tool fits that well (ask in English). The nearest:\n";
const NOT_ENGLISH: &str = "\nIf none fits, ask in English, as most tools are described.";
/// A task of several steps is where data moves.
const MOVING_DATA: &str =
    "\nTo move data, never retype it: route the source with keep, and pass its handle on.";

impl Relay {
    pub(crate) async fn meet_needs(
        &self,
        queries: &[String],
        within: Option<&Offer>,
        caller: &Arc<dyn Client>,
        event: &mut Event,
    ) -> String {
        let searchable = self.searchable().await;
        let capability = within.map(|offer| offer.entry.name());
        let hits: Vec<_> = queries.iter().map(|query| searchable.search(query, capability)).collect();
        event.kind = Kind::Search;
        if hits.iter().all(Vec::is_empty) {
            event.outcome = Outcome::Empty;
            return match within {
                Some(offer) => format!("{NO_FIT} These are all there are:\n{}", self.page_of(offer, 1)),
                None => format!(
                    "{NO_FIT} Try other words, in English, or browse one capability.\n{}",
                    self.capability_names()
                ),
            };
        }

        let mut told_apart = HashSet::new();
        let mut needs = Vec::new();
        for hits in &hits {
            let mut need = Need::default();
            for Hit { offer, tool, score, twins, .. } in hits {
                need.hits.push(Found {
                    tool: *tool,
                    score: *score,
                    remark: twins::remark(offer, twins, &mut told_apart),
                });
            }
            need.companions = hits
                .first()
                .filter(|best| !best.is_doubtful)
                .map(|best| searchable.companions(&best.tool))
                .unwrap_or_default();
            needs.push(need);
        }
        let mut answers = render::answers(&needs);
        for ((query, hits), answer) in queries.iter().zip(&hits).zip(&mut answers) {
            match hits.first() {
                None => NO_FIT.clone_into(answer),
                Some(best) if best.is_doubtful => answer.insert_str(0, DOUBTFUL),
                Some(_) if !query.chars().all(|c| c.is_ascii() || !c.is_alphabetic()) => {
                    *answer += NOT_ENGLISH
                }
                Some(_) => {}
            }
            if queries.len() > 1 {
                answer.insert_str(0, &format!("For {}:\n", one_line(query, QUOTED_CHARS)));
            }
        }
        let mut text = answers.join("\n") + &self.how_to_call_all(&hits, &needs);
        let best: IndexMap<_, _> =
            hits.iter().filter_map(|hits| hits.first()).map(|hit| (hit.tool.capability, hit.offer)).collect();
        for offer in best.values() {
            text += &notes(&offer.server);
            self.start_ahead(offer, caller);
        }
        if best.len() > 1 {
            text += MOVING_DATA;
        }
        text
    }

    fn how_to_call_all(&self, hits: &[Vec<Hit>], needs: &[Need]) -> String {
        let mut shown: IndexMap<&str, (&Offer, IndexSet<&str>)> = IndexMap::new();
        for (hits, need) in hits.iter().zip(needs) {
            for (rank, hit) in hits.iter().enumerate() {
                for offer in std::iter::once(&hit.offer).chain(hit.twins.iter().take(twins::NAMED_TWINS)) {
                    let (_, names) = shown.entry(offer.entry.name()).or_insert((offer, IndexSet::new()));
                    names.insert(hit.tool.name);
                    names.extend(need.companions.iter().filter(|_| rank == 0).map(|tool| tool.name));
                }
            }
        }
        let lines = shown.into_values().map(|(offer, names)| {
            self.how_to_call(offer, names.into_iter().filter_map(|name| offer.manifest.tool(name)))
        });
        lines.collect()
    }

    /// Starts a server that the user has called before, while the model writes its call. One with a route of its
    /// own runs in another relay.
    pub(crate) fn start_ahead(&self, offer: &Offer, caller: &Arc<dyn Client>) {
        if self.record.is_some()
            && offer.placement.door != Door::OwnRoute
            && self.habits_with(&offer.entry).is_some()
        {
            offer.server.start_ahead(caller);
        }
    }
}
