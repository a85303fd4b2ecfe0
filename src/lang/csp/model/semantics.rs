//! The structural operational semantics of CSP: how a process starts, and what it can do next.
//!
//! The rules are the usual ones (Roscoe, "The Theory and Practice of Concurrency", 1997), except that
//! parallel processes finish in one joint step, as in Hoare's book. Values may be symbolic, so each
//! step has a guard. `c?x -> if x > 0 then P else Q` over the integers offers two steps with the
//! input x: one to P guarded by `x > 0`, and one to Q guarded by its negation.

use super::composition::{Communication, Label, Offer, Outcome};
use super::state::{Closure, State};
use super::{Alphabet, Constant, Exchange, Form, Junction, NodeId, Prefix, Program, Values};
use crate::base::limits::deeper;
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::prover::abstraction::HoldsTerms;
use crate::syntax::elaborate::Elaborated;
use crate::syntax::fault::{FaultKind, RaisedFault};
use std::rc::Rc;

pub type Bindings = Vec<(Variable, Term)>;

/// The states that a process can start in, each with the condition for it. With constant values there is one.
pub type Cases = Vec<(Term, State)>;

impl Outcome for State {
    fn with(&self, input: Variable, value: &Term) -> State {
        self.map(&mut |term| term.with(&[(input, value.clone())]))
    }
}

/// A case for each fault that can happen first, then the cases of `rest` for when none does.
fn unless(faults: impl IntoIterator<Item = (Term, RaisedFault)>, rest: impl FnOnce() -> Cases) -> Cases {
    let mut cases = Vec::new();
    let mut no_fault_yet = Term::truth(true);
    for (when, fault) in faults.into_iter().filter(|(when, _)| !when.is_false()) {
        cases.extend(given(&no_fault_yet, || vec![(when.clone(), State::Broken(fault))]));
        no_fault_yet = no_fault_yet.and(&when.not());
    }
    cases.extend(given(&no_fault_yet, rest));
    cases
}

/// The cases restricted to a condition. They are not computed if it is false, which ends recursion.
fn given(condition: &Term, cases: impl FnOnce() -> Cases) -> Cases {
    if condition.is_false() {
        Vec::new()
    } else {
        cases().into_iter().map(|(when, state)| (condition.and(&when), state)).collect()
    }
}

fn faults<'a>(
    expression: &'a Elaborated<Term>,
    bindings: &'a Bindings,
) -> impl Iterator<Item = (Term, RaisedFault)> + 'a {
    expression.faults.iter().map(|fault| (fault.when.with(bindings), fault.kind.at(fault.span)))
}

/// Each value that may be taken from a set: the listed ones, and one symbolic input for all the others.
fn choices(values: &Values) -> Vec<(Option<Variable>, Term)> {
    let mut choices: Vec<_> = values.listed.iter().map(|value| (None, Term::integer(value.clone()))).collect();
    if values.is_infinite() {
        let input = Variable::fresh(Sort::Int);
        choices.push((Some(input), input.term()));
    }
    choices
}

impl Program {
    fn close(&self, node: NodeId, bindings: &Bindings) -> Closure {
        Closure { node, values: self.nodes[node].free.iter().map(|variable| variable.term().with(bindings)).collect() }
    }

    pub fn bindings(&self, closure: &Closure) -> Bindings {
        self.nodes[closure.node].free.iter().copied().zip(closure.values.iter().cloned()).collect()
    }

    pub fn start(&self, node: NodeId, bindings: &Bindings) -> Cases {
        match self.nodes[node].is_delayed || (self.keeps_calls && matches!(self.nodes[node].form, Form::Call { .. })) {
            true => vec![(Term::truth(true), State::At(self.close(node, bindings)))],
            false => self.unfold(node, bindings),
        }
    }

    /// Expands calls and conditions, down to the parts that wait for a step.
    fn unfold(&self, node: NodeId, bindings: &Bindings) -> Cases {
        let inner = |part: NodeId, bindings: &Bindings| deeper(|| self.start(part, bindings));
        let here = || vec![(Term::truth(true), State::At(self.close(node, bindings)))];
        let wrapped = |part: NodeId, wrap: &dyn Fn(State) -> State| {
            inner(part, bindings).into_iter().map(|(when, state)| (when, wrap(state))).collect()
        };
        match &self.nodes[node].form {
            Form::Constant(..) | Form::Joined(Junction::Internal, ..) => here(),
            Form::Prefixes(prefixes) => {
                unless(prefixes.iter().flat_map(|prefix| prefix_faults(prefix, bindings)), here)
            }
            Form::Head { body, .. } => inner(*body, bindings),
            Form::Call { head, bindings: arguments } => {
                let is_parameter = |variable: &Variable| arguments.iter().any(|(parameter, _)| parameter == variable);
                let passed = arguments.iter().map(|(parameter, argument)| (*parameter, argument.value.with(bindings)));
                // The body of a `mu` can still read the variables around it.
                let kept = bindings.iter().filter(|(variable, _)| !is_parameter(variable)).cloned();
                let argument_faults = arguments.iter().flat_map(|(_, value)| faults(value, bindings));
                unless(argument_faults, || inner(*head, &passed.chain(kept).collect()))
            }
            Form::If(condition, yes, no) => unless(faults(condition, bindings), || {
                let holds = condition.value.with(bindings);
                [given(&holds, || inner(*yes, bindings)), given(&holds.not(), || inner(*no, bindings))].concat()
            }),
            Form::Joined(Junction::Sequence, first, then) => {
                wrapped(*first, &|state| State::before(state, self.close(*then, bindings)))
            }
            Form::Joined(_, left, right) => {
                let lefts = inner(*left, bindings);
                let rights = inner(*right, bindings);
                let mut cases = Vec::new();
                for (left_condition, left) in &lefts {
                    for (right_condition, right) in &rights {
                        let both = State::pair(node, left.clone(), right.clone());
                        cases.push((left_condition.and(right_condition), both));
                    }
                }
                cases
            }
            Form::Hide(part, _) | Form::Rename(part, _) => wrapped(*part, &|state| self.under(node, state)),
        }
    }

    /// Hiding twice hides no more than once, which keeps recursion through it finite.
    fn under(&self, node: NodeId, inner: State) -> State {
        let is_hiding = matches!(self.nodes[node].form, Form::Hide(..));
        let is_repeat = is_hiding && matches!(inner, State::Under(nested, _) if nested == node);
        if is_repeat { inner } else { State::under(node, inner) }
    }

    pub fn offers(&self, state: &State) -> Vec<Offer<State>> {
        self.offers_from_leaves(state, &|leaf| match leaf {
            State::At(closure) => self.leaf_offers(leaf, closure),
            _ => Vec::new(),
        })
    }

    /// What the operators of a state make of the offers that `of_leaf` gives for the states below them.
    pub fn offers_from_leaves(
        &self,
        state: &State,
        of_leaf: &dyn Fn(&State) -> Vec<Offer<State>>,
    ) -> Vec<Offer<State>> {
        let inner = |part: &State| deeper(|| self.offers_from_leaves(part, of_leaf));
        match state {
            State::Before(first, then) => {
                let mut offers = Vec::new();
                for offer in inner(first) {
                    // In `P ; Q`, the end of P is a hidden step that starts Q.
                    if matches!(offer.label, Label::Finish) {
                        let handover = Offer { label: Label::Hidden, ..offer };
                        offers.extend(continued(&handover, self.start(then.node, &self.bindings(then))));
                    } else {
                        offers.push(Offer { target: State::before(offer.target, then.clone()), ..offer });
                    }
                }
                offers
            }
            State::Under(node, part) => {
                let offers = self.transform(*node, inner(part)).into_iter();
                offers.map(|offer| ended(Offer { target: self.under(*node, offer.target), ..offer })).collect()
            }
            State::Pair(node, sides) => {
                let join = |left: Option<&State>, right: Option<&State>| {
                    State::pair(*node, left.unwrap_or(&sides.0).clone(), right.unwrap_or(&sides.1).clone())
                };
                let [lefts, rights] = [&sides.0, &sides.1].map(inner);
                if self.is_parallel(*node) {
                    return self.combine(*node, [lefts, rights], join).into_iter().map(ended).collect();
                }
                let lefts = lefts.into_iter().map(|offer| in_choice(offer, &sides.0, |moved| join(Some(moved), None)));
                let rights =
                    rights.into_iter().map(|offer| in_choice(offer, &sides.1, |moved| join(None, Some(moved))));
                lefts.chain(rights).collect()
            }
            _ => of_leaf(state),
        }
    }

    fn leaf_offers(&self, state: &State, closure: &Closure) -> Vec<Offer<State>> {
        let node = &self.nodes[closure.node];
        let bindings = self.bindings(closure);
        let hidden = |target: State| Offer::plain(Label::Hidden, target);
        let hidden_steps_to = |cases: Cases| continued(&hidden(State::Finished), cases);
        match &node.form {
            Form::Constant(Constant::Skip, _) => vec![Offer::plain(Label::Finish, State::Finished)],
            Form::Constant(Constant::Run, _) => every_event(&node.alphabet, state),
            // Hoare's `CHAOS` can do anything, diverge, or refuse everything.
            Form::Constant(Constant::Chaos, _) => {
                let mut offers = every_event(&node.alphabet, state);
                offers.extend([hidden(state.clone()), hidden(State::Refusing(closure.node))]);
                offers
            }
            // `P |~| Q`, the only binary operator that is a leaf.
            Form::Joined(_, left, right) => {
                [left, right].into_iter().flat_map(|&side| hidden_steps_to(self.start(side, &bindings))).collect()
            }
            Form::Call { .. } if node.is_delayed => hidden_steps_to(self.unfold(closure.node, &bindings)),
            // A call that is kept offers what its body does.
            Form::Call { .. } => {
                let offers_of =
                    |body: State| if body.fault().is_some() { vec![hidden(body)] } else { self.offers(&body) };
                let guarded = |(when, body): (Term, State)| {
                    offers_of(body).into_iter().filter_map(move |offer| offer.when(&when))
                };
                self.unfold(closure.node, &bindings).into_iter().flat_map(guarded).collect()
            }
            Form::Prefixes(prefixes) => {
                prefixes.iter().flat_map(|prefix| self.prefix_offers(prefix, &bindings)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn prefix_offers(&self, prefix: &Prefix, bindings: &Bindings) -> Vec<Offer<State>> {
        let offers = |input, value, next: Cases| {
            let communication = Communication { channel: prefix.channel.clone(), value, range: prefix.values.clone() };
            continued(&event(communication, input, State::Finished), next)
        };
        let variable = match &prefix.exchange {
            Exchange::Bare => return offers(None, None, self.start(prefix.next, bindings)),
            Exchange::Output(output) => {
                return offers(None, Some(output.value.with(bindings)), self.start(prefix.next, bindings));
            }
            Exchange::Input(variable) => *variable,
        };
        let mut inputs = Vec::new();
        for (input, value) in choices(&prefix.values) {
            let bindings = [&[(variable, value.clone())], &bindings[..]].concat();
            let start_next = || self.start(prefix.next, &bindings);
            let next = match &prefix.assertion {
                None => start_next(),
                // `@[x > 0] c?x` takes only the values that satisfy the condition.
                Some((_, condition)) => {
                    unless(faults(condition, &bindings), || given(&condition.value.with(&bindings), start_next))
                }
            };
            inputs.extend(offers(input, Some(value), next));
        }
        inputs
    }
}

/// What an external choice makes of an offer of one side. `with_side` rebuilds the choice around that side.
fn in_choice(offer: Offer<State>, side: &State, with_side: impl Fn(&State) -> State) -> Offer<State> {
    match offer.label {
        // A hidden step leaves the choice open.
        Label::Hidden => Offer { target: with_side(&offer.target).without_repeat(), ..offer },
        // A side that can finish may settle the choice by itself, and finish afterwards.
        Label::Finish => Offer { label: Label::Hidden, ..offer.to(side.clone()) },
        Label::Event(_) => offer,
    }
}

/// An offer of each event in the alphabet, all with one target.
fn every_event(alphabet: &Alphabet, target: &State) -> Vec<Offer<State>> {
    let mut offers = Vec::new();
    for (channel, values) in &alphabet.0 {
        let range = Rc::new(values.clone());
        let with_values = choices(values).into_iter().map(|(input, value)| (input, Some(value)));
        for (input, value) in with_values.chain(values.has_bare.then_some((None, None))) {
            let communication = Communication { channel: channel.clone(), value, range: range.clone() };
            offers.push(event(communication, input, target.clone()));
        }
    }
    offers
}

/// The faults that happen as soon as a process reaches the prefix. Whether an input over infinitely
/// many values has one to take is left to the solver.
fn prefix_faults(prefix: &Prefix, bindings: &Bindings) -> Vec<(Term, RaisedFault)> {
    let mut found = Vec::new();
    match (&prefix.exchange, &prefix.assertion) {
        (Exchange::Input(variable), Some((span, condition))) if !prefix.values.is_infinite() => {
            let is_allowed = |(_, value)| condition.value.with(&[(*variable, value)]).with(bindings);
            let has_input = Term::any(choices(&prefix.values).into_iter().map(is_allowed));
            found.push((has_input.not(), FaultKind::NoInput.at(*span)));
        }
        (Exchange::Input(_), _) | (_, None) => {}
        (_, Some((span, condition))) => {
            found.extend(faults(condition, bindings));
            found.push((condition.value.with(bindings).not(), FaultKind::FalseAssertion.at(*span)));
        }
    }
    if let Exchange::Output(output) = &prefix.exchange {
        found.extend(faults(output, bindings));
        // Arithmetic that has none of those faults gives a number.
        let is_number = output.value.variable().is_none() && output.value.value().is_none();
        if !(is_number && prefix.values.has_integers) {
            let is_carried = prefix.values.admits(Some(&output.value.with(bindings)));
            found.push((is_carried.not(), FaultKind::OutsideChannel.at(prefix.span)));
        }
    }
    found
}

fn event(communication: Communication, input: Option<Variable>, target: State) -> Offer<State> {
    let guard = input.map_or(Term::truth(true), |input| communication.range.admits(Some(&input.term())));
    Offer { label: Label::Event(communication), inputs: input.into_iter().collect(), guard, target }
}

/// A copy of the offer for each case, with that case as its target.
fn continued(offer: &Offer<State>, cases: Cases) -> Vec<Offer<State>> {
    cases.into_iter().filter_map(|(when, state)| Some(offer.when(&when)?.to(state))).collect()
}

/// After termination no operator is left.
fn ended(offer: Offer<State>) -> Offer<State> {
    if matches!(offer.label, Label::Finish) { offer.to(State::Finished) } else { offer }
}
