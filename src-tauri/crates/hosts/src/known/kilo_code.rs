//! Kilo Code, a fork of OpenCode. Its editor extensions run the same program as its command line.

use super::opencode::{self, Folders};
use crate::host::{Host, borrowed, main};
use crate::placement::routing::Routing;
use crate::policy::Policy;

pub const HOST: Host = Host {
    id: "kilo-code",
    name: "Kilo Code",
    aliases: &["kilo"],
    user: &[
        main("$XDG_CONFIG_HOME/kilo/kilo.jsonc"),
        main("$XDG_CONFIG_HOME/kilo/kilo.json"),
        main("$XDG_CONFIG_HOME/kilo/config.json"),
        main("$XDG_CONFIG_HOME/kilo/opencode.json"),
        main("$XDG_CONFIG_HOME/kilo/opencode.jsonc"),
        main("$KILO_CONFIG"),
        main("~/.kilo/kilo.json"),
        main("~/.kilo/kilo.jsonc"),
        main("$KILO_CONFIG_DIR/kilo.json"),
        main("$KILO_CONFIG_DIR/kilo.jsonc"),
    ],
    project: &[
        "kilo.json",
        "kilo.jsonc",
        ".kilo/kilo.json",
        ".kilo/kilo.jsonc",
        ".kilocode/kilo.json",
        ".kilocode/kilo.jsonc",
    ],
    borrows: &[borrowed("opencode", Some("opencode.json")), borrowed("opencode", Some("opencode.jsonc"))],
    marks: &["$XDG_CONFIG_HOME/kilo"],
    processes: &["kilo", "kilocode"],
    clients: &["kilo"],
    policy: Policy {
        server_files_hold_rules: true,
        files: &["macos:/Library/Application Support/kilo/*.json*|windows:$ProgramData/kilo/*.json*\
                  |linux:/etc/kilo/*.json*"],
        project_files: &["opencode.json", "opencode.jsonc"],
        discover: |survey| opencode::discover(survey, &FOLDERS),
        judge: opencode::judge,
    },
    routing: Routing { survey: |survey| opencode::survey_session(survey, &FOLDERS), ..opencode::ROUTING },
    ..opencode::HOST
};

const FOLDERS: Folders = Folders {
    variables: "KILO",
    own: &["$XDG_CONFIG_HOME/kilo", "~/.kilo", "~/.kilocode", "$KILO_CONFIG_DIR"],
    in_projects: &[".kilo", ".kilocode"],
    data: "$XDG_DATA_HOME/kilo",
};
