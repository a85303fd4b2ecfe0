//! Each role's minimal machine, with payloads and assertions on its edges.

use super::command::payload;
use super::graph::{Edge, EdgeId, Edges, Graph, NodeId};
use super::view::Viewer;
use super::{Item, MessageId, Piece, Protocol, RoleId, Verb};
use crate::limits::Exceeded;
use crate::logic::{Term, Variable};
use crate::model::machine::{Draft, Machine};
use crate::model::picture::{Arrow, Picture, State};
use crate::solve::Solver;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::json;
use smallvec::{SmallVec, smallvec};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Direction {
    Send,
    Receive,
    Request,
    Accept,
    Disconnect,
}

/// One edge of a role's machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Interaction {
    direction: Direction,
    peer: String,
    label: String,
    payload: Vec<String>,
    assertion: Option<String>,
    /// The role's loop variables, as set just before and just after the message.
    updates: [Vec<String>; 2],
}

impl fmt::Display for Interaction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.updates[0].iter().try_for_each(|update| write!(formatter, "{{{update}}} "))?;
        let (peer, message) = (&self.peer, format_args!("{}({})", self.label, self.payload.join(", ")));
        match self.direction {
            Direction::Send => write!(formatter, "{peer}!{message}"),
            Direction::Receive => write!(formatter, "{peer}?{message}"),
            Direction::Request => write!(formatter, "{peer}!!{message}"),
            Direction::Accept => write!(formatter, "{peer}??{message}"),
            Direction::Disconnect => write!(formatter, "disconnect {peer}"),
        }?;
        self.assertion.iter().try_for_each(|assertion| write!(formatter, " [{assertion}]"))?;
        self.updates[1].iter().try_for_each(|update| write!(formatter, " {{{update}}}"))
    }
}

impl Interaction {
    fn arrow(&self, from: usize, to: usize) -> Arrow {
        let parts = [
            ("direction", json!(format!("{:?}", self.direction).to_lowercase())),
            ("peer", json!(self.peer)),
            ("label", json!(self.label)),
            ("payload", json!(self.payload)),
            ("assertion", json!(self.assertion)),
            ("updates_before", json!(self.updates[0])),
            ("updates_after", json!(self.updates[1])),
        ];
        Arrow {
            parts: parts.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            ..Arrow::new(from, self.to_string(), to)
        }
    }
}

struct Projector<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    role: RoleId,
}

pub(super) fn project(
    protocol: &Protocol,
    graph: &Graph,
    roles: &[RoleId],
    solver: &mut Solver,
) -> Result<Vec<Picture>, Exceeded> {
    let viewer = Viewer::new(protocol, graph);
    let projection = |&role: &RoleId| {
        let projector = Projector { protocol, graph, role };
        let view = viewer.split_view(role, |edges| projector.told_apart(edges, solver))?;
        let idle = view.idle_states(protocol);
        let draft = |(number, state): (usize, &super::view::State)| Draft {
            is_final: idle.contains(&number) || view.finished(protocol, graph, number).next().is_some(),
            moves: state.moves.iter().map(|step| (projector.interaction(&step.edges), step.target)).collect(),
        };
        let machine = Machine::minimal(&view.states.iter().enumerate().map(draft).collect::<Vec<_>>());
        let states = machine.states().map(|(_, is_final)| State::new(Vec::new(), is_final)).collect();
        let arrows = machine.edges().map(|(from, interaction, to)| interaction.arrow(from, to)).collect();
        let picture = Picture::new(format!("{} in {}", protocol.roles[role], protocol.name), states, arrows);
        Ok(Picture {
            role: Some([protocol.name.clone(), protocol.roles[role].clone()]),
            initially: projector.updates_after(0),
            ..picture
        })
    };
    roles.iter().map(projection).collect()
}

impl Projector<'_> {
    /// Parts the edges of one action into groups that the values tell apart.
    fn told_apart(&self, edges: Edges, solver: &mut Solver) -> SmallVec<[Edges; 1]> {
        if edges.iter().any(|&edge| !self.graph.edges[edge].is_restricted()) {
            return smallvec![edges];
        }
        let mut groups: SmallVec<[Edges; 1]> = SmallVec::new();
        for edge in edges {
            let (overlapping, apart): (Vec<Edges>, Vec<Edges>) =
                groups.into_iter().partition(|group| group.iter().any(|&other| self.overlap(edge, other, solver)));
            groups =
                apart.into_iter().chain([overlapping.into_iter().flatten().chain([edge]).sorted().collect()]).collect();
        }
        groups.sort();
        groups
    }

    /// A receiver tells messages apart by their payloads; a sender at two places, only by what
    /// it held before. Neither can use a value that it has not seen.
    fn overlap(&self, left: EdgeId, right: EdgeId, solver: &mut Solver) -> bool {
        let (left, right) = (&self.graph.edges[left], &self.graph.edges[right]);
        let action = &self.protocol.actions[left.action().expect("moves are messages")];
        let shares_payload = action.to == self.role || left.from == right.from;
        let domain = payload(action).1;
        let mut copies: FxHashMap<Variable, Term> = FxHashMap::default();
        let other = domain.and(&right.restriction()).substitute(&mut |variable| {
            let is_shared = match variable.position() {
                Some(_) => shares_payload,
                None => super::check::Sight::new(self.protocol, self.graph, self.role).has_seen(right.from, variable),
            };
            (!is_shared)
                .then(|| copies.entry(variable).or_insert_with(|| Variable::fresh(variable.sort()).term()).clone())
        });
        !solver.refutes(&Term::all([domain, left.restriction(), other]))
    }

    fn interaction(&self, edges: &[EdgeId]) -> Interaction {
        let (protocol, first) = (self.protocol, &self.graph.edges[edges[0]]);
        let messages = edges.iter().flat_map(|&edge| self.graph.edges[edge].messages());
        let named =
            |&message: &MessageId| protocol.messages[message].items.iter().filter(|item| item.name().is_some()).count();
        let model = messages.min_by_key(|message| std::cmp::Reverse(named(message))).expect("moves are messages");
        let (action, items) = (protocol.action_of(model), &protocol.messages[model].items);
        let direction = match (action.verb, action.from == self.role) {
            (Verb::Send, true) => Direction::Send,
            (Verb::Send, false) => Direction::Receive,
            (Verb::Connect, true) => Direction::Request,
            (Verb::Connect, false) => Direction::Accept,
            (Verb::Disconnect, _) => Direction::Disconnect,
        };
        let show = |item: &Item| match item {
            Item::Anonymous(text) => text.to_string(),
            Item::Declared(name) => format!("{}: {}", protocol.names[*name].text, protocol.names[*name].type_name),
            Item::Forwarded(used) => protocol.names[used.name].text.clone(),
        };
        // Like branches offer their payloads together. A sender must suit each place it may be at.
        let by_place = edges.iter().map(|&edge| &self.graph.edges[edge]).chunk_by(|edge| edge.from);
        let offered = by_place.into_iter().map(|(_, edges)| either(edges.map(|edge| self.region(edge, items))));
        let assertion = if action.from == self.role { joined(offered.flatten(), " && ") } else { either(offered) };
        Interaction {
            direction,
            peer: protocol.roles[action.peer_of(self.role)].clone(),
            label: action.label.to_string(),
            payload: items.iter().map(show).collect(),
            assertion,
            updates: [
                self.updates_on(first).collect(),
                self.other_names(edges, items).chain(self.updates_after(first.to)).collect(),
            ],
        }
    }

    /// Like messages may name one value differently, and what follows may use any of the names.
    fn other_names<'a>(&'a self, edges: &'a [EdgeId], items: &'a [Item]) -> impl Iterator<Item = String> + 'a {
        let protocol = self.protocol;
        let own = edges
            .iter()
            .flat_map(|&edge| self.graph.edges[edge].messages())
            .flat_map(move |message| protocol.messages[message].items.iter().zip(items));
        let pairs =
            own.filter_map(|(other, shown)| Some([other.name()?, shown.name()?].map(|name| &protocol.names[name])));
        let is_read = |parts: &[Variable]| {
            let own = self
                .graph
                .edges
                .iter()
                .filter(|edge| edge.involves(protocol, self.role))
                .filter_map(|edge| edge.command.as_ref());
            own.into_iter().any(|command| command.restriction.mentions(|variable| parts.contains(&variable)))
        };
        let needed = pairs.filter(move |[other, shown]| other.text != shown.text && is_read(&other.parts));
        needed.map(|[other, shown]| format!("{} := {}", other.text, shown.text)).unique()
    }

    /// The assertions of the like messages merged into an edge, less those that overlap them but went into other edges.
    fn region(&self, edge: &Edge, items: &[Item]) -> Option<String> {
        let is_own = |message: &MessageId| edge.messages().contains(message);
        let overlapping = self
            .graph
            .edges_from(edge.from)
            .iter()
            .filter(|other| other.origins.len() > 1 && other.messages().any(|message| is_own(&message)));
        let excluded = overlapping
            .flat_map(Edge::messages)
            .filter(|message| !is_own(message))
            .filter_map(|message| self.assertion(message, items));
        joined(
            edge.messages()
                .filter_map(|message| self.assertion(message, items))
                .chain(excluded.map(|text| format!("!({text})"))),
            " && ",
        )
    }

    /// A message's assertion, with its payload named as in `items`.
    fn assertion(&self, message: MessageId, items: &[Item]) -> Option<String> {
        let message = &self.protocol.messages[message];
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Item(item) => {
                let name = items[*item].name().or(message.items[*item].name()).expect("an assertion names the item");
                self.protocol.names[name].text.clone()
            }
        };
        Some(message.assertion.as_ref()?.text.iter().map(spell).collect())
    }

    fn updates_on<'a>(&'a self, edge: &'a Edge) -> impl Iterator<Item = String> + 'a {
        edge.origins.iter().take(1).flat_map(|origin| &origin.jumps).filter_map(|&jump| {
            let own = self.protocol.jumps[jump].updates.iter().filter(|update| update.owners.contains(&self.role));
            let text =
                own.map(|update| format!("{} := {}", self.protocol.names[update.name].text, update.text)).join(", ");
            (!text.is_empty()).then_some(text)
        })
    }

    /// The updates on the shortest hidden way from a node to the role's next message.
    fn updates_after(&self, start: NodeId) -> Vec<String> {
        if self.protocol.jumps.iter().all(|jump| jump.updates.is_empty()) {
            return Vec::new();
        }
        let hidden = |&node: &NodeId| {
            self.graph.steps(node).filter(|&(edge, _)| self.graph.edges[edge].is_hidden_from(self.protocol, self.role))
        };
        let acts =
            |&node: &NodeId| self.graph.edges_from(node).iter().any(|edge| edge.involves(self.protocol, self.role));
        let path = crate::explore::shortest_path(start, hidden, acts).map(|(path, _)| path).unwrap_or_default();
        path.iter().flat_map(|&edge| self.updates_on(&self.graph.edges[edge])).collect()
    }
}

/// The disjunction, where a missing assertion allows everything.
fn either(assertions: impl Iterator<Item = Option<String>>) -> Option<String> {
    joined(assertions.collect::<Option<Vec<String>>>()?.into_iter(), " || ")
}

fn joined(assertions: impl Iterator<Item = String>, glue: &str) -> Option<String> {
    let distinct: Vec<String> = assertions.unique().collect();
    let needs_brackets =
        |text: &str| distinct.len() > 1 && (text.contains("=>") || (glue == " && " && text.contains("||")));
    let mut parts = distinct.iter().map(|text| if needs_brackets(text) { format!("({text})") } else { text.clone() });
    (!distinct.is_empty()).then(|| parts.join(glue))
}
