//! Which captures of two observations decide whether a break between them stands.

use driftless_contract::{Conditions, Front, difference};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Observation;
use super::capture_sets::SetView;

/// What came of capturing a release and an older one again, because a tool seemed to break between them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    /// The older release.
    pub from: String,
    #[serde(flatten)]
    pub outcome: ConfirmationOutcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum ConfirmationOutcome {
    /// Each side's set of captures is named by the position of its first.
    Compared {
        old_capture: usize,
        new_capture: usize,
    },
    CouldNotTell {
        why: String,
    },
}

/// Two comparable sets of captures.
pub(crate) struct Pairing<'a> {
    pub old: SetView<'a>,
    pub new: SetView<'a>,
}

impl Observation {
    /// Whether tools that the older release simply listed may be here only because driftless opened a front.
    pub(crate) fn may_hide_tools_of(&self, older: &Observation) -> bool {
        let is_opened = |one: &Observation| one.main_captures().1.is_some_and(Conditions::opened_a_front);
        let may_be_opened = self.conditions.iter().any(|set| set.conditions.opened_a_front());
        may_be_opened && is_opened(self) && !is_opened(older) && Front::of(&older.contract()).is_none()
    }

    /// The last one, since only a confirmation that could not tell is ever repeated.
    pub fn confirmation_against(&self, older: &Observation) -> Option<&ConfirmationOutcome> {
        let from = older.version.as_ref()?;
        let confirmation = self.confirmations.iter().rfind(|confirmation| confirmation.from == *from)?;
        Some(&confirmation.outcome)
    }
}

impl<'a> Pairing<'a> {
    /// The sets that a confirmation names, or else the first that are comparable. The error says why there are none.
    pub fn of(old: &'a Observation, new: &'a Observation) -> Result<Self, String> {
        match new.confirmation_against(old) {
            Some(ConfirmationOutcome::CouldNotTell { why }) => Err(why.clone()),
            Some(&ConfirmationOutcome::Compared { old_capture, new_capture }) => {
                let named = |side: &'a Observation, first| side.sets().find(|set| set.first_capture == first);
                let sets = named(old, old_capture).zip(named(new, new_capture));
                let (old, new) = sets.ok_or("the captures that confirmed it are missing")?;
                Self::if_comparable(old, new)
            }
            None => Self::if_comparable(old.main_set(), new.main_set())
                .or_else(|why| Self::among_all_sets(old, new).ok_or(why)),
        }
    }

    fn among_all_sets(old: &'a Observation, new: &'a Observation) -> Option<Self> {
        let usable_sets =
            |side: &'a Observation| side.sets().filter(|set| set.tools.is_usable() && !set.is_for_track_record);
        usable_sets(old).find_map(|old| {
            let new = usable_sets(new).find(|new| difference(old.conditions, new.conditions).is_none())?;
            Some(Self { old, new })
        })
    }

    fn if_comparable(old: SetView<'a>, new: SetView<'a>) -> Result<Self, String> {
        match difference(old.conditions, new.conditions) {
            Some(difference) => Err(difference.to_string()),
            None => Ok(Self { old, new }),
        }
    }

    pub fn shows_break_of(&self, tool: &str) -> bool {
        self.new.tools.is_usable() && self.old.tools.is_broken_in(tool, &self.new.tools)
    }
}

/// What is made of a tool that looks broken from one observation's main captures to another's.
#[derive(Clone)]
pub(crate) enum Verdict {
    Broken,
    /// It does not break when both are run alike.
    NotReproduced,
    CouldNotTell(String),
}

impl Verdict {
    pub fn of(tool: &str, pairing: &Result<Pairing, String>) -> Self {
        match pairing {
            Ok(pairing) if pairing.shows_break_of(tool) => Self::Broken,
            Ok(_) => Self::NotReproduced,
            Err(why) => Self::CouldNotTell(why.clone()),
        }
    }

    /// Why the break does not stand, as a clause.
    pub fn doubt(&self) -> Option<&str> {
        match self {
            Self::Broken => None,
            Self::NotReproduced => Some("that does not show when both are run alike"),
            Self::CouldNotTell(why) => Some(why),
        }
    }
}
