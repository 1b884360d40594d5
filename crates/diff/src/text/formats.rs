//! The well-known values of `format`. Any other format constrains nothing.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(usize);

struct Definition {
    name: &'static str,
    samples: &'static [&'static str],
    /// A pattern that matches every string of the format, if a useful one is known.
    outer: Option<&'static str>,
    /// A pattern that matches only strings of the format.
    inner: &'static str,
    /// The formats that accept all that this one does.
    within: &'static [&'static str],
}

/// Joins fragments into a pattern for the whole string.
macro_rules! whole {
    ($($part:expr),+) => { concat!("^(?:", $($part),+, ")$") };
}

macro_rules! date {
    () => {
        concat!(
            r"(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)",
            r"|(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)-02-29)"
        )
    };
}

macro_rules! time {
    ($seconds:literal) => {
        concat!(r"(?:[01]\d|2[0-3]):[0-5]\d:", $seconds, r"(?:\.\d+)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)")
    };
}

const DATE: &str = whole!(date!());
const UUID: &str = whole!("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}");
const IPV4: &str = whole!(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)");
const EMAIL: &str = whole!(r"[A-Za-z0-9_+-]{1,64}@(?:[a-z0-9]{1,20}\.){1,11}[a-z]{2,6}");
const HOSTNAME: &str = whole!(r"(?:[a-z0-9]{1,20}\.){0,10}[a-z]{1,20}");
const POINTER: &str = whole!("(?:/(?:[^~/]|~[01])*)*");
const URI: &str =
    whole!(r"[a-z][a-z0-9]*://[A-Za-z0-9._-]+(?::\d{1,4})?(?:/[A-Za-z0-9._~/-]*)?(?:\?[A-Za-z0-9._=&-]*)?");
const RELATIVE_URI: &str = whole!("(?:https?://[a-z][a-z.]*/)?[A-Za-z0-9._-]*(?:/[A-Za-z0-9._-]+)*");
const URIS: &[&str] = &["https://example.com", "https://example.com/a?b=1", "http://example.com", "urn:example:a"];
const RELATIVE_URIS: &[&str] = &["https://example.com", "/docs/page"];

static FORMATS: [Definition; 19] = [
    Definition { name: "date", samples: &["2026-01-15"], outer: Some(DATE), inner: DATE, within: &[] },
    Definition {
        name: "date-time",
        samples: &["2026-01-15T09:30:00Z", "2026-01-15T09:30:00+02:00", "2026-01-15T09:30:00.250Z"],
        outer: Some(whole!(date!(), "[Tt]", time!(r"(?:[0-5]\d|60)"))),
        inner: whole!(date!(), "[Tt]", time!(r"[0-5]\d")),
        within: &[],
    },
    Definition {
        name: "time",
        samples: &["09:30:00Z", "09:30:00+02:00"],
        outer: Some(whole!(time!(r"(?:[0-5]\d|60)"))),
        inner: whole!(time!(r"[0-5]\d")),
        within: &[],
    },
    Definition {
        name: "duration",
        samples: &["P1D", "PT30M"],
        outer: Some(whole!("P[0-9YMWDTHS]{2,}")),
        inner: whole!(r"P\d+[YMWD]|PT\d+[HMS]"),
        within: &[],
    },
    Definition {
        name: "email",
        samples: &["user@example.com", "first.last+tag@example.org", "user@localhost"],
        outer: Some(whole!(".+@.+")),
        inner: EMAIL,
        within: &["idn-email"],
    },
    Definition {
        name: "idn-email",
        samples: &["user@example.com", "zoë@example.com"],
        outer: Some("@"),
        inner: EMAIL,
        within: &[],
    },
    Definition {
        name: "hostname",
        samples: &["example.com", "localhost"],
        outer: Some(whole!("[A-Za-z0-9][A-Za-z0-9.-]{0,254}")),
        inner: HOSTNAME,
        within: &["idn-hostname"],
    },
    Definition {
        name: "idn-hostname",
        samples: &["example.com", "café.example"],
        outer: Some("."),
        inner: HOSTNAME,
        within: &[],
    },
    Definition { name: "ipv4", samples: &["192.0.2.1"], outer: Some(IPV4), inner: IPV4, within: &[] },
    Definition {
        name: "ipv6",
        samples: &["2001:db8::1", "::ffff:192.0.2.1"],
        outer: Some(whole!("[0-9a-fA-F:.]{2,45}")),
        inner: whole!("(?:[0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}"),
        within: &[],
    },
    Definition {
        name: "uuid",
        samples: &["3f2b8c1e-5d4a-4e6f-9a7b-1c2d3e4f5a6b", "12345678-1234-1234-1234-123456789abc"],
        outer: Some(UUID),
        inner: UUID,
        within: &[],
    },
    Definition {
        name: "uri",
        samples: URIS,
        outer: Some(whole!("[A-Za-z][A-Za-z0-9+.-]*:[!-~]*")),
        inner: URI,
        within: &["uri-reference", "iri", "iri-reference"],
    },
    Definition {
        name: "uri-reference",
        samples: RELATIVE_URIS,
        outer: Some(whole!("[!-~]*")),
        inner: RELATIVE_URI,
        within: &["iri-reference"],
    },
    Definition {
        name: "iri",
        samples: &["https://example.com", "https://example.com/café"],
        outer: Some("^[A-Za-z][A-Za-z0-9+.-]*:"),
        inner: URI,
        within: &["iri-reference"],
    },
    Definition {
        name: "iri-reference",
        samples: &["/docs/page", "/café"],
        outer: None,
        inner: RELATIVE_URI,
        within: &[],
    },
    Definition { name: "uri-template", samples: &["/users/{id}"], outer: None, inner: RELATIVE_URI, within: &[] },
    Definition { name: "json-pointer", samples: &["/items/0"], outer: Some(POINTER), inner: POINTER, within: &[] },
    Definition {
        name: "relative-json-pointer",
        samples: &["1/name"],
        outer: Some(r"^\d"),
        inner: whole!(r"(?:0|[1-9]\d{0,3})(?:/[a-z0-9]*)*"),
        within: &[],
    },
    Definition { name: "regex", samples: &["^a+$"], outer: None, inner: whole!("[^()\\[\\]{}\\\\*+?]*"), within: &[] },
];

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().position(|format| format.name == name).map(Self)
    }

    pub fn accepts(self, text: &str) -> bool {
        static CHECKS: [OnceLock<Option<Validator>>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
        let schema = || json!({"format": FORMATS[self.0].name});
        let check =
            CHECKS[self.0].get_or_init(|| jsonschema::options().should_validate_formats(true).build(&schema()).ok());
        check.as_ref().is_none_or(|check| check.is_valid(&Value::from(text)))
    }

    pub fn samples(self) -> &'static [&'static str] {
        FORMATS[self.0].samples
    }

    pub fn outer(self) -> Option<&'static str> {
        FORMATS[self.0].outer
    }

    pub fn inner(self) -> &'static str {
        FORMATS[self.0].inner
    }

    pub fn implies(self, other: Self) -> bool {
        FORMATS[self.0].within.contains(&FORMATS[other.0].name)
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::text::Matchers;

    /// Safety proofs rest on these patterns, so they are tried on the samples and on every small edit of them.
    #[test]
    fn the_patterns_enclose_each_format() {
        let mut matchers = Matchers::default();
        for (index, definition) in FORMATS.iter().enumerate() {
            let format = Format(index);
            assert!(definition.samples.iter().all(|sample| format.accepts(sample)), "{}", definition.name);
            for text in definition.samples.iter().flat_map(|sample| edits(sample)) {
                let mut matches = |pattern: &str| matchers.matches(&Rc::from(pattern), &text).unwrap();
                if format.accepts(&text) {
                    assert!(definition.outer.is_none_or(matches), "{} is a {}", text, definition.name);
                    assert!(definition.within.iter().all(|wider| Format::named(wider).unwrap().accepts(&text)));
                } else {
                    assert!(!matches(definition.inner), "{} is no {}", text, definition.name);
                }
            }
        }
    }

    fn edits(sample: &str) -> impl Iterator<Item = String> {
        sample.char_indices().flat_map(move |(at, old)| {
            let (before, after) = (&sample[..at], &sample[at + old.len_utf8()..]);
            let replaced =
                "02369azTZ-_.:/ @~([é".chars().flat_map(move |new| [format!("{new}"), format!("{new}{old}")]);
            replaced.chain([String::new()]).map(move |middle| format!("{before}{middle}{after}"))
        })
    }
}
