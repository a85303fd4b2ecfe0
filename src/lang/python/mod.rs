//! Python with pynuXmv's specs: from text to a [`Program`] for each block. The file is never run.

mod bindings;
mod blocks;
mod calls;
mod expressions;
mod flow;
mod lists;
mod lowering;
mod names;
mod slots;
mod specs;
mod statements;
mod survey;

pub use names::names;

use crate::diagnostic::{Code, Diagnostic};
use crate::lang::characters::stray;
use crate::lang::formula::syntax::Item;
use crate::limits::{Exceeded, FILE_BYTES, on_large_stack};
use crate::program::Program;
use crate::source::{FileId, Sources, Span};
use ruff_python_parser::{LexicalErrorType, ParseErrorType};
use ruff_text_size::Ranged;
use survey::{MARKERS, SPECS, Survey};

pub(super) fn span(node: &impl Ranged) -> Span {
    Span { file: FileId::MAIN, start: node.start().into(), end: node.end().into() }
}

pub(super) fn syntax_error(error: &ruff_python_parser::ParseError) -> Diagnostic {
    if let ParseErrorType::Lexical(LexicalErrorType::UnrecognizedToken { tok }) = error.error
        && !tok.is_ascii_graphic()
    {
        let found = stray(span(&error.location), &tok.to_string());
        // Python spells the connectives as words.
        return Diagnostic { help: found.help.clone().filter(|_| !"∧∨¬⇒→⟹".contains(tok)), ..found };
    }
    let message = error.error.to_string();
    let message =
        message.chars().take(1).flat_map(char::to_lowercase).chain(message.chars().skip(1)).collect::<String>();
    Diagnostic::error(Code::Syntax, span(&error.location), message).here("this is not Python")
}

fn unsupported(at: Span, what: &str) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, at, format!("{what} is not supported"))
        .here("this is outside the part of Python that can be checked")
}

/// Whether a file is meant for checking. One that does not parse is, if it names a spec.
pub fn has_specs(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    SPECS.iter().chain(&MARKERS).any(|word| text.contains(word))
        && on_large_stack(|| {
            ruff_python_parser::parse_module(&text).map_or(true, |module| {
                Survey::of(module.suite())
                    .directives
                    .iter()
                    .any(|(name, _)| SPECS.contains(name) || MARKERS.contains(name))
            })
        })
}

/// The blocks that can be checked, and the faults of the others. `given` are more properties, for each block.
pub fn read(sources: &Sources, given: &[&Item]) -> (Vec<Program>, Vec<Diagnostic>) {
    let text = &sources.file(FileId::MAIN).text;
    if let Err(exceeded) = Exceeded::unless_within(text.len(), FILE_BYTES, "bytes") {
        return (Vec::new(), vec![exceeded.at(Span::default())]);
    }
    let module = match ruff_python_parser::parse_module(text) {
        Ok(module) => module,
        Err(error) => return (Vec::new(), vec![syntax_error(&error)]),
    };
    let (mut programs, (blocks, mut faults)) = (Vec::new(), blocks::find(module.suite()));
    for block in blocks {
        match lowering::lower(sources, &block, given) {
            Ok(program) => programs.push(program),
            Err(own) => faults.extend(own),
        }
    }
    (programs, faults)
}
