//! Puts a claim to the prover, and deals with every answer other than a real counterexample.
//!
//! The callers treat `None` as "no error to report". That never turns an open question into a proof: if the prover
//! cannot answer, an `undecided` warning has been reported here, and the file cannot be proved.

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::out_of_time;
use crate::base::source::Span;
use crate::engine::logic::{Kind, Operator, Term, Valuation};
use crate::engine::prover::system::Step;
use crate::engine::prover::{Patience, Reach, Witness};
use crate::lang::scribble::check::{Checker, is_slot};
use crate::lang::scribble::model::graph::NodeId;
use itertools::Itertools;

impl Checker<'_> {
    /// A run to the node that makes `violation` true, and so refutes the claim about the source at `span`.
    pub(super) fn counterexample(
        &mut self,
        node: NodeId,
        violation: &Term,
        span: Span,
        claim: &str,
    ) -> Option<Witness> {
        // A query that was undecided for one call of a protocol would use up the time again for the next.
        if violation.is_false() || self.is_reported(span, &[Code::Undecided]) {
            return None;
        }
        let answer = self.prover.reach(node, violation, Patience::FullAbridged);
        self.record_obligation(node, span, claim, &answer, || violation.clone());
        self.real_counterexample(node, answer, span, claim, || violation.clone())
    }

    /// The run in the prover's answer, if it is known to be real. Reports an unknown answer as undecided.
    pub(super) fn real_counterexample(
        &mut self,
        node: NodeId,
        answer: Reach,
        span: Span,
        claim: &str,
        violation: impl Fn() -> Term,
    ) -> Option<Witness> {
        match answer {
            Reach::Never => None,
            Reach::Run(witness) if self.may_be_spurious(&witness, &violation()) => None,
            Reach::Run(witness) => {
                self.consequences.extend(self.passes_a_fault(&witness).then_some(span));
                Some(witness)
            }
            Reach::Unknown => {
                let diagnostic = self.undecided(node, span, claim, &violation());
                self.findings.report(diagnostic);
                None
            }
        }
    }

    /// Whether some sender on the run has nothing safe to send, so that no real run goes on from there.
    pub fn passes_a_fault(&self, witness: &Witness) -> bool {
        let nothing_safe = |step: &Step| {
            let command = self.graph.edges[step.transition].command.as_ref()?;
            Some(&command.no_safe_payload).filter(|condition| !condition.is_false())
        };
        let mut values = Valuation::default();
        witness.steps.iter().any(|step| nothing_safe(step).is_some())
            && witness.steps.iter().any(|step| {
                let is_fault = nothing_safe(step).is_some_and(|condition| values.satisfies(condition));
                self.prover.system.take(step, &mut values);
                is_fault
            })
    }

    /// Whether the span already has an error with one of these codes, or is undecided and that is among them.
    pub(super) fn is_reported(&self, span: Span, codes: &[Code]) -> bool {
        self.findings.recent().any(|found| {
            found.span == span && codes.contains(&found.code) && (found.is_error() || found.code == Code::Undecided)
        })
    }

    /// Whether the run may break a condition that the prover never saw, because it is about an opaque type.
    /// Such a condition has already made the file undecided.
    fn may_be_spurious(&self, witness: &Witness, violation: &Term) -> bool {
        // A backward slice of the run: the variables that the violation depends on.
        let mut slice = violation.variables();
        for step in witness.steps.iter().rev() {
            let edge = &self.graph.edges[step.transition];
            let Some(command) = &edge.command else { continue };
            let read = command.terms().flat_map(Term::variables).filter(|&variable| !is_slot(variable));
            let written = command.assignments.iter().map(|(variable, _)| *variable);
            let touched = read.chain(written).collect_vec();
            if touched.iter().any(|variable| slice.contains(variable)) {
                slice.extend(touched);
            }
            let assertions = edge.messages().filter_map(|message| self.assertion(message));
            let unchecked = assertions.flat_map(|assertion| &assertion.unchecked);
            if unchecked.flat_map(|&name| &self.protocol.names[name].parts).any(|part| slice.contains(part)) {
                return true;
            }
        }
        false
    }

    fn undecided(&mut self, node: NodeId, span: Span, claim: &str, violation: &Term) -> Diagnostic {
        if self.prover.solver.is_out_of_time() {
            return out_of_time(span);
        }
        let wanted = self.quantifier_free(&violation.not());
        let follows_loop = self.prover.cut_before(node).is_some();
        let help = match self.spell(&wanted) {
            Some(wanted) if follows_loop && violation.has_products() => format!(
                "the arithmetic is not linear; write an invariant before the loop that implies `{wanted}` here, with no division"
            ),
            Some(wanted) if follows_loop => format!("write an invariant before the loop that implies `{wanted}` here"),
            _ if violation.has_sequences() => {
                "say in an earlier assertion what this needs of its lists or strings".into()
            }
            _ if violation.has_products() => {
                "the arithmetic is not linear; bound the factors, or define the value with `=`".into()
            }
            None if follows_loop => "write an invariant before the loop that implies it".into(),
            _ => "the solver reached its limit; try smaller or simpler assertions".into(),
        };
        Diagnostic::warning(Code::Undecided, span, format!("could not decide whether {claim}"))
            .here("neither proved nor refuted")
            .help(help)
    }

    /// Eliminates the quantifiers of a disjunction where the solver can, since an assertion cannot express them.
    fn quantifier_free(&mut self, condition: &Term) -> Term {
        match condition.kind() {
            Kind::Exists(bound, body) => self.prover.solver.eliminate(bound, body),
            Kind::Apply(Operator::Or, cases) => Term::any(cases.iter().map(|case| self.quantifier_free(case))),
            _ => condition.clone(),
        }
    }
}
