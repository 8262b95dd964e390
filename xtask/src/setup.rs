//! Installs those of the [`PACKAGES`] that a task needs and the machine lacks.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use aqltap_testbed::{PYTHONS, Rocm, clients_env, in_ci, python_env, python_prefix, unpacked};

use crate::packages::{PACKAGES, Purpose, Registry};
use crate::shell::{Execute, command, on_path};

/// Installs whatever `purpose` needs and the machine lacks.
pub fn ensure(purpose: Purpose) -> Result<()> {
    let needed = |wanted: Registry| -> Vec<&str> {
        PACKAGES
            .iter()
            .filter(|(registry, _, purposes)| *registry == wanted && purposes.contains(&purpose))
            .map(|(_, name, _)| *name)
            .collect()
    };
    let mut debian = needed(Registry::Apt);
    // The generator reads Debian's headers and libraries, whatever other ROCm there is.
    if purpose == Purpose::Generate || Rocm::from_amd().is_none() {
        debian.extend(needed(Registry::AptRocm));
    }
    apt(&debian)?;
    (needed(Registry::AptUnpacked).into_iter()).try_for_each(unpack)?;
    conda(&needed(Registry::CondaRocm), &Rocm::conda_prefix())?;
    conda(&needed(Registry::Conda), &tools_prefix())?;
    if purpose == Purpose::Test {
        for (version, package) in PYTHONS {
            conda(&[package], &python_prefix(version))?;
        }
    }
    pip(&needed(Registry::Pip), &python_env())?;
    pip(&needed(Registry::PipClients), &clients_env())
}

/// The conda prefix for developers' tools. It is apart from ROCm's, so that installing a tool
/// cannot change a library that the tests run on.
pub fn tools_prefix() -> PathBuf {
    python_env().with_file_name("tools")
}

/// Says, loudly, when the tests had only one ROCm release to run on.
pub fn warn_of_missing_release() {
    if Rocm::from_conda().is_none() {
        let rule = "!".repeat(78);
        eprintln!(
            "\n{rule}\n\
             WARNING: the tests did NOT run on ROCm 6.3.3, which comes from conda-forge.\n\
             Put micromamba, mamba or conda on the PATH, and run them again.\n\
             {rule}"
        );
    }
}

fn announce(from: &str, packages: &[&str]) {
    eprintln!("xtask: installing from {from}: {}", packages.join(" "));
}

fn apt(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    if !on_path("dpkg-query") {
        eprintln!(
            "xtask: this is not Debian, so install your system's equivalents of: {}",
            packages.join(" ")
        );
        return Ok(());
    }
    let listing = command("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .capture()?;
    let listing = String::from_utf8_lossy(&listing);
    let installed: Vec<_> = listing
        .lines()
        .filter_map(|line| line.strip_prefix("installed "))
        .collect();
    let mut missing = packages.to_vec();
    missing.retain(|name| !installed.contains(name));
    if missing.is_empty() {
        return Ok(());
    }
    announce("Debian", &missing);
    // `apt-get update` fails if any one of its package sources is unreachable. That may not matter,
    // so the install is tried all the same.
    if let Err(error) = apt_get()?.arg("update").execute() {
        eprintln!("xtask: {error}; trying the package lists at hand");
    }
    apt_get()?
        .args(["install", "--yes", "--no-install-recommends"])
        .args(missing)
        .execute()
}

fn unpack(package: &str) -> Result<()> {
    let root = unpacked(package);
    if root.is_dir() {
        return Ok(());
    }
    if !on_path("dpkg-deb") {
        eprintln!("xtask: this is not Debian, so put {package}'s programs on the PATH");
        return Ok(());
    }
    announce(&format!("Debian into {}", root.display()), &[package]);
    let work = root.with_extension(std::process::id().to_string());
    fs::create_dir_all(&work)?;
    let download = || {
        let mut apt = command("apt-get");
        apt.args(["-qq", "download", package]).current_dir(&work);
        apt.execute()
    };
    if download().is_err() {
        // The package lists may be missing or out of date.
        _ = apt_get()?.arg("update").execute();
        download()?;
    }
    let archive = fs::read_dir(&work)?
        .next()
        .context("apt-get wrote no file")??;
    let files = work.join("files");
    let mut extract = command("dpkg-deb");
    extract.arg("--extract").args([&archive.path(), &files]);
    extract.execute()?;
    fs::rename(files, root)?;
    Ok(fs::remove_dir_all(work)?)
}

fn apt_get() -> Result<Command> {
    let is_root = fs::metadata("/proc/self")?.uid() == 0;
    ensure!(
        is_root || on_path("sudo"),
        "there is no sudo here: install those packages as root, then run this again"
    );
    let mut apt = command(if is_root { "env" } else { "sudo" });
    apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    apt.args(["-o", "DPkg::Lock::Timeout=300"]);
    Ok(apt)
}

/// Whether `folder` has an entry whose name starts with `stem`.
fn has_entry(folder: &Path, stem: &str) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with(stem))
}

fn conda(packages: &[&str], prefix: &Path) -> Result<()> {
    let records = prefix.join("conda-meta");
    let mut missing = packages.to_vec();
    // A record is named after the package, its whole version and its build.
    missing.retain(|spec| {
        let start = spec.replace('=', "-");
        !['-', '.']
            .iter()
            .any(|next| has_entry(&records, &format!("{start}{next}")))
    });
    if missing.is_empty() {
        return Ok(());
    }
    let Some(client) = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find(|c| on_path(c))
    else {
        let problem = format!(
            "micromamba, mamba or conda is needed to install {}",
            missing.join(" ")
        );
        ensure!(!in_ci(), "{problem}, and CI must not go without");
        eprintln!("xtask: WARNING: {problem}; going on without");
        return Ok(());
    };
    announce(&format!("conda-forge into {}", prefix.display()), &missing);
    command(client)
        .arg(if records.is_dir() {
            "install"
        } else {
            "create"
        })
        .args([
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
        ])
        .arg("--prefix")
        .arg(prefix)
        .args(missing)
        .execute()
}

fn pip(packages: &[&str], env: &Path) -> Result<()> {
    // The `receipts` folder holds one empty file for each requirement that pip has installed, so
    // that pip need not be started to find out.
    let receipts = env.join("receipts");
    let mut missing = packages.to_vec();
    missing.retain(|requirement| !receipts.join(requirement).exists());
    if missing.is_empty() {
        return Ok(());
    }
    if !env.join("bin/pip").exists() {
        apt(&["python3-venv"])?;
        command("python3").args(["-m", "venv"]).arg(env).execute()?;
    }
    announce(&format!("PyPI into {}", env.display()), &missing);
    command(env.join("bin/pip"))
        .args(["install", "--quiet", "--disable-pip-version-check"])
        .args(&missing)
        .execute()?;
    fs::create_dir_all(&receipts)?;
    for requirement in missing {
        fs::write(receipts.join(requirement), "").context("cannot record an install")?;
    }
    Ok(())
}
