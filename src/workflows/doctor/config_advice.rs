//! Collects the config lines that would fix what the doctor finds wrong with one connection.

use indexmap::{IndexMap, IndexSet};

use crate::json;

/// JSON pointers, by the name of the dialect entry that they belong to.
type PointersByEntry = IndexMap<&'static str, IndexSet<String>>;

/// Dialect entries by their names, with the values that a config would have.
pub type Entries = IndexMap<String, toml::Value>;

/// Entries that say where something is read, each with the entry for the key that sends it.
const MIRRORED_ENTRIES: [(&str, &str); 4] = [
    ("case_fields", "correction_fields_key"),
    ("settings_values", "settings_values_key"),
    ("binding_url", "binding_url_key"),
    ("binding_model", "binding_model_key"),
];

/// The changes that the doctor suggests to the config of one connection.
#[derive(Default)]
pub struct ConfigAdvice {
    /// Configured pointers that have matched a reply.
    working: PointersByEntry,
    /// Pointers that would fix a miss.
    fixes: PointersByEntry,
    /// Other entries that would fix a miss, such as the name of a parameter.
    values: Entries,
    /// Dialect lines that the operator must choose among. They are printed as comments.
    guesses: IndexSet<String>,
    /// Lines for the connection's table itself, and not for its dialect.
    connection_lines: Vec<String>,
}

impl ConfigAdvice {
    /// Remembers pointers that a fix to this entry must keep, because some replies need them.
    pub fn keep_pointers(&mut self, entry: &'static str, pointers: Vec<String>) {
        self.working.entry(entry).or_default().extend(pointers);
    }

    pub fn suggest_pointer(&mut self, entry: &'static str, pointer: String) {
        self.fixes.entry(entry).or_default().insert(pointer);
    }

    /// Suggests the whole value of an entry. The first suggestion for an entry stands.
    pub fn suggest(&mut self, entry: &str, value: impl Into<toml::Value>) {
        self.values.entry(entry.to_owned()).or_insert(value.into());
    }

    /// Takes back what `suggest` was given for an entry.
    pub fn withdraw(&mut self, entry: &str) {
        self.values.shift_remove(entry);
    }

    pub fn guess_pointer(&mut self, entry: &str, pointer: &str) {
        self.guesses.insert(format!("{entry} = [\"{pointer}\"]"));
    }

    /// Adds a line for the operator to fill in. No reply shows the name that a parameter must have.
    pub fn ask_for_parameter_name(&mut self, entry: &str) {
        let comment = "the name that the service's own documents give";
        self.guesses
            .insert(format!("{entry} = \"NAME\"   # {comment}"));
    }

    pub fn suggest_connection_line(&mut self, line: &str) {
        self.connection_lines.push(line.to_owned());
    }

    /// The entries that the doctor is sure of. A list has the new pointers first, and then the
    /// ones that work for other replies.
    pub fn entries(&self) -> Entries {
        let mut entries = Entries::new();

        for (entry, new_pointers) in &self.fixes {
            let mut pointers = new_pointers.clone();
            pointers.extend(self.working.get(entry).into_iter().flatten().cloned());
            entries.insert((*entry).to_owned(), Vec::from_iter(pointers).into());
        }

        // A key is not mirrored once the config says where it is read, so it is written out.
        for (read_entry, write_entry) in MIRRORED_ENTRIES {
            let pointer = self.fixes.get(read_entry).and_then(IndexSet::first);
            if let Some(key) = pointer.and_then(|pointer| json::pointer_names(pointer).pop()) {
                entries.insert(write_entry.to_owned(), key.into());
            }
        }

        entries.extend(self.values.clone());
        entries
    }

    /// `entries` and the advice that needs the operator, as TOML to paste into the config. `table`
    /// is the connection's table, such as `agents.mail`.
    pub fn lines(&self, table: &str, entries: &Entries) -> Vec<String> {
        let mut lines = Vec::new();

        if !entries.is_empty() || !self.guesses.is_empty() {
            lines.push(format!("[{table}.dialect]"));
        }
        lines.extend(entry_lines(entries));

        if !self.guesses.is_empty() {
            lines.push("# For each entry below, keep the one line that is right:".to_owned());
            lines.extend(self.guesses.iter().map(|line| format!("# {line}")));
        }

        if !self.connection_lines.is_empty() {
            lines.push(format!("[{table}]"));
            lines.extend(self.connection_lines.iter().cloned());
        }
        lines
    }
}

/// One line of TOML for each entry.
pub fn entry_lines(entries: &Entries) -> Vec<String> {
    entries
        .iter()
        .map(|(entry, value)| format!("{entry} = {value}"))
        .collect()
}
