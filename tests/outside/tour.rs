//! Follows the demo's tour on the real binary, doing only what its row says.

use crate::{
    operator::Operator,
    session::{Session, Size},
};

/// One screen of the tour.
pub struct Scene {
    /// The whole of what the tour says.
    direction: &'static str,
    /// Something else on the screen, which shows that it has loaded.
    landmark: &'static str,
    /// What the operator presses in response.
    pub keys: &'static str,
}

impl Scene {
    pub async fn wait_until_shown(&self, session: &mut Session) {
        session.see(self.landmark).await;
        session.see(self.direction).await;
    }
}

const fn scene(direction: &'static str, landmark: &'static str, keys: &'static str) -> Scene {
    Scene {
        direction,
        landmark,
        keys,
    }
}

const ASK_FOR_REASON: &str = "A write needs your reason. Type any words, and press Enter";

#[rustfmt::skip]
pub const SCENES: &[Scene] = &[
    scene("1/4  Cases are waiting for you. Press 2 to see them",
        "Cases 135", "2"),
    scene("1/4  These cases need a decision. Press Enter to read one",
        "B-307", "<Enter>"),
    scene("1/4  This is what the agent knows. Press r to resolve the case",
        "order_amount", "rChecked by phone"),
    scene(ASK_FOR_REASON,
        "Checked by phone", "<Enter>"),

    scene("2/4  One agent is in trouble. Press 1 to find it",
        "Resolved B-307", "1"),
    scene("2/4  payroll is not ready. Press Enter to see why",
        "1 in trouble", "<Enter>"),

    scene("3/4  Another agent is ready, yet has errors. Press 3 for the events",
        "ERP refused", "3"),
    scene("3/4  Press ] until these are the events of invoices-uk",
        "payroll", "]]]]"),
    scene("3/4  When did these errors begin? Press H for a histogram",
        "erp.timeout", "H"),
    scene("3/4  The lower bars are errors. Press Enter to go to the selected bar",
        "In all:", "<Enter>"),
    scene("3/4  Only the errors matter now. Press / to filter the events",
        "in the past", "/severity:error"),
    scene("3/4  Type severity:error and press Enter",
        "erp.timeout", "<Enter>"),
    scene("3/4  What do the errors have in common? Press T for top values",
        "erp.timeout", "Tvendor"),
    scene("3/4  Type vendor and press Enter",
        "which field?", "<Enter>"),
    scene("3/4  Most errors are one slow vendor's. Press Esc to look for the cause",
        "Heron Freight", "<Esc>"),
    scene("3/4  What changed just before? Press { for the last settings change",
        "Settings changed", "{"),
    scene("3/4  A colleague has changed the settings. Press Enter to open the change",
        "Settings changed", "<Enter>"),
    scene("3/4  With the change of the timeout selected, press u to revert it",
        "changes.timeout", "u"),
    scene(ASK_FOR_REASON,
        "timeout: 2 → 30", "Too short for the ERP<Enter>"),

    scene("4/4  Eva can clear many cases at once. Press 6 to ask her",
        "Saved the settings", "6clear the queue"),
    scene("4/4  Type clear the queue and press Enter",
        "New chat", "<Enter>"),
    scene("4/4  Eva only proposes, and you decide. Press Esc to select her card",
        "Resume 20 cases", "<Esc>"),
    scene("4/4  With her card selected, press a to apply it",
        "Resume 20 cases", "a"),
    scene(ASK_FOR_REASON,
        "UK-307", "The vendor is registered now<Enter>"),

    scene("Tour done  To connect your own agent, first press Esc to leave this",
        "20 done", "<Esc>"),
    scene("Tour done  To connect your own agent, quit with q and run eva-console",
        "Cases 114", "q"),
];

#[tokio::test]
async fn the_tour_leads_through_the_demo_on_the_smallest_screen() {
    let operator = Operator::new().await;
    let arguments = ["demo", "--still"];
    let mut session = Session::open_with_size(&operator, &arguments, &[], Size::new(80, 24));

    for scene in SCENES {
        scene.wait_until_shown(&mut session).await;
        session.keys(scene.keys);
    }

    assert!(session.wait_for_exit().await.success());
}
