// The order of streams, and the host memory that their unfinished work involves.
#include "stream.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <set>
#include <vector>

#include "arena.hpp"
#include "call.hpp"
#include "graphs.hpp"

namespace standin {
namespace {

struct loan {
    const stream* on;
    const std::byte* host;
    std::vector<std::byte> expected;
    void* destination = nullptr;
    std::vector<std::byte> delivery = {};
};

struct event_state {
    int device;
    progress reached = {};
};

struct streams {
    std::deque<stream> all{2};  // never shrinks, so marks stay valid and no handle is issued twice
    stream* legacy = &all[0];
    stream* per_thread = &all[1];
    std::set<const void*> live;
    std::vector<loan> loans;
    std::deque<event_state> events;
    std::set<const void*> live_events;
};

std::vector<std::byte> snapshot(const void* data, std::size_t bytes) {
    const auto* first = static_cast<const std::byte*>(data);
    return {first, first + bytes};
}

// Later work on one stream may reuse a buffer that earlier work only held.
void end_holds(const stream& on, const void* host, std::size_t bytes) {
    const auto* first = static_cast<const std::byte*>(host);
    std::erase_if(immortal<streams>().loans, [&](const loan& l) {
        return l.on == &on && l.destination == nullptr && l.host < first + bytes && first < l.host + l.expected.size();
    });
}

event_state& find_event(cudaEvent_t event) {
    require(immortal<streams>().live_events.contains(event), "the event", "is not alive");
    return *reinterpret_cast<event_state*>(event);
}

}  // namespace

bool mark::precedes(const stream& next) const {
    const stream* legacy = immortal<streams>().legacy;
    const auto awaited = next.awaited.find(const_cast<stream*>(on));
    if (awaited != next.awaited.end() && awaited->second >= tick) return true;
    return finished() || on == &next || (on == legacy && next.blocking) || (&next == legacy && on->blocking);
}

int& current_device() {
    thread_local int device = 0;
    return device;
}

cudaStream_t create_stream(bool blocking) {
    auto& s = immortal<streams>();
    stream* created = &s.all.emplace_back(stream{.device = current_device(), .blocking = blocking});
    s.live.insert(created);
    return reinterpret_cast<cudaStream_t>(created);
}

void destroy_stream(cudaStream_t handle) {
    require(immortal<streams>().live.erase(handle) == 1, "the stream", "is not alive");
}

stream& find_stream(cudaStream_t handle) {
    auto& s = immortal<streams>();
    if (handle == nullptr || handle == cudaStreamLegacy) return *s.legacy;
    if (handle == cudaStreamPerThread) return *s.per_thread;
    require(s.live.contains(handle), "the stream", "is not alive");
    return *reinterpret_cast<stream*>(handle);
}

stream& working_stream(cudaStream_t handle) {
    stream& found = find_stream(handle);
    require(found.device < 0 || found.device == current_device(), "the stream", "belongs to another device");
    return found;
}

std::int64_t live_streams() {
    return std::ssize(immortal<streams>().live) + std::ssize(immortal<streams>().live_events);
}

cudaEvent_t create_event() {
    auto& s = immortal<streams>();
    event_state* created = &s.events.emplace_back(event_state{current_device()});
    s.live_events.insert(created);
    return reinterpret_cast<cudaEvent_t>(created);
}

void destroy_event(cudaEvent_t event) {
    require(immortal<streams>().live_events.erase(event) == 1, "the event", "is not alive");
}

void record_event(cudaEvent_t event, cudaStream_t handle) {
    stream& on = find_stream(handle);
    event_state& state = find_event(event);
    require(state.device == (on.device < 0 ? current_device() : on.device), "the event", "belongs to another device");
    state.reached = on.awaited;
    state.reached[&on] = on.issued;
}

void await_event(cudaEvent_t event, stream& on) {
    for (const auto& [other, tick] : find_event(event).reached) on.awaited[other] = std::max(on.awaited[other], tick);
}

void synchronise_event(cudaEvent_t event) {
    forbid_during_capture("a synchronisation");
    count_synchronisation();
    for (const auto& [other, tick] : find_event(event).reached) other->drained = std::max(other->drained, tick);
}

void hold_host_memory(const stream& on, const void* host, std::size_t bytes) {
    end_holds(on, host, bytes);
    immortal<streams>().loans.push_back({&on, static_cast<const std::byte*>(host), snapshot(host, bytes)});
}

void deliver_later(const stream& on, void* host, const void* source, std::size_t bytes) {
    end_holds(on, host, bytes);
    poison(host, bytes);
    immortal<streams>().loans.push_back(
        {&on, static_cast<const std::byte*>(host), snapshot(host, bytes), host, snapshot(source, bytes)});
}

void synchronise(const stream* which) {
    auto& s = immortal<streams>();
    const auto drains = [&](const stream* other) {
        return which == nullptr || other == which || (which == s.legacy && other->blocking);
    };
    forbid_during_capture("a synchronisation");
    count_synchronisation();
    for (stream& each : s.all) {
        if (!drains(&each)) continue;
        each.drained = each.issued;
        for (const auto& [other, tick] : each.awaited) other->drained = std::max(other->drained, tick);
    }

    std::vector<loan> due;
    std::vector<loan> later;
    for (loan& l : s.loans) (drains(l.on) ? due : later).push_back(std::move(l));
    s.loans = std::move(later);

    // A changed buffer has probably been freed, so writing to it would corrupt the test itself.
    for (const loan& l : due) {
        require(std::memcmp(l.host, l.expected.data(), l.expected.size()) == 0, "a host buffer",
                "was changed or freed before its stream had drained");
    }
    for (const loan& l : due) {
        if (l.destination != nullptr) std::memcpy(l.destination, l.delivery.data(), l.delivery.size());
    }
}

void abandon_host_memory() { immortal<streams>().loans.clear(); }

}  // namespace standin
