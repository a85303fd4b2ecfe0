//! CSP as in Hoare's book: from text to a [`Program`].

mod declarations;
mod expressions;
mod names;
mod parse;
mod properties;
mod resolve;
mod syntax;
mod token;

pub use names::names;
pub use properties::Names;

use crate::diagnostic::Diagnostic;
use crate::lang::formula::{self, syntax::Item};
use crate::process::Program;
use crate::source::{FileId, Sources};

pub fn read(sources: &Sources, file: FileId) -> Result<Program, Vec<Diagnostic>> {
    resolve::resolve(sources, &parse::parse(file, &sources.file(file).text)?)
}

/// The items in the main file's `--@` comments.
pub fn properties(sources: &Sources, faults: &mut Vec<Diagnostic>) -> Vec<Item> {
    formula::comments::<token::Token>(sources, "--@", faults).into_iter().map(|(item, _)| item).collect()
}
