/* Process A exports physical memory, and B opens and maps it. Each reads what the other wrote. */

enum { THERE = 7, BACK = 0x5EED0000 }; /* the seeds of the two patterns */

static void share_physical_memory(void) {
  handle_t *handle = new_handle();
  ur_physical_mem_handle_t memory = NULL; /* in each process, its own */
  void *mapping = NULL;
  size_t size = 0;

  IN(A) {
    size = round_up(2 << 20);
    memory = create_phys_mem(size, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    mapping = map(memory, size);
    kernel_writes(mapping, size, THERE);
    OK(urIPCGetPhysMemHandleExp(context, memory, &handle->data, &handle->size));
    publish(handle);
  }
  IN(B) {
    size = round_up(2 << 20);
    OK(urIPCOpenPhysMemHandleExp(context, device, handle->bytes, handle->size, &memory));
    EXPECT_EQ(size_of(memory), size);
    mapping = map(memory, size);
    kernel_sees(mapping, size, THERE);
  }
  IN(A) { OK(urIPCPutPhysMemHandleExp(context, handle->data)); }
  IN(B) { kernel_writes(mapping, size, BACK); }
  IN(A) { kernel_sees(mapping, size, BACK); }

  /* Close gives up one reference, so a retained object lives on. */
  IN(B) {
    unmap(mapping, size);
    OK(urPhysicalMemRetain(memory));
    OK(urIPCClosePhysMemHandleExp(context, memory));
    mapping = map(memory, size);
    kernel_sees(mapping, size, BACK);
    unmap(mapping, size);
    OK(urPhysicalMemRelease(memory));
  }
  IN(A) {
    unmap(mapping, size);
    OK(urPhysicalMemRelease(memory));
  }
}
