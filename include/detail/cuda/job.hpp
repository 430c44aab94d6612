// What a lowering works with: one node's operands, scratch memory, launches and library calls.
//
// A lowering is straight-line code that runs at least twice. The first time is a rehearsal, when the program is
// prepared: every launch and library call is skipped, and only the scratch is measured. So a lowering must not ask for
// more scratch in a later run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>

#include "../engine/program.hpp"
#include "launch.hpp"
#include "memory.hpp"
#include "routine.hpp"
#include "strided.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

[[nodiscard]] inline bool has_small_matrices(const shape& s, const ream::cuda::context_settings& settings) noexcept {
    return std::max(rows(s), cols(s)) <= settings.largest_small;
}

struct finding;
class generated_kernel;

/// What a rehearsal learns of one node.
struct rehearsal {
    index scratch_bytes = 0;
    index launches = 0;
    bool synchronises = false;
    /// The node checks indices, so its finding must be read whatever the failure policy is.
    bool checks_indices = false;
    /// The names of the library routines that it calls, without repeats, for `explain`.
    pooled_vector<const char*> routines;
    bool uses_blas = false, uses_solver = false;
    /// All of its work can be recorded in a CUDA graph.
    bool capturable = true;
    /// Set only by `probe`: the lowering's `factors_in`, if it has one.
    std::optional<storage_order> factors_in;
    /// Set only by `probe`, if a library decomposes these matrices even when they are small. The function builds the
    /// same work on `a` as a bare library call between two lane kernels.
    replacement (*split)(const node& n, const value& a) = nullptr;
};

/// One node or one generated kernel, on the whole batch or on a chunk of it.
struct step {
    const node* n = nullptr;
    std::span<strided_layout> operands{};
    /// Set in place of `n` for a generated kernel. The kernel runs on `items` items, and counts the failures in its
    /// loops in `counts`, which is `counts_at` bytes into the schedule's block.
    const generated_kernel* kernel = nullptr;
    index items = 0, counts_at = 0;
    unsigned* counts = nullptr;
    /// Completes "not compiled: ...", for a node that was refused a generated kernel.
    const char* why_not_compiled = nullptr;
    /// The position of this chunk's first item in the node's whole batch.
    index first_item = 0;
    /// Which of the program's findings is the node's, or -1.
    index finding_index = -1;
    finding* found = nullptr;
    /// `repeats` is set for every chunk but the first.
    bool is_chunk = false, repeats = false;
    /// `reports_failure` is fixed by the graph. `finds_failures` also needs the run's policy to be to raise failures.
    bool reports_failure = false, finds_failures = false;
    /// The operation's lane kernel runs in place of its lowering.
    bool per_matrix = false;
    /// The lowering may overwrite its input: nothing else reads it, and it lies in the lowering's `factors_in` order.
    bool owns_input = false;
    /// The step has no operands, and only asks for the lowering's properties (see `probe`).
    bool is_probe = false;
    rehearsal notes{};
    /// How often it will run, as far as is known.
    double expected_runs = 1;
    /// Where a loop keeps the program of its body from one run to the next.
    std::unique_ptr<program> nested{};
};

/// How the device computes Op; lowering.hpp has the default.
template <class Op>
struct lowering;

/// The two workspaces of a routine of cuSOLVER's 64-bit interface.
struct workspace {
    void* device = nullptr;
    std::size_t device_bytes = 0;
    void* host = nullptr;
    std::size_t host_bytes = 0;
};

/// One execution of a step. A lowering launches and calls libraries through it, so that a rehearsal can skip them.
class job {
public:
    /// A rehearsal if `notes` is not null. Otherwise a real run, which takes its temporary memory from `scratch`.
    job(context& on, step& s, std::span<char> scratch, rehearsal* notes) noexcept
        : handles_(context_access::handles(on)), step_(s), scratch_(scratch), notes_(notes) {}

    [[nodiscard]] step& given() const noexcept { return step_; }
    [[nodiscard]] const node& source() const noexcept { return *step_.n; }
    [[nodiscard]] library_handles& handles() const noexcept { return handles_; }
    [[nodiscard]] cudaStream_t stream() const noexcept { return handles_.stream(); }
    /// Null unless this is a rehearsal.
    [[nodiscard]] rehearsal* rehearsing() const noexcept { return notes_; }
    /// Where a node that checks indices leaves what it found.
    [[nodiscard]] finding* found() const noexcept { return step_.found; }

    /// Inputs, then outputs, which overlap nothing and are row-major for a matrix operation's lowering. They may be a
    /// chunk of the batch, so take extents from them and not from the node.
    [[nodiscard]] std::span<const strided_layout> operands() const noexcept { return step_.operands; }
    [[nodiscard]] const strided_layout& input(index i) const noexcept { return step_.operands[i]; }
    [[nodiscard]] const strided_layout& output(index j = 0) const noexcept {
        return input(std::ssize(source().inputs()) + j);
    }
    /// An input, a result or a workspace, by its name in the operation.
    template <operand_name Slot>
    [[nodiscard]] const strided_layout& operand(Slot slot) const noexcept {
        return step_.operands[slot];
    }

    /// The number of matrices in the first output.
    [[nodiscard]] index items() const noexcept {
        index count = 1;
        for (int axis = first_batch_axis; axis < max_rank; ++axis) count *= output().extent[axis];
        return count;
    }
    /// The number of matrices in the node's whole batch. Choose a routine by this and not by `items`, so that chunks do
    /// not change the choice: two routines may break a tie differently, and factors that are evaluated apart must still
    /// belong together.
    [[nodiscard]] index whole_batch() const noexcept { return batch_size(source().outputs()[0].shape); }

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
            // A dummy address, aligned as the real one will be, so that the rehearsal makes the same choices as a run.
            return reinterpret_cast<T*>(alignment + offset);  // NOLINT(performance-no-int-to-ptr)
        }
        if (used_ > std::ssize(scratch_)) {
            fail<error>("eval", step_.n != nullptr ? source().op().name : "a stage",
                        " took more scratch than it planned for");
        }
        return reinterpret_cast<T*>(scratch_.data() + offset);
    }

    /// Runs `body(i)` for each i below `threads`. Body is a struct, not local, with a `REAM_INLINE` call operator.
    template <class Body>
    void launch(index threads, const Body& body) {
        if (is_launch_due(threads)) launch_on(stream(), threads, body);
    }

    /// Whether to launch now. False if there are no threads, and in a rehearsal, which only counts the launch.
    [[nodiscard]] bool is_launch_due(index threads) const noexcept {
        if (threads > 0 && notes_ != nullptr) ++notes_->launches;
        return threads > 0 && notes_ == nullptr;
    }

    void clear(void* data, index bytes) {
        if (notes_ == nullptr) clear_bytes(data, static_cast<std::size_t>(bytes), stream());
    }

    void copy_run(void* to, const void* from, index bytes) {
        if (notes_ == nullptr)
            copy_bytes(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToDevice, stream());
    }

    /// Copies to the host and waits, for a lowering whose next launches depend on the data. A rehearsal leaves `to` as
    /// it is.
    void read_back(void* to, const void* from, index bytes) {
        if (notes_ != nullptr) {
            notes_->synchronises = true;
            notes_->capturable = false;
            return;
        }
        copy_bytes(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToHost, stream());
        synchronise(stream());
    }

    /// Calls a routine, supplying its handle. Never pass it a zero extent.
    template <class Routine, class... Arguments>
    void call(const Routine& r, Arguments... arguments) {
        notes_ == nullptr ? query(r, arguments...) : note_call(r.name);
    }

    /// As `call`, but the routine is called in a rehearsal too. It is meant for a `_bufferSize` routine.
    template <class Status, class Handle, class... Parameters, class... Arguments>
    void query(const routine<Status, Handle, Parameters...>& r, Arguments... arguments) {
        if constexpr (std::is_same_v<Handle, cublasHandle_t>) {
            check(r.function(handles_.blas(), argument_as<Parameters>(r.name, arguments)...), r.name);
        } else {
            check(r.function(handles_.solver(), argument_as<Parameters>(r.name, arguments)...), r.name);
        }
    }

    /// Asks a `_bufferSize` routine of the 64-bit interface, given all but its last two arguments.
    template <class Routine, class... Arguments>
    [[nodiscard]] workspace workspace_for(const Routine& r, Arguments... arguments) {
        workspace w;
        query(r, arguments..., &w.device_bytes, &w.host_bytes);
        provide(w);
        return w;
    }

    /// Finds memory for a workspace whose sizes are set.
    void provide(workspace& w) {
        w.device = scratch<char>(static_cast<index>(w.device_bytes));
        w.host = handles_.host_workspace(w.host_bytes);
    }

private:
    static constexpr index most_scratch = index{1} << 62;

    /// Notes a library call in a rehearsal, and whether a CUDA graph can capture it. cuBLAS promises that its routines
    /// can be captured, unless they write to the host. cuSOLVER promises nothing, and its iterative routines read their
    /// progress back; but potrfBatched has no workspace and nothing to wait for.
    void note_call(const char* routine_name) {
        const std::string_view name = routine_name;
        const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
        const bool blas = has("cublas");
        (blas ? notes_->uses_blas : notes_->uses_solver) = true;
        notes_->capturable &= blas ? has("gemm") || has("trsm") || has("getrfBatched") : has("potrfBatched");
        notes_->synchronises |= has("syev") || has("heev") || has("gesvd") || has("geev");
        auto& seen = notes_->routines;
        if (std::find(seen.begin(), seen.end(), name) == seen.end()) seen.push_back(routine_name);
    }

    library_handles& handles_;
    step& step_;
    std::span<char> scratch_;
    rehearsal* notes_;
    index used_ = 0;
};

/// Asks the lowering of a matrix node for its `factors_in` and `split`, without running it.
[[nodiscard]] inline rehearsal probe(const node& n, context& on) {
    step asking{.n = &n, .is_probe = true};
    job j(on, asking, {}, &asking.notes);
    n.op().bind(&j);
    return std::move(asking.notes);
}

}  // namespace ream::inline REAM_TARGET::detail::cuda
