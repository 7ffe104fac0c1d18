//! Traces the words of a kernel's arguments through its code, to the loads and stores that use them.
//!
//! This is a points-to analysis that ignores the order of instructions and merges the callers of a
//! function. It goes through local variables, because unoptimised code keeps everything there.

use std::collections::{BTreeSet, HashMap};

use super::module::{Id, Instruction, Module, POINTER_BYTES, Shape, op};
use super::{Followed, Follows};

/// The analysis gives up after this many steps, which take about a second.
const BUDGET: usize = 5_000_000;
/// A pointer that has had this many offsets in one variable, as in a loop, may have any.
const MOST_OFFSETS: usize = 8;
/// No device takes arguments as large as this.
const LARGEST_ARGUMENT: u64 = 1 << 16;

/// A place in a variable. Without an offset it is anywhere in it.
type Place = (Id, Option<i64>);

/// What an id or a word of memory may hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    /// An argument's number, an offset in it, and what following this value would show.
    Word(u32, u32, Follows),
    PointerTo(Place),
}

impl Value {
    /// The value as one of several that cannot be told apart.
    fn blurred(self) -> Self {
        match self {
            Self::Word(argument, offset, _) => Self::Word(argument, offset, Follows::Perhaps),
            pointer => pointer,
        }
    }

    fn moved(self, by: Option<i64>) -> Self {
        match self {
            Self::PointerTo((variable, at)) => {
                Self::PointerTo((variable, at.zip(by).and_then(|(at, by)| at.checked_add(by))))
            }
            word => word,
        }
    }
}

struct Flow<'a> {
    module: &'a Module<'a>,
    /// The functions that the kernel reaches.
    reached: Vec<Id>,
    /// What each id may hold. A function's id holds what it returns.
    values: HashMap<Id, BTreeSet<Value>>,
    types: HashMap<Id, Id>,
    /// What each variable may hold, and where.
    memory: HashMap<Id, BTreeSet<(Option<i64>, Value)>>,
    followed: Followed,
    changed: bool,
    steps: usize,
}

pub fn followed(module: &Module<'_>, kernel: &str) -> Option<Followed> {
    let entry = *module.kernels.get(kernel.as_bytes())?;
    let mut flow = Flow {
        module,
        reached: vec![entry],
        values: HashMap::new(),
        types: HashMap::new(),
        memory: HashMap::new(),
        followed: Followed::default(),
        changed: true,
        steps: 0,
    };
    for (argument, &(of, id)) in (0..).zip(&module.functions.get(&entry)?.parameters) {
        flow.take_argument(argument, of, id)?;
    }
    while std::mem::take(&mut flow.changed) {
        let mut next = 0;
        while let Some(&function) = flow.reached.get(next) {
            for &instruction in &module.functions.get(&function)?.body {
                flow.steps += 1;
                flow.step(function, instruction);
            }
            if flow.steps > BUDGET {
                return None;
            }
            next += 1;
        }
    }
    Some(flow.followed)
}

impl Flow<'_> {
    fn take_argument(&mut self, argument: u32, of: Id, id: Id) -> Option<()> {
        let words = |size: u64| {
            let offsets = (0..size.min(LARGEST_ARGUMENT) as u32).step_by(POINTER_BYTES as usize);
            offsets.map(move |offset| (offset, Value::Word(argument, offset, Follows::Yes)))
        };
        if self.module.by_value.contains(&id) {
            let words = words(self.module.size(self.module.pointee(of)?)?);
            let words = words.map(|(offset, word)| (Some(offset.into()), word));
            self.memory.insert(id, words.collect());
            self.define(of, id, [Value::PointerTo((id, Some(0)))]);
        } else {
            let size = self.module.size(of).unwrap_or(0);
            let is_one = size == POINTER_BYTES;
            let words = words(size).map(|(_, it)| if is_one { it } else { it.blurred() });
            self.define(of, id, words);
        }
        Some(())
    }

    fn step(&mut self, function: Id, (code, operands): Instruction<'_>) {
        match (code, operands) {
            (op::VARIABLE, &[of, id, ..]) => self.define(of, id, [Value::PointerTo((id, Some(0)))]),
            (op::LOAD, &[of, id, pointer, ..]) => {
                let size = self.module.size(of);
                let read = self.read(pointer, size).into_iter();
                let is_one = size == Some(POINTER_BYTES);
                let values = read.map(|(_, it)| if is_one { it } else { it.blurred() });
                self.define(of, id, values);
            }
            (op::STORE, &[pointer, value, ..]) => {
                // Where in a structure or a vector each value lies is not kept.
                let is_one = self.size_of(value) == Some(POINTER_BYTES);
                let values = self.values(&[value]).into_iter();
                let values: Vec<_> = values.map(|it| (is_one.then_some(0), it)).collect();
                self.write(pointer, &values);
            }
            (op::COPY_MEMORY, &[target, source, ..]) => {
                let size = self.pointee_of(source).and_then(|it| self.module.size(it));
                let values = self.read(source, size);
                self.write(target, &values);
            }
            (op::COPY_MEMORY_SIZED, &[target, source, size, ..]) => {
                let size = self.module.constants.get(&size).map(|&size| size as u64);
                let values = self.read(source, size);
                self.write(target, &values);
            }
            (op::ACCESS_CHAIN | op::IN_BOUNDS_ACCESS_CHAIN, &[of, id, base, ref indices @ ..]) => {
                self.chain(of, id, base, None, indices);
            }
            (
                op::PTR_ACCESS_CHAIN | op::IN_BOUNDS_PTR_ACCESS_CHAIN,
                &[of, id, base, element, ref indices @ ..],
            ) => self.chain(of, id, base, Some(element), indices),
            (
                op::COPY_OBJECT
                | op::CONVERT_PTR_TO_U
                | op::CONVERT_U_TO_PTR..=op::BITCAST
                | op::PTR_CAST_TO_CROSS_WORKGROUP
                | op::CROSS_WORKGROUP_CAST_TO_PTR
                | op::EXPECT
                | op::COMPOSITE_EXTRACT
                | op::VECTOR_EXTRACT_DYNAMIC,
                &[of, id, source, ..],
            ) => self.merge(of, id, &[source], |it| it),
            (op::SELECT, &[of, id, _, a, b]) => self.merge(of, id, &[a, b], |it| it),
            (op::PHI, &[of, id, ref pairs @ ..]) => self.merge(of, id, pairs, |it| it),
            (op::I_SUB | op::BITWISE_AND, &[of, id, a, _]) => {
                self.merge(of, id, &[a], |it| it.moved(None));
            }
            // Either term may be the address.
            (op::I_ADD, &[of, id, a, b]) => {
                self.merge(of, id, &[a, b], |it| it.moved(None).blurred());
            }
            (op::COMPOSITE_CONSTRUCT, &[of, id, ref parts @ ..]) => {
                self.merge(of, id, parts, Value::blurred);
            }
            (
                op::COMPOSITE_INSERT | op::VECTOR_INSERT_DYNAMIC | op::VECTOR_SHUFFLE,
                &[of, id, a, b, ..],
            ) => self.merge(of, id, &[a, b], Value::blurred),
            (op::FUNCTION_CALL, &[of, id, callee, ref arguments @ ..]) => {
                self.call(callee, arguments);
                self.merge(of, id, &[callee], |it| it);
            }
            (op::RETURN_VALUE, &[value]) => self.merge(0, function, &[value], |it| it),
            (op::ATOMIC_STORE, &[pointer, ..])
            | (op::ATOMIC_LOAD..=op::ATOMIC_XOR, &[_, _, pointer, ..]) => {
                self.follow(pointer);
            }
            (op::EXT_INST, &[_, _, set, _, ref arguments @ ..])
                if self.module.opencl == Some(set) =>
            {
                self.follow_pointers(arguments);
            }
            (op::FUNCTION_POINTER_CALL, [_, _, arguments @ ..]) => self.escape(arguments),
            (op::GROUP_ASYNC_COPY | op::FIRST_EXTENSION.., _) => self.follow_pointers(operands),
            _ => {}
        }
    }

    fn values(&mut self, ids: &[Id]) -> Vec<Value> {
        let sets = ids.iter().filter_map(|id| self.values.get(id));
        let values: Vec<_> = sets.flatten().copied().collect();
        self.steps += values.len();
        values
    }

    fn size_of(&self, id: Id) -> Option<u64> {
        self.module.size(*self.types.get(&id)?)
    }

    fn pointee_of(&self, id: Id) -> Option<Id> {
        self.module.pointee(*self.types.get(&id)?)
    }

    fn define(&mut self, of: Id, id: Id, values: impl IntoIterator<Item = Value>) {
        for mut value in values {
            let known = self.values.entry(id).or_default();
            if let Value::PointerTo((variable, _)) = value
                && !known.contains(&value)
            {
                let [first, last] =
                    [None, Some(i64::MAX)].map(|at| Value::PointerTo((variable, at)));
                if known.range(first..=last).count() >= MOST_OFFSETS {
                    value = first;
                }
            }
            if known.insert(value) {
                self.types.insert(id, of);
                self.changed = true;
            }
        }
    }

    fn merge(&mut self, of: Id, id: Id, sources: &[Id], change: impl Fn(Value) -> Value) {
        let values = self.values(sources);
        self.define(of, id, values.into_iter().map(change));
    }

    fn chain(&mut self, of: Id, id: Id, base: Id, element: Option<Id>, indices: &[Id]) {
        let target = self.pointee_of(base);
        let by = target.and_then(|target| self.module.offset(target, element, indices));
        self.merge(of, id, &[base], |it| it.moved(by));
    }

    fn call(&mut self, callee: Id, arguments: &[Id]) {
        let defined = self.module.functions.get(&callee);
        let Some(function) = defined.filter(|function| !function.body.is_empty()) else {
            return self.escape(arguments);
        };
        if !self.reached.contains(&callee) {
            self.reached.push(callee);
        }
        for (&(of, id), &argument) in function.parameters.iter().zip(arguments) {
            self.merge(of, id, &[argument], |it| it);
        }
    }

    fn note(&mut self, value: Value) {
        if let Value::Word(argument, offset, follows) = value {
            let known = self.followed.0.entry((argument, offset)).or_insert(follows);
            *known = follows.max(*known);
        }
    }

    /// Notes the words that `pointer` may be, and returns the places that it may point to.
    fn follow(&mut self, pointer: Id) -> Vec<Place> {
        let mut places = Vec::new();
        for value in self.values(&[pointer]) {
            match value {
                Value::PointerTo(place) => places.push(place),
                word => self.note(word),
            }
        }
        places
    }

    /// For a built-in function, which follows the pointers that it is given.
    fn follow_pointers(&mut self, operands: &[Id]) {
        for &operand in operands {
            let of = self.types.get(&operand);
            let of = of.and_then(|of| self.module.types.get(of));
            if of.is_some_and(|of| matches!(of.shape, Shape::Pointer(_))) {
                self.follow(operand);
            }
        }
    }

    /// For code that is not here, which may follow whatever it is given or pointed to.
    fn escape(&mut self, arguments: &[Id]) {
        for value in self.values(arguments) {
            let inside = match value {
                Value::PointerTo((variable, _)) => self.memory.get(&variable).cloned(),
                Value::Word(..) => None,
            };
            let inside = inside.into_iter().flatten().map(|(_, value)| value);
            inside.chain([value]).for_each(|it| self.note(it.blurred()));
        }
    }

    /// The values in `size` bytes at `pointer`, with their offsets from it.
    fn read(&mut self, pointer: Id, size: Option<u64>) -> Vec<(Option<i64>, Value)> {
        let (places, mut found) = (self.follow(pointer), Vec::new());
        if size.is_some_and(|size| size < POINTER_BYTES) {
            return found;
        }
        let last = size.map_or(i64::MAX, |size| (size - POINTER_BYTES) as i64);
        for (variable, from) in places {
            for &(at, value) in self.memory.get(&variable).into_iter().flatten() {
                self.steps += 1;
                match at.zip(from).map(|(at, from)| at.wrapping_sub(from)) {
                    Some(offset) if (0..=last).contains(&offset) => {
                        found.push((Some(offset), value))
                    }
                    Some(_) => {}
                    None => found.push((None, value.blurred())),
                }
            }
        }
        found
    }

    fn write(&mut self, pointer: Id, values: &[(Option<i64>, Value)]) {
        for (variable, to) in self.follow(pointer) {
            let memory = self.memory.entry(variable).or_default();
            for &(offset, value) in values {
                let at = offset.zip(to).and_then(|(it, to)| it.checked_add(to));
                self.changed |= memory.insert((at, value));
            }
            self.steps += values.len();
        }
    }
}
