//! Probes a system with concrete runs whose inputs are as small or as large as their guards allow.
//!
//! In `avg := (7 * avg + r) / 8` with `r <= 70000`, the average passes 65535 only after 21 rounds of nearly the largest
//! `r`. Unrolling takes seconds to find that. This is a beam search, which keeps at each location the states that are
//! nearest to meeting the condition, by *branch distance* (Korel, "Automated Software Test Data Generation", 1990).
//!
//! It runs on machine integers, and leaves out any step that they cannot hold. So finding no run proves nothing. But the
//! states that it has seen are the extreme ones, and [`guesses`] makes candidate invariants of them.

mod distance;
mod guesses;
mod moves;

use super::dominators::Dominators;
use super::system::{Location, Step, System, Transition};
use crate::engine::logic::compiled::Compiled;
use crate::engine::logic::{Sort, Term, Value, Variable};
use crate::engine::solve::Solver;
use distance::Distance;
use fastrand::Rng;
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use itertools::Itertools;
use moves::{Inputs, Move};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

/// One state for each of these goes on from each location in each step, and one more is drawn. An aim picks a side of
/// each disjunction, since in `x < 0 || x > 65535` the nearer side need not be the one that can be met.
const AIMS: [Option<usize>; 4] = [None, Some(0), Some(1), Some(2)];
/// How many states are kept of each cut, for guesses.
const MOST_SAMPLES: usize = 400;
const MOST_STRENGTHENED: usize = 2;
const MOST_ADDED: usize = 6;

/// For a unit of [`Solver::work`].
const EFFORT_FOR_WORK: usize = 30;

/// The value of each variable, by its slot.
type State = SmallVec<[i64; 8]>;
type Slots = IndexSet<Variable, FxBuildHasher>;

/// The last step of a run, with the number of the run before it.
type Arrival = (Option<usize>, usize, Inputs);

struct Successor {
    location: Location,
    /// One for each of [`AIMS`].
    distances: [u64; AIMS.len()],
    state: State,
    arrival: Arrival,
}

pub struct Probe {
    /// With a target, only what the condition depends on, and a last transition whose guard is the condition.
    system: System,
    slots: Slots,
    target: Option<Location>,
    /// The least distance of a run to the target, and that run.
    nearest: Option<(u64, Option<usize>)>,
    /// For each transition that leads to the condition, once it has been compiled.
    moves: FxHashMap<usize, Option<Move>>,
    taken: FixedBitSet,
    on_the_way: FxHashSet<Location>,
    distance: Distance,
    /// For each run that was kept.
    arrivals: Vec<Arrival>,
    /// The runs to go on from, each with its number.
    beam: Vec<(Option<usize>, Location, State)>,
    /// Hashes of the states that have been in the beam.
    seen: FxHashSet<u64>,
    samples: FxHashMap<Location, Vec<State>>,
    thresholds: OnceCell<BTreeSet<i64>>,
    random: Rng,
    /// About one for each condition that has been evaluated.
    effort: usize,
}

impl Probe {
    /// Heads for the condition at the target.
    pub fn towards(
        original: &System,
        tree: &Dominators,
        target: Location,
        condition: &Term,
        solver: &mut Solver,
    ) -> Probe {
        let system = original.with_goals(&[(target, condition.clone())]);
        let slots = system.deciding_variables().into_iter().collect();
        let distance = Distance::new(&system, tree, &slots, solver);
        let mut probe = Probe::new(system, slots, tree, tree.leading_to(original, target));
        probe.on_the_way.insert(original.locations());
        Probe { distance, target: Some(target), ..probe }
    }

    /// Heads for large and for small values, and so only samples the states.
    pub fn everywhere(system: &System, tree: &Dominators) -> Probe {
        let assigned =
            system.transitions.iter().flat_map(|step| step.assignments.iter().map(|(variable, _)| *variable));
        let slots = assigned.chain(system.transitions.iter().flat_map(Transition::reads)).collect();
        Probe::new(system.clone(), slots, tree, tree.preorder.iter().copied().collect())
    }

    fn new(system: System, slots: Slots, tree: &Dominators, on_the_way: FxHashSet<Location>) -> Probe {
        let cuts = on_the_way.iter().filter(|&&location| location != System::START && tree.parent[location].is_none());
        Probe {
            samples: cuts.map(|&cut| (cut, Vec::new())).collect(),
            beam: vec![(None, System::START, State::from_elem(0, slots.len()))],
            taken: FixedBitSet::with_capacity(system.transitions.len()),
            system,
            slots,
            target: None,
            nearest: None,
            moves: FxHashMap::default(),
            on_the_way,
            distance: Distance::Extremes,
            arrivals: Vec::new(),
            seen: FxHashSet::default(),
            thresholds: OnceCell::new(),
            random: Rng::with_seed(0),
            effort: 0,
        }
    }

    /// The transitions that some run has taken.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        self.taken.ones()
    }

    /// The run to the target that came nearest to the condition, unless it has been given already.
    pub fn nearest_miss(&mut self) -> Option<Vec<Step>> {
        let (_, run) = self.nearest.as_mut()?;
        run.take().map(|run| self.steps_of(Some(run)))
    }

    /// Goes on until it has spent this effort in all. A run that it finds has not been replayed.
    pub fn search(&mut self, most_effort: usize, solver: &mut Solver) -> Option<Vec<Step>> {
        let end = self.target.map(|_| self.system.locations() - 1);
        while !self.beam.is_empty() && self.effort < most_effort && !solver.is_out_of_time() {
            let earlier = self.effort;
            let mut successors = self.successors();
            solver.add_work((self.effort - earlier).div_ceil(EFFORT_FOR_WORK));
            if let Some(Successor { arrival: (run, ..), .. }) =
                successors.iter().find(|next| Some(next.location) == end)
            {
                return Some(self.steps_of(*run));
            }
            self.random.shuffle(&mut successors);
            successors.sort_by_key(|next| next.location);
            successors.chunk_by(|left, right| left.location == right.location).for_each(|same| self.select(same));
        }
        None
    }

    fn successors(&mut self) -> Vec<Successor> {
        let mut successors = Vec::new();
        for (run, location, state) in std::mem::take(&mut self.beam) {
            for &number in self.system.outgoing(location) {
                let transition = &self.system.transitions[number];
                let compile =
                    || self.on_the_way.contains(&transition.to).then(|| Move::new(transition, &self.slots))?;
                let Some(step) = self.moves.entry(number).or_insert_with(compile) else { continue };
                for (inputs, state) in step.outcomes(&state, &mut self.random, &mut self.effort) {
                    self.taken.insert(number);
                    let location = transition.to;
                    let distances = AIMS.map(|aim| self.distance.from(&state, aim, &mut self.effort));
                    if let Some(samples) = self.samples.get_mut(&location).filter(|kept| kept.len() < MOST_SAMPLES) {
                        samples.push(state.clone());
                    }
                    successors.push(Successor { location, distances, state, arrival: (run, number, inputs) });
                }
            }
        }
        successors
    }

    /// Puts a few new states in the beam. The successors are at one location, in random order.
    fn select(&mut self, successors: &[Successor]) {
        let hash = |next: &Successor| FxBuildHasher.hash_one((next.location, &next.state));
        let new = successors.iter().filter(|next| !self.seen.contains(&hash(next))).collect_vec();
        let nearest = (0..AIMS.len()).filter_map(|aim| new.iter().min_by_key(|next| next.distances[aim]));
        for next in nearest.chain(new.last()) {
            if self.seen.insert(hash(next)) {
                if Some(next.location) == self.target && self.nearest.is_none_or(|(least, _)| next.distances[0] < least)
                {
                    self.nearest = Some((next.distances[0], Some(self.arrivals.len())));
                }
                self.beam.push((Some(self.arrivals.len()), next.location, next.state.clone()));
                self.arrivals.push(next.arrival.clone());
            }
        }
    }

    fn steps_of(&self, run: Option<usize>) -> Vec<Step> {
        let step = |run: usize| {
            let (_, transition, inputs) = &self.arrivals[run];
            let value = |(variable, &input): (&Variable, &i64)| match variable.sort() {
                Sort::Bool => Value::Bool(input != 0),
                _ => Value::Int(input.into()),
            };
            let chosen = self.system.transitions[*transition].chosen.iter().zip(inputs).map(value).collect();
            Step { transition: *transition, chosen }
        };
        let mut steps: Vec<Step> = std::iter::successors(run, |&run| self.arrivals[run].0).map(step).collect();
        steps.reverse();
        steps
    }

    /// Conditions on these variables that hold of the states seen at the cut.
    pub fn candidates(&self, cut: Location, variables: &[Variable]) -> Vec<Term> {
        let Some(samples) = self.samples.get(&cut).filter(|samples| !samples.is_empty()) else { return Vec::new() };
        let with_slot = |variable: Variable| Some((variable, self.slots.get_index_of(&variable)?));
        let (variables, slots): (Vec<_>, Vec<_>) = variables.iter().copied().filter_map(with_slot).unzip();
        let rows = samples.iter().map(|state| slots.iter().map(|&slot| state[slot]).collect());
        let is_nonlinear = self.system.transitions.iter().any(|transition| transition.guard.has_products());
        guesses::invariants(
            &variables,
            rows,
            is_nonlinear,
            self.thresholds.get_or_init(|| guesses::thresholds(&self.system)),
        )
    }

    /// For each comparison of the condition, its tightest bound on the states seen at the cut, once a variable is added or
    /// taken away. `used <= 500 + 5 * ticks` is not inductive, but `used + tokens <= 500 + 5 * ticks` is.
    pub fn strengthenings(&self, cut: Location, variables: &[Variable]) -> Vec<Term> {
        let goal = self.system.transitions.last().expect("the goal is a transition");
        let differences = goal.guard.comparisons().into_iter().map(|(_, left, right)| left.minus(&right));
        let is_suitable = |form: &Term| {
            form.is_linear() && form.variables().len() > 1 && !form.mentions(|read| !variables.contains(&read))
        };
        let integers = variables.iter().filter(|variable| variable.sort() == Sort::Int).take(MOST_ADDED);
        let added = integers.flat_map(|variable| [variable.term(), variable.term().negated()]);
        let bounds = |(form, term): (Term, Term)| {
            let sum = Some(form).filter(|form| form.sort() == Sort::Int)?.plus(&term);
            let compiled = Compiled::new(&sum, &|variable| self.slots.get_index_of(&variable))?;
            let (least, most) =
                self.samples.get(&cut)?.iter().filter_map(|state| compiled.value(state)).minmax().into_option()?;
            Some([Term::integer(least).at_most(&sum), sum.at_most(&Term::integer(most))])
        };
        differences
            .filter(is_suitable)
            .take(MOST_STRENGTHENED)
            .cartesian_product(added)
            .filter_map(bounds)
            .flatten()
            .collect()
    }

    /// Drops the conditions that a state seen at the cut breaks, which is much quicker than a query for each.
    pub fn keep_true(&self, cut: Location, conditions: &mut Vec<Term>) {
        let Some(samples) = self.samples.get(&cut) else { return };
        conditions.retain(|condition| {
            let compiled = Compiled::new(condition, &|variable| self.slots.get_index_of(&variable));
            compiled.is_none_or(|compiled| samples.iter().all(|state| compiled.holds(state) != Some(false)))
        });
    }
}
