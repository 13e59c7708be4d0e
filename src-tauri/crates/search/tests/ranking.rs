//! Search without a model.

use usher_search::render::{Found, Need};
use usher_search::{Index, Tool, render};

fn tools() -> Vec<Tool<'static>> {
    [
        ("forge", "create_issue", "Open a new issue in a repository."),
        ("forge", "create_issue_comment", "Create a comment on an issue. Create issue comments often."),
        ("tracker", "createIssue", "File a ticket."),
        ("browser", "take_screenshot", "Capture the page as an image."),
        ("tenki", "yohou", "指定した都市の天気予報を取得します。"),
        ("huoche", "piao", "查询火车票的余票信息。"),
        ("correo", "enviar", "Envía un mensaje de correo electrónico."),
        ("misc", "about", "Version and licence."),
    ]
    .map(|(capability, name, description)| Tool { capability, name, description, ..Tool::default() })
    .into()
}

fn found(query: &str, capability: Option<&str>) -> Vec<&'static str> {
    let tools = tools();
    Index::build(&tools).search(query, capability).iter().map(|hit| tools[hit.tool].name).collect()
}

#[test]
fn the_best_hit() {
    for (query, expected) in [
        ("create_issue", "create_issue"),
        ("createIssue", "createIssue"),
        ("tracker/create_issue", "createIssue"),
        ("about", "about"),
        ("commenting on issues", "create_issue_comment"),
        ("screnshot", "take_screenshot"),
        ("repo", "create_issue"),
        ("東京の天気", "yohou"),
        ("买火车票", "piao"),
        ("enviar mensajes electronicos", "enviar"),
    ] {
        assert_eq!(found(query, None).first(), Some(&expected), "{query}");
    }
}

#[test]
fn a_capability_narrows_the_search() {
    assert_eq!(found("issue", Some("Tracker")), ["createIssue"]);
}

#[test]
fn nothing_fits() {
    for query in ["", "  ", "the of", "zebra xylophone", "/"] {
        assert_eq!(found(query, None), [""; 0], "{query}");
    }
    assert!(Index::build(&[]).search("issue", None).is_empty());
}

#[test]
fn the_trades_words_stand_for_each_other() {
    let tools = ["get_merge_request", "create_merge_request_note", "create_merge_request", "open_editor"]
        .map(|name| Tool { capability: "forge", name, ..Tool::default() });
    for query in ["open a pull request", "raise a PR", "new MR"] {
        assert_eq!(Index::build(&tools).search(query, None)[0].tool, 2, "{query}");
    }
}

#[test]
fn twins_are_one_hit_and_the_named_or_usual_one_leads() {
    let tool = |capability, uses| Tool { capability, name: "create_issue", uses, ..Tool::default() };
    let lead = |tools: &[Tool], query| {
        let hits = Index::build(tools).search(query, None);
        assert_eq!(hits.len(), 1);
        (hits[0].tool, hits[0].twins.clone())
    };
    assert_eq!(lead(&[tool("home", 0.0), tool("work", 0.0)], "new issue"), (0, vec![1]));
    assert_eq!(lead(&[tool("home", 0.0), tool("work", 3.0)], "new issue"), (1, vec![0]));
    assert_eq!(lead(&[tool("home", 0.0), tool("work", 3.0)], "new issue at home"), (0, vec![1]));
}

fn need<'a>(hits: &[Tool<'a>]) -> Need<'a> {
    let found = |(rank, tool): (usize, &Tool<'a>)| Found {
        tool: *tool,
        score: 1.0 / (rank + 1) as f32,
        remark: String::new(),
    };
    Need { hits: hits.iter().enumerate().map(found).collect(), ..Need::default() }
}

#[test]
fn runners_up_and_companions_come_ready_to_call() {
    let tools = tools();
    let need =
        Need { companions: vec![tools[2], tools[7]], ..need(&[tools[0], tools[2], tools[1], tools[3]]) };
    let expected = "forge/create_issue() Open a new issue in a repository.\ntracker/createIssue() File a ticket\n\
                    forge/create_issue_comment() Create a comment on an issue\n\
                    browser/take_screenshot: Capture the page as an image\nGoes with misc/about() Version and licence";
    assert_eq!(render::answers(&[need]), [expected]);
}

#[test]
fn several_needs_share_a_budget_and_repeat_nothing() {
    let tools = tools();
    let wordy = "Much to say. ".repeat(500);
    let schema = format!(r#"{{"properties":{{"q":{{"type":"string","description":"{wordy}"}}}}}}"#);
    let long = Tool { description: &wordy, input_schema: &schema, ..tools[3] };
    let answers = render::answers(&[need(&[long, tools[0]]), need(&[]), need(&[tools[0], long])]);
    assert!(answers[0].starts_with("browser/take_screenshot(\n q?: string // Much to say.\n"), "{answers:?}");
    assert!(answers[0].len() < 400 && !answers[0].contains("forge"));
    assert_eq!(answers[1..], ["", "forge/create_issue() Open a new issue in a repository."]);
}

#[test]
fn a_large_server_is_browsed_by_line_and_page() {
    let tools = tools();
    assert!(render::browse(&tools, 1).starts_with("forge/create_issue("));
    let page = |number| render::browse(&tools.repeat(20), number);
    assert_eq!([1, 2].map(|number| page(number).matches(": ").count()), [120, 40]);
    assert!(page(1).ends_with("\"page 2\".") && !page(2).contains("Page"));
}
