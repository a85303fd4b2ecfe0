//! Planned tours are as short as the best that a search of all walks finds.

use crate::campaign::{self, Case, Outcome};
use itertools::Itertools;
use scribble_check::{Language, Options, Source, analyse};
use std::collections::{BTreeSet, HashSet};

/// The fewest resets, and then steps, that take every edge in reach and end at the start.
fn cheapest(edges: &[(usize, usize)]) -> (usize, usize) {
    let mut reached = vec![0];
    (0..edges.len()).for_each(|_| {
        reached = reached
            .iter()
            .copied()
            .chain(edges.iter().filter(|(from, _)| reached.contains(from)).map(|(_, to)| *to))
            .unique()
            .collect()
    });
    let all: u32 = edges.iter().positions(|(from, _)| reached.contains(from)).map(|edge| 1 << edge).sum();
    let (mut pending, mut seen) = (BTreeSet::from([(0, 0, 0, 0)]), HashSet::new());
    loop {
        let (resets, steps, state, taken) = pending.pop_first().unwrap();
        if (state, taken) == (0, all) {
            return (resets, steps);
        } else if seen.insert((state, taken)) {
            pending.extend(
                edges
                    .iter()
                    .positions(|(from, _)| *from == state)
                    .map(|edge| (resets, steps + 1, edges[edge].1, taken | 1 << edge)),
            );
            pending.insert((resets + 1, steps, 0, taken));
        }
    }
}

#[test]
fn tours_are_shortest() {
    campaign::run(200, |random| {
        let states = random.usize(2..6);
        let edges = (0..random.usize(4..12))
            .map(|number| (if number == 0 { 0 } else { random.usize(..states) }, random.usize(..states)))
            .collect_vec();
        let transition = |(number, (from, to))| {
            format!("transition t{number} {{ pre_states = [s.k{from}] events {{}} post_states = [s.k{to}] }}\n")
        };
        let text = format!(
            "module m; role r {{}} state s {{ k0, k1, k2, k3, k4 }}\n{}",
            edges.iter().copied().enumerate().map(transition).join("")
        );
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.stl"), &text).unwrap();
        std::fs::write(folder.path().join("m.test"), "{'stl_files': ['m.stl'], 'test': ['m::r']}").unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_scribble-check"));
        let printed = command
            .args(["test", "m.test", "--plan", "--format", "json"])
            .current_dir(&folder)
            .output()
            .unwrap()
            .stdout;
        let runs: Vec<Vec<String>> =
            serde_json::from_value(serde_json::from_slice::<serde_json::Value>(&printed).unwrap()["runs"].take())
                .unwrap();
        let runs = runs
            .iter()
            .map(|run| run.iter().map(|name| name[1..].parse::<usize>().unwrap()).collect_vec())
            .collect_vec();
        let end =
            |run: &Vec<usize>| run.iter().try_fold(0, |state, &edge| (edges[edge].0 == state).then_some(edges[edge].1));
        let (steps, best) = (runs.concat(), cheapest(&edges));
        let is_covered = |edge: usize| {
            steps.contains(&edge) || (edges[edge].0 != 0 && steps.iter().all(|&own| edges[own].1 != edges[edge].0))
        };
        let resets = runs.iter().filter(|run| end(run) != Some(0)).count();
        let outcome = match runs.iter().all(|run| end(run).is_some())
            && (0..edges.len()).all(is_covered)
            && (resets, steps.len()) == best
            && runs.len() == resets.max(1)
        {
            true if resets == 0 => Outcome::Right,
            true => Outcome::Wrong,
            false => Outcome::Disagreement(format!("planned {runs:?}, but the best has {best:?} resets and steps")),
        };
        (
            Case { report: analyse(Source::new("m.stl", text.as_str()), Language::Stl, &Options::default()), text },
            outcome,
        )
    });
}
