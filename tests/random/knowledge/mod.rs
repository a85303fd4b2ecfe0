//! One meaning for a protocol: the check, `monitor`, `trace`, properties, `project` and `conform`
//! agree with an enumeration of what each sender can risk, and so with each other.

pub mod generate;
mod reference;

use crate::campaign::{self, Case, Outcome};
use crate::commands::Commands;
use crate::data::space::Space;
use crate::logs::as_json;
use crate::syntax::ROLE_NAMES;
use fastrand::Rng;
use itertools::Itertools;
use reference::Runs;
use scribble_check::{Code, Options, Verdict};
use serde_json::Value as Json;

impl Commands {
    fn expect_monitor(&self, log: &str, status: i32, origin: &str) -> Result<(), Outcome> {
        self.write("log", log);
        match self.run(&["monitor", "p.scr", "log"]) {
            (found, _) if found == status => Ok(()),
            (3, _) => Err(Outcome::Open("`monitor` is undecided")),
            (_, output) => {
                Err(Outcome::Disagreement(format!("`monitor` should exit {status} on {origin}:\n{log}{output}")))
            }
        }
    }

    /// Each run that a check prints, for a fault or for a property, is one that `monitor` accepts.
    fn replay_findings(&self) -> Result<(), Outcome> {
        let (_, output) = self.run(&["p.scr", "--format", "json", "--property", "ltl G !(relay & y = 0)"]);
        let report: Json = serde_json::from_str(&output).unwrap();
        let findings = report["files"][0]["diagnostics"].as_array().unwrap();
        // Past its first fault, a check goes on with runs that the protocol as written does not have.
        let run = findings.iter().exactly_one().ok().and_then(|found| found["run"].as_array());
        let line = |event: &Json| {
            let kept: Json =
                ["from", "to", "label", "values"].map(|key| (key, event[key].clone())).into_iter().collect();
            format!("{kept}\n")
        };
        self.expect_monitor(&run.into_iter().flatten().map(line).join(""), 0, "the run of a finding")
    }

    fn replay_trace(&self, random: &mut Rng) -> Result<(), Outcome> {
        let (_, drawn) = self.run(&["trace", "-aepv", "-P", "25", "--seed", &random.u32(..).to_string(), "p.scr"]);
        let events = drawn.lines().filter(|line| line.contains("->"));
        self.expect_monitor(&events.map(|event| as_json(event) + "\n").join(""), 0, "a run of `trace`")
    }

    /// The role's machine, written out as a process, plays the role.
    fn conform_machine(&self, role: &str) -> Result<(), Outcome> {
        let (status, output) = self.run(&["project", "p.scr", "--role", role, "--to", "json"]);
        if status == 3 {
            return Err(Outcome::Open("`project` is undecided"));
        }
        let process = as_process(&serde_json::from_str::<Json>(&output).unwrap()["machines"][0]);
        self.write("role.csp", &process);
        match self.run(&["conform", "p.scr", "--role", role, "role.csp"]) {
            (0, _) => Ok(()),
            (3, _) => Err(Outcome::Open("`conform` is undecided")),
            (_, output) => {
                Err(Outcome::Disagreement(format!("the machine of {role} does not conform:\n{process}\n{output}")))
            }
        }
    }
}

/// One process for each state and each set of values, with an event for each payload that its edge allows.
fn as_process(machine: &Json) -> String {
    let edges = machine["edges"].as_array().unwrap();
    let mut states = indexmap::IndexSet::from([(0, crate::expression::Values::new())]);
    let mut channels = std::collections::BTreeSet::new();
    let mut text = String::new();
    let mut number = 0;
    while let Some((state, values)) = states.get_index(number).cloned() {
        let mut offers = Vec::new();
        for edge in edges.iter().filter(|edge| edge["from"] == state) {
            let channel =
                format!("{}.{}", edge["peer"].as_str().unwrap().to_lowercase(), edge["label"].as_str().unwrap());
            let name = edge["payload"][0].as_str().map(|item| item.split(':').next().unwrap().to_owned());
            for value in 0..=if name.is_some() { generate::HIGHEST } else { 0 } {
                let mut values = values.clone();
                values.extend(name.clone().map(|name| (name, value)));
                // The condition of a receive matters only if it tells apart the transitions of one message.
                let is_twin = |other: &&Json| ["from", "peer", "label"].iter().all(|key| other[key] == edge[key]);
                let is_split = edges.iter().filter(is_twin).count() > 1;
                let assertion = edge["assertion"].as_str().filter(|_| edge["direction"] == "send" || is_split);
                if assertion.is_none_or(|text| crate::expression::parse(text).holds(&values)) {
                    let next = states.insert_full((edge["to"].as_u64().unwrap(), values)).0;
                    let event = if name.is_some() { format!("{channel}!{value}") } else { channel.clone() };
                    channels.extend(name.is_some().then(|| channel.clone()));
                    offers.push(format!("({event} -> S{next})"));
                }
            }
        }
        let body = if offers.is_empty() { "SKIP alpha S0".to_owned() } else { offers.join(" [] ") };
        text += &format!("S{number} = {body}\n");
        number += 1;
    }
    text + &channels.iter().map(|channel| format!("alpha {channel} = {{0, 1, 2}}\n")).join("")
}

fn compare(case: &Case, runs: &Runs, random: &mut Rng) -> Result<Outcome, Outcome> {
    let has_dead_branch = runs.offered != runs.taken;
    let commands = Commands::new(&case.text);
    let errors = case.report.diagnostics.iter().filter(|found| found.is_error());
    let is_explained = |code: Code| match code {
        Code::NoProgress => runs.is_stuck || has_dead_branch,
        Code::Unsatisfiable => has_dead_branch || runs.is_stuck,
        _ => false,
    };
    match case.report.verdict() {
        Verdict::Undecided => return Err(Outcome::Open("undecided")),
        Verdict::Failed if errors.map(|found| found.code).all(is_explained) => {
            // Both sides reject it, even if what its senders do after the fault cannot be worked out.
            return match commands.replay_findings() {
                Ok(()) | Err(Outcome::Open(_)) => Ok(Outcome::Wrong),
                Err(disagreement) => Err(disagreement),
            };
        }
        Verdict::Proved if !runs.is_stuck && !has_dead_branch => {}
        _ => return Err(Outcome::Disagreement(format!("stuck: {}, a dead branch: {has_dead_branch}", runs.is_stuck))),
    }
    for (logs, status, origin) in [(&runs.real, 0, "a real run"), (&runs.risky, 1, "an unsafe payload")] {
        (0..2).filter_map(|_| random.choice(logs)).try_for_each(|log| commands.expect_monitor(log, status, origin))?;
    }
    commands.replay_findings()?;
    commands.replay_trace(random)?;
    commands.conform_machine(ROLE_NAMES[random.usize(1..4)])?;
    Ok(Outcome::Right)
}

#[test]
fn all_commands_give_a_protocol_the_same_runs() {
    campaign::run(40, |random| {
        let protocol = generate::protocol(random);
        let runs = Runs::of(&Space::of(&protocol).expect("its values are few"));
        let case = Case::check(protocol.text(), &Options::default());
        let (Ok(outcome) | Err(outcome)) = compare(&case, &runs, random);
        (case, outcome)
    });
}
