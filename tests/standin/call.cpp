// The counters and settings behind call.hpp and control.hpp.
#include "call.hpp"

#include <cstdio>

#include "arena.hpp"
#include "control.hpp"
#include "graphs.hpp"
#include "handles.hpp"
#include "stream.hpp"

namespace standin {
namespace {

struct record {
    counts count;
    std::string last_violation;
};

[[nodiscard]] auto lock() { return std::lock_guard(immortal<std::recursive_mutex>()); }

void count_routine(counts& count, std::string_view name) {
    if (name.ends_with("_v2")) name.remove_suffix(3);
    ++count.library_calls;
    ++count.routines[std::string(name)];
}

}  // namespace

void refuse(const char* subject, const char* complaint) { throw refusal(std::string(subject) + " " + complaint); }

bool admit(const char* name, role what) {
    counts& count = immortal<record>().count;
    switch (what) {
        case role::release: return true;
        case role::launch: ++count.launches; break;
        case role::graph_launch: ++count.graph_launches; break;
        case role::routine: count_routine(count, name); break;
        case role::copy: ++count.copies; break;
        case role::memset: ++count.memsets; break;
        case role::allocation: ++count.allocations; break;
        case role::other: break;
    }
    ++count.calls;
    std::int64_t& left = immortal<settings>().calls_until_failure;
    return left <= 0 || --left > 0;
}

void count_synchronisation() { ++immortal<record>().count.synchronisations; }

void count_compilation() { ++immortal<record>().count.compilations; }
void count_transfer(std::size_t bytes) { immortal<record>().count.host_bytes += static_cast<std::int64_t>(bytes); }
void count_traffic(std::int64_t bytes) { immortal<record>().count.global_bytes += bytes; }

void report_violation(const char* name, const char* text) {
    auto& [count, last] = immortal<record>();
    ++count.violations;
    last = std::string(name) + ": " + text;
    std::fprintf(stderr, "CUDA stand-in: %s\n", last.c_str());
}

std::int64_t counts::calls_to(std::string_view part) const {
    std::int64_t total = 0;
    for (const auto& [name, n] : routines) {
        if (name.find(part) != std::string::npos) total += n;
    }
    return total;
}

counts counters() {
    const auto held = lock();
    counts count = immortal<record>().count;
    count.live_blocks = arena::live_blocks();
    count.live_bytes = static_cast<std::int64_t>(arena::live_bytes());
    count.live_handles = live_streams() + live_handles() + live_graphs();
    return count;
}

std::string last_violation() {
    const auto held = lock();
    return immortal<record>().last_violation;
}

void reset() {
    const auto held = lock();
    immortal<record>() = {};
    immortal<settings>() = {};
}

void fail_call(std::int64_t n) {
    const auto held = lock();
    immortal<settings>().calls_until_failure = n;
}

bool failure_pending() {
    const auto held = lock();
    return immortal<settings>().calls_until_failure > 0;
}

void fail_to_converge(std::int64_t item) {
    const auto held = lock();
    immortal<settings>().unconverged_item = item;
}

void limit_memory(std::size_t bytes) {
    const auto held = lock();
    immortal<settings>().memory_limit = bytes;
}

void spoil_captures() {
    const auto held = lock();
    immortal<settings>().routines_spoil_capture = true;
}

void set_nvrtc(nvrtc_state state) {
    const auto held = lock();
    immortal<settings>().nvrtc = state;
}

void measure_traffic() {
    const auto held = lock();
    immortal<settings>().counts_traffic = true;
}

void set_device_count(int count) {
    const auto held = lock();
    immortal<settings>().device_count = count;
}

}  // namespace standin
