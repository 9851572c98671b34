//! The `views` command: lists an agent's views, prints and exports their records, and runs their
//! actions.

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::Value;

use super::{
    actions,
    arguments::{self, Assignment},
    download::Destination,
    one_agent,
    output::{self, Output},
    records::{print_list, print_record},
};
use crate::{
    app::write_description::WriteDescription,
    clients::eacp::{Agent, work::export_call},
    config::Dialect,
    error::{Error, ErrorKind, Result},
    json,
    model::{
        agent::Feature,
        list::{Export, ListKind},
        view::{View, ViewFilter},
    },
    outbox,
    workflows::{
        Services, TargetState,
        aftermath::Aftermath,
        records::{self, Record},
        work::{self, AgentAction},
    },
};

/// The subcommands of `views`.
#[derive(Subcommand)]
pub enum Command {
    /// List the views that the agent declares
    List,
    /// Print all of a view's records
    Data(FilteredView),
    /// Show one record
    Show {
        /// The view's id
        id: String,
        /// The record's id
        record: String,
    },
    /// Download a view as a file
    Export {
        #[command(flatten)]
        view: FilteredView,
        #[command(flatten)]
        destination: Destination,
    },
    /// Run one of a view's actions on a record
    Act(ActArguments),
}

/// The arguments that name a view and set its filters.
#[derive(Args)]
pub struct FilteredView {
    /// The view's id
    id: String,
    /// Set one of the view's filters. Repeat it if the filter takes several values
    #[arg(long, value_name = "KEY=VALUE", value_parser = arguments::key_value)]
    filter: Vec<(String, String)>,
}

/// The arguments of `views act`.
#[derive(Args)]
pub struct ActArguments {
    /// The view's id
    id: String,
    /// The action's name, as `views list` prints it
    action: String,
    /// The action's input. Give a secret as - to be asked for it
    #[arg(value_name = "KEY=VALUE")]
    input: Vec<Assignment>,
    /// The record's id
    #[arg(long)]
    record: String,
    /// Your reason, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    reason: String,
    /// The version of the record that you read [default: its current version, if it has one]
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    expected_version: Option<Value>,
    #[command(flatten)]
    field_options: arguments::FieldOptions,
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Views)?;
        let manifest = agent.manifest().await?;
        let views = agent.views(&manifest).await?;

        match self {
            Self::List => print_views(&views, output),
            Self::Data(view) => view.print(agent, &views, output).await,
            Self::Show { id, record } => {
                let view = find_view(&views, &id)?;
                let record = work::read_record(agent, &view.id, &record).await?;
                print_record(&record.json, output)
            }
            Self::Export { view, destination } => {
                let call = export_call(&view.into_export(&views)?)?;
                destination.download(&agent.http, call, output).await
            }
            Self::Act(arguments) => {
                let instance_id = manifest.instance_id();
                arguments
                    .run(services, agent, instance_id, &views, output)
                    .await
            }
        }
    }
}

/// Fails if there is no such view, or if it is malformed.
fn find_view<'a>(views: &'a [View], id: &str) -> Result<&'a View> {
    if let Some(view) = views.iter().find(|view| view.id == id) {
        return view.usable();
    }

    let ids: Vec<&str> = views.iter().map(|view| view.id.as_str()).collect();
    let hint = format!("Declared: {}", ids.join(", "));

    Err(Error::failed(format!("there is no view {id}")).with_hint(hint))
}

fn print_views(views: &[View], output: &mut Output) -> Result<()> {
    for view in views {
        if let Err(error) = view.usable() {
            output::note(format!("warning: {error}"));
        }
    }

    if output.json {
        for view in views {
            output.record(&view.json.to_string())?;
        }
        return Ok(());
    }

    let rows: Vec<_> = views.iter().map(view_row).collect();
    output.table(["ID", "TITLE", "FILTERS", "ACTIONS", "EXPORT"], &rows)
}

fn view_row(view: &View) -> [String; 5] {
    let action_names: Vec<&str> = view
        .actions
        .iter()
        .map(|action| action.name.as_str())
        .collect();
    let export = if view.has_export { "yes" } else { "" };

    [
        view.id.clone(),
        view.title.clone(),
        filter_keys(view).join(" "),
        action_names.join(" "),
        export.to_owned(),
    ]
}

fn filter_keys(view: &View) -> Vec<&str> {
    view.filters
        .iter()
        .map(|filter| filter.key.as_str())
        .collect()
}

impl FilteredView {
    async fn print(self, agent: &Agent, views: &[View], output: &mut Output) -> Result<()> {
        let view = self.find_and_check(views)?;
        let list = ListKind::View {
            id: self.id,
            filters: self.filter,
        };

        print_list(agent, list, view.columns.clone(), output).await
    }

    fn into_export(self, views: &[View]) -> Result<Export> {
        let view = self.find_and_check(views)?;
        if !view.has_export {
            let error = Error::failed(format!("{} declares no export", view.id));
            return Err(error.with_hint("`views data --json` prints its records"));
        }

        Ok(Export::View {
            id: self.id,
            filters: self.filter,
        })
    }

    /// Finds the view, and checks the filters against its declaration. An agent ignores a filter
    /// that it does not know, so the whole list could be mistaken for the filtered one.
    fn find_and_check<'a>(&self, views: &'a [View]) -> Result<&'a View> {
        let view = find_view(views, &self.id)?;

        for (key, value) in &self.filter {
            let filter = find_filter(view, key)?;
            check_option(filter, value)?;

            let times_given = self.filter.iter().filter(|(other, _)| other == key).count();
            if times_given > 1 && !filter.is_multiple {
                return Err(Error::usage(format!("the filter {key} takes one value")));
            }
        }

        Ok(view)
    }
}

fn find_filter<'a>(view: &'a View, key: &str) -> Result<&'a ViewFilter> {
    if let Some(filter) = view.filters.iter().find(|filter| filter.key == key) {
        return Ok(filter);
    }

    let hint = format!("Declared: {}", filter_keys(view).join(", "));
    Err(Error::usage(format!("{} has no filter {key}", view.id)).with_hint(hint))
}

/// Fails if the filter has options, and the value is not one of them.
fn check_option(filter: &ViewFilter, value: &str) -> Result<()> {
    let allowed: Vec<&str> = filter
        .options
        .iter()
        .map(|option| option.value.as_str())
        .collect();
    if allowed.is_empty() || allowed.contains(&value) {
        return Ok(());
    }

    let message = format!(
        "the filter {} takes one of {}",
        filter.key,
        allowed.join(", ")
    );
    Err(Error::usage(message))
}

impl ActArguments {
    async fn run(
        self,
        services: &Services,
        agent: &Agent,
        instance_id: String,
        views: &[View],
        output: &mut Output,
    ) -> Result<()> {
        outbox::require_writable(&agent.http.connection)?;

        let (action, before) = self.prepare(agent, views).await?;
        let description = WriteDescription::of_action(action.name(), &action.target());

        let result = actions::send(
            services,
            agent,
            instance_id,
            action,
            self.reason,
            self.field_options,
        )
        .await?;
        let reply = result.outcome.result()?;

        if !output.json {
            output.line(&format!("{} ({}).", description.done(), agent.name()))?;
        } else if let Some(Ok(TargetState::Record(record))) = &result.target_state {
            output.record(&record.raw)?;
        } else {
            output.record(&records::masked(reply).to_string())?;
        }
        output.flush()?;

        let aftermath = Aftermath::of(&result, Some(&before.json));
        if let Some(sentences) = aftermath.sentences() {
            output::note(sentences);
        }
        if aftermath.is_unchanged() {
            output::note(format!(
                "If the record should have changed, the agent may expect its id under another key. \
                 Set action_record_key, and perhaps action_record_as_list, under [agents.{}.dialect].",
                agent.name()
            ));
        }
        Ok(())
    }

    /// Checks the arguments against the view's declaration and against the record as it is now.
    /// Returns the action, and that record.
    async fn prepare(&self, agent: &Agent, views: &[View]) -> Result<(AgentAction, Arc<Record>)> {
        let view = find_view(views, &self.id)?;
        let action = actions::find(&view.actions, &self.action, "action")?;
        let input = actions::read_input(action, &self.input).await?;

        let record = work::read_record(agent, &view.id, &self.record)
            .await
            .map_err(|error| error.context("not sent"))?;

        let action = AgentAction::OnRecord {
            view: view.id.clone(),
            action: action.name.clone(),
            record_id: self.id_to_send(&record, agent.dialect()),
            version: self.version_to_send(&record, agent.dialect())?,
            input,
        };
        Ok((action, record))
    }

    /// The id that the operator gave, in the JSON type that the agent uses for it.
    fn id_to_send(&self, record: &Record, dialect: &Dialect) -> Value {
        match dialect.records.id.find(&record.json) {
            Some(id) if json::plain_text(id) == self.record => id.clone(),
            _ => Value::from(self.record.as_str()),
        }
    }

    /// The record's version, in the JSON type that the agent uses for it. Fails if the operator
    /// expects another version.
    fn version_to_send(&self, record: &Record, dialect: &Dialect) -> Result<Option<Value>> {
        let Some(current) = dialect.records.version.find(&record.json) else {
            return Ok(self.expected_version.clone());
        };

        if let Some(expected) = &self.expected_version
            && json::plain_text(expected) != json::plain_text(current)
        {
            let message = format!("version conflict: the record is at version {current}");
            return Err(Error::new(ErrorKind::Conflict, message).with_hint("Nothing was written"));
        }

        Ok(Some(current.clone()))
    }
}
