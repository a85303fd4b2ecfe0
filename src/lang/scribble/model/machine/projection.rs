//! Endpoint projection: from a role's view of the protocol to its [`RoleMachine`].
//!
//! The view has erased the other roles' messages and is deterministic. This puts the payloads,
//! conditions and updates on its moves, and minimises the result. Minimising keeps the meaning, as
//! it joins only states whose transitions agree in all of those.

use super::conditions::Assertions;
use super::fields::{Namer, Naming, Renamed};
use super::updates::{Candidate, Pending, Updater, hoist_updates};
use super::variables::share_variables;
use super::{Assignment, Condition, Direction, Field, Place, RoleMachine, Transition, Update};
use crate::engine::graph::minimise::{Draft, Machine};
use crate::engine::graph::{Search, reachable};
use crate::engine::logic::{Term, Variable, print};
use crate::engine::temporal::Undecided;
use crate::lang::scribble::check::KnownValues;
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph};
use crate::lang::scribble::model::view::{Move, View};
use crate::lang::scribble::model::{Action, Item, Message, MessageId, NameId, Protocol, RoleId, Verb};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;

/// What a role works out from the values that it has seen. Its states are the role's beliefs.
#[derive(Default)]
pub struct Inferred {
    /// For each belief, the state of the view.
    pub states: Vec<usize>,
    /// For each belief, whether no run with it has finished, though the state of the view may have.
    pub never_finishes: Vec<bool>,
    /// By a belief and the first edge of a move. There are none if no run with the belief makes the move.
    pub ways: FxHashMap<(usize, EdgeId), Vec<Way>>,
    /// For each belief and edge that some run takes, the slots that it stores in registers.
    pub stores: FxHashMap<(usize, EdgeId), Vec<(Variable, Term)>>,
}

/// A way to make a move.
pub struct Way {
    /// It replaces the written assertions.
    pub condition: Option<Term>,
    /// The belief afterwards.
    pub next: usize,
}

/// What a role can rely on when it receives.
#[derive(Default)]
pub struct Reliances {
    /// The conditions that replace the written assertions.
    pub conditions: FxHashMap<EdgeId, Term>,
    /// The variables that an edge passes on, and that the role has already.
    pub held: FxHashSet<(EdgeId, NameId)>,
}

struct Projector<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    view: &'a View,
    reliances: Option<&'a Reliances>,
    updater: RefCell<Updater<'a>>,
    /// The variables that the role's conditions and updates read.
    read: OnceCell<FxHashSet<Variable>>,
    namer: RefCell<Namer<'a>>,
}

pub fn project(
    protocol: &Protocol,
    graph: &Graph,
    view: &View,
    inferred: Option<&Inferred>,
    reliances: Option<&Reliances>,
) -> Result<RoleMachine, Undecided> {
    let role = protocol.roles[view.role].clone();
    let borrowed = inferred.map(|inferred| inferred.names_read(protocol)).unwrap_or_default();
    let namer = RefCell::new(Namer { protocol, graph, known: KnownValues::new(protocol, graph, view.role) });
    let updater = RefCell::new(Updater::new(protocol, graph, view.role, borrowed));
    let projector = Projector { protocol, graph, view, reliances, updater, read: OnceCell::new(), namer };
    let Some(mut states) = projector.draft(inferred) else {
        return Err(Undecided::Because(format!("what {role} must keep to cannot be written as an assertion")));
    };
    let mut initially = hoist_updates(&mut states);
    let variables = share_variables(protocol, &mut states, &mut initially);
    let is_service = protocol.is_service(view.role);
    Ok(RoleMachine {
        protocol: protocol.name.clone(),
        role,
        is_service,
        variables,
        initially,
        graph: Machine::minimal(&states),
    })
}

impl Inferred {
    fn ways_of(&self, belief: usize, step: &Move) -> &[Way] {
        self.ways.get(&(belief, step.edges[0])).map_or(&[], Vec::as_slice)
    }

    /// The variables that the conditions read, and those that their updates read in turn.
    fn names_read(&self, protocol: &Protocol) -> Vec<NameId> {
        let read = self.ways.values().flatten().flat_map(|way| &way.condition).flat_map(Term::variables);
        let updates = protocol.jumps.iter().flat_map(|jump| &jump.updates).into_group_map_by(|update| update.name);
        reachable(read.filter_map(|variable| protocol.name_of(variable)), |name| {
            updates.get(name).into_iter().flatten().flat_map(|update| &update.value.uses).map(|used| used.name)
        })
    }
}

impl Projector<'_> {
    /// `None` if a condition cannot be written with the role's variables.
    fn draft(&self, inferred: Option<&Inferred>) -> Option<Vec<Draft<Transition>>> {
        let idle = self.view.idle_states(self.protocol);
        // A state of the draft is a belief, or else a state of the view, with the updates that are pending in it.
        let mut search = Search::new([(0, self.updater.borrow_mut().pending_after([0].into_iter()))]);
        let mut states = Vec::new();
        while let Some((_, (belief, pending))) = search.pop() {
            let state = inferred.map_or(belief, |inferred| inferred.states[belief]);
            let mut moves = Vec::new();
            for step in &self.view.states[state].moves {
                let as_written = [Way { condition: None, next: step.target }];
                for way in inferred.map_or(&as_written[..], |inferred| inferred.ways_of(belief, step)) {
                    let safe = match way.condition.as_ref().zip(inferred) {
                        Some((safe, inferred)) => Some(self.over_variables(belief, safe, inferred)?),
                        None => None,
                    };
                    let targets = step.edges.iter().map(|&edge| self.graph.edges[edge].to);
                    let target = search.push((), (way.next, self.updater.borrow_mut().pending_after(targets)));
                    let transitions = self.transitions(&step.as_written(self.graph), safe, &pending)?;
                    moves.extend(transitions.into_iter().map(|transition| (transition, target)));
                }
            }
            let mut can_finish = self.view.finished(self.protocol, self.graph, state).next().is_some()
                && !inferred.is_some_and(|inferred| inferred.never_finishes[belief]);
            let mut edges = self.view.states[state].nodes.iter().flat_map(|&node| self.graph.edges_from(node));
            let may_stop = can_finish && edges.any(|edge| edge.opens_empty_branch(self.protocol, self.view.role));
            for (send, _) in moves.iter_mut().filter(|(way, _)| way.direction.is_outgoing()) {
                send.is_optional = may_stop;
                // A service that has lost a race may never be told, but it does not know that until it has sent.
                can_finish &= may_stop || !self.protocol.has_races();
            }
            states.push(Draft { is_final: can_finish || idle.contains(&state), moves });
        }
        self.updater.borrow().drop_ambiguous(&mut states)?;
        Some(states)
    }

    /// One, unless a choice has branches that differ only in their updates, as in
    /// `choice at A { continue L [i + 1]; } or { continue L [i + 2]; }`.
    fn transitions(&self, step: &Move, safe: Option<Term>, pending: &Pending) -> Option<Vec<Transition>> {
        let naming = self.naming(step);
        let mut groups = vec![step.edges.to_vec()];
        if matches!((&naming, &safe), (Naming::AsWritten, None)) && self.graph.by_source(&step.edges).count() == 1 {
            let updates =
                step.edges.iter().map(|&edge| self.updater.borrow().on_edge(&self.graph.edges[edge])).collect_vec();
            let making = |wanted| updates.iter().positions(|made| made == wanted).map(|at| step.edges[at]).collect();
            groups = updates.iter().unique().map(making).collect();
        }
        let transition = |edges: &Vec<EdgeId>| {
            let [earlier, on_edges] = self.updates_before(edges, pending);
            let written = self.transition(edges, on_edges);
            let mut transition = match (&naming, safe.clone()) {
                (Naming::Ambiguous, _) => return None,
                (_, None) if let Some(relied_on) = self.relied_on(edges) => {
                    self.with_reliance(written, step, &naming, &relied_on)
                }
                (Naming::Renamed(renamed), safe) => self.with_renamed_fields(written, step, renamed, safe)?,
                (Naming::AsWritten, Some(safe)) => {
                    self.with_condition(written, safe, &|slot| self.protocol.spell(self.stored_in(step, slot)?))?
                }
                (Naming::AsWritten, None) => written,
            };
            transition.before.splice(..0, earlier);
            Some(transition)
        };
        groups.iter().map(transition).collect()
    }

    /// What the role can rely on when it receives by one of the edges, unless their assertions say just that.
    fn relied_on(&self, edges: &[EdgeId]) -> Option<Term> {
        let conditions = &self.reliances?.conditions;
        let condition =
            |edge: &EdgeId| conditions.get(edge).cloned().unwrap_or_else(|| self.graph.edges[*edge].restriction());
        edges.iter().any(|edge| conditions.contains_key(edge)).then(|| Term::any(edges.iter().map(condition).unique()))
    }

    /// Unlike what a sender keeps to, a reliance can be left out where it cannot be stated.
    fn with_reliance(&self, mut transition: Transition, step: &Move, naming: &Naming, relied_on: &Term) -> Transition {
        if let Naming::Renamed(renamed) = naming {
            renamed.apply(&mut transition);
        }
        // A field that the role holds already says that it is sent as it is.
        let slots = transition.payload.iter().zip(self.protocol.actions[step.action].slots());
        let held = slots.filter(|(field, _)| field.is_held).filter_map(|(field, slots)| Some((field.variable?, slots)));
        let parts = held.flat_map(|(name, slots)| slots.into_iter().zip(&self.protocol.names[name].parts));
        let unchanged = parts.map(|(slot, part)| slot.term().equals(&part.term())).collect_vec();
        let term = Term::all(relied_on.conjuncts().into_iter().filter(|part| !unchanged.contains(part)));
        let is_stated = !term.is_true() && self.delay_updates_read_by(&term, &mut transition).is_some();
        Transition { condition: is_stated.then(|| Condition { text: String::new(), term }), ..transition }
    }

    /// The updates that are pending at the sources of some edges, and then those on the edges.
    fn updates_before(&self, edges: &[EdgeId], pending: &Pending) -> [Vec<Update>; 2] {
        let mut updater = self.updater.borrow_mut();
        let edges = edges.iter().map(|&edge| &self.graph.edges[edge]).collect_vec();
        let parts = |edge: &&Edge| [pending.get(&edge.from).cloned().unwrap_or_default(), updater.on_edge(edge)];
        let mut parts = edges.iter().map(parts).collect_vec();
        // One update may be pending for one edge, and on another.
        if parts.iter().map(|both| both.concat()).all_equal() {
            return parts.swap_remove(0);
        }
        let mut earlier = Vec::new();
        let mut on_edges = Vec::new();
        for (edge, [pending, updates]) in edges.iter().zip(parts) {
            earlier.push(Candidate { updates: pending, read_from: edge.from, read_at_once: Vec::new() });
            let messages = edge.messages().map(|message| &self.protocol.messages[message]);
            on_edges.push(Candidate {
                updates,
                read_from: edge.to,
                read_at_once: messages.flat_map(names_used).collect(),
            });
        }
        [earlier, on_edges].map(|candidates| updater.merge(candidates))
    }

    fn transition(&self, edges: &[EdgeId], before: Vec<Update>) -> Transition {
        let protocol = self.protocol;
        let message = self.best_named(edges);
        let action = protocol.action_of(message);
        let items = &protocol.messages[message].items;
        let assertions = Assertions { protocol, graph: self.graph, items };
        Transition {
            is_optional: false,
            starts_copy: protocol.spawning.roles_of_copy(protocol.messages[message].action).is_some(),
            before,
            direction: direction(action, self.view.role),
            peer: protocol.roles[action.peer_of(self.view.role)].clone(),
            label: action.label.to_string(),
            payload: self.fields(message, edges),
            condition: assertions.of_edges(edges, action.from == self.view.role),
            after: self.aliases(edges, items),
            place: Place {
                id: message,
                message: protocol.messages[message].span,
                condition: protocol.messages[message].constraint_span(),
                block: protocol.messages[message].thread,
            },
        }
    }

    /// Of identical messages, the one that names most of its payload.
    fn best_named(&self, edges: &[EdgeId]) -> MessageId {
        let messages = edges.iter().flat_map(|&edge| self.graph.edges[edge].messages());
        let named = |&message: &MessageId| self.protocol.messages[message].items.iter().filter_map(Item::name).count();
        messages.min_by_key(|message| Reverse(named(message))).expect("moves are messages")
    }

    fn fields(&self, message: MessageId, edges: &[EdgeId]) -> Vec<Field> {
        let names = &self.protocol.names;
        let is_held = |name: NameId| {
            self.protocol.action_of(message).from == self.view.role
                || self
                    .reliances
                    .is_some_and(|reliances| edges.iter().all(|&edge| reliances.held.contains(&(edge, name))))
        };
        let text = |item: &Item| match item {
            Item::Anonymous(text) => text.to_string(),
            Item::Declared(name) => format!("{}: {}", names[*name].text, names[*name].type_name),
            Item::Forwarded(used) => names[used.name].text.clone(),
        };
        let typed = self.protocol.messages[message].items.iter().zip(&self.protocol.action_of(message).payload);
        let fields = typed.enumerate().map(|(position, (item, value_type))| Field {
            text: match self.protocol.messages[message].wire_name(position) {
                Some(name) => format!("{name}{}{}", if item.name().is_some() { " as " } else { ": " }, text(item)),
                None => text(item),
            },
            wire_name: self.protocol.wire_name(message, position).map(String::from),
            is_named_on_wire: self.protocol.messages[message].wire_name(position).is_some(),
            value_type: value_type.clone(),
            type_name: self.protocol.type_name(message, position).into(),
            variable: item.name(),
            is_forwarded: matches!(item, Item::Forwarded(_)),
            is_held: matches!(item, Item::Forwarded(used) if is_held(used.name)),
        });
        fields.collect()
    }

    fn naming(&self, step: &Move) -> Naming {
        let shown = &self.protocol.messages[self.best_named(&step.edges)];
        if shown.items.is_empty() {
            return Naming::AsWritten;
        }
        self.namer.borrow_mut().naming(step.action, &step.edges, shown)
    }

    /// An inferred condition, with the role's variables in place of registers.
    fn over_variables(&self, belief: usize, safe: &Term, inferred: &Inferred) -> Option<Term> {
        let mut registers = Vec::new();
        for variable in safe.variables() {
            if variable.position().is_none() && self.protocol.name_of(variable).is_none() {
                registers.push((variable, self.keeper_of(variable, belief, inferred)?.term()));
            }
        }
        Some(safe.with(&registers))
    }

    /// The assertions' texts use the written names, so the condition comes from the edges' terms.
    fn with_renamed_fields(
        &self,
        mut transition: Transition,
        step: &Move,
        renamed: &Renamed,
        safe: Option<Term>,
    ) -> Option<Transition> {
        let allowed = self.graph.allowed_at_each_node(&step.edges);
        let written = if transition.direction.is_outgoing() { Term::all(allowed) } else { Term::any(allowed) };
        // The written fields stay until the end, so that no update that reads one is moved past its store.
        let written_fields = transition.payload.clone();
        renamed.apply(&mut transition);
        let transition = Transition { payload: written_fields, ..transition };
        let transition = self.with_condition(transition, safe.unwrap_or(written), &|slot| renamed.spell(slot))?;
        Some(Transition { payload: renamed.fields.clone(), ..transition })
    }

    /// Replaces the condition with a term over the slots and the variables at the edge's source.
    fn with_condition(
        &self,
        mut transition: Transition,
        term: Term,
        spell_slot: &dyn Fn(Variable) -> Option<print::Spelling>,
    ) -> Option<Transition> {
        let spell = |variable: Variable| match variable.position() {
            Some(_) => spell_slot(variable),
            None => self.protocol.spell(variable),
        };
        let text = print::whole_condition(&term, &spell)?;
        self.delay_updates_read_by(&term, &mut transition)?;
        Some(Transition { condition: (!term.is_true()).then_some(Condition { text, term }), ..transition })
    }

    /// Such a condition reads the variables as they are before the transition's updates. If those
    /// change what it reads, they are put after the message. `None` if that would change their meaning.
    fn delay_updates_read_by(&self, condition: &Term, transition: &mut Transition) -> Option<()> {
        let parts = |name: NameId| &self.protocol.names[name].parts;
        let reads = |term: &Term, name: NameId| term.mentions(|variable| parts(name).contains(&variable));
        let assignments = || transition.before.iter().flatten();
        if !assignments().any(|assignment| reads(condition, assignment.variable)) {
            return Some(());
        }
        let touches = |assignment: &Assignment, name: NameId| {
            assignment.variable == name || assignment.value.iter().any(|part| reads(part, name))
        };
        let mut fields = transition.payload.iter().filter_map(|field| field.variable);
        if fields.any(|name| assignments().any(|assignment| touches(assignment, name))) {
            return None;
        }
        transition.after.splice(..0, std::mem::take(&mut transition.before));
        Some(())
    }

    /// The variable in which a move stores a slot of its payload.
    fn stored_in(&self, step: &Move, slot: Variable) -> Option<Variable> {
        let items = self.protocol.messages[self.best_named(&step.edges)].items.iter();
        items.zip(self.protocol.actions[step.action].slots()).find_map(|(item, slots)| {
            let part = slots.iter().position(|&other| other == slot)?;
            Some(self.protocol.names[item.name()?].parts[part])
        })
    }

    /// The variable that has a register's value under a belief. On every path there, the last move to store the
    /// register must put the same slot in that variable, and nothing may write the variable afterwards.
    fn keeper_of(&self, register: Variable, belief: usize, inferred: &Inferred) -> Option<Variable> {
        let mut entering = FxHashMap::<usize, Vec<_>>::default();
        for (source, &state) in inferred.states.iter().enumerate() {
            for step in &self.view.states[state].moves {
                let Some(stores) = step.edges.iter().find_map(|&edge| inferred.stores.get(&(source, edge))) else {
                    continue;
                };
                let slot = stores.iter().find(|(stored, _)| *stored == register).and_then(|(_, slot)| slot.variable());
                for way in inferred.ways_of(source, step) {
                    entering.entry(way.next).or_default().push((source, step, slot));
                }
            }
        }
        let moves_into = |belief: usize| entering.get(&belief).into_iter().flatten();
        let since_store = reachable([belief], |&later| {
            moves_into(later).filter(|(.., slot)| slot.is_none()).map(|&(source, ..)| source)
        });
        let moves = since_store.into_iter().flat_map(moves_into).collect_vec();
        let keeper_on = |step: &Move, slot: Variable| {
            self.stored_in(step, slot).filter(|_| matches!(self.naming(step), Naming::AsWritten))
        };
        let mut keepers = moves.iter().filter_map(|(_, step, slot)| Some(keeper_on(step, (*slot)?)));
        let keeper = keepers.all_equal_value().ok()??;
        let name = self.protocol.name_of(keeper)?;
        let is_updated = self.protocol.jumps.iter().flat_map(|jump| &jump.updates).any(|update| update.name == name);
        let is_overwritten = moves.iter().any(|(_, step, slot)| slot.is_none() && self.stores_in(step, name));
        (!is_updated && !is_overwritten).then_some(keeper)
    }

    /// Whether a move stores some of its payload in the variable.
    fn stores_in(&self, step: &Move, name: NameId) -> bool {
        let is_sent = self.protocol.actions[step.action].from == self.view.role;
        let messages = step.edges.iter().flat_map(|&edge| self.graph.edges[edge].messages());
        let mut items = messages.flat_map(|message| &self.protocol.messages[message].items);
        items.any(|item| item.name() == Some(name) && !(is_sent && matches!(item, Item::Forwarded(_))))
    }

    /// `pay(price)` and `pay(final)` are one message to a receiver, and what follows may use either
    /// name. So the transition `pay(price)` also sets `final := price`.
    fn aliases(&self, edges: &[EdgeId], items: &[Item]) -> Vec<Update> {
        let names = &self.protocol.names;
        let messages = edges.iter().flat_map(|&edge| self.graph.edges[edge].messages());
        let item_pairs = messages.flat_map(|message| self.protocol.messages[message].items.iter().zip(items));
        let name_pairs = item_pairs.filter_map(|(other, shown)| other.name().zip(shown.name()));
        let needed = name_pairs.filter(|&(other, shown)| other != shown && self.is_read(other));
        let alias = |(other, shown): (NameId, NameId)| Assignment {
            variable: other,
            text: format!("{} := {}", names[other].text, names[shown].text),
            value: names[shown].parts.iter().map(|part| part.term()).collect(),
            alias_of: Some(shown),
        };
        needed.unique().map(|pair| vec![alias(pair)]).collect()
    }

    fn is_read(&self, name: NameId) -> bool {
        let read = self.read.get_or_init(|| {
            let edges = self.graph.edges.iter().filter(|edge| edge.involves(self.protocol, self.view.role));
            let updates = self
                .protocol
                .jumps
                .iter()
                .flat_map(|jump| &jump.updates)
                .filter(|update| self.updater.borrow().keeps(update));
            let relied_on = self.reliances.iter().flat_map(|reliances| reliances.conditions.values().cloned());
            let terms = edges
                .map(Edge::restriction)
                .chain(relied_on)
                .chain(updates.flat_map(|update| update.value.parts.clone()));
            terms.flat_map(|term| term.variables()).collect()
        });
        self.protocol.names[name].parts.iter().any(|part| read.contains(part))
    }
}

fn direction(action: &Action, role: RoleId) -> Direction {
    match (action.verb, action.from == role) {
        (Verb::Send, true) => Direction::Send,
        (Verb::Send, false) | (Verb::Crash, _) => Direction::Receive,
        (Verb::Connect, true) => Direction::Request,
        (Verb::Connect, false) => Direction::Accept,
        (Verb::Pick, _) => Direction::Pick,
        (Verb::Disconnect, _) => Direction::Disconnect,
    }
}

/// The variables that a message's assertion and forwarded values read.
fn names_used(message: &Message) -> impl Iterator<Item = NameId> {
    let asserted = message.assertion.iter().flat_map(|assertion| &assertion.formula.uses).map(|used| used.name);
    asserted.chain(message.items.iter().filter_map(Item::name))
}
