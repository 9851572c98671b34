//! A rejoined stream gives the whole turn again, perhaps cut into other pieces. This finds what is new in it.

#[derive(Default)]
pub struct Heard {
    text: String,
    /// How much of `text` the present connection has given.
    place: usize,
}

/// The replay is not the text that we heard, so it is another turn's.
#[derive(Debug, PartialEq)]
pub struct Diverged;

impl Heard {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn rewind(&mut self) {
        self.place = 0;
    }

    /// Returns the part of `delta` that has not been heard.
    pub fn take<'a>(&mut self, delta: &'a str, is_replay: bool) -> Result<&'a str, Diverged> {
        let known = if is_replay {
            &self.text[self.place..]
        } else {
            ""
        };
        if known.starts_with(delta) {
            self.place += delta.len();
            return Ok("");
        }
        let new = delta.strip_prefix(known).ok_or(Diverged)?;
        self.text += new;
        self.place = self.text.len();
        Ok(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_in_other_pieces_adds_only_its_end_and_another_turn_is_told_apart() {
        let mut heard = Heard::default();
        assert_eq!(heard.take("да да ", false), Ok("да да "));
        heard.rewind();
        assert_eq!(
            [("д", true), ("а да 好", true), ("да ", false)]
                .map(|(delta, replay)| heard.take(delta, replay)),
            [Ok(""), Ok("好"), Ok("да ")]
        );
        heard.rewind();
        assert_eq!(heard.take("нет", true), Err(Diverged));
    }
}
