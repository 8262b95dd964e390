//! Runs a test on every set-up, which is a ROCm release together with one of the two back ends.
//!
//! Some set-ups cannot pass some tests, through no fault of aqltap's. The macros here declare such
//! a test twice. `NAME::supported` runs it on the set-ups that can pass it. `NAME::unsupported`
//! would run it on the others, and is ignored, so that the test report lists it with the reason.

use aqltap_testbed::{Backend, Outcome, Rocm, Run};

/// Calls `test` for each release with each back end.
pub fn each_setup(test: impl FnMut(&Rocm, Backend)) {
    each_setup_where(|_, _| true, test);
}

/// Runs a program on each release with each back end. It must succeed, and `check` gets the outcome.
pub fn run_on_each_setup(run: Run, check: impl Fn(Outcome)) {
    each_setup(|rocm, backend| check(run.clone().on(rocm).backend(backend).success()));
}

/// Calls `test` for each set-up that `wanted` accepts, and fails if there is none.
pub fn each_setup_where(
    wanted: impl Fn(&Rocm, Backend) -> bool,
    mut test: impl FnMut(&Rocm, Backend),
) {
    for rocm in releases_where(|rocm| {
        Backend::ALL
            .into_iter()
            .any(|backend| wanted(rocm, backend))
    }) {
        for backend in Backend::ALL {
            if wanted(rocm, backend) {
                println!("on ROCm {rocm}, with {backend:?}");
                test(rocm, backend);
            }
        }
    }
}

/// Calls `test` for each release that `wanted` accepts, and fails if there is none.
pub fn each_release_where(wanted: impl Fn(&Rocm) -> bool, test: impl Fn(&Rocm)) {
    for rocm in releases_where(wanted) {
        println!("on ROCm {rocm}");
        test(rocm);
    }
}

/// The releases under test that `wanted` accepts. If `AQLTAP_TEST_ROCM` has selected only releases
/// that it refuses, the installed releases are tried instead. If it refuses those too, this
/// panics, so that a test never passes without having run.
fn releases_where(wanted: impl Fn(&Rocm) -> bool) -> Vec<&'static Rocm> {
    [Rocm::all(), Rocm::installed()]
        .into_iter()
        .map(|releases| Vec::from_iter(releases.iter().filter(|rocm| wanted(rocm))))
        .find(|releases| !releases.is_empty())
        .expect("this test needs a ROCm release that is not installed")
}

/// Whether filling a queue's ring ends the program in this set-up, whatever the tool does. ROCr's
/// own intercept queue has that fault in ROCm 5 and 7.2.
pub fn aborts_on_a_full_ring(rocm: &Rocm, backend: Backend) -> bool {
    matches!(rocm.version, [5, ..] | [7, 2, _]) && backend == Backend::Runtime
}

/// Declares the tests for `fn NAME(&Rocm, Backend)`. The set-ups for which the `unless` function
/// returns true are ignored, and the report gives `because` as the reason.
macro_rules! test_setups {
    ($test:ident, unless: $unsupported:expr, because: $reason:literal $(,)?) => {
        mod $test {
            use aqltap_testbed::{Backend, Rocm};

            const UNSUPPORTED: fn(&Rocm, Backend) -> bool = $unsupported;

            #[test]
            fn supported() {
                let wanted = |rocm: &Rocm, backend| !UNSUPPORTED(rocm, backend);
                $crate::support::each_setup_where(wanted, super::$test);
            }

            #[test]
            #[ignore = $reason]
            fn unsupported() {
                $crate::support::each_setup_where(UNSUPPORTED, super::$test);
            }
        }
    };
}

/// Declares the tests for `fn NAME(&Rocm)`. The releases for which the `unless` function returns
/// true are ignored, and the report gives `because` as the reason.
macro_rules! test_releases {
    ($test:ident, unless: $unsupported:expr, because: $reason:literal $(,)?) => {
        mod $test {
            const UNSUPPORTED: fn(&aqltap_testbed::Rocm) -> bool = $unsupported;

            #[test]
            fn supported() {
                $crate::support::each_release_where(|rocm| !UNSUPPORTED(rocm), super::$test);
            }

            #[test]
            #[ignore = $reason]
            fn unsupported() {
                $crate::support::each_release_where(UNSUPPORTED, super::$test);
            }
        }
    };
}

/// Declares the tests for `fn NAME(&Rocm, Backend)`, whose program fills a queue's ring. The
/// set-ups in which a full ring ends the program are ignored.
macro_rules! test_with_a_full_ring {
    ($test:ident) => {
        $crate::support::test_setups!(
            $test,
            unless: $crate::support::aborts_on_a_full_ring,
            because: "ROCr's intercept queue aborts when its ring fills, in ROCm 5 and 7.2",
        );
    };
}

pub(crate) use {test_releases, test_setups, test_with_a_full_ring};
