//! Reads integer values off the simplex, or else finds a split that excludes its fractions.
//!
//! Any sum with integer factors is at most 0 or at least 1, so a poor split costs only time.

use super::{Place, Row, Simplex};
use crate::engine::solve::inequalities::Sum;
use itertools::Itertools;
use num_integer::Integer;

impl Simplex {
    /// The values of the unknowns, unless one is a fraction.
    pub fn integer_values(&self) -> Option<Vec<i128>> {
        let value = |unknown: usize| match self.columns[unknown].place {
            Place::Basic(row) => {
                let (quotient, remainder) = self.rows[row].total.div_rem(&self.rows[row].denominator.into());
                (remainder == 0).then_some(quotient)
            }
            _ => Some(self.value(unknown as u32)),
        };
        (0..self.unknowns).map(value).collect()
    }

    /// A sum that is now between 0 and 1, so that both `sum <= 0` and its negation exclude the present values.
    ///
    /// Every other turn it is just an unknown less a constant, as in branch and bound. That never refutes `2x = 2y + 1`.
    /// So in the other turns, the whole parts of the row's factors are taken off, which here splits on `x - y`.
    pub fn split(&self, turn: usize) -> Option<Sum> {
        let unknown_rows = self.columns[..self.unknowns].iter().filter_map(|column| match column.place {
            Place::Basic(row) => Some(&self.rows[row]),
            _ => None,
        });
        let fractions = unknown_rows.filter(|row| row.total % i128::from(row.denominator) != 0).collect_vec();
        // No value of the other columns makes such a row whole, and two conflicts show it.
        let is_hopeless = |row: &&&Row| {
            row.terms
                .iter()
                .all(|&(column, factor)| factor % row.denominator == 0 || self.columns[column as usize].is_fixed())
        };
        let hopeless = fractions.iter().find(is_hopeless);
        let row = hopeless.unwrap_or(&fractions[turn / 2 % fractions.len()]);
        let denominator = i128::from(row.denominator);
        let mut sum = Sum { constant: -row.total.div_euclid(denominator), ..Sum::variable(row.basic) };
        for &(column, factor) in row.terms.iter().filter(|_| hopeless.is_some() || turn.is_multiple_of(2)) {
            let nearest = (2 * i128::from(factor) + denominator).div_euclid(2 * denominator);
            let term = Sum { terms: self.in_unknowns(column).collect(), constant: self.value(column).checked_neg()? };
            sum = sum.combined(1, &term, -nearest)?;
        }
        // The side that is nearer to zero comes first, which keeps the values small.
        if row.total > 0 { Some(sum) } else { Sum::constant(1).combined(1, &sum, -1) }
    }
}
