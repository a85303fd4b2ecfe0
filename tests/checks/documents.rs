//! The examples and the manual say what the program does.

use crate::support::{file, model, run_in};
use scribble_check::diagnostic::Code;
use serde_json::Value;
use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The contents of each fenced block of the given kind, in the README and the manual.
fn blocks(kind: &str) -> Vec<String> {
    let pages = std::fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root().join("README.md")]);
    let within = |page: String| {
        page.split(&format!("```{kind}\n"))
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    pages.flat_map(|page| within(std::fs::read_to_string(page).unwrap())).collect()
}

#[test]
fn every_example_has_its_verdict() {
    let report: Value =
        serde_json::from_str(&run_in(&root().join("protocols"), &["--format", "json", "."]).output).unwrap();
    let describe = |file: &Value| {
        let findings = file["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| format!(" {} {}:{}", found["code"], found["line"], found["column"]));
        format!("{} {}{}", file["path"], file["verdict"], findings.collect::<String>()).replace('"', "")
    };
    assert_eq!(
        report["files"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>(),
        [
            "./commit.scr proved",
            "./download.scr proved",
            "./haggle.scr proved",
            "./handover.csp proved",
            "./login.nuscr proved",
            "./norms/conference.nmc proved",
            "./norms/pavement.nmc proved dead-end 23:1",
            "./python/division.py proved",
            "./python/sorting.py proved",
            "./server.csp proved",
            "./shop.scr proved",
            "./testing/card.scr proved",
            "./testing/card.stl proved",
            "./wrong/auction.scr failed no-progress 4:3",
            "./wrong/average.py failed division-by-zero 14:11",
            "./wrong/delivery.scr failed unclear-end 4:3",
            "./wrong/overdraft.scr failed broken-invariant 8:7",
            "./wrong/refund.scr failed unknown-variable 6:29",
        ]
    );
}

#[test]
fn transcripts_come_out_as_printed() {
    let transcripts = blocks("console");
    assert!(!transcripts.is_empty());
    for transcript in transcripts {
        let (command, expected) = transcript.split_once('\n').unwrap();
        let arguments: Vec<&str> = command.strip_prefix("$ scribble-check ").unwrap().split(' ').collect();
        assert_eq!(run_in(root(), &arguments).output, expected);
    }
}

#[test]
fn protocols_in_the_manual_are_proved() {
    let protocols = blocks("scribble");
    assert!(!protocols.is_empty());
    protocols.iter().for_each(|protocol| file(protocol).is_proved());
    blocks("nmc").iter().for_each(|text| model(text).is_proved());
}

#[test]
fn every_code_is_in_the_manual() {
    let page = std::fs::read_to_string(root().join("docs/diagnostics.md")).unwrap();
    let missing: Vec<&str> =
        Code::ALL.iter().map(|code| code.name()).filter(|name| !page.contains(&format!("| `{name}` |"))).collect();
    assert_eq!(missing, [""; 0]);
}
