//! Names a server after what it runs, where its text gives it no name.

use serde_json::Value;
pub use usher_catalog::packages::program_name as program;

use crate::entry;

/// Programs that fetch or run the thing that a server is named after.
pub const RUNNERS: &[&str] = &[
    "npx", "npm", "bunx", "bun", "pnpx", "pnpm", "yarn", "uvx", "uv", "pipx", "docker", "podman", "node",
    "python", "python3", "py", "deno", "dnx", "dotnet", "java", "jbang", "go", "cmd", "wsl",
];
const RUNNER_WORDS: &[&str] = &["run", "dlx", "exec", "tool", "/c", "mcp-remote"];
/// Flags whose value is not that thing.
const FLAGS_WITH_VALUE: &[&str] = &[
    "-e",
    "--env",
    "--env-file",
    "-v",
    "--volume",
    "--mount",
    "--name",
    "--network",
    "--from",
    "--with",
    "--directory",
    "--python",
    "--pull",
    "-p",
];
const FILLER: &[&str] =
    &["mcp", "server", "www", "localhost", "api", "index", "main", "dist", "build", "src", "path", "to"];

pub fn of_entry(entry: &Value) -> String {
    let address = ["url", "httpUrl", "serverUrl"].iter().find_map(|key| entry[*key].as_str());
    let words = address.map_or_else(|| entry::command_line(entry), |address| vec![address.to_owned()]);
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let is_plumbing = |before: &str, word: &str| {
        word.starts_with('-')
            || RUNNERS.contains(&program(word).as_str())
            || RUNNER_WORDS.contains(&word.trim_end_matches("@latest"))
            || FLAGS_WITH_VALUE.contains(&before)
    };
    let subject = before.zip(&words).find(|(before, word)| !is_plumbing(before, word));
    let name =
        subject.and_then(|(_, word)| match word.strip_prefix("https://").or(word.strip_prefix("http://")) {
            Some(address) => of_site(address),
            None => of_package(word),
        });
    name.unwrap_or_else(|| "server".into())
}

fn of_site(address: &str) -> Option<String> {
    let host = address.split(['/', '?']).next()?.rsplit('@').next()?.split(':').next()?;
    let is_name = |label: &&str| !FILLER.contains(label) && label.starts_with(char::is_alphabetic);
    host.split('.').find(is_name).map(str::to_owned)
}

/// `@playwright/mcp@latest` is named by its scope, and `server-git.js` by its last part.
pub fn of_package(package: &str) -> Option<String> {
    package.rsplit(['/', '\\']).find_map(|part| {
        let stem = part.trim_start_matches('@').split(['@', ':', '.', '=', '[']).next()?;
        let is_name = |word: &&str| !word.is_empty() && !FILLER.contains(&word.to_lowercase().as_str());
        let words: Vec<_> = stem.split(['-', '_']).filter(is_name).collect();
        (!words.is_empty()).then(|| words.join("-"))
    })
}
