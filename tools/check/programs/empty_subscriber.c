/* The benchmark's baseline: an XPTI subscriber that is told of every UR call, and does nothing. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

static void ignore(void) {}

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream) {
    if (strcmp(stream, "ur.call")) return;
    void *xpti = dlopen("libxptifw.so", RTLD_LAZY | RTLD_NOLOAD);
    uint8_t (*register_stream)(const char *) = dlsym(xpti, "xptiRegisterStream");
    int (*register_callback)(uint8_t, uint16_t, void (*)(void)) = dlsym(xpti, "xptiRegisterCallback");
    /* These are `function_with_args_begin` and `function_with_args_end`. */
    register_callback(register_stream(stream), 28, ignore);
    register_callback(register_stream(stream), 29, ignore);
}

void xptiTraceFinish(const char *stream) {}
