//! Which paths a server gets.

use std::path::{Path, PathBuf};

use usher_catalog::Context;
use usher_catalog::packages::lock_path;
use usher_catalog::sandbox::Bounds;
use usher_home::files::canonical;

use crate::system;

/// In the user's home folder.
const KEY_STORES: [&str; 6] = [
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
];
/// Other programs' sign-ins, there too. A server for that program may need one, so these are offered by themselves.
const SIGN_INS: [&str; 13] = [
    ".aws",
    ".azure",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".git-credentials",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pypirc",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// Includes reading.
    Write,
}

/// The places that a listed folder does not include. Only a key store or a sign-in can be listed by itself.
#[derive(Debug, Clone)]
pub struct Closed {
    /// With links resolved.
    pub(crate) paths: Vec<PathBuf>,
    sign_ins: Vec<PathBuf>,
    usher: PathBuf,
    bundles: PathBuf,
    user_home: Option<PathBuf>,
}

/// Seatbelt goes by name, so it can close a place that is yet to be made. Landlock cannot.
fn closable(path: PathBuf) -> Option<PathBuf> {
    if cfg!(target_os = "macos") { Some(canonical(&path)) } else { usher_os::real_path(&path).ok() }
}

impl Closed {
    pub fn of(context: &Context) -> Self {
        // In the hub, the context has the server's own variables, which may name another home.
        let homes: Vec<_> = context.expand_home("~").into_iter().chain(std::env::home_dir()).collect();
        let user_home = homes.first().cloned();
        let stores = homes.iter().flat_map(|home| KEY_STORES.map(|store| home.join(store)));
        let sign_ins = homes.iter().flat_map(|home| SIGN_INS.map(|store| home.join(store)));
        let sign_ins: Vec<_> = sign_ins.filter_map(closable).collect();
        // Whoever can change a catalog of the user's own can take a sandbox off, and its lock names install scripts.
        let catalogs =
            context.config.iter().map(|path| context.cwd.join(path)).chain([context.home.catalog()]);
        let catalogs = catalogs.flat_map(|catalog| [lock_path(&catalog), catalog]);
        let usher = canonical(context.home.path());
        let others = stores.chain(catalogs).filter_map(closable);
        let others = others.chain(sign_ins.clone()).filter(|path| !path.starts_with(&usher));
        let paths = others.chain([usher.clone()]).collect();
        Self { paths, sign_ins, bundles: canonical(&context.home.bundles()), usher, user_home }
    }

    pub fn user_home(&self) -> Option<&Path> {
        self.user_home.as_deref()
    }

    /// Whether it is the user's home folder or one above it.
    pub fn holds_home(&self, folder: &Path) -> bool {
        self.user_home().is_some_and(|home| canonical(home).starts_with(canonical(folder)))
    }

    /// Whether only the user may think of listing it.
    pub fn is_never_offered(&self, path: &Path) -> bool {
        let path = canonical(path);
        self.paths.iter().any(|closed| path.starts_with(closed) && !self.sign_ins.contains(closed))
    }

    /// Whether a launch may not have it merely for running from it.
    pub(crate) fn is_no_program(&self, path: &Path) -> bool {
        let path = canonical(path);
        !path.starts_with(&self.bundles) && self.paths.iter().any(|closed| path.starts_with(closed))
    }

    /// Whether no policy may list it.
    pub fn forbids(&self, path: &Path, access: Access) -> bool {
        let path = canonical(path);
        path.starts_with(&self.usher) && !(access == Access::Read && path.starts_with(&self.bundles))
    }

    pub fn check(&self, bounds: &Bounds) -> Result<(), String> {
        match listed(bounds).find(|(path, access)| self.forbids(path, *access)) {
            Some((path, _)) => Err(format!(
                "its sandbox lists {}, and no confined server may reach Usher's folder. Keep its files elsewhere.",
                path.display()
            )),
            None => Ok(()),
        }
    }

    /// Whether a closed place lies inside this resolved folder.
    pub(crate) fn is_inside(&self, folder: &Path) -> bool {
        self.paths.iter().any(|closed| closed != folder && closed.starts_with(folder))
    }

    /// Whether a grant of one resolved path reaches another.
    fn lets(&self, granted: &Path, path: &Path) -> bool {
        let is_between = |closed: &PathBuf| path.starts_with(closed) && !granted.starts_with(closed);
        path.starts_with(granted) && !self.paths.iter().any(is_between)
    }
}

fn listed(bounds: &Bounds) -> impl Iterator<Item = (&PathBuf, Access)> {
    let read = bounds.read.iter().map(|path| (path, Access::Read));
    read.chain(bounds.write.iter().map(|path| (path, Access::Write)))
}

/// All of its paths have their links resolved.
#[derive(Debug)]
pub struct Files {
    /// The working folder, unless the server starts in its private home.
    pub(crate) start: Option<PathBuf>,
    /// The system's, the program's and the listed ones.
    pub(crate) granted: Vec<(PathBuf, Access)>,
    /// Its home and its temporary folder.
    pub(crate) private: Vec<PathBuf>,
    pub(crate) closed: Closed,
}

impl Files {
    pub fn new(bounds: &Bounds, runtime: &[PathBuf], private: &[&Path], closed: Closed) -> Self {
        let read =
            system::readable().into_iter().chain(runtime.iter().cloned()).map(|path| (path, Access::Read));
        let devices = ["/dev/null", "/dev/zero"].map(|path| (PathBuf::from(path), Access::Write));
        let all = read.chain(devices).chain(listed(bounds).map(|(path, access)| (path.clone(), access)));
        let mut granted: Vec<_> =
            all.filter_map(|(path, access)| Some((usher_os::real_path(&path).ok()?, access))).collect();
        granted.sort();
        granted.dedup();
        Self { start: None, granted, private: private.iter().map(|path| canonical(path)).collect(), closed }
    }

    /// `path` has its links resolved.
    pub fn allows(&self, path: &Path, access: Access) -> bool {
        let is_granted =
            self.granted.iter().any(|(granted, given)| *given >= access && self.closed.lets(granted, path));
        // Whoever can change a folder can replace what is in it.
        self.is_private(path) || (is_granted && (access == Access::Read || !self.closed.is_inside(path)))
    }

    pub(crate) fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|folder| path.starts_with(folder))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use usher_home::Home;

    use super::*;

    /// A user's home with these folders, and the files of a server that lists some of them.
    pub fn scene(read: &[&str], write: &[&str]) -> (tempfile::TempDir, PathBuf, Files) {
        let folder = tempfile::tempdir().unwrap();
        let home = canonical(folder.path());
        for inner in [".usher/bundles/b", ".ssh", "notes", "my work"] {
            std::fs::create_dir_all(home.join(inner)).unwrap();
            std::fs::write(home.join(inner).join("a.txt"), "").unwrap();
        }
        let env = [("HOME", &home), ("USERPROFILE", &home)].into_iter().collect();
        let closed = Closed::of(&Context::new(Home::new(home.join(".usher")), env, home.clone()));
        let paths = |paths: &[&str]| paths.iter().map(|path| home.join(path)).collect();
        let bounds = Bounds { read: paths(read), write: paths(write), network: Vec::new() };
        let files = Files::new(&bounds, &[], &[&home.join(".usher/private")], closed);
        (folder, home, files)
    }

    #[test]
    fn a_listed_folder_leaves_out_the_closed_ones_in_it() {
        let (_folder, home, files) = scene(&[], &[""]);
        let may = |path: &str, access| files.allows(&home.join(path), access);
        assert!(
            may("notes/a.txt", Access::Write)
                && may(".usher/private/x", Access::Write)
                && may("", Access::Read)
        );
        assert!(
            !may(".ssh/a.txt", Access::Read)
                && !may(".usher/trust.json", Access::Read)
                && !may("", Access::Write)
        );
    }

    #[test]
    fn a_key_store_can_be_listed_by_itself_and_ushers_folder_cannot() {
        let (_folder, home, files) = scene(&[".ssh"], &[]);
        assert!(files.allows(&home.join(".ssh/a.txt"), Access::Read));
        assert!(!files.allows(&home.join(".ssh/a.txt"), Access::Write));
        let forbids = |path: &str, access| files.closed.forbids(&home.join(path), access);
        assert!(forbids(".usher", Access::Read) && forbids("notes/../.usher/x", Access::Read));
        assert!(forbids(".usher/bundles/b", Access::Write) && !forbids(".usher/bundles/b", Access::Read));
    }
}
