//! The skills that a host loads by itself, and so need not be listed to it again.

use std::collections::HashSet;

use usher_catalog::{Context, same_name};

use crate::folder::Folder;

/// Each host's own folder, in the user's home and in a project.
const FOLDERS: [(&str, &str); 4] = [
    ("claude-code", ".claude/skills"),
    ("codex", ".agents/skills"),
    ("cursor", ".cursor/skills"),
    ("gemini-cli", ".gemini/skills"),
];

pub(super) fn loaded_by_host(context: &Context) -> HashSet<Folder> {
    let is_host = |(id, _): &&(&str, &str)| context.host.as_deref().is_some_and(|host| same_name(host, id));
    let Some((_, own)) = FOLDERS.iter().find(is_host) else { return HashSet::new() };
    let home = context.expand_home("~");
    let listed =
        home.into_iter().chain([context.project.clone()]).filter_map(|base| base.join(own).read_dir().ok());
    listed.flatten().filter_map(|entry| Folder::open(&entry.ok()?.path()).ok()).collect()
}
