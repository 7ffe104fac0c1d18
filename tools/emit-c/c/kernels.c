/* ---- Kernels. Word i of the pattern `seed` is max(seed + 0x9E3779B1 * i, 1). ----
 *
 * memcts_fill writes the pattern and memcts_check compares with it; memcts_gate spins until the
 * host sets a word. Each work-group fills in a report, so a kernel that did not run cannot pass. */

typedef struct {
  uint64_t words, differing, first_index;
  uint32_t first_value, proof;
} report_t;

typedef struct {
  report_t *reports;
  uint32_t seed;
  uint64_t words;
  ur_event_handle_t done;
} launch_t;

enum { GROUPS = 64, GROUP_SIZE = 256, LAUNCHES = 4 };

static ur_kernel_handle_t fill_kernel, check_kernel, gate_kernel;
/* Each is an allocation of its own, because few devices let the host touch one that is in use. */
static report_t **reports;
static volatile uint32_t *gate_word;
static const void *kernel_module(size_t *size);

HELPER uint32_t pattern_word(uint32_t seed, uint64_t i) {
  uint32_t word = seed + 0x9E3779B1u * (uint32_t)i;
  return word ? word : 1;
}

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

typedef struct {
  enum { VALUE, POINTER, OBJECT, READ_OBJECT } kind;
  const void *value;
  size_t size;
} argument_t;

#define BY_VALUE(variable) ((argument_t){VALUE, &(variable), sizeof(variable)})
#define BY_POINTER(pointer) ((argument_t){POINTER, (const void *)(pointer), sizeof(void *)})
#define BY_OBJECT(handle) ((argument_t){OBJECT, (handle), sizeof(ur_mem_handle_t)})
#define FOR_READING(handle) ((argument_t){READ_OBJECT, (handle), sizeof(ur_mem_handle_t)})

/* Every kernel takes up to three `leading` arguments, then the seed and where to report. */
static void submit(ur_queue_handle_t on, ur_kernel_handle_t kernel, const argument_t *leading, uint32_t count,
                   launch_t launch, uint32_t waits, const ur_event_handle_t *after, ur_event_handle_t *done) {
  size_t zero[3] = {0}, local[3] = {GROUP_SIZE, 1, 1};
  size_t global[3] = {kernel == gate_kernel ? GROUP_SIZE : GROUPS * GROUP_SIZE, 1, 1};
  memset(launch.reports, 0xA5, GROUPS * sizeof(report_t));

  argument_t arguments[5];
  memcpy(arguments, leading, count * sizeof *leading);
  arguments[count++] = BY_VALUE(launch.seed);
  arguments[count++] = BY_POINTER(launch.reports);

#if UR_RELEASE >= 20261
  static const ur_exp_kernel_arg_type_t types[] = {
      UR_EXP_KERNEL_ARG_TYPE_VALUE, UR_EXP_KERNEL_ARG_TYPE_POINTER, UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ,
      UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ};
  ur_exp_kernel_arg_properties_t described[5];
  for (uint32_t i = 0; i < count; i++) {
    described[i] = (ur_exp_kernel_arg_properties_t){
        .stype = UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES,
        .type = types[arguments[i].kind],
        .index = i,
        .size = arguments[i].size,
        .value.value = arguments[i].value};
    if (arguments[i].kind >= OBJECT)
      described[i].value.memObjTuple.flags = arguments[i].kind == OBJECT ? UR_MEM_FLAG_READ_WRITE : UR_MEM_FLAG_READ_ONLY;
  }
  OK(urEnqueueKernelLaunchWithArgsExp(on, kernel, 1, zero, global, local, count, described, NULL,
                                      waits, after, done));
#else
  ur_kernel_arg_mem_obj_properties_t reading = {UR_STRUCTURE_TYPE_KERNEL_ARG_MEM_OBJ_PROPERTIES, NULL, UR_MEM_FLAG_READ_ONLY};
  for (uint32_t i = 0; i < count; i++) {
    const void *value = arguments[i].value;
    if (arguments[i].kind == VALUE)
      OK(urKernelSetArgValue(kernel, i, arguments[i].size, NULL, value));
    else if (arguments[i].kind == POINTER)
      OK(urKernelSetArgPointer(kernel, i, NULL, value));
    else
      OK(urKernelSetArgMemObj(kernel, i, arguments[i].kind == OBJECT ? NULL : &reading, (ur_mem_handle_t)value));
  }
  OK(urEnqueueKernelLaunch(on, kernel, 1, zero, global, local, NO_LAUNCH_PROPERTIES
                           waits, after, done));
#endif
}

/* Enqueues `kernel` behind `after`, unless that is NULL, and flushes the queue. */
static launch_t enqueue(ur_queue_handle_t on, ur_kernel_handle_t kernel, const argument_t *leading,
                        uint32_t count, uint64_t words, uint32_t seed, ur_event_handle_t after) {
  static unsigned next;
  launch_t launch = {reports[next++ % LAUNCHES], seed, words, NULL};
  submit(on, kernel, leading, count, launch, after ? 1 : 0, after ? &after : NULL, &launch.done);
  OK(urQueueFlush(on));
  return launch;
}

/* Enqueues the fill or the check kernel on `words` words at `data`. */
HELPER launch_t start(ur_queue_handle_t on, ur_kernel_handle_t kernel, void *data, uint64_t words,
                      uint32_t seed, ur_event_handle_t after) {
  uint64_t offset = 0;
  argument_t leading[] = {BY_POINTER(data), BY_VALUE(offset), BY_VALUE(words)};
  return enqueue(on, kernel, leading, 3, words, seed, after);
}

/* Waits for a launch if it has an event, and adds up the reports of its first `groups` work-groups. */
HELPER report_t total_of(launch_t launch, unsigned groups) {
  report_t total = {0, 0, UINT64_MAX, 0, 0};
  if (launch.done) {
    OK(urEventWait(1, &launch.done));
    OK(urEventRelease(launch.done));
  }
  for (report_t *group = launch.reports; group < launch.reports + groups; group++) {
    EXPECT(group->proof == (0x600DF00Du ^ launch.seed), "a kernel is complete but did not run");
    total.words += group->words;
    total.differing += group->differing;
    if (group->first_index < total.first_index)
      total.first_index = group->first_index, total.first_value = group->first_value;
  }
  return total;
}

HELPER void finish(launch_t launch) {
  report_t total = total_of(launch, GROUPS);
  EXPECT(total.words == launch.words, "a kernel covered %zu of %zu words", (size_t)total.words,
         (size_t)launch.words);
  EXPECT(total.differing == 0, "%zu of %zu words differ; word %zu is 0x%08x, not 0x%08x",
         (size_t)total.differing, (size_t)total.words, (size_t)total.first_index, total.first_value,
         pattern_word(launch.seed, total.first_index));
}

HELPER void kernel_writes(void *data, size_t bytes, uint32_t seed) {
  finish(start(queue, fill_kernel, data, bytes / 4, seed, NULL));
}

HELPER void kernel_sees(void *data, size_t bytes, uint32_t seed) {
  finish(start(queue, check_kernel, data, bytes / 4, seed, NULL));
}

/* A gate holds `queue` until open_gate(). It is a kernel that polls a word of host USM for about ten
 * seconds, if the device allows that. Otherwise it is a kernel that waits for a Level Zero event. */
static launch_t gate;
static void *native_event;

HELPER bool kernels_may_poll(void) {
  ur_device_usm_access_capability_flags_t granted;
  uint32_t needed = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS;
  if (MODULE_IS_SPIRV)
    needed |= UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS |
              UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS;
  OK(urDeviceGetInfo(device, UR_DEVICE_INFO_USM_HOST_SUPPORT, sizeof granted, &granted, NULL));
  return (granted & needed) == needed;
}

HELPER void *level_zero(const char *name) {
  void *loader = dlopen("libze_loader.so.1", RTLD_NOW);
  EXPECT(loader, "this device needs Level Zero for a gate: %s", dlerror());
  return dlsym(loader, name);
}

/* The two descriptors of ze_api.h are spelt out, so that only UR's header is needed. */
HELPER ur_event_handle_t unsignalled_event(void) {
  enum { POOL_DESC = 0x10, EVENT_DESC = 0x11, HOST_VISIBLE = 1, HOST_SCOPE = 4 };
  struct { uint32_t stype; const void *next; uint32_t flags, count; } for_one = {POOL_DESC, NULL, HOST_VISIBLE, 1};
  struct { uint32_t stype; const void *next; uint32_t index, signal, wait; } scopes = {EVENT_DESC, NULL, 0, HOST_SCOPE, HOST_SCOPE};
  uint32_t (*zeEventPoolCreate)(ur_native_handle_t, void *, uint32_t, void *, void **) = level_zero("zeEventPoolCreate");
  uint32_t (*zeEventCreate)(void *, void *, void **) = level_zero("zeEventCreate");
  uint32_t (*zeEventHostReset)(void *) = level_zero("zeEventHostReset");
  if (native_event) {
    EXPECT_EQ(zeEventHostReset(native_event), 0);
  } else {
    ur_native_handle_t ze_context;
    void *pool;
    OK(urContextGetNativeHandle(context, &ze_context));
    EXPECT_EQ(zeEventPoolCreate(ze_context, &for_one, 0, NULL, &pool), 0);
    EXPECT_EQ(zeEventCreate(pool, &scopes, &native_event), 0);
  }
  ur_event_native_properties_t borrowed = {UR_STRUCTURE_TYPE_EVENT_NATIVE_PROPERTIES, NULL, false};
  ur_event_handle_t event;
  OK(urEventCreateWithNativeHandle((ur_native_handle_t)native_event, context, &borrowed, &event));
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
    uint32_t (*zeEventHostSignal)(void *) = level_zero("zeEventHostSignal");
    EXPECT_EQ(zeEventHostSignal(native_event), 0);
    alarm(0);
    finish(gate);
    OK(urEventRelease(gate_event));
    return;
  }
  __atomic_store_n(gate_word, 1, __ATOMIC_RELEASE);
  EXPECT(total_of(gate, 1).words == 1, "the gate gave up before it was opened");
}
