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
