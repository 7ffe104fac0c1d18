//! An event's round trip between two processes: ours against CUDA's own IPC events.
//!
//! This process signals its event and tells the peer over a socket. The peer's queue waits for that
//! event and signals its own, and the peer tells us. We then wait for its event on the host. Both
//! kinds of event need those messages, because a wait applies to the latest signal that has been
//! enqueued.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{self, Command};
use std::ptr::{null, null_mut};
use std::{env, slice};

use cudarc::driver::sys::*;
use ur_sys::*;

use crate::direct::Direct;
use crate::gpu::SMALL;
use crate::reference::Reference;
use crate::{Bench, Must, Target};

const PEER: &str = "MEMCTS_BENCHMARK_PEER";

/// Which round trip to make. It crosses the socket as two bytes.
#[derive(Clone, Copy)]
struct Trip {
    /// Whether the events are CUDA's own.
    native: bool,
    /// Whether each side runs a kernel before its signal.
    kernel: bool,
}

/// If this process was started as the other end of the round trip, serves as that and exits.
pub fn serve_if_peer() {
    if env::var_os(PEER).is_none() {
        return;
    }
    let gpu = Reference::get().expect("the peer's GPU");
    let socket = io::stdin().as_fd().try_clone_to_owned();
    gpu.with_pattern(SMALL, |data| {
        let end = TripEnd::connect(gpu, socket.expect("the peer's socket").into(), data);
        let mut request = [0; 2];
        while (&end.socket).read_exact(&mut request).is_ok() {
            let [native, kernel] = request.map(|flag| flag != 0);
            end.hold_queue(native);
            end.signal_and_tell(Trip { native, kernel });
        }
    });
    process::exit(0);
}

pub(crate) fn round_trip(bench: &mut dyn Bench) {
    let gpu = match Reference::get() {
        Ok(gpu) => gpu,
        Err(why) => return bench.skip("Event round trip", why),
    };
    let (socket, theirs) = UnixStream::pair().expect("a socket pair");
    let mut peer = Command::new(env::current_exe().expect("our own path"))
        .env(PEER, "1")
        .stdin(OwnedFd::from(theirs))
        .spawn()
        .expect("starting the peer");
    gpu.with_pattern(SMALL, |data| {
        let end = TripEnd::connect(gpu, socket, data);
        for (kernel, name) in [
            (false, "Event round trip, idle queues"),
            (true, "Event round trip, a kernel on each side"),
        ] {
            let trip = |native| end.trip(Trip { native, kernel });
            let baseline = ("CUDA's IPC events", &mut (|| trip(true)) as _);
            bench.compare(name, Target::Speedup(1.0), &mut || trip(false), baseline);
        }
    });
    assert!(peer.wait().is_ok_and(|status| status.success()));
}

/// This process's event and the other's, opened.
struct EventPair<T> {
    mine: T,
    theirs: T,
}

/// One process's end. Its events live as long as the process.
struct TripEnd {
    gpu: &'static Reference,
    direct: Direct,
    socket: UnixStream,
    /// Device USM for the kernel to check.
    data: usize,
    ours: EventPair<ur_event_handle_t>,
    native: EventPair<CUevent>,
}

impl TripEnd {
    fn connect(gpu: &'static Reference, socket: UnixStream, data: usize) -> Self {
        let (api, direct) = (&gpu.api, Direct::beside(gpu));
        let exchange = |mine: &[u8]| {
            let mut theirs = vec![0; mine.len()];
            (&socket).write_all(mine).expect("sending a handle");
            (&socket)
                .read_exact(&mut theirs)
                .expect("receiving a handle");
            theirs
        };
        let [mut ours, mut opened] = [ur_event_handle_t::NULL; 2];
        let [mut native, mut native_opened] = [null_mut(); 2];
        let description = ur_exp_event_desc_t {
            flags: UR_EXP_EVENT_FLAG_IPC_EXP,
            ..Default::default()
        };
        let flags = CUevent_flags::CU_EVENT_INTERPROCESS as u32
            | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: each call writes what it says, and both processes' handles are of one size.
        unsafe {
            let (mut bytes, mut size) = (null_mut(), 0);
            api.urEventCreateExp(gpu.context, gpu.device, &description, &mut ours)
                .must();
            api.urIPCGetEventHandleExp(ours, &mut bytes, &mut size)
                .must();
            let theirs = exchange(slice::from_raw_parts(bytes.cast(), size));
            api.urIPCOpenEventHandleExp(gpu.context, theirs.as_ptr().cast(), size, &mut opened)
                .must();

            let mut handle = CUipcEventHandle { reserved: [0; 64] };
            cuEventCreate(&mut native, flags).must();
            cuIpcGetEventHandle(&mut handle, native).must();
            let theirs = exchange(&handle.reserved.map(|byte| byte as u8));
            handle.reserved = std::array::from_fn(|at| theirs[at] as c_char);
            cuIpcOpenEventHandle(&mut native_opened, handle).must();
        }
        Self {
            gpu,
            direct,
            socket,
            data,
            ours: EventPair {
                mine: ours,
                theirs: opened,
            },
            native: EventPair {
                mine: native,
                theirs: native_opened,
            },
        }
    }

    fn trip(&self, round: Trip) {
        self.signal_and_tell(round);
        (&self.socket)
            .read_exact(&mut [0; 2])
            .expect("the peer's answer");
        // SAFETY: the events are live.
        unsafe {
            if round.native {
                cuEventSynchronize(self.native.theirs).must();
            } else {
                self.gpu.api.urEventWait(1, &self.ours.theirs).must();
            }
        }
        // The peer's signal came after ours, so our kernel must be done.
        if round.kernel {
            self.gpu.assert_checked(SMALL);
        }
    }

    fn hold_queue(&self, native: bool) {
        let (gpu, api) = (self.gpu, &self.gpu.api);
        // SAFETY: the queue, the stream and the events are live.
        unsafe {
            if native {
                cuStreamWaitEvent(self.direct.stream, self.native.theirs, 0).must();
            } else {
                api.urEnqueueEventsWait(gpu.queue, 1, &self.ours.theirs, null_mut())
                    .must();
            }
        }
    }

    fn signal_and_tell(&self, round: Trip) {
        let (gpu, api, mut event) = (self.gpu, &self.gpu.api, self.ours.mine);
        // SAFETY: as above, and the data outlives the last round.
        unsafe {
            if round.native {
                round
                    .kernel
                    .then(|| self.direct.launch_check(self.data, SMALL));
                cuEventRecord(self.native.mine, self.direct.stream).must();
            } else {
                round
                    .kernel
                    .then(|| gpu.launch(gpu.check, self.data, SMALL));
                api.urEnqueueEventsWaitWithBarrierExt(gpu.queue, null(), 0, null(), &mut event)
                    .must();
            }
        }
        let message = [round.native, round.kernel].map(u8::from);
        (&self.socket)
            .write_all(&message)
            .expect("telling the other process");
    }
}
