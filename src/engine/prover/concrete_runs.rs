//! Finds long runs by concrete execution, where one query over the whole run would be too large.
//!
//! To break `i < 5000` in a counting loop, it is cheaper to take 5,000 steps than to unroll them. Each step's values
//! are guessed or solved for by themselves, and only the last few steps stay symbolic. This under-approximates the
//! runs: whatever it finds is real, and finding nothing proves nothing.

use super::dominators::Dominators;
use super::system::{Location, Step, System, Transition};
use super::unrolling::{Bounded, Unrolling};
use crate::engine::graph::Search;
use crate::engine::logic::{Term, Valuation, Value, Variable, witness};
use crate::engine::solve::{Effort, Outcome, Solver};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How many of the last steps the solver may choose, in each try.
const SYMBOLIC_STEPS: [usize; 2] = [24, 200];
const STEPS_CHOSEN_AGAIN: [usize; 3] = [0, 1, 4];

const ROUNDS_CHOSEN_AGAIN: usize = 1;

const MOST_STEPS: usize = 300_000;
const MOST_SOLVED_STEPS: usize = 2_000;

/// Walks most of the way to a distant location, and leaves to the solver only the last steps, with their rounds of
/// loops.
pub fn to_distant(
    system: &System,
    tree: &Dominators,
    solver: &mut Solver,
    target: Location,
    condition: &Term,
    rounds: usize,
) -> Option<Vec<Step>> {
    let distances = distances(system, tree, target);
    if *distances.get(&System::START)? <= 2 * SYMBOLIC_STEPS[0] {
        return None;
    }
    let (walked, _) = walk_towards(system, tree, solver, target, &distances);
    let (tries, effort) = if rounds == 0 { (SYMBOLIC_STEPS.len(), Effort::USUAL) } else { (1, Effort::BRIEF) };
    SYMBOLIC_STEPS.into_iter().take(tries).find_map(|symbolic| {
        let is_far = |step: &&Step| distances[&system.transitions[step.transition].to] >= symbolic;
        let fixed: Vec<Step> = walked.iter().take_while(is_far).cloned().collect();
        solve_rest(system, solver, &fixed, (target, condition), rounds, effort)
    })
}

/// Takes a run to the target that just misses the condition, and lets the solver choose its last rounds again.
pub fn finish(
    system: &System,
    tree: &Dominators,
    solver: &mut Solver,
    near_miss: Vec<Step>,
    target: Location,
    condition: &Term,
) -> Option<Vec<Step>> {
    let transitions = near_miss.iter().map(|step| &system.transitions[step.transition]);
    let mut ends_of_rounds = transitions.positions(|step| tree.closes_loop(step.from, step.to));
    let fixed = &near_miss[..=ends_of_rounds.nth_back(ROUNDS_CHOSEN_AGAIN)?];
    solve_rest(system, solver, fixed, (target, condition), ROUNDS_CHOSEN_AGAIN + 1, Effort::SLIGHT)
}

/// The fixed steps, and after them some with up to this many rounds that meet the condition at the target.
fn solve_rest(
    system: &System,
    solver: &mut Solver,
    fixed: &[Step],
    (target, condition): (Location, &Term),
    rounds: usize,
    effort: Effort,
) -> Option<Vec<Step>> {
    let (location, values) = system.replay(fixed)?;
    let rest = resumed(system, location, &values);
    let mut unrolling = Unrolling::new(&rest, &Dominators::new(&rest), rounds, Some(target + 1))?;
    let Bounded::Run(last) = unrolling.find(solver, target + 1, condition, (0, rounds), effort) else { return None };
    Some([fixed, &last[1..]].concat())
}

/// Walks to the location with no round of a loop, and chooses the last few steps again if the condition needs that.
pub fn without_loops(
    system: &System,
    tree: &Dominators,
    solver: &mut Solver,
    target: Location,
    condition: &Term,
) -> Option<Vec<Step>> {
    let (walked, has_arrived) = walk_towards(system, tree, solver, target, &distances(system, tree, target));
    STEPS_CHOSEN_AGAIN.into_iter().filter(|_| has_arrived).find_map(|count| {
        let (fixed, last) = walked.split_at(walked.len().saturating_sub(count));
        let (_, mut values) = system.replay(fixed)?;
        let path: Vec<usize> = last.iter().map(|step| step.transition).collect();
        // The condition's numbered variables are inputs of the next step, which any values may meet.
        let inputs: Vec<Variable> =
            condition.variables().into_iter().filter(|input| input.position().is_some()).collect();
        let goal = solver.eliminate(&inputs, condition);
        Some([fixed, &follow(system, &path, &mut values, &goal, solver)?].concat())
    })
}

fn walk_towards(
    system: &System,
    tree: &Dominators,
    solver: &mut Solver,
    target: Location,
    distances: &FxHashMap<Location, usize>,
) -> (Vec<Step>, bool) {
    let leads_on = |transition: &Transition| {
        distances.contains_key(&transition.to) && !tree.closes_loop(transition.from, transition.to)
    };
    walk(system, solver, leads_on, |location, _| location == target)
}

/// For each location that leads to the target without going round a loop, in how few steps.
fn distances(system: &System, tree: &Dominators, target: Location) -> FxHashMap<Location, usize> {
    let mut search = Search::new([target]);
    let mut distances = FxHashMap::from_iter([(target, 0)]);
    while let Some((_, location)) = search.pop() {
        let sources = tree.incoming[location].iter().map(|&number| system.transitions[number].from);
        for source in sources.filter(|&source| !tree.closes_loop(source, location)) {
            let distance = distances[&location] + 1;
            distances.entry(source).or_insert(distance);
            search.push((), source);
        }
    }
    distances
}

/// Goes round and round until the condition holds at the target, which finds the faults of counters.
pub fn through_loops(
    system: &System,
    tree: &Dominators,
    solver: &mut Solver,
    target: Location,
    condition: &Term,
) -> Option<Vec<Step>> {
    let before = tree.leading_to(system, target);
    let is_met = |location, values: &Valuation| location == target && values.satisfies(condition);
    let (steps, has_arrived) = walk(system, solver, |transition| before.contains(&transition.to), is_met);
    has_arrived.then_some(steps)
}

/// Takes the first wanted step that is possible, again and again. Also says whether it arrived.
fn walk(
    system: &System,
    solver: &mut Solver,
    is_wanted: impl Fn(&Transition) -> bool,
    has_arrived: impl Fn(Location, &Valuation) -> bool,
) -> (Vec<Step>, bool) {
    let mut location = System::START;
    let mut values = Valuation::default();
    let mut steps = Vec::new();
    let mut solved = 0;
    let mut checkpoint = None;
    while !has_arrived(location, &values) {
        // A walk that meets an earlier state will only repeat itself (Brent's cycle detection).
        if checkpoint.as_ref().is_some_and(|(at, held)| *at == location && *held == values) {
            return (steps, false);
        } else if steps.len().is_power_of_two() {
            checkpoint = Some((location, values.clone()));
        }
        let mut onward = system.outgoing(location).iter().filter(|&&number| is_wanted(&system.transitions[number]));
        let step = onward.find_map(|&number| {
            Some(Step {
                transition: number,
                chosen: choose(&system.transitions[number], &values, solver, &mut solved)?,
            })
        });
        let Some(step) = step.filter(|step| system.take(step, &mut values).is_some()) else { return (steps, false) };
        let transition = &system.transitions[step.transition];
        let is_huge = |(variable, _): &(Variable, Term)| values.get(*variable).is_huge();
        if steps.len() == MOST_STEPS
            || solved > MOST_SOLVED_STEPS
            || (steps.len() > system.locations() && transition.assignments.iter().any(is_huge))
        {
            return (steps, false);
        }
        location = transition.to;
        steps.push(step);
    }
    (steps, true)
}

/// Chooses values with which these transitions lead from the given values to the goal, and takes them.
pub fn follow(
    system: &System,
    path: &[usize],
    values: &mut Valuation,
    goal: &Term,
    solver: &mut Solver,
) -> Option<Vec<Step>> {
    let whole = Transition::along(System::START, path.iter().map(|&number| &system.transitions[number]));
    let query = values.apply_except(&whole.chosen, &whole.leading_to(goal));
    let model = solved(&query, Effort::USUAL, solver, &mut 0)?;
    let steps = system.steps(path, whole.chosen.iter().map(|&input| model.get(input)));
    steps.iter().try_for_each(|step| system.take(step, values))?;
    Some(steps)
}

/// Values that meet a condition: guessed, or else from the solver, which is counted.
fn solved(condition: &Term, effort: Effort, solver: &mut Solver, count: &mut usize) -> Option<Valuation> {
    witness::guessed_values(condition).or_else(|| {
        *count += 1;
        if let Outcome::Model(model) = solver.model(condition, effort) { Some(model) } else { None }
    })
}

pub fn choose(
    transition: &Transition,
    values: &Valuation,
    solver: &mut Solver,
    count: &mut usize,
) -> Option<Vec<Value>> {
    let guard = Some(values.apply_except(&transition.chosen, &transition.guard)).filter(|guard| !guard.is_false())?;
    let chosen = solved(&guard, Effort::BRIEF, solver, count)?;
    Some(transition.chosen.iter().map(|&variable| chosen.get(variable)).collect())
}

/// The system as it goes on from a location with these values. Locations are one higher.
fn resumed(system: &System, location: Location, values: &Valuation) -> System {
    let assignments = values.assigned().map(|(variable, value)| (variable, Term::constant(value.clone()))).collect();
    system.with_start(Transition { assignments, ..Transition::plain(System::START, location) })
}
