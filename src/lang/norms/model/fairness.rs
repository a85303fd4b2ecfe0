//! Which steps of a model meet its fairness constraints about steps.

use super::Model;
use super::space::{Space, uncomputable};
use super::stepping::{compiled, unpack};
use crate::engine::logic::Term;
use crate::engine::logic::compiled::Compiled;
use crate::engine::temporal::Undecided;
use crate::engine::temporal::explicit::{EdgeFairness, Structure};

impl Model {
    /// The constraints take the bits from `first_bit` up. The structure's edges are the space's arcs and its halts.
    pub fn edge_fairness(
        &self,
        space: &Space,
        structure: &Structure,
        first_bit: usize,
    ) -> Result<EdgeFairness, Undecided> {
        let compile = |term: &Term| compiled(term).ok_or_else(uncomputable);
        let mut fairness = EdgeFairness::new(structure.edges.len());
        let mut tests = Vec::new();
        for (number, constraint) in self.step_fairness.iter().enumerate() {
            let bit = 1u64.unbounded_shl((first_bit + number) as u32);
            fairness.strong |= if constraint.request.is_some() { bit } else { 0 };
            tests.push((bit, constraint.request.as_ref().map(compile).transpose()?, compile(&constraint.response)?));
        }
        let mut slots = Vec::new();
        for (state, &packed) in space.states.iter().enumerate() {
            unpack(&self.cells, packed, &mut slots);
            for (edge, arc) in structure.leaving(state).zip(space.leaving(state)) {
                slots.truncate(self.cells.len());
                slots.extend(self.cells.iter().map(|cell| cell.value(space.states[arc.to as usize])));
                slots.extend([i64::from(arc.by_move), self.agent_values[usize::from(arc.owner)]]);
                let holds = |test: &Compiled| test.holds(&slots).ok_or_else(uncomputable);
                for (bit, request, response) in &tests {
                    fairness.unmet[edge] |= if holds(response)? { 0 } else { *bit };
                    fairness.requested[edge] |= if request.as_ref().map_or(Ok(false), holds)? { *bit } else { 0 };
                }
            }
        }
        Ok(fairness)
    }
}
