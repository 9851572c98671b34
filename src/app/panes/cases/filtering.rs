//! Shows the listed cases to the filter bar, which completes terms and points out unknown fields.

use super::{CasesPane, listing::shown_listings};
use crate::{
    app::{context::Context, state::State},
    workflows::filter::{FieldCheck, Searched},
};

impl CasesPane {
    pub(super) fn complete_filter(&mut self, cx: &mut Context) {
        let listings = shown_listings(self.other_status.as_ref(), &cx.state);

        let has_changed = self.list.filter.complete(|completer| {
            for (agent, listing) in listings.with_ids() {
                let name = cx.state.agents[agent].name();

                for case in listing.cases() {
                    Searched::with_case(case, name, |record| completer.observe(record));
                }
            }
        });

        if has_changed {
            self.refilter(cx);
        }
    }

    /// Measures the filter's ages from the present, and checks its fields against the cases.
    pub(super) fn prepare_filter(&mut self, state: &State) {
        let filter = &mut self.list.filter;
        filter.query.set_now(state.now);

        let mut check = FieldCheck::new(&filter.query);
        for (agent, listing) in shown_listings(self.other_status.as_ref(), state).with_ids() {
            let name = state.agents[agent].name();

            for case in listing.cases() {
                Searched::with_case(case, name, |record| check.observe(&filter.query, record));
            }
        }

        filter.warnings = check.warnings("case");
    }
}
