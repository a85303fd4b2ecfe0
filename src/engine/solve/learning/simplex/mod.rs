//! Finds rational values within bounds, by the general simplex method (Dutertre and de Moura, "A Fast Linear-Arithmetic
//! Solver for DPLL(T)", 2006).
//!
//! A *column* is an unknown, or a *slack* that stands for a sum of unknowns such as `x - y`. A *basic* column has a row,
//! which gives its value in terms of the others. Those are always within their bounds. While a basic column is not, it
//! changes places with a column of its row that has room to move. If none has, their bounds contradict each other.
//!
//! Every bound is an integer, and so is the value of every column that is not basic. So a row needs one denominator,
//! and no fractions. A slack has a row only while it has a bound, which keeps the table small.

mod fractions;

use super::assignment::{Clause, Literal};
use crate::engine::solve::inequalities::Sum;
use itertools::{EitherOrBoth, merge_join_by};
use num_integer::Integer;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

/// After this many pivots in a row, columns are chosen by Bland's rule, which is slow but cannot cycle.
const PIVOTS_BEFORE_BLAND: usize = 60;

/// Columns with their factors, in the order of the columns. No factor is zero.
type Terms = Vec<(u32, i64)>;

pub enum Failure {
    /// A clause that is valid, and whose literals are all false.
    Conflict(Clause),
    /// A number overflowed, or the steps ran out.
    GaveUp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

impl Side {
    fn other(self) -> Side {
        if self == Side::Lower { Side::Upper } else { Side::Lower }
    }

    /// Whether the value is beyond a limit on this side.
    fn excludes(self, limit: i128, value: i128) -> bool {
        if self == Side::Lower { value < limit } else { value > limit }
    }

    /// The side towards which a term of a row has to move, for the row to move towards this one.
    fn for_factor(self, factor: i64) -> Side {
        if factor > 0 { self } else { self.other() }
    }
}

/// A limit, and the true literal that says so.
type Bound = (i128, Literal);

#[derive(Clone, Copy)]
enum Place {
    /// It has this value.
    NotBasic(i128),
    /// It has this row.
    Basic(usize),
    /// A slack with no bound and no row.
    Unused,
}

struct Column {
    /// Empty for an unknown.
    definition: Terms,
    place: Place,
    /// By [`Side`].
    bounds: [Option<Bound>; 2],
    /// The rows that have it as a term, and perhaps others, in any order and more than once.
    rows: Vec<u32>,
    is_suspect: bool,
}

/// `denominator × basic = Σ terms`.
#[derive(Default)]
struct Row {
    basic: usize,
    /// It is positive.
    denominator: i64,
    terms: Terms,
    /// The value of the terms.
    total: i128,
}

impl Row {
    fn factor(&self, column: usize) -> Option<i64> {
        Some(self.terms[self.terms.binary_search_by_key(&(column as u32), |term| term.0).ok()?].1)
    }
}

#[derive(Default)]
pub struct Simplex {
    /// The unknowns, and then the slacks.
    columns: Vec<Column>,
    unknowns: usize,
    slacks: FxHashMap<Terms, usize>,
    rows: Vec<Row>,
    spare_rows: Vec<usize>,
    /// It has each column that is out of its bounds.
    suspects: BinaryHeap<Reverse<usize>>,
    /// For each bound that was set, the one that it replaced.
    replaced: Vec<(usize, Side, Option<Bound>)>,
    pub steps: usize,
    pub most_steps: usize,
}

impl Simplex {
    pub fn new(unknowns: usize) -> Simplex {
        let mut simplex = Simplex { unknowns, ..Simplex::default() };
        (0..unknowns).for_each(|_| simplex.add_column(Terms::new(), Place::NotBasic(0)));
        simplex
    }

    fn add_column(&mut self, definition: Terms, place: Place) {
        self.columns.push(Column { definition, place, bounds: [None; 2], rows: Vec::new(), is_suspect: false });
    }

    /// The column for the terms of the sum, times the sign. `None` if a factor is too large.
    pub fn column_for(&mut self, sum: &Sum, sign: i128) -> Option<usize> {
        if let [(unknown, factor)] = sum.terms[..]
            && factor == sign
        {
            return Some(unknown);
        }
        let term = |&(unknown, factor): &(usize, i128)| Some((unknown as u32, narrow(sign * factor)?));
        let terms = sum.terms.iter().map(term).collect::<Option<Terms>>()?;
        if let Some(&known) = self.slacks.get(&terms) {
            return Some(known);
        }
        self.add_column(terms.clone(), Place::Unused);
        Some(*self.slacks.entry(terms).or_insert(self.columns.len() - 1))
    }

    /// How many bounds have been set.
    pub fn bounds(&self) -> usize {
        self.replaced.len()
    }

    pub fn retract_to(&mut self, bounds: usize) {
        for (column, side, earlier) in self.replaced.drain(bounds..).rev() {
            self.columns[column].bounds[side as usize] = earlier;
        }
    }

    pub fn bound(&mut self, column: usize, side: Side, limit: i128, reason: Literal) -> Result<(), Failure> {
        let Column { bounds, place, .. } = &mut self.columns[column];
        if let Some((_, other)) = bounds[side.other() as usize].filter(|&(opposite, _)| side.excludes(limit, opposite))
        {
            return Err(Failure::Conflict([!reason, !other].into_iter().collect()));
        }
        if bounds[side as usize].is_some_and(|(present, _)| !side.excludes(limit, present)) {
            return Ok(());
        }
        self.replaced.push((column, side, bounds[side as usize].replace((limit, reason))));
        match *place {
            Place::NotBasic(value) if side.excludes(limit, value) => {
                self.shift(column, limit).ok_or(Failure::GaveUp)?
            }
            Place::NotBasic(_) => {}
            Place::Basic(_) | Place::Unused => self.suspect(column),
        }
        Ok(())
    }

    fn suspect(&mut self, number: usize) {
        let column = &mut self.columns[number];
        if column.is_bounded() && !std::mem::replace(&mut column.is_suspect, true) {
            self.suspects.push(Reverse(number));
        }
    }

    /// The value of a column that is not basic.
    fn value(&self, column: u32) -> i128 {
        let Place::NotBasic(value) = self.columns[column as usize].place else { unreachable!("it is in a row") };
        value
    }

    /// Gives a new value to a column that is not basic.
    fn shift(&mut self, column: usize, value: i128) -> Option<()> {
        let change = value.checked_sub(self.value(column as u32))?;
        self.columns[column].place = Place::NotBasic(value);
        let mut rows = take(&mut self.columns[column].rows);
        self.steps += 2 * rows.len();
        rows.sort_unstable();
        rows.dedup();
        rows.retain(|&row| self.rows[row as usize].factor(column).is_some());
        for &number in &rows {
            let row = &mut self.rows[number as usize];
            row.total = row.total.checked_add(change.checked_mul(row.factor(column)?.into())?)?;
            self.suspect(self.rows[number as usize].basic);
        }
        self.columns[column].rows = rows;
        Some(())
    }

    /// Brings every column within its bounds.
    pub fn solve(&mut self) -> Result<(), Failure> {
        let mut pivots = 0;
        while let Some(Reverse(column)) = self.suspects.pop() {
            self.columns[column].is_suspect = false;
            let number = match self.columns[column].place {
                Place::Basic(row) => row,
                Place::Unused if self.columns[column].is_bounded() => self.add_row(column).ok_or(Failure::GaveUp)?,
                _ => continue,
            };
            let Some((side, limit)) = self.broken_bound(number).ok_or(Failure::GaveUp)? else { continue };
            self.steps += self.rows[number].terms.len();
            let has_room = |&&(other, factor): &&(u32, i64)| {
                let bound = self.columns[other as usize].bounds[side.other().for_factor(factor) as usize];
                bound.is_none_or(|(limit, _)| limit != self.value(other))
            };
            let cost = |&&(other, factor): &&(u32, i64)| {
                let Column { rows, bounds, .. } = &self.columns[other as usize];
                (pivots < PIVOTS_BEFORE_BLAND).then(|| (bounds.iter().flatten().count(), rows.len(), factor.abs()))
            };
            let Some(&(entering, _)) = self.rows[number].terms.iter().filter(has_room).min_by_key(cost) else {
                self.suspect(column);
                return Err(self.contradiction(number, side).map_or(Failure::GaveUp, Failure::Conflict));
            };
            self.pivot(number, entering as usize, limit)
                .filter(|()| self.steps <= self.most_steps)
                .ok_or(Failure::GaveUp)?;
            pivots += 1;
        }
        Ok(())
    }

    /// The bound that the row's column is beyond, if any. The outer `None` is an overflow.
    fn broken_bound(&self, row: usize) -> Option<Option<(Side, i128)>> {
        let Row { basic, denominator, total, .. } = self.rows[row];
        for side in [Side::Lower, Side::Upper] {
            if let Some((limit, _)) = self.columns[basic].bounds[side as usize]
                && side.excludes(limit.checked_mul(denominator.into())?, total)
            {
                return Some(Some((side, limit)));
            }
        }
        Some(None)
    }

    /// The clause that the bounds of a row do not all hold. It trusts nothing in the table: the bounds, each times its
    /// factor, must add up to a false inequality between constants (Farkas' lemma).
    fn contradiction(&mut self, row: usize, broken: Side) -> Option<Clause> {
        let Row { basic, denominator, terms, .. } = &self.rows[row];
        let mut clause = Clause::new();
        let mut unknowns = Vec::new();
        let mut limit_of_sum = 0i128;
        for (column, factor) in terms.iter().copied().chain([(*basic as u32, -denominator)]) {
            let (limit, reason) = self.columns[column as usize].bounds[broken.other().for_factor(factor) as usize]?;
            clause.push(!reason);
            limit_of_sum = limit_of_sum.checked_add(limit.checked_mul(factor.into())?)?;
            unknowns.extend(self.in_unknowns(column).map(|(unknown, inner)| (unknown, inner * i128::from(factor))));
        }
        self.steps += 2 * unknowns.len();
        unknowns.sort_unstable_by_key(|term| term.0);
        let cancels =
            |same: &[(usize, i128)]| same.iter().try_fold(0i128, |sum, term| sum.checked_add(term.1)) == Some(0);
        let is_sum_zero = unknowns.chunk_by(|left, right| left.0 == right.0).all(cancels);
        (is_sum_zero && broken.other().excludes(limit_of_sum, 0)).then_some(clause)
    }

    fn in_unknowns(&self, column: u32) -> impl Iterator<Item = (usize, i128)> {
        let definition = &self.columns[column as usize].definition;
        let terms = definition.iter().copied().chain(definition.is_empty().then_some((column, 1)));
        terms.map(|(unknown, factor)| (unknown as usize, factor.into()))
    }

    fn add_row(&mut self, slack: usize) -> Option<usize> {
        let number = self.spare_rows.pop().unwrap_or_else(|| {
            self.rows.push(Row::default());
            self.rows.len() - 1
        });
        let definition = self.columns[slack].definition.clone();
        self.rows[number] = Row { basic: slack, denominator: 1, terms: definition.clone(), total: 0 };
        self.columns[slack].place = Place::Basic(number);
        for (unknown, _) in definition {
            match self.columns[unknown as usize].place {
                Place::Basic(source) => self.substitute(number, source)?,
                _ => self.columns[unknown as usize].rows.push(number as u32),
            }
        }
        self.add_up(number).map(|()| number)
    }

    fn add_up(&mut self, row: usize) -> Option<()> {
        let add = |total: i128, &(column, factor): &(u32, i64)| match self.value(column) {
            0 => Some(total),
            value => total.checked_add(value.checked_mul(factor.into())?),
        };
        self.rows[row].total = self.rows[row].terms.iter().try_fold(0, add)?;
        Some(())
    }

    /// Makes `entering` the basic column of the row, and gives the value to the one that was.
    fn pivot(&mut self, number: usize, entering: usize, value: i128) -> Option<()> {
        let row = &mut self.rows[number];
        let (leaving, factor) = (row.basic, row.factor(entering)?);
        row.terms.retain(|term| term.0 as usize != entering);
        row.terms
            .insert(row.terms.partition_point(|term| (term.0 as usize) < leaving), (leaving as u32, -row.denominator));
        row.terms.iter_mut().for_each(|term| term.1 *= -factor.signum());
        (row.basic, row.denominator) = (entering, factor.abs());
        self.columns[leaving].place = Place::NotBasic(value);
        self.columns[leaving].rows.push(number as u32);
        self.columns[entering].place = Place::Basic(number);
        self.add_up(number)?;
        self.suspect(entering);
        for other in take(&mut self.columns[entering].rows).into_iter().map(|other| other as usize) {
            let basic = self.rows[other].basic;
            if self.rows[other].factor(entering).is_none() {
                continue;
            } else if basic >= self.unknowns && !self.columns[basic].is_bounded() {
                self.columns[basic].place = Place::Unused;
                self.rows[other].terms.clear();
                self.spare_rows.push(other);
                continue;
            }
            self.substitute(other, number)?;
            self.add_up(other)?;
            self.suspect(basic);
        }
        Some(())
    }

    /// Replaces the basic column of `source` in the terms of `target`.
    fn substitute(&mut self, target: usize, source: usize) -> Option<()> {
        let Row { basic, denominator, terms, .. } = &self.rows[source];
        let own = &self.rows[target];
        let factor = own.factor(*basic)?;
        let common = if *denominator == 1 { 1 } else { factor.gcd(denominator) };
        let (own_scale, scale) = (i128::from(denominator / common), i128::from(factor / common));
        let mut merged = Terms::with_capacity(own.terms.len() + terms.len());
        for pair in merge_join_by(&own.terms, terms, |left, right| left.0.cmp(&right.0)) {
            let (column, kept, added) = match pair {
                EitherOrBoth::Left(&(column, _)) if column as usize == *basic => continue,
                EitherOrBoth::Left(&(column, kept)) => (column, kept, 0),
                EitherOrBoth::Both(&(column, kept), &(_, added)) => (column, kept, added),
                EitherOrBoth::Right(&(column, added)) => {
                    self.columns[column as usize].rows.push(target as u32);
                    (column, 0, added)
                }
            };
            let sum = narrow(own_scale * i128::from(kept) + scale * i128::from(added))?;
            merged.extend((sum != 0).then_some((column, sum)));
        }
        self.steps += 2 + merged.len();
        let denominator = narrow(own_scale * i128::from(own.denominator))?;
        let common = merged.iter().fold(denominator, |common, term| if common == 1 { 1 } else { common.gcd(&term.1) });
        if common > 1 {
            merged.iter_mut().for_each(|term| term.1 /= common);
        }
        (self.rows[target].terms, self.rows[target].denominator) = (merged, denominator / common);
        Some(())
    }

    /// It can be wrong by rounding, so it is only for guesses.
    pub fn seems_at_most(&self, column: usize, most: i128) -> bool {
        let value = |(unknown, factor): (usize, i128)| {
            factor as f64
                * match self.columns[unknown].place {
                    Place::Basic(row) => self.rows[row].total as f64 / self.rows[row].denominator as f64,
                    _ => self.value(unknown as u32) as f64,
                }
        };
        self.in_unknowns(column as u32).map(value).sum::<f64>() < most as f64 + 0.5
    }
}

impl Column {
    fn is_bounded(&self) -> bool {
        self.bounds.iter().any(Option::is_some)
    }

    fn is_fixed(&self) -> bool {
        matches!(self.bounds, [Some((least, _)), Some((most, _))] if least == most)
    }
}

/// A factor, which can be negated without overflow.
fn narrow(factor: i128) -> Option<i64> {
    i64::try_from(factor).ok().filter(|&factor| factor != i64::MIN)
}
