//! Python programs whose specifications hold, written once to be verified and once to be run.

use itertools::Itertools;

#[derive(Clone, Copy)]
pub struct Program {
    /// Gives every variable its first value.
    setup: &'static str,
    /// One statement or block heading on each line.
    body: &'static str,
    /// Means the same in Python and in nuXmv's notation.
    invariant: &'static str,
    ltl: &'static str,
}

pub const SMALL: Program =
    Program { setup: "x = 0", body: "while x < 5:\n    x += 1", invariant: "x <= 5", ltl: "F x = 5" };

/// A round is three steps: the test and two assignments.
pub const SUM: Program = Program {
    setup: "x = 0\ntotal = 0",
    body: "\
while x < 333333:
    total += x + 1
    x += 1",
    invariant: "x <= total",
    ltl: "F x = 333333",
};

/// A round is six steps. The updates follow a pseudo-random sequence, so no closed form can stand in for the run.
pub const BUCKETS: Program = Program {
    setup: "rounds = 0\nseed = 1\nslot = 0\nbuckets: list = [0, 0, 0, 0, 0, 0, 0, 0]",
    body: "\
while rounds < 166666:
    rounds += 1
    seed = seed * 48271 % 2147483647
    slot = seed // 268435456
    if seed % 3 == 0:
        buckets[slot] = buckets[slot] // 2
    else:
        buckets[slot] = buckets[slot] + 1",
    invariant: "buckets[slot] <= rounds",
    ltl: "F rounds = 166666",
};

impl Program {
    pub fn with_specifications(self) -> String {
        let Self { setup, body, invariant, ltl } = self;
        format!("from pynuxmv.main import *\n{setup}\n{body}\ninvarspec({invariant:?})\nltlspec({ltl:?})\n")
    }

    /// An inline `assert` is CPython's cheapest check. A test changes nothing, so none follows it.
    pub fn with_assertions(self) -> String {
        let assertion = format!("assert {}", self.invariant);
        let checked = |line: &str| {
            let indentation = &line[..line.len() - line.trim_start().len()];
            if line.ends_with(':') { line.to_owned() } else { format!("{line}\n{indentation}{assertion}") }
        };
        format!("{}\n{assertion}\n{}\n", self.setup, self.body.lines().map(checked).join("\n"))
    }
}
