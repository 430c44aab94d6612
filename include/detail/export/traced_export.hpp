// Traces a whole graph into the item programs of one function for `export_cpp`. That function cannot call back to ream,
// so every kernel must be traced.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "../base/traps.hpp"
#include "../codegen/finish.hpp"
#include "../engine/evaluate.hpp"
#include "../graph/reshape.hpp"
#include "../stages/loop_tracer.hpp"

namespace ream::inline REAM_TARGET::detail::exporting {

/// A row-major array that the function reads or writes. A table holds a constant, and is written into the header.
struct parameter {
    enum class role : std::uint8_t { argument, result, table };

    role is;
    /// The parameter's position among those with the same role.
    std::int64_t number;
    result_type type;
    /// For a table: its elements.
    const char* elements = nullptr;

    [[nodiscard]] std::string name() const {
        return text_of(is == role::argument ? "arg" : is == role::result ? "result" : "table", number);
    }
    [[nodiscard]] std::int64_t numbers() const noexcept { return type.shape.size() * lanes::parts_of(type.element); }
};

/// An item program, and where its pointers lead.
struct exported_program {
    codegen::item_program code;
    /// For each pointer: the position of its array among the parameters, or -1 if it leads to none, as for cells.
    pooled_vector<int> origins;
    /// For each pointer: its offset in bytes from the start of its parameter.
    pooled_vector<std::int64_t> starts;
    std::int64_t cells;
};

[[noreturn]] inline void fail_to_export(const node& n, const char* reason) {
    const bool has_caller = n.kind() == node_kind::matrix && *n.parameters<failure_label>().caller != '\0';
    fail("export_cpp", has_caller ? text_of(n.parameters<failure_label>().caller, ", at ") : "", describe_node(n),
         ", cannot be exported: ", reason,
         ". Elementwise work, products, solves, Cholesky, LU, real QR and scan can, in one precision and up to "
         "about 27 x 27, as can eigh and svd up to 4 x 4; batched runs the rest");
}

class export_target final : public stage_target {
public:
    /// `homes` has a location for each value of the graph.
    export_target(std::span<const location> homes, int real_bytes, bool speculates)
        : stage_target(real_bytes, speculates, 1), homes_(homes) {
        program.takes_every_branch = !speculates;
        program.takes_shortcuts = speculates;
        // A C++ compiler would take minutes over a longer program.
        most_operations = 200000;
        most_for_a_matrix = 20000;
    }

    [[nodiscard]] location home_of(int value) override { return homes_[value]; }
    void admit(const node& /*n*/) override {}
    void call(const node& n, std::span<strided_layout> /*operands*/) override {
        fail_to_export(n, "its kernel cannot be traced");
    }
    void add_to_sum(int /*value*/, std::span<const id> /*terms*/) override { refuse("it sums over items"); }

    /// In an exported program, a `call` instruction only means "report the status a".
    void report(const node& /*n*/, const node& /*reported_as*/, const strided_layout& statuses,
                axis_set /*lanes*/) override {
        const element_walk each = walk({statuses});
        for (std::int64_t i = 0; i < each.size(); ++i) {
            if (const id status = *each.numbers(0, i); status != program.constant(0))
                program.append({.op = opcode::call, .a = status});
        }
    }

    /// The indices must be constants, so a gather only picks among numbers that are already traced, or adds them.
    [[nodiscard]] strided_layout gather(const node& n, location x, const location& indices,
                                        axis_set /*lanes*/) override {
        if (!holds_constants(indices, open(indices, 0, {}))) fail_to_export(n, "its indices are not constants");
        const result_type& type = n.outputs()[0];
        const int axis = indexed_axis(n);
        const strided_layout from = read(x, 0, {}), made = new_numbers(type.shape, type.element);
        const std::int64_t length = (gathers(n) ? from : made).extent[axis];
        for (std::int64_t k = 0; k < indices.layout.size(); ++k) {
            const std::int64_t position = checked_position(
                *reinterpret_cast<const std::int64_t*>(indices.layout.data() + k * indices.layout.stride[0]), length);
            strided_layout source = from, target = made;
            source.offset += (gathers(n) ? position : k) * from.stride[axis];
            target.offset += (gathers(n) ? k : position) * made.stride[axis];
            const element_walk each = walk({target, source}, ~only(axis));
            for (std::int64_t i = 0; i < each.size(); ++i) {
                for (int part = 0; part < lanes::parts_of(type.element); ++part) {
                    id& number = each.numbers(0, i)[part];
                    const id given = each.numbers(1, i)[part];
                    number = gathers(n) ? given : program.apply(opcode::add, number, given);
                }
            }
        }
        return made;
    }

private:
    std::span<const location> homes_;
};

/// The traced programs of a function, and their parameters. As a template, it is compiled only where it is used.
template <class Space>
class traced_export {
public:
    /// The arguments, the results, and then a table for each constant.
    pooled_vector<parameter> parameters;
    exported_program usual;
    /// Present only if the usual program may doubt its results. It holds every repair, and reports failures.
    std::optional<exported_program> careful;

    traced_export(std::span<const value> placeholders, std::span<const value> results) {
        const masked_traps masked;
        dataflow flow = on_parameters(subgraph(placeholders, results), placeholders);
        run_passes(flow, passes_, true);
        flow = with_own_results(flow);
        const auto homes = homes_in(flow);
        const auto whole = parts_.memory.template make_span<bool>(std::ssize(flow.entries()));
        std::fill(whole.begin(), whole.end(), true);
        const lane_plan plan(flow, {}, whole, parts_.memory);
        const stage_source source{flow, plan, plan.order(), passes_,
                                  parts_.memory.template make_span<int>(flow.value_count())};
        usual = trace(source, homes, true);
        if (usual.code.has_doubts()) careful = trace(source, homes, false);
    }

private:
    /// Builds the graph again to read its parameters. Whatever depends on no argument is computed now, into tables.
    [[nodiscard]] dataflow on_parameters(const subgraph& graph, std::span<const value> placeholders) {
        for (const value& x : placeholders) add_parameter(parameter::role::argument, x.type());
        for (const value& y : graph.results()) add_parameter(parameter::role::result, y.type());
        pooled_vector<value> given(sources_.begin(), sources_.begin() + std::ssize(placeholders));
        pooled_vector<strided_layout> tables;
        for (const value& constant : graph.captures()) {
            given.push_back(add_parameter(parameter::role::table, constant.type()));
            tables.push_back(storage_of(given.back()).layout);
        }
        evaluator<Space>::into_fresh(graph.captures(), tables);
        const pooled_vector<value> roots = graph(given);
        return dataflow(roots);
    }

    /// Only a table has real memory. Arguments and results get distinct made-up addresses, which are never read.
    const value& add_parameter(parameter::role is, const result_type& type) {
        const bool is_table = is == parameter::role::table;
        const auto address = (std::uintptr_t{1} << 46) + (parameters.size() << 32);
        auto* const anywhere = reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
        const value& source =
            sources_.emplace_back(is_table ? make_owned<Space>(type)
                                           : make_borrowed(type, row_major(anywhere, type.shape, type.element.bytes)));
        const bool follows_its_kind = !parameters.empty() && parameters.back().is == is;
        parameters.push_back({is, follows_its_kind ? parameters.back().number + 1 : 0, type,
                              is_table ? storage_of(source).layout.base : nullptr});
        return source;
    }

    /// A result that is a view, an argument, a constant or a repeat gets a node that copies it.
    [[nodiscard]] dataflow with_own_results(const dataflow& flow) const {
        rewriter r(flow);
        r.build_all([](rewriter& /*same*/, int /*entry*/) {});
        pooled_vector<value> roots;
        for (std::int64_t j = 0; j < flow.root_count(); ++j) {
            const value& x = r[flow.root(j)];
            const bool is_own = computes(x.producer()) && std::find(roots.begin(), roots.end(), x) == roots.end();
            if (!is_own && x.type().element.kind != element_kind::boolean && !x.type().element.is_inexact())
                fail("export_cpp", "result ", j,
                     " is a copy or a view of integers; only a whole status or pivots can be exported");
            roots.push_back(is_own ? x : node::make(*passes_.copy, nullptr, {&x, 1}, {&x.type(), 1}, nullptr, 0));
        }
        return r.finish(std::move(roots));
    }

    [[nodiscard]] std::span<const location> homes_in(const dataflow& flow) {
        const auto homes = parts_.memory.template make_span<location>(flow.value_count());
        for (int id = 0; id < flow.value_count(); ++id) {
            const node& n = flow.at(flow[id].producer);
            if (flow[id].base == id && is_memory(n))
                homes[id] =
                    location::of_array(location::kind::constant, flow[id].type->element, flow.expected_layout(id));
        }
        for (int k = 0; k < std::ssize(parameters); ++k) {
            const parameter& p = parameters.data()[k];
            const auto is = p.is == parameter::role::table ? location::kind::constant : location::kind::memory;
            location home = location::of_array(is, p.type.element, storage_of(sources_.data()[k]).layout);
            home.origin = k;
            if (p.is == parameter::role::result) homes[flow.root(p.number)] = home;
            for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
                if (&flow.at(entry) == &sources_.data()[k].producer()) homes[flow.output(entry, 0)] = home;
            }
        }
        return homes;
    }

    [[nodiscard]] exported_program trace(const stage_source& source, std::span<const location> homes, bool speculates) {
        try {
            export_target target(homes, real_bytes_of(source.flow, source.entries), speculates);
            (void)stage_tracer(target, source, parts_);
            exported_program made{{}, target.origins, {}, target.program.cells};
            for (std::size_t k = 0; k < made.origins.size(); ++k) {
                const int origin = made.origins[k];
                if (origin < 0 && target.addresses[k] != nullptr) refuse("a loop reads a constant that a kernel made");
                made.starts.push_back(
                    origin < 0 ? 0 : target.addresses[k] - storage_of(sources_.data()[origin]).layout.base);
            }
            made.code = codegen::finish(target.program);
            return made;
        } catch (const refusal& refused) {
            fail_to_export(source.flow.at(source.entries[std::max<std::int64_t>(refused.position, 0)]), refused.reason);
        }
    }

    const pass_target passes_ = target_for<Space>(runs::repeatedly);
    /// The source node that stands for each parameter.
    pooled_vector<value> sources_;
    traced_parts parts_;
};

}  // namespace ream::inline REAM_TARGET::detail::exporting
