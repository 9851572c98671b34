//! Collects the config lines that would fix what the doctor finds wrong with one connection.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

/// JSON pointers, by the name of the dialect entry that they belong to.
type PointersByEntry = IndexMap<&'static str, IndexSet<String>>;

/// The changes that the doctor suggests to the config of one connection.
#[derive(Default)]
pub struct ConfigAdvice {
    /// The connection's table in the config, such as `agents.mail`.
    table: String,
    /// Configured pointers that have matched a reply.
    working: PointersByEntry,
    /// Pointers that would fix a miss.
    fixes: PointersByEntry,
    /// Dialect lines that the operator must choose among. They are printed as comments.
    guesses: IndexSet<String>,
    /// Lines for the connection's table itself, and not for its dialect.
    connection_lines: Vec<String>,
}

impl ConfigAdvice {
    pub fn new(table: String) -> Self {
        Self {
            table,
            ..Self::default()
        }
    }

    /// Remembers pointers that a fix to this entry must keep, because some replies need them.
    pub fn keep_pointers(&mut self, entry: &'static str, pointers: Vec<String>) {
        self.working.entry(entry).or_default().extend(pointers);
    }

    pub fn suggest_pointer(&mut self, entry: &'static str, pointer: String) {
        self.fixes.entry(entry).or_default().insert(pointer);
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

    /// The advice as TOML, ready to be pasted into the config.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();

        if !self.fixes.is_empty() || !self.guesses.is_empty() {
            lines.push(format!("[{}.dialect]", self.table));
        }
        for (entry, pointers) in &self.fixes {
            lines.push(self.fix_line(entry, pointers));
        }

        if !self.guesses.is_empty() {
            lines.push("# For each entry below, keep the one line that is right:".to_owned());
            lines.extend(self.guesses.iter().map(|line| format!("# {line}")));
        }

        if !self.connection_lines.is_empty() {
            lines.push(format!("[{}]", self.table));
            lines.extend(self.connection_lines.iter().cloned());
        }
        lines
    }

    /// Lists the new pointers first, and then the ones that work for other replies.
    fn fix_line(&self, entry: &str, new_pointers: &IndexSet<String>) -> String {
        let mut pointers = new_pointers.clone();
        if let Some(working) = self.working.get(entry) {
            pointers.extend(working.iter().cloned());
        }

        let quoted: Vec<String> = pointers
            .into_iter()
            .map(|pointer| Value::from(pointer).to_string())
            .collect();
        format!("{entry} = [{}]", quoted.join(", "))
    }
}
