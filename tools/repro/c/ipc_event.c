/* Process A exports an event and B opens it. Each in turn signals it behind a closed gate. */

static ur_event_handle_t event; /* in each process, its own handle */

static void signal_from(int producer, int consumer) {
  ur_event_handle_t behind = NULL;
  IN(producer) {
    printf("%c signals, %c waits\n", 'A' + producer, 'A' + consumer);
    close_gate();
    signal_event(event);
  }
  IN(consumer) {
    expect_pending(event);
    OK(urEnqueueEventsWait(queue, 1, &event, &behind));
    OK(urQueueFlush(queue));
    expect_pending(behind);
  }
  IN(producer) { open_gate(); }
  IN(consumer) {
    OK(urEventWait(1, &event));
    EXPECT_EQ(status_of(event), UR_EVENT_STATUS_COMPLETE);
    OK(urEventWait(1, &behind));
    OK(urEventRelease(behind));
  }
}

static void share_an_event(void) {
  handle_t *handle = new_handle();
  IN(A) {
    event = create_ipc_event();
    OK(urIPCGetEventHandleExp(event, &handle->data, &handle->size));
    publish(handle);
  }
  IN(B) { OK(urIPCOpenEventHandleExp(context, handle->bytes, handle->size, &event)); }

  signal_from(A, B);
  signal_from(B, A);

  IN(A) { OK(urIPCPutEventHandleExp(context, handle->data)); }
  IN(B) { OK(urEventRelease(event)); }
  IN(A) { OK(urEventRelease(event)); }
}
