//! `cases list` and `cases show`.

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::{Timestamp, tz::TimeZone};

use super::{
    is_eacp,
    selection::{Selection, print_counts},
};
use crate::{
    cli::{
        all_agents,
        output::{self, Output},
        report_failures,
    },
    clients::{AgentBackend, langgraph},
    error::{Error, Result},
    json,
    model::case::{ActionKind, Case, Section, SectionBody},
    text, time,
    widgets::{Line, document},
    workflows::Services,
};

/// A case, and the name of the agent that has it.
struct ListedCase<'a> {
    agent: &'a str,
    case: Arc<Case>,
}

pub async fn list(
    services: &Services,
    status: Option<&str>,
    selection: &Selection,
    output: &mut Output,
) -> Result<()> {
    let agents = all_agents(services).await?;
    let has_several_agents = agents.len() > 1;
    let listings = join_all(agents.iter().map(|agent| agent.cases(status))).await;

    let mut cases = Vec::new();
    let mut failures = Vec::new();
    for (agent, listing) in agents.iter().zip(listings) {
        match listing {
            Ok(listing) => {
                failures.extend(listing.incomplete.map(|error| error.context(agent.name())));
                cases.extend(listing.cases.into_iter().map(|case| ListedCase {
                    agent: agent.name(),
                    case,
                }));
            }
            Err(error) if error.is_not_offered() && has_several_agents => {}
            Err(error) => failures.push(error.context(agent.name())),
        }
    }
    cases.sort_by_key(|listed| listed.case.created.unwrap_or(Timestamp::MAX));

    let has_any_case = !cases.is_empty();
    selection.point_out_unknown_fields(&with_agent_names(&cases));
    cases.retain(|listed| selection.includes(&listed.case, listed.agent));

    if let Some(field) = &selection.count_by
        && !cases.is_empty()
    {
        print_counts(field, &with_agent_names(&cases), output)?;
    } else if output.json {
        print_records(&cases, has_several_agents, output)?;
    } else if !cases.is_empty() {
        print_table(&cases, has_several_agents, output)?;
    } else if has_any_case {
        output::note("No case matches the filter.");
    } else if failures.is_empty() {
        output::note(empty_list_note(status));
    }
    output.flush()?;

    if has_any_case && !failures.is_empty() {
        output::note("This list is incomplete.");
    }
    report_failures(failures)
}

fn with_agent_names<'a>(cases: &'a [ListedCase]) -> Vec<(&'a Case, &'a str)> {
    cases
        .iter()
        .map(|listed| (&*listed.case, listed.agent))
        .collect()
}

/// An agent may answer a status that it does not know with an empty list, so that is not "none".
fn empty_list_note(status: Option<&str>) -> String {
    match status {
        Some(status) => {
            format!("No case is listed as \"{status}\". An agent may use another word.")
        }
        None => "There are no such cases.".to_owned(),
    }
}

/// Two agents may use one id, so with several agents each record says whose it is.
fn print_records(cases: &[ListedCase], names_agent: bool, output: &mut Output) -> Result<()> {
    for ListedCase { agent, case } in cases {
        if names_agent {
            output.record_from(agent, &case.raw)?;
        } else {
            output.record(&case.raw)?;
        }
    }
    Ok(())
}

fn print_table(cases: &[ListedCase], names_agent: bool, output: &mut Output) -> Result<()> {
    const AGENT_COLUMN: usize = 1;

    let mut rows = vec![
        ["ID", "AGENT", "VERSION", "AGE", "REASON CODE", "TITLE"]
            .map(str::to_owned)
            .to_vec(),
    ];
    for ListedCase { agent, case } in cases {
        let age = case
            .created
            .map(|created| time::age(created, Timestamp::now()))
            .unwrap_or_default();
        rows.push(vec![
            case.id.clone(),
            (*agent).to_owned(),
            case.version_text(),
            age,
            case.reason_code.clone(),
            case.title.clone(),
        ]);
    }
    if !names_agent {
        for row in &mut rows {
            row.remove(AGENT_COLUMN);
        }
    }

    // An id can be wider than a column is usually allowed to be, and would then push every row out
    // of line.
    let id_width = rows
        .iter()
        .map(|row| text::width(&row[0]))
        .max()
        .unwrap_or_default();
    output.rows(&rows, &mut vec![id_width])
}

/// Reads the case that has this id, or on LangGraph this short name.
pub async fn read_case(agent: &dyn AgentBackend, id: &str) -> Result<Case> {
    let id = if !is_eacp(agent) && langgraph::is_short_name(id) {
        langgraph::waiting_thread_named(agent, id).await?
    } else {
        id.to_owned()
    };

    // Nothing is being written, so a case that is not there is no conflict.
    match agent.case(&id).await {
        Err(error) if error.is_conflict() => Err(Error::failed(error.message)),
        other => other,
    }
}

pub async fn show(agent: &dyn AgentBackend, id: &str, output: &mut Output) -> Result<()> {
    let case = read_case(agent, id).await?;
    print_warning(&case);

    if output.json {
        output.record(&case.raw)
    } else if is_eacp(agent) {
        // The agent wrote this record for a person to read, so all of it is shown under the agent's
        // own names.
        output.lines(&document::fields(&case.json()))
    } else {
        output.lines(&detail(&case))
    }
}

pub fn print_warning(case: &Case) {
    if let Some(warning) = &case.detail.warning {
        output::note(format!("warning: {warning}."));
    }
}

fn detail(case: &Case) -> Vec<Line> {
    let mut lines = document::labelled(heading(case));

    for section in &case.detail.sections {
        lines.extend(section_lines(section));
    }

    let answer_schema = &case.json()["response_schema"];
    if answer_schema.is_object() {
        lines.extend([Line::default(), Line::plain("The answer's schema")]);
        lines.extend(indented(&document::fields(answer_schema)));
    }
    lines
}

/// The labelled values that come first: what the case is, and what a command needs in order to act
/// on it.
fn heading(case: &Case) -> Vec<(&str, String)> {
    // Editing a tool call is a form of `approve`, and has no command of its own.
    let kinds = case
        .actions
        .iter()
        .map(|action| action.kind)
        .filter(|kind| *kind != ActionKind::Correct);
    let commands: Vec<&str> = kinds.map(ActionKind::verb).collect();

    let version = case.version.as_ref().map(json::plain_text);
    let since = case
        .created
        .map(|at| time::date_and_clock(at, &TimeZone::system()));

    let mut rows = vec![
        ("title", case.title.clone()),
        ("id", case.id.clone()),
        ("version", version.unwrap_or_default()),
        ("status", case.status.clone().unwrap_or_default()),
        ("kind", case.reason_code.clone()),
        ("since", since.unwrap_or_default()),
    ];
    for (label, value) in &case.detail.facts {
        if rows.iter().all(|(shown, _)| shown != label) {
            rows.push((label, value.clone()));
        }
    }
    rows.push(("commands", commands.join(", ")));

    rows.retain(|(_, value)| !value.is_empty());
    rows
}

/// A section with nothing in it is left out, unless it is a tool call with no arguments. The body
/// is indented, so that nothing which the agent wrote can pass for a row of the heading.
fn section_lines(section: &Section) -> Vec<Line> {
    let body = match &section.body {
        SectionBody::Markdown(source) => source.lines().map(Line::plain).collect(),
        SectionBody::Fields(fields) => document::fields(fields),
        SectionBody::Rows(rows) => document::labelled(rows.iter().cloned()),
    };
    let is_titled_document =
        !section.title.is_empty() && matches!(section.body, SectionBody::Fields(_));
    if body.is_empty() && !is_titled_document {
        return Vec::new();
    }

    let mut lines = vec![Line::default()];
    if !section.title.is_empty() {
        lines.push(Line::plain(&section.title));
    }
    lines.extend(indented(&body));
    lines
}

fn indented(lines: &[Line]) -> Vec<Line> {
    let rows = lines
        .iter()
        .flat_map(|line| line.wrapped(output::UNLIMITED_WIDTH));

    rows.map(|row| Line::plain("  ").join(row)).collect()
}
