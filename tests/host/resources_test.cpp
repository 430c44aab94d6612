// Running out of memory, and graphs and arrays too large for the stack or for 32 bits.
// With REAM_TEST_LONG, as scripts/stress builds it, the graphs have a million nodes and the arrays are dense.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <filesystem>
#include <ream/npz.hpp>
#include <ream/scan.hpp>
#include <thread>

#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "heap.hpp"

namespace resources_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

#ifdef REAM_TEST_LONG
constexpr bool is_long = true;
#else
constexpr bool is_long = false;
#endif

using expr = lazy<double>;

/// A new thread has recycled no memory yet, and returns all that it recycles.
void on_new_thread(std::size_t stack_bytes, std::function<void()> f) {
    pthread_attr_t attributes;
    pthread_t thread{};
    const auto start = [](void* work) -> void* {
        (*static_cast<std::function<void()>*>(work))();
        return nullptr;
    };
    BOOST_REQUIRE(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    BOOST_REQUIRE(pthread_create(&thread, &attributes, start, &f) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

/// Without the system's time, which goes to handing out fresh pages.
double user_seconds() {
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    return static_cast<double>(used.ru_utime.tv_sec) + 1e-6 * static_cast<double>(used.ru_utime.tv_usec);
}

expr step_of_loop(const expr& carry, const expr& x) { return carry + x; }

/// n times x, by a graph of n or more nodes.
const std::pair<const char*, expr (*)(const expr&, int64_t)> long_graphs[] = {
    {"a chain",
     [](const expr& x, int64_t n) {
         expr y = x;
         for (int64_t k = 1; k < n; ++k) y = y + x;
         return y;
     }},
    {"views of views",
     [](const expr& x, int64_t n) {
         expr y = x * expr(n);
         for (int64_t k = 0; k < n; ++k) y = transpose(y);
         return y;
     }},
    {"products",
     [](const expr& x, int64_t n) {
         const expr one = ream::eye<double>(1);
         expr y = x * expr(n);
         for (int64_t k = 0; k < n / 2; ++k) y = matmul(one, y);
         return y;
     }},
    {"one node with every input",
     [](const expr& x, int64_t n) -> expr {
         lazies<double> parts;
         for (int64_t k = 0; k < n; ++k) parts.emplace_back(transpose(x));
         return sum(concat(parts, -1));
     }},
    {"slices of one array",
     [](const expr& x, int64_t n) {
         const expr all = broadcast_to(x, {x.shape()[0], 1, n / 2}), twice = all + all;
         expr y = 0;
         for (int64_t k = 0; k < n / 2; ++k) y = y + expr(slice(twice, -1, k, k + 1));
         return y;
     }},
    {"a stage for each step",
     [](const expr& x, int64_t n) {
         expr y = x * expr(n);
         for (int64_t k = 0; k < n / 8; ++k) y = y + expr(batch_sum(expr(y - y)));
         return y;
     }},
    {"loops that capture the one before",
     [](const expr& x, int64_t n) {
         const expr zero = ream::zeros<double>(x.shape()), one_step = unsqueeze(zero, 0);
         expr y = x * expr(n);
         for (int64_t k = 0; k < n / 50; ++k)
             y = ream::scan(std::function([&](const expr& carry, const expr&) { return step_of_loop(carry, y); }), zero,
                            one_step);
         return y;
     }},
    {"a loop that captures everything",
     [](const expr& x, int64_t n) {
         const expr zero = ream::zeros<double>(x.shape()), share = x * expr(10);
         const auto body = [&](const expr& carry, const expr& /*step*/) {
             expr y = carry;
             for (int64_t k = 0; k < n / 10; ++k) y = step_of_loop(y, transpose(share));
             return y;
         };
         return ream::scan(std::function(body), zero, expr(unsqueeze(zero, 0)));
     }},
};

/// Zeros that take no memory until they are written.
template <class T>
class sparse_memory {
public:
    explicit sparse_memory(int64_t count) : bytes_(static_cast<std::size_t>(count) * sizeof(T)) {
        void* start = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        BOOST_REQUIRE(start != MAP_FAILED);
        data = static_cast<T*>(start);
    }
    sparse_memory(const sparse_memory&) = delete;
    sparse_memory& operator=(const sparse_memory&) = delete;
    ~sparse_memory() { munmap(data, bytes_); }

    T* data = nullptr;

private:
    std::size_t bytes_;
};

constexpr int64_t two_to_31 = int64_t{1} << 31;

}  // namespace

BOOST_AUTO_TEST_SUITE(resources)

BOOST_AUTO_TEST_CASE(a_failed_allocation_leaks_nothing_and_leaves_inputs_and_plans_intact) {
    const array<double> start = matrices<double>({9, 3, 3}, spectrum::random, symmetry::positive, 1);
    const auto loss = [](const expr& x) {
        const expr l = cholesky(x);
        return expr(sum(ream::scan(std::function(step_of_loop), l, expr(stack(l, x, 0)))));
    };
    using change = std::function<void(array<double>&, array<double>&)>;
    const change changes[] = {
        [&](array<double>& a, array<double>& /*b*/) { a = ream::grad(loss, a); },
        [&](array<double>& a, array<double>& /*b*/) { a = a + a; },
        [&](array<double>& a, array<double>& /*b*/) { a = concat(a, a, 0); },
        [&](array<double>& a, array<double>& b) { ream::assign(std::tie(a, b), expr(matmul(a, b)), expr(a)); },
        [&](array<double>& a, array<double>& b) { ream::assign(std::tie(a, b), expr(diagonal(b)), expr(sum(a))); },
        [&](array<double>& a, array<double>& b) { a = ream::plan(loss(b)).run(); },
        [&](array<double>& a, array<double>& b) {
            a = ream::decode<double>(encode(ream::tensor_map<double>{{"a", a}, {"b", b + b}})).lookup("b");
        },
    };
    const array<double> want = loss(start);
    for (const change& apply : changes) {
        int64_t granted = 0;
        for (bool failed = true; failed; ++granted) {
            bool intact = true;
            const int64_t blocks = live_blocks();
            on_new_thread(1 << 20, [&] {
                array<double> a = start, b = start;
                ream::plan p(loss(a));
                // On a thread of its own again, because making the plan has left blocks to recycle.
                std::thread([&] {
                    try {
                        const memory_shortage shortage(granted);
                        apply(a, b);
                        failed = false;
                    } catch (const std::bad_alloc&) {
                        intact = same_bits(a, start) && same_bits(b, start) && same_bits(p.run(), want);
                    }
                }).join();
            });
            const int64_t leaked = live_blocks() - blocks;
            BOOST_REQUIRE_MESSAGE(intact && leaked == 0, "change " << &apply - changes << ", allocation " << granted
                                                                   << ": " << leaked << " blocks leaked");
        }
        BOOST_CHECK_GT(granted, 1);
    }
}

BOOST_AUTO_TEST_CASE(sizes_that_overflow_are_refused_before_they_are_allocated) {
    constexpr int64_t huge = int64_t{1} << 61;
    const expr column = ream::zeros<double>({huge, 1});
    const double one = 1;
    CHECK_THROWS(ream::shape_error, "overflows", shape{huge, 4});
    CHECK_THROWS(ream::shape_error, "overflows", array<double>(shape{huge}));
    CHECK_THROWS(ream::shape_error, "overflows", ream::eye<double>(huge, 1));
    CHECK_THROWS(ream::shape_error, "overflows", column + transpose(column));
    CHECK_THROWS(ream::shape_error, "overflows", concat(lazies<double>(9, column), 0));
    CHECK_THROWS(ream::shape_error, "overflows", ream::eval(sum(expr(column + column), 0)));
    CHECK_THROWS(ream::shape_error, "overflows", view<const double>(&one, {huge, 1}));
    CHECK_THROWS(ream::shape_error, "overflows", view<const double>(&one, {3, 1}, {huge, 1}));
}

BOOST_AUTO_TEST_CASE(long_graphs_build_differentiate_run_and_die_on_a_small_stack) {
    for (const auto& graph : long_graphs) {
        for (const int64_t batch : {1, 8}) {
            for (const int64_t n : is_long ? std::vector{100000, 1000000} : std::vector{20000}) {
                const double start = user_seconds();
                double value = 0, gradient = 0;
                on_new_thread(is_long ? 1 << 20 : 1 << 17, [&] {
                    const auto loss = [&](const expr& x) { return expr(batch_sum(graph.second(x, n))); };
                    const auto [y, g] = ream::eval(ream::value_and_grad(loss, expr(ream::full({batch, 1, 1}, 2.0))));
                    value = y.item();
                    gradient = g(batch - 1, 0, 0);
                });
                BOOST_TEST_MESSAGE(graph.first << ", batch " << batch << ", n = " << n << ": " << user_seconds() - start
                                               << " s");
                BOOST_CHECK_EQUAL(value, 2 * n * batch);
                BOOST_CHECK_EQUAL(gradient, n);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(elements_more_than_2_to_the_31_apart_are_read_and_written) {
    const sparse_memory<double> memory(two_to_31 + (1 << 28));
    for (const shape& s : {shape{2, 2, 2}, shape{37, 3, 3}, shape{4, 66, 66}}) {
        const expr a = matrices<double>(s, spectrum::random, symmetry::positive, 1);
        const auto f = [](const expr& x) -> expr {
            return matmul(x, expr(cholesky(x))) + expr(sum(x, 0)) + expr(take(x, given<int64_t>({1}, {-1}), 0));
        };
        const array<double> want = f(a);
        // Far apart by item, by row, and backwards by column.
        const int64_t far = two_to_31 / (s[0] - 1) + 1, wide = two_to_31 / (s[1] - 1) + 1;
        for (const view<double>& spread :
             {view<double>(memory.data, s, {far, s[1], 1}), view<double>(memory.data, s, {s[1], wide, 1}),
              view<double>(memory.data + wide * (s[1] - 1), s, {s[1], 1, -wide})}) {
            ream::assign(spread, a);
            ream::assign(spread, f(spread));
            CHECK_CLOSE(spread, 1e-12, want);
        }
    }
}

#ifdef REAM_TEST_LONG
BOOST_AUTO_TEST_CASE(an_array_of_more_than_2_to_the_31_elements_is_computed_reduced_saved_and_loaded) {
    constexpr int64_t count = two_to_31 + 1000;
    const auto path = std::filesystem::temp_directory_path() / ream::detail::text_of("ream-", ::getpid(), ".npy");
    {
        array<std::int8_t> a(shape{count});
        a(count - 1) = 3;
        a(two_to_31) = -2;
        a += 1;
        BOOST_CHECK(a(0) == 1 && a(two_to_31) == -1 && a(count - 1) == 4);
        BOOST_CHECK_EQUAL(ream::eval(max(a, 0)).item(), 4);
        BOOST_CHECK_EQUAL(ream::eval(min(slice(a, 0, -1, -count - 1, -1), 0)).item(), -1);
        BOOST_CHECK_EQUAL(ream::eval(take(a, given<int64_t>({1}, {count - 1}), 0)).item(), 4);
        ream::save_npy(path, a);
    }
    const auto loaded = ream::load_npy<std::int8_t>(path);
    std::filesystem::remove(path);
    BOOST_CHECK(loaded.shape() == shape{count} && loaded(count - 1) == 4);
}

BOOST_AUTO_TEST_CASE(a_batch_of_more_than_2_to_the_31_matrices_is_factored_and_summed) {
    constexpr int64_t count = two_to_31 + 1000;
    const sparse_memory<float> memory(count);
    memory.data[count - 1] = 8;
    const lazy<float> one = 1, a = lazy<float>(view<float>(memory.data, {count, 1, 1})) + one;
    const lazy<float> total = batch_sum(lazy<float>(cholesky(a)) - one);
    BOOST_CHECK_EQUAL(ream::eval(total).item(), 2);
    memory.data[count - 1] = -2;
    CHECK_THROWS(ream::linalg_error, "1 of 2147484648 matrices failed; the first is [2147484647]", ream::eval(total));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace resources_test
