/* ---- Physical memory and events. ---- */

HELPER size_t round_up(size_t size) {
  size_t granularity;
  OK(urVirtualMemGranularityGetInfo(context, device, size, UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM,
                                    sizeof granularity, &granularity, NULL));
  return (size + granularity - 1) / granularity * granularity;
}

HELPER void *map(ur_physical_mem_handle_t memory, size_t size) {
  void *start;
  OK(urVirtualMemReserve(context, NULL, size, &start));
  OK(urVirtualMemMap(context, start, size, memory, 0, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));
  return start;
}

HELPER void unmap(void *start, size_t size) {
  OK(urVirtualMemUnmap(context, start, size));
  OK(urVirtualMemFree(context, start, size));
}

HELPER size_t size_of(ur_physical_mem_handle_t memory) {
  size_t size;
  OK(urPhysicalMemGetInfo(memory, UR_PHYSICAL_MEM_INFO_SIZE, sizeof size, &size, NULL));
  return size;
}

HELPER uint32_t memory_references(ur_physical_mem_handle_t memory) {
  uint32_t count;
  OK(urPhysicalMemGetInfo(memory, UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

#if UR_RELEASE >= 20262
HELPER ur_physical_mem_handle_t create_phys_mem(size_t size, ur_physical_mem_flags_t flags) {
  ur_physical_mem_properties_t properties = {UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES, NULL, flags};
  ur_physical_mem_handle_t memory;
  OK(urPhysicalMemCreate(context, device, size, &properties, &memory));
  return memory;
}

HELPER ur_event_handle_t create_event(ur_exp_event_flags_t flags) {
  ur_exp_event_desc_t description = {UR_STRUCTURE_TYPE_EXP_EVENT_DESC, NULL, flags};
  ur_event_handle_t event;
  OK(urEventCreateExp(context, device, &description, &event));
  return event;
}

HELPER ur_event_handle_t create_ipc_event(void) { return create_event(UR_EXP_EVENT_FLAG_IPC_EXP); }
#else
HELPER ur_physical_mem_handle_t create_phys_mem(size_t size, ur_physical_mem_flags_t flags) {
  ur_physical_mem_handle_t memory;
  EXPECT(flags == 0, "this release has no flags for physical memory");
  OK(urPhysicalMemCreate(context, device, size, NULL, &memory));
  return memory;
}
#endif

/* Signals `event` once everything before it in `queue` is done. */
HELPER void signal_event(ur_event_handle_t event) {
  OK(urEnqueueEventsWaitWithBarrierExt(queue, NULL, 0, NULL, &event));
  OK(urQueueFlush(queue));
}

HELPER uint32_t event_references(ur_event_handle_t event) {
  uint32_t count;
  OK(urEventGetInfo(event, UR_EVENT_INFO_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

HELPER ur_event_status_t status_of(ur_event_handle_t event) {
  ur_event_status_t status;
  OK(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  return status;
}

/* The pause orders nothing: it only gives a wrong runtime time to finish too early. */
HELPER void expect_pending(ur_event_handle_t event) {
  usleep(20 * 1000);
  ur_event_status_t status = status_of(event);
  EXPECT(status != UR_EVENT_STATUS_COMPLETE && status != UR_EVENT_STATUS_ERROR,
         "an event has ended while a closed gate still holds the work before it");
}
