//! Generates the lists of functions, enums and structs that the macros of `aqltap-apis` expand.

use super::parse::Ty;
use super::{Apis, COPYRIGHT, Function, NOTICE};
use crate::GeneratedFile;

/// The pointer parameters that are not const, but that a successful call may leave unwritten, so
/// that they must not be read as outputs. Each is `parameter`, in any function, or
/// `function.parameter`.
#[rustfmt::skip]
const NOT_OUTPUTS: &[&str] = &[
    // The call only reads through these pointers.
    "agents", "args", "attributes", "conds", "data_sizes", "dependencies", "extra", "kernelParams",
    "modules", "optionValues", "options", "params", "resources", "signals", "values",
    "device_arr", "jitOptions", "jitOptionsValues", "libraryOptions", "libraryOptionValues",
    "hipDrvPointerGetAttributes.data", "hipMemRangeGetAttributes.data",
    "hipTexRefSetBorderColor.pBorderColor", "hsa_amd_enable_logging.flags",
    // The call writes through this pointer only if the library has kernels.
    "hipLibraryEnumerateKernels.kernels",
    // The call writes through these pointers only if it fails.
    "failIdx", "hipGraphExecUpdate.hErrorNode_out",
    "hipGraphInstantiate.pErrorNode", "hipGraphInstantiate.pLogBuffer",
    // The call writes through these pointers only while the stream is being captured.
    "dependencies_out", "graph_out", "id_out", "numDependencies_out", "pId",
    // The call writes through this pointer only if the extension is supported.
    "version_minor",
    // The call writes through these pointers only if it knows the memory and was given an
    // allocator.
    "hsa_amd_pointer_info.accessible", "hsa_amd_pointer_info.num_agents_accessible",
    // The call does not write through this pointer if its wait times out.
    "hsa_amd_signal_wait_any.satisfying_value",
];
/// Enums that later HIP releases renumbered. Their values are printed as numbers, since a
/// constant's name could be wrong.
const RENUMBERED: [&str; 2] = ["hipGraphNodeType", "hipJitOption"];
/// Pairs of an HSA enum and AMD's extension of it. A parameter of the first type also takes the
/// constants of the second.
const EXTENDED: [(&str, &str); 2] = [
    ("hsa_agent_info_t", "hsa_amd_agent_info_s"),
    ("hsa_region_info_t", "hsa_amd_region_info_s"),
];
const KEYWORDS: [&str; 5] = ["fn", "in", "mod", "ref", "type"];
const STREAM: &str = "ihipStream_t";

fn is_hsa(name: &str) -> bool {
    name.starts_with("hsa_")
}

fn is_text(ty: &Ty) -> bool {
    matches!(ty, Ty::Pointer { constant: true, to } if **to == Ty::Char)
}

fn rust_type(ty: &Ty) -> String {
    match ty {
        Ty::Void => "()".into(),
        Ty::Bool => "bool".into(),
        Ty::Char => "c_char".into(),
        Ty::Size => "usize".into(),
        Ty::Int { signed, bytes } => format!("{}{}", if *signed { 'i' } else { 'u' }, bytes * 8),
        Ty::Float { bytes } => format!("f{}", bytes * 8),
        Ty::Opaque(name) if !is_hsa(name) => "c_void".into(),
        Ty::Enum(name) | Ty::Struct(name) | Ty::Opaque(name) => name.clone(),
        Ty::Pointer { constant, to } => {
            let to = if **to == Ty::Void {
                "c_void".into()
            } else {
                rust_type(to)
            };
            format!("*{} {to}", if *constant { "const" } else { "mut" })
        }
    }
}

/// The Rust expression for the `aqltap_apis` `Kind` of a type, for a value whose pointers are
/// printed as addresses and not read through.
fn plain_kind(apis: &Apis, ty: &Ty) -> String {
    match ty {
        Ty::Void | Ty::Opaque(_) => "Void".into(),
        Ty::Bool => "Bool".into(),
        Ty::Char => "Int(1)".into(),
        Ty::Size => "Uint(8)".into(),
        Ty::Int {
            signed: true,
            bytes,
        } => format!("Int({bytes})"),
        Ty::Int { bytes, .. } => format!("Uint({bytes})"),
        Ty::Float { bytes } => format!("Float({bytes})"),
        Ty::Enum(name) => format!("Enum(EnumIndex::{name} as u8)"),
        Ty::Struct(name) => match apis.headers.structs[name].as_slice() {
            [(field, Ty::Int { bytes: 8, .. })] if field == "handle" => "Handle".into(),
            _ => format!("Struct(StructIndex::{name} as u8)"),
        },
        Ty::Pointer { to, .. } if **to == Ty::Opaque(STREAM.into()) => "Stream".into(),
        Ty::Pointer { .. } => "Address".into(),
    }
}

fn is_output(function: &str, parameter: &str) -> bool {
    let qualified = format!("{function}.{parameter}");
    !NOT_OUTPUTS.contains(&parameter) && !NOT_OUTPUTS.contains(&qualified.as_str())
}

fn parameter_kind(apis: &Apis, function: &str, name: &str, ty: &Ty) -> String {
    match ty {
        _ if is_text(ty) => "Text".into(),
        Ty::Pointer {
            constant: false,
            to,
        } if is_output(function, name) => match &**to {
            Ty::Void | Ty::Opaque(_) => plain_kind(apis, ty),
            Ty::Char => "TextOut".into(),
            to if is_text(to) => "Out(Text)".into(),
            to => format!("Out({})", plain_kind(apis, to)),
        },
        _ => plain_kind(apis, ty),
    }
}

fn member(name: &str, ty: &Ty, kind: &str) -> String {
    let escape = if KEYWORDS.contains(&name) { "r#" } else { "" };
    format!("{escape}{name}: {} = {kind}", rust_type(ty))
}

fn function_line(apis: &Apis, id: usize, function: &Function) -> String {
    let Function {
        name,
        table,
        slot,
        declaration,
    } = function;
    let parameter = |(name, ty): &(String, Ty)| {
        member(name, ty, &parameter_kind(apis, &function.name, name, ty))
    };
    let parameters: Vec<_> = declaration.parameters.iter().map(parameter).collect();
    let (parameters, result) = (parameters.join(", "), &declaration.result);
    let (ty, kind) = (
        rust_type(result),
        if is_text(result) {
            "Text".into()
        } else {
            plain_kind(apis, result)
        },
    );
    format!("    {id} {table}[{slot}] {name}({parameters}) -> {ty} = {kind};\n")
}

/// The word that tells the macros of `aqltap-apis` where a type is defined: `hsa` if `hsa-sys` has
/// it, and `ours` if the macro must define it.
fn owner(name: &str) -> &'static str {
    if is_hsa(name) { "hsa" } else { "ours" }
}

fn types(apis: &Apis) -> String {
    let (enums, structs) = apis.types();
    let mut text = String::from("enums! {\n");
    for name in enums {
        let more = EXTENDED
            .iter()
            .filter(|pair| pair.0 == name)
            .map(|pair| pair.1);
        let constants = [name]
            .into_iter()
            .chain(more)
            .flat_map(|name| &apis.headers.enums[name]);
        // Some enums have constants that only mark where a group of values begins or ends. Those
        // are left out, since they share their numbers with real constants.
        let is_mark = |constant: &str| constant.ends_with("Begin") || constant.ends_with("End");
        let constants = constants.filter(|c| !RENUMBERED.contains(&name) && !is_mark(&c.0));
        let constants: Vec<_> = constants
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        text += &format!(
            "    {} {name} {{ {} }}\n",
            owner(name),
            constants.join(", ")
        );
    }
    text += "}\n\nstructs! {\n";
    for name in structs {
        if plain_kind(apis, &Ty::Struct(name.into())) != "Handle" {
            let field = |(name, ty): &(String, Ty)| member(name, ty, &plain_kind(apis, ty));
            let fields: Vec<_> = apis.headers.structs[name].iter().map(field).collect();
            text += &format!("    {} {name} {{ {} }}\n", owner(name), fields.join(", "));
        }
    }
    text + "}\n"
}

pub(super) fn file(name: &str, body: &str) -> GeneratedFile {
    let text = format!("// {NOTICE}\n// {COPYRIGHT}\n\n{body}");
    GeneratedFile::new(format!("crates/aqltap-apis/src/generated/{name}.rs"), text)
}

pub(super) fn files(apis: &Apis) -> [GeneratedFile; 2] {
    let entries = apis.functions.iter().enumerate();
    let entries: String = entries
        .map(|(id, function)| function_line(apis, id, function))
        .collect();
    let count = apis.functions.len();
    [
        file(
            "functions",
            &format!("functions! {{\n    {count};\n{entries}}}\n"),
        ),
        file("types", &types(apis)),
    ]
}
