//! A sequential portfolio for reachability: attempts at a proof alternate with searches for a run,
//! cheapest first, until one settles the query.
//!
//! Take `i := 0; loop { i := i + 3 }`, and a condition at the loop head:
//!
//! | condition   | answer                       | settled by                           |
//! |-------------|------------------------------|--------------------------------------|
//! | `i < 0`     | never, since `i >= 0`        | a slice, with a guessed invariant    |
//! | `i = 6`     | a run of 2 rounds            | unrolling (bounded model checking)   |
//! | `i = 100`   | never, since `i % 3 = 0`     | congruences                          |
//! | `i = 30000` | a run of 10,000 rounds       | acceleration                         |
//!
//! Each attempt is sound on its own, so their order affects only the cost and which run is found.
//! A proof over-approximates the runs, and a run is replayed before it is returned.

use super::{FAR_FACTS, Patience, Prover, Reach, Witness};
use crate::engine::graph::shortest_path;
use crate::engine::logic::Term;
use crate::engine::prover::listing::Budget;
use crate::engine::prover::probing::Probe;
use crate::engine::prover::system::{Location, Step, System, Transition};
use crate::engine::prover::unrolling::{Bounded, Unrolling};
use crate::engine::prover::{concrete_runs, coverage, enumeration, horn};
use crate::engine::solve::{Answer, Brief, Effort, Outcome, Stopwatch};
use std::fmt;

#[derive(Clone, Copy)]
pub enum Attempt {
    /// Refute the condition with the nearest facts that it depends on.
    Slices,
    /// Refute it with all the facts of its segment that it depends on.
    CompleteSlice,
    /// Refute it with an interval for each value, or meet it on one concrete run. This is only for systems with many
    /// divisions, on which the solver is slow.
    Intervals,
    /// For a location far from the start: simulate most of the path, and solve for the last steps,
    /// which may include this many rounds.
    ConcretePrefix(usize),
    /// Search the runs that complete no round. If no loop comes before the location, those are all the runs.
    LoopFreeRuns,
    /// Look the condition up among all the states, if the system plainly has few.
    FiniteStates,
    /// Refute the condition with the whole segment, and the invariants that Houdini finds.
    GuessedInvariants,
    /// Bounded model checking, up to this many rounds.
    Unroll(usize, Effort),
    /// Search the runs with extreme inputs, up to this effort in all.
    Probe(usize),
    /// Refute the condition with invariants that are guessed from the states of those runs.
    ProbedInvariants,
    /// Refute the condition with inferred linear equalities and congruences.
    Congruences,
    /// Refute it with polynomial equalities that are guessed from runs.
    Polynomials,
    /// List the states one by one, while they are few.
    Enumeration(Budget),
    /// Search for a run that takes many rounds of a loop at once.
    Acceleration(Effort),
    /// Ask Z3's Horn solver for invariants that refute the condition.
    Spacer(Effort),
    /// Follow one concrete run for very many rounds.
    Simulation,
}

/// The attempts that every query gets.
const FIRST_ATTEMPTS: &[Attempt] = &[
    Attempt::Intervals,
    Attempt::Slices,
    Attempt::ConcretePrefix(0),
    Attempt::CompleteSlice,
    Attempt::LoopFreeRuns,
    Attempt::FiniteStates,
    Attempt::GuessedInvariants,
    Attempt::ConcretePrefix(12),
];

/// The attempts that follow while there is time. Short runs and easy invariants come first.
const LATER_ATTEMPTS: &[Attempt] = &[
    Attempt::Unroll(2, Effort::USUAL),
    Attempt::Probe(BRIEF_PROBE),
    Attempt::ProbedInvariants,
    Attempt::Polynomials,
    Attempt::Unroll(12, Effort::SLIGHT),
    Attempt::Congruences,
    Attempt::Probe(10 * BRIEF_PROBE),
    Attempt::Acceleration(Effort::SLIGHT),
    Attempt::Enumeration(Budget::SMALL),
    Attempt::Spacer(Effort::SLIGHT),
    Attempt::Spacer(Effort::BRIEF),
    Attempt::Probe(300 * BRIEF_PROBE),
    Attempt::Unroll(12, Effort::BRIEF),
    Attempt::Acceleration(Effort::USUAL),
    Attempt::Enumeration(Budget::LARGE),
    Attempt::Unroll(64, Effort::USUAL),
    Attempt::Simulation,
    Attempt::Unroll(512, Effort::USUAL),
    Attempt::Unroll(4_096, Effort::USUAL),
    Attempt::Spacer(Effort::USUAL),
];
const LATER_ATTEMPTS_WITH_LITTLE_PATIENCE: usize = 11;

/// It takes about a millisecond.
const BRIEF_PROBE: usize = 30_000;

/// After this many unrollings for single locations, one of the whole system is cheaper.
const MOST_UNROLLING_MISSES: usize = 8;

/// The name in the log.
impl fmt::Display for Attempt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Attempt::Slices => write!(formatter, "slices"),
            Attempt::Intervals => write!(formatter, "intervals and one concrete run"),
            Attempt::CompleteSlice => write!(formatter, "the complete slice"),
            Attempt::ConcretePrefix(rounds) => write!(formatter, "a concrete prefix and up to {rounds} rounds"),
            Attempt::LoopFreeRuns => write!(formatter, "loop-free runs"),
            Attempt::FiniteStates => write!(formatter, "the list of all states"),
            Attempt::GuessedInvariants => write!(formatter, "guessed invariants"),
            Attempt::Unroll(rounds, _) => write!(formatter, "unrolling {rounds} rounds"),
            Attempt::Probe(_) => write!(formatter, "extreme inputs"),
            Attempt::ProbedInvariants => write!(formatter, "invariants from extreme runs"),
            Attempt::Congruences => write!(formatter, "congruences"),
            Attempt::Polynomials => write!(formatter, "polynomial equalities"),
            Attempt::Enumeration(_) => write!(formatter, "enumeration of states"),
            Attempt::Acceleration(_) => write!(formatter, "acceleration"),
            Attempt::Spacer(_) => write!(formatter, "Spacer"),
            Attempt::Simulation => write!(formatter, "simulation"),
        }
    }
}

/// A query, with what its failed attempts have shown.
struct Query<'a> {
    location: Location,
    condition: &'a Term,
    patience: Patience,
    /// No run with fewer rounds than this satisfies the condition.
    fewest_rounds: usize,
    /// False once an unrolling has been too hard, since a deeper one would be harder.
    may_unroll: bool,
    /// False once Spacer has said that a run exists. It does not give the run.
    may_be_unreachable: bool,
    probe: Option<Probe>,
}

impl Prover<'_> {
    /// A run that ends at the location and satisfies the condition there, or a proof that there is none.
    pub fn reach(&mut self, location: Location, condition: &Term, patience: Patience) -> Reach {
        let stopwatch = Stopwatch::for_prover_query(self.solver);
        let (reach, attempt) = self.run_attempts(location, condition, patience).unzip();
        let reach = reach.unwrap_or(Reach::Unknown);
        let answer = match reach {
            Reach::Never => Some("unreachable"),
            Reach::Run(_) => Some("reachable"),
            Reach::Unknown => None,
        };
        let query = format_args!("reachability of {} at location {location}", Brief(condition));
        stopwatch.log(self.solver, query, answer.zip(attempt));
        reach
    }

    /// A run to the first of the locations that is shown reachable, or a proof that none is reachable.
    pub fn reach_any(&mut self, locations: impl Iterator<Item = Location>) -> Reach {
        let mut found = Reach::Never;
        for location in locations {
            found = found.or(|| {
                if self.has_no_enabled_entry(location) {
                    Reach::Never
                } else {
                    self.reach(location, &Term::truth(true), Patience::Full)
                }
            });
        }
        found
    }

    /// The answer of the attempt that ended the query, with that attempt. `None` if none did.
    pub(super) fn run_attempts(
        &mut self,
        location: Location,
        condition: &Term,
        patience: Patience,
    ) -> Option<(Reach, Attempt)> {
        if self.solver.is_out_of_time() && !condition.is_false() {
            return None;
        }
        let mut query = Query {
            location,
            condition,
            patience,
            fewest_rounds: 1,
            may_unroll: true,
            may_be_unreachable: true,
            probe: None,
        };
        for &attempt in FIRST_ATTEMPTS {
            if let Some(reach) = self.attempt(attempt, &mut query) {
                return Some((reach, attempt));
            }
        }
        let later_attempts = match patience {
            _ if self.solver.is_frugal => &[],
            Patience::Little => &LATER_ATTEMPTS[..LATER_ATTEMPTS_WITH_LITTLE_PATIENCE],
            Patience::Full | Patience::FullAbridged => LATER_ATTEMPTS,
        };
        for &attempt in later_attempts {
            if self.solver.is_out_of_time() {
                break;
            }
            if let Some(reach) = self.attempt(attempt, &mut query) {
                return Some((reach, attempt));
            }
        }
        None
    }

    /// `None` passes the query to the next attempt. Any answer ends it, even [`Reach::Unknown`].
    fn attempt(&mut self, attempt: Attempt, query: &mut Query) -> Option<Reach> {
        let Query { location, condition, .. } = *query;
        match attempt {
            Attempt::Slices => self.try_slices(location, condition, FAR_FACTS).then_some(Reach::Never),
            Attempt::CompleteSlice => self.try_slices(location, condition, &[usize::MAX]).then_some(Reach::Never),
            Attempt::Intervals if self.has_many_divisions() => {
                self.try_intervals(location, condition).or_else(|| self.try_probe(query, BRIEF_PROBE))
            }
            Attempt::Probe(effort) => self.try_probe(query, effort),
            Attempt::ProbedInvariants => {
                self.guess_from_probe(query.probe.as_ref()?).then(|| self.try_known_invariants(query))?
            }
            Attempt::ConcretePrefix(rounds) => {
                let (encoding, _, solver) = self.parts();
                let steps =
                    concrete_runs::to_distant(&encoding.system, &encoding.tree, solver, location, condition, rounds)?;
                Some(self.replay(steps, query.location, query.condition))
            }
            Attempt::LoopFreeRuns => self.try_loop_free_runs(query),
            Attempt::FiniteStates => {
                let found = self.find_among_finite_states(location, condition);
                self.settled_by(found, location, condition)
            }
            Attempt::GuessedInvariants => {
                self.guess_invariants();
                self.try_known_invariants(query)
            }
            Attempt::Unroll(rounds, effort) if query.may_unroll && query.fewest_rounds <= rounds => {
                self.try_unrolling(query, rounds, effort)
            }
            // Congruences that an earlier query inferred have already been tried, as known invariants.
            Attempt::Congruences if !self.memory.has_inferred_congruences => {
                self.infer_congruences();
                self.try_known_invariants(query)
            }
            Attempt::Polynomials => self.guess_polynomials(condition).then(|| self.try_known_invariants(query))?,
            Attempt::Enumeration(budget) => self.try_enumeration(location, condition, budget),
            Attempt::Acceleration(effort) if query.patience != Patience::Little => self.try_acceleration(query, effort),
            Attempt::Spacer(effort) if query.may_be_unreachable => self.try_spacer(query, effort),
            Attempt::Simulation => {
                let (encoding, _, solver) = self.parts();
                let steps =
                    concrete_runs::through_loops(&encoding.system, &encoding.tree, solver, location, condition)?;
                Some(self.replay(steps, query.location, query.condition))
            }
            Attempt::Intervals
            | Attempt::Unroll(..)
            | Attempt::Congruences
            | Attempt::Acceleration(_)
            | Attempt::Spacer(_) => None,
        }
    }

    pub(super) fn try_intervals(&mut self, location: Location, condition: &Term) -> Option<Reach> {
        if self.refutes_by_intervals(location, condition) {
            return Some(Reach::Never);
        }
        let (encoding, _, solver) = self.parts();
        let steps = concrete_runs::without_loops(&encoding.system, &encoding.tree, solver, location, condition)?;
        Some(self.replay(steps, location, condition)).filter(|reach| matches!(reach, Reach::Run(_)))
    }

    fn try_probe(&mut self, query: &mut Query, effort: usize) -> Option<Reach> {
        let Query { location, condition, .. } = *query;
        let (encoding, _, solver) = self.parts();
        let probe = query
            .probe
            .get_or_insert_with(|| Probe::towards(&encoding.system, &encoding.tree, location, condition, solver));
        let steps = probe.search(effort, solver).or_else(|| {
            concrete_runs::finish(&encoding.system, &encoding.tree, solver, probe.nearest_miss()?, location, condition)
        })?;
        let transitions = steps.iter().map(|step| &encoding.system.transitions[step.transition]);
        let rounds = transitions.filter(|step| encoding.tree.closes_loop(step.from, step.to)).count();
        // An input with no bound may do in one round what the probe did in many.
        let most_rounds = rounds.min(12);
        if query.fewest_rounds < rounds
            && let Bounded::Run(shorter) =
                self.unroll(location, condition, (query.fewest_rounds, most_rounds), Effort::SLIGHT)
            && let run @ Reach::Run(_) = self.replay(shorter, location, condition)
        {
            return Some(run);
        }
        Some(self.replay(steps, location, condition)).filter(|reach| matches!(reach, Reach::Run(_)))
    }

    fn try_loop_free_runs(&mut self, query: &Query) -> Option<Reach> {
        let effort = if query.patience == Patience::Little { Effort::BRIEF } else { Effort::LONG };
        let found = self.unroll(query.location, query.condition, (0, 0), effort);
        let (encoding, ..) = self.parts();
        let start_is_loop_head = !encoding.tree.incoming[System::START].is_empty();
        let are_all_runs = encoding.tree.cut[query.location] == System::START && !start_is_loop_head;
        match found {
            Bounded::Run(steps) => {
                let shorter = self.along_shortest_path(query, steps.len());
                Some(shorter.unwrap_or_else(|| self.replay(steps, query.location, query.condition)))
            }
            Bounded::None => are_all_runs.then_some(Reach::Never),
            // The later attempts are all about loops, so with no loop they would do no better.
            Bounded::Unknown => are_all_runs.then_some(Reach::Unknown),
        }
    }

    /// The solver takes any path. If the shortest has fewer steps than `found` and is a run too, it reads better.
    fn along_shortest_path(&mut self, query: &Query, found: usize) -> Option<Reach> {
        let system = self.system.clone();
        let onward =
            |&from: &Location| system.outgoing(from).iter().map(|&number| (number, system.transitions[number].to));
        let (path, _) = shortest_path(System::START, onward, |&location| location == query.location)?;
        if path.len() >= found {
            return None;
        }
        let whole = Transition::along(System::START, path.iter().map(|&number| &system.transitions[number]));
        let Outcome::Model(model) = self.solver.model(&whole.leading_to(query.condition), Effort::SLIGHT) else {
            return None;
        };
        let steps = system.steps(&path, whole.chosen.iter().map(|&input| model.get(input)));
        Some(self.replay(steps, query.location, query.condition)).filter(|reach| matches!(reach, Reach::Run(_)))
    }

    fn try_known_invariants(&mut self, query: &Query) -> Option<Reach> {
        let formula = self.with_whole_segment(query.location, query.condition);
        self.solver.refutes(&formula).then_some(Reach::Never)
    }

    fn try_unrolling(&mut self, query: &mut Query, rounds: usize, effort: Effort) -> Option<Reach> {
        match self.unroll(query.location, query.condition, (query.fewest_rounds, rounds), effort) {
            Bounded::Run(steps) => return Some(self.replay(steps, query.location, query.condition)),
            Bounded::None if self.is_unrolling_exhaustive(rounds) => return Some(Reach::Never),
            Bounded::None => query.fewest_rounds = rounds + 1,
            // If the effort was brief, a later attempt with more may still succeed.
            Bounded::Unknown => query.may_unroll = effort <= Effort::BRIEF,
        }
        None
    }

    fn try_enumeration(&mut self, location: Location, condition: &Term, budget: Budget) -> Option<Reach> {
        let (encoding, _, solver) = self.parts();
        let on_the_way = encoding.tree.leading_to(&encoding.system, location);
        let is_on_the_way = |other| on_the_way.contains(&other);
        let found = enumeration::search(&encoding.system, is_on_the_way, location, condition, budget, solver);
        self.settled_by(found, location, condition)
    }

    pub(super) fn find_among_finite_states(&mut self, location: Location, condition: &Term) -> Bounded {
        self.memory.finite_states.find(&self.system, location, condition, self.solver)
    }

    /// The answer of a search through all the runs.
    fn settled_by(&mut self, found: Bounded, location: Location, condition: &Term) -> Option<Reach> {
        match found {
            Bounded::Run(steps) => Some(self.replay(steps, location, condition)),
            Bounded::None => Some(Reach::Never),
            Bounded::Unknown => None,
        }
    }

    fn try_acceleration(&mut self, query: &Query, effort: Effort) -> Option<Reach> {
        let may_abridge = query.patience == Patience::FullAbridged;
        let run = coverage::long_run(&self.system, query.location, query.condition, may_abridge, effort, self.solver)?;
        Some(if run.gaps.is_empty() {
            self.replay(run.steps, query.location, query.condition)
        } else {
            Reach::Run(run)
        })
    }

    fn try_spacer(&mut self, query: &mut Query, effort: Effort) -> Option<Reach> {
        let (encoding, knowledge, solver) = self.parts();
        let goal = encoding.at(query.location, query.condition);
        match horn::ask(encoding, knowledge, solver, query.location, &goal, effort) {
            Answer::Unsatisfiable => return Some(Reach::Never),
            Answer::Satisfiable => query.may_be_unreachable = false,
            Answer::Unknown => {}
        }
        None
    }

    /// Whether every run is proved to have fewer than this many rounds, so that the unrolling contains them all.
    fn is_unrolling_exhaustive(&mut self, rounds: usize) -> bool {
        let Some(unrolling) = self.memory.unrolling.as_mut().filter(|unrolling| unrolling.rounds == rounds) else {
            return false;
        };
        unrolling.is_exhaustive = unrolling.is_exhaustive || unrolling.has_every_run(self.solver);
        unrolling.is_exhaustive
    }

    /// Bounded model checking. `rounds` has the fewest and the most rounds that the run may have.
    /// A run that it finds has not been replayed.
    pub fn unroll(&mut self, location: Location, condition: &Term, rounds: (usize, usize), effort: Effort) -> Bounded {
        let (_, most_rounds) = rounds;
        let cached = self.memory.unrolling.as_ref();
        let lacks_location = cached.is_some_and(|unrolling| !unrolling.covers(location));
        let lacks_rounds = cached.is_none_or(|unrolling| unrolling.rounds < most_rounds);
        if lacks_location || lacks_rounds {
            self.memory.unrolling_misses += usize::from(lacks_location);
            let target = (self.memory.unrolling_misses < MOST_UNROLLING_MISSES).then_some(location);
            let (encoding, ..) = self.parts();
            match Unrolling::new(&encoding.system, &encoding.tree, most_rounds, target) {
                Some(unrolling) => self.memory.unrolling = Some(unrolling),
                None => return Bounded::Unknown,
            }
        }
        let unrolling = self.memory.unrolling.as_mut().expect("it was cached or has just been built");
        unrolling.find(self.solver, location, condition, rounds, effort)
    }

    /// Checks a run on concrete values, so that a bug in an encoding cannot become a false counterexample.
    fn replay(&mut self, steps: Vec<Step>, location: Location, condition: &Term) -> Reach {
        let Some((end, values)) = self.system.replay(&steps) else { return Reach::Unknown };
        // Numbered variables are the inputs of the next step, not part of the state. They stay
        // symbolic, since it is enough that some inputs satisfy the condition.
        let on_inputs = condition
            .substitute(&mut |variable| variable.position().is_none().then(|| Term::constant(values.get(variable))));
        if end == location && self.solver.is_satisfiable(&on_inputs) {
            Reach::Run(Witness::new(steps, values))
        } else {
            Reach::Unknown
        }
    }
}
