//! The form engine: a JSON document, its schema, and the operator's edits to it. It does no I/O.
//!
//! A `Form` holds the document as it was loaded and as it is now. After every edit it lays the
//! document out as rows, masks its secrets and validates it. The edits leave the form as a patch to
//! send, or as a draft to store.

mod branch_validator;
mod draft;
mod editing;
pub mod findings;
mod formats;
mod json_types;
mod known_problems;
mod layout;
mod limits;
pub mod parse;
pub mod patch;
mod read_back;
mod rebase;
mod redactor;
mod references;
mod row;
mod row_finder;
mod schema;
mod schema_draft;
pub mod secrets;
mod shape;
#[cfg(test)]
mod tests;
mod variant_tags;
mod whole_values;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

pub use self::{
    findings::Finding,
    read_back::is_bookkeeping,
    redactor::Redactor,
    row::{Row, Widget},
    schema::Schema,
};
use self::{known_problems::KnownProblems, layout::Layout, row_finder::RowFinder};
use crate::json::{self, Change, Path};

/// A document that is being edited.
#[derive(Clone)]
pub struct Form {
    schema: Arc<Schema>,
    /// The document before the operator's edits.
    original: Value,
    /// The document with the edits made.
    current: Value,

    /// Whether each section is open, for those that the operator has opened or closed.
    open_sections: HashMap<Path, bool>,
    /// The index of the variant that the operator chose, for fields that have variants.
    chosen_variants: HashMap<Path, usize>,
    /// What a field held under each variant that the operator has switched away from.
    values_of_other_variants: HashMap<(Path, usize), Value>,
    /// Typed text that has not become a value yet. It blocks saving.
    unfinished: HashMap<Path, String>,
    /// The edited fields that someone else has changed too. In each, `old` is the value that both
    /// started from, and `new` is the other person's value.
    clashes: Vec<Change>,
    /// The secrets that were typed into this form. Any other secret in the document may be only
    /// the agent's placeholder for the real one.
    typed_secrets: HashSet<Value>,
    /// The problems that the last attempt to save ran into, such as those that the agent reported.
    save_findings: Vec<Finding>,

    // These are derived from `original`, whenever it is replaced.
    masked_original: Value,
    original_findings: Vec<Finding>,

    // These are derived from all of the above by `refresh`.
    masked_current: Value,
    secret_paths: Vec<Path>,
    findings: Vec<Finding>,
    rows: Vec<Row>,
}

impl Form {
    pub fn new(schema: Arc<Schema>, document: Value) -> Self {
        let masked_original = secrets::masked(&schema, &document);
        let original_findings = findings::validate(&schema, &document);

        let mut form = Self {
            schema,
            original: document.clone(),
            current: document,
            open_sections: HashMap::new(),
            chosen_variants: HashMap::new(),
            values_of_other_variants: HashMap::new(),
            unfinished: HashMap::new(),
            clashes: Vec::new(),
            typed_secrets: HashSet::new(),
            save_findings: Vec::new(),
            masked_original,
            original_findings,
            masked_current: Value::Null,
            secret_paths: Vec::new(),
            findings: Vec::new(),
            rows: Vec::new(),
        };

        form.refresh();
        form
    }

    /// A form for new input. It is empty, apart from the defaults of the required fields.
    pub fn blank(schema: Value) -> Self {
        let required_names = json::items(&schema["required"]).filter_map(Value::as_str);

        let mut defaults = serde_json::Map::new();
        for name in required_names {
            if let Some(default) = schema["properties"][name].get("default") {
                defaults.insert(name.to_owned(), default.clone());
            }
        }

        let schema = Schema::new(schema).with_secrets_by_name();
        Self::new(Arc::new(schema), defaults.into())
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub fn original(&self) -> &Value {
        &self.original
    }

    pub fn current(&self) -> &Value {
        &self.current
    }

    /// The current document with its secrets masked, which makes it safe to show.
    pub fn masked(&self) -> &Value {
        &self.masked_current
    }

    /// The rows to show, which leave out the contents of closed sections.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row for any path, whether or not it is shown or has a value.
    pub fn row_at(&self, path: &Path) -> Row {
        self.row_finder().row_at(path)
    }

    /// All rows, including those inside closed sections.
    pub fn all_rows(&self) -> Vec<Row> {
        let layout = Layout {
            opens_all_sections: true,
            ..self.layout()
        };

        layout.rows()
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The edited fields that someone else has changed too, each with that person's change.
    pub fn clashes(&self) -> &[Change] {
        &self.clashes
    }

    /// The text that was left in a field without becoming its value.
    pub fn unfinished(&self, path: &Path) -> Option<&str> {
        self.unfinished.get(path).map(String::as_str)
    }

    /// The operator's edits. They may hold secrets.
    pub fn changes(&self) -> Vec<Change> {
        json::changes(&self.original, &self.current)
    }

    /// The operator's edits, with secrets masked.
    pub fn masked_changes(&self) -> Vec<Change> {
        secrets::masked_changes(&self.schema, &self.original, &self.current)
    }

    /// Whether there is any edit, finished or not.
    pub fn has_edits(&self) -> bool {
        self.original != self.current || !self.unfinished.is_empty()
    }

    /// Whether the field is a secret, lies inside one, or has or could have one inside it.
    pub fn may_hold_secret(&self, path: &Path) -> bool {
        self.row_at(path).secret
            || self.secret_paths.iter().any(|secret| secret.overlaps(path))
            || self.layout().shape_at(path).allows_secret_inside()
    }

    /// What would be wrong with the field if it had this value.
    pub fn problem_with(&self, path: &Path, value: Option<Value>) -> Option<String> {
        let mut trial_document = self.current.clone();
        path.put(&mut trial_document, value);

        let finding = self
            .validate(&trial_document)
            .into_iter()
            .find(|finding| finding.blocks_saving && finding.path.starts_with(path))?;

        // A problem further inside the field must say where it is.
        if finding.path == *path {
            Some(finding.message)
        } else {
            Some(finding.to_string())
        }
    }

    /// Records why a save failed. Each finding is shown at its field until that field is edited.
    pub fn set_save_findings(&mut self, findings: Vec<Finding>) {
        self.save_findings = findings;
        self.refresh();
    }

    fn row_finder(&self) -> RowFinder<'_> {
        RowFinder::new(self.layout())
    }

    fn layout(&self) -> Layout<'_> {
        Layout {
            schema: &self.schema,
            original: &self.original,
            current: &self.current,
            open_sections: &self.open_sections,
            chosen_variants: &self.chosen_variants,
            opens_all_sections: false,
        }
    }

    /// Checks a document against the schema. A problem that the original document already had does
    /// not block saving.
    fn validate(&self, document: &Value) -> Vec<Finding> {
        let mut findings = findings::validate(&self.schema, document);

        let known_problems = KnownProblems::new(&self.original_findings, &self.original);
        for finding in &mut findings {
            finding.blocks_saving = !known_problems.contains(finding, document);
        }

        let mut rows = self.row_finder();
        findings.retain(|finding| !is_about_hidden_secret(finding, document, &mut rows));
        findings
    }

    /// Recomputes everything that is derived from the current document.
    fn refresh(&mut self) {
        self.rows = self.layout().rows();
        self.secret_paths = secrets::paths(&self.schema, &self.current);
        self.masked_current = secrets::masked_at(&self.secret_paths, &self.current);

        // A field with unfinished text shows that text, so its value's problems would mislead.
        let mut findings = self.validate(&self.current);
        findings.retain(|finding| !self.unfinished.contains_key(&finding.path));

        for (path, text) in &self.unfinished {
            let message = self.explain_unfinished(path, text);
            findings.push(Finding::new(path.clone(), message));
        }

        findings.extend_from_slice(&self.save_findings);
        self.findings = findings;
    }

    fn explain_unfinished(&self, path: &Path, text: &str) -> String {
        let row = self.row_at(path);

        // A draft records that a secret was typed, but not the secret.
        if row.secret && text.is_empty() {
            return "a new secret was typed here and is never stored: type it again, or undo"
                .into();
        }

        match self.parse_typed(&row, &row.widget, text) {
            Ok(_) => "the edit is unfinished: open the field and finish it, or undo".into(),
            Err(problem) => format!("the edit is unfinished: {problem}"),
        }
    }
}

/// A secret that the agent masks or leaves out cannot be checked here.
fn is_about_hidden_secret(finding: &Finding, document: &Value, rows: &mut RowFinder) -> bool {
    match finding.path.get(document) {
        Some(value) => secrets::is_mask(value),
        None => !finding.blocks_saving && rows.row_at(&finding.path).secret,
    }
}
