//! The payloads that a sender can risk, where those are fewer than its assertion allows.
//!
//! Checks first let a sender send all that its assertion allows, which can only add faults. So these
//! guards are worked out only once a fault is found.

use super::Checker;
use super::knowledge::{Uncertainty, forbidden, is_risky};
use super::layers::Extent;
use super::sight::Sight;
use super::window::{Verdict, Window, pair};
use crate::explore::reachable;
use crate::limits::Exceeded;
use crate::logic::{Term, Variable};
use crate::protocol::graph::{EdgeId, NodeId};
use crate::protocol::view::{View, Viewer};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// How many of the role's moves are looked back over, in each try.
const DEPTHS: [usize; 3] = [0, 2, 8];

pub type Guards = Vec<(EdgeId, Term)>;

pub struct Narrowing {
    /// Each lets through only payloads that are safe.
    pub guards: Guards,
    /// Whether they also let through all that are.
    pub is_exact: bool,
}

/// An edge on which some allowed payload may not be safe.
struct Risk<'a> {
    view: &'a View,
    at: &'a Uncertainty,
    edge: EdgeId,
}

impl Checker<'_> {
    /// Guards beyond the known ones, if there are any. What is safe depends on the runs that come
    /// before, so exact guards are found in rounds, the earliest first. Without `in_rounds`, all come at once.
    pub fn narrowing(&mut self, known: &Guards, in_rounds: bool) -> Result<Option<Narrowing>, Exceeded> {
        let (protocol, graph) = (self.protocol, self.graph);
        let (viewer, mut uncertain) = (Viewer::new(protocol, graph), Vec::new());
        for role in protocol.roles.indices().filter(|role| !self.stopped.contains(role.index())) {
            let (view, mut sight) = (viewer.view(role)?, Sight::new(protocol, graph, role));
            let plain = self.plain_states(&view, &mut sight);
            let own = self.uncertainties(&view, &mut sight, &plain);
            uncertain.extend((!own.is_empty()).then_some((view, own)));
        }
        let risks = uncertain.iter().flat_map(|(view, own)| self.risks(view, own, known)).collect_vec();
        let targets = risks.iter().map(|risk| graph.edges[risk.edge].to);
        let later: FxHashSet<NodeId> =
            reachable(targets, |&node| graph.edges_from(node).iter().map(|edge| edge.to)).into_iter().collect();
        let is_early = |risk: &&Risk| risk.at.choice.iter().all(|&edge| !later.contains(&graph.edges[edge].from));
        let (mut guards, mut is_exact) = (Vec::new(), true);
        let (early, mut late): (Vec<_>, Vec<_>) = risks.iter().partition(is_early);
        // Where a role can be left with nothing safe to send, that is the fault, and nothing is narrowed.
        let choices = early.chunk_by(|one, other| std::ptr::eq(one.at, other.at));
        let has_a_move = |choice: &&[&Risk]| {
            let Risk { view, at, .. } = *choice[0];
            !matches!(self.helplessness(view, &mut Sight::new(protocol, graph, view.role), at).0, Verdict::Fault(_))
        };
        let mut early = choices.filter(has_a_move).flatten().copied().collect_vec();
        late.extend(early.extract_if(.., |_| !in_rounds));
        for risk in early {
            let (guard, is_whole) = self.safe_payloads(risk);
            guards.push((risk.edge, guard));
            is_exact &= is_whole;
        }
        if guards.is_empty() || !is_exact {
            guards.extend(late.into_iter().map(|risk| (risk.edge, self.safe_payloads(risk).0)));
            is_exact = false;
        }
        Ok((!guards.is_empty()).then_some(Narrowing { guards, is_exact }))
    }

    fn risks<'a>(&mut self, view: &'a View, uncertainties: &'a [Uncertainty], known: &Guards) -> Vec<Risk<'a>> {
        let (graph, mut risks) = (self.graph, Vec::new());
        let sight = &mut Sight::new(self.protocol, graph, view.role);
        for at in uncertainties.iter().filter(|at| !known.iter().any(|(edge, _)| at.choice.contains(edge))) {
            let by_action = at.choice.iter().filter_map(|&edge| Some((graph.edges[edge].action()?, edge)));
            let risky = by_action.into_group_map().into_iter().sorted();
            let edges = risky.filter(|(action, _)| self.may_be_risky(view, sight, at, *action)).flat_map(|own| own.1);
            risks.extend(edges.map(|edge| Risk { view, at, edge }));
        }
        risks
    }

    /// A condition under which the payload is safe, and whether it is so under no other.
    fn safe_payloads(&mut self, risk: &Risk) -> (Term, bool) {
        let (view, state, edge) = (risk.view, risk.at.state, &self.graph.edges[risk.edge]);
        let (sight, mut safe) = (&mut Sight::new(self.protocol, self.graph, view.role), Term::truth(false));
        let mut whole = self.window(view, sight, state, view.states.len(), Extent::Covering).filter(|own| own.is_exact);
        for depth in DEPTHS {
            let Some(mut window) = self.window(view, sight, state, depth, Extent::Covering) else { break };
            let Some(risky) = self.risky_payloads(risk, &mut window) else { break };
            safe = risky.not();
            let guard = self.prover.system.transitions[risk.edge].guard.clone();
            let whole = match &mut whole {
                Some(whole) => whole,
                // In a loop no try can be shown exact, and each costs more than the last.
                None if self.prover.solver.refutes(&guard.and(&safe)) => continue,
                None => break,
            };
            let refused = Term::all([whole.is_at(edge.from), guard, risky]);
            let is_safe = is_risky(whole, &risk.at.offers, edge.action().expect("moves are messages")).not();
            if self.prover.solver.refutes(&whole.run_to(&refused).and(&is_safe)) {
                return (safe, true);
            }
        }
        (safe, false)
    }

    /// Over the slots and the variables: that some run with these values has a lookalike which forbids the payload.
    fn risky_payloads(&mut self, risk: &Risk, window: &mut Window) -> Option<Term> {
        let (graph, edge) = (self.graph, &self.graph.edges[risk.edge]);
        let shown = self.last_seen(risk.view.role, edge.from).into_iter();
        let read = risk.at.choice.iter().flat_map(|&edge| graph.edges[edge].restriction().variables());
        let variables = shown.chain(read).filter(|variable| variable.position().is_none()).unique();
        let marks = variables.map(|variable| (Variable::fresh(variable.sort()), variable.term())).collect_vec();
        let is_here = Term::all(marks.iter().map(|(mark, value)| mark.term().equals(value)));
        let (is_here, forbids) =
            (is_here.and(&window.is_at(edge.from)), forbidden(window, &risk.at.offers, edge.action()?));
        let both = pair(window, &is_here, &forbids).0;
        let kept = marks.into_iter().map(|(mark, value)| (window.parameter(mark), value)).collect_vec();
        let is_bound = |symbol: &Variable| symbol.position().is_none() && kept.iter().all(|(own, _)| own != symbol);
        let bound = both.variables().into_iter().filter(is_bound).collect_vec();
        Some(self.prover.solver.eliminate_by_cases(&bound, &both)?.with(&kept))
    }
}
