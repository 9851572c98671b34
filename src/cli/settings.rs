//! `settings …`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{
    arguments::{self, Assignment},
    login, one_agent, outbox as outbox_command,
    output::{self, Output},
};
use crate::{
    clients::AgentBackend,
    error::{Error, ErrorKind, Result},
    files,
    form::{Finding, Form, parse, secrets},
    json,
    model::{
        settings::{LoadedSettings, SettingsWrite},
        write::WriteTarget,
    },
    outbox, text,
    widgets::document,
    workflows::{
        Services, TargetState,
        settings::{self, SaveMismatch},
    },
};

const FILE_LIMIT: u64 = 16 << 20;

/// The arguments of `settings`.
#[derive(Args)]
pub struct Settings {
    /// On LangGraph, the name or id of the assistant [default: assistant in the config]
    #[arg(long, global = true, value_name = "NAME", value_parser = arguments::non_empty)]
    assistant: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the settings, with secrets masked
    Get,
    /// Print the settings' JSON Schema
    Schema,
    /// Print who changed what, when and why
    History,
    /// Judge a JSON file against the schema, as a whole document
    Check {
        /// Bare values, or what `settings get --json` printed; - is standard input
        file: PathBuf,
    },
    /// Change fields. The schema decides each type, unless it is given as PATH:=JSON
    Set {
        /// PATH is dotted or a JSON Pointer. PATH:=null removes a key. For a secret, write PATH=- and give it on standard input or at the prompt
        #[arg(required = true, value_name = "PATH=VALUE")]
        fields: Vec<Assignment>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Make the settings what a JSON file says, sending only the differences
    Apply {
        /// Bare values, or what `settings get --json` printed; - is standard input
        file: PathBuf,
        #[command(flatten)]
        audit: Audit,
    },
}

#[derive(Args)]
struct Audit {
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Refuse unless the settings are at this version
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    expected_version: Option<Value>,
    /// Print the differences and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Send a list whole even though that may erase a secret which the agent does not show
    #[arg(long)]
    erase_hidden_secrets: bool,
}

impl Settings {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        let load = async || load(agent, self.assistant.as_deref()).await;

        match self.command {
            Command::Get => print(&load().await?, output),
            Command::Schema => match load().await?.schema {
                schema if schema.is_inferred() => Err(Error::failed(format!(
                    "{} has no schema for its settings",
                    agent.name()
                ))),
                schema => output.document(schema.root()),
            },
            Command::History => history(agent, &load().await?, output).await,
            Command::Check { file } => {
                let schema = load().await?.schema;
                let document = read(&file, &Form::new(schema.clone(), json!({})))?;
                if schema.is_inferred() {
                    return Err(Error::failed(format!(
                        "{} has no schema to check against",
                        agent.name()
                    )));
                }
                schema
                    .caveat
                    .iter()
                    .for_each(|caveat| output::note(format!("warning: {caveat}.")));
                check(
                    &Form::new(schema, document.values).faults_as_a_whole(document.is_from_get),
                    &file,
                    output,
                )
            }
            Command::Set { fields, audit } => {
                audit.check_writable(agent)?;
                let loaded = load().await?;
                let mut form = loaded.form();
                for assignment in &fields {
                    assign(&mut form, assignment).await?;
                }
                audit.save(services, agent, loaded, form, output).await
            }
            Command::Apply { file, mut audit } => {
                audit.check_writable(agent)?;
                let loaded = load().await?;
                let mut form = loaded.form();
                let document = read(&file, &form)?;
                form.replace_all(document.values);
                audit.expected_version = audit.expected_version.or(document.version);
                audit.save(services, agent, loaded, form, output).await
            }
        }
    }
}

async fn load(agent: &dyn AgentBackend, assistant: Option<&str>) -> Result<LoadedSettings> {
    let loaded = agent.settings(assistant).await?;

    if assistant.is_some() && loaded.profile_name.is_none() {
        let error = Error::usage(format!(
            "{} has one set of settings, and no assistants",
            agent.name()
        ));
        return Err(error.with_hint("Leave out --assistant"));
    }
    Ok(loaded)
}

/// Names an assistant and its server, or else the agent.
fn owner(agent: &dyn AgentBackend, loaded: &LoadedSettings) -> String {
    match &loaded.profile_name {
        Some(assistant) => format!("assistant {assistant} on {}", agent.name()),
        None => agent.name().to_owned(),
    }
}

fn print(loaded: &LoadedSettings, output: &mut Output) -> Result<()> {
    let values = secrets::masked(&loaded.schema, &loaded.values);
    if parse::has_rounded_integer(&values) {
        output::note("warning: an integer beyond 64 bits is shown rounded. It is never sent back.");
    }
    if output.json {
        return output.record(&json!({"version": loaded.version, "values": values}).to_string());
    }

    if let Some(version) = &loaded.version {
        let assistant = loaded
            .profile_name
            .as_ref()
            .map(|name| format!(" of assistant {name}"))
            .unwrap_or_default();
        output::note(format!("Version {}{assistant}", json::plain(version)));
    }
    output.lines(&document::labelled(
        json::leaves(&values)
            .into_iter()
            .map(|(path, value)| (path.to_string(), value.to_string())),
    ))
}

async fn history(
    agent: &dyn AgentBackend,
    loaded: &LoadedSettings,
    output: &mut Output,
) -> Result<()> {
    let zone = TimeZone::system();
    let mut pager = settings::history_pager(&loaded.instance_id);
    let mut rows = Vec::new();

    while pager.has_more() {
        let page = settings::history(agent, &loaded.schema, pager).await?;
        pager = page.pager;
        for entry in &page.entries {
            if output.json {
                output.record(&entry.to_string())?
            } else {
                rows.push(settings::history_row(entry, agent.dialect(), &zone))
            }
        }
    }
    if !output.json {
        output.table(["VERSION", "WHEN", "WHO", "WHY", "WHAT"], &rows)?;
    }
    pager.stuck.map_or(Ok(()), Err)
}

struct Document {
    values: Value,
    version: Option<Value>,
    is_from_get: bool,
}

fn read(file: &Path, form: &Form) -> Result<Document> {
    let text = files::read_text(file, FILE_LIMIT)?;
    let mut whole = json::parse_strictly(&text)
        .map_err(|fault| Error::failed(format!("{} is not JSON: {fault}", file.display())))?;
    // Taken for bare values, a file from `get` with its version removed or a note added would remove every setting.
    let is_setting = form
        .rows()
        .iter()
        .any(|row| row.path == json::Path::default().key("values"));
    let keys = whole.as_object().map_or(0, |map| map.len());
    let is_from_get = if whole.get("version").is_some() {
        keys == 2 || !is_setting
    } else {
        keys == 1 && !is_setting
    };
    if is_from_get
        && whole
            .get("values")
            .is_some_and(|values| values.is_object() || values.is_array())
    {
        let version = Some(whole["version"].take()).filter(|version| !version.is_null());
        return Ok(Document {
            values: whole["values"].take(),
            version,
            is_from_get: true,
        });
    }
    Ok(Document {
        values: whole,
        version: None,
        is_from_get: false,
    })
}

fn check(faults: &[Finding], file: &Path, output: &mut Output) -> Result<()> {
    if faults.is_empty() {
        return if output.json {
            Ok(())
        } else {
            output.line(&format!("{} is valid.", file.display()))
        };
    }
    // A closed pipe must not turn an invalid file into a success.
    let record =
        |fault: &Finding| json!({"path": fault.path, "message": fault.message}).to_string();
    let _ = faults
        .iter()
        .try_for_each(|fault| {
            if output.json {
                output.record(&record(fault))
            } else {
                output.line(&fault.to_string())
            }
        })
        .and_then(|()| output.flush());
    Err(Error::failed(format!(
        "{} is not valid: {}, the first being {}",
        file.display(),
        text::count(faults.len(), "error"),
        faults[0]
    )))
}

async fn assign(form: &mut Form, assignment: &Assignment) -> Result<()> {
    let row = assignment.row(form);
    let (path, widget) = (&row.path, assignment.widget(&row));
    let is_removal = assignment.is_json && assignment.text.trim() == "null";
    if row.read_only {
        return Err(Error::failed(format!("{path} is read-only")));
    }
    if path.get(form.current()).is_none() && !assignment.is_json && !form.has_place_for(path) {
        return Err(Error::usage(format!(
            "{path} is neither in the settings nor in their schema"
        ))
        .with_hint(format!("To add it anyway, give its type too: {path}:=JSON")));
    }
    let from_argument = || {
        Error::usage(format!(
            "{path} holds a secret, which is never taken from an argument"
        ))
        .with_hint(format!(
            "Write {path}=- and give it on standard input, or at the prompt"
        ))
    };
    let is_asked = assignment.text == "-" && form.may_hold_secret(path);
    let text = match () {
        () if is_asked => login::read_hidden(&format!("{path}: "))
            .await
            .map(|given| text::secret(&given).to_owned())?,
        () if row.secret && !is_removal => return Err(from_argument()),
        () => assignment.text.clone(),
    };
    if is_asked && text.is_empty() {
        return Err(Error::usage(format!("{path}: no secret was given"))
            .with_hint("Standard input holds one secret; for several, use the prompt or `settings apply -`"));
    }
    // A password manager prints notes under the password, and the mask would hide the mistake.
    if is_asked
        && row.secret
        && !assignment.is_json
        && text.contains('\n')
        && !text.starts_with(['-', '{'])
    {
        return Err(Error::usage(format!(
            "{path}: the secret has several lines, and is neither a PEM key nor JSON"
        ))
        .with_hint(format!(
            "Give the first line alone, or all of them as a JSON string with {path}:=-"
        )));
    }
    if is_removal && !row.nullable {
        form.set(path, None);
        return Ok(());
    }
    form.assign(&row, widget, &text)
        .map_err(|fault| Error::failed(fault).context(path))?;
    let brings_secret = secrets::paths(form.schema(), form.current())
        .iter()
        .any(|secret| {
            secret.starts_with(path)
                && secret
                    .get(form.current())
                    .is_some_and(|value| !secrets::is_mask(value))
        });
    if brings_secret && !is_asked {
        Err(from_argument())
    } else {
        Ok(())
    }
}

impl Audit {
    fn check_writable(&self, agent: &dyn AgentBackend) -> Result<()> {
        if self.dry_run {
            Ok(())
        } else {
            outbox::writable(&agent.http().connection)
        }
    }

    async fn save(
        self,
        services: &Services,
        agent: &dyn AgentBackend,
        loaded: LoadedSettings,
        form: Form,
        output: &mut Output,
    ) -> Result<()> {
        let present = loaded
            .version
            .as_ref()
            .map_or("none".to_owned(), json::plain);
        if let Some(expected) = self
            .expected_version
            .as_ref()
            .map(json::plain)
            .filter(|expected| *expected != present && form.is_touched())
        {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("version conflict: the settings are at version {present}, not {expected}"),
            )
            .with_hint(
                "Nothing was written. Get them again, and make your change to the new ones",
            ));
        }
        let Some(patch) = form.patch(loaded.patch_style).map_err(invalid)? else {
            output::note("The settings have these values already, so nothing was sent.");
            return Ok(());
        };
        let warnings = form
            .findings()
            .iter()
            .map(ToString::to_string)
            .chain(form.schema().caveat.clone())
            .chain(patch.cautions.iter().cloned());
        warnings.for_each(|warning| output::note(format!("warning: {warning}.")));
        let changes = form.shown_changes();
        let Some(reason) = self.reason.filter(|_| !self.dry_run) else {
            let record = |change: &json::Change| {
                json!({"path": change.path, "old": change.old, "new": change.new}).to_string()
            };
            return changes.iter().try_for_each(|change| {
                if output.json {
                    output.record(&record(change))
                } else {
                    output.line(&change.to_string())
                }
            });
        };
        if patch.may_erase_secret && !self.erase_hidden_secrets {
            return Err(
                Error::failed("nothing was sent, because a secret could be erased")
                    .with_hint("Give the secret too, or pass --erase-hidden-secrets"),
            );
        }
        outbox_command::warn_of_open_writes(
            services,
            &agent.http().connection,
            &WriteTarget::Settings,
        )
        .await;
        let LoadedSettings {
            instance_id,
            version,
            values: before,
            ..
        } = loaded;
        let order = SettingsWrite {
            instance_id,
            version,
            before,
            intended: form.current().clone(),
            patch,
            actor: services.config.actor.clone(),
            reason,
            draft: None,
        };
        let report = outbox_command::unless_stopped(settings::save(
            &services.outbox,
            agent,
            order.clone(),
            &output::note,
        ))
        .await?;
        report.outcome.result()?;
        let Some(TargetState::Settings(saved)) =
            report.target_state.transpose().map_err(|error| {
                Error::failed(error.message)
                    .context("saved, but the settings could not be read back")
            })?
        else {
            return Ok(());
        };
        if let Some(astray) = order.verify(&saved) {
            return Err(went_astray(astray, agent, &saved));
        }
        if !order.patch.secrets.is_empty() {
            output::note("A secret cannot be read back, so the agent's word is taken for it.");
        }
        if output.json {
            return print(&saved, output);
        }
        changes
            .iter()
            .try_for_each(|change| output.line(&change.to_string()))?;
        output.line(&format!(
            "Saved and read back. The settings of {} are now at {}.",
            owner(agent, &saved),
            TargetState::Settings(saved).summary()
        ))
    }
}

fn invalid(faults: Vec<Finding>) -> Error {
    Error::failed(format!(
        "nothing was sent: {}",
        faults
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; ")
    ))
}

/// The assignments that make a change. Each secret in it has to be given again.
fn restoring(change: json::Change) -> Vec<String> {
    let (place, mut value) = (change.path.pointer(), change.new.unwrap_or_default());
    let is_masked = |value: &Value| {
        value
            .as_str()
            .is_some_and(|text| text.starts_with(secrets::MASK))
    };
    if is_masked(&value) {
        return vec![format!("{place}=-")];
    }
    let masked: Vec<_> = json::leaves(&value)
        .into_iter()
        .filter(|(_, leaf)| is_masked(leaf))
        .map(|(path, _)| path)
        .collect();
    masked
        .iter()
        .rev()
        .for_each(|path| path.put(&mut value, None));
    [format!("{place}:={value}")]
        .into_iter()
        .chain(
            masked
                .iter()
                .map(|path| format!("{place}{}=-", path.pointer())),
        )
        .collect()
}

fn went_astray(astray: SaveMismatch, agent: &dyn AgentBackend, saved: &LoadedSettings) -> Error {
    let mut command = format!(
        "eva-console --agent {} settings",
        text::shell_word(agent.name())
    );
    if saved.profile_name.is_some() {
        // By its id, because two assistants may share a name.
        command.push_str(&format!(
            " --assistant {}",
            text::shell_word(&saved.instance_id)
        ));
    }

    let assignments = astray.restoring.iter().cloned().flat_map(restoring);
    let words: Vec<String> = assignments.map(|word| text::shell_word(&word)).collect();
    let restore = format!("{command} set {} --reason restore", words.join(" "));

    if let Some(lost_update) = astray.lost_update() {
        let error = Error::failed(format!("your change was saved, but {lost_update}"));
        if words.is_empty() {
            return error.with_hint(format!("See `{command} history`"));
        }
        return error.with_hint(format!("To restore their change: {restore}"));
    }

    let mismatches: Vec<String> = astray.wrong.iter().map(mismatch).collect();
    let error = Error::failed(format!(
        "the agent accepted the write, but {}",
        mismatches.join("; ")
    ));
    if words.is_empty() {
        return error
            .with_hint("The settings are as they were before, so there is nothing to restore");
    }
    error.with_hint(format!("To restore what was there: {restore}"))
}

/// `change` leads from what was meant to what was found.
fn mismatch(change: &json::Change) -> String {
    if change.old.as_ref().is_some_and(secrets::is_mask) {
        return format!("the secret {} did not take", change.path);
    }

    format!(
        "{} is {}, not {}",
        change.path,
        json::exact(change.new.as_ref()),
        json::exact(change.old.as_ref())
    )
}
