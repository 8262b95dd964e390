//! Tests of the ways in which aqltap gets to see HIP calls: by preloading, and through HIP's
//! dispatch tables.

use std::path::Path;

use aqltap_testbed::{Backend, Program, Rocm, Run, repository};

use super::{assert_lines, hip_with_tables, install, log, names};
use crate::support::{BED, Traced, embedded_library};

pub(super) fn python(scenario: &str, library: &Path) -> Run {
    let script = repository().join("tests/programs/hip_ctypes.py");
    BED.run("/usr/bin/python3")
        .arg(script)
        .arg(scenario)
        .arg(library)
}

fn extension(rocm: &Rocm) -> std::path::PathBuf {
    let hip = rocm.lib_dir.join("libamdhip64.so");
    Program::new("hip_extension.c")
        .flags([hip.to_string_lossy()])
        .library()
}

#[test]
fn python_is_traced_through_ctypes_and_through_an_extension() {
    for rocm in Rocm::all() {
        let run = python("direct", &rocm.lib_dir.join("libamdhip64.so")).on(rocm);
        let expected = "hipMalloc(ptr=[0x*], size=64) = hipSuccess\nhipFree(ptr=0x*) = hipSuccess";
        assert_lines(
            &log(&run.launched(&["--hip-trace", "--args"]).success()),
            expected,
        );

        let outcome = python("extension", &extension(rocm))
            .on(rocm)
            .launched(&["--hip-trace"])
            .success();
        assert_eq!(log(&outcome), ["hipGetDeviceCount(...) = hipSuccess"]);
        assert!(!outcome.stderr.contains("cannot"));
    }
}

#[test]
fn the_user_is_told_of_hip_calls_that_cannot_be_seen() {
    // This test uses a stand-in for HIP, because the real HIP crashes Python when it is opened with
    // `RTLD_DEEPBIND`, whether or not it is traced.
    let folder = tempfile::tempdir().unwrap();
    let stubs =
        Program::new("stand_in_hip.c").flags(["-DSTUBS", "-Wl,--defsym=hipGetDeviceCount=stub"]);
    let stubs = stubs.flags(["-Wl,-soname,libamdhip64.so.0"]);
    let on_stubs = Program::new("hip_extension.c")
        .flags([stubs.library().to_string_lossy()])
        .library();
    install(stubs, folder.path(), "libamdhip64.so.0");
    let library = extension(Rocm::newest());
    let bound_first = python("deepbind", &on_stubs)
        .on(Rocm::newest().or_installed())
        .env("LD_LIBRARY_PATH", folder.path())
        .launched(&["--hip-trace"])
        .success();
    assert!(bound_first.stderr.contains("RTLD_DEEPBIND"));

    let not_preloaded = python("extension", &library).env("AQLTAP_HIP_TRACE", "1");
    let stderr = not_preloaded.traced(Backend::OwnRing).success().stderr;
    assert!(stderr.contains("HIP calls cannot be seen"), "{stderr}");
}

#[test]
fn a_tool_that_is_not_preloaded_gets_hips_tables_when_the_runtime_loads_it() {
    let shim = embedded_library("--hip");
    let run = BED
        .run("api_calls.hip")
        .arg("sequence")
        .env("AQLTAP_HIP_RUNTIME_TRACE", "1");
    let trace = Traced::of(&run.preload(&shim).traced(Backend::OwnRing).success());
    assert_eq!(
        names(&trace)[..3],
        ["hipSetDevice", "hipGetLastError", "hipMalloc"]
    );
}

#[test]
fn a_hip_that_offers_tables_is_traced_through_them_once_and_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let hip = hip_with_tables(folder.path());
    let outcome = python("direct", &hip)
        .launched(&["--hip-trace", "--hip-tables"])
        .success();
    assert_eq!(
        names(&Traced::of(&outcome)),
        ["hipMalloc", "__hipPopCallConfiguration"]
    );
    let statuses = ["hsa", "hip", "hip_compiler", "roctx"].map(|name| outcome.value::<i32>(name));
    assert_eq!(statuses, [1, 0, 0, 0]);

    let outcome = python("direct", &hip).launched(&["--hip-trace"]).success();
    assert_eq!(
        (names(&Traced::of(&outcome)), outcome.value::<i32>("hip")),
        (vec!["hipMalloc"], 1)
    );
}

#[test]
fn roctx_is_traced_through_its_own_tables_when_it_is_not_preloaded() {
    let folder = tempfile::tempdir().unwrap();
    let hip = hip_with_tables(folder.path());
    let receiver = embedded_library("--register");
    let run = python("direct", &hip).preload(BED.tool).preload(&receiver);
    let run = run
        .env("ROCPROFILER_REGISTER_LIBRARY", &receiver)
        .env("AQLTAP_MARKER_TRACE", "1");
    assert_eq!(log(&run.success()), [r#"--- range "by table" opens ---"#]);
}

#[test]
fn a_domain_that_is_off_preloads_nothing() {
    let preloaded = |flags: &[&str]| {
        BED.run("printenv")
            .arg("LD_PRELOAD")
            .launched(flags)
            .output()
            .stdout
    };
    let plain = preloaded(&[]);
    assert!(
        plain.contains("libaqltap.so") && !plain.contains("shim"),
        "{plain}"
    );
    // Either flag asks for an export, which has the streams of HIP's calls.
    let hip = preloaded(&["--hip-trace", "--hsa-trace"]);
    assert!(
        hip.contains("shim_hip") && !hip.contains("roctx") && !hip.contains("register"),
        "{hip}"
    );
}
