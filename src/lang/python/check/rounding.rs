//! Warns of a spec whose `/` or `mod` gives it another value than the same text has in Python.
//!
//! A spec rounds towards zero and Python rounds down, so `-7 / 2` is -3 in the one and `-7 // 2` is -4 in the other.

use super::Program;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Span;
use crate::engine::solve::Solver;
use crate::engine::temporal::{Question, Truth};
use itertools::Itertools;

/// Only a warning is at stake. In the units of [`Solver::work`].
const WORK_FOR_A_SPEC: u64 = 200_000;

fn warning(spec: Span) -> Diagnostic {
    Diagnostic::warning(Code::Rounding, spec, "`/` or `mod` in this spec can round otherwise than in Python")
        .here("for a negative number, a spec rounds towards zero and Python rounds down")
        .help("for Python's rounding, write `a // b`, and `a - a // b * b` for its remainder")
}

impl Program {
    pub fn rounding_warnings(&self, solver: &mut Solver) -> Vec<Diagnostic> {
        let domain = self.inputs.domain();
        let mut specs = Vec::new();
        for (spec, differs) in &self.inputs.rounding_matters {
            let others = self.inputs.assumptions.iter().filter(|(other, _)| other != spec);
            let allowed = others.fold(domain.clone(), |allowed, (_, assumed)| allowed.and(assumed));
            specs.extend(solver.is_satisfiable(&allowed.and(differs)).then_some(*spec));
        }
        for (spec, differs) in &self.rounding_matters {
            let questions = vec![Question::invariant(*spec, String::new(), differs.not())];
            let mut nodes = self.nodes.clone();
            nodes.iter_mut().for_each(|node| node.fault = None);
            let watching = Program { nodes, questions, ..self.clone() };
            let limit = solver.limit_work(WORK_FOR_A_SPEC);
            let answers = watching.answers(&watching, solver, &|_| {});
            solver.restore(limit);
            specs.extend(matches!(answers.questions[0], Some((Truth::Fails, _))).then_some(*spec));
        }
        specs.into_iter().unique().map(warning).collect()
    }
}
