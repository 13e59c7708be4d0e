//! The official MCP conformance suite. The runner is the `conformance` binary of the tests package.

use anyhow::Result;
use clap::Args;
use usher_tests::{Sandbox, binary, tools};

use crate::setup;
use crate::shell::{cargo, run};

/// The stable release, and the preview that has the scenarios of 2026-07-28.
const SUITES: [&str; 2] = ["@modelcontextprotocol/conformance", "conformance-preview"];

#[derive(Args)]
pub struct Conformance {
    /// Only scenarios whose side and name contain one of these, such as `auth/` or `server`
    only: Vec<String>,
}

impl Conformance {
    pub fn run(self) -> Result<()> {
        let folder = tools::folder().join("conformance");
        setup::node()?;
        setup::npm_packages(&tools::workspace().join("tests/tools/conformance"), &folder)?;
        run(&mut cargo("build --locked --package usher --package usher-tests"))?;
        let sandbox = Sandbox::new();
        let outcomes = SUITES.map(|suite| {
            let mut runner = sandbox.offline_command(binary("conformance"));
            runner.env("USHER_TEST_BINARIES", tools::target_dir().join("debug"));
            run(runner
                .arg("run")
                .arg(folder.join("node_modules").join(suite).join("dist/index.js"))
                .args(&self.only))
        });
        outcomes.into_iter().collect()
    }
}
