// Compiles and loads the source of a stage, once for each GPU architecture, and launches its CUDA kernels.
//
// Before CUDA 12.8, only the driver API can load code. Its functions are looked up through the runtime, so that
// programs need not link to the driver.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "../stream.hpp"
#include "nvrtc.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Function>
class driver_function {
public:
    explicit driver_function(const char* name) : name_(name) {
        constexpr unsigned version = 12000;
        void* found = nullptr;
        check(cudaGetDriverEntryPointByVersion(name, &found, version, cudaEnableLegacyStream), name);
        if (found == nullptr) fail_call(name, "the driver lacks it");
        function_ = reinterpret_cast<Function>(found);
    }

    template <class... Arguments>
    void operator()(Arguments... arguments) const {
        const CUresult status = function_(arguments...);
        if (status != CUDA_SUCCESS) fail_call(name_, text_of("driver status ", static_cast<int>(status)));
    }

private:
    const char* name_;
    Function function_;
};

/// The compiled code of one stage. It belongs to no context, and is never unloaded: a queued launch, or a CUDA graph
/// that the user has recorded, may still need it.
class loaded_module {
public:
    /// Compiles `source`, or finds it in the cache. Null if NVRTC refuses it, as when NVRTC is older than the device.
    [[nodiscard]] static std::shared_ptr<const loaded_module> of(const std::string& source, int device) {
        const int architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
                                 attribute(cudaDevAttrComputeCapabilityMinor, device);
        static auto& kept = *new cache;
        // Each entry has its own lock, so a thread waits only while the source that it needs is compiled.
        const std::shared_ptr<cache::entry> found = kept.entry_for(source, architecture);
        const std::lock_guard lock(found->busy);
        if (!found->is_settled) {
            const std::string cubin = compile_source(source, architecture).cubin;
            if (!cubin.empty()) found->module.reset(new loaded_module(cubin));
            found->is_settled = true;
        }
        return found->module;
    }

    [[nodiscard]] CUkernel kernel(const char* name) const {
        CUkernel found = nullptr;
        find_kernel_(&found, library_, name);
        return found;
    }

    /// The kernel has one parameter, whose bytes are copied.
    void launch(CUkernel kernel, std::int64_t blocks, int threads, void* argument, cudaStream_t stream) const {
        // A new thread has no CUDA context yet. A call of the runtime would give it one, but a call of the driver does
        // not.
        CUcontext current = nullptr;
        current_context_(&current);
        if (current == nullptr) check(cudaSetDevice(current_device()), "cudaSetDevice");
        launch_(reinterpret_cast<CUfunction>(kernel), static_cast<unsigned>(blocks), 1U, 1U,
                static_cast<unsigned>(threads), 1U, 1U, 0U, stream, &argument, nullptr);
    }

private:
    /// Modules by architecture and source. The cache is emptied when its sources grow too large; plans keep the modules
    /// that they use.
    class cache {
    public:
        struct entry {
            std::mutex busy;
            bool is_settled = false;
            std::shared_ptr<const loaded_module> module;
        };

        [[nodiscard]] std::shared_ptr<entry> entry_for(const std::string& source, int architecture) {
            constexpr std::size_t most_bytes = std::size_t{128} << 20;
            const std::lock_guard lock(busy_);
            if (bytes_ > most_bytes) {
                entries_.clear();
                bytes_ = 0;
            }
            std::shared_ptr<entry>& found = entries_[architecture][source];
            if (!found) {
                found = std::make_shared<entry>();
                bytes_ += source.size();
            }
            return found;
        }

    private:
        std::mutex busy_;
        std::map<int, std::map<std::string, std::shared_ptr<entry>>> entries_;
        std::size_t bytes_ = 0;
    };

    [[nodiscard]] static int attribute(cudaDeviceAttr which, int device) {
        int found = 0;
        check(cudaDeviceGetAttribute(&found, which, device), "cudaDeviceGetAttribute");
        return found;
    }

    explicit loaded_module(const std::string& cubin) {
        const driver_function<decltype(&cuLibraryLoadData)> load("cuLibraryLoadData");
        load(&library_, cubin.data(), nullptr, nullptr, 0U, nullptr, nullptr, 0U);
    }

    driver_function<decltype(&cuLibraryGetKernel)> find_kernel_{"cuLibraryGetKernel"};
    driver_function<decltype(&cuCtxGetCurrent)> current_context_{"cuCtxGetCurrent"};
    driver_function<decltype(&cuLaunchKernel)> launch_{"cuLaunchKernel"};
    CUlibrary library_ = nullptr;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
