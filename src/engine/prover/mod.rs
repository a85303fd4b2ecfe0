//! Questions about guarded systems, answered through Z3. Nothing here knows a source language.
//!
//! A [`system::System`] is cut into loop-free segments (`dominators`) and encoded as formulas (`encoding`).
//! [`Prover`] then proves a condition unreachable with slices and invariants (`slice`, `invariants`, `horn`), or finds
//! a run to it (`unrolling`, `probing`, `concrete_runs`). A run is reported only after it has been replayed on concrete values.

pub mod abstraction;
pub mod concrete_runs;
mod congruences;
mod coverage;
mod dominators;
mod encoding;
mod enumeration;
mod equalities;
pub mod finite_cycles;
mod horn;
pub mod input_cases;
mod intervals;
mod invariants;
pub mod listing;
mod polynomials;
mod probing;
mod progress;
pub mod reachability;
mod relations;
mod slice;
pub mod system;
pub mod termination;
mod unrolling;

pub use concrete_runs::follow;
pub use coverage::{Coverage, Possibility};
pub use progress::{Alternative, plain_query};
pub use reachability::{Memory, Patience, Prover, Reach, Witness};
pub use termination::{Cycle, Fairness};
