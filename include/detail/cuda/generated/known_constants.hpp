// Computes folded constants on the host, by tracing their graphs and letting the simplifier reduce them to numbers. A
// generated kernel can then fold away their zeros and ones.
#pragma once

#include <cstdint>
#include <cstring>

#include "../../codegen/finish.hpp"
#include "../../stages/loop_tracer.hpp"
#include "target.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class known_constants {
public:
    known_constants(const folded_constants& folded, const pass_target& passes)
        : folded_(folded), passes_(passes), found_(parts_.memory.make_span<answer>(std::ssize(folded.roots))) {}

    /// A host copy of the elements that will lie at `layout` on the device. Null if no folded constant lies there, or
    /// if the simplifier cannot compute it.
    [[nodiscard]] char* copy_of(const strided_layout& layout) {
        for (std::int64_t i = 0; i < std::ssize(found_); ++i) {
            if (folded_.destinations.data()[i] != layout) continue;
            if (!found_[i].is_sought) found_[i] = {true, compute(folded_.roots.data()[i])};
            return found_[i].elements;
        }
        return nullptr;
    }

private:
    struct answer {
        bool is_sought = false;
        char* elements = nullptr;
    };

    /// The graph of one constant, as a stage whose inputs are all known numbers.
    struct lone_constant final : stage_surroundings {
        const dataflow flow;

        explicit lone_constant(const value& root) : flow({&root, 1}) {}

        [[nodiscard]] location home_of(int id) override {
            if (id == flow[flow.root(0)].base) return unplaced_home(flow, id);
            if (computes(flow.at(flow[id].producer))) return {};
            return location::of_array(location::kind::constant, flow[id].type->element, flow.expected_layout(id));
        }
    };

    [[nodiscard]] char* compute(const value& root) {
        lone_constant graph(root);
        const auto whole = parts_.memory.make_span<bool>(std::ssize(graph.flow.entries()));
        std::fill(whole.begin(), whole.end(), true);
        const lane_plan plan(graph.flow, {}, whole, parts_.memory);
        try {
            kernel_target traced(graph, real_bytes_of(graph.flow, plan.order()), false, 1);
            const auto zeros = parts_.memory.make_span<int>(graph.flow.value_count());
            (void)stage_tracer(traced, {graph.flow, plan, plan.order(), passes_, zeros}, parts_);
            return stored_by(codegen::finish(traced.program), root.type());
        } catch (const refusal&) {
            return nullptr;
        }
    }

    /// The elements that the program stores, or null unless they are all constants.
    [[nodiscard]] char* stored_by(const codegen::item_program& p, const result_type& type) {
        if (!type.element.is_inexact() && type.element.kind != element_kind::boolean) return nullptr;
        char* const elements = parts_.memory.make_span<char>(static_cast<std::int64_t>(bytes_of(type))).data();
        for (const codegen::instruction& x : p.code) {
            if (x.op != codegen::opcode::store || p.pointers.data()[x.pointer].in_cells != 0) continue;
            const codegen::instruction& stored = p.code.data()[x.a];
            if (stored.op != codegen::opcode::constant) return nullptr;
            const auto put = [&](auto number) { std::memcpy(elements + x.immediate, &number, sizeof number); };
            if (!type.element.is_inexact()) {
                put(stored.number() != 0);
            } else {
                p.real_bytes == 4 ? put(static_cast<float>(stored.number())) : put(stored.number());
            }
        }
        return elements;
    }

    const folded_constants& folded_;
    const pass_target& passes_;
    traced_parts parts_;
    std::span<answer> found_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
