use serde_json::json;
use usher_tests::{Era, Host, Sandbox, assert_has, eventually, text_of};

use crate::{as_windows_saves, set_catalog, write_skill};

const TASKS: &str = "# Tareas\n\n> - [ ] [S] sample\n\n## backlog\n- [ ] [S] [ops][007] **Revisar despliegue** — falta.\n\n\
                     ## doing\n\n## review\n- [ ] Migración\n\n## done\n- [x] Terminada\n";
const REGISTRY: &str =
    r#"{"mundos": [{"nombre": "Tienda Añil", "stack": ["Rust", "SQL"], "estado": "activo",},]}"#;

fn universe() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("u/_shared/memory/registry.json", REGISTRY);
    sandbox.write(
        "u/_shared/memory/decisions.md",
        "# ADR\n## ADR-1 Colas\nRedis.\n## ADR-2 Sesión\n### Decisión\nAutenticación con JWT.\n",
    );
    sandbox.write("u/_shared/commands/git/publicar.md", "# Publica la versión\n");
    sandbox.write("u/worlds/tienda-anil/CLAUDE.md", "Contexto");
    sandbox.write("u/worlds/tienda-anil/cowork.md", "Resumen");
    sandbox.write("u/worlds/tienda-anil/TASKS.md", TASKS);
    sandbox.write("u/worlds/blog/CLAUDE.md", "Blog");
    sandbox.usher(&["worlds", "--root", "../u", "--yes"]).ok();
    sandbox
}

fn ask(host: &mut Host, tool: &str, given: &str) -> String {
    let arguments = if tool.starts_with("search") { json!({"query": given}) } else { json!({"name": given}) };
    text_of(&host.call("route_read", json!({"capability": "worlds", "tool": tool, "arguments": arguments})))
}

#[test]
fn each_tool_answers_from_the_files_as_they_are_now() {
    let sandbox = universe();
    let mut host = sandbox.serve();
    assert!(
        host.discover(json!({"query": "open tasks of a project"})).starts_with("worlds/get_world_tasks(")
    );
    assert_eq!(ask(&mut host, "list_worlds", ""), "Tienda Añil | stack: Rust, SQL | status: activo\nblog");
    assert_eq!(ask(&mut host, "get_world_context", "TIENDA AÑIL"), "Contexto");
    assert_eq!(ask(&mut host, "get_cowork_brief", "tienda-anil"), "Resumen");
    assert_has!(ask(&mut host, "get_cowork_brief", "blog"), "has no COWORK.md");
    assert_has!(ask(&mut host, "get_world_context", "../worlds/blog"), "The worlds are: Tienda Añil, blog.");
    assert_eq!(
        ask(&mut host, "search_decisions", "AUTENTICACION"),
        "## ADR-2 Sesión\n### Decisión\nAutenticación con JWT."
    );
    assert_has!(
        ask(&mut host, "search_commands", "version"),
        "publicar (_shared/commands/git/publicar.md): Publica la versión"
    );
    assert_has!(ask(&mut host, "search_agents", "revisor"), "None of the 0 agents");
    sandbox.write("u/_shared/agents/x.md", "---\nname: revisor\ndescription: Revisa: todo\n---\n");
    assert_has!(ask(&mut host, "search_agents", "revisor"), "Revisa: todo");
    (0..20).for_each(|number| {
        write_skill(&sandbox, "u/_shared/skills", &format!("s{number}"), &"añadir ".repeat(60))
    });
    let found = ask(&mut host, "search_skills", "anadir");
    let descriptions: Vec<_> =
        found.lines().filter_map(|line| Some(line.split_once("): ")?.1.chars().count())).collect();
    assert_eq!(descriptions, [220; 15]);
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let sandbox = universe();
    let mut host = sandbox.serve();
    let mut answers =
        || [ask(&mut host, "list_worlds", ""), ask(&mut host, "get_world_tasks", "tienda añil")];
    let clean = answers();
    assert_eq!(
        clean[1],
        "## backlog\n- [ ] [S] [ops][007] **Revisar despliegue** — falta.\n\n## doing\n(none)\n\n## review\n- [ ] Migración"
    );
    for (tasks, registry) in as_windows_saves(TASKS).into_iter().zip(as_windows_saves(REGISTRY)) {
        sandbox.write("u/worlds/tienda-anil/TASKS.md", tasks);
        sandbox.write("u/_shared/memory/registry.json", registry);
        assert_eq!(answers(), clean);
    }
    assert_has!(sandbox.usher(&["worlds"]).ok(), "2 open tasks");
    sandbox.write("u/_shared/memory/registry.json", "[{");
    assert_has!(answers()[0], "blog\ntienda-anil\n", "registry.json: ");
}

#[test]
fn rules_pins_pauses_and_direct_mode_treat_it_as_any_server() {
    let sandbox = universe();
    set_catalog(&sandbox, json!({"worlds": {"root": "../u", "pin": "list_worlds", "deny": "search_*"}}));
    let mut host = sandbox.serve();
    assert_has!(text_of(&host.call("worlds_list_worlds", json!({}))), "blog");
    assert_has!(ask(&mut host, "search_agents", "x"), "not allowed");
    assert_eq!(sandbox.serve_as(Era::Modern, &["--mode", "direct"]).tool_names().len(), 4);
    sandbox.usher(&["pause", "worlds"]).ok();
    eventually("it is paused", || ask(&mut host, "list_worlds", "").contains("paused"));
    assert_has!(
        sandbox.usher(&["worlds", "--root", ".", "--yes"]).failed(),
        "neither `worlds` nor `_shared`"
    );
}

#[cfg(unix)]
#[test]
fn no_link_leads_outside_the_root() {
    let sandbox = universe();
    sandbox.write("outside/CLAUDE.md", "private");
    for (link, target) in [
        ("u/worlds/out", "outside"),
        ("u/worlds/blog/COWORK.md", "outside/CLAUDE.md"),
        ("u/_shared/commands/out", "outside"),
        ("u/_shared/commands/alias.md", "u/_shared/commands/git/publicar.md"),
    ] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    let mut host = sandbox.serve();
    assert_has!(ask(&mut host, "get_world_context", "out"), "leads outside");
    assert_has!(ask(&mut host, "get_cowork_brief", "blog"), "leads outside");
    let commands = ask(&mut host, "search_commands", "");
    assert!(!commands.contains("private") && !commands.contains("alias"), "{commands}");
}
