//! The host and the user in a client scenario: it uses everything that the suite's server offers
//! through Usher, and runs `usher login` when Usher says to.

use serde_json::{Value, json};
use usher_tests::{Era, Host, Sandbox, eventually};
use usher_wire::protocol::MODERN;

const SERVER: &str = "suite";
/// A person would give up on a server that keeps asking.
const MAX_LOGINS: usize = 3;

struct User {
    sandbox: Sandbox,
    logins: usize,
    /// Whether the server took the last sign-in.
    is_accepted: bool,
}

pub fn run(url: &str) {
    let variable = |name| std::env::var(format!("MCP_CONFORMANCE_{name}")).unwrap_or_default();
    let (scenario, context) =
        (variable("SCENARIO"), serde_json::from_str(&variable("CONTEXT")).unwrap_or_default());
    let era = if variable("PROTOCOL_VERSION") == MODERN { Era::Modern } else { Era::Legacy };
    let mut user = User { sandbox: configure(url, &scenario, &context), logins: 0, is_accepted: false };

    let mut host = user.sandbox.launch(era, &["--mode", "direct"]);
    // An empty form leaves it to the defaults, which the host fills in before it answers.
    let filled = json!({"name": "John Doe", "age": 30, "score": 95.5, "status": "active", "verified": true, "confirmed": true});
    host.answers.insert("elicitation/create".to_owned(), json!({"action": "accept", "content": filled}));
    host.open();
    // A server that needs a sign-in has no tools to list yet, and calling one says why.
    if host.tools().is_empty()
        && user.signs_in_if_told(&host.call(&format!("{SERVER}_any"), json!({})))
        && user.is_accepted
    {
        eventually("the tools are listed", || !host.tools().is_empty());
    }
    let tools = host.tools();
    let calls = context["toolCalls"]
        .as_array()
        .cloned()
        .unwrap_or_else(|| tools.iter().map(|tool| call_of(tool, &tools)).collect());
    for call in calls {
        let response = user.call(&mut host, call["name"].as_str().unwrap(), &call["arguments"]);
        // Some scenarios' servers answer a call with a protocol error, but none with a failed result.
        let has_failed = response["result"]["isError"] == true;
        assert!(!has_failed || user.logins == MAX_LOGINS, "{response}");
    }
    for (list, method, key) in [("resources", "resources/read", "uri"), ("prompts", "prompts/get", "name")] {
        for item in
            host.request(&format!("{list}/list"), json!({}))["result"][list].as_array().into_iter().flatten()
        {
            host.result(method, json!({key: item[key]}));
        }
    }
}

fn configure(url: &str, scenario: &str, context: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut oauth = json!({
        "clientId": context["client_id"],
        "clientCredentials": scenario.contains("client-credentials"),
        "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
    });
    for (given, field) in [("client_secret", "clientSecret"), ("private_key_pem", "privateKey")] {
        if let Some(value) = context[given].as_str() {
            sandbox.usher_with_input(&["secret", "set", given], value).ok();
            oauth[field] = format!("${{secret:{given}}}").into();
        }
    }
    sandbox.set_servers([json!({"name": SERVER, "url": url, "oauth": oauth})]);
    sandbox
}

/// A call that fits the tool's schema.
fn call_of(tool: &Value, tools: &[Value]) -> Value {
    let mut arguments = json!({});
    for (name, property) in tool["inputSchema"]["properties"].as_object().into_iter().flatten() {
        arguments[name] = match property["type"].as_str() {
            Some("number" | "integer") => 2.into(),
            Some("string") => "text".into(),
            // One scenario asks for the first tool's schema back, to see what reached the host.
            _ if name == "schema" => tools[0]["inputSchema"].clone(),
            _ => continue,
        };
    }
    json!({"name": tool["name"].as_str().and_then(|name| name.strip_prefix(SERVER)?.strip_prefix('_')), "arguments": arguments})
}

impl User {
    fn call(&mut self, host: &mut Host, tool: &str, arguments: &Value) -> Value {
        loop {
            let response = host.call(&format!("{SERVER}_{tool}"), arguments.clone());
            if !self.signs_in_if_told(&response) {
                return response;
            }
        }
    }

    fn signs_in_if_told(&mut self, message: &impl ToString) -> bool {
        if !message.to_string().contains("usher login") || self.logins == MAX_LOGINS {
            return false;
        }
        self.logins += 1;
        let login = self.sandbox.login(SERVER);
        assert!(login.stdout.contains("Signed in"), "{}", login.stderr);
        self.is_accepted = login.code == Some(0);
        // The server may have moved to another provider meanwhile.
        self.signs_in_if_told(&login.stderr);
        true
    }
}
