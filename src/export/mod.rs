//! Machines and queries in the formats of other tools.

pub mod dot;
pub mod listing;
pub mod mermaid;
pub mod smt2;
pub mod smv;
mod smv_terms;
pub mod svg;
mod svg_chart;
mod svg_machine;
