//! Reads the config file. Each mistake in it is reported with its line and key.

mod connections;
mod edit;
mod tables;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use self::{
    edit::{DialectTable, add_agent},
    tables::RootTable,
};
use super::{Overrides, Remap, alerts::AlertOptions, module::ModuleConfig, plain_errors};
use crate::{
    error::{Error, Result},
    files,
};

const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// The text of the config file, and the path that it was read from.
pub struct ConfigFile<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> ConfigFile<'a> {
    /// Reads the file. A file that does not exist counts as an empty one.
    pub fn read(path: &'a Path) -> Result<Self> {
        let text = if path.exists() {
            files::read_text(path, MAX_FILE_BYTES)
                .map_err(|error| Error::usage(error.to_string()))?
        } else {
            String::new()
        };

        Ok(Self { path, text })
    }

    /// Checks the syntax, the keys and the types of the values.
    pub fn parse(&self) -> Result<RootTable> {
        let document = toml::Deserializer::parse(&self.text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            let location = self.location_at(offset, self.key_on_line(offset));
            Error::usage(error.message()).context(location)
        })?;

        serde_path_to_error::deserialize(document).map_err(|error| {
            let offset = error.inner().span().unwrap_or_default().start;
            let location = self.location_at(offset, &error.path().to_string());
            let message = plain_errors::reword(error.inner().message(), "", error.path());
            Error::usage(message).context(location)
        })
    }

    /// The lines of `[keys]`.
    pub fn remaps(&self, root: &RootTable) -> Vec<Remap> {
        let mut remaps = Vec::new();
        for (context, actions) in &root.keys {
            for (action, keys) in actions {
                remaps.push(Remap {
                    name: format!("{context}.{action}"),
                    keys: keys.to_vec(),
                    origin: self.location_of(&["keys", context, action]),
                });
            }
        }
        remaps
    }

    /// The settings of `[alerts]`, with the token variable of every connection in the file, even
    /// one that this run leaves out.
    pub fn alerts(&self, root: &RootTable) -> Result<AlertOptions> {
        let mut alerts = root.alerts.clone();

        let command = alerts.command.as_deref();
        if command.is_some_and(|command| command.trim().is_empty()) {
            let message = "the command is empty. Write a shell command, or remove the line";
            return Err(self.mistake(&["alerts", "command"], message));
        }

        let tables = root.agents.values().chain(&root.hall).chain(&root.eva);
        alerts.token_variables = tables.filter_map(|table| table.token_env.clone()).collect();

        Ok(alerts)
    }

    /// The settings of `[module]`.
    pub fn module(&self, root: &RootTable, overrides: &Overrides) -> Result<ModuleConfig> {
        let mut module = root.module.clone();
        self.check_agent_names(root, &module.agents, &["module", "agents"])?;

        if let Some(socket) = &mut module.socket {
            *socket = self.resolve_path(&socket.to_string_lossy());
        }

        // The file lets Eva read the agents that the file defines. An agent at `--agent-url` is
        // not one of them, even if it has the same name.
        if overrides.agent_url.is_some() {
            module.agents.clear();
        }
        Ok(module)
    }

    /// Checks that each of `names`, the list at `key_path`, is an agent that the file defines.
    fn check_agent_names(
        &self,
        root: &RootTable,
        names: &[String],
        key_path: &[&str],
    ) -> Result<()> {
        for name in names {
            if !root.agents.contains_key(name) {
                return Err(self.mistake(key_path, &format!("no agent is named {name}")));
            }
        }
        Ok(())
    }

    /// Resolves a path that is written in the file.
    ///
    /// A relative path starts at the file's folder, so it means the same wherever the console runs.
    pub fn resolve_path(&self, written: &str) -> PathBuf {
        let folder = self.path.parent().unwrap_or(Path::new(""));
        folder.join(files::expand_home(written))
    }

    /// An error about the value at `key_path`.
    fn mistake(&self, key_path: &[&str], message: &str) -> Error {
        Error::usage(message).context(self.location_of(key_path))
    }

    /// The file, line and key of the value at `key_path`, for a message about that value.
    pub fn location_of(&self, key_path: &[&str]) -> String {
        let offset = self.offset_of(key_path).unwrap_or(0);
        self.location_at(offset, &key_path.join("."))
    }

    /// The byte offset of the value at `key_path`.
    fn offset_of(&self, key_path: &[&str]) -> Option<usize> {
        let document = toml_edit::Document::parse(self.text.as_str()).ok()?;

        let mut item = document.as_item();
        for key in key_path {
            item = item.get(key)?;
        }
        Some(item.span()?.start)
    }

    /// The file, the number of the line at a byte offset, and `key` unless it is empty.
    ///
    /// The line's text is never quoted, because someone may have put a token on it.
    fn location_at(&self, offset: usize, key: &str) -> String {
        let bytes_before = self.text.bytes().take(offset);
        let line_number = bytes_before.filter(|byte| *byte == b'\n').count() + 1;
        let path = self.path.display();

        if key.is_empty() {
            format!("{path}, line {line_number}")
        } else {
            format!("{path}, line {line_number}, key {key}")
        }
    }

    /// The table name or key on the line at a byte offset, for a file that cannot be parsed.
    fn key_on_line(&self, offset: usize) -> &str {
        let text_before = self.text.get(..offset).unwrap_or_default();
        let line_start = text_before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();

        if let Some(header) = line.trim().strip_prefix('[') {
            return header.split(']').next().unwrap_or_default();
        }
        match line.split_once('=') {
            Some((key, _value)) => key.trim(),
            None => "",
        }
    }
}
