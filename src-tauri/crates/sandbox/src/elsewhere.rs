//! A system on which no server can be confined.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;
use usher_catalog::Environment;

use crate::Files;
use crate::gate::Gate;

pub const VARIABLES: [(&str, &str); 0] = [];

const REASON: &str = "Usher can confine servers only on Linux and macOS";

pub fn check(_: &Environment) -> Result<(), String> {
    Err(REASON.to_owned())
}

pub fn readable() -> Vec<PathBuf> {
    Vec::new()
}

pub enum Pending {}

pub fn command(_: &Path, _: &Arc<Files>, _: Arc<Gate>, _: &Environment) -> io::Result<(Command, Pending)> {
    Err(io::Error::other(REASON))
}

impl Pending {
    pub fn proxy(&self) -> String {
        match *self {}
    }

    pub fn started(self, _: u32) -> io::Result<()> {
        match self {}
    }
}
