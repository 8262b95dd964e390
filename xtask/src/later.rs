//! The ROCm releases of Debian's later suites, unpacked into the cache without installing them.
//!
//! Each release comes with all that it depends on, down to its own C library and dynamic loader.
//! apt works in a private state folder, so the machine's packages and lists are not touched.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use aqltap_testbed::Rocm;

use crate::shell::{Execute, cargo, command};

/// For each later ROCm release, the Debian suites that its packages come from, with the preferred
/// suite first.
const RELEASES: [&[&str]; 3] = [&["trixie"], &["sid"], &["experimental", "sid"]];

const RUNTIME_PACKAGE: &str = "libhsa-runtime64-1";
/// The start of the name of Debian's HIP package. The name ends in the library's soname number,
/// which changes with the release.
const HIP_PACKAGE: &str = "libamdhip64-";
/// It also has the link `libamdhip64.so`, which HIP programs are linked against.
const HEADERS_PACKAGE: &str = "libamdhip64-dev";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Runs the end-to-end tests on each later release, and says which of them failed.
pub fn test(filters: &[String]) -> Result<()> {
    let mut failed = Vec::new();
    for suites in RELEASES {
        let suite = suites[0];
        let outcome = ensure(suite, suites, &[]).and_then(|rocm| {
            eprintln!("Testing on ROCm {rocm}, from Debian {suite}");
            cargo("test --locked --package aqltap --test suite --")
                .args(filters)
                .env("AQLTAP_TEST_ROCM", suite)
                .execute()
        });
        if let Err(error) = outcome {
            failed.push(format!("Debian {suite}: {error:#}"));
        }
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    Ok(())
}

/// The newest release, with HIP's headers.
pub fn newest() -> Result<Rocm> {
    let [.., suites] = RELEASES;
    ensure(suites[0], suites, &[])
}

/// The newest release with further packages, in a folder of its own that is called after `name`.
pub fn newest_with(name: &str, packages: &[&str]) -> Result<Rocm> {
    let [.., suites] = RELEASES;
    ensure(name, suites, packages)
}

/// Returns the ROCm release from these Debian suites, after downloading and unpacking it if it is
/// not in the cache under `name`.
fn ensure(name: &str, suites: &[&str], packages: &[&str]) -> Result<Rocm> {
    let suite = suites[0];
    if Rocm::from_suite(name).is_none() {
        let root = Rocm::suite_root(name);
        eprintln!("Unpacking ROCm from Debian {suite} into {}", root.display());
        unpack(suites, packages, &root).context("cannot get its ROCm")?;
    }
    Rocm::from_suite(name).context("its packages hold no ROCm runtime")
}

fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(command.capture()?)?)
}

/// The Debian mirror that this machine uses.
fn mirror() -> Result<String> {
    let query = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
    let mirrors = text(command("apt-get").args(query))?;
    let first = mirrors.lines().next().map(str::to_owned);
    first.context("apt knows no Debian mirror; has `apt-get update` been run?")
}

fn unpack(suites: &[&str], packages: &[&str], root: &Path) -> Result<()> {
    let work = root.with_extension("partial");
    for leftover in [root, &work] {
        if leftover.exists() {
            fs::remove_dir_all(leftover)?;
        }
    }
    let (archives, tree) = (work.join("cache/archives"), work.join("tree"));
    for folder in [&archives, &work.join("state/lists"), &work.join("empty")] {
        fs::create_dir_all(folder.join("partial"))?;
    }
    let mirror = mirror()?;
    let source = |suite| format!("deb [arch=amd64 signed-by={KEYRING}] {mirror} {suite} main\n");
    fs::write(
        work.join("sources.list"),
        suites.iter().map(source).collect::<String>(),
    )?;
    fs::write(work.join("status"), "")?;

    let apt = |program| {
        let mut apt = command(program);
        for (option, path) in [
            ("Dir::State", "state"),
            ("Dir::State::status", "status"),
            ("Dir::Cache", "cache"),
            ("Dir::Etc::SourceList", "sources.list"),
            ("Dir::Etc::SourceParts", "empty"),
            ("Dir::Etc::PreferencesParts", "empty"),
        ] {
            apt.arg("-o")
                .arg(format!("{option}={}", work.join(path).display()));
        }
        // Only the package lists are wanted, not translations or software catalogues.
        apt.args(["-o", "Acquire::Languages=none"]);
        apt.args([
            "-o",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
        ]);
        apt
    };
    apt("apt-get")
        .args(["update", "-qq", "--error-on=any"])
        .execute()?;
    let names = text(apt("apt-cache").args(["pkgnames", HIP_PACKAGE]))?;
    let sonames = names
        .lines()
        .filter_map(|name| name.strip_prefix(HIP_PACKAGE)?.parse().ok());
    let soname: u32 = sonames.max().context("the suite has no HIP")?;
    apt("apt-get")
        .args([
            "install",
            "-qq",
            "--download-only",
            "--no-install-recommends",
        ])
        .args(["--target-release", suites[0], RUNTIME_PACKAGE])
        .arg(format!("{HIP_PACKAGE}{soname}"))
        .args(packages)
        .execute()?;
    // The package of headers is fetched without the compilers that it depends on.
    apt("apt-get")
        .args([
            "download",
            "-qq",
            "--target-release",
            suites[0],
            HEADERS_PACKAGE,
        ])
        .current_dir(&archives)
        .execute()?;

    let mut version = String::new();
    for entry in fs::read_dir(&archives)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "deb") {
            command("dpkg-deb")
                .arg("--extract")
                .arg(&path)
                .arg(&tree)
                .execute()?;
            let field = |name| text(command("dpkg-deb").arg("--field").arg(&path).arg(name));
            if field("Package")?.trim() == RUNTIME_PACKAGE {
                version = field("Version")?;
            }
        }
    }
    ensure!(
        !version.is_empty(),
        "apt did not download {RUNTIME_PACKAGE}"
    );
    fs::write(tree.join("version"), version)?;
    fs::rename(tree, root)?;
    Ok(fs::remove_dir_all(work)?)
}
