// Records one node's work for one item, given the numbers of its inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "../matrix_kernels.hpp"
#include "item_memory.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

class node_tracer {
    using id = codegen::id;
    using opcode = codegen::opcode;

public:
    /// The operands are numbers, whose lane axes have extent 1. It fills in those of the outputs.
    node_tracer(item_memory& memory, arena& kept, arena& temporary, const node& n, list<tensor> operands)
        : memory_(memory), program_(memory.program), kept_(kept), temporary_(temporary), n_(n), operands_(operands) {}

    [[gnu::noinline]] void trace() {
        switch (n_.kind()) {
            case node_kind::scatter: return scatter();
            case node_kind::reshape: return reshape();
            default: break;
        }
        if (n_.op().register_bytes != lanes::register_bytes)
            refuse("a node comes from a file with other build options");
        program_.met_branch = n_.op().trace == nullptr;
        if (!program_.met_branch) is_reduction(n_) ? fold() : apply_to_each(operands_);
        if (program_.met_branch) call();
    }

    /// A program that speculates doubts every item that fails. The other reports those.
    [[gnu::noinline]] void check(const node& reported_as, axis_set lanes) {
        const tensor& statuses = operands_.end()[-1];
        const tensor doubted = memory_.new_numbers(
            shape_from(max_rank, [&](int axis) { return statuses.extent[axis]; }), element_of<std::int32_t>);
        const element_walk each = memory_.walk({statuses, doubted});
        const id zero = program_.constant(0);
        for (std::int64_t i = 0; i < each.size(); ++i) {
            const id status = *each.numbers(0, i);
            if (!program_.speculates) {
                *each.numbers(1, i) = program_.apply(opcode::select, memory_.is_doubted(), status, zero);
                continue;
            }
            program_.met_branch = false;
            program_.assume(program_.apply(opcode::not_equal, status, zero), false);
            if (program_.met_branch) refuse("a matrix that is a constant fails");
        }
        if (program_.speculates) return;
        call_site& site = new_call(1);
        site.reported_as = &reported_as;
        site.lanes = lanes;
        pass(site, 0, memory_.to_cells(doubted, element_of<std::int32_t>, 0), site.out_of_cells);
        memory_.emit(site);
    }

private:
    [[nodiscard]] const tensor& output() const noexcept { return operands_[n_.inputs().count]; }

    void run(list<char*> data, const lanes::matrix_layout* layouts) {
        const lanes::traced_call call{program_, n_.parameter_bytes(), data.data, layouts, static_cast<int>(data.count)};
        n_.op().trace(&call);
        if (program_.lacks_memory) throw std::bad_alloc();
    }

    /// To each element for a fused loop, and otherwise to each matrix.
    [[gnu::noinline]] void apply_to_each(list<const tensor> tensors) {
        const auto data = temporary_.make_list<char*>(tensors.count);
        const auto layouts = temporary_.make_list<lanes::matrix_layout>(tensors.count);
        std::transform(tensors.begin(), tensors.end(), layouts.begin(), matrices_of);
        const element_walk each(tensors, n_.kind() == node_kind::map ? ~0U : ~matrix_axes, temporary_);
        for (std::int64_t i = 0; i < each.size() && !program_.met_branch; ++i) {
            for (int k = 0; k < data.count; ++k) data[k] = each.at(k, i);
            run(data, layouts.data);
        }
    }

    /// Even and odd terms are folded apart, so that they overlap.
    [[gnu::noinline]] void fold() {
        tensor terms = operands_[0];
        const tensor result = output();
        const element_type element = n_.outputs()[0].element;
        if (n_.kind() == node_kind::matrix_sum) {
            const auto batch_of_inputs = [&](int axis) {
                std::int64_t length = result.extent[axis];
                for (std::int64_t k = 0; k < n_.inputs().count && axis >= first_batch_axis; ++k)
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
        n_.kind() == node_kind::matrix_sum ? add_to(total.parts, term.parts) : run(list_of(data), nullptr);
    }

    void add_to(id* total, const id* term) {
        for (int part = 0; part < lanes::parts_of(n_.outputs()[0].element); ++part)
            total[part] = program_.apply(opcode::add, total[part], term[part]);
    }

    [[gnu::noinline]] void scatter() {
        const auto& header = n_.parameters<scatter_header>();
        for (std::int64_t k = 0; k < n_.inputs().count; ++k) {
            const tensor& part = operands_[k];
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

    [[nodiscard, gnu::noinline]] call_site& new_call(std::int64_t operands) {
        call_site& site = memory_.new_call();
        site.n = &n_;
        site.lanes = no_lanes;
        site.operands = kept_.make_list<tensor>(operands);
        site.out_of_cells = {kept_.make_list<conversion>(operands).data, 0};
        site.into_cells = {kept_.make_list<conversion>(operands).data, 0};
        return site;
    }

    /// Cells of real numbers are a tile as they are. Other elements get one beside them.
    [[gnu::noinline]] void pass(call_site& site, std::int64_t k, const location& cells, list<conversion>& conversions) {
        const int bytes = cells.element.bytes, parts = lanes::parts_of(cells.element),
                  real_bytes = program_.real_bytes();
        tensor& tile = site.operands[k] = cells.layout;
        if (cells.element.kind != element_kind::real) {
            const std::int64_t count = (program_.cells - cells.first_cell) / parts;
            tile.offset = memory_.take_cells((count * bytes + real_bytes - 1) / real_bytes);
            conversions[conversions.count++] = {cells.element, cells.first_cell, count, -1, tile.offset};
        }
        tile.offset *= real_bytes;
        tile.element_bytes = bytes;
        for (std::int64_t& stride : tile.stride) stride = stride / parts * bytes;
    }

    [[gnu::noinline]] void call() {
        call_site& site = new_call(operands_.count);
        const std::int64_t inputs = n_.inputs().count;
        for (std::int64_t k = 0; k < inputs; ++k)
            pass(site, k, memory_.to_cells(operands_[k], n_.inputs()[k].type().element, 0), site.out_of_cells);
        const auto results = temporary_.make_list<location>(n_.outputs().count);
        const auto is_workspace = [&](std::int64_t j) {
            return j >= n_.results().count && j < n_.results().count + n_.workspaces();
        };
        for (std::int64_t j = 0; j < results.count; ++j) {
            const shape extents = shape_from(max_rank, [&](int axis) { return operands_[inputs + j].extent[axis]; });
            results[j] = memory_.new_cells({extents, n_.outputs()[j].element}, 0, 0);
            const std::int64_t converted = site.into_cells.count;
            pass(site, inputs + j, results[j], site.into_cells);
            if (is_workspace(j)) site.into_cells.count = converted;
        }
        memory_.emit(site);
        for (std::int64_t j = 0; j < results.count; ++j) {
            if (!is_workspace(j)) operands_[inputs + j] = memory_.read(results[j], 0, {});
        }
    }

    item_memory& memory_;
    codegen::builder& program_;
    arena &kept_, &temporary_;
    const node& n_;
    list<tensor> operands_;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD
