//! `cargo bench`: times the release binary under heavy load. See `docs/performance.md`.

// The benchmark shares the tests' helpers, but does not use all of their functions.
#![allow(dead_code, clippy::panic, clippy::unwrap_used)]

#[path = "../../tests/outside/exit_code.rs"]
mod exit_code;
#[path = "../../tests/outside/fault_proxy.rs"]
mod fault_proxy;
#[path = "../../tests/outside/key_names.rs"]
mod key_names;
#[path = "../../tests/outside/operator.rs"]
mod operator;
#[path = "../../tests/outside/session.rs"]
mod session;

mod measurements;
mod server;
mod workload;

use self::measurements::Figure;

const RUN_COUNT: usize = 5;

#[tokio::main]
async fn main() {
    let flooding_url = server::start(workload::event_stream()).await;
    let recent_url = server::start(workload::recent_event_stream()).await;
    let quiet_url = server::start(Vec::new()).await;

    let mut runs = Vec::new();
    for _ in 0..RUN_COUNT {
        runs.push(measurements::run_all(&flooding_url, &recent_url, &quiet_url).await);
    }

    print_summary(&runs);
}

/// Prints each figure's median and range. Every run has the same figures in the same order.
fn print_summary(runs: &[Vec<Figure>]) {
    for (index, figure) in runs[0].iter().enumerate() {
        let mut values: Vec<f64> = runs.iter().map(|run| run[index].value).collect();
        values.sort_by(f64::total_cmp);

        let name = figure.name;
        let median = values[RUN_COUNT / 2];
        let lowest = values[0];
        let highest = values[RUN_COUNT - 1];
        println!("{name:<46}{median:>8.1}   ({lowest:.1} to {highest:.1})");
    }
}
