//! Makes the README's animation: the real binary's screens during the tour, as one SVG file.
//!
//! The frames lie below one another like a film, which CSS moves past the picture's window. A row
//! is defined once, however many frames show it.

use std::{fs, time::Duration};

use vt100::{Color, Screen};

use crate::{
    operator::Operator,
    screen_svg::{CELL_HEIGHT, CELL_WIDTH, hex_colour, row_svg},
    session::{Session, Size},
    tour::SCENES,
};

const ANIMATION_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/console.svg");
const FONTS: &str = "DejaVu Sans Mono, Menlo, Consolas, monospace";
const SIZE: Size = Size::new(100, 28);
const WIDTH: f32 = SIZE.columns as f32 * CELL_WIDTH;
const HEIGHT: f32 = SIZE.rows as f32 * CELL_HEIGHT;

const SECONDS_PER_FRAME: f32 = 1.2;
/// The time for the rest of a screen to load, once the tour has recognised it.
const SETTLING_TIME: Duration = Duration::from_millis(800);

/// The frames that have been recorded so far.
#[derive(Default)]
struct Film {
    /// The SVG of each distinct row.
    rows: Vec<String>,
    /// Each frame's rows, as positions in `rows`.
    frames: Vec<Vec<usize>>,
}

impl Film {
    fn record(&mut self, screen: &Screen) {
        let mut frame = Vec::new();
        for row in 0..SIZE.rows {
            frame.push(self.position_of(row_svg(screen, row)));
        }

        self.frames.push(frame);
    }

    /// Adds the row if it is new.
    fn position_of(&mut self, row: String) -> usize {
        if let Some(position) = self.rows.iter().position(|known| *known == row) {
            return position;
        }

        self.rows.push(row);
        self.rows.len() - 1
    }

    fn svg(&self) -> String {
        let background = hex_colour(Color::Default);
        let style = self.style();

        let mut definitions = String::new();
        for (position, row) in self.rows.iter().enumerate() {
            definitions += &format!("<g id=\"r{position}\">{row}</g>\n");
        }

        let mut film = String::new();
        for (row, position) in self.frames.iter().flatten().enumerate() {
            let y = row as f32 * CELL_HEIGHT;
            film += &format!("<use href=\"#r{position}\" y=\"{y}\"/>");
        }

        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH:.0} {HEIGHT}\" \
             font-size=\"14\" font-family=\"{FONTS}\" xml:space=\"preserve\">\n\
             <style>{style}</style>\n\
             <defs>\n{definitions}</defs>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"{background}\"/>\n\
             <svg width=\"{WIDTH:.0}\" height=\"{HEIGHT}\"><g id=\"film\">{film}</g></svg>\n\
             </svg>\n"
        )
    }

    /// Moves the film up by one frame at a time, for ever.
    fn style(&self) -> String {
        let frame_count = self.frames.len();
        let seconds = frame_count as f32 * SECONDS_PER_FRAME;
        let film_height = frame_count as f32 * HEIGHT;

        format!(
            "text {{ white-space: pre }} \
             #film {{ animation: play {seconds:.1}s steps({frame_count}) infinite }} \
             @keyframes play {{ to {{ transform: translateY(-{film_height}px) }} }}"
        )
    }
}

#[tokio::test]
#[ignore = "rewrites assets/console.svg"]
async fn remake_the_readme_animation() {
    let operator = Operator::new().await;
    let arguments = ["demo", "--still", "--theme", "dark"];
    let mut session = Session::open_with_size(&operator, &arguments, &[], SIZE);
    let mut film = Film::default();

    for scene in SCENES {
        scene.wait_until_shown(&mut session).await;
        tokio::time::sleep(SETTLING_TIME).await;

        film.record(session.read());
        session.keys(scene.keys);
    }

    fs::write(ANIMATION_PATH, film.svg()).unwrap();
}
