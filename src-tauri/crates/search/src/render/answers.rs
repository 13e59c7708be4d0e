//! Shares one budget among the hits of several needs. Asking again costs a whole turn, so many tools that are
//! ready to call are worth more than one that is described at length.

use std::collections::HashMap;

use super::{Detail, at};
use crate::Tool;

const BUDGET_BYTES_PER_NEED: usize = 1000;
/// A hit this near the best is as likely to be the one wanted.
const CLOSE: f32 = 0.93;
/// One further off than this is seldom the one.
const LIKELY: f32 = 0.75;

pub struct Found<'a> {
    pub tool: Tool<'a>,
    pub score: f32,
    /// Lines that go below it, each after a line break.
    pub remark: String,
}

/// What a search gave for one thing that the agent wants to do.
#[derive(Default)]
pub struct Need<'a> {
    /// The best first.
    pub hits: Vec<Found<'a>>,
    /// What usually goes with the best.
    pub companions: Vec<Tool<'a>>,
}

#[derive(Clone, Copy)]
enum Pick {
    Rank(usize),
    /// The same, unless it scores far below the best.
    Likely(usize),
    /// The same, if it scores close to the best.
    Rival(usize),
    Companions,
}

/// What every answer has, and then what is added in this order while there is room.
type Plan = (&'static [(Pick, Detail)], &'static [(Pick, Detail)]);

const FOR_ONE: Plan = {
    use {Detail::*, Pick::*};
    (
        &[(Rank(0), Whole), (Rank(1), Line), (Rank(2), Line), (Rank(3), Line), (Rank(4), Line)],
        &[(Rank(1), Brief), (Rival(2), Brief), (Companions, Brief), (Rival(1), Whole), (Rank(2), Brief)],
    )
};
const FOR_SEVERAL: Plan = {
    use {Detail::*, Pick::*};
    (
        &[(Rank(0), Brief), (Rank(1), Line)],
        &[
            (Rank(1), Brief),
            (Rank(0), Abridged),
            (Likely(2), Brief),
            (Companions, Brief),
            (Likely(3), Brief),
            (Rank(0), Whole),
            (Likely(4), Brief),
            (Rank(2), Line),
        ],
    )
};

/// The one place where a tool is shown, and how.
struct Showing {
    need: usize,
    detail: Detail,
    text: String,
}

/// A text for each need, which is empty if it has no hits. No tool is described twice.
pub fn answers<'a>(needs: &[Need<'a>]) -> Vec<String> {
    let (always, if_room) = if needs.len() == 1 { FOR_ONE } else { FOR_SEVERAL };
    let mut shown: HashMap<(&str, &str), Showing> = HashMap::new();
    let mut size = 0;
    for (step, (pick, detail)) in always.iter().chain(if_room).enumerate() {
        let picked = needs
            .iter()
            .enumerate()
            .flat_map(|(need, found)| found.picked(*pick).into_iter().map(move |tool| (need, tool)));
        let mut wishes: Vec<_> = picked.map(|(need, tool)| (need, key(tool), at(tool, *detail))).collect();
        // One long definition must not crowd out several short ones.
        wishes.sort_by_key(|(.., text)| text.len());
        for (need, key, text) in wishes {
            let before = shown.get(&key);
            let grown = size + text.len() - before.map_or(0, |before| before.text.len());
            let has_room = step < always.len() || grown <= BUDGET_BYTES_PER_NEED * needs.len();
            if has_room && before.is_none_or(|before| before.detail < *detail) {
                let need = before.map_or(need, |before| before.need);
                shown.insert(key, Showing { need, detail: *detail, text });
                size = grown;
            }
        }
    }
    let answer = |(position, need): (usize, &Need<'a>)| {
        let mut take = |tool: &Tool<'a>| {
            let showing = shown.get_mut(&key(tool)).filter(|showing| showing.need == position)?;
            Some(std::mem::take(&mut showing.text)).filter(|text| !text.is_empty())
        };
        let mut lines = Vec::new();
        for (rank, hit) in need.hits.iter().enumerate() {
            match take(&hit.tool) {
                Some(text) => lines.push(text + &hit.remark),
                None if rank == 0 => lines.push(at(&hit.tool, Detail::Line)),
                None => {}
            }
        }
        lines.extend(need.companions.iter().filter_map(take).map(|text| format!("Goes with {text}")));
        lines.join("\n")
    };
    needs.iter().enumerate().map(answer).collect()
}

fn key<'a>(tool: &Tool<'a>) -> (&'a str, &'a str) {
    (tool.capability, tool.name)
}

impl<'a> Need<'a> {
    fn picked(&self, pick: Pick) -> Vec<&Tool<'a>> {
        let near = |rank: usize, share: f32| {
            self.hits.get(rank).filter(|hit| hit.score >= self.hits[0].score * share)
        };
        let hit = match pick {
            Pick::Companions => return self.companions.iter().collect(),
            Pick::Rank(rank) => self.hits.get(rank),
            Pick::Likely(rank) => near(rank, LIKELY),
            Pick::Rival(rank) => near(rank, CLOSE),
        };
        hit.map(|hit| &hit.tool).into_iter().collect()
    }
}
