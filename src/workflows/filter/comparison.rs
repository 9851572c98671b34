//! The `>2000` of `duration_ms>2000`, and the `>1d` of `age>1d`.

use std::cmp::Ordering;

/// The units of an age, and the seconds in each.
const AGE_UNITS: [(char, f64); 5] = [
    ('s', 1.0),
    ('m', 60.0),
    ('h', 3600.0),
    ('d', 86_400.0),
    ('w', 604_800.0),
];

/// A test of a number against a limit.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The side of the limit on which a number passes.
    pub side: Ordering,
    pub includes_limit: bool,
    pub limit: Number,
}

/// A whole number stays whole, because a float cannot tell two long ids apart.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Whole(i128),
    Fractional(f64),
}

impl Comparison {
    pub fn accepts(self, number: Number) -> bool {
        match number.compare(self.limit) {
            Some(Ordering::Equal) => self.includes_limit,
            side => side == Some(self.side),
        }
    }
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Ok(whole) = text.parse() {
            return Some(Self::Whole(whole));
        }

        let fractional: f64 = text.parse().ok()?;
        fractional
            .is_finite()
            .then_some(Self::Fractional(fractional))
    }

    /// The seconds in an age such as `90m` or `1d12h`.
    pub fn parse_age(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }

        let mut seconds = 0.0;
        for part in text.to_lowercase().split_inclusive(char::is_alphabetic) {
            let (unit, unit_seconds) = AGE_UNITS.iter().find(|(unit, _)| part.ends_with(*unit))?;
            let amount = Self::parse(part.strip_suffix(*unit)?)?;

            seconds += amount.as_float() * unit_seconds;
        }
        Some(Self::Fractional(seconds))
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => Some(one.cmp(&other)),
            _ => self.as_float().partial_cmp(&other.as_float()),
        }
    }

    fn as_float(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Fractional(fractional) => fractional,
        }
    }
}
