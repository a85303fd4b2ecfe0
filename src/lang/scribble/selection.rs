//! Builds the protocols of a file that `--protocol` and `--role` pick, for the commands that work on them.

use super::check::{Prepared, Purpose};
use super::model::{Layout, Protocol, RoleId};
use crate::base::diagnostic::{Code, Diagnostic, listing};
use crate::base::report::Report;
use crate::base::source::{Source, Span};
use crate::engine::solve::Solver;
use crate::engine::temporal::Undecided;
use crate::lang::{Language, Session};
use itertools::Itertools;

pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = String>) -> String {
    match listing(known.into_iter().unique(), "or") {
        known if known.is_empty() => format!("no {what} is named `{name}`"),
        known => format!("no {what} is named `{name}`; choose {known}"),
    }
}

/// The protocols that have the role, if one is named.
pub fn with_role(all: Vec<Prepared>, role: Option<&str>) -> Result<Vec<Prepared>, String> {
    let Some(role) = role.filter(|_| !all.is_empty()) else { return Ok(all) };
    let known = all.iter().flat_map(|prepared| prepared.protocol().roles.iter().cloned()).collect_vec();
    let has_role = |prepared: &Prepared| prepared.protocol().roles.iter().any(|name| name == role);
    let chosen = all.into_iter().filter(has_role).collect_vec();
    if chosen.is_empty() { Err(unknown("role", role, known)) } else { Ok(chosen) }
}

pub fn named(prepared: &Prepared) -> &String {
    &prepared.protocol().name
}

/// `None` if there is none. `option` is how the user picks one.
pub fn only<T>(mut all: Vec<T>, name: fn(&T) -> &String, option: &str) -> Result<Option<T>, String> {
    match all.len() {
        0 | 1 => Ok(all.pop()),
        _ => Err(format!("say which protocol with `{option}`: {}", listing(all.iter().map(name), "or"))),
    }
}

pub fn expect_scribble(session: &Session, source: &Source) -> Result<(), String> {
    let is_scribble = matches!(session.language, Language::Scribble | Language::Nuscr);
    is_scribble
        .then_some(())
        .ok_or_else(|| format!("this command takes a Scribble file, and {} is not one", source.path.display()))
}

/// Builds the named protocol, or all but the `aux` ones, and does not check their behaviour.
/// The report keeps what stands in the way. `Err` is a wrong name, with the right ones.
pub fn build(session: &mut Session, source: Source, protocol: Option<&str>) -> Result<(Report, Vec<Prepared>), String> {
    let (report, built) = build_as(session, source, protocol, Some(Layout::Interleaved))?;
    expect_global(&report)?;
    Ok((report, built))
}

/// [`build`] for a command that follows runs.
pub fn build_to_follow(
    session: &mut Session,
    source: Source,
    protocol: Option<&str>,
) -> Result<(Report, Vec<Prepared>), String> {
    let (report, built) = build_for(session, source, protocol, |solver| Purpose::Following(solver))?;
    expect_global(&report)?;
    Ok((report, built))
}

/// For the report of a build. `Err` is a usage error.
pub fn expect_global(report: &Report) -> Result<(), String> {
    super::sizes::expect_one_size(&report.sources)?;
    match report.tally.protocols {
        0 if report.tally.lone_protocols > 0 => Err(format!(
            "this command takes a global protocol, and {} has only local ones",
            report.main().path.display()
        )),
        _ => Ok(()),
    }
}

/// [`build`] for the machine of one role, or of all. The blocks of a `par` stay apart if no role that is asked for is in
/// two of them, since it then sees nothing of their order.
pub fn build_for_role(
    session: &mut Session,
    source: &Source,
    protocol: Option<&str>,
    role: Option<&str>,
) -> Result<(Report, Vec<Prepared>), String> {
    let (report, built) = build_as(session, source.clone(), protocol, None)?;
    let sees_order = |prepared: &Prepared| {
        let protocol = prepared.protocol();
        let mut roles = protocol.roles.iter_enumerated().filter(|(_, name)| role.is_none_or(|role| role == *name));
        protocol.has_blocks_in_sequence() && roles.any(|(role, _)| protocol.is_in_concurrent_blocks(role))
    };
    if built.iter().any(sees_order) { build(session, source.clone(), protocol) } else { Ok((report, built)) }
}

/// [`build`] with a layout of `par`, or with `None` the one that the check would choose.
pub fn build_as(
    session: &mut Session,
    source: Source,
    protocol: Option<&str>,
    layout: Option<Layout>,
) -> Result<(Report, Vec<Prepared>), String> {
    let unfair = session.options.unfair;
    build_for(session, source, protocol, |solver| layout.map_or(Purpose::Checking { unfair, solver }, Purpose::LaidOut))
}

fn build_for<'layout>(
    session: &mut Session,
    source: Source,
    protocol: Option<&str>,
    purpose: impl for<'solver> Fn(&'solver mut Solver) -> Purpose<'solver, 'layout>,
) -> Result<(Report, Vec<Prepared>), String> {
    expect_scribble(session, &source)?;
    let mut report = Report::new(source);
    let Report { sources, diagnostics, tally, protocols, .. } = &mut report;
    let built = super::read(sources, session.language, &session.options.include, diagnostics, |file, diagnostics| {
        let (chosen, others): (Vec<_>, Vec<_>) = file
            .protocols()
            .into_iter()
            .partition(|(_, name, is_aux)| protocol.map_or(!is_aux, |wanted| wanted == name));
        if let Some(name) = protocol.filter(|_| chosen.is_empty()) {
            return Err(unknown("protocol", name, others.into_iter().map(|(_, name, _)| name)));
        }
        tally.protocols = chosen.len();
        tally.lone_protocols = file.systems().len();
        *protocols = file.heads();
        let build = |(number, ..): (usize, String, bool)| file.build(number, purpose(&mut session.solver), diagnostics);
        Ok(chosen.into_iter().filter_map(build).collect())
    });
    let built = built.transpose()?.unwrap_or_default();
    report.tidy();
    report.diagnostics.retain(|found| found.is_error() || matches!(found.code, Code::Limit | Code::Undecided));
    Ok((report, built))
}

/// Builds a spawned protocol by itself, given the report of its caller's build and where it is named. `None` if it is in
/// another file, or needs arguments.
pub fn build_callee(session: &mut Session, report: &Report, callee: Span, layout: Option<Layout>) -> Option<Prepared> {
    let name = report.protocols.contains(&callee).then(|| report.sources.text(callee))?;
    build_as(session, report.main().clone(), Some(name), layout).ok()?.1.pop()
}

/// Each protocol that the caller spawns, with its roles that one of the caller's `roles` plays. The report gets a warning
/// for each whose copies are not as it is by itself.
pub fn callees_with_roles(
    session: &mut Session,
    report: &mut Report,
    caller: &Protocol,
    roles: &[RoleId],
) -> Vec<(Prepared, Vec<RoleId>)> {
    let mut callees = Vec::new();
    for (callee, spawns) in caller
        .spawning
        .spawns
        .iter()
        .into_group_map_by(|spawn| spawn.callee)
        .into_iter()
        .sorted_by_key(|(callee, _)| *callee)
    {
        let played = spawns.iter().flat_map(|spawn| spawn.roles.iter().positions(|role| roles.contains(role)));
        let played = played.sorted().dedup().map(RoleId::new).collect_vec();
        if played.is_empty() {
            continue;
        }
        let is_alone = spawns.iter().all(|spawn| spawn.runs_as_if_alone(caller));
        match is_alone.then(|| build_callee(session, report, callee, Some(Layout::Interleaved))).flatten() {
            Some(prepared) => callees.push((prepared, played)),
            None => {
                let reason = "a copy has machines only if it is in this file, takes no arguments and shares no opener";
                report.diagnostics.push(Undecided::Because(reason.into()).at(spawns[0].span));
            }
        }
    }
    callees
}

/// Builds the local protocols of this name, or all. `None` if there is none, or the file has a global one to take instead.
pub fn build_local(session: &Session, source: &Source, name: Option<&str>) -> Option<(Report, Vec<Prepared>)> {
    let is_chosen = |other: &str| name.is_none_or(|name| name == other);
    let mut report = Report::new(source.text.contains("local").then(|| source.clone())?);
    let Report { sources, diagnostics, .. } = &mut report;
    let built = super::read(sources, session.language, &session.options.include, diagnostics, |file, diagnostics| {
        let systems = file.systems().into_iter().filter(|system| is_chosen(&system.name));
        let numbers = systems.flat_map(|system| system.members.into_values()).collect_vec();
        let has_global = file.protocols().iter().any(|(_, name, is_aux)| !is_aux && is_chosen(name));
        let build = |number| file.build(number, Purpose::LaidOut(Layout::Interleaved), diagnostics);
        (!numbers.is_empty() && !has_global).then(|| numbers.into_iter().filter_map(build).collect())
    })??;
    Some((report, built))
}

/// Builds the local protocol of one role. `None` if the file has a global protocol to take instead.
pub fn build_local_role(
    session: &Session,
    source: &Source,
    name: Option<&str>,
    role: &str,
) -> Result<Option<(Report, Option<Prepared>)>, String> {
    expect_scribble(session, source)?;
    let Some((mut report, built)) = build_local(session, source, name) else { return Ok(None) };
    super::sizes::expect_one_size(&report.sources)?;
    report.diagnostics.retain(Diagnostic::prevents_proof);
    let own_role = |prepared: &Prepared| {
        let protocol = prepared.protocol();
        protocol.roles[protocol.local_role.expect("it is a local protocol")].clone()
    };
    let (chosen, others): (Vec<_>, Vec<_>) = built.into_iter().partition(|prepared| own_role(prepared) == role);
    if chosen.is_empty() && report.diagnostics.is_empty() {
        return Err(unknown("role", role, others.iter().map(own_role)));
    }
    Ok(Some((report, only(chosen, named, "--protocol")?)))
}
