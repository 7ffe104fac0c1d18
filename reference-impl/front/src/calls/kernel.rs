//! Programs, kernels and launches.

use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use memcts_backend::{self as backend, Arg, Code, Launch};

use super::prelude::*;
use crate::mem::{Mem, Shape, Use};
use crate::regions::Touched;

/// A program: its code, and what building it gave.
pub struct Program {
    code: Vec<u8>,
    spirv: bool,
    built: OnceLock<Result<Box<dyn backend::Program>>>,
    context: Ref<Context>,
}

/// A kernel of a built program.
pub struct Kernel {
    driver: Arc<dyn backend::Kernel>,
    name: String,
    indirect_access: AtomicBool,
    program: Ref<Program>,
}

fn create(
    context: Ref<Context>,
    code: Address,
    length: usize,
    spirv: bool,
    out: Out<ur_program_handle_t>,
) -> Result {
    ensure(
        length != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "the program is empty",
    )?;
    Program {
        code: code.bytes(length).to_vec(),
        spirv,
        built: OnceLock::new(),
        context,
    }
    .publish_to(out)
}

pub fn urProgramCreateWithIL(
    context: Ref<Context>,
    code: Address,
    length: usize,
    _: Option<&ur_program_properties_t>,
    out: Out<ur_program_handle_t>,
) -> Result {
    create(context, code, length, true, out)
}

/// Builds the first binary for every device: a backend's "binary" is PTX or source, which suits them all.
pub fn urProgramCreateWithBinary(
    context: Ref<Context>,
    count: u32,
    devices: List<ur_device_handle_t>,
    lengths: List<usize>,
    binaries: List<*const u8>,
    _: Option<&ur_program_properties_t>,
    out: Out<ur_program_handle_t>,
) -> Result {
    ensure(
        count != 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a program needs a device",
    )?;
    for &device in devices.of(count)? {
        context.member(&Device::find(device)?)?;
    }
    create(
        context,
        Address::new(binaries.of(count)?[0].cast())?,
        lengths.of(count)?[0],
        false,
        out,
    )
}

pub fn urProgramBuild(_: Ref<Context>, program: Ref<Program>, _: Option<&CStr>) -> Result {
    let code = if program.spirv {
        Code::Spirv(&program.code)
    } else {
        Code::Binary(&program.code)
    };
    let built = program
        .built
        .get_or_init(|| Ok(program.context.driver.build_program(code)?));
    built.as_ref().map(drop).map_err(Error::clone)
}

pub fn urProgramGetBuildInfo(
    program: Ref<Program>,
    _: Ref<Device>,
    query: ur_program_build_info_t,
    reply: Reply,
) -> Result {
    let failure = program.built.get().and_then(|built| built.as_ref().err());
    match query {
        UR_PROGRAM_BUILD_INFO_LOG => reply.text(failure.map_or("", |error| &error.message)),
        _ => unanswered(query.name()),
    }
}

pub fn urKernelCreate(program: Ref<Program>, name: &CStr, out: Out<ur_kernel_handle_t>) -> Result {
    let built = program.built.get().and_then(|built| built.as_ref().ok());
    let built = built.or_code(
        UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE,
        "the program is not built",
    )?;
    let name = name.to_string_lossy().into_owned();
    Kernel {
        driver: built.kernel(&name)?,
        name,
        indirect_access: AtomicBool::new(false),
        program,
    }
    .publish_to(out)
}

pub fn urKernelGetInfo(kernel: Ref<Kernel>, query: ur_kernel_info_t, reply: Reply) -> Result {
    match query {
        UR_KERNEL_INFO_FUNCTION_NAME => reply.text(&kernel.name),
        UR_KERNEL_INFO_REFERENCE_COUNT => reply.value(kernel.references()),
        UR_KERNEL_INFO_CONTEXT => reply.value(kernel.program.context.handle()),
        UR_KERNEL_INFO_PROGRAM => reply.value(kernel.program.handle()),
        _ => unanswered(query.name()),
    }
}

/// A backend knows no limit of a kernel's own, so this gives the device's.
pub fn urKernelGetGroupInfo(
    kernel: Ref<Kernel>,
    device: Ref<Device>,
    query: ur_kernel_group_info_t,
    reply: Reply,
) -> Result {
    kernel.program.context.member(&device)?;
    match query {
        UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => reply.value(device.info.max_group_size),
        _ => unanswered(query.name()),
    }
}

pub fn urKernelSetExecInfo(
    kernel: Ref<Kernel>,
    name: ur_kernel_exec_info_t,
    size: usize,
    _: Option<&ur_kernel_exec_info_properties_t>,
    value: Address,
) -> Result {
    if name != UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS {
        return unanswered(name.name());
    }
    let enabled = value
        .bytes(size)
        .first()
        .or_code(UR_RESULT_ERROR_INVALID_SIZE, "propSize is zero")?;
    kernel.indirect_access.store(*enabled != 0, Relaxed);
    Ok(())
}

/// A kernel argument that has passed validation.
enum Argument {
    Value(Address, usize),
    Pointer(usize, Touched),
    Mem(Ref<Mem>),
}

impl Argument {
    fn new(queue: &Queue, given: &ur_exp_kernel_arg_properties_t) -> Result<Self> {
        // SAFETY: every member of the union starts with a pointer, and a memory object's is its handle.
        let pointer = unsafe { given.value.pointer };
        match given.r#type {
            UR_EXP_KERNEL_ARG_TYPE_VALUE => Ok(Self::Value(Address::new(pointer)?, given.size)),
            UR_EXP_KERNEL_ARG_TYPE_POINTER => Ok(Self::Pointer(
                pointer as usize,
                queue.context.regions.at(pointer as usize),
            )),
            UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ => {
                let mem = Mem::find(ur_mem_handle_t(pointer.cast_mut()))?;
                mem.allow(queue, Use::Direct)?;
                Ok(Self::Mem(mem))
            }
            _ => Err(Error::new(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "a kernel argument must be a value, a pointer or a memory object",
            )),
        }
    }

    /// The arguments of a launch, in the order of their indices.
    fn all(queue: &Queue, given: &[ur_exp_kernel_arg_properties_t]) -> Result<Vec<Self>> {
        let numbered = |index| {
            let found = given
                .iter()
                .find(|argument| argument.index as usize == index);
            Self::new(
                queue,
                found.or_code(
                    UR_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                    "an argument's index is missing",
                )?,
            )
        };
        (0..given.len()).map(numbered).collect()
    }
}

/// The number of groups, and their size.
fn groups(
    device: &Device,
    dimensions: u32,
    offset: Option<&usize>,
    global: usize,
    local: Option<&usize>,
) -> Result<(usize, usize)> {
    let plain = matches!((dimensions, offset), (1, None | Some(0)));
    ensure(
        plain,
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "a launch must have one dimension and no offset",
    )?;
    ensure(
        global != 0,
        UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
        "the global size is zero",
    )?;
    let size = local
        .copied()
        .unwrap_or(if global.is_multiple_of(64) { 64 } else { 1 });
    let invalid = UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE;
    ensure(
        global.is_multiple_of(size),
        invalid,
        "the local size does not divide the global size",
    )?;
    ensure(
        size <= device.info.max_group_size,
        invalid,
        "the local size is above the device's limit",
    )?;
    Ok((global / size, size))
}

pub fn urEnqueueKernelLaunchWithArgsExp(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: u32,
    offset: Option<&usize>,
    global: &usize,
    local: Option<&usize>,
    argument_count: u32,
    arguments: List<ur_exp_kernel_arg_properties_t>,
    properties: Option<&ur_kernel_launch_ext_properties_t>,
    events: Events,
) -> Result {
    let ours = Arc::ptr_eq(&kernel.program.context, &queue.context);
    ensure(
        ours,
        UR_RESULT_ERROR_INVALID_KERNEL,
        "the kernel belongs to another context",
    )?;
    let plain = matches!(
        properties.map(|given| (given.flags, given.pNext.is_null())),
        None | Some((0, true))
    );
    ensure(
        plain,
        UR_RESULT_ERROR_INVALID_OPERATION,
        "no launch property is supported",
    )?;
    let (groups, group_size) = groups(&queue.device, dimensions, offset, *global, local)?;
    let arguments = Argument::all(&queue, arguments.of(argument_count)?)?;
    let indirect_access = kernel.indirect_access.load(Relaxed);

    let enqueued = Command::new(&queue, UR_COMMAND_KERNEL_LAUNCH, events)?.run(|driver| {
        let mut placed = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            if let Argument::Mem(mem) = argument {
                placed.push((index, mem.shape, mem.on(driver)?));
            }
        }
        let mut args: Vec<_> = (arguments.iter())
            .map(|argument| match argument {
                Argument::Value(value, size) => Arg::Value(value.bytes(*size)),
                Argument::Pointer(pointer, _) => Arg::Pointer(*pointer),
                // Replaced below.
                Argument::Mem(_) => Arg::Pointer(0),
            })
            .collect();
        for (index, shape, memory) in &placed {
            args[*index] = match shape {
                Shape::Buffer(_) => Arg::Buffer(&**memory),
                Shape::Image(_) => Arg::Image(&**memory),
            };
        }
        let launch = Launch {
            kernel: &kernel.driver,
            groups,
            group_size,
            args: &args,
            indirect_access,
        };
        // SAFETY: the application answers for its kernel's arguments, and we keep our memory.
        Ok(unsafe { driver.launch(&launch) }?)
    })?;

    for argument in &arguments {
        match argument {
            Argument::Value(..) => {}
            Argument::Pointer(_, region) => region.by(&enqueued.ticket),
            Argument::Mem(mem) => mem.users.add(&enqueued.ticket),
        }
    }
    if indirect_access {
        queue.context.regions.indirect_users.add(&enqueued.ticket);
    }
    Ok(())
}
