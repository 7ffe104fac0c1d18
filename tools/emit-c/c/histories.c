/* ---- Histories. ----
 *
 * AT(B, JOINT) { .. } runs a block in process B, with `device`, `context` and the kernels set to
 * that endpoint's. The data that step N writes is the pattern SEED(N). */

#include <pthread.h>

#define AT(process, endpoint) IN(process) for (bool once = use_endpoint(endpoint); once; once = false)
#define SEED(step) (0x85EBCA6Bu * (step))
#define WORD_STEP 0x9E3779B1u
#define UNREPEATED SIZE_MAX
#define EVENTS(...) ((ur_event_handle_t[]){__VA_ARGS__})
#define ORIGIN(x, y, z) ((ur_rect_offset_t){x, y, z})
#define REGION(width, height, depth) ((ur_rect_region_t){width, height, depth})
#define ORDER uint32_t count, const ur_event_handle_t *after, ur_event_handle_t *done

enum { OWN, OTHER_CONTEXT, JOINT, SECOND_DEVICE, ENDPOINTS, SLOTS = 64 };

static struct endpoint {
  ur_device_handle_t device;
  ur_context_handle_t context;
  ur_kernel_handle_t fill, check, indirect, gate, fill_image, check_image;
  /* Host USM for reports and stored pointers, which is used in turn. */
  void *slots[SLOTS];
  unsigned next_slot;
  void *native_event;
} endpoints[ENDPOINTS], *here;

static unsigned second_device_index, gate_milliseconds;
/* All the processes see this. */
static volatile int *gate_is_closed;

HELPER void begin_history(unsigned second_device, unsigned milliseconds) {
  second_device_index = second_device, gate_milliseconds = milliseconds;
  gate_is_closed = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void open_endpoint(struct endpoint *it, ur_device_handle_t on, ur_context_handle_t in) {
  ur_bool_t yes = true;
  it->device = device = on, it->context = context = in;
  ur_program_handle_t program = build(kernel_module);
  OK(urKernelCreate(program, "memcts_fill", &it->fill));
  OK(urKernelCreate(program, "memcts_check", &it->check));
  OK(urKernelCreate(program, "memcts_check_indirect", &it->indirect));
  OK(urKernelCreate(program, "memcts_gate", &it->gate));
  urKernelSetExecInfo(it->indirect, UR_KERNEL_EXEC_INFO_USM_INDIRECT_ACCESS, sizeof yes, NULL, &yes);
  for (int i = 0; i < SLOTS; i++)
    OK(urUSMHostAlloc(context, NULL, NULL, GROUPS * sizeof(report_t), &it->slots[i]));
}

HELPER bool use_endpoint(int which) {
  if (!endpoints[OWN].context)
    open_endpoint(&endpoints[OWN], device, context);
  ur_device_handle_t target = endpoints[OWN].device;
  ur_context_handle_t made;
  if (which == OTHER_CONTEXT && !endpoints[which].context) {
    OK(urContextCreate(1, &target, NULL, &made));
    open_endpoint(&endpoints[which], target, made);
  } else if (!endpoints[which].context) {
    bool target_is_first = device_index < second_device_index;
    device_index = second_device_index;
    find_device();
    ur_device_handle_t second = device;
    ur_device_handle_t both[] = {target_is_first ? target : second, target_is_first ? second : target};
    OK(urContextCreate(2, both, NULL, &made));
    open_endpoint(&endpoints[JOINT], target, made);
    open_endpoint(&endpoints[SECOND_DEVICE], second, made);
  }
  here = &endpoints[which];
  device = here->device, context = here->context;
  fill_kernel = here->fill, check_kernel = here->check, gate_kernel = here->gate;
  fill_image_kernel = here->fill_image, check_image_kernel = here->check_image;
  return true;
}

HELPER ur_device_handle_t other_device(void) {
  return endpoints[here == &endpoints[JOINT] ? SECOND_DEVICE : JOINT].device;
}

HELPER ur_queue_handle_t new_queue(ur_queue_flags_t flags) {
  ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL, flags};
  ur_queue_handle_t made;
  OK(urQueueCreate(context, device, &properties, &made));
  return made;
}

HELPER ur_usm_pool_handle_t new_pool(void) {
  ur_usm_pool_desc_t description = {UR_STRUCTURE_TYPE_USM_POOL_DESC, NULL, 0};
  ur_usm_pool_handle_t made;
  OK(urUSMPoolCreate(context, &description, &made));
  return made;
}

/* Level Zero's own import wants its pages aligned to 64 KiB, and may reach 2 MiB past them. */
enum { PAGES_ALIGNMENT = 64 << 10, PAGES_MARGIN = 2 << 20 };

HELPER char *new_pages(size_t size, bool fenced) {
  size_t total = PAGES_ALIGNMENT + size + PAGES_MARGIN;
  char *mapped = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mapped != MAP_FAILED, "mmap: %m");
  size_t skipped = -(uintptr_t)mapped % PAGES_ALIGNMENT;
  munmap(mapped, skipped);
  munmap(mapped + skipped + size + PAGES_MARGIN, PAGES_ALIGNMENT - skipped);
  if (fenced)
    mprotect(mapped + skipped + size, PAGES_MARGIN, PROT_NONE);
  return mapped + skipped;
}

HELPER void replace_pages(char *start, size_t size) {
  EXPECT(mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start, "mmap: %m");
}

HELPER void free_pages(char *start, size_t size) { munmap(start, size + PAGES_MARGIN); }

/* The two descriptors of ze_api.h are spelt out, so that only UR's header is needed. */
HELPER void import_natively(void *start, size_t size) {
  enum { DEVICE_DESC = 0x15, HOST_DESC = 0x16, USE_HOST_PTR = 1 << 30 };
  struct { uint32_t stype; const void *next; uint32_t flags, ordinal; } on_device = {DEVICE_DESC, NULL, 0, 0}, on_host = {HOST_DESC, NULL, USE_HOST_PTR, 0};
  uint32_t (*zeMemAllocShared)(ur_native_handle_t, void *, void *, size_t, size_t, ur_native_handle_t, void **) = level_zero("zeMemAllocShared");
  ur_native_handle_t ze_context, ze_device;
  OK(urContextGetNativeHandle(context, &ze_context));
  OK(urDeviceGetNativeHandle(device, &ze_device));
  EXPECT_EQ(zeMemAllocShared(ze_context, &on_device, &on_host, size, sysconf(_SC_PAGESIZE), ze_device, &start), 0);
}

HELPER void free_natively(void *start) {
  uint32_t (*zeMemFree)(ur_native_handle_t, void *) = level_zero("zeMemFree");
  ur_native_handle_t ze_context;
  OK(urContextGetNativeHandle(context, &ze_context));
  EXPECT_EQ(zeMemFree(ze_context, start), 0);
}

HELPER ur_mem_handle_t new_buffer(ur_mem_flags_t flags, size_t size, void *array) {
  ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, array};
  ur_mem_handle_t made;
  OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE | flags, size, array ? &properties : NULL, &made));
  return made;
}

HELPER ur_mem_handle_t new_sub_buffer(ur_mem_handle_t parent, size_t origin, size_t size) {
  ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, origin, size};
  ur_mem_handle_t made;
  OK(urMemBufferPartition(parent, UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION, &region, &made));
  return made;
}

HELPER ur_mem_handle_t wrap_native_handle(ur_mem_handle_t owner) {
  ur_mem_native_properties_t borrowed = {UR_STRUCTURE_TYPE_MEM_NATIVE_PROPERTIES, NULL, false};
  ur_native_handle_t native;
  ur_mem_handle_t made;
  OK(urMemGetNativeHandle(owner, device, &native));
  OK(urMemBufferCreateWithNativeHandle(native, context, &borrowed, &made));
  return made;
}

HELPER ur_mem_handle_t new_image(size_t width, size_t height) {
  ur_image_format_t format = {UR_IMAGE_CHANNEL_ORDER_RGBA, UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32};
  ur_image_desc_t shape = {.stype = UR_STRUCTURE_TYPE_IMAGE_DESC, .type = UR_MEM_TYPE_IMAGE2D,
                           .width = width, .height = height, .depth = 1, .arraySize = 1};
  ur_mem_handle_t made;
  for (struct endpoint *it = endpoints; it < endpoints + ENDPOINTS; it++)
    if (it->context == context && !it->fill_image) {
      build_image_kernels();
      it->fill_image = fill_image_kernel, it->check_image = check_image_kernel;
    }
  OK(urMemImageCreate(context, UR_MEM_FLAG_READ_WRITE, &format, &shape, NULL, &made));
  return made;
}

/* ---- Data. ---- */

HELPER char pattern_byte(uint32_t seed, size_t at) { return pattern_word(seed, at / 4) >> at % 4 * 8; }

HELPER void write_pattern(char *to, size_t size, uint32_t seed) {
  for (size_t at = 0; at < size; at++)
    to[at] = pattern_byte(seed, at);
}

HELPER void wipe(volatile char *bytes, size_t size) {
  while (size--)
    bytes[size] = 0;
}

/* Expects the first `period` bytes of a pattern over and over, from `skip` bytes into them. */
HELPER void expect_bytes(const char *found, size_t size, uint32_t seed, size_t period, size_t skip) {
  for (size_t at = 0; at < size; at++) {
    char expected = pattern_byte(seed, (skip + at) % period);
    EXPECT(found[at] == expected, "byte %zu of %zu is 0x%02hhx, not 0x%02hhx", at, size, found[at], expected);
  }
}

static void *next_slot(void) { return here->slots[here->next_slot++ % SLOTS]; }

static launch_t launch(ur_queue_handle_t on, ur_kernel_handle_t kernel, argument_t data, uint64_t offset, size_t size, uint32_t seed, ORDER) {
  launch_t made = {next_slot(), seed, size / 4, NULL};
  argument_t leading[] = {data, BY_VALUE(offset), BY_VALUE(made.words)};
  submit(on, kernel, leading, 3, made, count, after, done);
  return made;
}

HELPER launch_t launch_on_pointer(ur_queue_handle_t on, ur_kernel_handle_t kernel, char *data, size_t size, uint32_t seed, ORDER) {
  return launch(on, kernel, BY_POINTER(data), 0, size, seed, count, after, done);
}

HELPER launch_t launch_through_pointer(ur_queue_handle_t on, char *data, size_t size, uint32_t seed, ORDER) {
  char **holder = next_slot();
  *holder = data;
  return launch(on, here->indirect, BY_POINTER(holder), 0, size, seed, count, after, done);
}

HELPER launch_t launch_on_buffer(ur_queue_handle_t on, ur_kernel_handle_t kernel, ur_mem_handle_t buffer, size_t at, size_t size, uint32_t seed, ORDER) {
  return launch(on, kernel, kernel == check_kernel ? FOR_READING(buffer) : BY_OBJECT(buffer), at / 4, size, seed, count, after, done);
}

HELPER launch_t launch_on_image(ur_queue_handle_t on, ur_kernel_handle_t kernel, ur_mem_handle_t image, uint32_t width, uint32_t height, uint32_t seed, ORDER) {
  launch_t made = {next_slot(), seed, 4 * (uint64_t)width * height, NULL};
  argument_t leading[] = {kernel == check_image_kernel ? FOR_READING(image) : BY_OBJECT(image), BY_VALUE(width), BY_VALUE(height)};
  submit(on, kernel, leading, 3, made, count, after, done);
  return made;
}

/* The kernel is known to be complete, and has no event of its own to wait for. */
HELPER void expect_done(launch_t kernel) { finish(kernel); }

/* ---- Queries. ---- */

HELPER void expect_usm(char *start, size_t size, ur_usm_type_t kind) {
  for (char *byte = start;; byte = start + size - 1) {
    ur_usm_type_t type;
    char *base;
    size_t extent;
    OK(urUSMGetMemAllocInfo(context, byte, UR_USM_ALLOC_INFO_TYPE, sizeof type, &type, NULL));
    EXPECT_EQ(type, kind);
    OK(urUSMGetMemAllocInfo(context, byte, UR_USM_ALLOC_INFO_BASE_PTR, sizeof base, &base, NULL));
    OK(urUSMGetMemAllocInfo(context, byte, UR_USM_ALLOC_INFO_SIZE, sizeof extent, &extent, NULL));
    EXPECT(base <= start && start + size <= base + extent, "the extent does not hold the whole allocation");
    if (byte == start + size - 1)
      return;
  }
}

HELPER void expect_accessible(void *start, size_t size) {
  ur_virtual_mem_access_flags_t mode;
  OK(urVirtualMemGetInfo(context, start, size, UR_VIRTUAL_MEM_INFO_ACCESS_MODE, sizeof mode, &mode, NULL));
  EXPECT(mode & ~UR_VIRTUAL_MEM_ACCESS_FLAG_NONE, "the mapping says that it allows no access");
}

HELPER void expect_buffer_size(ur_mem_handle_t buffer, size_t least) {
  size_t size;
  OK(urMemGetInfo(buffer, UR_MEM_INFO_SIZE, sizeof size, &size, NULL));
  EXPECT(size >= least, "the buffer says that it has %zu of its %zu bytes", size, least);
}

/* ---- A gate that opens by itself after a while, so that any call may block behind it. It proves
 * something only as long as it is closed. ---- */

static pthread_t gate_timer;
static volatile uint32_t *yielding_word;
static void *yielding_event;

static void *open_gate_in_time(void *unused) {
  for (unsigned waited = 0; waited < 10 * gate_milliseconds && *gate_is_closed; waited++)
    usleep(100);
  __atomic_store_n(gate_is_closed, false, __ATOMIC_SEQ_CST);
  uint32_t (*zeEventHostSignal)(void *) = yielding_event ? level_zero("zeEventHostSignal") : NULL;
  if (yielding_event)
    zeEventHostSignal(yielding_event);
  else
    __atomic_store_n(yielding_word, 1, __ATOMIC_SEQ_CST);
  return unused;
}

HELPER void close_yielding_gate(ur_queue_handle_t on, ur_event_handle_t *done) {
  uint64_t polls = 10 * 1000 * 1000;
  launch_t held = {next_slot(), 0, 1, NULL};
  *(yielding_word = next_slot()) = 0;
  native_event = here->native_event;
  ur_event_handle_t latch = kernels_may_poll() ? NULL : unsignalled_event();
  yielding_event = here->native_event = native_event;
  *gate_is_closed = true;
  EXPECT_EQ(pthread_create(&gate_timer, NULL, open_gate_in_time, NULL), 0);
  argument_t leading[] = {BY_POINTER(yielding_word), BY_VALUE(polls)};
  if (latch) {
    launch_on_pointer(on, check_kernel, (char *)yielding_word, 0, 0, 1, &latch, done);
    OK(urEventRelease(latch));
  } else {
    submit(on, gate_kernel, leading, 2, held, 0, NULL, done);
  }
  OK(urQueueFlush(on));
  OK(urEventRetain(gate_event = *done));
}

HELPER void lift_gate(void) {
  *gate_is_closed = false;
  pthread_join(gate_timer, NULL);
  OK(urEventWait(1, &gate_event));
  OK(urEventRelease(gate_event));
}

HELPER void expect_gate_gave_way(void) {
  EXPECT(!*gate_is_closed, "a call returned while a closed gate still holds the work that it waits for");
  lift_gate();
}

/* The pause orders nothing: it only gives a wrong runtime time to finish too early. */
HELPER void expect_held(ur_event_handle_t event) {
  usleep(50 * gate_milliseconds);
  ur_event_status_t status = status_of(event);
  EXPECT((status != UR_EVENT_STATUS_COMPLETE && status != UR_EVENT_STATUS_ERROR) || !*gate_is_closed,
         "an event has ended while a closed gate still holds the work before it");
}

/* If the gate had opened before its process was killed, the signal has arrived after all. */
HELPER void expect_wait_to_fail(ur_event_handle_t event) {
  EXPECT(urEventWait(1, &event) != UR_RESULT_SUCCESS || !*gate_is_closed, "a dead process's signal arrived");
}
