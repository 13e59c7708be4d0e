//! Brings an export into this home.
//!
//! The export's catalog is first made true of this machine, and then merged into the user's. All of that happens
//! in memory, and is the preview. Writing goes in an order that can be repeated if it is cut short: secrets, files,
//! the catalog, trust, sign-ins.

mod machine;
mod sections;
mod servers;
mod skills;
mod vault;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_application::App;
use usher_catalog::edit::{Change, Draft};
use usher_catalog::packages::{Lock, lock_name, lock_path};
use usher_catalog::trust::{ServerId, Trust};
use usher_catalog::{Origin, Relocation};
use usher_downstream::oauth::Account;
use usher_downstream::review::Review;
use usher_home::{CATALOG_FILE, Home, files};
use usher_hosts::HostStatus;
use usher_secrets::Secret;

pub use self::servers::{ArrivingServer, Fate};
use self::vault::Vault;
use super::archive::{self, Archive, Files};
use super::{Error, MissingProject, export, projects};

/// The folder in Usher's own that gets the export's skills and env files. Bundles go where they were.
const UNPACKED: &str = "unpacked";

/// What unpacking will do, or did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Arrival {
    pub servers: Vec<ArrivingServer>,
    /// Each of these counts or lists only what is new here.
    pub secrets: usize,
    pub teams: Vec<String>,
    pub skills: Vec<String>,
    /// Those in the export, and once it is unpacked, those that were taken.
    pub sign_ins: usize,
    /// Their servers and rules are kept under the folder named here, until it exists or is relocated.
    pub missing_projects: Vec<MissingProject>,
    pub notes: Vec<String>,
    /// Names the catalog as it was and as it would be.
    pub digest: String,
}

/// An export that has been decrypted and checked.
pub struct Opened {
    path: PathBuf,
    archive: Archive,
}

/// Everything to write.
struct Prepared {
    arrival: Arrival,
    vault: Vault,
    /// By folder in [`UNPACKED`].
    folders: BTreeMap<String, Files>,
    catalog: Change,
    moves: Vec<Relocation>,
}

pub fn open(app: &App, path: &Path, passphrase: &Secret) -> Result<Opened, Error> {
    let path = app.context.locate(path);
    Ok(Opened { archive: Archive::open(&path, passphrase)?, path })
}

/// The hosts on this machine that do not launch the relay yet.
pub async fn hosts_to_offer(app: &App) -> Result<Vec<HostStatus>, Error> {
    let mut hosts = crate::hosts::list(app).await?;
    hosts.retain(|host| host.installed && host.connected.is_none());
    Ok(hosts)
}

/// `base`, or else the first of `base-2`, `base-3`… that is fit.
fn free_name(base: &str, is_fit: impl Fn(&str) -> bool) -> String {
    let mut names = [base.to_owned()].into_iter().chain((2..).map(|number: u64| format!("{base}-{number}")));
    names.find(|name| is_fit(name)).unwrap_or_default()
}

impl Opened {
    /// `projects` says where each of an earlier preview's missing projects is.
    pub fn plan(&self, app: &App, projects: &[(PathBuf, PathBuf)]) -> Result<Arrival, Error> {
        let mut arrival = self.prepare(app, projects)?.arrival;
        let missing = arrival.missing_projects.into_iter().map(|missing| missing.folder).collect();
        arrival.missing_projects = projects::look_for(&app.context, missing, &HashMap::new());
        Ok(arrival)
    }

    /// Does what `preview` showed, and returns what was done.
    pub async fn unpack(
        self,
        app: &App,
        projects: Vec<(PathBuf, PathBuf)>,
        preview: Arrival,
    ) -> Result<Arrival, Error> {
        let own = app.clone();
        let write = move || self.write(&own, &projects, &preview).map(|written| (self, written));
        let (opened, (mut arrival, ids)) = usher_downstream::blocking(write).await?;
        let sign_ins: HashMap<_, _> = opened
            .archive
            .inventory
            .sign_ins
            .iter()
            .filter_map(|(id, sign_in)| Some((ids.get(id)?, sign_in)))
            .collect();
        arrival.sign_ins = 0;
        for entry in export::remote_entries(&app.context) {
            let Some(sign_in) = sign_ins.get(&entry.id) else { continue };
            match Account::of(app, &entry).await {
                Ok(account) => arrival.sign_ins += usize::from(account.unpack(sign_in).await?),
                Err(why) => arrival.notes.push(format!("{} was not signed in, since it {why}", entry.name())),
            }
        }
        arrival.notes.extend(app.secrets.take_notice());
        Ok(arrival)
    }

    fn damaged(&self) -> Error {
        Error::Refused { path: self.path.clone(), why: archive::DAMAGED.into() }
    }

    fn prepare(&self, app: &App, projects: &[(PathBuf, PathBuf)]) -> Result<Prepared, Error> {
        let (context, inventory) = (&export::own_context(&app.context), &self.archive.inventory);
        let text = self.archive.bytes(CATALOG_FILE).ok_or_else(|| self.damaged())?;
        let mut arriving = Draft::new(&self.path, Some(text.to_vec()))?;
        let (mut arrival, mut folders) =
            (Arrival { sign_ins: inventory.sign_ins.len(), ..Arrival::default() }, BTreeMap::new());

        let moves = machine::moves(context, inventory, projects)?;
        let missing = inventory
            .projects
            .iter()
            .map(|folder| machine::moved(&moves, folder))
            .filter(|folder| !folder.is_dir());
        arrival.missing_projects = BTreeSet::from_iter(missing)
            .into_iter()
            .map(|folder| MissingProject { folder, ..Default::default() })
            .collect();
        machine::adapt(&mut arriving, context, &self.archive, &moves, &mut folders, &mut arrival.notes)?;

        if inventory.platform != archive::platform() {
            let note = |name| {
                format!(
                    "The bundle {name} was for {}. Remove its server, and add it again here.",
                    inventory.platform
                )
            };
            arrival.notes.extend(inventory.bundles.iter().map(note));
        }

        let mut here = Draft::open(&context.home.catalog())?;
        let local = here.file()?;
        if let Some(fault) = local
            .section_faults(&context.home.catalog())
            .chain(arriving.file()?.section_faults(&self.path))
            .next()
        {
            return Err(fault.into());
        }
        let mut vault = Vault::new(app, inventory, &moves)?;
        let as_exported = arriving.file()?;
        arriving.rewrite_texts(|text| vault.renamed(text));
        arrival.servers = servers::merge(&mut here, &as_exported, &arriving.file()?, &vault)?;
        arrival.skills = skills::merge(
            &mut here,
            &mut arriving,
            context,
            &self.archive,
            &mut folders,
            &mut arrival.notes,
        )?;
        arrival.teams = sections::merge(&mut here, &mut arriving)?;
        arrival.secrets = vault.count();
        arrival.notes.append(&mut vault.notes);

        let mut catalog = here.finish();
        // With nothing to merge into, the catalog arrives as it was written, comments included.
        let has_comments = catalog.before.as_ref().is_some_and(|text| text.contains(&b'/'));
        if local == Default::default() && !has_comments {
            arrival.servers = servers::all_new(&arriving.file()?);
            catalog.after = arriving.finish().after;
        }
        arrival.digest =
            files::digest([catalog.before.as_deref().unwrap_or_default(), catalog.after.as_bytes()].join(&0));
        Ok(Prepared { arrival, vault, folders, catalog, moves })
    }

    /// What is locked here stays as it is. The rest is installed when it first starts.
    fn write_lock(&self, home: &Home) -> Result<(), Error> {
        let Some(bytes) = self.archive.bytes(&lock_name(CATALOG_FILE)) else { return Ok(()) };
        let mut theirs = Lock::parse(&self.path, &files::decode(&self.path, bytes)?)?;
        Ok(Lock::update(home, &lock_path(&home.catalog()), "Unpack an export", |lock| {
            if *lock == Lock::default() {
                *lock = theirs;
            } else {
                theirs.trees.append(&mut lock.trees);
                lock.trees = theirs.trees;
            }
        })?)
    }

    /// Also returns the id here of each server of the export.
    fn write(
        &self,
        app: &App,
        projects: &[(PathBuf, PathBuf)],
        preview: &Arrival,
    ) -> Result<(Arrival, HashMap<ServerId, ServerId>), Error> {
        let home = &app.context.home;
        let _turn = files::lock(home, &home.path().join(UNPACKED))?;
        let Prepared { arrival, vault, folders, catalog, moves } = self.prepare(app, projects)?;
        if arrival.digest != preview.digest {
            return Err(Error::Changed);
        }
        vault.write(app)?;
        for (name, files) in &folders {
            write_folder(&home.path().join(UNPACKED).join(name), files)?;
        }
        let inventory = &self.archive.inventory;
        for name in inventory.bundles.iter().filter(|_| inventory.platform == archive::platform()) {
            let files = self.archive.below(&format!("bundles/{name}"));
            // Only a name that the archive's checked paths have is used as one.
            if !files.is_empty() && !name.contains('/') {
                write_folder(&home.bundles().join(name), &files)?;
            }
        }
        let file =
            usher_catalog::CatalogFile::parse(&catalog.path, catalog.after.trim_start_matches('\u{feff}'))?;
        sections::write_team_copies(home, &file, &self.archive)?;
        self.write_lock(home)?;
        catalog.apply(home)?;

        let mut theirs = self.archive.inventory.trust.clone();
        for moved in &moves {
            theirs.relocate(moved);
        }
        let own = Origin::at(home, &home.catalog());
        let placed = arrival.servers.iter().filter(|server| server.fate != Fate::LeftOut);
        let names: HashMap<_, _> =
            placed.rev().map(|server| (server.name.to_lowercase(), server.name_here.clone())).collect();
        let ids = Trust::update(home, |trust| {
            trust.follow(&own, &file);
            trust.take_in(&theirs, &own, &names)
        })?;
        for (theirs, ours) in &ids {
            if let Some(bytes) = self.archive.bytes(&export::review(&theirs.key())) {
                Review::new(home, ours).unpack(bytes)?;
            }
        }
        Ok((arrival, ids))
    }
}

/// In one step, so that no relay serves half a skill.
fn write_folder(folder: &Path, files: &Files) -> Result<(), Error> {
    let write = || {
        let parent = folder.parent().unwrap_or(folder);
        files::create_private_dir(parent)?;
        let draft = tempfile::Builder::new().prefix(".usher-").tempdir_in(parent)?;
        for (name, file) in files {
            let path = draft.path().join(name);
            files::create_private_dir(path.parent().unwrap_or(&path))?;
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(
                &mut options,
                if file.is_executable { 0o700 } else { 0o600 },
            );
            std::io::Write::write_all(&mut options.write(true).create_new(true).open(path)?, &file.bytes)?;
        }
        usher_os::rename(draft.path(), folder)
    };
    // An earlier attempt got this far.
    if folder.exists() {
        return Ok(());
    }
    write().map_err(|cause| usher_home::Error::Write { path: folder.to_owned(), cause }.into())
}
