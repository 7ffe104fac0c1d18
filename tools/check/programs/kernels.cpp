// The mistakes that a program can make on oneAPI 2025.3, in kernels that icpx compiles.
#include "scenario.hpp"

#include <level_zero/ze_api.h>
#include <sycl/ext/oneapi/backend/level_zero.hpp>

#include <cmath>
#include <dlfcn.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

static void touch(sycl::queue &q, int *data) {
    q.parallel_for<class Verify>(COUNT, [=](sycl::id<1> i) { data[i] += 1; }).wait(); // here
}

// The three ways of unified-runtime#2848: shared USM, Level Zero's own import, and SYCL's.
static void three_ways(sycl::queue &q, bool wrong) {
    int *shared = sycl::malloc_shared<int>(COUNT, q);
    touch(q, shared);
    sycl::free(shared, q);

    constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
    constexpr ze_host_mem_alloc_flags_t USE_HOST_PTR = 1 << 30;
    void *loader = dlopen("libze_loader.so.1", RTLD_NOW);
    auto allocate = reinterpret_cast<decltype(&zeMemAllocShared)>(dlsym(loader, "zeMemAllocShared"));
    ze_device_mem_alloc_desc_t on_device{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, nullptr, 0, 0};
    ze_host_mem_alloc_desc_t on_host{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, nullptr, USE_HOST_PTR};
    void *native = heap();
    if (allocate(sycl::get_native<level_zero>(q.get_context()), &on_device, &on_host, BYTES, PAGE,
                 sycl::get_native<level_zero>(q.get_device()), &native))
        std::abort();
    touch(q, static_cast<int *>(native));

    int *imported = heap();
    ext::prepare_for_device_copy(imported, BYTES, q); // here
    int *copy = sycl::malloc_device<int>(COUNT, q);
    q.memcpy(copy, imported, BYTES).wait();
    touch(q, wrong ? imported : copy);
    ext::release_from_device_copy(imported, q);
    std::free(imported);
}

static void plain(sycl::queue &q, bool wrong) {
    touch(q, wrong ? heap() : sycl::malloc_host<int>(COUNT, q));
}

// The first launch builds the kernel, so that nothing else takes the address in between.
static void host_unmapped(sycl::queue &q, bool wrong) {
    int *usm = sycl::malloc_shared<int>(COUNT, q);
    touch(q, usm);
    auto *data = static_cast<int *>(mmap(nullptr, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    munmap(data, 1 << 30);
    touch(q, wrong ? data : usm);
}

// Only `data` is followed. The other words look just as much like pointers.
struct View {
    int count;
    const char *label;
    int *data;
    uintptr_t cookie;
    int &operator[](size_t i) const { return data[i]; }
};

static void touch_view(sycl::queue &q, int *data, int *decoy) {
    View view{COUNT, reinterpret_cast<char *>(decoy), data, reinterpret_cast<uintptr_t>(decoy)};
    auto kernel = [=](sycl::id<1> i) { view[i] = view.count + view.cookie + !view.label; };
    q.parallel_for<class Member>(COUNT, kernel).wait(); // here
}

static void member_plain(sycl::queue &q, bool wrong) {
    touch_view(q, wrong ? heap() : sycl::malloc_shared<int>(COUNT, q), heap());
}

static void member_imported(sycl::queue &q, bool wrong) {
    int *imported = heap();
    ext::prepare_for_device_copy(imported, BYTES, q); // here
    touch_view(q, wrong ? imported : sycl::malloc_shared<int>(COUNT, q), imported);
    ext::release_from_device_copy(imported, q);
}

// A pool puts `data` at the very end of `before`, and that end is a pointer too.
static void freed(sycl::queue &q, bool wrong) {
    int *before = sycl::malloc_shared<int>(COUNT, q);
    int *data = sycl::malloc_shared<int>(COUNT, q); // here
    sycl::free(data, q); // here
    int *end = before + COUNT;
    q.single_task<class Range>([=] {
         for (int *it = before; it != end; ++it) *it = std::tgamma(float(*it));
     }).wait();
    touch(q, wrong ? data : sycl::malloc_shared<int>(COUNT, q));
}

static void freed_twice(sycl::queue &q, bool wrong) {
    int *data = sycl::malloc_device<int>(COUNT, q); // here
    sycl::free(data, q); // here
    if (wrong) sycl::free(data, q); // here
}

// The heap gives the addresses of freed USM to the program, and copies may use those.
static void copy_freed(sycl::queue &q, bool wrong) {
    int *target = sycl::malloc_device<int>(COUNT, q);
    for (int round = 0; round < (wrong ? 1 : 1100); round++) {
        int *data = sycl::malloc_host<int>(16, q); // here
        sycl::free(data, q); // here
        std::vector<int> other(16);
        q.memcpy(target, wrong ? data : other.data(), 64).wait(); // here
    }
}

static void other_context(sycl::queue &q, bool wrong) {
    sycl::queue other{sycl::context{q.get_device()}, q.get_device()};
    int *data = sycl::malloc_device<int>(COUNT, other); // here
    touch(wrong ? q : other, data);
}

static void other_device(sycl::queue &q, bool wrong) {
    sycl::device device = q.get_device(), peer = sycl::device::get_devices().at(1);
    int *data = sycl::malloc_device<int>(COUNT, peer, q.get_context()); // here
    q.memcpy(sycl::malloc_device<int>(COUNT, q), data, BYTES).wait();
    if (!wrong) device.ext_oneapi_enable_peer_access(peer);
    touch(q, data);
}

static void copy_past_end(sycl::queue &q, bool wrong) {
    char *data = sycl::malloc_device<char>(1000, q); // here
    q.memcpy(heap(), data + 100, 900 + wrong).wait(); // here
}

static void fill_past_end(sycl::queue &q, bool wrong) {
    int *data = sycl::malloc_host<int>(250, q); // here
    q.memset(data, 7, 1000 + 4 * wrong).wait(); // here
}

static void deleted_while_imported(sycl::queue &q, bool wrong) {
    auto *data = new std::vector<int>(COUNT);
    ext::prepare_for_device_copy(data->data(), BYTES, q); // here
    std::free(heap());
    if (!wrong) ext::release_from_device_copy(data->data(), q);
    delete data; // here
}

static void unmapped_while_imported(sycl::queue &q, bool wrong) {
    void *data = mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ext::prepare_for_device_copy(data, BYTES, q); // here
    if (!wrong) ext::release_from_device_copy(data, q);
    if (munmap(data, BYTES)) std::abort(); // here
}

static void imports_overlap(sycl::queue &q, bool wrong) {
    int *first = heap(2 * BYTES), *second = first + (wrong ? COUNT / 2 : COUNT);
    ext::prepare_for_device_copy(first, BYTES, q); // here
    ext::prepare_for_device_copy(second, BYTES, q); // here
    ext::release_from_device_copy(second, q);
    ext::release_from_device_copy(first, q);
}

// A child of `fork` inherits the import, and need not release it.
static void import_left(sycl::queue &q, bool wrong) {
    int *data = heap();
    ext::prepare_for_device_copy(data, BYTES, q); // here
    if (fork() == 0) {
        std::free(data);
        _exit(0);
    }
    if (!wrong) ext::release_from_device_copy(data, q);
}

static void unmapped(sycl::queue &q, bool wrong) {
    ext::physical_mem memory{q, BYTES};
    uintptr_t address = ext::reserve_virtual_mem(BYTES, q.get_context());
    void *data = memory.map(address, BYTES, ext::address_access_mode::read_write); // here
    if (!wrong) touch(q, static_cast<int *>(data));
    ext::unmap(data, BYTES, q.get_context()); // here
    if (wrong) touch(q, static_cast<int *>(data));
    ext::free_virtual_mem(address, BYTES, q.get_context());
}

static void map_misaligned(sycl::queue &q, bool wrong) {
    ext::physical_mem memory{q, BYTES};
    uintptr_t address = ext::reserve_virtual_mem(2 * BYTES, q.get_context()) + (wrong ? PAGE : BYTES);
    void *data = memory.map(address, BYTES, ext::address_access_mode::read_write); // here
    ext::unmap(data, BYTES, q.get_context());
}

// Static destructors run before the checker looks.
static void physical_left(sycl::queue &q, bool wrong) {
    static std::unique_ptr<ext::physical_mem> kept;
    kept.reset(new ext::physical_mem{q, BYTES}); // here
    if (wrong) (void)kept.release();
}

// Four threads make the same mistake 100 times each.
static void threads(sycl::queue &q, bool wrong) {
    std::vector<std::thread> all(4);
    for (auto &thread : all)
        thread = std::thread([&] {
            for (int round = 0; round < 100; round++) {
                int *data = wrong ? heap() : sycl::malloc_device<int>(COUNT, q);
                touch(q, data);
                wrong ? std::free(data) : sycl::free(data, q);
            }
        });
    for (auto &thread : all) thread.join();
}

// The runtime's own allocations, for buffers and reductions, are no mistake either.
static void buffers(sycl::queue &q, bool) {
    std::vector<int> values(COUNT, 1);
    sycl::buffer<int> buffer{values};
    int *sum = sycl::malloc_shared<int>(1, q);
    q.submit([&](sycl::handler &h) {
         sycl::accessor in{buffer, h, sycl::read_only};
         h.parallel_for(sycl::range<1>{COUNT}, sycl::reduction(sum, sycl::plus<>()),
                        [=](sycl::id<1> i, auto &total) { total += in[i]; });
     }).wait();
    sycl::free(sum, q);
}

// For the benchmark: LAUNCHES small launches, with a new allocation for every hundred.
static void launches(sycl::queue &given, bool) {
    sycl::queue q{given.get_device(), sycl::property::queue::in_order{}};
    for (long left = std::atol(std::getenv("LAUNCHES")); left > 0; left -= 100) {
        int *data = sycl::malloc_device<int>(2, q), *more = data + 1;
        for (int round = 0; round < 100; round++)
            q.single_task<class Small>([=] { *data = *more + round; });
        q.wait();
        sycl::free(data, q);
    }
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
    return run({SCENARIO(three_ways), SCENARIO(plain), SCENARIO(member_plain), SCENARIO(member_imported),
                SCENARIO(freed), SCENARIO(freed_twice), SCENARIO(copy_freed), SCENARIO(other_context),
                SCENARIO(other_device), SCENARIO(copy_past_end), SCENARIO(fill_past_end),
                SCENARIO(deleted_while_imported), SCENARIO(unmapped_while_imported),
                SCENARIO(imports_overlap), SCENARIO(import_left), SCENARIO(unmapped),
                SCENARIO(map_misaligned), SCENARIO(physical_left), SCENARIO(threads), SCENARIO(buffers),
                SCENARIO(host_unmapped), SCENARIO(launches)},
               argc, argv);
}
