use std::os::unix::fs::{FileTypeExt, symlink};

use serde_json::json;

use super::*;
use crate::formats::synthetic::SyntheticTrace;

const HOSTILE: &str = "</script><img onerror=document.title='hit' src=x><!--<script>";

/// Writes the HTML page for these traces, and has Chromium run `page_user.js` on it, which clicks
/// through the page. Returns what the script observed, and the page's size in bytes.
fn use_page(traces: &Path) -> (Value, usize) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.html");
    let report = BED.aqltap(["report", "--html"]).arg(&file).arg(traces);
    report.success();
    let page = fs::read_to_string(&file).unwrap();
    assert!(!page.contains("://"), "the page names an address");

    let user = include_str!("../../readers/page_user.js");
    let user = format!("<script>{user}</script></body>");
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
        .args(["--headless", "--disable-gpu", "--window-size=1200,900"])
        .args(["--disable-background-networking", "--no-proxy-server"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"])
        .arg(format!("file://{}", file.display()))
        .success();
    let (_, seen) = outcome.stdout.rsplit_once(r#"<pre id="seen">"#).unwrap();
    let seen = seen.split_once("</pre>").unwrap().0;
    let seen = seen.replace("&lt;", "<").replace("&gt;", ">");
    let seen = serde_json::from_str(&seen.replace("&amp;", "&")).unwrap();
    println!("{seen:#}");
    (seen, page.len())
}

#[test]
fn the_page_works_in_a_browser_and_a_hostile_name_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    (0..50).for_each(|n| synthetic.ran("often", 1 + n * 2000, 1 + n * 2000 + 100 + n % 2 * 900));
    synthetic.ran(HOSTILE, 500_001, 1_000_001);
    synthetic.exit();

    let (seen, _) = use_page(folder.path());
    let expected = json!({
        "title": "aqltap: 51 dispatches of 2 kernels on 1 GPU, from 1 process",
        "images": 0,
        "byTotal": [HOSTILE, "often"],
        "byCalls": ["often", HOSTILE],
        "filtered": ["often"],
        "histogram": ["often", 25, 25],
        "gap": ["401.00 µs", "99.000 µs", "host", "often", HOSTILE],
        "views": ["1.00 ms from 0 ns", "800.00 µs from 200.000 µs", "802.00 µs from 0 ns"],
        "painted": [false, true],
        "pointedAt": format!("500.00 µs at 500.000 µs: {HOSTILE}"),
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(seen[key], *value, "{key}");
    }
}

#[test]
fn a_large_trace_is_merged_to_fit_and_keeps_every_dispatch() {
    const COUNT: u64 = 400_000;
    let folder = tempfile::tempdir().unwrap();
    let mut synthetic = SyntheticTrace::plain(folder.path());
    let long_name = "<".repeat(5000);
    (0..2100).for_each(|n| synthetic.ran(format!("{n}{long_name}"), 1 + n * 10, 5 + n * 10));
    let mut dispatch = synthetic.next("often", 1, 1);
    for _ in 0..COUNT {
        dispatch.start_ns += 9_876_543;
        dispatch.end_ns = dispatch.start_ns + 1_234_567;
        synthetic.builder.dispatch(&dispatch);
    }
    synthetic.exit();

    let (seen, bytes) = use_page(folder.path());
    println!("{bytes} bytes");
    assert!(bytes < 10_000_000);
    assert_eq!(seen["dispatches"], COUNT + 2100);
    assert!(seen["bars"].as_u64().unwrap() <= 100_000);
    assert_eq!(seen["painted"], json!([true, true]));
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
