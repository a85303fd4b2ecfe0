//! Lists the states of a guarded system one by one, breadth first.
//!
//! A state keeps just the variables that may still be read. Every state that is listed is reachable.
//!
//! A transition reads only a few of those variables, so its outcomes are worked out once for each combination of their
//! values. After that, taking it is one look-up, with no term evaluated and no call of the solver.

use super::system::{Location, Step, System, Transition};
use crate::engine::graph::Search;
use crate::engine::logic::{Sort, Term, Valuation, Value, Variable};
use crate::engine::solve::{Answer, Effort, Outcome, Solver};
use indexmap::IndexSet;
use itertools::{Itertools, iproduct};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::rc::Rc;

/// Values, by their numbers in [`Listing::values`].
type Row = SmallVec<[u32; 6]>;

/// When to give up.
#[derive(Clone, Copy)]
pub struct Budget {
    pub steps: usize,
    /// How often the outcomes of a transition may be worked out.
    pub evaluations: usize,
    /// A transition with more outcomes than these leaves the listing incomplete.
    pub outcomes: usize,
    /// In the units of [`Solver::work`].
    pub work: u64,
}

/// A transition with the values chosen for it, by their number in [`Listing::payloads`].
#[derive(Clone, Copy)]
pub struct Move {
    pub transition: usize,
    pub payload: usize,
}

/// The ways in which a transition can leave some variables, each with values to choose for that.
struct Outcomes {
    found: Vec<(Vec<Value>, Vec<Value>)>,
    is_complete: bool,
}

/// What one transition does to a row.
struct Effect {
    /// The positions that it reads.
    reads: Vec<usize>,
    written: Vec<Variable>,
    /// For each position of the next row, its index in the old row followed by the written values.
    sources: Vec<usize>,
    /// By the values that it reads: the written values, each with a payload.
    known: FxHashMap<Row, Rc<[(Row, usize)]>>,
}

type Payloads = Rc<[Vec<Value>]>;

pub struct Listing {
    system: Rc<System>,
    /// For each location, the variables that its states keep.
    live: Vec<Vec<Variable>>,
    budget: Budget,
    values: IndexSet<Value, FxBuildHasher>,
    pub payloads: IndexSet<Vec<Value>, FxBuildHasher>,
    states: Search<(Location, Row), Move>,
    effects: FxHashMap<usize, Effect>,
    /// For each guard with the state put in, all the payloads that meet it. `None` if they are many.
    payloads_by_guard: FxHashMap<(usize, Term), Option<Payloads>>,
    /// False once some outcome of a transition has been left out.
    pub has_every_outcome: bool,
    /// False once a payload has been left out, even if a listed one has the same outcome.
    pub has_every_payload: bool,
    /// Whether to give up as soon as an outcome is left out.
    needs_every_outcome: bool,
    pub steps: usize,
    evaluations: usize,
    work: u64,
}

impl Listing {
    /// `live` has the variables to keep at each location. See [`System::live_variables`].
    pub fn new(system: Rc<System>, live: Vec<Vec<Variable>>, budget: Budget) -> Listing {
        let mut values = IndexSet::default();
        let initial = live[System::START].iter().map(|variable| Value::initial(variable.sort()));
        let start = initial.map(|value| values.insert_full(value).0 as u32).collect();
        Listing {
            system,
            live,
            budget,
            values,
            payloads: IndexSet::default(),
            states: Search::new([(System::START, start)]),
            effects: FxHashMap::default(),
            payloads_by_guard: FxHashMap::default(),
            has_every_outcome: true,
            has_every_payload: true,
            needs_every_outcome: false,
            steps: 0,
            evaluations: 0,
            work: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.states.count()
    }

    pub fn location(&self, state: usize) -> Location {
        self.states.state(state).0
    }

    pub fn variables(&self, location: Location) -> &[Variable] {
        &self.live[location]
    }

    /// The values of [`Listing::variables`].
    pub fn values(&self, state: usize) -> impl Iterator<Item = &Value> {
        self.states.state(state).1.iter().map(|&number| &self.values[number as usize])
    }

    pub fn valuation(&self, state: usize) -> Valuation {
        let mut valuation = Valuation::default();
        for (&variable, value) in self.variables(self.location(state)).iter().zip(self.values(state)) {
            valuation.set(variable, value.clone());
        }
        valuation
    }

    /// A shortest run to the state.
    pub fn run_to(&self, state: usize) -> Vec<Step> {
        let step = |Move { transition, payload }| Step { transition, chosen: self.payloads[payload].clone() };
        self.states.path(state).into_iter().map(step).collect()
    }

    /// The first of some states at one location that meets the condition, for some values of its numbered variables.
    /// It fails with [`Answer::Unsatisfiable`] if none does.
    pub fn first_meeting(&self, states: &[usize], condition: &Term, solver: &mut Solver) -> Result<usize, Answer> {
        let (inputs, read): (Vec<_>, Vec<_>) =
            condition.variables().into_iter().partition(|variable| variable.position().is_some());
        let mut tried = FxHashSet::default();
        let mut failure = Answer::Unsatisfiable;
        for &state in states {
            let (location, row) = self.states.state(state);
            let relevant = self.live[*location].iter().zip(row).filter(|(variable, _)| read.contains(variable));
            if tried.insert(relevant.map(|(_, &value)| value).collect::<Row>()) {
                match solver.check(&self.valuation(state).apply_except(&inputs, condition)) {
                    Answer::Satisfiable => return Ok(state),
                    Answer::Unsatisfiable => {}
                    Answer::Unknown => failure = Answer::Unknown,
                }
            }
        }
        Err(failure)
    }

    /// Lists the states that follow the first one not yet expanded, and returns the moves to them. States are expanded
    /// in the order of their numbers. `None` if there is none left, or the budget is spent.
    pub fn expand(&mut self, is_wanted: impl Fn(Location) -> bool, solver: &mut Solver) -> Option<Moves> {
        let Budget { steps, evaluations, work, .. } = self.budget;
        if self.steps > steps || self.evaluations > evaluations || self.work > work {
            return None;
        }
        let (state, (location, row)) = self.states.pop()?;
        let system = self.system.clone();
        let mut moves = Vec::new();
        for &transition in system.outgoing(location) {
            let to = system.transitions[transition].to;
            if !is_wanted(to) {
                continue;
            }
            for (written, payload) in self.take(transition, state, solver)?.iter() {
                let value = |&source: &usize| row.get(source).copied().unwrap_or_else(|| written[source - row.len()]);
                let next = self.effects[&transition].sources.iter().map(value).collect();
                let step = Move { transition, payload: *payload };
                moves.push((step, self.states.push(step, (to, next))));
            }
        }
        self.steps += moves.len();
        Some(moves)
    }

    /// Expands every state, and returns the moves of each. `None` unless they are all the states that there are.
    pub fn finish(&mut self, is_wanted: impl Fn(Location) -> bool, solver: &mut Solver) -> Option<Vec<Moves>> {
        self.needs_every_outcome = true;
        let mut moves = Vec::new();
        while moves.len() < self.count() {
            moves.push(self.expand(&is_wanted, solver)?);
        }
        Some(moves)
    }

    /// The outcomes of a transition in a state. `None` if it is time to give up.
    fn take(&mut self, number: usize, state: usize, solver: &mut Solver) -> Option<Rc<[(Row, usize)]>> {
        let system = self.system.clone();
        let transition = &system.transitions[number];
        let effect = self.effects.entry(number).or_insert_with(|| Effect::new(transition, &self.live));
        let row = &self.states.state(state).1;
        let read: Row = effect.reads.iter().map(|&position| row[position]).collect();
        if let Some(known) = effect.known.get(&read) {
            return Some(known.clone());
        }
        let written = effect.written.clone();
        let earlier_work = solver.work();
        let mut values = self.valuation(state);
        let outcomes = self.outcomes_by_payload(number, &written, &mut values, solver).unwrap_or_else(|| {
            self.has_every_payload = false;
            outcomes(transition, &written, &values, self.budget.outcomes, solver)
        });
        self.has_every_outcome &= outcomes.is_complete;
        if self.needs_every_outcome && !outcomes.is_complete {
            return None;
        }
        self.evaluations += 1;
        self.work += solver.work() - earlier_work;
        let numbered = |(after, chosen): (Vec<Value>, Vec<Value>)| {
            let after = after.into_iter().map(|value| self.values.insert_full(value).0 as u32).collect();
            (after, self.payloads.insert_full(chosen).0)
        };
        let found: Rc<[_]> = outcomes.found.into_iter().map(numbered).collect();
        self.effects.get_mut(&number)?.known.insert(read, found.clone());
        (!solver.is_out_of_time()).then_some(found)
    }

    /// [`outcomes`] with no call of the solver, if the guard has been met before and allows few payloads. That is
    /// usual: once the state is put in, `i < 20 && 0 <= x && x <= 2` is the same for every `i`.
    fn outcomes_by_payload(
        &mut self,
        number: usize,
        variables: &[Variable],
        values: &mut Valuation,
        solver: &mut Solver,
    ) -> Option<Outcomes> {
        let transition = &self.system.transitions[number];
        let guard = values.apply_except(&transition.chosen, &transition.guard);
        let all = self.payloads_by_guard.entry((number, guard)).or_insert_with_key(|(_, guard)| {
            if allows_a_long_range(guard, &transition.chosen, self.budget.outcomes, solver) {
                return None;
            }
            let listed = outcomes(transition, &transition.chosen, values, self.budget.outcomes, solver);
            listed.is_complete.then(|| listed.found.into_iter().map(|(_, chosen)| chosen).collect())
        });
        let after = variables.iter().map(|variable| variable.term().with(&transition.assignments)).collect_vec();
        let mut found = Vec::new();
        for chosen in all.clone()?.iter() {
            transition.chosen.iter().zip(chosen).for_each(|(&slot, value)| values.set(slot, value.clone()));
            let outcome = after.iter().map(|term| values.evaluate(term).filter(|value| !value.is_huge()));
            found.push((outcome.collect::<Option<_>>()?, chosen.clone()));
        }
        found.sort();
        Some(Outcomes { found, is_complete: true })
    }
}

/// The moves of one state, each with the state that it leads to.
pub type Moves = Vec<(Move, usize)>;

impl Effect {
    fn new(transition: &Transition, live: &[Vec<Variable>]) -> Effect {
        let before = &live[transition.from];
        let kept = transition.assignments.iter().filter(|(variable, _)| live[transition.to].contains(variable));
        let (written, values): (Vec<Variable>, Vec<&Term>) = kept.map(|(variable, value)| (*variable, value)).unzip();
        let read: FxHashSet<Variable> =
            values.into_iter().chain([&transition.guard]).flat_map(Term::variables).collect();
        let sources: FxHashMap<Variable, usize> = before.iter().chain(&written).copied().zip(0..).collect();
        Effect {
            reads: before.iter().positions(|variable| read.contains(variable)).collect(),
            sources: live[transition.to].iter().map(|variable| sources[variable]).collect(),
            written,
            known: FxHashMap::default(),
        }
    }
}

/// Whether more than `most` payloads in a row meet the guard, as for `x > 0`. To evaluate them is much quicker than to
/// ask the solver for each.
fn allows_a_long_range(guard: &Term, slots: &[Variable], most: usize, solver: &mut Solver) -> bool {
    let numbers = slots.iter().filter(|slot| slot.sort() == Sort::Int).collect_vec();
    let Some(Outcome::Model(model)) = (!numbers.is_empty()).then(|| solver.model(guard, Effort::BRIEF)) else {
        return false;
    };
    iproduct!(numbers, [1, -1]).any(|(&slot, step)| {
        let mut moved = model.clone();
        (0..most).all(|_| {
            moved.evaluate(&slot.term().offset(step)).map(|next| moved.set(slot, next)).is_some()
                && moved.satisfies(guard)
        })
    })
}

fn outcomes(
    transition: &Transition,
    variables: &[Variable],
    values: &Valuation,
    most: usize,
    solver: &mut Solver,
) -> Outcomes {
    let symbolic = |term: &Term| values.apply_except(&transition.chosen, term);
    let mut untried = symbolic(&transition.guard);
    let mut found = Vec::new();
    if untried.is_false() {
        return Outcomes { found, is_complete: true };
    }
    let after = variables.iter().map(|variable| symbolic(&variable.term().with(&transition.assignments))).collect_vec();
    while found.len() <= most && !untried.is_false() {
        let model = match if untried.is_true() {
            Outcome::Model(Valuation::default())
        } else {
            solver.model(&untried, Effort::BRIEF)
        } {
            Outcome::Model(model) => model,
            Outcome::Unsatisfiable => {
                untried = Term::truth(false);
                break;
            }
            Outcome::Unknown => break,
        };
        let outcome = after.iter().map(|term| model.evaluate(term).filter(|value| !value.is_huge()));
        let Some(outcome) = outcome.collect::<Option<Vec<Value>>>() else { break };
        let is_same = after.iter().zip(&outcome).map(|(term, value)| term.equals(&Term::constant(value.clone())));
        untried = untried.and(&Term::all(is_same).not());
        found.push((outcome, transition.chosen.iter().map(|&slot| model.get(slot)).collect()));
    }
    found.sort();
    Outcomes { found, is_complete: untried.is_false() }
}
