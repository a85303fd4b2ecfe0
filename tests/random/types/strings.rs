//! A reply to a short string is possible just if it is for each such string, tried one by one.

use super::compare;
use crate::campaign::{self, Case};
use fastrand::Rng;
use itertools::Itertools;
use scribble_check::{Options, Verdict};

type StringTest = fn(&str, &str) -> bool;

const LONGEST_GIVEN: usize = 2;
const LONGEST_REPLY: usize = 4;
/// The literals have two letters, and the given string at most two more. So one is left that occurs in neither.
const LETTERS: [char; 5] = ['a', 'b', 'x', 'y', 'z'];
const LITERALS: [&str; 5] = ["a", "b", "ab", "ba", "aa"];

/// Its text, and its truth for the string that it is about and the given one.
type Condition = (String, Box<dyn Fn(&str, &str) -> bool>);

fn strings(longest: usize, letters: &[char]) -> Vec<String> {
    let of_length = |length| (0..length).map(|_| letters).multi_cartesian_product();
    (0..=longest).flat_map(of_length).map(String::from_iter).collect()
}

fn condition(random: &mut Rng, name: &str, longest: usize) -> Condition {
    let tests: [(&str, StringTest); 3] = [
        ("startswith", |text, part| text.starts_with(part)),
        ("endswith", |text, part| text.ends_with(part)),
        ("contains", |text, part| text.contains(part)),
    ];
    let (test, holds) = tests[random.usize(..tests.len())];
    let (literal, length) = (LITERALS[random.usize(..LITERALS.len())], random.usize(1..=longest));
    let (text, truth): Condition = match random.u8(..if name == "given" { 4 } else { 8 }) {
        0 => (format!("len({name}) = {length}"), Box::new(move |own, _| own.len() == length)),
        1..4 => (format!("{test}({name}, \"{literal}\")"), Box::new(move |own, _| holds(own, literal))),
        4 => (format!("{name} != given"), Box::new(|own, given| own != given)),
        _ => (format!("{test}({name}, given)"), Box::new(holds)),
    };
    if random.u8(..5) > 0 {
        (text, truth)
    } else {
        (format!("!({text})"), Box::new(move |own, given| !truth(own, given)))
    }
}

#[test]
fn strings_give_the_verdict_of_enumeration() {
    let (givens, replies) = (strings(LONGEST_GIVEN, &LETTERS[..4]), strings(LONGEST_REPLY, &LETTERS));
    campaign::run(100, |random| {
        let (promised, is_sent) = condition(random, "given", LONGEST_GIVEN);
        let count = random.usize(1..=3);
        let wanted = (0..count).map(|_| condition(random, "reply", LONGEST_REPLY)).collect_vec();
        let text = format!(
            "global protocol Main(role A, role B) {{\n  @[len(given) <= {LONGEST_GIVEN} && {promised}] ask(given: String) from A to B;\n  \
             @[len(reply) <= {LONGEST_REPLY} && {}] tell(reply: String) from B to A;\n}}\n",
            wanted.iter().map(|(text, _)| text).format(" && ")
        );
        let has_reply =
            |given: &String| replies.iter().any(|reply| wanted.iter().all(|(_, holds)| holds(reply, given)));
        let is_right = givens.iter().filter(|given| is_sent(given, given)).all(has_reply);
        let case = Case::check(text, &Options::default());
        let outcome = compare(case.report.verdict(), if is_right { Verdict::Proved } else { Verdict::Failed });
        (case, outcome)
    });
}
