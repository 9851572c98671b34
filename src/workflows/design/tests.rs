use std::{fs, os::unix::fs::PermissionsExt};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{splice::splice, syntax::Syntax, *};
use crate::json;

const SHOP: &str = "# The shop
openapi: 3.1.0
info: {title: Магазин, version: '1'}  # inline
x-protocol: a2a
paths:
  /products:
    # listing
    get:
      summary: List   # short
      description: |
        Two
        lines

      parameters:
      - name: q  # search
        in: query
        schema: {type: string, enum: [no, on]}
      responses:
        200:
          description: ok
# the end
";

fn opened(name: &str, text: Option<&str>) -> (tempfile::TempDir, Design) {
    let folder = tempfile::tempdir().unwrap();
    text.into_iter()
        .for_each(|text| fs::write(folder.path().join(name), text).unwrap());
    let design = Design::open(&folder.path().join(name)).unwrap();
    (folder, design)
}

fn proposed(design: &Design, ops: Value) -> CardPatch {
    for (name, operation) in crate::cards::openapi::operations(&design.current().unwrap().document)
    {
        design.note_read("chat", name, operation.clone()).unwrap();
    }
    design
        .propose(
            "chat",
            "summary".into(),
            serde_json::from_value(ops).unwrap(),
        )
        .unwrap()
}

fn text(design: &Design) -> String {
    fs::read_to_string(design.path()).unwrap()
}

#[test]
fn a_card_changes_only_its_own_lines_however_the_file_was_saved_and_can_be_undone() {
    let expected = SHOP.replace("List   #", "All   #").replace("'1'}", "'1', summary: s}").replace(
        "      responses:",
        "      - name: limit\n        in: query\n        schema:\n          type: integer\n      responses:",
    );
    for saved in [
        |text: &str| text.to_owned(),
        |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        let (_folder, design) = opened("api.yaml", Some(&saved(SHOP)));
        fs::set_permissions(design.path(), fs::Permissions::from_mode(0o640)).unwrap();
        let patch = proposed(
            &design,
            json!([
                {"op": "replace", "path": ["paths", "/products", "get", "summary"], "value": "All"},
                {"op": "add", "path": ["info", "summary"], "value": "s"},
                {"op": "add", "path": ["paths", "/products", "get", "parameters", "-"], "value": {"name": "limit", "in": "query", "schema": {"type": "integer"}}},
            ]),
        );
        assert_eq!(
            (text(&design), design.apply("card", &patch, None)),
            (saved(SHOP), Ok(ApplyResult::Done))
        );
        assert_eq!(
            (
                text(&design),
                fs::metadata(design.path()).unwrap().permissions().mode() & 0o777
            ),
            (saved(&expected), 0o640)
        );
        assert!(
            design
                .apply("card", &patch, None)
                .unwrap_err()
                .message
                .contains("has this already")
        );
        assert_eq!(
            (design.undo().unwrap().as_str(), text(&design)),
            ("card", saved(SHOP))
        );
    }
}

#[test]
fn an_outside_edit_is_noticed_and_kept_and_stops_an_undo() {
    let (_folder, design) = opened("api.yaml", Some(SHOP));
    let patch = proposed(
        &design,
        json!([{"op": "replace", "path": ["x-protocol"], "value": "rest"}]),
    );
    fs::write(design.path(), SHOP.replace("# the end", "# mine")).unwrap();
    let Ok(ApplyResult::Ask {
        reasons, digest, ..
    }) = design.apply("card", &patch, None)
    else {
        panic!()
    };
    assert!(reasons[0].contains("another program") && text(&design).contains("a2a"));
    assert_eq!(
        design.apply("card", &patch, Some(&digest)),
        Ok(ApplyResult::Done)
    );
    assert_eq!(
        text(&design),
        SHOP.replace("# the end", "# mine").replace("a2a", "rest")
    );
    fs::write(design.path(), SHOP).unwrap();
    assert!(design.undo().unwrap_err().message.contains("would lose"));
}

#[test]
fn a_change_that_an_anchor_would_spread_is_written_whole_and_only_after_a_warning() {
    let (_folder, design) = opened(
        "api.yml",
        Some(&format!("{SHOP}x-a: &both {{n: 1}}\nx-b: *both\n")),
    );
    let patch = proposed(
        &design,
        json!([{"op": "replace", "path": ["x-a", "n"], "value": 2}]),
    );
    let Ok(ApplyResult::Ask {
        reasons, digest, ..
    }) = design.apply("card", &patch, None)
    else {
        panic!()
    };
    assert!(
        reasons[0].contains("loses its comments")
            && design.apply("card", &patch, Some(&digest)).is_ok()
    );
    let document = Syntax::Yaml.parse(&text(&design)).unwrap();
    assert_eq!(
        (&document["x-a"]["n"], &document["x-b"]["n"]),
        (&json!(2), &json!(1))
    );
}

#[test]
fn a_missing_file_starts_a_document_and_any_other_kind_is_refused() {
    let (folder, design) = opened("new.json", None);
    let patch = proposed(
        &design,
        json!([{"op": "add", "path": ["paths", "/products"], "value": {"get": {}}}]),
    );
    assert!(!design.path().exists() && design.apply("card", &patch, None).is_ok());
    assert_eq!(
        serde_json::from_str::<Value>(&text(&design)).unwrap()["paths"],
        json!({"/products": {"get": {}}})
    );
    assert!(design.undo().is_ok() && !design.path().exists());
    for (content, fault) in [
        ("swagger: '2.0'", "not OpenAPI 3.0"),
        ("a: [", "line 1"),
        ("a: 1\na: 2", "duplicate"),
        (&"[".repeat(5000), ""),
    ] {
        fs::write(folder.path().join("bad.yaml"), content).unwrap();
        let said = Design::open(&folder.path().join("bad.yaml"))
            .err()
            .unwrap()
            .message;
        assert!(said.contains(fault), "{said}");
    }
}

fn values() -> impl Strategy<Value = Value> {
    let scalars = prop::sample::select(vec![
        json!(null),
        json!(1),
        json!("no"),
        json!("1"),
        json!("a: #b"),
        json!("два\nlines\n"),
        json!(""),
    ]);
    scalars.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abя2]", inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(600))]

    #[test]
    fn any_list_becomes_any_other_in_place(old in prop::collection::vec(values(), 1..6), new in prop::collection::vec(values(), 1..6), layout in 0..3) {
        let (old, new) = (json!({"a": old, "b": 0}), json!({"a": new, "b": 0}));
        let text = &[Syntax::Yaml.render(&old), format!("{old}"), format!("{old:#}")][layout as usize];
        let (spliced, _) = splice(text, &old, &new, Syntax::Yaml).unwrap();
        prop_assert_eq!(Syntax::Yaml.parse(&spliced), Ok(new), "{} became {}", text, &spliced);
    }

    #[test]
    fn any_change_to_a_plain_file_is_spliced_and_leaves_the_lines_around_it(old in values(), value in prop::option::of(values()), pick in any::<prop::sample::Index>(), layout in 0..5) {
        let old = json!({"first": 0, "middle": old, "last": 0});
        let leaves = json::leaves(&old["middle"]);
        let below = &pick.get(&leaves).0.0;
        let (path, mut new) = (json::Path([&[json::Step::Key("middle".into())], &below[..pick.index(below.len() + 1)]].concat()), old.clone());
        path.put(&mut new, value);
        let (syntax, text) = match layout {
            0 => (Syntax::Yaml, format!("# top\n{} # end\n", Syntax::Yaml.render(&old))),
            1 => (Syntax::Json, Syntax::Json.render(&old)),
            2 => (Syntax::Json, old.to_string()),
            3 => (Syntax::Yaml, format!("{old}\n# the end\n")),
            _ => (Syntax::Yaml, format!("{old:#}\n# the end\n")),
        };
        let (spliced, lost) = splice(&text, &old, &new, syntax).unwrap();
        prop_assert!(lost.is_empty());
        prop_assert_eq!(syntax.parse(&spliced), Ok(new), "{} became {}", &text, &spliced);
        prop_assert!(spliced.starts_with(&text[..10]) && spliced.ends_with(&text[text.len() - 9..]), "{}", spliced);
    }
}

#[test]
fn a_key_with_no_value_is_filled_in_place_and_a_comment_keeps_its_line() {
    for (text, new, expected) in [
        (
            "a: # one\n# two\nb:\n",
            json!({"a": {"c": 1}, "b": 2}),
            "a: # one\n  c: 1\n# two\nb: 2\n",
        ),
        (
            "a: {} # one\nb: 1",
            json!({"a": {"c": 1}, "b": 1}),
            "a: # one\n  c: 1\nb: 1",
        ),
        (
            "a: [\n  p, # one\n  q # two\n]",
            json!({"a": ["p", "q", "r", "s"]}),
            "a: [\n  p, # one\n  q, # two\n  r,\n  s\n]",
        ),
        (
            "a: [\n  p, # one\n  q, # two\n]",
            json!({"a": ["p", "q", "r"]}),
            "a: [\n  p, # one\n  q, # two\n  r,\n]",
        ),
        (
            "a: [\n  p, # one\n  q # two\n]",
            json!({"a": ["p"]}),
            "a: [\n  p, # one\n]",
        ),
        (
            "a: [\n  p, # one\n  # on q\n  q\n]",
            json!({"a": ["q"]}),
            "a: [\n  # on q\n  q\n]",
        ),
        (
            "a: {b: 1}",
            json!({"a": {"b": 1, "c": {"d": ["e", "f, g"]}}}),
            "a: {b: 1, c: {d: [e, \"f, g\"]}}",
        ),
        (
            "a:\n- p # 1\n- q # 2\n- r # 3\n",
            json!({"a": ["p", "r", "s"]}),
            "a:\n- p # 1\n- r # 3\n- s\n",
        ),
        (
            "a:\n- name: p\n- name: q # 2\n",
            json!({"a": [{"name": "q", "in": "x"}]}),
            "a:\n- name: q # 2\n  in: x\n",
        ),
        (
            "a: {\n  b: 1, # 1\n  c: 2\n}",
            json!({"a": {"b": 1, "z": 3}}),
            "a: {\n  b: 1, # 1\n  z: 3,\n}",
        ),
        (
            "a: | # 1\n    p\nb: 1\n---\n",
            json!({"a": "q\n\nr", "b": 1}),
            "a: |- # 1\n    q\n\n    r\nb: 1\n---\n",
        ),
        (
            "a:\n- p # one\n- q # two\n",
            json!({"a": ["q", "r"]}),
            "a:\n- q # two\n- r\n",
        ),
    ] {
        assert_eq!(
            splice(text, &Syntax::Yaml.parse(text).unwrap(), &new, Syntax::Yaml)
                .unwrap()
                .0,
            expected
        );
    }
}

#[test]
fn a_comment_is_removed_only_after_a_warning_and_one_alone_starts_a_document() {
    let (_folder, design) = opened("api.yaml", Some(SHOP));
    let patch = proposed(
        &design,
        json!([{"op": "remove", "path": ["paths", "/products", "get", "summary"]}]),
    );
    let Ok(ApplyResult::Ask { reasons, .. }) = design.apply("card", &patch, None) else {
        panic!()
    };
    assert_eq!(reasons, ["This also removes 1 comment: # short"]);

    let (_folder, design) = opened("api.yaml", Some("# My API"));
    let patch = proposed(&design, json!([{"op": "add", "path": ["x-a"], "value": 1}]));
    assert!(
        design.apply("card", &patch, None) == Ok(ApplyResult::Done)
            && text(&design).starts_with("# My API\nopenapi:")
    );
}

#[test]
fn a_component_needs_a_plain_name_in_both_versions() {
    for version in ["3.0.3", "3.1.0"] {
        let (_folder, design) = opened("api.yaml", Some(&SHOP.replace("3.1.0", version)));
        let ops = |name| {
            serde_json::from_value(
                json!([{"op": "add", "path": ["components", "schemas", name], "value": {}}]),
            )
            .unwrap()
        };
        assert_eq!(
            ["My Pet", "My-Pet"].map(|name| design.propose("chat", "s".into(), ops(name)).is_ok()),
            [false, true]
        );
    }
}

#[test]
fn a_long_run_of_comments_is_no_obstacle() {
    let text = format!("a:\n{}  - p\n", "  # out of use\n".repeat(2000));
    let spliced = splice(
        &text,
        &Syntax::Yaml.parse(&text).unwrap(),
        &json!({"a": ["q"]}),
        Syntax::Yaml,
    );
    assert_eq!(spliced, Some((text.replace("- p", "- q"), Vec::new())));
}

#[test]
fn integers_beyond_64_bits_read_as_in_json_and_keep_their_digits() {
    let bounds = r#"{"minimum": -9223372036854776000, "maximum": 18446744073709552000, "step": 1}"#;
    assert_eq!(
        Syntax::Yaml.parse(bounds).unwrap(),
        Syntax::Json.parse(bounds).unwrap()
    );

    let saved = format!("{SHOP}x-bounds: {bounds}\n");
    let (_folder, design) = opened("api.yaml", Some(&saved));
    let patch = proposed(
        &design,
        json!([{"op": "replace", "path": ["x-bounds", "step"], "value": 2}]),
    );
    assert_eq!(design.apply("card", &patch, None), Ok(ApplyResult::Done));
    assert_eq!(text(&design), saved.replace(r#""step": 1"#, r#""step": 2"#));
    assert!(
        Syntax::Yaml
            .parse("maximum: .inf")
            .unwrap_err()
            .contains(".inf")
    );
}
