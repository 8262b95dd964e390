//! The symbols that the preload libraries export, each with its word in the library's tables.

use super::{Apis, NOTICE, OTHER};
use crate::Output;

/// The tables lie end to end, each a word for its size and then its entries.
fn exports(apis: &Apis, library: &str, tables: &[&str]) -> Output {
    let (mut word, mut sizes, mut rows) = (0, Vec::new(), String::new());
    for &table in tables {
        let entries = &apis.tables[table];
        sizes.push(entries.len() + 1);
        for (slot, symbols) in entries.iter().enumerate() {
            for symbol in symbols {
                rows += &format!("    {symbol} = {},\n", word + 1 + slot);
            }
        }
        word += entries.len() + 1;
    }
    let text = format!(
        "// {NOTICE}\n\naqltap_shim::exports! {{\n    // {}\n    {sizes:?};\n{rows}}}\n",
        tables.join(", ")
    );
    Output::new(format!("crates/aqltap-shim-{library}/src/exports.rs"), text)
}

pub(super) fn files(apis: &Apis) -> [Output; 2] {
    [
        exports(apis, "hip", &["HipCompiler", "HipRuntime", OTHER]),
        exports(apis, "roctx", &["RoctxCore", "RoctxControl", "RoctxName"]),
    ]
}
