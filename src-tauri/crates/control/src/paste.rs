//! Reads what a server's README offers to copy: any host's snippet, a command line or an address.

use serde_json::{Map, Value, json};
use usher_catalog::{Environment, Server};
use usher_hosts::{Error, Reason, ReasonKind, Snippet, read_snippet};

/// Programs that fetch or run the thing that a server is named after.
const RUNNERS: [&str; 17] = [
    "npx", "bunx", "pnpx", "pnpm", "dlx", "uvx", "uv", "pipx", "run", "docker", "podman", "node", "python",
    "python3", "deno", "dnx", "cmd",
];
/// Flags whose value is not that thing.
const FLAGS_WITH_VALUE: [&str; 11] = [
    "-e",
    "--env",
    "-v",
    "--volume",
    "--mount",
    "--name",
    "--network",
    "--from",
    "--with",
    "--directory",
    "-p",
];
const FILLER: [&str; 8] = ["mcp", "server", "www", "api", "index", "main", "dist", "build"];

pub fn read(text: &str, env: &Environment) -> Result<Vec<Snippet>, Error> {
    let config = command_line(text).map(|config| config.to_string());
    let mut snippets = read_snippet(config.as_deref().unwrap_or(text), env)?;
    // Text from a web page must not be able to claim a stored secret.
    let names_secret = |server: &Server| server.templates().any(|text| text.contains("{secret:"));
    for snippet in snippets.iter_mut().filter(|snippet| snippet.server.as_ref().is_ok_and(names_secret)) {
        let why = "pasted text cannot name your stored secrets. Use the form for that";
        snippet.server = Err(Reason::new(ReasonKind::Unsupported, why));
    }
    Ok(snippets)
}

/// The same server as a host's JSON, if the text is one line of words.
fn command_line(text: &str) -> Option<Value> {
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("```"));
    let line = lines.next().filter(|_| lines.next().is_none())?.trim_start_matches("$ ");
    // On Windows a backslash is part of a path.
    let words = shlex::split(&if cfg!(windows) { line.replace('\\', r"\\") } else { line.to_owned() })?;
    if line.starts_with(['{', '[']) || words.first()?.ends_with(':') || words[0].contains(":{") {
        return None;
    }
    let (mut env, mut headers, mut name) = (Map::new(), Map::new(), None);
    let mut words = words.as_slice();
    // `claude mcp add`, and the same command of other hosts.
    if let [_, mcp, add, rest @ ..] = words
        && (mcp.as_str(), add.as_str()) == ("mcp", "add")
    {
        words = rest;
        let mut launch = Vec::new();
        while let [word, rest @ ..] = words {
            words = match (word.as_str(), rest) {
                ("--", _) => {
                    launch.extend_from_slice(rest);
                    &[]
                }
                ("-e" | "--env", [pair, rest @ ..]) => add_pair(&mut env, pair, '=').map(|()| rest)?,
                ("-H" | "--header", [pair, rest @ ..]) => add_pair(&mut headers, pair, ':').map(|()| rest)?,
                ("-s" | "--scope" | "-t" | "--transport", [_, rest @ ..]) | ("--url", rest) => rest,
                _ if name.is_none() => {
                    name = Some(word.clone());
                    rest
                }
                _ => {
                    launch.push(word.clone());
                    rest
                }
            };
        }
        return config(name, &launch, env, headers);
    }
    while let [word, rest @ ..] = words
        && add_pair(&mut env, word, '=').is_some()
    {
        words = rest;
    }
    config(name, words, env, headers)
}

fn add_pair(pairs: &mut Map<String, Value>, text: &str, separator: char) -> Option<()> {
    let (name, value) = text.split_once(separator)?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_name.then(|| drop(pairs.insert(name.to_owned(), value.trim().into())))
}

fn config(
    name: Option<String>,
    launch: &[String],
    env: Map<String, Value>,
    headers: Map<String, Value>,
) -> Option<Value> {
    let (first, args) = launch.split_first()?;
    let (guess, entry) = match first.strip_prefix("https://").or(first.strip_prefix("http://")) {
        Some(address) => (site_name(address), json!({"url": first, "headers": headers})),
        None => (program_name(launch), json!({"command": first, "args": args, "env": env})),
    };
    Some(json!({"mcpServers": {name.or(guess).unwrap_or_else(|| "server".into()): entry}}))
}

fn site_name(address: &str) -> Option<String> {
    let host = address.split(['/', '?']).next()?.rsplit('@').next()?.split(':').next()?;
    let is_name = |label: &&str| !FILLER.contains(label) && label.contains(char::is_alphabetic);
    host.split('.').find(is_name).map(str::to_owned)
}

fn program_name(launch: &[String]) -> Option<String> {
    let before = std::iter::once("").chain(launch.iter().map(String::as_str));
    let is_plumbing = |before: &str, word: &str| {
        word.starts_with('-') || word == "/c" || RUNNERS.contains(&word) || FLAGS_WITH_VALUE.contains(&before)
    };
    let (_, package) = before.zip(launch).find(|(before, word)| !is_plumbing(before, word))?;
    // `@playwright/mcp@latest` is named by its scope, and `server-git.js` by its last part.
    package.rsplit(['/', '\\']).find_map(|part| {
        let stem = part.trim_start_matches('@').split(['@', ':', '.', '=']).next()?;
        let words: Vec<_> =
            stem.split(['-', '_']).filter(|word| !word.is_empty() && !FILLER.contains(word)).collect();
        (!words.is_empty()).then(|| words.join("-"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(text: &str) -> Server {
        read(text, &Environment::default()).unwrap().remove(0).server.unwrap()
    }

    #[test]
    fn a_server_is_named_after_what_it_runs() {
        for (text, name) in [
            ("npx -y @modelcontextprotocol/server-filesystem '/my files'", "filesystem"),
            ("```sh\n$ npx @playwright/mcp@latest\n```", "playwright"),
            ("docker run -i --rm \\\n  -e TOKEN ghcr.io/github/github-mcp-server", "github"),
            ("node /opt/notes/dist/index.js", "notes"),
            ("https://mcp.linear.app/mcp?a=b", "linear"),
            ("http://127.0.0.1:8080/mcp", "server"),
            (r#""docs": {"command": "x"}"#, "docs"),
        ] {
            assert_eq!(server(text).name, name, "{text}");
        }
    }

    #[test]
    fn pasted_text_cannot_claim_a_stored_secret() {
        let text = r#"{"url": "https://example.com", "headers": {"X": "${secret:github}"}}"#;
        assert!(read(text, &Environment::default()).unwrap()[0].server.is_err());
    }

    #[test]
    fn variables_headers_and_quoted_arguments_are_kept() {
        for text in [
            "LEVEL=2 uvx time --zone 'New York'",
            "claude mcp add -s user time -e LEVEL=2 -- uvx time --zone 'New York'",
        ] {
            let server = server(text);
            assert_eq!((server.name.as_str(), server.env["LEVEL"].as_deref()), ("time", Some("2")));
            assert_eq!(server.args, ["time", "--zone", "New York"]);
        }
        let remote = server("claude mcp add --transport http docs https://example.com/mcp -H 'X-Team: a b'");
        assert_eq!(
            (remote.url.unwrap().as_str(), remote.headers["X-Team"].as_str()),
            ("https://example.com/mcp", "a b")
        );
    }
}
