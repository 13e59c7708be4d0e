//! A git source, fetched by the user's own `git`, so that their credentials and proxies apply.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use usher_application::App;
use usher_catalog::{Environment, Process};
use usher_downstream::run_once;
use usher_home::files;
use usher_search::text::one_line;

use super::Error;
use super::source::Fetched;

const PATIENCE: Duration = Duration::from_secs(300);
const LISTING_PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_MESSAGE: usize = 400;
/// Files come out as they were committed, so that a pin holds on every system and no filter runs.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
/// A host that was started by a git hook passes these on.
const OTHER_REPOSITORY: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"];

pub(super) struct Repository<'a> {
    pub app: &'a App,
    pub url: &'a str,
    pub token: Option<&'a str>,
    /// Where a relative path starts.
    pub relative_to: &'a Path,
    pub scratch: &'a Path,
}

impl Repository<'_> {
    /// Checks `reference` out into `tree`, unless it is where it was. Each fetch has a repository of its
    /// own, so one that was killed leaves no lock behind.
    pub async fn fetch(&self, reference: &str, tree: &Path, last: &Fetched) -> Result<Fetched, Error> {
        if reference.starts_with(['-', '+']) || reference.contains([':', '*']) {
            return Err(Error::Content("its `ref` is not a branch, a tag or a commit id.".to_owned()));
        }
        let local = self.relative_to.join(self.url);
        let url = if !self.url.contains(':') && local.is_dir() { &local.to_string_lossy() } else { self.url };
        self.git(&["init", "--quiet", "--bare", "--template=", "."], None, PATIENCE).await?;
        let (refs, header) = self.list(url, reference).await?;
        let stamp = Some(files::digest(refs));
        if stamp == last.stamp {
            return Ok(last.clone());
        }
        files::write_atomic(&self.scratch.join("info/attributes"), ATTRIBUTES.as_bytes())?;
        let fetch =
            ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, reference];
        self.git(&fetch, header.as_deref(), PATIENCE).await?;
        let commit = self.git(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"], None, PATIENCE).await?;
        let tree = format!("--work-tree={}", tree.display());
        self.git(
            &[&tree, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit.trim()],
            None,
            PATIENCE,
        )
        .await?;
        Ok(Fetched { version: commit.trim().chars().take(12).collect(), stamp, ..Fetched::default() })
    }

    /// The matching refs, and the header that got them. Some hosts take a token as a bearer; GitHub and
    /// GitLab take it only as a password.
    async fn list(&self, url: &str, reference: &str) -> Result<(String, Option<String>), Error> {
        let arguments = ["ls-remote", "--", url, reference];
        if self.token.is_some() || url.to_lowercase().starts_with("http://") {
            usher_net::secure_address(url)?;
        }
        let Some(token) = self.token else {
            return Ok((self.git(&arguments, None, LISTING_PATIENCE).await?, None));
        };
        let login = BASE64_STANDARD.encode(if token.contains(':') {
            token.to_owned()
        } else {
            format!("x-access-token:{token}")
        });
        self.app.redactor.add(&login);
        let [bearer, basic] =
            [format!("Authorization: Bearer {token}"), format!("Authorization: Basic {login}")];
        match self.git(&arguments, Some(&bearer), LISTING_PATIENCE).await {
            Err(Error::Git(_)) => {
                Ok((self.git(&arguments, Some(&basic), LISTING_PATIENCE).await?, Some(basic)))
            }
            listed => Ok((listed?, Some(bearer))),
        }
    }

    /// Nothing may ask a question, since nobody is there and the terminal is the host's. A token goes in
    /// the environment, where other users cannot read it as they can arguments.
    fn environment(&self, header: Option<&str>) -> Environment {
        let mut env = self.app.context.env.clone();
        OTHER_REPOSITORY.iter().for_each(|name| env.remove(name));
        for (name, value) in [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("GIT_ALLOW_PROTOCOL", "https:http:ssh:file"),
        ] {
            env.set(name, value);
        }
        let mut settings =
            vec![("core.fsmonitor", "false"), ("core.longpaths", "true"), ("maintenance.auto", "false")];
        if let Some(header) = header {
            // Git would send the header on to wherever a redirect led.
            settings.extend([
                ("http.extraHeader", header),
                ("http.followRedirects", "false"),
                ("credential.helper", ""),
            ]);
        }
        let inherited = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0_usize);
        for (number, (key, value)) in (inherited..).zip(settings) {
            env.set(format!("GIT_CONFIG_KEY_{number}"), key);
            env.set(format!("GIT_CONFIG_VALUE_{number}"), value);
            env.set("GIT_CONFIG_COUNT", (number + 1).to_string());
        }
        env
    }

    async fn git(
        &self,
        arguments: &[&str],
        header: Option<&str>,
        patience: Duration,
    ) -> Result<String, Error> {
        let repository = (arguments[0] != "init").then(|| format!("--git-dir={}", self.scratch.display()));
        let args =
            repository.into_iter().chain(arguments.iter().map(|argument| (*argument).to_owned())).collect();
        let process = Process {
            command: "git".to_owned(),
            args,
            cwd: self.scratch.to_owned(),
            env: self.environment(header),
            sandbox: None,
        };
        let output = run_once(self.app, process, patience).await?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Git(one_line(&self.app.redactor.redact(&said), LONGEST_MESSAGE)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
