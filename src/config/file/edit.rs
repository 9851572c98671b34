//! Adds an agent to the config file.

use std::{fs, path::Path};

use toml_edit::{DocumentMut, Table};

use super::ConfigFile;
use crate::{
    config::{AgentKind, Connection},
    error::{ErrorContext, Result},
    files,
};

/// Adds an agent and sets the actor. The rest of the file is kept, comments included.
pub fn add_agent(path: &Path, connection: &Connection, actor: &str) -> Result<()> {
    let cannot_update = format!("cannot update {}", path.display());
    let file = ConfigFile::read(path)?;
    let mut document: DocumentMut = file.text.parse().context(&cannot_update)?;

    document.insert("actor", toml_edit::value(actor));
    let agents = document
        .entry("agents")
        .or_insert(table_without_header().into())
        .as_table_like_mut()
        .ok_or("agents is not a table")
        .context(&cannot_update)?;
    agents.insert(&connection.name, agent_table(connection).into());

    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).context(&cannot_update)?;

    // The config file may be a symbolic link, such as one into a dotfiles folder. Saving to the
    // link's target keeps the link.
    let real_path = fs::canonicalize(path).unwrap_or(path.to_owned());
    let overwrite = true;
    files::save(&real_path, document.to_string().as_bytes(), overwrite)
}

/// An empty table that gets no `[header]` line of its own.
fn table_without_header() -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    table
}

fn agent_table(connection: &Connection) -> Table {
    let mut table = Table::new();

    if connection.kind != AgentKind::Eacp {
        table.insert("kind", toml_edit::value(connection.kind.name()));
    }
    table.insert("url", toml_edit::value(connection.address.as_str()));
    if let Some(header) = &connection.token_header {
        table.insert("token_header", toml_edit::value(header.as_str()));
    }
    table
}
