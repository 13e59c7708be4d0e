//! Installs real hosts and runs the tests that drive them.

use anyhow::{Result, ensure};
use clap::Args;
use usher_tests::tools;

use crate::setup;
use crate::shell::{cargo, command, run};

/// These packages put their native program in place from an install script.
const NEED_THEIR_SCRIPTS: [&str; 2] = ["@anthropic-ai/claude-code", "opencode-ai"];

#[derive(Args)]
pub struct Hosts {
    /// Only tests whose names contain one of these, such as `codex`
    filters: Vec<String>,
}

impl Hosts {
    pub fn run(self) -> Result<()> {
        ensure!(
            cfg!(target_os = "linux"),
            "real hosts are run only on Linux, where each gets a network of its own"
        );
        setup::debian_packages(&["git", "iproute2", "util-linux"])?;
        setup::node()?;
        let folder = tools::folder().join("hosts");
        setup::npm_packages(&tools::workspace().join("tests/tools/hosts"), &folder)?;
        run(command("npm").arg("rebuild").args(NEED_THEIR_SCRIPTS).current_dir(&folder))?;
        let others = tools::workspace().join("tests/tools/other-hosts");
        setup::npm_packages(&others, &tools::folder().join("other-hosts"))?;
        setup::python_packages(&others.join("requirements.txt"), &tools::folder().join("hermes"))?;
        // Its npm package holds no program. conda-forge has one, to be installed with this folder as its prefix.
        let skipped = if tools::folder().join("crush").exists() { &[][..] } else { &["--skip", "crush"] };
        run(&mut cargo("build --locked --package usher --package usher-tests"))?;
        run(cargo("test --locked --package usher-tests --test real_hosts -- --ignored --test-threads 2")
            .args(skipped)
            .args(self.filters))
    }
}
