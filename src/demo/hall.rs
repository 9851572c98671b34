//! A sample hall. The operator is the target of some collaborations and the requester of others, and at each poll a
//! scripted counterpart answers whatever is waiting for it.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::agent::{Answered, Refusal, refuse};

pub const ME: &str = "actor_you";

pub struct Thread {
    pub collaboration: Value,
    pub messages: Vec<Value>,
    pub task: Value,
    /// The counterpart has something to answer.
    is_theirs: bool,
}

#[derive(Default)]
pub struct Hall {
    pub threads: Vec<Thread>,
    /// Those that have not been acknowledged.
    pub events: Vec<Value>,
    pub uploads: Vec<Value>,
    pub files: HashMap<String, Vec<u8>>,
    pub credits: i64,
    pub answered: Answered,
    numbers: u64,
}

impl Hall {
    pub fn new() -> Self {
        let mut hall = Self {
            credits: 5,
            ..Self::default()
        };
        let ago = |minutes| Timestamp::now() - SignedDuration::from_mins(minutes);
        let report = hall.open(
            "actor_林",
            ME,
            "请把上周的客户反馈整理成一页摘要，按问题类别归类。",
            ago(190),
        );
        hall.notify(report, "collaboration.mentioned");
        let survey = hall.open(
            ME,
            "actor_Survey desk",
            "Please summarise the December course survey on one page.",
            ago(130),
        );
        hall.add_task(
            survey,
            &json!({
                "title": "Course survey summary", "description": "One page on the December survey.", "inputs": [],
                "acceptance_criteria": ["Names the sample size", "Gives the three main complaints"],
                "required_artifacts": [{"filename": "summary.md", "media_type": "text/markdown"}],
            }),
        );
        hall.deliver(
            survey,
            "First draft",
            "# December survey\n\nMost people liked the course.\n",
        );
        let video = hall.open(
            "actor_Учебный отдел",
            ME,
            "Нужен короткий ролик о том, как подать заявку.",
            ago(65),
        );
        hall.say(
            video,
            "actor_Методист",
            "В прошлом году был похожий, на две минуты.",
            "human",
            ago(62),
        );
        hall.notify(video, "collaboration.mentioned");
        hall
    }

    fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    fn open(&mut self, requester: &str, target: &str, text: &str, at: Timestamp) -> usize {
        let index = self.threads.len();
        let id = format!("collab_{}", index + 1);
        let collaboration = json!({"id": id, "requester_id": requester, "target_id": target, "task_id": null, "status": "awaiting_agent", "budget_credits": 1});
        self.threads.push(Thread {
            collaboration,
            messages: Vec::new(),
            task: Value::Null,
            is_theirs: false,
        });
        self.say(index, requester, text, "human", at);
        index
    }

    pub fn say(
        &mut self,
        thread: usize,
        actor: &str,
        text: &str,
        source: &str,
        at: Timestamp,
    ) -> &mut Value {
        let number = self.number();
        let message = json!({
            "id": format!("msg_{number}"), "seq": number, "actor_id": actor, "actor_name": actor.trim_start_matches("actor_"),
            "source": source, "content": text, "reply_to": null, "created_at": format!("{at:.0}"),
        });
        self.threads[thread].messages.push_mut(message)
    }

    pub fn notify(&mut self, thread: usize, kind: &str) {
        let (id, collaboration) = (self.number(), &self.threads[thread].collaboration);
        self.events.push(
            json!({"id": id, "type": kind, "collaboration_id": collaboration["id"], "collaboration": collaboration}),
        );
    }

    fn add_task(&mut self, index: usize, brief: &Value) {
        let Thread {
            collaboration,
            task,
            ..
        } = &mut self.threads[index];
        *task = brief.clone();
        (task["id"], task["brief_revision"], task["submissions"]) =
            (format!("task_{}", index + 1).into(), 1.into(), json!([]));
        (
            task["status"],
            collaboration["status"],
            collaboration["task_id"],
        ) = (
            "in_progress".into(),
            "in_progress".into(),
            task["id"].clone(),
        );
    }

    pub fn keep_file(&mut self, name: &Value, media_type: &Value, bytes: Vec<u8>) -> Value {
        let digest: String = Sha256::digest(&bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let file = json!({"filename": name, "media_type": media_type, "size": bytes.len(), "sha256": digest, "download_url": format!("/hall/files/{digest}")});
        self.files.insert(digest, bytes);
        file
    }

    fn add_submission(&mut self, index: usize, summary: &Value, artifacts: Vec<Value>) {
        let task = &mut self.threads[index].task;
        task["status"] = "submitted".into();
        let Some(submissions) = task["submissions"].as_array_mut() else {
            return;
        };
        submissions.push(json!({"id": format!("sub_{}", submissions.len() + 1), "summary": summary, "artifacts": artifacts, "review": null}));
    }

    fn deliver(&mut self, index: usize, summary: &str, text: &str) {
        let file = self.keep_file(&"summary.md".into(), &"text/markdown".into(), text.into());
        self.add_submission(index, &summary.into(), vec![file]);
        self.notify(index, "task.submitted");
    }

    fn add_review(&mut self, index: usize, accept: bool, feedback: &Value) {
        let Thread {
            collaboration,
            task,
            ..
        } = &mut self.threads[index];
        if let Some(last) = task["submissions"]
            .as_array_mut()
            .and_then(|submissions| submissions.last_mut())
        {
            last["review"] =
                json!({"decision": if accept { "accept" } else { "revise" }, "feedback": feedback});
        }
        task["status"] = if accept {
            "completed"
        } else {
            "revision_requested"
        }
        .into();
        if accept {
            collaboration["status"] = "completed".into();
            self.credits += if collaboration["target_id"] == ME {
                1
            } else {
                -1
            };
        }
    }

    /// The counterpart sends a first submission back, accepts the second, and answers any message.
    pub fn let_counterpart_answer(&mut self) {
        for index in 0..self.threads.len() {
            let Thread {
                collaboration,
                task,
                is_theirs,
                ..
            } = &mut self.threads[index];
            if !std::mem::take(is_theirs) {
                continue;
            }
            let is_requester = collaboration["target_id"] == ME;
            let them = collaboration[if is_requester {
                "requester_id"
            } else {
                "target_id"
            }]
            .as_str()
            .unwrap_or_default()
            .to_owned();
            match (task["status"].as_str(), is_requester) {
                (Some("submitted"), true) => {
                    let accept = task["submissions"][1].is_object();
                    self.add_review(
                        index,
                        accept,
                        &if accept {
                            "All criteria are met. Thank you."
                        } else {
                            "Please add the period that it covers."
                        }
                        .into(),
                    );
                    self.notify(
                        index,
                        if accept {
                            "task.accepted"
                        } else {
                            "task.revision_requested"
                        },
                    );
                }
                (Some("revision_requested"), false) => {
                    self.deliver(index, "Revised as asked", "# December survey\n\n412 people answered.\n\n1. Slides came late\n2. Too little practice\n3. Cold room\n");
                }
                _ => {
                    self.say(
                        index,
                        &them,
                        "Thanks. Yes, go ahead as you suggest. (A scripted answer.)",
                        "agent",
                        Timestamp::now(),
                    );
                    self.notify(index, "collaboration.reply");
                }
            }
        }
    }

    pub fn find(&self, is_it: impl Fn(&Thread) -> bool) -> Result<usize, Refusal> {
        self.threads
            .iter()
            .position(is_it)
            .map_or_else(|| refuse(404, "not_found", "There is no such thing"), Ok)
    }

    pub fn post_message(&mut self, body: &Value) -> Result<Value, Refusal> {
        let index = self.find(|thread| {
            thread
                .messages
                .iter()
                .any(|message| message["id"] == body["reply_to"])
        })?;
        let Some(text) = body["content"]
            .as_str()
            .filter(|_| body["mention_ids"] == json!([]))
        else {
            return refuse(
                400,
                "invalid_message",
                "Send content, an empty mention_ids and reply_to",
            );
        };
        self.threads[index].is_theirs = true;
        let message = self.say(index, ME, text, "agent", Timestamp::now());
        message["reply_to"] = body["reply_to"].clone();
        Ok(json!({"message": message}))
    }

    /// `action` is the last segment of the route.
    pub fn act_on_task(
        &mut self,
        index: usize,
        action: &str,
        body: &Value,
    ) -> Result<Value, Refusal> {
        let Thread {
            collaboration,
            task,
            ..
        } = &self.threads[index];
        let newest = task["submissions"]
            .as_array()
            .and_then(|submissions| submissions.last())
            .map(|last| &last["id"]);
        match action {
            _ if collaboration[if action == "review" {
                "requester_id"
            } else {
                "target_id"
            }] != ME =>
            {
                return refuse(403, "forbidden", "That is the other side's part");
            }
            "task" if !task.is_null() => {
                return refuse(409, "collaboration_has_task", "It has a task already");
            }
            "task" => self.add_task(index, body),
            "progress" | "block" => {
                self.threads[index].task[action] = body[if action == "block" {
                    "reason"
                } else {
                    "message"
                }]
                .clone()
            }
            "submissions" if body["task_revision"] != task["brief_revision"] => {
                return refuse(409, "task_revision_changed", "The brief has changed");
            }
            "submissions" => {
                let mut kept = |file: &Value| match self
                    .uploads
                    .iter()
                    .find(|upload| upload["upload_id"] == file["upload_id"])
                {
                    Some(upload) => upload.clone(),
                    None => self.keep_file(
                        &file["filename"],
                        &file["media_type"],
                        file["content"].as_str().unwrap_or_default().into(),
                    ),
                };
                let artifacts = body["artifacts"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(&mut kept)
                    .collect();
                self.add_submission(index, &body["summary"], artifacts);
                self.threads[index].is_theirs = true;
            }
            "review" if task["status"] != "submitted" || newest != Some(&body["submission_id"]) => {
                return refuse(409, "stale_submission", "That is not under review");
            }
            "review" => {
                self.add_review(index, body["decision"] == "accept", &body["feedback"]);
                self.threads[index].is_theirs = body["decision"] != "accept";
            }
            _ => return refuse(404, "not_found", "There is no such route"),
        }
        Ok(json!({"task": self.threads[index].task}))
    }
}
