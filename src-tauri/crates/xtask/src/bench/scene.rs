//! A home in which every feature is in use.

mod content;
pub mod usage;

use std::fs::File;

use anyhow::Result;
use serde_json::{Value, json};
use usher_tests::{Run, Sandbox, binary, http, mock, mocks};

pub use self::content::{host_servers, rules, tool};

pub const TOOLS_PER_SERVER: usize = 21;

pub struct Scene {
    pub sandbox: Sandbox,
    /// 1 for the usual size.
    pub scale: usize,
}

impl Scene {
    /// For each unit of `scale`: 40 servers named `service0` and on, 4 of them a team's, each with a prompt and
    /// resources; 100 rules on one more server, `probe`; 20 secrets, 200 skills, 10 worlds and 100,000 past calls.
    pub fn new(scale: usize) -> Result<Self> {
        let scene = Self { sandbox: Sandbox::new(), scale };
        let sandbox = &scene.sandbox;
        let server = |number: usize| {
            let tools: Value = (0..TOOLS_PER_SERVER).map(|tool| content::tool(number, tool)).collect();
            let name = format!("service{number}");
            let manifest =
                sandbox.write(format!("manifests/{name}.json"), json!({"tools": tools}).to_string());
            mock(&name, &["--manifest", &manifest.to_string_lossy(), "--features", &name])
        };
        let probe =
            mocks::with(mock("probe", &[]), json!({"rules": rules(100 * scale), "resultBudgetTokens": 2000}));
        let catalog = json!({
            "capabilities": Value::from_iter((0..36 * scale).map(server).chain([probe])),
            "skills": {"sources": [{"id": "mine", "type": "directory", "path": sandbox.path("skills")}]},
            "worlds": {"root": sandbox.path("universe")},
        });
        sandbox.write(sandbox.catalog(), format!("{catalog:#}"));
        let team = json!({"capabilities": Value::from_iter((36 * scale..40 * scale).map(server))});
        let site = http::serve(move |_, reply| reply.json(200, &team));
        sandbox.usher(&["team", "join", &format!("{site}/team.json"), "--yes"]).ok();
        (0..200 * scale).for_each(|number| drop(scene.write_skill(number, "A guide.")));
        content::write_universe(sandbox, 10 * scale);
        let size = usage::Size { sessions: 100 * scale as u32, servers: 40, calls_per_session: 1000 };
        usage::fill(&sandbox.usher_home().join("ledger.db"), &size)?;
        scene.store_secrets();
        sandbox.usher(&["index"]).ok();
        Ok(scene)
    }

    /// Gives its name.
    pub fn write_skill(&self, number: usize, opening: &str) -> String {
        content::write_skill(&self.sandbox, "skills", number, opening)
    }

    /// For each unit of `scale`, 10 servers and 1 MB. Gives the content.
    pub fn write_host_file(&self) -> String {
        let content = content::claude_file(&self.sandbox, 10 * self.scale);
        self.sandbox.write("home/.claude.json", &content);
        content
    }

    pub fn store_secrets(&self) {
        (0..20 * self.scale).for_each(|number| self.set_secret(&format!("token{number}")));
    }

    #[allow(clippy::unwrap_used, reason = "the file was written just before")]
    pub fn set_secret(&self, name: &str) {
        let value = File::open(self.sandbox.write("secret", format!("value-of-{name}"))).unwrap();
        Run::of(self.sandbox.command(binary("usher")).args(["secret", "set", name]).stdin(value)).ok();
    }
}
