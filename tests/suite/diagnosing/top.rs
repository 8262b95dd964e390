use std::process::Command;

use tempfile::TempDir;

use super::*;

/// A terminal in a tmux server of its own.
struct Terminal(TempDir);

impl Terminal {
    /// Starts `aqltap top` in a new terminal. When `top` ends, the terminal shows its exit status
    /// and the output of `stty`, so that a test can check that the settings were restored.
    fn top(folder: &Path) -> Self {
        let terminal = Self(tempfile::tempdir().unwrap());
        let script = r#"trap : INT; echo before; "$0" top --interval 100ms "$1"
            echo "status $?"; stty -a; exec sleep 90"#;
        let folder = folder.to_str().unwrap();
        let session = ["new-session", "-d", "-x", "100", "-y", "24", "sh", "-c"];
        terminal.tmux(&[&session[..], &[script, BED.aqltap, folder]].concat());
        terminal
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]);
        tmux.arg(self.0.path().join("socket"));
        tmux
    }

    fn tmux(&self, words: &[&str]) -> String {
        let output = self.command().args(words).output();
        let output = output.expect("tmux is installed");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn await_screen(&self, job: &Running, what: &str, shows: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        job.wait_until(what, || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            screen = self.tmux(&["capture-pane", "-p"]);
            shows(&screen)
        });
        println!("{screen}");
        screen
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
fn top_follows_the_terminal_and_processes_that_come_and_go() {
    let folder = tempfile::tempdir().unwrap();
    let job = |scenario| start(traced(scenario).env("AQLTAP_OUTPUT", folder.path()));
    let waiting = job("unset_signal");
    let terminal = Terminal::top(folder.path());
    terminal.await_screen(&waiting, "an idle GPU", |screen| {
        screen.contains(" 0.0%") && screen.contains("(barrier, waiting for signal 0x")
    });
    let stuck = job("endless_kernel");
    terminal.await_screen(&waiting, "a busy GPU", |screen| {
        screen.contains("2 processes") && screen.contains("100.0%  [||||||||||||||||||||]")
    });

    let resize = |x, y| terminal.tmux(&["resize-window", "-x", x, "-y", y]);
    resize("40", "12");
    let screen = terminal.await_screen(&waiting, "the narrow tables", |screen| {
        screen.contains("busy  calls/s") && screen.contains("share  calls/s  kernel")
    });
    assert!(screen.starts_with("aqltap: 2 processes"), "it scrolled");
    assert_eq!(screen.matches("wait_word").count(), 2);
    resize("7", "2");
    terminal.await_screen(&waiting, "a scrap", |screen| screen.trim_end() == "aqltap:");
    resize("100", "24");
    finish(stuck);
    terminal.await_screen(&waiting, "the end of a process", |screen| {
        screen.contains("1 process running, 1 ended")
    });
    finish(waiting);
}

#[test]
fn top_gives_the_terminal_back_as_it_was() {
    let job = start(traced("unset_signal"));
    for key in ["q", "C-c"] {
        let terminal = Terminal::top(&job.trace_dir());
        terminal.await_screen(&job, "a frame", |screen| screen.contains("q quits"));
        terminal.tmux(&["send-keys", key]);
        let screen = terminal.await_screen(&job, "the shell", |screen| screen.contains("icanon"));
        assert!(screen.starts_with("before\nstatus 0\n"));
        assert!(screen.contains(" icanon ") && screen.contains(" echo "));
        let modes = "#{alternate_on} #{cursor_flag} #{wrap_flag}";
        assert_eq!(terminal.tmux(&["display-message", "-p", modes]), "0 1 1\n");
    }
    finish(job);
}

#[test]
fn one_plain_frame_has_a_rate_and_a_share_that_agree() {
    let job = start(traced("busy").arg("2000000"));
    // On a busy machine the trace can lag behind the GPU, which skews a single frame. The test
    // takes frames until one is consistent.
    job.wait_until("a frame whose rate and share agree", || {
        let top = BED.aqltap(["top", "--once", "--interval", "500ms"]);
        let frame = top.arg(job.trace_dir()).success().stdout.clone();
        println!("{frame}");
        assert!(!frame.contains('\x1b'));
        let gpu = frame.lines().find(|line| line.contains("gfx90a")).unwrap();
        let words = gpu.split(|c: char| !c.is_ascii_digit() && c != '.');
        let figures: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
        let (share, rate) = (figures[0], figures[1]);
        share > 0.0
            && (rate / (share * 5.0) - 1.0).abs() < 0.1
            && frame.contains("2.00 ms  spin_ns")
    });
    finish(job);
}
