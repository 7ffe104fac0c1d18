/* A C program that calls UR itself. It runs as `direct SCENARIO wrong|sound`, like the SYCL ones. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

enum { BYTES = 64 << 10 };

static void must(ur_result_t result) {
    if (result == UR_RESULT_SUCCESS) return;
    fprintf(stderr, "UR gave error %d\n", result);
    exit(1);
}

/* The first device of the first adapter that has one. */
static ur_device_handle_t first_device(void) {
    ur_adapter_handle_t adapters[8];
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    uint32_t count, platforms = 0;
    must(urLoaderInit(0, NULL));
    must(urAdapterGet(0, NULL, &count));
    must(urAdapterGet(count, adapters, NULL));
    for (uint32_t i = 0; i < count && !platforms; i++) {
#ifdef PLATFORMS_OF_ADAPTERS
#define ADAPTER &adapters[i], 1
#else
#define ADAPTER adapters[i]
#endif
        urPlatformGet(ADAPTER, 0, NULL, &platforms);
        if (platforms) must(urPlatformGet(ADAPTER, 1, &platform, NULL));
    }
    must(platforms ? urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL) : UR_RESULT_ERROR_INVALID_PLATFORM);
    return device;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int wrong = !strcmp(argv[2], "wrong");
    ur_device_handle_t device = first_device();
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    char *host = aligned_alloc(BYTES, 2 * BYTES);
    must(urContextCreate(1, &device, NULL, &context));
    must(urQueueCreate(context, device, NULL, &queue));

    if (!strcmp(argv[1], "copy_past_end")) {
        void *data;
        must(urUSMDeviceAlloc(context, device, NULL, NULL, 1000, &data)); // here
        must(urEnqueueUSMMemcpy(queue, true, data, host, 1000 + wrong, 0, NULL, NULL)); // here
    } else if (!strcmp(argv[1], "buffer_past_end")) {
        ur_mem_handle_t buffer;
        must(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 1000, NULL, &buffer)); // here
        must(urEnqueueMemBufferRead(queue, buffer, true, 8, 992 + wrong, host, 0, NULL, NULL)); // here
    } else if (!strcmp(argv[1], "physical_misaligned")) {
        ur_physical_mem_handle_t memory;
        must(urPhysicalMemCreate(context, device, BYTES + 4096 * wrong, NULL, &memory)); // here
        must(urPhysicalMemRelease(memory));
#ifdef UR_EXP_USM_HOST_ALLOC_REGISTER_FLAGS_MASK
    } else if (!strcmp(argv[1], "register_misaligned")) {
        must(urUSMHostAllocRegisterExp(context, host + 8 * wrong, BYTES, NULL)); // here
        must(urUSMHostAllocUnregisterExp(context, host + 8 * wrong));
    } else if (!strcmp(argv[1], "event_put_twice")) {
        /* SYCL puts an event's handle by itself, so only a C program can get this wrong. */
        ur_exp_event_desc_t desc = {.stype = UR_STRUCTURE_TYPE_EXP_EVENT_DESC, .flags = UR_EXP_EVENT_FLAG_IPC_EXP};
        ur_event_handle_t event, opened;
        void *handle;
        size_t size;
        must(urEventCreateExp(context, device, &desc, &event));
        must(urIPCGetEventHandleExp(event, &handle, &size)); // here
        must(urIPCOpenEventHandleExp(context, handle, size, &opened));
        must(urEventRelease(opened));
        must(urIPCPutEventHandleExp(context, handle)); // here
        if (wrong) must(urIPCPutEventHandleExp(context, handle)); // here
#endif
    } else {
        return 2;
    }
    return 0;
}
