//! Recognises the problems that a document had before it was edited.

use std::collections::HashSet;

use serde_json::Value;

use super::Finding;
use crate::json::{Path, Step};

/// The problems of the original document. One is still the same problem if it lies in a list item
/// that has only been moved.
pub struct KnownProblems<'a>(HashSet<Signature<'a>>);

/// One way to recognise a problem.
#[derive(PartialEq, Eq, Hash)]
struct Signature<'a> {
    message: &'a str,
    /// The keys of the path. `None` stands for any index.
    keys: Vec<Option<&'a Step>>,
    is_missing: bool,
    anchor: Anchor<'a>,
}

/// What must be unchanged for a problem to be the same.
#[derive(PartialEq, Eq, Hash)]
enum Anchor<'a> {
    Path(&'a Path),
    Value(&'a Value),
    Parent(Option<&'a Value>),
}

impl<'a> KnownProblems<'a> {
    pub fn new(findings: &'a [Finding], document: &'a Value) -> Self {
        let all_signatures = findings
            .iter()
            .flat_map(|finding| signatures(finding, document));

        Self(all_signatures.collect())
    }

    /// Whether a finding in the edited `document` is one of these problems.
    pub fn contains(&self, finding: &Finding, document: &Value) -> bool {
        signatures(finding, document)
            .iter()
            .any(|signature| self.0.contains(signature))
    }
}

fn signatures<'a>(finding: &'a Finding, document: &'a Value) -> Vec<Signature<'a>> {
    let path = &finding.path;
    let key_of = |step: &'a Step| matches!(step, Step::Key(_)).then_some(step);

    anchors(path, document)
        .into_iter()
        .map(|anchor| Signature {
            message: &finding.message,
            keys: path.steps().iter().map(key_of).collect(),
            is_missing: path.get(document).is_none(),
            anchor,
        })
        .collect()
}

fn anchors<'a>(path: &'a Path, document: &'a Value) -> Vec<Anchor<'a>> {
    let is_list_item = matches!(path.last_step(), Some(Step::Index(_)));

    match path.get(document) {
        Some(value) if !value.is_object() => vec![Anchor::Value(value)],
        // A missing field has no value to compare, and an object may have been edited inside. Such
        // a field is recognised by its path or, if it has moved, by what has moved with it.
        Some(item) if is_list_item => vec![Anchor::Path(path), Anchor::Value(item)],
        _ if path.is_in_list() => {
            let parent = path.parent().and_then(|parent| parent.get(document));
            vec![Anchor::Path(path), Anchor::Parent(parent)]
        }
        _ => vec![Anchor::Path(path)],
    }
}
