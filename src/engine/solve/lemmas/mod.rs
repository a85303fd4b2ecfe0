//! Helps with formulas on which any search by cases takes exponential time, though a short argument exists.
//!
//! | module | the argument | refutes |
//! |---|---|---|
//! | [`extremes`] | one of finitely many numbers is the greatest | "no bid is highest" |
//! | [`induction`] | what holds of `k` numbers holds of `k + 1` | "no valid bid is highest" |
//! | [`counting`] | the pigeonhole principle | "ten distinct digits below 9" |
//! | [`symmetry`] | numbers that are alike may be taken in order | "no reading is the median" |

mod counting;
mod extremes;
mod induction;
mod symmetry;

pub use counting::with_pigeonholes;
pub use symmetry::ordering;

use super::{Answer, Solver};
use crate::base::limits::deeper;
use crate::engine::logic::{Kind, Operator, Term};

/// A search by cases is quick enough unless this many clauses each relate this many variables.
const FEWEST_CLAUSES: usize = 6;

/// A formula as a conjunction.
struct Clauses {
    /// The disjuncts of each clause that compares many variables.
    wide: Vec<Vec<Term>>,
    /// All the rest.
    facts: Term,
}

/// The operands of nested conjunctions if `is_conjunction`, or else of nested disjunctions, with negations pushed
/// inwards.
fn operands(term: &Term, is_conjunction: bool, positive: bool, found: &mut Vec<Term>) {
    match term.kind() {
        Kind::Apply(Operator::Not, inner) => operands(&inner[0], is_conjunction, !positive, found),
        Kind::Apply(operator @ (Operator::And | Operator::Or), parts)
            if ((*operator == Operator::And) == positive) == is_conjunction =>
        {
            parts.iter().for_each(|part| deeper(|| operands(part, is_conjunction, positive, found)));
        }
        _ => found.push(if positive { term.clone() } else { term.not() }),
    }
}

impl Clauses {
    /// `None` if the formula has few wide clauses.
    fn of(formula: &Term) -> Option<Clauses> {
        let mut conjuncts = Vec::new();
        operands(formula, true, true, &mut conjuncts);
        let mut wide = Vec::new();
        let mut facts = Vec::new();
        for conjunct in conjuncts {
            let mut disjuncts = Vec::new();
            operands(&conjunct, false, true, &mut disjuncts);
            let relates_numbers =
                |disjunct: &&Term| disjunct.variables().len() > 1 && !disjunct.comparisons().is_empty();
            if disjuncts.iter().filter(relates_numbers).nth(FEWEST_CLAUSES - 2).is_some() {
                wide.push(disjuncts);
            } else {
                facts.push(conjunct);
            }
        }
        (wide.len() >= FEWEST_CLAUSES && !formula.is_quantified()).then(|| Clauses { wide, facts: Term::all(facts) })
    }
}

impl Solver {
    /// An equivalent formula that is easier to refute.
    pub(super) fn with_lemmas(&mut self, formula: &Term) -> Term {
        let lemma = match Clauses::of(formula) {
            Some(clauses) if self.refutes_by_extremes(&clauses) => return Term::truth(false),
            Some(clauses) => self.lemma_by_induction(&clauses),
            None => Term::truth(true),
        };
        with_pigeonholes(formula).and(&lemma)
    }

    fn refutes_directly(&mut self, formula: &Term) -> bool {
        self.quick(formula, &[]).unwrap_or_else(|| self.search(formula, &[]).0).answer() == Answer::Unsatisfiable
    }
}
