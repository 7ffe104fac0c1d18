//! A seccomp filter for a test's own child.

use std::{io, mem};

/// What a container's default seccomp profile does, for this process and its descendants.
pub fn forbid_pidfd_getfd() -> io::Result<()> {
    use libc::*;
    let step = |code: u32, jf, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut filter = [
        step(
            BPF_LD | BPF_W | BPF_ABS,
            0,
            mem::offset_of!(seccomp_data, nr) as u32,
        ),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, SYS_pidfd_getfd as u32),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_ERRNO | EPERM as u32),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW),
    ];
    let program = sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: `program` and `filter` outlive the call, which copies them.
    match unsafe { prctl(PR_SET_SECCOMP, c_ulong::from(SECCOMP_MODE_FILTER), &program) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
