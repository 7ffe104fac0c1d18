// A libcuda.so that has no GPU behind it. It is broken as its macros say, and prints the calls
// whose GPU matters. Functions that are not defined here are added by the test, and do nothing.

#include <stddef.h>
#include <stdio.h>

#ifndef VERSION
#define VERSION 12040
#endif
#ifndef INIT_RESULT
#define INIT_RESULT 0
#endif
#ifndef GPUS
#define GPUS 3
#endif

#ifndef PINS_READ_ONLY
#define PINS_READ_ONLY 1
#endif

// A context is its GPU's number plus one.
static _Thread_local long current;

int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return INIT_RESULT; }
int cuDeviceGetCount(int *count) { return *count = GPUS, 0; }
int cuDeviceGet(int *device, int index) { return *device = index, 0; }
int cuDeviceGetName(char *name, int len, int device) { return snprintf(name, len, "mock %d", device), 0; }
int cuDevicePrimaryCtxRetain(long *context, int device) { return *context = device + 1, 0; }
int cuCtxSetCurrent(long context) { return current = context, 0; }

// GPU 1 can reach GPU 0, and that is all.
int cuDeviceCanAccessPeer(int *can, int device, int peer) { return *can = device == 1 && peer == 0, 0; }

int cuCtxEnablePeerAccess(long peer, unsigned flags) { return printf("%ld reaches %ld\n", current - 1, peer - 1), 0; }
int cuMemAlloc_v2(long *address, size_t size) { return printf("allocate on %ld\n", current - 1), *address = 4096, 0; }
int cuMemFree_v2(long address) { return printf("free on %ld\n", current - 1), 0; }

int cuMemSetAccess(long address, size_t size, const int (*grants)[3], size_t count) {
    for (size_t i = 0; i < count; i++)
        printf("grant to %d\n", grants[i][1]);
    return 0;
}

// 113 is READ_ONLY_HOST_REGISTER_SUPPORTED.
int cuDeviceGetAttribute(int *value, int name, int device) { return *value = name == 113 && PINS_READ_ONLY, 0; }

// 8 is READ_ONLY, 801 is NOT_SUPPORTED and 1 is INVALID_VALUE. The page at 8192 is write-protected.
int cuMemHostRegister_v2(long address, size_t size, unsigned flags) {
    if (flags & 8 ? !PINS_READ_ONLY : address == 8192)
        return flags & 8 ? 801 : 1;
    return printf("pin %ld for %s\n", address, flags & 8 ? "reading" : "writing"), 0;
}
