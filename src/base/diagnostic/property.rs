//! The result for one claim that the user wrote.

use super::{Datum, Run};
use crate::base::source::Span;

/// The outcome for a file, or for one claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    /// It holds on every run.
    Proved,
    /// There is a fault.
    Failed,
    /// No fault was found, but not all is proved.
    Undecided,
    /// There was nothing to check.
    Empty,
}

impl Verdict {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Failed => "failed",
            Verdict::Undecided => "undecided",
            Verdict::Empty => "empty",
        }
    }
}

/// The smallest coalitions whose compliance is enough, each by its members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coalitions {
    /// The names of each one's members.
    pub minimal: Vec<Vec<String>>,
    /// Whether there is no other.
    pub is_whole: bool,
}

/// The states that satisfy a query.
#[derive(Clone, Debug)]
pub struct Satisfying {
    /// How many there are.
    pub count: usize,
    /// The first ten of them, or all with the option `verbose`, each as its variables and their values.
    pub first: Vec<Vec<(String, Datum)>>,
}

/// An `assert`, a temporal property or a query. A query that was answered is proved.
#[derive(Clone, Debug)]
pub struct Property {
    /// Where it is written.
    pub span: Span,
    /// As it is written, on one line.
    pub text: String,
    /// Its outcome.
    pub verdict: Verdict,
    /// The size of the model, where that was searched.
    pub states: Option<usize>,
    /// The number of transitions of a norm model.
    pub transitions: Option<usize>,
    /// For a query.
    pub satisfying: Option<Satisfying>,
    /// For a formula about compliance.
    pub coalitions: Option<Coalitions>,
    /// A run that shows it to hold.
    pub witness: Option<Run>,
}

impl Property {
    pub(crate) fn new(span: Span, text: String, verdict: Verdict) -> Property {
        Property {
            span,
            text,
            verdict,
            states: None,
            transitions: None,
            satisfying: None,
            coalitions: None,
            witness: None,
        }
    }
}
