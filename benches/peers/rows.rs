//! What is measured.

use crate::commands::Task;
use crate::everyday::Shape;
use crate::everyday::Spelling::{Declared, Flattened};
use crate::families::Family;
use crate::norms::NormModel;
use crate::philosophers::Philosophers;
use crate::python::{self, Program};
use crate::subtyping::Reordered;
use crate::tool::Tool::{
    self, Normc, Nuscr, PlainCheck, Python, Rumpsteak, ScribbleJava, SessionStar, Spin, Sprockets, Trace,
};
use crate::traces::Traced;
use crate::versions::Change;
use Input::{
    Alone, Compared, Demo, Events, Faulty, Generated, Norms, Paper, Projected, Repository, Right, Script, Search,
    Subtype, Tour,
};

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
    /// The machine of the first role.
    Projected(Family, usize),
    /// This many small protocols of mixed families: in one call, or for a peer one call each.
    Repository(usize),
    /// A tour of this many independent toggles, with events that do nothing.
    Tour(usize),
    Alone(Task, usize),
    Right(Shape, usize),
    Faulty(Shape, usize),
    /// A local protocol that sends early.
    Subtype(Reordered, usize),
    /// Two versions of a protocol.
    Compared(Change, usize),
}

type InputOfSize = fn(usize) -> Input;

/// A table that sets scribble-check against other programs.
pub struct Comparison {
    pub title: &'static str,
    pub rivals: &'static [Tool],
    pub rows: &'static [(&'static str, Input)],
}

/// The table whose speed-ups are also given as one mean.
pub const AVERAGED: &str = "Assertions";

pub const COMPARISONS: &[Comparison] = &[
    Comparison {
        title: "Start-up",
        rivals: &[Nuscr, SessionStar, ScribbleJava],
        rows: &[("one message", Generated(Family::Chain, 1)), ("one assertion", Generated(Family::OneAssertion, 1))],
    },
    Comparison {
        title: AVERAGED,
        rivals: &[Nuscr, SessionStar],
        rows: &[
            ("achain 300", Generated(Family::AssertedChain, 300)),
            ("pingpong 100", Generated(Family::PingPong, 100)),
            ("wide 300", Generated(Family::Wide, 300)),
            ("choices 8", Generated(Family::Choices, 8)),
            ("tree 10", Generated(Family::Tree, 10)),
            ("random coefficients 200", Generated(Family::RandomChain, 200)),
            ("disjunctions 200", Generated(Family::Disjunctive, 200)),
            ("payloads of eight, 40", Generated(Family::Payloads, 40)),
            ("nested 100", Generated(Family::Nested, 100)),
            ("failing: stuck 200", Generated(Family::Stuck, 200)),
            ("failing: clash 100", Generated(Family::FailingChain, 100)),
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
        title: "Many files, and machines",
        rivals: &[Nuscr],
        rows: &[
            ("1,000 small protocols", Repository(1_000)),
            ("`project`, chain 10000", Projected(Family::Chain, 10_000)),
        ],
    },
    // The first size of each family is the largest in Rumpsteak's paper. It runs out of memory on six nested choices.
    Comparison {
        title: "Subtyping",
        rivals: &[Rumpsteak],
        rows: &[
            ("stream 100", Subtype(Reordered::Stream, 100)),
            ("stream 1000", Subtype(Reordered::Stream, 1_000)),
            ("nested choice 5", Subtype(Reordered::NestedChoice, 5)),
            ("ring 30", Subtype(Reordered::Ring, 30)),
            ("ring 300", Subtype(Reordered::Ring, 300)),
            ("double buffering 100", Subtype(Reordered::DoubleBuffering, 100)),
            ("double buffering 1000", Subtype(Reordered::DoubleBuffering, 1_000)),
        ],
    },
    Comparison {
        title: "`compat`",
        rivals: &[PlainCheck],
        rows: &[
            ("wider range 100", Compared(Change::WiderRange, 100)),
            ("new request 30", Compared(Change::NewRequest, 30)),
            ("long relay 30", Compared(Change::LongRelay, 30)),
            ("every worker 10", Compared(Change::EveryWorker, 10)),
        ],
    },
    Comparison { title: "STL tours", rivals: &[Sprockets], rows: &[("`test`, 10 toggles", Tour(10))] },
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
    ("chain whose last sender is stuck", |size| Generated(Family::Stuck, size), 200),
    ("disjunctions", |size| Generated(Family::Disjunctive, size), 200),
    ("parity", |size| Generated(Family::Parity, size), 200),
    ("payloads of eight", |size| Generated(Family::Payloads, size), 100),
    ("nested choices", |size| Generated(Family::Nested, size), 100),
    ("roles with choices", |size| Generated(Family::Relay, size), 100),
    ("nested loops with inferred invariants", |size| Alone(Task::Loops, size), 10),
    ("everyday: hours, minutes and seconds", |size| Right(Shape::Clock, size), 10),
    ("everyday: hours, minutes and seconds, faulty", |size| Faulty(Shape::Clock, size), 10),
    ("everyday: shares", |size| Right(Shape::Shares, size), 10),
    ("everyday: shares, faulty", |size| Faulty(Shape::Shares, size), 10),
    ("everyday: counter", |size| Right(Shape::Counter, size), 1_000),
    ("everyday: counter, faulty", |size| Faulty(Shape::Counter, size), 1_000),
    ("everyday: highest bid", |size| Right(Shape::Bids, size), 3),
    ("everyday: highest bid, faulty", |size| Faulty(Shape::Bids, size), 10),
    ("everyday: median", |size| Right(Shape::Median, size), 2),
    ("everyday: median, faulty", |size| Faulty(Shape::Median, size), 2),
    ("everyday: moving average", |size| Right(Shape::Average, size), 8),
    ("everyday: moving average, faulty", |size| Faulty(Shape::Average, size), 8),
    ("everyday: bands", |size| Right(Shape::Bands, size), 100),
    ("everyday: bands, faulty", |size| Faulty(Shape::Bands, size), 100),
    ("everyday: two-phase commit", |size| Right(Shape::Commit, size), 10),
    ("everyday: two-phase commit, faulty", |size| Faulty(Shape::Commit, size), 10),
    ("networks: races", |size| Right(Shape::Races, size), 100),
    ("networks: races, faulty", |size| Faulty(Shape::Races, size), 100),
    ("networks: time-outs", |size| Right(Shape::TimeOuts, size), 10),
    ("networks: time-outs, faulty", |size| Faulty(Shape::TimeOuts, size), 10),
    ("networks: crashes", |size| Right(Shape::Crashes, size), 10),
    ("networks: crashes, faulty", |size| Faulty(Shape::Crashes, size), 10),
    ("everyday: properties", |size| Right(Shape::Properties, size), 10),
    ("everyday: properties, faulty", |size| Faulty(Shape::Properties, size), 10),
    ("everyday: protocols", |size| Right(Shape::Protocols, size), 10),
    ("everyday: protocols, faulty", |size| Faulty(Shape::Protocols, size), 10),
    ("everyday: CSP counter", |size| Right(Shape::Process, size), 3_000),
    ("everyday: CSP counter, faulty", |size| Faulty(Shape::Process, size), 3_000),
    ("data: fields", |size| Right(Shape::Fields(Declared), size), 100),
    ("data: fields, flattened", |size| Right(Shape::Fields(Flattened), size), 100),
    ("data: variants", |size| Right(Shape::Variants(Declared), size), 100),
    ("data: variants, flattened", |size| Right(Shape::Variants(Flattened), size), 100),
    ("data: variants, faulty", |size| Faulty(Shape::Variants(Declared), size), 100),
    ("data: definitions", |size| Right(Shape::Definitions(Declared), size), 100),
    ("data: definitions, flattened", |size| Right(Shape::Definitions(Flattened), size), 100),
    ("`project`", |size| Projected(Family::Chain, size), 10_000),
    ("`conform`", |size| Alone(Task::Conform, size), 100),
    ("`compat`, wider range", |size| Compared(Change::WiderRange, size), 100),
    ("`compat`, new request", |size| Compared(Change::NewRequest, size), 30),
    ("`compat`, long relay", |size| Compared(Change::LongRelay, size), 30),
    ("`compat`, every worker", |size| Compared(Change::EveryWorker, size), 10),
    ("`monitor`, in order", |size| Alone(Task::Monitor(0), size), 200_000),
    ("`monitor`, the sender 20 ahead", |size| Alone(Task::Monitor(20), size), 200_000),
    ("`export --to smt2`", |size| Alone(Task::ExportQueries, size), 30),
    ("`export --to smv`", |size| Alone(Task::ExportModel, size), 1_000),
    ("STL check", |size| Alone(Task::CheckStates, size), 2_000),
    ("`test --plan`", |size| Alone(Task::PlanStates, size), 2_000),
    ("CSP refinement with hiding (8x the states)", |size| Alone(Task::Refinement, size), 1 << 17),
    ("plain chain", |size| Generated(Family::Chain, size), 10_000),
    ("CSP trace, two in parallel", |size| Events(Traced::CustomerAndMachine, size), 1_000_000),
    ("CSP trace, buffer of ever new integers", |size| Events(Traced::Buffer, size), 1_000_000),
    ("norms, copies of the conference", |size| Norms(NormModel::Conference(size)), 1),
    ("norms, nested CTL on a ring of states", |size| Norms(NormModel::Ring(size)), 100_000),
];
