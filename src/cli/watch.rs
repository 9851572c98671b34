//! The `watch` command: prints alerts until it is stopped.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    pin::pin,
    time::{Duration, Instant},
};

use jiff::tz::TimeZone;
use tokio::{
    sync::mpsc,
    time::{interval, timeout},
};

use super::output::{self, Output};
use crate::{
    clock::Moment,
    config::HALL,
    error::{Error, Result},
    runtime::terminal::notification::{BELL, Desktop},
    time,
    workflows::{
        Services,
        alerts::{
            self, Alert, Burst, Detector,
            command::{self, BurstSender},
            sources::{self, Reading, Sources},
        },
        watch::AgentUpdate,
    },
};

const TICK_INTERVAL: Duration = Duration::from_millis(250);
/// How long the alert command is given for the last alerts, once `watch` has been stopped.
const LAST_RUN_TIMEOUT: Duration = Duration::from_secs(1);
/// Failed readings that are closer together than this share one warning.
const SAME_TROUBLE_WINDOW: Duration = Duration::from_secs(5 * 60);

pub async fn run(services: &Services, output: &mut Output) -> Result<()> {
    prepare_connections(services).await?;
    let stop_signal = super::stop_signal()?;

    let (command_input, bursts) = mpsc::unbounded_channel();
    let report = |error| async move { output::print_error(&error) };
    let command_task = tokio::spawn(command::run(services.clone(), bursts, report));

    let mut watch = Watch {
        services,
        output,
        detector: Detector::new(&services.config),
        burst: Burst::default(),
        command_input,
        blind_spots: HashMap::new(),
    };
    let result = watch.run_until(stop_signal).await;

    watch.finish();
    let _ = timeout(LAST_RUN_TIMEOUT, command_task).await;
    result
}

/// Runs each `token_command` on the terminal, where it may prompt, and says what is watched.
async fn prepare_connections(services: &Services) -> Result<()> {
    if services.hall.is_none() || !services.agents.is_empty() {
        super::all_agents(services).await?;
    }
    let mut names: Vec<&str> = services.agents.iter().map(|agent| agent.name()).collect();

    if let Some(hall) = &services.hall {
        if sources::may_poll(hall) {
            // A token command that fails is reported when its token is first needed.
            let _ = hall.http.token.run_command_on_terminal().await;
            names.push(HALL);
        } else {
            output::note("The hall is not watched, because it is configured with ack = \"never\".");
        }
    }

    names.push("the outbox");
    output::note(format!("Watching {} until Ctrl-C.", names.join(", ")));
    Ok(())
}

/// A running `watch`.
struct Watch<'a> {
    services: &'a Services,
    output: &'a mut Output,
    detector: Detector,
    burst: Burst,
    command_input: BurstSender,
    /// When each thing last could not be read.
    blind_spots: HashMap<String, Instant>,
}

impl Watch<'_> {
    async fn run_until(&mut self, stop_signal: impl Future<Output = ()>) -> Result<()> {
        let mut stop_signal = pin!(stop_signal);
        let mut sources = Sources::start(self.services);
        let mut ticks = interval(TICK_INTERVAL);

        loop {
            tokio::select! {
                () = &mut stop_signal => return Ok(()),
                Some(reading) = sources.readings.recv() => self.on_reading(reading),
                _ = ticks.tick() => self.output.check_pipe_is_open()?,
            }

            self.announce_alerts(Moment::now())?;
        }
    }

    /// Gives the command the alerts that it has not had yet, and closes its input.
    fn finish(mut self) {
        let last_alerts = self.burst.take();

        if !last_alerts.is_empty() {
            let _ = self.command_input.send(last_alerts);
        }
    }

    fn on_reading(&mut self, reading: Reading) {
        let now = Moment::now();

        match reading {
            Reading::Agent(agent, update) => {
                self.detector.on_agent_update(agent, &update, now);

                if let AgentUpdate::Cases { listing, .. } = &*update {
                    let problem = match listing {
                        Ok(listing) => listing.incomplete.as_ref(),
                        Err(error) if error.is_not_offered() => None,
                        Err(error) => Some(error),
                    };
                    let name = self.services.agents[agent].name();
                    self.note_blind_spot(format!("new cases on {name}"), problem);
                }
            }
            Reading::Hall(result) => {
                let problem = match result {
                    Ok((inbox, status)) if status.has_more => {
                        self.detector.on_inbox(&inbox, now);
                        Some(Error::failed(
                            "the hall holds them back until earlier ones are dealt with",
                        ))
                    }
                    Ok((inbox, _)) => {
                        self.detector.on_inbox(&inbox, now);
                        self.detector.on_hall_caught_up();
                        None
                    }
                    Err(error) => Some(error),
                };
                self.note_blind_spot("hall messages".to_owned(), problem.as_ref());
            }
            Reading::Outbox(result) => {
                if let Ok(rows) = &result {
                    self.detector.on_outbox(rows, now);
                }
                self.note_blind_spot("unknown writes".to_owned(), result.as_ref().err());
            }
        }
    }

    /// Says once that something cannot be read, so that silence is not taken for good news.
    fn note_blind_spot(&mut self, what: String, problem: Option<&Error>) {
        let Some(error) = problem else {
            return;
        };

        let last_failure = self.blind_spots.insert(what.clone(), Instant::now());
        if last_failure.is_none_or(|failed_at| failed_at.elapsed() > SAME_TROUBLE_WINDOW) {
            output::note(format!("warning: {what} may be missed: {}", error.message));
        }
    }

    /// Prints each new alert at once, and interrupts the operator once for each burst.
    fn announce_alerts(&mut self, now: Moment) -> Result<()> {
        for alert in self.detector.take_alerts(now) {
            self.print(&alert)?;
            self.burst.add(alert, now.steady);
        }
        self.output.flush()?;

        if let Some(burst) = self.burst.take_if_ended(now.steady) {
            self.notify_terminal(&burst);
            // Sending fails if no command is configured.
            let _ = self.command_input.send(burst);
        }

        Ok(())
    }

    fn print(&mut self, alert: &Alert) -> Result<()> {
        if self.output.json {
            return self.output.record(&alert.json_line(self.services));
        }

        let time = time::date_and_clock(alert.time, &TimeZone::system());
        self.output.line(&format!("{time}  {}", alert.sentence()))
    }

    /// Rings and notifies through standard error, so that standard output holds only alerts.
    fn notify_terminal(&self, burst: &[Alert]) {
        if !io::stderr().is_terminal() {
            return;
        }

        let config = &self.services.config;
        let desktop = Desktop::from_environment(config.alerts.desktop);
        let mut bytes = desktop.notification(&alerts::summary(burst));
        if config.bell {
            bytes.push(BELL);
        }

        let _ = io::stderr().write_all(&bytes);
    }
}
