// The mistakes that need oneAPI 2026.2: registered memory and IPC.
//
// That release's runtime is on PyPI and its compiler is not. So this file is compiled for the host
// alone, and loads its one kernel from the SPIR-V file that TOUCH_SPV names.
#include "scenario.hpp"

#include <cstddef>
#include <fstream>
#include <iterator>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ipc = ext::ipc;

static void touch(sycl::queue &q, void *data) {
    std::ifstream file{std::getenv("TOUCH_SPV"), std::ios::binary};
    std::string text{std::istreambuf_iterator<char>{file}, {}};
    auto *first = reinterpret_cast<std::byte *>(text.data());
    std::vector<std::byte> spirv{first, first + text.size()};
    auto source = ext::create_kernel_bundle_from_source(q.get_context(), ext::source_language::spirv, spirv);
    sycl::kernel kernel = ext::build(source).ext_oneapi_get_kernel("touch");
    auto launch = [&](sycl::handler &h) {
        h.set_arg(0, static_cast<int *>(data));
        h.parallel_for(sycl::range<1>{COUNT}, kernel);
    };
    q.submit(launch).wait(); // here
}

static void imported(sycl::queue &q, bool wrong) {
    int *data = heap();
    if (wrong) ext::prepare_for_device_copy(data, BYTES, q); // here
    else ext::register_host_memory(data, BYTES, q.get_context());
    touch(q, data);
    if (wrong) ext::release_from_device_copy(data, q);
    else ext::unregister_host_memory(data, q.get_context());
}

static void unregistered(sycl::queue &q, bool wrong) {
    int *data = heap();
    ext::register_host_memory(data, BYTES, q.get_context()); // here
    if (!wrong) touch(q, data);
    ext::unregister_host_memory(data, q.get_context()); // here
    q.memcpy(sycl::malloc_device(BYTES, q), data, BYTES).wait();
    if (wrong) touch(q, data);
}

static void freed_while_registered(sycl::queue &q, bool wrong) {
    int *data = heap();
    ext::register_host_memory(data, BYTES, q.get_context()); // here
    if (wrong) std::free(data); // here
    ext::unregister_host_memory(data, q.get_context());
    if (!wrong) std::free(data);
}

static void registrations_overlap(sycl::queue &q, bool wrong) {
    int *first = heap(2 * BYTES), *second = first + (wrong ? COUNT / 2 : COUNT);
    ext::register_host_memory(first, BYTES, q.get_context()); // here
    ext::register_host_memory(second, BYTES, q.get_context()); // here
    ext::unregister_host_memory(second, q.get_context());
    ext::unregister_host_memory(first, q.get_context());
}

static void put_twice(sycl::queue &q, bool wrong) {
    auto handle = ipc::memory::get(sycl::malloc_device(BYTES, q), q.get_context()); // here
    ipc::memory::put(handle, q.get_context()); // here
    if (wrong) ipc::memory::put(handle, q.get_context()); // here
}

// Freeing the memory ends its handles, so no Put is needed then.
static void handle_left(sycl::queue &q, bool wrong) {
    void *data = sycl::malloc_device(BYTES, q);
    (void)ipc::memory::get(data, q.get_context()); // here
    if (!wrong) sycl::free(data, q);
}

static void opened_physical_left(sycl::queue &q, bool wrong) {
    ext::physical_mem memory{q.get_device(), q.get_context(), BYTES, ext::properties{ext::enable_ipc{true}}};
    auto handle = ipc::physical_memory::get(memory);
    auto opened = ipc::physical_memory::open(handle.data(), q.get_context(), q.get_device()); // here
    ipc::physical_memory::put(handle, q.get_context());
    if (wrong) new ext::physical_mem{opened};
}

// Starts this program again for the scenario `importer`, with a handle on its standard input.
static void share(sycl::queue &q, const char *importer, bool wrong) {
    void *data = sycl::malloc_device(BYTES, q);
    auto handle = ipc::memory::get(data, q.get_context());
    prctl(PR_SET_PTRACER, getpid());
    int ends[2], status;
    auto bytes = handle.data();
    if (pipe(ends) || write(ends[1], bytes.data(), bytes.size()) < 0 || close(ends[1])) std::abort();
    if (fork() == 0) {
        dup2(ends[0], 0);
        execl("/proc/self/exe", "sharing", importer, wrong ? "wrong" : "sound", nullptr);
        _exit(2);
    }
    wait(&status);
    ipc::memory::put(handle, q.get_context());
    sycl::free(data, q);
    if (status) std::exit(1);
}

static void *open_shared(sycl::queue &q) {
    ipc::handle_data_t bytes(PAGE);
    bytes.resize(read(0, bytes.data(), bytes.size()));
    return ipc::memory::open(bytes, q.get_context(), q.get_device()); // here
}

static void closed(sycl::queue &q, bool wrong) {
    void *data = open_shared(q);
    if (!wrong) touch(q, data);
    ipc::memory::close(data, q.get_context()); // here
    if (wrong) touch(q, data);
}

static void opened_is_freed(sycl::queue &q, bool wrong) {
    void *data = open_shared(q);
    if (wrong) sycl::free(data, q); // here
    else ipc::memory::close(data, q.get_context());
}

static void opened_left(sycl::queue &q, bool wrong) {
    void *data = open_shared(q);
    if (!wrong) ipc::memory::close(data, q.get_context());
}

// The process forbids itself `pidfd_getfd`, as a container's default profile does.
static void forbidden(sycl::queue &q, bool wrong) {
    sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_getfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    sock_fprog program{std::size(filter), filter};
    if (wrong && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)))
        std::abort();
    ipc::memory::close(open_shared(q), q.get_context());
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
#define IN_A_CHILD(name) {"importer_" #name, name}, {#name, [](sycl::queue &q, bool wrong) { share(q, "importer_" #name, wrong); }}
    return run({SCENARIO(imported), SCENARIO(unregistered), SCENARIO(freed_while_registered),
                SCENARIO(registrations_overlap), SCENARIO(put_twice), SCENARIO(handle_left),
                SCENARIO(opened_physical_left),
                IN_A_CHILD(closed), IN_A_CHILD(opened_is_freed), IN_A_CHILD(opened_left), IN_A_CHILD(forbidden)},
               argc, argv);
}
