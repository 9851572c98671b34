//! The console's own checks of a whole OpenAPI document, as the lines of a validation card.

use indexmap::IndexSet;
use serde_json::Value;

use super::validity::{self, CheckResult};
use crate::{
    cards::{CheckStatus, ValidationCheck},
    text,
};

const MAX_FAULTS_PER_CHECK: usize = 10;
const MAX_FAULT_WIDTH: usize = 240;

/// One line for each check that the document passes, and one for each fault.
pub fn checks_of(document: &Value) -> Vec<ValidationCheck> {
    validity::check_whole(document)
        .into_iter()
        .flat_map(lines_of)
        .collect()
}

fn lines_of(result: CheckResult) -> Vec<ValidationCheck> {
    if result.errors.is_empty() {
        return vec![ValidationCheck {
            status: CheckStatus::Pass,
            message: result.claim.to_owned(),
        }];
    }

    let faults: IndexSet<String> = result.errors.into_iter().collect();
    let mut lines: Vec<ValidationCheck> = faults.iter().map(|fault| fault_line(fault)).collect();

    if lines.len() > MAX_FAULTS_PER_CHECK {
        // Warnings must not push an error out of sight.
        lines.sort_by_key(|line| line.status != CheckStatus::Error);

        let left_out = lines.split_off(MAX_FAULTS_PER_CHECK);
        lines.push(ValidationCheck {
            status: left_out[0].status,
            message: format!("and {} more from the same check", left_out.len()),
        });
    }

    lines
}

fn fault_line(fault: &str) -> ValidationCheck {
    let message = text::clip(fault, MAX_FAULT_WIDTH);

    if validity::is_about_other_file(fault) {
        ValidationCheck {
            status: CheckStatus::Warning,
            message: format!("{message}, and other files are not read"),
        }
    } else {
        ValidationCheck {
            status: CheckStatus::Error,
            message: message.into_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn statuses_with_references(references: &[String]) -> Vec<CheckStatus> {
        let schemas: Value = references
            .iter()
            .zip(0..)
            .map(|(reference, number)| (format!("S{number}"), json!({"$ref": reference})))
            .collect();
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "Shop", "version": "1"},
            "components": {"schemas": schemas},
        });

        let statuses = checks_of(&document).into_iter().map(|check| check.status);
        statuses
            .filter(|status| *status != CheckStatus::Pass)
            .collect()
    }

    #[test]
    fn a_valid_document_passes_every_check() {
        assert_eq!(statuses_with_references(&[]), []);
    }

    #[test]
    fn a_broken_reference_is_an_error_and_one_to_another_file_is_a_warning() {
        let references = ["#/nowhere".to_owned(), "other.yaml".to_owned()];

        let statuses = statuses_with_references(&references);

        assert_eq!(statuses, [CheckStatus::Error, CheckStatus::Warning]);
    }

    #[test]
    fn faults_past_the_limit_share_one_line() {
        let references: Vec<String> = (0..30).map(|number| format!("#/no{number}")).collect();

        let statuses = statuses_with_references(&references);

        assert_eq!(statuses.len(), MAX_FAULTS_PER_CHECK + 1);
    }
}
