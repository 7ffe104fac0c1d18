/* ---- Level Zero, where UR has no call. Its descriptors are spelt out, so that only UR's header is needed. ---- */

HELPER void *level_zero(const char *name) {
  static void *loader;
  loader = loader ? loader : dlopen("libze_loader.so.1", RTLD_NOW);
  EXPECT(loader, "this story needs Level Zero: %s", dlerror());
  return dlsym(loader, name);
}

/* Every argument of these functions fits a register. */
#define ZE(function, ...) ze_call(#function, (uintptr_t[7]){__VA_ARGS__})
#define WORD(pointer) ((uintptr_t)(pointer))

HELPER void ze_call(const char *name, const uintptr_t *a) {
  uint32_t (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) = level_zero(name);
  uint32_t result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
  EXPECT(result == 0, "%s returned %#x", name, result);
}

typedef struct { uint32_t stype; const void *next; uint32_t first, second, third; } ze_descriptor_t;
enum { POOL_DESC = 0x10, EVENT_DESC = 0x11, DEVICE_MEM_ALLOC_DESC = 0x15, HOST_MEM_ALLOC_DESC = 0x16 };
enum { POOL_FLAG_HOST_VISIBLE = 1, SCOPE_FLAG_HOST = 4, HOST_MEM_ALLOC_FLAG_USE_HOST_PTR = 1 << 30 };

HELPER ur_native_handle_t ze_new_event(ur_native_handle_t context) {
  ze_descriptor_t for_one = {POOL_DESC, NULL, POOL_FLAG_HOST_VISIBLE, 1, 0};
  ze_descriptor_t scopes = {EVENT_DESC, NULL, 0, SCOPE_FLAG_HOST, SCOPE_FLAG_HOST};
  ur_native_handle_t pool, event;
  ZE(zeEventPoolCreate, context, WORD(&for_one), 0, 0, WORD(&pool));
  ZE(zeEventCreate, pool, WORD(&scopes), WORD(&event));
  return event;
}

HELPER void ze_signal(ur_native_handle_t event) { ZE(zeEventHostSignal, event); }
HELPER void ze_reset(ur_native_handle_t event) { ZE(zeEventHostReset, event); }
HELPER void ze_free(ur_native_handle_t context, void *memory) { ZE(zeMemFree, context, WORD(memory)); }

HELPER void *ze_alloc_host(ur_native_handle_t context, size_t size) {
  ze_descriptor_t plain = {HOST_MEM_ALLOC_DESC, NULL, 0, 0, 0};
  void *memory;
  ZE(zeMemAllocHost, context, WORD(&plain), size, 0, WORD(&memory));
  return memory;
}

/* Makes shared USM of the application's own pages, by an extension of Intel's driver. */
HELPER void ze_import(ur_native_handle_t context, ur_native_handle_t on, void *memory, size_t size) {
  ze_descriptor_t on_device = {DEVICE_MEM_ALLOC_DESC, NULL, 0, 0, 0};
  ze_descriptor_t on_host = {HOST_MEM_ALLOC_DESC, NULL, HOST_MEM_ALLOC_FLAG_USE_HOST_PTR, 0, 0};
  ZE(zeMemAllocShared, context, WORD(&on_device), WORD(&on_host), size, sysconf(_SC_PAGESIZE), on, WORD(&memory));
}
