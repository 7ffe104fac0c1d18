/* ---- Leaks: growth that goes on window after window. ---- */

static long entries_in(const char *path) {
  long count = 0;
  DIR *folder = opendir(path);
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

static long lines_in(const char *path) {
  long count = 0;
  FILE *file = fopen(path, "r");
  for (int c; (c = getc(file)) != EOF;)
    count += c == '\n';
  fclose(file);
  return count;
}

/* Call it after each window of `cycles` cycles. The first window is the warm-up. */
HELPER void expect_no_growth(long cycles) {
  static const char *const what[] = {"descriptors", "mappings", "bytes of heap"};
  static long before[3], windows[3], calls;
  struct mallinfo2 heap = mallinfo2();
  long now[] = {entries_in("/proc/self/fd"), lines_in("/proc/self/maps"), heap.uordblks + heap.hblkhd};
  long limit[] = {2, 2, 24 * cycles};
  long needed[] = {3, 3, 384 / cycles}; /* the allocator's own caches fill slowly */
  for (int i = 0; i < 3; i++) {
    windows[i] = calls > 0 && now[i] - before[i] >= limit[i] ? windows[i] + 1 : 0;
    EXPECT(windows[i] < needed[i], "every %ld cycles leak %ld %s", cycles, now[i] - before[i], what[i]);
    before[i] = now[i];
  }
  calls++;
}
