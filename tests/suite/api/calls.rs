//! Tests of which API calls are recorded, and with which arguments and results.

use std::collections::BTreeSet;
use std::fs;

use aqltap_testbed::{Backend, Program, Rocm};
use aqltap_trace::model::Domain;

use super::{assert_lines, install, log, names};
use crate::support::{BED, Traced, test_releases};

#[test]
fn a_known_sequence_of_hip_calls_is_logged_with_its_arguments_and_results() {
    for rocm in Rocm::all() {
        let run = BED.run("api_calls.hip").arg("sequence").on(rocm);
        let outcome = run.launched(&["--hip-trace", "--args"]).success();
        let [data, word, stream, pitched, pitch] =
            ["data", "word", "stream", "pitched", "pitch"].map(|key| outcome.value::<u64>(key));
        let (bus, one, block) = (
            outcome.value::<String>("bus"),
            "{x=1, y=1, z=1}",
            "{x=2, y=3, z=4}",
        );
        let expected = format!(
            r#"
            __hipRegisterFatBinary(data=0x*) = 0x*
            __hipRegisterFunction(modules=0x*, deviceName="_Z8add_wordPjj", *)
            hipGetDeviceCount(count=[1]) = hipSuccess
            hipSetDevice(deviceId=-7) = hipErrorInvalidDevice
            hipGetLastError() = hipErrorInvalidDevice
            hipMalloc(ptr=NULL, size=4) = hipErrorInvalidValue
            hipMalloc(ptr=[{data:#x}], size=4096) = hipSuccess
            hipHostMalloc(ptr=[{word:#x}], size=4, flags=0) = hipSuccess
            hipStreamCreateWithFlags(stream=[{stream:#x}], flags=1) = hipSuccess
            __hipPushCallConfiguration(gridDim={one}, blockDim={block}, sharedMem=128, stream={stream:#x}) = hipSuccess
            __hipPopCallConfiguration(gridDim=[{one}], blockDim=[{block}], sharedMem=[128], stream=[{stream:#x}]) = hipSuccess
            hipLaunchKernel(function_address=0x*, numBlocks={one}, dimBlocks={block}, args=0x*, sharedMemBytes=128, stream={stream:#x}) = hipSuccess
            hipStreamSynchronize(stream={stream:#x}) = hipSuccess
            hipMemcpy(dst={data:#x}, src={word:#x}, sizeBytes=4, kind=hipMemcpyHostToDevice) = hipSuccess
            hipMemAllocPitch(dptr=[{pitched:#x}], pitch=[{pitch}], widthInBytes=256, height=2, elementSizeBytes=4) = hipSuccess
            hipDeviceGetPCIBusId(pciBusId="{bus}", len=32, device=0) = hipSuccess
            hipCreateChannelDesc(x=8, y=16, z=0, w=32, f=hipChannelFormatKindFloat) = {{x=8, y=16, z=0, w=32, f=hipChannelFormatKindFloat}}
            hipFree(ptr={data:#x}) = hipSuccess
            __hipUnregisterFatBinary(modules=0x*)
            "#
        );
        assert_lines(&log(&outcome), &expected);
    }
}

#[test]
fn hsa_calls_are_logged_through_restarts_and_exceptions_and_ours_are_not() {
    for rocm in Rocm::all() {
        let run = BED.run("hsa_calls.cpp").arg("calls").on(rocm);
        let outcome = run.launched(&["--hsa-trace", "--args"]).success();
        let run = |signal: &u64| {
            format!(
                "hsa_signal_create(initial_value=-3, num_consumers=0, consumers=NULL, signal=[{signal:#x}]) = HSA_STATUS_SUCCESS
                hsa_signal_add_relaxed(signal={signal:#x}, value=5)
                hsa_signal_load_scacquire(signal={signal:#x}) = 2
                hsa_system_get_info(attribute=HSA_SYSTEM_INFO_TIMESTAMP, value=NULL) = HSA_STATUS_ERROR_INVALID_ARGUMENT
                hsa_signal_destroy(signal={signal:#x}) = HSA_STATUS_SUCCESS
                hsa_shut_down() = HSA_STATUS_SUCCESS\n"
            )
        };
        assert_lines(
            &log(&outcome),
            &outcome.values("signal").iter().map(run).collect::<String>(),
        );
    }
}

test_releases!(
    every_entry_of_both_hsa_tables_is_wrapped_and_then_restored,
    unless: |rocm| rocm.version > [6, 3, 3],
    because: "after ROCm 6.3.3, the AMD table has entries that aqltap has no wrappers for",
);
fn every_entry_of_both_hsa_tables_is_wrapped_and_then_restored(rocm: &Rocm) {
    let first = Program::new("probe.c").flags(["-DPROBE_FIRST"]).library();
    let run = BED
        .run("hsa_calls.cpp")
        .arg("calls")
        .on(rocm)
        .env("AQLTAP_HSA_TRACE", "1");
    let outcome = run
        .tool(first)
        .traced(Backend::OwnRing)
        .tool(Program::new("probe.c").library())
        .success();
    let amd = match rocm.version {
        [5, ..] => 48,
        [6, 1, _] => 68,
        _ => 71,
    };
    let entries = |table, count| (0..count).map(move |index| format!("{table}:{index}"));
    let all: BTreeSet<_> = entries(1, 125).chain(entries(2, amd)).collect();
    assert_eq!(
        BTreeSet::from_iter(outcome.values::<String>("changed")),
        all
    );
    assert_eq!(outcome.values::<String>("unrestored"), [""; 0]);
}

/// This test finds the function names in HIP's header with its own simple parser, independent of
/// the code generator's. It calls each function in a stand-in HIP library, with dangling pointers
/// as arguments. `hip_init` is left out, because the header declares it in a private namespace.
#[test]
fn every_function_of_the_hip_header_is_traced_and_survives_dangling_pointers() {
    let header = fs::read_to_string("/usr/include/hip/hip_runtime_api.h").unwrap();
    let starts = ["hipError_t ", "const char* ", "int "];
    let declared = header
        .lines()
        .filter_map(|line| starts.iter().find_map(|start| line.strip_prefix(start)));
    let declared = declared.filter_map(|rest| Some(rest.split_once('(')?.0.trim()));
    let functions: Vec<_> =
        BTreeSet::from_iter(declared.filter(|name| name.contains("hip") && *name != "hip_init"))
            .into_iter()
            .collect();
    assert!(functions.len() > 330, "{}", functions.len());

    let folder = tempfile::tempdir().unwrap();
    let aliases = functions
        .iter()
        .map(|name| format!("-Wl,--defsym={name}=stub"));
    let stubs = install(
        Program::new("stand_in_hip.c")
            .flags(["-DSTUBS"])
            .flags(aliases),
        folder.path(),
        "libamdhip64.so.5",
    );
    let run = super::routes::python("each", &stubs).args(&functions);
    let outcome = run.launched(&["--hip-trace", "--args"]).success();
    assert_eq!(names(&Traced::of(&outcome)), functions);
    assert_eq!(log(&outcome).len(), functions.len());
}

#[test]
fn each_flag_records_its_own_domains_and_no_others() {
    let (core, amd, hip, compiler) = (
        Domain::HSA_CORE,
        Domain::HSA_AMD,
        Domain::HIP_RUNTIME,
        Domain::HIP_COMPILER,
    );
    // Each case holds the options of `aqltap run`, the API domains that they should record, and
    // whether the trace should hold kernels, copies and ranges.
    let cases: [(&[&str], &[Domain], [bool; 3]); 8] = [
        (&[], &[], [true, false, false]),
        (
            &["--hip-compiler-trace", "--hsa-amd-trace"],
            &[amd, compiler],
            [true, false, false],
        ),
        (
            &["--hsa-core-trace", "--marker-trace"],
            &[core],
            [true, false, true],
        ),
        (
            &["--kernel-trace=no", "--memory-copy-trace"],
            &[],
            [false, true, false],
        ),
        (
            &["--kernel-trace", "--hip-runtime-trace"],
            &[hip],
            [true, false, false],
        ),
        (&["--args"], &[hip], [true, false, false]),
        (&["-r"], &[hip], [true, true, true]),
        (
            &["--sys-trace"],
            &[core, amd, hip, compiler],
            [true, true, true],
        ),
    ];
    for (flags, domains, others) in cases {
        let records = Traced::of(
            &BED.run("api_calls.hip")
                .arg("copies")
                .launched(flags)
                .success(),
        )
        .records;
        let found = BTreeSet::from_iter(records.calls.iter().map(|call| call.0.domain));
        assert_eq!(Vec::from_iter(found), domains, "{flags:?}");
        let counts = [
            records.dispatches.len(),
            records.copies.len(),
            records.ranges.len(),
        ];
        assert_eq!(counts.map(|count| count > 0), others, "{flags:?}");
        assert_eq!(
            records.calls.iter().any(|call| !call.1.is_empty()),
            flags == ["--args"]
        );
    }
}

#[test]
fn each_domain_is_exported_under_rocprofv3s_name() {
    let outcome = BED
        .run("api_calls.hip")
        .arg("copies")
        .launched(&["--sys-trace"])
        .success();
    let export = BED
        .aqltap(["export", "-f", "csv", "-d", ".", "-o", "t"])
        .arg(outcome.trace_dir())
        .success();
    for (file, trace, stats) in [
        (
            "hip_api",
            r#""HIP_RUNTIME_API","hipMemcpyAsync","#,
            r#""hipMemcpyAsync",2,"#,
        ),
        (
            "hsa_api",
            r#""HSA_CORE_API","hsa_queue_create","#,
            r#""hsa_queue_create","#,
        ),
        ("marker_api", r#","transfer","#, r#""transfer",1,"#),
        (
            "memory_copy",
            "MEMORY_COPY_HOST_TO_DEVICE",
            r#""MEMORY_COPY_HOST_TO_DEVICE","#,
        ),
    ] {
        for (kind, row) in [("trace", trace), ("stats", stats)] {
            let text =
                fs::read_to_string(export.dir().join(format!("t_{file}_{kind}.csv"))).unwrap();
            assert!(text.contains(row), "{file} {kind} lacks {row}");
        }
    }
    let summary = &outcome.stderr;
    assert!(
        summary.contains("hipMemcpyAsync") && summary.contains("transfer"),
        "{summary}"
    );
}

test_releases!(
    apis_gives_a_reason_for_each_function_that_is_not_traced,
    unless: |rocm| rocm.loader.is_some(),
    because: "a release that needs its own dynamic loader is not on the library path that `apis` searches",
);
fn apis_gives_a_reason_for_each_function_that_is_not_traced(rocm: &Rocm) {
    let listing = BED.aqltap(["apis"]).on(rocm).success().stdout;
    let library = rocm.lib_dir.join("libamdhip64.so").canonicalize().unwrap();
    assert!(listing.contains(&*library.to_string_lossy()), "{listing}");
    assert!(
        listing.contains("    hiprtcVersion\n") && listing.contains("    hsa_ext_image_create\n")
    );
    assert!(
        !listing.contains("    hipMalloc") && !listing.contains("newer than"),
        "{listing}"
    );
    let for_applications = ["    hipGet", "    hipGraph", "    hipStream", "    hipMem"];
    let untraced = listing
        .lines()
        .filter(|line| for_applications.iter().any(|it| line.starts_with(it)));
    assert!(
        untraced.eq(listing.lines().filter(|&it| it == "    hipGetCmdName")),
        "{listing}"
    );
}

#[test]
fn apis_refuses_a_file_that_is_no_library() {
    let refused = BED.aqltap(["apis", "/etc/passwd"]).output();
    assert!(!refused.status.success() && refused.stderr.contains("not a shared library"));
}
