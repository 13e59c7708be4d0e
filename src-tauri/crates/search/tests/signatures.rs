//! Signatures say everything that their schemas say.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use usher_search::{Tool, render};

fn signature(schema: &Value) -> String {
    let schema = schema.to_string();
    render::full(&Tool { capability: "c", name: "t", input_schema: &schema, ..Tool::default() })
}

fn parameter(schema: Value) -> String {
    let text = signature(&json!({"properties": {"x": schema}, "required": ["x"]}));
    text["c/t(x: ".len()..text.len() - 1].to_owned()
}

#[test]
fn a_tool_in_full() {
    let schema =
        json!({"type": "object", "required": ["repo"], "additionalProperties": false, "properties": {
            "repo": {"type": "string", "title": "Repo", "description": "As\nowner/name"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": 20},
        }})
        .to_string();
    let tool = Tool {
        capability: "forge",
        name: "list_issues",
        description: "Lists issues.\n\nother/tool: is slower",
        input_schema: &schema,
        read_only: true,
        ..Tool::default()
    };
    let expected = "forge/list_issues(\n repo: string // As owner/name\n limit?: integer(>=1, <=100) = 20\n ) \
                    [read-only] Lists issues.\n other/tool: is slower";
    assert_eq!(render::full(&tool), expected);
    assert_eq!(render::line(&tool), "forge/list_issues: Lists issues");
}

#[test]
fn each_shape_of_parameter() {
    for (schema, expected) in [
        (json!(true), "any"),
        (json!(false), "never"),
        (json!({"type": ["string", "null"]}), "string|null"),
        (json!({"type": "string", "enum": ["a", "b"]}), r#""a"|"b""#),
        (json!({"type": "string", "enum": ["a", 1]}), r#"("a"|1)&string"#),
        (json!({"const": 3}), "3"),
        (json!({"type": "array", "items": {"enum": [1, 2]}, "minItems": 1}), "(1|2)[](minItems: 1)"),
        (json!({"type": "array", "prefixItems": [{"type": "number"}], "items": false}), "[number]"),
        (json!({"type": "array", "items": [{"type": "number"}]}), "[number, ...any[]]"),
        (json!({"type": "object"}), "object"),
        (json!({"type": "object", "additionalProperties": false}), "{}"),
        (json!({"type": "object", "additionalProperties": {"type": "string"}}), "{...: string}"),
        (json!({"properties": {"a b": {}}, "additionalProperties": true}), r#"{"a b"?: any, ...}"#),
        (json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}), "oneOf({a: any}, {b: any})"),
        (
            json!({"anyOf": [{"type": "string", "description": "id"}, {"type": "null"}]}),
            "string /* id */|null",
        ),
        (
            json!({"type": "number", "minimum": 0, "exclusiveMinimum": true}),
            "number(>=0, exclusiveMinimum: true)",
        ),
        (json!({"not": {"const": 1}}), r#"any(not: {"const":1})"#),
    ] {
        assert_eq!(parameter(schema), expected);
    }
}

#[test]
fn definitions_are_pruned_inlined_or_shown_once() {
    let to = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let schema = json!({
        "properties": {"a": to("once"), "b": to("shared"), "c": to("shared"), "d": to("tree"), "e": {"not": to("banned")}},
        "$defs": {
            "unused": {"const": "unused"},
            "once": {"type": "boolean"},
            "shared": {"enum": [1, 2]},
            "tree": {"properties": {"children": {"type": "array", "items": to("tree")}}},
            "banned": {"const": 0},
        },
    });
    let expected = "c/t(a?: boolean, b?: Shared, c?: Shared, d?: Tree, e?: any(not: {\"$ref\":\"Banned\"}))\n \
                    type Shared = 1|2\n type Tree = {children?: Tree[]}\n type Banned = 0";
    assert_eq!(signature(&schema), expected);
}

#[test]
fn what_cannot_be_followed_stays_json_schema() {
    let schema = json!({"properties": {"a": {"$ref": "https://example.com/a.json"}}});
    assert_eq!(signature(&schema), format!("c/t(JSON Schema {schema})"));
    let broken = Tool { capability: "c", name: "t", input_schema: "{\nx/y", ..Tool::default() };
    assert_eq!(render::full(&broken), "c/t({ x/y)");
    assert_eq!(render::full(&Tool { input_schema: "", ..broken }), "c/t()");
}

#[test]
fn long_chains_and_loops_of_references_end() {
    let chain: serde_json::Map<_, _> = (0..5000)
        .map(|n| (format!("d{n}"), json!({"$ref": format!("#/$defs/d{}", (n + 1) % 5000)})))
        .collect();
    assert!(signature(&json!({"$ref": "#/$defs/d0", "$defs": chain})).len() < 10_000);
    assert_eq!(
        signature(&json!({"properties": {"a": {"$ref": "#"}}})),
        "c/t(a?: Type)\n type Type = {a?: Type}"
    );
}

/// Schemas whose every value is the placeholder `"@"`, in any mix of keywords, sensible or not.
fn schemas() -> impl Strategy<Value = Value> {
    let types = prop::sample::select(vec![
        json!("object"),
        json!("array"),
        json!("string"),
        json!(["array", "object"]),
    ]);
    let facts = prop::sample::select(vec![
        ("description", json!("@")),
        ("default", json!("@")),
        ("const", json!("@")),
        ("enum", json!(["@", "@"])),
        ("required", json!(["@"])),
        ("pattern", json!("@")),
        ("minimum", json!("@")),
        ("x-vendor", json!({"a": "@"})),
        ("dependentRequired", json!({"a": ["@"]})),
        ("$ref", json!("#/$defs/shared")),
    ]);
    let fact = prop_oneof![types.prop_map(|name| ("type", name)), facts];
    let object = |entries: Vec<(&str, Value)>| entries.into_iter().collect::<Value>();
    prop::collection::vec(fact.clone(), 0..4).prop_map(object).prop_recursive(4, 40, 4, move |inner| {
        let one = prop::sample::select(vec![
            "items",
            "additionalProperties",
            "not",
            "if",
            "contains",
            "propertyNames",
        ]);
        let many = prop::sample::select(vec!["anyOf", "oneOf", "allOf", "prefixItems", "items"]);
        let named = prop::sample::select(vec!["properties", "patternProperties"]);
        let entry = prop_oneof![
            fact.clone(),
            (one, inner.clone()),
            (many, prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from)),
            (named, (inner.clone(), inner).prop_map(|(a, b)| json!({"default": a, "x\ny/z": b}))),
        ];
        prop::collection::vec(entry, 1..5).prop_map(object)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_is_dropped_and_no_line_poses_as_a_hit(mut schema in schemas()) {
        schema["$defs"] = json!({"shared": {"const": "shared-value"}});
        let mut text = schema.to_string();
        let marks = text.matches('@').count();
        for mark in 0..marks {
            text = text.replacen('@', &format!("<{mark}>\\na/b"), 1);
        }
        let shown = signature(&serde_json::from_str(&text).unwrap());
        for mark in 0..marks {
            prop_assert!(shown.contains(&format!("<{mark}>")), "{mark} of {text} is not in {shown}");
        }
        prop_assert_eq!(shown.matches("shared-value").count(), usize::from(text.contains("$ref")));
        prop_assert!(shown.lines().skip(1).all(|line| line.starts_with(' ')), "{shown}");
    }
}
