//! `--filter` and `--count-by` of `cases list`.

use clap::Args;

use crate::{
    cli::{
        self,
        output::{self, Output},
    },
    error::Result,
    model::case::Case,
    workflows::filter::{FieldCheck, FieldName, FilterQuery, Searched, ValueCounts},
};

/// The options that narrow the list of cases, or sum it up.
#[derive(Args)]
pub struct Selection {
    /// List only the cases that match: words, field=value, amount>100, age>1d, A OR B, -term
    #[arg(
        long,
        value_name = "QUERY",
        allow_hyphen_values = true,
        value_parser = FilterQuery::parse
    )]
    filter: Option<FilterQuery>,
    /// Print how many cases have each value of this field, largest first
    #[arg(long, value_name = "FIELD", value_parser = FieldName::parse)]
    pub count_by: Option<FieldName>,
}

impl Selection {
    pub fn includes(&self, case: &Case, agent: &str) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| filter.matches_case(case, agent))
    }

    /// Warns of each field in the options that none of the cases has.
    pub fn point_out_unknown_fields(&self, cases: &[(&Case, &str)]) {
        let counted = self.count_by.clone().map(FilterQuery::having);

        for query in self.filter.iter().chain(&counted) {
            let mut check = FieldCheck::new(query);
            for (case, agent) in cases {
                Searched::with_case(case, agent, |record| check.observe(query, record));
            }

            for warning in check.warnings("case") {
                output::note(format!("warning: {warning}"));
            }
        }
    }
}

/// Prints how many of the cases have each value. Each case comes with its agent's name.
pub fn print_counts(field: &FieldName, cases: &[(&Case, &str)], output: &mut Output) -> Result<()> {
    let mut counts = ValueCounts::default();
    for (case, agent) in cases {
        counts.add(field.value_in_case(case, agent));
    }

    cli::counts::print(counts.largest_first(), output)
}
