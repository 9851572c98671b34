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
    clients::eacp::Agent,
    error::{Error, Kind, Result},
    files,
    form::{Finding, Form, Schema, secrets},
    json, outbox, text,
    widgets::document,
    workflows::{
        Present, Services,
        settings::{self, Loaded, SettingsWrite},
    },
};

const FILE_LIMIT: u64 = 16 << 20;

#[derive(Subcommand)]
pub enum Command {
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
pub struct Audit {
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Refuse unless the settings are at this version
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    expected_version: Option<Value>,
    /// Print the differences and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        let schema = async || settings::schema(agent, &agent.manifest().await?).await;
        match self {
            Self::Get => print(&settings::load(agent).await?, output),
            Self::Schema => match schema().await? {
                schema if schema.is_inferred() => {
                    Err(Error::failed(format!("{} has no schema for its settings", agent.name())))
                }
                schema => output.document(schema.root()),
            },
            Self::History => history(agent, &*schema().await?, output).await,
            Self::Check { file } => {
                let (document, schema) = (read(&file)?, schema().await?);
                if schema.is_inferred() {
                    return Err(Error::failed(format!("{} has no schema to check against", agent.name())));
                }
                schema.caveat.iter().for_each(|caveat| output::note(format!("warning: {caveat}.")));
                check(&Form::new(schema, document.values).faults_as_a_whole(document.is_from_get), &file, output)
            }
            Self::Set { fields, audit } => {
                audit.check_writable(agent)?;
                let loaded = settings::load(agent).await?;
                let mut form = loaded.form();
                for assignment in &fields {
                    assign(&mut form, assignment).await?;
                }
                audit.save(services, agent, loaded, form, output).await
            }
            Self::Apply { file, mut audit } => {
                audit.check_writable(agent)?;
                let (document, loaded) = (read(&file)?, settings::load(agent).await?);
                let mut form = loaded.form();
                form.replace_all(document.values);
                audit.expected_version = audit.expected_version.or(document.version);
                audit.save(services, agent, loaded, form, output).await
            }
        }
    }
}

fn print(loaded: &Loaded, output: &mut Output) -> Result<()> {
    let values = secrets::masked(&loaded.schema, &loaded.values);
    if output.json {
        return output.record(&json!({"version": loaded.version, "values": values}).to_string());
    }
    loaded.version.iter().for_each(|version| output::note(format!("Version {}", json::plain(version))));
    output.lines(&document::labelled(
        json::leaves(&values).into_iter().map(|(path, value)| (path.to_string(), value.to_string())),
    ))
}

async fn history(agent: &Agent, schema: &Schema, output: &mut Output) -> Result<()> {
    let (mut pager, mut rows, zone) = (agent.settings_history(), Vec::new(), TimeZone::system());
    while pager.has_more() {
        let page = settings::history(agent, schema, Some(pager)).await?;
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

fn read(file: &Path) -> Result<Document> {
    let text = files::read_text(file, FILE_LIMIT)?;
    let mut whole = json::parse_strictly(&text)
        .map_err(|fault| Error::failed(format!("{} is not JSON: {fault}", file.display())))?;
    if whole.as_object().is_some_and(|map| map.len() == 2 && map.contains_key("version") && map.contains_key("values"))
    {
        let version = Some(whole["version"].take()).filter(|version| !version.is_null());
        return Ok(Document { values: whole["values"].take(), version, is_from_get: true });
    }
    Ok(Document { values: whole, version: None, is_from_get: false })
}

fn check(faults: &[Finding], file: &Path, output: &mut Output) -> Result<()> {
    if faults.is_empty() {
        return if output.json { Ok(()) } else { output.line(&format!("{} is valid.", file.display())) };
    }
    // A closed pipe must not turn an invalid file into a success.
    let record = |fault: &Finding| json!({"path": fault.path, "message": fault.message}).to_string();
    let _ = faults
        .iter()
        .try_for_each(|fault| if output.json { output.record(&record(fault)) } else { output.line(&fault.to_string()) })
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
        return Err(Error::usage(format!("{path} is neither in the settings nor in their schema"))
            .next(format!("To add it anyway, give its type too: {path}:=JSON")));
    }
    let from_argument = || {
        Error::usage(format!("{path} holds a secret, which is never taken from an argument"))
            .next(format!("Write {path}=- and give it on standard input, or at the prompt"))
    };
    let is_asked = assignment.text == "-" && form.may_hold_secret(path);
    let text = match () {
        () if is_asked => login::read_hidden(&format!("{path}: ")).await?.trim_end_matches(['\r', '\n']).to_owned(),
        () if row.secret && !is_removal => return Err(from_argument()),
        () => assignment.text.clone(),
    };
    if is_asked && text.is_empty() {
        return Err(Error::usage(format!("{path}: no secret was given"))
            .next("Standard input holds one secret; for several, use the prompt or `settings apply -`"));
    }
    if is_removal && !row.nullable {
        form.set(path, None);
        return Ok(());
    }
    form.assign(&row, widget, &text).map_err(|fault| Error::failed(fault).about(path))?;
    let brings_secret = secrets::paths(form.schema(), form.current()).iter().any(|secret| {
        secret.starts_with(path) && secret.get(form.current()).is_some_and(|value| !secrets::is_mask(value))
    });
    if brings_secret && !is_asked { Err(from_argument()) } else { Ok(()) }
}

impl Audit {
    fn check_writable(&self, agent: &Agent) -> Result<()> {
        if self.dry_run { Ok(()) } else { outbox::writable(&agent.http.connection) }
    }

    async fn save(
        self,
        services: &Services,
        agent: &Agent,
        loaded: Loaded,
        form: Form,
        output: &mut Output,
    ) -> Result<()> {
        let present = loaded.version.as_ref().map_or("none".to_owned(), json::plain);
        if let Some(expected) =
            self.expected_version.as_ref().map(json::plain).filter(|expected| *expected != present && form.is_touched())
        {
            return Err(Error::new(
                Kind::Conflict,
                format!("version conflict: the settings are at version {present}, not {expected}"),
            )
            .next("Nothing was written. Get them again, and make your change to the new ones"));
        }
        let Some(patch) = form.patch(agent.dialect().settings_patch).map_err(invalid)? else {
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
            let record =
                |change: &json::Change| json!({"path": change.path, "old": change.old, "new": change.new}).to_string();
            return changes.iter().try_for_each(|change| {
                if output.json { output.record(&record(change)) } else { output.line(&change.to_string()) }
            });
        };
        outbox_command::warn_of_open_writes(services, agent, settings::TARGET).await;
        let Loaded { instance_id, version, values: before, .. } = loaded;
        let order = SettingsWrite {
            instance_id,
            version,
            before: before.clone(),
            patch,
            actor: services.config.actor.clone(),
            reason,
            draft: None,
        };
        let report = settings::save(&services.outbox, agent, order, &output::note).await;
        report.outcome.result()?;
        let Some(Present::Settings(saved)) = report
            .present
            .transpose()
            .map_err(|error| Error::failed(error.message).about("saved, but the settings could not be read back"))?
        else {
            return Ok(());
        };
        let wrong = saved.form().mismatches(form.current(), &before);
        if !wrong.is_empty() {
            return Err(astray(&wrong, &saved, before, agent));
        }
        if output.json {
            return print(&saved, output);
        }
        changes.iter().try_for_each(|change| output.line(&change.to_string()))?;
        output.line(&format!(
            "Saved and read back. The settings of {} are now at {}.",
            agent.name(),
            Present::Settings(saved).summary()
        ))
    }
}

fn invalid(faults: Vec<Finding>) -> Error {
    Error::failed(format!(
        "nothing was sent: {}",
        faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    ))
}

fn astray(wrong: &[json::Change], saved: &Loaded, before: Value, agent: &Agent) -> Error {
    let named = |change: &json::Change| {
        format!("{} is {}, not {}", change.path, json::exact(change.new.as_ref()), json::exact(change.old.as_ref()))
    };
    let error = Error::failed(format!(
        "the agent accepted the write, but {}",
        wrong.iter().map(named).collect::<Vec<_>>().join("; ")
    ));
    let (now, before) = (secrets::masked(&saved.schema, &saved.values), secrets::masked(&saved.schema, &before));
    let word = |change: json::Change| match change.new.unwrap_or_default() {
        value if secrets::is_mask(&value) => format!("{}=-", change.path.pointer()),
        value => format!("{}:={value}", change.path.pointer()),
    };
    let words: Vec<_> =
        json::changes(&now, &before).into_iter().map(|change| text::shell_word(&word(change))).collect();
    if words.is_empty() {
        return error.next("The settings are as they were before, so there is nothing to restore");
    }
    error.next(format!(
        "To restore what was there: eva-console --agent {} settings set {} --reason restore",
        text::shell_word(agent.name()),
        words.join(" ")
    ))
}
