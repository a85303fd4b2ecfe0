//! The tokens of formulas and norm models. Words become keywords only in the lexer, by their neighbours.

use super::syntax::{Gathering, Kind, Temporal};
use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\p{White_Space}\u{feff}]+")]
#[logos(skip(r"--[^\r\n]*", allow_greedy = true))]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*(\.\p{XID_Continue}+)*", priority = 1)]
    Name,
    /// The fields after an index, as in `items[0].price`.
    #[regex(r"(\.[\p{XID_Start}_]\p{XID_Continue}*)+")]
    Fields,
    #[regex(r"[0-9]+(_[0-9]+)*(\.[0-9]+)?")]
    #[regex("0x[0-9a-fA-F]+(_[0-9a-fA-F]+)*")]
    Number,
    #[regex(r#""[^"\r\n]*""#)]
    Text,
    #[token("TRUE")]
    #[token("true")]
    #[token("True")]
    True,
    #[token("FALSE")]
    #[token("false")]
    #[token("False")]
    False,
    #[token("(")]
    OpenParenthesis,
    #[token(")")]
    CloseParenthesis,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("->")]
    #[token("=>")]
    Implies,
    #[token("<->")]
    Iff,
    #[token("&")]
    #[token("&&")]
    And,
    #[token("|")]
    #[token("||")]
    Or,
    #[token("!")]
    Not,
    #[token("?")]
    Question,
    #[token(":")]
    Colon,
    #[token(":=")]
    Becomes,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token("..")]
    Dots,
    #[token("=")]
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterEqual,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Times,
    #[token("**")]
    Power,
    #[token("/")]
    Divide,
    #[token("//")]
    FloorDivide,
    #[token("%")]
    Remainder,
    Prefix(Temporal),
    Infix(Temporal),
    Quantifier(Temporal),
    Claim(Kind),
    /// The `if` of `all(… for x in xs if …)`.
    Filter(Gathering),
    Agents,
    Any,
    By,
    Case,
    Compassion,
    Constant,
    Constraint,
    Define,
    Else,
    Esac,
    Fairness,
    For,
    Forbids,
    If,
    In,
    Init,
    Is,
    Law,
    Move,
    Norm,
    Under,
    Variable,
    When,
    Xnor,
    Xor,
    Stray,
}
