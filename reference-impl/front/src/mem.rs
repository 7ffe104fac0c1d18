//! Buffers and images.
//!
//! A plain object works on every device of its context. Where the backend's buffers are per device,
//! it has a copy on each device that has used it, and its contents move to whichever uses it next. A
//! hinted object stays where it was placed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memcts_backend::{
    self as backend, Connection, DeviceId, ImageShape, Memory, MemoryKind, PIXEL_BYTES, Place,
    Rect, UsmKind,
};
use parking_lot::Mutex;
use ur_sys::*;

use crate::boundary::has;
use crate::context::Context;
use crate::error::{OrCode, Result, ensure};
use crate::handle::Ref;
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

struct Placement {
    copies: BTreeMap<DeviceId, Arc<dyn Memory>>,
    /// The device whose copy is current.
    home: DeviceId,
    /// Complete once the contents have arrived there. Other queues must wait for this, because the
    /// application cannot know of a migration and so cannot order them behind it.
    arrived: Option<Arc<dyn backend::Event>>,
}

/// A mapped part of a buffer.
pub struct Mapped {
    pub host: usize,
    pub range: Range<usize>,
    pub written: bool,
}

/// A buffer or an image.
pub struct Mem {
    pub shape: Shape,
    migrates: bool,
    placement: Mutex<Placement>,
    /// With `USE_HOST_POINTER`, the array that mappings show and that gets the contents at the end.
    host: Option<HostData>,
    read_only: bool,
    /// Without that flag, the memory that mappings show.
    staging: OnceLock<Box<dyn Memory>>,
    pub mapped: Mutex<Vec<Mapped>>,
    pub users: Users,
    pub context: Ref<Context>,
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
        Ok(Self {
            shape,
            migrates: hint.is_none() && !context.driver.has_context_wide_buffers(),
            placement: Mutex::new(Placement {
                copies: BTreeMap::from([(home, memory)]),
                home,
                arrived: None,
            }),
            host: data.filter(|_| has(flags, UR_MEM_FLAG_USE_HOST_POINTER)),
            read_only: has(flags, UR_MEM_FLAG_READ_ONLY),
            staging: OnceLock::new(),
            mapped: Mutex::default(),
            users: Users::default(),
            context,
        })
    }

    fn follows(&self, queue: &Queue) -> bool {
        self.migrates && Arc::ptr_eq(&self.context, &queue.context)
    }

    /// Refuses a use that the connection from the object to `queue` does not allow.
    pub fn allow(&self, queue: &Queue, usage: Use) -> Result {
        if self.follows(queue) {
            return Ok(());
        }
        let home = self.placement.lock().home;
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

    /// The backend's object for the next command of `queue`. The command's waits must be enqueued first.
    pub fn on(&self, queue: &Queue) -> Result<Arc<dyn Memory>> {
        let mut placement = self.placement.lock();
        if let Some(arrived) = &placement.arrived {
            queue.stream.wait(arrived)?;
        }
        let current = Arc::clone(&placement.copies[&placement.home]);
        let device = queue.device.id;
        if !self.follows(queue) || placement.home == device {
            return Ok(current);
        }

        let local = match placement.copies.get(&device) {
            Some(local) => Arc::clone(local),
            None => self.shape.allocate(&self.context, device)?,
        };
        placement.copies.insert(device, Arc::clone(&local));
        let driver = queue.stream.driver();
        match self.shape {
            // SAFETY: neither end is a pointer.
            Shape::Buffer(size) => unsafe {
                driver.copy(Place::Buffer(&*local, 0), Place::Buffer(&*current, 0), size)
            },
            Shape::Image(image) => {
                driver.copy_image(&*local, whole(image), &*current, whole(image))
            }
        }?;
        // Counted here, since the command that follows may yet fail.
        self.users.add(&queue.stream.ticket());
        placement.arrived = Some(driver.record(false)?);
        placement.home = device;
        Ok(local)
    }

    /// The host address at which a mapping shows the buffer's first byte.
    pub fn window(&self) -> Result<usize> {
        if let Some(host) = self.host {
            return Ok(host.address);
        }
        if self.staging.get().is_none() {
            // Host USM where there is any: a driver may block on a copy to pageable memory.
            let size = self.shape.bytes();
            let staging = match self.context.all_have(|has| has.host_usm) {
                true => self.context.driver.allocate(UsmKind::Host, size, 0)?,
                false => Box::new(Heap::new(size)?),
            };
            self.staging.get_or_init(|| staging);
        }
        Ok(self.staging.wait().address())
    }
}

impl Drop for Mem {
    fn drop(&mut self) {
        self.users.wait();
        let Some(HostData { address, row_pitch }) = self.host.filter(|_| !self.read_only) else {
            return;
        };
        let Placement { copies, home, .. } = self.placement.get_mut();
        let memory = &*copies[home];
        // SAFETY: the application keeps its array for as long as the object, and we wait for the copy.
        let written = self.context.run_now(*home, |queue| unsafe {
            match self.shape {
                Shape::Buffer(size) => {
                    queue.copy(Place::Pointer(address), Place::Buffer(memory, 0), size)
                }
                Shape::Image(image) => queue.read_image(memory, whole(image), address, row_pitch),
            }
        });
        // Only a lost device fails here, and every other call says so too.
        drop(written);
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
