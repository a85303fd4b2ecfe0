//! One typed language of terms over Booleans, integers and reals, shared by every front end.
//!
//! A [`Term`] is an expression over [`Variable`]s, and a [`Valuation`] gives each variable a
//! [`Value`]. Terms have only three [`Sort`]s. A richer source [`Type`], such as a string, is
//! flattened into several terms.

pub mod compiled;
mod digits;
pub mod linear;
pub mod print;
pub mod sequence;
mod symbols;
pub mod table;
mod term;
mod text;
pub mod types;
mod valuation;
mod value;
pub mod witness;

pub use symbols::Symbols;
pub use term::{Fold, Kind, Operator, Read, Term, Variable};
pub use text::{bytes_identity, literal_text, text_of, text_parts};
pub use types::Type;
pub use valuation::Valuation;
pub use value::{Sort, Value};
