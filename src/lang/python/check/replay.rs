//! Replays a counterexample, to show it as source lines, each with the values that it changes.

use super::answers::Counterexample;
use crate::base::diagnostic::{Datum, Event};
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Sort, Term, Value, print};
use crate::engine::temporal::Evidence;
use crate::lang::python::model::interpreter::{Arithmetic, Exact, Machine, Words};
use crate::lang::python::model::{Program, Shown, element_of};

/// Of a long run, only the steps this near to its start, the start of its loop, or its end are shown.
const STEPS_SHOWN: usize = 100;
const MOST_VALUES: usize = 40;

/// For each of a program's `shown`, its value if it has one.
type Snapshot = Vec<Option<Datum>>;

fn evidence(steps: Vec<Event>) -> Evidence<Event> {
    Evidence { steps, loop_start: None, complying: None, halts: false }
}

impl Program {
    pub fn replay(&self, sources: &Sources, counterexample: &Counterexample) -> Evidence<Event> {
        self.replay_with::<Words>(sources, counterexample)
            .or_else(|| self.replay_with::<Exact>(sources, counterexample))
            .unwrap_or_else(|| evidence(Vec::new()))
    }

    /// `None` if a number grew too large.
    fn replay_with<A: Arithmetic>(&self, sources: &Sources, run: &Counterexample) -> Option<Evidence<Event>> {
        let terms = |shown: &Shown| {
            let length = shown.list.as_ref().map_or(Term::integer(0), |(length, _)| length.clone());
            [shown.exists.clone(), shown.value.clone(), length]
        };
        let watched: Vec<Term> = self.shown.iter().flat_map(terms).collect();
        let mut machine = Machine::<A>::new(self, &run.inputs, &watched)?;
        self.finish_step(&mut machine)?;
        let initial = self.changes(&vec![None; self.shown.len()], &self.snapshot(&machine)?);
        let mut replayed = evidence(vec![Event::step("start".into(), String::new(), initial)]);
        let landmarks = [0, run.loop_start.unwrap_or(0), run.steps];
        let mut skipped = 0;
        for step in 0..run.steps {
            let Some(statement) = self.nodes[machine.location].statement else {
                return Some(Evidence { halts: true, loop_start: None, ..replayed });
            };
            if run.loop_start == Some(step) {
                replayed.loop_start = Some(replayed.steps.len());
            }
            let is_shown = landmarks.iter().any(|landmark| landmark.abs_diff(step) <= STEPS_SHOWN);
            let before = if is_shown { Some(self.snapshot(&machine)?) } else { None };
            machine.advance()?;
            self.finish_step(&mut machine)?;
            match before {
                Some(before) => {
                    let event = line_event(sources, statement, self.changes(&before, &self.snapshot(&machine)?));
                    replayed.steps.push(Event { skipped: std::mem::take(&mut skipped), ..event });
                }
                None => skipped += 1,
            }
        }
        Some(replayed)
    }

    /// Runs on to the next state that specs can see.
    fn finish_step<A: Arithmetic>(&self, machine: &mut Machine<A>) -> Option<()> {
        while !self.nodes[machine.location].is_observable() {
            machine.advance()?;
        }
        Some(())
    }

    /// The machine watches three terms for each shown variable: whether it exists, its value, and its length.
    fn snapshot<A: Arithmetic>(&self, machine: &Machine<A>) -> Option<Snapshot> {
        let mut values = Vec::with_capacity(self.shown.len());
        for (index, shown) in self.shown.iter().enumerate() {
            if A::small(&machine.watched(3 * index)?) == 0 {
                values.push(None);
                continue;
            }
            let value = A::value(&machine.watched(3 * index + 1)?, shown.value.sort());
            let length = A::small(&machine.watched(3 * index + 2)?);
            values.push(Some(shown.list.as_ref().map_or(datum(&value), |(_, sort)| list_datum(value, length, *sort))));
        }
        Some(values)
    }

    fn changes(&self, before: &Snapshot, after: &Snapshot) -> Vec<(String, Datum)> {
        let changed = self.shown.iter().zip(before.iter().zip(after)).filter(|(_, (before, after))| before != after);
        let named = changed.filter_map(|(shown, (_, after))| Some((shown.name.clone(), after.clone()?)));
        named.take(MOST_VALUES).collect()
    }
}

fn datum(value: &Value) -> Datum {
    match value {
        Value::Bool(truth) => Datum::Bool(*truth),
        number => Datum::Number(print::value(number)),
    }
}

fn list_datum(contents: Value, length: i64, sort: Sort) -> Datum {
    let contents = Term::constant(contents);
    let element = |index: i64| {
        let number = element_of(&contents, &Term::integer(index)).value()?.clone();
        Some(if sort == Sort::Bool { Datum::Bool(!number.is_zero()) } else { datum(&number) })
    };
    let left_out = (length > MOST_VALUES as i64).then(|| Datum::Other(format!("… {length} in all")));
    Datum::List((0..length).take(MOST_VALUES).filter_map(element).chain(left_out).collect())
}

fn line_event(sources: &Sources, statement: Span, changes: Vec<(String, Datum)>) -> Event {
    let text = sources.text(statement).lines().next().unwrap_or_default().trim().to_owned();
    let line = format!("line {}", sources.start(statement).line);
    Event { span: Some(statement), ..Event::step(line, text, changes) }
}
