//! Confined servers. `probe.py` tries what it is told to, on files and listeners that each test sets up.

#[cfg(target_os = "linux")]
mod asking;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod network;
mod policy;
#[cfg(unix)]
mod probe;
#[cfg(unix)]
mod processes;
#[cfg(target_os = "linux")]
mod real;
#[cfg(target_os = "linux")]
mod window;
