//! Builds and checks the two release packages, a Python wheel and a tarball, which hold the same
//! command.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use aqltap_testbed::{python_env, repository};

use crate::packages::Purpose;
use crate::setup;
use crate::shell::{Execute, command};

/// The oldest C library that the packages run on: that of RHEL 8 and of `manylinux_2_28`.
const GLIBC: (u32, u32) = (2, 28);
const VERSION: &str = env!("CARGO_PKG_VERSION");

const PKG_CONFIG: &str = "\
prefix=${pcfiledir}/../..
includedir=${prefix}/include
libdir=${prefix}/lib
tool_library=${libdir}/libaqltap.so

Name: aqltap
Description: Packet interceptor for AMD ROCm. A tool needs only the header: aqltap loads it.
Cflags: -I${includedir}
";

pub fn run(debug: bool, check: bool) -> Result<()> {
    setup::ensure(Purpose::Package)?;
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let (wheel, tarball) = build(debug, scratch)?;
    println!("{}\n{}", wheel.display(), tarball.display());
    if check {
        setup::ensure(Purpose::PackageCheck)?;
        check_wheel(&wheel, &scratch.join("wheel"))?;
        check_tarball(&tarball, &scratch.join("tarball"))?;
    }
    Ok(())
}

fn build(debug: bool, scratch: &Path) -> Result<(PathBuf, PathBuf)> {
    let dist = repository().join("target/dist");
    let _ = fs::remove_dir_all(&dist);
    let tools = python_env().join("bin");
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([tools.clone()].into_iter().chain(env::split_paths(&path)))?;
    // maturin links with zig, which can target an older glibc than this machine's, both for the
    // command and for the libraries inside it.
    command(tools.join("maturin"))
        .args(["build", "--zig", "--compatibility"])
        .arg(format!("manylinux_{}_{}", GLIBC.0, GLIBC.1))
        .args(["--profile", if debug { "dev" } else { "release" }])
        .args(["--target-dir", "target/wheel", "--out"])
        .arg(&dist)
        .env("PATH", path)
        .execute()?;
    let wheel = fs::read_dir(&dist)?
        .next()
        .context("maturin made no wheel")??
        .path();

    let unzipped = scratch.join("unzipped");
    let mut unzip = command(tools.join("python"));
    unzip
        .args(["-m", "zipfile", "-e"])
        .args([&wheel, &unzipped])
        .execute()?;
    let program = unzipped.join(format!("aqltap-{VERSION}.data/scripts/aqltap"));

    let name = format!("aqltap-{VERSION}-linux-{}", env::consts::ARCH);
    lay_out(&program, &scratch.join(&name), &scratch.join("cache"))?;
    let tarball = dist.join(format!("{name}.tar.gz"));
    command("tar")
        .args([
            "--owner=0",
            "--group=0",
            "--sort=name",
            "--mode=go+rX,go-w",
            "-czf",
        ])
        .arg(&tarball)
        .arg("-C")
        .args([scratch, Path::new(&name)])
        .execute()?;
    Ok((wheel, tarball))
}

/// Lays out the command, the tool library, the headers, the completions and the man pages under
/// `prefix`, as they would be installed under `/usr/local`.
fn lay_out(program: &Path, prefix: &Path, cache: &Path) -> Result<()> {
    let install = |from: &Path, to: &str, mode: &str| {
        command("install")
            .args(["-D", "-m", mode])
            .args([from, &prefix.join(to)])
            .execute()
    };
    let write = |to: &str, bytes: &[u8]| {
        let path = prefix.join(to);
        fs::create_dir_all(path.parent().unwrap_or(prefix))?;
        fs::write(path, bytes)
    };
    install(program, "bin/aqltap", "755")?;
    let program = prefix.join("bin/aqltap");
    let aqltap = |args: &[&str]| {
        command(&program)
            .args(args)
            .current_dir(prefix)
            .env("AQLTAP_CACHE_DIR", cache)
            .capture()
    };
    let library = |args: &[&str]| -> Result<PathBuf> {
        Ok(str::from_utf8(&aqltap(args)?)?.trim_end().into())
    };
    let tool = library(&["lib"])?;
    check_glibc(&program)?;
    // maturin checks the glibc version that the command needs, but does not see the libraries
    // embedded in it, so those are checked here.
    check_glibc(&tool)?;
    for flag in ["--software-gpu", "--hip", "--roctx", "--register"] {
        check_glibc(&library(&["lib", flag])?)?;
    }
    install(&tool, "lib/libaqltap.so", "755")?;
    for (from, to) in [
        ("include/aqltap.h", "include/aqltap.h"),
        ("include/aqltap_functions.h", "include/aqltap_functions.h"),
        ("LICENSE", "share/doc/aqltap/LICENSE"),
        (
            "crates/hsa-sys/LICENSE-NCSA",
            "share/doc/aqltap/LICENSE-NCSA",
        ),
    ] {
        install(Path::new(from), to, "644")?;
    }
    write(
        "lib/pkgconfig/aqltap.pc",
        format!("{PKG_CONFIG}Version: {VERSION}\n").as_bytes(),
    )?;
    for (shell, to) in [
        ("bash", "share/bash-completion/completions/aqltap"),
        ("zsh", "share/zsh/site-functions/_aqltap"),
        ("fish", "share/fish/vendor_completions.d/aqltap.fish"),
    ] {
        write(to, &aqltap(&["completions", shell])?)?;
    }
    aqltap(&["manual", "share/man/man1"]).map(drop)
}

fn check_glibc(file: &Path) -> Result<()> {
    let symbols = String::from_utf8(command("objdump").arg("-T").arg(file).capture()?)?;
    let version = |text: &str| {
        let mut numbers = text.split(|c: char| !c.is_ascii_digit());
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
    };
    let newest: Option<(u32, u32)> = symbols.split("GLIBC_").skip(1).filter_map(version).max();
    ensure!(
        newest.is_some_and(|newest| newest <= GLIBC),
        "{} needs glibc {newest:?}, and may need at most {GLIBC:?}",
        file.display()
    );
    Ok(())
}

/// Runs a shell script in `folder`, with the package as `$1` and the checkout as `$2`.
fn script(folder: &Path, package: &Path, text: &str) -> Result<()> {
    fs::create_dir(folder)?;
    command("timeout")
        .args(["300", "bash", "-euc", text, "check"])
        .args([package, repository()])
        .current_dir(folder)
        .env("XDG_CACHE_HOME", folder.join("cache"))
        .execute()
}

fn check_wheel(wheel: &Path, folder: &Path) -> Result<()> {
    let text = r#"
        python3 -m venv env
        env/bin/pip install --quiet --disable-pip-version-check --no-index "$1"
        hipcc --offload-arch=gfx90a -std=c++17 "$2/tests/programs/streams.hip" -o app
        env/bin/aqltap run --software-gpu -d out -o app -f csv rocpd -- ./app
        test "$(grep -c 'void scale<float, 2>' out/app_kernel_trace.csv)" = 5
        env/bin/aqltap demo
        env/bin/aqltap report aqltap-out --by caller | grep 'solve (demo/heat.rs:'
    "#;
    script(folder, wheel, text).context("the installed wheel does not work")
}

fn check_tarball(tarball: &Path, folder: &Path) -> Result<()> {
    let text = r#"
        tar -xzf "$1" --strip-components=1
        export PKG_CONFIG_PATH=$PWD/lib/pkgconfig
        echo '#include <aqltap.h>' | gcc -Wall -Werror -fsyntax-only $(pkgconf --cflags aqltap) -xc -
        HSA_TOOLS_LIB=$(pkgconf --variable=tool_library aqltap) \
            LD_PRELOAD=$(bin/aqltap lib --software-gpu) bin/aqltap demo-workload
        bin/aqltap report aqltap-out | grep matrix_product
        grep -q 'max\\-size' share/man/man1/aqltap-run.1
        source share/bash-completion/completions/aqltap
        complete -p aqltap
    "#;
    script(folder, tarball, text).context("the unpacked tarball does not work")
}
