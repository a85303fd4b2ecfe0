//! Random protocols without loops, in which C sends on partial knowledge.

use crate::data::space::{HIGHEST, LOWEST};
use crate::expression::{Expression, condition};
use crate::syntax::{Block, Message, Protocol, Role, Statement};
use fastrand::Rng;

const CHOOSER: Role = 0;
const WITNESS: Role = 1;
pub const OBSERVER: Role = 2;

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// A message that declares one variable, in a small range and perhaps tied to others.
fn declaring(random: &mut Rng, message: Message, name: &str, others: &[&str]) -> Statement {
    let mut assertion = Expression::within(name, random.i64(LOWEST..=0), random.i64(2..=HIGHEST));
    if !others.is_empty() {
        assertion = assertion.apply("&&", condition(random, name, &names(others)));
    }
    Statement::Message(Message { declared: names(&[name]), assertion: Some(assertion), ..message })
}

fn guarded(message: Message, guard: Option<Expression>) -> Statement {
    Statement::Message(Message { assertion: guard, ..message })
}

/// The witness gets `x`, and the observer only `y`, which may say something of `x`.
fn opening(random: &mut Rng) -> Block {
    let first = declaring(random, Message::plain("first", CHOOSER, WITNESS), "x", &[]);
    let from = random.choice([CHOOSER, CHOOSER, WITNESS]).unwrap();
    let mut second = Message::plain("second", from, OBSERVER);
    if from == WITNESS {
        second.to.push(CHOOSER);
    }
    vec![first, declaring(random, second, "y", &["x"])]
}

/// A reply to `z`, which may be possible only for the values that the observer can risk.
fn answer(random: &mut Rng, from: Role) -> Statement {
    declaring(random, Message::plain("answer", from, OBSERVER), "w", &["z"])
}

pub fn untold_branch(random: &mut Rng) -> Protocol {
    let roles = random.usize(3..=4);
    let receiver = if roles == 4 { 3 } else { WITNESS };
    let mut body = opening(random);
    let subject = random.choice(["x", "y", "y"]).unwrap();
    let others = if random.bool() { names(&["x", "y"]) } else { Vec::new() };
    let guard = condition(random, subject, &others);
    let opposite = match random.u8(..8) {
        0 => None,
        _ => Some(guard.clone().negated()),
    };
    let labels = if random.bool() { ["report", "report"] } else { ["plus", "minus"] };
    let branches =
        [("left", Some(guard)), ("right", opposite)].into_iter().zip(labels).map(|((side, guard), label)| {
            let report = Message::plain(label, OBSERVER, receiver);
            let others = if random.bool() { &["y"][..] } else { &[] };
            vec![guarded(Message::plain(side, CHOOSER, WITNESS), guard), declaring(random, report, "z", others)]
        });
    body.push(Statement::Choice(CHOOSER, branches.collect()));
    body.extend(labels[0].eq(labels[1]).then(|| answer(random, receiver)));
    Protocol { roles, body, auxiliary: None }
}

pub fn unseen_variable(random: &mut Rng) -> Protocol {
    let mut body = opening(random);
    let reply = |label| Message::plain(label, OBSERVER, CHOOSER);
    body.extend(if random.bool() {
        vec![declaring(random, reply("third"), "z", &["x", "x", "y"]), answer(random, CHOOSER)]
    } else {
        let guard = condition(random, "x", &names(&["y"]));
        let other = if random.bool() { guard.clone().negated() } else { condition(random, "y", &names(&["x"])) };
        let branches =
            [("left", guard), ("right", other)].map(|(label, guard)| vec![guarded(reply(label), Some(guard))]);
        vec![Statement::Choice(OBSERVER, branches.into())]
    });
    Protocol { roles: 3, body, auxiliary: None }
}
