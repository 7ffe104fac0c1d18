// What the two SYCL programs share. Each runs as `PROGRAM SCENARIO wrong|sound`.
//
// ci/checks/check.sh demands that every line which a finding names carries the comment `here`.
#pragma once
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace ext = sycl::ext::oneapi::experimental;

constexpr size_t PAGE = 4096;
constexpr size_t BYTES = 64 << 10;
constexpr size_t COUNT = BYTES / sizeof(int);

// Makes its mistake if `wrong` is set, and is otherwise the nearest sound program.
using Scenario = void (*)(sycl::queue &q, bool wrong);

inline int *heap(size_t bytes = BYTES) { return static_cast<int *>(std::aligned_alloc(BYTES, bytes)); }

inline int run(const std::map<std::string, Scenario> &scenarios, int argc, char **argv) {
    if (argc != 3 || !scenarios.count(argv[1])) {
        std::fprintf(stderr, "usage: %s SCENARIO wrong|sound\n", argv[0]);
        return 2;
    }
    try {
        sycl::queue q{sycl::device::get_devices().at(0)};
        scenarios.at(argv[1])(q, argv[2] == std::string("wrong"));
    } catch (const sycl::exception &error) {
        std::fprintf(stderr, "SYCL threw: %s\n", error.what());
        return 1;
    }
    return 0;
}
