//! Lets the operator hide a field of the events, or give it a column. The choice is remembered.

use indexmap::IndexMap;

use crate::{
    app::{
        broadcast::Broadcast,
        components::remembered::Remembered,
        context::Context,
        dialogs::picker::{Choice, Picker},
        event_line::{FieldColumn, FieldLayout},
        pending::Pending,
        state::{State, scrollback::RowId},
    },
    text,
    widgets::table::Column,
};

/// The fields of this many rows on each side of the selection are offered.
const SAMPLED_ROWS: usize = 250;
const MOST_FIELDS: usize = 300;
const MIN_COLUMN_WIDTH: usize = 8;
const MAX_COLUMN_WIDTH: usize = 32;
const MAX_NAME_WIDTH: usize = 30;

/// The layout of the fields, and the two dialogs that change it.
#[derive(Default)]
pub struct FieldChooser {
    layout: Remembered<FieldLayout>,
    picking_field: Pending<SeenField>,
    picking_placement: Pending<(SeenField, Placement)>,
}

/// A field of the events around the selection.
#[derive(Clone, Default)]
struct SeenField {
    name: String,
    example: String,
    widest_value: usize,
}

/// Where a field is shown.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Column,
    Hidden,
    AfterMessage,
}

impl Placement {
    const ALL: [Self; 3] = [Self::Column, Self::Hidden, Self::AfterMessage];

    fn of(name: &str, layout: &FieldLayout) -> Self {
        if layout.has_column(name) {
            Self::Column
        } else if layout.is_hidden(name) {
            Self::Hidden
        } else {
            Self::AfterMessage
        }
    }

    fn state(self) -> &'static str {
        match self {
            Self::Column => "column",
            Self::Hidden => "hidden",
            Self::AfterMessage => "",
        }
    }

    fn command(self) -> &'static str {
        match self {
            Self::Column => "Make it a column",
            Self::Hidden => "Hide it",
            Self::AfterMessage => "Show it after the message",
        }
    }
}

impl FieldChooser {
    pub fn layout(&self) -> &FieldLayout {
        self.layout.get()
    }

    pub fn ask_for_field(&mut self, selected: RowId, cx: &mut Context) {
        let fields = self.fields_around(selected, &cx.state);
        if fields.is_empty() {
            cx.info("These events have no further fields");
            return;
        }

        let names = fields.iter().map(|field| &field.name);
        let columns = vec![
            Column::fitting("Field", names, MAX_NAME_WIDTH),
            Column::fixed("Shown", Placement::Column.state().len()),
            Column::flexible("Example"),
        ];
        let to_choice = |field: SeenField| Choice {
            cells: vec![
                field.name.clone(),
                Placement::of(&field.name, self.layout()).state().to_owned(),
                field.example.clone(),
            ],
            value: field,
        };
        let choices = fields.into_iter().map(to_choice).collect();

        self.picking_field =
            Picker::table("Hide a field, or make it a column", columns, choices).open(cx);
    }

    /// The fields that were placed before come first, so that any choice can be undone.
    fn fields_around(&self, selected: RowId, state: &State) -> Vec<SeenField> {
        let mut fields: IndexMap<String, SeenField> = IndexMap::new();
        let layout = self.layout();
        let column_names = layout.columns.iter().map(|column| &column.name);
        for name in column_names.chain(&layout.hidden) {
            fields.insert(name.clone(), SeenField::named(name));
        }

        let above = state.events.shown_backwards_from(selected);
        let below = state.events.shown_forwards_from(selected);
        for row in above.take(SAMPLED_ROWS).chain(below.take(SAMPLED_ROWS)) {
            let Some(event) = row.event() else {
                continue;
            };

            let (_, event_fields) = event.details_and_fields(state.agents[row.agent].dialect());
            for field in event_fields.into_iter().take(MOST_FIELDS) {
                let seen = fields.entry(field.name);
                seen.or_insert_with_key(|name| SeenField::named(name))
                    .add_value(&field.value);
            }
        }

        fields.into_values().take(MOST_FIELDS).collect()
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.layout.on_broadcast(broadcast, cx);

        if let Some(field) = self.picking_field.resolve(broadcast) {
            self.ask_for_placement(&field, cx);
        }
        if let Some((field, placement)) = self.picking_placement.resolve(broadcast) {
            self.layout
                .change(cx, |layout| place(field, placement, layout));
        }
    }

    fn ask_for_placement(&mut self, field: &SeenField, cx: &mut Context) {
        let present = Placement::of(&field.name, self.layout());
        let choices = Placement::ALL
            .into_iter()
            .filter(|placement| *placement != present)
            .map(|placement| (placement.command(), (field.clone(), placement)));

        self.picking_placement = Picker::new(&field.name, choices).open(cx);
    }
}

impl SeenField {
    fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    fn add_value(&mut self, value: &str) {
        let value = text::clip(value, MAX_COLUMN_WIDTH);

        self.widest_value = self.widest_value.max(text::width(&value));
        if self.example.is_empty() {
            self.example = value.into_owned();
        }
    }
}

fn place(field: SeenField, placement: Placement, layout: &mut FieldLayout) {
    layout.columns.retain(|column| column.name != field.name);
    layout.hidden.retain(|name| *name != field.name);

    match placement {
        Placement::Column => {
            let widest = field.widest_value.max(text::width(&field.name));

            layout.columns.push(FieldColumn {
                name: field.name,
                width: widest.clamp(MIN_COLUMN_WIDTH, MAX_COLUMN_WIDTH),
            });
        }
        Placement::Hidden => layout.hidden.push(field.name),
        Placement::AfterMessage => {}
    }
}
