/* A C client of libmemcts_reference.so and memcts_ext.h, on the software devices.
 * ci/checks/reference.sh builds and runs it. Its argument is the SPIR-V of the memory kernels. */
#include <memcts_ext.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds)                                                           \
  do {                                                                         \
    if (!(holds)) {                                                            \
      fprintf(stderr, "line %d: expected %s\n", __LINE__, #holds);             \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)
#define OK(call) CHECK((call) == UR_RESULT_SUCCESS)

enum { WORDS = 16384, BYTES = 4 * WORDS, SEED = 7 };

typedef struct {
  uint64_t words, differing, first_index;
  uint32_t first_value, proof;
} report_t;

static ur_device_handle_t devices[2];
static ur_context_handle_t context;
static ur_queue_handle_t queues[2];
static uint32_t pattern[WORDS];

static void start(void) {
  ur_adapter_handle_t adapter;
  ur_platform_handle_t platform;
  ur_loader_config_handle_t config;
  OK(urLoaderConfigCreate(&config));
  OK(urLoaderConfigEnableLayer(config, "UR_LAYER_FULL_VALIDATION"));
  CHECK(urLoaderConfigEnableLayer(config, "UR_LAYER_TRACING") == UR_RESULT_ERROR_LAYER_NOT_PRESENT);
  OK(urLoaderInit(0, config));
  OK(urLoaderConfigRelease(config));
  OK(urAdapterGet(1, &adapter, NULL));
  OK(urPlatformGet(adapter, 1, &platform, NULL));
  OK(urDeviceGetSelected(platform, UR_DEVICE_TYPE_GPU, 2, devices, NULL));
  OK(urContextCreate(2, devices, NULL, &context));
  for (int i = 0; i < 2; i++)
    OK(urQueueCreate(context, devices[i], NULL, &queues[i]));
  for (uint32_t i = 0; i < WORDS; i++)
    pattern[i] = SEED + 0x9E3779B1u * i;
}

static void hinted_buffers_move_only_by_copy(void) {
  static uint32_t seen[WORDS];
  memcts_connection_t connection;
  ur_mem_handle_t buffers[2];
  OK(memctsGetConnection(context, devices[0], context, devices[1],
                         MEMCTS_MEMORY_KIND_BUFFER, &connection));
  CHECK(connection == MEMCTS_CONNECTION_MIGRATABLE);
  for (int i = 0; i < 2; i++)
    OK(memctsMemBufferCreateOnDevice(context, devices[i], 0, BYTES, NULL, &buffers[i]));

  OK(urEnqueueMemBufferWrite(queues[0], buffers[0], true, 0, BYTES, pattern, 0, NULL, NULL));
  CHECK(urEnqueueMemBufferRead(queues[1], buffers[0], true, 0, BYTES, seen, 0, NULL, NULL) ==
        UR_RESULT_ERROR_INVALID_MEM_OBJECT);
  OK(urEnqueueMemBufferCopy(queues[1], buffers[0], buffers[1], 0, 0, BYTES, 0, NULL, NULL));
  OK(urEnqueueMemBufferRead(queues[1], buffers[1], true, 0, BYTES, seen, 0, NULL, NULL));
  CHECK(memcmp(seen, pattern, BYTES) == 0);
  for (int i = 0; i < 2; i++)
    OK(urMemRelease(buffers[i]));
}

static void a_hinted_image_starts_from_host_data(void) {
  static uint32_t seen[WORDS];
  ur_image_format_t format = {UR_IMAGE_CHANNEL_ORDER_RGBA, UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32};
  ur_image_desc_t shape = {.stype = UR_STRUCTURE_TYPE_IMAGE_DESC,
                           .type = UR_MEM_TYPE_IMAGE2D,
                           .width = 128,
                           .height = 32};
  ur_mem_handle_t image;
  OK(memctsMemImageCreateOnDevice(context, devices[1], UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
                                  &format, &shape, pattern, &image));
  OK(urEnqueueMemImageRead(queues[1], image, true, (ur_rect_offset_t){0, 0, 0},
                           (ur_rect_region_t){128, 32, 1}, 0, 0, seen, 0, NULL, NULL));
  CHECK(memcmp(seen, pattern, BYTES) == 0);
  OK(urMemRelease(image));
}

static void *map(ur_physical_mem_handle_t memory) {
  void *address;
  OK(urVirtualMemReserve(context, NULL, BYTES, &address));
  OK(urVirtualMemMap(context, address, BYTES, memory, 0, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));
  return address;
}

static void a_kernel_sees_the_pattern(const char *spirv_path, void *data) {
  static char spirv[1 << 16];
  FILE *file = fopen(spirv_path, "rb");
  CHECK(file != NULL);
  size_t length = fread(spirv, 1, sizeof spirv, file);
  fclose(file);

  ur_program_handle_t program;
  ur_kernel_handle_t kernel;
  report_t *report;
  OK(urProgramCreateWithIL(context, spirv, length, NULL, &program));
  OK(urProgramBuild(context, program, NULL));
  OK(urKernelCreate(program, "memcts_check", &kernel));
  OK(urUSMHostAlloc(context, NULL, NULL, sizeof *report, (void **)&report));
  memset(report, 0xA5, sizeof *report);

  uint64_t offset = 0, words = WORDS;
  uint32_t seed = SEED;
  size_t items = 64;
  const ur_structure_type_t tag = UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES;
  ur_exp_kernel_arg_properties_t args[] = {
      {tag, NULL, UR_EXP_KERNEL_ARG_TYPE_POINTER, 0, 8, {.pointer = data}},
      {tag, NULL, UR_EXP_KERNEL_ARG_TYPE_VALUE, 1, 8, {.value = &offset}},
      {tag, NULL, UR_EXP_KERNEL_ARG_TYPE_VALUE, 2, 8, {.value = &words}},
      {tag, NULL, UR_EXP_KERNEL_ARG_TYPE_VALUE, 3, 4, {.value = &seed}},
      {tag, NULL, UR_EXP_KERNEL_ARG_TYPE_POINTER, 4, 8, {.pointer = report}},
  };
  OK(urEnqueueKernelLaunchWithArgsExp(queues[0], kernel, 1, NULL, &items, &items, 5, args, NULL, 0,
                                      NULL, NULL));
  OK(urQueueFinish(queues[0]));
  CHECK(report->words == WORDS && report->differing == 0);
}

static int importer(int from_exporter, const char *spirv_path) {
  char handle[1024];
  ssize_t size = read(from_exporter, handle, sizeof handle);
  CHECK(size > 0);
  start();
  ur_physical_mem_handle_t opened;
  OK(urIPCOpenPhysMemHandleExp(context, devices[0], handle, (size_t)size, &opened));
  OK(urPhysicalMemRetain(opened));
  OK(urIPCClosePhysMemHandleExp(context, opened));
  a_kernel_sees_the_pattern(spirv_path, map(opened));
  return 0;
}

static void physical_memory_crosses_to(pid_t child, int to_importer) {
  ur_physical_mem_properties_t shareable = {UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES, NULL,
                                            UR_PHYSICAL_MEM_FLAG_ENABLE_IPC};
  ur_physical_mem_handle_t memory;
  void *handle;
  size_t size;
  int status;
  OK(urPhysicalMemCreate(context, devices[0], BYTES, &shareable, &memory));
  OK(urEnqueueUSMMemcpy(queues[0], true, map(memory), pattern, BYTES, 0, NULL, NULL));
  OK(urIPCGetPhysMemHandleExp(context, memory, &handle, &size));
  /* Where Yama is on, the child needs leave to duplicate our descriptor. Elsewhere this fails. */
  (void)prctl(PR_SET_PTRACER, (unsigned long)child, 0, 0, 0);
  CHECK(write(to_importer, handle, size) == (ssize_t)size);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  OK(urIPCPutPhysMemHandleExp(context, handle));
}

int main(int argc, char **argv) {
  int channel[2];
  CHECK(argc == 2 && pipe(channel) == 0);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    close(channel[1]);
    return importer(channel[0], argv[1]);
  }
  start();
  hinted_buffers_move_only_by_copy();
  a_hinted_image_starts_from_host_data();
  physical_memory_crosses_to(child, channel[1]);
  /* Leak checking now reports what this program has left unreleased, such as its two queues. */
  OK(urLoaderTearDown());
  return 0;
}
