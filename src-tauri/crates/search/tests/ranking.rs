//! Search without a model.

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
fn close_rivals_come_ready_to_call() {
    let tools = tools();
    let answer = render::hits(&[(tools[0], 1.0), (tools[2], 0.99), (tools[3], 0.5)]);
    let expected = "forge/create_issue() Open a new issue in a repository.\ntracker/createIssue() File a ticket.\n\
                    browser/take_screenshot: Capture the page as an image";
    assert_eq!(answer, expected);
}

#[test]
fn a_large_server_is_browsed_by_line() {
    let tools = tools();
    assert!(render::browse(&tools).starts_with("forge/create_issue("));
    let many = render::browse(&tools.repeat(20));
    assert_eq!(many.lines().filter(|line| line.contains(": ")).count(), 160);
}
