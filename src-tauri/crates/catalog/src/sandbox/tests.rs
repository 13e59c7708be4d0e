use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Server;

fn covers(rule: &str, host: &str, port: u16) -> bool {
    AddressRule::parse(rule).unwrap().covers(&Address { host: Host::parse(host).unwrap(), port })
}

#[test]
fn a_rule_covers_its_hosts_however_they_are_spelled() {
    for (rule, host) in [
        ("API.example.com", "api.EXAMPLE.com."),
        ("*.example.com", "a.b.example.com"),
        ("localhost:80", "[::1]"),
        ("127.0.0.1:80", "::ffff:127.0.0.1"),
        ("[2001:db8::1]:80", "2001:db8:0::1"),
        ("*", "example.com"),
    ] {
        assert!(covers(rule, host, 80), "{rule} {host}");
    }
    for (rule, host) in [
        ("example.com", "a.example.com"),
        ("*.example.com", "example.com"),
        ("*.example.com", "badexample.com"),
        ("example.com:81", "example.com"),
        ("localhost", "127.0.0.2"),
        ("*", "0.0.0.0"),
        ("*", "::ffff:10.0.0.1"),
        ("*", "169.254.1.1"),
        ("*", "fd00::1"),
    ] {
        assert!(!covers(rule, host, 80), "{rule} {host}");
    }
}

#[test]
fn a_sandbox_that_cannot_be_understood_is_a_fault_and_is_not_quoted() {
    let fault = |sandbox| {
        let server = lenient::from_value::<Server>(json!({"name": "a", "command": "a", "sandbox": sandbox}));
        server.and_then(|server| server.validate()).unwrap_err()
    };
    for (sandbox, cause) in [
        (json!({"read": ["~"], "denyRead": ["~/hunter2"]}), "`denyRead` is not a field"),
        (json!({"network": ["a.test", "postgres://me:hunter2@db/x"]}), "item 2"),
        (json!({"network": ["a.*.test"]}), "item 1"),
        (json!({"network": ["a.test:0"]}), "item 1"),
        (json!({"write": ["~/hunter2/*"]}), "has a `*`"),
        (json!(true), "expected an object"),
    ] {
        let fault = fault(sandbox);
        assert!(fault.contains(cause) && !fault.contains("hunter2"), "{fault}");
    }
    let remote = Server {
        name: "a".into(),
        url: Some("u".into()),
        sandbox: Some(Sandbox::default()),
        ..Server::default()
    };
    assert!(remote.validate().unwrap_err().contains("remote"));
}

#[test]
fn a_limit_leaves_the_inner_of_each_two_paths() {
    let paths =
        |paths: &[&str]| paths.iter().map(|path| Path::new("/no-such").join(path)).collect::<Vec<_>>();
    let own = Bounds { read: paths(&["a", "d"]), write: paths(&["b", "c/x"]), network: Vec::new() };
    let limit = Bounds { read: paths(&["b"]), write: paths(&["a/x", "c", "e"]), network: Vec::new() };
    let both = own.within(&limit);
    assert_eq!((both.read, both.write), (paths(&["b", "a/x"]), paths(&["c/x"])));
}

fn rule() -> impl Strategy<Value = AddressRule> {
    r"(\*|(\*\.)?([ab]\.){0,2}test|localhost|10\.0\.0\.1|192\.0\.2\.1)(:[12])?"
        .prop_map(|text| AddressRule::parse(&text).unwrap())
}

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn a_narrowed_rule_covers_exactly_what_both_do(
        own in rule(), limit in rule(), host in r"([ab]\.){0,3}test|localhost|10\.0\.0\.1|192\.0\.2\.1", port in 1..4_u16,
    ) {
        let address = Address { host: Host::parse(&host).unwrap(), port };
        let narrowed = own.within(&limit).is_some_and(|rule| rule.covers(&address));
        prop_assert_eq!(narrowed, own.covers(&address) && limit.covers(&address));
    }

    #[test]
    fn a_rule_reads_back_as_it_is_shown(text in r"[*.:\[\]aF01-]{0,12}") {
        if let Some(rule) = AddressRule::parse(&text) {
            prop_assert_eq!(AddressRule::parse(&rule.to_string()), Some(rule));
        }
    }
}
