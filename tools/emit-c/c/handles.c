/* ---- IPC handles. Their bytes lie in memory that all the processes see. Nothing else crosses. ---- */

typedef struct {
  void *data; /* what Get returned, for Put */
  size_t size;
  unsigned char bytes[4096];
} handle_t;

HELPER handle_t *new_handle(void) {
  return mmap(NULL, sizeof(handle_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

HELPER void publish(handle_t *handle) {
  EXPECT(handle->data && handle->size <= sizeof handle->bytes, "Get returned no usable handle");
  memcpy(handle->bytes, handle->data, handle->size);
}

/* A copy of the bytes, until the end of the statement. */
HELPER void *received(const handle_t *handle) { return memcpy(transient, handle->bytes, handle->size); }

HELPER void *flipped(void *bytes, size_t at, uint8_t bits) {
  ((uint8_t *)bytes)[at] ^= bits;
  return bytes;
}
