use proptest::prelude::*;

use super::*;

/// A `~` stands for a space within a word.
fn server(line: &str) -> Server {
    let mut words = line.split(' ').map(|word| word.replace('~', " "));
    Server { command: words.next(), args: words.collect(), ..Server::default() }
}

#[test]
fn each_launcher_gives_its_packages_its_program_and_the_servers_arguments() {
    for (line, key, program, args) in [
        ("npx -y @a/b --port 1 -- x", "npm @a/b", None, "--port 1 -- x"),
        ("/opt/node/bin/npx --yes --loglevel error -- b@latest -y", "npm b@latest", None, "-y"),
        (r"C:\node\NPX.CMD -p a@^1 --package=b serve x", "npm a@^1 b", Some("serve"), "x"),
        ("cmd.exe /d /C npx -y b x", "npm b", None, "x"),
        ("cmd /c npx~-y~b@1.2.3~x", "npm b@1.2.3", None, "x"),
        ("npm exec --yes -- b --x", "npm b", None, "--x"),
        ("npm exec b y -- --x", "npm b", None, "y --x"),
        ("pnpm --silent --package=a dlx b x", "npm a", Some("b"), "x"),
        ("bun x b", "npm b", None, ""),
        ("bunx b x", "npm b", None, "x"),
        ("uvx Mcp_Server.Time --zone x", "pypi mcp-server-time", Some("Mcp_Server.Time"), "--zone x"),
        ("uvx a[b,c]@1.2", "pypi a[b,c]==1.2", Some("a"), ""),
        ("uvx --refresh a@latest", "pypi a", Some("a"), ""),
        (
            "uv -q tool run --from a>=1 -w b[x,y],c>1,<2 -p 3.12 d e",
            "pypi a>=1 b[x,y] c>1,<2 (Python 3.12)",
            Some("d"),
            "e",
        ),
        ("pipx run --spec a==1 b x", "pypi a==1", Some("b"), "x"),
    ] {
        let (server, runner) = (server(line), server(line).runner().unwrap());
        let found = (server.lock_key(), runner.program.as_deref(), runner.args.join(" "));
        assert_eq!(found, (Some(key.to_owned()), program, args.to_owned()), "{line}");
    }
}

#[test]
fn a_launch_that_a_lock_would_change_says_why() {
    for (line, why) in [
        ("npx ./server", "a path"),
        ("npx user/repo", "a path"),
        ("npx a@npm:b", "a path"),
        ("npx a@..", "a path"),
        ("npx a.tgz", "a path"),
        ("npx a@${VERSION}", "placeholder"),
        ("npx --no-install a", "--no-install"),
        ("npx -p a ../../b", "its program"),
        ("npm exec a --x", "npm reads"),
        ("bunx --bun a", "--bun"),
        ("yarn dlx a", "Yarn"),
        ("cmd /c npx a %TOKEN%", "cmd"),
        ("uvx --from git+https://example.com/a b", "an address"),
        ("uvx --from a@https://example.com/a b", "an address"),
        ("uvx --from . b", "a path"),
        ("uvx --env-file=.env a", "--env-file does"),
        ("uvx --python /usr/bin/python3 a", "its Python"),
        ("uvx python@3.12 -m a", "Python itself"),
    ] {
        let obstacle = server(line).runner().unwrap().obstacle.unwrap_or_default();
        assert!(obstacle.contains(why) && server(line).lock_key().is_none(), "{line}: {obstacle}");
    }
}

#[test]
fn other_programs_are_no_launchers() {
    for line in
        ["node a", "npm run a", "uv run a", "uv tool install a", "bun a.ts", "cmd /k npx a", "npx -y", "cmd"]
    {
        assert!(server(line).runner().is_none(), "{line}");
    }
}

#[test]
fn only_one_version_is_exact() {
    let exact = |line| server(line).runner().unwrap().package.exact().map(str::to_owned);
    for line in ["npx a@1.2.3", "npx @s/a@v1.2.3", "uvx a@1.2.3", "uvx a[b]==1.2.3"] {
        assert_eq!(exact(line).as_deref(), Some("1.2.3"), "{line}");
    }
    for line in ["npx a", "npx a@1.2", "npx a@next", "uvx a==1.*", "uvx a>=1"] {
        assert_eq!(exact(line), None, "{line}");
    }
}

#[test]
fn a_registry_changes_the_key_and_stays_out_of_it() {
    let mut by_variable = server("npx a");
    by_variable.env.insert("npm_config_registry".into(), Some("https://other.example".into()));
    let keys = [server("npx a"), server("npx --registry https://me:pw@corp.example a"), by_variable]
        .map(|server| server.lock_key().unwrap());
    assert!(keys[0] != keys[1] && keys[1] != keys[2] && keys[0] != keys[2]);
    assert!(!keys.concat().contains("example"), "{keys:?}");
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn what_can_be_locked_names_no_option_path_or_address(
        launcher in "npx|uvx|pipx|cmd", words in prop::collection::vec("-p|--from|--with|--|run|/c|npx|[-a@/.:=,é\\[\\] 1]{0,6}", 0..5),
    ) {
        if let Some(runner) = Runner::of(&launcher, &words).filter(|runner| runner.obstacle.is_none()) {
            for package in runner.packages() {
                let written = package.to_string();
                prop_assert!(!written.starts_with(['-', '.', '/']) && !written.contains(':'), "{}", written);
            }
            prop_assert!(launcher == "cmd" || words.ends_with(&runner.args));
        }
    }
}
