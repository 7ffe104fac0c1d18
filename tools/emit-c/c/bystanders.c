/* ---- What is the application's, and none of the library's business. ---- */

static int files[1024], file_count;

HELPER void open_files(int count) {
  for (file_count = 0; file_count < count; file_count++)
    files[file_count] = open("/dev/null", O_RDONLY);
}

#define expect_files_open()                                                    \
  for (int i = 0; i < file_count; i++)                                         \
  EXPECT(fcntl(files[i], F_GETFD) >= 0, "the application's descriptor %d has been closed", files[i])

#define PAGE_OF(pointer) ((uintptr_t)(pointer) / sysconf(_SC_PAGESIZE))
#define expect_other_pages(first, second) FAIL_IF(PAGE_OF(first) == PAGE_OF(second), #first " and " #second " lie in one page")
