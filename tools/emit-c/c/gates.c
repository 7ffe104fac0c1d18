/* ---- Gates. ----
 *
 * A gate is a kernel that holds its queue until the host opens it, so that no order is left to luck.
 * It polls a word of host USM, or waits for a Level Zero event where a device may not do that.
 * A call is free to wait for the work behind a gate, so the gate yields if the story stands still. */

typedef struct gate {
  uint32_t *word;
  ur_native_handle_t event;
  struct gate *next; /* of those that are closed */
} gate_t;

static gate_t *closed_gates;
static pthread_mutex_t gate_lock = PTHREAD_MUTEX_INITIALIZER;

/* Opens `gate`, or with NULL every gate. */
static void lift(gate_t *gate) {
  pthread_mutex_lock(&gate_lock);
  for (gate_t **link = &closed_gates; *link;) {
    gate_t *it = *link;
    if (gate && it != gate) {
      link = &it->next;
      continue;
    }
    *link = it->next, scoreboard->closed_gates--, scoreboard->gate_yielded |= !gate;
    it->word ? __atomic_store_n(it->word, 1, __ATOMIC_RELEASE) : ze_signal(it->event);
  }
  pthread_mutex_unlock(&gate_lock);
}

static void *yield_gates(void *unused) {
  for (long seen = -1, waited = 0;; usleep(10 * 1000)) {
    waited = seen == scoreboard->progress ? waited + 10 : 0;
    seen = scoreboard->progress;
    if (waited >= GATE_PATIENCE_MS)
      lift(NULL);
  }
  return unused;
}

static void close_any_gate(gate_t *gate, uint32_t *word, ur_native_handle_t event) {
  static pthread_t watcher;
  scoreboard->progress++;
  pthread_mutex_lock(&gate_lock);
  *gate = (gate_t){word, event, closed_gates};
  closed_gates = gate, scoreboard->closed_gates++, scoreboard->gate_yielded = false;
  pthread_mutex_unlock(&gate_lock);
  if (!watcher)
    pthread_create(&watcher, NULL, yield_gates, NULL);
}

HELPER void close_gate(gate_t *gate, void *word) { close_any_gate(gate, memset(word, 0, 8), 0); }
HELPER void close_native_gate(gate_t *gate, ur_native_handle_t event) { close_any_gate(gate, NULL, event); }

HELPER void open_gate(gate_t *gate) {
  usleep(2000);
  lift(gate);
}

static bool gates_hold(void) { return scoreboard->closed_gates > 0 && !scoreboard->gate_yielded; }

HELPER void watch(ur_event_handle_t event) {
  for (int look = 0; look < (scoreboard->suspect ? 100 : 2); look++, usleep(1000)) {
    ur_event_status_t status;
    OK(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    EXPECT((status != UR_EVENT_STATUS_COMPLETE && status != UR_EVENT_STATUS_ERROR) || !gates_hold(),
           "an event has ended while a closed gate still holds the work before it");
  }
}

#define expect_pending(event) STATEMENT(#event, watch(event))
#define expect_the_call_waited() FAIL_IF(gates_hold(), "a call returned while a closed gate still holds the work that it waits for")
#define expect_no_call_waited() FAIL_IF(scoreboard->gate_yielded, "a call blocked until a gate was opened")
