//! Finds all the code that some functions can reach, and notices any of it that cannot be read.
//!
//! Only the bytes of functions are decoded, since any others may be data. A patch that left out
//! code which a kernel reaches would look like a success, so that is a refusal.

use std::collections::BTreeMap;

use super::exits::{self, Destination, Exit};
use crate::isa::Instruction;
use crate::{CodeObject, Error, Function, Result};

/// The functions that can run once some chosen ones do.
pub(super) struct Reach {
    /// For each function of the code object, whether it can run.
    pub functions: Vec<bool>,
    /// The first reason why more code than theirs may run.
    pub refusal: Option<Error>,
}

pub(super) fn from(object: &CodeObject, chosen: Vec<bool>) -> Reach {
    let mut walk = Walk {
        object,
        unvisited: (0..chosen.len()).rev().filter(|&i| chosen[i]).collect(),
        reached: chosen,
        landings: BTreeMap::new(),
        met_unknown_jump: false,
    };
    let mut refusal = None;
    while let Some(index) = walk.unvisited.pop() {
        refusal = refusal.or(walk.visit(index).err());
    }
    Reach {
        refusal: refusal.or_else(|| walk.check_landings().err()),
        functions: walk.reached,
    }
}

/// A jump from the address `from` in `function` to the address `to`.
struct Jump<'a> {
    function: &'a Function,
    from: u64,
    to: u64,
}

impl Jump<'_> {
    /// Checks that the jump lands on one of `instructions`.
    fn check(&self, instructions: &[Instruction]) -> Result<()> {
        match instructions.binary_search_by_key(&self.to, |i| i.address) {
            Ok(_) => Ok(()),
            Err(_) => Err(self.function.refuse(
                self.from,
                format!("it branches to {:#x}, where no instruction starts", self.to),
            )),
        }
    }
}

struct Walk<'a> {
    object: &'a CodeObject<'a>,
    reached: Vec<bool>,
    unvisited: Vec<usize>,
    /// For each function, the jumps into its middle from other functions.
    landings: BTreeMap<usize, Vec<Jump<'a>>>,
    met_unknown_jump: bool,
}

impl<'a> Walk<'a> {
    fn add(&mut self, index: usize) {
        if !std::mem::replace(&mut self.reached[index], true) {
            self.unvisited.push(index);
        }
    }

    fn visit(&mut self, index: usize) -> Result<()> {
        let function = &self.object.functions()[index];
        let instructions = self.object.instructions(function)?;
        let mut outcome = Ok(());
        for exit in exits::find(self.object, function, &instructions) {
            outcome = outcome.and(self.follow(function, &instructions, exit));
        }
        outcome
    }

    fn follow(
        &mut self,
        function: &'a Function,
        instructions: &[Instruction],
        Exit { from, to }: Exit,
    ) -> Result<()> {
        let object = self.object;
        match to {
            Destination::Pointer(to) => {
                if let Some(index) = object.function_at(to) {
                    self.add(index);
                }
                Ok(())
            }
            Destination::Jump(to) if function.range().contains(&to) => {
                Jump { function, from, to }.check(instructions)
            }
            // A compiler puts a block that never runs at the very end, and leaves it empty.
            Destination::Jump(to) if to == function.range().end => self.run_on(function, from),
            Destination::Jump(to) => {
                let index = object
                    .function_at(to)
                    .ok_or_else(|| function.refuse(from, outside("it branches to", to)))?;
                self.add(index);
                if to != object.functions()[index].address {
                    let jump = Jump { function, from, to };
                    self.landings.entry(index).or_default().push(jump);
                }
                Ok(())
            }
            Destination::RunsOn => self.run_on(function, from),
            Destination::Unknown if std::mem::replace(&mut self.met_unknown_jump, true) => Ok(()),
            Destination::Unknown => {
                for (index, callee) in object.functions().iter().enumerate() {
                    if !callee.is_kernel() {
                        self.add(index);
                    }
                }
                match object.first_unnamed_code() {
                    Some(code) => Err(function.refuse(
                        from,
                        outside("it jumps through registers, perhaps to", code),
                    )),
                    None => Ok(()),
                }
            }
        }
    }

    /// Follows execution past the end of `function`.
    fn run_on(&mut self, function: &Function, from: u64) -> Result<()> {
        let Some(next) = self.object.code_after(function) else {
            return Ok(());
        };
        let index = (self.object.function_at(next))
            .ok_or_else(|| function.refuse(from, outside("it runs on to", next)))?;
        self.add(index);
        Ok(())
    }

    fn check_landings(&self) -> Result<()> {
        for (&index, jumps) in &self.landings {
            let instructions = self.object.instructions(&self.object.functions()[index])?;
            jumps
                .iter()
                .try_for_each(|jump| jump.check(&instructions))?;
        }
        Ok(())
    }
}

fn outside(how: &str, address: u64) -> String {
    format!("{how} {address:#x}, which no function symbol covers, so that code would go unpatched")
}
