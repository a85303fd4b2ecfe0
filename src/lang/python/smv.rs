//! A program as an SMV module. Each run-time fault and postcondition sets a flag, which an invariant denies.

use super::model::Program;
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Sort, Term, Variable};
use crate::engine::solve::Solver;
use crate::engine::temporal::smv::{Module, Runs};
use crate::engine::temporal::symbolic::{Legend, Observed};
use crate::engine::temporal::{Question, Undecided};
use crate::syntax::fault::FaultKind;
use itertools::Itertools;

/// A variable that becomes true when the code at the span fails.
struct Flag {
    fault: FaultKind,
    span: Span,
    variable: Variable,
}

impl Program {
    pub fn module(&self, sources: &Sources, solver: &mut Solver) -> Result<Module, Undecided> {
        if self.has_sequences() {
            return Err(Undecided::Because("SMV has no lists of any length".into()));
        }
        let flags = self.flags();
        let ranges = self.bounds(solver);
        let line = |span| sources.start(span).line;
        let variable = |variable: Variable| {
            let name = self.names.iter().find(|(named, _)| *named == variable).map(|(_, name)| name.clone());
            let flag = flags.iter().find(|flag| flag.variable == variable);
            let name = name.or(flag.map(|flag| format!("failed_on_line_{}", line(flag.span))));
            (name, ranges.as_ref().map(|ranges| ranges.get(&variable).copied().unwrap_or_default()))
        };
        // Location 0 is the start, which chooses the inputs.
        let location = |location: usize| match self.nodes[location - 1].statement {
            Some(span) => {
                (format!("line_{}", line(span)), sources.text(span).lines().next().unwrap_or_default().to_owned())
            }
            None => ("end".into(), String::new()),
        };
        let read = self.questions.iter().flat_map(|question| &question.atoms).flat_map(Term::variables);
        let read_by_specs = read.chain(flags.iter().map(|flag| flag.variable)).collect_vec();
        let mut builder = self.with_flags(&flags, &read_by_specs).sliced().flattened(&Legend {
            title: format!("{}, from line {}", sources.path(self.span.file).display(), line(self.span)),
            is_deterministic: true,
            atoms: Vec::new(),
            read_by_specs,
            variable: &variable,
            location: &location,
        })?;

        // The assumptions may rule out every input.
        let runs = if solver.refutes(&builder.module().init) { Runs::None } else { Runs::Fair };
        let never_fails = flags.iter().map(|flag| self.never_fails(sources, flag));
        for question in self.questions.iter().cloned().chain(never_fails).sorted_by_key(|question| question.span) {
            builder.ask(question, runs);
        }
        builder.finish()
    }

    /// One for each fault and each postcondition, in the order of the source.
    fn flags(&self) -> Vec<Flag> {
        let faults = self.nodes.iter().filter_map(|node| node.fault);
        let postconditions = self.postconditions.iter().map(|(span, _)| (FaultKind::Postcondition, *span));
        let all = faults.chain(postconditions).unique().sorted_by_key(|(_, span)| *span);
        all.map(|(fault, span)| Flag { fault, span, variable: Variable::fresh(Sort::Bool) }).collect()
    }

    fn never_fails(&self, sources: &Sources, flag: &Flag) -> Question {
        let postcondition =
            self.postconditions.iter().find(|(span, _)| flag.fault == FaultKind::Postcondition && *span == flag.span);
        let text = match postcondition {
            Some((_, text)) => text.clone(),
            None => format!("`{}` on line {} does not fail", sources.text(flag.span), sources.start(flag.span).line),
        };
        Question::invariant(flag.span, text, flag.variable.term().not())
    }

    /// The program with the flags set, and with an atom for each variable that slicing must keep.
    fn with_flags(&self, flags: &[Flag], read_by_specs: &[Variable]) -> Observed {
        let shown = self.shown.iter().flat_map(|shown| shown.value.variables());
        let kept = shown.chain(read_by_specs.iter().copied()).chain(self.inputs.variables.iter().copied());
        let atoms = kept.unique().map(Variable::term).collect_vec();
        let mut observed = self.observed(&[]);
        for position in observed.positions.iter_mut().flatten() {
            position.atoms = atoms.clone();
        }
        for transition in observed.system.transitions.iter_mut().filter(|transition| transition.from != transition.to) {
            let fault = self.nodes[transition.to - 1].fault;
            let raised = flags.iter().filter(|flag| fault == Some((flag.fault, flag.span)));
            transition.assignments.extend(raised.map(|flag| (flag.variable, Term::truth(true))));
        }
        observed
    }
}
