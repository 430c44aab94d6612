// Work on a stream that is being captured does not run: it is kept, with its arguments as they were, for a graph.
#pragma once

#include <cstdint>

#include "stream.hpp"

namespace standin {

inline void run_or_capture(stream& on, const captured_work& work) {
    on.capturing ? on.captured.push_back(work) : work(on);
}

/// Refuses a call, and spoils the capture, if the calling thread is capturing.
void forbid_during_capture(const char* what);

std::int64_t live_graphs();

}  // namespace standin
