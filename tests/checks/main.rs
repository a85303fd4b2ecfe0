//! The checker's verdicts, diagnostics and command line, from the outside.

mod assertions;
mod command_line;
mod conformance;
mod documents;
mod editing;
mod export;
mod imports;
mod integration;
mod loops;
mod merging;
mod monitoring;
mod names;
mod norms;
mod processes;
mod projection;
mod properties;
mod python;
mod repairs;
mod sizes;
mod snapshots;
mod specifications;
mod structure;
mod support;
mod syntax;
mod testing;
mod tracing;
