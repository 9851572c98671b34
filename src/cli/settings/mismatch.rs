//! The error for a save that the agent accepted but that went wrong, with the command that repairs
//! it.

use serde_json::Value;

use crate::{
    clients::AgentBackend,
    error::Error,
    form::secrets,
    json::{self, Change, Path},
    model::settings::LoadedSettings,
    text,
    workflows::settings::SaveMismatch,
};

/// `saved` holds the settings that were read back.
pub fn to_error(
    mismatch: &SaveMismatch,
    agent: &dyn AgentBackend,
    saved: &LoadedSettings,
) -> Error {
    let settings_command = settings_command(agent, saved);
    let repair_command = repair_command(&settings_command, &mismatch.repairs);

    if let Some(lost_update) = mismatch.describe_lost_update() {
        let hint = match repair_command {
            Some(command) => format!("To restore their change: {command}"),
            None => format!("See `{settings_command} history`"),
        };
        return Error::failed(format!("your change was saved, but {lost_update}")).with_hint(hint);
    }

    let differences: Vec<String> = mismatch.differences.iter().map(describe).collect();
    let differences = differences.join("; ");
    let hint = match repair_command {
        Some(command) => format!("To restore what was there: {command}"),
        None => "The settings are as they were before, so there is nothing to restore".to_owned(),
    };

    Error::failed(format!("the agent accepted the write, but {differences}")).with_hint(hint)
}

/// In `difference`, `old` is the intended value, and `new` is the value that was read back.
fn describe(difference: &Change) -> String {
    let path = &difference.path;
    if difference.old.as_ref().is_some_and(secrets::is_mask) {
        return format!("the secret {path} was not stored");
    }

    let intended = json::exact_text(difference.old.as_ref());
    let actual = json::exact_text(difference.new.as_ref());
    format!("{path} is {actual}, not {intended}")
}

/// The start of a shell command that works on these settings.
fn settings_command(agent: &dyn AgentBackend, saved: &LoadedSettings) -> String {
    let agent_name = text::shell_word(agent.name());
    let mut command = format!("eva-console --agent {agent_name} settings");

    // The assistant is named by its id, because two assistants may share a name.
    if saved.profile_name.is_some() {
        command += &format!(" --assistant {}", text::shell_word(&saved.instance_id));
    }

    command
}

/// The shell command that makes the repairs. `None` if there are none.
fn repair_command(settings_command: &str, repairs: &[Change]) -> Option<String> {
    if repairs.is_empty() {
        return None;
    }

    let arguments: Vec<String> = repairs
        .iter()
        .flat_map(assignments_for)
        .map(|assignment| text::shell_word(&assignment))
        .collect();
    let arguments = arguments.join(" ");

    Some(format!(
        "{settings_command} set {arguments} --reason restore"
    ))
}

/// The arguments of `settings set` that make a change. The change holds only the masks of its
/// secrets, so each secret becomes a `PATH=-`, which asks for that secret again.
fn assignments_for(change: &Change) -> Vec<String> {
    let pointer = change.path.pointer();
    let mut value = change.new.clone().unwrap_or_default();
    if starts_with_mask(&value) {
        return vec![format!("{pointer}=-")];
    }

    let secret_paths: Vec<Path> = json::leaves(&value)
        .into_iter()
        .filter(|(_, leaf)| starts_with_mask(leaf))
        .map(|(path, _)| path)
        .collect();

    // Removing an item shifts the later items of its list, so the last secret is removed first.
    for path in secret_paths.iter().rev() {
        path.put(&mut value, None);
    }

    let mut assignments = vec![format!("{pointer}:={value}")];
    for path in &secret_paths {
        assignments.push(format!("{pointer}{}=-", path.pointer()));
    }

    assignments
}

fn starts_with_mask(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.starts_with(secrets::MASK))
}
