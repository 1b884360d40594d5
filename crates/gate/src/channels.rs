//! Turns the alert settings into channels. An error names a variable or a key, and never a value.

use driftless_contract::Hash;
use driftless_notify::Channel;
use serde_json::json;
use url::Url;

use crate::{AlertSettings, FileError, SETTINGS_FILE, Settings};

pub struct Channels {
    /// Each with a key that stays the same when a variable's value changes.
    pub alerts: Vec<(Hash, Channel)>,
    pub heartbeat: Option<Url>,
}

fn expanded(text: &str) -> Result<String, String> {
    let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(text.to_owned());
    };
    let value = std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?;
    Ok(format!("{before}{value}{}", expanded(after)?))
}

fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(&expanded(text)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "its address is not an http(s) URL".to_owned())
}

fn channel(settings: &AlertSettings) -> Result<Channel, String> {
    Ok(match settings {
        AlertSettings::Webhook { url, secret } => {
            let key = expanded(secret)?.parse().map_err(|error: driftless_notify::BadSecret| error.to_string())?;
            Channel::Webhook(address(url)?, Box::new(key))
        }
        AlertSettings::Slack { url } => Channel::Slack(address(url)?),
        AlertSettings::Discord { url } => Channel::Discord(address(url)?),
        AlertSettings::Command { command } if command.is_empty() => return Err("its `command` is empty".into()),
        AlertSettings::Command { command } => Channel::Command(command.clone()),
    })
}

impl Settings {
    pub fn channels(&self) -> Result<Channels, FileError> {
        let error = |why: String| FileError::new(&self.path, why);
        if !self.is_trusted && (!self.alerts.is_empty() || self.watch.heartbeat.is_some()) {
            let advice = format!("read it, then pass `--approve {SETTINGS_FILE}` or `--settings {SETTINGS_FILE}`");
            return Err(error(format!("its alerts are not approved as they stand; {advice}")));
        }
        let mut alerts = Vec::new();
        for (settings, number) in self.alerts.iter().zip(1..) {
            alerts.push((
                Hash::of_json(&json!(settings)),
                channel(settings).map_err(|why| error(format!("alert {number}: {why}")))?,
            ));
        }
        alerts.sort_by(|one, other| one.0.cmp(&other.0));
        alerts.dedup_by(|one, other| one.0 == other.0);
        let heartbeat = self.watch.heartbeat.as_deref().map(address).transpose();
        Ok(Channels { alerts, heartbeat: heartbeat.map_err(|why| error(format!("heartbeat: {why}")))? })
    }
}
