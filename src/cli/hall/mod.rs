//! `eva-console hall …`: the subcommands, and which function runs each.

mod acknowledge;
mod download;
mod reading;
mod writing;

use clap::Subcommand;

use self::{
    download::DownloadArgs,
    reading::InboxArgs,
    writing::{NoteArgs, ReplyArgs, ReviewArgs, SubmitArgs, TaskArgs},
};
use super::output::{self, Output};
use crate::{
    error::Result,
    outbox,
    workflows::{
        Services,
        hall::{
            HallSession,
            actions::{HallAction, ReviewDecision},
        },
    },
};

/// The subcommands of `hall`.
#[derive(Subcommand)]
pub enum Command {
    /// Poll, then list the stored collaborations that are not done
    Inbox(InboxArgs),
    /// Print a whole thread
    Show { collaboration: String },
    /// Reply, as the account's agent
    Reply(ReplyArgs),
    /// Acknowledge events, or mark collaborations as done
    Ack {
        /// The id of an event or of a collaboration
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// As the target: create the task, which locks one of the requester's credits
    Task(TaskArgs),
    /// As the target: report progress
    Progress(NoteArgs),
    /// As the target: report what blocks the work
    Block(NoteArgs),
    /// As the target: submit files
    Submit(SubmitArgs),
    /// Download the newest submission's files, verifying size and hash
    Download(DownloadArgs),
    /// As the requester: accept a submission, which pays the credit
    Accept(ReviewArgs),
    /// As the requester: ask for a revision
    Revise(ReviewArgs),
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let hall = services.hall()?;
        if !self.only_reads() {
            outbox::require_writable(hall.connection())?;
        }
        hall.http.token.run_command_on_terminal().await?;

        match HallSession::connect(hall, &services.outbox).await {
            Ok(session) => self.run_in(&session, services, output).await,
            Err(error) => {
                if let Ok(Some(session)) = HallSession::from_store(hall, &services.outbox).await {
                    self.print_stored(&session, output).await?;
                }
                Err(error)
            }
        }
    }

    fn only_reads(&self) -> bool {
        match self {
            Self::Inbox(args) => !args.more,
            Self::Show { .. } | Self::Download(_) => true,
            _ => false,
        }
    }

    async fn run_in(
        self,
        session: &HallSession,
        services: &Services,
        output: &mut Output,
    ) -> Result<()> {
        let write = match self {
            Self::Inbox(args) => return reading::poll_and_list(&args, session, output).await,
            Self::Show { ref collaboration } => {
                if let Err(error) = session.read_thread(collaboration).await {
                    self.print_stored(session, output).await?;
                    return Err(error);
                }
                return reading::print_thread(collaboration, session, output).await;
            }
            Self::Ack { ids } => return acknowledge::run(&ids, session, output).await,
            Self::Download(args) => return download::run(&args, session, output).await,

            Self::Reply(args) => args.into_write(session).await?,
            Self::Task(args) => args.into_write(session).await?,
            Self::Progress(args) => args.into_write(HallAction::Progress, session).await?,
            Self::Block(args) => args.into_write(HallAction::Block, session).await?,
            Self::Submit(args) => args.into_write(session).await?,
            Self::Accept(args) => args.into_write(ReviewDecision::Accept, session).await?,
            Self::Revise(args) => args.into_write(ReviewDecision::Revise, session).await?,
        };

        writing::send(write, session, services, output).await
    }

    /// When the hall cannot be read, `inbox` and `show` print what is stored.
    async fn print_stored(&self, session: &HallSession, output: &mut Output) -> Result<()> {
        match self {
            Self::Inbox(args) => reading::print_inbox(args, session, output).await?,
            Self::Show { collaboration } if session.has_stored_thread(collaboration).await? => {
                reading::print_thread(collaboration, session, output).await?;
            }
            _ => return Ok(()),
        }

        output.flush()?;
        output::note("This is what was stored, and may be out of date.");

        Ok(())
    }
}
