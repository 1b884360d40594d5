//! Puts the proxy into an entry and takes it out again. Every byte that need not change stays.

use std::ops::Range;

use serde_json::{Value, json};

use super::{END_OF_OPTIONS, Form, SERVER_VARIABLE, is_moved, moved_text};
use crate::layout::{Language, Member, Node};
use crate::{EditedText, Entry, FileError, conventions};

/// A piece of text, and what takes its place.
type Replacement = (Range<usize>, String);

/// An entry in the text of its file.
struct Written<'a> {
    text: &'a str,
    language: Language,
    line_end: &'static str,
    node: Node,
    json: Value,
}

/// The file's new bytes. `words` start the proxy, and replace those of one that is there.
pub fn with_proxy(entry: &Entry, bytes: &[u8], words: &[String]) -> Result<Vec<u8>, FileError> {
    let plain = without_proxy(entry, bytes)?;
    edit(entry, &plain, true, |written| match entry.command_line() {
        Some(_) => written.command_behind(words),
        None => written.endpoint_behind(entry, words),
    })
}

pub fn without_proxy(entry: &Entry, bytes: &[u8]) -> Result<Vec<u8>, FileError> {
    if entry.command_line().is_some() {
        return edit(entry, bytes, false, |written| written.command_alone());
    }
    // The moved text does not fit any more if the entry was edited since.
    edit(entry, bytes, false, |written| written.endpoint_alone(entry))
        .or_else(|_| edit(entry, bytes, false, |written| written.endpoint_written_anew(entry)))
}

/// The result is parsed again, and refused unless it says the same of the server and of all else.
fn edit(
    entry: &Entry,
    bytes: &[u8],
    is_proxied: bool,
    replacements: impl Fn(&Written) -> Option<Vec<Replacement>>,
) -> Result<Vec<u8>, FileError> {
    let mut file = EditedText::of(&entry.file, bytes)?;
    let (json, rest_before) = entry.split_from(&file.text)?;
    let before = entry.written_as(json.clone());
    if before.is_proxied == is_proxied {
        return Ok(bytes.to_vec());
    }
    let refusal = || {
        let problem = format!("the entry of `{}` is not written in one piece that driftless can edit", entry.name);
        FileError::new(&entry.file, problem)
    };
    let (language, node) = Node::find(&file.text, &entry.keys).ok_or_else(refusal)?;
    let written = Written { text: &file.text, language, line_end: file.line_end(), node, json };
    let mut replacements = replacements(&written).ok_or_else(refusal)?;
    replacements.sort_by_key(|(span, _)| span.start);
    for (span, text) in replacements.into_iter().rev() {
        file.text.replace_range(span, &text);
    }
    let (json, rest_after) = entry.split_from(&file.text).map_err(|_| refusal())?;
    let after = entry.written_as(json);
    let is_the_same = rest_after == rest_before && after.without_empty_args().raw == before.without_empty_args().raw;
    if is_the_same && after.is_proxied == is_proxied { Ok(file.bytes()) } else { Err(refusal()) }
}

impl Written<'_> {
    /// The table of the command, the member that names its program, and the one that lists its other words.
    fn command(&self) -> Option<(&Node, Option<&Member>, Option<&Member>)> {
        let command = self.node.member("command")?;
        Some(match Form::of(&self.json)? {
            Form::Split => (&self.node, Some(command), self.node.member("args")),
            Form::Nested => (&command.value, Some(command.value.member("path")?), command.value.member("args")),
            Form::List => (&self.node, None, Some(command)),
        })
    }

    fn command_behind(&self, words: &[String]) -> Option<Vec<Replacement>> {
        let (table, program, list) = self.command()?;
        let mut items: Vec<String> = words.iter().map(|word| self.language.value(&json!(word))).collect();
        items.push(self.language.value(&json!(END_OF_OPTIONS)));
        let Some(program) = program else { return Some(vec![prepended(&list?.value, &items)]) };
        let span = program.value.span.clone();
        items.push(self.text[span.clone()].to_owned());
        let own_program = items.remove(0);
        if let Some(list) = list {
            return Some(vec![(span, own_program), prepended(&list.value, &items)]);
        }
        let separator = self.language.separator(self.text, table, program, self.line_end);
        // The spaces inside its brackets tell that the entry had no such list.
        let added = self.language.member("args", &json!([])).replace("[]", &format!("[ {} ]", items.join(", ")));
        Some(vec![(span, format!("{own_program}{separator}{added}"))])
    }

    fn command_alone(&self) -> Option<Vec<Replacement>> {
        let (_, program, list) = self.command()?;
        let (list, items) = (list?, &list?.value.items);
        let words = Form::of(&self.json)?.words(&self.json);
        let first_of_server = words.iter().position(|word| word == END_OF_OPTIONS)? + 1;
        let Some(program) = program else {
            return Some(vec![(items.first()?.start..items.get(first_of_server)?.start, String::new())]);
        };
        let server = items.get(first_of_server - 1)?;
        let restored = self.text[server.clone()].to_owned();
        let span = program.value.span.clone();
        let next = items.get(first_of_server);
        let list_text = &self.text[list.value.span.clone()];
        let was_added = next.is_none() && list_text.starts_with("[ \"") && list.start > span.end;
        if was_added && self.text[span.end..list.start].trim_matches([',', ' ', '\t', '\r', '\n']).is_empty() {
            return Some(vec![(span.start..list.value.span.end, restored)]);
        }
        let comma = self.text[server.end..].strip_prefix(',').map_or(0, |rest| 1 + usize::from(rest.starts_with(' ')));
        Some(vec![(span, restored), (items.first()?.start..server.end + comma, String::new())])
    }

    /// From the first of these members to the last.
    fn run_of(&self, belongs: impl Fn(&str) -> bool) -> Option<(Range<usize>, &[Member])> {
        let members = &self.node.members;
        let first = members.iter().position(|member| belongs(&member.key))?;
        let last = members.iter().rposition(|member| belongs(&member.key))?;
        Some((members[first].start..members[last].value.span.end, &members[first..=last]))
    }

    fn endpoint_behind(&self, entry: &Entry, words: &[String]) -> Option<Vec<Replacement>> {
        let (span, run) = self.run_of(is_moved)?;
        let (program, args) = words.split_first()?;
        let variables = entry.definition().ok()?.variable_headers.into_iter().map(|header| header.variable);
        let env = json!({SERVER_VARIABLE: &self.text[span.clone()]});
        let command = conventions::of(entry.client).command_entry(program, args, env, &Vec::from_iter(variables));
        let mut members = serde_json::Map::new();
        if self.json.get("type").is_some() {
            members.insert("type".to_owned(), json!("stdio"));
        }
        members.extend(command.as_object()?.clone());
        // What the client itself acts on, such as a list of allowed tools, has to stay in its sight.
        let kept = run.iter().filter(|member| !is_moved(&member.key));
        members.extend(kept.map(|member| (member.key.clone(), self.json[&member.key].clone())));
        Some(vec![(span, self.text_of(&members, run.first()?))])
    }

    fn endpoint_alone(&self, entry: &Entry) -> Option<Vec<Replacement>> {
        let moved = moved_text(&self.json)?;
        let members = entry.parse_moved(moved)?;
        let (span, run) = self.run_of(|key| is_moved(key) || members.contains_key(key))?;
        let separator = self.language.separator(self.text, &self.node, run.first()?, self.line_end);
        // A client that saves its file anew may have put other keys among ours.
        let others = run.iter().filter(|member| !is_moved(&member.key) && !members.contains_key(&member.key));
        let others: String =
            others.map(|member| format!("{}{separator}", &self.text[member.start..member.value.span.end])).collect();
        Some(vec![(span, others + moved)])
    }

    fn endpoint_written_anew(&self, entry: &Entry) -> Option<Vec<Replacement>> {
        let mut members = entry.parse_moved(moved_text(&self.json)?)?;
        members.retain(|key, _| is_moved(key));
        let (span, run) = self.run_of(is_moved)?;
        let kept = run.iter().filter(|member| !is_moved(&member.key));
        members.extend(kept.map(|member| (member.key.clone(), self.json[&member.key].clone())));
        Some(vec![(span, self.text_of(&members, run.first()?))])
    }

    /// Laid out as the member is whose place they take.
    fn text_of(&self, members: &serde_json::Map<String, Value>, place: &Member) -> String {
        let separator = self.language.separator(self.text, &self.node, place, self.line_end);
        Vec::from_iter(members.iter().map(|(key, value)| self.language.member(key, value))).join(&separator)
    }
}

fn prepended(list: &Node, items: &[String]) -> Replacement {
    match list.items.first() {
        Some(first) => (first.start..first.start, items.join(", ") + ", "),
        None => (list.span.start + 1..list.span.start + 1, items.join(", ")),
    }
}
