//! The values that an agent would send: declared properties only, except in maps and free-form objects.

use super::Encoder;
use super::shapes::{Place, Shape, Side, Slot};
use crate::logic::Term;
use crate::schema::Kind;

impl Encoder<'_> {
    pub(super) fn sendable(&mut self, place: &Place) -> Term {
        if !place.is_root && !self.has_structure(place) {
            return Term::TRUE;
        }
        self.memoised(|this| this.sendable.entry(place.clone()).or_default(), |this| this.build_sendable(place))
    }

    fn build_sendable(&mut self, place: &Place) -> Term {
        let objects = self.sendable_if_of_kind(place, Kind::Object);
        let arrays = self.sendable_if_of_kind(place, Kind::Array);
        self.logic.all([objects, arrays])
    }

    /// That the value is of another kind, or is sendable in one of the place's shapes.
    fn sendable_if_of_kind(&mut self, place: &Place, kind: Kind) -> Term {
        let shapes = self.shapes(place, kind, Side::Old);
        let mut alternatives: Vec<Term> = shapes.iter().map(|shape| self.sendable_as(shape, place, kind)).collect();
        alternatives.push(!self.logic.is(kind));
        self.logic.any(alternatives)
    }

    fn sendable_as(&mut self, shape: &Shape, place: &Place, kind: Kind) -> Term {
        let mut parts = shape.guard.clone();
        let slots: Vec<(Slot, Place)> = if kind == Kind::Array {
            shape.items(shape.tuple_length()).collect()
        } else {
            if !shape.is_free_form(place) {
                let named = self.named(shape.properties.keys().chain(&shape.required).copied());
                let declared = self.logic.any(shape.maps.iter().map(|(keys, _)| *keys).chain([named]));
                parts.push(self.logic.each_member(!declared, Term::FALSE));
            }
            shape.members().collect()
        };
        for (slot, inner) in slots {
            let sendable = self.sendable(&inner);
            parts.push(!self.exists_in(slot, !sendable));
        }
        self.logic.all(parts)
    }
}
