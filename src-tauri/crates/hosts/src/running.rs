//! Which hosts are running now.

use std::ffi::OsStr;
use std::path::Path;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::{HOSTS, Host};

pub fn running_hosts() -> Vec<&'static Host> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, wanted);
    let stem = |name: &OsStr| Path::new(name).file_stem().map(OsStr::to_owned);
    let mut names = Vec::new();
    for process in system.processes().values() {
        names.extend(stem(process.name()));
        // A host written in JavaScript shows as its script.
        if process.cmd().first().and_then(|program| stem(program)).is_some_and(|program| program == "node") {
            names.extend(
                process
                    .cmd()
                    .iter()
                    .skip(1)
                    .find(|word| !word.as_encoded_bytes().starts_with(b"-"))
                    .and_then(|script| stem(script)),
            );
        }
    }
    HOSTS
        .iter()
        .filter(|host| host.processes.iter().any(|process| names.iter().any(|name| name == process)))
        .collect()
}
