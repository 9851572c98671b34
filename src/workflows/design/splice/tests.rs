//! Tests of editing YAML and JSON text in place.

use proptest::{prelude::*, sample::Index};
use serde_json::json;

use super::*;
use crate::json::{self, Path};

fn splice_yaml(text: &str, new: &Value) -> Spliced {
    let old = Syntax::Yaml.parse(text).unwrap();
    splice(text, &old, new, Syntax::Yaml).unwrap()
}

#[track_caller]
fn assert_spliced(text: &str, new: Value, expected: &str) {
    assert_eq!(splice_yaml(text, &new).text, expected);
}

#[test]
fn a_key_with_no_value_is_filled_in_place() {
    assert_spliced(
        "a: # one\n# two\nb:\n",
        json!({"a": {"c": 1}, "b": 2}),
        "a: # one\n  c: 1\n# two\nb: 2\n",
    );
}

#[test]
fn a_comment_stays_on_the_first_line_of_an_entry_that_grows() {
    assert_spliced(
        "a: {} # one\nb: 1",
        json!({"a": {"c": 1}, "b": 1}),
        "a: # one\n  c: 1\nb: 1",
    );
}

#[test]
fn appending_in_brackets_puts_the_comma_before_the_comment() {
    assert_spliced(
        "a: [\n  p, # one\n  q # two\n]",
        json!({"a": ["p", "q", "r", "s"]}),
        "a: [\n  p, # one\n  q, # two\n  r,\n  s\n]",
    );
}

#[test]
fn appending_in_brackets_keeps_a_trailing_comma() {
    assert_spliced(
        "a: [\n  p, # one\n  q, # two\n]",
        json!({"a": ["p", "q", "r"]}),
        "a: [\n  p, # one\n  q, # two\n  r,\n]",
    );
}

#[test]
fn removing_an_item_in_brackets_keeps_the_comments_of_the_others() {
    assert_spliced(
        "a: [\n  p, # one\n  q # two\n]",
        json!({"a": ["p"]}),
        "a: [\n  p, # one\n]",
    );
    assert_spliced(
        "a: [\n  p, # one\n  # on q\n  q\n]",
        json!({"a": ["q"]}),
        "a: [\n  # on q\n  q\n]",
    );
}

#[test]
fn a_value_added_in_braces_is_written_on_one_line() {
    assert_spliced(
        "a: {b: 1}",
        json!({"a": {"b": 1, "c": {"d": ["e", "f, g"]}}}),
        "a: {b: 1, c: {d: [e, \"f, g\"]}}",
    );
}

#[test]
fn the_last_entry_in_braces_can_be_swapped_for_another() {
    assert_spliced(
        "a: {\n  b: 1, # 1\n  c: 2\n}",
        json!({"a": {"b": 1, "z": 3}}),
        "a: {\n  b: 1, # 1\n  z: 3,\n}",
    );
}

#[test]
fn a_comment_stays_with_its_item_when_the_item_moves_up() {
    assert_spliced(
        "a:\n- p # 1\n- q # 2\n- r # 3\n",
        json!({"a": ["p", "r", "s"]}),
        "a:\n- p # 1\n- r # 3\n- s\n",
    );
    assert_spliced(
        "a:\n- p # one\n- q # two\n",
        json!({"a": ["q", "r"]}),
        "a:\n- q # two\n- r\n",
    );
}

#[test]
fn an_edited_item_is_recognized_by_its_name() {
    assert_spliced(
        "a:\n- name: p\n- name: q # 2\n",
        json!({"a": [{"name": "q", "in": "x"}]}),
        "a:\n- name: q # 2\n  in: x\n",
    );
}

#[test]
fn a_block_scalar_stays_a_block_scalar() {
    assert_spliced(
        "a: | # 1\n    p\nb: 1\n---\n",
        json!({"a": "q\n\nr", "b": 1}),
        "a: |- # 1\n    q\n\n    r\nb: 1\n---\n",
    );
}

#[test]
fn a_long_run_of_comments_is_preserved() {
    let text = format!("a:\n{}  - p\n", "  # out of use\n".repeat(2000));

    let spliced = splice_yaml(&text, &json!({"a": ["q"]}));

    assert_eq!(spliced.text, text.replace("- p", "- q"));
    assert!(spliced.lost_comments.is_empty());
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop::sample::select(vec![
        json!(null),
        json!(1),
        json!("no"),
        json!("1"),
        json!("a: #b"),
        json!("два\nlines\n"),
        json!(""),
    ]);
    let max_depth = 3;
    let total_size = 16;
    let container_size = 3;

    scalar.prop_recursive(max_depth, total_size, container_size, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abя2]", inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

fn any_list() -> impl Strategy<Value = Vec<Value>> {
    prop::collection::vec(any_value(), 1..6)
}

/// The ways in which a test document is written.
#[derive(Clone, Copy, Debug)]
enum TextStyle {
    Block,
    FlowOnOneLine,
    FlowIndented,
}

impl TextStyle {
    fn render(self, document: &Value) -> String {
        match self {
            Self::Block => Syntax::Yaml.render(document),
            Self::FlowOnOneLine => document.to_string(),
            Self::FlowIndented => Syntax::Json.render(document),
        }
    }
}

fn any_style() -> impl Strategy<Value = TextStyle> {
    prop::sample::select(vec![
        TextStyle::Block,
        TextStyle::FlowOnOneLine,
        TextStyle::FlowIndented,
    ])
}

fn any_syntax_and_style() -> impl Strategy<Value = (Syntax, TextStyle)> {
    prop::sample::select(vec![
        (Syntax::Yaml, TextStyle::Block),
        (Syntax::Json, TextStyle::FlowIndented),
        (Syntax::Json, TextStyle::FlowOnOneLine),
        (Syntax::Yaml, TextStyle::FlowOnOneLine),
        (Syntax::Yaml, TextStyle::FlowIndented),
    ])
}

/// The text of a file that holds `document`, with comments if the syntax allows them.
fn file_text(document: &Value, syntax: Syntax, style: TextStyle) -> String {
    let text = style.render(document);

    match (syntax, style) {
        (Syntax::Json, _) => text,
        (Syntax::Yaml, TextStyle::Block) => format!("# top\n{text} # end\n"),
        (Syntax::Yaml, _) => format!("{text}\n# the end\n"),
    }
}

/// Picks the path of `value` itself, or of any value inside it.
fn pick_path(value: &Value, choice: Index) -> Path {
    let leaves = json::leaves(value);
    let (leaf_path, _) = choice.get(&leaves);
    let length = choice.index(leaf_path.steps().len() + 1);

    Path(leaf_path.steps()[..length].to_vec())
}

/// In every style, this many bytes at the start of a test file come before the entry `middle`.
const UNCHANGED_START: usize = 10;
/// In every style, this many bytes at the end of a test file come after the entry `middle`.
const UNCHANGED_END: usize = 9;

proptest! {
    #![proptest_config(crate::testing::seeded_proptest_config(600))]

    #[test]
    fn any_list_can_become_any_other_in_place(
        old_list in any_list(),
        new_list in any_list(),
        style in any_style(),
    ) {
        let old = json!({"a": old_list, "b": 0});
        let new = json!({"a": new_list, "b": 0});
        let text = style.render(&old);

        let edited = splice(&text, &old, &new, Syntax::Yaml).unwrap().text;

        prop_assert_eq!(Syntax::Yaml.parse(&edited), Ok(new), "{} became {}", &text, &edited);
    }

    #[test]
    fn any_change_is_made_in_place_and_leaves_the_text_around_it(
        middle in any_value(),
        replacement in prop::option::of(any_value()),
        choice in any::<Index>(),
        (syntax, style) in any_syntax_and_style(),
    ) {
        let path = Path::default().key("middle").join(&pick_path(&middle, choice));
        let old = json!({"first": 0, "middle": middle, "last": 0});
        let mut new = old.clone();
        path.put(&mut new, replacement);
        let text = file_text(&old, syntax, style);

        let Spliced { text: edited, lost_comments } = splice(&text, &old, &new, syntax).unwrap();

        prop_assert!(lost_comments.is_empty());
        prop_assert_eq!(syntax.parse(&edited), Ok(new), "{} became {}", &text, &edited);
        prop_assert!(edited.starts_with(&text[..UNCHANGED_START]), "{}", edited);
        prop_assert!(edited.ends_with(&text[text.len() - UNCHANGED_END..]), "{}", edited);
    }
}
