//! Checks how a list is paged, and finds the parameters that the client cannot guess.
//!
//! A name counts only if the reply shows its effect: a page of the size that was asked for, or the
//! records that follow the first page.

use std::slice;

use super::{
    lists::{List, param},
    parameters::{Role, first_that_works},
};
use crate::{
    clients::eacp::TrialPage,
    json,
    model::list::{PAGE_SIZE, Query},
    workflows::doctor::{examination::Examination, expected::ValueType, samples},
};

/// The size of a trial page, if the list is longer than this.
const TRIAL_SIZE: usize = 10;
/// The most fields of a reply that are tried as a cursor of an unusual name.
const MAX_CURSOR_FIELDS: usize = 3;

/// One way to ask for the second page.
struct PagingMethod {
    parameter: (String, String),
    /// The general form of the entry that takes the parameter's name, such as `offset_param`.
    entry: &'static str,
    first_page: Option<i64>,
    /// Where the cursor is, if the client does not find it.
    cursor_pointer: Option<String>,
}

impl PagingMethod {
    fn new(entry: &'static str, name: &str, value: impl ToString) -> Self {
        Self {
            parameter: param(name, value),
            entry,
            first_page: None,
            cursor_pointer: None,
        }
    }
}

/// A first page, and what is known about the page after it.
struct FirstPage {
    query: Query,
    page: TrialPage,
    /// The record that must come next, if a longer page has shown it.
    following_id: Option<u64>,
}

impl FirstPage {
    /// `page` is what the client read when it asked for `size` records.
    fn new(exam: &Examination, list: &List, page: TrialPage, size: usize) -> Self {
        let mut query = Query::new();
        if page.ids.len() != list.first.ids.len() {
            query.push(param(&exam.dialect().params.of(page.resource).limit, size));
        }

        Self {
            query,
            following_id: list.first.ids.get(page.ids.len()).copied(),
            page,
        }
    }

    /// A list that grows at its head pushes a few records on to the second page.
    fn is_followed_by(&self, second: &TrialPage) -> bool {
        let repeats = second.ids.iter().filter(|id| self.page.ids.contains(id));
        let is_new = repeats.count() * 2 < second.ids.len();

        is_new && self.following_id.is_none_or(|id| second.ids.contains(&id))
    }
}

pub async fn check(exam: &mut Examination<'_>, list: &List<'_>) {
    let is_size_obeyed = check_page_size(exam, list).await;

    // With small pages, even a short list has a second page.
    if is_size_obeyed && list.first.ids.len() > TRIAL_SIZE {
        check_second_page(exam, list, TRIAL_SIZE).await;
    } else {
        check_second_page(exam, list, PAGE_SIZE).await;
    }
}

/// Returns whether the agent obeys the page size that the client sends. If not, looks for a name
/// that it does obey. A list of one record cannot show either.
pub async fn check_page_size(exam: &mut Examination<'_>, list: &List<'_>) -> bool {
    let resource = list.first.resource;
    let configured = &exam.dialect().params.of(resource).limit;
    let size = TRIAL_SIZE.min(list.first.ids.len().saturating_sub(1));
    if configured.is_empty() || size == 0 {
        return false;
    }

    // An offset of the same number may also leave that many records, but not the first ones.
    let head = &list.first.ids[..size];
    let is_obeyed = |name: String| async move {
        let page = list.ask(vec![param(&name, size)]).await.ok()?;
        let is_head = page.ids.iter().any(|id| head.contains(id));

        (page.ids.len() == size && is_head).then_some(name)
    };
    if is_obeyed(configured.clone()).await.is_some() {
        return true;
    }

    if let Some(name) = first_that_works(Role::PageSize.names(exam, list), is_obeyed).await {
        let finding = format!("The agent takes the size of a page as {name}, not {configured}.");
        exam.note(&list.topic, finding);
        exam.advice.suggest(&resource.entry("limit_param"), name);
    }
    false
}

async fn check_second_page(exam: &mut Examination<'_>, list: &List<'_>, page_size: usize) {
    let Ok(Some(paging)) = list.agent.try_paging(&list.kind, page_size).await else {
        return;
    };
    let first = FirstPage::new(exam, list, paging.first, page_size);

    if !paging.may_continue && first.following_id.is_none() {
        return;
    }
    if let Some(second) = &paging.second
        && first.is_followed_by(second)
    {
        exam.paged_lists.push(list.first.resource);
        return;
    }

    let methods = methods_to_try(exam, list, &first).await;
    let first = &first;
    let leads_on = |method: PagingMethod| async move {
        let query = [&first.query[..], slice::from_ref(&method.parameter)].concat();
        let second = list.ask(query).await.ok()?;

        first.is_followed_by(&second).then_some(method)
    };

    match first_that_works(methods, leads_on).await {
        Some(method) => suggest(exam, list, method),
        None => report_if_cut_off(exam, list).await,
    }
}

async fn methods_to_try(
    exam: &Examination<'_>,
    list: &List<'_>,
    first: &FirstPage,
) -> Vec<PagingMethod> {
    let mut methods = Vec::new();

    match &first.page.next_cursor {
        Some(cursor) => {
            let names = Role::Cursor.names(exam, list);
            for name in names {
                methods.push(PagingMethod::new("cursor_param", &name, cursor));
            }
        }
        None => methods.extend(methods_with_unusual_cursor(list, first).await),
    }

    // If pages are numbered from 1, the first of these repeats the first page.
    for name in Role::PageNumber.names(exam, list) {
        for first_page in [0, 1] {
            methods.push(PagingMethod {
                first_page: Some(first_page),
                ..PagingMethod::new("page_param", &name, first_page + 1)
            });
        }
    }

    let offset = first.page.ids.len();
    for name in Role::Offset.names(exam, list) {
        methods.push(PagingMethod::new("offset_param", &name, offset));
    }
    methods
}

/// Tries the reply's strings as cursors, each under its own name and as `cursor`.
async fn methods_with_unusual_cursor(list: &List<'_>, first: &FirstPage) -> Vec<PagingMethod> {
    let reply = list.agent.list_reply(&list.kind, first.query.clone()).await;
    let reply = reply.unwrap_or_default();
    let pointers = samples::pointers_of_type(slice::from_ref(&reply), ValueType::Text);
    let mut methods = Vec::new();

    for pointer in pointers.iter().take(MAX_CURSOR_FIELDS) {
        let key = pointer.rsplit('/').next().unwrap_or_default();
        let cursor = reply.pointer(pointer).map(json::plain_text);

        for name in [key, "cursor"] {
            methods.push(PagingMethod {
                cursor_pointer: Some(pointer.clone()),
                ..PagingMethod::new("cursor_param", name, cursor.clone().unwrap_or_default())
            });
        }
    }
    methods
}

fn suggest(exam: &mut Examination, list: &List, method: PagingMethod) {
    let resource = list.first.resource;
    let (name, _) = method.parameter;

    let finding = format!("The console does not reach the second page, which {name} asks for.");
    exam.miss(&list.topic, finding);
    exam.advice.suggest(&resource.entry(method.entry), name);

    if let Some(number) = method.first_page {
        exam.advice.suggest(&resource.entry("first_page"), number);
    }
    if let Some(pointer) = method.cursor_pointer {
        let known = exam.dialect().paging.next.iter().map(str::to_owned);
        exam.advice.keep_pointers("list_next", known.collect());
        exam.advice.suggest_pointer("list_next", pointer);
    }
}

/// A list that cannot be paged is a fault only if it does not fit on one page.
async fn report_if_cut_off(exam: &mut Examination<'_>, list: &List<'_>) {
    let Ok(Some(paging)) = list.agent.try_paging(&list.kind, PAGE_SIZE).await else {
        return;
    };
    let has_ended = paging.second.is_some_and(|page| page.ids.is_empty());
    if !paging.must_continue || has_ended {
        return;
    }

    let page = paging.first;
    let entry = match page.next_cursor {
        Some(_) => "cursor_param",
        None => "offset_param",
    };
    let symptom = "None of the usual parameters brings the second page.";
    exam.miss_ignored_parameter(&list.topic, symptom, &page.resource.entry(entry));
}
