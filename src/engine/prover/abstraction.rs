//! Symbolic execution that makes a guarded system of anything whose states hold terms.
//!
//! States that differ only in their values are one location, and the system's variables hold those values. The states
//! `C(0)`, `C(1)`, … of a counter are the location `C(r)`, with the transition `r := r + 1`. No value is forgotten, so
//! the system has exactly the original's runs, as far as it is explored.

use super::input_cases::input_cases;
use super::system::{Location, Step, System, Transition};
use crate::base::limits::SYMBOLIC_STATES;
use crate::engine::graph::Search;
use crate::engine::logic::{Sort, Term, Valuation, Variable};
use rustc_hash::FxHashMap;
use std::hash::Hash;

const MOST_WITH_CONSTANTS: usize = 1_000;

/// Something that holds terms.
pub trait HoldsTerms: Sized {
    /// The same with each term replaced, always in the same order.
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Self;

    fn terms(&self) -> Vec<Term> {
        let mut terms = Vec::new();
        self.map(&mut |term| {
            terms.push(term.clone());
            term.clone()
        });
        terms
    }
}

pub struct Move<State, Note> {
    /// Values that the move is free to choose.
    pub inputs: Vec<Variable>,
    pub guard: Term,
    /// Of variables that no state holds.
    pub assignments: Vec<(Variable, Term)>,
    pub note: Note,
    /// `None` for a move that is a fault in itself.
    pub target: Option<State>,
}

impl<State, Note> Move<State, Note> {
    pub fn new(inputs: &[Variable], guard: Term, note: Note, target: Option<State>) -> Self {
        Move { inputs: inputs.to_vec(), guard, assignments: Vec::new(), note, target }
    }
}

impl<State: HoldsTerms, Note: HoldsTerms> Move<State, Note> {
    /// One move for each case of an input, if it has few.
    fn by_cases(self) -> Vec<Self> {
        let Some(target) = &self.target else { return vec![self] };
        let Some((input, cases)) = input_cases(&self.inputs, &self.guard, [target]) else { return vec![self] };
        let case = |(condition, value): (Term, Term)| Move {
            inputs: self.inputs.clone(),
            guard: self.guard.and(&condition),
            assignments: self.assignments.clone(),
            note: self.note.map(&mut Term::clone),
            target: Some(target.map(&mut |term| term.with(&[(input, value.clone())]))),
        };
        cases.into_iter().map(case).collect()
    }
}

/// Whether a state that holds one term twice keeps it in one variable. That makes more locations,
/// and spares the prover from finding that the two are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equals {
    Apart,
    Shared,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Site<State> {
    Start,
    At(State),
    /// Each faulty move has an end of its own, so that the prover can be asked for it alone.
    Fault(usize),
}

pub struct Abstraction<State, Note> {
    sites: Vec<Site<State>>,
    pub transitions: Vec<Transition>,
    pub notes: Vec<Note>,
    /// Locations whose moves are not known.
    unexplored: Vec<Location>,
}

impl<State: HoldsTerms + Clone + Eq + Hash, Note: HoldsTerms> Abstraction<State, Note> {
    /// `moves` is asked first with no state, for how runs start. It may give up on a state.
    pub fn new(equals: Equals, mut moves: impl FnMut(Option<&State>) -> Option<Vec<Move<State, Note>>>) -> Self {
        // Where states hold only a few constants, keeping them leaves the prover much less to find.
        let exact = Self::explore(equals, true, &mut moves);
        if exact.is_whole() { exact } else { Self::explore(equals, false, &mut moves) }
    }

    fn explore(
        equals: Equals,
        keeps_constants: bool,
        moves: &mut impl FnMut(Option<&State>) -> Option<Vec<Move<State, Note>>>,
    ) -> Self {
        let most = if keeps_constants { MOST_WITH_CONSTANTS } else { SYMBOLIC_STATES };
        let mut search = Search::new([Site::Start]);
        let mut registers = FxHashMap::default();
        let mut transitions = Vec::new();
        let mut notes = Vec::new();
        let mut unexplored = Vec::new();
        while let Some((from, site)) = search.pop() {
            let found = match &site {
                Site::Fault(_) => continue,
                Site::Start => moves(None),
                Site::At(_) if from > most => None,
                Site::At(state) => moves(Some(state)),
            };
            unexplored.extend(found.is_none().then_some(from));
            if keeps_constants && found.is_none() {
                break;
            }
            let steps = found.into_iter().flatten().filter(|step| !step.guard.is_false());
            for step in steps.flat_map(|step| if keeps_constants { step.by_cases() } else { vec![step] }) {
                let numbered = |(position, input): (usize, &Variable)| Variable::numbered(position, input.sort());
                let chosen: Vec<Variable> = step.inputs.iter().enumerate().map(numbered).collect();
                let renaming: Vec<_> = step.inputs.into_iter().zip(chosen.iter().map(|slot| slot.term())).collect();
                let mut held = Vec::new();
                let target = step.target.map_or(Site::Fault(transitions.len()), |state| {
                    Site::At(state.map(&mut |value| match keeps_constants
                        && value.value().is_some_and(|constant| !constant.is_huge())
                    {
                        true => value.clone(),
                        false => hold(value, equals, &mut held, &mut registers),
                    }))
                });
                let changed = held.into_iter().filter(|(variable, value)| value.variable() != Some(*variable));
                let assignments = changed
                    .chain(step.assignments)
                    .map(|(variable, value)| (variable, value.with(&renaming)))
                    .collect();
                let to = search.push((), target);
                let guard = step.guard.with(&renaming);
                transitions.push(Transition { from, to, chosen, guard, assignments });
                notes.push(step.note.map(&mut |value| value.with(&renaming)));
            }
        }
        Abstraction { sites: search.into_states().collect(), transitions, notes, unexplored }
    }

    pub fn system(&self) -> System {
        System::new(self.sites.len(), self.transitions.clone())
    }

    pub fn is_whole(&self) -> bool {
        self.unexplored.is_empty()
    }

    pub fn is_explored(&self, location: Location) -> bool {
        self.unexplored.binary_search(&location).is_err()
    }

    /// Nearest the start first.
    pub fn states(&self) -> impl Iterator<Item = (Location, &State)> {
        (0..self.sites.len()).filter_map(|location| Some((location, self.state(location)?)))
    }

    pub fn state(&self, location: Location) -> Option<&State> {
        if let Site::At(state) = &self.sites[location] { Some(state) } else { None }
    }

    /// The ends of faulty moves, nearest the start first.
    pub fn faults(&self) -> impl Iterator<Item = Location> {
        (0..self.sites.len()).filter(|&location| matches!(self.sites[location], Site::Fault(_)))
    }

    /// The notes of a run and its last state, with their values filled in.
    pub fn replay(&self, system: &System, steps: &[Step]) -> Option<(Vec<Note>, Option<State>)> {
        let mut values = Valuation::default();
        let mut notes = Vec::new();
        let mut state = None;
        for step in steps {
            let transition = &self.transitions[step.transition];
            transition.chosen.iter().zip(&step.chosen).for_each(|(&slot, value)| values.set(slot, value.clone()));
            notes.push(self.notes[step.transition].map(&mut |value| values.apply(value)));
            system.take(step, &mut values)?;
            state = self.state(transition.to).or(state);
        }
        Some((notes, state.map(|state| state.map(&mut |value| values.apply(value)))))
    }
}

/// The variable that keeps a value at the next state.
fn hold(
    value: &Term,
    equals: Equals,
    held: &mut Vec<(Variable, Term)>,
    registers: &mut FxHashMap<(usize, Sort), Variable>,
) -> Term {
    if let Some((variable, _)) = held.iter().find(|(_, other)| equals == Equals::Shared && other == value) {
        return variable.term();
    }
    let variable = *registers.entry((held.len(), value.sort())).or_insert_with(|| Variable::fresh(value.sort()));
    held.push((variable, value.clone()));
    variable.term()
}
