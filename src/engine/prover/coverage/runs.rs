//! A tree of concrete runs, grown by concolic execution (Godefroid, Klarlund and Sen, "DART: Directed
//! Automated Random Testing", 2005).
//!
//! To take a branch that its values rule out, a run is rewound by a few steps, and the solver chooses
//! the inputs of those steps again. Say a run chose `x = 0` and now meets the guard `x > 5`. Rewinding
//! makes `x` symbolic again, and the solver picks 6. The earlier steps stay concrete, so the query is small.
//!
//! Every step is evaluated on concrete values before it is kept, so each run in the tree is a real one.

use crate::engine::logic::{Term, Valuation, Value, Variable, witness};
use crate::engine::prover::system::{Location, Step, System, Transition};
use crate::engine::solve::{Outcome, Solver};
use itertools::Itertools;

/// A run, identified by the number of its last state.
pub type RunId = usize;

/// How many steps are rewound in each try.
const STEPS_REWOUND: [usize; 4] = [0, 2, 12, 64];

struct State {
    /// The run that is one step shorter, and the transition of that step. The initial state has none.
    arrival: Option<(RunId, usize)>,
    /// The inputs of that step.
    chosen: Vec<Value>,
    location: Location,
    /// The variables that the step read or wrote. The others are looked up in earlier states, so a
    /// step need not copy them all.
    values: Vec<(Variable, Value)>,
}

/// Runs of one system. They share their common prefixes.
pub struct Runs {
    pub system: System,
    states: Vec<State>,
}

impl Runs {
    /// The run with no step.
    pub const EMPTY: RunId = 0;

    pub fn new(system: System) -> Runs {
        Runs {
            system,
            states: vec![State { arrival: None, chosen: Vec::new(), location: System::START, values: Vec::new() }],
        }
    }

    /// Where the run ends.
    pub fn location(&self, run: RunId) -> Location {
        self.states[run].location
    }

    /// The run's steps, last first. Each is given as the run before it, and its transition.
    pub fn backwards(&self, run: RunId) -> impl Iterator<Item = (RunId, usize)> + use<'_> {
        std::iter::successors(self.states[run].arrival, |&(prefix, _)| self.states[prefix].arrival)
    }

    /// The steps of the first run that ends at the location.
    pub fn first_to(&self, location: Location) -> Option<Vec<Step>> {
        let run = self.states.iter().position(|state| state.location == location)?;
        let ends = [run].into_iter().chain(self.backwards(run).map(|(prefix, _)| prefix));
        let step = |((_, transition), end): (_, RunId)| Step { transition, chosen: self.states[end].chosen.clone() };
        let mut steps = self.backwards(run).zip(ends).map(step).collect_vec();
        steps.reverse();
        Some(steps)
    }

    /// The values of the variables at the end of the run.
    pub fn values(&self, run: RunId, variables: impl Iterator<Item = Variable>) -> Valuation {
        let mut values = Valuation::default();
        for variable in variables {
            let newest_first = [run].into_iter().chain(self.backwards(run).map(|(prefix, _)| prefix));
            let mut recorded = newest_first.flat_map(|state| &self.states[state].values);
            if let Some((_, value)) = recorded.find(|(known, _)| *known == variable) {
                values.set(variable, value.clone());
            }
        }
        values
    }

    /// Extends the run by steps whose inputs are given. `None` if a guard fails, or a number grows too long.
    pub fn take_all(&mut self, run: RunId, steps: &[Step]) -> Option<RunId> {
        steps.iter().try_fold(run, |run, step| self.take(run, step))
    }

    fn take(&mut self, run: RunId, step: &Step) -> Option<RunId> {
        let transition = &self.system.transitions[step.transition];
        let mut after = self.values(run, transition.reads());
        self.system.take(step, &mut after)?;
        let mut values = Vec::new();
        for (variable, value) in after.assigned().filter(|(variable, _)| !transition.chosen.contains(variable)) {
            if value.is_huge() {
                return None;
            }
            values.push((variable, value.clone()));
        }
        self.states.push(State {
            arrival: Some((run, step.transition)),
            chosen: step.chosen.clone(),
            location: transition.to,
            values,
        });
        Some(self.states.len() - 1)
    }

    /// Extends the run by one transition, with inputs that also satisfy `wanted`. It does not rewind.
    pub fn step(&mut self, run: RunId, number: usize, wanted: &Term, solver: &mut Solver) -> Option<RunId> {
        let transition = &self.system.transitions[number];
        let chosen = self.choose_inputs(run, transition, &transition.guard.and(wanted), solver)?;
        self.take(run, &Step { transition: number, chosen })
    }

    /// Extends the run along the path. If it must, it rewinds the last few steps and chooses their inputs again.
    pub fn steer(&mut self, run: RunId, path: &[usize], solver: &mut Solver) -> Option<RunId> {
        let most = STEPS_REWOUND[STEPS_REWOUND.len() - 1];
        let last_steps = self.backwards(run).take(most).collect_vec();
        // To rewind a step that has no input changes nothing, unless an earlier one has some.
        let has_inputs = |&(_, number): &(RunId, usize)| !self.system.transitions[number].chosen.is_empty();
        let useful = |count: usize| last_steps.iter().take(count).rposition(has_inputs).map_or(0, |last| last + 1);
        let mut counts = STEPS_REWOUND.map(useful).into_iter().dedup();
        counts.find_map(|count| {
            let rewound = &last_steps[..count];
            let start = rewound.last().map_or(run, |&(prefix, _)| prefix);
            let repeated = rewound.iter().rev().map(|&(_, number)| number);
            let whole_path = repeated.chain(path.iter().copied()).collect_vec();
            let composed = self.composed(start, &whole_path);
            let inputs = self.choose_inputs(start, &composed, &composed.guard, solver)?;
            let steps = self.system.steps(&whole_path, inputs.into_iter());
            self.take_all(start, &steps)
        })
    }

    /// A path from the end of the run, composed into one transition.
    pub fn composed(&self, run: RunId, path: &[usize]) -> Transition {
        Transition::along(self.location(run), path.iter().map(|&number| &self.system.transitions[number]))
    }

    /// Values for the transition's inputs that satisfy `guard` at the end of the run.
    fn choose_inputs(
        &self,
        run: RunId,
        transition: &Transition,
        guard: &Term,
        solver: &mut Solver,
    ) -> Option<Vec<Value>> {
        let on_inputs = self.values(run, transition.reads()).apply_except(&transition.chosen, guard);
        if on_inputs.is_false() {
            return None;
        }
        let model = witness::guessed_values(&on_inputs).or_else(|| match solver.any_model(&on_inputs) {
            Outcome::Model(model) => Some(model),
            _ => None,
        })?;
        Some(transition.chosen.iter().map(|&input| model.get(input)).collect())
    }
}
