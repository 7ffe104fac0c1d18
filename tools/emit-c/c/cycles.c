/* A cache may take this many cycles to fill, or half a minute. */
#ifndef CACHE_CYCLES
#define CACHE_CYCLES 5000
#endif

static long cycle, window;
static time_t first_cycle;

/* Whether to go round again. It is over after a window of cycles in which nothing has grown. */
HELPER bool another_cycle(long cycles_in_a_window) {
  if (cycle++ == 0)
    window = cycles_in_a_window, first_cycle = time(NULL);
  if (me != PARENT)
    return hear();
  bool again = cycle <= 2 * window || cycle % window != 1 % window || scoreboard->growing;
  if (cycle % window == 1 % window)
    scoreboard->growing = false;
  for (int process = 0; process < PROCESSES; process++)
    if (children[process].pid > 0)
      tell(process, again);
  return again;
}

#define expect_no_leak()                                                       \
  if (cycle % window == 0)                                                     \
  STATEMENT("counting", scoreboard->growing |= expect_no_growth(window, cycle > CACHE_CYCLES || time(NULL) > first_cycle + 30))
