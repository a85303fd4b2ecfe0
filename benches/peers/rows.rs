//! What is measured.

use crate::families::Family;
use crate::norms::NormModel;
use crate::philosophers::Philosophers;
use crate::python::{self, Program};
use crate::tool::Tool::{self, Normc, Nuscr, OursVersion, Python, ScribbleJava, SessionStar, Spin, Trace};
use crate::traces::Traced;
use Input::{Demo, Events, Generated, Norms, Paper, Script, Search};

#[derive(Clone, Copy)]
pub enum Input {
    Generated(Family, usize),
    /// A file under the corpus's `scribble-java/demos`.
    Demo(&'static str),
    /// Every file in the corpus's `session-star/paper`, one process each.
    Paper,
    /// A search of every state for a deadlock.
    Search(Philosophers),
    /// A trace of this length, read from standard input.
    Events(Traced, usize),
    Norms(NormModel),
    /// A program that scribble-check verifies and CPython runs.
    Script(Program),
}

type InputOfSize = fn(usize) -> Input;

/// A table that sets scribble-check against other programs.
pub struct Comparison {
    pub title: &'static str,
    pub rivals: &'static [Tool],
    pub rows: &'static [(&'static str, Input)],
}

pub const COMPARISONS: &[Comparison] = &[
    Comparison {
        title: "Start-up overhead",
        rivals: &[OursVersion],
        rows: &[("one message", Generated(Family::Chain, 1))],
    },
    Comparison {
        title: "Start-up",
        rivals: &[Nuscr, SessionStar, ScribbleJava],
        rows: &[("one message", Generated(Family::Chain, 1)), ("one assertion", Generated(Family::OneAssertion, 1))],
    },
    Comparison {
        title: "Assertions",
        rivals: &[Nuscr, SessionStar],
        rows: &[
            ("achain 300", Generated(Family::AssertedChain, 300)),
            ("pingpong 100", Generated(Family::PingPong, 100)),
            ("wide 300", Generated(Family::Wide, 300)),
            ("choices 8", Generated(Family::Choices, 8)),
            ("tree 10", Generated(Family::Tree, 10)),
        ],
    },
    // The Java peers overflow their stacks or run for minutes at a small fraction of these sizes.
    Comparison {
        title: "Large protocols",
        rivals: &[Nuscr],
        rows: &[
            ("chain 100000", Generated(Family::Chain, 100_000)),
            ("ring 10000", Generated(Family::Ring, 10_000)),
            ("pairs 10000", Generated(Family::Pairs, 10_000)),
        ],
    },
    Comparison {
        title: "Corpus of scribble-java",
        rivals: &[ScribbleJava],
        rows: &[
            ("SMTP (coco)", Demo("coco/smtp/Smtp.scr")),
            ("SMTP (fase16)", Demo("fase16/smtp/Smtp.scr")),
            ("HTTP (longvers)", Demo("http/longvers/HttpLong.scr")),
            ("HTTP (betty16)", Demo("betty16/lec1/httplong/HttpLong.scr")),
            ("HTTP (bettybook)", Demo("bettybook/http/longv/HttpLong.scr")),
        ],
    },
    Comparison {
        title: "Corpus of Session*",
        rivals: &[SessionStar],
        rows: &[("the paper's examples, in total", Paper)],
    },
    Comparison {
        title: "CSP state search",
        rivals: &[Spin],
        rows: &[
            ("10 philosophers", Search(Philosophers { seats: 10, states: 1_860_498 })),
            ("12 philosophers", Search(Philosophers { seats: 12, states: 33_385_282 })),
        ],
    },
    Comparison {
        title: "CSP traces of 1,000,000 events",
        rivals: &[Trace],
        rows: &[
            ("one process", Events(Traced::VendingMachine, 1_000_000)),
            ("two in parallel", Events(Traced::CustomerAndMachine, 1_000_000)),
            ("buffer of ever new integers", Events(Traced::Buffer, 1_000_000)),
        ],
    },
    Comparison {
        title: "Norms",
        rivals: &[Normc],
        rows: &[("conference: both queries, against the second alone", Norms(NormModel::Conference(1)))],
    },
    // CPython checks only the invariant, and scribble-check the LTL formula too.
    Comparison {
        title: "Python",
        rivals: &[Python],
        rows: &[
            ("count to five", Script(python::SMALL)),
            ("sum, 1,000,000 steps", Script(python::SUM)),
            ("list of buckets, 1,000,000 steps", Script(python::BUCKETS)),
        ],
    },
];

pub const SCALING_TITLE: &str = "Scaling";

/// Each is timed at the size given and at ten times that.
pub const SCALING: &[(&str, InputOfSize, usize)] = &[
    ("assertions with random coefficients", |size| Generated(Family::RandomChain, size), 1_000),
    ("guarded choices in sequence", |size| Generated(Family::Choices, size), 100),
    ("chain whose last assertion fails", |size| Generated(Family::FailingChain, size), 200),
    ("plain chain", |size| Generated(Family::Chain, size), 10_000),
    ("CSP trace, two in parallel", |size| Events(Traced::CustomerAndMachine, size), 1_000_000),
    ("CSP trace, buffer of ever new integers", |size| Events(Traced::Buffer, size), 1_000_000),
    ("norms, copies of the conference", |size| Norms(NormModel::Conference(size)), 1),
    ("norms, nested CTL on a ring of states", |size| Norms(NormModel::Ring(size)), 100_000),
];
