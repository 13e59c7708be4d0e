//! VS Code's sandbox, as one of Usher's.
//!
//! There a server reads all but what is denied. Here it reads the workspace, which is less. Usher's sandboxes only
//! allow, so an entry that denies a part of what it allows stays in VS Code.

use serde_json::Value;
use usher_catalog::sandbox::AddressRule;
use usher_catalog::{Sandbox, Server};

use super::{Fields, is_on, strings};
use crate::variables::Position;
use crate::{HOME_TEMPLATE, Os, Reason};

const SWITCH: &str = "sandboxEnabled";
pub const NOTE: &str = "Usher's sandbox takes over from VS Code's. It reads only the workspace and what it may \
                        change, and VS Code no longer approves its calls for being sandboxed";

/// The policy is the file's, for all of its entries that have the switch on.
pub fn with_files_sandbox(entry: &mut Value, file: &Value) {
    if entry.get(SWITCH).is_some_and(is_on) && !file["sandbox"].is_null() {
        entry["sandbox"] = file["sandbox"].clone();
    }
}

fn stays(why: &str) -> Reason {
    Reason::unsupported(format!("it would lose the host's sandbox{why}"))
}

impl Fields<'_> {
    pub(super) fn sandbox(&mut self, server: &Server) -> Result<Option<Sandbox>, Reason> {
        if !self.take(&[SWITCH]).is_some_and(|(_, switch)| is_on(&switch))
            || (self.host.id == "vscode" && server.command.is_none())
        {
            return Ok(None);
        }
        let surroundings = self.translator.surroundings;
        let can_enforce = usher_sandbox::IS_PROVEN && usher_sandbox::check(surroundings.env).is_ok();
        if self.host.id != "vscode" || surroundings.os != Os::Linux || !can_enforce {
            return Err(stays(""));
        }
        let policy = self.take(&["sandbox"]).map(|(_, policy)| policy).unwrap_or_default();
        let is_known = |(section, key): (&String, &String)| {
            let known = [
                "filesystem.allowWrite",
                "filesystem.denyRead",
                "filesystem.denyWrite",
                "network.allowedDomains",
                "network.deniedDomains",
            ];
            known.contains(&format!("{section}.{key}").as_str())
        };
        let sections = policy.as_object().into_iter().flatten();
        let is_read = |(name, section): (&String, &Value)| {
            section.as_object().is_some_and(|lists| lists.keys().all(|key| is_known((name, key))))
        };
        if !(policy.is_null() || policy.is_object()) || !sections.into_iter().all(is_read) {
            return Err(stays(", which has settings that Usher does not know"));
        }
        let folder = server.working_directory.as_ref().unwrap_or(&surroundings.project);
        let paths = |list: &str| -> Result<Vec<String>, Reason> {
            strings(&policy["filesystem"][list]).iter().map(|path| self.whole_path(path, folder)).collect()
        };
        let mut sandbox = Sandbox { read: vec![surroundings.project.clone()], ..Sandbox::default() };
        let write = paths("allowWrite")?
            .into_iter()
            .chain(server.working_directory.as_ref().map(|_| folder.clone()))
            .collect();
        sandbox.extend(Sandbox {
            write,
            network: strings(&policy["network"]["allowedDomains"]),
            read: Vec::new(),
        });

        let home = surroundings.env.get("HOME").unwrap_or(HOME_TEMPLATE);
        let meet = |allowed: &[String], denied: &[String]| {
            allowed.iter().any(|allowed| denied.iter().any(|denied| may_meet(allowed, denied, home)))
        };
        let rules =
            |hosts: &[String]| hosts.iter().map(|host| AddressRule::parse(host)).collect::<Option<Vec<_>>>();
        let hosts = rules(&sandbox.network).zip(rules(&strings(&policy["network"]["deniedDomains"])));
        let hosts_meet = hosts.is_none_or(|(allowed, denied)| {
            allowed.iter().any(|rule| denied.iter().any(|other| rule.within(other).is_some()))
        });
        let readable = [sandbox.read.clone(), sandbox.write.clone()].concat();
        if hosts_meet || meet(&readable, &paths("denyRead")?) || meet(&sandbox.write, &paths("denyWrite")?) {
            return Err(stays(", which denies a part of what it allows"));
        }
        self.notes.push(NOTE.to_owned());
        Ok(Some(sandbox))
    }

    fn whole_path(&self, path: &str, folder: &str) -> Result<String, Reason> {
        let path = self.translator.translate(path, Position::Other)?;
        let path = path.trim_end_matches("/**").trim_start_matches("./");
        Ok(match path.strip_prefix('~') {
            Some(below) => format!("{HOME_TEMPLATE}{below}"),
            None if path.starts_with(['/', '$']) => path.to_owned(),
            None if ["", "."].contains(&path) => folder.to_owned(),
            None => format!("{folder}/{path}"),
        })
    }
}

/// Whether one may lie in the other. A project can be anywhere but in a hidden folder of the home.
fn may_meet(allowed: &str, denied: &str, home: &str) -> bool {
    let plain = |path: &str| path.replace(HOME_TEMPLATE, home).replace("${HOME}", home);
    let (allowed, denied) = (plain(allowed), plain(denied));
    let denied = denied
        .split_once('*')
        .map_or(denied.as_str(), |(start, _)| start.rsplit_once('/').map_or("", |it| it.0));
    let is_open = |path: &str| path.contains("${") || path.contains("/..");
    if is_open(&allowed) || is_open(denied) {
        return !denied.starts_with(&format!("{home}/.")) || denied.contains("/..");
    }
    std::path::Path::new(&allowed).starts_with(denied) || std::path::Path::new(denied).starts_with(&allowed)
}
