//! The section that measures how long `aqltap patch` takes compared with a disassembler, and how
//! that time grows with the size of the input.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::bench::Bench;
use crate::figures::{median, ratio, spread};

const AQLTAP: &str = env!("CARGO_BIN_EXE_aqltap");
const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";
/// How many times larger the large inputs are than the small.
const GROWTH: u64 = 8;

pub fn rocrand(bench: &Bench) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let folder = folder.path();
    milliseconds(
        folder,
        AQLTAP,
        &["inspect", ROCRAND, "--extract", "objects"],
    );
    let objects = fs::read_dir(folder.join("objects")).expect("they were extracted");
    let objects: Vec<_> = objects
        .map(|entry| entry.unwrap().path().display().to_string())
        .collect();
    let disassemble: Vec<_> = ["-d"]
        .into_iter()
        .chain(objects.iter().map(String::as_str))
        .collect();

    let (kernels, accesses) = (bench.sized(1000), bench.sized(50_000));
    build(folder, "few", kernels, 50);
    build(folder, "many", GROWTH * kernels, 50);
    build(folder, "short", 1, accesses);
    build(folder, "long", 1, GROWTH * accesses);

    let patch = |input| {
        (
            AQLTAP,
            vec![
                "patch",
                input,
                "-o",
                if input == ROCRAND { "library" } else { "out" },
                "--wait-after-memory",
            ],
        )
    };
    let jobs = [
        ("llvm-objdump -d, rocRAND", ("llvm-objdump-22", disassemble)),
        ("aqltap patch, rocRAND", patch(ROCRAND)),
        ("few kernels", patch("few")),
        ("8 times as many", patch("many")),
        ("one kernel", patch("short")),
        ("8 times as long", patch("long")),
    ];
    let mut times = jobs.each_ref().map(|_| Vec::new());
    for _ in 0..bench.rounds {
        for ((_, (program, args)), times) in jobs.iter().zip(&mut times) {
            times.push(milliseconds(folder, program, args));
        }
    }
    println!("\n  ms for the whole command");
    for ((name, _), times) in jobs.iter().zip(&times) {
        println!("  {name:28}{}", spread(times));
    }
    let [objdump, library, few, many, short, long] = times.map(|times| median(&times));
    bench.target("patching over printing", ratio(library, objdump), 0.2);
    bench.target(
        "time per kernel, many over few",
        ratio(many, few * GROWTH as f64),
        1.5,
    );
    bench.target(
        "time per site, long over short",
        ratio(long, short * GROWTH as f64),
        1.5,
    );
}

fn milliseconds(folder: &Path, program: &str, args: &[&str]) -> f64 {
    let start = Instant::now();
    let status = Command::new(program)
        .args(args)
        .current_dir(folder)
        .stdout(Stdio::null())
        .status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "{program} {args:?} failed"
    );
    start.elapsed().as_secs_f64() * 1e3
}

/// Builds a code object for the patcher to work on. It has `functions` functions, each of which
/// holds `accesses` short loops with one memory load in each loop.
fn build(folder: &Path, name: &str, functions: u64, accesses: u64) {
    let mut source = String::new();
    for index in 0..functions {
        // The loop is global_load_dword, v_add_u32 and s_cbranch_scc0. It is written as machine
        // code, which the assembler handles much faster than mnemonics.
        let body = ".long 0xdc508000, 0x01040001, 0x68020501, 0xbf84fffc";
        writeln!(source, ".type f{index},@function\nf{index}:\n.rept {accesses}\n{body}\n.endr\ns_endpgm\n.size f{index}, .-f{index}").unwrap();
    }
    fs::write(folder.join("in.s"), source).expect("the folder takes files");
    milliseconds(
        folder,
        "llvm-mc-22",
        &[
            "-triple=amdgcn-amd-amdhsa",
            "-mcpu=gfx90a",
            "-filetype=obj",
            "in.s",
            "-o",
            "in.o",
        ],
    );
    milliseconds(folder, "ld.lld-22", &["-shared", "in.o", "-o", name]);
}
