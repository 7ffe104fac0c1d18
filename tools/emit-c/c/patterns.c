/* ---- Data. Word i of the pattern `seed` is max(seed + 0x9E3779B1 * i, 1). ---- */

HELPER uint32_t skip_words(uint32_t seed, uint64_t words) { return seed + 0x9E3779B1u * (uint32_t)words; }
HELPER uint32_t pattern_word(uint32_t seed, uint64_t i) { return skip_words(seed, i) ? skip_words(seed, i) : 1; }
HELPER uint8_t pattern_byte(uint32_t seed, size_t at) { return pattern_word(seed, at / 4) >> at % 4 * 8; }

/* A pattern for the next round, so that old data cannot look right. */
HELPER uint32_t another(uint32_t seed) { return seed * 1664525u + 1013904223u; }

HELPER void write_pattern_from(void *to, size_t size, uint32_t seed, size_t skip) {
  for (size_t at = 0; at < size; at++, scoreboard->progress += at % MiB == 0)
    ((uint8_t *)to)[at] = pattern_byte(seed, skip + at);
}

HELPER void write_repeated(void *to, size_t size, const uint8_t *unit, size_t width, size_t skip) {
  for (size_t at = 0; at < size; at++)
    ((uint8_t *)to)[at] = unit[(skip + at) % width];
}

/* The first 4 KiB of a pattern, until the end of the statement. */
HELPER void *start_of(uint32_t seed) {
  write_pattern_from(transient, 4096, seed, 0);
  return transient;
}

#define EXPECT_BYTES(text, from, size, expected)                               \
  STATEMENT(text, for (size_t at = 0; at < (size_t)(size); at++, scoreboard->progress += at % MiB == 0) { \
    uint8_t found = ((const uint8_t *)(from))[at];                             \
    EXPECT(found == (expected), "byte %zu of %s is 0x%02x, not 0x%02x", at, text, found, expected); \
  })

#define write_pattern(to, size, seed) write_pattern_from(to, size, seed, 0)
#define expect_pattern(from, size, seed) EXPECT_BYTES(#from, from, size, pattern_byte(seed, at))
#define expect_pattern_from(from, size, seed, skip) EXPECT_BYTES(#from, from, size, pattern_byte(seed, skip + at))
#define expect_byte(from, size, byte) EXPECT_BYTES(#from, from, size, byte)
#define expect_repeated(from, size, unit, width, skip)                         \
  do {                                                                         \
    const uint8_t *bytes = unit;                                               \
    EXPECT_BYTES(#from, from, size, bytes[(skip + at) % width]);               \
  } while (0)
