//! Takes over the terminal, and gives it back as it was: at the end, on an error, and on a signal.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::time::Instant;

use aqltap_report::live::Frame;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal::{
    self, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH,
};
use nix::sys::signal::{SigSet, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::termios::{
    LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr,
};

/// The escape sequences that switch to the terminal's alternate screen, hide the cursor, and turn
/// off line wrapping, which wide characters could otherwise cause.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const HINT: &str = "q quits";

pub enum Event {
    Due,
    Redraw,
    Quit,
}

pub struct Screen {
    /// The terminal settings of standard input from before `top` changed them, or `None` if
    /// standard input is not a terminal.
    keyboard: Option<Termios>,
    signals: SignalFd,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let signals =
            SigSet::from_iter([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH]);
        signals.thread_block()?;
        let screen = Self {
            keyboard: tcgetattr(io::stdin()).ok(),
            signals: SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC)?,
        };
        screen.enter()?;
        Ok(screen)
    }

    /// Switches to the alternate screen, and has keys delivered at once and without an echo.
    fn enter(&self) -> io::Result<()> {
        if let Some(mut settings) = self.keyboard.clone() {
            settings.local_flags -= LocalFlags::ICANON | LocalFlags::ECHO;
            settings.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
            settings.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &settings);
        }
        show(ENTER)
    }

    /// Gives the terminal its normal screen and its earlier settings back.
    fn leave(&self) -> io::Result<()> {
        if let Some(settings) = &self.keyboard {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, settings);
        }
        show(LEAVE)
    }

    pub fn draw(&self, frame: &Frame) -> io::Result<()> {
        let (width, height) = crate::print::terminal_size(io::stdout()).unwrap_or((80, 24));
        let height = if height == 0 { 24 } else { height };
        let lines = frame.lines(width, height);
        let mut text = String::new();
        for row in 0..height {
            text += &format!("\x1b[{};1H\x1b[2K", row + 1);
            match lines.get(row) {
                Some(line) if line.heading => text += &format!("\x1b[7m{:width$}\x1b[m", line.text),
                Some(line) => text += &line.text,
                None if row + 1 == height && width >= HINT.len() => text += HINT,
                None => {}
            }
        }
        show(&text)
    }

    /// Waits for a key or a signal, until `due`.
    pub fn wait(&mut self, due: Instant) -> io::Result<Event> {
        let stdin = io::stdin();
        let mut inputs = vec![PollFd::new(self.signals.as_fd(), PollFlags::POLLIN)];
        if self.keyboard.is_some() {
            inputs.push(PollFd::new(stdin.as_fd(), PollFlags::POLLIN));
        }
        let left = due.saturating_duration_since(Instant::now());
        if poll(&mut inputs, left.try_into().unwrap_or(PollTimeout::MAX)) == Ok(0) {
            return Ok(Event::Due);
        }
        let is_ready = |input: &PollFd| input.any() == Some(true);
        if is_ready(&inputs[0])
            && let Some(info) = self.signals.read_signal()?
        {
            match Signal::try_from(info.ssi_signo as i32)? {
                SIGWINCH => {}
                SIGCONT => self.enter()?,
                SIGTSTP => {
                    self.leave()?;
                    raise(SIGSTOP)?;
                    self.enter()?;
                }
                _ => return Ok(Event::Quit),
            }
        } else if inputs.get(1).is_some_and(is_ready) {
            // The array is as large as the buffer inside Rust's `stdin`, so that no key is left in
            // that buffer, where `poll` would not see it.
            let mut keys = [0; 8192];
            let typed = io::stdin().read(&mut keys)?;
            if typed == 0 || keys[..typed].iter().any(|key| b"qQ".contains(key)) {
                return Ok(Event::Quit);
            }
        }
        Ok(Event::Redraw)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Restoring the terminal fails if it has been closed, and then there is nothing to restore.
        let _ = self.leave();
    }
}

fn show(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}
