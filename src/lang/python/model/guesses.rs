//! Candidate loop invariants for the prover. What the author claims is often the invariant that proves it.
//!
//! For a list, it is the claim about the part that the loop has gone through (Furia and Meyer, "Inferring Loop Invariants
//! Using Postconditions", 2010). So `total = sum(xs)` suggests `total = sum(xs[:i])`, for each counter `i`.

use super::Program;
use crate::engine::graph::Search;
use crate::engine::logic::linear::Linear;
use crate::engine::logic::{Operator, Sort, Term, Variable};
use crate::syntax::fault::FaultKind;
use itertools::{Itertools, iproduct};

/// How far a claim is taken back through the assignments before it, in edges, and how many forms of it are kept.
const MOST_EDGES_BACK: usize = 40;
const MOST_FORMS: usize = 4;
const MOST_COUNTERS: usize = 4;
const MOST_GUESSES: usize = 600;

impl Program {
    pub fn likely_invariants(&self) -> Vec<Term> {
        let is_flag = |variable| self.nodes.iter().any(|node| node.true_flags.contains(&variable));
        let assuming_set = |term: &Term| term.substitute(&mut |variable| is_flag(variable).then(|| Term::truth(true)));
        let atoms = self.questions.iter().flat_map(|question| &question.atoms).map(assuming_set).collect_vec();
        if !self.has_sequences() {
            return atoms;
        }
        let counters = self.counters();
        let results = self.results();
        let claims =
            self.claims().iter().flat_map(|claim| parts(&assuming_set(claim), &results)).unique().collect_vec();
        let of_prefixes = claims.iter().flat_map(|claim| self.of_prefixes(claim, &counters)).collect_vec();
        let lengths = self.lengths.iter().map(|length| Term::integer(0).at_most(&length.term()));
        let guesses = atoms
            .into_iter()
            .chain(self.hints.iter().map(assuming_set))
            .chain(lengths)
            .chain(claims)
            .chain(of_prefixes);
        guesses.filter(|guess| guess.value().is_none()).unique().take(MOST_GUESSES).collect()
    }

    /// What each postcondition and `assert` asks, also in terms of the variables a few steps earlier.
    fn claims(&self) -> Vec<Term> {
        let edges =
            self.nodes.iter().enumerate().flat_map(|(from, node)| node.edges.iter().map(move |edge| (from, edge)));
        let entering = edges.clone().into_group_map_by(|(_, edge)| edge.to);
        let is_claim =
            |kind| matches!(kind, FaultKind::Postcondition | FaultKind::AssertStatement | FaultKind::Precondition);
        let mut claims = Vec::new();
        for (from, failing) in
            edges.filter(|(_, edge)| self.nodes[edge.to].fault.is_some_and(|(kind, _)| is_claim(kind)))
        {
            let mut search = Search::new([(from, failing.guard.not())]);
            while let Some((0..MOST_EDGES_BACK, (location, claim))) = search.pop() {
                for (source, edge) in entering.get(&location).into_iter().flatten() {
                    search.push((), (*source, claim.with(&edge.expanded_assignments())));
                }
            }
            claims.extend(search.into_states().map(|(_, claim)| claim).unique().take(MOST_FORMS));
        }
        claims
    }

    /// The variables that a step moves by a constant, other than the lengths of lists.
    fn counters(&self) -> Vec<Variable> {
        let assignments = self.nodes.iter().flat_map(|node| &node.edges).flat_map(|edge| &edge.assignments);
        let counts = |(variable, value): &&(Variable, Term)| {
            variable.sort() == Sort::Int
                && !self.lengths.contains(variable)
                && Linear::difference(value, &variable.term()).parts.is_empty()
        };
        assignments.filter(counts).map(|(counter, _)| *counter).unique().take(MOST_COUNTERS).collect()
    }

    /// The named numbers that are set in more than one place, as a running total is.
    fn results(&self) -> Vec<Variable> {
        let assignments = self.nodes.iter().flat_map(|node| &node.edges).flat_map(|edge| &edge.assignments);
        let named = |variable: &Variable| self.names.iter().any(|(named, _)| named == variable);
        let set = assignments.map(|(variable, _)| *variable).filter(|variable| variable.sort() == Sort::Int);
        let is_shown_whole =
            |variable: &Variable| self.shown.iter().any(|shown| shown.list.is_some() && shown.value == variable.term());
        set.duplicates().filter(|variable| named(variable) && !is_shown_whole(variable)).take(MOST_COUNTERS).collect()
    }

    /// The claim with a counter in the place of a length.
    fn of_prefixes(&self, claim: &Term, counters: &[Variable]) -> Vec<Term> {
        let parts = claim.sequence_terms();
        let is_length = |variable: &Variable| {
            let mut lengths = parts.iter().filter_map(Term::as_fold).map(|fold| fold.length);
            self.lengths.contains(variable) || lengths.any(|length| length.mentions(|read| read == *variable))
        };
        let lengths = claim.variables().into_iter().filter(is_length).collect_vec();
        // Lists that are gone through side by side are cut short together.
        let groups = lengths.chunks(1).chain((lengths.len() > 1).then_some(&lengths[..]));
        let cut_short = |(group, counter, offset): (&[Variable], &Variable, i32)| {
            claim.with(&group.iter().map(|&length| (length, counter.term().offset(offset))).collect_vec())
        };
        iproduct!(groups, counters, [0, 1, -1]).map(cut_short).collect()
    }
}

/// The conjuncts of a claim, and what its folds suggest: that a test holds or does not, that one of the `results` is a sum,
/// and that it is the greatest or the least element.
fn parts(claim: &Term, results: &[Variable]) -> Vec<Term> {
    let mut parts = claim.conjuncts();
    for whole in claim.sequence_terms().into_iter().filter(Term::is_closed) {
        let Some(fold) = whole.as_fold() else { continue };
        let results = results.iter().map(|result| result.term());
        match fold.operator {
            Operator::Some => parts.extend([whole.not(), whole.clone()]),
            Operator::Sum => parts.extend(results.map(|result| result.equals(&whole))),
            Operator::Greatest => {
                for bound in results.flat_map(|result| [result.negated(), result]) {
                    parts.push(Term::every(fold.length, |index| fold.at(index).at_most(&bound)));
                    parts.push(Term::fold(Operator::Some, fold.length, |index| fold.at(index).equals(&bound)));
                }
            }
            _ => {}
        }
    }
    parts
}
