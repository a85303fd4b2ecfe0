//! Seeded random protocols, each judged by the checker and by a brute-force reference that shares
//! no code with it.
//!
//! `SCRIBBLE_CHECK_CASES` sets the number of cases in each test, and `SCRIBBLE_CHECK_SEED` the
//! first seed. `--nocapture` shows the tallies, and each protocol that stays open or is disputed.

mod campaign;
mod commands;
mod data;
mod expression;
mod functions;
mod knowledge;
mod laws;
mod logs;
mod metamorphic;
mod networks;
mod open_values;
mod processes;
mod programs;
mod round_trip;
mod sight;
mod structure;
mod syntax;
mod temporal;
mod timing;
mod tours;
mod types;
