//! The lowest and the highest of some numbers. A number that could identify something is rounded outward.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

/// Whole numbers up to this are limits and pages, which decide verdicts. Others keep two significant digits.
const MAX_EXACT: f64 = 1000.0;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Range(f64, f64);

impl Range {
    pub fn around(number: f64) -> Self {
        if is_exact(number) {
            return Self(number, number);
        }
        let nearest = two_digits(number);
        let low = if nearest > number { two_digits(nearest - step(number)) } else { nearest };
        let high = if nearest < number { two_digits(nearest + step(number)) } else { nearest };
        Self(low.max(f64::MIN), high.min(f64::MAX))
    }

    pub fn widen_to(&mut self, other: Self) {
        *self = Self(self.0.min(other.0), self.1.max(other.1));
    }

    /// The part at each end in which one of the numbers is known to lie.
    pub fn ends(self, is_whole: bool) -> [Self; 2] {
        let slack = |end: f64| if is_whole && end.abs() < MAX_EXACT { 0.0 } else { step(end) };
        [Self(self.0, self.1.min(self.0 + slack(self.0))), Self(self.0.max(self.1 - slack(self.1)), self.1)]
    }

    pub fn bounds(self) -> [Value; 2] {
        let fits_an_integer = |number: f64| number.fract() == 0.0 && number.abs() < 1e18;
        [self.0, self.1].map(|end| if fits_an_integer(end) { json!(end as i64) } else { json!(end) })
    }
}

impl Serialize for Range {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bounds().serialize(serializer)
    }
}

fn is_exact(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= MAX_EXACT
}

fn two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

/// The unit of the second significant digit.
fn step(number: f64) -> f64 {
    10_f64.powf(number.abs().log10().floor() - 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_whole_numbers_stay_exact() {
        for (number, low, high) in [
            (512.0, 512.0, 512.0),
            (4821.0, 4800.0, 4900.0),
            (0.7, 0.7, 0.7),
            (59.9139, 59.0, 60.0),
            (-10.7522, -11.0, -10.0),
            (99_999.0, 99_000.0, 100_000.0),
            (4_712_345_678.0, 4.7e9, 4.8e9),
        ] {
            assert_eq!(Range::around(number), Range(low, high));
        }
    }
}
