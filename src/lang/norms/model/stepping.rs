//! A model's moves and norms, compiled, and the steps that they give from one state.

use super::{Cell, Condition, Model, Move, Packed, Update};
use crate::base::source::Span;
use crate::engine::logic::compiled::Compiled;
use crate::engine::logic::{Term, Variable};
use crate::syntax::fault::RaisedFault;
use std::ops::Range;

/// Why the steps from a state cannot be listed.
#[derive(Clone, Copy)]
pub enum StepError {
    Fault(RaisedFault),
    /// The expression at `span` gives a value that the cell cannot hold.
    Outside {
        cell: usize,
        value: i64,
        span: Span,
    },
    /// A number does not fit 64 bits.
    Overflow,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    pub target: Packed,
    pub owner: u8,
    pub by_move: u32,
    /// A bit for each norm that forbids it.
    pub breaks: u64,
    pub is_lawful: bool,
}

/// A compiled [`Condition`].
struct Test {
    holds: Compiled,
    faults: Vec<(Compiled, StepError)>,
}

struct CompiledUpdate {
    cell: usize,
    when: Compiled,
    ranges: Option<Vec<[Compiled; 2]>>,
    must_fit: Option<Span>,
}

struct CompiledMove {
    guard: Test,
    owners: Vec<(u8, Compiled)>,
    updates: Vec<CompiledUpdate>,
}

pub struct Stepper {
    cells: Vec<Cell>,
    /// Of the state after a step.
    constraint: Compiled,
    moves: Vec<CompiledMove>,
    laws: Vec<Vec<Test>>,
    norms: Vec<Vec<Test>>,
    /// Whether a fairness constraint can tell two moves apart.
    tells_moves_apart: bool,
}

/// Buffers that one thread reuses from state to state.
#[derive(Default)]
pub struct Scratch {
    /// The values of the cells before a step, and then after it.
    slots: Vec<i64>,
    /// Each cell that a move sets, and the part of `positions` that lists the values it may get.
    choices: Vec<(usize, Range<usize>)>,
    positions: Vec<usize>,
}

pub fn compiled(term: &Term) -> Option<Compiled> {
    Compiled::new(term, &Variable::position)
}

pub fn unpack(cells: &[Cell], state: Packed, slots: &mut Vec<i64>) {
    slots.clear();
    slots.extend(cells.iter().map(|cell| cell.value(state)));
}

impl Test {
    fn new(condition: &Condition) -> Option<Test> {
        let mut faults = Vec::new();
        for fault in condition.faults.iter().filter(|fault| !fault.when.is_false()) {
            faults.push((compiled(&fault.when)?, StepError::Fault(fault.kind.at(fault.span))));
        }
        Some(Test { holds: compiled(&condition.value)?, faults })
    }

    #[inline]
    fn holds(&self, slots: &[i64]) -> Result<bool, StepError> {
        for (when, fault) in &self.faults {
            if when.holds(slots).ok_or(StepError::Overflow)? {
                return Err(*fault);
            }
        }
        self.holds.holds(slots).ok_or(StepError::Overflow)
    }
}

impl CompiledUpdate {
    fn new(update: &Update) -> Option<CompiledUpdate> {
        let compile_range = |[low, high]: &[Term; 2]| Some([compiled(low)?, compiled(high)?]);
        let ranges = match &update.ranges {
            Some(ranges) => Some(ranges.iter().map(compile_range).collect::<Option<_>>()?),
            None => None,
        };
        Some(CompiledUpdate { cell: update.cell, when: compiled(&update.when)?, ranges, must_fit: update.must_fit })
    }
}

impl CompiledMove {
    fn new(source: &Move) -> Option<CompiledMove> {
        let owners = source.owners.iter().map(|(agent, owns)| Some((*agent as u8, compiled(owns)?)));
        Some(CompiledMove {
            guard: Test::new(&source.guard)?,
            owners: owners.collect::<Option<_>>()?,
            updates: source.updates.iter().map(CompiledUpdate::new).collect::<Option<_>>()?,
        })
    }
}

impl Stepper {
    /// `None` if some term has a real or a huge number, or is too large.
    pub fn new(model: &Model) -> Option<Stepper> {
        let for_each_agent = |conditions: &Vec<Condition>| conditions.iter().map(Test::new).collect::<Option<_>>();
        let slot_after_step = |variable: Variable| Some(variable.position()? + model.cells.len());
        Some(Stepper {
            cells: model.cells.clone(),
            constraint: Compiled::new(&model.constraint, &slot_after_step)?,
            moves: model.moves.iter().map(CompiledMove::new).collect::<Option<_>>()?,
            laws: model.laws.iter().map(for_each_agent).collect::<Option<_>>()?,
            norms: model.norms.iter().map(for_each_agent).collect::<Option<_>>()?,
            tells_moves_apart: !model.step_fairness.is_empty(),
        })
    }

    /// Fills `found` with the steps from a state, in order. Each step that is tried counts against
    /// the budget, and once that is zero, steps may be missing.
    pub fn steps(
        &self,
        state: Packed,
        scratch: &mut Scratch,
        budget: &mut usize,
        found: &mut Vec<Step>,
    ) -> Result<(), StepError> {
        found.clear();
        unpack(&self.cells, state, &mut scratch.slots);
        scratch.slots.extend_from_within(..);
        for (number, candidate) in self.moves.iter().enumerate() {
            if !candidate.guard.holds(&scratch.slots)? {
                continue;
            }
            // Having no owner is a fault of the guard, so here it can only mean that a test overflowed.
            let owner = candidate.owners.iter().find(|(_, owns)| owns.holds(&scratch.slots) == Some(true));
            let &(owner, _) = owner.ok_or(StepError::Overflow)?;
            self.list_choices(candidate, scratch)?;
            let step = Step { target: state, owner, by_move: number as u32, breaks: 0, is_lawful: true };
            self.combine(&scratch.choices, &scratch.positions, &mut scratch.slots, step, budget, found)?;
        }
        // Two moves of one agent to one state are one transition, which goes by the name of the first.
        found.sort_unstable();
        found.dedup_by_key(|step| (step.target, step.owner, self.tells_moves_apart.then_some(step.by_move)));
        Ok(())
    }

    /// Lists the values that a move can give each cell.
    fn list_choices(&self, chosen: &CompiledMove, scratch: &mut Scratch) -> Result<(), StepError> {
        let Scratch { slots, choices, positions } = scratch;
        choices.clear();
        positions.clear();
        // Of two updates to one cell, the later counts.
        for update in chosen.updates.iter().rev() {
            if !update.when.holds(slots).ok_or(StepError::Overflow)?
                || choices.iter().any(|(cell, _)| *cell == update.cell)
            {
                continue;
            }
            let values = &self.cells[update.cell].values;
            let first = positions.len();
            // `x := any`
            if update.ranges.is_none() {
                positions.extend(0..values.len());
            }
            for [low, high] in update.ranges.iter().flatten() {
                let low = low.value(slots).ok_or(StepError::Overflow)?;
                let high = high.value(slots).ok_or(StepError::Overflow)?;
                let start = values.partition_point(|&value| value < low);
                let end = values.partition_point(|&value| value <= high);
                for position in start..end {
                    // `any {y, z}` offers one value once, even if y and z are equal.
                    if low != high || !positions[first..].contains(&position) {
                        positions.push(position);
                    }
                }
                if let Some(span) = update.must_fit.filter(|_| positions.len() == first) {
                    return Err(StepError::Outside { cell: update.cell, value: low, span });
                }
            }
            choices.push((update.cell, first..positions.len()));
        }
        Ok(())
    }

    /// Adds a step for each combination of the choices that meets the constraint.
    fn combine(
        &self,
        choices: &[(usize, Range<usize>)],
        positions: &[usize],
        slots: &mut [i64],
        mut step: Step,
        budget: &mut usize,
        found: &mut Vec<Step>,
    ) -> Result<(), StepError> {
        if let Some(((number, listed), rest)) = choices.split_first() {
            let cell = &self.cells[*number];
            let slot_after_step = self.cells.len() + number;
            for &position in &positions[listed.clone()] {
                slots[slot_after_step] = cell.values[position];
                if *budget > 0 {
                    let chosen = Step { target: cell.with_position(step.target, position), ..step };
                    self.combine(rest, positions, slots, chosen, budget, found)?;
                }
            }
            slots[slot_after_step] = slots[*number];
            return Ok(());
        }
        *budget = budget.saturating_sub(1);
        if !self.constraint.holds(slots).ok_or(StepError::Overflow)? {
            return Ok(());
        }
        for law in &self.laws {
            step.is_lawful = step.is_lawful && !law[usize::from(step.owner)].holds(slots)?;
        }
        for (bit, norm) in self.norms.iter().enumerate().filter(|_| step.is_lawful) {
            step.breaks |= u64::from(norm[usize::from(step.owner)].holds(slots)?) << bit;
        }
        found.push(step);
        Ok(())
    }
}
