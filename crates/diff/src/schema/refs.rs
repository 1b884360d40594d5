//! Resolves references inside one document. Nothing is ever fetched.

use std::cell::OnceCell;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::Draft;
use crate::limits::recurse;

/// A subschema, and the nearest schema around it that has an `$id`: its `#` means that one.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub json: &'a Value,
    pub resource: &'a Value,
}

pub struct Resolver<'a> {
    root: &'a Value,
    id_keyword: &'static str,
    index: OnceCell<Index<'a>>,
}

#[derive(Default)]
struct Index<'a> {
    addresses: HashMap<*const Value, Url>,
    targets: HashMap<Url, Located<'a>>,
}

impl<'a> Resolver<'a> {
    pub fn new(root: &'a Value, draft: Draft) -> Self {
        Self { root, id_keyword: if draft == Draft::V4 { "id" } else { "$id" }, index: OnceCell::new() }
    }

    pub fn enter(&self, outer: Located<'a>, json: &'a Value) -> Located<'a> {
        let is_resource = self.id(json).is_some_and(|id| !id.is_empty() && !id.starts_with('#'));
        Located { json, resource: if is_resource { json } else { outer.resource } }
    }

    /// With one resource, a dynamic reference can only mean what a plain one means.
    pub fn has_one_resource(&self) -> bool {
        self.index().addresses.len() == 1
    }

    pub fn resolve(&self, from: Located<'a>, reference: &str) -> Option<Located<'a>> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let look_up = |relative: &str| {
            let base = self.index().addresses.get(&std::ptr::from_ref(from.resource))?;
            self.index().targets.get(&base.join(relative).ok()?).copied()
        };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return look_up(reference);
        }
        let start = if address.is_empty() { Located { json: from.resource, ..from } } else { look_up(address)? };
        let pointer = percent_decode_str(fragment).decode_utf8().ok()?;
        self.follow_pointer(start, &pointer)
    }

    /// Goes one token at a time, because an `$id` on the way changes what `#` means at the target.
    fn follow_pointer(&self, mut at: Located<'a>, pointer: &str) -> Option<Located<'a>> {
        for token in pointer.split('/').skip(1) {
            let inner = match at.json {
                Value::Array(items) => items.get(token.parse::<usize>().ok()?),
                other if token.contains('~') => other.get(token.replace("~1", "/").replace("~0", "~")),
                other => other.get(token),
            };
            at = self.enter(at, inner?);
        }
        Some(at)
    }

    fn id(&self, json: &'a Value) -> Option<&'a str> {
        json.get(self.id_keyword)?.as_str()
    }

    fn index(&self) -> &Index<'a> {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            let base = Url::parse("schema:///root").expect("a fixed, valid URL");
            self.visit(Located { json: self.root, resource: self.root }, &base, &mut index);
            index
        })
    }

    fn visit(&self, at: Located<'a>, base: &Url, index: &mut Index<'a>) {
        let own = self.id(at.json).and_then(|id| base.join(id).ok());
        let mut base = own.as_ref().unwrap_or(base).clone();
        base.set_fragment(None);
        if std::ptr::eq(at.json, at.resource) {
            index.addresses.insert(at.json, base.clone());
            index.targets.entry(base.clone()).or_insert(at);
        }
        let anchors = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(|key| at.json.get(key)?.as_str());
        for address in anchors.filter_map(|anchor| base.join(&format!("#{anchor}")).ok()).chain(own) {
            index.targets.entry(address).or_insert(at);
        }
        let members = at.json.as_object().into_iter().flatten().map(|(_, inner)| inner);
        for inner in members.chain(at.json.as_array().into_iter().flatten()) {
            if inner.is_object() || inner.is_array() {
                recurse(|| self.visit(self.enter(at, inner), &base, index));
            }
        }
    }
}
