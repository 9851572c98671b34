//! Checks the views that an EACP agent declares, and the records of the first few.

use serde_json::Value;

use super::{
    lists::{DetailRoute, List},
    paging,
};
use crate::{
    clients::eacp::{Agent, Manifest},
    model::{list::ListKind, view::View},
    workflows::{
        doctor::{examination::Examination, expected::Expected, samples::nested_records, shapes},
        records,
    },
};

/// How many views have their records read.
const MAX_VIEWS_READ: usize = 5;

pub async fn check(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    if !manifest.has_views() {
        return;
    }

    let reply = exam.http.json(&agent.views_call()).await;
    if let Err(error) = &reply
        && error.status() == Some(404)
    {
        exam.note("views", "The agent declares no views.");
        return;
    }
    let Some(reply) = exam.require("views", reply) else {
        return;
    };

    let pointers = &exam.dialect().views.list;
    check_declarations(exam, pointers.holder(&reply, &["manifest", "ui"]));

    if let Ok(views) = agent.views(manifest).await {
        check_each_view(exam, agent, &views).await;
    }

    exam.cannot_confirm(
        "The dialect is right about a view's actions (action_record_key, action_input_key, \
         action_version_key).",
    );
}

fn check_declarations(exam: &mut Examination, reply: &Value) {
    let views = exam
        .records_in("views", reply, &shapes::VIEW_LIST)
        .unwrap_or_default();
    let view_fields = exam.check_fields("views", &views, shapes::VIEW);

    for (topic, entry, part_fields) in [
        ("columns", "view_columns", shapes::COLUMN),
        ("filters", "view_filters", shapes::FILTER),
        ("actions", "view_actions", shapes::ACTION),
    ] {
        let parts = nested_records(&views, view_fields.pointer(entry));
        if !parts.is_empty() {
            exam.check_fields(topic, &parts, part_fields);
        }
    }
}

async fn check_each_view(exam: &mut Examination<'_>, agent: &Agent, views: &[View]) {
    let mut lists = Vec::new();

    for (index, view) in views.iter().enumerate() {
        // A view goes by its number, because a finding must not hold a value such as its id.
        let topic = format!("view {}", index + 1);

        if view.defect.is_some() {
            exam.miss(
                &topic,
                "The view is malformed. Run `eva-console views list` to see why.",
            );
        } else if index < MAX_VIEWS_READ {
            lists.extend(check_records(exam, agent, view, &topic).await);
        }
    }

    // All views share their parameters, and the longest shows the most about them.
    if let Some(longest) = lists.iter().rev().max_by_key(|list| list.first.ids.len()) {
        paging::check(exam, longest).await;
    }
}

async fn check_records<'a>(
    exam: &mut Examination<'_>,
    agent: &'a Agent,
    view: &View,
    topic: &str,
) -> Option<List<'a>> {
    let kind = ListKind::View {
        id: view.id.clone(),
        filters: Vec::new(),
    };
    let list = List::read(exam, agent, topic, kind).await?;
    let records = list.records();

    // A list may leave out the version that a record has when it is read by itself.
    let route = DetailRoute {
        segments: &["ui", "views", &view.id, "records"],
        nouns: &["record", "row"],
        id: &exam.dialect().records.id,
    };
    let detail = route.read(exam, topic, records).await;
    let samples: Vec<Value> = records.iter().chain(&detail).cloned().collect();

    // A record needs an id only if an action has to name it.
    let id_field = Expected {
        is_required: !view.actions.is_empty(),
        ..shapes::RECORD_ID
    };
    let fields = exam.check_fields(topic, &samples, &[id_field, shapes::RECORD_VERSION]);
    exam.name_version(topic, "a record", fields.pointer("record_version"));

    if let Some(detail) = &detail {
        exam.check_if_wrapped(topic, detail, fields.pointer("record_id"), shapes::RECORD);
    }

    if records::column_mismatch(&view.columns, records.iter(), exam.dialect()).is_some() {
        exam.miss(
            topic,
            "The view's records have none of the columns that it declares.",
        );
        exam.check_field(topic, records, &shapes::RECORD_CELLS);
    }
    Some(list)
}
