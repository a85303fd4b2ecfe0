//! Turns what the checks find into diagnostics, with the run that shows each fault and proposals to repair it.
//!
//! | module | what it explains |
//! |---|---|
//! | `assertion` | An assertion, invariant or divisor that some run breaks. |
//! | `unsatisfiable` | A message that no run sends. |
//! | `scope` | A variable that is not declared, or that a role has not seen. |
//! | `knowledge` | A sender that has nothing safe to send. |
//! | `conflict` | A role that cannot tell two branches apart. |
//! | `product` | A fault that only the search of all roles finds. |
//!
//! They share `runs`, which shows runs and conditions in the names of the source, and `remedy` and `bounds`, which
//! propose changes to assertions. A proposal is only a guess: `repair` checks the changed file before one is shown.

mod assertion;
mod bounds;
pub mod conflict;
mod knowledge;
pub mod product;
mod product_values;
mod remedy;
pub mod runs;
pub mod scope;
mod unsatisfiable;

/// A diagnostic points at no more than this many assertions or variables.
const MOST_LABELS: usize = 8;
