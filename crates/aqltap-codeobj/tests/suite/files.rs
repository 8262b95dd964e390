//! Tests the reading of offload bundles, host libraries and kernel metadata.

use aqltap_codeobj::files::{self, Container, Format};
use aqltap_codeobj::{CodeObject, Error, file_name};

use crate::llvm::{self, clang, unpack};
use crate::patched;

pub const TWO_TARGETS: &str = "--offload-arch=gfx90a:xnack- --offload-arch=gfx1100";

pub fn zstd_bundle() -> Vec<u8> {
    clang(&format!("{TWO_TARGETS} --offload-compress"))
}

/// A compressed bundle of any version around `data`, which claims to expand to `size` bytes.
pub fn wrap(version: u16, method: u16, size: u64, data: &[u8]) -> Vec<u8> {
    let (width, header) = [(4, 20), (4, 24), (8, 32)][usize::from(version) - 1];
    let total = (header + data.len() as u64).to_le_bytes();
    let total = if version == 1 { &[] } else { &total[..width] };
    [
        b"CCOB",
        &version.to_le_bytes()[..],
        &method.to_le_bytes(),
        total,
        &size.to_le_bytes()[..width],
        &[0; 8],
        data,
    ]
    .concat()
}

pub fn zlib(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut encoder, plain).unwrap();
    encoder.finish().unwrap()
}

fn targets(file: &[u8]) -> Vec<String> {
    unpack(file)
        .unwrap()
        .iter()
        .map(|object| CodeObject::parse(object).unwrap().target_id())
        .collect()
}

fn unbundled(bundle: &[u8]) -> Vec<u8> {
    llvm::product(
        "clang-offload-bundler-22 --unbundle --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx1100 --input=in --output=out",
        bundle,
    )
}

#[test]
fn plain_and_compressed_bundles_give_what_clang_unbundles() {
    assert!(zstd_bundle().starts_with(b"CCOB"));
    for bundle in [clang(TWO_TARGETS), zstd_bundle()] {
        assert_eq!(Container::parse(&bundle).unwrap().format(), Format::Bundle);
        assert_eq!(targets(&bundle), ["gfx1100", "gfx90a:xnack-"]);
        assert_eq!(unpack(&bundle).unwrap()[0], unbundled(&bundle));
    }
}

#[test]
fn bundles_of_every_version_and_method_can_follow_each_other() {
    let (plain, zstd) = (clang(TWO_TARGETS), zstd_bundle());
    let zstd_size = crate::listing::field(&zstd, 16, 8);
    let mut section = Vec::new();
    for version in 1..=3 {
        section.extend(wrap(version, 0, plain.len() as u64, &zlib(&plain)));
        section.extend(wrap(version, 1, zstd_size, &zstd[32..]));
        section.extend(&plain);
        section.extend([0; 100]);
    }
    assert_eq!(targets(&section), ["gfx1100", "gfx90a:xnack-"].repeat(9));
}

#[test]
fn clang_reads_a_rewritten_bundle() {
    let input = zstd_bundle();
    let bundle = Container::parse(&input)
        .unwrap()
        .bundles()
        .next()
        .unwrap()
        .unwrap();
    let output = bundle
        .rewrite(|object| Ok::<_, Error>(patched(object, "--trap")))
        .unwrap();
    assert_eq!(unbundled(&output), patched(&unbundled(&input), "--trap"));
}

#[test]
fn a_host_library_lists_its_targets_and_kernels() {
    let library = llvm::rocrand();
    assert_eq!(
        Container::parse(&library).unwrap().format(),
        Format::HostFile
    );
    let expected = [
        "gfx1030",
        "gfx803",
        "gfx900:xnack-",
        "gfx906:xnack-",
        "gfx908:xnack-",
        "gfx90a:xnack+",
        "gfx90a:xnack-",
    ];
    assert_eq!(targets(&library), expected);
    let error = unpack(&std::fs::read("/bin/sh").unwrap()).unwrap_err();
    assert!(error.to_string().contains("no .hip_fatbin"), "{error}");
}

#[test]
fn kernel_resources_equal_those_that_llvm_readelf_prints() {
    for file in [
        unpack(&llvm::rocrand()).unwrap().pop().unwrap(),
        llvm::compute("gfx1201"),
    ] {
        let kernels = files::kernels(&CodeObject::parse(&file).unwrap()).unwrap();
        let notes = llvm::printed("llvm-readelf-22 --notes in", &file);
        let column = |key: &str| {
            notes
                .lines()
                .filter_map(|row| row.trim_start_matches([' ', '-']).strip_prefix(key))
                .map(|value| value.trim().to_owned())
                .collect::<Vec<_>>()
        };
        assert!(kernels.len() >= 3);
        assert_eq!(
            kernels
                .iter()
                .map(|kernel| kernel.name.clone() + ".kd")
                .collect::<Vec<_>>(),
            column(".symbol:")
        );
        let agrees = |key, value: fn(&files::Kernel) -> u64| {
            let ours = kernels.iter().map(|kernel| value(kernel).to_string());
            assert_eq!(Vec::from_iter(ours), column(key), "{key}");
        };
        agrees(".sgpr_count:", |k| k.sgprs);
        agrees(".vgpr_count:", |k| k.vgprs);
        agrees(".group_segment_fixed_size:", |k| k.lds_bytes);
        agrees(".private_segment_fixed_size:", |k| k.scratch_bytes);
        agrees(".kernarg_segment_size:", |k| k.kernarg_bytes);
        agrees(".wavefront_size:", |k| k.wavefront_size);
    }
}

#[test]
fn a_file_name_is_the_start_of_the_sha256_whatever_padding_follows() {
    let file = llvm::compute("gfx90a");
    let expected = format!("{}.co", &llvm::printed("sha256sum in", &file)[..16]);
    assert_eq!(file_name(&file), expected);
    assert_eq!(file_name(&[file, vec![0; 99]].concat()), expected);
}
