//! Prints Markdown tables, a row at a time because a row can take minutes.

use crate::launcher::Cost;
use crate::measure::Outcome;
use crate::tool::Tool;

const NO_RATIO: &str = "-";

pub fn comparison_heading(title: &str, rivals: &[Tool]) {
    let mut columns = vec!["input", Tool::Ours.name()];
    columns.extend(rivals.iter().map(|tool| tool.name()));
    columns.push("speed-up over the fastest peer");
    columns.extend(compares_memory(rivals).then_some("peer's memory over ours"));
    heading(title, &columns);
}

pub fn comparison(name: &str, rivals: &[Tool], ours: &Outcome, theirs: &[Outcome]) {
    let mut cells = vec![name.to_owned(), cell(ours)];
    cells.extend(theirs.iter().map(cell));
    cells.push(speed_up(ours, theirs));
    cells.extend(compares_memory(rivals).then(|| growth(ours, &theirs[0], |cost| cost.bytes)));
    row(&cells);
}

/// Each row has our outcome first.
pub fn geometric_mean<'a>(rows: impl Iterator<Item = &'a [Outcome]>) {
    let logarithms: Vec<f64> = rows.filter_map(|row| ratio(&row[0], &row[1..])).map(|(ratio, _)| ratio.ln()).collect();
    if !logarithms.is_empty() {
        println!(
            "\nThe geometric mean is {}x.",
            rounded((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
        );
    }
}

pub fn latency(title: &str, is_first: bool, name: &str, seconds: f64) {
    if is_first {
        heading(title, &["input", "from an edit to its diagnostics"]);
    }
    row(&[name.to_owned(), time(seconds)]);
}

pub fn scaling_heading(title: &str) {
    heading(title, &["input", "N", "at N", "at 10N", "time ratio", "memory ratio"]);
}

pub fn scaling(name: &str, size: usize, small: &Outcome, large: &Outcome) {
    let time = growth(small, large, |cost| cost.seconds);
    let memory = growth(small, large, |cost| cost.bytes);
    row(&[name.to_owned(), size.to_string(), cell(small), cell(large), time, memory]);
}

/// Memory is what limits the size of a state search.
fn compares_memory(rivals: &[Tool]) -> bool {
    rivals == [Tool::Spin]
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

fn cell(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Finished(cost) => format!("{}, {} MB", time(cost.seconds), rounded(cost.bytes / 1e6)),
        Outcome::TimedOut(cost) => format!("more than {}", time(cost.seconds)),
        Outcome::Wrong => "WRONG".to_owned(),
        Outcome::Skipped(reason) => format!("skipped: {reason}"),
    }
}

fn speed_up(ours: &Outcome, peers: &[Outcome]) -> String {
    ratio(ours, peers).map_or(NO_RATIO.to_owned(), |(ratio, bound)| format!("{bound}{}x", rounded(ratio)))
}

/// With the words to put before it if it is only a bound.
fn ratio(ours: &Outcome, peers: &[Outcome]) -> Option<(f64, &'static str)> {
    let times = peers.iter().filter_map(|peer| match peer {
        Outcome::Finished(cost) => Some((cost.seconds, "")),
        Outcome::TimedOut(cost) => Some((cost.seconds, "more than ")),
        Outcome::Wrong | Outcome::Skipped(_) => None,
    });
    match (ours, times.min_by(|left, right| left.0.total_cmp(&right.0))) {
        (Outcome::Finished(ours), Some((seconds, bound))) => Some((seconds / ours.seconds, bound)),
        _ => None,
    }
}

fn growth(from: &Outcome, to: &Outcome, figure: fn(&Cost) -> f64) -> String {
    match (from, to) {
        (Outcome::Finished(from), Outcome::Finished(to)) => format!("{}x", rounded(figure(to) / figure(from))),
        _ => NO_RATIO.to_owned(),
    }
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", rounded(seconds * 1e3)) } else { format!("{} s", rounded(seconds)) }
}

/// About three significant digits: more would only show noise.
fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}
