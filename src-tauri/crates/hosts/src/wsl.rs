//! Hosts inside WSL, as Usher on Windows sees them.
//!
//! Each running distribution is a [`Machine`] of its own, whose files are read below `\\wsl.localhost`. Its hosts
//! launch the Windows relay through WSL's interop, so there is one catalog and one secret store. A Linux server goes
//! into the catalog as a `wsl.exe` command, which any host can start. `launch` has those two crossings, `probe`
//! asks a distribution about itself, and `files` writes in one.

mod files;
mod launch;
mod probe;

use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::Arc;
use std::time::Duration;

use usher_catalog::{Environment, WSL_SET, is_wsl_host};

pub(crate) use self::files::write;
pub(crate) use self::launch::{SHARED_NAMES, shared_names};
use crate::relay::OWN_VARIABLES;
use crate::{Host, Machine, Os, entry, journal};

pub(crate) const WHY_NAMED: &str = "Usher cannot see a host's flags from outside WSL";
/// What Windows calls the computer that shares the distributions' files.
const SHARES: [&str; 2] = ["wsl.localhost", "wsl$"];

/// It holds the values of the user's variables, so it has a `Debug` of its own.
pub struct Distro {
    name: String,
    /// Its `/`, for Windows.
    root: PathBuf,
    /// Where it mounts Windows' drives, such as `/mnt/`.
    drives: String,
    /// The relay, as a program inside starts it.
    pub(crate) launcher: String,
    can_launch: bool,
    /// What any program inside gets.
    plain: Environment,
    /// What one gets that is started from the user's shell, as a host is.
    login: Environment,
}

impl std::fmt::Debug for Distro {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Distro {
    /// A path inside, as Windows names it.
    pub(crate) fn outside(&self, path: &str) -> PathBuf {
        let on_drive = path.strip_prefix(&self.drives).map(|rest| rest.split_once('/').unwrap_or((rest, "")));
        match on_drive.filter(|(drive, _)| drive.len() == 1) {
            Some((drive, below)) => format!(r"{}:\{}", drive.to_uppercase(), below.replace('/', r"\")).into(),
            None => path
                .split('/')
                .filter(|part| !part.is_empty())
                .fold(self.root.clone(), |all, part| all.join(part)),
        }
    }

    /// Why no entry of this file of its could launch the relay.
    pub(crate) fn obstacle(&self, file: &Path) -> Option<String> {
        if !self.can_launch {
            let name = &self.name;
            return Some(format!(
                "{name} cannot start Windows programs. Turn on interop and automount in its /etc/wsl.conf."
            ));
        }
        (!file.starts_with(&self.root)).then(|| shared_with_windows(file))
    }
}

pub(crate) fn shared_with_windows(file: &Path) -> String {
    format!("{} is read both in Windows and in WSL, and no path to Usher holds in both.", file.display())
}

/// The distribution that a file is in, and its path there.
pub(crate) fn place_of(path: &Path) -> Option<(String, String)> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Prefix(prefix) => {
                if let Prefix::UNC(computer, share) = prefix.kind() {
                    parts.extend([computer.to_str()?, share.to_str()?]);
                }
            }
            Component::Normal(name) => parts.push(name.to_str()?),
            _ => {}
        }
    }
    let share = parts.iter().position(|part| SHARES.iter().any(|share| share.eq_ignore_ascii_case(part)))?;
    let (name, below) = parts[share + 1..].split_first()?;
    Some((name.to_string(), format!("/{}", below.join("/"))))
}

/// How long ago a distribution may have been asked about itself, which runs the user's shell.
#[derive(Clone, Copy)]
pub(crate) enum Asked {
    /// For a change that the user asked for.
    JustNow,
    Lately,
}

impl Machine {
    /// One for each distribution that is running. Looking at any other would start it.
    pub(crate) fn guests(&self, asked: Asked) -> Vec<Self> {
        let age = Duration::from_secs(if matches!(asked, Asked::JustNow) { 60 } else { 3600 });
        probe::running(self, age).into_iter().filter_map(|distro| self.guest(distro)).collect()
    }

    /// The same, if a host in any of them has been connected.
    pub(crate) fn connected_guests(&self) -> Vec<Self> {
        let is_connected =
            || journal::waiting(&self.usher_home).iter().any(|record| is_wsl_host(&record.header.host));
        if probe::program(self).is_some() && is_connected() { self.guests(Asked::Lately) } else { Vec::new() }
    }

    fn guest(&self, distro: Arc<Distro>) -> Option<Self> {
        let (user_home, mut env) = (distro.outside(distro.login.get("HOME")?), distro.login.clone());
        for name in OWN_VARIABLES {
            match self.variable(name) {
                Some(value) => env.set(name, value),
                None => env.remove(name),
            }
        }
        Some(Self {
            os: Os::Linux,
            folder: user_home.clone(),
            user_home,
            env,
            distro: Some(distro),
            ..self.clone()
        })
    }

    /// The id in the catalog of a host's main set of servers on this machine.
    pub(crate) fn id_of(&self, host: &Host) -> String {
        match &self.distro {
            Some(distro) => {
                format!("{}{WSL_SET}{}", host.id, entry::catalog_name(&distro.name).to_lowercase())
            }
            None => host.id.to_owned(),
        }
    }

    /// A path that one of its programs wrote, as Usher can open it.
    pub(crate) fn path_of(&self, written: &str) -> PathBuf {
        match &self.distro {
            Some(distro) if written.starts_with('/') => distro.outside(written),
            _ => written.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn ubuntu() -> Distro {
        let plain = [("HOME", "/home/ada"), ("PATH", "/usr/bin:/mnt/c/Windows")];
        let more =
            [("PATH", "/home/ada/.nvm/bin:/usr/bin:/mnt/c/Windows"), ("AWS_PROFILE", "work"), ("SHLVL", "1")];
        Distro {
            name: "Ubuntu".into(),
            root: "//wsl.localhost/Ubuntu".into(),
            drives: "/mnt/".into(),
            launcher: "/mnt/c/Users/ada/.usher/bin/usher.exe".into(),
            can_launch: true,
            plain: plain.into_iter().collect(),
            login: plain.into_iter().chain(more).collect(),
        }
    }

    #[test]
    fn a_path_crosses_both_ways_unless_it_is_on_a_windows_drive() {
        for inside in ["/home/ada/my app/.mcp.json", "/mnt/wsl/shared"] {
            assert_eq!(place_of(&ubuntu().outside(inside)), Some(("Ubuntu".into(), inside.into())));
        }
        assert_eq!(ubuntu().outside("/mnt/d/code/app"), Path::new(r"D:\code\app"));
        assert_eq!(place_of(Path::new(r"D:\code\app")), None);
        assert!(ubuntu().obstacle(&ubuntu().outside("/mnt/c/Users/ada/.codex/config.toml")).is_some());
    }
}
