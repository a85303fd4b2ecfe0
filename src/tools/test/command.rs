//! `test`: reads a manifest, starts its adapter, and reports how the implementation did.

use super::adapter::{Adapter, Broken};
use super::direct::{Direct, Way};
use super::implementation::Implementation;
use super::playing::Player;
use super::touring::Tour;
use super::{Case, Outcome, fault_of, python, tour};
use crate::base::diagnostic::{Code, Diagnostic, Verdict};
use crate::base::picture::{Mark, Picture};
use crate::base::report::Report;
use crate::base::source::{Source, Span};
use crate::lang::scribble::check::{Prepared, Settings};
use crate::lang::scribble::file_check;
use crate::lang::scribble::model::Protocol;
use crate::lang::scribble::selection::{self, named, only, with_role};
use crate::lang::stl::model::{Interaction, Space, Specification, unqualified};
use crate::lang::{Language, Session, stl};
use crate::syntax::manifest::{self, Manifest, Word};
use crate::tools::follow::Follower;
use crate::tools::follow::prepare::claims_of;
use itertools::Itertools;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

pub struct Request<'a> {
    /// For `$key` in the manifest.
    pub arguments: &'a [(String, String)],
    pub only_plans: bool,
    pub shows_lines: bool,
    pub seed: u64,
    pub python: &'a Path,
}

pub trait Watcher {
    /// The runs that are planned, as the names of their transitions.
    fn plan(&mut self, runs: &[Vec<&str>]);
    /// Says that a transition or a run has failed.
    fn failed(&mut self, case: &str);
    /// Says that this test has no state graph. `Err` if the user asked for one.
    fn has_no_graph(&self) -> Result<(), String>;
    /// Draws the state graph as it now stands, if it is wanted.
    fn graph(&mut self, draw: &dyn Fn() -> Picture, is_last: bool);
}

fn read_source(folder: &Path, name: &Word) -> Result<Source, Box<Diagnostic>> {
    let path = folder.join(&name.text);
    Source::read(&path).map_err(|reason| {
        Box::new(
            Diagnostic::error(Code::MissingImport, name.span, format!("cannot read {}", path.display())).here(reason),
        )
    })
}

fn absolute(folder: &Path, name: &str) -> PathBuf {
    std::path::absolute(folder.join(".").join(name)).unwrap_or_else(|_| folder.join(name))
}

/// It runs in the manifest's folder. `None` if the manifest names no adapter.
fn adapter_command(folder: &Path, words: &[Word]) -> Option<Command> {
    let program = &words.first()?.text;
    let mut command = Command::new(if program.contains(std::path::is_separator) {
        absolute(folder, program)
    } else {
        program.into()
    });
    command.args(words[1..].iter().map(|word| &word.text)).current_dir(absolute(folder, ""));
    Some(command)
}

fn tested_roles(manifest: &Manifest) -> Vec<String> {
    manifest.tested.iter().map(|role| role.text.clone()).collect()
}

/// Whether the adapter has to fire the event, or wait for it.
fn is_tested(event: &Interaction, tested: &[String]) -> bool {
    event.class.is_some() && (tested.contains(&event.from) || tested.contains(&event.to))
}

/// What the `start` request tells the adapter about an STL specification.
fn setting(specification: &Specification, manifest: &Manifest, folder: &Path, request: &Request) -> Json {
    let tested = tested_roles(manifest);
    let mut classes = json!({});
    for event in specification.transitions.iter().flat_map(|transition| &transition.events) {
        if is_tested(event, &tested) {
            let module = event.from.split("::").next().unwrap_or_default();
            classes[format!("{module}::{}", event.label)] = json!(event.class);
        }
    }
    let folders = [""].into_iter().chain(manifest.import_paths.iter().map(|path| &*path.text));
    let paths = folders.map(|name| absolute(folder, name).display().to_string()).collect_vec();
    json!({
        "test": tested,
        "roles": specification.roles,
        "messages": specification.messages,
        "events": classes,
        "paths": paths,
        "seed": request.seed,
        "debug": request.shows_lines,
    })
}

/// What the `start` request tells the adapter about a protocol.
fn protocol_setting(protocol: &Protocol, role: &str, manifest: &Manifest, request: &Request) -> Json {
    let fields_of = |role: &str| -> Json {
        let entries = manifest.roles.iter().filter(|(name, _)| unqualified(&name.text) == role);
        let fields = entries.flat_map(|(_, fields)| fields);
        fields.map(|(key, given)| (key.text.clone(), json!({"value": given.value}))).collect()
    };
    let roles: Json = protocol.roles.iter().map(|name| (name.clone(), fields_of(name))).collect();
    json!({
        "test": [role],
        "protocol": protocol.name,
        "roles": roles,
        "seed": request.seed,
        "debug": request.shows_lines,
    })
}

impl Report {
    fn conclude(&mut self, outcome: Outcome) -> Vec<Case> {
        let failures = outcome.cases.iter().filter_map(|case| case.failure.as_ref());
        self.diagnostics.extend(failures.unique_by(|&failure| fault_of(failure)).cloned().chain(outcome.others));
        self.tally.blocks = 1;
        self.achievement = Some(outcome.summary);
        self.is_test = true;
        self.tidy();
        outcome.cases
    }
}

/// `Err` is a usage error.
pub fn test(
    session: &mut Session,
    manifest: Source,
    request: &Request,
    watcher: &mut dyn Watcher,
) -> Result<(Report, Vec<Case>), String> {
    if matches!(Language::of_path(&manifest.path), Some(Language::Scribble | Language::Nuscr)) {
        return Err(format!("`test` takes a manifest, which can name {} as its protocol", manifest.path.display()));
    }
    let folder = manifest.path.parent().unwrap_or(Path::new("")).to_owned();
    let mut report = Report::new(Source::new(manifest.path, manifest::substitute(&manifest.text, request.arguments)));
    let fault = match manifest::read(&report.sources, &mut report.diagnostics) {
        Err(fault) => fault,
        Ok(manifest) => match &manifest.protocol_file {
            Some(name) => match read_source(&folder, name) {
                Ok(protocol) => return test_role(session, protocol, &manifest, &folder, request, watcher),
                Err(fault) => fault,
            },
            None => match test_tour(session, &mut report, &manifest, &folder, request, watcher) {
                Ok(cases) => return Ok((report, cases)),
                Err(fault) => fault,
            },
        },
    };
    report.diagnostics.push(*fault);
    Ok((report, Vec::new()))
}

/// Tests against an STL specification. If that has faults, they go into the report and there are no cases.
fn test_tour(
    session: &mut Session,
    report: &mut Report,
    manifest: &Manifest,
    folder: &Path,
    request: &Request,
    watcher: &mut dyn Watcher,
) -> Result<Vec<Case>, Box<Diagnostic>> {
    let mut files = Vec::new();
    for name in manifest.files.iter().unique_by(|name| &name.text) {
        files.push(report.sources.add(read_source(folder, name)?));
    }
    let Some(specification) = stl::read(&report.sources, &files, Some(manifest), &mut report.diagnostics) else {
        report.tidy();
        return Ok(Vec::new());
    };
    let deadline = session.solver.deadline;
    let space = Space::whole(&specification, deadline).map_err(|reason| reason.at(specification.span))?;
    let plan = tour::plan(&space, deadline).map_err(|reason| reason.at(specification.span))?;
    let title = || report.main().path.display().to_string();
    if request.only_plans {
        let names = |run: &Vec<u32>| run.iter().map(|&arc| &*space.transition(arc as usize).name).collect();
        watcher.plan(&plan.iter().map(names).collect_vec());
        watcher.graph(&|| space.picture(title()), true);
        return Ok(Vec::new());
    }
    let tested = tested_roles(manifest);
    let mut planned_events = plan.iter().flatten().flat_map(|&arc| &space.transition(arc as usize).events);
    if !planned_events.any(|event| is_tested(event, &tested)) {
        let found = Diagnostic::error(Code::Unreachable, manifest.tested[0].span, "there is nothing to test");
        return Err(Box::new(found.here("no transition that can fire has an external event of a tested role")));
    }
    let (adapter, _unpacked) = start_adapter(session, &specification, manifest, folder, request)
        .map_err(|broken| broken.at(manifest.adapter.first().map_or(Span::default(), |program| program.span)))?;
    let mut tour = Tour::new(&space, &plan, &tested, adapter, fastrand::Rng::with_seed(request.seed));
    let draw = |tour: &Tour| {
        let mut picture = space.picture(title());
        for (arrow, mark) in picture.arrows.iter_mut().zip(&tour.marks) {
            arrow.mark = *mark;
        }
        picture.states[tour.state].mark = Some(Mark::Current);
        picture
    };
    let outcome = tour.run(&mut |tour, failed| {
        watcher.graph(&|| draw(tour), false);
        failed.into_iter().for_each(|name| watcher.failed(name));
    });
    watcher.graph(&|| draw(&tour), true);
    Ok(report.conclude(outcome))
}

/// The manifest's adapter, or else the built-in one with the folder that it is unpacked in.
fn start_adapter(
    session: &Session,
    specification: &Specification,
    manifest: &Manifest,
    folder: &Path,
    request: &Request,
) -> Result<(Adapter, Option<TempDir>), Broken> {
    let (mut command, unpacked) = match adapter_command(folder, &manifest.adapter) {
        Some(command) => (command, None),
        None => python::command(request.python)
            .map(|(command, folder)| (command, Some(folder)))
            .map_err(|error| Broken::adapter(format!("cannot be unpacked: {error}")))?,
    };
    let setting = setting(specification, manifest, folder, request);
    Ok((Adapter::start(&mut command, setting, session.options.timeout, request.shows_lines)?, unpacked))
}

/// The implementation of a protocol's role, by the way to it that the manifest names.
fn connect(
    manifest: &Manifest,
    folder: &Path,
    setting: Json,
    timeout: Duration,
    shows_lines: bool,
) -> Result<Box<dyn Implementation>, Broken> {
    if let Some(mut command) = adapter_command(folder, &manifest.adapter) {
        return Ok(Box::new(Adapter::start(&mut command, setting, timeout, shows_lines)?));
    }
    let address = || Way::Address(manifest.address.as_ref().expect("the manifest names one way").text.clone());
    let way = adapter_command(folder, &manifest.endpoint).map_or_else(address, Way::Program);
    Ok(Box::new(Direct::start(way, timeout, shows_lines)?))
}

/// Checks the protocol, and then tests one of its roles.
fn test_role(
    session: &mut Session,
    source: Source,
    manifest: &Manifest,
    folder: &Path,
    request: &Request,
    watcher: &mut dyn Watcher,
) -> Result<(Report, Vec<Case>), String> {
    if request.only_plans {
        return Err("`--plan` takes STL; the runs of a protocol depend on what the tested role does".into());
    }
    watcher.has_no_graph()?;
    session.language = Language::of_path(&source.path).unwrap_or(Language::Scribble);
    let source = source.choosing(&session.options.constants);
    let (mut report, _) = file_check::recheck(session, source.clone(), Settings::from(session.options));
    let tested = &manifest.tested[0].text;
    let (protocol_name, role) = match tested.split_once("::") {
        Some((protocol, role)) => (Some(protocol), role),
        None => (manifest.protocol.as_ref().map(|name| name.text.as_str()), tested.as_str()),
    };
    let (unchecked, built) = selection::build_to_follow(session, source, protocol_name)?;
    let prepared = only(with_role(built, Some(role))?, named, "'protocol'")?;
    let Some(prepared) = prepared.filter(|_| report.verdict() != Verdict::Failed).map(Prepared::into_whole) else {
        return Ok((report, Vec::new()));
    };
    let protocol = prepared.protocol();
    let timeout = session.options.timeout;
    let claims = claims_of(protocol, &unchecked.protocols, &mut report);
    if report.verdict() == Verdict::Failed {
        return Ok((Report { notes: Vec::new(), ..report }, Vec::new()));
    }
    let mut play = || {
        let graph = prepared.graph_of_runs(&mut session.solver).map_err(|exceeded| exceeded.at(protocol.span))?;
        let follower = Follower::new(protocol, graph, &claims)?;
        let setting = protocol_setting(protocol, role, manifest, request);
        let implementation = connect(manifest, folder, setting, timeout, request.shows_lines)
            .map_err(|broken| broken.at(protocol.span))?;
        let role = protocol.roles.position(|name| name == role).expect("the protocol was chosen for it");
        let random = fastrand::Rng::with_seed(request.seed);
        let player = Player::new(follower, role, implementation, &mut session.solver, timeout, random);
        Ok(player.run(&mut |name| watcher.failed(name)))
    };
    let outcome = play().unwrap_or_else(|fault: Box<Diagnostic>| Outcome {
        others: vec![*fault],
        summary: "no run".into(),
        ..Outcome::default()
    });
    let cases = report.conclude(outcome);
    Ok((report, cases))
}
