//! The values that a subschema accepts.

use num_rational::BigRational;
use num_traits::One;

use super::{BuildState, Encoder, KeywordId};
use crate::logic::{Json, Node, Term, exact};
use crate::schema::{End, Id, Keyword, Kind};
use crate::text::{Format, split_lookaheads};

impl Encoder<'_> {
    pub fn valid(&mut self, id: Id) -> Term {
        self.memoised(|this| &mut this.valid[id], |this| this.build_valid(id))
    }

    fn build_valid(&mut self, id: Id) -> Term {
        let schema = &self.graph[id];
        let parts: Vec<Term> = (0..schema.keywords.len()).map(|position| self.keyword((id, position))).collect();
        let all = self.logic.all(parts);
        if !schema.nullable {
            return all;
        }
        let null = self.logic.is(Kind::Null);
        self.logic.any([null, all])
    }

    /// The values that pass the test of a `not` or an `if`. A waiver would make the schema stricter, so none applies.
    pub fn passes(&mut self, test: Id) -> Term {
        if let Some(&BuildState::Done(term)) = self.unwaived.get(test) { term } else { self.valid(test) }
    }

    /// The values that one keyword accepts.
    pub fn keyword(&mut self, keyword_id: KeywordId) -> Term {
        let term = self.as_written(keyword_id);
        match self.waived.get(&keyword_id).copied() {
            Some(allowed) => self.logic.any([term, allowed]),
            None => term,
        }
    }

    fn as_written(&mut self, keyword_id @ (id, position): KeywordId) -> Term {
        match self.graph[id].keywords[position] {
            Keyword::Never => Term::FALSE,
            Keyword::Type { ref kinds, integer } => {
                let kinds = kinds.iter().map(|&kind| match kind {
                    Kind::Number if integer => self.logic.atom(Node::MultipleOf(BigRational::one().into())),
                    _ => self.logic.is(kind),
                });
                let kinds: Vec<Term> = kinds.collect();
                self.logic.any(kinds)
            }
            Keyword::Enum(values) => self.logic.among(values.iter().map(Json::from)),
            Keyword::Bound { end, limit, exclusive } => {
                let lower = end == End::Lower;
                let above = self.logic.atom(Node::Above { limit: exact(limit).into(), or_equal: lower != exclusive });
                self.of_kind(Kind::Number, above.negated_unless(lower))
            }
            Keyword::MultipleOf(step) => self.atom_of(Kind::Number, Node::MultipleOf(exact(step).into())),
            Keyword::Size { kind, end, limit } => {
                let count = limit + usize::from(end == End::Upper);
                let at_least = self.logic.atom(match kind {
                    Kind::String => Node::MinLength(count),
                    Kind::Array => Node::Items { from: 0, item: Term::TRUE, count },
                    _ => Node::MinMembers(count),
                });
                self.of_kind(kind, at_least.negated_unless(end == End::Lower))
            }
            Keyword::Pattern(pattern) => {
                let matches = self.matches(pattern);
                self.of_kind(Kind::String, matches)
            }
            Keyword::Format(name) => {
                Format::named(name).map_or(Term::TRUE, |format| self.atom_of(Kind::String, Node::Formatted(format)))
            }
            Keyword::Item(index, item) => {
                let item = self.valid(item);
                !self.logic.atom(Node::Item(index, !item))
            }
            Keyword::ItemsFrom(from, item) => {
                let item = self.valid(item);
                self.logic.each_item(from, item)
            }
            Keyword::Contains { schema, min, max } => {
                let item = self.valid(schema);
                let mut at_least = |count| self.logic.atom(Node::Items { from: 0, item, count });
                let within = [at_least(min), max.map_or(Term::TRUE, |max| !at_least(max + 1))];
                let within = self.logic.all(within);
                self.of_kind(Kind::Array, within)
            }
            Keyword::Unique => !self.logic.atom(Node::HasDuplicates),
            Keyword::UnevaluatedItems(rest) => self.unevaluated(id, Kind::Array, rest),
            Keyword::UnevaluatedProperties(rest) => self.unevaluated(id, Kind::Object, rest),
            Keyword::Property(name, value) => {
                let value = self.valid(value);
                !self.logic.member(name, !value)
            }
            Keyword::PatternProperty(pattern, value) => {
                let (key, value) = (self.matches(pattern), self.valid(value));
                self.logic.each_member(key, value)
            }
            Keyword::Additional(value) => {
                let (key, value) = (self.additional_keys(id), self.valid(value));
                self.logic.each_member(key, value)
            }
            Keyword::PropertyNames(key) => {
                let key = self.valid(key);
                self.logic.each_member(!key, Term::FALSE)
            }
            Keyword::Required(name) => self.atom_of(Kind::Object, Node::Member(name.into(), Term::TRUE)),
            Keyword::DependentRequired { sent, needed } => {
                let (sent, needed) = (self.has(sent), self.has(needed));
                self.logic.implies(sent, needed)
            }
            Keyword::DependentSchema(sent, schema) => {
                let (sent, schema) = (self.has(sent), self.valid(schema));
                self.logic.implies(sent, schema)
            }
            Keyword::Also(other) => self.valid(other),
            Keyword::OneOf(ref branches) if !self.read_as_any_of.contains(&keyword_id) => {
                let branches = self.each_valid(branches);
                let (_, exactly_one) = self.one_of(&branches);
                exactly_one
            }
            Keyword::AnyOf(ref branches) | Keyword::OneOf(ref branches) => {
                let branches = self.each_valid(branches);
                self.logic.any(branches)
            }
            Keyword::Not(other) => !self.passes(other),
            Keyword::If { test, then, otherwise } => {
                let test = self.passes(test);
                let parts = [(test, then), (!test, otherwise)].map(|(condition, branch)| {
                    let branch = branch.map_or(Term::TRUE, |branch| self.valid(branch));
                    self.logic.implies(condition, branch)
                });
                self.logic.all(parts)
            }
            Keyword::Unreadable(kind, ref text) => {
                let opaque = self.logic.atom(Node::Opaque(text.as_str().into()));
                kind.map_or(opaque, |kind| self.of_kind(kind, opaque))
            }
        }
    }

    fn each_valid(&mut self, ids: &[Id]) -> Vec<Term> {
        let mut terms: Vec<Term> = ids.iter().map(|&id| self.valid(id)).collect();
        terms.sort_unstable();
        terms
    }

    /// That some branch holds, and that exactly one does. Halving keeps the formula far smaller than a list of pairs.
    fn one_of(&mut self, branches: &[Term]) -> (Term, Term) {
        if let [only] = *branches {
            return (only, only);
        }
        let (left, right) = branches.split_at(branches.len() / 2);
        let (any_left, one_left) = self.one_of(left);
        let (any_right, one_right) = self.one_of(right);
        let alternatives = [self.logic.all([one_left, !any_right]), self.logic.all([!any_left, one_right])];
        (self.logic.any([any_left, any_right]), self.logic.any(alternatives))
    }

    /// A keyword about one kind of value lets every other kind pass.
    fn of_kind(&mut self, kind: Kind, term: Term) -> Term {
        let is = self.logic.is(kind);
        self.logic.implies(is, term)
    }

    fn atom_of(&mut self, kind: Kind, node: Node) -> Term {
        let atom = self.logic.atom(node);
        self.of_kind(kind, atom)
    }

    pub(super) fn has(&mut self, name: &str) -> Term {
        self.logic.member(name, Term::TRUE)
    }

    pub fn matches(&mut self, pattern: &str) -> Term {
        let parts = split_lookaheads(pattern).into_iter();
        let parts: Vec<Term> =
            parts.map(|(part, must)| self.logic.atom(Node::Matches(part.into())).negated_unless(must)).collect();
        self.logic.all(parts)
    }

    pub fn named<'n>(&mut self, names: impl IntoIterator<Item = &'n str>) -> Term {
        self.logic.among(names.into_iter().map(Json::text))
    }

    /// The keys that a subschema's `additionalProperties` governs.
    pub fn additional_keys(&mut self, id: Id) -> Term {
        let (mut names, mut governed) = (Vec::new(), Vec::new());
        for keyword in &self.graph[id].keywords {
            match *keyword {
                Keyword::Property(name, _) => names.push(name),
                Keyword::PatternProperty(pattern, _) => governed.push(self.matches(pattern)),
                _ => {}
            }
        }
        governed.push(self.named(names));
        !self.logic.any(governed)
    }
}
