//! Searches the product of all roles, and explains its counterexample.

use super::product_values::events_with_values;
use crate::base::diagnostic::{Code, Diagnostic, Event, Run};
use crate::base::limits::Exceeded;
use crate::base::source::Span;
use crate::lang::scribble::check::knowledge::indistinguishable::Verdict;
use crate::lang::scribble::check::structure::product::{Fault, Machines, RoleStep};
use crate::lang::scribble::check::{Checker, interleaved_graph};
use crate::lang::scribble::model::graph::{Edge, Graph};
use crate::lang::scribble::model::{Branch, Protocol, RoleId};
use itertools::Itertools;

pub const CONTESTED: &str = "several roles can open this choice, and they can choose differently";

const UNLESS_VALUES: &str = "the roles can part ways here unless the values prevent it";

/// How many runs that leave the protocol are tried with values.
const MOST_RUNS_TRIED: usize = 200;

/// A choice whose branches open with messages from different roles.
struct ContestedChoice<'a> {
    /// The branches may belong to several choices, if one opens directly with another.
    branches: Vec<&'a Branch>,
    /// The first send of each branch.
    openings: Vec<RoleStep>,
}

impl ContestedChoice<'_> {
    fn is_at(&self, span: Span) -> bool {
        self.branches.iter().any(|branch| branch.choice == span)
    }

    fn choosers(&self) -> impl Iterator<Item = RoleId> {
        self.branches.iter().map(|branch| branch.chooser)
    }

    fn openers(&self) -> impl Iterator<Item = RoleId> {
        self.openings.iter().map(|&(role, _)| role)
    }

    /// Whether the run ends with one role opening a branch after another role has opened one.
    fn is_opened_twice(&self, run: &[RoleStep]) -> bool {
        let Some((last, earlier)) = run.split_last() else { return false };
        self.openings.contains(last) && earlier.iter().any(|step| step.0 != last.0 && self.openings.contains(step))
    }

    /// Whether the finding is that one of these roles cannot tell whether this choice leaves it anything to do.
    fn is_unclear_end(&self, protocol: &Protocol, found: &Diagnostic, mut roles: impl Iterator<Item = RoleId>) -> bool {
        let about = found.run.as_ref().and_then(|run| run.about.as_ref());
        found.code == Code::UnclearEnd
            && self.is_at(found.span)
            && roles.any(|role| about == Some(&protocol.roles[role]))
    }
}

impl<'a> Checker<'a> {
    /// `span` is the choice that several roles can open, or else the `par` that shares channels.
    pub fn search_all_roles(&mut self, span: Span, has_rivals: bool) -> Result<(), Exceeded> {
        let undecided = |reason: &str| {
            Diagnostic::warning(Code::Undecided, span, "could not decide whether the roles stay together")
                .here(reason)
                .help(
                    "let one role open every branch of a choice, and give the blocks of a `par` channels of their own",
                )
        };
        if self.protocol.has_races() || self.protocol.has_crashes() {
            self.findings.report(undecided("the roles are not run together if there are races or crashes"));
            return Ok(());
        }
        let graph = &interleaved_graph(self.protocol, self.dropped, self.prover.solver)?;
        let has_unclear_ends = self.findings.diagnostics.iter().any(|found| found.code == Code::UnclearEnd);
        let machines = Machines::new(self.protocol, graph, has_rivals)?;
        // A send by a role that may have finished would only show an `unclear-end` over again.
        let is_new = |run: &[RoleStep]| !(has_unclear_ends && machines.ends_with_send_after_unclear_end(run));
        let mut tried = 0;
        let mut is_real = |run: &[RoleStep]| {
            tried += 1;
            tried > MOST_RUNS_TRIED || events_with_values(self.protocol, graph, run, self.prover.solver).is_some()
        };
        let diagnostic = match machines.search(|run| is_new(run) && is_real(run)) {
            Verdict::Fine => None,
            Verdict::Unknown if tried > 0 => Some(undecided(UNLESS_VALUES)),
            Verdict::Unknown => {
                Some(undecided("no fault was found, but the roles have more runs from here than were tried"))
            }
            Verdict::Fault((fault, run)) => {
                Some(match events_with_values(self.protocol, graph, &run, self.prover.solver) {
                    Some(events) => self.explain_product_fault(span, has_rivals, &fault, events),
                    None => undecided(UNLESS_VALUES),
                })
            }
        };
        if let Some(diagnostic) = diagnostic
            && (!has_unclear_ends || (diagnostic.is_error() && !self.has_finding_about_same_role(&diagnostic)))
        {
            self.findings.report(diagnostic);
        }
        if has_unclear_ends && has_rivals {
            for choice in self.contested_choices() {
                self.replace_unclear_ends(&choice, &machines, graph);
            }
        }
        Ok(())
    }

    /// One choice gets one error for each role that it confuses. Such a message begins with the role's name.
    fn has_finding_about_same_role(&self, diagnostic: &Diagnostic) -> bool {
        let subject = diagnostic.message.split(' ').next();
        let mut known = self.findings.diagnostics.iter();
        known.any(|known| known.span == diagnostic.span && known.message.split(' ').next() == subject)
    }

    fn contested_choices(&self) -> Vec<ContestedChoice<'a>> {
        let protocol = self.protocol;
        let graph = self.graph;
        let mut contested: Vec<ContestedChoice> = Vec::new();
        for node in (0..graph.nodes()).filter(|&node| graph.leaving(node).len() > 1) {
            for edges in graph.choices(protocol, graph.leaving(node)) {
                let mut choice = ContestedChoice { branches: Vec::new(), openings: Vec::new() };
                for edge in edges.iter().map(|&edge| &graph.edges[edge]) {
                    if let (Some(action), Some(branch)) = (edge.action(), edge.branch())
                        && self.empty_branch(edge).is_none()
                    {
                        choice.branches.push(&protocol.branches[branch]);
                        choice.openings.push((protocol.actions[action].from, action));
                    }
                }
                // Interleaving repeats a choice at many nodes.
                let is_known = |known: &ContestedChoice| {
                    known.openings == choice.openings && known.is_at(choice.branches[0].choice)
                };
                if !choice.openers().all_equal() && !contested.iter().any(is_known) {
                    contested.push(choice);
                }
            }
        }
        contested
    }

    /// A role that can open a branch, and has nothing to do in another, seems not to know whether it has finished:
    ///
    /// ```text
    /// choice at B { reply() from B to A; } or { timeout() from C to A; }
    /// ```
    ///
    /// The cause is that B and C can both go ahead. If a run shows that, it is reported instead.
    fn replace_unclear_ends(&mut self, choice: &ContestedChoice, machines: &Machines, graph: &Graph) {
        let protocol = self.protocol;
        let is_symptom =
            |found: &Diagnostic| choice.is_unclear_end(protocol, found, choice.openers().chain(choice.choosers()));
        if !self.findings.diagnostics.iter().any(is_symptom) {
            return;
        }
        let is_error_here = |found: &Diagnostic| found.is_error() && choice.is_at(found.span);
        let is_cause = |found: &Diagnostic| is_error_here(found) && found.code != Code::UnclearEnd;
        if !self.findings.diagnostics.iter().any(is_cause)
            && let Verdict::Fault((Fault::OffPath, run)) = machines.search(|run| choice.is_opened_twice(run))
            && let Some(events) = events_with_values(self.protocol, graph, &run, self.prover.solver)
        {
            let cause = self.explain_product_fault(choice.branches[0].choice, true, &Fault::OffPath, events);
            self.findings.report(cause);
        }
        let diagnostics = &mut self.findings.diagnostics;
        if diagnostics.iter().any(is_cause) {
            diagnostics.retain(|found| !is_symptom(found));
            return;
        }
        // With no race, a chooser that opens a branch knows what it chose. Its error stands only if there is no other.
        let blames_chooser = |found: &Diagnostic| {
            choice.is_unclear_end(protocol, found, choice.choosers().filter(|role| choice.openers().contains(role)))
        };
        if diagnostics.iter().any(|found| is_error_here(found) && !blames_chooser(found)) {
            diagnostics.retain(|found| !blames_chooser(found));
        }
    }

    fn explain_product_fault(&self, span: Span, has_rivals: bool, fault: &Fault, events: Vec<Event>) -> Diagnostic {
        let protocol = self.protocol;
        let code = if matches!(fault, Fault::OffPath) { Code::UnclearBranch } else { Code::Deadlock };
        let outcome = match *fault {
            Fault::OffPath => "no one path of the protocol has all these steps".into(),
            Fault::Waits(role) => format!("{} waits for ever", protocol.roles[role]),
            Fault::Unread(action) => {
                format!("{} never reads {}", protocol.roles[protocol.actions[action].to], protocol.quote(action))
            }
        };
        let run = Run { loop_start: None, events, outcome: Some(outcome), about: None };
        if !has_rivals {
            return Diagnostic::error(code, span, "the blocks of this `par` can hold each other up")
                .here("messages of one block can queue behind those of another")
                .help("put the messages that share a channel in one block")
                .run(run);
        }
        let opens_branch = |edge: &&Edge| {
            self.graph.leaving(edge.from).len() > 1
                && edge.branch().is_some_and(|branch| protocol.branches[branch].choice == span)
        };
        let openings = self.graph.edges.iter().filter(opens_branch).collect_vec();
        if let Some(found) = self.explain_silent_choice(code, &openings) {
            return found.run(run);
        }
        let mut diagnostic = Diagnostic::error(code, span, CONTESTED)
            .here("no single role decides here")
            .help("start every branch with a message from the role that chooses");
        let messages = openings.iter().filter_map(|edge| Some((edge, &protocol.actions[edge.action()?])));
        for (edge, action) in messages.unique_by(|(_, action)| (action.from, action.verb)) {
            let openers = [action.from, action.to].into_iter().filter(|&role| action.is_started_by(role));
            let names = openers.map(|role| &protocol.roles[role]).join(" or ");
            diagnostic = diagnostic.label(edge.span(protocol), format!("{names} can open this branch"));
        }
        let rivals =
            openings.iter().filter_map(|edge| Some((&protocol.branches[edge.branch()?], edge.sender(protocol)?)));
        let races = rivals.filter(|(branch, opener)| branch.chooser != *opener);
        diagnostic.repairs(races.filter_map(|(branch, opener)| self.spelling.make_race(branch, opener))).run(run)
    }

    /// The error for a choice that its chooser does make, but with no message in one branch:
    /// `choice at A { m() from A to B; } or { } n() from B to C;`.
    fn explain_silent_choice(&self, code: Code, openings: &[&Edge]) -> Option<Diagnostic> {
        let protocol = self.protocol;
        let empty = openings.iter().find_map(|edge| self.empty_branch(edge))?;
        let others = openings.iter().filter(|edge| self.empty_branch(edge).is_none()).collect_vec();
        if others.iter().any(|edge| edge.sender(protocol) != Some(empty.chooser)) {
            return None;
        }
        let first = others.first()?;
        let action = first.action()?;
        let receiver = protocol.actions[action].to;
        let chooser = &protocol.roles[empty.chooser];
        let name = &protocol.roles[receiver];
        let found = Diagnostic::error(code, empty.choice, format!("{name} cannot tell which branch {chooser} chose"))
            .here(format!("{name} is not told the outcome of this choice"))
            .label(first.span(protocol), format!("in one branch {name} waits for {}", protocol.quote(action)))
            .label(empty.block, format!("in this one {chooser} sends nothing"))
            .help(format!("send {name} a different message in each branch"));
        Some(self.with_notification_repairs(found, empty, receiver, first))
    }
}
