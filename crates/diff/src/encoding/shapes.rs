//! The shapes that an object or array can take: one for each path through its unions and conditions.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Encoder;
use crate::limits;
use crate::logic::{Answer, Node, Term};
use crate::schema::{Id, Keyword, Kind, Outline};

/// Past this many shapes, those that no value has are worth the search that drops them.
const SHAPES_BEFORE_PRUNING: usize = 32;

/// The subschemas that all describe one value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub ids: Rc<[Id]>,
    /// The arguments themselves, which are never free-form.
    pub is_root: bool,
}

impl Place {
    pub fn root(id: Id) -> Self {
        Self { ids: Rc::new([id]), is_root: true }
    }

    pub fn nested(ids: impl IntoIterator<Item = Id>) -> Self {
        let mut ids: Vec<Id> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        Self { ids: ids.into(), is_root: false }
    }
}

/// Doubt favours the server. The old side declares a conditional property only while its condition holds; the new
/// side declares it always.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Old,
    New,
}

/// Some members of an object or items of an array.
#[derive(Clone, Copy)]
pub enum Slot<'g> {
    Key(&'g str),
    Keys(Term),
    Index(usize),
    From(usize),
}

#[derive(Default)]
pub struct Shape<'g> {
    /// What holds of the values that take this shape.
    pub guard: Vec<Term>,
    pub properties: BTreeMap<&'g str, Vec<Id>>,
    /// Names that are required, with or without a schema.
    pub required: BTreeSet<&'g str>,
    /// The keys of each map, and the schema of its values.
    pub maps: Vec<(Term, Id)>,
    /// The value is spelt out in an `enum`, whatever the properties say.
    pub is_listed: bool,
    /// Something that cannot be read, such as a remote reference, may declare more.
    pub is_unreadable: bool,
    pub tuple: Vec<(usize, Id)>,
    pub rest: Vec<(usize, Id)>,
}

impl<'g> Shape<'g> {
    pub fn is_free_form(&self, place: &Place) -> bool {
        self.is_listed || (self.properties.is_empty() && !place.is_root)
    }

    pub fn tuple_length(&self) -> usize {
        self.tuple.iter().map(|(index, _)| index + 1).chain(self.rest.iter().map(|(from, _)| *from)).max().unwrap_or(0)
    }

    pub fn item(&self, index: usize) -> Place {
        let own = self.tuple.iter().filter(|(at, _)| *at == index);
        Place::nested(own.chain(self.rest.iter().filter(|(from, _)| *from <= index)).map(|(_, id)| *id))
    }

    /// The places of an object's properties and map values.
    pub fn members(&self) -> impl Iterator<Item = (Slot<'g>, Place)> {
        let named = self.properties.iter().map(|(name, ids)| (Slot::Key(name), Place::nested(ids.clone())));
        named.chain(self.maps.iter().map(|&(keys, id)| (Slot::Keys(keys), Place::nested([id]))))
    }

    /// The places of an array's items, told apart up to `length`.
    pub fn items(&self, length: usize) -> impl Iterator<Item = (Slot<'g>, Place)> {
        (0..=length).map(move |at| (if at < length { Slot::Index(at) } else { Slot::From(at) }, self.item(at)))
    }
}

/// A shape for which only some unions have had a branch chosen.
#[derive(Clone)]
struct PartialShape {
    guard: Vec<Term>,
    ids: Vec<Id>,
    /// The subschema that is being read, as a position in `ids`.
    next_schema: usize,
    next_keyword: usize,
}

impl PartialShape {
    fn add(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            if !self.ids.contains(&id) {
                self.ids.push(id);
            }
        }
    }
}

impl<'g> Encoder<'g> {
    /// That some member or item in the slot satisfies the term.
    pub(super) fn exists_in(&mut self, slot: Slot, term: Term) -> Term {
        self.logic.atom(match slot {
            _ if term == Term::FALSE => return term,
            Slot::Key(name) => Node::Member(name.into(), term),
            Slot::Keys(key) => Node::SomeMember { key, value: term },
            Slot::Index(index) => Node::Item(index, term),
            Slot::From(from) => Node::Items { from, item: term, count: 1 },
        })
    }

    /// Whether a subschema of the place says anything about the inside of a value.
    pub(super) fn has_structure(&self, place: &Place) -> bool {
        place.ids.iter().any(|&id| self.graph.has_structure(id))
    }

    pub(super) fn shapes(&mut self, place: &Place, kind: Kind, side: Side) -> Rc<[Shape<'g>]> {
        let key = (place.clone(), kind, side);
        if let Some(shapes) = self.shapes.get(&key) {
            return shapes.clone();
        }
        let mut shapes = Vec::new();
        let mut pending = Vec::new();
        if place.ids.iter().all(|&id| self.admits(id, kind)) {
            pending.push(PartialShape { guard: Vec::new(), ids: place.ids.to_vec(), next_schema: 0, next_keyword: 0 });
        }
        while let Some(mut partial) = pending.pop() {
            let should_prune = shapes.len() + pending.len() > SHAPES_BEFORE_PRUNING;
            if should_prune && self.is_impossible(&partial, place, kind) {
                continue;
            }
            match self.next_choice(&mut partial, kind, side) {
                None => shapes.push(self.shape(partial)),
                Some(options) => {
                    for (condition, branch) in options.into_iter().rev() {
                        let mut chosen = partial.clone();
                        chosen.guard.push(condition);
                        chosen.add(branch);
                        pending.push(chosen);
                    }
                }
            }
            if shapes.len() > limits::SHAPES || self.logic.is_exhausted() {
                self.logic.give_up();
                break;
            }
        }
        self.shapes.entry(key).or_insert(shapes.into()).clone()
    }

    fn is_impossible(&mut self, partial: &PartialShape, place: &Place, kind: Kind) -> bool {
        let mut parts: Vec<Term> = place.ids.iter().map(|&id| self.valid(id)).collect();
        parts.push(self.logic.is(kind));
        partial.guard.len() > 1 && self.logic.solve_all(parts.into_iter().chain(partial.guard.clone())) == Answer::Empty
    }

    /// Whether a subschema may accept values of a kind.
    pub fn admits(&mut self, id: Id, kind: Kind) -> bool {
        let valid = self.valid(id);
        self.logic.restrict(valid, kind) != Term::FALSE
    }

    /// Reads on to the next union or condition, and gives the condition and the subschema of each option.
    fn next_choice(&mut self, partial: &mut PartialShape, kind: Kind, side: Side) -> Option<Vec<(Term, Option<Id>)>> {
        while let Some(&id) = partial.ids.get(partial.next_schema) {
            let Some(keyword) = self.graph[id].keywords.get(partial.next_keyword) else {
                self.logic.spend(1 + partial.ids.len() / 8);
                partial.next_schema += 1;
                partial.next_keyword = 0;
                continue;
            };
            partial.next_keyword += 1;
            match *keyword {
                Keyword::AnyOf(ref branches) | Keyword::OneOf(ref branches)
                    if branches.iter().any(|&branch| self.graph.has_structure(branch)) =>
                {
                    self.logic.spend(branches.len() * (4 + partial.ids.len()));
                    let mut open = branches.clone();
                    open.retain(|&branch| !self.excluded_branches.contains(&branch) && self.admits(branch, kind));
                    return Some(open.into_iter().map(|branch| (self.valid(branch), Some(branch))).collect());
                }
                Keyword::If { test, then, otherwise } if side == Side::Old && self.adds_to(keyword, partial) => {
                    let test = self.valid(test);
                    return Some(vec![(test, then), (!test, otherwise)]);
                }
                Keyword::DependentSchema(name, schema) if side == Side::Old && self.adds_to(keyword, partial) => {
                    let sent = self.has(name);
                    return Some(vec![(sent, Some(schema)), (!sent, None)]);
                }
                _ => partial.add(keyword.branches()),
            }
        }
        None
    }

    /// Whether a condition does more than constrain plain properties that are declared anyway.
    fn adds_to(&mut self, condition: &Keyword, partial: &PartialShape) -> bool {
        let graph = self.graph;
        let known = || partial.ids.iter().flat_map(|&id| &graph[id].keywords);
        self.logic.spend(known().count());
        Outline::new(graph, condition.branches()).keywords().any(|keyword| match *keyword {
            Keyword::Property(name, id) => {
                graph.has_structure(id) || !known().any(|own| matches!(own, Keyword::Property(own, _) if *own == name))
            }
            _ => keyword.is_structure(),
        })
    }

    fn shape(&mut self, partial: PartialShape) -> Shape<'g> {
        let mut shape = Shape { guard: partial.guard, ..Shape::default() };
        let mut unevaluated = Vec::new();
        for id in partial.ids {
            self.logic.spend(self.graph[id].keywords.len());
            for keyword in &self.graph[id].keywords {
                match *keyword {
                    Keyword::Property(name, value) => shape.properties.entry(name).or_default().push(value),
                    Keyword::Required(name) | Keyword::DependentRequired { needed: name, .. } => {
                        shape.required.insert(name);
                    }
                    Keyword::PatternProperty(pattern, value) if self.is_nontrivial(value) => {
                        shape.maps.push((self.matches(pattern), value));
                    }
                    Keyword::Additional(value) if self.is_nontrivial(value) => {
                        shape.maps.push((self.additional_keys(id), value));
                    }
                    Keyword::UnevaluatedProperties(value) if self.is_nontrivial(value) => {
                        shape.maps.push((Term::TRUE, value));
                    }
                    Keyword::Enum(values) => shape.is_listed |= values.iter().any(|value| value.is_object()),
                    Keyword::Unreadable(None | Some(Kind::Object), _) => shape.is_unreadable = true,
                    Keyword::Item(index, item) => shape.tuple.push((index, item)),
                    Keyword::ItemsFrom(from, item) => shape.rest.push((from, item)),
                    Keyword::UnevaluatedItems(item) => unevaluated.push(item),
                    _ => {}
                }
            }
        }
        if shape.rest.is_empty() {
            shape.rest = unevaluated.into_iter().map(|item| (shape.tuple_length(), item)).collect();
        }
        // Each item's place is found by a pass over the tuple.
        self.logic.spend(shape.tuple.len().pow(2));
        if !shape.maps.is_empty() {
            let named = self.named(shape.properties.keys().copied());
            for (keys, _) in &mut shape.maps {
                *keys = self.logic.all([*keys, !named]);
            }
        }
        shape
    }

    /// Whether a subschema is neither plainly true nor plainly false.
    fn is_nontrivial(&mut self, id: Id) -> bool {
        self.valid(id).positive() != Term::TRUE
    }
}
