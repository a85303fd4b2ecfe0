//! Splits a model or an option into its items, and parses each.

use super::lexer::{Lexeme, ends_operand, lex, mark_keywords, opener, openers};
use super::syntax::{Expression, Item};
use super::token::Token;
use crate::base::diagnostic::{Code, Diagnostic, listing};
use crate::base::source::{FileId, Sources, Span};
use crate::syntax::characters::stray;
use crate::syntax::parser::{
    Limits, Recovered, SizeNouns, SyntaxError, TokenKind, Tokens, alternatives, check_file_size, span_of,
};
use lalrpop_util::lalrpop_mod;

lalrpop_mod!(
    #[allow(clippy::all, clippy::too_many_lines)]
    grammar,
    "/formula.rs"
);

const LIMITS: Limits<Token> = Limits {
    opening: &[Token::OpenParenthesis, Token::OpenBracket, Token::OpenBrace],
    closing: &[Token::CloseParenthesis, Token::CloseBracket, Token::CloseBrace],
    not_operators: &[],
    nouns: Some(SizeNouns { operators: "words and operators in one item", word_length: "characters in a word" }),
};

/// nuXmv's operators about the past.
const PAST_OPERATORS: [&str; 6] = ["Y", "Z", "H", "O", "S", "T"];

/// A formula with no keyword before it.
pub fn formula(sources: &Sources, within: Span) -> Result<Expression, Box<Diagnostic>> {
    let mut lexemes = lex(sources, within);
    if lexemes.is_empty() {
        return Err(Box::new(Diagnostic::error(Code::Syntax, within, "expected a formula").here("this is empty")));
    }
    mark_keywords(&sources.file(within.file).text, &mut lexemes);
    let tokens = Tokens::new(sources, within.file, &lexemes);
    tokens.check_limits(&LIMITS)?;
    let parsed = tokens.parse(|input| grammar::AloneParser::new().parse(within.file, input));
    parsed.map_err(|error| Box::new(error.describe()))
}

/// The items of a whole file that parse. The errors in the others are added to `faults`.
pub fn items(sources: &Sources, file: FileId, is_model: bool, faults: &mut Vec<Diagnostic>) -> Vec<Item> {
    if let Err(too_large) = check_file_size(sources, file) {
        faults.push(*too_large);
        return Vec::new();
    }
    parse_items(sources, file, split_items(sources, file, is_model), is_model, faults)
}

/// The tokens of each item of a file. An item starts a line with its keyword.
pub fn split_items(sources: &Sources, file: FileId, is_model: bool) -> Vec<Vec<Lexeme>> {
    let text = &sources.file(file).text;
    let continues = |&(_, previous, previous_end): &Lexeme, &(start, _, end): &Lexeme| {
        let word = &text[start as usize..end as usize];
        let starts_line = text[previous_end as usize..start as usize].contains(['\n', '\r']);
        // `agents` also names the set of agents, so after an operator it is no keyword. A variable may be called `compassion`.
        let is_name = (word == "agents" && !ends_operand(previous))
            || (word.eq_ignore_ascii_case("compassion") && !text[end as usize..].trim_start().starts_with('('));
        !starts_line || opener(word, is_model).is_none() || is_name
    };
    lex(sources, Span::new(file, 0, text.len())).chunk_by(continues).map(<[Lexeme]>::to_vec).collect()
}

/// Parses each group of tokens as one item.
pub(super) fn parse_items(
    sources: &Sources,
    file: FileId,
    groups: Vec<Vec<Lexeme>>,
    is_model: bool,
    faults: &mut Vec<Diagnostic>,
) -> Vec<Item> {
    let mut recovered = Recovered::default();
    for mut lexemes in groups {
        let first = span_of(file, lexemes[0]);
        if lexemes[0].1 == Token::Stray {
            recovered.report(|| stray(first, sources.text(first)));
            continue;
        }
        let Some(keyword) = opener(sources.text(first), is_model) else {
            recovered.report(|| unknown_opener(sources, first, is_model));
            continue;
        };
        lexemes[0].1 = keyword;
        mark_keywords(&sources.file(file).text, &mut lexemes);
        match Tokens::new(sources, file, &lexemes[1..]).check_limits(&LIMITS) {
            Ok(()) => {
                let tokens = Tokens::new(sources, file, &lexemes);
                recovered.add(tokens.parse(|input| grammar::ItemParser::new().parse(file, input)));
            }
            Err(too_large) => recovered.report(|| *too_large),
        }
    }
    faults.extend(recovered.errors);
    recovered.trees
}

pub(super) fn unknown_opener(sources: &Sources, span: Span, is_model: bool) -> Diagnostic {
    let word = sources.text(span);
    // nuXmv's keywords are in upper case. They are accepted, but not offered.
    let usual = openers(is_model).filter(|keyword| keyword.starts_with(char::is_lowercase));
    let help = format!("start with {}", listing(usual.map(|keyword| format!("`{keyword}`")), "or"));
    let error = Diagnostic::error(Code::Syntax, span, format!("expected a keyword, found `{word}`"));
    error.here("not a keyword").help(help).suggest(word, openers(is_model))
}

impl TokenKind for Token {
    const STRAY: Token = Token::Stray;
    const END_LABEL: &'static str = "it ends here";

    fn expectation(error: &SyntaxError<Token>) -> String {
        const SYMBOLS: [&str; 14] =
            [")", "]", "}", ":", ":=", ";", ",", "by", "when", "forbids", "in", "esac", "{", "="];
        let wants_operand = error.expects("text");
        let wants_operator = error.expects("*");
        let families = [
            (wants_operand && error.expects("number"), "an expression"),
            (!wants_operand && error.expects("name"), "a name"),
            (wants_operator, "an operator"),
        ];
        let is_in_family =
            |symbol| (wants_operator && matches!(symbol, "in" | "=")) || (wants_operand && symbol == "{");
        let symbols = SYMBOLS.into_iter().filter(|&symbol| error.expects(symbol) && !is_in_family(symbol));
        let otherwise = if error.expects(">") { "a comparison or a set" } else { "the end" };
        alternatives(&families, symbols).unwrap_or_else(|| otherwise.into())
    }

    fn unterminated(self, span: Span, text: &str) -> Option<Diagnostic> {
        let is_string = self == Token::Stray && text.starts_with('"');
        is_string.then(|| Diagnostic::error(Code::Syntax, span, "this string is not closed on its line"))
    }

    fn refine(error: &SyntaxError<Token>, general: Diagnostic) -> Diagnostic {
        let Some(found) = error.found() else { return general };
        let tokens = error.tokens;
        // `p S q` fails at the operator, and `H p` just after it.
        let mut suspects = [error.index].into_iter().chain(error.index.checked_sub(1));
        if let Some(past) = suspects.find(|&index| PAST_OPERATORS.contains(&tokens.text(index))) {
            let message = "operators about the past are not supported";
            return Diagnostic::error(Code::Unsupported, tokens.span(past), message)
                .here("use `X`, `F`, `G`, `U` or `V`");
        }
        // A name after a complete expression may be the misspelt keyword of the next item.
        if found == Token::Name && error.expects("*") {
            return general.suggest(tokens.text(error.index), openers(true));
        }
        general
    }
}
