//! Claims and verdicts, and the choice between a reduced search and a full one.
//!
//! A full search finds a shortest counterexample, unless it grows large first. So it is the one that runs unless
//! reduction is asked for. But when it grows large, a small reduced search is tried too.
//! A reduced search for a deadlock is skipped where pairs of components show that there is none.

use super::checker::{Task, decide};
use super::hidden_cycles::may_diverge;
use super::pairwise::prove_never_stuck;
use super::{Event, Model, Network};
use crate::base::limits::afforded;
use std::cell::OnceCell;
use std::time::Instant;

/// A reduced search that nobody asked for gets the memory of the full one divided by this.
const UNASKED_DIVISOR: usize = 32;
/// A full search of so many takes some 10 ms.
const MANY_STATES: usize = 40_000;

/// In [`Model::Divergences`], deadlock freedom and determinism also forbid divergence.
#[derive(Clone, Copy)]
pub enum Claim<'a> {
    /// With `may_stop`, a stuck state in which every component is at rest is no deadlock.
    DeadlockFree {
        model: Model,
        may_stop: bool,
    },
    DivergenceFree,
    /// After no trace can the process both do and refuse an event.
    Deterministic(Model),
    /// All that can be observed of the process can be observed of the specification.
    Refines {
        specification: &'a Network,
        model: Model,
    },
}

pub struct Limits<'a> {
    /// The most words that the states of one search may take, where memory allows.
    pub stored_words: usize,
    pub deadline: Instant,
    /// Is told the number of states so far.
    pub progress: &'a dyn Fn(usize),
    pub reduction: Reduction,
}

/// When to try a search that leaves out orders of independent steps, where that is sound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    First,
    /// Briefly as soon as the full search grows large, and again when that nears its limits.
    Early,
    /// Only when the full search nears its limits. That is for a notation in which a user can ask for it.
    Late,
}

pub enum Verdict {
    /// `states` were visited, which is not all after a reduction, and may then be states of pairs of components.
    /// `stop` is a run to a stopped state, if the claim allows that and there is one.
    Holds {
        states: usize,
        stop: Option<Counterexample>,
    },
    Fails(Counterexample),
    /// No violation was found, but a component can reach a state whose moves are unknown.
    Unexplored,
    /// No violation was found before the memory or the time ran out.
    TooLarge,
}

impl Verdict {
    fn holds(&self) -> bool {
        matches!(self, Verdict::Holds { .. })
    }
}

pub struct Counterexample {
    pub trace: Vec<Event>,
    pub violation: Violation,
    /// The state of each component after the trace.
    pub component_states: Vec<usize>,
    /// Whether those are the specification's components, as they are if it has a fault.
    pub is_in_specification: bool,
    /// False if a deep or a reduced search found it, or if a shorter trace leads to an unexplored state, beyond which
    /// anything may lie.
    pub is_shortest: bool,
}

#[derive(Clone)]
pub enum Violation<Event = super::Event> {
    /// A component is in a faulty state.
    Fault,
    Deadlock,
    /// No step is possible, and every component is at rest.
    Stop,
    Divergence,
    /// The process can do this event next, and the specification cannot.
    Event(Event),
    /// The process can refuse all these events, and the specification cannot. For determinism,
    /// the process can also do each of them.
    Refusal(Vec<Event>),
}

/// The result is the same for any number of threads.
pub fn check(process: &Network, claim: Claim, limits: &Limits) -> Verdict {
    let search = |reduces, may_go_on: &dyn Fn(usize, usize) -> bool| {
        let local_proof = if reduces { prove_locally(process, claim) } else { None };
        local_proof.or_else(|| decide(&Task { process, claim, reduces, deadline: limits.deadline, may_go_on }))
    };
    let has_room = |words, most_words| words <= afforded(most_words) && Instant::now() < limits.deadline;
    let may_go_on = |states, words| {
        (limits.progress)(states);
        has_room(words, limits.stored_words)
    };
    if limits.reduction == Reduction::First {
        // A full search may still find a shallow violation where the reduced one ran out of room.
        return search(true, &may_go_on).or_else(|| search(false, &may_go_on)).unwrap_or(Verdict::TooLarge);
    }
    let late = limits.deadline - limits.deadline.saturating_duration_since(Instant::now()) / 4;
    let attempt = || search(true, &|_, words| has_room(words, limits.stored_words / UNASKED_DIVISOR));
    let (brief, reduced) = (OnceCell::new(), OnceCell::new());
    let full = search(false, &|states, words| {
        let brief_proof = || search(true, &|states, _| states <= MANY_STATES / 4).filter(Verdict::holds);
        if limits.reduction == Reduction::Early && states > MANY_STATES && brief.get_or_init(brief_proof).is_some() {
            return false;
        }
        if words > afforded(limits.stored_words) / 2 || Instant::now() >= late {
            // Any other verdict waits, as the full search may yet find a shortest counterexample.
            if reduced.get_or_init(attempt).as_ref().is_some_and(Verdict::holds) {
                return false;
            }
        }
        may_go_on(states, words)
    });
    full.or(brief.into_inner().flatten())
        .or_else(|| reduced.into_inner().unwrap_or_else(attempt))
        .unwrap_or(Verdict::TooLarge)
}

/// A proof of deadlock freedom that needs no search of the whole network.
pub(super) fn prove_locally(process: &Network, claim: Claim) -> Option<Verdict> {
    let Claim::DeadlockFree { model, .. } = claim else { return None };
    if model == Model::Divergences && may_diverge(process) {
        return None;
    }
    prove_never_stuck(process).map(|states| Verdict::Holds { states, stop: None })
}
