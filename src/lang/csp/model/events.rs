//! Events, the values that they carry, and sets of them.
//!
//! Every value is an integer: a number is itself, a symbol a small negative one, and a string a
//! large negative one made of its length and its identity.

use crate::engine::logic::{Operator, Symbols, Term, Value, text_of, text_parts};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const STRINGS_BELOW: i64 = -(1 << 32);
/// No string is this long.
const LENGTHS: i64 = 1 << 48;

/// The value of the string with these parts, and the condition under which no other parts give that value.
pub fn string_of(length: &Term, identity: &Term) -> (Term, Term) {
    let lengths = Term::integer(LENGTHS);
    let code = identity.binary(Operator::Multiply, &lengths).plus(length);
    let is_unique = length.below(&lengths).and(&Term::integer(0).at_most(identity));
    (Term::integer(STRINGS_BELOW - 1).minus(&code), is_unique)
}

/// The parts with a dot between them. The channel of a plain value, such as the event `3`, has an empty name.
pub fn dotted(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() { [first, second].concat() } else { format!("{first}.{second}") }
}

pub fn is_string(value: &Term) -> Term {
    value.below(&Term::integer(STRINGS_BELOW))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Event {
    pub channel: Rc<str>,
    pub value: Option<BigInt>,
}

/// The events of one channel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values {
    /// Whether the channel's name is an event by itself.
    pub has_bare: bool,
    pub listed: BTreeSet<BigInt>,
    pub has_integers: bool,
    pub has_strings: bool,
    /// The exceptions to `has_integers` and `has_strings`.
    pub excluded: BTreeSet<BigInt>,
}

pub fn constant(term: &Term) -> Option<&BigInt> {
    match term.value()? {
        Value::Int(number) => Some(number),
        _ => None,
    }
}

impl Values {
    pub fn only(value: Option<BigInt>) -> Values {
        Values { has_bare: value.is_none(), listed: value.into_iter().collect(), ..Values::default() }
    }

    pub fn is_infinite(&self) -> bool {
        self.has_integers || self.has_strings
    }

    pub fn has_values(&self) -> bool {
        self.is_infinite() || !self.listed.is_empty()
    }

    /// Whether the value is of a kind that the set has in full, exceptions aside.
    fn has_kind_of(&self, value: &BigInt) -> bool {
        (self.has_integers && !value.is_negative()) || (self.has_strings && *value < STRINGS_BELOW.into())
    }

    pub fn has(&self, value: &BigInt) -> bool {
        (self.has_kind_of(value) && !self.excluded.contains(value)) || self.listed.contains(value)
    }

    /// The condition that the value is one of these. With no value, that the bare event is.
    pub fn admits(&self, value: Option<&Term>) -> Term {
        let Some(value) = value else { return Term::truth(self.has_bare) };
        if let Some(value) = constant(value) {
            return Term::truth(self.has(value));
        }
        let integers = self.has_integers.then(|| Term::integer(0).at_most(value));
        let strings = self.has_strings.then(|| is_string(value));
        let is = |other: &BigInt| value.equals(&Term::integer(other.clone()));
        let is_within = Term::any(self.listed.iter().map(is).chain(integers).chain(strings));
        is_within.and(&Term::any(self.excluded.iter().map(is)).not())
    }

    /// The same for a value known to be in `range`, which often settles it.
    pub fn admits_from(&self, value: Option<&Term>, range: &Values) -> Term {
        match value.filter(|value| value.value().is_none()) {
            Some(_) if Values { has_bare: false, ..range.without(self) }.is_empty() => Term::truth(true),
            Some(_) if Values { has_bare: false, ..self.shared_with(range) }.is_empty() => Term::truth(false),
            _ => self.admits(value),
        }
    }

    fn is_empty(&self) -> bool {
        !self.has_bare && !self.has_values()
    }

    /// The set that has a value where `keeps` says so, given whether each of the two has it.
    fn combined(&self, other: &Values, keeps: fn(bool, bool) -> bool) -> Values {
        let mut result = Values {
            has_bare: keeps(self.has_bare, other.has_bare),
            has_integers: keeps(self.has_integers, other.has_integers),
            has_strings: keeps(self.has_strings, other.has_strings),
            ..Values::default()
        };
        // A value that only `other` lists matters only if this set can have it too, or `keeps` takes it alone.
        let others_matter = self.is_infinite() || keeps(false, true);
        let listed_by_other = others_matter.then_some(&other.listed).into_iter().flatten();
        for value in self.listed.iter().chain(&self.excluded).chain(&other.excluded).chain(listed_by_other) {
            match (keeps(self.has(value), other.has(value)), result.has_kind_of(value)) {
                (true, false) => result.listed.insert(value.clone()),
                (false, true) => result.excluded.insert(value.clone()),
                _ => continue,
            };
        }
        result
    }

    pub fn without(&self, other: &Values) -> Values {
        self.combined(other, |in_self, in_other| in_self && !in_other)
    }

    fn shared_with(&self, other: &Values) -> Values {
        self.combined(other, |in_self, in_other| in_self && in_other)
    }

    pub fn include(&mut self, other: &Values) {
        if self.is_infinite() || other.is_infinite() {
            *self = self.combined(other, |in_self, in_other| in_self || in_other);
        } else {
            self.has_bare |= other.has_bare;
            self.listed.extend(other.listed.iter().cloned());
        }
    }

    pub fn overlaps(&self, other: &Values) -> bool {
        !self.shared_with(other).is_empty()
    }

    /// Each event that is listed or bare.
    pub fn finite(&self) -> impl Iterator<Item = Option<BigInt>> + '_ {
        self.has_bare.then_some(None).into_iter().chain(self.listed.iter().cloned().map(Some))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alphabet(pub BTreeMap<Rc<str>, Values>);

impl Alphabet {
    pub fn add(&mut self, channel: &Rc<str>, values: &Values) {
        if !values.is_empty() {
            self.0.entry(channel.clone()).or_default().include(values);
        }
    }

    pub fn include(&mut self, other: &Alphabet) {
        for (channel, values) in &other.0 {
            self.add(channel, values);
        }
    }

    pub fn without(&self, other: &Alphabet) -> Alphabet {
        let mut rest = Alphabet::default();
        for (channel, values) in &self.0 {
            match other.0.get(channel) {
                Some(removed) => rest.add(channel, &values.without(removed)),
                None => rest.add(channel, values),
            }
        }
        rest
    }

    pub fn overlaps(&self, other: &Alphabet) -> bool {
        self.0.iter().any(|(channel, values)| other.0.get(channel).is_some_and(|others| values.overlaps(others)))
    }

    pub fn admits(&self, channel: &str, value: Option<&Term>, range: &Values) -> Term {
        self.0.get(channel).map_or(Term::truth(false), |values| values.admits_from(value, range))
    }
}

/// The symbols and channels of one file, which say how the text of an event divides.
pub struct Vocabulary {
    symbols: Symbols,
    /// The last part of each channel's name, with each symbol that it carries.
    carried: FxHashSet<(String, BigInt)>,
    /// Whether a process has the alphabet `integer` or `string`. An event such as `3` is then a value, and not just a name.
    pub has_plain_values: bool,
}

impl Default for Vocabulary {
    /// A protocol's Booleans are these two symbols, whether or not a process names them.
    fn default() -> Vocabulary {
        let mut symbols = Symbols::counting_down_from(-1);
        symbols.add("false");
        symbols.add("true");
        Vocabulary { symbols, carried: FxHashSet::default(), has_plain_values: false }
    }
}

impl Vocabulary {
    pub fn value(&self, text: &str) -> Option<BigInt> {
        if let Some(content) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            let parts = text_parts(content);
            return constant(&string_of(&parts[0], &parts[1]).0).cloned();
        }
        let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
        if is_number { text.parse().ok() } else { self.symbols.value(text).map(BigInt::from) }
    }

    /// The value that a word stands for; a new symbol if it is nothing else.
    pub fn learn(&mut self, text: &str) -> BigInt {
        self.value(text).unwrap_or_else(|| self.symbols.add(text).into())
    }

    pub fn declare_channel(&mut self, name: &str, values: &Values) {
        let last = name.rsplit('.').next().unwrap_or(name);
        self.carried.extend(values.listed.iter().map(|value| (last.into(), value.clone())));
    }

    /// The last part of a dotted name is a value if it is a number, a string, or a symbol of that channel.
    pub fn event(&self, text: &str) -> Event {
        match self.split_value(text) {
            Some((channel, value)) => Event { channel: channel.into(), value: Some(value) },
            None => Event { channel: text.into(), value: None },
        }
    }

    fn split_value<'a>(&self, text: &'a str) -> Option<(&'a str, BigInt)> {
        // A dot within a string, as in `c."a.b"`, divides nothing.
        let before_string = &text[..text.find('"').unwrap_or(text.len())];
        let Some(dot) = before_string.rfind('.') else {
            let is_plain =
                self.has_plain_values && text.starts_with(|first: char| first == '"' || first.is_ascii_digit());
            return is_plain.then(|| Some(("", self.value(text)?)))?;
        };
        let channel = &text[..dot];
        let value = self.value(&text[dot + 1..])?;
        let is_symbol = value.is_negative() && value >= STRINGS_BELOW.into();
        let unlabelled = channel.rsplit('.').next()?;
        (!is_symbol || self.carried.contains(&(unlabelled.into(), value.clone()))).then_some((channel, value))
    }

    pub fn spell(&self, channel: &str, value: Option<&BigInt>) -> String {
        value.map_or_else(|| channel.into(), |value| dotted(channel, &self.spell_value(value)))
    }

    pub fn spell_value(&self, value: &BigInt) -> String {
        if !value.is_negative() {
            return value.to_string();
        }
        let symbol = value.to_i64().and_then(|value| self.symbols.name(value));
        symbol.cloned().unwrap_or_else(|| {
            let code = STRINGS_BELOW - 1 - value;
            let (identity, length) = code.div_rem(&LENGTHS.into());
            format!("\"{}\"", text_of(&length, &identity).unwrap_or_else(|| format!("s{code}")))
        })
    }

    /// Each member in order, with `*integer*` and `*string*` for the infinite ones.
    pub fn members(&self, alphabet: &Alphabet) -> Vec<String> {
        let mut members = BTreeSet::new();
        for (channel, values) in &alphabet.0 {
            members.extend(values.finite().map(|value| self.spell(channel, value.as_ref())));
            members.extend(values.has_integers.then(|| dotted(channel, "*integer*")));
            members.extend(values.has_strings.then(|| dotted(channel, "*string*")));
        }
        members.into_iter().collect()
    }
}
