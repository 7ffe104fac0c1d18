#define _GNU_SOURCE
#include <stdbool.h> /* ur_api.h needs it first */
#include <ur_api.h>

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not every story uses every helper. */
#define HELPER static __attribute__((unused))

#define EXPECT(holds, ...)                                                     \
  do {                                                                         \
    if (!(holds)) {                                                            \
      printf("FAILED at line %d: ", __LINE__);                                 \
      printf(__VA_ARGS__);                                                     \
      printf("\n");                                                            \
      _exit(1);                                                                \
    }                                                                          \
  } while (0)

#define EXPECT_EQ(found, expected)                                             \
  do {                                                                         \
    long is = (long)(found);                                                   \
    EXPECT(is == (long)(expected), "%s is %ld, not %s", #found, is, #expected); \
  } while (0)

#define OK(call)                                                               \
  do {                                                                         \
    ur_result_t result = (call);                                               \
    EXPECT(result == UR_RESULT_SUCCESS, "%s returned %d", #call, (int)result); \
  } while (0)

/* ---- The device, as each process opens it for itself. ---- */

static ur_device_handle_t device;
static ur_context_handle_t context;
static ur_queue_handle_t queue, second_queue;
static unsigned device_index = DEVICE_INDEX;

static void find_device(void) {
  ur_adapter_handle_t adapters[16];
  uint32_t adapter_count = 0, seen = 0;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(0, NULL, &adapter_count));
  OK(urAdapterGet(adapter_count, adapters, NULL));
  for (uint32_t a = 0; a < adapter_count; a++) {
    uint32_t backend, platform_count = 0;
    ur_platform_handle_t platforms[16];
    OK(urAdapterGetInfo(adapters[a], UR_ADAPTER_INFO_BACKEND, sizeof backend, &backend, NULL));
    if (backend != BACKEND)
      continue;
    OK(urPlatformGet(PLATFORMS_OF(adapters[a]), 0, NULL, &platform_count));
    if (platform_count > 0)
      OK(urPlatformGet(PLATFORMS_OF(adapters[a]), platform_count, platforms, NULL));
    for (uint32_t p = 0; p < platform_count; p++) {
      ur_device_handle_t devices[64];
      uint32_t count = 0;
      OK(urDeviceGet(platforms[p], UR_DEVICE_TYPE_ALL, 0, NULL, &count));
      if (device_index < seen + count) {
        OK(urDeviceGet(platforms[p], UR_DEVICE_TYPE_ALL, count, devices, NULL));
        device = devices[device_index - seen];
        return;
      }
      seen += count;
    }
  }
  printf("this library has %u devices of that backend, and no number %u\n", seen, device_index);
  _exit(2);
}

static void open_device(void) {
  find_device();
  OK(urContextCreate(1, &device, NULL, &context));
  OK(urQueueCreate(context, device, NULL, &queue));
  OK(urQueueCreate(context, device, NULL, &second_queue));
}
