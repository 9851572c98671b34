//! `views …`

use clap::{Args, Subcommand};
use serde_json::Value;

use super::{
    arguments::{self, Assignment},
    download::Destination,
    one_agent,
    output::{self, Output},
    records as shared,
};
use crate::{
    clients::eacp::{Agent, work::export_call},
    error::{Error, ErrorKind, Result},
    json,
    model::{
        agent::Feature,
        list::{Export, ListKind},
        view::View,
    },
    outbox,
    workflows::{
        Services, TargetState,
        work::{self, AgentAction},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// List the views that the agent declares
    List,
    /// Print a view's records, from every page
    Data(Selection),
    /// Show one record
    Show { id: String, record: String },
    /// Download a view as a file
    Export {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        destination: Destination,
    },
    /// Run one of a view's actions on a record
    Act(Press),
}

#[derive(Args)]
pub struct Selection {
    id: String,
    /// Repeat it for several values, where the filter takes them
    #[arg(long, value_name = "KEY=VALUE", value_parser = arguments::pair)]
    filter: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Press {
    id: String,
    action: String,
    /// The action's input. The schema decides each type; a secret given as - is asked for
    #[arg(value_name = "KEY=VALUE")]
    input: Vec<Assignment>,
    /// The record's id
    #[arg(long)]
    record: String,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    reason: String,
    /// The version of the record that you read [default: its present one, if it has one]
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    expected_version: Option<Value>,
}

fn find<'a>(views: &'a [View], id: &str) -> Result<&'a View> {
    let known = || {
        views
            .iter()
            .map(|view| view.id.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    views
        .iter()
        .find(|view| view.id == id)
        .ok_or_else(|| {
            Error::failed(format!("there is no view {id}"))
                .with_hint(format!("Declared: {}", known()))
        })?
        .usable()
}

impl Selection {
    /// An agent ignores a filter that it does not know, and the whole list would then pass for the filtered one.
    fn check<'a>(&self, views: &'a [View]) -> Result<&'a View> {
        let view = find(views, &self.id)?;
        for (key, value) in &self.filter {
            let filter = view
                .filters
                .iter()
                .find(|filter| filter.key == *key)
                .ok_or_else(|| {
                    let known: Vec<_> = view
                        .filters
                        .iter()
                        .map(|filter| filter.key.as_str())
                        .collect();
                    Error::usage(format!("{} has no filter {key}", view.id))
                        .with_hint(format!("Declared: {}", known.join(", ")))
                })?;
            let options: Vec<_> = filter
                .options
                .iter()
                .map(|(value, _)| value.as_str())
                .collect();
            if !options.is_empty() && !options.contains(&value.as_str()) {
                return Err(Error::usage(format!(
                    "the filter {key} takes one of {}",
                    options.join(", ")
                )));
            }
            if !filter.is_multiple
                && self.filter.iter().filter(|(other, _)| other == key).count() > 1
            {
                return Err(Error::usage(format!("the filter {key} takes one value")));
            }
        }
        Ok(view)
    }
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Views)?;
        let manifest = agent.manifest().await?;
        let views = agent.views(&manifest).await?;
        match self {
            Self::List => list(&views, output),
            Self::Data(selection) => {
                let view = selection.check(&views)?;
                let list = ListKind::View {
                    id: view.id.clone(),
                    filters: selection.filter,
                };
                shared::print_all(agent, list, view.columns.clone(), output).await
            }
            Self::Show { id, record } => shared::print_one(
                &work::record(agent, &find(&views, &id)?.id, &record)
                    .await?
                    .json,
                output,
            ),
            Self::Export {
                selection,
                destination,
            } => match selection.check(&views)? {
                view if view.has_export => {
                    let export = Export::View {
                        id: view.id.clone(),
                        filters: selection.filter,
                    };
                    destination
                        .receive(&agent.http, export_call(&export)?, output)
                        .await
                }
                view => Err(Error::failed(format!("{} declares no export", view.id))
                    .with_hint("`views data --json` prints its records")),
            },
            Self::Act(press) => {
                press
                    .run(services, agent, manifest.instance_id(), &views, output)
                    .await
            }
        }
    }
}

fn list(views: &[View], output: &mut Output) -> Result<()> {
    views
        .iter()
        .filter_map(|view| view.usable().err())
        .for_each(|fault| output::note(format!("warning: {fault}")));
    if output.json {
        return views
            .iter()
            .try_for_each(|view| output.record(&view.json.to_string()));
    }
    let row = |view: &View| {
        let filters: Vec<_> = view
            .filters
            .iter()
            .map(|filter| filter.key.as_str())
            .collect();
        let actions: Vec<_> = view
            .actions
            .iter()
            .map(|action| action.name.as_str())
            .collect();
        [
            view.id.clone(),
            view.title.clone(),
            filters.join(" "),
            actions.join(" "),
            if view.has_export { "yes" } else { "" }.to_owned(),
        ]
    };
    output.table(
        ["ID", "TITLE", "FILTERS", "ACTIONS", "EXPORT"],
        &views.iter().map(row).collect::<Vec<_>>(),
    )
}

impl Press {
    async fn run(
        self,
        services: &Services,
        agent: &Agent,
        instance_id: String,
        views: &[View],
        output: &mut Output,
    ) -> Result<()> {
        outbox::writable(&agent.http.connection)?;
        let (view, dialect) = (find(views, &self.id)?, agent.dialect());
        let input = shared::input(
            shared::find_offer(&view.actions, &self.action, "action")?,
            &self.input,
        )
        .await?;
        let read = work::record(agent, &view.id, &self.record)
            .await
            .map_err(|error| error.context("not sent"))?;
        // The id and the version go back in the types in which they came.
        let record = dialect
            .records
            .id
            .find(&read.json)
            .filter(|id| json::plain(id) == self.record)
            .cloned()
            .unwrap_or(self.record.into());
        let version = match (
            dialect.records.version.find(&read.json),
            self.expected_version,
        ) {
            (Some(present), Some(expected)) if json::plain(present) != json::plain(&expected) => {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    format!("version conflict: the record is at version {present}"),
                )
                .with_hint("Nothing was written"));
            }
            (present, expected) => present.cloned().or(expected),
        };
        let act = AgentAction::OnRecord {
            view: view.id.clone(),
            action: self.action,
            record,
            version,
            input,
        };
        let done = format!(
            "Done: {} of {} on {}.",
            act.name(),
            act.target(),
            agent.name()
        );
        let report = shared::send(services, agent, instance_id, act, self.reason).await?;
        match (report.outcome.result()?, report.target_state) {
            (_, Some(Ok(TargetState::Record(now)))) if output.json => output.record(&now.raw),
            (reply, _) if output.json => {
                output.record(&crate::workflows::records::masked(reply).to_string())
            }
            _ => output.line(&done),
        }
    }
}
