//! Decides which words are keywords. Users choose the names of messages, roles and variables, so a word such as
//! `G` or `in` is a keyword only where its neighbours allow no name.

use super::syntax::{Gathering, Kind, Modality, Paths, Temporal};
use super::token::Token;
use super::token::Token::*;
use crate::base::expansion::indices_length;
use crate::base::source::{Sources, Span};
use crate::syntax::parser;

pub type Lexeme = parser::Lexeme<Token>;

/// The words that open an item in any file, and then those that do so only in a model.
const OPENERS: [(&str, Token); 23] = [
    ("invariant", Claim(Kind::Invariant)),
    ("ltl", Claim(Kind::Linear)),
    ("ctl", Claim(Kind::Branching)),
    ("fairness", Fairness),
    ("norm", Norm),
    ("INVARSPEC", Claim(Kind::Invariant)),
    ("LTLSPEC", Claim(Kind::Linear)),
    ("CTLSPEC", Claim(Kind::Branching)),
    ("SPEC", Claim(Kind::Branching)),
    ("FAIRNESS", Fairness),
    ("JUSTICE", Fairness),
    ("check", Claim(Kind::Check)),
    ("query", Claim(Kind::Query)),
    ("agents", Agents),
    ("const", Constant),
    ("var", Variable),
    ("constraint", Constraint),
    ("init", Init),
    ("define", Define),
    ("move", Move),
    ("law", Law),
    ("compassion", Compassion),
    ("COMPASSION", Compassion),
];
const OPENERS_IN_ANY_FILE: usize = 12;

fn allowed_openers(is_model: bool) -> &'static [(&'static str, Token)] {
    if is_model { &OPENERS } else { &OPENERS[..OPENERS_IN_ANY_FILE] }
}

pub fn openers(is_model: bool) -> impl Iterator<Item = &'static str> {
    allowed_openers(is_model).iter().map(|(keyword, _)| *keyword)
}

pub fn opener(word: &str, is_model: bool) -> Option<Token> {
    allowed_openers(is_model).iter().find(|(keyword, _)| *keyword == word).map(|(_, token)| *token)
}

/// The tokens of a span. In an expansion, `P[1].vote` is one name.
pub fn lex(sources: &Sources, span: Span) -> Vec<Lexeme> {
    let lexemes = parser::lex(sources, span);
    if !sources.is_expansion(span.file) {
        return lexemes.collect();
    }
    let text = &sources.file(span.file).text;
    let mut joined: Vec<Lexeme> = Vec::new();
    for (start, token, mut end) in lexemes {
        if matches!(token, Name | Fields) {
            end += indices_length(&text[end as usize..span.end.max(end) as usize]) as u32;
        }
        match joined.last_mut() {
            Some((_, Name, name_end)) if start < *name_end || (start == *name_end && token == Fields) => {
                *name_end = end.max(*name_end)
            }
            _ => joined.push((start, token, end)),
        }
    }
    joined
}

pub fn ends_operand(token: Token) -> bool {
    matches!(token, Name | Fields | Number | Text | True | False | CloseParenthesis | CloseBracket | CloseBrace | Esac)
}

/// The unary temporal operator that a word such as `G` or `EF` would be.
fn prefix(word: &str) -> Option<Temporal> {
    let (paths, modality) = match word.split_at_checked(1)? {
        ("A", rest) => (Some(Paths::All), rest),
        ("E", rest) => (Some(Paths::Some), rest),
        _ => (None, word),
    };
    let modalities = [("X", Modality::Next), ("F", Modality::Eventually), ("G", Modality::Always)];
    modalities.into_iter().find(|(letter, _)| *letter == modality).map(|(_, modality)| Temporal(paths, modality))
}

/// The name before the innermost parenthesis that is still open after these tokens.
fn enclosing_call(tokens: &[Lexeme]) -> Option<Lexeme> {
    let mut depth = 0;
    let open = tokens.iter().rposition(|&(_, token, _)| {
        depth += i32::from(token == CloseParenthesis) - i32::from(token == OpenParenthesis);
        depth < 0
    })?;
    tokens[..open].last().copied()
}

/// Whether an `else` follows within the same parentheses, as in `a if c else b`.
fn has_else<'a>(tokens: &[Lexeme], word: impl Fn(Lexeme) -> &'a str) -> bool {
    let depths = tokens.iter().scan(0, |depth, &lexeme| {
        *depth += i32::from(lexeme.1 == OpenParenthesis) - i32::from(lexeme.1 == CloseParenthesis);
        (*depth >= 0).then_some((*depth, lexeme))
    });
    depths.into_iter().any(|(depth, lexeme)| depth == 0 && word(lexeme) == "else")
}

/// Turns the words of one item into keywords where they are used as such. The item's opener is already marked.
pub fn mark_keywords(text: &str, tokens: &mut [Lexeme]) {
    let word = |(start, _, end): Lexeme| &text[start as usize..end as usize];
    let first = tokens[0].1;
    let has_cases = tokens.iter().any(|&lexeme| word(lexeme) == "esac");
    for at in 0..tokens.len() {
        let before = at.checked_sub(1).map(|at| tokens[at].1);
        let after = tokens.get(at + 1).map(|lexeme| lexeme.1);
        let follows_operand = before.is_some_and(ends_operand);
        let opens_operand = matches!(
            after,
            Some(Name | Number | Text | True | False | OpenParenthesis | OpenBracket | Not | Less | Minus)
        );
        tokens[at].1 = match word(tokens[at]) {
            _ if tokens[at].1 != Name => continue,
            spelling if let Some(operator) = prefix(spelling).filter(|_| opens_operand) => Prefix(operator),
            "A" if after == Some(OpenBracket) => Quantifier(Temporal(Some(Paths::All), Modality::Until)),
            "E" if after == Some(OpenBracket) => Quantifier(Temporal(Some(Paths::Some), Modality::Until)),
            "U" if follows_operand => Infix(Temporal(None, Modality::Until)),
            "V" if follows_operand => Infix(Temporal(None, Modality::Release)),
            "and" if follows_operand => And,
            "or" if follows_operand => Or,
            "not" if opens_operand => Not,
            "in" if follows_operand || (before == Some(Not) && at > 1 && ends_operand(tokens[at - 2].1)) => In,
            "is" if follows_operand => Is,
            "mod" if follows_operand => Remainder,
            "xor" if follows_operand => Xor,
            "xnor" if follows_operand => Xnor,
            "case" if has_cases => Case,
            "esac" => Esac,
            "forbids" if matches!(first, Norm | Law) && at <= 2 => Forbids,
            "under" if at == 1 && after == Some(Name) && matches!(tokens.get(3), Some((_, Comma | Colon, _))) => Under,
            "any" if before == Some(Becomes) && first == Move => Any,
            "by" if first == Move => By,
            "when" if first == Move => When,
            "for" if first == Move || follows_operand => For,
            "if" if follows_operand && has_else(&tokens[at..], word) => If,
            "else" if follows_operand => Else,
            "if" if follows_operand && let Some(fold) = enclosing_call(&tokens[..at]) => Filter(match word(fold) {
                "all" => Gathering::All,
                "sum" => Gathering::Sum,
                _ => Gathering::Some,
            }),
            "if" if first == Move => If,
            "else" if first == Move => Else,
            _ => continue,
        };
    }
}
