//! Finds what still needs Usher, by looking at the hosts' files and not at what a restore meant to do.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use usher_home::files::canonical;

use super::rewind::{Rewind, Unapplied};
use super::{Dependence, RestoreRequest};
use crate::document::Document;
use crate::files::{self, Exclusions, Files};
use crate::sources::{self, Source};
use crate::{Error, Host, Machine, relay};

/// The files of `rewinds` count as they are once restored.
pub(super) fn find(
    machine: &Machine,
    request: &RestoreRequest,
    rewinds: &[Rewind],
    unapplied: &[Unapplied],
) -> Result<Vec<Dependence>, Error> {
    let mut found = IndexMap::<PathBuf, Dependence>::new();
    let mut add = |host: &Host, file: &Path, advice: Option<String>| {
        let dependence = Dependence { host: host.name.into(), file: file.to_owned(), advice };
        found.entry(canonical(file)).or_insert(dependence);
    };
    for Unapplied { header, .. } in unapplied {
        let Some(host) = Host::of_id(&header.host) else { continue };
        match &header.init {
            Some((_, catalog)) if *catalog == header.path => {}
            Some((project, _)) if !request.all_projects && !machine.folder.starts_with(project) => {
                let advice = "It was set up with `usher init`. Run `usher restore --all-projects`.";
                add(host, &header.path, Some(advice.into()));
            }
            _ => add(host, &header.path, None),
        }
    }
    let hosts = Host::select(&request.hosts)?;
    let mut sources = sources::find_all(&mut Files::new(machine, &Exclusions::default()));
    let mut restored = HashMap::new();
    for Rewind { header, content, .. } in rewinds.iter().filter(|rewind| !rewind.is_catalog()) {
        restored.insert(canonical(&header.path), content);
        sources.extend(Host::of_id(&header.host).map(|host| Source::new(host, header.path.clone(), None)));
    }
    let mut seen = HashSet::new();
    for source in sources.into_iter().filter(|it| seen.insert((canonical(&it.path), it.host.id))) {
        let mut readers = std::iter::once(&source.host).chain(&source.readers);
        let Some(host) = readers.find(|host| hosts.contains(host)) else { continue };
        let content = match restored.get(&canonical(&source.path)) {
            Some(content) => Option::clone(content),
            None => files::read(&source.path).ok().flatten(),
        };
        if let Some(advice) = advice_for(host, &source, &content.unwrap_or_default()) {
            add(host, &source.path, Some(advice));
        }
    }
    Ok(found.into_values().collect())
}

/// What to do about a file that `host` reads, if it launches Usher.
fn advice_for(host: &Host, source: &Source, content: &[u8]) -> Option<String> {
    let mut text = String::from_utf8_lossy(content).replace('\0', "");
    text.make_ascii_lowercase();
    if !text.contains(relay::NAME) {
        return None;
    }
    let document = match Document::parse(&source.path, content) {
        Ok(document) => document,
        Err(error) => return Some(error.to_string()),
    };
    let entries = sources::entries(&document.value, source.dialect.key, None);
    let entry = entries.iter().find(|entry| relay::is_relay(&entry.value))?;
    Some(if host != source.host {
        format!("That file is shared. Run `usher restore {}` too.", source.host.id)
    } else if relay::flag(&entry.value, relay::PROJECT_CATALOG).is_some() {
        "`usher init` was run on another machine, and can only be undone there.".to_owned()
    } else {
        format!("Usher has no backup from before its entry `{}`. Take that out by hand.", entry.name)
    })
}
