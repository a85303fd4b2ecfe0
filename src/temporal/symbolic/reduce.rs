//! Rids a system of the values that cannot matter, and of those that are known.

use super::{Observed, Position};
use crate::explore::Search;
use crate::limits::SPECIALISED_LOCATIONS;
use crate::logic::{Term, Value, Variable};
use crate::model::system::{System, Transition};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::time::Instant;

impl Observed {
    /// For each location, the variables that a later guard or atom depends on.
    fn live(&self) -> Vec<BTreeSet<Variable>> {
        let observed = |position: &Option<Position>| {
            position.iter().flat_map(|own| &own.atoms).flat_map(Term::variables).collect()
        };
        let mut live: Vec<BTreeSet<Variable>> = self.positions.iter().map(observed).collect();
        let incoming =
            self.system.transitions.iter().enumerate().map(|(number, own)| (own.to, number)).into_group_map();
        let mut pending: BTreeSet<usize> = (0..self.system.transitions.len()).collect();
        while let Some(transition) = pending.pop_last().map(|number| &self.system.transitions[number]) {
            let assigned = |variable: Variable| transition.assignments.iter().find(|(target, _)| *target == variable);
            let sources = live[transition.to]
                .iter()
                .flat_map(|&own| assigned(own).map_or(vec![own], |(_, value)| value.variables()));
            let read = sources
                .chain(transition.guard.variables())
                .filter(|own| !transition.chosen.contains(own))
                .collect_vec();
            if read.into_iter().filter(|&variable| live[transition.from].insert(variable)).count() > 0 {
                pending.extend(incoming.get(&transition.from).into_iter().flatten());
            }
        }
        live
    }

    /// Whether only the location decides what can happen next, and what holds.
    pub(super) fn holds_no_values(&self) -> bool {
        let reads = |own: &Transition| own.guard.mentions(|variable| !own.chosen.contains(&variable));
        !self.system.transitions.iter().any(reads)
            && self.positions.iter().flatten().flat_map(|own| &own.atoms).all(|atom| atom.value().is_some())
    }

    pub fn sliced(&self) -> Observed {
        let (live, mut sliced) = (self.live(), self.clone());
        for transition in &mut sliced.system.transitions {
            transition.assignments.retain(|(variable, _)| live[transition.to].contains(variable));
        }
        sliced
    }

    /// A copy of each location for each set of constants that it is reached with, unless those are
    /// too many. Also gives the original of each transition.
    pub(super) fn specialised(&self, deadline: Instant) -> Option<(Observed, Vec<usize>)> {
        let live = self.live();
        let zero = |&variable: &Variable| (variable, Term::constant(Value::initial(variable.sort())));
        let mut search = Search::new([(System::START, live[System::START].iter().map(zero).collect_vec())]);
        let (mut transitions, mut originals, mut positions) = (Vec::new(), Vec::new(), Vec::new());
        while let Some((from, (location, known))) = search.pop() {
            let is_huge = |(_, value): &(Variable, Term)| matches!(value.value(), Some(Value::Int(number)) if number.bits() > 4_096);
            if from > SPECIALISED_LOCATIONS + self.positions.len()
                || known.iter().any(is_huge)
                || Instant::now() > deadline
            {
                return None;
            }
            let position = self.positions[location].as_ref();
            positions.push(
                position
                    .map(|own| Position { atoms: own.atoms.iter().map(|atom| atom.with(&known)).collect(), ..*own }),
            );
            for &number in self.system.outgoing(location) {
                let own = &self.system.transitions[number];
                let Some(guard) = Some(own.guard.with(&known)).filter(|guard| !guard.is_false()) else { continue };
                let values = own.assignments.iter().map(|(variable, value)| (*variable, value.with(&known)));
                let (mut constants, assignments): (Vec<_>, Vec<_>) =
                    values.partition(|(_, value)| value.value().is_some());
                let is_kept = |variable: &Variable| {
                    live[own.to].contains(variable) && own.assignments.iter().all(|(other, _)| other != variable)
                };
                constants.extend(known.iter().filter(|(variable, _)| is_kept(variable)).cloned());
                constants.sort_by_key(|(variable, _)| *variable);
                transitions.push(Transition {
                    from,
                    to: search.push((), (own.to, constants)),
                    chosen: own.chosen.clone(),
                    guard,
                    assignments,
                });
                originals.push(number);
            }
        }
        let (halted, written_invariants) = (self.halted.clone(), self.written_invariants.clone());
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
