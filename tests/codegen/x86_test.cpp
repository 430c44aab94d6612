// Random item programs as machine code, against the interpreter: for AVX2, and for AVX-512 if the build has it.
#include <boost/test/unit_test.hpp>
#include <detail/base/target.hpp>

#ifdef REAM_WITH_COMPILER

#include <detail/codegen/finish.hpp>
#include <detail/codegen/print.hpp>
#include <detail/codegen/x86/cache.hpp>
#include <detail/simd/pack.hpp>
#include <random>

#include "interpreter.hpp"

namespace x86_test {

using namespace test;
using codegen::id;
using codegen::opcode;
using std::int64_t;
namespace x86 = codegen::x86;

namespace {

/// They stand for the library's functions, and show whether the arguments come in order.
template <class V>
V unary(V a) {
    return a + a;
}
template <class V>
V binary(V a, V b) {
    return a - b;
}

template <class R, int Bytes>
x86::function_table functions_for() {
    using V = ream::detail::lanes::vector<R, Bytes / sizeof(R)>;
    x86::function_table table{};
    table.addresses[static_cast<int>(codegen::function::exp)] = reinterpret_cast<void (*)()>(&unary<V>);
    table.addresses[static_cast<int>(codegen::function::pow)] = reinterpret_cast<void (*)()>(&binary<V>);
    return table;
}

/// Arrays of any layout, loops with carries and sequences, and more live values than there are registers.
template <class R>
class random_item_program {
public:
    codegen::item_program program;
    int64_t cells = 0;

    random_item_program(unsigned seed, int64_t items) : engine_(seed), items_(items), builder_(sizeof(R), true) {
        builder_.rules = codegen::strictness::kernel;
        numbers_.push_back(builder_.constant(0));
        masks_.push_back(builder_.truth(true));
        fill_scope(1, {});
        cells = builder_.cells;
        program = codegen::finish(builder_);
    }

    /// The same numbers for each call, in memory that the caller may change.
    [[nodiscard]] std::vector<std::vector<R>> memory() const {
        std::mt19937 engine(1);
        std::vector<std::vector<R>> all;
        for (const int64_t length : lengths_) {
            for (R& x : all.emplace_back(static_cast<std::size_t>(length)))
                x = static_cast<R>(engine() % 2001) / 500 - 2;
        }
        return all;
    }

    [[nodiscard]] std::vector<char*> addresses_in(std::vector<std::vector<R>>& memory) const {
        std::vector<char*> all(2);
        for (std::size_t k = 0; k < memory.size(); ++k)
            all.push_back(reinterpret_cast<char*>(memory[k].data() + starts_[k]));
        return all;
    }

private:
    static constexpr int64_t size = sizeof(R), trips = 3;

    int64_t below(int64_t end) { return static_cast<int64_t>(engine_() % static_cast<unsigned>(end)); }
    /// Recent ones are the likeliest.
    id pick(const std::vector<id>& from) {
        return from.end()[-1 - below(below(2) == 0 ? std::min<int64_t>(std::ssize(from), 6) : std::ssize(from))];
    }

    void add_array(bool is_input, const std::vector<int>& loops) {
        const int64_t n = 1 + below(below(2) == 0 ? 5 : 40), spacing = below(6) == 0 ? 2 : 1;
        const int64_t stride = is_input && below(6) == 0 ? 0 : n * spacing + (below(3) == 0 ? below(4) : 0);
        const bool backwards = below(6) == 0, has_gaps = below(3) == 0;
        codegen::pointer p{.item_stride = (backwards ? -stride : stride) * size, .is_streamed = below(2)};
        int64_t length = (items_ - 1) * stride + n * spacing;
        for (std::size_t k = 0; k < loops.size(); ++k, length *= trips) p.advances[k] = {loops[k], length * size};
        if (is_input && below(2) == 0) p.end_readable = n * spacing * size;
        lengths_.push_back(length);
        starts_.push_back(backwards ? (items_ - 1) * stride : 0);
        builder_.pointers().push_back(p);
        for (int64_t e = 0; e < n; ++e) {
            if (has_gaps && below(3) == 0) continue;
            codegen::instruction x{.op = is_input ? opcode::load : opcode::store,
                                   .depth = stride == 0 && loops.empty() ? std::uint16_t{0} : builder_.depth(),
                                   .a = is_input ? 0 : pick(numbers_),
                                   .pointer = static_cast<int>(lengths_.size()) + 1,
                                   .immediate = e * spacing * size};
            is_input ? numbers_.push_back(builder_.share(x)) : void(builder_.append(x));
        }
    }

    void add_operation() {
        using enum opcode;
        const id a = pick(numbers_), b = pick(numbers_), c = pick(numbers_), m = pick(masks_), k = pick(masks_);
        const opcode unaries[] = {negate, abs, sqrt, binade},
                     binaries[] = {add, subtract, multiply, divide, larger, smaller};
        const opcode comparisons[] = {equal, not_equal, less, less_equal}, connectives[] = {both, either, differ};
        switch (below(12)) {
            case 0:
                return numbers_.push_back(
                    builder_.apply(unaries[below(4)], below(2) == 0 ? a : builder_.apply(abs, a)));
            case 1:
            case 2:
                return numbers_.push_back(
                    builder_.apply(multiply_add, a, below(2) == 0 ? b : builder_.apply(negate, b), c));
            case 3: return masks_.push_back(builder_.apply(comparisons[below(4)], a, b));
            case 4:
                return masks_.push_back(
                    builder_.apply(connectives[below(3)], m, below(2) == 0 ? k : builder_.apply(invert, k)));
            case 5: return numbers_.push_back(builder_.apply(select, m, a, b));
            case 6: return add_rare_operation(a, b, m);
            default:
                const opcode op = binaries[below(6)];
                return numbers_.push_back(op >= larger ? builder_.share({.op = op, .a = a, .b = b})
                                                       : builder_.apply(op, a, b));
        }
    }

    void add_rare_operation(id a, id b, id mask) {
        switch (below(24)) {
            case 0: return numbers_.push_back(builder_.apply(codegen::function::exp, a, 0));
            case 1: return numbers_.push_back(builder_.apply(codegen::function::pow, a, b));
            case 2:
                return void(
                    builder_.share({.op = opcode::doubt, .a = builder_.apply(opcode::both, mask, pick(masks_))}));
            case 3: return void(builder_.share({.op = opcode::probe, .a = a}));
            case 4: return void(builder_.append({.op = opcode::call}));
            // The sign of NaN is not kept, so none is asked for it.
            case 5: return numbers_.push_back(builder_.apply(opcode::copy_sign, a, builder_.constant(-1)));
            default: return numbers_.push_back(builder_.constant(static_cast<double>(below(9) - 4) / 2));
        }
    }

    void add_loop(int depth, std::vector<int> loops) {
        std::vector<int64_t> carries(static_cast<std::size_t>(below(6)));
        for (int64_t& carry : carries) carry = builder_.new_variable(pick(numbers_));
        const std::size_t outer_numbers = numbers_.size(), outer_masks = masks_.size();
        loops.push_back(builder_.begin_loop(trips));
        for (const int64_t carry : carries) numbers_.push_back(builder_.get(carry));
        const std::vector<id> carried(numbers_.end() - std::ssize(carries), numbers_.end());
        fill_scope(depth + 1, loops);
        // Carries may trade places.
        for (const int64_t carry : carries) builder_.set(carry, pick(below(3) == 0 ? carried : numbers_));
        builder_.end_loop();
        numbers_.resize(outer_numbers);
        masks_.resize(outer_masks);
        for (const int64_t carry : carries) numbers_.push_back(builder_.get(carry));
    }

    void fill_scope(int depth, const std::vector<int>& loops) {
        for (int64_t part = 1 + below(3); part > 0; --part) {
            add_array(true, loops);
            for (int64_t k = below(depth == 1 ? 150 : 50); k > 0; --k) add_operation();
            if (depth < 3 && below(3) == 0) add_loop(depth, loops);
            add_array(false, loops);
        }
    }

    std::mt19937 engine_;
    int64_t items_;
    codegen::builder builder_;
    std::vector<id> numbers_, masks_;
    std::vector<int64_t> lengths_, starts_;
};

template <class R>
std::vector<R> run_code(const x86::machine_code& code, const x86::machine& target, std::vector<char*> addresses,
                        int64_t cells, int64_t packs) {
    std::vector<R> doubts(static_cast<std::size_t>(packs * target.width()));
    std::vector<R> scratch(static_cast<std::size_t>(cells * target.width()));
    std::vector<x86::frame> frames(
        2 + (static_cast<std::size_t>(code.slot_bytes) + 8 * addresses.size()) / sizeof(x86::frame) + 1);
    x86::frame& frame = frames[static_cast<std::size_t>(code.slot_bytes) / sizeof(x86::frame) + 1];
    frame.call = [](void* /*context*/, int /*number*/) {};
    frame.trips[0] = packs;
    addresses[codegen::doubts_pointer] = reinterpret_cast<char*>(doubts.data());
    addresses[codegen::cells_pointer] = reinterpret_cast<char*>(scratch.data());
    std::copy(addresses.begin(), addresses.end(), frame.pointers());
    code.run(frame);
    return doubts;
}

/// Empty if the code agrees with the interpreter.
template <class R, int Bytes>
std::string fault_of(unsigned seed) {
    constexpr int lanes = Bytes / sizeof(R);
    const int filled = seed % 5 == 0 ? 1 + static_cast<int>(seed / 5 % lanes) : lanes;
    const x86::machine target{Bytes, sizeof(R), filled == lanes && seed % 2 == 0 ? 2 : 1, seed % 3 == 0 ? 0 : 1000,
                              filled};
    const int64_t packs = filled == lanes ? 3 : 1, items = packs * target.packs * filled;
    const random_item_program<R> made(seed, items);
    auto want = made.memory(), got = want;
    const x86::machine_code code(made.program, target, functions_for<R, Bytes>());
    const std::vector<R> doubts = run_code<R>(code, target, made.addresses_in(got), made.cells, packs);
    interpreter<R> judge(made.program, made.addresses_in(want), made.cells, [](codegen::function which, R a, R b) {
        return which == codegen::function::exp ? unary(a) : binary(a, b);
    });
    int64_t missed = 0, needless = 0;
    for (int64_t item = 0; item < items; ++item) {
        const bool is_due = judge.run(item), is_doubted = !std::isfinite(doubts.data()[item]);
        missed += is_due && !is_doubted ? 1 : 0;
        needless += is_doubted && !is_due ? 1 : 0;
    }
    bool agrees = missed == 0 && (needless == 0 || sizeof(R) == 4);  // The product of two probed floats may overflow.
    for (std::size_t k = 0; k < want.size(); ++k)
        agrees = agrees && std::equal(want[k].begin(), want[k].end(), got[k].begin(), same_number<R>);
    return agrees ? "" : ream::detail::text_of("seed ", seed, ", ", Bytes, " bytes:\n", codegen::print(made.program));
}

codegen::item_program long_program(int length) {
    codegen::builder program(8, true);
    id x = program.get(program.new_variable(program.constant(1)));
    for (int i = 0; i < length; ++i) x = program.apply(opcode::sqrt, x);
    program.append({.op = opcode::store, .a = x, .pointer = codegen::cells_pointer, .immediate = 1});
    return codegen::finish(program);
}

#ifdef REAM_TEST_LONG
constexpr unsigned program_count = 25000;
#else
constexpr unsigned program_count = 300;
#endif

using real_types = std::tuple<float, double>;

}  // namespace

BOOST_AUTO_TEST_SUITE(x86_code)

BOOST_AUTO_TEST_CASE_TEMPLATE(random_programs_agree_with_the_interpreter, R, real_types) {
    for (unsigned seed = 0; seed < program_count; ++seed) {
        BOOST_TEST_REQUIRE((fault_of<R, 32>(seed)) == "");
#if REAM_REGISTER_BYTES == 64
        BOOST_TEST_REQUIRE((fault_of<R, 64>(seed)) == "");
#endif
    }
}

BOOST_AUTO_TEST_CASE(the_cache_keeps_recent_code_within_its_bound) {
    const auto cache = std::make_unique<x86::code_cache>();
    const auto compile = [&](int length) { return cache->compile(long_program(length), {32, 8, 1, 0, 4}, {}); };
    const auto first = compile(1), second = compile(2);
    BOOST_TEST(first != second);
    for (int length = 3; length < 3 + x86::code_cache::most_entries; ++length) {
        BOOST_TEST_REQUIRE(compile(1) == first);
        (void)compile(length);
    }
    BOOST_TEST(compile(2) != second);
    for (int length = 100000; length < 100010; ++length) (void)compile(length);
    BOOST_TEST(cache->bytes() <= x86::code_cache::most_bytes);
    BOOST_TEST(cache->bytes() > x86::code_cache::most_bytes / 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace x86_test

#endif
