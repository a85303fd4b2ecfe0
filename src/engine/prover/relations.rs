//! Finds the linear relations among monomials that hold of every sample, by Gaussian elimination.
//!
//! It computes modulo a large prime, so the numbers do not grow. A relation is then scaled until its coefficients are
//! all small integers.

use itertools::Itertools;

const PRIME: u64 = (1 << 61) - 1;
const LARGEST_SCALE: u64 = 720;
const LARGEST_COEFFICIENT: u64 = 1 << 24;
/// Samples beyond this many for each monomial seldom rule out another relation.
const SAMPLES_FOR_A_MONOMIAL: usize = 4;

/// A product of variables, each by its position. The empty one is 1.
pub type Monomial = Vec<usize>;

fn times(left: u64, right: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(PRIME)) as u64
}

/// By Fermat's little theorem.
fn inverse(number: u64) -> u64 {
    (0..61).rev().fold(1, |power, bit| times(times(power, power), if (PRIME - 2) >> bit & 1 == 1 { number } else { 1 }))
}

/// For each monomial that earlier ones express: its position, and the coefficients of that relation if they are small.
pub fn relations(samples: &[Vec<i64>], monomials: &[Monomial]) -> Vec<(usize, Option<Vec<i64>>)> {
    let residue = |value: i64| value.rem_euclid(PRIME as i64) as u64;
    let row = |sample: &Vec<i64>| {
        monomials
            .iter()
            .map(|monomial| monomial.iter().map(|&variable| residue(sample[variable])).fold(1, times))
            .collect_vec()
    };
    let spacing = (samples.len() / (SAMPLES_FOR_A_MONOMIAL * monomials.len() + 20)).max(1);
    let mut rows = samples.iter().step_by(spacing).map(row).collect_vec();
    // The column of each row's leading 1.
    let mut pivots = Vec::new();
    let mut found = Vec::new();
    for column in 0..monomials.len() {
        let Some(chosen) = (pivots.len()..rows.len()).find(|&number| rows[number][column] != 0) else {
            let mut relation = vec![0; column + 1];
            relation[column] = PRIME - 1;
            pivots.iter().zip(&rows).for_each(|(&pivot, row)| relation[pivot] = row[column]);
            found.push((column, small_multiple(&relation)));
            continue;
        };
        let scale = inverse(rows[chosen][column]);
        let pivot_row = rows.swap_remove(chosen).into_iter().map(|entry| times(entry, scale)).collect_vec();
        for row in &mut rows {
            let factor = PRIME - row[column];
            for (entry, &other) in row.iter_mut().zip(&pivot_row).skip(column) {
                *entry = (*entry + times(factor, other)) % PRIME;
            }
        }
        rows.insert(pivots.len(), pivot_row);
        pivots.push(column);
    }
    found
}

fn small_multiple(relation: &[u64]) -> Option<Vec<i64>> {
    let signed = |residue: u64| match residue {
        ..LARGEST_COEFFICIENT => Some(residue as i64),
        _ => (PRIME - residue < LARGEST_COEFFICIENT).then(|| -((PRIME - residue) as i64)),
    };
    (1..=LARGEST_SCALE).find_map(|scale| relation.iter().map(|&entry| signed(times(entry, scale))).collect())
}
