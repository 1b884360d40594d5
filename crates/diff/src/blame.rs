//! Traces a broken call to the one edit that broke it. Blame words a finding; it never decides a verdict.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::encoding::{Encoder, KeywordId};
use crate::limits::recurse;
use crate::logic::{Json, Term};
use crate::path::{Path, Step};
use crate::schema::{Id, Keyword, Kind, Outline};

/// Recognising a variant only improves the wording, so it reads no further than this into a huge object.
const MAX_KEYWORDS_READ: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// The keyword rejects the value.
    Keyword(KeywordId),
    /// The keyword forbids the key or item at the end of the path.
    Forbidden(KeywordId),
    /// No branch of the union takes this kind of value.
    WrongKind(KeywordId, Kind),
    /// No branch of the union lists the value.
    Unlisted(KeywordId, Kind),
    /// Several branches of the `oneOf` take the value.
    Overlap(KeywordId),
    /// The new schema does not declare what these old subschemas did.
    Undeclared(Vec<Id>),
}

/// A branch of an old union that has no counterpart.
#[derive(Debug, Clone)]
pub struct Variant<'g> {
    pub branch: Id,
    /// How many steps of the blamed path lead to the union.
    pub depth: usize,
    /// The property that tells the branch from the others, and its value if it is a tag.
    pub discriminator: (&'g str, Option<&'g str>),
}

#[derive(Debug, Clone)]
pub struct Blame<'g> {
    pub path: Path,
    pub fault: Fault,
    /// The outermost new subschema of the value at the path.
    pub schema: Id,
    /// The unions on the way to the fault.
    pub unions: Vec<KeywordId>,
    /// Whether the fault applies only to some shapes of its object.
    pub is_conditional: bool,
    pub variant: Option<Variant<'g>>,
}

impl<'g> Encoder<'g> {
    /// Why the new schema rejects a value.
    pub fn blame_rejection(&mut self, value: &Json) -> Option<Blame<'g>> {
        let blame = self.blame(self.graph.new, value)?;
        Some(Blame { variant: self.removed_variant(&blame.path, value), ..blame })
    }

    pub fn blame_loss(&mut self, call: &Json) -> Option<Blame<'g>> {
        let loss = self.loss(call)?;
        Some(Blame { path: loss.path, ..Blame::new(self.graph.new, Fault::Undeclared(loss.declarations)) })
    }

    /// Makes later searches pass over this fault.
    pub fn suppress(&mut self, blame: &Blame) {
        if let Some(variant) = &blame.variant {
            return self.exclude_branch(variant.branch);
        }
        match blame.fault {
            Fault::Undeclared(ref declarations) => self.skip_losses(declarations.iter().copied()),
            Fault::Keyword(keyword_id) | Fault::Forbidden(keyword_id) => {
                self.waive([keyword_id], Term::TRUE, &blame.unions)
            }
            Fault::Overlap(keyword_id) => self.waive([], Term::TRUE, &[&blame.unions[..], &[keyword_id]].concat()),
            Fault::WrongKind(keyword_id, kind) | Fault::Unlisted(keyword_id, kind) => {
                let kind = self.logic.is(kind);
                self.waive([keyword_id], kind, &blame.unions);
            }
        }
    }

    fn rejects(&mut self, id: Id, value: &Json) -> bool {
        let valid = self.valid(id);
        self.logic.eval(valid, value) == Some(false)
    }

    fn blame(&mut self, id: Id, value: &Json) -> Option<Blame<'g>> {
        let keywords = &self.graph[id].keywords;
        // A wrong type explains every other complaint.
        let (types, others): (Vec<usize>, Vec<usize>) =
            (0..keywords.len()).partition(|&position| matches!(keywords[position], Keyword::Type { .. }));
        let position = types.into_iter().chain(others).find(|&position| {
            let term = self.keyword((id, position));
            self.logic.eval(term, value) == Some(false)
        })?;
        let mut blame = recurse(|| self.blame_keyword((id, position), value))?;
        if blame.path.0.is_empty() {
            blame.schema = id;
        }
        Some(blame)
    }

    fn blame_keyword(&mut self, keyword_id @ (id, position): KeywordId, value: &Json) -> Option<Blame<'g>> {
        let is_key = |step: &Step, test: &mut dyn FnMut(&str) -> bool| matches!(step, Step::Key(key) if test(key));
        let conditional =
            |blame: Blame<'g>| Blame { is_conditional: blame.is_conditional || blame.path.0.is_empty(), ..blame };
        let keyword = &self.graph[id].keywords[position];
        let (inner, mut children) = match *keyword {
            Keyword::Also(other) => return self.blame(other, value),
            Keyword::AnyOf(ref branches) | Keyword::OneOf(ref branches) => {
                return self.blame_union(keyword_id, branches, value);
            }
            Keyword::DependentSchema(_, other) => return self.blame(other, value).map(conditional),
            Keyword::If { test, then, otherwise } => {
                let test = self.passes(test);
                let branch = if self.logic.holds(test, value) { then } else { otherwise };
                return self.blame(branch?, value).map(conditional);
            }
            Keyword::Property(_, inner)
            | Keyword::PatternProperty(_, inner)
            | Keyword::Additional(inner)
            | Keyword::UnevaluatedProperties(inner)
            | Keyword::Item(_, inner)
            | Keyword::ItemsFrom(_, inner)
            | Keyword::UnevaluatedItems(inner) => (inner, value.children()),
            Keyword::PropertyNames(keys) => {
                let mut steps = value.children().into_iter().map(|(step, _)| step);
                let step = steps.find(|step| is_key(step, &mut |key| self.rejects(keys, &Json::text(key))))?;
                return Some(Blame { path: Path(vec![step]), ..Blame::new(id, Fault::Forbidden(keyword_id)) });
            }
            _ => return Some(Blame::new(id, Fault::Keyword(keyword_id))),
        };
        let keys = match *keyword {
            Keyword::Property(name, _) => self.named([name]),
            Keyword::PatternProperty(pattern, _) => self.matches(pattern),
            Keyword::Additional(_) => self.additional_keys(id),
            _ => Term::TRUE,
        };
        children.retain(|(step, child)| {
            let is_governed = match (keyword, step) {
                (Keyword::Item(index, _), Step::Index(at)) => index == at,
                (Keyword::ItemsFrom(from, _), Step::Index(at)) => from <= at,
                (_, Step::Key(key)) => self.logic.holds(keys, &Json::String(key.clone())),
                _ => true,
            };
            is_governed && self.rejects(inner, child)
        });
        // What is unevaluated is most likely what nothing declares, or the last item.
        if let Keyword::UnevaluatedProperties(_) | Keyword::UnevaluatedItems(_) = keyword {
            let outline = Outline::new(self.graph, [id]);
            children.reverse();
            children.sort_by_key(|(step, _)| is_key(step, &mut |key| outline.declares(key)));
        }
        let (step, child) = children.into_iter().next()?;
        let is_closed = self.valid(inner) == Term::FALSE && !matches!(keyword, Keyword::Property(..));
        let mut blame =
            if is_closed { Blame::new(inner, Fault::Forbidden(keyword_id)) } else { self.blame(inner, child)? };
        blame.path.0.insert(0, step);
        Some(blame)
    }

    /// Blames the branch that the value was most likely meant for.
    fn blame_union(&mut self, keyword_id: KeywordId, branches: &[Id], value: &Json) -> Option<Blame<'g>> {
        let (graph, kind) = (self.graph, value.kind());
        if !branches.iter().all(|&branch| self.rejects(branch, value)) {
            return Some(Blame::new(keyword_id.0, Fault::Overlap(keyword_id)));
        }
        let mut candidates = branches.to_vec();
        candidates.retain(|&branch| self.admits(branch, kind));
        let is_list = |branch: &Id| Outline::new(graph, [*branch]).listed_values().next().is_some();
        if candidates.is_empty() {
            return Some(Blame::new(keyword_id.0, Fault::WrongKind(keyword_id, kind)));
        } else if candidates.len() > 1 && candidates.iter().all(is_list) {
            return Some(Blame::new(keyword_id.0, Fault::Unlisted(keyword_id, kind)));
        }
        let best =
            candidates.iter().min_by_key(|&branch| (is_list(branch), Reverse(self.match_score(*branch, value))))?;
        let mut blame = self.blame(*best, value)?;
        blame.unions.push(keyword_id);
        blame.is_conditional |= candidates.len() > 1 && blame.path.0.is_empty();
        Some(blame)
    }

    /// How much the members or items of a value look as if they were meant for a branch.
    fn match_score(&mut self, branch: Id, value: &Json) -> isize {
        let outline = Outline::new(self.graph, [branch]);
        let is_missing = |keyword: &&Keyword| matches!(**keyword, Keyword::Required(name) if value.get(&[Step::Key(name.into())]).is_none());
        let mut score = -(outline.keywords().filter(is_missing).count() as isize);
        for (step, child) in value.children() {
            let inner = outline.enter(&step);
            self.logic.spend(outline.keywords().count());
            let is_declared = if let Step::Key(key) = &step { outline.declares(key) } else { true };
            let Some(&id) = inner.ids.first().filter(|_| is_declared) else { continue };
            let is_tag = inner.listed_values().count() == 1;
            score += match (self.rejects(id, child), is_tag) {
                (false, true) => 100,
                (false, false) => 3,
                (true, _) => 1 + isize::from(self.admits(id, child.kind())),
            };
        }
        score
    }

    /// The outermost old variant along the path that the call uses and the new schema no longer knows.
    fn removed_variant(&mut self, path: &Path, call: &Json) -> Option<Variant<'g>> {
        let graph = self.graph;
        let (mut old, mut new) = (Outline::new(graph, [graph.old]), Outline::new(graph, [graph.new]));
        for depth in 0..=path.0.len() {
            let value = call.get(&path.0[..depth])?;
            let has_properties = value.kind() == Kind::Object && !new.properties().is_empty();
            for keyword in old.keywords().filter(|_| has_properties).take(MAX_KEYWORDS_READ) {
                let (Keyword::AnyOf(branches) | Keyword::OneOf(branches)) = keyword else { continue };
                let is_described = |branch: &Id| !Outline::new(graph, [*branch]).properties().is_empty();
                let (others, taken): (Vec<Id>, Vec<Id>) =
                    branches.iter().copied().filter(is_described).partition(|&branch| self.rejects(branch, value));
                if let ([branch], false) = (&taken[..], others.is_empty())
                    && let Some(discriminator) =
                        lost_discriminator(&Outline::new(graph, [*branch]), &Outline::new(graph, others), &new)
                {
                    return Some(Variant { branch: *branch, depth, discriminator });
                }
            }
            let step = path.0.get(depth)?;
            (old, new) = (old.enter(step), new.enter(step));
        }
        None
    }
}

/// What set a branch apart from the others, if the new schema has none of it.
fn lost_discriminator<'g>(branch: &Outline<'g>, others: &Outline, new: &Outline) -> Option<(&'g str, Option<&'g str>)> {
    let names = || branch.properties().into_iter().map(|(name, _)| name).take(MAX_KEYWORDS_READ);
    for name in names() {
        let listed =
            |outline: &Outline| outline.enter(&Step::Key(name.into())).listed_values().cloned().collect::<Vec<_>>();
        let own: Vec<_> = branch.enter(&Step::Key(name.into())).listed_values().collect();
        let (other_tags, now) = (listed(others), listed(new));
        if let [tag] = own[..]
            && !other_tags.is_empty()
            && !other_tags.contains(tag)
        {
            return (!now.is_empty() && !now.contains(tag)).then(|| (name, tag.as_str()));
        }
    }
    let own: Vec<&str> = names().filter(|name| !others.declares(name)).collect();
    let known: HashSet<&str> =
        [others.properties(), branch.properties()].concat().iter().map(|(name, _)| *name).collect();
    let has_successor = new.properties().iter().any(|(name, _)| !known.contains(name));
    let is_gone = !has_successor && own.iter().all(|name| !new.declares(name));
    own.into_iter().find(|name| is_gone && branch.requires(name)).map(|name| (name, None))
}

impl Blame<'_> {
    fn new(schema: Id, fault: Fault) -> Self {
        Self { path: Path::default(), fault, schema, unions: Vec::new(), is_conditional: false, variant: None }
    }
}
