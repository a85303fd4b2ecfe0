//! A protocol as a guarded system with a position before its first message, after each one, and at its end.
//!
//! A message may be held back while later ones that do not wait for it are sent. Its position then
//! shows the values as they are at its own place in the protocol.

use super::Subject;
use super::order::{Behind, can_pass, parties, waits};
use crate::diagnostic::Event;
use crate::explore::Search;
use crate::limits::{Exceeded, PROTOCOL_SIZE};
use crate::logic::{Sort, Term, Valuation, Variable};
use crate::model::system::{System, Transition};
use crate::protocol::graph::{Edge, EdgeId, NodeId, Passage};
use crate::protocol::narrate::message_event;
use crate::protocol::{ActionId, Item, NameId, RoleId, ThreadId};
use crate::solve::Solver;
use crate::temporal::formula::Coalition;
use crate::temporal::symbolic::{Observed, Position};
use crate::temporal::{Judgement, Question, Undecided};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Locations with messages held back, beyond which no more are.
const MOST_DELAYING: usize = 50_000;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Shown {
    NotYet,
    Nothing,
    /// The atoms, and the edge of the message if there is one.
    Atoms(Vec<Term>, Option<EdgeId>),
    End,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Spot {
    node: NodeId,
    /// Whether each watched name has a value.
    is_set: Vec<bool>,
    /// Oldest first, each with its atoms. One that is not constant is kept in a variable.
    held: Vec<(EdgeId, Vec<Term>)>,
    shown: Shown,
}

#[derive(Clone, Copy)]
enum Note {
    Nothing,
    Sent(EdgeId),
    Held(EdgeId),
    Released(usize),
}

pub struct Observation<'a> {
    subject: Subject<'a>,
    question: Question,
    observed: Observed,
    notes: Vec<Note>,
    /// Whether no order was left out.
    pub is_whole: bool,
}

struct Builder<'a> {
    subject: Subject<'a>,
    system: System,
    /// Each sender in each block, if one could be kept waiting for ever by the others.
    strands: IndexSet<(ThreadId, RoleId)>,
    registers: FxHashMap<(Option<usize>, usize), Variable>,
    can_pass: FxHashMap<Behind, bool>,
}

type Step = (Transition, Note, Spot);

impl<'a> Observation<'a> {
    pub fn new(subject: Subject<'a>, most_held: usize) -> Result<Observation<'a>, Exceeded> {
        let Subject { protocol, graph, runs, watched, .. } = subject;
        let has_forks = graph.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. }));
        let can_starve =
            (most_held > 0 || has_forks || protocol.has_parallel()) && runs.edges.iter().any(Edge::closes_loop);
        let strands = runs
            .edges
            .iter()
            .filter(|_| can_starve)
            .filter_map(|edge| Some((edge.thread(protocol), edge.sender(protocol)?)))
            .collect();
        let mut builder = Builder {
            subject,
            system: runs.system(protocol),
            strands,
            registers: FxHashMap::default(),
            can_pass: FxHashMap::default(),
        };
        let mut search = Search::new([Spot {
            node: 0,
            is_set: vec![false; watched.values.len()],
            held: Vec::new(),
            shown: Shown::NotYet,
        }]);
        let (mut transitions, mut notes, mut positions, mut is_whole) = (Vec::new(), Vec::new(), Vec::new(), true);
        while let Some((from, spot)) = search.pop() {
            Exceeded::unless_within(from, PROTOCOL_SIZE, "places in the runs of a protocol")?;
            positions.push(builder.position(&spot));
            for (transition, note, target) in builder.steps(&spot, most_held > 0) {
                if matches!(note, Note::Held(_))
                    && (target.held.len() > most_held || from > MOST_DELAYING + runs.edges.len())
                {
                    is_whole = false;
                    continue;
                }
                transitions.push(Transition { from, to: search.push((), target), ..transition });
                notes.push(note);
            }
        }
        let mut question = subject.question.clone();
        let unset = vec![false; watched.values.len()];
        let halted = builder
            .atoms(None, false, true, &unset)
            .iter()
            .map(|atom| Valuation::default().satisfies(atom))
            .collect_vec();
        question.justice.extend(question.atoms.len()..question.atoms.len() + builder.strands.len());
        question.atoms.extend(builder.strands.iter().map(|_| Term::truth(true)));
        let observed = Observed {
            system: System::new(positions.len(), transitions),
            positions,
            halted: halted.into_iter().chain(builder.strands.iter().map(|_| true)).collect(),
            written_invariants: protocol.written_invariants(),
            has_one_start: true,
            may_diverge: false,
        };
        Ok(Observation { subject, question, observed, notes, is_whole })
    }

    pub fn check(&self, solver: &mut Solver) -> Result<Judgement<Event>, Undecided> {
        let (Subject { protocol, runs, .. }, mut held) = (self.subject, Vec::new());
        let event = |step: crate::model::system::Step| {
            let event = |edge: EdgeId| {
                runs.edges[edge].messages().next().map(|message| message_event(protocol, message, &step.chosen))
            };
            match self.notes[step.transition] {
                Note::Nothing => None,
                Note::Sent(edge) => event(edge),
                Note::Released(number) => Some(held.remove(number)),
                Note::Held(edge) => {
                    held.extend(event(edge));
                    None
                }
            }
        };
        Ok(self.observed.check(&self.question, solver)?.told(|evidence| evidence.expand(event)))
    }
}

impl Builder<'_> {
    fn atoms(&self, action: Option<ActionId>, has_ended: bool, is_stuck: bool, is_set: &[bool]) -> Vec<Term> {
        let watched = self.subject.watched;
        let mut truths = watched.after(action, has_ended, is_stuck);
        truths.extend(watched.values.iter().zip(is_set).map(|(own, &is_set)| (own.is_set, Term::truth(is_set))));
        self.subject.question.atoms.iter().map(|atom| atom.with(&truths)).collect()
    }

    fn position(&self, spot: &Spot) -> Option<Position> {
        let Subject { protocol, runs, .. } = self.subject;
        let (mut atoms, edge) = match &spot.shown {
            Shown::NotYet | Shown::Nothing => return None,
            Shown::Atoms(atoms, edge) => (atoms.clone(), edge.map(|edge| &runs.edges[edge])),
            Shown::End => (self.atoms(None, true, false, &spot.is_set), None),
        };
        let next =
            std::iter::successors(Some(spot.node), |&node| self.lone_silent_edge(node).map(|edge| runs.edges[edge].to));
        let due = runs.leaving(next.last().unwrap_or(spot.node)).chain(spot.held.iter().map(|(edge, _)| *edge));
        let is_of = |edge: &Edge, strand: &(ThreadId, RoleId)| {
            (edge.thread(protocol), edge.sender(protocol)) == (strand.0, Some(strand.1))
        };
        let is_served = |strand| {
            edge.is_some_and(|edge| is_of(edge, strand)) || !due.clone().any(|edge| is_of(&runs.edges[edge], strand))
        };
        atoms.extend(self.strands.iter().map(|strand| Term::truth(is_served(strand))));
        let sender = edge.and_then(|edge| edge.sender(protocol));
        Some(Position { atoms, movers: sender.map_or(0, |sender| Coalition::unbounded_shl(1, sender.raw())) })
    }

    fn lone_silent_edge(&self, node: NodeId) -> Option<EdgeId> {
        self.subject
            .runs
            .leaving(node)
            .exactly_one()
            .ok()
            .filter(|&edge| self.subject.runs.edges[edge].action().is_none())
    }

    fn steps(&mut self, spot: &Spot, may_hold: bool) -> Vec<Step> {
        let Subject { protocol, runs, .. } = self.subject;
        let showing = |shown| vec![(Transition::plain(0, 0), Note::Nothing, Spot { shown, ..spot.clone() })];
        if spot.shown == Shown::NotYet && self.lone_silent_edge(spot.node).is_none() {
            return showing(Shown::Atoms(self.atoms(None, false, false, &spot.is_set), None));
        } else if runs.leaving(spot.node).is_empty() && spot.held.is_empty() {
            return showing(Shown::End);
        }
        let actions = spot.held.iter().filter_map(|(edge, _)| runs.edges[*edge].action()).collect_vec();
        let is_free =
            |&number: &usize| !waits(protocol, actions[number], &parties(protocol, actions[..number].iter().copied()));
        let mut steps = (0..actions.len()).filter(is_free).map(|number| self.release(spot, number)).collect_vec();
        for number in runs.leaving(spot.node) {
            let (edge, (transition, is_set)) = (&runs.edges[number], self.pass(number, &spot.is_set));
            let mut target = Spot { node: edge.to, is_set, held: spot.held.clone(), shown: Shown::Nothing };
            let Some(action) = edge.action() else {
                target.shown = if spot.shown == Shown::NotYet { Shown::NotYet } else { Shown::Nothing };
                steps.push((transition, Note::Nothing, target));
                continue;
            };
            let atoms = self.atoms(Some(action), false, false, &target.is_set);
            if !waits(protocol, action, &parties(protocol, actions.iter().copied())) {
                steps.push((
                    transition.clone(),
                    Note::Sent(number),
                    Spot { shown: Shown::Atoms(atoms.clone(), Some(number)), ..target.clone() },
                ));
            }
            let first = spot.held.first().map_or(edge, |(first, _)| &runs.edges[*first]);
            let behind = (edge.to, parties(protocol, actions.iter().copied().chain([action])), first.thread(protocol));
            if may_hold
                && *self.can_pass.entry(behind.clone()).or_insert_with(|| can_pass(protocol, runs, [behind], |_| true))
            {
                let (mut transition, atoms) =
                    (transition.clone(), atoms.iter().map(|atom| atom.with(&transition.assignments)).collect_vec());
                target.held.push((number, self.stored(&atoms, Some(spot.held.len()), &mut transition)));
                steps.push((transition, Note::Held(number), target));
            }
        }
        steps
    }

    /// Keeps the atoms for a place among the held messages, or for the position that comes next.
    fn stored(&mut self, atoms: &[Term], place: Option<usize>, transition: &mut Transition) -> Vec<Term> {
        let store = |(number, atom): (usize, &Term)| {
            if atom.value().is_some() {
                return atom.clone();
            }
            let register = *self.registers.entry((place, number)).or_insert_with(|| Variable::fresh(Sort::Bool));
            transition.assignments.extend((atom.variable() != Some(register)).then(|| (register, atom.clone())));
            register.term()
        };
        atoms.iter().enumerate().map(store).collect()
    }

    fn release(&mut self, spot: &Spot, number: usize) -> Step {
        let (mut transition, mut held) = (Transition::plain(0, 0), spot.held.clone());
        let (edge, atoms) = held.remove(number);
        let shown = Shown::Atoms(self.stored(&atoms, None, &mut transition), Some(edge));
        held.iter_mut()
            .enumerate()
            .for_each(|(place, (_, atoms))| *atoms = self.stored(atoms, Some(place), &mut transition));
        (transition, Note::Released(number), Spot { held, shown, ..spot.clone() })
    }

    /// An edge's transition, which also sets the watched variables, and which of those then have values.
    fn pass(&self, number: EdgeId, is_set: &[bool]) -> (Transition, Vec<bool>) {
        let (protocol, edge) = (self.subject.protocol, &self.subject.runs.edges[number]);
        let (mut transition, mut is_set) = (self.system.transitions[number].clone(), is_set.to_vec());
        let updated = edge.jumps().flat_map(|jump| &protocol.jumps[jump].updates).map(|update| {
            let parts = protocol.names[update.name].parts.iter();
            (update.name, parts.map(|&part| edge.assigned(part).cloned().unwrap_or(part.term())).collect_vec())
        });
        let declared = edge
            .messages()
            .flat_map(|message| protocol.messages[message].items.iter().zip(protocol.action_of(message).slots()));
        let declared = declared.filter_map(|(item, slots)| match item {
            Item::Declared(name) => Some((*name, slots.iter().map(|slot| slot.term()).collect_vec())),
            _ => None,
        });
        for (name, values) in updated.chain(declared).collect::<Vec<(NameId, _)>>() {
            for (watched, is_set) in
                self.subject.watched.values.iter().zip(&mut is_set).filter(|(own, _)| own.names.contains(&name))
            {
                transition.assignments.retain(|(variable, _)| !watched.parts.contains(variable));
                transition.assignments.extend(watched.parts.iter().copied().zip(values.iter().cloned()));
                *is_set = true;
            }
        }
        (transition, is_set)
    }
}
