//! What the readers of all the languages share.
//!
//! [`parser`] drives the generated parsers, [`elaborate`] applies the operators of expressions, and [`names`] records
//! what each resolver finds, for the editor. [`formula`] is the language of properties, which any file can contain.
//! [`typed`] has the operations on records, optional values, lists and strings.

mod characters;
pub mod elaborate;
pub mod fault;
pub mod formula;
pub mod manifest;
pub mod names;
pub mod operators;
pub mod parser;
pub mod ruff;
pub mod slices;
pub mod typed;
