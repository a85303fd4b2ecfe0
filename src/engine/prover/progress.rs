//! The ∀∃ query: whatever came before, there are values that satisfy one of the alternatives.
//!
//! After `x < 10`, the assertion `x > y && y > 6` on a new `y` asks for `∀x. x < 10 -> ∃y. x > y & y > 6`. A guessed
//! witness such as `y = 7` removes the quantifier, and under-approximates when the alternative is enabled, so a proof
//! with it stands. Otherwise quantifier elimination gives the exact condition, `x >= 8`.
//!
//! If that fails, the method is *counterexample-guided instantiation* (Reynolds, King and Kuncak, "Solving Quantified
//! Linear Arithmetic by Counterexample-Guided Instantiation", 2017). A run that defeats the witnesses so far is either
//! stuck, or suggests a further witness. Every run is judged by the alternatives as they were written.

use super::reachability::{NEAR_FACTS, Patience, Prover, Reach, Witness};
use super::system::{Location, System};
use crate::engine::logic::{Kind, Read, Term, Variable, witness};
use crate::engine::solve::{Effort, Outcome, ordering};

/// How many runs may suggest further witnesses for one query.
const MOST_REFINEMENTS: usize = 40;
const MOST_NONLINEAR_REFINEMENTS: usize = 4;
const MOST_SYMMETRIC_REFINEMENTS: usize = 200;
const MOST_SYMMETRIC_FACTS: usize = 24;
/// A conjunction of such conditions as `y > x + 1` has no cases, and a guess settles it.
const LARGEST_PLAIN_CONJUNCT: u32 = 9;

/// Values to choose, and what they must satisfy.
#[derive(Clone)]
pub struct Alternative {
    pub chosen: Vec<Variable>,
    pub condition: Term,
}

impl Alternative {
    /// One for each transition that leaves the location.
    pub fn all_from(system: &System, location: Location) -> Vec<Alternative> {
        let ways = system.outgoing(location).iter().map(|&number| &system.transitions[number]);
        ways.map(|way| Alternative { chosen: way.chosen.clone(), condition: way.guard.clone() }).collect()
    }

    fn cases(&self) -> impl Iterator<Item = Alternative> {
        let cases = witness::defining_cases(&self.chosen, &self.condition).into_iter();
        cases.map(|condition| Alternative { chosen: self.chosen.clone(), condition })
    }
}

/// That some alternative can be taken, with its quantifiers in place.
pub fn plain_query(alternatives: &[Alternative]) -> Term {
    Term::any(alternatives.iter().map(|alternative| Term::exists(&alternative.chosen, &alternative.condition)))
}

/// A condition that is true, and reads each earlier string that the alternatives read. `None` if there is no such string.
fn spelling_out(alternatives: &[Alternative]) -> Option<Term> {
    let zero = Term::integer(0);
    let mut codes = Vec::new();
    for Alternative { chosen, condition } in alternatives {
        let parts = condition.sequence_terms();
        let strings = parts.iter().filter_map(Term::as_read).filter(|read| read.length.is_some());
        let firsts = strings.map(|read| Read { index: &zero, ..read }.term());
        codes.extend(firsts.filter(|first| first.is_closed() && !first.mentions(|read| chosen.contains(&read))));
    }
    Some(Term::all(codes.iter().map(|code| zero.at_most(code)))).filter(Term::has_sequences)
}

impl Prover<'_> {
    /// The exact condition, over earlier values, under which some alternative can be taken.
    pub fn enabled(&mut self, alternatives: &[Alternative]) -> Term {
        Term::any(
            alternatives.iter().map(|alternative| self.solver.eliminate(&alternative.chosen, &alternative.condition)),
        )
    }

    /// The same where that can be had with no quantifier. For lists and strings, it is otherwise a sufficient
    /// condition.
    pub fn surely_enabled(&mut self, alternatives: &[Alternative]) -> Term {
        Term::any(alternatives.iter().map(|Alternative { chosen, condition }| match condition.has_sequences() {
            true => self.solver.enough_for(chosen, condition),
            false => self.solver.eliminate(chosen, condition),
        }))
    }

    /// Looks for a run to the location after which no alternative can be taken.
    /// `given` holds of every run, and often spares a look at the history.
    pub fn stuck(
        &mut self,
        location: Location,
        given: &Term,
        alternatives: &[Alternative],
        patience: Patience,
    ) -> Reach {
        if let Some(answer) = self.stuck_by_first_guesses(location, given, alternatives) {
            return answer;
        }
        if let Some(answer) = self.stuck_by_symmetry(location, given, alternatives) {
            return answer;
        }
        let mut has_guessed = false;
        let guess = |alternative: Alternative| {
            if alternative.condition.has_sequences() {
                has_guessed = true;
                return self.solver.enough_for(&alternative.chosen, &alternative.condition);
            }
            let (chosen, condition) = witness::without_defined(&alternative.chosen, &alternative.condition);
            if chosen.len() > 1 && !condition.mentions(|variable| !chosen.contains(&variable)) {
                return self.solver.eliminate(&chosen, &condition);
            }
            has_guessed |= !chosen.is_empty();
            witness::guessed(&chosen, &condition)
        };
        let surely_enabled = Term::any(alternatives.iter().flat_map(Alternative::cases).map(guess));
        if !has_guessed {
            return self.reach(location, &given.and(&surely_enabled.not()), patience);
        }
        if self.refutes_by_slices(location, &given.and(&surely_enabled.not()), NEAR_FACTS) {
            return Reach::Never;
        }
        let enabled = self.enabled(alternatives);
        let mut covered = if enabled.is_quantified() { surely_enabled } else { enabled.clone() };
        // A product gets only constants as further witnesses, and its queries grow hard quickly.
        for _ in 0..if enabled.is_linear() { MOST_REFINEMENTS } else { MOST_NONLINEAR_REFINEMENTS } {
            let witness = match self.reach(location, &given.and(&covered.not()), patience) {
                Reach::Run(witness) => witness,
                Reach::Never => return Reach::Never,
                Reach::Unknown => break,
            };
            let Some(open) = alternatives.iter().find(|alternative| !self.is_disabled(alternative, &witness)) else {
                return Reach::Run(witness);
            };
            let Some(further) = self.solver.generalise(&open.chosen, &open.condition, &witness.values) else { break };
            covered = covered.or(&further);
        }
        if !enabled.is_quantified() {
            return Reach::Unknown;
        }
        // Z3 may still manage the query with its quantifier.
        match self.reach(location, &given.and(&enabled.not()), patience) {
            Reach::Run(witness) if !alternatives.iter().all(|other| self.is_disabled(other, &witness)) => {
                Reach::Unknown
            }
            reach => reach,
        }
    }

    /// For lists and strings, the first guess is often just right, and all the guesses together make a large query.
    fn stuck_by_first_guesses(
        &mut self,
        location: Location,
        given: &Term,
        alternatives: &[Alternative],
    ) -> Option<Reach> {
        if !alternatives.iter().any(|alternative| alternative.condition.has_sequences()) {
            return None;
        }
        let enough = alternatives
            .iter()
            .map(|Alternative { chosen, condition }| self.solver.simply_enough_for(chosen, condition));
        let enough = Some(Term::any(enough)).filter(|enough| !enough.is_false())?;
        let doubt = given.and(&enough.not());
        let is_stuck = |prover: &mut Prover, witness: &Witness| {
            alternatives.iter().all(|other| prover.is_disabled(other, witness))
        };
        match self.reach(location, &doubt, Patience::Little) {
            Reach::Run(witness) if !is_stuck(self, &witness) => {}
            Reach::Unknown => return None,
            answer => return Some(answer),
        }
        // A string that no query reads gets a length but no text, and little can be proved about it.
        match self.reach(location, &doubt.and(&spelling_out(alternatives)?), Patience::Little) {
            Reach::Run(witness) if is_stuck(self, &witness) => Some(Reach::Run(witness)),
            _ => None,
        }
    }

    /// Where the earlier values are alike, as readings are to their median, witnesses are needed only for those that are
    /// in order. `None` unless facts that are symmetric too settle the query.
    fn stuck_by_symmetry(&mut self, location: Location, given: &Term, alternatives: &[Alternative]) -> Option<Reach> {
        let [Alternative { chosen, condition }] = alternatives else { return None };
        let has_cases = |conjunct: &Term| conjunct.size() > LARGEST_PLAIN_CONJUNCT && conjunct.is_linear();
        if chosen.is_empty() || !condition.conjuncts().iter().any(has_cases) {
            return None;
        }
        let (chosen, condition) = witness::without_defined(chosen, condition);
        let query = Term::exists(&chosen, &condition);
        ordering(&query).filter(|_| !chosen.is_empty() && condition.is_linear())?;
        let (encoding, knowledge, solver) = self.parts();
        let (can_send, in_range) = (encoding.at(location, &query), encoding.at(location, given));
        let Kind::Exists(chosen, condition) = can_send.kind() else { return None };
        let violation = in_range.and(&can_send.not());
        let slice = knowledge.slice(encoding, location, &violation, MOST_SYMMETRIC_FACTS).formula;
        // A history that singles out a value may not be needed.
        let (known, order) =
            [slice, violation].into_iter().find_map(|known| Some((known.conjuncts(), ordering(&known)?)))?;
        let mut uncovered = Term::all(known.into_iter().filter(|fact| !fact.is_quantified()).chain([order]));
        for _ in 0..MOST_SYMMETRIC_REFINEMENTS {
            let values = match solver.model(&uncovered, Effort::BRIEF) {
                Outcome::Model(values) => values,
                Outcome::Unsatisfiable => return Some(Reach::Never),
                Outcome::Unknown => return None,
            };
            if let Some(covered) = solver.generalise(chosen, condition, &values) {
                uncovered = uncovered.and(&covered.not());
                continue;
            }
            let pinned =
                |variable: Variable| variable.term().equals(&values.apply(&encoding.value(location, variable)));
            let has_those_values = Term::all(query.variables().into_iter().map(pinned));
            let Reach::Run(witness) = self.reach(location, &has_those_values, Patience::Little) else { return None };
            return self.is_disabled(&alternatives[0], &witness).then_some(Reach::Run(witness));
        }
        None
    }

    /// Judges the run by the alternative as it was written, not by what was derived from it.
    fn is_disabled(&mut self, alternative: &Alternative, witness: &Witness) -> bool {
        self.solver.refutes(&witness.values.apply_except(&alternative.chosen, &alternative.condition))
    }
}
