//! Generates the lists of symbols that the HIP and roctx preload libraries export, each with the
//! index of the table word that it jumps through.

use super::{Apis, NOTICE, OTHER};
use crate::GeneratedFile;

/// Generates one preload library's list of exports. The library's dispatch tables lie end to end in
/// one array of words, each as a word for its size and then its entries.
fn exports(apis: &Apis, library: &str, tables: &[&str]) -> GeneratedFile {
    let (mut word, mut sizes, mut lines) = (0, Vec::new(), String::new());
    for &table in tables {
        let entries = &apis.tables[table];
        sizes.push(entries.len() + 1);
        for (slot, symbols) in entries.iter().enumerate() {
            for symbol in symbols {
                lines += &format!("    {symbol} = {},\n", word + 1 + slot);
            }
        }
        word += entries.len() + 1;
    }
    let text = format!(
        "// {NOTICE}\n\naqltap_shim::exports! {{\n    // {}\n    {sizes:?};\n{lines}}}\n",
        tables.join(", ")
    );
    GeneratedFile::new(format!("crates/aqltap-shim-{library}/src/exports.rs"), text)
}

pub(super) fn files(apis: &Apis) -> [GeneratedFile; 2] {
    [
        exports(apis, "hip", &["HipCompiler", "HipRuntime", OTHER]),
        exports(apis, "roctx", &["RoctxCore", "RoctxControl", "RoctxName"]),
    ]
}
