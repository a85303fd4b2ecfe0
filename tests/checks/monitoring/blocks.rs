//! A `par` with too many blocks to interleave.

use crate::support::{finish, folder, program};
use itertools::Itertools;
use serde_json::Value;

const WORKERS: usize = 30;

/// Rounds in which each worker gets a job, and may then be told to undo it.
fn protocol(after_blocks: &str) -> String {
    format!(
        "const N = {WORKERS};
         global protocol Jobs(role C, role W[1..N]) {{ rec L {{
           par i in 1..N {{
             job(n: Nat) from C to W[i];
             choice at W[i] {{ @[r <= n] ok(r: Nat) from W[i] to C; }} or {{ no() from W[i] to C; undo() from C to W[i]; }}
           }}
           {after_blocks} continue L;
         }} }}"
    )
}

fn to(worker: usize, label: &str, values: &str) -> String {
    format!(r#"{{"from": "C", "to": "W[{worker}]", "label": "{label}", "values": [{values}]}}"#)
}

fn from(worker: usize, label: &str, values: &str) -> String {
    format!(r#"{{"from": "W[{worker}]", "to": "C", "label": "{label}", "values": [{values}]}}"#)
}

/// All the jobs, last first, and then all the answers.
fn round() -> Vec<String> {
    let jobs = (1..=WORKERS).rev().map(|worker| to(worker, "job", "5"));
    jobs.chain((1..=WORKERS).rev().map(|worker| from(worker, "ok", "5"))).collect()
}

/// The first wrong line, if there is one.
fn violation(protocol: &str, log: &[String]) -> Option<u64> {
    let files = folder(&[("p.scr", protocol)]);
    let finished = finish(&mut program(files.path(), &["monitor", "p.scr", "-", "--format", "json"]), &log.join("\n"));
    let file = serde_json::from_str::<Value>(&finished.output).unwrap()["files"][0].take();
    let expected = if file["log_line"].is_null() { Value::Null } else { "nonconforming".into() };
    assert_eq!(file["diagnostics"][0]["code"], expected, "{file}");
    file["log_line"].as_u64()
}

#[test]
fn the_blocks_come_in_any_order_and_each_keeps_its_own() {
    let protocol = protocol("");
    assert_eq!(violation(&protocol, &[round(), round()].concat()), None);
    assert_eq!(violation(&protocol, &[to(9, "job", "5"), from(9, "no", ""), to(9, "undo", "")]), None);
    assert_eq!(violation(&protocol, &[to(9, "job", "5"), to(9, "undo", "")]), Some(2));
    assert_eq!(violation(&protocol, &[to(9, "job", "5"), from(8, "ok", "5")]), Some(2));
    assert_eq!(violation(&protocol, &[to(9, "job", "5"), from(9, "ok", "6")]), Some(2));
}

#[test]
fn a_message_of_the_next_round_waits_for_every_block() {
    assert_eq!(violation(&protocol(""), &[to(9, "job", "5"), from(9, "ok", "5"), to(9, "job", "5")]), Some(3));
    let mut log = round();
    log.insert(log.len() - 1, to(WORKERS, "job", "5"));
    assert_eq!(violation(&protocol(""), &log), Some(2 * WORKERS as u64));
}

#[test]
fn a_message_after_the_blocks_is_not_taken_for_its_like_in_one() {
    let protocol = protocol("undo() from C to W[9];");
    assert_eq!(violation(&protocol, &[round(), vec![to(9, "undo", "")]].concat()), None);
    assert_eq!(violation(&protocol, &[to(9, "job", "5"), from(9, "ok", "5"), to(9, "undo", "")]), Some(3));
}

#[test]
fn trace_takes_the_blocks_in_many_orders() {
    let files = folder(&[("p.scr", &protocol(""))]);
    let drawn = finish(&mut program(files.path(), &["trace", "-aepv", "-P", "6", "--seed", "1", "p.scr"]), "").output;
    assert!(drawn.lines().filter(|line| line.contains(":job(")).unique().count() > 3, "{drawn}");
}
