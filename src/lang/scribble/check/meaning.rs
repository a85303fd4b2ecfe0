//! A protocol's one meaning: the graph of the runs that its roles can really make.
//!
//! The graph as written may allow more, where a sender cannot tell two nodes apart and so keeps to the
//! assertions of both (see [`super::narrowing`]). Properties, `monitor`, `test`, `trace`, `conform`,
//! `project` and the exports all ask here, so none of them reads the looser graph.

use super::behaviour::PassInputs;
use super::knowledge::known_values::KnownValues;
use super::narrowing::Registers;
use super::reliance::{history_of, keeping, reliances};
use super::scope::Scope;
use super::{Comparison, Findings, Prepared, RepairSyntax, Settings, Tell, interleaved_graph, merged};
use crate::base::diagnostic::{Edit, Repair};
use crate::base::source::Span;
use crate::engine::logic::Term;
use crate::engine::prover::{Memory, Prover};
use crate::engine::solve::Solver;
use crate::engine::temporal::Undecided;
use crate::lang::scribble::model::command::Dropped;
use crate::lang::scribble::model::graph::{Graph, Passage};
use crate::lang::scribble::model::machine::table::RoleTable;
use crate::lang::scribble::model::machine::{Inferred, RoleMachine, machine_view, project};
use crate::lang::scribble::model::view::{View, Viewer};
use crate::lang::scribble::model::{Branch, RoleId};
use crate::lang::scribble::network::endpoint::Endpoint;
use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// Each is worked out when it is first asked for. `None` stands for the graph as written.
#[derive(Default)]
pub struct Meanings {
    merged: OnceCell<Option<Graph>>,
    interleaved: OnceCell<Option<Graph>>,
    pub registers: RefCell<Registers>,
    /// Whether it is known that no sender holds back. That is much quicker to show with the blocks of a `par` in sequence.
    pub is_as_written: bool,
}

/// What the condition of a receive says, in a role's machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receives {
    /// The sender's assertion, which may name values that the role never sees.
    AsPromised,
    /// What the role can rely on, in terms of the values that it holds.
    AsReliedOn,
}

/// Nothing is reported while the meaning is worked out, so no repair needs spelling.
pub(super) struct NoRepairs;

impl RepairSyntax for NoRepairs {
    fn comparisons(&self, _: Span, _: &dyn Fn(&str) -> Option<Term>) -> Vec<Comparison> {
        Vec::new()
    }

    fn strengthen(&self, _: Span, _: &str) -> Option<Repair> {
        None
    }

    fn forward(&self, _: Span, _: &str) -> Option<Edit> {
        None
    }

    fn make_service(&self, _: Span, _: RoleId) -> Option<Repair> {
        None
    }

    fn make_race(&self, _: &Branch, _: RoleId) -> Option<Repair> {
        None
    }

    fn tell(&self, _: &Branch, _: RoleId, _: RoleId, _: Tell) -> Option<Repair> {
        None
    }
}

impl Prepared {
    /// Identical branches are merged, and each sender keeps to what is safe for all that it knows.
    pub fn merged_graph(&self, solver: &mut Solver) -> Result<&Graph, Undecided> {
        self.expect_no_copies()?;
        if self.meanings.merged.get().is_none() {
            let written = merged(&self.protocol, &self.graph, &Dropped::default(), solver)?;
            _ = self.meanings.merged.set(self.real_runs(written, solver)?);
        }
        Ok(self.meanings.merged.get().and_then(Option::as_ref).unwrap_or(&self.graph))
    }

    /// The same with no forks, so that each run is one path.
    pub fn graph_of_runs(&self, solver: &mut Solver) -> Result<&Graph, Undecided> {
        self.expect_no_copies()?;
        if !self.graph.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. })) {
            return self.merged_graph(solver);
        }
        if self.meanings.interleaved.get().is_none() {
            let written = interleaved_graph(&self.protocol, &Dropped::default(), solver)?;
            _ = self.meanings.interleaved.set(self.real_runs(Cow::Owned(written), solver)?);
        }
        Ok(self.meanings.interleaved.get().and_then(Option::as_ref).unwrap_or(&self.graph))
    }

    /// The machines of these roles.
    pub fn project(
        &self,
        roles: &[RoleId],
        receives: Receives,
        solver: &mut Solver,
    ) -> Result<Vec<RoleMachine>, Undecided> {
        self.expect_no_copies()?;
        let protocol = &self.protocol;
        let written = merged(protocol, &self.graph, &Dropped::default(), solver)?;
        let viewer = Viewer::new(protocol, &written);
        // One prover serves all the roles whose machines come from the graph as it is written.
        let mut history = None;
        let mut machine_of = |graph: &Graph, view: &View, inferred: Option<&Inferred>, solver: &mut Solver| {
            if receives == Receives::AsPromised {
                return project(protocol, graph, view, inferred, None);
            }
            let reliances = match inferred {
                Some(_) => reliances(
                    protocol,
                    graph,
                    view,
                    &mut Prover::new(solver, || history_of(protocol, graph), protocol.written_invariants()),
                ),
                None => {
                    let (system, memory) = history.take().unwrap_or_else(|| {
                        (Rc::new(history_of(protocol, graph)), Memory::new(protocol.written_invariants()))
                    });
                    let mut prover = Prover::resume(solver, system.clone(), memory);
                    let reliances = reliances(protocol, graph, view, &mut prover);
                    history = Some((system, prover.into_memory()));
                    reliances
                }
            };
            project(protocol, &keeping(graph, &reliances), view, inferred, Some(&reliances))
        };
        self.with_inference(|given| {
            let machine = |&role: &RoleId| {
                let view = machine_view(protocol, &written, &viewer, role, solver)?;
                let mut known_values = KnownValues::new(protocol, &written, role);
                let is_told = |machine: &RoleMachine, solver: &mut Solver| {
                    receives == Receives::AsPromised || !machine.has_untold_end(solver)
                };
                // Most roles always know which assertion applies, and their machines carry the written ones.
                if protocol.local_role.is_some()
                    || self
                        .checker(&written, given, solver, &mut Findings::default())
                        .uncertain_sends(&view, &mut known_values)
                        .is_empty()
                {
                    let machine = machine_of(&written, &view, None, solver)?;
                    if is_told(&machine, solver) {
                        return Ok(machine);
                    }
                }
                let (real_runs, tells_ends) = (self.merged_graph(solver)?, receives == Receives::AsReliedOn);
                let (graph, view, inferred) = self.infer_conditions(real_runs, role, tells_ends, given, solver)?;
                let machine = machine_of(&graph, &view, Some(&inferred), solver)?;
                if !is_told(&machine, solver) {
                    let name = &protocol.roles[role];
                    return Err(Undecided::Because(format!("it is not known how {name} tells that it has finished")));
                }
                Ok(machine)
            };
            roles.iter().map(machine).collect()
        })
    }

    /// The machines of these roles, ready to be run together.
    pub fn endpoints(&self, roles: &[RoleId], solver: &mut Solver) -> Result<Vec<Endpoint>, Undecided> {
        let protocol = &self.protocol;
        let machines = self.project(roles, Receives::AsReliedOn, solver)?;
        let graph = if protocol.has_races() { self.merged_graph(solver)? } else { &self.graph };
        Ok(machines
            .iter()
            .zip(roles)
            .map(|(machine, &role)| {
                machine.endpoint(protocol, solver).among_crashes(protocol, role).in_races(protocol, graph, role)
            })
            .collect())
    }

    /// What the role has to do at run time, in the copies too.
    pub fn table(&self, role: RoleId, solver: &mut Solver) -> Result<RoleTable, Undecided> {
        let protocol = &self.protocol;
        let roles: Vec<RoleId> = protocol.roles.indices().filter(|&own| protocol.spawning.real(own) == role).collect();
        let machines = self.project(&roles, Receives::AsReliedOn, solver)?;
        let graph = if protocol.has_races() { self.merged_graph(solver)? } else { &self.graph };
        Ok(RoleTable::new(protocol, graph, &roles.into_iter().zip(machines).collect::<Vec<_>>(), solver))
    }

    /// A protocol that passes the check without `--infer-knowledge` means the same with it.
    fn with_inference<Output>(&self, work: impl FnOnce(PassInputs) -> Output) -> Output {
        let settings = Settings { infer_knowledge: true, ..Settings::default() };
        let (scope, _) = Scope::check(&self.protocol, &self.graph, settings, &NoRepairs, &mut Findings::default());
        work(PassInputs {
            scope: &scope,
            scoped: &self.graph,
            dropped: &Dropped::default(),
            settings,
            spelling: &NoRepairs,
        })
    }

    /// Whether every sender can safely send all that its assertions allow.
    pub(super) fn is_as_written(&self, solver: &mut Solver) -> bool {
        let Ok(written) = merged(&self.protocol, &self.graph, &Dropped::default(), solver) else { return false };
        let risks =
            self.with_inference(|given| self.checker(&written, given, solver, &mut Findings::default()).risks());
        risks.is_ok_and(|risks| risks.is_empty())
    }

    fn real_runs(&self, written: Cow<Graph>, solver: &mut Solver) -> Result<Option<Graph>, Undecided> {
        self.with_inference(|given| self.narrowed(written, given, solver))
    }

    fn narrowed(
        &self,
        written: Cow<Graph>,
        given: PassInputs,
        solver: &mut Solver,
    ) -> Result<Option<Graph>, Undecided> {
        let risks = if self.meanings.is_as_written {
            Vec::new()
        } else {
            self.checker(&written, given, solver, &mut Findings::default()).risks()?
        };
        let Some(first) = risks.first() else {
            return Ok(if let Cow::Owned(graph) = written { Some(graph) } else { None });
        };
        if let Some(graph) = self.narrow_exactly(&written, &risks, given, solver)? {
            return Ok(Some(stopped_at_faults(graph)));
        }
        Undecided::unless_before(solver.deadline)?;
        let action = written.edges[first.edge].action().expect("a role sends messages");
        let sender = &self.protocol.roles[first.role];
        let quoted = self.protocol.quote(action);
        Err(Undecided::Because(format!("it is not known which values {sender} can safely send in {quoted}")))
    }
}

/// Where a sender has nothing safe to send, the check goes on with the assertions as written, so as to
/// find later faults. No real run goes on from there.
fn stopped_at_faults(mut graph: Graph) -> Graph {
    let commands = graph.edges.iter_mut().flat_map(|edge| &mut edge.command);
    for command in commands.filter(|command| !command.no_safe_payload.is_false()) {
        let command = Rc::make_mut(command);
        command.safe = command.safe.and(&command.no_safe_payload.not());
    }
    graph
}
