//! A message that is passed on as it came. Only its head is parsed, so its size and depth do not matter.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::allowance::without_half_characters;

/// The longest line, event or body that is passed on.
pub const MAX_RELAYED_BYTES: usize = 256 << 20;

#[derive(Debug, Clone)]
pub struct Message {
    /// With its line end.
    line: String,
    head: Head,
    /// Empty unless it is a batch.
    members: Vec<Message>,
}

#[derive(Debug, Clone, Default, Deserialize)]
struct Head {
    jsonrpc: Option<IgnoredAny>,
    id: Option<Value>,
    method: Option<String>,
    #[serde(default, rename = "result", deserialize_with = "is_present")]
    has_result: bool,
}

fn is_present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| true)
}

impl Message {
    /// The error gives back text that is no message.
    pub fn parse(mut text: String) -> Result<Self, String> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let Some((head, members)) = Self::parts_of(text.trim_start()) else { return Err(text) };
        text.truncate(text.trim_end().len());
        // In JSON, a line break is only ever a space.
        if text.contains('\n') || text.contains('\r') {
            text = text.replace(['\n', '\r'], " ");
        }
        text.push('\n');
        Ok(Self { line: text, head, members })
    }

    fn parts_of(text: &str) -> Option<(Head, Vec<Self>)> {
        if text.starts_with('{') {
            // Python writes these words for numbers, and its clients read them.
            let without_words = || serde_json::from_str(&text.replace("NaN", "0").replace("Infinity", "0"));
            let head: Head = serde_json::from_str(text).or_else(|_| without_words()).ok()?;
            return (head.jsonrpc.is_some() || head.id.is_some()).then(|| (head, Vec::new()));
        }
        let members: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        let parse =
            |member: &&RawValue| member.get().starts_with('{').then(|| Self::parse(member.get().to_owned()).ok())?;
        let members: Vec<Self> = members.iter().map(parse).collect::<Option<_>>()?;
        (!members.is_empty()).then(|| (Head::default(), members))
    }

    /// For one message, and no batch.
    pub fn of(json: &Value) -> Self {
        Self { line: format!("{json}\n"), head: Head::deserialize(json).unwrap_or_default(), members: Vec::new() }
    }

    pub fn reply(id: &Value, result: &Value) -> Self {
        Self::of(&json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    pub fn error(id: &Value, error: &Value) -> Self {
        Self::of(&json!({"jsonrpc": "2.0", "id": id, "error": error}))
    }

    pub fn notification(method: &str) -> Self {
        Self::of(&json!({"jsonrpc": "2.0", "method": method}))
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    /// The members of a batch, or else the message itself.
    pub fn singles(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
    }

    pub fn id(&self) -> Option<&Value> {
        self.head.id.as_ref()
    }

    /// Empty for a reply. A result makes a message one, whatever else it has.
    pub fn method(&self) -> &str {
        self.head.method.as_deref().filter(|_| !self.head.has_result).unwrap_or_default()
    }

    pub fn has_result(&self) -> bool {
        self.head.has_result
    }

    /// None for a notification and for a reply.
    pub fn request_id(&self) -> Option<&Value> {
        self.id().filter(|_| !self.method().is_empty())
    }

    /// None unless it is a reply.
    pub fn reply_id(&self) -> Option<&Value> {
        self.id().filter(|_| self.method().is_empty())
    }

    /// The whole of it, or null if it is nested too deep to parse.
    pub fn json(&self) -> Value {
        serde_json::from_str(&without_half_characters(&self.line)).unwrap_or_default()
    }

    /// What pairs a reply with its request. Some clients take `"1"` for `1`, so those are one.
    pub fn key_of(id: &Value) -> String {
        id.as_str().map_or_else(|| id.to_string(), str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_spelling_on_one_line() {
        let text = r#"{"id": 1e0, "result": {"n": 123456789012345678901234567890, "s": "\ud83d"}, "x": 1.50}"#;
        assert_eq!(Message::parse(format!("{text}\r\n")).unwrap().line(), format!("{text}\n"));
        assert_eq!(Message::parse("{\n\"id\":1}".into()).unwrap().line(), "{ \"id\":1}\n");
        assert!(Message::parse(r#"{"id":1,"result":[NaN,-Infinity]}"#.into()).unwrap().line().contains("NaN"));
        let batch = Message::parse(r#"[{"id":1,"method":"a"},{"jsonrpc":"2.0","method":"b"}]"#.into()).unwrap();
        assert_eq!(Vec::from_iter(batch.singles().iter().map(Message::method)), ["a", "b"]);
        for other in ["ready", r#"{"level":"info"}"#, "[1]", "[]", r#"{"id":1,"id":2}"#] {
            assert_eq!(Message::parse(other.into()).unwrap_err(), other);
        }
    }
}
