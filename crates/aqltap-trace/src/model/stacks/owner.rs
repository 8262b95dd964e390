//! Tells the user's own code from everyone else's, by the names in a frame.
//!
//! Only what the trace holds is used, so every machine gives the same answer.

use std::path::Path;

use super::{Frame, Symbol, file_name};

/// Whose code a frame is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Owner {
    /// The user's own.
    #[default]
    User,
    /// The system's, a language's standard library, or an installed package's.
    Package,
    /// ROCm's, aqltap's, or a launch stub that HIP's compiler made.
    Rocm,
}

/// How the file names of ROCm's libraries begin.
const ROCM_LIBRARIES: &[&str] = &[
    "libMIOpen",
    "libamd_comgr",
    "libamdhip64",
    "libamdocl",
    "libaqltap",
    "libhipblas",
    "libhipfft",
    "libhiprand",
    "libhiprtc",
    "libhipsolver",
    "libhipsparse",
    "libhiptensor",
    "libhsa-",
    "libhsakmt",
    "libmigraphx",
    "librccl",
    "librocalution",
    "librocblas",
    "librocfft",
    "librocprof",
    "librocrand",
    "librocshmem",
    "librocsolver",
    "librocsparse",
    "libroctracer",
    "libroctx",
];
/// Parts of the paths of ROCm's headers, whose functions are compiled into the user's binary.
const ROCM_HEADERS: &[&str] = &[
    "/include/ck/",
    "/include/ck_tile/",
    "/include/hip/",
    "/include/hipcub/",
    "/include/rocprim/",
    "/include/rocrand/",
    "/include/thrust/",
];
/// How the names of those functions begin, for a binary with no debug information.
const ROCM_NAMESPACES: &[&str] = &["ck::", "ck_tile::", "hipcub::", "rocprim::", "thrust::"];

/// How the names of the functions of C++'s and Rust's standard libraries begin.
const STANDARD_NAMESPACES: &[&str] = &["__gnu_cxx::", "alloc::boxed::", "core::ops::", "std::"];
/// How the file names of the runtimes of languages begin, wherever they are installed.
const SYSTEM_LIBRARIES: &[&str] = &[
    "ld-linux",
    "libc++",
    "libc-2",
    "libc.so",
    "libffi",
    "libgcc_s",
    "libgomp",
    "libomp",
    "libpthread",
    "libstdc++",
];
/// How the file names of the launchers that Triton compiles begin, wherever its cache is.
const TRITON_LAUNCHERS: &[&str] = &["__triton_launcher.", "hip_utils."];
/// How the paths of installed libraries, scripts and headers begin. Python gives the modules that
/// are built into it names such as `<frozen runpy>`.
const INSTALLED_UNDER: &[&str] = &[
    "/lib/",
    "/lib64/",
    "/rustc/",
    "/usr/include/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/local/include/",
    "/usr/local/lib/",
    "/usr/local/lib64/",
    "<frozen ",
];
/// Other parts of such paths.
const INSTALLED_WITHIN: &[&str] = &[
    "/.cargo/registry/",
    "/.triton/cache/",
    "/dist-packages/",
    "/include/c++/",
    "/lib/python3.",
    "/lib64/python3.",
    "/site-packages/",
    "/torch_compile_cache/",
    "/torchinductor_",
];

fn begins_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

fn is_installed(path: &str) -> bool {
    begins_with_any(path, INSTALLED_UNDER) || has_any(path, INSTALLED_WITHIN)
}

/// Whether a file is the Python interpreter, as a program or as a library.
pub(super) fn is_python(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_prefix("lib").unwrap_or(&name);
    (name.strip_prefix("python")).is_some_and(|rest| rest.is_empty() || rest.starts_with('3'))
}

/// Whether a function may be the interpreter's, in a program of another name that has the interpreter
/// linked in. Most of its functions are static and have no telling name, but their files are known.
pub(super) fn may_be_pythons(symbol: &Symbol) -> bool {
    const FOLDERS: [&str; 4] = ["Include", "Modules", "Objects", "Python"];
    let mut folders = symbol.file.rsplit('/').skip(1).take(2);
    symbol.file.is_empty() || folders.any(|folder| FOLDERS.contains(&folder))
}

impl Owner {
    /// The owner of `frame`, whose binary is the process's executable if `is_program`.
    pub(super) fn of(frame: &Frame, is_program: bool, python_libraries: Option<&Path>) -> Self {
        let Frame {
            function,
            file,
            binary,
            ..
        } = frame;
        // A method of a Rust type is `<Type>::method` or `<Type as Trait>::method`.
        let function = function.trim_start_matches('<');
        let library = if is_program { "" } else { binary };
        if begins_with_any(file_name(library), ROCM_LIBRARIES)
            || library.starts_with("/opt/rocm")
            || file_name(binary) == "aqltap"
            || function.starts_with("aqltap::")
            || has_any(file, ROCM_HEADERS)
            || (file.is_empty() && begins_with_any(function, ROCM_NAMESPACES))
            || function.contains("__device_stub__")
        {
            return Self::Rocm;
        }
        // pip makes a script in `bin`, with no suffix, for each command of a package.
        let is_command = || {
            let folder = Path::new(file).parent().and_then(Path::file_name);
            binary.is_empty() && folder == Some("bin".as_ref()) && !file_name(file).contains('.')
        };
        if is_installed(library)
            || is_installed(file)
            || begins_with_any(file_name(library), SYSTEM_LIBRARIES)
            || begins_with_any(file_name(library), TRITON_LAUNCHERS)
            || python_libraries.is_some_and(|folder| Path::new(library).starts_with(folder))
            || begins_with_any(function, STANDARD_NAMESPACES)
            || (function == "_start" && is_program)
            || is_command()
        {
            return Self::Package;
        }
        Self::User
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_frame_has_its_owner() {
        use Owner::{Package, Rocm, User};
        const PROGRAM: &str = "/usr/lib/app/server";
        let cases = [
            ("main", "/src/app.cpp", PROGRAM, User),
            ("", "", PROGRAM, User),
            ("_start", "", PROGRAM, Package),
            ("ns::__device_stub__k<4>", "/src/app.cpp", PROGRAM, Rocm),
            ("launch", "/env/include/hip/hip_ext.h", PROGRAM, Rocm),
            ("rocprim::scan<int>", "", PROGRAM, Rocm),
            ("invoke", "/usr/include/c++/12/functional", PROGRAM, Package),
            ("fly", "", "/home/a/librocket.so", User),
            ("gemm", "", "/home/a/librocblas.so.4", Rocm),
            ("", "", "/env/lib/libz.so.1", Package),
            ("", "", "/v/site-packages/torch/libtorch_hip.so", Package),
            ("launchKernel", "", "/tmp/K/hip_utils.abi3.so", Package),
            ("launch", "", "/tmp/K/__triton_launcher.so", Package),
            ("call", "/c/vllm/torch_compile_cache/a/b.py", "", Package),
            ("submit", "/src/queue.rs", "/usr/bin/aqltap", Rocm),
            ("<aqltap::hsa::Queue>::write", "", PROGRAM, Rocm),
            ("<alloc::boxed::Box<F> as Fn>::call", "", PROGRAM, Package),
            ("core::solve", "", PROGRAM, User),
            ("step", "/home/a/train.py", "", User),
            ("step", "/home/a/bin/train.py", "", User),
            ("<module>", "<string>", "", User),
            ("<module>", "/venv/bin/vllm", "", Package),
            ("run", "/env/lib/python3.13/threading.py", "", Package),
            ("_run_code", "<frozen runpy>", "", Package),
        ];
        for (function, file, binary, expected) in cases {
            let frame = Frame {
                function: function.into(),
                file: file.into(),
                binary: binary.into(),
                ..Frame::default()
            };
            let owner = Owner::of(&frame, binary == PROGRAM, Some(Path::new("/env/lib")));
            assert_eq!(owner, expected, "{frame}");
        }
    }

    #[test]
    fn the_interpreter_is_known_by_its_name() {
        let is = |path: &str| is_python(Path::new(path));
        assert!(is("/usr/bin/python3.11") && is("/e/lib/libpython3.14t.so.1.0"));
        assert!(!is("/e/bin/pythonic") && !is("/e/lib/libtorch_python.so"));
    }
}
