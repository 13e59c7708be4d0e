//! What 2,000 skills cost at launch and at rest, and how fast they are searched and followed.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use usher_tests::{Sandbox, binary};

use super::calls::Peer;
use super::generate::{self, NOUNS, VERBS};
use super::{median, median_of, report, report_memory, report_time};

const SKILLS: usize = 2000;

fn write_skill(sandbox: &Sandbox, number: usize, extra: &str) {
    let noun = |step: usize| NOUNS[(number + step * (1 + number / NOUNS.len())) % NOUNS.len()];
    let name = format!("{}-{}-{number}", VERBS[number % VERBS.len()], noun(0));
    let cases: String = (1..5)
        .map(|step| format!(" Use it when a {} needs its {} checked.", noun(step), noun(step + 5)))
        .collect();
    let body = "Read the request, check each field, and report what changed.\n".repeat(100);
    let folder = format!("usher/skills/group{}/{name}", number % 40);
    sandbox.write(
        format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {extra}{cases}\n---\n{body}"),
    );
    sandbox.write(format!("{folder}/references/more.md"), body);
}

fn launch(sandbox: &Sandbox) -> (Peer, Duration) {
    let started = Instant::now();
    let mut relay = Peer::open(sandbox.command(binary("usher")).arg("serve"));
    relay.round_trip(&Peer::line("tools/list", &json!({})));
    (relay, started.elapsed())
}

fn search(relay: &mut Peer, query: &str) -> String {
    let call = json!({"name": "list_skills", "arguments": {"query": query}});
    String::from_utf8_lossy(relay.round_trip(&Peer::line("tools/call", &call))).into_owned()
}

pub fn run() -> Result<()> {
    let (without, with) = (generate::catalog(10), generate::catalog(10));
    (0..SKILLS).for_each(|number| write_skill(&with, number, "A guide."));
    with.usher(&["skills", "add", "../usher/skills", "--yes"]).ok();
    // In turns, so that a busy machine slows both alike.
    let mut launches: [Vec<_>; 2] = (0..41).map(|_| (launch(&without).1, launch(&with).1)).unzip().into();
    for (what, times) in ["no skills", "2,000 skills"].iter().zip(&mut launches) {
        report_time(
            format!("{what}: launch to tool list"),
            median_of(times.len(), || times.pop().unwrap_or_default()),
        );
    }
    let mut hosts = [without.serve(), with.serve()];
    let [before, after] = hosts.each_mut().map(|host| {
        let texts = [Value::from(host.tools()).to_string(), host.hello["instructions"].to_string()];
        texts.iter().map(|text| usher_ledger::Tokenizer::default().count(text)).sum::<u64>()
    });
    report("resting tokens added", after - before);
    report_memory("idle memory", hosts[1].pid());
    hosts[1].call("list_skills", json!({}));
    report_memory("memory after the first search", hosts[1].pid());
    report_time(
        "a session's first search",
        median_of(5, || {
            let (mut relay, _) = launch(&with);
            median(1, || drop(search(&mut relay, "export an invoice")))
        }),
    );
    let (mut relay, _) = launch(&with);
    let mut queries = NOUNS
        .iter()
        .cycle()
        .zip(VERBS.iter().cycle())
        .map(|(noun, verb)| format!("{verb} the {noun} of a custmer"));
    report_time("a search", median(501, || drop(search(&mut relay, &queries.next().unwrap_or_default()))));
    let mut edits = (1..).map(|number| (number, format!("edition{number}x")));
    report_time(
        "an edit, until a search shows it",
        median(9, || {
            let (number, word) = edits.next().unwrap_or_default();
            write_skill(&with, number, &word);
            usher_tests::eventually("the edit shows", || search(&mut relay, &word).contains(&word));
        }),
    );
    Ok(())
}
