//! Generates `aqltap_functions.h`, which gives tools in C each function's id and record of
//! arguments. The header includes no ROCm header, so one build of a tool serves every release.

use super::parse::Ty;
use super::{Apis, COPYRIGHT, NOTICE};
use crate::GeneratedFile;

fn c_type(ty: &Ty) -> String {
    match ty {
        Ty::Void | Ty::Opaque(_) => "void".into(),
        Ty::Bool => "bool".into(),
        Ty::Char => "char".into(),
        Ty::Size => "size_t".into(),
        Ty::Int { signed, bytes } => {
            format!("{}int{}_t", if *signed { "" } else { "u" }, bytes * 8)
        }
        Ty::Float { bytes: 4 } => "float".into(),
        Ty::Float { .. } => "double".into(),
        Ty::Enum(name) => format!("uint32_t /* {name} */"),
        Ty::Struct(name) => format!("struct aqltap_{name}"),
        Ty::Pointer { constant: true, to } => format!("{} const*", c_type(to)),
        Ty::Pointer { to, .. } => format!("{}*", c_type(to)),
    }
}

fn body(members: &[(String, Ty)]) -> String {
    let member = |(name, ty): &(String, Ty)| format!(" {} {name};", c_type(ty));
    format!("{{{} }}", members.iter().map(member).collect::<String>())
}

pub(super) fn header(apis: &Apis) -> GeneratedFile {
    let mut text = format!(
        "/* {NOTICE}\n * {COPYRIGHT}\n *\n \
         * For each function F: its id, AQLTAP_ID_F, and, unless it takes none, its arguments, aqltap_F_args. */\n\
         #ifndef AQLTAP_FUNCTIONS_H\n#define AQLTAP_FUNCTIONS_H\n\n\
         #include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n/* NOLINTBEGIN */\nenum {{\n"
    );
    for (id, function) in apis.functions.iter().enumerate() {
        text += &format!("  AQLTAP_ID_{} = {id},\n", function.name);
    }
    text += "};\n\n";
    let (_enums, structs) = apis.types();
    // C needs a struct to be defined before it is used, so structs that contain another struct are
    // written last.
    let mut structs: Vec<_> = structs
        .into_iter()
        .map(|n| (n, &apis.headers.structs[n]))
        .collect();
    structs.sort_by_key(|(_, fields)| fields.iter().any(|field| matches!(field.1, Ty::Struct(_))));
    for (name, fields) in structs {
        text += &format!("struct aqltap_{name} {};\n", body(fields));
    }
    text += "\n";
    for function in &apis.functions {
        let (name, parameters) = (&function.name, &function.declaration.parameters);
        if !parameters.is_empty() {
            text += &format!("typedef struct {} aqltap_{name}_args;\n", body(parameters));
        }
    }
    GeneratedFile::new(
        "include/aqltap_functions.h",
        text + "/* NOLINTEND */\n\n#endif\n",
    )
}
