//! Decides formulas that look into lists and strings of any length, by reducing them to arithmetic.
//!
//! The method is that of the array property fragment (Bradley, Manna and Sipma, "What's Decidable About Arrays?",
//! VMCAI 2006). Each read and each fold becomes a variable, and the laws that tie them together are instantiated at the
//! indices that the formula mentions.
//!
//! ```text
//! all(x in xs: x > 0) && len(xs) > 2 && xs[2] < 0
//! ```
//!
//! The `all` is instantiated at 2, which contradicts the last conjunct.
//!
//! Every instance is true of real sequences of every length, so a refutation is a proof. A model of the instances may
//! be spurious. So real sequences are built from it, and it counts only if the formula then evaluates to true. If it
//! does not, short sequences are searched. That search is a proof only if the formula is proved to allow no longer
//! ones.
//!
//! | module | job |
//! |---|---|
//! | `reduction` | replaces reads and folds by variables |
//! | `folds` | the laws of `some`, `sum` and the greatest value |
//! | `reads` | the laws of reads: congruence, literals and extensionality |
//! | `models` | builds sequences from a model |
//! | `witnesses` | guesses values for the ∃ of a ∀∃ query |
//! | `concatenation` | guesses a string from the pieces that it must have |

mod concatenation;
mod folds;
mod models;
mod reads;
mod reduction;
mod witnesses;

use super::{Answer, Clause, Effort, HornAnswer, Outcome, Solver};
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Term, Variable};
use reduction::Reduction;

/// In nodes.
const LARGEST_FORMULA: u32 = 30_000;
/// Each round instantiates the laws at the indices that the round before brought in.
const FEW_ROUNDS: usize = 2;
/// The lengths up to which models are searched for in turn.
const SHORT_LENGTHS: [usize; 3] = [2, 6, 24];
/// The search also tries the length that a spurious model suggests, up to this.
const LONGEST_SEARCHED: usize = 400;

fn is_reducible(formula: &Term) -> bool {
    !formula.is_quantified() && formula.size() <= LARGEST_FORMULA
}

impl Solver {
    pub(super) fn solve_with_sequences(&mut self, formula: &Term) -> Outcome {
        if !is_reducible(formula) {
            return Outcome::Unknown;
        }
        let mut reduction = Reduction::of(formula, None);
        let mut suggested = 0;
        for is_first in [true, false] {
            if !reduction.instantiate(FEW_ROUNDS) && !is_first {
                break;
            }
            let plain = reduction.formula();
            match self.check(&plain) {
                Answer::Unsatisfiable => return Outcome::Unsatisfiable,
                Answer::Unknown => break,
                Answer::Satisfiable => {}
            }
            let Outcome::Model(model) = self.model(&plain, Effort::BRIEF) else { break };
            let lengths = reduction.lengths().filter_map(|length| small(&model.evaluate(length)?));
            suggested = lengths.max().and_then(|length| usize::try_from(length).ok()).unwrap_or(usize::MAX);
            let real = reduction.real_model(formula, &model);
            // A short example reads better, and the solver's lengths are arbitrary.
            let is_long = suggested > SHORT_LENGTHS[0];
            let short = (is_first && (real.is_none() || is_long)).then(|| self.search_up_to(formula, SHORT_LENGTHS[0]));
            if let Some(found) =
                short.flatten().filter(|found| matches!(found, Outcome::Model(_))).or(real.map(Outcome::Model))
            {
                return found;
            }
        }
        let longer = Some(suggested).filter(|length| (SHORT_LENGTHS[2] + 1..=LONGEST_SEARCHED).contains(length));
        let mut lengths = SHORT_LENGTHS.into_iter().skip(1).chain(longer);
        let decide = |length| match self.search_up_to(formula, length)? {
            Outcome::Unsatisfiable => {
                self.is_no_longer(formula, &mut reduction, length).then_some(Outcome::Unsatisfiable)
            }
            found => Some(found),
        };
        lengths.find_map(decide).unwrap_or(Outcome::Unknown)
    }

    /// Whether the formula itself is proved to keep every fold within this length.
    fn is_no_longer(&mut self, formula: &Term, reduction: &mut Reduction, length: usize) -> bool {
        let is_longer = Term::any(reduction.lengths().map(|actual| Term::integer(length).below(actual)));
        // The length of a fold inside another can differ for each index.
        formula.fold_depth() <= 1 && self.refutes(&reduction.formula().and(&is_longer))
    }

    /// A model in which no fold is longer than this, or that there is no such model.
    fn search_up_to(&mut self, formula: &Term, length: usize) -> Option<Outcome> {
        let work = length.checked_pow(formula.fold_depth().into())?.checked_mul(formula.size() as usize)?;
        if work > 10 * LARGEST_FORMULA as usize {
            return None;
        }
        let mut reduction = Reduction::of(formula, Some(length));
        reduction.instantiate(1);
        match self.model(&reduction.formula(), Effort::BRIEF) {
            Outcome::Model(model) => reduction.real_model(formula, &model).map(Outcome::Model),
            Outcome::Unsatisfiable => Some(Outcome::Unsatisfiable),
            Outcome::Unknown => None,
        }
    }

    /// A formula of plain arithmetic that is satisfiable if this one is. It has the instances that a proof would use.
    pub fn without_sequences(formula: &Term) -> Term {
        let mut reduction = Reduction::of(formula, None);
        reduction.instantiate(2 * FEW_ROUNDS);
        reduction.formula()
    }

    /// Whether the first instances refute it. That spares the search for real sequences, where no model is wanted.
    pub fn refutes_by_instances(&mut self, formula: &Term) -> bool {
        if !is_reducible(formula) {
            return false;
        }
        let mut reduction = Reduction::of(formula, None);
        reduction.instantiate(FEW_ROUNDS);
        self.refutes(&reduction.formula())
    }

    /// As [`Solver::any_model`], but where no real sequences are found, the values may meet only the instances. That is
    /// enough for picking which guess to drop.
    pub fn plausible_model(&mut self, formula: &Term) -> Outcome {
        match self.any_model(formula) {
            Outcome::Unknown if formula.has_sequences() && is_reducible(formula) => {
                self.any_model(&Solver::without_sequences(formula))
            }
            outcome => outcome,
        }
    }

    /// The clauses are weakened, so invariants of them are invariants, but a derivation shows nothing.
    pub(super) fn horn_with_sequences(
        &mut self,
        parameters: &[Vec<Variable>],
        clauses: &[Clause],
        effort: Effort,
    ) -> HornAnswer {
        let weakened = |clause: &Clause| {
            let mut reduction = Reduction::of(&clause.constraint, None);
            let [premise, conclusion] = [&clause.premise, &clause.conclusion].map(|atom| {
                let (predicate, arguments) = atom.as_ref()?;
                Some((*predicate, arguments.iter().map(|argument| reduction.plain(argument)).collect()))
            });
            reduction.instantiate(1);
            Clause { premise, constraint: reduction.formula(), conclusion }
        };
        let weakened: Vec<Clause> = clauses.iter().map(weakened).collect();
        if weakened.iter().flat_map(Clause::terms).any(Term::has_sequences) {
            return HornAnswer::Unknown;
        }
        match self.horn(parameters, &weakened, effort) {
            HornAnswer::Unsafe => HornAnswer::Unknown,
            answer => answer,
        }
    }
}
