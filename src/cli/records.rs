//! What the commands for jobs, the ledger and views share: printing every page, filling a form, and sending.

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{
    arguments::Assignment,
    outbox as outbox_command,
    output::{self, Output},
};
use crate::{
    clients::{AgentBackend, eacp::Agent},
    error::{Error, Result},
    model::{
        list::{ListKind, Pager},
        view::{OfferedAction, ViewColumn},
    },
    widgets::document,
    workflows::{
        Services, WriteResult, records,
        work::{self, ActionParameters, AgentAction, AgentWrite},
    },
};

/// A page at a time, so that a long list costs no memory. With no `columns`, the first page suggests them.
pub async fn print_all(
    agent: &dyn AgentBackend,
    list: ListKind,
    mut columns: Vec<ViewColumn>,
    output: &mut Output,
) -> Result<()> {
    let mut pager = Pager::new(list);
    let (zone, mut widths, mut count) = (TimeZone::system(), Vec::new(), 0);
    while pager.has_more() {
        let page = records::next(agent, &mut pager).await?;
        if output.json {
            page.iter()
                .try_for_each(|record| output.record(&record.raw))?;
        } else if !page.is_empty() {
            if let Some(mismatch) = records::mismatch(
                &columns,
                page.iter().map(|record| &record.json),
                agent.dialect(),
            )
            .filter(|_| count == 0)
            {
                output::note(format!("warning: {mismatch}"));
                columns.clear();
            }
            if columns.is_empty() {
                columns = records::inferred_columns(&page, agent.dialect());
            }
            let titles = (count == 0).then(|| {
                columns
                    .iter()
                    .map(|column| column.title.to_uppercase())
                    .collect()
            });
            let rows = page.iter().map(|record| {
                columns
                    .iter()
                    .map(|column| records::cell(&record.json, column, agent.dialect(), &zone))
                    .collect()
            });
            output.rows(
                &titles.into_iter().chain(rows).collect::<Vec<_>>(),
                &mut widths,
            )?;
        }
        count += page.len();
        output.flush()?;
    }
    if count == 0 && !output.json && pager.stuck.is_none() {
        output::note("There are no such records.");
    }
    pager.stuck.map_or(Ok(()), Err)
}

pub fn print_one(record: &Value, output: &mut Output) -> Result<()> {
    if output.json {
        output.record(&record.to_string())
    } else {
        output.lines(&document::fields(record))
    }
}

pub fn find_offer<'a>(
    offers: &'a [OfferedAction],
    name: &str,
    what: &str,
) -> Result<&'a OfferedAction> {
    offers
        .iter()
        .find(|offer| offer.name == name)
        .ok_or_else(|| {
            let names: Vec<_> = offers.iter().map(|offer| offer.name.as_str()).collect();
            Error::failed(format!("there is no {what} named {name}")).with_hint(format!(
                "Offered: {}",
                if names.is_empty() {
                    "none".to_owned()
                } else {
                    names.join(", ")
                }
            ))
        })
}

/// The schema decides each value's type. A secret is given as `-`, and read without echo.
pub async fn input(offer: &OfferedAction, assignments: &[Assignment]) -> Result<ActionParameters> {
    let mut form = work::form(offer);
    for assignment in assignments {
        let row = assignment.row(&form);
        if !assignment.is_json && !form.has_place_for(&row.path) {
            let names: Vec<_> = form.rows().iter().map(|row| row.path.to_string()).collect();
            let known = if offer.schema.is_some() {
                format!("It takes: {}", names.join(", "))
            } else {
                "It declares none".to_owned()
            };
            return Err(
                Error::usage(format!("{} has no parameter {}", offer.name, row.path)).with_hint(
                    format!("{known}. To send it anyway, write {}:=JSON", row.path),
                ),
            );
        }
        let text = match assignment.text.as_str() {
            "-" if row.secret => {
                crate::text::secret(&super::login::read_hidden(&format!("{}: ", row.path)).await?)
                    .to_owned()
            }
            text => text.to_owned(),
        };
        form.assign(&row, assignment.widget(&row), &text)
            .map_err(|fault| Error::usage(fault).context(&row.path))?;
    }
    ActionParameters::of(&form)
}

pub async fn send(
    services: &Services,
    agent: &Agent,
    instance_id: String,
    act: AgentAction,
    reason: String,
) -> Result<WriteResult> {
    outbox_command::warn_of_open_writes(services, &agent.http.connection, &act.target()).await;
    let order = AgentWrite {
        instance_id,
        action: act,
        actor: services.config.actor.clone(),
        reason,
        draft: None,
    };
    outbox_command::unless_stopped(work::apply(&services.outbox, agent, order, &output::note)).await
}
