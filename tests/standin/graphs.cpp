// Stream capture, and the graphs that it makes.
#include "graphs.hpp"

#include <map>
#include <memory>
#include <utility>

#include "runtime.hpp"

using namespace standin;

namespace {

using work_list = std::vector<captured_work>;

struct graph_registry {
    std::map<const void*, std::unique_ptr<work_list>> recorded, ready;
    /// The stream that is capturing, for each thread.
    static inline thread_local stream* capturing = nullptr;
};

const work_list& find(const std::map<const void*, std::unique_ptr<work_list>>& graphs, const void* handle) {
    const auto found = graphs.find(handle);
    require(found != graphs.end(), "the graph", "is not alive");
    return *found->second;
}

template <class Handle>
Handle add(std::map<const void*, std::unique_ptr<work_list>>& graphs, work_list work) {
    auto made = std::make_unique<work_list>(std::move(work));
    auto* const handle = reinterpret_cast<Handle>(made.get());
    graphs.emplace(handle, std::move(made));
    return handle;
}

}  // namespace

void standin::forbid_during_capture(const char* what) {
    if (graph_registry::capturing == nullptr) return;
    graph_registry::capturing->invalidated = true;
    refuse(what, "cannot be captured");
}

std::int64_t standin::live_graphs() {
    return std::ssize(immortal<graph_registry>().recorded) + std::ssize(immortal<graph_registry>().ready);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    return runtime_call(__func__, role::other, [&] {
        auto& on = working_stream(stream);
        require(on.device >= 0, "a default stream", "cannot be captured");
        require(graph_registry::capturing == nullptr && !on.capturing, "a capture", "is under way already");
        on.capturing = true;
        graph_registry::capturing = &on;
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
    const std::lock_guard lock(immortal<std::recursive_mutex>());
    // The capture ends whatever else happens.
    auto* const ended = std::exchange(graph_registry::capturing, nullptr);
    const bool invalidated = ended != nullptr && std::exchange(ended->invalidated, false);
    work_list work;
    if (ended != nullptr) {
        ended->capturing = false;
        work.swap(ended->captured);
    }
    const cudaError_t error = runtime_call(__func__, role::other, [&] {
        require(ended == &find_stream(stream), "the stream", "is not being captured by this thread");
        *pGraph = invalidated ? nullptr : add<cudaGraph_t>(immortal<graph_registry>().recorded, std::move(work));
    });
    return error == cudaSuccess && invalidated ? remember(cudaErrorStreamCaptureInvalidated) : error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
    return runtime_call(__func__, role::other, [&] {
        *pCaptureStatus = find_stream(stream).capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
    return runtime_call(__func__, role::other, [&] {
        auto& graphs = immortal<graph_registry>();
        require(flags == 0, "flags", "are not modelled");
        *pGraphExec = add<cudaGraphExec_t>(graphs.ready, find(graphs.recorded, graph));
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return runtime_call(__func__, role::graph_launch, [&] {
        forbid_during_capture("a graph's launch");
        auto& on = working_stream(stream);
        const arena::opened open;
        for (const captured_work& work : find(immortal<graph_registry>().ready, graphExec)) work(on);
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return runtime_call(__func__, role::release, [&] {
        require(immortal<graph_registry>().recorded.erase(graph) == 1, "the graph", "is not alive");
    });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return runtime_call(__func__, role::release, [&] {
        require(immortal<graph_registry>().ready.erase(graphExec) == 1, "the graph", "is not alive");
    });
}
