//! Variables of which only the remainder matters.
//!
//! After `c?x`, the state `a -> P(x mod 3)` holds `x`, so it has a state for each integer. It behaves the same if it holds
//! `x mod 3`, and then it has three.

use super::state::{Closure, State};
use super::{Exchange, Form, Program};
use crate::engine::logic::{Operator, Term, Variable};
use crate::engine::prover::input_cases::only_modulus;
use crate::syntax::elaborate::Elaborated;
use crate::syntax::fault::FaultKind;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The modulus `n` of each variable that the program reads only as `x mod n`.
pub struct Moduli(FxHashMap<Variable, i64>);

fn expressions(form: &Form) -> Vec<&Elaborated<Term>> {
    match form {
        Form::Prefixes(prefixes) => {
            let asserted = prefixes.iter().filter_map(|prefix| Some(&prefix.assertion.as_ref()?.1));
            let sent = prefixes.iter().filter_map(|prefix| match &prefix.exchange {
                Exchange::Output(value) => Some(value),
                Exchange::Bare | Exchange::Input(_) => None,
            });
            asserted.chain(sent).collect()
        }
        Form::Call { bindings, .. } => bindings.iter().map(|(_, argument)| argument).collect(),
        Form::If(condition, ..) => vec![condition],
        Form::Constant(..) | Form::Head { .. } | Form::Joined(..) | Form::Hide(..) | Form::Rename(..) => Vec::new(),
    }
}

impl Moduli {
    pub fn new(program: &Program) -> Moduli {
        let terms = program.nodes.iter().flat_map(|node| expressions(&node.form)).flat_map(|expression| {
            // Only numbers are reduced, and a number's remainder is a number too.
            let faults = expression.faults.iter().filter(|fault| !matches!(fault.kind, FaultKind::NotANumber));
            faults.map(|fault| &fault.when).chain([&expression.value])
        });
        let uses = terms.flat_map(|term| term.variables().into_iter().map(|variable| (variable, term.clone())));
        let modulus = |(variable, terms): (Variable, Vec<Term>)| Some((variable, only_modulus(variable, &terms)?));
        Moduli(uses.into_group_map().into_iter().filter_map(modulus).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The state with each of the numbers replaced by its remainder, where one of those variables holds it.
    pub fn reduce(&self, program: &Program, state: &State, numbers: &[Term]) -> State {
        let reduced = |(variable, value): (Variable, Term)| match self.0.get(&variable) {
            Some(&modulus) if numbers.contains(&value) => value.binary(Operator::Modulo, &Term::integer(modulus)),
            _ => value,
        };
        state.map_closures(&mut |closure| Closure {
            node: closure.node,
            values: program.bindings(closure).into_iter().map(reduced).collect(),
        })
    }
}
