//! How the parallel operators, hiding and renaming combine what their operands offer.
//! The rules do not look at where an offer leads, so they serve whole networks as well as states.

use super::alphabets::{PIPE_IN, PIPE_OUT};
use super::events::{constant, dotted};
use super::{Event, Form, Junction, NodeId, Program, Renaming, Values};
use crate::engine::logic::{Term, Variable};
use crate::engine::prover::abstraction::HoldsTerms;
use crate::engine::solve::Solver;
use itertools::Itertools;
use num_bigint::BigInt;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Communication {
    pub channel: Rc<str>,
    pub value: Option<Term>,
    /// What the value is known to be among.
    pub range: Rc<Values>,
}

impl Communication {
    /// The value, if there is one and it is not a constant.
    pub fn symbolic_value(&self) -> Option<&Term> {
        self.value.as_ref().filter(|value| value.value().is_none())
    }
}

#[derive(Clone, Debug)]
pub enum Label {
    Hidden,
    Finish,
    Event(Communication),
}

impl HoldsTerms for Label {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Label {
        match self {
            Label::Event(event) => {
                Label::Event(Communication { value: event.value.as_ref().map(change), ..event.clone() })
            }
            other => other.clone(),
        }
    }
}

/// A step that a process can take, for any values of the inputs that satisfy the guard.
#[derive(Clone)]
pub struct Offer<Target> {
    pub label: Label,
    /// The variables that stand for symbolic inputs.
    pub inputs: Vec<Variable>,
    pub guard: Term,
    pub target: Target,
}

/// The target of an offer.
pub trait Outcome: Clone {
    /// The same with a value put in for an input.
    fn with(&self, input: Variable, value: &Term) -> Self;
}

impl<Target: Outcome> Offer<Target> {
    pub fn plain(label: Label, target: Target) -> Self {
        Offer { label, inputs: Vec::new(), guard: Term::truth(true), target }
    }

    /// The offer with a stronger guard, unless that is plainly false.
    pub fn when(&self, condition: &Term) -> Option<Self> {
        let guard = Some(self.guard.and(condition)).filter(|guard| !guard.is_false())?;
        Some(Offer { guard, ..self.clone() })
    }

    pub fn to(self, target: Target) -> Self {
        Offer { target, ..self }
    }

    fn labelled(self, label: Label) -> Self {
        Offer { label, ..self }
    }

    pub fn communication(&self) -> Option<&Communication> {
        if let Label::Event(communication) = &self.label { Some(communication) } else { None }
    }

    pub fn value(&self) -> Option<&Term> {
        self.communication()?.value.as_ref()
    }

    pub fn is_on(&self, channel: &str) -> bool {
        self.communication().is_some_and(|event| &*event.channel == channel)
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.label, Label::Hidden)
    }

    /// The condition that one of the offers can be taken, for some values of its inputs.
    pub fn any_is_open(offers: &[Self], solver: &mut Solver) -> Term {
        Term::any(offers.iter().map(|offer| solver.eliminate(&offer.inputs, &offer.guard)))
    }

    pub fn can_finish(offers: &[Self]) -> Term {
        Term::any(offers.iter().filter(|offer| matches!(offer.label, Label::Finish)).map(|offer| offer.guard.clone()))
    }

    /// The condition that no hidden step can be taken.
    pub fn is_stable(offers: &[Self], solver: &mut Solver) -> Term {
        let hidden = offers.iter().filter(|offer| offer.is_hidden()).cloned().collect_vec();
        Self::any_is_open(&hidden, solver).not()
    }

    /// The offer restricted to this label, if it can have it.
    pub fn matching(&self, label: &Label) -> Option<Self> {
        match (&self.label, label) {
            (Label::Event(offered), Label::Event(wanted)) if offered.channel == wanted.channel => {
                self.carrying(wanted.value.as_ref())
            }
            (Label::Hidden, Label::Hidden) | (Label::Finish, Label::Finish) => Some(self.clone()),
            _ => None,
        }
    }

    fn symbolic_input(&self) -> Option<Variable> {
        self.value()?.variable().filter(|variable| self.inputs.contains(variable))
    }

    /// The offer for just this value, if it can carry it.
    pub fn carrying(&self, value: Option<&Term>) -> Option<Self> {
        let offered = self.communication()?;
        let (Some(value), Some(input)) = (value, self.symbolic_input()) else {
            return self.when(&match (&offered.value, value) {
                (Some(offered), Some(wanted)) => offered.equals(wanted),
                (offered, wanted) => Term::truth(offered.is_none() && wanted.is_none()),
            });
        };
        // An input takes the value, and so is no longer symbolic.
        let guard = Some(self.guard.with(&[(input, value.clone())])).filter(|guard| !guard.is_false())?;
        let label = Label::Event(Communication { value: Some(value.clone()), ..offered.clone() });
        let inputs = self.inputs.iter().copied().filter(|&other| other != input).collect();
        Some(Offer { label, inputs, guard, target: self.target.with(input, value) })
    }
}

/// Both sides in one step, which has the left side's label. An input takes the other side's value.
fn synchronise<Target: Outcome>(
    left: &Offer<Target>,
    right: &Offer<Target>,
    join: &impl Join<Target>,
) -> Option<Offer<Target>> {
    let (left, right) = match (left.communication(), right.communication()) {
        (Some(_), Some(_)) if left.symbolic_input().is_some() => (left.carrying(right.value())?, right.clone()),
        (Some(_), Some(_)) => (left.clone(), right.carrying(left.value())?),
        _ => (left.clone(), right.clone()),
    };
    let target = join(Some(&left.target), Some(&right.target));
    Offer { inputs: [&left.inputs[..], &right.inputs].concat(), target, ..left }.when(&right.guard)
}

/// Makes the target of a pair from those of the sides that moved.
pub trait Join<Target>: Fn(Option<&Target>, Option<&Target>) -> Target {}
impl<Target, Function: Fn(Option<&Target>, Option<&Target>) -> Target> Join<Target> for Function {}

impl Renaming {
    /// The values of the channel that have an equation of their own.
    pub fn singled_out<'a>(&'a self, channel: &'a str) -> impl Iterator<Item = &'a BigInt> {
        let equations = if let Renaming::Function(_, equations) = self { &equations[..] } else { &[] };
        let sources = equations.iter().map(|(_, from, _)| from);
        sources.filter(move |from| *from.channel == *channel).filter_map(|from| from.value.as_ref())
    }
}

impl Program {
    /// The offers of the parallel operator at a node.
    pub fn combine<Target: Outcome>(
        &self,
        node: NodeId,
        sides: [Vec<Offer<Target>>; 2],
        join: impl Join<Target>,
    ) -> Vec<Offer<Target>> {
        let Form::Joined(junction, left, right) = self.nodes[node].form else {
            unreachable!("only operators have two sides")
        };
        let partners = [right, left];
        let mut offers = Vec::new();
        let mut shared = [Vec::new(), Vec::new()];
        for (side, side_offers) in sides.into_iter().enumerate() {
            for offer in side_offers {
                // With a symbolic value, an offer can be shared for some values and not for others.
                let (key, is_shared) = self.synchronisation(junction, side, partners[side], &offer.label);
                if !is_shared.is_true()
                    && let Some(alone) = offer.when(&is_shared.not())
                {
                    let moved = Some(&alone.target);
                    let target = if side == 0 { join(moved, None) } else { join(None, moved) };
                    offers.push(alone.to(target));
                }
                if !is_shared.is_false() {
                    shared[side].extend(offer.when(&is_shared).map(|offer| (key, offer)));
                }
            }
        }
        let [lefts, rights] = shared;
        let rights = rights.into_iter().into_group_map();
        for (key, left) in &lefts {
            let is_hidden = match key {
                SyncKey::Finish => false,
                SyncKey::Pipe => true,
                SyncKey::Channel(_) => junction == Junction::Subordinate,
            };
            let joint = rights.get(key).into_iter().flatten().filter_map(|right| synchronise(left, right, &join));
            offers.extend(joint.map(|offer| if is_hidden { offer.labelled(Label::Hidden) } else { offer }));
        }
        offers
    }

    /// What an offer of one side is matched on, and the condition under which it needs its partner at all.
    fn synchronisation(&self, junction: Junction, side: usize, partner: NodeId, label: &Label) -> (SyncKey, Term) {
        let event = match label {
            // It is never shared, so its key is not used.
            Label::Hidden => return (SyncKey::Finish, Term::truth(false)),
            // In `P // Q`, Q finishes alone, whatever P is doing.
            Label::Finish => return (SyncKey::Finish, Term::truth(junction != Junction::Subordinate || side == 0)),
            Label::Event(event) => event,
        };
        let [joined_end, outer_end] = if side == 0 { [PIPE_OUT, PIPE_IN] } else { [PIPE_IN, PIPE_OUT] };
        let is_shared = match junction {
            Junction::Pipe if &*event.channel == joined_end => return (SyncKey::Pipe, Term::truth(true)),
            Junction::Pipe if &*event.channel == outer_end => Term::truth(false),
            Junction::Interleave => Term::truth(false),
            // All that a subordinate does is in its master's alphabet, named there or not.
            Junction::Subordinate if side == 0 => Term::truth(true),
            _ => self.alphabet(partner).admits(&event.channel, event.value.as_ref(), &event.range),
        };
        (SyncKey::Channel(event.channel.clone()), is_shared)
    }

    /// The offers of the hiding or renaming at a node.
    pub fn transform<Target: Outcome>(&self, node: NodeId, offers: Vec<Offer<Target>>) -> Vec<Offer<Target>> {
        let mut changed = Vec::new();
        for offer in offers {
            let Some(event) = offer.communication() else {
                changed.push(offer);
                continue;
            };
            match &self.nodes[node].form {
                Form::Hide(_, hidden) => {
                    let is_hidden = self.given(hidden).admits(&event.channel, event.value.as_ref(), &event.range);
                    changed.extend(offer.when(&is_hidden).map(|offer| offer.labelled(Label::Hidden)));
                    changed.extend(offer.when(&is_hidden.not()));
                }
                Form::Rename(_, renaming) => changed.extend(self.rename(renaming, &offer, event)),
                _ => unreachable!("only hiding and renaming change labels"),
            }
        }
        changed
    }

    fn rename<Target: Outcome>(
        &self,
        renaming: &Renaming,
        offer: &Offer<Target>,
        event: &Communication,
    ) -> Vec<Offer<Target>> {
        let with_constant = |offer: Offer<Target>, value: Option<&BigInt>| {
            offer.labelled(Label::Event(self.renamed(renaming, &event.channel, value).into()))
        };
        let Some(symbolic) = event.symbolic_value() else {
            return vec![with_constant(offer.clone(), event.value.as_ref().and_then(constant))];
        };
        // An equation such as `f(c.3) = z` splits off the case of that value. The rest go with their channel.
        let mut renamed = Vec::new();
        let mut differences = Vec::new();
        for value in renaming.singled_out(&event.channel) {
            let term = Term::integer(value.clone());
            renamed.extend(offer.carrying(Some(&term)).map(|offer| with_constant(offer, Some(value))));
            differences.push(symbolic.equals(&term).not());
        }
        let channel = self.renamed_channel(renaming, &event.channel);
        let label = Label::Event(Communication { channel, ..event.clone() });
        renamed.extend(offer.when(&Term::all(differences)).map(|offer| offer.labelled(label)));
        renamed
    }

    pub fn renamed_channel(&self, renaming: &Renaming, channel: &Rc<str>) -> Rc<str> {
        match renaming {
            Renaming::Label(label) => dotted(label, channel).into(),
            Renaming::Function(_, equations) => {
                let whole = equations
                    .iter()
                    .find(|(_, from, to)| from.channel == *channel && from.value.is_none() && to.value.is_none());
                whole.map_or(channel, |(.., to)| &to.channel).clone()
            }
        }
    }

    pub fn renamed(&self, renaming: &Renaming, channel: &Rc<str>, value: Option<&BigInt>) -> Event {
        if let Renaming::Function(_, equations) = renaming
            && let Some((.., to)) =
                equations.iter().find(|(_, from, _)| from.channel == *channel && from.value.as_ref() == value)
        {
            return to.clone();
        }
        let channel = self.renamed_channel(renaming, channel);
        match value {
            Some(value) => Event { channel, value: Some(value.clone()) },
            None => self.vocabulary.event(&channel),
        }
    }
}

/// Offers of two sides can synchronise only if they have the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
enum SyncKey {
    Finish,
    Pipe,
    Channel(Rc<str>),
}

impl From<Event> for Communication {
    fn from(event: Event) -> Communication {
        Communication {
            channel: event.channel,
            value: event.value.clone().map(Term::integer),
            range: Rc::new(Values::only(event.value)),
        }
    }
}
