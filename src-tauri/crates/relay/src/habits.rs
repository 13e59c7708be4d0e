//! Which tools the user calls, and in which project. It is a cache: without it an agent only searches more.
//!
//! A tool counts once in a session, since that is how often it has to be found.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use usher_catalog::Entry;
use usher_catalog::trust::ServerId;
use usher_home::{Home, Stored, files};

use crate::relay::Relay;

const HALF_LIFE_SECONDS: f32 = 14.0 * 24.0 * 3600.0;
const MAX_HABITS: usize = 1000;
/// What is left of one use after two months.
const FORGOTTEN: f32 = 0.05;

#[derive(Default, Serialize, Deserialize)]
struct Habits {
    habits: Vec<Habit>,
}

#[derive(Serialize, Deserialize)]
struct Habit {
    /// A digest of its folder.
    project: String,
    /// The key of its id, which outlasts a rename.
    server: String,
    tool: String,
    /// As they stood `at` that second.
    uses: f32,
    at: u64,
}

impl Stored for Habits {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.cache().join("habits.json")
    }
}

impl Habit {
    fn uses_at(&self, now: u64) -> f32 {
        self.uses * 0.5f32.powf(now.saturating_sub(self.at) as f32 / HALF_LIFE_SECONDS)
    }
}

impl Habits {
    fn add(&mut self, mut new: Habit) {
        let now = new.at;
        let is_same =
            |old: &Habit| (&old.project, &old.server, &old.tool) == (&new.project, &new.server, &new.tool);
        if let Some(position) = self.habits.iter().position(is_same) {
            new.uses += self.habits.remove(position).uses_at(now);
        }
        self.habits.retain(|old| old.uses_at(now) > FORGOTTEN);
        self.habits.sort_by(|a, b| b.uses_at(now).total_cmp(&a.uses_at(now)));
        self.habits.truncate(MAX_HABITS - 1);
        self.habits.push(new);
    }
}

/// In how many recent sessions a tool was called.
#[derive(Clone, Copy, Default)]
pub(crate) struct Uses {
    pub anywhere: f32,
    pub in_project: f32,
}

#[derive(Default)]
pub(crate) struct SessionHabits {
    /// By the key of a server's id, and then by tool. It is read once, so that the session's tool list and
    /// rankings stay as they are.
    known: OnceLock<HashMap<String, BTreeMap<String, Uses>>>,
    noted: Mutex<HashMap<ServerId, HashSet<String>>>,
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Relay {
    fn project_key(&self) -> String {
        files::digest(self.pool.context().project.to_string_lossy().into_owned())
    }

    /// The server's tools that were called before this session.
    pub(crate) fn habits_with(&self, entry: &Entry) -> Option<&BTreeMap<String, Uses>> {
        let known = self.habits.known.get_or_init(|| {
            let (project, now) = (self.project_key(), now());
            let mut known = HashMap::<_, BTreeMap<_, Uses>>::new();
            for habit in Habits::load(&self.pool.context().home).unwrap_or_default().habits {
                let (count, is_here) = (habit.uses_at(now), habit.project == project);
                let uses = known.entry(habit.server).or_default().entry(habit.tool).or_default();
                uses.anywhere += count;
                uses.in_project += if is_here { count } else { 0.0 };
            }
            known
        });
        if known.is_empty() { None } else { known.get(&entry.id.key()) }
    }

    /// Counts a call that went well. Only an agent's count, and the ledger records only those.
    pub(crate) fn note_habit(&self, entry: &Entry, tool: &str) {
        let mut noted = self.habits.noted.lock();
        if self.record.is_none() || noted.get(&entry.id).is_some_and(|tools| tools.contains(tool)) {
            return;
        }
        noted.entry(entry.id.clone()).or_default().insert(tool.to_owned());
        let habit = Habit {
            project: self.project_key(),
            server: entry.id.key(),
            tool: tool.to_owned(),
            uses: 1.0,
            at: now(),
        };
        let home = self.pool.context().home.clone();
        self.pool.supervisor().before_exit(move || {
            if let Err(error) = Habits::update(&home, |habits| habits.add(habit)) {
                tracing::warn!("a call will not count towards the ready tools: {error}");
                if matches!(error, usher_home::Error::Damaged { .. }) {
                    let _ = usher_os::remove_file(&Habits::path(&home));
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_add_up_fade_and_stay_bounded() {
        let habit = |tool: &str, days: u64| Habit {
            project: "p".into(),
            server: "s".into(),
            tool: tool.into(),
            uses: 1.0,
            at: days * 86_400,
        };
        let mut habits = Habits::default();
        for (tool, day) in [("old", 0), ("usual", 100), ("usual", 114)] {
            habits.add(habit(tool, day));
        }
        assert_eq!(
            Vec::from_iter(habits.habits.iter().map(|habit| (habit.tool.as_str(), habit.uses))),
            [("usual", 1.5)]
        );
        (0..MAX_HABITS).for_each(|number| habits.add(habit(&number.to_string(), 114)));
        assert_eq!((habits.habits.len(), habits.habits[0].tool.as_str()), (MAX_HABITS, "usual"));
    }
}
