//! Answers a question about a process for all its values at once.
//!
//! The process is executed symbolically into a guarded system: states that differ only in their
//! values are one location, and the system's variables hold those values. `C(n) = (up -> C(n + 1))`
//! becomes one location with the transition `n := n + 1`. The system has exactly the runs of the
//! process, so faults, deadlock and divergence are the prover's usual questions about it. If a
//! location was left unexplored, a run that is found is still real, but nothing is proved.

use super::comparison::{Comparer, NormalState};
use super::{Answer, Failure, Problem, Question};
use crate::base::limits::STATE_PARTS;
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::prover::abstraction::{Abstraction, Equals, HoldsTerms, Move};
use crate::engine::prover::system::Location;
use crate::engine::prover::{Alternative, Patience, Prover, Reach, Witness};
use crate::engine::solve::Solver;
use crate::lang::csp::model::composition::{Label, Offer};
use crate::lang::csp::model::remainders::Moduli;
use crate::lang::csp::model::state::State;
use crate::lang::csp::model::{Claim, Exchange, Form, Model, NodeId, Program};
use crate::syntax::fault::{FaultKind, RaisedFault};
use itertools::Itertools;

/// The state of the process, and that of its specification if it has one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub process: State,
    pub specification: NormalState,
}

/// What a transition of the guarded system means for a counterexample.
pub enum Note {
    Step(Label),
    /// An event that the specification cannot do.
    Does(Label),
    /// Events of the specification, each with the condition that the process refuses it.
    Refuses(Vec<(Label, Term)>),
}

impl HoldsTerms for Configuration {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Configuration {
        Configuration { process: self.process.map(change), specification: self.specification.map(change) }
    }
}

impl HoldsTerms for Note {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Note {
        match self {
            Note::Step(label) => Note::Step(label.map(change)),
            Note::Does(label) => Note::Does(label.map(change)),
            Note::Refuses(events) => {
                Note::Refuses(events.iter().map(|(label, when)| (label.map(change), change(when))).collect())
            }
        }
    }
}

impl Program {
    /// What a symbolic state offers; with no state, the ways to start, as hidden steps.
    /// `None` for a state that has grown too large.
    pub fn open_offers(&self, process: NodeId, state: Option<&State>) -> Option<Vec<Offer<State>>> {
        let start = |(guard, target)| Offer { guard, ..Offer::plain(Label::Hidden, target) };
        match state {
            None => Some(self.start(process, &Vec::new()).into_iter().map(start).collect()),
            Some(state) => (state.parts().count() <= STATE_PARTS / 4).then(|| self.offers(state)),
        }
    }

    /// The guarded system of a process with no specification.
    pub(super) fn abstraction(&self, process: NodeId) -> Abstraction<Configuration, Note> {
        let step = |offer: Offer<State>| {
            let target = Configuration { process: offer.target, specification: NormalState::default() };
            Move::new(&offer.inputs, offer.guard, Note::Step(offer.label), Some(target))
        };
        Abstraction::new(Equals::Apart, |source: Option<&Configuration>| {
            let offers = self.open_offers(process, source.map(|source| &source.process))?;
            Some(offers.into_iter().map(step).collect())
        })
    }
}

pub(super) fn answer(program: &Program, question: &Question, solver: &mut Solver) -> Answer {
    match question.claim {
        None => deadlock_freedom(program, question.process, Model::Divergences, true, solver),
        Some(Claim::DeadlockFree(model)) => deadlock_freedom(program, question.process, model, false, solver),
        Some(Claim::DivergenceFree) => analyse(program, &program.abstraction(question.process), solver, |analysis| {
            analysis.data_fault().or_else(|| analysis.divergence(Model::Divergences))
        }),
        Some(claim @ (Claim::Refines(model) | Claim::Deterministic(model))) => {
            compare(program, question, claim, model, solver)
        }
    }
}

fn deadlock_freedom(program: &Program, process: NodeId, model: Model, may_stop: bool, solver: &mut Solver) -> Answer {
    let mut stop = None;
    let answer = analyse(program, &program.abstraction(process), solver, |analysis| {
        let failure = analysis
            .data_fault()
            .or_else(|| analysis.stuck(Problem::Deadlock, |is_at_rest| !(may_stop && is_at_rest)))
            .or_else(|| analysis.divergence(model));
        if failure.is_none() && may_stop && analysis.is_conclusive {
            stop = analysis.stuck(Problem::Stop, |is_at_rest| is_at_rest);
            // Stopping is only a warning, so the proof stands even if the solver cannot tell.
            analysis.is_conclusive = true;
        }
        failure
    });
    if let Answer::Holds { states, .. } = answer { Answer::Holds { states, stop } } else { answer }
}

/// Checks refinement or determinism, once each process alone is checked for faults in its data.
fn compare(program: &Program, question: &Question, claim: Claim, model: Model, solver: &mut Solver) -> Answer {
    let mut undecided = None;
    for process in question.processes() {
        match analyse(program, &program.abstraction(process), solver, |analysis| analysis.data_fault()) {
            Answer::Holds { .. } => {}
            failed @ Answer::Fails(_) => return failed,
            other => undecided = Some(other),
        }
    }
    let mut comparer = Comparer { program, question, claim, moduli: Moduli::new(program), solver };
    let product = Abstraction::new(Equals::Shared, |source| comparer.moves(source));
    let answer =
        analyse(program, &product, solver, |analysis| analysis.difference().or_else(|| analysis.divergence(model)));
    match (answer, undecided) {
        (Answer::Holds { .. }, Some(undecided)) => undecided,
        (answer, _) => answer,
    }
}

struct Analysis<'a> {
    program: &'a Program,
    abstraction: &'a Abstraction<Configuration, Note>,
    prover: Prover<'a>,
    /// Whether the prover has settled every query so far.
    is_conclusive: bool,
}

fn analyse(
    program: &Program,
    abstraction: &Abstraction<Configuration, Note>,
    solver: &mut Solver,
    search: impl FnOnce(&mut Analysis) -> Option<Failure>,
) -> Answer {
    let prover = Prover::new(solver, || abstraction.system(), Vec::new());
    let mut analysis = Analysis { program, abstraction, prover, is_conclusive: true };
    match search(&mut analysis) {
        Some(failure) => Answer::Fails(failure),
        None if !abstraction.is_whole() => Answer::Grows,
        None if !analysis.is_conclusive => Answer::Unsolved,
        None => Answer::Holds { states: abstraction.states().count(), stop: None },
    }
}

impl<'a> Analysis<'a> {
    /// Nearest the start first.
    fn states(&self) -> impl Iterator<Item = (Location, &'a State)> + use<'a> {
        self.abstraction.states().map(|(location, configuration)| (location, &configuration.process))
    }

    /// The failure that a run shows, if the prover found one. With no problem given, the run's last move names it.
    fn failure(&mut self, reach: Reach, mut problem: Option<Problem>) -> Option<Failure> {
        self.is_conclusive &= !matches!(reach, Reach::Unknown);
        let Reach::Run(Witness { steps, .. }) = reach else { return None };
        let (notes, end) = self.abstraction.replay(&self.prover.system, &steps)?;
        let mut trace = Vec::new();
        for note in &notes {
            match note {
                Note::Step(label) => trace.extend(self.program.label_text(label)),
                Note::Does(label) => problem = self.program.label_text(label).map(Problem::Does),
                Note::Refuses(events) => {
                    let refused = events.iter().filter(|(_, when)| when.is_true());
                    let names = refused.filter_map(|(label, _)| self.program.label_text(label));
                    problem = Some(Problem::Refuses(names.unique().collect()));
                }
            }
        }
        let components = end.into_iter().map(|configuration| configuration.process).collect();
        Some(Failure { trace, components, problem: problem?, is_shortest: false })
    }

    fn data_fault(&mut self) -> Option<Failure> {
        self.states().find_map(|(location, state)| {
            if let Some(fault) = state.fault() {
                let reach = self.prover.reach_any([location].into_iter());
                return self.failure(reach, Some(Problem::Broken(fault)));
            }
            self.asserted_inputs(state).into_iter().find_map(|(fault, input)| {
                let reach = self.prover.stuck(location, &Term::truth(true), &[input], Patience::Full);
                self.failure(reach, Some(Problem::Broken(fault)))
            })
        })
    }

    /// A run to an event or a refusal that the specification lacks.
    fn difference(&mut self) -> Option<Failure> {
        let reach = self.prover.reach_any(self.abstraction.faults());
        self.failure(reach, None)
    }

    /// Each input such as `@[x < n] c?x` from an infinite set, and the fault if no value fits.
    fn asserted_inputs(&self, state: &State) -> Vec<(RaisedFault, Alternative)> {
        let slot = Variable::numbered(0, Sort::Int);
        let mut inputs = Vec::new();
        for leaf in state.leaves() {
            let Form::Prefixes(prefixes) = &self.program.nodes[leaf.node].form else { continue };
            for prefix in prefixes.iter().filter(|prefix| prefix.values.is_infinite()) {
                let (Exchange::Input(variable), Some((span, assertion))) = (&prefix.exchange, &prefix.assertion) else {
                    continue;
                };
                let bindings = [vec![(*variable, slot.term())], self.program.bindings(leaf)].concat();
                let condition = prefix.values.admits(Some(&slot.term())).and(&assertion.value.with(&bindings));
                let fault = FaultKind::NoInput.at(*span);
                inputs.push((fault, Alternative { chosen: vec![slot], condition }));
            }
        }
        inputs
    }

    /// A run to a state with no step. `counts` is told whether a state is at rest, and says whether to look at it.
    fn stuck(&mut self, problem: Problem, counts: impl Fn(bool) -> bool) -> Option<Failure> {
        for (location, state) in self.states() {
            let is_running = !matches!(state, State::Finished | State::Broken(_));
            if !(is_running && self.abstraction.is_explored(location) && counts(self.program.is_at_rest(state))) {
                continue;
            }
            let alternatives = Alternative::all_from(&self.prover.system, location);
            let reach = self.prover.stuck(location, &Term::truth(true), &alternatives, Patience::Full);
            if let Some(failure) = self.failure(reach, Some(problem.clone())) {
                return Some(failure);
            }
        }
        None
    }

    /// A run to an endless series of hidden steps, if the model can observe that.
    fn divergence(&mut self, model: Model) -> Option<Failure> {
        if model != Model::Divergences {
            return None;
        }
        let notes = &self.abstraction.notes;
        let reach = self.prover.stays_among(|number| matches!(notes[number], Note::Step(Label::Hidden)));
        self.failure(reach, Some(Problem::Divergence))
    }
}
