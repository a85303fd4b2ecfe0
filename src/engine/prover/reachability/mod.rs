//! Reachability: does some run of a guarded system arrive at a location in a state that satisfies a condition?
//!
//! That is undecidable, so the [`Prover`] runs a portfolio of incomplete methods, and keeps what they
//! learn for later queries.
//!
//! - [`attempts`] has the portfolio, behind [`Prover::reach`].
//! - [`refutation`] has cheaper queries, for callers that want only a proof of unreachability.
//! - [`inference`] infers loop invariants on demand.
//! - [`certificates`] gives out what has been proved, for display and export.
//!
//! A *cut* (cut point) is the start, a loop head, or a location where paths from different cuts join.
//! The cuts divide the system into loop-free *segments*. A *round* is one iteration of a loop.
//!
//! The answers are sound for two reasons. [`Reach::Never`] is given only when the solver refutes the
//! condition on an over-approximation of the runs, in which every invariant has been proved
//! inductive. [`Reach::Run`] is given only after the run has been replayed on concrete values.

mod attempts;
mod certificates;
mod inference;
mod refutation;

use super::encoding::Encoding;
use super::enumeration::FiniteStates;
use super::intervals::Intervals;
use super::slice::{Knowledge, Slice};
use super::system::{Location, Step, System};
use super::unrolling::Unrolling;
use crate::engine::logic::{Term, Valuation, Value, Variable};
use crate::engine::solve::Solver;
use std::cell::LazyCell;
use std::rc::Rc;

/// Limits on the number of facts in a slice. Most conditions follow from the last few steps.
const SMALL_SLICE: usize = 3;
const MEDIUM_SLICE: usize = 24;
const LARGE_SLICE: usize = 200;
/// The sizes of slice to try in turn: for a quick look, and for a longer one.
pub const NEAR_FACTS: &[usize] = &[SMALL_SLICE, MEDIUM_SLICE];
pub const FAR_FACTS: &[usize] = &[SMALL_SLICE, MEDIUM_SLICE, LARGE_SLICE];

/// A run from the start that has been replayed on concrete values.
pub struct Witness {
    pub steps: Vec<Step>,
    /// The state at its end.
    pub values: Valuation,
    /// Empty unless the query allowed an abridged run.
    pub gaps: Vec<Gap>,
}

/// Rounds of a loop that a run leaves out, since they are too many to list.
pub struct Gap {
    /// The position of the step that follows them.
    pub before: usize,
    /// The transitions of one round.
    pub cycle: Vec<usize>,
    pub rounds: u128,
}

impl Witness {
    pub fn new(steps: Vec<Step>, values: Valuation) -> Witness {
        Witness { steps, values, gaps: Vec::new() }
    }
}

/// The answer to a query about runs.
pub enum Reach {
    /// It is proved that there is no such run.
    Never,
    Run(Witness),
    Unknown,
}

impl Reach {
    /// The answer to "this or the other". The other is computed only if this is not a run.
    pub fn or(self, other: impl FnOnce() -> Reach) -> Reach {
        match self {
            Reach::Run(_) => self,
            Reach::Never => other(),
            Reach::Unknown => match other() {
                run @ Reach::Run(_) => run,
                Reach::Never | Reach::Unknown => Reach::Unknown,
            },
        }
    }
}

/// How hard to try before answering [`Reach::Unknown`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Little,
    Full,
    /// The same, and the run may have [`Gap`]s. It takes billions of rounds to overflow a `u32`.
    FullAbridged,
}

/// Answers queries about one system.
pub struct Prover<'a> {
    pub solver: &'a mut Solver,
    /// Built on first use, since most protocols need no query.
    pub system: LazyCell<Rc<System>, Box<dyn FnOnce() -> Rc<System> + 'a>>,
    memory: Memory,
}

/// What a prover has computed about its system, which later queries reuse.
#[derive(Default)]
pub struct Memory {
    /// The invariants in the source. They are only candidates: each is proved before it is used.
    written_invariants: Vec<Term>,
    /// Variables whose values are only identifiers, so that no bound on them is worth guessing.
    labels: Vec<Variable>,
    /// Values for the first step of some runs, in a system that has no other choice.
    examples: Vec<Vec<Value>>,
    /// The system as formulas, built on first use.
    encoding: Option<Encoding>,
    /// The invariants and lemmas proved so far.
    knowledge: Knowledge,
    intervals: Intervals,
    finite_states: FiniteStates,
    has_many_divisions: Option<bool>,
    /// Whether equalities between variables are still to be looked for.
    expects_copies: bool,
    has_guessed_invariants: bool,
    has_inferred_congruences: bool,
    has_guessed_polynomials: bool,
    probes_guessed_from: usize,
    /// The latest unrolling, which may have only the part of the system that leads to one location.
    unrolling: Option<Unrolling>,
    /// How often the unrolling was rebuilt because it lacked the location of a query.
    unrolling_misses: usize,
    /// How much of its budget [`Prover::is_impossible`] has used, counted in facts given to the solver.
    facts_spent: usize,
}

impl Memory {
    /// The invariants are only candidates: each is proved before it is used.
    pub fn new(written_invariants: Vec<Term>) -> Memory {
        Memory { written_invariants, ..Memory::default() }
    }

    /// Names the variables whose values are only identifiers. No invariant about them is guessed.
    pub fn with_labels(self, labels: Vec<Variable>) -> Memory {
        Memory { labels, ..self }
    }
}

impl<'a> Prover<'a> {
    pub fn new(solver: &'a mut Solver, system: impl FnOnce() -> System + 'a, written_invariants: Vec<Term>) -> Self {
        let memory = Memory::new(written_invariants);
        Prover { solver, system: LazyCell::new(Box::new(|| Rc::new(system()))), memory }
    }

    /// For a system of several machines, which keep their own copies of a value.
    pub fn expecting_copies(mut self) -> Self {
        self.memory.expects_copies = true;
        self
    }

    /// For a system whose only choice is its first step: some values for that step. Their runs weed out false guesses.
    pub fn with_examples(mut self, examples: Vec<Vec<Value>>) -> Self {
        self.memory.examples = examples;
        self
    }

    /// Continues from an earlier prover of the same system. This lets two provers take turns with one solver.
    pub fn resume(solver: &'a mut Solver, system: Rc<System>, memory: Memory) -> Self {
        Prover { solver, system: LazyCell::new(Box::new(|| system)), memory }
    }

    /// Makes it try invariants before it lists states. That is slower, but leaves a proof that can be shown.
    pub fn prefer_invariants(&mut self) {
        self.memory.finite_states.is_given_up = true;
    }

    pub fn into_memory(self) -> Memory {
        self.memory
    }

    /// Borrows the encoding, the knowledge and the solver together, and builds the encoding if need be.
    pub fn parts(&mut self) -> (&mut Encoding, &mut Knowledge, &mut Solver) {
        let encoding = self.memory.encoding.get_or_insert_with(|| Encoding::new(self.system.clone()));
        (encoding, &mut self.memory.knowledge, self.solver)
    }

    /// The condition, with at most about `most_facts` of the facts that it depends on at the location.
    fn slice(&mut self, location: Location, condition: &Term, most_facts: usize) -> Slice {
        let (encoding, knowledge, _) = self.parts();
        let goal = encoding.at(location, condition);
        knowledge.slice(encoding, location, &goal, most_facts)
    }

    /// The condition, with all the facts of the location's segment and the invariants at its cut.
    fn with_whole_segment(&mut self, location: Location, condition: &Term) -> Term {
        let (encoding, knowledge, _) = self.parts();
        let goal = encoding.at(location, condition);
        knowledge.whole(encoding, location, &goal)
    }
}
