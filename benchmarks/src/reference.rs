//! Our side of the GPU comparisons: the reference implementation on CUDA, called through its table
//! with no trace layer and no fixture in between.

use std::ptr::{null, null_mut};
use std::sync::{Arc, LazyLock};

use memcts_fixtures::{Runtime, RuntimeOptions};
use memcts_kernels::{GROUP_SIZE, MEMORY, Report, groups_for};
use ur_sys::*;

use crate::Must;

/// The seed of all the data that is timed.
pub(crate) const SEED: u32 = 7;

/// The first GPU, with a queue and kernels. All of it lives as long as the process.
pub(crate) struct Reference {
    pub(crate) api: Arc<dyn Api>,
    pub(crate) device: ur_device_handle_t,
    pub(crate) context: ur_context_handle_t,
    pub(crate) queue: ur_queue_handle_t,
    pub(crate) fill: ur_kernel_handle_t,
    pub(crate) check: ur_kernel_handle_t,
    /// Host USM with room for the reports of any launch.
    pub(crate) reports: usize,
}

impl Reference {
    /// The GPU, or why there is none.
    pub(crate) fn get() -> Result<&'static Self, &'static str> {
        static GPU: LazyLock<Result<Reference, String>> = LazyLock::new(|| {
            let api = memcts_front::api(&[memcts_cuda::BACKEND]);
            // This also lets a peer duplicate our descriptors.
            let runtime = Runtime::new(api.clone(), RuntimeOptions::default());
            match runtime.map_err(|failure| failure.to_string())?.absences() {
                [] => Ok(Reference::start(api)),
                [absence, ..] => Err(absence.why.clone()),
            }
        });
        GPU.as_ref().map_err(String::as_str)
    }

    fn start(api: Arc<dyn Api>) -> Self {
        let (mut adapter, mut platform, mut device, mut context) = Default::default();
        let (mut queue, mut program, mut fill, mut check) = Default::default();
        let (mut ptx, mut len) = (MEMORY.ptx.as_ptr(), MEMORY.ptx.len());
        let (mut reports, size) = (null_mut(), groups_for(u64::MAX) * size_of::<Report>());
        // SAFETY: each call writes one handle, and is given only those made before it.
        unsafe {
            api.urAdapterGet(1, &mut adapter, null_mut()).must();
            api.urPlatformGet(adapter, 1, &mut platform, null_mut())
                .must();
            api.urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &mut device, null_mut())
                .must();
            api.urContextCreate(1, &device, null(), &mut context).must();
            api.urQueueCreate(context, device, null(), &mut queue)
                .must();
            let (devices, lens, code) = (&raw mut device, &raw mut len, &raw mut ptx);
            api.urProgramCreateWithBinary(context, 1, devices, lens, code, null(), &mut program)
                .must();
            api.urProgramBuild(context, program, null()).must();
            api.urKernelCreate(program, c"memcts_fill".as_ptr(), &mut fill)
                .must();
            api.urKernelCreate(program, c"memcts_check".as_ptr(), &mut check)
                .must();
            api.urUSMHostAlloc(context, null(), NO_POOL, size, &mut reports)
                .must();
        }
        Self {
            api,
            device,
            context,
            queue,
            fill,
            check,
            reports: reports as usize,
        }
    }

    /// Runs `work` with device USM that holds the pattern.
    pub(crate) fn with_pattern(&self, size: usize, work: impl FnOnce(usize)) {
        let (api, mut data) = (&self.api, null_mut());
        // SAFETY: the memory is `size` bytes, and is freed once the queue is finished.
        unsafe {
            api.urUSMDeviceAlloc(self.context, self.device, null(), NO_POOL, size, &mut data)
                .must();
            self.launch(self.fill, data as usize, size);
            self.finish();
            work(data as usize);
            self.finish();
            api.urUSMFree(self.context, data).must();
        }
    }

    /// Enqueues `fill` or `check`.
    ///
    /// # Safety
    /// The GPU can reach the range until the kernel is done.
    pub(crate) unsafe fn launch(&self, kernel: ur_kernel_handle_t, data: usize, size: usize) {
        let (offset, words) = (0_u64, size as u64 / 4);
        let arguments = [
            pointer(0, data),
            value(1, &offset),
            value(2, &words),
            value(3, &SEED),
            pointer(4, self.reports),
        ];
        let (api, queue, list) = (&self.api, self.queue, arguments.as_ptr());
        let items = groups_for(words) * GROUP_SIZE;
        // SAFETY: the arguments are the kernel's, and the caller vouches for the range.
        unsafe {
            api.urEnqueueKernelLaunchWithArgsExp(
                queue,
                kernel,
                1,
                null(),
                &items,
                &GROUP_SIZE,
                5,
                list,
                null(),
                0,
                null(),
                null_mut(),
            )
            .must();
        }
    }

    pub(crate) fn finish(&self) {
        // SAFETY: the queue is live.
        unsafe { self.api.urQueueFinish(self.queue).must() };
    }

    /// Checks that the last kernel, which is done, went over `size` bytes and found them right.
    pub(crate) fn assert_checked(&self, size: usize) {
        let words = size as u64 / 4;
        // SAFETY: there is room for that many reports, and no kernel is writing them.
        let reports =
            unsafe { std::slice::from_raw_parts_mut(self.reports as _, groups_for(words)) };
        let sum = Report::sum(SEED, reports).map(|sum| (sum.words, sum.differing));
        assert_eq!(sum, Ok((words, 0)));
        reports.fill(Report::default());
    }
}

const NO_POOL: ur_usm_pool_handle_t = ur_usm_pool_handle_t::NULL;

fn pointer(index: u32, address: usize) -> ur_exp_kernel_arg_properties_t {
    let mut argument = value(index, &address);
    argument.r#type = UR_EXP_KERNEL_ARG_TYPE_POINTER;
    argument.value.pointer = address as *const c_void;
    argument
}

fn value<T>(index: u32, value: &T) -> ur_exp_kernel_arg_properties_t {
    let mut argument = ur_exp_kernel_arg_properties_t {
        r#type: UR_EXP_KERNEL_ARG_TYPE_VALUE,
        index,
        size: size_of::<T>(),
        ..Default::default()
    };
    argument.value.value = std::ptr::from_ref(value).cast();
    argument
}
