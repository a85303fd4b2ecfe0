//! Protocols with declared types, against plain ones that say the same and against enumeration.

mod lists;
mod strings;
mod twins;

use crate::campaign::Outcome;
use scribble_check::Verdict;

fn compare(found: Verdict, expected: Verdict) -> Outcome {
    match (found, expected) {
        (Verdict::Proved, Verdict::Proved) => Outcome::Right,
        (Verdict::Failed, Verdict::Failed) => Outcome::Wrong,
        (Verdict::Undecided, _) | (_, Verdict::Undecided) => Outcome::Open("it is undecided"),
        _ => Outcome::Disagreement(format!("it should be {}", expected.name())),
    }
}
