//! What the software device promises the runtimes above it.

mod events;
mod kernels;
mod out_of_order;
mod strictness;

use memcts_soft_device::*;

const DISCRETE: DeviceId = DeviceId(0);
const WITH_SYSTEM_MEMORY: DeviceId = DeviceId(1);
const INTEGRATED: DeviceId = DeviceId(2);
const GRANULE: usize = 64 << 10;
const GROUPS: usize = 3;

/// The sum of a launch's reports.
#[derive(Debug, PartialEq)]
struct Found {
    words: u64,
    differing: u64,
    first: Option<(u64, u32)>,
}

struct Gpu {
    machine: Machine,
    queue: Queue,
}

impl Gpu {
    fn new(device: DeviceId) -> Self {
        Self::of(&Machine::default(), device)
    }

    fn of(machine: &Machine, device: DeviceId) -> Self {
        Self {
            machine: machine.clone(),
            queue: machine.create_queue(device).unwrap(),
        }
    }

    fn allocate(&self, size: usize) -> Allocation {
        self.machine
            .allocate(Placement::Device(self.queue.device()), size, 0)
            .unwrap()
    }

    fn run(&self, submission: impl Into<Submission>) -> Result<(), Fault> {
        // SAFETY: the work is over when this returns.
        unsafe { self.queue.submit(submission) };
        self.queue.finish()
    }

    fn download<const N: usize>(&self, from: Address) -> [u8; N] {
        let mut bytes = [0; N];
        self.run(Work::Copy {
            to: bytes.as_mut_ptr() as Address,
            from,
            size: N,
        })
        .unwrap();
        bytes
    }

    fn launch(
        &self,
        kernel: Kernel,
        leading: &[Argument],
        seed: u32,
        indirect: bool,
    ) -> Result<Found, Fault> {
        let reports = self.allocate(32 * GROUPS);
        let arguments = [
            leading,
            &[seed.into(), reports.address()].map(Argument::Value),
        ]
        .concat();
        self.run(Work::Launch(
            Launch::new(kernel, arguments, GROUPS as u64, indirect).unwrap(),
        ))?;

        let mut found = Found {
            words: 0,
            differing: 0,
            first: None,
        };
        for group in 0..GROUPS as u64 {
            let field = |index: u64| {
                u64::from_le_bytes(self.download(reports.address() + 32 * group + 8 * index))
            };
            assert_eq!((field(3) >> 32) as u32, 0x600D_F00D ^ seed);
            found.words += field(0);
            found.differing += field(1);
            found.first = found
                .first
                .or((field(2) != u64::MAX).then(|| (field(2), field(3) as u32)));
        }
        Ok(found)
    }

    fn fill(&self, data: Address, size: usize, seed: u32) -> Result<(), Fault> {
        self.launch(
            Kernel::Fill,
            &[data, 0, size as u64 / 4].map(Argument::Value),
            seed,
            false,
        )
        .map(drop)
    }

    fn check(&self, data: Address, size: usize, seed: u32) -> Result<Found, Fault> {
        self.launch(
            Kernel::Check,
            &[data, 0, size as u64 / 4].map(Argument::Value),
            seed,
            false,
        )
    }

    fn sees(&self, data: Address, size: usize, seed: u32) -> bool {
        self.check(data, size, seed)
            == Ok(Found {
                words: size as u64 / 4,
                differing: 0,
                first: None,
            })
    }
}

fn faults_at<T>(outcome: Result<T, Fault>, expected: Address) -> bool {
    matches!(outcome, Err(Fault::PageFault { address, .. }) if address == expected)
}
