//! Removes existential quantifiers without a solver, by substituting *witnesses*: terms for the bound variables.
//!
//! [`without_defined`] applies the one-point rule, which is exact: `∃y. y = x + 1 ∧ y < 5` is `x + 1 < 5`.
//!
//! [`guessed`] is an incomplete form of virtual substitution (Loos and Weispfenning, "Applying Linear
//! Quantifier Elimination", 1993). It tries the points at which a comparison changes its answer, and
//! their neighbours. For `∃y. x < y ∧ y < 5` it tries `x + 1`, `5`, `x` and a few more, and returns
//! the disjunction of those instances of the body.
//!
//! Each instance implies the quantified formula, so the result under-approximates it. Where the
//! result holds, a witness exists. Where it does not, the caller must use an exact method.

use super::compiled::small;
use super::digits::with_digit_defined;
use super::linear::Linear;
use super::{Kind, Operator, Sort, Term, Valuation, Variable};
use indexmap::IndexMap;
use itertools::Itertools;
use num_traits::{One, Signed};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

/// For one variable.
const MOST_GUESSES: usize = 12;
/// Beyond this many earlier variables, one that depends on them gets a single guess.
const MOST_DEPENDENT: usize = 2;
/// Guessing covers a disjunction with fewer cases.
const FEWEST_CASES: usize = 5;
/// A large condition gets fewer guesses, so that their disjunction stays within about this size.
const LARGEST_RESULT: u32 = 4_000;

/// Eliminates each chosen variable that a conjunct defines (`y = t`). Returns the remaining
/// variables and a new body, such that `∃remaining. new_body` is equivalent to `∃chosen. body`.
pub fn without_defined(chosen: &[Variable], body: &Term) -> (Vec<Variable>, Term) {
    let mut body = body.clone();
    while let Some(solved) = (chosen.len() > 1).then(|| with_digit_defined(chosen, &body)).flatten() {
        body = solved;
    }
    let mut remaining = Vec::new();
    for &variable in chosen {
        match body.conjuncts().iter().find_map(|conjunct| definition(variable, conjunct)) {
            Some(value) => body = body.with(&[(variable, value)]),
            None => remaining.push(variable),
        }
    }
    let mentioned = body.variables();
    remaining.retain(|variable| mentioned.contains(variable));
    (remaining, body)
}

/// Splits the body at a wide disjunction whose every case defines a chosen variable by the others, as
/// `top = a || top = b || …` does. The body is the disjunction of the results, and [`without_defined`] applies to each.
pub fn defining_cases(chosen: &[Variable], body: &Term) -> Vec<Term> {
    let defines = |case: &Term| {
        let definitions =
            |conjunct: &Term| chosen.iter().filter_map(|&variable| definition(variable, conjunct)).collect_vec();
        case.conjuncts().iter().flat_map(definitions).any(|value| value.value().is_none())
    };
    let mut conjuncts = body.conjuncts();
    for position in 0..conjuncts.len() {
        let mut cases = conjuncts[position].disjuncts();
        if cases.len() >= FEWEST_CASES && cases.iter().all(defines) {
            conjuncts.remove(position);
            let rest = Term::all(conjuncts);
            cases.iter_mut().for_each(|case| *case = case.and(&rest));
            return cases;
        }
    }
    vec![body.clone()]
}

/// The term with each chosen variable that `facts` defines (`y = t`) replaced by its definition.
pub fn with_definitions(term: &Term, facts: &Term, is_chosen: impl Fn(Variable) -> bool) -> Term {
    let conjuncts = facts.conjuncts();
    term.substitute(&mut |variable| {
        if !is_chosen(variable) {
            return None;
        }
        conjuncts.iter().find_map(|conjunct| definition(variable, conjunct))
    })
}

/// Splits `∃chosen. body` into the conjuncts with no chosen variable, and groups of conjuncts that share none.
/// Each group comes with its chosen variables.
pub fn independent_groups(chosen: &[Variable], body: &Term) -> (Vec<Term>, Vec<(Vec<Variable>, Term)>) {
    let positions: FxHashMap<Variable, usize> = chosen.iter().copied().zip(0..).collect();
    let mut linked = UnionFind::new(chosen.len());
    let mut outside = Vec::new();
    let mut inside = Vec::new();
    for conjunct in body.conjuncts() {
        let mentioned =
            conjunct.variables().iter().filter_map(|variable| positions.get(variable).copied()).collect_vec();
        for pair in mentioned.windows(2) {
            linked.union(pair[0], pair[1]);
        }
        match mentioned.first() {
            Some(&first) => inside.push((first, conjunct)),
            None => outside.push(conjunct),
        }
    }
    let mut groups: IndexMap<usize, (Vec<Variable>, Vec<Term>)> = IndexMap::new();
    for (member, conjunct) in inside {
        groups.entry(linked.find_mut(member)).or_default().1.push(conjunct);
    }
    for (position, &variable) in chosen.iter().enumerate() {
        groups.entry(linked.find_mut(position)).and_modify(|(members, _)| members.push(variable));
    }
    (outside, groups.into_values().map(|(members, conjuncts)| (members, Term::all(conjuncts))).collect())
}

fn occurs(variable: Variable, term: &Term) -> bool {
    term.mentions(|other| other == variable)
}

/// A term `t` without the variable, such that the conjunct is equivalent to `variable = t`.
fn definition(variable: Variable, conjunct: &Term) -> Option<Term> {
    let Kind::Apply(Operator::Equal, sides) = conjunct.kind() else { return None };
    if !occurs(variable, conjunct) {
        return None;
    }
    if sides[0].sort() == Sort::Bool {
        let side = sides.iter().position(|side| side.variable() == Some(variable))?;
        let other_side = &sides[1 - side];
        return (!occurs(variable, other_side)).then(|| other_side.clone());
    }
    let root = root(variable, &sides[0], &sides[1])?;
    root.is_exact.then_some(root.value)
}

/// The solution of an equation for one variable.
struct Root {
    value: Term,
    /// False if it was rounded down to an integer, as for `y` in `2 * y = x`.
    is_exact: bool,
}

/// Solves `left = right` for the variable. `None` unless it occurs, and only linearly.
fn root(variable: Variable, left: &Term, right: &Term) -> Option<Root> {
    let mut rest = Linear::difference(left, right);
    // In a sum of reals, an integer variable appears as `real(y)`.
    let is_converted = rest.sort != variable.sort();
    let occurrence = if is_converted { Term::apply(Operator::ToReal, vec![variable.term()]) } else { variable.term() };
    let coefficient = rest.parts.shift_remove(&occurrence)?;
    if rest.parts.keys().any(|part| occurs(variable, part)) {
        return None;
    }
    // The equation is now `coefficient * variable + rest = 0`.
    if rest.sort == Sort::Real || coefficient.abs().is_one() {
        rest.scale(&-coefficient.recip());
        let value = if is_converted { Term::apply(Operator::Floor, vec![rest.term()]) } else { rest.term() };
        return Some(Root { value, is_exact: !is_converted });
    }
    if coefficient.is_positive() {
        rest.negate();
    }
    let divisor = rest.literal(&coefficient.abs());
    Some(Root { value: rest.term().binary(Operator::Divide, &divisor), is_exact: false })
}

/// The values of the variable at which the two sides of each comparison meet.
pub fn roots(variable: Variable, body: &Term) -> Vec<Term> {
    let comparisons = body.comparisons().into_iter();
    comparisons.filter_map(|(_, left, right)| Some(root(variable, &left, &right)?.value)).unique().collect()
}

/// The conjunction of the body and the tests of its `if`s, so that [`roots`] sees the comparisons inside a `count`.
pub fn with_tests(body: &Term) -> Term {
    let mut pending = vec![body];
    let mut seen = FxHashSet::default();
    let mut parts = vec![body.clone()];
    while let Some(term) = pending.pop() {
        if let Kind::Apply(operator, operands) = term.kind()
            && !operator.is_on_sequences()
            && seen.insert(term)
        {
            parts.extend((*operator == Operator::IfThenElse).then(|| operands[0].clone()));
            pending.extend(operands);
        }
    }
    Term::all(parts)
}

/// The solution of `left = right` where the variable is multiplied by other variables: `n / size` for `y * size = n`.
fn quotient_root(variable: Variable, left: &Term, right: &Term) -> Option<Term> {
    let zero = Term::number(0, variable.sort());
    let difference = Some(left.minus(right)).filter(|term| !term.is_linear() && term.sort() == variable.sort())?;
    let mut factor = Linear::difference(&coefficient(variable, &difference)?, &zero);
    let mut rest = Linear::difference(&zero, &difference.with(&[(variable, zero.clone())]));
    // `n / size` is rounded as users expect, and `-n / -size` is not.
    if factor.parts.first()?.1.is_negative() {
        factor.negate();
        rest.negate();
    }
    Some(rest.term().binary(Operator::Divide, &factor.term()))
}

/// What the variable is multiplied by in the term. `None` if it is multiplied by itself, or is under a division.
fn coefficient(variable: Variable, term: &Term) -> Option<Term> {
    match term.kind() {
        _ if !occurs(variable, term) => Some(Term::number(0, term.sort())),
        Kind::Variable(_) => Some(Term::number(1, term.sort())),
        Kind::Apply(Operator::Add, parts) => {
            Some(coefficient(variable, &parts[0])?.plus(&coefficient(variable, &parts[1])?))
        }
        Kind::Apply(Operator::Multiply, parts) => {
            let other = parts.iter().position(|part| !occurs(variable, part))?;
            Some(coefficient(variable, &parts[1 - other])?.binary(Operator::Multiply, &parts[other]))
        }
        _ => None,
    }
}

/// Replaces disequalities by room for them, as in the pigeonhole principle. If `y` and `y + 2` meet the bounds on `y`,
/// then so do three values, and one of them meets `y != a && y != b`.
///
/// `None` unless the constraint has just linear bounds on the variable, and several disequalities.
fn with_room_for_exclusions(variable: Variable, constraint: &Term) -> Option<Term> {
    let mut bounds = Vec::new();
    let mut exclusions = 0;
    for conjunct in constraint.conjuncts() {
        let is_negated = matches!(conjunct.kind(), Kind::Apply(Operator::Not, _));
        let atom = if is_negated { conjunct.not() } else { conjunct.clone() };
        let Kind::Apply(operator, sides) = atom.kind() else { return None };
        match operator {
            Operator::Equal if is_negated && sides[0].sort() == Sort::Int => exclusions += 1,
            Operator::Less | Operator::LessEqual => bounds.push(conjunct),
            _ => return None,
        }
        root(variable, &sides[0], &sides[1])?;
    }
    let bounds = Term::all(bounds);
    (exclusions > 1).then(|| bounds.and(&bounds.with(&[(variable, variable.term().offset(exclusions))])))
}

/// A formula over the other variables that implies `∃chosen. body`.
pub fn guessed(chosen: &[Variable], body: &Term) -> Term {
    let mut conjuncts = body.conjuncts();
    for (position, &variable) in chosen.iter().enumerate().rev() {
        let constraint = Term::all(conjuncts.extract_if(.., |conjunct| occurs(variable, conjunct)));
        let constraint = with_room_for_exclusions(variable, &constraint).unwrap_or(constraint);
        // The guesses for variables that depend on one another multiply.
        let earlier = &chosen[..position];
        let would_multiply = earlier.len() > MOST_DEPENDENT && constraint.mentions(|other| earlier.contains(&other));
        let affordable = (LARGEST_RESULT / constraint.size()) as usize;
        let count = if would_multiply { 1 } else { affordable.clamp(1, MOST_GUESSES) };
        let witnesses = guesses(variable, &constraint).into_iter().take(count);
        let instances = witnesses.map(|witness| constraint.with(&[(variable, witness)]));
        conjuncts.extend(Term::any(instances).conjuncts());
    }
    Term::all(conjuncts)
}

/// A model of the condition, if guessing finds one. With several variables, it tries only their initial values.
pub fn guessed_values(body: &Term) -> Option<Valuation> {
    let mut values = Valuation::default();
    if let [variable] = body.variables()[..] {
        let initial = Term::constant(values.get(variable));
        let mut candidates = [initial].into_iter().chain(guesses(variable, body));
        let witness = candidates.find(|guess| body.with(&[(variable, guess.clone())]).is_true())?;
        values.set(variable, witness.value()?.clone());
    }
    values.satisfies(body).then_some(values)
}

/// Boundary values for a numeric variable: the constants near which the condition may change its answer.
pub fn boundaries(variable: Variable, body: &Term) -> Vec<Term> {
    let is_number = |guess: &Term| guess.sort() != Sort::Bool && guess.value().is_some();
    guesses(variable, body).into_iter().filter(is_number).unique().take(MOST_GUESSES).collect()
}

/// The largest `n` in a comparison such as `(y + 1) % n = 0`, among those small enough to try every remainder.
fn period(variable: Variable, body: &Term) -> Option<i32> {
    let sides = body.comparisons().into_iter().flat_map(|(_, left, right)| [left, right]);
    let moduli = sides.filter_map(|side| match side.kind() {
        Kind::Apply(Operator::Modulo, parts) if occurs(variable, &parts[0]) => small(parts[1].value()?),
        _ => None,
    });
    let largest = moduli.filter(|modulus| (2..MOST_GUESSES as i64 - 2).contains(modulus)).max()?;
    Some(largest as i32)
}

/// For each equation such as `(n + y) % k = 0` with a variable `k`, the least natural `y` that meets it.
fn residues(variable: Variable, body: &Term) -> Vec<Term> {
    let equations = body.comparisons().into_iter().filter(|(operator, ..)| *operator == Operator::Equal);
    let residue = |(_, left, wanted): (Operator, Term, Term)| {
        let Kind::Apply(Operator::Modulo, parts) = left.kind() else { return None };
        let zero = Term::integer(0);
        let is_unit = Linear::difference(&coefficient(variable, &parts[0])?, &Term::integer(1)).term() == zero;
        let remainder = parts[0].with(&[(variable, zero)]).binary(Operator::Modulo, &parts[1]);
        let difference = wanted.minus(&remainder);
        let least = remainder.at_most(&wanted).choose(&difference, &difference.plus(&parts[1]));
        (is_unit && !occurs(variable, &least) && parts[1].value().is_none()).then_some(least)
    };
    equations.filter_map(residue).collect()
}

/// For each equation such as `y % k = 0` with a variable `k`, the values just below and just above a root that meet it.
fn rounded_roots(variable: Variable, body: &Term, roots: &[Term]) -> Vec<Term> {
    let mut found = Vec::new();
    for (_, left, wanted) in body.comparisons().into_iter().filter(|(operator, ..)| *operator == Operator::Equal) {
        if let Kind::Apply(Operator::Modulo, parts) = left.kind()
            && parts[0].variable() == Some(variable)
            && parts[1].value().is_none()
            && !occurs(variable, &parts[1].plus(&wanted))
        {
            for root in roots.iter().filter(|root| root.value().is_none()).take(2) {
                let below = root.minus(&root.minus(&wanted).binary(Operator::Modulo, &parts[1]));
                found.extend([below.plus(&parts[1]), below]);
            }
        }
    }
    found
}

/// For each remainder such as `n % (y + 2)`, the values of `y` that make the divisor `n` and 1, and so leave nothing.
fn exact_divisors(variable: Variable, body: &Term) -> Vec<Term> {
    let mut found = Vec::new();
    for side in body.comparisons().into_iter().flat_map(|(_, left, right)| [left, right]) {
        if let Kind::Apply(Operator::Modulo, parts) = side.kind() {
            let roots = [&parts[0], &Term::integer(1)].map(|wanted| root(variable, &parts[1], wanted));
            found.extend(roots.into_iter().flatten().filter(|_| occurs(variable, &parts[1])).map(|root| root.value));
        }
    }
    found
}

/// Terms to try for the variable, the most promising first.
pub fn guesses(variable: Variable, body: &Term) -> Vec<Term> {
    if variable.sort() == Sort::Bool {
        return vec![Term::truth(true), Term::truth(false)];
    }
    let mut roots = Vec::new();
    let mut has_lower_bound = false;
    for (_, left, right) in body.comparisons() {
        let solution = root(variable, &left, &right).map(|root| root.value);
        if let Some(solution) = solution.or_else(|| quotient_root(variable, &left, &right)) {
            roots.push(solution);
            has_lower_bound = has_lower_bound || occurs(variable, &right);
        }
    }
    let roots: Vec<Term> = roots.into_iter().unique().take(MOST_GUESSES).collect();
    // For `x < y`, the best guess is just above the root. For `y < x`, it is just below.
    let direction = if has_lower_bound { 1 } else { -1 };

    let mut guesses = residues(variable, body);
    guesses.extend(exact_divisors(variable, body));
    guesses.extend(rounded_roots(variable, body, &roots));
    if variable.sort() == Sort::Real {
        // `x < y && y < z` holds halfway, however close the bounds are.
        let two = Term::number(2, Sort::Real);
        let pairs = roots.iter().array_combinations().take(MOST_GUESSES / 2);
        guesses.extend(pairs.map(|[low, high]| low.plus(high).binary(Operator::Divide, &two)));
    }
    guesses.extend(roots.iter().map(|root| root.offset(direction)));
    if let Some(period) = period(variable, body) {
        // `x < y && y % 3 = 0` holds at one of `x + 1`, `x + 2` and `x + 3`.
        for root in &roots {
            guesses.extend((2..=period).map(|distance| root.offset(distance * direction)));
        }
    }
    for offset in [0, -direction] {
        guesses.extend(roots.iter().map(|root| root.offset(offset)));
    }
    guesses.push(Term::number(0, variable.sort()));
    if !body.is_linear() {
        // A product has no root to go by, so try 1 and the neighbours of the other variables.
        guesses.push(Term::number(1, variable.sort()));
        for other in body.variables() {
            if other != variable && other.sort() == variable.sort() {
                guesses.extend([other.term(), other.term().offset(1), other.term().offset(-1)]);
            }
        }
    }
    guesses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::logic::Value;

    #[test]
    fn guesses_find_the_only_value_between_scaled_bounds() {
        let [x, y] = [(); 2].map(|()| Variable::fresh(Sort::Int));
        let triple = Term::integer(3).binary(Operator::Multiply, &y.term());
        let body = x.term().below(&triple).and(&triple.at_most(&x.term().offset(3)));
        let guess = guessed(&[y], &body);
        assert_eq!(guess.variables(), [x]);
        for value in -7..7 {
            let mut valuation = Valuation::default();
            valuation.set(x, Value::Int(value.into()));
            assert!(valuation.satisfies(&guess), "x = {value}");
        }
    }

    #[test]
    fn a_scaled_equation_defines_no_integer() {
        let [x, y] = [(); 2].map(|()| Variable::fresh(Sort::Int));
        let double = y.term().plus(&y.term());
        assert_eq!(without_defined(&[y], &double.equals(&x.term())).0, [y]);
        assert_eq!(without_defined(&[x], &double.equals(&x.term())).0, []);
    }
}
