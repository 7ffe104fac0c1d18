//! Commands, and how they reach a queue of the software device.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use level_zero_sys::*;
use memcts_soft_device::{
    Address, DeviceId, Fence, Machine, Queue, Signal, Status, Submission, Work,
};

use crate::driver::{Device, Driver};
use crate::event::Event;
use crate::handle::Handle;
use crate::overlap::{Order, Overlapping, may_overlap};
use crate::refusal::{Outcome, completion};
use crate::usm::Block;

/// One appended command.
#[derive(Default)]
pub struct Command {
    pub steps: Vec<Work>,
    pub waits: Vec<Handle<Event>>,
    pub signal: Option<Handle<Event>>,
    /// Pointers into the memory that it uses. As in Intel's driver, freeing that is put off until
    /// the command is over.
    pub pointers: Vec<Address>,
    /// It may use any allocation.
    pub indirect: bool,
    /// Where its kernel uses atomics.
    pub atomic_at: Option<Address>,
    /// The device of the image that its kernel uses.
    pub image_owner: Option<DeviceId>,
    pub keep_alive: Vec<Arc<dyn Any + Send + Sync>>,
    /// Made when it is appended, and again for each later execution.
    pub ties: Option<Ties>,
}

/// The signals of counter events that one execution of a command waits for and gives.
pub struct Ties {
    waits: Vec<Fence>,
    signal: Option<Signal>,
}

impl Command {
    pub fn new(work: Work, pointers: &[Address]) -> Self {
        Self {
            steps: vec![work],
            pointers: pointers.into(),
            ..Self::default()
        }
    }

    pub fn tie(&self) -> Outcome<Ties> {
        // Waits first: a command may wait for the event that it signals.
        let waits = self
            .waits
            .iter()
            .filter_map(|event| Some(event.counter().ok()?.fence()))
            .collect();
        let counter = self.signal.as_ref().and_then(|event| event.counter().ok());
        Ok(Ties {
            waits,
            signal: counter.map(|event| event.arm()).transpose()?,
        })
    }

    fn flag_waits(&self) -> impl Iterator<Item = Work> {
        self.waits
            .iter()
            .filter(|event| event.flag().is_ok())
            .cloned()
            .map(|event| {
                Work::Call(Arc::new(move || match event.wait_for(Duration::MAX) {
                    Status::Failed(fault) => Err(fault),
                    Status::Complete | Status::Pending => Ok(()),
                }))
            })
    }
}

/// Sets a flag when a submission is over, even one that a lost device never ran.
struct SetWhenOver {
    event: Handle<Event>,
    machine: Machine,
    device: DeviceId,
}

impl Drop for SetWhenOver {
    fn drop(&mut self) {
        if let Event::Flag(flag) = &*self.event {
            flag.set(self.machine.fault(self.device));
        }
    }
}

/// Ends the process, as Intel's driver does after a page fault on a device with no scratch page.
fn abort(why: impl Display) -> ! {
    eprintln!("Segmentation fault from GPU: {why}; aborting.");
    std::process::abort()
}

/// Aborts when a submission is over, if its device has faulted.
struct AbortOnFault(Machine, DeviceId);

impl Drop for AbortOnFault {
    fn drop(&mut self) {
        if let Some(fault) = self.0.fault(self.1) {
            abort(fault);
        }
    }
}

/// What runs a command queue or an immediate command list.
pub struct Engine {
    driver: Handle<Driver>,
    queue: Queue,
    overlapping: Overlapping,
    synchronous: bool,
}

impl Engine {
    pub fn start(
        driver: Handle<Driver>,
        device: &Device,
        desc: &ze_command_queue_desc_t,
    ) -> Outcome<Arc<Self>> {
        let queue = driver.machine.create_queue(device.id)?;
        let engine = Arc::new(Self {
            driver,
            queue,
            overlapping: Overlapping::default(),
            synchronous: desc.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
        });
        let mut engines = device.engines.lock();
        engines.retain(|engine| engine.strong_count() > 0);
        engines.push(Arc::downgrade(&engine));
        Ok(engine)
    }

    pub fn run(&self, command: &mut Command, order: Order) -> Outcome {
        let device = self.queue.device();
        self.driver.check(device)?;
        let ties = command.ties.take().map_or_else(|| command.tie(), Ok)?;
        let blocks = self.blocks_of(command);

        let violation = self
            .violation(command)
            .map(|why| Work::Call(Arc::new(move || abort(&why))));
        let steps = command
            .flag_waits()
            .chain(violation)
            .chain(command.steps.iter().cloned());
        let mut submissions: Vec<_> = steps.map(Submission::from).collect();
        if submissions.is_empty() {
            submissions.push(Submission::default());
        }
        submissions[0].waits = ties.waits;
        let last = submissions.last_mut().expect("there is at least one");
        last.signals.extend(ties.signal);
        last.keep_alive.clone_from(&command.keep_alive);
        last.keep_alive
            .extend(blocks.iter().map(|block| block.clone() as _));
        if let Some(event) = command.signal.clone().filter(|event| event.flag().is_ok()) {
            last.keep_alive.push(Arc::new(SetWhenOver {
                event,
                machine: self.driver.machine.clone(),
                device,
            }));
        }
        if self.driver.traits.aborts_on_fault {
            last.keep_alive.insert(
                0,
                Arc::new(AbortOnFault(self.driver.machine.clone(), device)),
            );
        }

        let overlaps = self.driver.options.reordering_lists
            && order == Order::Free
            && matches!(&command.steps[..], [work] if may_overlap(work));
        if !overlaps {
            self.overlapping.join(&self.queue);
        }
        for submission in submissions {
            // SAFETY: Level Zero makes the application keep host memory valid while a command uses it.
            let fence = unsafe {
                match overlaps && may_overlap(&submission.work) {
                    true => {
                        self.overlapping
                            .submit(&self.driver.machine, &self.queue, submission)?
                    }
                    false => self.queue.submit(submission),
                }
            };
            blocks.iter().for_each(|block| block.used_by(&fence));
        }
        if self.synchronous {
            self.synchronize(Duration::MAX)
        } else {
            Ok(())
        }
    }

    /// A fault that the page table cannot see, because it depends on the kind of memory.
    fn violation(&self, command: &Command) -> Option<String> {
        let (traits, device) = (self.driver.traits, self.queue.device());
        if let Some(owner) = command.image_owner
            && owner != device
            && !traits.peer_images
        {
            return Some(format!(
                "a kernel on simulated device {} uses an image of device {}",
                device.0, owner.0
            ));
        }
        let address = command.atomic_at.filter(|_| !traits.host_atomics)?;
        (self.driver.usm.find(address)?.kind == ZE_MEMORY_TYPE_HOST)
            .then(|| format!("AtomicAccessViolation in host memory at {address:#x}"))
    }

    fn blocks_of(&self, command: &Command) -> Vec<Arc<Block>> {
        let usm = &self.driver.usm;
        if command.indirect {
            usm.blocks.read().values().cloned().collect()
        } else {
            command
                .pointers
                .iter()
                .filter_map(|&pointer| usm.find(pointer))
                .collect()
        }
    }

    /// The fence of every command so far. Later commands wait for it too.
    pub fn fence(&self) -> Fence {
        self.overlapping.join(&self.queue);
        self.queue.fence()
    }

    pub fn synchronize(&self, limit: Duration) -> Outcome {
        match self.fence().wait_for(limit) {
            Status::Pending => completion(Status::Pending),
            Status::Complete => self.driver.check(self.queue.device()),
            Status::Failed(fault) => Err(self.queue.finish().err().unwrap_or(fault).into()),
        }
    }
}
