// Compiles CUDA source with NVRTC. The library is looked for at run time, so that no program needs it to link or to
// start.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstddef>
#include <memory>
#include <string>

#include "../../base/errors.hpp"

#ifndef REAM_NVRTC_SYMBOL
#define REAM_NVRTC_SYMBOL ::ream::detail::cuda::installed_nvrtc_symbol
#endif

namespace ream::inline REAM_TARGET::detail::cuda {

/// Looks a symbol up in the NVRTC that has the runtime's major version, because any driver that can run the program
/// accepts that version's code. Null if that NVRTC is not installed.
[[nodiscard]] inline void* installed_nvrtc_symbol(const char* name) {
    static void* const library = dlopen(text_of("libnvrtc.so.", CUDART_VERSION / 1000).c_str(), RTLD_NOW);
    return library != nullptr ? dlsym(library, name) : nullptr;
}

[[nodiscard]] inline bool has_nvrtc() { return REAM_NVRTC_SYMBOL("nvrtcGetCUBIN") != nullptr; }

struct compiled_source {
    /// Empty if compilation failed.
    std::string cubin;
    std::string log;
};

/// `architecture` is a number such as 90, for sm_90. The log holds the assembler's report of registers and spills.
[[nodiscard]] inline compiled_source compile_source(const std::string& source, int architecture,
                                                    void* (*symbol)(const char*) = REAM_NVRTC_SYMBOL) {
    // A toolkit may come without nvrtc.h, so its types are spelled out here: a program is a pointer, and a result is an
    // int that is 0 for success.
    const auto call = [&]<class... Arguments>(const char* name, Arguments... arguments) {
        return reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...) == 0;
    };
    const char* const* const none = nullptr;
    void* program = nullptr;
    if (!call("nvrtcCreateProgram", &program, source.c_str(), "stage.cu", 0, none, none)) return {};
    const auto destroy = [&](void** made) { call("nvrtcDestroyProgram", made); };
    const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);
    const auto fetch = [&](const char* size_of, const char* contents_of) {
        std::size_t size = 0;
        std::string bytes(call(size_of, program, &size) ? size : 0, '\0');
        return size > 0 && call(contents_of, program, bytes.data()) ? bytes : std::string();
    };
    const std::string target = text_of("--gpu-architecture=sm_", architecture);
    // No automatic FMA: the item program itself says which products are fused with their sums.
    const char* const options[] = {target.c_str(), "--fmad=false", "--disable-warnings", "--ptxas-options=--verbose"};
    const bool is_compiled = call("nvrtcCompileProgram", program, static_cast<int>(std::size(options)), options);
    return {is_compiled ? fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN") : "",
            fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog")};
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
