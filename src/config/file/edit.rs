//! Changes the config file: adds an agent, or sets entries of a dialect. Comments are kept.

use std::{fs, path::Path};

use indexmap::IndexMap;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};

use super::ConfigFile;
use crate::{
    config::{Address, AgentKind, Connection},
    error::{Error, ErrorContext, Result},
    files,
    files::IfExists,
};

/// The comment after an entry that the doctor wrote. The doctor may replace only such an entry.
const DOCTORS_MARK: &str = "# found by doctor";

/// The dialect of one connection in the config file.
pub struct DialectTable<'a> {
    pub path: &'a Path,
    /// The keys that lead to the connection's table, such as `["agents", "mail"]`.
    pub keys: Vec<&'a str>,
    pub address: &'a Address,
}

impl DialectTable<'_> {
    /// The names of the entries that the operator wrote. Fails if the file lacks the connection.
    pub fn own_entries(&self) -> Result<Vec<String>> {
        let mut document = read_document(self.path)?;
        let connection = self.connection_in(&mut document)?;
        let Some(dialect) = connection.get("dialect").and_then(Item::as_table_like) else {
            return Ok(Vec::new());
        };

        let own = dialect.iter().filter(|(_, item)| !has_doctors_mark(item));
        Ok(own.map(|(name, _)| name.to_owned()).collect())
    }

    /// Sets the entries, in one replacement of the file.
    pub fn write(&self, entries: &IndexMap<String, toml::Value>) -> Result<()> {
        let cannot_update = format!("cannot update {}", self.path.display());
        let mut document = read_document(self.path)?;
        let connection = self.connection_in(&mut document)?;

        let empty_dialect: Item = if connection.is_inline_table() {
            InlineTable::new().into()
        } else {
            Table::new().into()
        };
        let dialect = connection["dialect"].or_insert(empty_dialect);

        // An inline table has no room for comments.
        let comment = if dialect.is_table() {
            format!(" {DOCTORS_MARK}")
        } else {
            String::new()
        };
        let dialect = dialect
            .as_table_like_mut()
            .ok_or("dialect is not a table")
            .context(&cannot_update)?;

        for (name, value) in entries {
            let value: toml_edit::Value = value.to_string().parse().context(&cannot_update)?;
            set_keeping_comments(dialect, name, value.decorated(" ", &comment));
        }
        save_document(self.path, &document)
    }

    /// The connection's table. Fails if there is none, or if it has another address.
    fn connection_in<'d>(&self, document: &'d mut DocumentMut) -> Result<&'d mut Item> {
        let mut table = Some(document.as_item_mut());
        for key in &self.keys {
            table = table.and_then(|parent| parent.as_table_like_mut()?.get_mut(key));
        }

        let has_address = |table: &Item| {
            let url = table.get("url").and_then(Item::as_str).unwrap_or_default();
            Address::try_from(url.to_owned()).is_ok_and(|url| url.as_str() == self.address.as_str())
        };
        table.filter(|table| has_address(table)).ok_or_else(|| {
            let message = format!("{} is not in {}", self.address, self.path.display());
            Error::usage(message).with_hint("Add the connection to the config first")
        })
    }
}

fn has_doctors_mark(item: &Item) -> bool {
    let comment = item
        .as_value()
        .and_then(|value| value.decor().suffix()?.as_str());

    comment.is_some_and(|comment| comment.contains(DOCTORS_MARK))
}

/// An entry that exists keeps its place, and the comments above and after it.
fn set_keeping_comments(table: &mut dyn TableLike, name: &str, mut value: toml_edit::Value) {
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(existing) => {
            *value.decor_mut() = existing.decor().clone();
            *existing = value;
        }
        None => {
            table.insert(name, value.into());
        }
    }
}

/// Adds an agent and sets the actor if one is given. The rest of the file is kept.
pub fn add_agent(path: &Path, connection: &Connection, actor: Option<&str>) -> Result<()> {
    let cannot_update = format!("cannot update {}", path.display());
    let mut document = read_document(path)?;

    if let Some(actor) = actor {
        document.insert("actor", toml_edit::value(actor));
    }
    let agents = document
        .entry("agents")
        .or_insert(table_without_header().into())
        .as_table_like_mut()
        .ok_or("agents is not a table")
        .context(&cannot_update)?;
    agents.insert(&connection.name, agent_table(connection).into());

    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).context(&cannot_update)?;
    save_document(path, &document)
}

fn read_document(path: &Path) -> Result<DocumentMut> {
    let file = ConfigFile::read(path)?;

    // This error does not quote the faulty line, on which someone may have put a token.
    file.parse()?;
    file.text
        .parse()
        .context(format!("cannot update {}", path.display()))
}

fn save_document(path: &Path, document: &DocumentMut) -> Result<()> {
    // The config file may be a symbolic link, such as one into a dotfiles folder. Saving to the
    // link's target keeps the link.
    let real_path = fs::canonicalize(path).unwrap_or(path.to_owned());
    files::save(
        &real_path,
        document.to_string().as_bytes(),
        IfExists::Replace,
    )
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
