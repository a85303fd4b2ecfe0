//! Runs one process and reports its time, peak memory and status.
//!
//! The kernel starts a child's peak memory at what it held before `exec`, which is its parent's memory. The harness
//! has held large inputs, so a fresh copy of this program starts each process and does nothing else.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;
use std::{env, io, mem};

use itertools::Itertools;
use tempfile::NamedTempFile;

use crate::workload::Job;

/// As the first argument, makes this program the launcher. The timeout, the output file and the command follow.
pub const FLAG: &str = "--launch";

const NULL_DEVICE: &str = "/dev/null";

/// The unit of `ru_maxrss`, in bytes.
const MEMORY_UNIT: f64 = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };

static PROCESS_GROUP: AtomicI32 = AtomicI32::new(0);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// The peak of the largest process, if the program starts others.
    pub bytes: f64,
}

pub struct Ending {
    pub status: ExitStatus,
    /// Empty unless the job expects some output, so that no other job pays for storing it.
    pub output: String,
}

/// Runs `job` under a launcher. There is no ending if it timed out.
pub fn launch(job: &Job) -> io::Result<(Cost, Option<Ending>)> {
    let kept_output = job.expected_output.is_some().then(NamedTempFile::new).transpose()?;
    let output_path = kept_output.as_ref().map_or(Path::new(NULL_DEVICE), NamedTempFile::path);
    let mut launcher = Command::new(env::current_exe()?);
    if job.needs_deep_stack {
        // SAFETY: the hook only makes system calls, and neither allocates nor takes locks.
        unsafe { launcher.pre_exec(raise_stack_limit) };
    }
    let reply = launcher
        .args([FLAG, &job.timeout_seconds.to_string()])
        .arg(output_path)
        .arg(&job.program)
        .args(&job.arguments)
        .stdin(File::open(job.input.as_deref().unwrap_or(Path::new(NULL_DEVICE)))?)
        .stderr(Stdio::inherit())
        .output()?;
    let (cost, status) = parse_reply(&String::from_utf8_lossy(&reply.stdout))
        .ok_or_else(|| io::Error::other(format!("cannot run {}", job.program.display())))?;
    let timed_out = status.signal() == Some(libc::SIGKILL) && cost.seconds >= f64::from(job.timeout_seconds);
    let output = fs::read_to_string(output_path)?;
    Ok((cost, (!timed_out).then_some(Ending { status, output })))
}

fn raise_stack_limit() -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both pointers are to a live local.
    let raised = unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0
            && libc::setrlimit(libc::RLIMIT_STACK, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit }) == 0
    };
    if raised { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn parse_reply(reply: &str) -> Option<(Cost, ExitStatus)> {
    let [seconds, bytes, status] = reply.split_whitespace().collect_array()?;
    let cost = Cost { seconds: seconds.parse().ok()?, bytes: bytes.parse().ok()? };
    Some((cost, ExitStatus::from_raw(status.parse().ok()?)))
}

/// The launcher's whole life.
pub fn serve() -> io::Result<()> {
    let mut arguments = env::args_os().skip(2);
    let timeout = arguments.next().and_then(|seconds| seconds.to_str()?.parse().ok());
    let (timeout, [output_path, program]) = timeout.zip(arguments.next_array()).ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // A group of its own lets a timeout end the solvers that a peer has started.
    command.args(arguments).stdout(File::create(output_path)?).stderr(Stdio::null()).process_group(0);
    // A hook forces `fork`. Under `posix_spawn` the child would also be charged for the launcher's code pages.
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };

    let start = Instant::now();
    let child = command.spawn()?.id().cast_signed();
    end_on_timeout_or_interrupt(child, timeout);
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    if unsafe { libc::wait4(child, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let seconds = start.elapsed().as_secs_f64();
    println!("{seconds} {} {status}", usage.ru_maxrss as f64 * MEMORY_UNIT);
    Ok(())
}

/// The terminal's Ctrl-C does not reach another process group, so it is passed on too.
fn end_on_timeout_or_interrupt(group: libc::pid_t, seconds: u32) {
    extern "C" fn end_group(_signal: libc::c_int) {
        // SAFETY: `kill` takes no pointers and may be called in a signal handler.
        unsafe { libc::kill(-PROCESS_GROUP.load(Ordering::SeqCst), libc::SIGKILL) };
    }

    PROCESS_GROUP.store(group, Ordering::SeqCst);
    for signal in [libc::SIGALRM, libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler is async-signal-safe, and the group that it reads is already stored.
        unsafe { libc::signal(signal, end_group as *const () as libc::sighandler_t) };
    }
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(seconds) };
}
