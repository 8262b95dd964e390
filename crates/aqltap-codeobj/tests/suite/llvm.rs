//! Builds fixtures with LLVM 22.

use std::collections::HashMap;
use std::process::{Command, Output};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use aqltap_codeobj::files::Container;

pub const COMPUTE: &str = include_str!("../fixtures/compute.hip");
pub const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";
/// One target for each way of encoding instructions that compilers use.
pub const TARGETS: [&str; 6] = [
    "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
];

/// Runs a command line in a temporary folder that holds `input` as the file `in`. Returns the
/// command's output, and the contents of the file `out` that it wrote.
pub fn try_tool(command: &str, input: &[u8]) -> (Output, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), input).unwrap();
    let output = Command::new("timeout")
        .arg("120")
        .args(command.split_whitespace())
        .current_dir(&folder)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .output()
        .unwrap();
    assert_ne!(
        output.status.code(),
        Some(127),
        "`{command}` is missing; `cargo xtask test` installs it"
    );
    (
        output,
        std::fs::read(folder.path().join("out")).unwrap_or_default(),
    )
}

fn tool(command: &str, input: &[u8]) -> (Output, Vec<u8>) {
    let result = try_tool(command, input);
    assert!(
        result.0.status.success(),
        "{command}: {}",
        String::from_utf8_lossy(&result.0.stderr)
    );
    result
}

/// Runs an LLVM tool on `input`, and returns the file that the tool writes.
pub fn product(command: &str, input: &[u8]) -> Vec<u8> {
    tool(command, input).1
}

/// Runs an LLVM tool on `input`, and returns what the tool prints. A warning from the tool fails
/// the test.
pub fn printed(command: &str, input: &[u8]) -> String {
    let output = tool(command, input).0;
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{command}");
    String::from_utf8(output.stdout).unwrap()
}

/// Compiles the fixture `compute.hip` with clang. The result is cached for each set of flags.
pub fn clang(flags: &str) -> Vec<u8> {
    type Built = Arc<OnceLock<Vec<u8>>>;
    static BUILT: LazyLock<Mutex<HashMap<String, Built>>> = LazyLock::new(Mutex::default);
    let cell = BUILT
        .lock()
        .unwrap()
        .entry(flags.to_owned())
        .or_default()
        .clone();
    let command = format!(
        "clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -O2 -Wall -Wextra -Werror {flags} in -o out"
    );
    cell.get_or_init(|| product(&command, COMPUTE.as_bytes()))
        .clone()
}

/// Compiles the fixture `compute.hip` to a bare code object. `target` may be followed by further
/// compiler flags.
pub fn compute(target: &str) -> Vec<u8> {
    clang(&format!("--no-gpu-bundle-output --offload-arch={target}"))
}

/// Assembles a code object with one kernel, named `k`, whose instructions are `body`.
pub fn kernel(target: &str, body: &str) -> Vec<u8> {
    link(target, &kernel_source(target, body, ""), "")
}

/// The assembly source of a kernel named `k` whose instructions are `body`, with further
/// `directives` in its descriptor.
pub fn kernel_source(target: &str, body: &str, directives: &str) -> String {
    let accumulators = if ["gfx90a", "gfx942", "gfx950"].contains(&target) {
        ".amdhsa_accum_offset 64"
    } else {
        ""
    };
    format!(
        ".text\n.globl k\n.protected k\n.p2align 8\n.type k,@function\nk:\n{body}\n.Lend:\n.size k, .Lend-k\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n\
         {accumulators}\n{directives}\n.end_amdhsa_kernel\n"
    )
}

pub fn assemble(target: &str, source: &str) -> Vec<u8> {
    product(
        &format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj in -o out"),
        source.as_bytes(),
    )
}

pub fn link(target: &str, source: &str, flags: &str) -> Vec<u8> {
    product(
        &format!("ld.lld-22 -shared {flags} in -o out"),
        &assemble(target, source),
    )
}

/// The code objects that a file carries.
pub fn unpack(file: &[u8]) -> aqltap_codeobj::Result<Vec<Vec<u8>>> {
    let mut objects = Vec::new();
    Container::parse(file)?.for_each(|object| {
        objects.push(object.to_vec());
        Ok(())
    })?;
    Ok(objects)
}

pub fn rocrand() -> Vec<u8> {
    std::fs::read(ROCRAND).expect("Debian's librocrand1 is missing; `cargo xtask test` installs it")
}
