//! Guesses witnesses for `∃chosen. body`, where the body looks into lists or strings.
//!
//! Each guess fixes the shape of a witness and leaves smaller values to choose, until plain elimination applies. Every
//! guess implies the quantified formula, so their disjunction is enough for it, though it may not be necessary.
//!
//! | what is chosen | guess |
//! |---|---|
//! | a sequence | a literal; a copy of another; the pieces that it must have, joined; a short one; a first element and then all alike; each element by itself |
//! | a member of a list, or an index | each position, under `some` |
//! | a number that is compared with every element | the greatest or the least of them, or one beyond |

use super::concatenation::{Concatenation, joined};
use super::reads::literal_length;
use crate::engine::logic::compiled::small;
use crate::engine::logic::{Fold, Kind, Operator, Read, Sort, Term, Variable, witness};
use crate::engine::solve::Solver;
use indexmap::IndexMap;
use itertools::Itertools;

/// For one query.
const MOST_GUESSES: usize = 120;
const SHORT_LENGTHS: [i64; 3] = [0, 1, 2];
/// A length that the body names is tried too, up to this.
const LONGEST_SPELT_OUT: i64 = 12;
const LONGEST_OVERLAPPING: i64 = 4;
const GAPS: [i32; 2] = [0, 1];

/// The variables that are left to choose, and what they must satisfy.
type Guess = (Vec<Variable>, Term);

struct Guesser<'a> {
    solver: &'a mut Solver,
    guesses_left: usize,
}

impl Solver {
    /// A formula with no quantifier that implies `∃chosen. body`.
    pub fn enough_for(&mut self, chosen: &[Variable], body: &Term) -> Term {
        Guesser { solver: self, guesses_left: MOST_GUESSES }.enough_for(chosen, body)
    }

    /// The same from the first guess alone, which gives a much smaller formula.
    pub fn simply_enough_for(&mut self, chosen: &[Variable], body: &Term) -> Term {
        Guesser { solver: self, guesses_left: 1 }.enough_for(chosen, body)
    }
}

pub(super) fn has(term: &Term, variable: Variable) -> bool {
    term.mentions(|other| other == variable)
}

/// New variables for the parts of some elements, by the read and a key for the element.
#[derive(Default)]
struct Cells(IndexMap<(Operator, Term), Variable>);

impl Cells {
    fn at(&mut self, read: Read, key: &Term) -> Term {
        let sort = if let Operator::Element { sort, .. } = read.operator { sort } else { Sort::Int };
        self.0.entry((read.operator, key.clone())).or_insert_with(|| Variable::fresh(sort)).term()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.values().copied().collect()
    }
}

/// The term with each read of the sequence replaced.
pub(super) fn with_contents(term: &Term, identity: Variable, contents: &mut dyn FnMut(Read) -> Term) -> Term {
    term.rewrite_sequences(&mut |part| {
        let read = part.as_read().filter(|read| read.identity.variable() == Some(identity))?;
        let index = with_contents(read.index, identity, contents);
        Some(contents(Read { index: &index, ..read }))
    })
}

/// A formula that implies this one whatever the identity is. Its comparisons are taken to come out the wrong way.
pub(super) fn whatever_identity(term: &Term, identity: Variable, positive: bool) -> Term {
    match term.kind() {
        _ if !has(term, identity) => term.clone(),
        Kind::Apply(Operator::Not, inner) => whatever_identity(&inner[0], identity, !positive).not(),
        Kind::Apply(operator @ (Operator::And | Operator::Or), parts) => {
            Term::apply(*operator, parts.iter().map(|part| whatever_identity(part, identity, positive)).collect())
        }
        Kind::Apply(Operator::Some, parts) if !has(&parts[1], identity) => {
            let body = whatever_identity(&parts[2], identity, positive);
            Term::apply(Operator::Some, vec![parts[0].clone(), parts[1].clone(), body])
        }
        _ => Term::truth(!positive),
    }
}

/// The fold's body at a variable index, if it reads the sequence only there.
fn elementwise(fold: Fold, identity: Variable, index: &Term, cells: &mut Cells, key: &Term) -> Option<Term> {
    let mut is_elementwise = !has(fold.length, identity);
    let body = with_contents(&fold.at(index), identity, &mut |read| {
        is_elementwise &= read.index == index;
        cells.at(read, key)
    });
    is_elementwise.then_some(body)
}

/// A first element, and then any number that are all alike.
fn first_and_rest(body: &Term, identity: Variable) -> Option<Guess> {
    let [first, rest] = [0, 1].map(Term::integer);
    let mut cells = Cells::default();
    let mut is_possible = true;
    let peeled = body.rewrite_sequences(&mut |term| {
        let fold = term.as_fold().filter(|fold| has(fold.body, identity))?;
        let index = Variable::fresh(Sort::Int);
        let bodies = [&first, &rest].map(|key| elementwise(fold, identity, &index.term(), &mut cells, key));
        let ([Some(at_first), Some(at_rest)], true) = (bodies, fold.operator != Operator::Greatest && term.is_closed())
        else {
            is_possible = false;
            return Some(term.clone());
        };
        let at_rest = at_rest.with(&[(index, index.term().offset(1))]);
        let of_rest = Term::fold_over(fold.operator, &fold.length.offset(-1), index, &at_rest);
        let values =
            [(first.below(fold.length), at_first.with(&[(index, first.clone())])), (Term::truth(true), of_rest)];
        Some(fold.combine(values.into_iter()))
    });
    let body = with_contents(&peeled, identity, &mut |read| {
        Term::apply(
            Operator::IfThenElse,
            vec![read.index.equals(&first), cells.at(read, &first), cells.at(read, &rest)],
        )
    });
    is_possible.then(|| (cells.variables(), body))
}

/// A sequence with exactly this many elements.
fn spelt_out(body: &Term, identity: Variable, lengths: &[Variable], length: i64) -> Guess {
    let body = body.with(&lengths.iter().map(|&variable| (variable, Term::integer(length))).collect_vec());
    let mut cells = Cells::default();
    let body = with_contents(&body, identity, &mut |read| {
        (1..length).map(Term::integer).fold(cells.at(read, &Term::integer(0)), |otherwise, index| {
            Term::apply(Operator::IfThenElse, vec![read.index.equals(&index), cells.at(read, &index), otherwise])
        })
    });
    (cells.variables(), body)
}

/// A length that stands inside a fold cannot be eliminated. It is guessed to be the least, or one that the body names.
fn with_lengths(Concatenation { body, least_length, .. }: Concatenation, lengths: &[Variable]) -> Vec<Guess> {
    let parts = body.sequence_terms();
    let Some(&length) = lengths.iter().find(|&&length| parts.iter().any(|part| has(part, length))) else {
        return vec![(Vec::new(), body)];
    };
    let plain = Term::all(body.conjuncts().into_iter().filter(|conjunct| !conjunct.has_sequences()));
    let named = witness::roots(length, &plain).into_iter().filter(|root| root.value().is_some());
    let guesses = [least_length].into_iter().chain(named).unique().map(|value| body.with(&[(length, value)]));
    guesses.filter(|guess| !guess.is_false()).map(|guess| (Vec::new(), guess)).collect()
}

impl Guesser<'_> {
    fn enough_for(&mut self, chosen: &[Variable], body: &Term) -> Term {
        let body = self.without_arithmetic_folds(body);
        let exact = self.solver.eliminate(chosen, &body);
        Term::all(exact.conjuncts().into_iter().map(|conjunct| match conjunct.kind() {
            Kind::Exists(bound, inner) if inner.has_sequences() => self.guess(bound, inner),
            Kind::Exists(bound, inner) => witness::guessed(bound, inner),
            _ => conjunct,
        }))
    }

    /// A `some` that reads no sequence is an ordinary quantifier.
    fn without_arithmetic_folds(&mut self, body: &Term) -> Term {
        body.rewrite_sequences(&mut |term| {
            let fold = term.as_fold().filter(|fold| fold.operator == Operator::Some)?;
            let index = Variable::fresh(Sort::Int);
            let holds =
                Some(fold.covers(&index.term()).and(&fold.at(&index.term()))).filter(|holds| !holds.has_sequences())?;
            Some(self.solver.eliminate(&[index], &holds)).filter(|result| !result.is_quantified())
        })
    }

    fn guess(&mut self, bound: &[Variable], body: &Term) -> Term {
        let parts = body.sequence_terms();
        let identity =
            parts.iter().filter_map(|part| part.as_read()?.identity.variable()).find(|read| bound.contains(read));
        let mut cases = Vec::new();
        let guesses = match identity {
            Some(identity) => self.shapes(bound, body, identity),
            None => {
                cases.extend(self.at_some_position(bound, body));
                let inside = bound.iter().find(|&&variable| parts.iter().any(|part| has(part, variable)));
                inside.or(bound.first()).map(|&variable| values(variable, body)).unwrap_or_default()
            }
        };
        for (more, guess) in guesses {
            if self.guesses_left == 0 || cases.iter().any(Term::is_true) {
                break;
            }
            self.guesses_left -= 1;
            cases.push(self.enough_for(&[bound, &more].concat(), &guess));
        }
        Term::any(cases.into_iter().unique())
    }

    /// `∃v. v in xs && v > 5` is `some(x in xs: x > 5)`, and so is `∃i. 0 <= i && i < len(xs) && xs[i] > 5`.
    fn at_some_position(&mut self, bound: &[Variable], body: &Term) -> Option<Term> {
        let is_free = |term: &Term| !term.mentions(|variable| bound.contains(&variable));
        let is_index = |variable: Variable| {
            body.sequence_terms().iter().any(|part| part.as_read().is_some_and(|read| has(read.index, variable)))
        };
        let conjuncts = body.conjuncts();
        let index = Variable::fresh(Sort::Int);
        let (length, at_index) = conjuncts.iter().find_map(|conjunct| match (conjunct.as_fold(), conjunct.kind()) {
            (Some(fold), _) if is_free(fold.length) => {
                let others = conjuncts.iter().filter(|other| *other != conjunct).cloned();
                Some((fold.length.clone(), Term::all(others).and(&fold.at(&index.term()))))
            }
            (_, Kind::Apply(Operator::Less, sides)) if is_free(&sides[1]) => {
                let variable =
                    sides[0].variable().filter(|&variable| bound.contains(&variable) && is_index(variable))?;
                Some((sides[1].clone(), body.with(&[(variable, index.term())])))
            }
            _ => None,
        })?;
        Some(Term::fold_over(Operator::Some, &length, index, &self.enough_for(bound, &at_index)))
    }

    fn shapes(&mut self, bound: &[Variable], body: &Term, identity: Variable) -> Vec<Guess> {
        let parts = body.sequence_terms();
        let reads = parts.iter().filter_map(Term::as_read).collect_vec();
        let own = *reads.iter().find(|read| read.identity.variable() == Some(identity)).expect("it is read");
        let folds = parts.iter().filter_map(Term::as_fold).filter(|fold| has(fold.body, identity));
        let length_terms =
            own.length.map_or_else(|| folds.map(|fold| fold.length).collect_vec(), |length| vec![length]);
        let lengths = length_terms
            .into_iter()
            .filter_map(Term::variable)
            .filter(|length| bound.contains(length))
            .unique()
            .collect_vec();
        let copy = |length: Option<Term>, source: &Term| {
            let lengths = lengths.iter().filter_map(|&variable| Some((variable, length.clone()?)));
            (Vec::new(), body.with(&lengths.chain([(identity, source.clone())]).collect_vec()))
        };
        let is_like = |read: &&Read| read.length.is_some() == own.length.is_some();
        let others = reads
            .iter()
            .filter(is_like)
            .filter(|read| read.identity.variable().is_some_and(|other| !bound.contains(&other)));
        let length_of = |read: &Read| {
            let reads_it = |fold: &Fold| read.identity.variable().is_some_and(|other| has(fold.body, other));
            let folds = parts.iter().filter_map(Term::as_fold).filter(reads_it);
            read.length
                .or(folds.map(|fold| fold.length).find(|length| !length.mentions(|other| bound.contains(&other))))
                .cloned()
        };
        let others = others.unique_by(|read| read.identity);
        let copies = others.map(|read| copy(length_of(read), read.identity)).collect_vec();
        let gaps = GAPS.into_iter().filter(|_| own.length.is_some());
        let concatenations = gaps.map(|gap| joined(body, identity, gap)).collect_vec();
        let has_copy = concatenations.iter().any(|concatenation| concatenation.has_copy);
        let concatenations =
            concatenations.into_iter().flat_map(|each| with_lengths(each, &lengths)).unique().collect_vec();
        // The other shapes can hold another string only if that is short.
        let plain = Term::all(body.conjuncts().into_iter().filter(|conjunct| !conjunct.has_sequences()));
        let is_long = |length: &Term| plain.and(&Term::integer(LONGEST_OVERLAPPING).below(length));
        if has_copy && own.length.is_some_and(|length| !self.solver.refutes(&is_long(length))) {
            return [concatenations, copies].concat();
        }
        let named = lengths
            .iter()
            .flat_map(|&length| witness::boundaries(length, body))
            .filter_map(|length| small(length.value()?));
        let short = SHORT_LENGTHS.into_iter().chain(named.filter(|length| (0..=LONGEST_SPELT_OUT).contains(length)));
        // This shape makes guesses of its own, and must leave some for the others.
        let reserved = self.guesses_left.div_ceil(2);
        self.guesses_left -= reserved;
        let mut shapes = Vec::from_iter(self.each_by_itself(body, identity));
        self.guesses_left += reserved;
        shapes.extend(
            short.unique().filter(|_| !lengths.is_empty()).map(|length| spelt_out(body, identity, &lengths, length)),
        );
        shapes.extend(first_and_rest(body, identity));
        for (_, shape) in &mut shapes {
            *shape = whatever_identity(shape, identity, true);
        }
        for literal in witness::roots(identity, body).iter().filter(|root| root.value().is_some()) {
            shapes.extend(literal_length(literal).map(|length| copy(Some(length), literal)));
        }
        // A copy leaves the least to choose, so it is tried first.
        [copies, concatenations, shapes].concat()
    }

    /// If each `all` is about one element at a time, then the elements can be chosen one at a time. Only those that the
    /// body also reads by index need more care.
    fn each_by_itself(&mut self, body: &Term, identity: Variable) -> Option<Guess> {
        let mut chosen = Vec::new();
        let mut pending = body.conjuncts();
        let mut denied = Vec::new();
        let mut others = Vec::new();
        while let Some(conjunct) = pending.pop() {
            match conjunct.as_fold() {
                _ if !has(&conjunct, identity) => others.push(conjunct),
                Some(fold) => {
                    let index = chosen.push_mut(Variable::fresh(Sort::Int)).term();
                    pending.extend(fold.covers(&index).and(&fold.at(&index)).conjuncts());
                }
                None if conjunct.not().as_fold().is_some() => denied.push(conjunct.not()),
                None => others.push(conjunct),
            }
        }
        let is_in_fold =
            |term: &Term| term.sequence_terms().iter().any(|part| part.as_fold().is_some() && has(part, identity));
        if others.iter().any(is_in_fold) {
            return None;
        }
        let mut cells = Cells::default();
        let mut conditions = vec![with_contents(&Term::all(others), identity, &mut |read| cells.at(read, read.index))];
        let points = cells.0.keys().map(|(_, index)| index.clone()).unique().collect_vec();
        let index = Variable::fresh(Sort::Int);
        let mut anywhere = Cells::default();
        let mut at_index = Vec::new();
        let mut longest = Term::integer(0);
        for fold in denied.iter().filter_map(Term::as_fold) {
            let is_met = |body: Term| fold.covers(&index.term()).implies(&body.not());
            at_index.push(is_met(elementwise(fold, identity, &index.term(), &mut anywhere, &index.term())?));
            for point in &points {
                conditions.push(
                    is_met(elementwise(fold, identity, &index.term(), &mut cells, point)?)
                        .with(&[(index, point.clone())]),
                );
            }
            longest = Term::apply(Operator::IfThenElse, vec![longest.below(fold.length), fold.length.clone(), longest]);
        }
        for [((operator, point), cell), ((other_operator, other_point), other)] in cells.0.iter().array_combinations() {
            if operator == other_operator {
                conditions.push(point.equals(other_point).implies(&cell.term().equals(&other.term())));
            }
        }
        let has_element =
            self.enough_for(&anywhere.variables(), &whatever_identity(&Term::all(at_index), identity, true));
        conditions.push(Term::fold_over(Operator::Some, &longest, index, &has_element.not()).not());
        Some(([chosen, cells.variables()].concat(), Term::all(conditions)))
    }
}

/// The body with each likely value of a number or a Boolean.
fn values(variable: Variable, body: &Term) -> Vec<Guess> {
    let mut candidates = Vec::new();
    for part in body.sequence_terms().iter().filter(|part| has(part, variable) && part.is_closed()) {
        let Some(fold) = part.as_fold().filter(|fold| !has(fold.length, variable)) else { continue };
        let index = Variable::fresh(Sort::Int);
        for root in witness::roots(variable, &fold.at(&index.term())).iter().filter(|root| has(root, index)) {
            let greatest = Term::fold_over(Operator::Greatest, fold.length, index, root);
            let least = Term::fold_over(Operator::Greatest, fold.length, index, &root.negated()).negated();
            candidates.extend([greatest.offset(1), least.offset(-1), greatest, least]);
        }
    }
    candidates.extend(witness::guesses(variable, body));
    // The identity of a list is a number too, but never one that an assertion means.
    let lists = body
        .sequence_terms()
        .iter()
        .filter_map(|part| part.as_read().filter(|read| read.length.is_none())?.identity.variable())
        .collect_vec();
    let is_meaningless = |value: &Term| !value.has_sequences() && value.mentions(|other| lists.contains(&other));
    let usable = candidates
        .into_iter()
        .filter(|value| value.sort() == variable.sort() && !has(value, variable) && !is_meaningless(value));
    usable.unique().map(|value| (Vec::new(), body.with(&[(variable, value)]))).collect()
}
