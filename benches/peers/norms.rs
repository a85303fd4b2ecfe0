//! Norm models of any size, each with a query whose answer is known.

const CONFERENCE: &str = include_str!("../../protocols/norms/conference.nmc");
const CONFERENCE_STATES: usize = 62_500;

/// How many states satisfy the conference's second query.
pub const CONFERENCE_ANSWER: usize = 44_169;

#[derive(Clone, Copy)]
pub enum NormModel {
    /// This many copies of the NorMC paper's conference, told apart by a variable that no move changes.
    Conference(usize),
    /// A ring of this many states, in which each fixed point takes a round for every state.
    Ring(usize),
}

impl NormModel {
    pub fn text(self) -> String {
        match self {
            Self::Conference(1) => CONFERENCE.to_owned(),
            Self::Conference(copies) => format!("{CONFERENCE}var copy: 1..{copies}\n"),
            Self::Ring(states) => format!(
                "agents walker, idler\n\
                 var place: 1..{states}\n\
                 init place = 1\n\
                 move walk by walker {{ place := place mod {states} + 1; }}\n\
                 move rest by idler {{ place := place; }}\n\
                 norm forbids next(place) = place\n\
                 query <size <= 1> AG AF (place = 1 & EX E [place > 1 U place = {states}])\n"
            ),
        }
    }

    /// A query's status is 0 whatever its answer, so only the count shows that it is right.
    pub fn answer_report(self) -> String {
        let (satisfying, states) = match self {
            Self::Conference(copies) => (copies * CONFERENCE_ANSWER, copies * CONFERENCE_STATES),
            Self::Ring(states) => (states, states),
        };
        format!("holds in {satisfying} of {states} states")
    }
}
