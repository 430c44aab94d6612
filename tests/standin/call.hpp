// The frame around every entry point: it locks, counts, injects failures and reports violations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>

#include "control.hpp"

namespace standin {

/// Thrown by a check, and turned into a status before it leaves the entry point.
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

[[noreturn]] void refuse(const char* subject, const char* complaint);

inline void require(bool ok, const char* subject, const char* complaint) {
    if (!ok) refuse(subject, complaint);
}

/// Never destroyed, since the destructors of static and thread-local contexts still call in.
template <class State>
State& immortal() {
    static auto* const state = new State;
    return *state;
}

struct settings {
    std::int64_t calls_until_failure = 0;
    std::int64_t unconverged_item = -1;
    std::size_t memory_limit = std::size_t{8} << 30;
    int device_count = 1;
    bool routines_spoil_capture = false, counts_traffic = false;
    nvrtc_state nvrtc = nvrtc_state::working;
};

enum class role { launch, graph_launch, routine, copy, memset, allocation, release, other };
enum class outcome { done, refused, failed };

/// Counts a call. False if it is the one to fail.
bool admit(const char* name, role what);
void count_synchronisation();
void count_compilation();
void count_transfer(std::size_t bytes);
void count_traffic(std::int64_t bytes);
void report_violation(const char* name, const char* text);

template <class Body>
outcome attempt(const char* name, role what, const Body& body) {
    const std::lock_guard lock(immortal<std::recursive_mutex>());
    if (!admit(name, what)) return outcome::failed;
    try {
        body();
    } catch (const refusal& r) {
        report_violation(name, r.what());
        return outcome::refused;
    }
    return outcome::done;
}

}  // namespace standin
