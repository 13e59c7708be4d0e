//! Entries that Usher wrote and that are gone, as after a host has saved an old copy of its file.

use usher_catalog::same_name;

use super::{Notice, NoticeKind, Remedy, Watcher, key, listed};
use crate::detect::{Detector, Found};
use crate::journal::{self, Claimable, Record};
use crate::setup::{self, Serves};
use crate::sources::entries;
use crate::{Host, Mode, relay};

impl Watcher<'_> {
    pub(super) fn dropped(&self, detector: &mut Detector, host: &'static Host) -> Option<Notice> {
        let is_own = |record: &&Record| record.used.is_none() && record.header.is_import_here(host);
        let records: Vec<_> = self.records.iter().filter(is_own).collect();
        let sources = detector.sources.iter().filter(|source| source.host == host).map(|source| &source.path);
        // A host that was uninstalled has dropped nothing.
        let mut is_there = crate::sources::is_installed(detector.files.machine, host);
        for path in sources.chain(records.iter().map(|record| &record.header.path)) {
            // A broken file is reported as that.
            let loaded = detector.files.load(path).ok()?;
            if entries(&loaded.document.value, host.key, None)
                .iter()
                .any(|entry| relay::is_relay(&entry.value))
            {
                return None;
            }
            is_there |= loaded.bytes.is_some();
        }
        // Each loss is a new one, once the entry has been put back.
        let newest = journal::number_of(&records.last().filter(|_| is_there)?.file);
        let key = key(NoticeKind::Dropped, &format!("{} {newest}", host.id));
        let text = format!("{} no longer launches Usher, so it has none of the servers in Usher.", host.name);
        let notice =
            Notice { kind: NoticeKind::Dropped, text, remedy: Some(Remedy::Connect), keys: vec![key] };
        (!self.dismissed.contains(&notice.keys[0])).then_some(notice)
    }

    /// The shared entry alone is gone. Each server then lists its own tools, which works and saves nothing.
    pub(super) fn dropped_search(&self, detector: &mut Detector, host: &Host) -> Option<Notice> {
        let mut own_files = detector.files_of(host.id);
        own_files.retain(|source| source.project.is_none());
        let is_auto = setup::Setup::of(&mut detector.files, &own_files, Serves::User)?.mode == Mode::Auto;
        let has_shared = own_files
            .iter()
            .any(|source| setup::shared_entry(&mut detector.files, source, Serves::User).is_some());
        let newest =
            self.records.iter().rfind(|record| record.used.is_none() && record.header.host == host.id)?;
        let key =
            key(NoticeKind::Dropped, &format!("{} {} search", host.id, journal::number_of(&newest.file)));
        let text = format!(
            "{} has lost its `{}` entry, so its agent has no tool search, and no skills from Usher.",
            host.name, host.relay_name
        );
        (is_auto && host.ever_routes() && !has_shared && !self.dismissed.contains(&key)).then(|| Notice {
            kind: NoticeKind::Dropped,
            text,
            remedy: Some(Remedy::Connect),
            keys: vec![key],
        })
    }

    /// The servers whose own entries are gone. The user may have meant that, so the host does without them.
    pub(super) fn dropped_servers(
        &self,
        detector: &mut Detector,
        host: &Host,
        catalog: &Claimable,
        found: &[Found],
    ) -> Option<Notice> {
        let waiting: Vec<_> = self.records.iter().filter(|record| record.used.is_none()).cloned().collect();
        let id_of = |name: &str| Some(catalog.id_of(&catalog.servers[catalog.position_by_any_name(name)?]));
        let (mut names, mut keys) = (Vec::new(), Vec::new());
        for (id, number) in setup::dropped(&mut detector.files, host, &waiting, id_of) {
            let key = key(NoticeKind::Dropped, &format!("{} {number} {}", host.id, id.key()));
            // One that the host launches itself again is noticed as that.
            let is_back =
                |at: &usize| found.iter().any(|it| same_name(&it.entry.name, &catalog.servers[*at].name));
            let position = catalog.position_of(&id).filter(|position| !is_back(position));
            if let Some(position) = position.filter(|_| !self.dismissed.contains(&key)) {
                names.push(catalog.servers[position].name.as_str());
                keys.push(key);
            }
        }
        let servers = listed(names.into_iter());
        let text = format!(
            "{} no longer has an entry for {servers}, and does without. Usher still has the server.",
            host.name
        );
        (!keys.is_empty()).then_some(Notice {
            kind: NoticeKind::Dropped,
            text,
            remedy: Some(Remedy::Connect),
            keys,
        })
    }
}
