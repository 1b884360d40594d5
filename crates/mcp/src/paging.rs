//! Reads every page of a list: all of it, or a fault. Never a part.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{Fault, RpcError, Session};

#[derive(Clone, Copy)]
pub(crate) struct List {
    pub method: &'static str,
    /// Where a page has its entries.
    pub key: &'static str,
    pub max_pages: usize,
    pub max_bytes: usize,
    pub max_entries: usize,
}

impl Session {
    pub(crate) async fn whole_list(&mut self, list: List) -> Result<Vec<Value>, ListFault> {
        let mut entries: Vec<Value> = Vec::new();
        let mut cursors = HashSet::new();
        let mut bytes = 0;
        let mut weight = 0;
        let mut cursor = Value::Null;
        for page_number in 0..list.max_pages {
            let params = if cursor.is_null() { json!({}) } else { json!({"cursor": cursor}) };
            // An empty cursor is a real one, but some servers write it on their last page. They then refuse it, or start again.
            let may_be_past_the_end = cursor == "";
            let mut page = match self.request(list.method, params).await {
                Err(fault) if may_be_past_the_end && refuses_the_cursor(&fault) => return Ok(entries),
                page => page.map_err(|fault| ListFault { fault, is_on_first_page: page_number == 0 })?,
            };
            let text = page.to_string();
            bytes += text.len();
            weight += driftless_contract::JsonSize::of(&text).weight;
            self.allowance.admit(weight)?;
            let listed = entries_of(&mut page, list)?;
            if may_be_past_the_end && starts_again(&entries, &listed) {
                return Ok(entries);
            }
            entries.extend(listed);
            if bytes > list.max_bytes || entries.len() > list.max_entries {
                return Err(Fault::TooLarge(format!(
                    "the {} list is larger than {} MiB",
                    list.noun(),
                    list.max_bytes >> 20
                ))
                .into());
            }
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                return Ok(entries);
            }
            if !cursors.insert(cursor.to_string()) {
                return Err(Fault::Protocol(format!("{} repeats a cursor, so the list never ends", list.method)).into());
            }
        }
        Err(Fault::TooLarge(format!("the {} list has more than {} pages", list.noun(), list.max_pages)).into())
    }
}

impl List {
    fn noun(self) -> &'static str {
        self.key.trim_end_matches('s')
    }
}

pub(crate) struct ListFault {
    pub fault: Fault,
    pub is_on_first_page: bool,
}

impl From<Fault> for ListFault {
    fn from(fault: Fault) -> Self {
        Self { fault, is_on_first_page: false }
    }
}

fn refuses_the_cursor(fault: &Fault) -> bool {
    fault.rpc_error().is_some_and(|error| error.code == RpcError::INVALID_PARAMS)
}

fn entries_of(page: &mut Value, list: List) -> Result<Vec<Value>, Fault> {
    let is_complete = page.get("resultType").is_none_or(|kind| kind == "complete");
    match page.get_mut(list.key).map(Value::take) {
        Some(Value::Array(listed)) if is_complete => Ok(listed),
        _ => Err(Fault::Protocol(format!("the answer to {} holds no list of {}", list.method, list.key))),
    }
}

/// By names, since a description may hold the time of day.
fn starts_again(known: &[Value], page: &[Value]) -> bool {
    let identity = |entry: &Value| [&entry["name"], &entry["uri"]].map(Value::to_string);
    let known: HashSet<_> = known.iter().map(identity).collect();
    page.iter().all(|entry| known.contains(&identity(entry)))
}
