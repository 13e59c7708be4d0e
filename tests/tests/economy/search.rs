use serde_json::json;
use usher_tests::{Host, Sandbox, assert_has, eventually, tools};

use crate::server;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.set_servers([
        server(
            &sandbox,
            "files",
            &[("delete_file", "Delete a file from disk."), ("read_file", "Read a file's text.")],
        ),
        server(
            &sandbox,
            "browser",
            &[("take_screenshot", "Capture the page as an image."), ("navigate", "Go to a URL.")],
        ),
        server(
            &sandbox,
            "shop",
            &[
                ("refund_payment", "Refund a charge to the buyer's card."),
                ("x7", "Read a file's text aloud."),
            ],
        ),
        server(
            &sandbox,
            "tenki",
            &[("yohou", "指定した都市の天気予報を取得します。"), ("piao", "查询火车票的余票信息。")],
        ),
        server(&sandbox, "correo", &[("mandar", "Envía un mensaje de correo electrónico.")]),
    ]);
    sandbox.usher(&["index"]).ok();
    sandbox
}

fn with_model(mut sandbox: Sandbox) -> Sandbox {
    assert!(tools::search_model().exists(), "the search model is missing; run `cargo xtask test`");
    sandbox.set_env("USHER_MODEL_DIR", tools::search_model());
    sandbox
}

fn best(host: &mut Host, query: &str) -> String {
    host.discover(json!({"query": query})).split('(').next().unwrap().to_owned()
}

#[test]
fn names_typos_and_languages_work_with_and_without_the_model() {
    for sandbox in [sandbox(), with_model(sandbox())] {
        sandbox.usher(&["index"]).ok();
        let mut host = sandbox.serve();
        for (query, expected) in [
            ("x7", "shop/x7"),
            ("files/readFile", "files/read_file"),
            ("tkae screnshot", "browser/take_screenshot"),
            ("東京の天気を教えて", "tenki/yohou"),
            ("买火车票", "tenki/piao"),
            ("enviar mensajes electronicos", "correo/mandar"),
        ] {
            assert_eq!(best(&mut host, query), expected, "{query}");
        }
        assert_has!(
            host.discover(json!({"query": "bake sourdough"})),
            "No tool fits",
            "files, browser, shop"
        );
    }
}

#[test]
fn the_model_finds_a_tool_that_shares_no_word_with_the_query() {
    let (sandbox, query) = (sandbox(), "give the customer their money back");
    assert_has!(sandbox.usher(&["search", query]).ok(), "No tool fits");
    let sandbox = with_model(sandbox);
    let first = sandbox.usher(&["search", query]).ok();
    assert!(first.starts_with("shop/refund_payment("), "{first}");

    // Cached vectors, damaged ones and a relay's own all give the same answer.
    assert_eq!(sandbox.usher(&["search", query]).ok(), first);
    for file in sandbox.usher_home().join("cache/vectors").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "usher vectors 1\ncut short").unwrap();
    }
    let mut host = sandbox.serve();
    eventually("the vectors are ready", || host.discover(json!({"query": query})) == first.trim_end());
}

#[test]
fn a_model_and_a_server_added_during_a_session_are_used() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    assert_has!(best(&mut host, "money back"), "No tool fits");
    for name in ["model_quantized.onnx", "vocab.txt"] {
        sandbox
            .write(format!("usher/model/{name}"), std::fs::read(tools::search_model().join(name)).unwrap());
    }
    eventually("the model is used", || best(&mut host, "money back") == "shop/refund_payment");
    sandbox.set_servers([server(&sandbox, "sky", &[("forecast", "Tomorrow's weather.")])]);
    eventually("the new tool has a vector", || best(&mut host, "will it rain") == "sky/forecast");
}

#[test]
fn a_damaged_model_is_reported_and_search_goes_on() {
    let sandbox = sandbox();
    sandbox.write("usher/model/model_quantized.onnx", "junk");
    sandbox.write("usher/model/vocab.txt", "junk");
    assert_eq!(best(&mut sandbox.serve(), "delete a file"), "files/delete_file");
    assert_has!(sandbox.usher(&["index"]).failed(), "vocab.txt", "usher model fetch");
}

#[test]
fn several_needs_or_names_are_answered_at_once_and_a_wrong_one_spoils_no_other() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    let needs = json!(["remove a file", "bake sourdough", "go to a URL"]);
    let answer = host.discover(json!({"query": needs}));
    assert_has!(
        answer,
        "file:\nfiles/delete_file() [route]",
        "sourdough:\nNo tool fits",
        "URL:\nbrowser/navigate("
    );
    assert_eq!(host.discover(json!({"query": needs.to_string()})), answer);
    let named = host.discover(json!({"tool": ["shop/x7", "files/raed_file", "navigate"]}));
    assert_has!(named, "shop/x7(", "Did you mean read_file", "browser/navigate(");
}

#[test]
fn twin_accounts_are_shown_once_with_what_tells_them_apart_and_no_token() {
    let sandbox = Sandbox::new();
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let account = |name, site, token: &str| {
        let mut account = server(&sandbox, "forge", &[("create_issue", "Open an issue.")]);
        account["name"] = json!(name);
        account["env"] = json!({"FORGE_URL": site, "FORGE_TOKEN": token, "FORGE_MODE": "api"});
        account
    };
    sandbox.set_servers([
        account("one", "https://forge.example", &token),
        account("two", "https://corp.example", "hunter2"),
    ]);
    assert_eq!(
        sandbox.usher(&["search", "file a ticket"]).ok(),
        "one/create_issue() [route] Open an issue.\n\
         The same tool is in: one (FORGE_URL=https://forge.example), two (FORGE_URL=https://corp.example)\n"
    );
}

#[test]
fn a_huge_server_is_browsed_a_page_at_a_time() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..10_000).map(|number| format!("act_{number}")).collect();
    sandbox.set_servers([server(
        &sandbox,
        "huge",
        &Vec::from_iter(names.iter().map(|name| (name.as_str(), "Acts."))),
    )]);
    let mut host = sandbox.serve();
    let first = host.discover(json!({"capability": "huge"}));
    assert!(first.len() < 5000 && first.contains("Page 1 of 84"), "{first}");
    assert!(
        host.discover(json!({"capability": "huge", "query": "page 84"})).ends_with("huge/act_9999: Acts")
    );
}
