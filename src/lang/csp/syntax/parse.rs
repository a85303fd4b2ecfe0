//! Splits a file into its definitions, and parses each.

use super::token::Token;
use super::token::Token::*;
use super::{Item, dialects};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::{FileId, Sources, Span};
use crate::syntax::parser::{
    Lexeme, Limits, Recovered, SizeNouns, SyntaxError, TokenKind, Tokens, alternatives, check_file_size, lex_file,
};
use itertools::Itertools;
use lalrpop_util::lalrpop_mod;
use std::ops::Range;

lalrpop_mod!(
    #[allow(clippy::all, clippy::too_many_lines)]
    grammar,
    "/csp.rs"
);

const AS_CSPM: &str = "If the file is CSPM, give it the extension `.cspm`";

const LIMITS: Limits<Token> = Limits {
    opening: &[OpenParenthesis],
    closing: &[CloseParenthesis],
    not_operators: &[Lower, Upper, Comma, Dot, Bar],
    nouns: Some(SizeNouns { operators: "operators in one definition", word_length: "characters in a word" }),
};

pub fn parse(sources: &Sources, file: FileId) -> Recovered<Item> {
    if let Err(too_large) = check_file_size(sources, file) {
        return Recovered::refused(*too_large);
    }
    let lexemes = lex_file(sources, file);
    let mut recovered = Recovered::default();
    for range in definitions(&lexemes) {
        let is_named = opens_definition(&lexemes, range.start);
        let tokens = Tokens::new(sources, file, &lexemes[range]);
        if let Err(too_large) = tokens.check_limits(&LIMITS) {
            return Recovered::refused(*too_large);
        }
        recovered.add(if is_named {
            tokens.parse(|input| grammar::DefinitionParser::new().parse(file, input))
        } else {
            tokens.parse(|input| grammar::BodyParser::new().parse(file, input)).map(Item::Main)
        });
    }
    if !recovered.errors.is_empty()
        && let Some(dialect) = dialects::unsupported(file, &sources.file(file).text)
    {
        recovered.errors = vec![dialect];
    }
    recovered
}

/// The tokens of each definition. Nothing ends a definition but the start of the next.
pub fn definitions(lexemes: &[Lexeme<Token>]) -> Vec<Range<usize>> {
    let starts = (0..lexemes.len()).filter(|&index| index == 0 || opens_definition(lexemes, index));
    let boundaries = starts.chain([lexemes.len()]).collect_vec();
    boundaries.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn opens_definition(lexemes: &[Lexeme<Token>], index: usize) -> bool {
    let kind = |index: usize| lexemes.get(index).map(|lexeme| lexeme.1);
    // The index after a list of names in brackets, or the same index if no such list starts there.
    let skip_list = |start: usize, open: Token, close: Token| {
        if kind(start) != Some(open) {
            return start;
        }
        let mut end = start + 1;
        while matches!(kind(end), Some(Lower | Comma | Dot)) {
            end += 1;
        }
        if kind(end) == Some(close) { end + 1 } else { start }
    };
    let previous = index.checked_sub(1).and_then(kind);
    let header_end = skip_list(index + 1, OpenParenthesis, CloseParenthesis);
    match lexemes[index].1 {
        Assert => true,
        // The first `alpha` of `alpha c = alpha d = integer`.
        Alpha => kind(index + 1) == Some(Lower) && previous != Some(Equal),
        // `P string =`
        Upper if matches!(kind(header_end), Some(Integer | Text)) => kind(header_end + 1) == Some(Equal),
        // `P(x, y) {a, b} =`
        Upper => kind(skip_list(header_end, OpenBrace, CloseBrace)) == Some(Equal),
        // `f(a) =`, but not `alpha c(a) =`.
        Lower => header_end > index + 1 && kind(header_end) == Some(Equal) && !matches!(previous, Some(Alpha | Dot)),
        _ => false,
    }
}

impl TokenKind for Token {
    const STRAY: Token = Stray;

    fn expectation(error: &SyntaxError<Token>) -> String {
        const SYMBOLS: [&str; 12] = ["->", "|", ")", "]", "}", ",", "=", ".", "then", "else", ":[", "[T="];
        if error.expects("STOP") {
            return "a process".into();
        }
        if error.expects("integer") {
            return "an alphabet".into();
        }
        let families = [
            (error.expects("word"), "an event or value"),
            (error.expects("process"), "a process name"),
            (error.expects("|||") || error.expects("*"), "an operator"),
        ];
        let symbols = SYMBOLS.into_iter().filter(|symbol| error.expects(symbol));
        alternatives(&families, symbols).unwrap_or_else(|| "the next definition".into())
    }

    fn unterminated(self, span: Span, text: &str) -> Option<Diagnostic> {
        match self {
            Stray if text.starts_with('"') => {
                Some(Diagnostic::error(Code::Syntax, span, "this string is not closed on its line"))
            }
            Stray if text.starts_with("/*") => {
                let opener = Span { end: span.start + 2, ..span };
                Some(Diagnostic::error(Code::Syntax, opener, "this comment is never closed"))
            }
            _ => None,
        }
    }

    fn refine(error: &SyntaxError<Token>, general: Diagnostic) -> Diagnostic {
        if error.expects("alpha") && error.expects("{") {
            general.help("write the alphabet, as in `STOP {a, b}` or `STOP alpha P`")
        } else if matches!(error.found(), Some(Arrow | Question | Bang))
            && let Some(event) = error.index.checked_sub(1).filter(|_| error.previous() == Some(Lower))
        {
            let at = error.tokens.span(event).to(error.tokens.span(error.index));
            Diagnostic::error(Code::Syntax, at, "a prefix needs brackets when it is an operand")
                .here("this starts a prefix")
                .help(format!("write `(a -> P) [] (b -> Q)`, or `(a -> P | b -> Q)`. {AS_CSPM}"))
        } else if let (Some(Upper), Some(Equal), Some(Lower)) =
            (0..3).map(|index| error.tokens.kind(index)).collect_tuple().unwrap_or_default()
            && error.index == 3
            && error.tokens.text(2).starts_with(|first: char| first.is_ascii_digit())
        {
            Diagnostic::error(Code::Syntax, error.tokens.span(2), "Hoare's notation has no named constants")
                .here("only a process can be defined")
                .help(format!("write the number where it is used, or pass it as a parameter. {AS_CSPM}"))
        } else {
            general
        }
    }
}
