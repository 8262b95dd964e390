use std::fs;

use aqltap_report::export::{Format, Options, export};

use super::*;

fn chrome(folder: &Path) -> Options {
    Options {
        formats: vec![Format::Chrome],
        folder: folder.to_owned(),
        ..Options::default()
    }
}

#[test]
fn an_export_can_be_stopped_after_its_files_are_whole() {
    let [traces, out] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    exit(made(traces.path(), 1, None));
    let files = || fs::read_dir(&out).unwrap().map(|file| file.unwrap().path());
    let mut stop_when_whole = |_, _| {
        let whole = files().any(|file| fs::read(file).unwrap().ends_with(b"]}\n"));
        anyhow::ensure!(!whole, "interrupted");
        Ok(())
    };
    let set = TraceSet::open([&traces]).unwrap();
    let result = export(&set.traces, &chrome(out.path()), &mut stop_when_whole);
    assert_eq!(result.unwrap_err().to_string(), "interrupted");
    assert_eq!(files().count(), 0);
}
