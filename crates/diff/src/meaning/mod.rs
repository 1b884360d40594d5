//! What schemas mean, as formulas: which values are valid, which an agent would send, and which lose a parameter.

mod lost;
mod sendable;
mod shapes;
mod unevaluated;
mod valid;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::logic::{Logic, Term};
use crate::schema::{Graph, Id, Kind};
use shapes::{Place, Shape, Side};

/// A keyword, as its subschema and its position in it.
pub type Site = (Id, usize);

/// The formulas of one graph. Each reported break is set aside here, so that the next search finds another.
pub struct Meaning<'g> {
    pub graph: &'g Graph<'g>,
    pub logic: Logic,
    valid: Vec<Progress>,
    /// What `valid` held before the first waiver.
    unwaived: Vec<Progress>,
    shapes: HashMap<(Place, Kind, Side), Rc<[Shape<'g>]>>,
    sendable: HashMap<Place, Progress>,
    lost: HashMap<(Place, Place), Progress>,
    /// Values that a keyword now lets through.
    waived: HashMap<Site, Term>,
    /// Each `oneOf` that is read as `anyOf`, because a waiver inside it could make its branches overlap.
    loosened: HashSet<Site>,
    /// Branches of the old schema that are no longer sent.
    retired: HashSet<Id>,
    /// Old properties whose loss is known.
    mourned: HashSet<Id>,
}

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    New,
    /// Being built, with the stand-in that a recursive use was given.
    Open(Option<Term>),
    Done(Term),
}

impl<'g> Meaning<'g> {
    pub fn new(graph: &'g Graph<'g>) -> Self {
        Self {
            graph,
            logic: Logic::default(),
            valid: vec![Progress::New; graph.len()],
            unwaived: Vec::new(),
            shapes: HashMap::default(),
            sendable: HashMap::default(),
            lost: HashMap::default(),
            waived: HashMap::default(),
            loosened: HashSet::default(),
            retired: HashSet::default(),
            mourned: HashSet::default(),
        }
    }

    /// The calls that an agent could make against the old schema.
    pub fn calls(&mut self) -> Term {
        let parts =
            [self.logic.is(Kind::Object), self.valid(self.graph.old), self.sendable(&Place::root(self.graph.old))];
        self.logic.all(parts)
    }

    /// The values of the old schema that hold only what it declares.
    pub fn values(&mut self) -> Term {
        let parts = [self.valid(self.graph.old), self.sendable(&Place::nested([self.graph.old]))];
        self.logic.all(parts)
    }

    /// Makes keywords of the new schema let more values through. `unions` are those that lead to them.
    pub fn waive(&mut self, sites: impl IntoIterator<Item = Site>, allowed: Term, unions: &[Site]) {
        for site in sites {
            let so_far = self.waived.get(&site).copied().unwrap_or(Term::FALSE);
            self.waived.insert(site, self.logic.any([so_far, allowed]));
        }
        self.loosened.extend(unions);
        if self.unwaived.is_empty() {
            self.unwaived = self.valid.clone();
        }
        self.valid[self.graph.new..].fill(Progress::New);
        self.shapes.retain(|(_, _, side), _| *side == Side::Old);
        self.lost.clear();
    }

    pub fn retire(&mut self, branch: Id) {
        self.retired.insert(branch);
        self.shapes.clear();
        self.sendable.clear();
        self.lost.clear();
    }

    pub fn mourn(&mut self, properties: impl IntoIterator<Item = Id>) {
        self.mourned.extend(properties);
        self.lost.clear();
    }

    /// Builds a formula once, even one that refers to itself.
    fn once(&mut self, entry: impl Fn(&mut Self) -> &mut Progress, build: impl FnOnce(&mut Self) -> Term) -> Term {
        let progress = *entry(self);
        match progress {
            Progress::Done(term) | Progress::Open(Some(term)) => return term,
            Progress::Open(None) => {
                let stand_in = self.logic.later();
                *entry(self) = Progress::Open(Some(stand_in));
                return stand_in;
            }
            Progress::New if !self.logic.spend(8) => return Term::FALSE,
            Progress::New => *entry(self) = Progress::Open(None),
        }
        let term = crate::limits::recurse(|| build(self));
        if let Progress::Open(Some(stand_in)) = std::mem::replace(entry(self), Progress::Done(term)) {
            self.logic.define(stand_in, term);
        }
        term
    }
}
