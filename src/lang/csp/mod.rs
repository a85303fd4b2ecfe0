//! CSP as in Hoare's book: from text to a [`Program`].

mod declarations;
mod expressions;
mod parse;
mod resolve;
mod syntax;
mod token;

use crate::diagnostic::Diagnostic;
use crate::process::Program;
use crate::source::{FileId, Sources};

pub fn read(sources: &Sources, file: FileId) -> Result<Program, Vec<Diagnostic>> {
    resolve::resolve(sources, &parse::parse(file, &sources.file(file).text)?)
}
