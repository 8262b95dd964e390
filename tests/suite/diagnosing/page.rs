//! The page of `report --html`, in a real browser.

use std::os::unix::fs::{FileTypeExt, symlink};

use aqltap_trace::make;
use aqltap_trace::model::{
    Buffer, Call, Direction, Domain, Frame, MemoryAction, MemoryCopy, MemoryEvent, Range,
};
use serde_json::json;

use super::*;
use crate::formats::synthetic::{SyntheticTrace, T0, THREAD};

const HOSTILE: &str = "</script><img onerror=document.title='hit' src=x><!--<script>";
/// The colours of the two kernels with the most time.
const BLUE: &str = "#4e79a7";
const ORANGE: &str = "#f28e2b";
const MS: u64 = 1_000_000;

fn page_of(traces: &Path) -> String {
    let file = traces.join("report.html");
    let report = BED.aqltap(["report", "--html"]).arg(&file).arg(traces);
    report.success();
    let page = fs::read_to_string(&file).unwrap();
    assert!(!page.contains("://"), "the page names an address");
    page
}

/// Opens a page at `address`, in a window of this width, and checks each step. A step is a script for
/// the functions of `page_hands.js`, with the value that its last statement must have.
#[track_caller]
fn check(page: &str, (address, width): (&str, u32), steps: &[(&str, Value)]) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.html");
    let hands = include_str!("../../readers/page_hands.js");
    let scripts = json!(Vec::from_iter(steps.iter().map(|step| step.0)));
    let user =
        format!("<script>{hands} looked(() => {scripts}.map((it) => eval(it)))</script></body>");
    let page = page.replacen("script-src", "script-src 'unsafe-eval'", 1);
    fs::write(&file, page.replace("</body>", &user)).unwrap();
    let mut chromium = BED
        .run("chromium")
        .without_gpu()
        .env_remove("LD_LIBRARY_PATH");
    // Chromium's sandbox refuses to run as root, so root runs the browser as the user `nobody`.
    if is_root() {
        std::os::unix::fs::chown(folder.path(), Some(65534), None).unwrap();
        set_mode(&file, 0o644);
        chromium = chromium.under(AS_NOBODY);
    }
    let outcome = chromium
        .env("HOME", folder.path())
        .env_remove("XDG_CONFIG_HOME")
        .env_remove("XDG_CACHE_HOME")
        .args(["--headless", "--disable-gpu"])
        .arg(format!("--window-size={width},900"))
        .args(["--disable-background-networking", "--no-proxy-server"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"])
        .arg(format!("file://{}#{address}", file.display()))
        .success();
    let (_, seen) = outcome.stdout.rsplit_once(r#"<pre id="seen">"#).unwrap();
    let seen = seen.split_once("</pre>").unwrap().0;
    let seen = seen.replace("&lt;", "<").replace("&gt;", ">");
    let seen: Value = serde_json::from_str(&seen.replace("&amp;", "&")).unwrap();
    assert!(seen.is_array(), "{seen}");
    let wrong =
        (steps.iter().zip(seen.as_array().unwrap())).filter(|(step, seen)| step.1 != **seen);
    let wrong = wrong.map(|((script, wanted), seen)| format!("{script}\n{seen}, not\n{wanted}\n"));
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_page_works_by_pointer_trackpad_and_keyboard_and_a_hostile_name_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let start = |n| 1000 + n * 2000;
    (0..50).for_each(|n| synthetic.ran("often", start(n), start(n) + 100 + n % 2 * 900));
    synthetic.ran(HOSTILE, 501_000, 1_001_000);
    synthetic.exit();

    let view = |script| format!("{script}; one('#view').textContent");
    let title = "aqltap: 51 dispatches of 2 kernels on 1 GPU, from 1 process";
    #[rustfmt::skip]
    check(&page_of(folder.path()), ("", 1200), &[
        ("[document.title, document.images.length]", json!([title, 0])),
        ("column('kernels')", json!([HOSTILE, "often"])),
        ("click('#table-kernels th button', 'calls'); column('kernels')", json!(["often", HOSTILE])),
        ("[pixel(0.3, 0.5), pixel(0.75, 0.1)]", json!(["", BLUE])),
        ("point(0.75)", json!(format!("500.00 µs at 501 µs: {HOSTILE}"))),
        ("type('OFT'); [column('kernels'), pixel(0.75, 0.1)]", json!([["often"], ""])),
        ("all('#histogram div').map((it) => parseInt(it.title)).filter(Boolean)", json!([25, 25])),
        ("press(document.body, 'Escape'); pixel(0.75, 0.1)", json!(BLUE)),
        // Scrolling is left to the page, a pinch zooms, and a swipe pans.
        ("wheel(1, {deltaY: 10})", json!(true)),
        (&view("wheel(0, {deltaY: -50, ctrlKey: true})"), json!("500.00 µs from 1.0 µs")),
        (&view("wheel(0, {deltaX: one('#bars').clientWidth / 2})"), json!("500.00 µs from 251.0 µs")),
        (&view("press(one('#bars'), '+'); press(one('#bars'), 'ArrowLeft')"), json!("250.00 µs from 326.0 µs")),
        (&view("press(one('#bars'), '0')"), json!("1.00 ms from 1 µs")),
        ("[...'nn'].forEach((key) => press(one('#bars'), key)); one('#detail').textContent",
            json!("1.00 µs at 3.00 µs: often")),
        ("press(one('#bars'), 'Enter'); location.hash", json!("#sort-kernels=-1&kernel=1")),
        ("rows('gaps')[0]", json!(["401.00 µs", "100.0 µs", "host", "GPU 0", "often", HOSTILE])),
        (&view("press(one('#table-gaps tbody tr'), 'Enter')"), json!("601.50 µs from 1.0 µs")),
    ]);
}

/// Writes 20 steps of 3 ms, an hour into a run. In the one that is slow, `gemm` takes 30 ms more.
fn steps_with_everything(folder: &Path) {
    let mut trace = SyntheticTrace::plain(folder);
    trace.hip_function(1, "hipMemcpyAsync");
    let frame = |function: &str, line| {
        make!(Frame {
            function: function.into(),
            file: "app.py".into(),
            line
        })
    };
    let stack = (trace.builder).stack(&[frame("linear", 3), frame("main", 9)]);
    let mut now = 3_600_000 * MS;
    trace.builder.memory(&make!(MemoryEvent {
        action: MemoryAction::Allocated,
        buffer: make!(Buffer {
            bytes: 3 << 20,
            agent: Some(1),
            allocated_ns: T0 + 1
        }),
        range_text: b"weights".as_slice().into(),
        counted: 3 << 20,
    }));
    for step in 1..=20 {
        let gemm_ns = if step == 12 { 32 * MS } else { 2 * MS };
        let mut range = make!(Range {
            id: step,
            thread: THREAD,
            start_ns: T0 + now - 2,
            text: format!("step {step}").into_bytes(),
        });
        trace.builder.range(&range);
        let (start_ns, end_ns) = (T0 + now + 10, T0 + now + 1010);
        trace.builder.call(&make!(Call {
            domain: Domain::HIP_RUNTIME,
            api: 1,
            thread: THREAD,
            start_ns,
            end_ns
        }));
        trace.builder.copy(&make!(MemoryCopy {
            id: step,
            direction: Direction::HostToDevice,
            bytes: 1024,
            destination: 1,
            submit_ns: start_ns,
            start_ns,
            end_ns
        }));
        for (name, ns, stack) in [("gemm", gemm_ns, stack), ("norm", MS, 0)] {
            trace.ran_with(name, now, now + ns, |d| (d.range, d.stack) = (step, stack));
            now += ns;
        }
        range.end_ns = T0 + now - 3;
        trace.builder.close_range(&range);
    }
    (trace
        .builder
        .finish(aqltap_trace::model::Ending::Exited, T0 + now))
    .unwrap();
}

#[test]
fn the_page_has_the_summarys_answers_and_a_choice_applies_to_every_view() {
    let folder = tempfile::tempdir().unwrap();
    steps_with_everything(folder.path());
    let finding = json(&["report"], folder.path())["findings"][0]["text"].take();
    let finding = finding.as_str().unwrap().replace('`', "");
    let page = page_of(folder.path());
    let flames = "all('#boxes button').map((it) => it.title)";
    let launched = "['ranges', 'queues', 'gpus', 'slowest'].map((id) => \
        all(`#table-${id} tbody tr:first-child :is(.calls, .kernelNs)`).map((it) => it.textContent))";
    #[rustfmt::skip]
    check(&page, ("", 1200), &[
        ("all('#list li > :not(p)').map((it) => it.textContent).join('')", json!(finding)),
        ("rows('usual')[0].slice(0, 2)", json!(["20", "3.00 ms"])),
        ("['calls', 'copies', 'at-peak'].map((id) => rows(id)[0].slice(-2))",
            json!([["100.0%", "hipMemcpyAsync"], ["20.00 KiB", "MEMORY_COPY_HOST_TO_DEVICE"], ["pid 10", "weights"]])),
        (launched, json!([["40", "90.00 ms"], ["40", "90.00 ms"], ["40", "90.00 ms"], ["2", "33.00 ms"]])),
        (flames, json!([
            "90.00 ms (100.0%): all", "70.00 ms (77.8%): main (app.py:9)", "20.00 ms (22.2%): step #",
            "70.00 ms (77.8%): linear (app.py:3)", "20.00 ms (22.2%): norm", "70.00 ms (77.8%): gemm",
        ])),
        ("click('#list a', 'timeline'); [one('#view').textContent, document.activeElement.id]",
            json!(["49.50 ms from 3600.02475 s", "bars"])),
        ("point(0.5)", json!("32.00 ms at 3600.03300 s: gemm")),
        ("click('#table-kernels tbody tr', 'norm'); [pixel(0.5, 0.1), pixel(0.82, 0.1)]", json!(["", ORANGE])),
        (launched, json!([["20", "20.00 ms"], ["20", "20.00 ms"], ["20", "20.00 ms"], ["1", "1.00 ms"]])),
        (flames, json!(["20.00 ms (100.0%): all", "20.00 ms (100.0%): step #", "20.00 ms (100.0%): norm"])),
        ("[column('grids'), one('#chosen').textContent, one('#list li').className]", json!([["norm"], "norm", "apart"])),
        ("location.hash", json!("#from=3600024750000&span=49500000&mark=3600033000000&length=33000000&at=timeline&kernel=1")),
        ("type('weigh'); ['kernels', 'calls', 'ranges', 'at-peak'].map(column)", json!([[], [], [], ["weights"]])),
    ]);

    // The address brings a view back, down to the nanosecond, and nothing is wider than the window.
    #[rustfmt::skip]
    check(&page, ("filter=gem&from=3600033000007&span=100&sort-kernels=9&kernel=none", 500), &[
        ("[one('#filter').value, column('kernels')]", json!(["gem", ["gemm"]])),
        ("one('#view').textContent", json!("100 ns from 3600.033000007 s")),
        ("document.documentElement.scrollWidth <= innerWidth && innerWidth <= 500", json!(true)),
    ]);
}

#[test]
fn a_large_trace_is_merged_to_fit_and_keeps_each_kernels_share() {
    const ROUNDS: u64 = 100_000;
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let long_name = "<".repeat(5000);
    (0..2100).for_each(|n| synthetic.ran(format!("{n}{long_name}"), 1 + n * 10, 5 + n * 10));
    // The longest kernel has a quarter of the time, and many short ones have the rest.
    let mut dispatches =
        [("long", 2 * MS), ("short", MS)].map(|(name, ns)| (synthetic.next(name, 1, 1), ns));
    let mut now = T0 + MS;
    for round in 0..ROUNDS {
        now += if round == ROUNDS / 3 { 5 * MS } else { 0 };
        for which in [0, 1, 1, 1, 1, 1, 1] {
            let (dispatch, ns) = &mut dispatches[which];
            (dispatch.start_ns, dispatch.end_ns) = (now, now + *ns);
            synthetic.builder.dispatch(dispatch);
            now += *ns;
        }
    }
    synthetic.exit();

    let page = page_of(folder.path());
    assert!(page.len() < 10_000_000, "{} bytes", page.len());
    #[rustfmt::skip]
    check(&page, ("", 1200), &[
        ("rows('queues')[0][0]", json!((7 * ROUNDS + 2100).to_string())),
        ("[0.1, 0.65, 0.85].map((height) => pixel(0.5, height))", json!([BLUE, BLUE, ORANGE])),
        ("point(0.5).includes(' × short (')", json!(true)),
        ("type('long'); rows('queues')[0].slice(0, 2)", json!([ROUNDS.to_string(), "200.00 s"])),
        ("[0.1, 0.5].map((height) => pixel(0.5, height))", json!([ORANGE, ""])),
        // The kernels around a gap are not merged.
        ("click('#table-gaps tbody tr'); point(0.95)", json!("2.00 ms at 266.670000 s: long")),
    ]);
}

#[test]
fn the_page_goes_through_a_link_and_into_a_pipe_and_replaces_neither() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    SyntheticTrace::plain(folder.path()).exit();
    let write = |name| {
        let report = BED.aqltap(["report", "--html"]).arg(at(name));
        report.arg(folder.path()).success();
        fs::symlink_metadata(at(name)).unwrap().file_type()
    };
    write("plain");
    let page = fs::read(at("plain")).unwrap();

    fs::write(at("old"), "old").unwrap();
    for (link, file) in [("link", "old"), ("dangling", "new")] {
        symlink(file, at(link)).unwrap();
        assert!(write(link).is_symlink());
        assert!(fs::read(at(file)).unwrap() == page);
    }

    BED.run("mkfifo").arg(at("pipe")).without_gpu().success();
    let pipe = at("pipe");
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    assert!(write("pipe").is_fifo());
    assert!(reader.join().unwrap() == page);
}
