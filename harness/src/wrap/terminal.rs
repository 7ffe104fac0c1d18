//! Lends the runner's terminal to a debugger.

use std::io::{self, IsTerminal};
use std::mem;
use std::os::fd::AsFd;

use libc::STDIN_FILENO;
use memcts_fixtures::wrapping::take_foreground;

/// Takes the terminal back when dropped, with the settings that it had. A debugger that is killed
/// leaves it without echo.
pub(crate) struct LentTerminal(libc::termios);

impl LentTerminal {
    /// Nothing, if the runner's input is not a terminal.
    pub fn new() -> Option<Self> {
        // SAFETY: a zeroed termios is valid, and the calls get nothing else to write to.
        io::stdin().is_terminal().then(|| unsafe {
            // A runner in the background stops here, until the shell brings it to the foreground.
            libc::tcdrain(STDIN_FILENO);
            let mut settings = mem::zeroed();
            libc::tcgetattr(STDIN_FILENO, &mut settings);
            Self(settings)
        })
    }
}

impl Drop for LentTerminal {
    fn drop(&mut self) {
        take_foreground(io::stdin().as_fd());
        // SAFETY: these are the settings that the same terminal gave.
        unsafe { libc::tcsetattr(STDIN_FILENO, libc::TCSANOW, &self.0) };
    }
}
