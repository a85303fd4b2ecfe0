//! Machines and queries in the formats of other tools.

pub mod machines;
pub mod smt2;
pub mod smv;
mod smv_terms;
