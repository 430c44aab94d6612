// The functions of the CUDA driver that load and launch what nvrtc.cpp has compiled.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "block.hpp"
#include "graphs.hpp"
#include "runtime.hpp"

using namespace standin;

namespace {

int store() {
    static std::FILE* const file = std::tmpfile();
    return fileno(file);
}

/// A process can map only so many libraries, so each is open only while work that needs it lives.
class open_library {
public:
    open_library(off_t offset, std::size_t size) : file_(memfd_create("kernel", MFD_CLOEXEC)) {
        require(sendfile(file_, store(), &offset, size) == static_cast<ssize_t>(size), "the library",
                "cannot be written");
        handle_ = dlopen(("/proc/self/fd/" + std::to_string(file_)).c_str(), RTLD_NOW);
        if (handle_ == nullptr) refuse("the library", dlerror());
        *static_cast<hardware*>(symbol("hardware")) = modelled_hardware();
    }
    open_library(const open_library&) = delete;
    open_library& operator=(const open_library&) = delete;
    ~open_library() {
        dlclose(handle_);
        close(file_);
    }

    [[nodiscard]] void* symbol(const std::string& name) const {
        void* const found = dlsym(handle_, name.c_str());
        require(found != nullptr, "the kernel", "is not in the library");
        return found;
    }
    [[nodiscard]] unsigned number(const std::string& name) const { return *static_cast<unsigned*>(symbol(name)); }

private:
    int file_;
    void* handle_;
};

}  // namespace

struct CUkern_st {
    CUlib_st* library;
    std::string name;
};

/// Its bytes wait in a file, since a long run loads gigabytes.
struct CUlib_st {
    off_t offset;
    std::size_t size;
    std::map<std::string, CUkern_st> kernels;
};

namespace {

template <class Body>
CUresult driver_call(const char* name, role what, const Body& body) {
    const outcome result = attempt(name, what, body);
    return result == outcome::done      ? CUDA_SUCCESS
           : result == outcome::refused ? CUDA_ERROR_INVALID_VALUE
                                        : CUDA_ERROR_UNKNOWN;
}

CUresult load(CUlibrary* library, const void* code, CUjit_option* /*jit*/, void** /*jit_values*/, unsigned jit_count,
              CUlibraryOption* /*options*/, void** /*values*/, unsigned count) {
    return driver_call("cuLibraryLoadData", role::other, [&] {
        require(jit_count == 0 && count == 0, "an option", "is not modelled");
        CUlib_st& made = *(*library = &immortal<std::deque<CUlib_st>>().emplace_back());
        std::memcpy(&made.size, code, sizeof made.size);
        made.offset = lseek(store(), 0, SEEK_END);
        require(write(store(), static_cast<const char*>(code) + sizeof made.size, made.size) ==
                    static_cast<ssize_t>(made.size),
                "the library", "cannot be kept");
    });
}

CUresult find_kernel(CUkernel* kernel, CUlibrary library, const char* name) {
    return driver_call("cuLibraryGetKernel", role::other, [&] {
        *kernel = &library->kernels.try_emplace(name, CUkern_st{library, name}).first->second;
    });
}

/// It is no call that counts, since whether more follow depends on the thread.
CUresult current_context(CUcontext* context) {
    *context = has_context() ? reinterpret_cast<CUcontext>(&has_context()) : nullptr;
    return CUDA_SUCCESS;
}

CUresult launch(CUfunction f, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads, unsigned block_y,
                unsigned block_z, unsigned shared_bytes, CUstream handle, void** parameters, void** extra) {
    return driver_call("cuLaunchKernel", role::launch, [&] {
        const CUkern_st& kernel = *reinterpret_cast<CUkernel>(f);
        require(has_context(), "the thread", "has no current context");
        require(grid_y * grid_z * block_y * block_z == 1 && shared_bytes == 0 && extra == nullptr, "the launch",
                "is not modelled");
        const auto library = std::make_shared<open_library>(kernel.library->offset, kernel.library->size);
        require(blocks > 0 && threads == library->number("threads_of_" + kernel.name), "the grid",
                "does not suit the kernel");
        const unsigned bytes = library->number("argument_bytes");
        require(bytes <= 4096, "the argument", "is too large");
        const std::vector<const void*> words = words_of(parameters[0], bytes);
        const auto enter = reinterpret_cast<void (*)(const void*)>(library->symbol("enter_" + kernel.name));
        run_or_capture(working_stream(handle), [library, words, enter, blocks, threads](stream& on) {
            use_blocks_among(words, on);
            const arena::opened open;
            count_traffic(run_grid(
                blocks, threads, [&] { enter(words.data()); }, immortal<settings>().counts_traffic));
        });
    });
}

}  // namespace

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned int cudaVersion,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*driverStatus*/) {
    return runtime_call(__func__, role::other, [&] {
        require(cudaVersion >= 12000 && cudaVersion <= CUDART_VERSION, "the version",
                "has no libraries, or is too new");
        const std::map<std::string_view, void*> entries{
            {"cuLibraryLoadData", reinterpret_cast<void*>(decltype (&cuLibraryLoadData)(load))},
            {"cuLibraryGetKernel", reinterpret_cast<void*>(decltype (&cuLibraryGetKernel)(find_kernel))},
            {"cuCtxGetCurrent", reinterpret_cast<void*>(decltype (&cuCtxGetCurrent)(current_context))},
            {"cuLaunchKernel", reinterpret_cast<void*>(decltype (&cuLaunchKernel)(launch))}};
        *funcPtr = entries.contains(symbol) ? entries.at(symbol) : nullptr;
    });
}
