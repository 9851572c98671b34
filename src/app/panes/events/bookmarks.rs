//! Bookmarks on events and changes. They are remembered, and lead back to rows that are no longer
//! loaded.

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::{
    app::{
        broadcast::Broadcast,
        components::remembered::Remembered,
        context::Context,
        dialogs::picker::{Choice, Picker},
        keys::{Action, KeyContext},
        pending::Pending,
        state::{
            State,
            scrollback::{Content, Row},
        },
    },
    text, time,
    widgets::table::Column,
    workflows::preferences::Preference,
};

const MOST_BOOKMARKS: usize = 200;
const SUMMARY_WIDTH: usize = 80;
const MAX_CELL_WIDTH: usize = 20;

/// Identifies a row by what it holds, because a row that is loaded again gets another id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// The agent's name in the config.
    pub agent: String,
    /// The event's number, if it has one.
    sequence: Option<u64>,
    /// Tells the event from another that has the same number.
    fingerprint: u32,
    /// The row's time, in milliseconds since 1970.
    millisecond: i64,
    summary: String,
}

impl Bookmark {
    /// Returns `None` for a marker between events.
    fn of(row: &Row, state: &State) -> Option<Self> {
        let agent = &state.agents[row.agent];
        let (time, summary) = match &row.content {
            Content::Event(event) => {
                let details = event.details(agent.dialect());
                let summary = format!("{} {}", details.kind, details.message);
                (details.time.unwrap_or(row.arrived_at()), summary)
            }
            Content::Change(change) => (change.time, change.text()),
            _ => return None,
        };

        Some(Self {
            agent: agent.name().to_owned(),
            sequence: row.event().and_then(|event| event.sequence),
            fingerprint: fingerprint(row, state)?,
            millisecond: time.as_millisecond(),
            summary: text::clip(summary.trim(), SUMMARY_WIDTH).into_owned(),
        })
    }

    pub fn time(&self) -> Timestamp {
        Timestamp::from_millisecond(self.millisecond).unwrap_or_default()
    }

    /// The fingerprint takes a parse, so it is compared last.
    pub fn is_on(&self, row: &Row, state: &State) -> bool {
        row.event().and_then(|event| event.sequence) == self.sequence
            && state.agents[row.agent].name() == self.agent
            && fingerprint(row, state) == Some(self.fingerprint)
    }
}

fn fingerprint(row: &Row, state: &State) -> Option<u32> {
    match &row.content {
        Content::Event(event) => Some(event.fingerprint(state.agents[row.agent].dialect())),
        Content::Change(change) => {
            let second = change.time.as_second();
            Some(text::digest(&format!("{second} {}", change.reason)))
        }
        _ => None,
    }
}

/// The stored bookmarks, oldest row first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct BookmarkList(Vec<Bookmark>);

impl Preference for BookmarkList {
    const NAME: &'static str = "event_bookmarks";
}

/// What the operator can choose in the list of bookmarks.
#[derive(Clone)]
enum ListChoice {
    GoTo(Bookmark),
    RemoveAll,
}

/// The bookmarks, and the dialog that lists them.
#[derive(Default)]
pub struct Bookmarks {
    list: Remembered<BookmarkList>,
    picking: Pending<ListChoice>,
}

impl Bookmarks {
    fn all(&self) -> &[Bookmark] {
        &self.list.get().0
    }

    pub fn is_empty(&self) -> bool {
        self.all().is_empty()
    }

    pub fn is_on(&self, row: &Row, state: &State) -> bool {
        self.all().iter().any(|bookmark| bookmark.is_on(row, state))
    }

    pub fn toggle(&mut self, row: &Row, cx: &mut Context) {
        let mut bookmarks = self.all().iter();
        if let Some(position) = bookmarks.position(|bookmark| bookmark.is_on(row, &cx.state)) {
            self.list.change(cx, |list| {
                list.0.remove(position);
            });
            cx.info("Removed the bookmark");
            return;
        }

        let Some(bookmark) = Bookmark::of(row, &cx.state) else {
            cx.info("Only an event or a change can have a bookmark");
            return;
        };
        let key = cx.state.keymap.key(KeyContext::Events, Action::Bookmarks);
        if self.all().len() >= MOST_BOOKMARKS {
            cx.info(format!(
                "There are {MOST_BOOKMARKS} bookmarks already. {key} lists them, to remove some"
            ));
            return;
        }

        self.list.change(cx, |list| {
            list.0.push(bookmark);
            list.0.sort_by_key(|bookmark| bookmark.millisecond);
        });
        cx.info(format!("Bookmarked. {key} lists the bookmarks"));
    }

    pub fn open_list(&mut self, zone: &TimeZone, cx: &mut Context) {
        if self.is_empty() {
            let key = cx.state.keymap.key(KeyContext::Events, Action::Bookmark);
            cx.info(format!("There are no bookmarks. {key} sets one"));
            return;
        }

        let mut choices = Vec::new();
        for bookmark in self.all() {
            let when = time::date_and_clock(bookmark.time(), zone);
            choices.push(Choice {
                cells: vec![when, bookmark.agent.clone(), bookmark.summary.clone()],
                value: ListChoice::GoTo(bookmark.clone()),
            });
        }
        choices.push(Choice {
            cells: ["", "", "Remove all bookmarks"].map(str::to_owned).into(),
            value: ListChoice::RemoveAll,
        });

        let cells_at = |index: usize| choices.iter().map(move |choice| &choice.cells[index]);
        let columns = vec![
            Column::fitting("Time", cells_at(0), MAX_CELL_WIDTH),
            Column::fitting("Agent", cells_at(1), MAX_CELL_WIDTH),
            Column::flexible("Event"),
        ];
        self.picking = Picker::table("Bookmarks", columns, choices).open(cx);
    }

    /// Returns the bookmark that the operator has chosen to go to.
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) -> Option<Bookmark> {
        self.list.on_broadcast(broadcast, cx);

        match self.picking.resolve(broadcast)? {
            ListChoice::GoTo(bookmark) => Some(bookmark),
            ListChoice::RemoveAll => {
                let count = text::count(self.all().len(), "bookmark");
                self.list.change(cx, |list| list.0.clear());
                cx.info(format!("Removed {count}"));
                None
            }
        }
    }
}
