//! Checks a list of any kind: where its records are, how it is paged, and whether its filter works.

use std::slice;

use serde_json::Value;

use crate::{
    config::{address, dialect::Pointers},
    error::{ErrorKind, Result},
    json,
    net::{Call, Http},
    workflows::doctor::{examination::Examination, expected::Expected, shapes},
};

/// How many records the doctor asks for.
pub const SAMPLE_SIZE: usize = 20;

/// One of an agent's lists, and how to read it.
pub struct ListRoute<'a> {
    topic: &'a str,
    call: Call,
    /// Where this list may have its records, besides where the dialect says that every list does.
    records_at: &'a Pointers,
    is_optional: bool,
    is_paged: bool,
}

/// How the second page of a list is asked for.
enum NextPage {
    Cursor(String),
    Offset(usize),
}

impl<'a> ListRoute<'a> {
    pub fn new(topic: &'a str, call: Call, records_at: &'a Pointers) -> Self {
        Self {
            topic,
            call,
            records_at,
            is_optional: false,
            is_paged: true,
        }
    }

    /// Makes a 404 a note and not a miss. This is for a list that no capability announces.
    pub fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    /// Skips the request for a second page.
    pub fn unpaged(mut self) -> Self {
        self.is_paged = false;
        self
    }

    /// Reads the list and checks its paging. Returns its first records.
    pub async fn read_samples(self, exam: &mut Examination<'_>) -> Option<Vec<Value>> {
        let topic = self.topic;
        let call = self
            .call
            .param(&exam.dialect().paging.limit_param, SAMPLE_SIZE);

        let reply = match exam.http.json(&call).await {
            Err(error) if self.is_optional && error.status() == Some(404) => {
                exam.note(topic, "The agent does not offer this list.");
                return None;
            }
            reply => exam.require(topic, reply)?,
        };

        let records_pointer = find_records(exam, topic, &reply, self.records_at)?;
        let records = reply.pointer(&records_pointer)?.as_array()?;
        let next_page = find_next_page(exam, topic, &reply, records.len());

        if let Some(next_page) = next_page
            && self.is_paged
            && !records.is_empty()
        {
            let second_call = next_page.add_to(call, exam);
            let second_reply = exam.fetch(topic, &second_call).await?;

            if second_reply.pointer(&records_pointer) == reply.pointer(&records_pointer) {
                report_repeated_page(exam, topic, &reply, &next_page);
            }
        }

        if records.len() > SAMPLE_SIZE {
            exam.note(
                topic,
                "The agent sends more records than were asked for. Check limit_param in the \
                 dialect.",
            );
        }
        Some(records.iter().take(SAMPLE_SIZE).cloned().collect())
    }
}

impl NextPage {
    fn add_to(&self, call: Call, exam: &Examination) -> Call {
        let paging = &exam.dialect().paging;

        match self {
            Self::Cursor(cursor) => call.param(&paging.cursor_param, cursor),
            Self::Offset(offset) => call.param(&paging.offset_param, offset),
        }
    }
}

/// Returns the pointer to the array of records in a reply.
fn find_records(
    exam: &mut Examination,
    topic: &str,
    reply: &Value,
    records_at: &Pointers,
) -> Option<String> {
    let is_array = |pointer: &&str| reply.pointer(pointer).is_some_and(Value::is_array);
    let is_where_any_list_is = exam.dialect().paging.items.iter().any(|at| is_array(&at));

    // The empty pointer stands for a reply that is a bare array.
    if !is_where_any_list_is && let Some(pointer) = records_at.iter().chain([""]).find(is_array) {
        return Some(pointer.to_owned());
    }

    exam.check_field(topic, slice::from_ref(reply), &shapes::LIST_ITEMS)
}

/// Returns `None` if this reply seems to be the only page.
fn find_next_page(
    exam: &mut Examination,
    topic: &str,
    reply: &Value,
    record_count: usize,
) -> Option<NextPage> {
    let cursor = read_field(exam, topic, reply, &shapes::NEXT_CURSOR);
    if let Some(cursor) = cursor.filter(|cursor| *cursor != "") {
        return Some(NextPage::Cursor(json::plain_text(cursor)));
    }

    // A cursor field that is there but empty marks the last page.
    let mut cursor_pointers = exam.dialect().paging.next.iter();
    if cursor_pointers.any(|pointer| reply.pointer(pointer).is_some()) {
        return None;
    }

    let total = read_field(exam, topic, reply, &shapes::LIST_TOTAL).and_then(Value::as_u64);
    let has_more = match total {
        Some(total) => total > record_count as u64,
        None => record_count == SAMPLE_SIZE,
    };
    has_more.then_some(NextPage::Offset(record_count))
}

fn read_field<'r>(
    exam: &mut Examination,
    topic: &str,
    reply: &'r Value,
    field: &Expected,
) -> Option<&'r Value> {
    let pointer = exam.check_field(topic, slice::from_ref(reply), field)?;
    reply.pointer(&pointer)
}

fn report_repeated_page(exam: &mut Examination, topic: &str, reply: &Value, next_page: &NextPage) {
    let entry = match next_page {
        NextPage::Cursor(_) => "cursor_param",
        NextPage::Offset(_) => {
            // An offset was tried only because no cursor was found. The cursor may have an unusual
            // name, so list the fields that could be it.
            let cursor = Expected {
                is_required: true,
                ..shapes::NEXT_CURSOR
            };
            exam.check_field(topic, slice::from_ref(reply), &cursor);
            "offset_param"
        }
    };

    exam.miss_ignored_parameter(topic, "The second page repeats the first.", entry);
}

/// Asks the list at `path` for a status that `record` does not have. If the record is still listed,
/// the agent ignores the filter.
pub async fn check_status_filter(
    exam: &mut Examination<'_>,
    topic: &str,
    path: &str,
    record: &Value,
    status_pointer: Option<&str>,
    statuses: &[String],
) {
    let status = status_pointer.and_then(|pointer| record.pointer(pointer));
    let Some(status) = status.and_then(Value::as_str) else {
        return;
    };
    let Some(other_status) = statuses
        .iter()
        .rfind(|other| !other.eq_ignore_ascii_case(status))
    else {
        return;
    };

    let paging = &exam.dialect().paging;
    let call = Call::get(path)
        .param(&paging.status_param, other_status)
        .param(&paging.limit_param, SAMPLE_SIZE);

    match exam.http.json(&call).await {
        Ok(reply) if contains_record(&reply, record) => {
            let symptom = "The agent ignores the filter by status.";
            exam.miss_ignored_parameter(topic, symptom, "status_param");
        }
        Ok(_) => {}
        Err(_) => {
            let finding = format!(
                "The agent refused to filter by the status \"{other_status}\". Check \
                 case_statuses and job_statuses in the dialect."
            );
            exam.note(topic, finding);
        }
    }
}

/// Whether the record appears anywhere in the reply, at any depth.
pub fn contains_record(reply: &Value, record: &Value) -> bool {
    reply.to_string().contains(&record.to_string())
}

/// Reads a listed record again by itself, as the detail pane does. Its id is appended to `route`.
pub async fn read_detail(
    exam: &mut Examination<'_>,
    topic: &str,
    route: &[&str],
    record: Option<&Value>,
    id_pointer: Option<&str>,
) -> Option<Value> {
    let id = json::plain_text(record?.pointer(id_pointer?)?);
    let mut reply = fetch_by_id(exam.http, route, &id).await;

    // The original message would quote the path, and a finding must not hold the id.
    if let Err(error) = &mut reply
        && error.kind == ErrorKind::Failed
    {
        error.message = "the reply is not JSON, or the id cannot be used in an address".to_owned();
    }
    exam.require(topic, reply)
}

async fn fetch_by_id(http: &Http, route: &[&str], id: &str) -> Result<Value> {
    let segments = [route, &[id]].concat();
    let call = Call::get(address::path(&segments)?);

    http.json(&call).await
}
