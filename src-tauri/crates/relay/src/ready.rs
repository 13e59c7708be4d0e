//! The tools that the user calls most in this project. Their signatures stand in the meta-tools' descriptions, so
//! the agent needs no search for them.

use usher_catalog::placement::Door;
use usher_search::render;

use crate::offer::Offer;
use crate::relay::Relay;

/// All of them together, in bytes. That is about 900 tokens, and a search that they save costs many times more.
const BUDGET: usize = 3400;
/// Hosts are documented to keep 2,048 characters of a description.
const ONE_DESCRIPTION: usize = 1800;
/// Two sessions in the last week or so. One makes no habit.
const LEAST_USES: f32 = 1.4;
/// One tool must not take the room of many.
const LONGEST: usize = 600;

/// What each meta-tool's description ends with.
#[derive(Default)]
pub(crate) struct ReadyTools {
    pub route: String,
    pub route_read: String,
    /// Those that a route of the server's own calls.
    pub discover: String,
}

impl Relay {
    /// `discover_room` is what the description of `discover_tools` has left.
    pub(crate) fn choose_ready_tools(&self, discover_room: usize) -> ReadyTools {
        let mut offers = Vec::new();
        for server in self.pool.servers().iter() {
            let entry = server.entry();
            let habits = self
                .habits_with(&entry)
                .filter(|habits| habits.values().any(|uses| uses.in_project >= LEAST_USES));
            if let Some(habits) = habits.filter(|_| Offer::is_shown(&entry))
                && let Some(manifest) = server.peek_manifest()
            {
                offers.push((self.offer(server.clone(), manifest), habits));
            }
        }
        let mut candidates = Vec::new();
        for (offer, habits) in &offers {
            for tool in
                offer.tools().filter(|tool| offer.shown(tool).is_routed && !offer.entry.rules.pins(*tool))
            {
                let uses = habits.get(&tool.name).map_or(0.0, |uses| uses.in_project);
                candidates.extend((uses >= LEAST_USES).then_some((uses, offer, tool)));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

        let (mut lines, mut sizes) = ([Vec::new(), Vec::new(), Vec::new()], [0; 3]);
        for (_, offer, tool) in candidates {
            let shown = offer.shown(tool);
            // Where it stands says which route calls it.
            let unmarked = usher_search::Tool { read_only: false, is_routed: false, ..shown };
            let (place, room, line) = match offer.placement.door {
                Door::SharedRoute => (usize::from(tool.read_only), ONE_DESCRIPTION, render::brief(&unmarked)),
                _ => (2, discover_room, render::brief(&shown)),
            };
            let size = line.len() + 1;
            if size <= LONGEST && sizes[place] + size <= room && sizes.iter().sum::<usize>() + size <= BUDGET
            {
                sizes[place] += size;
                lines[place].push(line);
            }
        }
        let [route, route_read, discover] = lines;
        ReadyTools {
            route: listed("Ready with no search:", route),
            route_read: listed("Ready with no search:", route_read),
            discover: listed("Ready with no search, each through its server's own route:", discover),
        }
    }
}

/// In the order of their names, so that the text changes between sessions only when the choice does.
fn listed(heading: &str, mut lines: Vec<String>) -> String {
    lines.sort();
    if lines.is_empty() { String::new() } else { format!("\n{heading}\n{}", lines.join("\n")) }
}
