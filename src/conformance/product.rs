//! The moves of a process and a protocol together, and the moves that show a fault.

use super::Casting;
use super::naming::Names;
use crate::explore::reachable;
use crate::logic::{Term, Variable};
use crate::model::abstraction::{Move, Open};
use crate::model::system::System;
use crate::process::composition::Offer;
use crate::process::events::string_of;
use crate::process::state::State;
use crate::process::{Fault, Values};
use crate::protocol::graph::{EdgeId, NodeId};
use crate::protocol::{ActionId, Shape};
use crate::solve::Solver;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub state: State,
    pub node: NodeId,
    pub phase: Phase,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Phase {
    Between,
    /// A message has come, with these slots, and the process has taken so many of its items.
    Receiving(EdgeId, Vec<Term>, usize),
    /// The process has sent the first items of a message.
    Sending(ActionId, Vec<Term>),
}

pub enum Note {
    /// A step that the process takes alone.
    Hidden,
    /// One item of a message.
    Item,
    /// A step of the protocol, with its slots.
    Edge(EdgeId, Vec<Term>),
    Broken(Fault),
    /// The process sends this, when the role may not.
    OutOfTurn(ActionId),
    /// The process sends these values, or with none any, and the protocol does not allow these slots.
    Forbidden(ActionId, Vec<Term>, Vec<Term>),
    /// The process sends this value where the payload has another type.
    Mistyped(ActionId, Term),
    Refuses,
    /// The process sends along none of these edges.
    Withholds(Vec<EdgeId>),
    Unfinished(ActionId),
}

fn each(terms: &[Term], change: &mut dyn FnMut(&Term) -> Term) -> Vec<Term> {
    terms.iter().map(change).collect()
}

impl Open for Place {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Place {
        let state = self.state.map(change);
        let phase = match &self.phase {
            Phase::Between => Phase::Between,
            Phase::Receiving(edge, slots, taken) => Phase::Receiving(*edge, each(slots, change), *taken),
            Phase::Sending(action, values) => Phase::Sending(*action, each(values, change)),
        };
        Place { state, node: self.node, phase }
    }
}

impl Open for Note {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Note {
        match self {
            Note::Hidden => Note::Hidden,
            Note::Item => Note::Item,
            Note::Edge(edge, slots) => Note::Edge(*edge, each(slots, change)),
            Note::Broken(fault) => Note::Broken(*fault),
            Note::OutOfTurn(action) => Note::OutOfTurn(*action),
            Note::Forbidden(action, values, slots) => {
                Note::Forbidden(*action, each(values, change), each(slots, change))
            }
            Note::Mistyped(action, value) => Note::Mistyped(*action, change(value)),
            Note::Refuses => Note::Refuses,
            Note::Withholds(edges) => Note::Withholds(edges.clone()),
            Note::Unfinished(action) => Note::Unfinished(*action),
        }
    }
}

type Moves = Vec<Move<Place, Note>>;

pub struct Product<'a> {
    casting: Casting<'a>,
    system: System,
    names: Names,
    solver: &'a mut Solver,
    /// For each node, the messages of the role that can come next.
    upcoming: FxHashMap<NodeId, FxHashSet<ActionId>>,
    /// Whether some behaviour of the process was left out.
    pub has_skipped: bool,
}

impl<'a> Product<'a> {
    pub fn new(casting: Casting<'a>, names: Names, solver: &'a mut Solver) -> Product<'a> {
        let system = casting.graph.system(casting.protocol);
        Product { casting, system, names, solver, upcoming: FxHashMap::default(), has_skipped: false }
    }

    pub fn moves(&mut self, place: Option<&Place>) -> Option<Moves> {
        let Casting { protocol, graph, role, program, process } = self.casting;
        let offers = program.open_offers(process, place.map(|place| &place.state))?;
        let alone = |node, phase: &Phase| {
            let step = |offer: &Offer<State>| {
                let target = Place { state: offer.target.clone(), node, phase: phase.clone() };
                Move::new(&offer.inputs, offer.guard.clone(), Note::Hidden, Some(target))
            };
            offers.iter().filter(|offer| offer.is_hidden()).map(step).collect_vec()
        };
        let Some(place) = place else { return Some(alone(0, &Phase::Between)) };
        if let State::Broken(fault) = place.state {
            return Some(vec![Move::new(&[], Term::truth(true), Note::Broken(fault), None)]);
        }
        let mut moves = Vec::new();
        match &place.phase {
            Phase::Receiving(edge, slots, taken) => self.take_item(place, &offers, *edge, slots, *taken, &mut moves),
            Phase::Sending(action, sent) => self.go_on_sending(place, &offers, *action, sent, &mut moves),
            Phase::Between if self.upcoming(place.node).is_empty() => self.start_sending(place, &offers, &mut moves),
            Phase::Between => {
                let edges = graph.leaving(place.node).filter(|&edge| graph.edges[edge].carries(role));
                moves.extend(edges.filter(|&edge| !self.is_sent(edge)).map(|edge| self.protocol_step(place, edge)));
                // Until the role's turn comes, what the process does can wait.
                if !graph.edges_from(place.node).iter().any(|edge| edge.involves(protocol, role)) {
                    return Some(moves);
                }
                self.start_sending(place, &offers, &mut moves);
                self.demand_sending(place, &offers, &mut moves);
            }
        }
        moves.extend(alone(place.node, &place.phase));
        Some(moves)
    }

    fn upcoming(&mut self, node: NodeId) -> &FxHashSet<ActionId> {
        let Casting { protocol, graph, role, .. } = self.casting;
        self.upcoming.entry(node).or_insert_with(|| {
            let hidden = |&node: &NodeId| {
                graph.edges_from(node).iter().filter(|edge| edge.is_hidden_from(protocol, role)).map(|edge| edge.to)
            };
            let edges = reachable([node], hidden).into_iter().flat_map(|node| graph.edges_from(node));
            edges.filter(|edge| edge.involves(protocol, role)).filter_map(|edge| edge.action()).collect()
        })
    }

    fn is_started(&self, action: ActionId) -> bool {
        let action = &self.casting.protocol.actions[action];
        action.involves(self.casting.role) && action.is_started_by(self.casting.role)
    }

    fn is_sent(&self, edge: EdgeId) -> bool {
        self.casting.graph.edges[edge].action().is_some_and(|action| self.is_started(action))
    }

    fn action(&self, offer: &Offer<State>) -> Option<ActionId> {
        Some(self.names[&offer.communication()?.channel])
    }

    /// A step of the protocol with these slots, under the edge's own guard too.
    fn along(
        &self,
        edge: EdgeId,
        slots: &[Term],
        inputs: &[Variable],
        guard: &Term,
        target: Place,
    ) -> Move<Place, Note> {
        let transition = &self.system.transitions[edge];
        let filled = transition.chosen.iter().copied().zip(slots.iter().cloned()).collect_vec();
        let assignments = transition.assignments.iter().map(|(variable, value)| (*variable, value.with(&filled)));
        let guard = guard.and(&transition.guard.with(&filled));
        Move {
            assignments: assignments.collect(),
            ..Move::new(inputs, guard, Note::Edge(edge, slots.to_vec()), Some(target))
        }
    }

    /// A step that another role takes, or none does.
    fn protocol_step(&self, place: &Place, number: EdgeId) -> Move<Place, Note> {
        let Casting { protocol, graph, role, .. } = self.casting;
        let (edge, chosen) = (&graph.edges[number], &self.system.transitions[number].chosen);
        let inputs = chosen.iter().map(|slot| Variable::fresh(slot.sort())).collect_vec();
        let slots = inputs.iter().map(|input| input.term()).collect_vec();
        let (phase, guard) = match edge.action().filter(|_| edge.involves(protocol, role)) {
            Some(action) => (Phase::Receiving(number, slots.clone(), 0), self.spelt_by_process(action, &slots)),
            None => (Phase::Between, Term::truth(true)),
        };
        self.along(number, &slots, &inputs, &guard, Place { state: place.state.clone(), node: edge.to, phase })
    }

    /// Strings and opaque values are only compared, so any numbering of them will do. This picks the process's.
    fn spelt_by_process(&self, action: ActionId, slots: &[Term]) -> Term {
        let (alphabet, mut carried) = (self.casting.program.alphabet(self.casting.process), Values::default());
        alphabet
            .0
            .iter()
            .filter(|(channel, _)| self.names[*channel] == action)
            .for_each(|(_, own)| carried.include(own));
        let has_values = carried.is_infinite() || !carried.listed.is_empty();
        Term::all(self.casting.items(action).into_iter().map(|(shape, own)| match (shape, &parts(&own, slots)[..]) {
            (Shape::Text, [length, identity]) => string_of(length, identity).1,
            (Shape::Opaque(_), [value]) if has_values => carried.admits(Some(value)),
            _ => Term::truth(true),
        }))
    }

    fn take_item(
        &mut self,
        place: &Place,
        offers: &[Offer<State>],
        edge: EdgeId,
        slots: &[Term],
        taken: usize,
        moves: &mut Moves,
    ) {
        let action = self.casting.graph.edges[edge].action().expect("a message is being received");
        let (items, mut takers) = (self.casting.items(action), Vec::new());
        for offer in offers.iter().filter(|offer| self.action(offer) == Some(action)) {
            let (taker, is_last) = match (offer.value(), items.get(taken)) {
                (Some(_), Some((shape, own))) => {
                    let (value, exists) = self.casting.written(shape, &parts(own, slots));
                    (offer.carrying(Some(&value)).and_then(|offer| offer.when(&exists)), taken + 1 == items.len())
                }
                _ => (Some(offer.clone()).filter(|_| taken == 0), true),
            };
            let Some(taker) = taker else { continue };
            let phase = if is_last { Phase::Between } else { Phase::Receiving(edge, slots.to_vec(), taken + 1) };
            let target = Place { state: taker.target.clone(), node: place.node, phase };
            moves.push(Move::new(&taker.inputs, taker.guard.clone(), Note::Item, Some(target)));
            takers.push(taker);
        }
        self.unless_any(offers, &takers, Note::Refuses, moves);
        if taken > 0 {
            self.forbid_other_sends(offers, action, moves);
        }
    }

    /// The fault of finishing, or of coming to rest with none of the wanted offers open.
    fn unless_any(&mut self, offers: &[Offer<State>], wanted: &[Offer<State>], fault: Note, moves: &mut Moves) {
        let is_idle = Offer::is_stable(offers, self.solver).and(&Offer::any_is_open(wanted, self.solver).not());
        moves.push(Move::new(&[], is_idle.or(&Offer::can_finish(offers)), fault, None));
    }

    /// Between the items of one message, only another block of a `par` could send.
    fn forbid_other_sends(&mut self, offers: &[Offer<State>], current: ActionId, moves: &mut Moves) {
        for offer in offers {
            match self.action(offer).filter(|&action| action != current && self.is_started(action)) {
                Some(_) if self.casting.protocol.has_parallel() => self.has_skipped = true,
                Some(_) => moves.push(Move::new(&offer.inputs, offer.guard.clone(), Note::Unfinished(current), None)),
                None => {}
            }
        }
    }

    fn start_sending(&mut self, place: &Place, offers: &[Offer<State>], moves: &mut Moves) {
        for offer in offers {
            let Some(action) = self.action(offer).filter(|&action| self.is_started(action)) else { continue };
            if self.casting.graph.edges_from(place.node).iter().any(|edge| edge.action() == Some(action)) {
                self.send_item(place, offer, action, &[], moves);
            } else if !self.upcoming(place.node).contains(&action) {
                moves.push(Move::new(&offer.inputs, offer.guard.clone(), Note::OutOfTurn(action), None));
            }
        }
    }

    /// The process must make each choice that is the role's alone.
    fn demand_sending(&mut self, place: &Place, offers: &[Offer<State>], moves: &mut Moves) {
        let Casting { protocol, graph, .. } = self.casting;
        for choice in graph.choices(protocol, graph.leaving(place.node)) {
            if choice.iter().all(|&edge| self.is_sent(edge)) {
                let is_branch =
                    |offer: &&Offer<State>| choice.iter().any(|&edge| graph.edges[edge].action() == self.action(offer));
                let wanted = offers.iter().filter(is_branch).cloned().collect_vec();
                self.unless_any(offers, &wanted, Note::Withholds(choice.to_vec()), moves);
            }
        }
    }

    fn go_on_sending(
        &mut self,
        place: &Place,
        offers: &[Offer<State>],
        action: ActionId,
        sent: &[Term],
        moves: &mut Moves,
    ) {
        let is_next = |offer: &&Offer<State>| self.action(offer) == Some(action) && offer.value().is_some();
        let next = offers.iter().filter(is_next).cloned().collect_vec();
        next.iter().for_each(|offer| self.send_item(place, offer, action, sent, moves));
        self.unless_any(offers, &next, Note::Unfinished(action), moves);
        self.forbid_other_sends(offers, action, moves);
    }

    fn send_item(&self, place: &Place, offer: &Offer<State>, action: ActionId, sent: &[Term], moves: &mut Moves) {
        let (values, items) = (sent.iter().chain(offer.value()).cloned().collect_vec(), self.casting.items(action));
        let after = |node, phase| Place { state: offer.target.clone(), node, phase };
        if (1..items.len()).contains(&values.len()) {
            let target = after(place.node, Phase::Sending(action, values));
            return moves.push(Move::new(&offer.inputs, offer.guard.clone(), Note::Item, Some(target)));
        }
        let (mut inputs, mut guard, mut slots) = (offer.inputs.clone(), offer.guard.clone(), Vec::new());
        for (position, (shape, own)) in items.iter().enumerate() {
            let Some(value) = values.get(position) else {
                let open = own.iter().map(|slot| Variable::fresh(slot.sort())).collect_vec();
                guard = guard.and(&shape.domain(&open));
                slots.extend(open.iter().map(|input| input.term()));
                inputs.extend(open);
                continue;
            };
            let reading = self.casting.read(shape, value);
            moves.push(Move::new(&inputs, guard.and(&reading.fits.not()), Note::Mistyped(action, value.clone()), None));
            guard = Term::all([guard, reading.fits, reading.definition]);
            inputs.extend(reading.inputs);
            slots.extend(reading.parts);
        }
        let graph = self.casting.graph;
        let edges = graph.leaving(place.node).filter(|&edge| graph.edges[edge].action() == Some(action));
        let step =
            |edge| self.along(edge, &slots, &inputs, &Term::truth(true), after(graph.edges[edge].to, Phase::Between));
        let steps = edges.map(step).collect_vec();
        let is_allowed = Term::any(steps.iter().map(|step| step.guard.clone()));
        moves.push(Move::new(
            &inputs,
            guard.and(&is_allowed.not()),
            Note::Forbidden(action, values, slots.clone()),
            None,
        ));
        moves.extend(steps.into_iter().map(|step| Move { guard: guard.and(&step.guard), ..step }));
    }
}

/// What one item's slots hold, out of all the payload's.
pub fn parts(own: &[Variable], slots: &[Term]) -> Vec<Term> {
    own.iter().filter_map(|slot| slot.position()).map(|position| slots[position].clone()).collect()
}
