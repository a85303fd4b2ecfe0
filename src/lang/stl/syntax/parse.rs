//! Splits a file into its definitions, and parses each.

use super::File;
use super::token::Token;
use super::token::Token::*;
use crate::base::diagnostic::{Code, Diagnostic, listing};
use crate::base::source::{FileId, Sources, Span};
use crate::syntax::parser::{self, Limits, Recovered, SyntaxError, TokenKind, Tokens, check_file_size, lex_file};
use itertools::Itertools;
use lalrpop_util::lalrpop_mod;

lalrpop_mod!(
    #[allow(clippy::all, clippy::too_many_lines)]
    grammar,
    "/stl.rs"
);

pub type Lexeme = parser::Lexeme<Token>;

/// STL has no operators, so only its brackets can make a tree deep.
const LIMITS: Limits<Token> = Limits {
    opening: &[OpenBrace, OpenBracket, OpenParenthesis],
    closing: &[CloseBrace, CloseBracket, CloseParenthesis],
    not_operators: &[],
    nouns: None,
};

/// The tokens of the `module` line, and then those of each definition.
pub fn pieces(lexemes: &[Lexeme]) -> impl Iterator<Item = &[Lexeme]> {
    let mut depth = 0usize;
    lexemes.chunk_by(move |&(_, previous, _), &(_, token, _)| {
        match previous {
            OpenBrace => depth += 1,
            CloseBrace => depth = depth.saturating_sub(1),
            _ => {}
        }
        // Only a message can be nested. Any other keyword within braces means that a `}` is missing.
        let is_keyword = matches!(token, Const | Role | State | Qualifier | Event | Transition | Module)
            || (token == Message && depth == 0);
        // `role` is also a type, as in `event E(role r)`. After a name or a literal, a `;` is missing.
        let follows_end = matches!(previous, Semicolon | CloseBrace)
            || (depth == 0 && matches!(previous, Name | Text | Number | CloseParenthesis));
        // `int myInt = 0;`
        let is_variable = token == Scalar && depth == 0 && matches!(previous, Semicolon | CloseBrace);
        let opens_definition = is_variable || (is_keyword && follows_end);
        if opens_definition {
            depth = 0;
        }
        !opens_definition
    })
}

/// The index of the name that a definition declares, even if it does not parse. In `const T x`, a type comes first.
pub fn declared_name(piece: &[Lexeme]) -> Option<usize> {
    let first = if matches!(piece[0].1, Const | Qualifier) { 2 } else { 1 };
    (first..piece.len()).find(|&index| piece[index].1 == Name)
}

/// The definitions that parse, and the errors. There is no file if it has no token or is too large.
pub fn parse(sources: &Sources, file: FileId) -> (Option<File>, Vec<Diagnostic>) {
    if let Err(too_large) = check_file_size(sources, file) {
        return (None, vec![*too_large]);
    }
    let lexemes = lex_file(sources, file);
    if let Err(too_large) = Tokens::new(sources, file, &lexemes).check_limits(&LIMITS) {
        return (None, vec![*too_large]);
    }
    let mut pieces = pieces(&lexemes).map(|piece| Tokens::new(sources, file, piece));
    let Some(header) = pieces.next() else { return (None, Vec::new()) };
    let mut recovered = Recovered::default();
    let module = header.parse(|input| grammar::HeaderParser::new().parse(file, input)).unwrap_or_else(|error| {
        recovered.report(|| error.describe());
        header.span(0).before()
    });
    for tokens in pieces {
        recovered.add(tokens.parse(|input| grammar::DefinitionParser::new().parse(file, input)));
    }
    (Some(File { module, definitions: recovered.trees }), recovered.errors)
}

impl TokenKind for Token {
    const STRAY: Token = Stray;

    fn expectation(error: &SyntaxError<Token>) -> String {
        if error.expected.is_empty() {
            return "the next definition".into();
        }
        if error.expects("number") && error.expects("name") {
            return "a value".into();
        }
        let phrase_for = |terminal: &String| match terminal.as_str() {
            "name" => "a name".into(),
            "scalar" => "a type".into(),
            "rule" => "a field".into(),
            "text" => "a string".into(),
            "number" => "a number".into(),
            "truth" => "`true`, `false`".into(),
            symbol => format!("`{symbol}`"),
        };
        listing(error.expected.iter().map(phrase_for), "or")
    }

    fn unterminated(self, span: Span, text: &str) -> Option<Diagnostic> {
        let quote = Span { end: span.start + 1, ..span };
        (self == Stray && text.starts_with('"'))
            .then(|| Diagnostic::error(Code::Syntax, quote, "this string is never closed"))
    }
}

/// A string's contents. A backslash escapes only a quote or itself.
pub fn unquoted(literal: &str) -> String {
    let contents = literal[1..literal.len() - 1].replace("\r\n", "\n");
    contents.split(r"\\").map(|part| part.replace("\\\"", "\"")).join("\\")
}
