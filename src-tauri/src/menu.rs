//! What the tray's menu says, as plain data.

use serde::{Deserialize, Serialize};
use usher_link::status::{ServerStatus, State, Status};

/// With more servers than this, they move to a submenu and only those that need a look stay in front.
const MOST_INLINE: usize = 12;
const LONGEST_NAME: usize = 40;

/// An item's id is its action as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Open,
    SetPaused { name: Option<String>, paused: bool },
    Reload,
    Quit,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Text(String),
    Separator,
    Button(&'static str, Action),
    Toggle { label: String, is_on: bool, action: Action },
    Submenu(String, Vec<Item>),
}

pub fn items(status: Option<&Status>) -> Vec<Item> {
    let mut items = match status {
        Some(status) => status_items(status),
        None => vec![Item::Text("Usher's hub is not running".into())],
    };
    items.extend([
        Item::Separator,
        Item::Button("Open Usher", Action::Open),
        Item::Button("Quit", Action::Quit),
    ]);
    items
}

fn status_items(status: &Status) -> Vec<Item> {
    let mut items = vec![Item::Text(status.today.headline())];
    if !status.problems.is_empty() {
        items.push(Item::Button("The catalog has a problem…", Action::Open));
    }
    let servers: Vec<_> = status.servers.iter().filter(|server| server.state != State::Off).collect();
    if servers.is_empty() {
        return items;
    }
    items.push(Item::Separator);
    let all = servers.iter().map(|server| toggle(server));
    if servers.len() <= MOST_INLINE {
        items.extend(all);
    } else {
        let stands_out = |state| state == State::Failing || (state == State::Paused && !status.all_paused);
        let notable = servers.iter().filter(|server| stands_out(server.state)).take(MOST_INLINE);
        items.extend(notable.map(|server| toggle(server)));
        items.push(Item::Submenu(format!("All {} servers", servers.len()), all.collect()));
    }
    items.push(Item::Separator);
    for (label, paused) in [("Pause all", true), ("Resume all", false)] {
        if servers.iter().any(|server| (server.state == State::Paused) != paused) {
            items.push(Item::Button(label, Action::SetPaused { name: None, paused }));
        }
    }
    items.push(Item::Button("Reload", Action::Reload));
    items
}

fn toggle(server: &ServerStatus) -> Item {
    let mut name: String = server.name.chars().filter(|c| !c.is_control()).take(LONGEST_NAME).collect();
    if server.name.chars().count() > LONGEST_NAME {
        name.push('…');
    }
    let is_on = server.state != State::Paused;
    Item::Toggle {
        // A single `&` would mark a shortcut key.
        label: format!("{} ({})", name.replace('&', "&&"), server.state.label()),
        is_on,
        action: Action::SetPaused { name: Some(server.name.clone()), paused: is_on },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_keeps_only_problems_in_front() {
        let server = |name: &str, state| ServerStatus { name: name.into(), state, ..Default::default() };
        let mut servers = vec![server("quiet", State::Asleep); MOST_INLINE];
        servers.extend([server("R&D", State::Failing), server("unused", State::Off)]);
        let items = items(Some(&Status { servers, ..Default::default() }));
        assert!(
            matches!(&items[2], Item::Toggle { label, is_on: true, .. } if label == "R&&D (needs attention)")
        );
        assert!(
            matches!(&items[3], Item::Submenu(label, all) if label == "All 13 servers" && all.len() == 13)
        );
    }
}
