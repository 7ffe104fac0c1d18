/* ---- A context and two queues in each process. ---- */

enum { STEP_SECONDS = HANG_SECONDS };

static ur_context_handle_t context;
static ur_queue_handle_t queue, second_queue;

static void open_device(void) {
  find_device();
  OK(urContextCreate(1, &device, NULL, &context));
  OK(urQueueCreate(context, device, NULL, &queue));
  OK(urQueueCreate(context, device, NULL, &second_queue));
}
