//! Tests of the doctor, against the demo's services and a fake LangGraph server.

mod apply;
mod eacp;
mod gateway;
mod langgraph;
mod parameters;

use super::{Report, examine};
use crate::workflows::Services;

/// What the doctor says about all connections, as text.
struct Diagnosis {
    has_miss: bool,
    /// One line for each finding, in the form `Grade topic: text`.
    findings: String,
    config_lines: String,
}

async fn diagnose(services: &Services) -> Diagnosis {
    let reports = examine(services).await.unwrap();
    let mut findings = String::new();
    let mut config_lines = String::new();

    for report in &reports {
        for finding in &report.findings {
            findings += &format!("{:?} {}: {}\n", finding.grade, finding.topic, finding.text);
        }
        for line in &report.advice {
            config_lines += &format!("{line}\n");
        }
    }

    Diagnosis {
        has_miss: reports.iter().any(Report::has_miss),
        findings,
        config_lines,
    }
}

impl Diagnosis {
    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(
            self.findings.contains(words),
            "{words:?} is not in:\n{}",
            self.findings
        );
    }

    #[track_caller]
    fn assert_never_says(&self, words: &str) {
        assert!(
            !self.findings.contains(words),
            "{words:?} is in:\n{}",
            self.findings
        );
    }

    #[track_caller]
    fn assert_suggests(&self, lines: &str) {
        assert!(self.config_lines.contains(lines), "{}", self.config_lines);
    }

    #[track_caller]
    fn assert_no_miss(&self) {
        assert!(!self.has_miss, "{}", self.findings);
    }
}
