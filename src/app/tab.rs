//! The tabs. Their numbers never change: a tab that has nothing to show stays in the tab bar
//! and says why it is empty.

/// One of the tabs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tab {
    Agent,
    Cases,
    Events,
    Settings,
    Hall,
    Eva,
    Work,
    Views,
}

impl Tab {
    /// In the order of the tab bar.
    pub const ALL: [Self; 8] = [
        Self::Agent,
        Self::Cases,
        Self::Events,
        Self::Settings,
        Self::Hall,
        Self::Eva,
        Self::Work,
        Self::Views,
    ];

    /// The tab's position in [`Self::ALL`].
    pub fn position(self) -> usize {
        self as usize
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Agent => "Agent",
            Self::Cases => "Cases",
            Self::Events => "Events",
            Self::Settings => "Settings",
            Self::Hall => "Hall",
            Self::Eva => "Eva",
            Self::Work => "Work",
            Self::Views => "Views",
        }
    }
}
