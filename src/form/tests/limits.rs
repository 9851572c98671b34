//! No schema makes a form hang or overflow the stack.

use serde_json::{Map, Value, json};

use super::form_with;
use crate::form::{Schema, findings, limits::Excess};

/// A schema whose field `x` goes through `length` definitions, each made from the next one.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions = Map::new();
    for index in 0..length {
        let next = json!({"$ref": format!("#/$defs/{}", index + 1)});
        definitions.insert(index.to_string(), link(next));
    }
    definitions.insert(
        length.to_string(),
        json!({"type": "string", "writeOnly": true}),
    );

    json!({"properties": {"x": {"$ref": "#/$defs/0"}}, "$defs": definitions})
}

fn nested(depth: usize, leaf: Value) -> Value {
    (0..depth).fold(leaf, |inner, _| json!({"x": inner}))
}

fn problems(schema: Value, document: &Value) -> Vec<String> {
    let findings = findings::validate(&Schema::new(schema), document);

    findings.iter().map(ToString::to_string).collect()
}

/// A tree in which each level applies the whole schema twice to the next.
fn doubling_tree(keyword: &str) -> Value {
    let branch = json!({"properties": {"x": {"$ref": "#"}}});

    json!({"type": "object", keyword: [branch, branch]})
}

#[test]
fn a_loop_is_refused() {
    let schema = Schema::new(json!({"anyOf": [{"type": "string"}, {"$ref": "#"}]}));

    assert_eq!(schema.excess, Some(Excess::Loop));
}

#[test]
fn a_long_chain_is_refused() {
    let schema = Schema::new(chain(5_000, |next| next));

    assert_eq!(schema.excess, Some(Excess::Chain));
}

#[test]
fn references_that_multiply_are_refused() {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let schema = Schema::new(chain(25, |next| json!({keyword: [next, next]})));

        assert_eq!(schema.excess, Some(Excess::StepsForValue));
    }
}

#[test]
fn a_refused_schema_still_hides_its_secrets() {
    let form = form_with(chain(100, |next| next), json!({"x": "hunter2"}));

    assert_eq!(form.masked(), &json!({"x": "********"}));
}

#[test]
fn a_refused_schema_calls_nothing_valid() {
    let problems = problems(chain(100, |next| next), &json!({"x": "a"}));

    assert!(problems[0].contains("the schema is too complex"));
}

#[test]
fn a_long_chain_of_sections_is_opened_only_in_part() {
    let schema = chain(5_000, |next| json!({"properties": {"x": next}}));

    assert!(form_with(schema, json!({})).rows().len() < 20);
}

#[test]
fn a_deep_tree_is_checked() {
    let tree = json!({"type": "object", "properties": {"x": {"$ref": "#"}}});

    let problems = problems(tree, &nested(100, json!(1)));

    assert!(problems[0].contains("x.x: must be"));
}

#[test]
fn a_valid_tree_whose_ways_multiply_is_accepted() {
    let mut closed_tree = doubling_tree("anyOf");
    closed_tree["unevaluatedProperties"] = false.into();

    for tree in [doubling_tree("allOf"), doubling_tree("anyOf"), closed_tree] {
        assert!(form_with(tree, nested(60, json!({}))).findings().is_empty());
    }
}

#[test]
fn errors_that_multiply_are_not_listed() {
    for keyword in ["allOf", "anyOf"] {
        let problems = problems(doubling_tree(keyword), &nested(60, json!(1)));

        assert!(problems[0].contains("too complex to say where"));
    }
}

#[test]
fn a_document_is_checked_only_as_deep_as_the_stack_allows() {
    let mut schema = chain(30, |next| json!({"allOf": [next]}));
    schema["$defs"]["30"] = json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/0"}}});

    let shallow = problems(schema.clone(), &nested(9, json!(1)));
    let deep = problems(schema, &nested(100, json!(1)));

    assert!(shallow[0].contains("must be"));
    assert!(deep[0].contains("nested too deeply"));
}

#[test]
fn a_pattern_that_backtracks_heavily_is_given_up() {
    let schema = json!({"items": {"pattern": r"^(?=a)(a*)*\1b$"}});

    let problems = problems(schema, &json!(["a".repeat(16)]));

    assert!(problems[0].contains("pattern takes too long"));
}

#[test]
fn a_lookahead_is_checked_in_a_long_value() {
    let schema = json!({"items": {"pattern": r"^(?=.*[A-Z])(?!.*secret).{8,}$"}});
    let long_value = "a".repeat(20_000) + "Z";

    assert!(problems(schema, &json!([long_value])).is_empty());
}
