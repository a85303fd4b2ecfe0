//! Simplifies a system by slicing (a cone-of-influence reduction) and by specialising locations to constants.
//!
//! Slicing drops each assignment whose value no later guard or atom can read. Specialisation is constant propagation
//! with a copy of a location for each set of constants: a loop with `i` from 0 to 3 becomes four copies with no `i`.
//! Neither changes which steps can be taken or which atoms hold, so every formula keeps its truth.

use super::{Observed, Position};
use crate::base::limits::SPECIALISED_LOCATIONS;
use crate::engine::graph::Search;
use crate::engine::logic::{Term, Value, Variable};
use crate::engine::prover::system::{System, Transition};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::time::Instant;

/// With the constants in its locations, a larger system is harder for the prover, unless that rids it of its loops.
const MOST_SPECIALISED_FOR_PROVER: usize = 300;
const MOST_SPECIALISED_WITHOUT_LOOPS: usize = 3_000;

fn initial(&variable: &Variable) -> (Variable, Term) {
    (variable, Term::constant(Value::initial(variable.sort())))
}

impl Observed {
    /// For each location, the variables that a later guard or atom depends on.
    pub(super) fn live(&self) -> Vec<BTreeSet<Variable>> {
        let observed = |position: &Option<Position>| {
            position.iter().flat_map(|position| &position.atoms).flat_map(Term::variables).collect()
        };
        let mut live: Vec<BTreeSet<Variable>> = self.positions.iter().map(observed).collect();
        let incoming = self
            .system
            .transitions
            .iter()
            .enumerate()
            .map(|(number, transition)| (transition.to, number))
            .into_group_map();
        let mut pending: BTreeSet<usize> = (0..self.system.transitions.len()).collect();
        while let Some(transition) = pending.pop_last().map(|number| &self.system.transitions[number]) {
            let assigned = |variable: Variable| transition.assignments.iter().find(|(target, _)| *target == variable);
            let sources = live[transition.to]
                .iter()
                .flat_map(|&variable| assigned(variable).map_or(vec![variable], |(_, value)| value.variables()));
            let read = sources
                .chain(transition.guard.variables())
                .filter(|variable| !transition.chosen.contains(variable))
                .collect_vec();
            let count_before = live[transition.from].len();
            live[transition.from].extend(read);
            if live[transition.from].len() > count_before {
                pending.extend(incoming.get(&transition.from).into_iter().flatten());
            }
        }
        live
    }

    /// Whether only the location decides what can happen next, and what holds.
    pub fn holds_no_values(&self) -> bool {
        let reads =
            |transition: &Transition| transition.guard.mentions(|variable| !transition.chosen.contains(&variable));
        !self.system.transitions.iter().any(reads)
            && self.positions.iter().flatten().flat_map(|position| &position.atoms).all(|atom| atom.value().is_some())
    }

    /// The first step also writes out the initial values, as the prover takes an unset variable to be unknown.
    pub fn sliced(&self) -> Observed {
        let live = self.live();
        let mut sliced = self.clone();
        let returns = self.system.transitions.iter().any(|transition| transition.to == System::START);
        let initial = live[System::START].iter().map(initial).collect_vec();
        for transition in &mut sliced.system.transitions {
            if transition.from == System::START && !returns {
                transition.guard = transition.guard.with(&initial);
                let assigned = transition.assignments.iter().map(|(variable, value)| (*variable, value.with(&initial)));
                transition.assignments =
                    assigned.chain(initial.iter().cloned()).unique_by(|(variable, _)| *variable).collect();
            }
            transition.assignments.retain(|(variable, _)| live[transition.to].contains(variable));
        }
        sliced
    }

    /// The form that is easiest to decide, and the original of each of its transitions.
    pub fn easiest(&self, deadline: Instant) -> (Observed, Vec<usize>) {
        let is_easier = |(specialised, _): &(Observed, Vec<usize>)| {
            let size = specialised.positions.len();
            specialised.holds_no_values()
                || size <= MOST_SPECIALISED_FOR_PROVER.max(2 * self.positions.len())
                || (size <= MOST_SPECIALISED_WITHOUT_LOOPS && !specialised.has_loop())
        };
        let sliced = self.sliced();
        sliced
            .specialised(deadline)
            .filter(is_easier)
            .unwrap_or_else(|| (sliced, (0..self.system.transitions.len()).collect()))
    }

    /// Standing still at the end does not count.
    fn has_loop(&self) -> bool {
        let mut rank = vec![0; self.positions.len()];
        self.system.order().into_iter().zip(0..).for_each(|(location, number)| rank[location] = number);
        self.system.transitions.iter().any(|transition| {
            rank[transition.to] < rank[transition.from]
                || (transition.to == transition.from && !transition.assignments.is_empty())
        })
    }

    /// A copy of each location for each set of constants that it is reached with, unless those are
    /// too many. Also gives the original of each transition.
    fn specialised(&self, deadline: Instant) -> Option<(Observed, Vec<usize>)> {
        let live = self.live();

        let mut search = Search::new([(System::START, live[System::START].iter().map(initial).collect_vec())]);
        let mut transitions = Vec::new();
        let mut originals = Vec::new();
        let mut positions = Vec::new();
        while let Some((from, (location, known))) = search.pop() {
            let is_huge = |(_, value): &(Variable, Term)| value.value().is_some_and(Value::is_huge);
            if from > SPECIALISED_LOCATIONS + self.positions.len()
                || known.iter().any(is_huge)
                || Instant::now() > deadline
            {
                return None;
            }
            let position = self.positions[location].as_ref();
            positions.push(position.map(|position| Position {
                atoms: position.atoms.iter().map(|atom| atom.with(&known)).collect(),
                ..*position
            }));
            for &number in self.system.outgoing(location) {
                let transition = &self.system.transitions[number];
                let Some(guard) = Some(transition.guard.with(&known)).filter(|guard| !guard.is_false()) else {
                    continue;
                };
                let values = transition.assignments.iter().map(|(variable, value)| (*variable, value.with(&known)));
                let (mut constants, assignments): (Vec<_>, Vec<_>) =
                    values.partition(|(_, value)| value.value().is_some());
                let is_kept = |variable: &Variable| {
                    live[transition.to].contains(variable)
                        && transition.assignments.iter().all(|(other, _)| other != variable)
                };
                constants.extend(known.iter().filter(|(variable, _)| is_kept(variable)).cloned());
                constants.sort_by_key(|(variable, _)| *variable);
                transitions.push(Transition {
                    from,
                    to: search.push((), (transition.to, constants)),
                    chosen: transition.chosen.clone(),
                    guard,
                    assignments,
                });
                originals.push(number);
            }
        }
        let halted = self.halted.clone();
        let written_invariants = self.written_invariants.clone();
        Some((
            Observed {
                system: System::new(positions.len(), transitions),
                positions,
                halted,
                written_invariants,
                ..*self
            },
            originals,
        ))
    }
}
