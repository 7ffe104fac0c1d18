//! From UR's calls to the checker's.
//!
//! Arguments are named by their position in `ur_api.h`. Unless a handler asks the [`Abi`], the
//! positions that it uses are the same in every known release.
//!
//! [`Abi`]: crate::protocol::Abi

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use super::driver::*;
use super::{Caller, Watch, exporter};
use crate::checker::{Argument, Checker, Class, Handle, Origin, Process, Side};
use crate::finding::Role::{self, Destination, Filled, Source};
use crate::finding::{Action, Finding, Kind, Span};
use crate::protocol::{Counter, Request};

type Handler = fn(&Call<'_>);

/// What to do before a call, after its success, and after its failure.
#[derive(Clone, Copy, Default)]
struct Handlers {
    before: Option<Handler>,
    success: Option<Handler>,
    failure: Option<Handler>,
}

fn before(handler: Handler) -> Handlers {
    Handlers {
        before: Some(handler),
        ..Handlers::default()
    }
}

fn success(handler: Handler) -> Handlers {
    Handlers::default().success(handler)
}

impl Handlers {
    fn success(self, handler: Handler) -> Self {
        let success = Some(handler);
        Self { success, ..self }
    }

    fn failure(self, handler: Handler) -> Self {
        let failure = Some(handler);
        Self { failure, ..self }
    }

    fn after(self, handler: Handler) -> Self {
        self.success(handler).failure(handler)
    }
}

#[rustfmt::skip]
fn handlers(name: &str) -> Handlers {
    match name {
        "urDeviceRelease" => before(|c| c.checker.device_released(c.handle(0))),
        "urContextCreate" => success(|c| c.checker.context_made(c.made(3), Origin::Created)),
        "urContextCreateWithNativeHandle" => success(|c| c.checker.context_made(c.made(5), Origin::Native)),
        "urQueueCreate" => success(|c| c.queue_made(0, 3)),
        "urQueueCreateWithNativeHandle" => success(|c| c.queue_made(1, 4)),
        "urUsmP2PEnablePeerAccessExp" => success(|c| c.checker.set_peer_access(c.handle(0), c.handle(1), true)),
        "urUsmP2PDisablePeerAccessExp" => success(|c| c.checker.set_peer_access(c.handle(0), c.handle(1), false)),

        "urContextRetain" => before(|c| c.retain(Class::Context)),
        "urContextRelease" => before(|c| c.release(Class::Context)),
        "urQueueRetain" => before(|c| c.retain(Class::Queue)),
        "urQueueRelease" => before(|c| c.release(Class::Queue)),
        "urProgramRetain" => before(|c| c.retain(Class::Program)),
        "urProgramRelease" => before(|c| c.release(Class::Program)),
        "urKernelRetain" => before(|c| c.retain(Class::Kernel)),
        "urKernelRelease" => before(|c| c.release(Class::Kernel)),
        "urMemRetain" => before(|c| c.retain(Class::Buffer)),
        "urMemRelease" => before(|c| c.release(Class::Buffer)),
        "urEventRetain" => before(|c| c.retain(Class::Event)),
        "urEventRelease" => before(|c| c.release(Class::Event)),

        "urUSMHostAlloc" => success(|c| c.allocated(Kind::HostUsm, c.place(0), 4, c.word(3))),
        "urUSMDeviceAlloc" => success(|c| c.allocated(Kind::DeviceUsm, c.place(0), 5, c.word(4))),
        "urUSMSharedAlloc" => success(|c| c.allocated(Kind::SharedUsm, c.place(0), 5, c.word(4))),
        "urUSMPitchedAllocExp" => success(|c| c.allocated(Kind::DeviceUsm, c.place(0), 7, c.made(8).0 * c.word(5))),
        "urEnqueueUSMHostAllocExp" => success(|c| c.allocated_in_order(Kind::HostUsm)),
        "urEnqueueUSMDeviceAllocExp" => success(|c| c.allocated_in_order(Kind::DeviceUsm)),
        "urEnqueueUSMSharedAllocExp" => success(|c| c.allocated_in_order(Kind::SharedUsm)),
        "urUSMFree" => before(|c| c.free()).after(|c| c.freed()),
        "urEnqueueUSMFreeExp" => before(|c| c.free_in_order()).after(|c| c.freed_in_order()),
        "urMemBufferCreate" => success(|c| c.checker.buffer_made(c.process, c.made(4), c.word(2))),
        "urMemGetNativeHandle"
        | "urProgramGetGlobalVariablePointer"
        | "urMemoryExportAllocExportableMemoryExp"
        | "urBindlessImagesMapExternalLinearMemoryExp" => success(|c| c.checker.forget_ended()),

        "urUSMImportExp" => before(|c| c.lend(Kind::Imported)).after(|c| c.lent(Kind::Imported)),
        "urUSMReleaseExp" => before(|c| c.take_back(Kind::Imported)),
        "urUSMHostAllocRegisterExp" => before(|c| c.lend(Kind::Registered)).after(|c| c.lent(Kind::Registered)),
        "urUSMHostAllocUnregisterExp" => before(|c| c.take_back(Kind::Registered)),

        "urVirtualMemReserve" => success(|c| c.checker.reserved(c.process, c.handle(0), Span::new(c.made(3).0, c.word(2)))),
        "urVirtualMemFree" => before(|c| c.checker.free_reservation(c.process, c.span(1))),
        "urVirtualMemMap" => before(|c| c.checker.map(c.process, c.span(1), c.handle(3), c.word(4)))
            .success(|c| c.checker.mapped(c.process, c.handle(0), c.span(1), c.handle(3), c.bars(5))),
        "urVirtualMemSetAccess" => success(|c| c.checker.access_set(c.span(1), c.bars(3))),
        "urVirtualMemUnmap" => before(|c| c.checker.unmap(c.process, c.span(1))),
        "urPhysicalMemCreate" => before(|c| c.checker.make_physical(c.process, c.place(0), c.word(2)))
            .success(|c| c.checker.physical_made(c.process, Kind::Physical, c.place(0), (c.made(4), c.word(2)))),
        "urPhysicalMemRetain" => before(|c| c.checker.retain_physical(c.handle(0))),
        "urPhysicalMemRelease" => before(|c| c.drop_handle(Kind::Physical, 0)),

        "urIPCGetMemHandleExp" => success(|c| c.handle_made(Kind::MemoryHandle, 2, Some(c.word(1)))),
        "urIPCGetPhysMemHandleExp" => success(|c| c.handle_made(Kind::PhysicalHandle, 2, None)),
        "urIPCGetEventHandleExp" => success(|c| c.handle_made(Kind::EventHandle, 1, None)),
        "urIPCPutMemHandleExp" => before(|c| c.drop_handle(Kind::MemoryHandle, 1)),
        "urIPCPutPhysMemHandleExp" => before(|c| c.drop_handle(Kind::PhysicalHandle, 1)),
        "urIPCPutEventHandleExp" => before(|c| c.drop_handle(Kind::EventHandle, 1)),
        "urIPCOpenMemHandleExp" => success(|c| c.checker.opened(c.process, c.place(0), c.made(4).0))
            .failure(|c| c.not_opened(Kind::OpenedMemory, 2)),
        "urIPCOpenPhysMemHandleExp" => success(|c| c.checker.physical_made(c.process, Kind::OpenedPhysical, c.place(0), (c.made(4), 0)))
            .failure(|c| c.not_opened(Kind::OpenedPhysical, 2)),
        "urIPCOpenEventHandleExp" => success(|c| c.handle_made(Kind::OpenedEvent, 3, None))
            .failure(|c| c.not_opened(Kind::OpenedEvent, 1)),
        "urIPCCloseMemHandleExp" => before(|c| c.checker.close(c.process, c.handle(0), c.word(1)))
            .after(|c| c.checker.ended(c.process, c.handle(0), c.word(1), c.succeeded)),
        "urIPCClosePhysMemHandleExp" => before(|c| c.drop_handle(Kind::OpenedPhysical, 1)),

        "urProgramCreateWithIL" => success(|c| c.checker.program_made(c.made(4), c.array(1, c.word(2)))),
        "urProgramLink" => success(|c| c.linked(1)),
        "urProgramLinkExp" => success(|c| c.linked(3 + usize::from(c.watch.driver.abi.link_has_flags))),
        "urKernelCreate" => success(|c| c.checker.kernel_made(c.made(2), c.handle(0), c.text(1))),
        "urKernelCreateWithNativeHandle" => success(|c| c.checker.kernel_made(c.made(4), Handle(0), String::new())),
        "urKernelSetArgPointer" => before(|c| c.set_argument(Argument::Pointer(c.word(3)))),
        "urKernelSetArgValue" => before(|c| c.set_argument(Argument::Value(c.array(4, c.word(2))))),
        "urKernelSetArgLocal" | "urKernelSetArgMemObj" | "urKernelSetArgSampler" => before(|c| c.set_argument(Argument::Other)),
        "urEnqueueKernelLaunch"
        | "urEnqueueKernelLaunchCustomExp"
        | "urEnqueueCooperativeKernelLaunchExp" => before(|c| c.launch(&[])),
        "urEnqueueKernelLaunchWithArgsExp" => before(|c| c.launch(c.array(7, c.number(6) as usize))),
        "urEnqueueCommandBufferExp" => before(|c| c.watch.link.count(Counter::COMMAND_BUFFERS)),

        "urEnqueueUSMMemcpy" => before(|c| c.transfer(&[(Destination, c.at(2), c.word(4)), (Source, c.at(3), c.word(4))])),
        "urEnqueueUSMFill" => before(|c| c.transfer(&[(Filled, c.at(1), c.word(4))])),
        "urEnqueueUSMMemcpy2D" => before(|c| c.transfer(&[(Destination, c.at(2), c.rows(3, 6)), (Source, c.at(4), c.rows(5, 6))])),
        "urEnqueueUSMFill2D" => before(|c| c.transfer(&[(Filled, c.at(1), c.rows(2, 5))])),
        "urEnqueueMemBufferRead" => before(|c| c.transfer(&[(Source, c.buffer(1, 3), c.word(4)), (Destination, c.at(5), c.word(4))])),
        "urEnqueueMemBufferWrite" => before(|c| c.transfer(&[(Destination, c.buffer(1, 3), c.word(4)), (Source, c.at(5), c.word(4))])),
        "urEnqueueMemBufferCopy" => before(|c| c.transfer(&[(Source, c.buffer(1, 3), c.word(5)), (Destination, c.buffer(2, 4), c.word(5))])),
        "urEnqueueMemBufferFill" => before(|c| c.transfer(&[(Filled, c.buffer(1, 4), c.word(5))])),
        _ => Handlers::default(),
    }
}

/// Handles the function `name`, before its call or with its `result`.
///
/// # Safety
/// `name` must be a C string, and `arguments` must point to a pointer to each of its arguments.
pub unsafe fn dispatch(
    watch: &Watch,
    id: u32,
    name: *const c_char,
    arguments: *const *const c_void,
    result: Option<u32>,
) {
    static BY_ID: [OnceLock<Handlers>; 512] = [const { OnceLock::new() }; _];
    // SAFETY: the caller's promise.
    let name = || unsafe { CStr::from_ptr(name) };
    let look_up = || handlers(name().to_str().unwrap_or_default());
    let known = BY_ID.get(id as usize);
    let handlers = known.map_or_else(look_up, |known| *known.get_or_init(look_up));
    let handler = match result {
        None => handlers.before,
        Some(UR_RESULT_SUCCESS) => handlers.success,
        Some(_) => handlers.failure,
    };
    if let Some(handler) = handler {
        watch.enter(name(), |process| {
            handler(&Call {
                watch,
                checker: &watch.checker,
                process,
                arguments,
                succeeded: result == Some(UR_RESULT_SUCCESS),
            });
        });
    }
}

/// `ur_exp_kernel_arg_properties_t`.
#[repr(C)]
struct LaunchArgument {
    tag: u32,
    next: usize,
    kind: u32,
    index: u32,
    size: usize,
    /// A union, whose first word is the pointer or points to the value.
    value: [usize; 2],
}

/// A call that is under way. Its accessors trust the table above to name real arguments of the
/// right type, and the program to pass pointers that the driver could read.
struct Call<'a> {
    watch: &'a Watch,
    checker: &'a Checker,
    process: &'a Caller<'a>,
    arguments: *const *const c_void,
    succeeded: bool,
}

/// `count` items at `address`, or none if that is null.
unsafe fn items<'a, T>(address: usize, count: usize) -> &'a [T] {
    match address {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(address as *const T, count) },
    }
}

impl Call<'_> {
    fn get<T: Copy>(&self, position: usize) -> T {
        // SAFETY: see `Call`.
        unsafe { *self.arguments.add(position).read().cast() }
    }

    /// A pointer or a size.
    fn word(&self, position: usize) -> usize {
        self.get(position)
    }

    fn number(&self, position: usize) -> u32 {
        self.get(position)
    }

    fn handle(&self, position: usize) -> Handle {
        self.get(position)
    }

    fn array<T>(&self, position: usize, count: usize) -> &[T] {
        // SAFETY: see `Call`.
        unsafe { items(self.word(position), count) }
    }

    fn text(&self, position: usize) -> String {
        // SAFETY: see `Call`. The call has succeeded, so the pointer is not null.
        let text = unsafe { CStr::from_ptr(self.get(position)) };
        text.to_string_lossy().into_owned()
    }

    /// What the call has stored through an argument.
    fn made(&self, position: usize) -> Handle {
        let stored = self.array(position, 1).first();
        stored.copied().unwrap_or_default()
    }

    /// A context, and the device that follows it.
    fn place(&self, position: usize) -> (Handle, Handle) {
        (self.handle(position), self.handle(position + 1))
    }

    /// A pointer, and the size that follows it.
    fn span(&self, position: usize) -> Span {
        Span::new(self.word(position), self.word(position + 1))
    }

    fn at(&self, position: usize) -> Side {
        Side::Pointer(self.word(position))
    }

    fn buffer(&self, buffer: usize, offset: usize) -> Side {
        Side::Buffer(self.handle(buffer), self.word(offset))
    }

    /// The bytes from the first to the last of a rectangle, whose height follows its width.
    fn rows(&self, pitch: usize, width: usize) -> usize {
        match (self.word(width), self.word(width + 1)) {
            (0, _) | (_, 0) => 0,
            (width, height) => (self.word(pitch).saturating_mul(height - 1)).saturating_add(width),
        }
    }

    /// Whether access flags allow neither reading nor writing.
    fn bars(&self, position: usize) -> bool {
        let usable = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE | UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY;
        self.number(position) & usable == 0
    }

    fn retain(&self, class: Class) {
        self.checker.retain(class, self.handle(0));
    }

    fn release(&self, class: Class) {
        self.checker.release(class, self.handle(0));
    }

    fn queue_made(&self, place: usize, queue: usize) {
        let (context, device) = self.place(place);
        // A native queue need not name its device, and is then not checked.
        if device != Handle(0) {
            let (queue, process) = (self.made(queue), self.process);
            if let Some(device) = self.checker.queue_made(process, queue, context, device) {
                self.watch.link.ask(&Request::Uses { device });
            }
        }
    }

    fn allocated(&self, kind: Kind, place: (Handle, Handle), pointer: usize, size: usize) {
        let span = Span::new(self.made(pointer).0, size);
        self.checker.allocated(self.process, kind, place, span);
    }

    fn allocated_in_order(&self, kind: Kind) {
        match self.checker.queue(self.handle(0)) {
            Some(place) => self.allocated(kind, place, 6, self.word(2)),
            None => self.checker.forget_ended(),
        }
    }

    fn free(&self) {
        (self.checker).free(self.process, self.handle(0), self.word(1));
        self.watch.freeing.set(self.word(1));
    }

    fn freed(&self) {
        self.watch.freeing.set(0);
        (self.checker).ended(self.process, self.handle(0), self.word(1), self.succeeded);
    }

    fn free_in_order(&self) {
        if let Some((context, _)) = self.checker.queue(self.handle(0)) {
            self.checker.free(self.process, context, self.word(2));
        }
    }

    fn freed_in_order(&self) {
        if let Some((context, _)) = self.checker.queue(self.handle(0)) {
            (self.checker).ended(self.process, context, self.word(2), self.succeeded);
        }
    }

    fn lend(&self, kind: Kind) {
        self.checker.lend(self.process, kind, self.span(1));
    }

    fn lent(&self, kind: Kind) {
        (self.checker).lent(
            self.process,
            kind,
            self.handle(0),
            self.span(1),
            self.succeeded,
        );
        self.watch.update_lent();
    }

    fn take_back(&self, kind: Kind) {
        (self.checker).take_back(self.process, kind, self.handle(0), self.word(1));
        self.watch.update_lent();
    }

    fn handle_made(&self, kind: Kind, position: usize, exports: Option<usize>) {
        // Get may be asked for the size alone.
        if self.made(position) != Handle(0) {
            (self.checker).handle_made(self.process, kind, self.made(position), exports);
        }
    }

    fn drop_handle(&self, kind: Kind, position: usize) {
        (self.checker).drop_handle(self.process, kind, self.handle(position));
    }

    /// `bytes` is the position of the handle's bytes, which their size follows.
    fn not_opened(&self, kind: Kind, bytes: usize) {
        // A size that is wrong may be why the call failed, and every handle names its process early.
        let bytes = self.array(bytes, self.word(bytes + 1).min(128));
        if let Some(mistake) = exporter::forbidden(bytes) {
            let span = Span::default();
            let action = Action::Make { kind, span };
            self.process.report(Finding::new(action, mistake, None));
        }
    }

    /// `count` is the position of the number of parts. The parts, options and result follow it.
    fn linked(&self, count: usize) {
        let parts = self.array(count + 1, self.number(count) as usize);
        self.checker.program_linked(self.made(count + 3), parts);
    }

    fn set_argument(&self, argument: Argument<'_>) {
        (self.checker).set_argument(self.handle(0), self.number(1), argument);
    }

    fn launch(&self, arguments: &[LaunchArgument]) {
        let words = arguments.iter().flat_map(|given| {
            let argument = match given.kind {
                UR_EXP_KERNEL_ARG_TYPE_POINTER => Argument::Pointer(given.value[0]),
                // SAFETY: see `Call`.
                UR_EXP_KERNEL_ARG_TYPE_VALUE => unsafe {
                    Argument::Value(items(given.value[0], given.size))
                },
                _ => Argument::Other,
            };
            argument.words(given.index)
        });
        self.watch.link.count(Counter::LAUNCHES);
        (self.checker).launch(self.process, self.handle(0), self.handle(1), words);
    }

    fn transfer(&self, sides: &[(Role, Side, usize)]) {
        self.watch.link.count(Counter::TRANSFERS);
        for &(role, side, size) in sides {
            (self.checker).transfer(self.process, self.handle(0), role, side, size);
        }
    }
}

#[test]
fn a_launch_argument_is_laid_out_as_in_ur() {
    use std::mem::offset_of;
    use ur_sys::ur_exp_kernel_arg_properties_t as Theirs;
    assert_eq!(size_of::<LaunchArgument>(), size_of::<Theirs>());
    assert_eq!(offset_of!(LaunchArgument, kind), offset_of!(Theirs, r#type));
    assert_eq!(offset_of!(LaunchArgument, value), offset_of!(Theirs, value));
}
