//! The values of the strings that specs are written in.
//!
//! The formula reader finds names and numbers by their spans, so it needs a text that holds the value itself. For
//! most strings the file does. The value of one with escapes or several parts, such as `"x > 0\n" '& x < 9'`,
//! is added as a source of its own, and spans in it are mapped back to the file before anything is reported.

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{FileId, Source, Sources, Span};
use crate::syntax::ruff::span;
use ruff_python_ast::{Expr, ExprStringLiteral, StringLiteral};
use ruff_python_parser::parse_expression;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub struct Strings<'a> {
    /// The checked sources, and after them each value that had to be decoded.
    pub sources: Cow<'a, Sources>,
    /// For each literal, where its value is in `sources`.
    values: FxHashMap<Span, Span>,
    /// For each byte of a decoded value, the character or escape in the file that it comes from.
    origins: FxHashMap<FileId, Vec<Span>>,
}

impl<'a> Strings<'a> {
    pub fn new<'tree>(
        sources: &'a Sources,
        literals: impl IntoIterator<Item = &'tree ExprStringLiteral>,
    ) -> Strings<'a> {
        let mut strings =
            Strings { sources: Cow::Borrowed(sources), values: FxHashMap::default(), origins: FxHashMap::default() };
        for literal in literals {
            let value = literal.value.to_str();
            let contents = literal.as_single_part_string().map(|part| span(&part.content_range()));
            let readable = match contents {
                Some(contents) if sources.text(contents) == value => contents,
                _ if value.is_empty() => span(literal).before(),
                _ => {
                    let file = strings.sources.to_mut().add(Source::new("", value));
                    let origins = literal.value.iter().flat_map(|part| origins(sources, part)).collect();
                    strings.origins.insert(file, origins);
                    Span::new(file, 0, value.len())
                }
            };
            strings.values.insert(span(literal), readable);
        }
        strings
    }

    /// Where the value of one of the literals can be read.
    pub fn value(&self, literal: &ExprStringLiteral) -> Span {
        self.values[&span(literal)]
    }

    /// The part of the file that a part of a value comes from. A span that is in the file already stays as it is.
    pub fn in_file(&self, at: Span) -> Span {
        let Some(origins) = self.origins.get(&at.file) else { return at };
        let first = (at.start as usize).min(origins.len() - 1);
        origins[at.range()].last().map_or(origins[first].before(), |&last| origins[first].to(last))
    }

    pub fn point_into_file(&self, diagnostic: &mut Diagnostic) {
        diagnostic.span = self.in_file(diagnostic.span);
        diagnostic.labels.iter_mut().for_each(|label| label.span = self.in_file(label.span));
    }
}

/// The identifier that Python reads a word as. It normalises those that are not ASCII, so `µ` and `μ` are one name.
pub fn identifier(word: &str) -> Cow<'_, str> {
    if !word.is_ascii()
        && let Ok(parsed) = parse_expression(word)
        && let Expr::Name(name) = parsed.expr()
    {
        return name.id.to_string().into();
    }
    word.into()
}

/// For each byte of the value of one part of a string, what is written for it.
fn origins(sources: &Sources, part: &StringLiteral) -> Vec<Span> {
    let has_escapes = !part.flags.prefix().is_raw();
    let mut rest = span(&part.content_range());
    let mut origins = Vec::with_capacity(part.value.len());
    for character in part.value.chars() {
        // A backslash at the end of a line stands for nothing.
        while has_escapes && let Some(length) = continuation_length(sources.text(rest)) {
            rest.start += length as u32;
        }
        let length = escape_length(sources.text(rest)).filter(|_| has_escapes).unwrap_or(character.len_utf8());
        let end = rest.start + length as u32;
        origins.extend(std::iter::repeat_n(Span { end, ..rest }, character.len_utf8()));
        rest.start = end;
    }
    origins
}

fn continuation_length(text: &str) -> Option<usize> {
    ["\\\r\n", "\\\n", "\\\r"].into_iter().find(|continuation| text.starts_with(continuation)).map(str::len)
}

/// The length of the escape that opens the text. A backslash that Python does not know, as in `\d`, stands for itself.
fn escape_length(text: &str) -> Option<usize> {
    let after = text.strip_prefix('\\')?;
    Some(match after.chars().next()? {
        '\\' | '\'' | '"' | 'a' | 'b' | 'f' | 'n' | 'r' | 't' | 'v' => 2,
        '0'..='7' => 1 + after.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count(),
        'x' => 4,
        'u' => 6,
        'U' => 10,
        'N' => text.find('}')? + 1,
        _ => return None,
    })
}

/// The names in some code or a formula, with the other words that look like names.
pub fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let is_separator = |character: char| character.is_ascii() && character != '_' && !character.is_alphanumeric();
    text.split(is_separator).flat_map(str::split_whitespace).map(identifier)
}
