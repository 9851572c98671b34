//! The further agents of the demo's fleet. Each is a sample agent under another name, with many
//! cases of a few causes.

use super::sample::{AgentSample, SampleCase};
use crate::demo::values::text_or_empty;

/// The minutes between two cases of a sibling.
const MINUTES_BETWEEN_CASES: i64 = 17;
const FIRST_INVOICE_NUMBER: usize = 4100;

/// How one further agent differs from the sample that it is made from.
pub struct Sibling {
    pub name: &'static str,
    /// What the agent calls itself.
    pub title: &'static str,
    pub version: &'static str,
    pub case_prefix: &'static str,
    /// The causes of its cases, which take turns.
    pub causes: &'static [&'static str],
    pub case_count: usize,
    /// Differs between siblings, so that a comparison of their settings finds something.
    pub approval_limit: u32,
    /// Why the agent is not ready, if it is not.
    pub trouble: Option<&'static str>,
    /// Whether a settings change in the agent's past has made it fail.
    pub has_incident: bool,
}

impl Sibling {
    /// Turns the sample into this agent. Of its cases and events, only the English ones stay.
    pub(super) fn adapt(&self, sample: &mut AgentSample) {
        sample.agent["name"] = self.title.into();
        sample.agent["instance_id"] = format!("{}-01", self.name).into();
        sample.agent["version"] = self.version.into();
        sample.settings["approval_limit"] = self.approval_limit.into();
        sample.case_prefix = self.case_prefix.to_owned();
        sample.cases = self.cases(&sample.cases);
        sample.has_incident = self.has_incident;
        sample.trouble = self.trouble.map(str::to_owned);

        let events = &mut sample.events;
        events.retain(|event| text_or_empty(&event["message"]).is_ascii());

        // An agent in trouble has only warnings and errors, and any other agent has none.
        if self.trouble.is_some() {
            events.retain(|event| event["severity"] != "info");
            sample.status.insert("erp".to_owned(), "failing".into());
        } else {
            events.retain(|event| event["severity"] == "info");
        }
    }

    /// Copies the sample's English cases. The first copy is the one that arrives later.
    fn cases(&self, originals: &[SampleCase]) -> Vec<SampleCase> {
        let english_case_of = |cause: &&str| {
            let mut cases = originals.iter();
            cases.find(|case| case.reason_code == *cause && case.title.is_ascii())
        };
        let templates = self.causes.iter().filter_map(english_case_of).cycle();

        let mut cases = Vec::new();
        for (number, template) in templates.take(self.case_count + 1).enumerate() {
            let invoice = format!("{}{}", self.case_prefix, FIRST_INVOICE_NUMBER + number);

            let mut case = template.clone();
            case.minutes_old = number as i64 * MINUTES_BETWEEN_CASES;
            case.fields.insert("invoice".to_owned(), invoice.into());
            cases.push(case);
        }
        cases
    }
}
