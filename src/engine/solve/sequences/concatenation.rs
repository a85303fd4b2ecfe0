//! Guesses a string by joining the pieces that an assertion asks for.
//!
//! ```text
//! startswith(url, "https://") && contains(url, id) && endswith(url, ".json") && len(url) >= 40
//! ```
//!
//! The guess is `"https://" + id + padding + ".json"`. A piece is in its place if no other overlaps it, so what asked
//! for the piece becomes a condition on lengths. The rest of the assertion is still to be proved of the guess.

use super::witnesses::{has, whatever_identity, with_contents};
use crate::engine::logic::linear::Linear;
use crate::engine::logic::{Kind, Operator, Read, Sort, Term, Variable};
use itertools::Itertools;

/// A private-use character, which no literal is likely to have.
const PADDING: usize = 0xE000;

#[derive(Clone)]
enum Text {
    Character(Term),
    Copy { length: Term, identity: Term },
}

/// Some text that must stand at a position.
#[derive(Clone)]
struct Piece {
    start: Term,
    text: Text,
}

fn simplified(sum: &Term) -> Term {
    Linear::difference(sum, &Term::integer(0)).term()
}

/// The conjuncts. That a literal occurs is written out as `!(s[0] != 'a' || s[1] != 'b')`, which counts as two.
fn requirements(condition: &Term) -> Vec<Term> {
    let split = |conjunct: Term| match conjunct.not().kind() {
        Kind::Apply(Operator::Or, denied) => denied.iter().map(Term::not).collect(),
        _ => vec![conjunct],
    };
    condition.conjuncts().into_iter().flat_map(split).unique().collect()
}

impl Piece {
    /// What the condition asks of the string, if it is `s[i] = 'a'` or says that another string occurs at some position.
    fn asked_by(condition: &Term, identity: Variable) -> Option<Piece> {
        let index = Variable::fresh(Sort::Int);
        let denied = condition.not();
        let each = denied.as_fold().filter(|fold| fold.operator == Operator::Some);
        let equation = each.map_or(condition.clone(), |fold| fold.at(&index.term()).not());
        let Kind::Apply(Operator::Equal, sides) = equation.kind() else { return None };
        let own =
            sides[0].as_read().filter(|read| read.length.is_some() && read.identity.variable() == Some(identity))?;
        let (start, text) = match each {
            None => (simplified(own.index), Text::Character(sides[1].clone())),
            Some(fold) => {
                let is_whole = |read: &Read| read.length == Some(fold.length) && *read.index == index.term();
                let source = sides[1].as_read().filter(|read| is_whole(read) && !has(read.identity, index))?;
                let text = Text::Copy { length: fold.length.clone(), identity: source.identity.clone() };
                (Linear::difference(own.index, &index.term()).term(), text)
            }
        };
        (!has(&sides[1], identity) && !has(&start, identity) && !has(&start, index)).then_some(Piece { start, text })
    }

    fn all_asked_by(condition: &Term, identity: Variable) -> Vec<Piece> {
        requirements(condition).iter().filter_map(|conjunct| Piece::asked_by(conjunct, identity)).collect()
    }

    fn length(&self) -> Term {
        match &self.text {
            Text::Character(_) => Term::integer(1),
            Text::Copy { length, .. } => length.clone(),
        }
    }

    fn is_apart_from(&self, other: &Piece) -> Term {
        let is_before = |first: &Piece, second: &Piece| {
            Linear::difference(&first.start.plus(&first.length()), &second.start).term().at_most(&Term::integer(0))
        };
        is_before(self, other).or(&is_before(other, self))
    }

    /// The character at the index if that is in this piece, or else `otherwise`.
    fn character_or(&self, index: &Term, otherwise: &Term) -> Term {
        let offset = Linear::difference(index, &self.start).term();
        match &self.text {
            Text::Character(code) => offset.equals(&Term::integer(0)).choose(code, otherwise),
            Text::Copy { length, identity } => {
                let read = Read { operator: Operator::Character, length: Some(length), identity, index: &offset };
                Term::integer(0).at_most(&offset).and(&offset.below(length)).choose(&read.term(), otherwise)
            }
        }
    }
}

fn length_of(pieces: &[Piece]) -> Term {
    pieces.iter().fold(Term::integer(0), |sum, piece| sum.plus(&piece.length()))
}

/// Adds the pieces that the condition asks for, and returns a condition that then implies it.
fn place(condition: &Term, identity: Variable, pieces: &mut Vec<Piece>) -> Term {
    let remains = |conjunct: Term| {
        let Some(piece) = Piece::asked_by(&conjunct, identity) else { return conjunct };
        let is_apart = Term::all(pieces.iter().map(|earlier| piece.is_apart_from(earlier)));
        // Two prefixes overlap, and may well agree.
        if is_apart.is_false() {
            return conjunct;
        }
        pieces.push(piece);
        is_apart
    };
    Term::all(requirements(condition).into_iter().map(remains).collect_vec())
}

/// For `s != t`, the stronger condition that their lengths or first characters differ. Any other stays as it is.
fn differing_at_once(condition: Term, identity: Variable) -> Term {
    let sides = |equation: &Term| match equation.kind() {
        Kind::Apply(Operator::Equal, sides) => Some([sides[0].clone(), sides[1].clone()]),
        _ => None,
    };
    let Some([Some(lengths), Some(identities)]) = condition.not().conjuncts().iter().map(sides).collect_array() else {
        return condition;
    };
    if !identities.contains(&identity.term()) {
        return condition;
    }
    let zero = Term::integer(0);
    let [one, other] = [0, 1].map(|side| {
        Read { operator: Operator::Character, length: Some(&lengths[side]), identity: &identities[side], index: &zero }
            .term()
    });
    lengths[0].equals(&lengths[1]).implies(&zero.below(&lengths[0]).and(&one.equals(&other).not()))
}

/// A character that begins none of the other strings that the body reads. So none of them occurs in the padding.
fn padding(body: &Term, identity: Variable) -> Term {
    let (parts, zero) = (body.sequence_terms(), Term::integer(0));
    let others =
        parts.iter().filter_map(Term::as_read).filter(|read| read.length.is_some() && !has(read.identity, identity));
    let firsts = others.map(|read| Read { index: &zero, ..read }.term()).filter(Term::is_closed).unique().collect_vec();
    let is_unused = |code: &Term| Term::all(firsts.iter().map(|first| first.equals(code).not()));
    let codes = (PADDING..=PADDING + firsts.len()).rev().map(Term::integer);
    codes.reduce(|later, code| is_unused(&code).choose(&code, &later)).expect("there is a code")
}

pub struct Concatenation {
    /// What is left of the assertion.
    pub body: Term,
    /// The least length at which the pieces do not overlap.
    pub least_length: Term,
    /// Whether some piece is another string.
    pub has_copy: bool,
}

/// `gap` characters part the pieces, so that no forbidden text can form where two meet.
pub fn joined(body: &Term, identity: Variable, gap: i32) -> Concatenation {
    let mut pieces = Vec::new();
    let body = place(body, identity, &mut pieces);
    let (mut end, mut after_prefix) = (Term::integer(0), pieces.clone());
    while let Some(next) = after_prefix.iter().position(|piece| piece.start == end) {
        end = simplified(&end.plus(&after_prefix.remove(next).length()));
    }
    // A `contains` leaves the position open, and gets the next free one. In a string of fixed length it is a disjunction.
    let place_next = |conjunct: Term| {
        let (start, count) = (simplified(&end.offset(gap)), pieces.len());
        let remains = match (conjunct.as_fold(), conjunct.kind()) {
            (Some(fold), _) if fold.operator == Operator::Some && has(fold.body, identity) => {
                fold.covers(&start).and(&place(&fold.at(&start), identity, &mut pieces))
            }
            (_, Kind::Apply(Operator::Or, cases)) => {
                let moved = |piece: Piece| Piece { start: simplified(&piece.start.plus(&start)), ..piece };
                pieces.extend(Piece::all_asked_by(&cases[0], identity).into_iter().map(moved));
                conjunct
            }
            _ => differing_at_once(conjunct, identity),
        };
        if pieces.len() > count {
            end = simplified(&start.plus(&length_of(&pieces[count..])));
        }
        remains
    };
    let body = Term::all(body.conjuncts().into_iter().map(place_next).collect_vec());
    let padding = padding(&body, identity);
    // Where pieces overlap, the earliest wins. That is the one which `place` has taken to be in its place.
    let body = with_contents(&body, identity, &mut |read| {
        pieces.iter().rfold(padding.clone(), |otherwise, piece| piece.character_or(read.index, &otherwise))
    });
    Concatenation {
        body: whatever_identity(&body, identity, true),
        least_length: simplified(&end.offset(gap).plus(&length_of(&after_prefix))),
        has_copy: pieces.iter().any(|piece| matches!(piece.text, Text::Copy { .. })),
    }
}
