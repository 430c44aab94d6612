// Compiled code beside pages that it must not touch, and where it may not be mapped at all.
#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"
#include "thread_count.hpp"

#ifdef REAM_WITH_COMPILER

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

namespace compiled_memory_test {

using namespace test;
using ream::shape;
using std::int64_t;

namespace {

/// An array that ends where a forbidden page begins, or begins where one ends.
template <class T>
class fenced {
    char* pages_ = nullptr;

public:
    view<T> elements;

    fenced(const array<T>& a, bool at_end) : elements(place(a, at_end), a.shape()) {}
    fenced(const fenced&) = delete;
    fenced& operator=(const fenced&) = delete;
    ~fenced() { munmap(pages_, room + 2 * fence); }

private:
    static constexpr std::size_t room = 1 << 20, fence = 1 << 16;

    T* place(const array<T>& a, bool at_end) {
        pages_ = static_cast<char*>(mmap(nullptr, room + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        BOOST_TEST_REQUIRE(mprotect(pages_ + fence, room, PROT_READ | PROT_WRITE) == 0);
        T* first = reinterpret_cast<T*>(pages_ + fence + (at_end ? room : 0)) - (at_end ? a.size() : 0);
        std::copy_n(a.data(), a.size(), first);
        return first;
    }
};

/// From now on, the calling thread is denied any page that can be executed.
bool forbid_executable_pages() {
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                           BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{std::size(rules), rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

using some_types = std::tuple<float, double, cfloat>;

}  // namespace

BOOST_AUTO_TEST_SUITE(compiled_memory)

BOOST_AUTO_TEST_CASE_TEMPLATE(nothing_outside_an_operand_is_touched, T, some_types) {
    const ream::errstate quiet(ream::on_failure::nan);
    for (const int64_t n : {1, 2, 3, 5, 6}) {
        for (const int64_t count : {2, 5, 16, 19, 37}) {
            array<T> a = matrices<T>({count, n, n}, spectrum::random, symmetry::positive, 1);
            // So the careful program runs too, at both ends.
            a(0, 0, 0) = a(count - 1, 0, 0) = T(-1);
            const array<T> b = random<T>({count, n, 2}, 2);
            const auto f = [&](const lazy<T>& m, const lazy<T>& x) {
                return solve_triangular(cholesky(m), block(x, 0, 1, n, 1), ream::lower);
            };
            const array<T> want = [&] {
                const ream::use_engine tiles(ream::host_engine::tiles);
                return ream::eval(f(a, b));
            }();
            const ream::use_engine compiled(ream::host_engine::compiled);
            for (const bool at_end : {false, true}) {
                const fenced<T> left(a, at_end), right(b, at_end), result(array<T>(want.shape()), at_end);
                assign(result.elements, f(left.elements, right.elements));
                CHECK_CLOSE(result.elements, 1e4 * epsilon<T>, want);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(tiles_run_where_the_system_refuses_executable_memory) {
    // A shape that no other test has, lest its code be in the cache.
    const array<double> a = matrices<double>({23, 11, 11}, spectrum::random, symmetry::positive, 1);
    const lazy<double> l = cholesky(a), y = matmul(l, transpose(l));
    std::string text;
    array<double> got;
    std::thread([&] {
        const thread_count alone(1);
        if (!forbid_executable_pages()) return;
        ream::plan p(y);
        text = p.explain();
        got = p.run();
    }).join();
    BOOST_TEST_REQUIRE(text.find("not compiled: the system refuses executable memory") != std::string::npos, text);
    CHECK_CLOSE(got, 1e-13, a);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace compiled_memory_test

#endif
