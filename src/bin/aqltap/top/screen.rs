//! Takes over the terminal, and gives it back as it was: at the end, on an error, and on a signal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Instant;
use std::{mem, ptr};

use aqltap_report::live::Frame;
use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH, STDIN_FILENO, c_int};

/// The alternate screen, no cursor, and no wrapping, which wide characters could else cause.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const HINT: &str = "q quits";

pub enum Event {
    Due,
    Redraw,
    Quit,
}

pub struct Screen {
    /// The keyboard's settings as they were, if standard input is one.
    keyboard: Option<libc::termios>,
    signals: File,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        // SAFETY: all zero is valid for both structures, the calls touch nothing else, and the new
        // descriptor is ours alone.
        let screen = unsafe {
            let (mut set, mut settings) = (mem::zeroed(), mem::zeroed());
            for signal in [SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH] {
                libc::sigaddset(&mut set, signal);
            }
            let signals = libc::signalfd(-1, &set, libc::SFD_CLOEXEC);
            if signals < 0 {
                return Err(io::Error::last_os_error());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            Self {
                keyboard: (libc::tcgetattr(STDIN_FILENO, &mut settings) == 0).then_some(settings),
                signals: File::from_raw_fd(signals),
            }
        };
        screen.switch(true)?;
        Ok(screen)
    }

    fn switch(&self, ours: bool) -> io::Result<()> {
        if let Some(mut settings) = self.keyboard {
            if ours {
                settings.c_lflag &= !(libc::ICANON | libc::ECHO);
                (settings.c_cc[libc::VMIN], settings.c_cc[libc::VTIME]) = (1, 0);
            }
            // SAFETY: it only reads `settings`.
            unsafe { libc::tcsetattr(STDIN_FILENO, libc::TCSANOW, &settings) };
        }
        show(if ours { ENTER } else { LEAVE })
    }

    pub fn draw(&self, frame: &Frame) -> io::Result<()> {
        let (width, height) = crate::output::terminal_size(io::stdout()).unwrap_or((80, 24));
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
        let keyboard = self.keyboard.map_or(-1, |_| STDIN_FILENO);
        let mut sources = [self.signals.as_raw_fd(), keyboard].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        let left = due.saturating_duration_since(Instant::now()).as_millis();
        // SAFETY: the array has two entries.
        if unsafe { libc::poll(sources.as_mut_ptr(), 2, left as c_int) } == 0 {
            return Ok(Event::Due);
        }
        if sources[0].revents != 0 {
            let mut info = [0; size_of::<libc::signalfd_siginfo>()];
            self.signals.read_exact(&mut info)?;
            match c_int::from_ne_bytes([info[0], info[1], info[2], info[3]]) {
                SIGWINCH => {}
                SIGCONT => self.switch(true)?,
                SIGTSTP => {
                    self.switch(false)?;
                    // SAFETY: it takes no pointers.
                    unsafe { libc::raise(libc::SIGSTOP) };
                    self.switch(true)?;
                }
                _ => return Ok(Event::Quit),
            }
        } else if sources[1].revents != 0 {
            // It is as large as the buffer of `stdin`, so that no key stays behind there.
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
        // The terminal may be gone.
        let _ = self.switch(false);
    }
}

fn show(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}
