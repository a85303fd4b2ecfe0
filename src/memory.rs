//! The allocator on Linux. It takes over `malloc` for Z3 too, whose time otherwise goes largely
//! to allocation and page faults.
//!
//! Its huge pages halve the cost of making a solver, but the first one costs more than a whole
//! small check. So they are off from before the libraries start until there is work for them.

use std::sync::atomic::{AtomicBool, Ordering};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Whether huge pages were on when the process began, and are off only for now.
static ARE_HELD_BACK: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".preinit_array")]
static HOLD_BACK: extern "C" fn() = hold_back;

fn control(option: libc::c_int, value: libc::c_ulong) -> libc::c_int {
    let unused: libc::c_ulong = 0;
    // SAFETY: both options used here take only integers, and change only how pages are backed.
    unsafe { libc::prctl(option, value, unused, unused, unused) }
}

extern "C" fn hold_back() {
    let are_held_back = control(libc::PR_GET_THP_DISABLE, 0) == 0 && control(libc::PR_SET_THP_DISABLE, 1) == 0;
    ARE_HELD_BACK.store(are_held_back, Ordering::Relaxed);
}

pub fn expect_work() {
    if ARE_HELD_BACK.swap(false, Ordering::Relaxed) {
        control(libc::PR_SET_THP_DISABLE, 0);
    }
}
