//! Finding a host's row, and what follows from it.

use super::{Forwarding, HOSTS, Host};
use crate::Error;

impl Host {
    /// The host behind an id in the catalog, such as `vscode:insiders`.
    pub fn of_id(id: &str) -> Option<&'static Self> {
        let id = id.split(':').next().unwrap_or(id);
        HOSTS.iter().find(|host| host.id.eq_ignore_ascii_case(id))
    }

    /// The host that gives this name in its `clientInfo`.
    pub fn of_client(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        HOSTS.iter().find(|host| host.clients.iter().any(|start| name.starts_with(start)))
    }

    /// Whether it loads some of that host's files by design, and not through a link of the user's.
    pub(crate) fn borrows_from(&self, owner: &str) -> bool {
        self.borrows.iter().any(|borrowed| borrowed.owner == owner)
    }

    /// Whether its servers go without this variable unless their entry names it.
    pub(crate) fn strips(&self, variable: &str) -> bool {
        const ALWAYS_PASSED: [&str; 11] = [
            "HOME",
            "PATH",
            "USER",
            "LOGNAME",
            "SHELL",
            "TERM",
            "USERPROFILE",
            "USERNAME",
            "APPDATA",
            "LOCALAPPDATA",
            "TEMP",
        ];
        const SENSITIVE: [&str; 8] = ["TOKEN", "SECRET", "PASSW", "KEY", "AUTH", "CRED", "PRIVATE", "CERT"];
        let variable = variable.to_ascii_uppercase();
        match self.forwarding {
            Forwarding::None => false,
            Forwarding::SensitiveEnv => SENSITIVE.iter().any(|word| variable.contains(word)),
            Forwarding::List | Forwarding::Env => !ALWAYS_PASSED.contains(&variable.as_str()),
        }
    }

    /// The hosts that the user means. `copilot` and `claude` each stand for several; no name, for all.
    pub fn select(names: &[String]) -> Result<Vec<&'static Self>, Error> {
        let fold = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let is_called = |host: &Self, name: &str| {
            [host.id, host.name].iter().chain(host.aliases).any(|known| fold(known) == fold(name))
        };
        if let Some(name) = names.iter().find(|name| !HOSTS.iter().any(|host| is_called(host, name))) {
            let known = HOSTS.iter().map(|host| host.id).collect::<Vec<_>>().join(", ");
            return Err(Error::UnknownHost { name: name.clone(), known });
        }
        Ok(HOSTS
            .iter()
            .filter(|host| names.is_empty() || names.iter().any(|name| is_called(host, name)))
            .collect())
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
