//! What `command`, `views act` and `llm-binding` share: finding an action, reading its input from
//! the arguments, and sending it.

use super::{
    arguments::{Assignment, FieldOptions},
    ask, outbox, output,
};
use crate::{
    clients::eacp::Agent,
    error::{Error, Result},
    form::Form,
    json::Path,
    model::view::OfferedAction,
    text,
    workflows::{
        Services, WriteResult,
        work::{self, ActionParameters, AgentAction, AgentWrite},
    },
};

/// Finds an action by its name. `noun` is what the error calls it: "command" or "action".
pub fn find<'a>(offered: &'a [OfferedAction], name: &str, noun: &str) -> Result<&'a OfferedAction> {
    if let Some(action) = offered.iter().find(|action| action.name == name) {
        return Ok(action);
    }

    let names: Vec<&str> = offered.iter().map(|action| action.name.as_str()).collect();
    let hint = if names.is_empty() {
        "Offered: none".to_owned()
    } else {
        format!("Offered: {}", names.join(", "))
    };

    Err(Error::failed(format!("there is no {noun} named {name}")).with_hint(hint))
}

pub fn parameter_names(form: &Form) -> Vec<String> {
    form.rows().iter().map(|row| row.path.to_string()).collect()
}

/// Builds an action's input from `KEY=VALUE` arguments. The action's schema decides the type of
/// each value. A secret that is given as `-` is read without echo.
pub async fn read_input(
    action: &OfferedAction,
    assignments: &[Assignment],
) -> Result<ActionParameters> {
    let mut form = work::input_form(action);

    for assignment in assignments {
        let row = assignment.row(&form);
        if !assignment.is_json && !form.allows_path(&row.path) {
            return Err(unknown_parameter(action, &form, &row.path));
        }

        let value = if row.secret && assignment.text == "-" {
            let typed = ask::read_hidden(&format!("{}: ", row.path)).await?;
            text::trim_secret(&typed).to_owned()
        } else {
            assignment.text.clone()
        };

        form.assign(&row, assignment.widget(&row), &value)
            .map_err(|problem| Error::usage(problem).context(&row.path))?;
    }

    ActionParameters::from_form(&form)
}

fn unknown_parameter(action: &OfferedAction, form: &Form, path: &Path) -> Error {
    let accepted = if action.schema.is_some() {
        format!("It takes: {}", parameter_names(form).join(", "))
    } else {
        "The agent declares none for it".to_owned()
    };

    Error::usage(format!("{} has no parameter {path}", action.name)).with_hint(format!(
        "{accepted}. To send {path} anyway, write {path}:=JSON"
    ))
}

/// Sends the action to this instance of the agent. It first warns of any earlier write to the
/// same target whose outcome is not known.
pub async fn send(
    services: &Services,
    agent: &Agent,
    instance_id: String,
    action: AgentAction,
    reason: String,
    field_options: FieldOptions,
) -> Result<WriteResult> {
    outbox::warn_of_unsettled_writes(services, &agent.http.connection, &action.target()).await;

    let write = AgentWrite {
        instance_id,
        action,
        actor: services.config.actor.clone(),
        reason,
        draft: None,
        extra_fields: field_options.into_fields(),
    };
    let sending = work::send_write(&services.outbox, agent, write, &output::note);

    outbox::unless_stopped(sending).await
}
