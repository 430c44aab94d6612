// Streams. Work runs at once, but the host and other streams may rely on it only after a synchronisation.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace standin {

struct stream;
using captured_work = std::function<void(stream& on)>;
/// How far the work of each of some streams has come.
using progress = std::map<stream*, std::int64_t>;

struct stream {
    int device = -1;       // -1 for the default streams, which follow the current device
    bool blocking = true;  // ordered with the legacy default stream
    std::int64_t issued = 0;
    std::int64_t drained = 0;
    progress awaited = {};  // through events
    bool capturing = false;
    bool invalidated = false;
    std::vector<captured_work> captured = {};
};

/// A position in a stream.
struct mark {
    const stream* on = nullptr;
    std::int64_t tick = 0;

    [[nodiscard]] bool finished() const { return on == nullptr || tick <= on->drained; }
    /// Whether new work on `next` is sure to come after this.
    [[nodiscard]] bool precedes(const stream& next) const;
};

int& current_device();

cudaStream_t create_stream(bool blocking);
void destroy_stream(cudaStream_t handle);
stream& find_stream(cudaStream_t handle);
/// As `find_stream`, for work that must run on the current device.
stream& working_stream(cudaStream_t handle);
/// Streams and events.
std::int64_t live_streams();

cudaEvent_t create_event();
void destroy_event(cudaEvent_t event);
void record_event(cudaEvent_t event, cudaStream_t handle);
void await_event(cudaEvent_t event, stream& on);
void synchronise_event(cudaEvent_t event);

/// The host must leave these bytes as they are now until `on` has drained.
void hold_host_memory(const stream& on, const void* host, std::size_t bytes);
/// Poisons `host` now, and gives it the present contents of `source` once `on` has drained.
void deliver_later(const stream& on, void* host, const void* source, std::size_t bytes);

/// Drains one stream, or all of them if given null.
void synchronise(const stream* which);
/// Follows a failed synchronisation: the caller is about to unwind, and its buffers with it.
void abandon_host_memory();

}  // namespace standin
