use serde_json::{Value, json};
use usher_ledger::Tokenizer;
use usher_tests::{Era, Sandbox, assert_has, mock, text_of};

const BUDGET: u64 = 300;
const RESULTS: &str = "usher-results";

fn sandbox() -> Sandbox {
    let mut capped = mock("capped", &[]);
    capped["resultBudgetTokens"] = BUDGET.into();
    Sandbox::with([capped, mock("free", &[])])
}

#[track_caller]
fn within_budget(text: String) -> String {
    assert!(Tokenizer::Cl100kBase.count(&text) <= BUDGET, "{text}");
    text
}

fn after<'a>(text: &'a str, label: &str) -> &'a str {
    text.rsplit_once(label).unwrap().1.split([' ', '"']).next().unwrap()
}

#[test]
fn results_pass_unchanged_without_a_budget_or_within_it() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    assert_eq!(host.text("free", "lines", json!({"n": 50_000})).lines().count(), 50_000);
    let small = format!(
        r#"{{"content":[{{"type":"text","text":"{}"}}],"structuredContent":{{"n":1.10}}}}"#,
        "word ".repeat(200)
    );
    host.route("capped", "verbatim", json!({"text": small}));
    assert_has!(host.raw, small);
    host.route("capped", "picture", json!({"n": 100_000}));
    assert_has!(host.raw, "A".repeat(100_000));
    assert!(!Sandbox::with([mock("free", &[])]).serve().capabilities_text().contains(RESULTS));
}

#[test]
fn a_long_text_is_paged_and_searched_without_running_again() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    let preview = within_budget(host.text("capped", "lines", json!({"n": 400})));
    let handle = after(&preview, "handle \"");
    let mut whole = preview.rsplit_once("\n[").unwrap().0.to_owned();
    assert_eq!(after(&preview, "at offset "), whole.len().to_string());
    loop {
        let page =
            within_budget(host.text(RESULTS, "read", json!({"handle": handle, "offset": whole.len()})));
        whole += page.rsplit_once("\n[").unwrap().0;
        if page.ends_with("[End]") {
            break;
        }
    }
    assert_eq!(whole, host.text("free", "lines", json!({"n": 400})));
    assert_has!(
        host.text(RESULTS, "grep", json!({"handle": handle, "pattern": "^LINE 39\\d$"})),
        "line 390",
        "line 399"
    );
    assert_eq!(sandbox.events("capped", "lines").len(), 1);
    assert_has!(sandbox.serve().refusal(RESULTS, "read", json!({"handle": handle})), "No result is kept");
}

#[test]
fn two_megabytes_of_json_on_one_line_are_selected_from() {
    let sandbox = sandbox();
    let mut host = sandbox.serve();
    let items: Vec<Value> = (0..20_000).map(|id| json!({"id": id, "mood": "👩‍💻".repeat(8)})).collect();
    let data = json!({"total": 20_000, "items": items});
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    let result =
        json!({"content": [{"type": "text", "text": data.to_string()}, image], "structuredContent": data});
    let response = host.route("capped", "verbatim", json!({"text": result.to_string()}));
    assert_eq!(
        (&response["result"]["content"][1], response["result"].get("structuredContent")),
        (&image, None)
    );
    let preview = within_budget(response["result"]["content"][0]["text"].as_str().unwrap().into());
    assert_has!(preview, "a JSON object with total, items");

    let handle = after(&preview, "handle \"");
    assert_eq!(
        host.text(RESULTS, "select", json!({"handle": handle, "path": "/items/19999", "fields": ["id"]})),
        r#"{"id":19999}"#
    );
    let ids = within_budget(host.text(RESULTS, "select", json!({"handle": handle, "path": "/items/*/id"})));
    assert_has!(ids, "[0,1,2,", "a JSON array of 20000");
    assert_has!(host.refusal(RESULTS, "select", json!({"handle": handle, "path": "/nope"})), "total, items");
}

#[test]
fn direct_mode_lists_the_tools_that_read_on() {
    let sandbox = sandbox();
    let mut host = sandbox.serve_as(Era::Modern, &["--mode", "direct"]);
    assert!(host.tool_names().contains(&format!("{RESULTS}_grep")));
    let preview = text_of(&host.call("capped_lines", json!({"n": 5000})));
    let found = host
        .call(&format!("{RESULTS}_grep"), json!({"handle": after(&preview, "handle \""), "pattern": "4321"}));
    assert_has!(text_of(&found), "line 4321");
}
