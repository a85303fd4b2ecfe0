//! Finds a run that takes very many rounds to meet a condition, such as the overflow of a counter.
//!
//! The condition becomes the guard of one more transition, which the search with accelerated loops tries to cover. Each
//! accelerated step of that run is then written out as its rounds.
//!
//! If those are too many, the middle ones become a [`Gap`]. The rest of the run is replayed, and a plain query shows
//! that each round in the gap is enabled and leads to the next.

use super::Coverage;
use super::runs::Runs;
use crate::engine::logic::{Operator, Sort, Term, Valuation, Value, Variable};
use crate::engine::prover::reachability::{Gap, Witness};
use crate::engine::prover::system::{Location, Step, System, Transition};
use crate::engine::solve::{Effort, Solver};
use itertools::Itertools;
use num_traits::ToPrimitive;

const MOST_STEPS: usize = 300_000;
/// Where gaps are allowed, a loop with more steps than this gets one.
const MOST_STEPS_WITHOUT_GAP: u128 = 20_000;
/// The rounds that are listed on each side of a gap.
const ROUNDS_BESIDE_GAP: u128 = 50;

/// The cycle that an accelerated transition repeats.
pub struct Accelerated {
    pub cycle: Vec<usize>,
    pub input_strides: Vec<Option<Term>>,
}

/// A run that ends at the location and meets the condition there. It has gaps only if `may_abridge`.
pub fn long_run(
    system: &System,
    location: Location,
    condition: &Term,
    may_abridge: bool,
    effort: Effort,
    solver: &mut Solver,
) -> Option<Witness> {
    if condition.is_quantified() {
        return None;
    }
    let end = system.locations();
    let goal = system.transitions.len();
    let mut coverage = Coverage::empty(system.with_goals(&[(location, condition.clone())]), vec![vec![goal]], false);
    coverage.explore(Runs::EMPTY, solver);
    coverage.walk_loops(solver);
    if coverage.uncovered_groups > 0 {
        coverage.search_accelerated(solver, goal, effort);
    }
    let mut writer =
        Writer { coverage: &coverage, may_abridge, run: Witness::new(Vec::new(), Valuation::default()), solver };
    for step in coverage.runs.first_to(end)? {
        writer.write(step)?;
    }
    // The goal is no step of the system.
    writer.run.steps.pop();
    Some(writer.run)
}

/// Writes out and replays a run that has accelerated steps.
struct Writer<'a> {
    coverage: &'a Coverage,
    may_abridge: bool,
    run: Witness,
    solver: &'a mut Solver,
}

impl Accelerated {
    /// The inputs of a later round, given those of the first.
    fn inputs_in(&self, round: &Term, first: &[Value]) -> Vec<Term> {
        let input = |(value, stride): (&Value, &Option<Term>)| {
            let value = Term::constant(value.clone());
            let Some(stride) = stride else { return value };
            let is_real = stride.sort() == Sort::Real;
            let round = if is_real { Term::apply(Operator::ToReal, vec![round.clone()]) } else { round.clone() };
            value.plus(&stride.binary(Operator::Multiply, &round))
        };
        first.iter().zip(&self.input_strides).map(input).collect()
    }

    fn values_in(&self, round: u128, first: &[Value]) -> impl Iterator<Item = Value> + use<> {
        self.inputs_in(&Term::integer(round), first).into_iter().filter_map(|input| input.value().cloned())
    }
}

impl<'a> Writer<'a> {
    fn system(&self) -> &'a System {
        &self.coverage.runs.system
    }

    fn write(&mut self, step: Step) -> Option<()> {
        let coverage = self.coverage;
        let Some(accelerated) =
            step.transition.checked_sub(coverage.originals).map(|added| &coverage.accelerated[added])
        else {
            self.system().take(&step, &mut self.run.values).filter(|()| self.run.steps.len() < MOST_STEPS)?;
            self.run.steps.push(step);
            return Some(());
        };
        let Some(Value::Int(rounds)) = step.chosen.last() else { return None };
        // The limit leaves room to add up the steps of all the gaps.
        let rounds = rounds.to_u128().filter(|&rounds| rounds < 1 << 100)?;
        let length = rounds * accelerated.cycle.len() as u128;
        let is_innermost = accelerated.cycle.iter().all(|&number| number < coverage.originals);
        let has_gap =
            self.may_abridge && is_innermost && length > MOST_STEPS_WITHOUT_GAP && rounds > 2 * ROUNDS_BESIDE_GAP;
        if !has_gap {
            return (length < MOST_STEPS as u128).then(|| self.write_rounds(accelerated, &step, 0..rounds))?;
        }
        self.write_rounds(accelerated, &step, 0..ROUNDS_BESIDE_GAP)?;
        let left_out = rounds - 2 * ROUNDS_BESIDE_GAP;
        let chosen =
            accelerated.values_in(ROUNDS_BESIDE_GAP, &step.chosen).chain([Value::Int(left_out.into())]).collect();
        self.leap(accelerated, &Step { chosen, ..step }, left_out)?;
        self.write_rounds(accelerated, &step, rounds - ROUNDS_BESIDE_GAP..rounds)
    }

    fn write_rounds(&mut self, accelerated: &Accelerated, step: &Step, rounds: std::ops::Range<u128>) -> Option<()> {
        let system = self.system();
        let mut steps =
            rounds.flat_map(|round| system.steps(&accelerated.cycle, accelerated.values_in(round, &step.chosen)));
        steps.try_for_each(|step| self.write(step))
    }

    /// Takes an accelerated step as a gap, if each of its rounds is proved to be a round of the cycle.
    fn leap(&mut self, accelerated: &Accelerated, step: &Step, rounds: u128) -> Option<()> {
        let system = self.system();
        let leap = &system.transitions[step.transition];
        let counter = *leap.chosen.last()?;
        let cycle = Transition::along(leap.from, accelerated.cycle.iter().map(|&number| &system.transitions[number]));
        let round = Variable::fresh(Sort::Int);
        let state_at = |count: Term| {
            leap.assignments
                .iter()
                .map(|(variable, value)| (*variable, value.with(&[(counter, count.clone())])))
                .collect_vec()
        };
        let next = state_at(round.term().offset(1));
        let live = &self.coverage.live.get()?[leap.from];
        let on_line = cycle.assignments.iter().filter(|(variable, _)| live.contains(variable));
        let mut now = state_at(round.term());
        now.extend(cycle.chosen.iter().copied().zip(accelerated.inputs_in(&round.term(), &step.chosen)));
        let leads_on =
            Term::all(on_line.map(|(variable, value)| value.with(&now).equals(&variable.term().with(&next))));
        let is_in_gap = Term::integer(0).at_most(&round.term()).and(&round.term().below(&Term::integer(rounds)));
        let goes_wrong = is_in_gap.and(&cycle.guard.with(&now).and(&leads_on).not());
        if !self.solver.refutes(&self.run.values.apply_except(&[round], &goes_wrong)) {
            return None;
        }
        self.run.gaps.push(Gap { before: self.run.steps.len(), cycle: accelerated.cycle.clone(), rounds });
        system.take(step, &mut self.run.values)
    }
}
