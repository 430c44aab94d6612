#include "cub.hpp"

#include "graphs.hpp"
#include "runtime.hpp"

cudaError_t standin::cub_call(const char* name, void* room, std::size_t& bytes, std::int64_t size, cudaStream_t stream,
                              const std::function<void()>& work) {
    const auto needed = static_cast<std::size_t>(size + 1);
    if (room == nullptr) return runtime_call(name, role::other, [&] { bytes = needed; });
    return runtime_call(name, role::routine, [&] {
        require(bytes >= needed, "the room", "is too small");
        run_or_capture(working_stream(stream), [=](standin::stream& on) {
            arena::block_holding("the room", room, needed).use("the room", on, true);
            const arena::opened open;
            poison(room, needed);
            work();
        });
    });
}
