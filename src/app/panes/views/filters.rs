//! Choosing the values of a view's declared filters, which the agent applies.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{old_picker::Picker, old_question::LineDialog},
        message::RequestId,
        state::drafts::ANSWER,
    },
    model::{draft::DraftKey, view::ViewFilter},
    widgets::{Line, table::Column},
};

/// Keys and values, as they are sent.
pub type Chosen = Vec<(String, String)>;

pub enum Asking {
    Which(RequestId, Vec<ViewFilter>),
    Values(RequestId, ViewFilter),
}

fn draft_key(filter: &ViewFilter) -> DraftKey {
    DraftKey::view_filter(&filter.key)
}

fn labels(filter: &ViewFilter, chosen: &Chosen) -> String {
    let label = |value: &String| {
        filter
            .options
            .iter()
            .find(|(own, _)| own == value)
            .map_or(value, |(_, label)| label)
            .clone()
    };
    chosen
        .iter()
        .filter(|(key, _)| *key == filter.key)
        .map(|(_, value)| label(value))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn summary(filters: &[ViewFilter], chosen: &Chosen) -> String {
    let set = filters
        .iter()
        .map(|filter| (filter, labels(filter, chosen)))
        .filter(|(_, labels)| !labels.is_empty());
    set.map(|(filter, labels)| format!(" · {}: {labels}", filter.title))
        .collect()
}

impl Asking {
    pub fn start(filters: &[ViewFilter], chosen: &Chosen, cx: &mut Context) -> Self {
        if let [only] = filters
            && !only.options.is_empty()
        {
            return Self::values(only.clone(), chosen, cx);
        }
        let mut rows: Vec<_> = filters
            .iter()
            .map(|filter| vec![filter.title.clone(), labels(filter, chosen)])
            .collect();
        rows.extend((!chosen.is_empty()).then(|| vec!["(clear all)".to_owned(), String::new()]));
        let columns = vec![
            Column::fitting("filter", rows.iter().map(|row| &row[0]), 30),
            Column::flexible("now"),
        ];
        Self::Which(
            Picker::table("Filters", columns, rows).open(cx),
            filters.to_vec(),
        )
    }

    fn values(filter: ViewFilter, chosen: &Chosen, cx: &mut Context) -> Self {
        let is_chosen =
            |(value, _): &(String, String)| chosen.contains(&(filter.key.clone(), value.clone()));
        let places: Vec<_> = filter
            .options
            .iter()
            .zip(1..)
            .filter(|(option, _)| is_chosen(option))
            .map(|(_, place)| place)
            .collect();
        let picker = Picker::new(
            &filter.title,
            ["(any)"]
                .into_iter()
                .chain(filter.options.iter().map(|(_, label)| label.as_str())),
        );
        let ticket = match (filter.options.is_empty(), filter.is_multiple) {
            (true, is_multiple) => {
                let note = Line::muted(if is_multiple {
                    "Its values, with commas between them"
                } else {
                    "Its value"
                });
                let text = Some(cx.state.drafts.get(&draft_key(&filter), ANSWER).to_owned())
                    .filter(|draft| !draft.is_empty())
                    .unwrap_or_else(|| labels(&filter, chosen));
                LineDialog::new(&filter.title, note, &text)
                    .kept_as(&draft_key(&filter), ANSWER)
                    .open(cx)
            }
            (false, true) => picker.ticking(places).open(cx),
            (false, false) => picker
                .selecting(places.first().copied().unwrap_or(0))
                .open(cx),
        };
        Self::Values(ticket, filter)
    }

    /// Returns the question that is open after this message.
    pub fn receive(
        self,
        broadcast: &Broadcast,
        chosen: &mut Chosen,
        cx: &mut Context,
    ) -> Option<Self> {
        let options = |filter: &ViewFilter, places: &[usize]| {
            places
                .iter()
                .filter_map(|place| Some(filter.options.get(place.checked_sub(1)?)?.0.clone()))
                .collect()
        };
        let (filter, values): (_, Vec<String>) = match (&self, broadcast) {
            (Self::Which(own, filters), Broadcast::Picked(ticket, place)) if own == ticket => {
                let next = filters
                    .get(*place)
                    .map(|filter| Self::values(filter.clone(), chosen, cx));
                chosen.retain(|_| next.is_some());
                return next;
            }
            (Self::Values(own, filter), Broadcast::Picked(ticket, place)) if own == ticket => {
                (filter, options(filter, &[*place]))
            }
            (Self::Values(own, filter), Broadcast::Ticked(ticket, places)) if own == ticket => (
                filter,
                options(filter, if places.contains(&0) { &[] } else { places }),
            ),
            (Self::Values(own, filter), Broadcast::Answered(ticket, text)) if own == ticket => (
                filter,
                text.split(|c| c == ',' && filter.is_multiple)
                    .map(str::trim)
                    .filter(|value| !value.is_empty())
                    .map(str::to_owned)
                    .collect(),
            ),
            _ => return Some(self),
        };
        cx.state
            .drafts
            .set(&draft_key(filter), ANSWER, String::new());
        chosen.retain(|(key, _)| *key != filter.key);
        chosen.extend(values.into_iter().map(|value| (filter.key.clone(), value)));
        None
    }
}
