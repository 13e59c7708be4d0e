//! What the fixture lists and returns.

use serde_json::{Value, json};

use crate::fixture::{Outcome, error};
use crate::{rounds, tasks};

/// The scenarios look at a block's shape, and never decode it.
const BYTES: &str = "dXNoZXI=";

const TOOLS: [&str; 18] = [
    "test_simple_text",
    "test_image_content",
    "test_audio_content",
    "test_embedded_resource",
    "test_multiple_content_types",
    "test_error_handling",
    "test_tool_with_logging",
    "test_tool_with_progress",
    "test_sampling",
    "test_elicitation",
    "test_elicitation_sep1034_defaults",
    "test_elicitation_sep1330_enums",
    "test_reconnection",
    "test_missing_capability",
    "test_streaming_elicitation",
    "test_logging_tool",
    "test_trigger_tool_change",
    "test_trigger_prompt_change",
];

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn image() -> Value {
    json!({ "type": "image", "data": BYTES, "mimeType": "image/png" })
}

fn embedded(uri: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": "text/plain", "text": "embedded" } })
}

pub fn tools(added: usize) -> Vec<Value> {
    let tool = |name: String, schema: Value| json!({ "name": name, "description": "A fixture.", "inputSchema": schema });
    let names = (TOOLS.map(str::to_owned).into_iter())
        .chain(tasks::TOOLS.map(str::to_owned))
        .chain(rounds::TOOLS.map(|name| format!("{}{name}", rounds::PREFIX)))
        .chain((0..added).map(|index| format!("added_{index}")));
    let plain = names.map(|name| tool(name, json!({ "type": "object", "properties": {} })));
    let mirrored = json!({ "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
    plain
        .chain([
            tool("json_schema_2020_12_tool".to_owned(), rich_schema()),
            tool("test_header".to_owned(), mirrored),
        ])
        .collect()
}

fn rich_schema() -> Value {
    let string = json!({ "type": "string" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": { "address": { "$anchor": "addressDef", "type": "object", "properties": { "city": string } } },
        "properties": { "address": { "$ref": "#/$defs/address" }, "phone": string, "email": string },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": { "required": ["address"] },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    })
}

pub fn result(tool: &str) -> Value {
    let content = match tool {
        "test_image_content" => vec![image()],
        "test_audio_content" => vec![json!({ "type": "audio", "data": BYTES, "mimeType": "audio/wav" })],
        "test_embedded_resource" => vec![embedded("test://embedded")],
        "test_multiple_content_types" => vec![text("several"), image(), embedded("test://embedded")],
        "test_error_handling" => return json!({ "content": [text("failed as asked")], "isError": true }),
        _ => vec![text("done")],
    };
    json!({ "content": content })
}

pub fn prompts(added: usize) -> Vec<Value> {
    let prompt = |name: &str, arguments: &[&str]| {
        let arguments: Vec<_> =
            arguments.iter().map(|name| json!({ "name": name, "required": true })).collect();
        json!({ "name": name, "description": "A fixture.", "arguments": arguments })
    };
    let mut prompts = vec![
        prompt("test_simple_prompt", &[]),
        prompt("test_prompt_with_arguments", &["arg1", "arg2"]),
        prompt("test_prompt_with_embedded_resource", &["resourceUri"]),
        prompt("test_prompt_with_image", &[]),
        prompt("test_input_required_result_prompt", &[]),
    ];
    prompts.extend((0..added).map(|index| prompt(&format!("added_{index}"), &[])));
    prompts
}

pub fn prompt(name: &str, arguments: &Value) -> Outcome {
    let content = match name {
        "test_simple_prompt" | "test_prompt_with_arguments" => text(&format!("Use {arguments}.")),
        "test_prompt_with_embedded_resource" => {
            embedded(arguments["resourceUri"].as_str().unwrap_or_default())
        }
        "test_prompt_with_image" => image(),
        _ => return Err(error(-32602, "no such prompt")),
    };
    Ok(json!({ "messages": [{ "role": "user", "content": content }] }))
}

const RESOURCES: [&str; 3] = ["static-text", "static-binary", "watched-resource"];

pub fn resources() -> [Value; 3] {
    RESOURCES
        .map(|name| json!({ "name": name, "uri": format!("test://{name}"), "description": "A fixture." }))
}

pub fn read(uri: &str) -> Outcome {
    let content = match uri.strip_prefix("test://").unwrap_or_default() {
        "static-binary" => json!({ "uri": uri, "mimeType": "image/png", "blob": BYTES }),
        name if RESOURCES.contains(&name) || name.starts_with("template/") => {
            json!({ "uri": uri, "mimeType": "text/plain", "text": name })
        }
        _ => return Err(json!({ "code": -32602, "message": "no such resource", "data": { "uri": uri } })),
    };
    Ok(json!({ "contents": [content] }))
}

pub fn sampling(prompt: &str) -> Value {
    let params = json!({ "messages": [{ "role": "user", "content": text(prompt) }], "maxTokens": 100 });
    json!({ "method": "sampling/createMessage", "params": params })
}

pub fn form(properties: &Value) -> Value {
    let params = json!({ "message": "Fill this in.", "requestedSchema": { "type": "object", "properties": properties } });
    json!({ "method": "elicitation/create", "params": params })
}

pub fn defaults() -> Value {
    json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    })
}

pub fn choices() -> Value {
    let plain = json!({ "type": "string", "enum": ["option1", "option2"] });
    let titled = json!([{ "const": "value1", "title": "One" }, { "const": "value2", "title": "Two" }]);
    json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    })
}
