//! The process that runs one filter. It ends itself at a limit, so it cannot outlast a relay that was killed.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::engine;

const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// Most filters are done by then, and need not pay for looking at the process.
const UNWATCHED_TIME: Duration = Duration::from_millis(20);
/// The exit code with which stderr has the reason.
pub(crate) const FAILED: i32 = 3;

/// Reads a filter, as a JSON string on one line, and then its input. Writes each value on a line.
pub fn work() -> ! {
    std::thread::spawn(watch);
    let mut given = String::new();
    let read = io::stdin().read_to_string(&mut given).ok().and_then(|_| given.split_once('\n'));
    let job = read.and_then(|(filter, input)| Some((serde_json::from_str::<String>(filter).ok()?, input)));
    let Some((filter, input)) = job else { fail("Usher could not read the filter.") };
    match engine::evaluate(&filter, input) {
        Ok(lines) => std::process::exit(i32::from(io::stdout().write_all(lines.as_bytes()).is_err())),
        Err(why) => fail(&why),
    }
}

fn fail(why: &str) -> ! {
    let _ = io::stderr().write_all(why.as_bytes());
    std::process::exit(FAILED)
}

fn watch() {
    let (started, pid) = (Instant::now(), Pid::from_u32(std::process::id()));
    std::thread::sleep(UNWATCHED_TIME);
    let Ok(mut system) = System::new() else { fail("Usher cannot limit a filter's memory on this system.") };
    while started.elapsed() < MAX_TIME {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        if system.process(pid).is_some_and(|process| process.memory() > MAX_MEMORY_BYTES) {
            fail(&format!("It needed more than {} MiB of memory.", MAX_MEMORY_BYTES >> 20));
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
    fail(&format!("It ran for more than {} s.", MAX_TIME.as_secs()));
}
