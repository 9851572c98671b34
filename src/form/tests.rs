use proptest::prelude::*;
use serde_json::json;

use super::{secrets::MASK, *};
use crate::config::dialect::PatchStyle;

fn form(schema: Value, document: Value) -> Form {
    Form::new(Arc::new(Schema::new(schema)), document)
}

/// One of the demo's agents, as it shows its settings.
fn sample(text: &str) -> Form {
    let sample: Value = serde_json::from_str(text).unwrap();
    let schema = Schema::new(sample["schema"].clone());
    let shown = secrets::masked(&schema, &sample["settings"]);
    Form::new(Arc::new(schema), shown)
}

fn mail() -> Form {
    sample(include_str!("../../assets/demo/mail.json"))
}

fn billing() -> Form {
    sample(include_str!("../../assets/demo/billing.json"))
}

fn at(form: &Form, dotted: &str) -> Path {
    Path::within(form.current(), dotted.split('.'))
}

fn type_in(form: &mut Form, dotted: &str, text: &str) {
    let row = form.row_at(&at(form, dotted));
    form.type_in(&row, &row.widget, text).unwrap();
}

fn patch(form: &Form) -> Result<Value, Vec<String>> {
    let patch = form
        .patch(PatchStyle::Merge)
        .map_err(|faults| faults.iter().map(Finding::to_string).collect::<Vec<_>>())?;
    Ok(patch.map(|patch| patch.values).unwrap_or_default())
}

fn stored(draft: Vec<(String, String)>) -> Vec<String> {
    draft.into_iter().map(|(_, text)| text).collect()
}

fn accounts(names: &[&str]) -> Form {
    let schema = json!({"properties": {"accounts": {"items": {"properties": {"password": {"writeOnly": true}}}}}});
    form(
        schema,
        json!({"accounts": Vec::from_iter(names.iter().map(|name| json!({"name": name, "password": MASK})))}),
    )
}

#[test]
fn a_file_that_lacks_the_secrets_of_a_list_does_not_erase_them() {
    let mut form = accounts(&["a"]);
    form.replace_all(json!({"accounts": [{"name": "a"}]}));
    assert_eq!(patch(&form), Ok(Value::Null));
    form.replace_all(json!({"accounts": [{"name": "b"}]}));
    assert!(patch(&form).unwrap_err()[0].contains("type this secret again"));
}

#[test]
fn a_clash_on_a_list_with_secrets_outlasts_the_run() {
    let (mut mine, mut next_run) = (accounts(&["a"]), accounts(&["a", "theirs"]));
    type_in(&mut mine, "accounts.0.name", "mine");
    mine.rebase(next_run.schema.clone(), next_run.original().clone());
    next_run.restore(&stored(mine.draft(None)));
    assert_eq!(next_run.clashes().len(), 1);
}

fn paths(form: &Form) -> Vec<String> {
    form.rows().iter().map(|row| row.path.to_string()).collect()
}

#[test]
fn visiting_every_field_changes_nothing() {
    for mut form in [mail(), billing()] {
        for row in form
            .rows()
            .to_vec()
            .iter()
            .filter(|row| !row.is_container())
        {
            form.type_in(row, &row.widget, &form.text_to_edit(row, &row.widget))
                .unwrap();
        }
        assert_eq!(
            (patch(&form), form.draft(None), form.findings()),
            (Ok(Value::Null), Vec::new(), &[][..])
        );
    }
}

#[test]
fn each_kind_of_schema_gets_its_widget() {
    let (mail, billing) = (mail(), billing());
    let row = |form: &Form, dotted| form.row_at(&at(form, dotted));
    assert!(
        matches!(row(&mail, "mode").widget, Widget::Choice(options) if options[1] == (json!("review"), "Ask when unsure".into()))
    );
    assert!(
        matches!(row(&mail, "languages").widget, Widget::Several(options) if options.len() == 4)
    );
    assert!(
        matches!(row(&mail, "signature"), Row { widget: Widget::Text { multiline: true }, nullable: true, variants, .. } if variants.is_empty())
    );
    assert!(matches!(
        row(&mail, "headers"),
        Row {
            widget: Widget::Section,
            grows: true,
            ..
        }
    ));
    assert!(row(&mail, "account_id").read_only && row(&mail, "imap.password").secret);
    assert_eq!(
        row(&mail, "poll_interval").limits,
        ["at least 5", "at most 3600"]
    );
    assert_eq!(row(&mail, "notify").variants, ["By e-mail", "By webhook"]);
    assert_eq!(
        row(&billing, "timeout").variants,
        ["a whole number", "text"]
    );
    assert_eq!(row(&billing, "matcher").widget, Widget::Json);
}

#[test]
fn a_recursive_reference_opens_on_demand_and_a_loop_of_references_ends() {
    let mut form = mail();
    assert!(!paths(&form).contains(&"rules.0.unless.subject".to_owned()));
    form.set_open(&at(&form, "rules.0.unless"), true);
    assert!(paths(&form).contains(&"rules.0.unless.unless".to_owned()));
    let looped = self::form(
        json!({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}}),
        json!({}),
    );
    assert_eq!(paths(&looped), ["a"]);
}

#[test]
fn a_condition_adds_its_field_and_its_requirement() {
    let mut form = mail();
    form.set(&at(&form, "imap.tls"), Some(false.into()));
    assert!(paths(&form).contains(&"imap.why_no_tls".to_owned()));
    assert_eq!(
        patch(&form),
        Err(vec!["imap.why_no_tls: is required".into()])
    );
}

#[test]
fn another_variant_drops_only_the_old_ones_fields_and_its_errors_stand_at_its_own() {
    let mut form = mail();
    form.choose_variant(&at(&form, "notify"), 1);
    type_in(&mut form, "notify.url", "not an address");
    assert_eq!(
        patch(&form),
        Err(vec!["notify.url: is not a valid uri".into()])
    );
    type_in(&mut form, "notify.url", " https://example.org/hook ");
    assert_eq!(
        patch(&form),
        Ok(json!({"notify": {"kind": "webhook", "to": null, "url": "https://example.org/hook"}}))
    );
}

#[test]
fn draft_four_and_all_of_are_understood_and_a_remote_reference_is_not_fetched() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "allOf": [{"$ref": "#/definitions/base"}, {"properties": {"far": {"$ref": "http://127.0.0.1:1/x.json"}}}],
        "definitions": {"base": {"properties": {"n": {"type": "integer", "minimum": 0, "exclusiveMinimum": true}}}},
    });
    let mut form = form(schema, json!({}));
    assert_eq!(
        (paths(&form), &form.rows()[0].limits),
        (vec!["n".into(), "far".into()], &vec!["above 0".to_owned()])
    );
    assert!(form.schema().caveat.as_ref().unwrap().contains("x.json"));
    type_in(&mut form, "n", "0");
    assert_eq!(patch(&form), Err(vec!["n: must be above 0".into()]));
}

#[test]
fn an_error_that_was_stored_is_a_warning_until_its_field_is_changed() {
    let mut form = form(
        json!({"properties": {"a": {"type": "integer", "maximum": 5}}}),
        json!({"a": 9, "b": "x"}),
    );
    type_in(&mut form, "b", "y");
    assert_eq!(
        (patch(&form), form.findings()[0].blocks),
        (Ok(json!({"b": "y"})), false)
    );
    type_in(&mut form, "a", "8");
    assert_eq!(patch(&form), Err(vec!["a: must be at most 5".into()]));
}

#[test]
fn no_default_and_no_empty_section_is_injected() {
    let mut form = form(
        json!({"properties": {"s": {"properties": {"a": {"type": "string"}, "b": {"default": 1}}}}}),
        json!({}),
    );
    type_in(&mut form, "s.a", "01234");
    assert_eq!(patch(&form), Ok(json!({"s": {"a": "01234"}})));
    form.undo(&at(&form, "s.a"));
    assert_eq!(patch(&form), Ok(Value::Null));
}

#[test]
fn big_integers_keep_their_digits_or_are_refused() {
    let document: Value = serde_json::from_str(
        r#"{"ids": [9007199254740993, 1], "huge": [123456789012345678901234, 1]}"#,
    )
    .unwrap();
    let mut form = Form::new(Arc::new(Schema::inferred()), document);
    type_in(&mut form, "ids.1", "18446744073709551615");
    assert_eq!(
        patch(&form).unwrap().to_string(),
        r#"{"ids":[9007199254740993,18446744073709551615]}"#
    );
    type_in(&mut form, "huge.1", "2");
    assert!(patch(&form).unwrap_err()[0].contains("64 bits"));
}

#[test]
fn a_mask_is_never_sent_not_even_in_a_list_or_a_whole_section() {
    let mut form = billing();
    type_in(&mut form, "ledgers.0.name", "spare");
    assert_eq!(
        patch(&form),
        Err(vec![
            "ledgers.0.api_key: type this secret again: ledgers has to be sent whole".into()
        ])
    );
    type_in(&mut form, "ledgers.0.api_key", "new key");
    assert_eq!(
        form.patch(PatchStyle::Merge).unwrap().unwrap().secrets,
        ["new key"]
    );

    let mut form = mail();
    type_in(&mut form, "imap.host", "mx.example.org");
    assert_eq!(
        patch(&form),
        Ok(json!({"imap": {"host": "mx.example.org"}}))
    );
    assert!(
        form.patch(PatchStyle::Whole).unwrap_err()[0]
            .message
            .contains("type this secret again")
    );
}

#[test]
fn a_secret_is_in_no_draft_and_no_difference() {
    let mut form = billing();
    type_in(&mut form, "ledgers.0.api_key", "hunter-Zq9");
    type_in(&mut form, "ledgers.0.name", "spare");
    let draft = form.draft(Some((&at(&form, "ledgers.0.api_key"), "hunter-half")));
    assert!(
        !format!("{draft:?}").contains("hunter")
            && !format!("{:?}", form.shown_changes()).contains("hunter")
    );
    assert_eq!(form.shown_changes().len(), 2);
    let mut reopened = billing();
    reopened.restore(&stored(draft));
    assert_eq!(
        reopened.current()["ledgers"][0],
        json!({"name": "spare", "url": "https://erp.example.org/api", "api_key": MASK})
    );
}

#[test]
fn history_of_any_shape_is_masked() {
    let mut entry = json!({
           "reason": "rotate", "rows": [["imap.password", "hunter", "hunter"]], "diff": "imap.password: a -> hunter",
    "values": {"imap": {"host": "h", "password": "hunter"}}, "patch": {"imap.password": {"old": "hunter"}},
           "changes": [{"path": "/imap/password", "to": "hunter"}, {"path": "/imap/host", "to": "mx"}],
       });
    Redactor::new(mail().schema()).redact(&mut entry);
    assert!(!entry.to_string().contains("hunter"));
    assert_eq!(
        (&entry["reason"], &entry["changes"][1]["to"]),
        (&json!("rotate"), &json!("mx"))
    );
}

#[test]
fn edits_are_laid_over_newer_values_and_a_clash_waits_for_a_choice() {
    let mut form = mail();
    type_in(&mut form, "poll_interval", "120");
    type_in(&mut form, "threshold", "0,9");
    let mut newer = form.original().clone();
    (newer["threshold"], newer["mode"]) = (json!(0.55), json!("off"));
    for _ in 0..2 {
        form.rebase(form.schema().clone(), newer.clone());
        assert_eq!(
            form.clashes()
                .iter()
                .map(Change::to_string)
                .collect::<Vec<_>>(),
            ["threshold: 0.8 → 0.55"]
        );
    }
    form.settle_clash(&at(&form, "threshold"), false);
    assert_eq!(
        (patch(&form), form.clashes().len()),
        (Ok(json!({"poll_interval": 120})), 0)
    );
}

#[test]
fn a_document_given_back_whole_sends_only_its_differences_and_keeps_secrets() {
    let mut form = mail();
    let mut document = form.current().clone();
    form.replace_all(document.clone());
    assert_eq!(patch(&form), Ok(Value::Null));
    document["imap"].as_object_mut().unwrap().remove("password");
    document.as_object_mut().unwrap().remove("headers");
    form.replace_all(document);
    assert_eq!(patch(&form), Ok(json!({"headers": null})));
}

#[test]
fn reading_back_names_what_did_not_take_and_what_was_lost() {
    let before = mail().original().clone();
    let (mut meant, mut found) = (before.clone(), before.clone());
    (
        meant["poll_interval"],
        meant["imap"]["password"],
        meant["signature"],
    ) = (json!(30), json!("hunter"), Value::Null);
    (found["dry_run"], found["account_id"]) = (json!(false), json!(5));
    ["headers", "signature"]
        .into_iter()
        .for_each(|key| drop(found.as_object_mut().unwrap().remove(key)));
    let wrong = Form::new(mail().schema().clone(), found).mismatches(&meant, &before);
    let mut names: Vec<_> = wrong.iter().map(|change| change.path.to_string()).collect();
    names.sort();
    assert_eq!(names, ["headers", "poll_interval"]);
}

#[test]
fn a_secret_that_the_agent_blanks_is_not_erased_in_silence() {
    let schema = json!({"properties": {"list": {"items": {"properties": {"name": {}, "key": {"type": "string", "writeOnly": true}}}}}});
    for item in [
        json!({"name": "a"}),
        json!({"name": "a", "key": ""}),
        json!({"name": "a", "key": null}),
    ] {
        let mut form = form(schema.clone(), json!({"list": [item]}));
        type_in(&mut form, "list.0.name", "b");
        assert!(
            form.patch(PatchStyle::Merge)
                .unwrap()
                .unwrap()
                .may_erase_secret
        );
        type_in(&mut form, "list.0.key", "typed");
        assert!(
            !form
                .patch(PatchStyle::Merge)
                .unwrap()
                .unwrap()
                .may_erase_secret
        );
    }
}

#[test]
fn a_draft_says_that_a_secret_was_typed_and_asks_for_it_again() {
    let mut form = mail();
    type_in(&mut form, "imap.password", "hunter-Zq9");
    let mut reopened = mail();
    reopened.restore(&stored(form.draft(None)));
    assert!(
        patch(&reopened).unwrap_err()[0].starts_with("imap.password: a new secret was typed here")
    );
}

#[test]
fn edits_to_different_items_of_a_list_go_together_unless_the_items_have_moved() {
    let with_theirs = |change: fn(&mut Vec<Value>)| {
        let mut form = mail();
        type_in(&mut form, "folders.0", "Mine");
        let mut newer = form.original().clone();
        change(newer["folders"].as_array_mut().unwrap());
        form.rebase(form.schema().clone(), newer);
        (form.current()["folders"].clone(), form.clashes().len())
    };
    assert_eq!(
        with_theirs(|folders| folders[1] = json!("Theirs")),
        (json!(["Mine", "Theirs"]), 0)
    );
    assert_eq!(with_theirs(|folders| folders.reverse()).1, 1);
}

#[test]
fn a_look_at_another_variant_loses_nothing() {
    let mut form = mail();
    [1, 0]
        .into_iter()
        .for_each(|variant| form.choose_variant(&at(&form, "notify"), variant));
    assert_eq!(patch(&form), Ok(Value::Null));
}

#[test]
fn a_read_only_field_is_kept_if_left_out_and_refused_if_changed() {
    let mut form = mail();
    let mut document = form.current().clone();
    document.as_object_mut().unwrap().remove("account_id");
    form.replace_all(document.clone());
    assert_eq!(patch(&form), Ok(Value::Null));
    document["account_id"] = 1.into();
    form.replace_all(document);
    assert_eq!(patch(&form), Err(vec!["account_id: is read-only".into()]));
}

fn documents() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[0-9aя/~. ]{0,4}".prop_map(Value::from)
    ];
    let object = |inner| {
        prop::collection::btree_map("[01aя/~.]{1,2}", inner, 1..4)
            .prop_map(|map| Value::Object(map.into_iter().collect()))
    };
    object(
        leaf.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                object(inner)
            ]
        })
        .boxed(),
    )
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn one_edit_changes_one_path(document in documents(), pick: prop::sample::Index) {
        let mut form = Form::new(Arc::new(Schema::inferred()), document.clone());
        let fields: Vec<Row> = form.rows().iter().filter(|row| !row.is_container()).cloned().collect();
        prop_assume!(!fields.is_empty());
        let (row, old) = (pick.get(&fields), |row: &Row| row.path.get(&document));
        let text = if row.widget == Widget::Boolean { (old(row) == Some(&json!(false))).to_string() } else { "777777".to_owned() };
        form.type_in(row, &row.widget, &text).unwrap();

        let changed: Vec<_> = json::fine_changes(&document, form.current()).into_iter().map(|change| change.path).collect();
        prop_assert_eq!(changed, [row.path.clone()]);
        // A merge patch can name nothing smaller than a list.
        let sent = Path(row.path.0.iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect());
        let mut wanted = json!({});
        sent.put(&mut wanted, sent.get(form.current()).cloned());
        prop_assert_eq!(patch(&form), Ok(wanted));

        let mut reopened = Form::new(Arc::new(Schema::inferred()), document.clone());
        reopened.restore(&stored(form.draft(None)));
        prop_assert_eq!(reopened.current(), form.current());
        form.undo(&row.path);
        prop_assert_eq!(form.current(), &document);
    }
}
