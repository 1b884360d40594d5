//! The time between two checks.

use std::time::Duration;

use driftless_clients::FileError;
use driftless_gate::Settings;
use jiff::SignedDuration;

const MAX_SECONDS: i64 = 7 * 24 * 3600;

/// A number alone is seconds.
pub fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let interval = text.parse().map(SignedDuration::from_secs).or_else(|_| text.parse::<SignedDuration>());
    match interval {
        Ok(interval) if (1..=MAX_SECONDS).contains(&interval.as_secs()) => Ok(interval.unsigned_abs()),
        _ => Err("expected a time from 1s to 168h, such as 5m"),
    }
}

/// An option wins over the settings, which must be valid all the same.
pub(crate) fn choose(option: Option<Duration>, settings: &Settings, default: Duration) -> Result<Duration, FileError> {
    let written = settings.watch.every.as_deref().map(parse_interval).transpose();
    let written = written.map_err(|why| FileError::new(&settings.path, format!("`every`: {why}")))?;
    Ok(option.or(written).unwrap_or(default))
}
