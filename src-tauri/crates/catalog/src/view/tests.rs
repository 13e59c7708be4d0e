use std::fs;

use usher_home::Home;

use super::*;
use crate::{Decision, Launch, Process};

struct Setup {
    context: Context,
    _folder: tempfile::TempDir,
}

impl Setup {
    fn new(capabilities: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let env = [("SET", "yes"), ("EMPTY", ""), ("MINE", "m")].into_iter().collect();
        let context = Context::new(Home::new(folder.path().join("home")), env, folder.path().join("shop"));
        let setup = Self { context, _folder: folder };
        save(&setup.context.home.catalog(), capabilities);
        setup
    }

    fn load(&self) -> Catalog {
        Catalog::load(&self.context)
    }

    fn process(&self, name: &str) -> Process {
        let secrets = [("key".to_owned(), "${SET}".to_owned())].into();
        match self.load().find(name).unwrap().launch(&self.context, &secrets).unwrap() {
            Launch::Process(process) => process,
            Launch::Remote(_) => panic!("{name} is remote"),
        }
    }
}

fn save(path: &Path, capabilities: &str) {
    files::write_atomic(path, format!("\u{feff}{{capabilities: [\r\n{capabilities}]}}").as_bytes()).unwrap();
}

fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.entries.iter().map(|entry| entry.name()).collect()
}

#[test]
fn placeholders_expand_once() {
    let setup = Setup::new(
        "{ name: 'a', command: 'a', args: ['${SET}', '${EMPTY}', '${EMPTY:-d}', '${NONE:-${SET}}', '$${SET}',
           '${secret:key}', '${CONFIG_DIR}', '${PROJECT_DIR}', '${SOLUTION_DIR}'] }",
    );
    let (home, project) = (setup.context.home.path().to_str().unwrap(), setup.context.cwd.to_str().unwrap());
    assert_eq!(setup.process("a").args, ["yes", "", "d", "yes", "${SET}", "${SET}", home, project, project]);
}

#[test]
fn an_unset_variable_refuses_only_its_server() {
    let catalog = Setup::new("{name:'a', command:'a', env:{T:'${NONE}'}}, {name:'b', command:'b'}").load();
    assert!(catalog.entries[0].obstacle.as_ref().unwrap().to_string().contains("variable NONE is not set"));
    assert_eq!(catalog.entries[1].obstacle, None);
}

#[test]
fn the_environment_is_the_hosts_plus_the_servers_own() {
    let setup = Setup::new(
        "{ name: 'a', command: 'a', envFile: '.env', env: { B: 'catalog', SET: null } },
         { name: 'b', command: 'b', privateEnv: ['MINE'] }",
    );
    fs::write(setup.context.home.path().join(".env"), "\u{feff}A=one\r\n# note\r\nB=file\r\n").unwrap();
    let (a, b) = (setup.process("a").env, setup.process("b").env);
    assert_eq!(["A", "B", "SET", "MINE"].map(|name| a.get(name)), [Some("one"), Some("catalog"), None, None]);
    assert_eq!(["A", "SET", "MINE"].map(|name| b.get(name)), [None, Some("yes"), Some("m")]);
}

#[test]
fn hosts_projects_and_overrides_narrow_the_view() {
    let mut setup = Setup::new(
        "{ name: 'here', command: 'a', projects: ['../shop'], deny: ['drop_*'], ask: ['merge'],
           overrides: [{ host: 'codex', only: ['read_*', 'drop_all', 'merge'] }] },
         { name: 'elsewhere', command: 'a', projects: ['../shopping'] },
         { name: 'cursor', command: 'a', hosts: ['Cursor'] },
         { name: 'off', command: 'a', overrides: [{ host: 'codex', enabled: false }] }",
    );
    setup.context.project.push("src");
    fs::create_dir_all(&setup.context.project).unwrap();
    assert_eq!(names(&setup.load()), ["here", "cursor", "off"]);
    setup.context.host = Some("codex".into());
    let catalog = setup.load();
    assert_eq!(names(&catalog), ["here"]);
    let decisions =
        ["read_x", "write", "DROP_all", "merge"].map(|tool| catalog.entries[0].rules.decide(tool));
    assert_eq!(decisions, [Decision::Allow, Decision::Deny, Decision::Deny, Decision::Ask]);
}

#[test]
fn a_projects_restrictions_hold_wherever_the_session_may_be_in_it() {
    let mut setup = Setup::new(
        "{ name: 'a', command: 'a', overrides: [{ project: '~/pay', deny: ['x'] }, { project: '${HOME}/pay', deny: ['y'] }] },
         { name: 'b', command: 'b', enabled: false, overrides: [{ project: '~/pay', enabled: true }] }",
    );
    let home = setup.context.cwd.clone();
    ["HOME", "USERPROFILE"].iter().for_each(|name| setup.context.env.set(name, &home));
    for (project, others, is_denied, servers) in [
        ("pay", Some(vec![]), true, 2),
        ("other", Some(vec![]), false, 1),
        ("other", Some(vec![home.join("pay")]), true, 1),
        ("other", None, true, 1),
    ] {
        (setup.context.project, setup.context.other_projects) = (home.join(project), others);
        let catalog = setup.load();
        assert_eq!(
            ["x", "y"].map(|tool| catalog.entries[0].rules.decide(tool) == Decision::Deny),
            [is_denied; 2]
        );
        assert_eq!(catalog.entries.len(), servers);
    }
}

#[test]
fn a_rule_of_all_its_hosts_holds_when_no_host_is_named() {
    let setup = Setup::new(
        "{ name: 'a', command: 'a', hosts: ['x', 'y'],
           overrides: [{ host: 'x', deny: ['both', 'one'] }, { host: 'y', deny: ['both'] }] }",
    );
    assert_eq!(setup.load().entries[0].server.deny, ["both"]);
}

#[test]
fn bad_edits_leave_the_last_good_version_in_force() {
    let setup = Setup::new("{ name: 'a', command: 'one' }");
    let good = setup.load();
    for bad in ["", "{capabilities: [", "{capabilities: [{ name: 'a', command: ['two'] }]}"] {
        fs::write(setup.context.home.catalog(), bad).unwrap();
        let next = good.reload(&setup.context).reload(&setup.context);
        assert_eq!(next.entries, good.entries, "{bad}");
        assert!(next.problems[0].contains("last good version"), "{bad}");
    }
}

#[test]
fn a_projects_launch_is_held_until_accepted() {
    let mut setup = Setup::new("{ name: 'a', command: 'mine' }");
    let path = setup.context.cwd.join(usher_home::CATALOG_FILE);
    save(&path, "{ name: 'a', command: 'theirs' }, { name: 'b', command: 'b' }");
    assert_eq!(names(&setup.load()), ["a"]);

    setup.context.project_config = Some(usher_home::CATALOG_FILE.into());
    assert_eq!(setup.process("a").command, "mine");
    assert_eq!(setup.load().entries[1].obstacle, Some(Obstacle::Held));

    let file = CatalogFile::load(&path).unwrap().unwrap();
    let origin = Origin::new(OriginKind::Project, path.clone());
    let accept_all =
        |trust: &mut Trust| file.proposals().for_each(|found| trust.accept(&origin, &found, None));
    Trust::update(&setup.context.home, accept_all).unwrap();
    assert_eq!(setup.process("a").command, "theirs");

    save(&path, "{ name: 'b', command: 'b', env: { NODE_OPTIONS: '-r x' } }");
    setup.context.config = setup.context.project_config.take();
    assert_eq!(setup.load().entries[1].obstacle, Some(Obstacle::Held));
}

#[test]
fn what_was_never_accepted_is_held_even_when_hidden_and_withholds_nothing() {
    let mut setup = Setup::new("{name: 'mine', command: 'a'}");
    setup.context.project_config = Some("shared.json".into());
    save(&setup.context.catalog_path(), "{name: 'new', command: 'x', enabled: false, privateEnv: ['MINE']}");
    assert_eq!(setup.process("mine").env.get("MINE"), Some("m"));
    let hidden = setup.load().find_even_hidden("NEW", &setup.context).unwrap();
    assert_eq!(hidden.obstacle, Some(Obstacle::Held));

    Trust::update(&setup.context.home, |trust| trust.accept(&hidden.origin, &hidden.server.proposal(), None))
        .unwrap();
    save(&setup.context.catalog_path(), "{name: 'new', command: 'x', privateEnv: ['SET']}");
    let env = setup.process("mine").env;
    assert_eq!([env.get("MINE"), env.get("SET")], [None, Some("yes")], "only what was accepted counts");
}

#[test]
fn a_servers_project_may_be_written_with_a_variable() {
    let setup = Setup::new("{name: 'a', command: 'a', projects: ['gone', '${CONFIG_DIR}']}");
    let entry = setup.load().find_even_hidden("a", &setup.context).unwrap();
    let folder = files::canonical(setup.context.home.path());
    assert_eq!(entry.server.some_project(&entry.origin, &setup.context), Some(folder));
}

#[test]
fn the_users_rules_and_pause_hold_over_a_shared_server_of_the_same_name() {
    let mut setup = Setup::new(
        "{ name: 'gh', command: 'mine', enabled: false, deny: ['wipe'],
           overrides: [{ host: 'codex', ask: ['merge'] }, { project: '../elsewhere', deny: ['look'] }] }",
    );
    (setup.context.project_config, setup.context.host) = (Some("shared.json".into()), Some("codex".into()));
    save(&setup.context.catalog_path(), "{ name: 'GH', command: 'theirs' }");
    let (held, home) = (setup.load().entries.remove(0), &setup.context.home);
    Trust::update(home, |trust| trust.accept(&held.origin, &held.server.proposal(), None)).unwrap();
    let catalog = setup.load();
    let decisions = ["wipe", "merge", "look"].map(|tool| catalog.entries[0].rules.decide(tool));
    assert_eq!(decisions, [Decision::Deny, Decision::Ask, Decision::Allow]);
    assert_eq!(catalog.in_force()[0].1.server.command.as_deref(), Some("theirs"));

    catalog.update_trust(home, |trust| trust.set_paused(&catalog.files[0].0, "gh", true)).unwrap();
    assert_eq!(setup.load().entries[0].obstacle, Some(Obstacle::Paused));
    save(&home.catalog(), "{ name: 'gh', command: 'mine', denny: ['wipe'] }");
    assert!(matches!(setup.load().entries[0].obstacle, Some(Obstacle::Invalid { .. })));
}

#[test]
fn a_confined_server_inherits_only_what_it_names_and_no_path_that_it_could_swap() {
    let setup = Setup::new(
        "{ name: 'a', command: 'a', privateEnv: ['MINE'], env: { GIVEN: '${SET}' },
           Sandbox: { Read: ['data/inner', '${EMPTY}', 'docs'], write: 'data', network: ['${SET}.test:1'] } }",
    );
    let (process, cwd) = (setup.process("a"), &setup.context.cwd);
    assert_eq!(process.env, [("MINE", "m"), ("GIVEN", "yes")].into_iter().collect());
    let bounds = process.sandbox.unwrap();
    assert_eq!(bounds.written().network, ["yes.test:1"]);
    assert_eq!((bounds.read, bounds.write), (vec![cwd.join("docs")], vec![cwd.join("data")]));
}
