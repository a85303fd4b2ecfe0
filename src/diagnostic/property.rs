//! What became of one claim that the user wrote.

use super::Run;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Verdict {
    Proved,
    Failed,
    Undecided,
    Empty,
}

impl Verdict {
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
    pub minimal: Vec<Vec<String>>,
    /// Whether there is no other.
    pub is_whole: bool,
}

/// The states that satisfy a query.
#[derive(Clone, Debug)]
pub struct Satisfying {
    pub count: usize,
    /// The first of them, each as its variables and their values.
    pub first: Vec<Vec<(String, super::Datum)>>,
}

/// An `assert`, a temporal property or a query. A query that was answered is proved.
#[derive(Clone, Debug)]
pub struct Property {
    pub span: Span,
    pub text: String,
    pub verdict: Verdict,
    pub states: Option<usize>,
    pub transitions: Option<usize>,
    pub satisfying: Option<Satisfying>,
    pub coalitions: Option<Coalitions>,
    /// A run that shows it to hold.
    pub witness: Option<Run>,
}

impl Property {
    pub fn new(span: Span, text: String, verdict: Verdict) -> Property {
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
