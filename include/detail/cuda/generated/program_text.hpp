// One item program as statements of a generated kernel. kernel_text.hpp defines the names that they use.
#pragma once

#include <cstdint>
#include <string>

#include "../../codegen/c/expression.hpp"
#include "../../codegen/c/order.hpp"
#include "../../codegen/finish.hpp"
#include "access_plan.hpp"
#include "arguments.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The usual or the careful program of a stage, with the plans of memory and order from which its text is written.
struct thread_program {
    codegen::item_program source;
    access_plan accesses;
    codegen::c::thread_order order;
    /// Where each of the program's pointers leads. `value` is -1 for a pointer to no value of the graph.
    pooled_vector<value_address> addresses;
    bool speculates;
    /// For each instruction: the cell of scratch in which its result is parked while a scan runs, or -1.
    pooled_vector<std::int64_t> parked_at;
    std::int64_t scratch_cells;

    explicit thread_program(kernel_target& traced)
        : source(codegen::finish(traced.program)),
          accesses(source, traced),
          order(source),
          speculates(traced.program.speculates),
          parked_at(source.code.size(), -1),
          scratch_cells(accesses.scratch_cells()) {
        if (accesses.has_scan && live_words() > most_unparked_words) free_registers();
        for (std::size_t k = 0; k < traced.origins.size(); ++k) {
            const int value = traced.origins[k];
            const std::int64_t offset = value < 0 ? 0 : traced.addresses[k] - traced.home_of(value).layout.data();
            addresses.push_back({value, offset, source.pointers[k].item_stride});
        }
    }
    thread_program(const thread_program&) = delete;
    thread_program& operator=(const thread_program&) = delete;

    /// The most 32-bit words that are live at once: an estimate of the registers that a thread needs.
    [[nodiscard]] std::int64_t live_words() const {
        return order.most_live([&](codegen::id x) { return accesses.column_of(x) >= 0; }) * source.real_bytes / 4;
    }

private:
    void free_registers() {
        order = codegen::c::thread_order(source, carries_in_a_row);
        for (const codegen::id load : order.brief_carries) accesses.keep_in_row(source.code.data()[load].immediate);
        for (const codegen::id x : order.idle_in_scans()) {
            if (accesses.column_of(x) < 0 && parked_at.data()[x] < 0) parked_at.data()[x] = scratch_cells++;
        }
    }
};

/// Writes a program's statements into `text`. Every thread of a block runs all of them, so that the threads meet at
/// each barrier. Only a thread whose variable `keeps` is set stores results.
class program_text {
    using id = codegen::id;
    using opcode = codegen::opcode;

public:
    std::string text;

    program_text(const thread_program& p, std::span<const status_report> reports, argument_table& arguments, int indent)
        : p_(p),
          code_(p.source.code.data()),
          reports_(reports),
          arguments_(arguments),
          indent_(indent),
          names_(p.source.code.size()) {
        declare_pointers();
        declare_variables();
        copy_in(0);
        for (const id x : p.order.steps) write(x);
        copy_out(0);
    }

private:
    template <class... Parts>
    void line(const Parts&... parts) {
        text.append(4 * static_cast<std::size_t>(indent_), ' ');
        append_parts(text, {parts...});
        text += '\n';
    }

    [[nodiscard]] const codegen::pointer& pointer_at(int k) const noexcept { return p_.source.pointers.data()[k]; }
    [[nodiscard]] static bool touches_memory(const codegen::instruction& x) noexcept {
        return x.op == opcode::load || x.op == opcode::store;
    }

    /// Each pointer leads to the block's first item, so that a 32-bit offset reaches the block's other items.
    void declare_pointers() {
        starts_.resize(p_.addresses.size());
        for (const codegen::instruction& x : p_.source.code) {
            const value_address& address = p_.addresses.data()[x.pointer];
            std::string& start = starts_.data()[x.pointer];
            if (!touches_memory(x) || address.value < 0 || !start.empty()) continue;
            start = text_of("p", x.pointer);
            line("char* const ", start, " = ", arguments_.address(address), " + first * ", address.item_stride, ";");
            for (const codegen::advance& a : pointer_at(x.pointer).advances) {
                if (a.loop != 0) start += text_of(" + trip", a.loop, " * ", arguments_.stride(a.stride));
            }
        }
    }

    void declare_variables() {
        pooled_vector<std::int64_t> cells;
        for (const codegen::instruction& x : p_.source.code) {
            if (touches_memory(x) && pointer_at(x.pointer).in_cells != 0 && !p_.accesses.is_in_scratch(x.immediate))
                cells.push_back(x.immediate);
        }
        std::sort(cells.begin(), cells.end());
        cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
        for (const std::int64_t cell : cells) line("real c", cell, " = 0;");
    }

    /// The text of an element in global memory. `inside` is its offset in bytes from the block's first item.
    [[nodiscard]] std::string in_memory(int pointer, const std::string& inside) const {
        const std::int64_t bytes = pointer_at(pointer).integer_bytes;
        const char* const type = bytes == 0 ? "real" : bytes == 1 ? "unsigned char" : bytes == 4 ? "int" : "long long";
        return text_of("GLOBAL(", type, ", ", starts_.data()[pointer], " + (", inside, "))");
    }

    [[nodiscard]] std::string as_element(int pointer, const std::string& number) const {
        return pointer_at(pointer).integer_bytes != 0 ? text_of("as_integer(", number, ")") : number;
    }

    /// The text of the place that a load reads or a store writes.
    [[nodiscard]] std::string place_of(id x) const {
        const codegen::instruction& i = code_[x];
        const codegen::pointer& through = pointer_at(i.pointer);
        if (const std::int64_t column = p_.accesses.column_of(x); column >= 0) return text_of("row[", column, "]");
        if (through.in_cells == 0)
            return in_memory(i.pointer, text_of("item * ", through.item_stride, " + ", i.immediate));
        if (const std::int64_t column = p_.accesses.column_of_cell(i.immediate); column >= 0)
            return text_of("row[", column, "]");
        if (!p_.accesses.is_in_scratch(i.immediate)) return text_of("c", i.immediate);
        std::string cell = text_of(i.immediate);
        for (const codegen::advance& a : through.advances) {
            if (a.loop != 0) cell += text_of(" + trip", a.loop, " * ", a.stride);
        }
        return text_of("GLOBAL(real, cells + (", cell, ") * BLOCK)");
    }

    [[nodiscard]] bool has_runs(std::int64_t loop, bool is_stored) const noexcept {
        return std::any_of(p_.accesses.runs.begin(), p_.accesses.runs.end(),
                           [&](const staged_run& r) { return r.loop == loop && r.is_stored == is_stored; });
    }

    /// Writes the copies between global and shared memory. Neighbouring threads take neighbouring elements, and rows
    /// past the end of the batch repeat its last item.
    void copy_runs(std::int64_t loop, bool is_stored) {
        for (const staged_run& r : p_.accesses.runs) {
            if (r.loop != loop || r.is_stored != is_stored) continue;
            const std::string near = text_of("rows[i * PITCH + ", r.column, " + k]");
            const std::string far = in_memory(r.pointer, text_of(is_stored ? "i" : "(i < count ? i : count - 1)", " * ",
                                                                 pointer_at(r.pointer).item_stride, " + ", r.offset,
                                                                 " + k * ", p_.accesses.element_bytes(r.pointer)));
            line("#pragma unroll ", std::min<std::int64_t>(r.length, p_.speculates ? 8 : 1));
            line("for (int pass = 0; pass < ", r.length, "; ++pass) {");
            line("    const unsigned flat = pass * BLOCK + thread;");
            line("    const int i = flat / ", r.length, ", k = flat % ", r.length, ";");
            if (is_stored) {
                line("    if (", p_.speculates ? "i < count" : "doubted[i]", ") ", far, " = ",
                     as_element(r.pointer, near), ";");
            } else {
                line("    ", near, " = (real)", far, ";");
            }
            line("}");
        }
    }

    void copy_in(std::int64_t loop) {
        copy_runs(loop, false);
        if (has_runs(loop, false)) line("__syncthreads();");
    }

    /// The barriers also keep the next trip from overwriting a row that another thread is still reading.
    void copy_out(std::int64_t loop) {
        const bool loads = has_runs(loop, false), stores = has_runs(loop, true);
        if (stores || (loads && loop != 0)) line("__syncthreads();");
        copy_runs(loop, true);
        if (stores && !loads && loop != 0) line("__syncthreads();");
    }

    void write_store(id x) {
        const codegen::instruction& i = code_[x];
        const codegen::pointer& through = pointer_at(i.pointer);
        const std::string& number = names_.data()[i.a];
        // A store to the thread's own row or cells needs no test. The terms of sums are an exception in the careful
        // program, which must not overwrite those of items that were not doubted.
        const bool is_own =
            i.pointer == terms_pointer ? p_.speculates : through.in_cells != 0 || p_.accesses.column_of(x) >= 0;
        if (is_own) return line(place_of(x), " = ", number, ";");
        const bool is_shared = through.item_stride == 0 && i.pointer != terms_pointer;
        line(is_shared ? "if (keeps_shared) " : "if (keeps) ", place_of(x), " = ", as_element(i.pointer, number), ";");
    }

    void write_report(const codegen::instruction& x) {
        const std::string& status = names_.data()[x.a];
        line("if (", reports_[x.immediate].lanes == 0 ? "keeps_shared" : "keeps", " && ", status,
             " != 0) report(a.findings, ", x.immediate, ", ", x.depth > 1 ? "a.counts + moment, moment" : "0, 0",
             ", a.first_item + first + thread, (int)", status, ");");
        if (x.depth > 1) line("++moment;");
    }

    /// A number in the thread's row gets no variable. It is read at each use, so that it holds no register during a
    /// loop.
    void write_value(id x) {
        const codegen::instruction& i = code_[x];
        std::string& name = names_.data()[x];
        if (i.op == opcode::constant) name = arguments_.number(i.number());
        if (i.op == opcode::truth) name = text_of(i.immediate);
        if (i.op == opcode::load && p_.accesses.column_of(x) >= 0) name = place_of(x);
        if (!name.empty()) return;
        name = text_of("v", ++values_);
        line(gives_mask(i.op) ? "const int " : "const real ", name, " = ",
             i.op == opcode::load ? "(real)" + place_of(x)
                                  : codegen::c::expression(i, p_.source.real_bytes, names_.data()[i.a],
                                                           names_.data()[i.b], names_.data()[i.c]),
             ";");
        if (p_.parked_at.data()[x] < 0) return;
        const std::string cell = text_of("GLOBAL(volatile real, cells + ", p_.parked_at.data()[x], " * BLOCK)");
        line(cell, " = ", std::exchange(name, cell), ";");
    }

    void write(id x) {
        const codegen::instruction& i = code_[x];
        const std::string& a = names_.data()[i.a];
        switch (i.op) {
            case opcode::store: return write_store(x);
            case opcode::doubt: return line("doubt |= ", a, ";");
            case opcode::probe:
                return line("probe = ", p_.source.real_bytes == 4 ? "fmaf(" : "fma(", a, ", (real)0, probe);");
            case opcode::ask: return line("if (!", a, ") break;");
            case opcode::call: return write_report(i);
            case opcode::begin_loop:
                line("#pragma unroll 1");
                line("for (int trip", i.immediate, " = 0; trip", i.immediate, " < ",
                     p_.source.trips.data()[i.immediate], "; ++trip", i.immediate, ") {");
                ++indent_;
                return copy_in(i.immediate);
            case opcode::end_loop:
                copy_out(i.immediate);
                --indent_;
                return line("}");
            default: return write_value(x);
        }
    }

    const thread_program& p_;
    const codegen::instruction* code_;
    std::span<const status_report> reports_;
    argument_table& arguments_;
    int indent_, values_ = 0;
    /// The text of each instruction's result; and for each pointer, the text of its address in the current trip.
    pooled_vector<std::string> names_, starts_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda
