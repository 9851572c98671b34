//! Tests of proposing, applying and undoing cards on a real file.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;
use tempfile::TempDir;

use super::{syntax::Syntax, *};
use crate::cards::openapi;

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

const HUGE_BOUNDS: &str =
    r#"{"minimum": -9223372036854776000, "maximum": 18446744073709552000, "step": 1}"#;

/// A design whose file is in a temporary folder.
struct TestDesign {
    design: Design,
    _folder: TempDir,
}

/// The content of an [`ApplyResult::NeedsConfirmation`].
struct Warnings {
    reasons: Vec<String>,
    digest: String,
}

impl TestDesign {
    fn open(file_name: &str, text: Option<&str>) -> Result<Self> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(file_name);
        if let Some(text) = text {
            fs::write(&path, text).unwrap();
        }

        Ok(Self {
            design: Design::open(&path)?,
            _folder: folder,
        })
    }

    fn with_yaml(text: &str) -> Self {
        Self::open("api.yaml", Some(text)).unwrap()
    }

    /// Reads every operation, as the model must, and then proposes `ops`.
    fn propose(&self, ops: Value) -> Result<CardPatch> {
        let snapshot = self.design.current().unwrap();
        for (operation, definition) in openapi::operations(&snapshot.document) {
            self.design
                .record_operation_read("chat", operation, definition.clone())
                .unwrap();
        }

        let ops = serde_json::from_value(ops).unwrap();
        self.design.propose("chat", "summary".into(), ops)
    }

    fn apply(&self, patch: &CardPatch) -> Result<ApplyResult> {
        self.design.apply("card", patch, None)
    }

    fn apply_expecting_warnings(&self, patch: &CardPatch) -> Warnings {
        match self.apply(patch) {
            Ok(ApplyResult::NeedsConfirmation {
                reasons, digest, ..
            }) => Warnings { reasons, digest },
            other => panic!("expected warnings, but got {other:?}"),
        }
    }

    fn confirm(&self, patch: &CardPatch, warnings: &Warnings) {
        let result = self.design.apply("card", patch, Some(&warnings.digest));
        assert_eq!(result, Ok(ApplyResult::Done));
    }

    fn text(&self) -> String {
        fs::read_to_string(self.design.path()).unwrap()
    }

    fn save_from_another_program(&self, text: &str) {
        fs::write(self.design.path(), text).unwrap();
    }
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "{text}");
}

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// Operations that change `SHOP` into `edited_shop()`.
fn shop_edits() -> Value {
    let limit = json!({"name": "limit", "in": "query", "schema": {"type": "integer"}});

    json!([
        {"op": "replace", "path": ["paths", "/products", "get", "summary"], "value": "All"},
        {"op": "add", "path": ["info", "summary"], "value": "s"},
        {"op": "add", "path": ["paths", "/products", "get", "parameters", "-"], "value": limit},
    ])
}

fn edited_shop() -> String {
    let limit_then_responses = "      - name: limit
        in: query
        schema:
          type: integer
      responses:";

    SHOP.replace("List   #", "All   #")
        .replace("'1'}", "'1', summary: s}")
        .replace("      responses:", limit_then_responses)
}

/// Opens `text`, which is a form of `SHOP`, and applies `shop_edits()` to it.
fn open_and_edit_shop(text: &str) -> (TestDesign, CardPatch) {
    let api = TestDesign::with_yaml(text);
    let patch = api.propose(shop_edits()).unwrap();
    assert_eq!(api.text(), text, "proposing a card must not write");

    assert_eq!(api.apply(&patch), Ok(ApplyResult::Done));
    (api, patch)
}

#[test]
fn a_card_changes_only_the_lines_that_it_is_about() {
    let (api, _) = open_and_edit_shop(SHOP);

    assert_eq!(api.text(), edited_shop());
}

#[test]
fn a_card_keeps_windows_line_endings_and_the_byte_order_mark() {
    let (api, _) = open_and_edit_shop(&as_saved_on_windows(SHOP));

    assert_eq!(api.text(), as_saved_on_windows(&edited_shop()));
}

#[test]
fn a_card_keeps_the_permissions_of_the_file() {
    for text in [SHOP, &as_saved_on_windows(SHOP)] {
        let api = TestDesign::with_yaml(text);
        let path = api.design.path();
        fs::set_permissions(path, fs::Permissions::from_mode(0o640)).unwrap();

        let patch = api.propose(shop_edits()).unwrap();
        assert_eq!(api.apply(&patch), Ok(ApplyResult::Done));

        let mode = fs::metadata(path).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o640);
    }
}

#[test]
fn a_card_cannot_be_applied_twice() {
    for text in [SHOP, &as_saved_on_windows(SHOP)] {
        let (api, patch) = open_and_edit_shop(text);

        assert_contains(&api.apply(&patch).unwrap_err().message, "has this already");
    }
}

#[test]
fn an_undo_restores_the_exact_bytes() {
    for text in [SHOP, &as_saved_on_windows(SHOP)] {
        let (api, _) = open_and_edit_shop(text);

        assert_eq!(api.design.undo().unwrap(), "card");
        assert_eq!(api.text(), text);
    }
}

#[test]
fn an_edit_by_another_program_causes_a_warning_and_is_preserved() {
    let api = TestDesign::with_yaml(SHOP);
    let ops = json!([{"op": "replace", "path": ["x-protocol"], "value": "rest"}]);
    let patch = api.propose(ops).unwrap();
    let edited_elsewhere = SHOP.replace("# the end", "# mine");
    api.save_from_another_program(&edited_elsewhere);

    let warnings = api.apply_expecting_warnings(&patch);
    assert_contains(&warnings.reasons[0], "another program");
    assert_eq!(api.text(), edited_elsewhere);

    api.confirm(&patch, &warnings);
    assert_eq!(api.text(), edited_elsewhere.replace("a2a", "rest"));
}

#[test]
fn an_edit_by_another_program_prevents_an_undo() {
    let (api, _) = open_and_edit_shop(SHOP);

    api.save_from_another_program(SHOP);

    assert_contains(&api.design.undo().unwrap_err().message, "would lose");
}

#[test]
fn a_change_inside_an_anchor_rewrites_the_file_after_a_warning() {
    let text = format!("{SHOP}x-a: &both {{n: 1}}\nx-b: *both\n");
    let api = TestDesign::open("api.yml", Some(&text)).unwrap();
    let ops = json!([{"op": "replace", "path": ["x-a", "n"], "value": 2}]);
    let patch = api.propose(ops).unwrap();

    let warnings = api.apply_expecting_warnings(&patch);
    assert_contains(&warnings.reasons[0], "loses its comments");

    api.confirm(&patch, &warnings);
    let document = Syntax::Yaml.parse(&api.text()).unwrap();
    assert_eq!(document["x-a"]["n"], 2);
    assert_eq!(document["x-b"]["n"], 1);
}

#[test]
fn removing_a_comment_causes_a_warning() {
    let api = TestDesign::with_yaml(SHOP);
    let ops = json!([{"op": "remove", "path": ["paths", "/products", "get", "summary"]}]);
    let patch = api.propose(ops).unwrap();

    let warnings = api.apply_expecting_warnings(&patch);

    assert_eq!(warnings.reasons, ["This also removes 1 comment: # short"]);
}

#[test]
fn the_first_card_creates_a_missing_file_and_its_undo_deletes_the_file() {
    let api = TestDesign::open("new.json", None).unwrap();
    let ops = json!([{"op": "add", "path": ["paths", "/products"], "value": {"get": {}}}]);
    let patch = api.propose(ops).unwrap();
    assert!(!api.design.path().exists());

    assert_eq!(api.apply(&patch), Ok(ApplyResult::Done));
    let document: Value = serde_json::from_str(&api.text()).unwrap();
    assert_eq!(document["paths"], json!({"/products": {"get": {}}}));

    api.design.undo().unwrap();
    assert!(!api.design.path().exists());
}

#[test]
fn a_file_with_only_a_comment_gets_a_new_document_below_it() {
    let api = TestDesign::with_yaml("# My API");
    let ops = json!([{"op": "add", "path": ["x-a"], "value": 1}]);
    let patch = api.propose(ops).unwrap();

    assert_eq!(api.apply(&patch), Ok(ApplyResult::Done));
    assert!(api.text().starts_with("# My API\nopenapi:"));
}

#[test]
fn a_file_that_is_not_a_readable_openapi_3_document_is_refused() {
    for (text, expected) in [
        ("swagger: '2.0'", "not OpenAPI 3.0"),
        ("swagger: '2.0'", "is Swagger 2.0"),
        ("swagger: 2.0", "is Swagger 2.0"),
        ("openapi: 3.2.0", "is OpenAPI 3.2.0, which is not supported"),
        ("openapi: 3.1", "the number 3.1"),
        ("a: [", "line 1"),
        ("a: 1\na: 2", "duplicate"),
    ] {
        let error = TestDesign::open("bad.yaml", Some(text)).err().unwrap();
        assert_contains(&error.message, expected);
    }
}

#[test]
fn a_file_that_is_nested_too_deeply_is_refused() {
    let text = "[".repeat(5000);

    assert!(TestDesign::open("bad.yaml", Some(&text)).is_err());
}

#[test]
fn a_component_needs_a_plain_name_in_both_versions() {
    let add_schema =
        |name: &str| json!([{"op": "add", "path": ["components", "schemas", name], "value": {}}]);

    for version in ["3.0.3", "3.1.0"] {
        let api = TestDesign::with_yaml(&SHOP.replace("3.1.0", version));

        assert!(api.propose(add_schema("My Pet")).is_err());
        assert!(api.propose(add_schema("My-Pet")).is_ok());
    }
}

#[test]
fn integers_beyond_64_bits_read_the_same_in_yaml_and_in_json() {
    let from_yaml = Syntax::Yaml.parse(HUGE_BOUNDS).unwrap();
    let from_json = Syntax::Json.parse(HUGE_BOUNDS).unwrap();

    assert_eq!(from_yaml, from_json);
}

#[test]
fn integers_beyond_64_bits_keep_their_digits_in_the_file() {
    let text = format!("{SHOP}x-bounds: {HUGE_BOUNDS}\n");
    let api = TestDesign::with_yaml(&text);
    let ops = json!([{"op": "replace", "path": ["x-bounds", "step"], "value": 2}]);
    let patch = api.propose(ops).unwrap();

    assert_eq!(api.apply(&patch), Ok(ApplyResult::Done));
    assert_eq!(api.text(), text.replace(r#""step": 1"#, r#""step": 2"#));
}

#[test]
fn infinity_is_refused_because_json_cannot_hold_it() {
    let error = Syntax::Yaml.parse("maximum: .inf").unwrap_err();

    assert_contains(&error, ".inf");
}
