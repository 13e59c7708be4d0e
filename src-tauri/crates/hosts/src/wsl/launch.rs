//! The two crossings: from a host inside to the relay, and from the relay to a server inside. At each, only the
//! variables that `WSLENV` names come along.

use indexmap::IndexSet;
use usher_catalog::Server;
use usher_catalog::template::{self, Piece};

use super::Distro;
use crate::Reason;
use crate::apply::Trial;
use crate::placing::map_templates;
use crate::variables::named_in;

pub const SHARED_NAMES: &str = "WSLENV";
const PROGRAM: &str = "wsl.exe";
/// Runs its arguments with `$0` before the other folders of `PATH`.
const WITH_PATH: &str = r#"PATH="$0:$PATH" exec "$@""#;
/// On Windows these would be taken for `wsl.exe`'s own.
const NEVER_SHARED: [&str; 5] = ["PATH", "HOME", "TEMP", "TMP", "SystemRoot"];
/// The starts of names that a shell sets for itself.
const THE_SHELLS: [&str; 11] =
    ["_", "PWD", "OLDPWD", "SHLVL", "PS1", "LS_COLORS", "LESS", "MOTD_", "XDG_DATA_DIRS", "WSL", "USHER_"];

fn can_be_shared(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !NEVER_SHARED.iter().any(|never| never.eq_ignore_ascii_case(name))
}

/// The variables that the relay needs from a host inside, for these servers.
pub fn shared_names(servers: &[&Server]) -> IndexSet<String> {
    let mut names = IndexSet::new();
    for server in servers {
        names.extend(named_in(server.templates()));
        names.extend(server.private_env.iter().cloned());
        let passed_on = server.env.get(SHARED_NAMES).into_iter().flatten().flat_map(|list| list.split(':'));
        names.extend(
            passed_on.filter(|name| !name.is_empty() && !server.env.contains_key(*name)).map(str::to_owned),
        );
    }
    names.retain(|name| can_be_shared(name));
    names
}

fn map_variables(server: &mut Server, change: &dyn Fn(&str) -> Option<Piece>) {
    fn changed(pieces: Vec<Piece>, change: &dyn Fn(&str) -> Option<Piece>) -> Vec<Piece> {
        let each = |piece| match piece {
            Piece::Variable { name, default } => change(&name).unwrap_or_else(|| Piece::Variable {
                name,
                default: default.map(|default| changed(default, change)),
            }),
            other => other,
        };
        pieces.into_iter().map(each).collect()
    }
    map_templates(server, |text| template::render(&changed(template::parse(text), change)));
}

impl Distro {
    /// What the user's shell exports, which a host's servers inherit.
    fn exported(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.login.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        all.filter(|(name, value)| {
            self.plain.get(name) != Some(value)
                && can_be_shared(name)
                && !THE_SHELLS.iter().any(|start| name.starts_with(start))
        })
    }

    /// Makes a server of a host inside mean the same to a relay on Windows.
    pub(crate) fn carry_out(&self, server: &mut Server) -> Result<(), Reason> {
        let is_the_distros = |name: &str| !can_be_shared(name) || ["USER", "LOGNAME"].contains(&name);
        map_variables(server, &|name| {
            Some(Piece::Text(self.login.get(name).filter(|_| is_the_distros(name))?.into()))
        });
        let refuse =
            |why: &str| Err(Reason::unsupported(format!("{why}, which means something else outside WSL")));
        if server.names_project() {
            return refuse("it names the project's folder");
        } else if server.env_file.is_some() {
            return refuse("it has an env file");
        } else if server.working_directory.as_ref().is_some_and(|folder| !folder.starts_with('/')) {
            return refuse("it has a relative working folder");
        }
        let Some(command) = server.command.take() else { return Ok(()) };
        server.command = Some(PROGRAM.into());
        let mut words = vec!["--distribution".to_owned(), template::escape(&self.name)];
        words.extend(
            server.working_directory.take().into_iter().flat_map(|folder| ["--cd".to_owned(), folder]),
        );
        words.push("--exec".into());
        let usual: Vec<_> = self.plain.get("PATH").unwrap_or_default().split(':').collect();
        let added =
            self.login.get("PATH").unwrap_or_default().split(':').filter(|folder| !usual.contains(folder));
        let added =
            Vec::from_iter(added.filter(|folder| !folder.is_empty()).collect::<IndexSet<_>>()).join(":");
        if !added.is_empty() {
            words.extend(["/bin/sh".into(), "-c".into(), WITH_PATH.into(), template::escape(&added)]);
        }
        let unshared = server.env.extract_if(.., |name, _| !can_be_shared(name));
        let unshared: Vec<_> =
            unshared.filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect();
        if !unshared.is_empty() {
            words.extend(std::iter::once("/usr/bin/env".to_owned()).chain(unshared));
        }
        server.args.splice(..0, words.into_iter().chain([command]));

        let own_list = server.env.shift_remove(SHARED_NAMES).flatten();
        let inherited =
            self.exported().map(|(name, _)| name).chain(server.private_env.iter().map(String::as_str));
        let names: IndexSet<_> =
            server.env.keys().map(String::as_str).chain(inherited).chain(own_list.as_deref()).collect();
        let list = Vec::from_iter(names).join(":");
        server.env.extend((!list.is_empty()).then(|| (SHARED_NAMES.to_owned(), Some(list))));
        Ok(())
    }

    /// No host stands behind a trial, so it gets the values of the user's shell, as secrets.
    pub(crate) fn supply(&self, trial: &mut Trial) {
        let secret = |name: &str| format!("wsl-variable-{}", name.to_lowercase());
        let mut values: Vec<_> = named_in(trial.server.templates());
        values.retain(|name| self.login.get(name).is_some());
        map_variables(&mut trial.server, &|name| self.login.get(name).map(|_| Piece::Secret(secret(name))));
        trial
            .secrets
            .extend(values.iter().filter_map(|name| Some((secret(name), self.login.get(name)?.to_owned()))));
        for (name, value) in self.exported().filter(|_| trial.server.command.is_some()) {
            trial.server.env.entry(name.to_owned()).or_insert_with(|| Some(template::escape(value)));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::tests::ubuntu;
    use super::*;

    fn carried(server: Value) -> Result<Server, Reason> {
        let mut server = serde_json::from_value(server).unwrap();
        ubuntu().carry_out(&mut server).map(|()| server)
    }

    #[test]
    fn a_linux_server_keeps_its_folder_its_path_and_its_variables() {
        let env = json!({"KEY": "${TOKEN}", "PATH": "/opt/bin"});
        let args = ["${HOME:-${USERPROFILE}}/a b"];
        let server = carried(
            json!({"name": "s", "command": "npx", "args": args, "env": env, "workingDirectory": "/srv"}),
        )
        .unwrap();
        let line = format!(
            "--distribution|Ubuntu|--cd|/srv|--exec|/bin/sh|-c|{WITH_PATH}|/home/ada/.nvm/bin|/usr/bin/env|PATH=/opt/bin|npx|/home/ada/a b"
        );
        assert_eq!((server.command.as_deref(), server.args.join("|")), (Some(PROGRAM), line));
        assert_eq!(json!(server.env), json!({"KEY": "${TOKEN}", "WSLENV": "KEY:AWS_PROFILE"}));
        assert_eq!(Vec::from_iter(shared_names(&[&server])), ["TOKEN", "AWS_PROFILE"]);
    }

    #[test]
    fn what_windows_would_read_otherwise_is_refused() {
        for (field, value) in
            [("envFile", "/home/ada/.env"), ("workingDirectory", "src"), ("command", "${PROJECT_DIR}/run")]
        {
            let mut server = json!({"name": "s", "command": "c"});
            server[field] = value.into();
            assert!(carried(server).is_err(), "{field}");
        }
        assert_eq!(carried(json!({"name": "s", "url": "https://a.example"})).unwrap().command, None);
    }
}
