//! Decides whether a role can tell each late message from the live ones.
//!
//! ```text
//! rec Ask { get(key: Int) from C to S;
//!           choice at S { found(value: Int) from S to C; continue Ask; } or at C { giveUp() from C to S; continue Ask; } }
//! ```
//!
//! Nothing marks the `found` that C gave up on. It stays in the channel until C reads a later message from S, and in the
//! next round C takes it for the answer. With an `id` that C can check, it would not fit, and be dropped.
//!
//! A late message that fits is harmless if the live one is sure to be the same. It is then that one's *twin*, and the
//! receiver may go on before the live one is sent. [`with_twins`] marks that in the graph, for the other checks.

mod replay;
mod tracking;
mod twins;

pub use twins::with_twins;

use super::Checker;
use super::structure::races::overtaking_edges;
use crate::base::diagnostic::{Code, Diagnostic, Event, Run};
use crate::base::limits::Exceeded;
use crate::lang::scribble::explain::runs::free_steps;
use crate::lang::scribble::model::graph::{Edge, Fate, Graph};
use crate::lang::scribble::model::view::View;
use crate::lang::scribble::model::{ActionId, Protocol, RoleId};
use itertools::Itertools;
use replay::reaches_the_head;
use tracking::{Meeting, Outcome, Runs, Tracker};

/// The roles that can be sent a late message.
fn receivers(protocol: &Protocol, graph: &Graph) -> Vec<RoleId> {
    let late = graph.edges.iter().filter(|edge| edge.is_dropped()).filter_map(Edge::action);
    late.map(|action| protocol.actions[action].to).sorted().dedup().collect()
}

impl Checker<'_> {
    pub(super) fn check_late_messages(&mut self) -> Result<(), Exceeded> {
        let Checker { protocol, graph, .. } = *self;
        let has_twins = graph.edges.iter().any(|edge| edge.fate == Fate::Anticipated);
        for role in receivers(protocol, graph) {
            let view = self.view(role)?;
            let tracker = Tracker::new(protocol, graph, &view, Runs::All)?;
            let mut outcome = tracker.mistake(self.prover.solver);
            if let Outcome::Found(suspect, run) = &outcome
                && has_twins
                && !reaches_the_head(protocol, graph, &view, run)
            {
                outcome = self.real_mistake(&view)?.unwrap_or(Outcome::Unknown(*suspect));
            }
            let finding = match outcome {
                Outcome::Never => self.early_message_dropped(&view, &tracker)?,
                Outcome::Found(meeting, run) => Some(self.late_message(meeting, &run)),
                Outcome::Unknown(meeting) => {
                    Some(self.undecided_lateness(meeting.action, &graph.edges[meeting.mistaken]))
                }
            };
            finding.into_iter().for_each(|finding| self.findings.report(finding));
        }
        Ok(())
    }

    /// The tracker only supposes that twins were read. A run is real if it needs none, or if its replay shows them.
    fn real_mistake(&mut self, view: &View) -> Result<Option<Outcome>, Exceeded> {
        let Checker { protocol, graph, .. } = *self;
        for runs in [Runs::Sure, Runs::FirstOfEachTwin] {
            let outcome = Tracker::new(protocol, graph, view, runs)?.mistake(self.prover.solver);
            if let Outcome::Found(_, run) = &outcome
                && (runs == Runs::Sure || reaches_the_head(protocol, graph, view, run))
            {
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    fn undecided_lateness(&self, action: ActionId, edge: &Edge) -> Diagnostic {
        let name = &self.protocol.roles[self.protocol.actions[action].to];
        let message =
            format!("could not decide whether {name} can tell a late {} from a live one", self.protocol.quote(action));
        Diagnostic::warning(Code::Undecided, edge.span(self.protocol), message)
            .here("neither proved nor refuted")
            .help("give each request a greater id than the last, and have the answer carry it")
    }

    fn late_message(&self, meeting: Meeting, run: &tracking::Found) -> Diagnostic {
        let Checker { protocol, graph, .. } = *self;
        let name = &protocol.roles[protocol.actions[meeting.action].to];
        let quoted = protocol.quote(meeting.action);
        let (before, after) = run.steps.split_at(run.late);
        let late = self
            .run(&after[..1])
            .events
            .into_iter()
            .map(|event| Event { note: Some("still on its way".into()), ..event });
        let events = self.run(before).events.into_iter().chain(late).chain(self.run(&after[1..]).events).collect();
        let outcome = format!("the late {quoted} arrives, and {name} takes it for a live one");
        let mistaken = graph.edges[meeting.mistaken].span(protocol);
        let mut error =
            Diagnostic::error(Code::LateMessage, mistaken, format!("{name} can take a late {quoted} for a live one"))
                .here(format!("{name} waits for this, and nothing tells it from the late one"))
                .label(graph.edges[after[0].transition].span(protocol), "this can come late")
                .help(format!(
                    "give {quoted} a value that {name} can check, such as an id that grows with each request; or have a repeated request get the same answer"
                ));
        if let Some((race, _)) = before.iter().rev().find_map(|step| graph.edges[step.transition].turn()) {
            error = error.label(
                protocol.races[race].span,
                format!("{} does not wait here", protocol.roles[protocol.races[race].decider]),
            );
        }
        error.run(Run { events, outcome: Some(outcome), loop_start: None, about: Some(name.clone()) })
    }

    /// A role drops what it is not ready for, if that can be late. So no live message like it may come early.
    fn early_message_dropped(&self, view: &View, tracker: &Tracker) -> Result<Option<Diagnostic>, Exceeded> {
        let Checker { protocol, graph, .. } = *self;
        for (state, action) in tracker.to_be_dropped() {
            let sender = Some(protocol.actions[action].from);
            if view.states[state].moves.iter().all(|step| Some(protocol.actions[step.action].from) != sender) {
                continue;
            }
            let is_due = |edge: &Edge| {
                edge.involves(protocol, view.role) && edge.sender(protocol) != sender && !edge.is_abandoned
            };
            // What fits a move is not dropped, and `structure` has seen to it.
            let can_drop = self.is_constrained || view.after(state, action).is_none();
            for due in view.states[state]
                .nodes
                .iter()
                .flat_map(|&node| graph.leaving(node))
                .filter(|&edge| can_drop && is_due(&graph.edges[edge]))
            {
                let overtaking = overtaking_edges(protocol, graph, view.role, due, action)?;
                let is_live =
                    |edge: &&Edge| !edge.is_abandoned && !edge.is_concurrent_with(protocol, &graph.edges[due]);
                let Some(early) = overtaking.into_iter().map(|edge| &graph.edges[edge]).find(is_live) else { continue };
                if graph.edges[due].sender(protocol) == Some(view.role) && view.after(state, action).is_some() {
                    continue;
                } else if self.is_constrained {
                    return Ok(Some(self.undecided_lateness(action, early)));
                }
                let (name, quoted) = (&protocol.roles[view.role], protocol.quote(action));
                let outcome = Some(format!("a live {quoted} comes early, and {name} drops it"));
                let run = Run {
                    outcome,
                    about: Some(name.clone()),
                    ..self.run(&free_steps(&graph.shortest_path_to(graph.edges[due].from)))
                };
                let error = Diagnostic::error(
                    Code::LateMessage,
                    early.span(protocol),
                    format!("{name} can take a live {quoted} for a late one"),
                )
                .here("this can come before its turn")
                .label(graph.edges[due].span(protocol), "while this is due")
                .help("give the two messages different labels");
                return Ok(Some(error.run(run)));
            }
        }
        Ok(None)
    }
}
