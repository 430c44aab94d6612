// Records the work of one node in the item program, given the numbers of its inputs. `stage_tracer` uses it for each
// node that is not a loop or a gather.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "stage_target.hpp"
#include "tracers.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

class node_tracer {
    using id = codegen::id;
    using opcode = codegen::opcode;

public:
    /// `operands` holds the numbers of the inputs and then of the outputs, which `trace` fills in. Their lane axes have
    /// extent 1.
    node_tracer(stage_target& memory, const node& n, std::span<strided_layout> operands)
        : memory_(memory), program_(memory.program), temporary_(memory.temporary), n_(n), operands_(operands) {}

    [[gnu::noinline]] void trace() {
        switch (n_.kind()) {
            case node_kind::scatter: return scatter();
            case node_kind::reshape: return reshape();
            default: break;
        }
        memory_.admit(n_);
        program_.met_branch = n_.op().trace == nullptr;
        if (!program_.met_branch) is_reduction(n_) ? fold() : apply_to_each(operands_);
        if (program_.met_branch) memory_.call(n_, operands_);
    }

    /// Handles the node's statuses: the usual program doubts each item that fails, and the careful program reports it.
    [[gnu::noinline]] void check(const node& reported_as, axis_set lanes) {
        const strided_layout& statuses = operands_.end()[-1];
        if (!program_.speculates) return memory_.report(n_, reported_as, statuses, lanes);
        const element_walk each = memory_.walk({statuses});
        for (std::int64_t i = 0; i < each.size(); ++i) {
            program_.met_branch = false;
            program_.assume(program_.apply(opcode::not_equal, *each.numbers(0, i), program_.constant(0)), false);
            if (program_.met_branch) refuse("a matrix that is a constant fails");
        }
    }

private:
    [[nodiscard]] const strided_layout& output() const noexcept { return operands_[std::ssize(n_.inputs())]; }

    void run(std::span<char*> data, const lanes::matrix_layout* layouts) {
        const lanes::traced_call call{program_, n_.parameter_bytes(), data.data(), layouts,
                                      static_cast<int>(std::ssize(data))};
        n_.op().trace(&call);
        if (program_.lacks_memory) throw std::bad_alloc();
    }

    /// Traces the kernel once for each element if the node is a formula, and otherwise once for each matrix.
    [[gnu::noinline]] void apply_to_each(std::span<const strided_layout> layouts) {
        const auto data = temporary_.make_span<char*>(std::ssize(layouts));
        const auto matrices = temporary_.make_span<lanes::matrix_layout>(std::ssize(layouts));
        std::transform(layouts.begin(), layouts.end(), matrices.begin(), matrices_of);
        const element_walk each(layouts, n_.kind() == node_kind::map ? ~0U : ~matrix_axes, temporary_);
        for (std::int64_t i = 0; i < each.size() && !program_.met_branch; ++i) {
            for (int k = 0; k < std::ssize(data); ++k) data[k] = each.at(k, i);
            run(data, matrices.data());
        }
    }

    /// Traces a reduction. The even and the odd terms form separate chains, which the processor can overlap.
    [[gnu::noinline]] void fold() {
        strided_layout terms = operands_[0];
        const strided_layout result = output();
        const element_type element = n_.outputs()[0].element;
        if (n_.kind() == node_kind::matrix_sum) {
            const auto batch_of_inputs = [&](int axis) {
                std::int64_t length = result.extent[axis];
                for (std::int64_t k = 0; k < std::ssize(n_.inputs()) && axis >= first_batch_axis; ++k)
                    length = std::max(length, operands_[k].extent[axis]);
                return length;
            };
            operands_.end()[-1] = terms = memory_.new_numbers(shape_from(max_rank, batch_of_inputs), element);
            apply_to_each(operands_);
            operands_.end()[-1] = result;
        }
        const element_walk kept = memory_.walk({result, terms}, ~folded_axes(n_));
        terms.offset = 0;
        const element_walk folded = memory_.walk({terms}, folded_axes(n_));
        if (folded.size() == 0) refuse("it reduces no elements");
        for (std::int64_t i = 0; i < kept.size(); ++i) {
            const lanes::traced_number total = fold_range(kept.at(1, i), folded, 0, folded.size());
            std::memcpy(kept.at(0, i), &total, static_cast<std::size_t>(result.element_bytes));
        }
    }

    [[nodiscard, gnu::noinline]] lanes::traced_number fold_range(const char* first, const element_walk& terms,
                                                                 std::int64_t begin, std::int64_t count) {
        constexpr std::int64_t longest_run = 64;
        lanes::traced_number halves[2] = {};
        if (count > longest_run) {
            halves[0] = fold_range(first, terms, begin, count / 2);
            halves[1] = fold_range(first, terms, begin + count / 2, count - count / 2);
        }
        for (std::int64_t i = 0; i < count && count <= longest_run; ++i) {
            lanes::traced_number term{};
            std::memcpy(&term, first + terms.offset(0, begin + i), static_cast<std::size_t>(output().element_bytes));
            i < 2 ? void(halves[i] = term) : combine(halves[i % 2], term);
        }
        if (count > 1) combine(halves[0], halves[1]);
        return halves[0];
    }

    [[gnu::noinline]] void combine(lanes::traced_number& total, lanes::traced_number term) {
        char* data[] = {reinterpret_cast<char*>(&total), reinterpret_cast<char*>(&term)};
        n_.kind() == node_kind::matrix_sum ? add_to(total.parts, term.parts) : run(data, nullptr);
    }

    void add_to(id* total, const id* term) {
        for (int part = 0; part < lanes::parts_of(n_.outputs()[0].element); ++part)
            total[part] = program_.apply(opcode::add, total[part], term[part]);
    }

    [[gnu::noinline]] void scatter() {
        const auto& header = n_.parameters<scatter_header>();
        for (std::int64_t k = 0; k < std::ssize(n_.inputs()); ++k) {
            const strided_layout& part = operands_[k];
            const shape extents =
                shape_from(n_.inputs()[k].shape().rank(), [&](int axis) { return part.extent[axis]; });
            const element_walk each = memory_.walk({header.place(k).apply(output(), extents), part});
            for (std::int64_t i = 0; i < each.size(); ++i) {
                if (header.adds && k > 0) {
                    add_to(each.numbers(0, i), each.numbers(1, i));
                } else {
                    std::memcpy(each.at(0, i), each.at(1, i), static_cast<std::size_t>(part.element_bytes));
                }
            }
        }
    }

    [[gnu::noinline]] void reshape() {
        const element_walk each = memory_.walk({operands_[0]});
        const int bytes = output().element_bytes;
        for (std::int64_t i = 0; i < each.size(); ++i)
            std::memcpy(output().data() + i * bytes, each.at(0, i), static_cast<std::size_t>(bytes));
    }

    stage_target& memory_;
    codegen::builder& program_;
    arena& temporary_;
    const node& n_;
    std::span<strided_layout> operands_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD
