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

/* A size from /proc/self/statm: 0 is the address space, and 1 is what is in memory. */
static long bytes_of(int field) {
  long pages[2] = {0};
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT_EQ(fscanf(file, "%ld %ld", &pages[0], &pages[1]), 2);
  fclose(file);
  return pages[field] * sysconf(_SC_PAGESIZE);
}

/* Call it after each window of `cycles` cycles. The first window is the warm-up. Growth may be a
 * cache filling up, so it is judged only when `judge` says so, or when it is about to do harm.
 * Returns whether anything has grown in this window or the one before. */
HELPER bool expect_no_growth(long cycles, bool judge) {
  static const char *const what[] = {"descriptors", "mappings", "bytes of heap", "mapped bytes"};
  static long first[4], highest[4], windows[4], first_resident, calls, last_growth;
  struct mallinfo2 heap = mallinfo2();
  long now[] = {entries_in("/proc/self/fd"), lines_in("/proc/self/maps"), heap.uordblks + heap.hblkhd,
                bytes_of(0) - heap.arena - heap.hblkhd};
  if (calls++ == 0) {
    memcpy(first, now, sizeof now);
    memcpy(highest, now, sizeof now);
    first_resident = bytes_of(1);
  }
  long least[] = {cycles / 8, cycles / 8, 24 * cycles, 512 * cycles};
  long most[] = {sysconf(_SC_OPEN_MAX), 50000, first[2] + (1L << 30), first[3] + (16L << 30)};
  for (int i = 0; i < 4; i++) {
    long grown = now[i] - highest[i];
    bool harmful = now[i] + 2 * grown >= most[i] || bytes_of(1) - first_resident >= 1L << 30;
    windows[i] = grown >= least[i] ? windows[i] + 1 : 0;
    EXPECT(windows[i] < 3 || !(judge || harmful), "every %ld cycles leak %ld %s", cycles, grown, what[i]);
    highest[i] += grown > 0 ? grown : 0;
    last_growth = windows[i] > 0 ? calls : last_growth;
  }
  return last_growth > 0 && calls - last_growth < 2;
}
