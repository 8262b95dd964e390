//! Reads function declarations and API tables out of headers, with libclang.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clang::diagnostic::Severity;
use clang::{Entity, EntityKind, Index, Type, TypeKind};
use serde::{Deserialize, Serialize};

/// A C type, described only as far as is needed to pass a value of it on and to print it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ty {
    Void,
    Bool,
    Char,
    /// C's `size_t`, which becomes `usize` in Rust.
    Size,
    Int {
        signed: bool,
        bytes: usize,
    },
    Float {
        bytes: usize,
    },
    /// An enum, by its name in [`Headers::enums`].
    Enum(String),
    /// A struct whose fields are known, by its name in [`Headers::structs`].
    Struct(String),
    /// A struct that is only ever pointed to.
    Opaque(String),
    Pointer {
        constant: bool,
        to: Box<Ty>,
    },
}

impl Ty {
    /// Describes how the calling convention passes this type. One wrapper can serve two types that
    /// have the same description.
    pub fn abi(&self) -> String {
        match self {
            Self::Pointer { .. } | Self::Size => "8-byte integer".into(),
            Self::Int { bytes, .. } => format!("{bytes}-byte integer"),
            Self::Enum(_) => "4-byte integer".into(),
            other => format!("{other:?}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub parameters: Vec<(String, Ty)>,
    pub result: Ty,
    /// The function's type with every typedef resolved.
    #[serde(skip)]
    pub signature: String,
}

impl Declaration {
    /// How its arguments and its result are passed.
    pub fn abi(&self) -> Vec<String> {
        let parameters = self.parameters.iter().map(|parameter| &parameter.1);
        parameters.chain([&self.result]).map(Ty::abi).collect()
    }
}

/// What one set of headers declares.
#[derive(Default)]
pub struct Headers {
    pub functions: BTreeMap<String, Declaration>,
    pub enums: BTreeMap<String, Vec<(String, u32)>>,
    /// The structs that are passed or returned by value, with their fields.
    pub structs: BTreeMap<String, Vec<(String, Ty)>>,
    /// For each API table, which is a struct of `…_fn` fields, the names of its functions in order.
    pub tables: BTreeMap<String, Vec<String>>,
}

const PREFIXES: [&str; 4] = ["hsa_", "hip", "__hip", "roctx"];

impl Headers {
    /// Parses `file` as C++, and keeps the functions that a library has to define.
    pub fn parse(index: &Index<'_>, file: &Path, flags: &[String]) -> Result<Self> {
        let mut arguments = ["-xc++", "-std=c++17", "-w"].map(String::from).to_vec();
        arguments.extend_from_slice(flags);
        let unit = index.parser(file).arguments(&arguments).parse();
        let unit = unit.with_context(|| format!("cannot parse {}", file.display()))?;
        for diagnostic in unit.get_diagnostics() {
            ensure!(diagnostic.get_severity() < Severity::Error, "{diagnostic}");
        }
        let mut headers = Self::default();
        headers.visit(unit.get_entity())?;
        Ok(headers)
    }

    fn visit(&mut self, scope: Entity<'_>) -> Result<()> {
        for entity in scope.get_children() {
            let name = entity.get_name().unwrap_or_default();
            let is_api = PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            match entity.get_kind() {
                EntityKind::LinkageSpec | EntityKind::UnexposedDecl => self.visit(entity)?,
                EntityKind::FunctionDecl if is_api && entity.get_definition().is_none() => {
                    let declaration = self.function(entity).with_context(|| name.clone())?;
                    self.functions.entry(name).or_insert(declaration);
                }
                EntityKind::EnumDecl if is_api && entity.is_definition() => {
                    self.enumeration(entity);
                }
                EntityKind::StructDecl if name.ends_with("Table") && entity.is_definition() => {
                    let fields = entity
                        .get_children()
                        .into_iter()
                        .filter_map(|f| f.get_name());
                    let entries = fields.filter_map(|f| Some(f.strip_suffix("_fn")?.to_owned()));
                    self.tables.insert(name, entries.collect());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn function(&mut self, entity: Entity<'_>) -> Result<Declaration> {
        ensure!(!entity.is_variadic(), "it is variadic");
        let mut parameters = Vec::new();
        for (n, parameter) in entity.get_arguments().into_iter().flatten().enumerate() {
            let name = parameter.get_name().unwrap_or_else(|| format!("arg{n}"));
            let ty = parameter.get_type().context("a parameter has no type")?;
            parameters.push((name, self.value(ty)?));
        }
        let result = self.value(entity.get_result_type().context("it has no result type")?)?;
        let ty = entity.get_type().context("it has no type")?;
        let signature = ty.get_canonical_type().get_display_name();
        Ok(Declaration {
            parameters,
            result,
            signature,
        })
    }

    fn enumeration(&mut self, entity: Entity<'_>) -> String {
        let name = entity.get_name().unwrap_or_default();
        let constant = |c: Entity<'_>| Some((c.get_name()?, c.get_enum_constant_value()?.1 as u32));
        let constants = entity.get_children().into_iter().filter_map(constant);
        self.enums.insert(name.clone(), constants.collect());
        name
    }

    fn value(&mut self, spelled: Type<'_>) -> Result<Ty> {
        use TypeKind::*;
        let ty = spelled.get_canonical_type();
        let bytes = ty.get_sizeof().unwrap_or(0);
        let declaration = || ty.get_declaration().context("a type has no declaration");
        Ok(match ty.get_kind() {
            Void | FunctionPrototype => Ty::Void,
            Bool => Ty::Bool,
            CharS => Ty::Char,
            ULong if spelled.get_display_name().ends_with("size_t") => Ty::Size,
            SChar | Short | Int | Long | LongLong => Ty::Int {
                signed: true,
                bytes,
            },
            UChar | UShort | UInt | ULong | ULongLong => Ty::Int {
                signed: false,
                bytes,
            },
            Float | Double => Ty::Float { bytes },
            Enum if bytes == 4 => Ty::Enum(self.enumeration(declaration()?)),
            Record => {
                let name = declaration()?.get_name().context("a struct has no name")?;
                let mut fields = Vec::new();
                for field in ty.get_fields().into_iter().flatten() {
                    let ty = field.get_type().context("a field has no type")?;
                    fields.push((field.get_name().unwrap_or_default(), self.field(ty)?));
                }
                let flat = fields
                    .into_iter()
                    .flat_map(|(name, (ty, count))| match count {
                        None => vec![(name, ty)],
                        Some(count) => (0..count)
                            .map(|n| (format!("{name}{n}"), ty.clone()))
                            .collect(),
                    });
                self.structs.insert(name.clone(), flat.collect());
                Ty::Struct(name)
            }
            Pointer | IncompleteArray | ConstantArray => {
                let inner = spelled.get_pointee_type().or(ty.get_pointee_type());
                let to = inner
                    .or(ty.get_element_type())
                    .context("a pointer points to nothing")?;
                let constant =
                    to.get_canonical_type().is_const_qualified() || ty.get_kind() != Pointer;
                Ty::Pointer {
                    constant,
                    to: Box::new(self.pointee(to)?),
                }
            }
            _ => bail!("the type {} is not supported", ty.get_display_name()),
        })
    }

    /// A struct field's type and, if the field is an array, its length. An array of bytes is
    /// described as one of 64-bit words, if its length allows.
    fn field(&mut self, ty: Type<'_>) -> Result<(Ty, Option<usize>)> {
        let canonical = ty.get_canonical_type();
        match (canonical.get_element_type(), canonical.get_size()) {
            (Some(element), Some(count)) if element.get_sizeof() == Ok(1) && count % 8 == 0 => {
                Ok((
                    Ty::Int {
                        signed: false,
                        bytes: 8,
                    },
                    Some(count / 8),
                ))
            }
            (Some(element), count) => Ok((self.value(element)?, count)),
            _ => Ok((self.value(ty)?, None)),
        }
    }

    /// The type that a pointer points to. Structs behind pointers grow between releases, so all but
    /// HSA's handles and `dim3` are treated as opaque.
    fn pointee(&mut self, ty: Type<'_>) -> Result<Ty> {
        let canonical = ty.get_canonical_type();
        if canonical.get_kind() != TypeKind::Record {
            return self.value(ty);
        }
        let name = canonical
            .get_declaration()
            .and_then(|d| d.get_name())
            .unwrap_or_default();
        let fields = canonical.get_fields().unwrap_or_default();
        let is_handle = fields.len() == 1 && fields[0].get_name().as_deref() == Some("handle");
        if name == "dim3" || is_handle && canonical.get_sizeof() == Ok(8) {
            self.value(ty)
        } else {
            Ok(Ty::Opaque(name))
        }
    }
}
