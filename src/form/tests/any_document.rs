//! A property test: in any document, one edit affects one field and nothing else.

use proptest::{collection, prelude::*, sample::Index};
use serde_json::{Value, json};

use super::{field_rows, form_without_schema, merge_patch, restore_draft};
use crate::{
    form::{Row, Widget},
    json::{self, Path, Step},
};

/// The texts and keys use characters that mean something in a path, and digits.
const TEXT_PATTERN: &str = "[0-9aя/~. ]{0,4}";
const KEY_PATTERN: &str = "[01aя/~.]{1,2}";

const MAX_DEPTH: u32 = 3;
const DESIRED_VALUE_COUNT: u32 = 20;
const EXPECTED_CONTAINER_SIZE: u32 = 4;

fn documents() -> impl Strategy<Value = Value> {
    let scalars = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        TEXT_PATTERN.prop_map(Value::from),
    ];

    let values = scalars.prop_recursive(
        MAX_DEPTH,
        DESIRED_VALUE_COUNT,
        EXPECTED_CONTAINER_SIZE,
        |inner| prop_oneof![lists_of(inner.clone()), objects_of(inner)],
    );

    objects_of(values)
}

fn lists_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    collection::vec(values, 0..3).prop_map(Value::from)
}

fn objects_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    collection::btree_map(KEY_PATTERN, values, 1..4).prop_map(Value::from_iter)
}

/// Text that is valid for the field, and differs from its value.
fn different_text(row: &Row, document: &Value) -> &'static str {
    match row.widget {
        Widget::Boolean if row.path.get(document) == Some(&json!(false)) => "true",
        Widget::Boolean => "false",
        _ => "777777",
    }
}

/// The merge patch for one edited field. A field inside a list sends that whole list.
fn expected_patch(edited_path: &Path, edited_document: &Value) -> Value {
    let steps = edited_path.steps().iter().cloned();
    let steps_outside_lists = steps.take_while(|step| matches!(step, Step::Key(_)));
    let sent_path = Path(steps_outside_lists.collect());

    let mut patch = json!({});
    sent_path.put(&mut patch, sent_path.get(edited_document).cloned());
    patch
}

fn changed_paths(old: &Value, new: &Value) -> Vec<Path> {
    let changes = json::changes_by_item(old, new);

    changes.into_iter().map(|change| change.path).collect()
}

proptest! {
    #![proptest_config(crate::testing::seeded_proptest_config(300))]

    #[test]
    fn one_edit_can_be_sent_restored_and_undone(document in documents(), field_index: Index) {
        let mut form = form_without_schema(document.clone());
        let fields = field_rows(&form);
        prop_assume!(!fields.is_empty());
        let row = field_index.get(&fields);

        form.type_in(row, &row.widget, different_text(row, &document)).unwrap();
        prop_assert_eq!(changed_paths(&document, form.current()), [row.path.clone()]);
        prop_assert_eq!(merge_patch(&form).values, expected_patch(&row.path, form.current()));

        let mut reopened = form_without_schema(document.clone());
        restore_draft(&mut reopened, form.draft(None));
        prop_assert_eq!(reopened.current(), form.current());

        form.undo(&row.path);
        prop_assert_eq!(form.current(), &document);
    }
}
