//! Dumps, replaces and patches code objects as they load.

use std::collections::HashSet;
use std::error::Error;
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fs, io, process};

use aqltap_codeobj::{CodeObject, Rules as PatchRules, file_name};

use crate::os::Unpoison;
use crate::{CodeLoad, Interceptor, Setup, options, trace};

/// The reason why a code object cannot be patched or replaced.
type Refusal = Box<dyn Error>;

/// The interceptor behind `--dump-code`, `--replace-code` and `--patch`.
///
/// All accesses to its atomics are relaxed and pair with nothing. They publish no other data, and
/// only number temporary files and decide which warnings are given at exit.
pub(super) struct Patcher {
    /// The folder in which each loaded code object is saved.
    dump: Option<PathBuf>,
    /// The folder that is searched for a file to load in place of each code object.
    replace: Option<PathBuf>,
    /// The patch rules, if any were given. If they could not be parsed, the error is kept, and the
    /// patch of every code object is refused with it.
    rules: Option<aqltap_codeobj::Result<PatchRules>>,
    /// Whether a load fails when its patch or replacement is refused.
    strict: bool,
    /// For each patch rule, whether it has inserted anything into any code object.
    applied: Vec<AtomicBool>,
    /// Whether any code object has been replaced by a file.
    replaced: AtomicBool,
    /// How many code objects the program has begun to load.
    loads: AtomicU64,
    /// The messages that the user has been given. A program loads the same code for each of its
    /// GPUs, which would otherwise repeat every message.
    warned: Mutex<HashSet<String>>,
}

impl Patcher {
    /// The patcher that the environment asks for, or `None` if no code is to be dumped, replaced or
    /// patched.
    pub(super) fn from_environment() -> Option<Self> {
        // The paths are made absolute now, because the program may change its working folder before
        // it loads code.
        let folder =
            |variable| trace::setting(variable).map(|path| path::absolute(&path).unwrap_or(path));
        let (dump, replace) = (folder(options::DUMP_CODE), folder(options::REPLACE_CODE));
        let rules = trace::setting(options::PATCH).map(|line| line.parse::<PatchRules>());
        let applied = rules
            .iter()
            .flatten()
            .flat_map(PatchRules::each)
            .map(|_| AtomicBool::new(false))
            .collect();
        (dump.is_some() || replace.is_some() || rules.is_some()).then(|| Self {
            dump,
            replace,
            rules,
            strict: trace::is_on(options::STRICT),
            applied,
            replaced: AtomicBool::new(false),
            loads: AtomicU64::new(0),
            warned: Mutex::default(),
        })
    }

    fn warn_once(&self, text: String) {
        if self.warned.lock().unpoison().insert(text.clone()) {
            trace::warn(&text);
        }
    }

    /// Saves `bytes` at `path`. They are written under a temporary name and then renamed, because
    /// other processes may be reading or writing the same path. `load` helps to make that name
    /// unique.
    fn save(&self, path: &Path, bytes: &[u8], load: u64) {
        let partial =
            path.with_added_extension(format!("{}-{load}-{}.part", process::id(), crate::now_ns()));
        let written = path.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = written
            .and_then(|()| fs::write(&partial, bytes))
            .and_then(|()| fs::rename(&partial, path))
        {
            let _ = fs::remove_file(&partial);
            let folder = path.parent().unwrap_or(path).display();
            self.warn_once(format!("cannot dump code to {folder}: {error}"));
        }
    }

    /// Has the file at `path` loaded in place of `code`, if there is such a file and it differs.
    fn substitute(&self, path: &Path, code: &mut CodeLoad) -> Result<(), Refusal> {
        let bytes = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Ok(about) if !about.is_file() => return Err("it is not a regular file".into()),
            _ => fs::read(path)?,
        };
        if bytes != code.bytes() {
            check_fit(code.bytes(), &bytes)?;
            self.warn_once(format!("replacing a code object with {}", path.display()));
            self.replaced.store(true, Relaxed);
            // SAFETY: if we can parse the original, `check_fit` has found that the replacement is
            // for the same target and has all its kernels. The user, who supplied the file, answers
            // for the rest.
            unsafe { code.replace(bytes) };
        }
        Ok(())
    }

    /// Applies `rules` to the code object, which messages call `name`. Returns whether they
    /// inserted any instruction.
    fn patch(&self, rules: &PatchRules, name: &str, code: &mut CodeLoad) -> Result<bool, Refusal> {
        let patched = aqltap_codeobj::patch(code.bytes(), rules)?;
        if patched.already_patched {
            self.applied
                .iter()
                .for_each(|applied| applied.store(true, Relaxed));
        }
        patched
            .sites
            .iter()
            .for_each(|site| self.applied[site.rule].store(true, Relaxed));
        patched
            .warnings
            .iter()
            .for_each(|warning| self.warn_once(format!("{name}: {warning}")));
        let (done, found) = (patched.sites.len(), patched.candidates.iter().sum::<u64>());
        if found > 0 {
            let gpu = code.gpu().map_or("all agents", |gpu| gpu.name());
            // The message names the chip's revision, because a hardware fault often affects only
            // some revisions.
            let revision = code
                .asic_revision()
                .map_or(String::new(), |n| format!(" revision {n}"));
            self.warn_once(format!(
                "{name} for {gpu}{revision}: patched {done} of {found} sites"
            ));
        }
        if done > 0 {
            // SAFETY: a patch only inserts waits, nops and traps into the same kernels.
            unsafe { code.replace(patched.bytes.into_owned()) };
        }
        Ok(done > 0)
    }

    /// Tells the user that a change to `code` was refused. Under `--strict`, it also fails the
    /// load.
    fn refuse(&self, code: &mut CodeLoad, what: String) {
        if self.strict {
            self.warn_once(format!("{what}; the load fails, as --strict asks"));
            code.fail();
        } else {
            self.warn_once(format!("{what}; the code is loaded without that change"));
        }
    }
}

/// Checks that `replacement` is well formed, is for the same target as `original`, and has all its
/// kernels. The program would crash otherwise: the runtime trusts the sizes in a code object, and
/// HIP aborts when a kernel is missing.
fn check_fit(original: &[u8], replacement: &[u8]) -> Result<(), Refusal> {
    let (original, replacement) =
        match (CodeObject::parse(original), CodeObject::parse(replacement)) {
            (Ok(original), replacement) => (original, replacement?),
            // The original may be for a processor or a format version that we cannot parse. We then
            // accept a replacement that we can parse or that fails in the same way, and refuse any
            // other.
            (Err(first), Err(second)) if first != second => return Err(second.into()),
            (Err(_), _) => return Ok(()),
        };
    if original.target() != replacement.target() {
        return Err(format!(
            "it is for {}, but the original is for {}",
            replacement.target(),
            original.target()
        )
        .into());
    }
    let present: HashSet<_> = replacement
        .functions()
        .iter()
        .filter(|f| f.is_kernel())
        .map(|f| &f.name)
        .collect();
    match original
        .functions()
        .iter()
        .find(|f| f.is_kernel() && !present.contains(&f.name))
    {
        Some(kernel) => Err(format!("it lacks the kernel {}", kernel.name).into()),
        None => Ok(()),
    }
}

impl Interceptor for Patcher {
    fn on_load(&self, setup: &mut Setup) {
        setup.intercept_code();
    }

    fn on_code_loading(&self, code: &mut CodeLoad) {
        let load = self.loads.fetch_add(1, Relaxed);
        let name = file_name(code.bytes());
        if self.strict {
            code.forbid_fallback();
        }
        // An existing dump is never overwritten, because the user may have edited it for
        // `--replace-code`.
        if let Some(path) = self
            .dump
            .as_ref()
            .map(|folder| folder.join(&name))
            .filter(|path| !path.exists())
        {
            self.save(&path, code.bytes(), load);
        }
        if let Some(path) = self.replace.as_ref().map(|folder| folder.join(&name))
            && let Err(why) = self.substitute(&path, code)
        {
            self.refuse(code, format!("cannot use {}: {why}", path.display()));
        }
        match &self.rules {
            Some(Ok(rules)) => match (self.patch(rules, &name, code), &self.dump) {
                (Ok(true), Some(folder)) => self.save(
                    &folder.join(&name).with_extension("patched.co"),
                    code.bytes(),
                    load,
                ),
                (Ok(_), _) => {}
                (Err(why), _) => self.refuse(code, format!("{name}: {why}")),
            },
            Some(Err(why)) => self.refuse(code, format!("AQLTAP_PATCH: {why}")),
            None => {}
        }
    }

    fn on_exit(&self) {
        if self.loads.load(Relaxed) == 0 {
            return;
        }
        for (rule, applied) in self
            .rules
            .iter()
            .flatten()
            .flat_map(PatchRules::each)
            .zip(&self.applied)
        {
            if !applied.load(Relaxed) {
                trace::warn(&format!(
                    "`{rule}` inserted nothing into the code that this process loaded"
                ));
            }
        }
        if let Some(folder) = self
            .replace
            .as_ref()
            .filter(|_| !self.replaced.load(Relaxed))
        {
            trace::warn(&format!(
                "nothing in {} replaced code that this process loaded",
                folder.display()
            ));
        }
    }
}
