// What a lowering works with: one node's operands, scratch memory, launches and library calls.
//
// A lowering is straight-line code that runs at least twice. A rehearsal, when the program is compiled, skips every
// launch and call and only measures the scratch; so a lowering must ask for no more scratch in a later run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>

#include "../graph/program.hpp"
#include "../graph/spaces.hpp"
#include "context.hpp"
#include "launch.hpp"
#include "routine.hpp"
#include "strided.hpp"

namespace ream::detail::cuda {

struct finding;

/// What a rehearsal learns of one node.
struct rehearsal {
    index scratch_bytes = 0;
    index launches = 0;
    bool synchronises = false;
    /// The node's finding must be read under any failure policy.
    bool checks_indices = false;
    /// Each routine once, for `explain`.
    pooled_vector<const char*> routines;
};

/// The two workspaces of a routine of cuSOLVER's 64-bit interface.
struct workspace {
    void* device = nullptr;
    std::size_t device_bytes = 0;
    void* host = nullptr;
    std::size_t host_bytes = 0;
};

class job {
public:
    /// A rehearsal if `notes` is given; otherwise a run, within `scratch`.
    job(context& on, const node* n, list<const tensor> operands, list<char> scratch, finding* found,
        rehearsal* notes) noexcept
        : context_(on), node_(n), operands_(operands), scratch_(scratch), found_(found), notes_(notes) {}

    /// Where a loop keeps the program of its body from one run to the next.
    std::unique_ptr<program>* nested = nullptr;

    [[nodiscard]] const node& source() const noexcept { return *node_; }
    [[nodiscard]] context& handles() const noexcept { return context_; }
    /// Null unless this is a rehearsal.
    [[nodiscard]] rehearsal* rehearsing() const noexcept { return notes_; }
    /// Where a node that checks indices leaves what it found.
    [[nodiscard]] finding* found() const noexcept { return found_; }

    /// Inputs, then outputs. Outputs are row-major and overlap nothing.
    [[nodiscard]] list<const tensor> operands() const noexcept { return operands_; }
    [[nodiscard]] const tensor& input(index i) const noexcept { return operands_[i]; }
    [[nodiscard]] const tensor& output(index j = 0) const noexcept { return operands_[node_->inputs().count + j]; }
    /// The number of matrices in the first output.
    [[nodiscard]] index items() const noexcept { return batch_size(node_->outputs()[0].shape); }

    /// Uninitialised device memory that lasts until the lowering returns.
    template <class T>
    [[nodiscard]] T* scratch(index count) {
        const index offset = used_;
        index bytes = 0;
        if (__builtin_mul_overflow(count, index{sizeof(T[1])}, &bytes) || bytes > most_scratch - used_) {
            fail("eval", "the scratch size overflows 64 bits");
        }
        used_ += aligned(std::max<index>(bytes, 1));
        if (notes_ != nullptr) {
            notes_->scratch_bytes = used_;
            // Never followed, but as well aligned as the real one, so that both runs choose alike.
            return reinterpret_cast<T*>(alignment + offset);  // NOLINT(performance-no-int-to-ptr)
        }
        if (used_ > scratch_.count) fail<error>("eval", node_->op().name, " took more scratch than it planned for");
        return reinterpret_cast<T*>(scratch_.data + offset);
    }

    /// Runs `body(i)` for each i below `threads`. Body is a struct, not local, with a `REAM_INLINE` call operator.
    template <class Body>
    void launch(index threads, const Body& body) {
        if (threads == 0) return;
        if (notes_ != nullptr) {
            ++notes_->launches;
        } else {
            launch_on(context_.stream(), threads, body);
        }
    }

    void clear(void* data, index bytes) {
        if (notes_ == nullptr) clear_bytes(data, static_cast<std::size_t>(bytes), context_.stream());
    }

    /// Waits for the device, for steps that depend on the data. A rehearsal leaves `to` as it is.
    void read_back(void* to, const void* from, index bytes) {
        if (notes_ != nullptr) {
            notes_->synchronises = true;
            return;
        }
        copy_bytes(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToHost, context_.stream());
        synchronise(context_.stream());
    }

    /// Calls a routine, supplying its handle. Never pass it a zero extent.
    template <class Routine, class... Arguments>
    void call(const Routine& r, Arguments... arguments) {
        if (notes_ == nullptr) return query(r, arguments...);
        auto& seen = notes_->routines;
        if (std::find(seen.begin(), seen.end(), r.name) == seen.end()) seen.push_back(r.name);
    }

    /// As `call`, but in a rehearsal too: for a `_bufferSize` routine.
    template <class Status, class Handle, class... Parameters, class... Arguments>
    void query(const routine<Status, Handle, Parameters...>& r, Arguments... arguments) {
        if constexpr (std::is_same_v<Handle, cublasHandle_t>) {
            check(r.function(context_.blas(), argument_as<Parameters>(r.name, arguments)...), r.name);
        } else {
            check(r.function(context_.solver(), argument_as<Parameters>(r.name, arguments)...), r.name);
        }
    }

    /// Asks a `_bufferSize` routine of the 64-bit interface, given all but its last two arguments.
    template <class Routine, class... Arguments>
    [[nodiscard]] workspace workspace_for(const Routine& r, Arguments... arguments) {
        workspace w;
        query(r, arguments..., &w.device_bytes, &w.host_bytes);
        w.device = scratch<char>(static_cast<index>(w.device_bytes));
        w.host = context_.host_workspace(w.host_bytes);
        return w;
    }

private:
    static constexpr index most_scratch = index{1} << 62;

    context& context_;
    const node* node_;
    list<const tensor> operands_;
    list<char> scratch_;
    finding* found_;
    rehearsal* notes_;
    index used_ = 0;
};

/// How the device computes Op: `static void run(const Op&, job&)`. A matrix operation never sees an empty batch, but
/// may see empty matrices, and must write every status.
template <class Op>
struct lowering {
    static_assert(always_false<Op>, "ream: this operation has no CUDA lowering");
};

/// One lowering serves them all, including the adjoints, whose type this layer cannot name.
struct any_fused_loop;

}  // namespace ream::detail::cuda

template <class Op>
struct ream::detail::kernel<Op, ream::device_space> {
    static void bind(void* binding);
};

template <class Op>
void ream::detail::kernel<Op, ream::device_space>::bind(void* binding) {
    auto& j = *static_cast<cuda::job*>(binding);
    using lowered = std::conditional_t<Op::kind == node_kind::map, cuda::any_fused_loop, Op>;
    cuda::lowering<lowered>::run(j.source().parameters<Op>(), j);
}
