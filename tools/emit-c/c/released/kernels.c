/* ---- Kernels that are built as each process starts, and one gate. ---- */

typedef struct {
  report_t *reports;
  uint32_t seed;
  uint64_t words;
  ur_event_handle_t done;
} launch_t;

enum { GROUPS = 64, LAUNCHES = 4 };

static ur_kernel_handle_t fill_kernel, check_kernel, gate_kernel;
/* Each is an allocation of its own, because few devices let the host touch one that is in use. */
static report_t **reports;
static volatile uint32_t *gate_word;
static const void *kernel_module(size_t *size);

static ur_program_handle_t build(const void *(*module_of)(size_t *size)) {
  ur_program_handle_t program;
  size_t size;
  const void *module = module_of(&size);
#if MODULE_IS_SPIRV
  OK(urProgramCreateWithIL(context, module, size, NULL, &program));
#else
  ur_device_handle_t devices[64];
  const uint8_t *binaries[64];
  size_t sizes[64], bytes;
  OK(urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES, sizeof devices, devices, &bytes));
  uint32_t count = bytes / sizeof *devices;
  for (uint32_t i = 0; i < count; i++)
    binaries[i] = module, sizes[i] = size;
  OK(urProgramCreateWithBinary(context, count, devices, sizes, binaries, NULL, &program));
#endif
  OK(urProgramBuild(context, program, NULL));
  return program;
}

static void build_kernels(void) {
  ur_program_handle_t program = build(kernel_module);
  OK(urKernelCreate(program, "memcts_fill", &fill_kernel));
  OK(urKernelCreate(program, "memcts_check", &check_kernel));
  OK(urKernelCreate(program, "memcts_gate", &gate_kernel));
  EXPECT((reports = calloc(LAUNCHES, sizeof *reports)), "the host has no room");
  for (int i = 0; i < LAUNCHES; i++)
    OK(urUSMHostAlloc(context, NULL, NULL, GROUPS * sizeof(report_t), (void **)&reports[i]));
  OK(urUSMHostAlloc(context, NULL, NULL, 2 * sizeof *gate_word, (void **)&gate_word));
}

#define BY_VALUE(variable) ((argument_t){IS_VALUE, &(variable), sizeof(variable), 0})
#define BY_POINTER(pointer) POINTER(pointer)
#define BY_OBJECT(handle) OBJECT(handle, UR_MEM_FLAG_READ_WRITE)

/* Enqueues `kernel` behind `after`, unless that is NULL, and flushes the queue. Every kernel takes up
 * to three `leading` arguments, then the seed and where to report. */
static launch_t enqueue(ur_queue_handle_t on, ur_kernel_handle_t kernel, const argument_t *leading,
                        uint32_t count, uint64_t words, uint32_t seed, ur_event_handle_t after) {
  static unsigned next;
  launch_t new = {memset(reports[next++ % LAUNCHES], POISON, GROUPS * sizeof(report_t)), seed, words, NULL};
  argument_t arguments[5];
  memcpy(arguments, leading, count * sizeof *leading);
  arguments[count++] = BY_VALUE(seed);
  arguments[count++] = BY_POINTER(new.reports);
  OK(launch(on, kernel, kernel == gate_kernel ? 1 : GROUPS, count, arguments, after ? 1 : 0, after ? &after : NULL, &new.done));
  OK(urQueueFlush(on));
  return new;
}

/* Enqueues the fill or the check kernel on `words` words at `data`. */
HELPER launch_t start(ur_queue_handle_t on, ur_kernel_handle_t kernel, void *data, uint64_t words,
                      uint32_t seed, ur_event_handle_t after) {
  uint64_t offset = 0;
  argument_t leading[] = {BY_POINTER(data), BY_VALUE(offset), BY_VALUE(words)};
  return enqueue(on, kernel, leading, 3, words, seed, after);
}

/* Waits for a launch, and adds up the reports of its first `groups` work-groups. */
HELPER report_t total_of(launch_t launch, unsigned groups) {
  OK(urEventWait(1, &launch.done));
  OK(urEventRelease(launch.done));
  return sum_of(launch.reports, groups, launch.seed);
}

HELPER void finish(launch_t launch) { judge(total_of(launch, GROUPS), launch.words, launch.seed); }

HELPER void kernel_writes(void *data, size_t bytes, uint32_t seed) {
  finish(start(queue, fill_kernel, data, bytes / 4, seed, NULL));
}

HELPER void kernel_sees(void *data, size_t bytes, uint32_t seed) {
  finish(start(queue, check_kernel, data, bytes / 4, seed, NULL));
}

/* A gate holds `queue` until open_gate(). It is a kernel that polls a word of host USM for about ten
 * seconds, if the device allows that. Otherwise it is a kernel that waits for a Level Zero event. */
static launch_t gate;
static ur_native_handle_t native_event;

HELPER bool kernels_may_poll(void) {
  ur_device_usm_access_capability_flags_t granted;
  uint32_t needed = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS;
  if (MODULE_IS_SPIRV)
    needed |= UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS |
              UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS;
  OK(urDeviceGetInfo(device, UR_DEVICE_INFO_USM_HOST_SUPPORT, sizeof granted, &granted, NULL));
  return (granted & needed) == needed;
}

HELPER ur_event_handle_t unsignalled_event(void) {
  ur_native_handle_t ze_context;
  OK(urContextGetNativeHandle(context, &ze_context));
  native_event ? ze_reset(native_event) : (void)(native_event = ze_new_event(ze_context));
  ur_event_native_properties_t borrowed = {UR_STRUCTURE_TYPE_EVENT_NATIVE_PROPERTIES, NULL, false};
  ur_event_handle_t event;
  OK(urEventCreateWithNativeHandle(native_event, context, &borrowed, &event));
  return event;
}

static ur_event_handle_t gate_event;

/* An event has no bound of its own, so a call that blocks behind it would block for ever. */
HELPER void give_up(int signal_number) {
  static const char text[] = "FAILED: the gate gave up before it was opened\n";
  (void)signal_number, (void)!write(STDOUT_FILENO, text, sizeof text - 1);
  _exit(1);
}

HELPER void close_gate(void) {
  uint64_t polls = 10 * 1000 * 1000;
  argument_t leading[] = {BY_POINTER(gate_word), BY_VALUE(polls)};
  *gate_word = 0;
  gate_event = kernels_may_poll() ? NULL : unsignalled_event();
  if (gate_event)
    signal(SIGALRM, give_up), alarm(10);
  gate = gate_event ? start(queue, check_kernel, (void *)gate_word, 0, 0, gate_event)
                    : enqueue(queue, gate_kernel, leading, 2, 1, 0, NULL);
}

HELPER void open_gate(void) {
  if (gate_event) {
    ze_signal(native_event);
    alarm(0);
    finish(gate);
    OK(urEventRelease(gate_event));
    return;
  }
  __atomic_store_n(gate_word, 1, __ATOMIC_RELEASE);
  EXPECT(total_of(gate, 1).words == 1, "the gate gave up before it was opened");
}
