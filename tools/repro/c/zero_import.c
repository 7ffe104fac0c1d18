/* For each way to get memory: get it, only then fill it from the host, and have a kernel check it.
 * Each way has a process of its own, so that a device fault spoils no other. Only a way that
 * kernels are promised can fail the program. */

enum { RIGHT, WRONG, NO_DEVICE, NOT_RUN, SEED = 7 }; /* the first four are exit codes */

static void not_run(const char *why) {
  printf("not run: %s\n", why);
  _exit(NOT_RUN);
}

static bool device_has(ur_device_info_t name) {
  uint32_t answer = 0;
  return urDeviceGetInfo(device, name, sizeof answer, &answer, NULL) == UR_RESULT_SUCCESS && answer;
}

/* Page-aligned, and untouched. Intel's driver may refuse a native import that does not start on
 * 64 KiB, and takes up to 2 MiB more than it is given. */
static void *plain_heap(void) {
  void *data = ON_LEVEL_ZERO ? aligned_alloc(64 << 10, BYTES + (2 << 20))
                             : aligned_alloc(sysconf(_SC_PAGESIZE), BYTES);
  if (!data)
    not_run("the host has no room");
  return data;
}

static void *shared_usm(void) {
  void *data;
  if (!device_has(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT))
    not_run("the device has no shared USM");
  OK(urUSMSharedAlloc(context, device, NULL, NULL, BYTES, &data));
  return data;
}

static void *host_usm(void) {
  void *data;
  OK(urUSMHostAlloc(context, NULL, NULL, BYTES, &data));
  return data;
}

static void *registered(void) {
#if UR_RELEASE >= 20262
  if (device_has(UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP)) {
    void *data = plain_heap();
    OK(urUSMHostAllocRegisterExp(context, data, BYTES, NULL));
    return data;
  }
#endif
  not_run("the library or the device cannot register");
  return NULL;
}

/* The two descriptors of ze_api.h are spelt out, so that only UR's header is needed. */
static void *natively_imported(void) {
  typedef struct { uint32_t stype; const void *next; uint32_t flags, ordinal; } descriptor_t;
  enum { DEVICE_MEM_ALLOC_DESC = 0x15, HOST_MEM_ALLOC_DESC = 0x16, USE_HOST_PTR = 1 << 30 };
  descriptor_t on_device = {DEVICE_MEM_ALLOC_DESC, NULL, 0, 0};
  descriptor_t on_host = {HOST_MEM_ALLOC_DESC, NULL, USE_HOST_PTR, 0};

  void *loader = ON_LEVEL_ZERO ? dlopen("libze_loader.so.1", RTLD_NOW) : NULL;
  if (!loader)
    not_run("it needs Level Zero");
  uint32_t (*zeMemAllocShared)(ur_native_handle_t, descriptor_t *, descriptor_t *, size_t, size_t,
                               ur_native_handle_t, void **) = dlsym(loader, "zeMemAllocShared");
  ur_native_handle_t ze_context, ze_device;
  OK(urContextGetNativeHandle(context, &ze_context));
  OK(urDeviceGetNativeHandle(device, &ze_device));

  void *data = plain_heap(), *result = data;
  size_t page = sysconf(_SC_PAGESIZE);
  if (zeMemAllocShared(ze_context, &on_device, &on_host, BYTES, page, ze_device, &result) || result != data)
    not_run("the driver does not take ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR");
  return data;
}

static void *imported(void) {
  void *data = plain_heap();
  ur_result_t import = urUSMImportExp(context, data, BYTES);
  if (import == UR_RESULT_ERROR_UNSUPPORTED_FEATURE || import == UR_RESULT_ERROR_UNINITIALIZED)
    not_run("the library cannot import");
  OK(import);
  return data;
}

static int fill_and_check(uint32_t *data) {
  uint64_t words = BYTES / 4;
  for (uint64_t i = 0; i < words; i++)
    data[i] = pattern_word(SEED, i);

  report_t total = total_of(start(queue, check_kernel, data, words, SEED, NULL), GROUPS);

  EXPECT_EQ(total.words, words);
  if (total.differing == 0)
    printf("the right data\n");
  else if (total.differing == words && total.first_value == 0)
    printf("zeros: all %zu words differ, and the first is 0\n", (size_t)words);
  else
    printf("wrong data: %zu of %zu words differ\n", (size_t)total.differing, (size_t)words);
  return total.differing == 0 ? RIGHT : WRONG;
}

/* Returns whether a promise was broken. With system shared USM, every way is promised. */
static bool try_way(const char *call, void *(*get_memory)(void), bool always_promised) {
  bool *promised = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  *promised = true;
  pid_t child = fork();
  EXPECT(child >= 0, "fork: %m");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(2 * STEP_SECONDS);
    open_device();
    build_kernels();
    *promised = always_promised || device_has(UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT);
    printf("%-27s%-14s", call, *promised ? "promised" : "not promised");
    fflush(stdout);
    _exit(fill_and_check(get_memory()));
  }
  int status;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status))
    printf("%s\n", strsignal(WTERMSIG(status)));
  else if (WEXITSTATUS(status) == NO_DEVICE)
    exit(NO_DEVICE);
  return *promised && (WIFSIGNALED(status) || WEXITSTATUS(status) == WRONG);
}

static void try_each_way(void) {
  int broken = 0;
  broken += try_way("urUSMSharedAlloc", shared_usm, true);
  broken += try_way("urUSMHostAlloc", host_usm, true);
  broken += try_way("urUSMHostAllocRegisterExp", registered, true);
  broken += try_way("native zeMemAllocShared", natively_imported, true);
  broken += try_way("urUSMImportExp", imported, false);
  broken += try_way("plain heap", plain_heap, false);
  EXPECT(broken == 0, "%d of the promised ways did not work", broken);
}
