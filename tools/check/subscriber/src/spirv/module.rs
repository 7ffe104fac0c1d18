//! The types, constants and functions of a SPIR-V module.

use std::collections::{HashMap, HashSet};

pub type Id = u32;

/// The numbers of instructions, from the SPIR-V specification.
pub mod op {
    pub const EXT_INST_IMPORT: u32 = 11;
    pub const EXT_INST: u32 = 12;
    pub const ENTRY_POINT: u32 = 15;
    pub const TYPE_BOOL: u32 = 20;
    pub const TYPE_INT: u32 = 21;
    pub const TYPE_FLOAT: u32 = 22;
    pub const TYPE_VECTOR: u32 = 23;
    pub const TYPE_ARRAY: u32 = 28;
    pub const TYPE_STRUCT: u32 = 30;
    pub const TYPE_POINTER: u32 = 32;
    pub const TYPE_FORWARD_POINTER: u32 = 39;
    pub const CONSTANT: u32 = 43;
    pub const CONSTANT_NULL: u32 = 46;
    pub const FUNCTION: u32 = 54;
    pub const FUNCTION_PARAMETER: u32 = 55;
    pub const FUNCTION_END: u32 = 56;
    pub const FUNCTION_CALL: u32 = 57;
    pub const VARIABLE: u32 = 59;
    pub const LOAD: u32 = 61;
    pub const STORE: u32 = 62;
    pub const COPY_MEMORY: u32 = 63;
    pub const COPY_MEMORY_SIZED: u32 = 64;
    pub const ACCESS_CHAIN: u32 = 65;
    pub const IN_BOUNDS_ACCESS_CHAIN: u32 = 66;
    pub const PTR_ACCESS_CHAIN: u32 = 67;
    pub const IN_BOUNDS_PTR_ACCESS_CHAIN: u32 = 70;
    pub const DECORATE: u32 = 71;
    pub const VECTOR_EXTRACT_DYNAMIC: u32 = 77;
    pub const VECTOR_INSERT_DYNAMIC: u32 = 78;
    pub const VECTOR_SHUFFLE: u32 = 79;
    pub const COMPOSITE_CONSTRUCT: u32 = 80;
    pub const COMPOSITE_EXTRACT: u32 = 81;
    pub const COMPOSITE_INSERT: u32 = 82;
    pub const COPY_OBJECT: u32 = 83;
    pub const CONVERT_PTR_TO_U: u32 = 117;
    pub const CONVERT_U_TO_PTR: u32 = 120;
    pub const BITCAST: u32 = 124;
    pub const I_ADD: u32 = 128;
    pub const I_SUB: u32 = 130;
    pub const SELECT: u32 = 169;
    pub const BITWISE_AND: u32 = 199;
    pub const ATOMIC_LOAD: u32 = 227;
    pub const ATOMIC_STORE: u32 = 228;
    pub const ATOMIC_XOR: u32 = 242;
    pub const PHI: u32 = 245;
    pub const RETURN_VALUE: u32 = 254;
    pub const GROUP_ASYNC_COPY: u32 = 259;
    /// Extensions have the numbers from here on.
    pub const FIRST_EXTENSION: u32 = 4096;
    pub const TYPE_UNTYPED_POINTER: u32 = 4417;
    pub const FUNCTION_POINTER_CALL: u32 = 5601;
    pub const EXPECT: u32 = 5631;
    pub const PTR_CAST_TO_CROSS_WORKGROUP: u32 = 5934;
    pub const CROSS_WORKGROUP_CAST_TO_PTR: u32 = 5938;
}

pub const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const DECORATION_PACKED: u32 = 10;
const DECORATION_PARAMETER: u32 = 38;
const PARAMETER_BY_VALUE: u32 = 2;
pub const POINTER_BYTES: u64 = 8;

/// An instruction's number and its operands.
pub type Instruction<'a> = (u32, &'a [u32]);

pub struct Type {
    pub size: u64,
    alignment: u64,
    pub shape: Shape,
}

pub enum Shape {
    Scalar,
    Pointer(Id),
    /// An array or a vector of this element.
    Repeated(Id),
    /// The offset and the type of each member.
    Struct(Vec<(u64, Id)>),
}

#[derive(Default)]
pub struct Function<'a> {
    /// The type and the id of each.
    pub parameters: Vec<(Id, Id)>,
    /// Empty if another module defines it.
    pub body: Vec<Instruction<'a>>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub kernels: HashMap<Vec<u8>, Id>,
    pub functions: HashMap<Id, Function<'a>>,
    pub types: HashMap<Id, Type>,
    pub constants: HashMap<Id, i64>,
    /// The parameters that point to a copy of a structure.
    pub by_value: HashSet<Id>,
    /// The import of OpenCL's functions. Other sets hold debug information.
    pub opencl: Option<Id>,
    packed: HashSet<Id>,
}

fn text(words: &[u32]) -> Vec<u8> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0).collect()
}

impl<'a> Module<'a> {
    pub fn parse(words: &'a [u32]) -> Option<Self> {
        let mut rest = words.get(HEADER_WORDS..).filter(|_| words[0] == MAGIC)?;
        let (mut module, mut open) = (Self::default(), None::<(Id, Function)>);
        while let Some(first) = rest.first() {
            let instruction;
            (instruction, rest) = rest.split_at_checked((first >> 16) as usize)?;
            match (first & 0xffff, instruction.get(1..)?, &mut open) {
                (op::TYPE_UNTYPED_POINTER, ..) => return None,
                (op::FUNCTION, &[_, id, ..], _) => open = Some((id, Function::default())),
                (op::FUNCTION_END, ..) => module.functions.extend(open.take()),
                (op::FUNCTION_PARAMETER, &[of, id], Some((_, it))) => it.parameters.push((of, id)),
                (code, operands, Some((_, it))) => it.body.push((code, operands)),
                (code, operands, None) => _ = module.declare(code, operands),
            }
        }
        Some(module)
    }

    /// A type that holds an opaque one has no size, and stays unknown.
    fn declare(&mut self, code: u32, operands: &[u32]) -> Option<()> {
        match (code, operands) {
            (op::ENTRY_POINT, [_, id, name @ ..]) => _ = self.kernels.insert(text(name), *id),
            (op::EXT_INST_IMPORT, [id, name @ ..]) if text(name) == b"OpenCL.std" => {
                self.opencl = Some(*id);
            }
            (op::DECORATE, &[id, DECORATION_PACKED]) => _ = self.packed.insert(id),
            (op::DECORATE, &[id, DECORATION_PARAMETER, PARAMETER_BY_VALUE]) => {
                self.by_value.insert(id);
            }
            (op::CONSTANT_NULL, &[_, id]) => _ = self.constants.insert(id, 0),
            (op::CONSTANT, &[_, id, value]) => _ = self.constants.insert(id, (value as i32).into()),
            (op::CONSTANT, &[_, id, low, high]) => {
                (self.constants).insert(id, (i64::from(high) << 32) | i64::from(low));
            }
            (op::TYPE_BOOL..=op::TYPE_FORWARD_POINTER, [id, operands @ ..]) => {
                let declared = self.lay_out(code, *id, operands)?;
                self.types.insert(*id, declared);
            }
            _ => {}
        }
        Some(())
    }

    fn lay_out(&self, code: u32, id: Id, operands: &[u32]) -> Option<Type> {
        let whole = |size: u64, shape| (size, size, shape);
        let (size, alignment, shape) = match (code, operands) {
            (op::TYPE_BOOL, _) => whole(1, Shape::Scalar),
            (op::TYPE_INT | op::TYPE_FLOAT, &[bits, ..]) => {
                whole(bits.div_ceil(8).into(), Shape::Scalar)
            }
            (op::TYPE_FORWARD_POINTER, _) => whole(POINTER_BYTES, Shape::Scalar),
            (op::TYPE_POINTER, &[_, target]) => whole(POINTER_BYTES, Shape::Pointer(target)),
            (op::TYPE_VECTOR, &[element, count]) => {
                let count = u64::from(count).next_power_of_two();
                let size = self.types.get(&element)?.size.checked_mul(count)?;
                whole(size, Shape::Repeated(element))
            }
            (op::TYPE_ARRAY, &[element, count]) => {
                let count = u64::try_from(*self.constants.get(&count)?).ok()?;
                let one = self.types.get(&element)?;
                let size = one.size.checked_mul(count)?;
                (size, one.alignment, Shape::Repeated(element))
            }
            (op::TYPE_STRUCT, members) => {
                let (mut size, mut alignment, mut laid) = (0_u64, 1, Vec::new());
                for &member in members {
                    let one = self.types.get(&member)?;
                    if !self.packed.contains(&id) {
                        size = size.checked_next_multiple_of(one.alignment)?;
                        alignment = alignment.max(one.alignment);
                    }
                    laid.push((size, member));
                    size = size.checked_add(one.size)?;
                }
                let size = size.checked_next_multiple_of(alignment)?;
                (size, alignment, Shape::Struct(laid))
            }
            _ => return None,
        };
        Some(Type {
            size,
            alignment,
            shape,
        })
    }

    pub fn pointee(&self, pointer: Id) -> Option<Id> {
        match self.types.get(&pointer)?.shape {
            Shape::Pointer(target) => Some(target),
            _ => None,
        }
    }

    pub fn size(&self, of: Id) -> Option<u64> {
        Some(self.types.get(&of)?.size)
    }

    /// How far an access chain moves a pointer to `target`, if all its indices are constant.
    pub fn offset(&self, mut target: Id, element: Option<Id>, indices: &[Id]) -> Option<i64> {
        let steps = |of, index| {
            let size = i64::try_from(self.size(of)?).ok()?;
            size.checked_mul(*self.constants.get(&index)?)
        };
        let mut total = element.map_or(Some(0), |index| steps(target, index))?;
        for &index in indices {
            let step;
            (step, target) = match &self.types.get(&target)?.shape {
                Shape::Repeated(element) => (steps(*element, index)?, *element),
                Shape::Struct(members) => {
                    let index = usize::try_from(*self.constants.get(&index)?).ok()?;
                    let (offset, member) = members.get(index)?;
                    (i64::try_from(*offset).ok()?, *member)
                }
                Shape::Scalar | Shape::Pointer(_) => return None,
            };
            total = total.checked_add(step)?;
        }
        Some(total)
    }
}
