//! Skills, worlds and team catalogs, through the real binary.

#[cfg(target_os = "linux")]
mod app;
mod editing;
mod extension;
mod remote_skills;
mod site;
mod skills;
mod teams;
mod trust;
mod worlds;

use serde_json::{Value, json};
use usher_tests::{Host, Sandbox, eventually, is_error, text_of};

fn skill_text(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n\nSteps of {name}.\n")
}

fn write_skill(sandbox: &Sandbox, source: &str, name: &str, description: &str) {
    sandbox.write(format!("{source}/{name}/SKILL.md"), skill_text(name, description));
}

fn set_catalog(sandbox: &Sandbox, catalog: Value) {
    sandbox.write(sandbox.catalog(), catalog.to_string());
}

/// A sandbox whose one source is its folder `skills`.
fn with_skills(governance: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "skills", "release-notes", "Write release notes from merged changes.");
    write_skill(&sandbox, "skills", "pdf", "Fill in forms and extract tables.");
    let sources = json!([{"id": "local", "type": "directory", "path": "${CONFIG_DIR}/../skills"}]);
    set_catalog(&sandbox, json!({"skills": {"sources": sources, "governance": governance}}));
    sandbox
}

fn listed(host: &mut Host) -> String {
    text_of(&host.call("list_skills", json!({})))
}

#[track_caller]
fn until_listed(host: &mut Host, text: &str) {
    eventually(&format!("list_skills says {text}"), || listed(host).contains(text));
}

/// A skill's instructions, or with a path one of its files; or why not.
fn get(host: &mut Host, name: &str, path: Option<&str>) -> Result<String, String> {
    let tool = if path.is_some() { "get_skill_file" } else { "get_skill" };
    let response = host.call(tool, json!({"name": name, "path": path}));
    if is_error(&response) { Err(text_of(&response)) } else { Ok(text_of(&response)) }
}

/// The same text as Windows programs save it.
fn as_windows_saves(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]
}
