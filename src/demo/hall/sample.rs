//! The three threads that the sample hall starts with.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{DemoHall, OPERATOR_ID};

const STARTING_CREDITS: i64 = 5;

impl DemoHall {
    pub fn new() -> Self {
        let mut hall = Self {
            credits: STARTING_CREDITS,
            ..Self::default()
        };

        hall.add_feedback_thread();
        hall.add_survey_thread();
        hall.add_video_thread();

        hall
    }

    /// The support desk asks the operator for a summary of last week's customer feedback.
    fn add_feedback_thread(&mut self) {
        let request =
            "Please condense last week's customer feedback to one page, by kind of problem.";
        let index = self.open_thread("actor_Support", OPERATOR_ID, request, minutes_ago(190));

        self.add_event(index, "collaboration.mentioned");
    }

    /// The operator has asked for a summary of a survey, and a first draft awaits review.
    fn add_survey_thread(&mut self) {
        let request = "Please summarise the December course survey on one page.";
        let index = self.open_thread(OPERATOR_ID, "actor_Survey desk", request, minutes_ago(130));

        let brief = json!({
            "title": "Course survey summary",
            "description": "One page on the December survey.",
            "inputs": [],
            "acceptance_criteria": ["Names the sample size", "Gives the three main complaints"],
            "required_artifacts": [{"filename": "summary.md", "media_type": "text/markdown"}],
        });
        self.add_task(index, &brief);

        let draft = "# December survey\n\nMost people liked the course.\n";
        self.submit_as_counterpart(index, "First draft", draft);
    }

    /// One team asks the operator for a short video, in Russian, and another comments in Chinese.
    fn add_video_thread(&mut self) {
        let requester = "actor_Учебный отдел";
        let request = "Нужен короткий ролик о том, как подать заявку.";
        let index = self.open_thread(requester, OPERATOR_ID, request, minutes_ago(65));

        let comment = "去年做过一个类似的，两分钟长。";
        self.add_message(index, "actor_宣传部", comment, "human", minutes_ago(62));

        self.add_event(index, "collaboration.mentioned");
    }
}

fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}
