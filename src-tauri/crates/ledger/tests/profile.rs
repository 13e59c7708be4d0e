//! Profiles and replayed traces.

use usher_ledger::profile::{Profile, Subject, TraceError, parse_trace};
use usher_ledger::{OfferedServer, OfferedTool, Tokenizer};

/// Each ` a` is one token.
fn text(tokens: usize) -> String {
    " a".repeat(tokens)
}

fn subject(name: &str) -> Subject {
    let tools = vec![OfferedTool { name: "open".into(), definition: String::new() }];
    Subject {
        // The brackets around the empty definition make it 100.
        server: OfferedServer { name: name.into(), instructions: text(99), tools, listed: Vec::new() },
        listed: String::new(),
        listing: text(2),
        browse: text(5),
        signatures: vec![text(30)],
        lines: vec![text(4)],
    }
}

fn profile(resting: usize, trace: Option<&str>) -> Profile {
    let turns = trace.map(|trace| parse_trace(trace).expect("a sound trace"));
    Profile::measure(
        Tokenizer::Cl100kBase,
        &[text(resting)],
        &[subject("git"), subject("mail")],
        turns.as_deref(),
    )
}

#[test]
fn best_usual_and_worst() {
    let ahead = profile(50, None);
    assert_eq!((ahead.baseline, ahead.resting, ahead.one_search, ahead.worst_case), (200, 50, 84, 124));
    assert!(ahead.favorable);
    assert!(!profile(190, None).favorable);
}

#[test]
fn a_trace_without_sizes_is_charged_what_usher_would_show_once() {
    let trace = "{\"type\":\"header\"}\r\n// by hand\r\n\r\n{\"Turn\":1,\"Events\":[],}\r\n\
        {\"events\":[{\"type\":\"discover_tools\",\"capability\":\" Git\",\"tool\":null}]}\r\n\
        {\"events\":[{\"type\":\"route\",\"capability\":\"git\",\"tool\":\"open\"},{\"capability\":\"gone\"}]}\r\n\
        {\"events\":[{\"type\":\"route\",\"capability\":\"git\",\"tool\":\"open\"}]}";
    let replay = profile(50, Some(trace)).trace.unwrap();
    assert_eq!(replay.turns.iter().map(|turn| turn.tokens).collect::<Vec<_>>(), [50, 55, 85, 85]);
    assert_eq!((replay.saved, replay.break_even_turn), (525, Some(1)));
    assert_eq!((replay.never_loaded, replay.unknown_servers), (vec!["mail".into()], vec!["gone".into()]));
}

#[test]
fn a_session_that_ends_behind_has_no_break_even() {
    let behind = profile(50, Some("{\"turn\":1}\n{\"events\":[{\"tokens\":900}]}"));
    assert!(!behind.favorable);
    assert_eq!(behind.trace.unwrap().break_even_turn, None);
}

#[test]
fn what_is_no_trace_is_refused() {
    assert!(matches!(parse_trace("{\"turn\":1}\n{\"turn\":"), Err(TraceError::Malformed { line: 2, .. })));
    assert!(matches!(parse_trace("{\"level\":\"info\"}"), Err(TraceError::Malformed { line: 1, .. })));
    assert!(matches!(parse_trace("{\"type\":\"header\"}"), Err(TraceError::Empty)));
    assert!(matches!(
        parse_trace(r#"{"type":"header","source":"usher","version":2}"#),
        Err(TraceError::TooNew)
    ));
}
