//! Invariants, LTL, CTL and norms, for any model. Nothing here knows a source language.
//!
//! A finite model is a [`explicit::Structure`]. One with unbounded values is a
//! [`symbolic::Observed`] guarded system, which goes to the prover or is reduced to a finite one.

mod automaton;
pub mod explicit;
pub mod formula;
pub mod linear;
mod product;
pub mod smv;
pub mod symbolic;
pub mod vacuity;
mod wording;

use crate::base::diagnostic::Event;
use crate::base::limits::Exceeded;
use crate::base::source::Span;
use crate::engine::logic::Term;
use formula::{Coalition, Formula, FormulaId, Formulas};
use std::time::Instant;

/// A property, with all that bears on its meaning.
#[derive(Clone)]
pub struct Question {
    pub span: Span,
    pub text: String,
    pub formulas: Formulas,
    pub root: FormulaId,
    /// What each atom says, in variables of the front end's choosing.
    pub atoms: Vec<Term>,
    /// Atoms that must each hold again and again for a run to count.
    pub justice: Vec<usize>,
    /// Whether any of those are the user's own, which a run may be unable to meet.
    pub assumes_fairness: bool,
    /// The atom that holds just after a forbidden step, where steps are known by what follows them.
    pub norm: Option<usize>,
    pub agents: Vec<String>,
    /// Whether it was written in LTL.
    pub is_linear: bool,
    /// Whether it was written as an invariant: atom 0 must hold in every reachable state, fair or not.
    pub is_invariant: bool,
    /// Each condition that can be unknown for want of a value, and when it is.
    pub unknown: Vec<(Span, Term)>,
    /// Values outlast a run that a norm or a divergence halts. Each atom that then depends on them, with
    /// the atom whose truth at the last position it takes.
    pub once_halted: Vec<(usize, usize)>,
}

impl Question {
    pub fn invariant(span: Span, text: String, condition: Term) -> Question {
        let mut formulas = Formulas::default();
        let atom = formulas.add(Formula::Atom(0));
        let always = formulas.always(atom);
        let root = formulas.on_all_paths(always);
        Question {
            span,
            text,
            formulas,
            root,
            atoms: vec![condition],
            justice: Vec::new(),
            assumes_fairness: false,
            norm: None,
            agents: Vec::new(),
            is_linear: false,
            is_invariant: true,
            unknown: Vec::new(),
            once_halted: Vec::new(),
        }
    }

    /// Adds a justice atom that every state meets, for each of this many constraints that a structure puts on its edges.
    pub fn assume_edge_fairness(&mut self, constraints: usize) {
        if constraints > 0 && !self.is_invariant {
            self.justice.extend(std::iter::repeat_n(self.atoms.len(), constraints));
            self.atoms.push(Term::truth(true));
            self.assumes_fairness = true;
        }
    }

    /// The question that holds if some run meets each of these conditions again and again.
    fn of_some_fair_run(span: Span, conditions: Vec<Term>) -> Question {
        // `TRUE` fails only by the rule that nothing holds for want of a fair run.
        let mut formulas = Formulas::default();
        Question {
            root: formulas.truth(),
            formulas,
            justice: (0..conditions.len()).collect(),
            atoms: conditions,
            assumes_fairness: true,
            is_invariant: false,
            ..Question::invariant(span, String::new(), Term::truth(true))
        }
    }

    /// The conditions of a model's `fairness` lines. All its questions have them, except the invariants.
    pub fn fairness<'a>(questions: impl IntoIterator<Item = &'a Question>) -> Vec<Term> {
        let fair = questions.into_iter().find(|question| question.assumes_fairness);
        fair.iter().flat_map(|question| question.justice.iter().map(|&atom| question.atoms[atom].clone())).collect()
    }
}

/// A witness or a counterexample: a run that shows why a formula holds or fails.
pub struct Evidence<Step> {
    pub steps: Vec<Step>,
    /// The steps from here on repeat for ever.
    pub loop_start: Option<usize>,
    /// The coalition that complies in it, if the formula is about one.
    pub complying: Option<Coalition>,
    /// Whether it ends where no step is left.
    pub halts: bool,
}

impl<Step> Evidence<Step> {
    /// The same with each step replaced by any number of others.
    pub fn expand<Other, Steps: IntoIterator<Item = Other>>(
        self,
        mut each: impl FnMut(Step) -> Steps,
    ) -> Evidence<Other> {
        let mut steps = Vec::new();
        let mut loop_start = None;
        for (number, step) in self.steps.into_iter().enumerate() {
            loop_start = loop_start.or((self.loop_start == Some(number)).then_some(steps.len()));
            steps.extend(each(step));
        }
        Evidence { steps, loop_start, complying: self.complying, halts: self.halts }
    }
}

/// The smallest coalitions whose compliance is enough.
#[derive(Default)]
pub struct Enough {
    pub coalitions: Vec<Coalition>,
    /// Whether the list is complete.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Truth {
    Holds,
    Fails,
    /// It would hold if runs that come to a dead end did not count.
    HoldsByDeadEnd,
    /// No run meets the fairness constraints, so it says nothing.
    HasNoFairRun,
}

pub struct Judgement<Step> {
    pub truth: Truth,
    pub evidence: Option<Evidence<Step>>,
    pub enough: Option<Enough>,
    pub states: usize,
}

impl<Step> Judgement<Step> {
    /// The same with its evidence translated into other steps.
    pub fn told<Other>(self, tell: impl FnOnce(Evidence<Step>) -> Evidence<Other>) -> Judgement<Other> {
        Judgement { truth: self.truth, evidence: self.evidence.map(tell), enough: self.enough, states: self.states }
    }
}

#[derive(Clone)]
pub enum Undecided {
    OutOfTime,
    TooLarge(Exceeded),
    Because(String),
}

impl From<Exceeded> for Undecided {
    fn from(exceeded: Exceeded) -> Undecided {
        Undecided::TooLarge(exceeded)
    }
}

/// The answer to a question, or why there is none.
pub type Judged = Result<Judgement<Event>, Undecided>;

pub fn holds(judged: &Judged) -> bool {
    judged.as_ref().is_ok_and(|judgement| judgement.truth == Truth::Holds)
}

impl Undecided {
    /// Fails once the deadline has passed.
    pub fn unless_before(deadline: Instant) -> Result<(), Undecided> {
        if Instant::now() < deadline { Ok(()) } else { Err(Undecided::OutOfTime) }
    }

    /// Once the time is up, the solver answers nothing, so any other reason is only a symptom.
    pub fn or_out_of_time(self, deadline: Instant) -> Undecided {
        match (self, Undecided::unless_before(deadline)) {
            (Undecided::Because(_), Err(out_of_time)) => out_of_time,
            (reason, _) => reason,
        }
    }
}
