//! The memory that processes hold. On Linux that is what is theirs alone, without the files that they share, such as
//! their program. Elsewhere it is all that is resident.

use std::collections::{HashMap, HashSet};

/// One look at every process. It takes some milliseconds.
#[derive(Default)]
pub struct Processes {
    bytes: HashMap<u32, u64>,
    children: HashMap<u32, Vec<u32>>,
}

struct Process {
    id: u32,
    parent: Option<u32>,
    bytes: u64,
}

impl Processes {
    pub fn read() -> Self {
        let mut all = Self::default();
        for Process { id, parent, bytes } in describe(None) {
            all.bytes.insert(id, bytes);
            if let Some(parent) = parent {
                all.children.entry(parent).or_default().push(id);
            }
        }
        all
    }

    pub fn bytes(&self, process: u32) -> u64 {
        self.bytes.get(&process).copied().unwrap_or(0)
    }

    /// With all its descendants, since `npx` and `uvx` only launch the real server.
    pub fn family_bytes(&self, process: u32) -> u64 {
        let (mut members, mut unvisited) = (HashSet::new(), vec![process]);
        while let Some(member) = unvisited.pop() {
            // Reused ids can make the parent links a cycle.
            if members.insert(member) {
                unvisited.extend(self.children.get(&member).into_iter().flatten());
            }
        }
        members.into_iter().map(|member| self.bytes(member)).sum()
    }
}

pub fn own_bytes() -> u64 {
    describe(Some(std::process::id())).iter().map(|process| process.bytes).sum()
}

/// One process, or all. `sysinfo` would raise the limit on open files, which servers inherit.
#[cfg(target_os = "linux")]
fn describe(only: Option<u32>) -> Vec<Process> {
    let all = || {
        let folders = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok()).collect()
    };
    let read = |id: u32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let field = |name: &str| -> Option<u64> {
            status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
        };
        let kilobytes = field("RssAnon:").or_else(|| field("VmRSS:"))?;
        Some(Process { id, parent: field("PPid:").map(|parent| parent as u32), bytes: kilobytes << 10 })
    };
    only.map_or_else(all, |id| vec![id]).into_iter().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn describe(only: Option<u32>) -> Vec<Process> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

    let Ok(mut system) = System::new() else { return Vec::new() };
    let one = Vec::from_iter(only.map(Pid::from_u32));
    let which = if only.is_some() { ProcessesToUpdate::Some(&one) } else { ProcessesToUpdate::All };
    system.refresh_processes_specifics(
        which,
        true,
        ProcessRefreshKind::nothing().without_tasks().with_memory(),
    );
    let describe = |(id, process): (&Pid, &sysinfo::Process)| {
        // On Windows an orphan keeps its parent's id, which soon passes to a younger process.
        let is_older =
            |parent: &Pid| system.process(*parent).is_some_and(|it| it.start_time() <= process.start_time());
        Process {
            id: id.as_u32(),
            parent: process.parent().filter(is_older).map(Pid::as_u32),
            bytes: process.memory(),
        }
    };
    system.processes().iter().map(describe).collect()
}
