//! Keeps valgrind from reporting a system call that is harmless and only looks wrong.
//!
//! A program speaks to valgrind through a sequence of instructions that does nothing on a real
//! processor. The crates that offer this need valgrind's headers to build.

/// Runs `call`, during which valgrind reports no error of this thread.
pub fn unchecked<T>(call: impl FnOnce() -> T) -> T {
    change_error_disablement(1);
    let returned = call();
    change_error_disablement(-1);
    returned
}

#[cfg(target_arch = "x86_64")]
fn change_error_disablement(by: i64) {
    /// `VG_USERREQ__CHANGE_ERR_DISABLEMENT` of valgrind.h.
    const REQUEST: i64 = 0x1801;
    let words = [REQUEST, by, 0, 0, 0, 0];
    // SAFETY: the rotations add up to two whole turns, and a register is exchanged with itself.
    // Valgrind reads the six words, and answers in rdx.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") 0_u64 => _,
            options(nostack, readonly),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn change_error_disablement(_: i64) {}
