//! Solves linear constrained Horn clauses with Z3's Spacer engine (Komuravelli, Gurfinkel and Chaki,
//! "SMT-Based Model Checking for Recursive Programs", CAV 2014).
//!
//! A predicate stands for the reachable values at one loop head. These clauses ask whether a counter
//! can become negative, and Spacer answers that it cannot, with `i >= 0` for `P(i)`:
//!
//! ```text
//! i = 0        → P(i)
//! P(i)         → P(i + 1)
//! P(i) ∧ i < 0 → false
//! ```
//!
//! Soundness does not rest on Spacer: the caller checks that the invariants it offers are inductive.

use super::backend::{self, Setting};
use super::translate::{self, Translator, borrowed};
use super::{Effort, Solver, Stopwatch};
use crate::engine::logic::{Term, Variable};
use z3::ast::{Ast, Bool, Dynamic, forall_const};
use z3::{FuncDecl, SatResult};

/// A predicate, by its number, applied to terms.
pub type Atom = (usize, Vec<Term>);

/// `premise ∧ constraint → conclusion`. With no conclusion, it is a query: it concludes `false`.
pub struct Clause {
    pub premise: Option<Atom>,
    pub constraint: Term,
    pub conclusion: Option<Atom>,
}

impl Clause {
    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.premise.iter().chain(&self.conclusion).flat_map(|(_, arguments)| arguments).chain([&self.constraint])
    }
}

pub enum HornAnswer {
    /// No query is derivable. Each predicate has Spacer's invariant over its parameters, unless that
    /// cannot be written as a term. The invariants have not been checked.
    Safe(Vec<Option<Term>>),
    /// Some query is derivable.
    Unsafe,
    Unknown,
}

impl Solver {
    /// Solves the clauses. `parameters` has the formal parameters of each predicate.
    pub fn horn(&mut self, parameters: &[Vec<Variable>], clauses: &[Clause], effort: Effort) -> HornAnswer {
        if clauses.iter().flat_map(Clause::terms).any(Term::has_sequences) {
            return self.horn_with_sequences(parameters, clauses, effort);
        }
        let Some(mut settings) = self.limits(effort) else { return HornAnswer::Unknown };
        settings.push(("engine", Setting::Name("spacer")));
        // Inlining and slicing would leave quantifiers in the invariants.
        for pass in ["xform.inline_linear", "xform.inline_eager", "xform.slice"] {
            settings.push((pass, Setting::Flag(false)));
        }
        let stopwatch = Stopwatch::for_solver_call(self);
        let answer = self.in_private_context(|| run_spacer(parameters, clauses, &settings));
        self.work += if matches!(answer, HornAnswer::Unknown) { effort } else { Effort::SLIGHT }.as_work();
        let settled = match answer {
            HornAnswer::Safe(_) => Some(("safe", "Z3's Spacer")),
            HornAnswer::Unsafe => Some(("unsafe", "Z3's Spacer")),
            HornAnswer::Unknown => None,
        };
        stopwatch.log(self, format_args!("{} Horn clauses", clauses.len()), settled);
        answer
    }
}

fn run_spacer(parameters: &[Vec<Variable>], clauses: &[Clause], settings: &[(&str, Setting)]) -> HornAnswer {
    let solver = z3::Solver::new_for_logic("HORN").expect("Z3 knows Horn clauses");
    solver.set_params(&backend::parameters(settings));
    let predicates: Vec<FuncDecl> =
        parameters.iter().enumerate().map(|(number, variables)| declare(number, variables)).collect();
    let mut translator = Translator::default();
    for clause in clauses {
        solver.assert(rule(clause, &predicates, &mut translator));
    }
    // The clauses are satisfiable if the predicates have an interpretation, and that is the invariant.
    match (solver.check(), solver.get_model()) {
        (SatResult::Sat, Some(model)) => {
            let invariant = |(number, variables): (usize, &Vec<Variable>)| {
                let atom = (number, variables.iter().map(|variable| variable.term()).collect());
                let interpretation = model.eval(&application(&atom, &predicates, &mut translator), false)?;
                translator.reader().term(&interpretation.simplify().into())
            };
            HornAnswer::Safe(parameters.iter().enumerate().map(invariant).collect())
        }
        (SatResult::Unsat, _) => HornAnswer::Unsafe,
        _ => HornAnswer::Unknown,
    }
}

fn declare(number: usize, parameters: &[Variable]) -> FuncDecl {
    let sorts: Vec<z3::Sort> = parameters.iter().map(|variable| translate::sort(variable.sort())).collect();
    let domain: Vec<&z3::Sort> = sorts.iter().collect();
    FuncDecl::new(format!("reached{number}"), &domain, &z3::Sort::bool())
}

fn application((predicate, arguments): &Atom, predicates: &[FuncDecl], translator: &mut Translator) -> Bool {
    let arguments: Vec<Dynamic> = arguments.iter().map(|argument| translator.term(argument)).collect();
    predicates[*predicate].apply(&borrowed(&arguments)).as_bool().expect("predicates are Boolean")
}

/// The clause as an implication, with all its variables universally quantified.
fn rule(clause: &Clause, predicates: &[FuncDecl], translator: &mut Translator) -> Bool {
    let mut translate_atom = |atom: &Option<Atom>, if_absent: bool| match atom {
        Some(atom) => application(atom, predicates, translator),
        None => Bool::from_bool(if_absent),
    };
    let premise = translate_atom(&clause.premise, true);
    let conclusion = translate_atom(&clause.conclusion, false);
    let implication = Bool::and(&[premise, translator.formula(&clause.constraint)]).implies(conclusion);

    let mut variables: Vec<Variable> = clause.terms().flat_map(Term::variables).collect();
    variables.sort();
    variables.dedup();
    let bound: Vec<Dynamic> = variables.into_iter().map(|variable| translator.variable(variable)).collect();
    if bound.is_empty() { implication } else { forall_const(&borrowed(&bound), &[], &implication) }
}
