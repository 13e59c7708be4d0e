//! `select`, `keep`, and passing a kept result on.

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::{Host, Sandbox, assert_has, is_error, mock, text_of};

fn sandbox() -> Sandbox {
    Sandbox::with([mock("from", &[]), mock("to", &[])])
}

/// Has `from` give `text`, with more members beside the route's arguments.
fn give(host: &mut Host, text: &str, more: Value) -> String {
    let call = json!({"capability": "from", "tool": "echo", "arguments": {"text": text}});
    text_of(&host.call("route", with(call, more)))
}

fn handle_in(note: &str) -> &str {
    note.split_once(r#""$kept":""#).unwrap_or_else(|| panic!("{note}")).1.split('"').next().unwrap()
}

fn rows() -> Value {
    (0..500).map(|id| json!({"id": id, "name": format!("Row {id}")})).collect()
}

/// The arguments that reached `to`.
fn received(host: &mut Host, arguments: Value) -> Value {
    let request: Value = serde_json::from_str(&host.text("to", "mirror", arguments)).unwrap();
    request["params"]["arguments"].clone()
}

#[test]
fn select_reads_json_python_text_and_structured_content() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    for (text, filter, expected) in [
        (r#"{"id":12345678901234567890123,"x":1.10}"#, "[.x, .id]", "[1.10,12345678901234567890123]"),
        ("[{'a': 'x'}, {'a': 'y', 'b': None}]", ".[].a", "x\ny"),
        ("one\ntwo", r#"split("\n") | length"#, "2"),
    ] {
        assert_eq!(give(&mut host, text, json!({"select": filter})), expected);
    }
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let result =
        json!({"content": [{"type": "text", "text": "Mild."}, image], "structuredContent": {"degrees": 17}});
    let call =
        json!({"tool": "from/verbatim", "arguments": {"text": result.to_string()}, "select": ".degrees"});
    assert_eq!(
        host.call("route", call)["result"],
        json!({"content": [{"type": "text", "text": "17"}, image]})
    );

    let failed = host.call(
        "route",
        json!({"tool": "from/fail", "arguments": {"text": "no luck"}, "select": ".x", "keep": true}),
    );
    assert!(is_error(&failed) && text_of(&failed).starts_with("no luck"));
}

#[test]
fn a_bad_filter_costs_neither_the_result_nor_the_relay() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    for (filter, why) in [
        (".[", "not jq"),
        (".rows[]", "cannot index"),
        (".[0].missing", "only null"),
        ("env", "no filter"),
        ("def f: [f]; f", "too deeply"),
        (r#""x" * 1000000 | [limit(4000; repeat(ascii_downcase))] | length"#, "MiB of memory"),
    ] {
        let note = give(&mut host, &rows().to_string(), json!({"select": filter}));
        assert!(note.contains(why) || (why.ends_with("memory") && note.contains("10 s")), "{note}");
        assert_has!(note, "The call succeeded", r#"[{id: 0, name: "Row 0"}, …500 items]"#);
        let arguments = json!({"handle": handle_in(&note), "filter": ".[499].name"});
        assert_eq!(host.text("usher-results", "select", arguments), "Row 499");
    }
}

#[test]
fn a_filter_that_never_ends_is_stopped_and_holds_no_other_call_up() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    let endless = json!({"tool": "from/echo", "arguments": {"text": "x"}, "select": "last(range(infinite))"});
    let id = host.send("tools/call", json!({"name": "route", "arguments": endless}));
    assert_eq!(host.text("to", "echo", json!({"text": "meanwhile"})), "meanwhile");
    assert!(!host.has_response(id));
    assert_has!(text_of(&host.wait(id)), "ran for more than 10 s");
}

#[test]
fn rows_pass_between_servers_in_the_form_that_the_parameter_takes() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    let text = format!("{:#}\n", rows());
    let note = give(&mut host, &text, json!({"keep": true}));
    assert!(note.len() < 250, "{note}");
    let kept = handle_in(&note);
    let arguments = json!({"text": {"$kept": kept}, "deep": [{"rows": {"$kept": kept}}], "n": {"$kept": kept, "select": "length"}});
    assert_eq!(received(&mut host, arguments), json!({"text": text, "deep": [{"rows": rows()}], "n": 500}));
    let lines = json!({"text": {"$kept": kept, "select": ".[:2][] | [.id, .name] | @csv"}});
    assert_eq!(received(&mut host, lines), json!({"text": "0,\"Row 0\"\n1,\"Row 1\""}));
    let whole = json!({"$kept": kept, "select": ".[7]"});
    assert_eq!(received(&mut host, whole), json!({"id": 7, "name": "Row 7"}));

    let sent = sandbox.events("to", "mirror").len();
    for (reference, why) in [
        (json!({"$kept": "r1"}), "No result is kept"),
        (json!({"$kept": kept, "select": ".[0].nope"}), "no value but null"),
        (json!({"$kept": kept, "selct": "."}), "at most a string"),
    ] {
        assert_has!(host.refusal("to", "mirror", json!({"text": reference})), "was not sent", why);
    }
    assert_has!(
        sandbox.serve().refusal("to", "mirror", json!({"text": {"$kept": kept}})),
        "No result is kept"
    );
    assert_eq!(sandbox.events("to", "mirror").len(), sent);
    assert!(!sandbox.usher_home().join("cache/results").exists());
}

#[test]
fn rules_judge_what_is_sent() {
    let guarded = with(
        mock("to", &[]),
        json!({"rules": [{"tool": "mirror", "when": {"text": "prod*"}, "action": "deny"}]}),
    );
    let sandbox = Sandbox::with([mock("from", &[]), guarded]);
    let mut host = sandbox.serve();
    let note = give(&mut host, r#"["production","staging"]"#, json!({"keep": true}));
    let pick = |filter| json!({"text": {"$kept": handle_in(&note), "select": filter}});
    assert_has!(host.refusal("to", "mirror", pick(".[0]")), "not allowed");
    assert_eq!(received(&mut host, pick(".[1]")), json!({"text": "staging"}));
}
