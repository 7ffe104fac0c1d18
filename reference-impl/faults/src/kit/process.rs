//! What the operating system knows about an address.

use super::*;

pub fn page_size() -> usize {
    // SAFETY: sysconf has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The bytes of a range, unless the host cannot read them all.
pub fn read(range: Range) -> Option<Vec<u8>> {
    let mut bytes = vec![0_u8; range.size];
    let [to, from] = [bytes.as_mut_ptr().cast(), range.pointer()].map(|iov_base| libc::iovec {
        iov_base,
        iov_len: range.size,
    });
    // SAFETY: the kernel checks `from`, and `to` is ours.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    (read == range.size as isize).then_some(bytes)
}

pub fn is_readable(address: usize) -> bool {
    read(Range::at(address, 1)).is_some()
}

/// Whether the page that starts at `page` has been touched.
pub fn is_resident(page: *mut c_void) -> bool {
    let mut state = 0;
    // SAFETY: the kernel checks the address, and stores one byte for one page.
    unsafe { libc::mincore(page, 1, &mut state) };
    state & 1 == 1
}

/// Whether an inode is behind the address, as it is for file and shared mappings.
pub fn is_file_backed(address: usize) -> bool {
    let hex = |digits| usize::from_str_radix(digits, 16).unwrap_or(0);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    maps.lines().any(
        |line| match line.split(['-', ' ']).collect::<Vec<_>>()[..] {
            [start, end, ..] if (hex(start)..hex(end)).contains(&address) => {
                line.split(' ').nth(4) != Some("0")
            }
            _ => false,
        },
    )
}
