// What a test can ask of the stand-in for the CUDA runtime, NVRTC, cuBLAS and cuSOLVER.
//
// The stand-in computes on the CPU, and refuses whatever NVIDIA's libraries forbid, leave open or are known to get
// wrong. A refused call is a violation: it returns an "invalid value" status and says why on stderr.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace standin {

struct counts {
    // Since the last reset.
    std::int64_t calls = 0;  ///< Every call that `fail_call` can hit.
    std::int64_t launches = 0;
    std::int64_t graph_launches = 0;  ///< What a graph holds is counted once, when it is captured.
    std::int64_t library_calls = 0;   ///< Numerical routines only: no handles, no workspace queries.
    std::int64_t copies = 0;
    std::int64_t host_bytes = 0;  ///< Copied to or from the host.
    std::int64_t memsets = 0;
    std::int64_t synchronisations = 0;  ///< Also those hidden in cudaFree, cudaFreeHost and destroying a handle.
    std::int64_t allocations = 0;       ///< Device and pinned.
    std::int64_t violations = 0;
    std::int64_t compilations = 0;
    /// See `measure_traffic`.
    std::int64_t global_bytes = 0;
    std::map<std::string, std::int64_t, std::less<>> routines;  ///< `library_calls` by name, without any "_v2".

    // Alive now.
    std::int64_t live_blocks = 0;   ///< Device and pinned.
    std::int64_t live_bytes = 0;    ///< Device only.
    std::int64_t live_handles = 0;  ///< Streams, events, graphs, library handles and parameter objects.

    /// Library calls whose name contains `part`, so that "potrfBatched" covers all four element types.
    [[nodiscard]] std::int64_t calls_to(std::string_view part) const;
};

[[nodiscard]] counts counters();

/// "name of the call: what was wrong", or empty if nothing has been since the last reset.
[[nodiscard]] std::string last_violation();

/// Zeroes the counters and undoes the settings below. Memory, streams and handles stay alive.
void reset();

/// The n-th call from now fails once and does nothing; 1 is the next, 0 none. This is no violation.
/// Frees and destroys are passed over, because a destructor could not report their failure.
void fail_call(std::int64_t n);

/// Whether the call chosen by `fail_call` is still to come.
[[nodiscard]] bool failure_pending();

/// The next eigenvalue or singular value routine reports that this item of its batch did not converge.
void fail_to_converge(std::int64_t item = 0);

/// Device allocations fail once `live_bytes` would pass this. The default is 8 GiB.
void limit_memory(std::size_t bytes);

/// From now on a library routine fails, and invalidates the capture, if it is captured. This is no violation.
void spoil_captures();

enum class nvrtc_state { working, missing, too_old };
void set_nvrtc(nvrtc_state state);

/// From now on `global_bytes` counts what generated kernels move: 32 bytes for each sector in each request of a warp.
void measure_traffic();

/// The default is one. With none, cudaGetDeviceCount answers as on a machine with no driver.
void set_device_count(int count);

}  // namespace standin
