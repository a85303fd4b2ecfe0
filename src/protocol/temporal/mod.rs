//! Temporal properties of a protocol. A run is its messages in the order that they are sent.
//!
//! That need not be the order in which they are written. The written order is checked first, and
//! settles the matter unless the formula could tell the two apart.

mod observe;
mod order;

use super::graph::Graph;
use super::{ActionId, NameId, Protocol};
use crate::diagnostic::Event;
use crate::logic::{Term, Variable};
use crate::solve::Solver;
use crate::temporal::formula::Formula;
use crate::temporal::linear::Linear;
use crate::temporal::{Judgement, Question, Truth, Undecided};
use observe::Observation;
use order::Order;
use rustc_hash::FxHashSet;

/// Messages that others may overtake at one time.
const MOST_DELAYED: usize = 6;

/// The variables of one name, and those that stand for the latest value of any of them.
pub struct WatchedName {
    pub names: Vec<NameId>,
    pub parts: Vec<Variable>,
    pub is_set: Variable,
}

/// What the variables in a question's atoms stand for.
pub struct Watched {
    /// That the latest message is one of these.
    pub events: Vec<(Variable, FxHashSet<ActionId>)>,
    pub values: Vec<WatchedName>,
    pub ended: Variable,
    pub stuck: Variable,
}

impl Watched {
    /// The truth of the variables about events, just after this message or after none.
    fn after(&self, action: Option<ActionId>, has_ended: bool, is_stuck: bool) -> Vec<(Variable, Term)> {
        let events = self
            .events
            .iter()
            .map(|(variable, actions)| (*variable, action.is_some_and(|action| actions.contains(&action))));
        events
            .chain([(self.ended, has_ended), (self.stuck, is_stuck)])
            .map(|(variable, holds)| (variable, Term::truth(holds)))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub protocol: &'a Protocol,
    /// With like branches merged; the second has no forks either.
    pub graph: &'a Graph,
    pub runs: &'a Graph,
    pub question: &'a Question,
    pub watched: &'a Watched,
}

impl Subject<'_> {
    pub fn check(self, solver: &mut Solver) -> Result<Judgement<Event>, Undecided> {
        let written = Observation::new(self, 0)?.check(solver)?;
        let (mut formulas, mut formula) = (self.question.formulas.clone(), self.question.root);
        let mut is_about_coalitions = false;
        while let (Formula::Enforced(_, inner), is_some) = formulas.signed(formula) {
            let inner = *inner;
            (formula, is_about_coalitions) = (if is_some { inner } else { formulas.not(inner) }, true);
        }
        let [refuting, showing] = [formulas.not(formula), formula].map(|side| formulas.linear(side));
        let [is_refutable, is_showable] = [refuting, showing].map(|side| side.is_some_and(|linear| linear.is_exact));
        let order = Order { subject: self, formulas: &formulas };
        let is_robust = |side: Option<Linear>| side.is_some_and(|linear| order.is_immaterial(linear.path));
        // A run that settles it is a real one. Otherwise no other order may give a run that the written one lacks.
        let rests_on_run = |holds: bool| if holds { is_showable } else { is_refutable };
        let stands = |holds: bool| {
            let (own, opposite) = if holds { (showing, refuting) } else { (refuting, showing) };
            rests_on_run(holds) || is_robust(opposite) || (!is_showable && !is_refutable && is_robust(own))
        };
        let holds = written.truth == Truth::Holds;
        if (stands(holds) && (!is_about_coalitions || stands(!holds))) || !order.can_overtake(|_| true, |_| true) {
            return Ok(written);
        }
        if is_refutable || is_showable {
            let delayed = Observation::new(self, MOST_DELAYED)?;
            let judgement = delayed.check(solver)?;
            if delayed.is_whole || rests_on_run(judgement.truth == Truth::Holds) {
                let enough = judgement.enough.filter(|_| delayed.is_whole);
                return Ok(Judgement { enough, ..judgement });
            }
        }
        Err(Undecided::Because(
            "messages can be sent in other orders than they are written, and not all could be tried".into(),
        ))
    }
}
