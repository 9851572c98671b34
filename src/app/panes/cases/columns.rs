//! The columns of the queue, the cells of a case, and the colours of causes and ages.

use indexmap::IndexSet;
use jiff::{SignedDuration, Timestamp};

use super::{
    CasesPane,
    arrangement::{Arrangement, QueueColumn},
    groups::Grouping,
    queue::{AgentCase, Shelf},
};
use crate::{
    app::state::State,
    time,
    widgets::{Line, Role, table::Column},
    workflows::filter::FieldName,
};

const MARK_WIDTH: usize = 1;
const AGE_WIDTH: usize = 3;
const WAKING_WIDTH: usize = "12-25 09:30".len();
const MAX_LABEL_WIDTH: usize = 22;
const MAX_AGENT_WIDTH: usize = 16;
const MAX_CAUSE_WIDTH: usize = 24;
const MAX_FIELD_WIDTH: usize = 24;
const MAX_TITLE_WIDTH: usize = 100;
/// The cause is hidden before a title is cut to less than this.
const READABLE_TITLE_WIDTH: usize = 40;
/// Measuring every title of a long queue would slow each refresh down.
const MEASURED_TITLES: usize = 500;
/// About how many cases are read to find the width of a field's column.
const WIDTH_SAMPLE_SIZE: usize = 200;

/// The role of an age that has reached each of these, longest first.
const AGE_ROLES: [(SignedDuration, Role); 3] = [
    (SignedDuration::from_hours(24), Role::Error),
    (SignedDuration::from_hours(4), Role::Warning),
    (SignedDuration::from_hours(1), Role::Text),
];

/// Gives causes their colours in the order in which they appear, so that the first six differ and
/// none changes its colour during a run.
#[derive(Default)]
pub struct CauseColours {
    causes: IndexSet<String>,
}

impl CauseColours {
    pub fn learn(&mut self, cause: &str) {
        if !cause.is_empty() && !self.causes.contains(cause) {
            self.causes.insert(cause.to_owned());
        }
    }

    pub fn role(&self, cause: &str) -> Role {
        match self.causes.get_index_of(cause) {
            Some(position) => Role::CAUSES[position % Role::CAUSES.len()],
            None => Role::Text,
        }
    }
}

/// The age as text, which stands out more the older it is.
pub fn age_line(created: Option<Timestamp>, now: Timestamp) -> Line {
    let Some(created) = created else {
        return Line::default();
    };

    let age = now.duration_since(created);
    let reached = AGE_ROLES.iter().find(|(threshold, _)| age >= *threshold);
    let role = reached.map_or(Role::Muted, |(_, role)| *role);

    Line::new(role, time::age(created, now))
}

/// The columns, in the order of [`CasesPane::row_cells`]. What the groups' headings say is left out.
pub fn columns_for(
    rows: &[AgentCase],
    arrangement: &Arrangement,
    shelf: Shelf,
    state: &State,
) -> Vec<Column> {
    let labels = rows.iter().map(|row| &row.case.label);
    let agent_names = state.agents.iter().map(|agent| agent.name());
    let causes = rows.iter().map(|row| &row.case.reason_code);

    let shows_agent = state.agents.len() > 1
        && arrangement.shows(&QueueColumn::Agent)
        && arrangement.grouping != Some(Grouping::Agent);
    let shows_cause =
        arrangement.shows(&QueueColumn::Cause) && arrangement.grouping != Some(Grouping::Cause);

    let mut columns = vec![
        Column::fixed("", MARK_WIDTH),
        Column::fitting("case", labels, MAX_LABEL_WIDTH),
        Column::fixed("age", AGE_WIDTH).only_if(arrangement.shows(&QueueColumn::Age)),
        Column::fixed("wakes", WAKING_WIDTH).only_if(shelf == Shelf::Snoozed),
        Column::fitting("agent", agent_names, MAX_AGENT_WIDTH).only_if(shows_agent),
    ];
    for name in &arrangement.fields {
        columns.push(field_column(name, rows, state));
    }

    let titles = rows.iter().take(MEASURED_TITLES).map(|row| &row.case.title);
    let title = Column::fitting("title", titles, MAX_TITLE_WIDTH).stretched();
    let cause = Column::fitting("cause", causes, MAX_CAUSE_WIDTH)
        .only_if_it_leaves(title.width().min(READABLE_TITLE_WIDTH))
        .only_if(shows_cause);

    columns.extend([title, cause]);
    columns
}

fn field_column(name: &str, rows: &[AgentCase], state: &State) -> Column {
    let field = FieldName::new(name);
    let sample = rows.iter().step_by(1 + rows.len() / WIDTH_SAMPLE_SIZE);
    let values = sample.filter_map(|row| row.field_value(&field, state));

    // The first name of a path, such as "fields", is shared by most fields and only takes room.
    let title = name.split_once('.').map_or(name, |(_, rest)| rest);

    Column::fitting(title, values, MAX_FIELD_WIDTH).optional()
}

impl CasesPane {
    pub(super) fn row_cells(&self, row: &AgentCase, state: &State) -> Vec<Line> {
        let case = &row.case;
        let cause_role = self.queue.cause_colours.role(&case.reason_code);
        let highlighted = |role, text: &str| {
            let line = Line::new(role, text);
            let matches = self.list.filter.query.highlights(&line.text());
            line.highlighted(&matches)
        };

        // The label has the cause's colour too, because a narrow list hides the cause.
        let mut cells = vec![
            self.row_symbol(row, state),
            highlighted(cause_role, &case.label),
            age_line(case.created, state.now),
            self.waking_cell(row, state),
            highlighted(Role::Muted, state.agents[row.agent].name()),
        ];
        for name in &self.arrangement.get().fields {
            let value = row.field_value(&FieldName::new(name), state);
            cells.push(highlighted(Role::Text, &value.unwrap_or_default()));
        }

        let title = highlighted(Role::Text, &case.title);
        let signs = self
            .still_open
            .row_prefix(row)
            .join(self.note_sign(row, state));
        cells.push(signs.join(title));
        cells.push(highlighted(cause_role, &case.reason_code));
        cells
    }

    fn waking_cell(&self, row: &AgentCase, state: &State) -> Line {
        let Some(snooze) = row.snooze(self.notebook.annotations(), state) else {
            return Line::default();
        };

        let local = state.zone.to_datetime(snooze.until);
        Line::plain(local.strftime("%m-%d %H:%M").to_string())
    }

    fn note_sign(&self, row: &AgentCase, state: &State) -> Line {
        match row.note(self.notebook.annotations(), state) {
            Some(_) => Line::new(Role::Key, "[note] "),
            None => Line::default(),
        }
    }
}
