//! JSON values with exact numbers, a total order and cheap clones.

use std::collections::BTreeMap;
use std::rc::Rc;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;
use serde_json::{Number, Value};

use crate::limits;
use crate::path::Step;
use crate::schema::Kind;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Json {
    String(Rc<str>),
    Number(Rc<BigRational>),
    Boolean(bool),
    Object(Rc<BTreeMap<Rc<str>, Json>>),
    Array(Rc<[Json]>),
    Null,
}

/// The decimal that was written, so that 0.1 is one tenth.
pub fn exact(number: &Number) -> BigRational {
    let whole = number.as_i64().map(BigInt::from).or_else(|| number.as_u64().map(BigInt::from));
    if let Some(whole) = whole {
        return whole.into();
    }
    // Rust prints a float as its shortest decimal, without an exponent.
    let text = number.as_f64().unwrap_or_default().to_string();
    let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    BigRational::new(text.replace('.', "").parse().unwrap_or_default(), num_traits::pow(BigInt::from(10), decimals))
}

/// `None` for a number that JSON parsers would round.
pub fn to_json_number(number: &BigRational) -> Option<Number> {
    if number.is_integer()
        && let Some(whole) = number.numer().to_i128().and_then(Number::from_i128)
    {
        return Some(whole);
    }
    let float = Number::from_f64(number.to_f64()?)?;
    (exact(&float) == *number).then_some(float)
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Boolean(*flag),
            Value::Number(number) => Self::Number(exact(number).into()),
            Value::String(text) => Self::text(text),
            Value::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Value::Object(members) => {
                Self::Object(Rc::new(members.iter().map(|(key, value)| (key.as_str().into(), value.into())).collect()))
            }
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Boolean(flag) => Self::Bool(*flag),
            Json::Number(number) => to_json_number(number).map_or(Self::Null, Self::Number),
            Json::String(text) => Self::String(text.to_string()),
            Json::Array(items) => items.iter().map(Self::from).collect(),
            Json::Object(members) => members.iter().map(|(key, value)| (key.to_string(), Self::from(value))).collect(),
        }
    }
}

impl Json {
    pub fn text(text: &str) -> Self {
        Self::String(text.into())
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::String(_) => Kind::String,
            Self::Number(_) => Kind::Number,
            Self::Boolean(_) => Kind::Boolean,
            Self::Object(_) => Kind::Object,
            Self::Array(_) => Kind::Array,
            Self::Null => Kind::Null,
        }
    }

    /// The members of an object or the items of an array.
    pub fn children(&self) -> Vec<(Step, &Self)> {
        match self {
            Self::Object(members) => members.iter().map(|(key, value)| (Step::Key(key.clone()), value)).collect(),
            Self::Array(items) => items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect(),
            _ => Vec::new(),
        }
    }

    pub fn get(&self, steps: &[Step]) -> Option<&Self> {
        steps.iter().try_fold(self, |at, step| match (at, step) {
            (Self::Object(members), Step::Key(key)) => members.get(key),
            (Self::Array(items), Step::Index(index)) => items.get(*index),
            _ => None,
        })
    }

    /// A copy with the value at `steps` replaced, or taken out if `new` is `None`.
    pub fn with(&self, steps: &[Step], new: Option<Self>) -> Option<Self> {
        let Some((step, rest)) = steps.split_first() else { return new };
        let inner = self.get(std::slice::from_ref(step))?.with(rest, new);
        match (self, step) {
            (Self::Object(members), Step::Key(key)) => {
                let mut members = BTreeMap::clone(members);
                match inner {
                    Some(inner) => members.insert(key.clone(), inner),
                    None => members.remove(key),
                };
                Some(Self::Object(members.into()))
            }
            (Self::Array(items), &Step::Index(index)) => {
                let mut items = items.to_vec();
                match inner {
                    Some(inner) => items[index] = inner,
                    None => {
                        items.remove(index);
                    }
                }
                Some(Self::Array(items.into()))
            }
            _ => None,
        }
    }

    /// About how many bytes of JSON this is, or `None` past the limits on a witness.
    pub fn size(&self) -> Option<usize> {
        let mut bytes_left = limits::WITNESS_BYTES;
        self.subtract_size(&mut bytes_left, limits::WITNESS_DEPTH)?;
        Some(limits::WITNESS_BYTES - bytes_left)
    }

    fn subtract_size(&self, bytes_left: &mut usize, depth: usize) -> Option<()> {
        let text_bytes = if let Self::String(text) = self { text.len() } else { 0 };
        *bytes_left = bytes_left.checked_sub(2 + text_bytes)?;
        match self {
            Self::Array(items) => {
                items.iter().try_for_each(|item| item.subtract_size(bytes_left, depth.checked_sub(1)?))
            }
            Self::Object(members) => members.iter().try_for_each(|(key, value)| {
                *bytes_left = bytes_left.checked_sub(key.len() + 3)?;
                value.subtract_size(bytes_left, depth.checked_sub(1)?)
            }),
            _ => Some(()),
        }
    }
}
