//! Prints an agent's settings, their schema and their history.

use jiff::tz::TimeZone;
use serde_json::json;

use crate::{
    cli::output::{self, Output},
    clients::AgentBackend,
    error::{Error, Result},
    form::{parse, secrets},
    json,
    model::settings::LoadedSettings,
    widgets::document,
    workflows::settings::{self, HistoryRow, Timeline},
};

/// Prints the settings, with secrets masked.
pub fn values(loaded: &LoadedSettings, output: &mut Output) -> Result<()> {
    let values = secrets::masked(&loaded.schema, &loaded.values);
    if parse::has_rounded_integer(&values) {
        output::note("warning: an integer beyond 64 bits is shown rounded. It is never sent back.");
    }

    if output.json {
        let record = json!({"version": loaded.version, "values": values});
        return output.record(&record.to_string());
    }

    if let Some(version) = &loaded.version {
        let mut note = format!("Version {}", json::plain_text(version));
        if let Some(assistant) = &loaded.profile_name {
            note += &format!(" of assistant {assistant}");
        }
        output::note(note);
    }

    let fields = json::leaves(&values)
        .into_iter()
        .map(|(path, value)| (path.to_string(), value.to_string()));
    output.lines(&document::labelled(fields))
}

pub fn schema(
    agent: &dyn AgentBackend,
    loaded: &LoadedSettings,
    output: &mut Output,
) -> Result<()> {
    if loaded.schema.is_inferred() {
        let message = format!("{} has no schema for its settings", agent.name());
        return Err(Error::failed(message));
    }

    output.document(loaded.schema.root())
}

/// Prints the whole history. If the paging gets stuck, what was read is printed before the error.
pub async fn history(
    agent: &dyn AgentBackend,
    loaded: &LoadedSettings,
    output: &mut Output,
) -> Result<()> {
    let mut pager = settings::history_pager(&loaded.instance_id);
    let mut timeline = Timeline::new(loaded);
    let mut entries = Vec::new();

    while pager.has_more() {
        let page = settings::load_history_page(agent, &loaded.schema, pager).await?;
        pager = page.pager;

        if output.json {
            for entry in &page.entries {
                output.record(&entry.to_string())?;
            }
        } else {
            timeline.extend(&page.unmasked_entries, agent.dialect());
            entries.extend(page.entries);
        }
    }

    if !output.json {
        let zone = TimeZone::system();
        let mut rows = Vec::new();

        for (index, entry) in entries.iter().enumerate() {
            let fields = timeline.masked_changes_at(index);
            let row = HistoryRow::new(entry, fields.as_deref(), agent.dialect(), &zone);
            rows.push(row.into_cells());
        }
        output.table(["VERSION", "WHEN", "WHO", "WHY", "WHAT"], &rows)?;
    }

    match pager.why_incomplete {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
