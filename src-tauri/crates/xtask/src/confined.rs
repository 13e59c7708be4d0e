//! Has real servers do real work in their sandboxes.

use anyhow::{Result, ensure};

use crate::setup;
use crate::shell::{cargo, run};

pub fn run_all() -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "real servers are run only on Linux, where each gets a network of its own"
    );
    setup::all()?;
    run(&mut cargo("build --locked --package usher --package usher-tests"))?;
    run(&mut cargo("test --locked --package usher-tests --test sandbox -- --ignored --nocapture"))
}
