/* Stands in for XPTI, a UR loader and a program at once, so that check.rs needs no runtime.
 * It is built as a shared library that holds `main`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct notice {
    uint32_t id;
    const char *name;
    void **arguments;
    int *result;
};
typedef void (*callback)(uint16_t, void *, void *, uint64_t, struct notice *);
static callback subscriber;

uint8_t xptiRegisterStream(const char *name) { return 1; }
int xptiRegisterCallback(uint8_t stream, uint16_t moment, callback given) {
    subscriber = given;
    return 0;
}

/* The symbols of 2026.2. Every query fails. */
int urDeviceGetInfo(void) { return 1; }
int urUSMGetMemAllocInfo(void) { return 1; }
void urEnqueueKernelLaunchWithArgsExp(void) {}
void urEventCreateExp(void) {}
void urIPCGetEventHandleExp(void) {}
#ifndef UNKNOWN_ABI
void urIPCGetPhysMemHandleExp(void) {}
#endif

static void call(uint32_t id, const char *name, uintptr_t a, uintptr_t b, uintptr_t c) {
    void *arguments[] = {&a, &b, &c};
    int success = 0;
    subscriber(28, NULL, NULL, 0, &(struct notice){id, name, arguments, NULL});
    subscriber(29, NULL, NULL, 0, &(struct notice){id, name, arguments, &success});
}

int main(int argc, char **argv) {
    void *library = dlopen(getenv("XPTI_SUBSCRIBERS"), RTLD_LAZY);
    ((void (*)(int, int, const char *, const char *))dlsym(library, "xptiTraceInit"))(0, 12, "", "ur.call");
    for (char **step = argv + 1; *step; step++) {
        if (!strcmp(*step, "sound") || !strcmp(*step, "wrong")) {
            void *block = malloc(4096);
            uintptr_t address = (uintptr_t)block;
            call(163, "urUSMImportExp", 1, address, 4096);
            if (!strcmp(*step, "wrong")) free(block);
            call(164, "urUSMReleaseExp", 1, address, 0);
        } else if (!strcmp(*step, "echo")) {
            for (int byte; (byte = getchar()) != EOF;) putchar(byte);
        } else if (!strcmp(*step, "crash")) {
            fputs("about to crash\n", stderr);
            raise(SIGKILL);
        } else if (!strcmp(*step, "wait")) {
            puts("waiting");
            fflush(stdout);
            pause();
        } else if (!strcmp(*step, "close")) {
            for (int descriptor = 0; descriptor < 64; descriptor++) close(descriptor);
        } else if (!strcmp(*step, "detach")) {
            if (fork()) _exit(0);
        } else if (!strcmp(*step, "fail")) {
            return 7;
        }
    }
    return 0;
}
