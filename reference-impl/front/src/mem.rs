//! Buffers and images.
//!
//! A plain object works on every device of its context. Where the backend's buffers are per device,
//! it has a copy on each device that has used it, and its contents move to whichever uses it next. A
//! hinted object stays where it was placed. A sub-buffer is a window on its parent's [`Storage`], and
//! moves only its own part.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use memcts_backend::{
    self as backend, Connection, DeviceId, ImageShape, Memory, MemoryKind, NativeBuffer,
    PIXEL_BYTES, Place, Rect, UsmKind,
};
use parking_lot::Mutex;
use ur_sys::*;

use crate::boundary::has;
use crate::context::Context;
use crate::error::{Error, OrCode, Result, ensure};
use crate::handle::Ref;
use crate::lane::Lane;
use crate::placement::{Placement, Segment};
use crate::queue::Queue;
use crate::stream::Users;

/// What an object holds.
#[derive(Clone, Copy)]
pub enum Shape {
    Buffer(usize),
    Image(ImageShape),
}

impl Shape {
    pub fn bytes(self) -> usize {
        match self {
            Self::Buffer(size) => size,
            Self::Image(image) => image
                .width
                .saturating_mul(image.height)
                .saturating_mul(PIXEL_BYTES),
        }
    }

    fn kind(self) -> MemoryKind {
        match self {
            Self::Buffer(_) => MemoryKind::Buffer,
            Self::Image(_) => MemoryKind::Image,
        }
    }

    fn allocate(self, context: &Context, device: DeviceId) -> Result<Arc<dyn Memory>> {
        Ok(Arc::from(match self {
            Self::Buffer(size) => context.driver.create_buffer(device, size)?,
            Self::Image(image) => context.driver.create_image(device, image)?,
        }))
    }
}

fn whole(ImageShape { width, height }: ImageShape) -> Rect {
    Rect {
        x: 0,
        y: 0,
        width,
        height,
    }
}

/// The application's array that an object starts from.
#[derive(Clone, Copy)]
pub struct HostData {
    pub address: usize,
    /// For an image, the bytes from one row to the next.
    pub row_pitch: usize,
}

/// What a command asks of an object.
#[derive(Clone, Copy)]
pub enum Use {
    /// The queue's device works on it as it is.
    Direct,
    /// It is one end of a copy between two objects.
    Copy,
}

/// The backend's object on each device that has used something.
type Copies = BTreeMap<DeviceId, Arc<dyn Memory>>;

struct Contents {
    copies: Copies,
    placement: Placement,
}

/// A mapped part of a buffer.
pub struct Mapped {
    pub host: usize,
    pub range: Range<usize>,
    pub written: bool,
}

/// A buffer, a sub-buffer or an image.
pub struct Mem {
    pub shape: Shape,
    pub flags: ur_mem_flags_t,
    /// Before `storage`, so that the backend drops a sub-buffer before its parent.
    part: Option<Part>,
    pub mapped: Mutex<Vec<Mapped>>,
    storage: Arc<Storage>,
}

/// What only a sub-buffer has.
struct Part {
    origin: usize,
    views: Mutex<Copies>,
}

/// What a buffer shares with its sub-buffers. It lasts until the last of them is released.
pub struct Storage {
    whole: Shape,
    migrates: bool,
    contents: Mutex<Contents>,
    /// With `USE_HOST_POINTER`, the array that mappings show and that gets the contents at the end.
    host: Option<HostData>,
    read_only: bool,
    /// Without that flag, the memory that mappings show.
    staging: OnceLock<Box<dyn Memory>>,
    pub users: Users,
    pub context: Ref<Context>,
}

impl Deref for Mem {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        &self.storage
    }
}

impl Mem {
    /// Makes an object, placed on the device `hint` if there is one.
    pub fn new(
        context: Ref<Context>,
        hint: Option<DeviceId>,
        shape: Shape,
        flags: ur_mem_flags_t,
        data: Option<HostData>,
    ) -> Result<Self> {
        let home = hint.unwrap_or(context.devices[0].id);
        let memory = shape.allocate(&context, home)?;
        if let Some(HostData { address, row_pitch }) = data {
            // SAFETY: the application's array has the object's shape, and we wait for the copy.
            context.run_now(home, |queue| unsafe {
                match shape {
                    Shape::Buffer(size) => {
                        queue.copy(Place::Buffer(&*memory, 0), Place::Pointer(address), size)
                    }
                    Shape::Image(image) => {
                        queue.write_image(&*memory, whole(image), address, row_pitch)
                    }
                }
            })?;
        }
        let mut storage = Storage::new(context, hint, shape, memory);
        storage.host = data.filter(|_| has(flags, UR_MEM_FLAG_USE_HOST_POINTER));
        storage.read_only = has(flags, UR_MEM_FLAG_READ_ONLY);
        Ok(Self::over(Arc::new(storage), shape, None, flags))
    }

    /// Wraps the application's own buffer, which stays on its device.
    pub fn wrapping(context: Ref<Context>, native: NativeBuffer) -> Self {
        let shape = Shape::Buffer(native.size);
        let storage = Storage::new(context, native.device, shape, native.memory.into());
        Self::over(Arc::new(storage), shape, None, UR_MEM_FLAG_READ_WRITE)
    }

    /// A sub-buffer of this buffer.
    pub fn part(&self, range: Range<usize>, flags: ur_mem_flags_t) -> Self {
        let (storage, shape) = (Arc::clone(&self.storage), Shape::Buffer(range.len()));
        Self::over(storage, shape, Some(range.start), flags)
    }

    /// Another object for the same bytes.
    pub fn alias(&self) -> Self {
        let origin = self.part.as_ref().map(|part| part.origin);
        Self::over(Arc::clone(&self.storage), self.shape, origin, self.flags)
    }

    fn over(
        storage: Arc<Storage>,
        shape: Shape,
        origin: Option<usize>,
        flags: ur_mem_flags_t,
    ) -> Self {
        Self {
            shape,
            flags,
            part: origin.map(|origin| Part {
                origin,
                views: Mutex::default(),
            }),
            mapped: Mutex::default(),
            storage,
        }
    }

    pub fn is_sub_buffer(&self) -> bool {
        self.part.is_some()
    }

    /// The size of a buffer. An image is refused.
    pub fn buffer_bytes(&self) -> Result<usize> {
        match self.shape {
            Shape::Buffer(bytes) => Ok(bytes),
            Shape::Image(_) => Err(Error::new(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                "the memory object is an image",
            )),
        }
    }

    /// Its bytes in the storage.
    fn range(&self) -> Range<usize> {
        let origin = self.part.as_ref().map_or(0, |part| part.origin);
        origin..origin + self.shape.bytes()
    }

    fn follows(&self, queue: &Queue) -> bool {
        self.migrates && Arc::ptr_eq(&self.context, &queue.context)
    }

    /// The device on which a queue that the object does not follow finds it.
    fn resting_place(&self, contents: &mut Contents) -> Result<DeviceId> {
        let segments = contents.placement.within(&self.range());
        let home = segments[0].home;
        ensure(
            segments.iter().all(|segment| segment.home == home),
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            "parts of the buffer are on several devices, and only its own context can gather them",
        )?;
        Ok(home)
    }

    /// Refuses a use that the connection from the object to `queue` does not allow.
    pub fn allow(&self, queue: &Queue, usage: Use) -> Result {
        if self.follows(queue) {
            return Ok(());
        }
        let home = self.resting_place(&mut self.contents.lock())?;
        let connection =
            self.context
                .connection(home, &queue.context, queue.device.id, self.shape.kind())?;
        let allowed = matches!(
            (connection, usage),
            (Connection::Unified, _) | (Connection::Migratable, Use::Copy)
        );
        let message = "the memory object cannot be used this way from the queue's context and device; see memctsGetConnection";
        ensure(allowed, UR_RESULT_ERROR_INVALID_MEM_OBJECT, message)
    }

    /// The backend's object for the next step of `lane`. The command's waits must be enqueued first.
    pub fn on(&self, lane: &Lane<'_>) -> Result<Arc<dyn Memory>> {
        let contents = &mut *self.contents.lock();
        let device = match self.follows(lane.queue) {
            true => lane.queue.device.id,
            false => self.resting_place(contents)?,
        };
        let local = self.copy_on(device, &mut contents.copies)?;
        for segment in contents.placement.within(&self.range()) {
            if let Some(arrived) = &segment.arrived {
                lane.hold_behind(arrived)?;
            }
            if segment.home != device {
                self.fetch(&**lane, &*local, segment, &contents.copies)?;
                // Counted here, since the command that follows may yet fail.
                self.users.add(&lane.ticket()?);
                segment.arrived = Some(lane.record(false)?);
                segment.home = device;
            }
        }
        self.view(device, local)
    }

    /// The backend's object on `device`, or where it is. Contents that must move do so before this
    /// returns, once the commands that use the buffer are done.
    pub fn now_on(&self, device: Option<DeviceId>) -> Result<Arc<dyn Memory>> {
        let range = self.range();
        let homes: Vec<_> = (self.contents.lock().placement.within(&range).iter())
            .map(|segment| segment.home)
            .collect();
        let device = device.filter(|_| self.migrates).unwrap_or(homes[0]);
        if homes.iter().any(|&home| home != device) {
            self.users.wait();
        }
        let contents = &mut *self.contents.lock();
        let local = self.copy_on(device, &mut contents.copies)?;
        for segment in contents.placement.within(&range) {
            if segment.home != device {
                let fetch = |queue: &dyn backend::Queue| {
                    self.fetch(queue, &*local, segment, &contents.copies)
                };
                self.context.run_now(device, fetch)?;
                (segment.home, segment.arrived) = (device, None);
            }
        }
        self.view(device, local)
    }

    /// This object's part of `local`, the storage's copy on `device`.
    fn view(&self, device: DeviceId, local: Arc<dyn Memory>) -> Result<Arc<dyn Memory>> {
        let Some(Part { origin, views }) = &self.part else {
            return Ok(local);
        };
        Ok(match views.lock().entry(device) {
            Entry::Occupied(view) => Arc::clone(view.get()),
            Entry::Vacant(room) => {
                let view = (self.context.driver).create_sub_buffer(
                    &*local,
                    *origin,
                    self.shape.bytes(),
                )?;
                Arc::clone(room.insert(view.into()))
            }
        })
    }

    /// The host address at which a mapping shows the buffer's first byte.
    pub fn window(&self) -> Result<usize> {
        if let Some(host) = self.host {
            return Ok(host.address + self.range().start);
        }
        if self.staging.get().is_none() {
            // Host USM where there is any: a driver may block on a copy to pageable memory.
            let size = self.whole.bytes();
            let staging = match self.context.all_have(|has| has.host_usm) {
                true => self.context.driver.allocate(UsmKind::Host, size, 0)?,
                false => Box::new(Heap::new(size)?),
            };
            self.staging.get_or_init(|| staging);
        }
        Ok(self.staging.wait().address() + self.range().start)
    }
}

impl Storage {
    fn new(
        context: Ref<Context>,
        hint: Option<DeviceId>,
        whole: Shape,
        memory: Arc<dyn Memory>,
    ) -> Self {
        let home = hint.unwrap_or(context.devices[0].id);
        Self {
            whole,
            migrates: hint.is_none() && !context.driver.has_context_wide_buffers(),
            contents: Mutex::new(Contents {
                copies: BTreeMap::from([(home, memory)]),
                placement: Placement::new(whole.bytes(), home),
            }),
            host: None,
            read_only: false,
            staging: OnceLock::new(),
            users: Users::default(),
            context,
        }
    }

    fn copy_on(&self, device: DeviceId, copies: &mut Copies) -> Result<Arc<dyn Memory>> {
        Ok(Arc::clone(match copies.entry(device) {
            Entry::Occupied(copy) => copy.into_mut(),
            Entry::Vacant(room) => room.insert(self.whole.allocate(&self.context, device)?),
        }))
    }

    /// Enqueues the copy of `segment` from its home to `local`. An image is always one segment.
    fn fetch(
        &self,
        queue: &dyn backend::Queue,
        local: &dyn Memory,
        segment: &Segment,
        copies: &Copies,
    ) -> backend::Result<()> {
        let (current, part) = (&*copies[&segment.home], &segment.range);
        match self.whole {
            Shape::Buffer(_) => {
                let [to, from] = [local, current].map(|copy| Place::Buffer(copy, part.start));
                // SAFETY: neither end is a pointer.
                unsafe { queue.copy(to, from, part.len()) }
            }
            Shape::Image(image) => queue.copy_image(local, whole(image), current, whole(image)),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.users.wait();
        let Some(HostData { address, row_pitch }) = self.host.filter(|_| !self.read_only) else {
            return;
        };
        let Contents { copies, placement } = self.contents.get_mut();
        for Segment { range, home, .. } in placement.within(&(0..self.whole.bytes())) {
            let memory = &*copies[home];
            // SAFETY: the application keeps its array for as long as the object, and we wait for the copy.
            let written = self.context.run_now(*home, |queue| unsafe {
                match self.whole {
                    Shape::Buffer(_) => {
                        let to = Place::Pointer(address + range.start);
                        queue.copy(to, Place::Buffer(memory, range.start), range.len())
                    }
                    Shape::Image(image) => {
                        queue.read_image(memory, whole(image), address, row_pitch)
                    }
                }
            });
            // Only a lost device fails here, and every other call says so too.
            drop(written);
        }
    }
}

/// Staging on the heap, for a backend with no host USM. It is only ever reached by address.
struct Heap {
    _room: Vec<u8>,
    address: usize,
}

impl Heap {
    fn new(size: usize) -> Result<Self> {
        let mut room = Vec::new();
        room.try_reserve_exact(size).ok().or_code(
            UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
            "no memory for the mapping",
        )?;
        let address = room.as_mut_ptr() as usize;
        Ok(Self {
            _room: room,
            address,
        })
    }
}

impl Memory for Heap {
    fn address(&self) -> usize {
        self.address
    }
}
