//! Examining a list of any kind: where its records are, how it pages, and whether its filter is read.

use std::slice;

use serde_json::Value;

use super::{
    examination::{Examination, Grade},
    shapes,
};
use crate::{
    config::{address, dialect::Pointers},
    error::ErrorKind,
    json,
    net::Call,
};

pub const SAMPLE: usize = 20;

/// The first records of a list, after a look at how it pages. `may_be_absent` is for a list that nothing announces.
pub async fn list(
    exam: &mut Examination<'_>,
    topic: &str,
    call: Call,
    own_name: &Pointers,
    may_be_absent: bool,
) -> Option<Vec<Value>> {
    let (http, dialect) = (exam.http, exam.dialect());
    let call = call.param(&dialect.paging.limit_param, SAMPLE);
    let reply = match http.json(&call).await {
        Err(error) if may_be_absent && error.status() == Some(404) => {
            exam.add(Grade::Note, topic, "not offered");
            return None;
        }
        reply => exam.read(topic, reply)?,
    };
    let samples = slice::from_ref(&reply);
    let known = dialect
        .paging
        .items
        .iter()
        .chain(own_name.iter())
        .chain([""])
        .find(|place| reply.pointer(place).is_some_and(Value::is_array));
    let place = match known {
        Some(place) if !dialect.paging.items.iter().any(|own| own == place) => place.to_owned(),
        _ => exam.locate(topic, samples, &shapes::ITEMS, &[])?,
    };
    let records = reply.pointer(&place)?.as_array()?.clone();
    let mut at = |expected| {
        exam.locate(topic, samples, expected, &[])
            .and_then(|place| reply.pointer(&place))
    };
    let cursor = at(&shapes::NEXT).filter(|cursor| *cursor != "");
    let has_cursor_key = dialect
        .paging
        .next
        .iter()
        .any(|place| reply.pointer(place).is_some());
    let total = if cursor.is_some() || has_cursor_key {
        None
    } else {
        Some(at(&shapes::TOTAL).and_then(Value::as_u64))
    };
    let next = match (cursor, total) {
        (Some(cursor), _) => Some((
            "cursor_param",
            call.param(&dialect.paging.cursor_param, json::plain(cursor)),
        )),
        (_, Some(total))
            if total.map_or(records.len() == SAMPLE, |total| {
                total > records.len() as u64
            }) =>
        {
            Some((
                "offset_param",
                call.param(&dialect.paging.offset_param, records.len()),
            ))
        }
        _ => None,
    };
    // Events are read after a number, and not by pages.
    if let Some((entry, call)) = next.filter(|_| !records.is_empty() && topic != "events")
        && exam.read(topic, http.json(&call).await)?.pointer(&place) == reply.pointer(&place)
    {
        // Paging by offset was only a guess from there being no cursor, which may be under a name that we do not know.
        if entry == "offset_param" {
            exam.locate(
                topic,
                samples,
                &shapes::Expected {
                    is_needed: true,
                    ..shapes::NEXT
                },
                &[],
            );
        }
        exam.miss_sent_name(topic, "the second page is the first again", entry);
    }
    if records.len() > SAMPLE {
        exam.add(
            Grade::Note,
            topic,
            "it gives more records than were asked for; see limit_param",
        );
    }
    Some(records.into_iter().take(SAMPLE).collect())
}

/// Asks for a status that the first record does not have. If that record still comes, the parameter is not read.
pub async fn status_filter(
    exam: &mut Examination<'_>,
    topic: &str,
    path: &str,
    first: Option<&Value>,
    place: Option<&String>,
    statuses: &[String],
) {
    let Some((record, own)) =
        first.and_then(|record| Some((record, record.pointer(place?)?.as_str()?)))
    else {
        return;
    };
    let Some(other) = statuses
        .iter()
        .rfind(|status| !status.eq_ignore_ascii_case(own))
    else {
        return;
    };
    let call = Call::get(path)
        .param(&exam.dialect().paging.status_param, other)
        .param(&exam.dialect().paging.limit_param, SAMPLE);
    match exam.http.json(&call).await {
        Ok(reply) if reply.to_string().contains(&record.to_string()) => {
            exam.miss_sent_name(topic, "the filter by status is ignored", "status_param")
        }
        Ok(_) => {}
        Err(_) => exam.add(
            Grade::Note,
            topic,
            format!("the status \"{other}\" was refused; see case_statuses and job_statuses"),
        ),
    }
}

/// One record read by itself, as the detail pane reads it.
pub async fn one_of(
    exam: &mut Examination<'_>,
    topic: &str,
    route: &[&str],
    record: Option<&Value>,
    id: Option<&String>,
) -> Option<Value> {
    let (id, http) = (json::plain(record?.pointer(id?)?), exam.http);
    let read = async {
        http.json(&Call::get(address::path(&[route, &[&id]].concat())?))
            .await
    };
    // This error would quote the path, and so the id.
    let read = read.await.map_err(|mut error| {
        if error.kind == ErrorKind::Failed {
            error.message = "the reply is not JSON, or the id is unusable".to_owned();
        }
        error
    });
    exam.read(topic, read)
}
