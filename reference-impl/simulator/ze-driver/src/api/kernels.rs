//! Modules, kernels and launches.

use std::ffi::CString;

use parking_lot::Mutex;
use soft::{Argument, Launch, Parameter, Work};

use super::prelude::*;
use super::{CommandList, Image, MAX_GROUP_SIZE, SUBGROUP_SIZE};
use crate::command::Command;

pub struct Module {
    /// Doubles as the native binary.
    spirv: Vec<u8>,
    parsed: soft::Module,
    names: Vec<CString>,
    skips_foreign_kernels: bool,
}
object!(Module, ze_module_handle_t);

pub struct BuildLog(String);
object!(BuildLog, ze_module_build_log_handle_t);

pub struct Kernel {
    name: String,
    /// A foreign kernel has none, and does nothing.
    native: Option<soft::Kernel>,
    /// The size that each argument must have, where that is known.
    sizes: Vec<Option<usize>>,
    uses_atomics: bool,
    settings: Mutex<Settings>,
}
object!(Kernel, ze_kernel_handle_t);

struct Settings {
    arguments: Vec<Option<Value>>,
    indirect: ze_kernel_indirect_access_flags_t,
}

#[derive(Clone)]
enum Value {
    Integer(u64),
    Pointer(Address),
    Image(Handle<Image>),
    /// Given to a foreign kernel.
    Unused,
}

pub fn zeModuleCreate(
    context: Handle<Context>,
    _: Handle<Device>,
    desc: Chained<ze_module_desc_t>,
    module: &mut ze_module_handle_t,
    log: Option<&mut ze_module_build_log_handle_t>,
) -> Outcome {
    let spirv = desc.input()?.to_vec();
    let parsed = soft::Module::parse(&spirv);
    if let Some(log) = log {
        publish(
            BuildLog(
                parsed
                    .as_ref()
                    .err()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            ),
            log,
        )?;
    }
    let parsed = parsed?;
    let names = parsed
        .kernel_names()
        .iter()
        .filter_map(|name| CString::new(&**name).ok())
        .collect();
    publish(
        Module {
            spirv,
            parsed,
            names,
            skips_foreign_kernels: context.options.skip_foreign_kernels,
        },
        module,
    )
}

pub fn zeModuleDestroy(module: Handle<Module>) -> Outcome {
    module.destroy()
}

pub fn zeModuleGetNativeBinary(
    module: Handle<Module>,
    size: &mut usize,
    binary: Array<u8>,
) -> Outcome {
    binary.list(size, &module.spirv)
}

pub fn zeModuleGetKernelNames(
    module: Handle<Module>,
    count: &mut u32,
    names: Array<*const c_char>,
) -> Outcome {
    names.list(
        count,
        &module
            .names
            .iter()
            .map(|name| name.as_ptr())
            .collect::<Vec<_>>(),
    )
}

pub fn zeModuleGetProperties(
    _: Handle<Module>,
    properties: &mut ze_module_properties_t,
) -> Outcome {
    properties.flags = 0;
    Ok(())
}

pub fn zeModuleBuildLogDestroy(log: Handle<BuildLog>) -> Outcome {
    log.destroy()
}

pub fn zeModuleBuildLogGetString(
    log: Handle<BuildLog>,
    size: &mut usize,
    text: Array<c_char>,
) -> Outcome {
    text.list(size, &c_text(&log.0))
}

pub fn zeKernelCreate(
    module: Handle<Module>,
    desc: Chained<ze_kernel_desc_t>,
    kernel: &mut ze_kernel_handle_t,
) -> Outcome {
    let name = desc.name()?.to_string_lossy();
    let native = match module.parsed.kernel(&name) {
        Err(soft::Error::UnsupportedKernel(_)) if module.skips_foreign_kernels => None,
        // The adapters do not pass the description of this error on.
        Err(error @ soft::Error::UnsupportedKernel(_)) => {
            eprintln!(
                "memcts software driver: {error}. `memcts check --soft-level-zero`, or \
                 {}=foreign-kernels=skipped, accepts such a kernel without running it.",
                memcts_ze_options::VARIABLE
            );
            return Err(error.into());
        }
        native => Some(native?),
    };
    let sizes: Vec<_> = match native {
        Some(it) => it.parameters().iter().map(|it| Some(it.size())).collect(),
        None => module.parsed.parameter_sizes(&name).unwrap_or(&[]).into(),
    };
    let settings = Settings {
        arguments: vec![None; sizes.len()],
        indirect: 0,
    };
    publish(
        Kernel {
            name: name.to_string(),
            native,
            sizes,
            uses_atomics: module.parsed.uses_atomics(&name),
            settings: Mutex::new(settings),
        },
        kernel,
    )
}

pub fn zeKernelDestroy(kernel: Handle<Kernel>) -> Outcome {
    kernel.destroy()
}

pub fn zeKernelGetName(kernel: Handle<Kernel>, size: &mut usize, name: Array<c_char>) -> Outcome {
    name.list(size, &c_text(&kernel.name))
}

pub fn zeKernelGetProperties(
    kernel: Handle<Kernel>,
    mut properties: Chained<ze_kernel_properties_t>,
) -> Outcome {
    properties.set(ze_kernel_properties_t {
        numKernelArgs: kernel.sizes.len() as u32,
        maxSubgroupSize: SUBGROUP_SIZE,
        maxNumSubgroups: MAX_GROUP_SIZE / SUBGROUP_SIZE,
        ..Default::default()
    })
}

pub fn zeKernelSetCacheConfig(_: Handle<Kernel>, _: ze_cache_config_flags_t) -> Outcome {
    Ok(())
}

/// Only checked: what a native kernel does depends on the number of groups alone.
pub fn zeKernelSetGroupSize(_: Handle<Kernel>, x: u32, y: u32, z: u32) -> Outcome {
    let total = x.saturating_mul(y).saturating_mul(z);
    require(
        (1..=MAX_GROUP_SIZE).contains(&total),
        ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
    )
}

/// Intel's adapters set even an offset of zero, which is the only one that the native kernels have.
pub fn zeKernelSetGlobalOffsetExp(kernel: Handle<Kernel>, x: u32, y: u32, z: u32) -> Outcome {
    let is_possible = [x, y, z] == [0; 3] || kernel.native.is_none();
    require(is_possible, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
}

pub fn zeKernelSuggestGroupSize(
    _: Handle<Kernel>,
    global_x: u32,
    _global_y: u32,
    _global_z: u32,
    x: &mut u32,
    y: &mut u32,
    z: &mut u32,
) -> Outcome {
    (*x, *y, *z) = (1 << global_x.trailing_zeros().min(8), 1, 1);
    Ok(())
}

pub fn zeKernelSetIndirectAccess(
    kernel: Handle<Kernel>,
    flags: ze_kernel_indirect_access_flags_t,
) -> Outcome {
    kernel.settings.lock().indirect = flags;
    Ok(())
}

pub fn zeKernelGetIndirectAccess(
    kernel: Handle<Kernel>,
    flags: &mut ze_kernel_indirect_access_flags_t,
) -> Outcome {
    *flags = kernel.settings.lock().indirect;
    Ok(())
}

/// Null in place of the bytes stands for a null pointer or a zero.
fn decode(kernel: &Kernel, index: usize, bytes: &Array<u8>) -> Outcome<Value> {
    let Some(parameter) = kernel.native.map(|native| native.parameters()[index]) else {
        return Ok(Value::Unused);
    };
    let mut word = [0; 8];
    if !bytes.is_null() {
        word[..parameter.size()].copy_from_slice(bytes.first(parameter.size())?);
    }
    let word = u64::from_le_bytes(word);
    Ok(match parameter {
        Parameter::U32 | Parameter::U64 => Value::Integer(word),
        Parameter::Pointer => Value::Pointer(word),
        Parameter::Image => Value::Image(Handle::find(ze_image_handle_t(word as *mut c_void))?),
    })
}

pub fn zeKernelSetArgumentValue(
    kernel: Handle<Kernel>,
    index: u32,
    size: usize,
    bytes: Array<u8>,
) -> Outcome {
    let expected = *kernel
        .sizes
        .get(index as usize)
        .ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX)?;
    require(
        expected.is_none_or(|expected| size == expected),
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
    )?;
    let value = decode(&kernel, index as usize, &bytes)?;
    kernel.settings.lock().arguments[index as usize] = Some(value);
    Ok(())
}

fn launch(
    kernel: &Kernel,
    values: &[Option<Value>],
    groups: &ze_group_count_t,
) -> Outcome<Command> {
    let mut command = Command {
        indirect: kernel.settings.lock().indirect != 0,
        ..Command::default()
    };
    let Some(native) = kernel.native else {
        return match values.iter().position(Option::is_none) {
            Some(unset) => Err(soft::Error::InvalidArgument(unset).into()),
            None => Ok(command),
        };
    };
    let mut arguments = Vec::new();
    // An argument that was never set ends the list, and the device then names it.
    for value in values.iter().map_while(Option::as_ref) {
        arguments.push(match value {
            Value::Integer(integer) => Argument::Value(*integer),
            Value::Pointer(pointer) => {
                command.pointers.push(*pointer);
                Argument::Value(*pointer)
            }
            Value::Image(image) => {
                command.keep_alive.push(image.share());
                command.image_owner = Some(image.1);
                image.0.argument()
            }
            Value::Unused => break,
        });
    }
    // The suite's kernels use atomics only on their first argument.
    command.atomic_at = command
        .pointers
        .first()
        .copied()
        .filter(|_| kernel.uses_atomics);
    command.steps.push(Work::Launch(Launch::new(
        native,
        arguments,
        groups.groupCountX.into(),
        command.indirect,
    )?));
    Ok(command)
}

pub fn zeCommandListAppendLaunchKernel(
    list: Handle<CommandList>,
    kernel: Handle<Kernel>,
    groups: &ze_group_count_t,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    let values = kernel.settings.lock().arguments.clone();
    list.append(launch(&kernel, &values, groups)?, signal, wait_count, waits)
}

/// The arguments come without sizes, so the kernel's signature says how to read them.
pub fn zeCommandListAppendLaunchKernelWithArguments(
    list: Handle<CommandList>,
    kernel: Handle<Kernel>,
    groups: ze_group_count_t,
    size: ze_group_size_t,
    arguments: Array<*mut c_void>,
    _extensions: *const c_void,
    signal: Option<Handle<Event>>,
    wait_count: u32,
    waits: Array<ze_event_handle_t>,
) -> Outcome {
    zeKernelSetGroupSize(
        kernel.clone(),
        size.groupSizeX,
        size.groupSizeY,
        size.groupSizeZ,
    )?;
    let given = (0..).zip(arguments.pointees(kernel.sizes.len())?);
    let values: Vec<_> = given
        .map(|(index, bytes)| decode(&kernel, index, &bytes).map(Some))
        .collect::<Outcome<_>>()?;
    list.append(
        launch(&kernel, &values, &groups)?,
        signal,
        wait_count,
        waits,
    )
}
