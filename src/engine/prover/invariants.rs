//! Infers loop invariants by the Houdini algorithm (Flanagan and Leino, "Houdini, an Annotation
//! Assistant for ESC/Java", 2001).
//!
//! It guesses many candidates for each cut, and assumes them all. Whenever a transition into a cut
//! can violate some of the candidates there, it drops those, until no transition can.
//!
//! For `i := 0; while i < 10 { i := i + 1 }` the candidates include `i <= 0`, `i >= 0`, `i < 10`,
//! `i <= 10` and `i >= 10`. Entering the loop violates `i >= 10`. One round violates `i <= 0`, and then
//! `i < 10`. That leaves `0 <= i <= 10`.
//!
//! At the end, the solver has proved for every transition into a cut that the surviving candidates
//! hold after it if they held before. So they hold on every run, by induction. A bad guess costs only
//! time, and an unknown answer drops candidates.

use super::encoding::Encoding;
use super::slice::Knowledge;
use super::system::{Location, System};
use crate::engine::logic::{Kind, Operator, Sort, Term, Variable};
use crate::engine::solve::{Outcome, Solver, Stopwatch};
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How many of the conditions that the system suggests are tried at one cut.
const MOST_SUGGESTED: usize = 200;
/// How many variables are compared in pairs at one cut.
const MOST_COMPARED: usize = 6;
/// How many of one variable's bounds are suggested for a copy of it.
const MOST_COPIED: usize = 16;
/// The size of the slice on which a transition is checked.
const MOST_FACTS: usize = 200;

/// Each cut, with conditions over variables that may be invariant there.
pub type Candidates = Vec<(Location, Vec<Term>)>;

/// The candidates for each cut: the written invariants, conditions from guards and assignments, and
/// simple bounds. Only written invariants may mention the `labels`.
pub fn candidates(encoding: &mut Encoding, written: &[Term], labels: &[Variable]) -> Candidates {
    encoding.propagate_liveness();
    let (mut suggested, mut computed) = suggestions(&encoding.system, written);
    let mentions_label = |condition: &Term| condition.mentions(|variable| labels.contains(&variable));
    suggested.retain(|condition| !mentions_label(condition) || written.contains(condition));
    computed.retain(|variable| !labels.contains(variable));
    // Each condition is indexed by one of its variables, so that a cut need not look at them all.
    let mut by_variable: FxHashMap<Variable, Vec<usize>> = FxHashMap::default();
    for (number, condition) in suggested.iter().enumerate() {
        if let Some(&newest) = condition.variables().iter().max() {
            by_variable.entry(newest).or_default().push(number);
        }
    }
    let mut candidates = Vec::new();
    for &cut in &encoding.tree.preorder {
        let is_cut = encoding.tree.parent[cut].is_none();
        if !is_cut || cut == System::START {
            continue;
        }
        let live = encoding.live(cut);
        let live_set: FxHashSet<Variable> = live.iter().copied().collect();
        let numbers = live.iter().filter_map(|variable| by_variable.get(variable)).flatten().sorted();
        let related = numbers.map(|&number| suggested[number].clone());
        let over_live = related.filter(|condition| !condition.mentions(|variable| !live_set.contains(&variable)));
        let mut at_cut = over_live.take(MOST_SUGGESTED + written.len()).collect_vec();
        at_cut.extend(simple_bounds(&live, &computed));
        // This one survives only at a cut that is unreachable.
        at_cut.push(Term::truth(false));
        candidates.push((cut, at_cut.into_iter().unique().collect()));
    }
    candidates
}

/// Compares a few of the live, computed numbers with zero and with each other.
fn simple_bounds(live: &[Variable], computed: &FxHashSet<Variable>) -> Vec<Term> {
    let numbers = live.iter().filter(|variable| computed.contains(variable) && variable.sort() != Sort::Bool);
    let numbers = numbers.take(MOST_COMPARED).map(|variable| variable.term()).collect_vec();
    let mut bounds = Vec::new();
    for number in &numbers {
        bounds.extend(orderings(number, &Term::number(0, number.sort())));
    }
    for [left, right] in numbers.iter().array_combinations() {
        if left.sort() == right.sort() {
            bounds.extend(orderings(left, right));
        }
    }
    bounds
}

/// The four inequalities between two numbers.
pub fn orderings(left: &Term, right: &Term) -> [Term; 4] {
    [left.at_most(right), right.at_most(left), left.below(right), right.below(left)]
}

/// Returns the conditions that the system's text suggests, and its *computed* variables: those that
/// are assigned something other than an input.
fn suggestions(system: &System, written: &[Term]) -> (Vec<Term>, FxHashSet<Variable>) {
    let written = written.iter().flat_map(Term::conjuncts).collect_vec();
    let mut stated = written.clone();
    let mut from_assignments = Vec::new();
    let mut copies = Vec::new();
    let mut computed = FxHashSet::default();
    for transition in &system.transitions {
        let mut stored_inputs = Vec::new();
        for (variable, value) in &transition.assignments {
            let target = variable.term();
            if let Some(input) = value.variable().filter(|source| transition.chosen.contains(source)) {
                stored_inputs.push((input, target));
                continue;
            }
            // The identity of a list is no number to compare.
            if value.sequence_terms().iter().any(Term::is_table) {
                continue;
            }
            computed.insert(*variable);
            // `i := n` suggests `i <= n` and `n <= i`.
            from_assignments.extend(match variable.sort() {
                Sort::Bool => [target.clone(), target.not()],
                _ => [target.at_most(value), value.at_most(&target)],
            });
            // `i := (i + 1) % 256` suggests `i < 256`.
            if let Kind::Apply(Operator::Modulo, operands) = value.kind() {
                from_assignments.push(target.below(&operands[1]));
            }
            // `last := x` suggests for `last` the bounds that are stated for `x`.
            copies.extend(value.variable().map(|source| (source, target)));
        }
        // `input > 0; x := input` suggests `x > 0`.
        stated.extend(transition.guard.with(&stored_inputs).conjuncts());
    }
    // The guard `i < n` suggests `i <= n`, which still holds when the loop ends.
    let comparisons = stated.iter().flat_map(Term::comparisons);
    let mut variants = comparisons.flat_map(|(_, left, right)| orderings(&left, &right)).collect_vec();
    variants.retain(|condition| condition.mentions(|variable| computed.contains(&variable)));

    let bounds = stated
        .iter()
        .unique()
        .filter_map(|condition| Some((condition.variables().into_iter().exactly_one().ok()?, condition)));
    let bounds = bounds.into_group_map();
    for (source, target) in copies.into_iter().unique() {
        let copied = bounds.get(&source).into_iter().flatten().take(MOST_COPIED);
        from_assignments.extend(copied.map(|bound| bound.with(&[(source, target.clone())])));
    }

    let all = stated.into_iter().chain(from_assignments).chain(variants);
    // One nonlinear candidate would make every query about its cut hard.
    let affordable = all.filter(|condition| !condition.has_products() || written.contains(condition));
    (affordable.unique().collect(), computed)
}

/// Adds to the known invariants the candidates that are inductive together.
///
/// A transition is checked with all the facts of its segment if `thorough`, and otherwise with a slice.
pub fn keep_inductive(
    encoding: &mut Encoding,
    knowledge: &mut Knowledge,
    solver: &mut Solver,
    candidates: Candidates,
    thorough: bool,
) {
    let stopwatch = Stopwatch::for_prover_query(solver);
    // Candidates are assumed by appending them to the invariants, after those that are already proved.
    let mut proved_counts = FxHashMap::default();
    let mut assumed = 0;
    for (cut, mut guesses) in candidates {
        let invariants = knowledge.invariants.entry(cut).or_default();
        proved_counts.insert(cut, invariants.len());
        guesses.retain(|guess| !invariants.contains(guess));
        assumed += guesses.len();
        invariants.extend(guesses);
    }
    let system = encoding.system.clone();
    let crossings = encoding.crossings();
    let source_cut = |position: usize| encoding.tree.cut[system.transitions[crossings[position]].from];
    let by_source_cut = (0..crossings.len()).into_group_map_by(|&position| source_cut(position));
    let mut pending: BTreeSet<usize> = (0..crossings.len()).collect();
    let mut surviving = assumed;
    while let Some(position) = pending.pop_first() {
        let number = crossings[position];
        let cut = system.transitions[number].to;
        let Some(&proved) = proved_counts.get(&cut) else { continue };
        let guesses = &knowledge.invariants[&cut][proved..];
        // Without this test the loop would never end after the deadline, when every answer is unknown.
        if guesses.is_empty() {
            continue;
        }
        let Some(survivors) = survivors(encoding, knowledge, solver, number, guesses, thorough) else { continue };
        surviving -= guesses.len() - survivors.len();
        let invariants = knowledge.invariants.get_mut(&cut).expect("the cut has candidates");
        invariants.truncate(proved);
        invariants.extend(survivors);
        // The transition may violate more candidates, and those after the cut may have relied on the dropped ones.
        pending.insert(position);
        pending.extend(by_source_cut.get(&cut).into_iter().flatten());
    }
    let query = format_args!("invariants among {assumed} candidates");
    stopwatch.log(solver, query, Some((format_args!("{surviving} inductive"), "Houdini")));
}

/// `None` if the transition is proved to establish all the guesses. Otherwise, strictly fewer guesses to try next.
fn survivors(
    encoding: &mut Encoding,
    knowledge: &Knowledge,
    solver: &mut Solver,
    transition: usize,
    guesses: &[Term],
    thorough: bool,
) -> Option<Vec<Term>> {
    let from = encoding.system.transitions[transition].from;
    let mut value_after = |variable| Some(encoding.value_after(transition, variable));
    let after: Vec<Term> = guesses.iter().map(|guess| guess.substitute(&mut value_after)).collect();
    let assumed = if after.iter().any(Term::has_sequences) { knowledge.assumed(encoding, from) } else { Vec::new() };
    let cut = encoding.tree.cut[from];
    let before = guesses.iter().map(|guess| assumed.first().map(|_| encoding.at(cut, guess))).collect_vec();
    let mut query = |broken: Term| {
        let violation = encoding.guard(transition).and(&broken);
        if thorough {
            knowledge.whole(encoding, from, &violation)
        } else {
            knowledge.slice(encoding, from, &violation, MOST_FACTS).formula
        }
    };
    // A model may have no real lists, and then cannot say which of the guesses about them is false. So each is asked alone.
    let plain = after.iter().filter(|guess| !guess.has_sequences()).cloned().collect_vec();
    if plain.len() < after.len() && solver.refutes_by_instances(&query(Term::all(plain).not())) {
        let mut holds = |before: &Option<Term>, after: &Term| {
            let whole = query(after.not());
            // Most guesses need no other fact about lists, and each such fact multiplies the instances.
            let is_needed =
                |fact: &Term| !fact.has_sequences() || !assumed.contains(fact) || before.as_ref() == Some(fact);
            let alone = Term::all(whole.conjuncts().into_iter().filter(is_needed));
            solver.refutes_by_instances(&alone) || (alone.size() < whole.size() && solver.refutes_by_instances(&whole))
        };
        let kept =
            izip!(guesses, &before, &after).filter(|(_, before, after)| !after.has_sequences() || holds(before, after));
        let kept = kept.map(|(guess, ..)| guess.clone());
        return Some(kept.collect_vec()).filter(|kept| kept.len() < guesses.len());
    }
    let is_asked = |guess: &Term| !guess.has_sequences();
    let query = query(Term::all(after.iter().filter(|guess| is_asked(guess)).cloned()).not());
    let holds: Vec<bool> = match solver.plausible_model(&query) {
        Outcome::Unsatisfiable if after.iter().all(is_asked) => return None,
        Outcome::Unsatisfiable => after.iter().map(is_asked).collect(),
        // A guess that is the constant `false` folds the others out of the query, so the model says nothing of them.
        _ if after.iter().any(Term::is_false) => after.iter().map(|guess| !guess.is_false()).collect(),
        Outcome::Model(model) => after.iter().map(|guess| !is_asked(guess) || model.satisfies(guess)).collect(),
        Outcome::Unknown => return Some(Vec::new()),
    };
    // If no guess can be singled out, all must go, or the same query would be asked for ever.
    if !holds.contains(&false) {
        return Some(Vec::new());
    }
    Some(guesses.iter().zip(holds).filter(|&(_, holds)| holds).map(|(guess, _)| guess.clone()).collect())
}
