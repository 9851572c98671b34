//! What the benchmark does to the console, and what it times.

use std::{
    fs,
    time::{Duration, Instant},
};

use crate::{
    key_names,
    operator::Operator,
    session::Session,
    workload::{self, ANSWER_WORD_COUNT, COUNTED_EVENT_COUNT, EVENT_COUNT},
};

/// Shorter than the tests' interval, because it limits the precision of every figure.
const POLL_INTERVAL: Duration = Duration::from_millis(1);
const TIMEOUT: Duration = Duration::from_secs(120);

// The benchmark's server accepts any token.
const AGENT_TOKEN: [(&str, &str); 1] = [("EVA_CONSOLE_AGENT_TOKEN", "token")];
const EVA_TOKEN: [(&str, &str); 1] = [("EVA_CONSOLE_EVA_TOKEN", "token")];

/// One measured value. Its name ends with its unit.
pub struct Figure {
    pub name: &'static str,
    pub value: f64,
}

impl Figure {
    fn new(name: &'static str, value: f64) -> Self {
        Self { name, value }
    }

    fn milliseconds(name: &'static str, duration: Duration) -> Self {
        Self::new(name, duration.as_secs_f64() * 1000.0)
    }
}

/// Measures every figure once. The server at `flooding_url` streams a million events, the one at
/// `recent_url` 100,000, and the one at `quiet_url` none. Each console keeps running until the last
/// figure is measured.
pub async fn run_all(flooding_url: &str, recent_url: &str, quiet_url: &str) -> Vec<Figure> {
    let operator = Operator::new().await;
    operator.write_config(&format!(
        "[agents.a]\n\
         url = '{flooding_url}'\n\
         token_env = 'TOKEN'"
    ));

    let mut figures = vec![measure_events_to_pipe(&operator).await];

    let mut events_console = Session::open(&operator, &["--agent-url", flooding_url], &AGENT_TOKEN);
    figures.extend(measure_events_to_screen(&mut events_console));
    figures.extend(measure_filter(&mut events_console));

    // This operator has no remembered position in the events.
    let newcomer = Operator::new().await;
    let mut counts_console = Session::open(&newcomer, &["--agent-url", recent_url], &AGENT_TOKEN);
    figures.extend(measure_counts(&mut counts_console));

    let mut form_console = Session::open(&operator, &["--agent-url", quiet_url], &AGENT_TOKEN);
    figures.extend(measure_large_form(&mut form_console));

    let mut chat_console = Session::open(&operator, &["--eva-url", quiet_url], &EVA_TOKEN);
    figures.push(measure_typing_during_answer(&mut chat_console));

    figures.push(measure_large_api(&operator, quiet_url));

    figures
}

async fn measure_events_to_pipe(operator: &Operator) -> Figure {
    let arguments = format!("events --follow --after 0 --count {EVENT_COUNT} --json");

    let started = Instant::now();
    let mut process = operator.start(&arguments);
    let pipe = process.stdout.as_mut().unwrap();
    tokio::io::copy(pipe, &mut tokio::io::sink()).await.unwrap();
    assert!(process.wait().await.unwrap().success());

    Figure::milliseconds("a million events to a pipe, ms", started.elapsed())
}

fn measure_events_to_screen(console: &mut Session) -> [Figure; 3] {
    let first_frame = type_and_wait(console, "", "Cases");
    let last_event = type_and_wait(console, "3", &workload::event_text(EVENT_COUNT));
    let peak_memory = peak_memory_mb(console).unwrap_or(f64::NAN);

    [
        Figure::milliseconds("first frame, ms", first_frame),
        Figure::milliseconds("a million events to the screen, ms", last_event),
        Figure::new("peak memory, MB", peak_memory),
    ]
}

/// The scrollback holds the last 100,000 events, so its oldest event is number 900,001.
fn measure_filter(console: &mut Session) -> [Figure; 2] {
    let event_found = type_and_wait(console, "/900001", &workload::event_text(900_001));

    // Changing the last digit makes the filter go through every event again.
    let key_echoed = type_and_wait(console, "<Backspace>2", "/ 900002");

    [
        Figure::milliseconds("a filter finds the oldest event, ms", event_found),
        Figure::milliseconds("a key while filtering a full scrollback, ms", key_echoed),
    ]
}

/// The server has no history to read, so a whole count can only come from the loaded events.
fn measure_counts(console: &mut Session) -> [Figure; 2] {
    let last_event = workload::event_text(COUNTED_EVENT_COUNT);
    type_and_wait(console, "", "Cases");
    type_and_wait(console, "3", &last_event);

    let histogram = type_and_wait(console, "H", "In all: 100000 events, 2500 errors");
    type_and_wait(console, "<Esc>", &last_event);

    type_and_wait(console, "Ttook_ms", "> took_ms");
    let top_values = type_and_wait(console, "<Enter>", "100000 events, 900 values");

    [
        Figure::milliseconds("a histogram of 100,000 events, ms", histogram),
        Figure::milliseconds("the top values of 100,000 events, ms", top_values),
    ]
}

fn measure_large_form(console: &mut Session) -> [Figure; 3] {
    type_and_wait(console, "", "Cases");

    let opened = type_and_wait(console, "4", "Field 7");
    let found = type_and_wait(console, "/field_1999<Enter>", "field_1999 · whole number");
    // Another digit turns the field's 1999 into 19999, which is too large.
    let validated = type_and_wait(console, "<Enter>9", "must be at most 5000");

    [
        Figure::milliseconds("a form of 2,000 fields opens, ms", opened),
        Figure::milliseconds("a field is found, ms", found),
        Figure::milliseconds("a key in it is validated, ms", validated),
    ]
}

fn measure_typing_during_answer(console: &mut Session) -> Figure {
    // Open the list of chats, choose the long chat, and send a message.
    type_and_wait(console, "6<Alt-c>", "Long");
    type_and_wait(console, "<Enter>", "earlier");
    type_and_wait(console, "go<Enter>", "слово");

    // Until the answer is complete, keep replacing the input with a text that is new each time.
    let last_word = workload::answer_word(ANSWER_WORD_COUNT - 1);
    let mut delays = Vec::new();
    while !console.read().contents().contains(&last_word) {
        let text = format!("<{}>", delays.len());
        delays.push(type_and_wait(console, &format!("<Ctrl-U>{text}"), &text));
    }

    delays.sort();
    let percentile_95 = delays[delays.len() * 95 / 100];

    Figure::milliseconds("a key during 20,000 deltas, p95, ms", percentile_95)
}

fn measure_large_api(operator: &Operator, eva_url: &str) -> Figure {
    let path = operator.path("api.yaml").display().to_string();
    fs::write(&path, workload::api_yaml()).unwrap();

    let arguments = ["design", &path, "--eva-url", eva_url];
    let mut console = Session::open(operator, &arguments, &EVA_TOKEN);
    let listed = type_and_wait(&mut console, "", "/things/1");

    Figure::milliseconds("an API of 5,000 operations opens, ms", listed)
}

/// Types the keys, and returns how long it took until the text was on the screen.
fn type_and_wait(console: &mut Session, keys: &str, text: &str) -> Duration {
    let bytes = key_names::to_bytes(keys);
    let mut searched_output_length = None;

    let started = Instant::now();
    console.send_bytes(&bytes);

    loop {
        console.read();

        // Searching the screen takes time, so it is searched again only after new output.
        let output_length = Some(console.raw_output.len());
        if output_length != searched_output_length {
            searched_output_length = output_length;

            if console.read().contents().contains(text) {
                return started.elapsed();
            }
        }

        assert!(
            started.elapsed() < TIMEOUT,
            "never saw {text:?} in\n{}",
            console.read().contents()
        );
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// The most memory that the console has had resident. Only Linux reports this.
fn peak_memory_mb(console: &Session) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", console.process.id())).ok()?;

    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: f64 = peak.trim().strip_suffix(" kB")?.parse().ok()?;

    Some(kilobytes / 1024.0)
}
