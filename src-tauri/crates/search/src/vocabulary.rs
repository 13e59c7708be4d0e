//! The trade's words: what developers say for one another.

use std::sync::LazyLock;

use crate::words::stems;

/// The phrases of a line may stand for each other. Those before a `>` stand for those after it, and not back.
const LINES: &str = "
create, add, new, insert
open, file, raise, make, submit, start, draft, register, log, record, spin up, set up, provision > create, add
delete, remove, drop, destroy
erase, wipe, purge, discard, forget, clear, rid, trash, tear down, uninstall > delete, remove
update, edit, modify, change, patch
set, rename, fix, adjust, tweak, amend, replace, bump, mark > update, edit, set
get, read, fetch, retrieve
show, view, see, display, look, check, inspect, print, dump, load, pull > get, read, list
all, enumerate, browse, available, every > list
search, find, query, lookup, look up, grep, locate
run, execute, exec, invoke
kick off, launch, trigger, fire > run, start
stop, kill, terminate, cancel, abort, quit, halt
send, post, publish
tell, announce, notify, ping > send, post message
save, write, store, persist
remember, note > memory, create, add
open, go, visit, load, browse > navigate
click, tap, press
type, enter, fill, input
undo, revert, rollback, roll back, restore, reset
retry, rerun, restart
switch branch > checkout
stage > git add
unstage > git reset
pull request, merge request, pr, mr
issue, ticket, bug, story, work item
repository, repo
directory, folder, dir
comment, note, reply
sprint, iteration, cycle
label, tag
user, member, person, people, teammate, account
myself, whoami > current user, get me
pipeline, workflow, ci, build
deploy, deployment, rollout, release
history, log, commits
diff, changes, compare
database, db
row, record, entry
column, field, property, attribute
schema, structure, describe
sql > query
kubernetes, k8s, kubectl, cluster
postgres, postgresql, pg
documentation, docs
wiki, document, doc, article > page
web page, website, webpage, site, url, link
web, internet, online
screenshot, screen capture, screen grab
image, picture, photo
chart, graph, plot, diagram
scrape, crawl, extract
terminal, shell, command line > command, process
javascript, js > script, evaluate
flag, toggle
alert, alarm, monitor
incident, outage
error, exception, failure, crash
config, configuration, settings
env, environment
organization, org, workspace
app, application
info, information, details, metadata
stats, statistics, metrics
timezone, time zone
ttl, expire, expiry, expiration
many, number > count, length, size
much, price, pricing, bill > cost
rename, transfer, relocate > move
duplicate, clone, copy
switch, hop, jump > checkout, select, switch
feedback, remark, thread, conversation > comment, discussion
link, associate, association, relate, relation, tie, connect
assign, assignee, owner
status, state, transition
done, finish, complete, resolve, reopen > status, transition, update
close > update, transition
green, red, passing, failing > status
spent, hours, timesheet > worklog, time
ack > acknowledge
pager > oncall
machine, server, instance, vm > host, node
workload, container > pod, deployment
prod > production
crm, lead, deal, contact, company > hubspot, crm, object
wiki, knowledge base > confluence, notion
cache > redis, key
queue > list
chat > slack, message
google, online, internet > web search
phone, iphone, android, ios, emulator > mobile, device, simulator
site, website, web page, tab > browser, page
popup, prompt, modal > dialog
xhr, ajax, api call, traffic > network request
button, control, widget > element
png, jpg, jpeg, svg, gif > image, media
laptop, computer, disk, desktop > local, file
cell, spreadsheet > record, table
lint, style > eslint, lint
slow, latency, speed > performance
vulnerability, security, cve
uncommitted, unstaged, working tree
directions, route, drive
address, coordinates, geocode
illustrate, visualize, draw, plot > generate chart
";

#[derive(Clone, PartialEq)]
pub(crate) struct Phrase {
    pub text: &'static str,
    pub stems: Vec<String>,
}

/// A phrase and those that it may stand for.
pub(crate) struct Kinship {
    pub said: Phrase,
    pub meant: Vec<Phrase>,
}

/// Those whose phrase is among these stems.
pub(crate) fn kinships_in(typed: &[String]) -> impl Iterator<Item = &'static Kinship> {
    KINSHIPS
        .iter()
        .filter(|kinship| typed.windows(kinship.said.stems.len()).any(|run| run == kinship.said.stems))
}

static KINSHIPS: LazyLock<Vec<Kinship>> = LazyLock::new(|| {
    let phrases = |list: &'static str| {
        list.split(',').map(|text| Phrase { text: text.trim(), stems: stems(text) }).collect()
    };
    let mut kinships = Vec::new();
    for line in LINES.trim().lines() {
        let (said, meant) = line.split_once('>').unwrap_or((line, line));
        let (said, meant): (Vec<_>, Vec<_>) = (phrases(said), phrases(meant));
        for said in said {
            let meant = meant.iter().filter(|other| **other != said).cloned().collect();
            kinships.push(Kinship { said, meant });
        }
    }
    kinships
});
