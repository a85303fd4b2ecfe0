//! Expressions and temporal formulas in nuXmv's spelling, for every language.
//!
//! Text is parsed into the tree in [`syntax`]. A [`meaning::Reader`] turns an expression about one state into terms,
//! asking the host language's [`meaning::Scope`] for names. [`property`] builds the temporal formula around those.

mod builtins;
mod coalitions;
mod comments;
mod data;
mod kleene;
mod lexer;
pub mod meaning;
mod operations;
mod parse;
pub mod property;
mod python;
pub mod syntax;
pub mod token;
pub mod value;

pub use comments::{comments, marked_contents};
pub use parse::{formula, items, split_items};
