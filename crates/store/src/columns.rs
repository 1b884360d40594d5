//! The types that columns hold. Both dialects share only integers and text, so each is one of those underneath.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Lets a type be bound and read as `$column`, by way of `$to_column` and `$from_column`.
macro_rules! stored_as {
    ($type:ty => $column:ty, $to_column:expr, $from_column:expr) => {
        impl sqlx::Type<sqlx::Any> for $type {
            fn type_info() -> sqlx::any::AnyTypeInfo {
                <$column as sqlx::Type<sqlx::Any>>::type_info()
            }

            fn compatible(other: &sqlx::any::AnyTypeInfo) -> bool {
                <$column as sqlx::Type<sqlx::Any>>::compatible(other)
            }
        }

        impl sqlx::Encode<'_, sqlx::Any> for $type {
            fn encode_by_ref(
                &self,
                buffer: &mut <sqlx::Any as sqlx::Database>::ArgumentBuffer,
            ) -> std::result::Result<sqlx::encode::IsNull, sqlx::error::BoxDynError> {
                let to_column: fn(&$type) -> $column = $to_column;
                <$column as sqlx::Encode<sqlx::Any>>::encode(to_column(self), buffer)
            }
        }

        impl sqlx::Decode<'_, sqlx::Any> for $type {
            fn decode(value: sqlx::any::AnyValueRef<'_>) -> std::result::Result<Self, sqlx::error::BoxDynError> {
                let from_column: fn($column) -> Option<$type> = $from_column;
                let column = <$column as sqlx::Decode<sqlx::Any>>::decode(value)?;
                from_column(column).ok_or_else(|| concat!("not a valid ", stringify!($type)).into())
            }
        }
    };
}

/// Lets an enum with `ALL` and `as_str` be stored by name.
macro_rules! stored_by_name {
    ($type:ty) => {
        $crate::columns::stored_as!(
            $type => String,
            |value| value.as_str().to_owned(),
            |name| <$type>::ALL.into_iter().find(|value| value.as_str() == name)
        );
    };
}

pub(crate) use {stored_as, stored_by_name};

/// The default comes before every subject.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct SubjectId(pub(crate) i64);

#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(transparent)]
pub(crate) struct ResultId(i64);

/// The place of an entry in the change feed. The default comes before every entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct FeedId(pub i64);

/// A row of the schedule: a subject's id, or a negative number for a chore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct ScheduleId(pub(crate) i64);

impl ScheduleId {
    /// None for a chore.
    pub fn subject(self) -> Option<SubjectId> {
        (self.0 > 0).then_some(SubjectId(self.0))
    }
}

/// A time, as milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Millis(pub Timestamp);

stored_as!(Millis => i64, |time| time.0.as_millisecond(), |count| Timestamp::from_millisecond(count).ok().map(Millis));

impl From<Millis> for Timestamp {
    fn from(time: Millis) -> Self {
        time.0
    }
}

/// A time that may be null.
#[derive(sqlx::Type)]
#[sqlx(transparent, no_pg_array)]
pub(crate) struct OptionalMillis(Option<Millis>);

impl From<OptionalMillis> for Option<Timestamp> {
    fn from(time: OptionalMillis) -> Self {
        time.0.map(Timestamp::from)
    }
}

/// A boolean, as 0 or 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flag(pub bool);

stored_as!(Flag => i64, |flag| i64::from(flag.0), |number| Some(Flag(number == 1)));

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0
    }
}

/// `$1, $2, …`
pub(crate) fn placeholders(count: usize) -> String {
    let numbered: Vec<String> = (1..=count).map(|number| format!("${number}")).collect();
    numbered.join(", ")
}
