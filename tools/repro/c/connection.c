/* An endpoint is a device in a context. For each ordered pair of endpoints on the device's platform,
 * memory that is placed on the first must reach the second by the route that its class names. The
 * program stops at the first claim that does not hold. */

typedef enum { NONE, MIGRATABLE, UNIFIED } class_t;
typedef enum { BUFFER, IMAGE, DEVICE_USM } kind_t;

#if UR_RELEASE < 20253
#define UR_DEVICE_INFO_IMAGE_SUPPORT UR_DEVICE_INFO_IMAGE_SUPPORTED
#define UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORTED
#endif

#if DECLARED /* The library has the extension of memcts_ext.h. */
ur_result_t memctsGetConnection(ur_context_handle_t, ur_device_handle_t, ur_context_handle_t,
                                ur_device_handle_t, kind_t, class_t *);
ur_result_t memctsMemBufferCreateOnDevice(ur_context_handle_t, ur_device_handle_t, ur_mem_flags_t, size_t,
                                          const ur_buffer_properties_t *, ur_mem_handle_t *);
ur_result_t memctsMemImageCreateOnDevice(ur_context_handle_t, ur_device_handle_t, ur_mem_flags_t,
                                         const ur_image_format_t *, const ur_image_desc_t *, void *,
                                         ur_mem_handle_t *);
#define CREATE(Kind, ...) memctsMem##Kind##CreateOnDevice(context, device, __VA_ARGS__)
#else
#define CREATE(Kind, ...) urMem##Kind##Create(context, __VA_ARGS__)
#endif

typedef struct {
  char name[32];
  ur_context_handle_t context;
  ur_device_handle_t device;
  ur_queue_handle_t queue;
  ur_kernel_handle_t fill, check, fill_image, check_image;
  report_t **reports;
} endpoint_t;

/* Points the helpers above at an endpoint. */
static void on(const endpoint_t *it) {
  context = it->context, device = it->device, queue = it->queue, reports = it->reports;
}

static bool has(const endpoint_t *it, ur_device_info_t name) {
  ur_bool_t answer = false;
  return urDeviceGetInfo(it->device, name, sizeof answer, &answer, NULL) == UR_RESULT_SUCCESS && answer;
}

static endpoint_t open_endpoint(ur_context_handle_t in, ur_device_handle_t of, unsigned number, const char *seat) {
  endpoint_t it = {.context = in, .device = of};
  snprintf(it.name, sizeof it.name, "device %u %s", number, seat);
  OK(urQueueCreate(in, of, NULL, &it.queue));
  on(&it);
  build_kernels();
  if (has(&it, UR_DEVICE_INFO_IMAGE_SUPPORT))
    build_image_kernels();
  it.fill = fill_kernel, it.check = check_kernel, it.reports = reports;
  it.fill_image = fill_image_kernel, it.check_image = check_image_kernel;
  return it;
}

static ur_context_handle_t new_context(ur_device_handle_t *devices, uint32_t count) {
  ur_context_handle_t made;
  OK(urContextCreate(count, devices, NULL, &made));
  return made;
}

/* ---- One face for a buffer, an image and device USM: `memory` is a handle or a pointer. ---- */

static const ur_rect_offset_t origin = {0, 0, 0};
static const ur_rect_region_t whole = {WIDTH, HEIGHT, 1};
static uint32_t staged[BYTES / 4];

static void *place(const endpoint_t *it, kind_t kind) {
  ur_image_format_t format = {UR_IMAGE_CHANNEL_ORDER_RGBA, UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32};
  ur_image_desc_t shape = {.stype = UR_STRUCTURE_TYPE_IMAGE_DESC, .type = UR_MEM_TYPE_IMAGE2D,
                           .width = WIDTH, .height = HEIGHT, .depth = 1, .arraySize = 1};
  ur_mem_handle_t object = NULL;
  void *pointer = NULL;
  on(it);
  if (kind == BUFFER)
    OK(CREATE(Buffer, UR_MEM_FLAG_READ_WRITE, BYTES, NULL, &object));
  else if (kind == IMAGE)
    OK(CREATE(Image, UR_MEM_FLAG_READ_WRITE, &format, &shape, NULL, &object));
  else
    OK(urUSMDeviceAlloc(context, device, NULL, NULL, BYTES, &pointer));
  return object ? object : pointer;
}

static void release(const endpoint_t *it, kind_t kind, void *memory) {
  OK(kind == DEVICE_USM ? urUSMFree(it->context, memory) : urMemRelease(memory));
}

static void run_kernel(const endpoint_t *it, kind_t kind, void *memory, bool writes, uint32_t seed) {
  uint64_t offset = 0, words = BYTES / 4;
  argument_t leading[] = {kind == BUFFER ? BY_OBJECT(memory) : BY_POINTER(memory), BY_VALUE(offset), BY_VALUE(words)};
  on(it);
  if (kind == IMAGE)
    finish(start_on_image(writes ? it->fill_image : it->check_image, memory, WIDTH, HEIGHT, seed));
  else
    finish(enqueue(queue, writes ? it->fill : it->check, leading, 3, words, seed, NULL));
}

#define WRITES(it, memory, seed) run_kernel(it, kind, memory, true, seed)
#define SEES(it, memory, seed) run_kernel(it, kind, memory, false, seed)

static void download(const endpoint_t *it, kind_t kind, void *memory) {
  memset(staged, 0xA5, BYTES);
  if (kind == BUFFER)
    OK(urEnqueueMemBufferRead(it->queue, memory, true, 0, BYTES, staged, 0, NULL, NULL));
  else if (kind == IMAGE)
    OK(urEnqueueMemImageRead(it->queue, memory, true, origin, whole, 0, 0, staged, 0, NULL, NULL));
  else
    OK(urEnqueueUSMMemcpy(it->queue, true, staged, memory, BYTES, 0, NULL, NULL));
}

static void upload(const endpoint_t *it, kind_t kind, void *memory) {
  if (kind == BUFFER)
    OK(urEnqueueMemBufferWrite(it->queue, memory, true, 0, BYTES, staged, 0, NULL, NULL));
  else if (kind == IMAGE)
    OK(urEnqueueMemImageWrite(it->queue, memory, true, origin, whole, 0, 0, staged, 0, NULL, NULL));
  else
    OK(urEnqueueUSMMemcpy(it->queue, true, memory, staged, BYTES, 0, NULL, NULL));
}

static void copy(const endpoint_t *it, kind_t kind, void *source, void *target) {
  if (kind == BUFFER)
    OK(urEnqueueMemBufferCopy(it->queue, source, target, 0, 0, BYTES, 0, NULL, NULL));
  else if (kind == IMAGE)
    OK(urEnqueueMemImageCopy(it->queue, source, target, origin, origin, whole, 0, NULL, NULL));
  else
    OK(urEnqueueUSMMemcpy(it->queue, false, target, source, BYTES, 0, NULL, NULL));
  OK(urQueueFinish(it->queue));
}

static void host_sees(const endpoint_t *it, kind_t kind, void *memory, uint32_t seed) {
  download(it, kind, memory);
  for (size_t i = 0; i < BYTES / 4; i++)
    EXPECT(staged[i] == pattern_word(seed, i), "in a copy to the host, word %zu is 0x%08x", i, staged[i]);
}

/* ---- Claims, and the evidence for them. ---- */

static class_t claimed(const endpoint_t *from, const endpoint_t *to, kind_t kind, bool peer_access) {
  /* What UR promises: a buffer or an image serves its whole context, and device USM can be copied there. */
  bool out_of_reach = kind == DEVICE_USM && from->device != to->device && !peer_access;
  class_t class = from->context != to->context ? NONE : out_of_reach ? MIGRATABLE : UNIFIED;
#if DECLARED
  OK(memctsGetConnection(from->context, from->device, to->context, to->device, kind, &class));
#endif
  return class;
}

static void reaches_by(class_t class, const endpoint_t *from, const endpoint_t *to, kind_t kind) {
  static uint32_t seeds;
  uint32_t there = seeds += 0x01234567, back = seeds += 0x01234567;
  void *source = place(from, kind);
  WRITES(from, source, there);
  if (class == UNIFIED) {
    SEES(to, source, there);
    WRITES(to, source, back);
    SEES(from, source, back);
    host_sees(from, kind, source, back);
  } else {
    void *target = place(to, kind);
    if (class == MIGRATABLE)
      copy(to, kind, source, target);
    else
      download(from, kind, source), upload(to, kind, target);
    SEES(to, target, there);
    host_sees(to, kind, target, there);
    release(to, kind, target);
  }
  release(from, kind, source);
}

static void measure(const endpoint_t *from, const endpoint_t *to) {
  static const char *const kinds[] = {"buffer", "image", "device USM"};
  static const char *const classes[] = {"NONE", "MIGRATABLE", "UNIFIED"};
  for (kind_t kind = BUFFER; kind <= DEVICE_USM; kind++) {
    if (kind == IMAGE && !(has(from, UR_DEVICE_INFO_IMAGE_SUPPORT) && has(to, UR_DEVICE_INFO_IMAGE_SUPPORT)))
      continue;
    int link = 0;
    if (kind == DEVICE_USM && from->context == to->context && from != to && has(to, UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP))
      OK(urUsmP2PPeerAccessGetInfoExp(to->device, from->device, UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT,
                                      sizeof link, &link, NULL));
    if (link)
      OK(urUsmP2PEnablePeerAccessExp(to->device, from->device));
    class_t class = claimed(from, to, kind, link);
    printf("%-11s from %-16s to %-16s is claimed %s\n", kinds[kind], from->name, to->name, classes[class]);
    reaches_by(class, from, to, kind);
    if (link)
      OK(urUsmP2PDisablePeerAccessExp(to->device, from->device));
  }
}

static void both_ways(const endpoint_t *first, endpoint_t second) {
  measure(first, &second);
  measure(&second, first);
}

static void measure_every_pair(void) {
  ur_platform_handle_t platform;
  ur_device_handle_t devices[64];
  uint32_t count, here = 0;
  OK(urDeviceGetInfo(device, UR_DEVICE_INFO_PLATFORM, sizeof platform, &platform, NULL));
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 0, NULL, &count));
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, count, devices, NULL));
  while (here + 1 < count && devices[here] != device)
    here++;

  endpoint_t own = open_endpoint(context, devices[here], here, "own");
  endpoint_t joint = open_endpoint(new_context(devices, count), devices[here], here, "joint");
  measure(&own, &own);
  both_ways(&own, open_endpoint(new_context(devices + here, 1), devices[here], here, "second"));
  for (uint32_t other = 0; other < count; other++)
    if (other != here) {
      both_ways(&joint, open_endpoint(joint.context, devices[other], other, "joint"));
      both_ways(&own, open_endpoint(new_context(devices + other, 1), devices[other], other, "own"));
    }
}
