//! `mcp-remote`, the program through which stdio-only hosts reach remote servers.

use usher_catalog::packages::program_name;
use usher_catalog::template::{self, Piece};
use usher_catalog::{OAuth, Server, Transport};

/// The remote server behind the wrapper, if every one of its options has an equivalent.
pub fn unwrapped(server: &Server) -> Option<Server> {
    // Nothing else may come before it: a container or a remote shell reaches the address from somewhere else.
    let (program, args) = match (server.runner(), program_name(server.command.as_ref()?)) {
        (Some(runner), _) => (runner.program.unwrap_or(runner.package.name), runner.args),
        (None, shell) if shell == "cmd" => (program_name(server.args.get(1)?), server.args[2..].to_vec()),
        (None, program) => (program, server.args.clone()),
    };
    (program == "mcp-remote").then_some(())?;
    let mut words = args.iter().map(String::as_str);
    let mut remote = Server { command: None, args: Vec::new(), env: Default::default(), ..server.clone() };
    let mut unused = server.env.clone();
    while let Some(word) = words.next() {
        match word {
            "--header" => {
                let (name, value) = words.next()?.split_once(':')?;
                let mut value = value.trim().to_owned();
                // The wrapper expands its own variables in headers.
                for (variable, set) in &server.env {
                    let reference = template::escape(&format!("${{{variable}}}"));
                    if value.contains(&reference) {
                        value = value.replace(&reference, set.as_deref()?);
                        unused.shift_remove(variable);
                    }
                }
                let is_left = |piece: &Piece| matches!(piece, Piece::Text(text) if text.contains("${"));
                (!template::parse(&value).iter().any(is_left)).then_some(())?;
                remote.headers.insert(name.trim().to_owned(), value);
            }
            "--transport" => {
                remote.transport = match words.next()? {
                    "http-only" => Some(Transport::Http),
                    "sse-only" => Some(Transport::Sse),
                    _ => None,
                };
            }
            "--allow-http" | "--debug" | "--silent" => {}
            _ if remote.url.is_none() && !word.starts_with('-') => remote.url = Some(word.to_owned()),
            _ => remote.oauth = Some(OAuth { callback_port: Some(word.parse().ok()?), ..OAuth::default() }),
        }
    }
    remote.working_directory = None;
    // Any other variable, such as a proxy or a certificate, is for the wrapper itself.
    unused.shift_remove("PATH");
    (remote.url.is_some() && unused.is_empty() && server.env_file.is_none()).then_some(remote)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapper(line: &str, env: &[(&str, &str)]) -> Server {
        let mut words = line.split(' ').map(str::to_owned);
        let env = env.iter().map(|(name, value)| (name.to_string(), Some(value.to_string()))).collect();
        Server { command: words.next(), args: words.collect(), env, ..Server::default() }
    }

    #[test]
    fn headers_take_the_wrappers_variables() {
        let line = "cmd /c npx -y mcp-remote@1 https://a.example/sse --header X:$${T} --transport sse-only";
        let remote = unwrapped(&wrapper(line, &[("T", "v")])).unwrap();
        assert_eq!(
            (remote.url.as_deref(), remote.headers["X"].as_str()),
            (Some("https://a.example/sse"), "v")
        );
        assert_eq!((remote.transport, remote.command), (Some(Transport::Sse), None));
    }

    #[test]
    fn a_wrapper_that_does_more_is_kept() {
        for (line, env) in [
            ("npx mcp-remote https://a.example --ignore-tool x", &[][..]),
            ("npx mcp-remote https://a.example", &[("NODE_EXTRA_CA_CERTS", "ca.pem")]),
            ("docker run mcp-remote https://a.example", &[]),
            ("npx @other/mcp-remote https://a.example", &[]),
        ] {
            assert_eq!(unwrapped(&wrapper(line, env)), None, "{line}");
        }
    }
}
