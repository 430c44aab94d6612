#include "block.hpp"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <boost/context/fiber.hpp>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <tuple>
#include <vector>

#include "arena.hpp"
#include "call.hpp"

namespace standin {

const char* const kernel_prelude = R"(
struct index { unsigned x; };
struct {
    const struct index* (*thread_index)(void);
    const struct index* (*block_index)(void);
    int (*barrier)(int, int);
    void* (*global)(void*, int, int);
    void (*atomic)(void*, int, unsigned long long, int);
} hardware;

#define KERNEL(threads) static
#define GLOBAL(type, address) (*(type*)hardware.global(address, sizeof(type), __LINE__))
#define __shared__ static
#define __device__
#define __noinline__
#define threadIdx (*hardware.thread_index())
#define blockIdx (*hardware.block_index())
#define __syncthreads() hardware.barrier(0, __LINE__)
#define __syncthreads_or(vote) hardware.barrier(vote, __LINE__)
#define atomicAdd(address, x) hardware.atomic(address, sizeof *(address), x, 0)
#define atomicMax(address, x) hardware.atomic(address, sizeof *(address), x, 1)

#define REINTERPRET(name, To, From) static To name(From x) { union { From from; To to; } u; u.from = x; return u.to; }
REINTERPRET(__int_as_float, float, int)
REINTERPRET(__float_as_int, int, float)
REINTERPRET(__longlong_as_double, double, long long)
REINTERPRET(__double_as_longlong, long long, double)

#define UNARY(name) double name(double); float name##f(float);
#define BINARY(name) double name(double, double); float name##f(float, float);
UNARY(fabs) UNARY(sqrt) UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10) UNARY(cbrt)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(erf) UNARY(erfc) UNARY(lgamma)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(copysign) BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(fmod) BINARY(fmin)
double fma(double, double, double);
float fmaf(float, float, float);
)";

namespace {

using boost::context::fiber;

constexpr int has_returned = -1;

/// Every block uses the same stacks.
struct kept_stack {
    /// tcc gives every number of a kernel a place of its own.
    static constexpr std::size_t bytes = 16 << 20;
    char* start;

    [[nodiscard]] boost::context::stack_context allocate() const { return {.size = bytes, .sp = start + bytes}; }
    void deallocate(boost::context::stack_context& /*used*/) const {}
};

kept_stack stack_of(unsigned thread) {
    // Their tops are staggered, or all would compete for the same lines of the cache.
    constexpr std::size_t stagger = 1280;
    auto& stacks = immortal<std::vector<std::unique_ptr<char[]>>>();
    while (stacks.size() <= thread)
        stacks.push_back(std::make_unique_for_overwrite<char[]>(kept_stack::bytes + stacks.size() * stagger));
    return {stacks[thread].get() + thread * stagger};
}

struct device_thread {
    unsigned index = 0;
    /// Of the barrier that it waits at.
    int line = 0;
    int vote = 0;
    /// The thread while it waits, and the scheduler while the thread runs.
    fiber other_side;
    /// How often it has passed each line that touches global memory.
    std::map<int, std::int64_t> passes;

    void switch_sides() { other_side = std::move(other_side).resume(); }
};

thread_local device_thread* running = nullptr;

class block_run {
public:
    static inline block_run* current = nullptr;

    const unsigned index;
    std::atomic<const char*> fault = nullptr;
    /// The threads of a warp make one request each time that they pass a line: the warp, the line, the pass, a sector.
    std::optional<std::set<std::tuple<unsigned, int, std::int64_t, std::uintptr_t>>> sectors;

    block_run(unsigned block, unsigned count, const std::function<void()>& body)
        : index(block), threads_(count), body_(body) {
        for (unsigned t = 0; t < count; ++t) threads_[t].index = t;
        current = this;
    }

    void run_in_turns() {
        for (device_thread& t : threads_) {
            t.other_side = fiber(std::allocator_arg, stack_of(t.index), [this, &t](fiber&& scheduler) {
                t.other_side = std::move(scheduler);
                run_thread();
                return std::move(t.other_side);
            });
        }
        // The order alternates, so that neither a missing wait for an earlier thread nor one for a later goes unseen.
        for (bool backwards = index % 2 == 0; threads_[0].line != has_returned && !is_stuck_; backwards = !backwards) {
            for (std::size_t k = 0; k < threads_.size(); ++k) {
                running = &threads_[backwards ? threads_.size() - 1 - k : k];
                running->switch_sides();
            }
            meet();
        }
        // A thread that is left waiting could only be ended by an exception through its kernel.
        for (device_thread& t : threads_) {
            for (running = &t; t.other_side;) t.switch_sides();
        }
    }

    void run_at_once() {
        gate_ = std::make_unique<std::barrier<meeting>>(std::ssize(threads_), meeting{this});
        std::vector<std::jthread> all;
        all.reserve(threads_.size());
        for (device_thread& t : threads_) {
            all.emplace_back([this, &t] {
                running = &t;
                run_thread();
                gate_->arrive_and_drop();
            });
        }
    }

    int wait(int vote, int line) {
        running->vote = vote;
        running->line = line;
        gate_ ? gate_->arrive_and_wait() : running->switch_sides();
        return any_vote_;
    }

private:
    struct meeting {
        block_run* block;

        void operator()() const noexcept { block->meet(); }
    };

    void run_thread() const {
        body_();
        running->line = has_returned;
    }

    void meet() noexcept {
        any_vote_ = 0;
        for (const device_thread& t : threads_) {
            any_vote_ |= t.vote != 0 ? 1 : 0;
            is_stuck_ = is_stuck_ || t.line != threads_[0].line;
        }
        if (is_stuck_) fault = "has threads that do not meet at the same barrier";
    }

    std::vector<device_thread> threads_;
    const std::function<void()>& body_;
    std::unique_ptr<std::barrier<meeting>> gate_;
    int any_vote_ = 0;
    bool is_stuck_ = false;
};

/// No exception can pass through a kernel, so a bad access goes elsewhere.
void* checked(void* address, int bytes) {
    thread_local std::uint64_t elsewhere = 0;
    const arena::block* const holder = arena::find_block(address);
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(address) % static_cast<std::uintptr_t>(bytes) == 0;
    if (is_aligned && holder != nullptr && holder == arena::find_block(static_cast<char*>(address) + bytes - 1))
        return address;
    block_run::current->fault = "touches a word that is misaligned, or in no live block";
    return &elsewhere;
}

void* touch(void* address, int bytes, int line) {
    if (auto& sectors = block_run::current->sectors)
        sectors->emplace(running->index / 32, line, running->passes[line]++,
                         reinterpret_cast<std::uintptr_t>(address) / 32);
    return checked(address, bytes);
}

/// As on a device, it orders nothing else.
template <class Word>
void change(void* address, Word operand, bool takes_maximum) {
    const std::atomic_ref word(*static_cast<Word*>(checked(address, sizeof(Word))));
    Word seen = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(seen, takes_maximum ? std::max(seen, operand) : seen + operand,
                                       std::memory_order_relaxed)) {
    }
}

}  // namespace

const hardware& modelled_hardware() {
    static const hardware model{[]() -> const unsigned* { return &running->index; },
                                [] { return &block_run::current->index; },
                                [](int vote, int line) { return block_run::current->wait(vote, line); }, touch,
                                [](void* address, int bytes, unsigned long long operand, int takes_maximum) {
                                    bytes == 4 ? change(address, static_cast<unsigned>(operand), takes_maximum != 0)
                                               : change(address, operand, takes_maximum != 0);
                                }};
    return model;
}

std::int64_t run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread, bool counts_traffic) {
    static const bool uses_real_threads = std::getenv("REAM_TEST_REAL_THREADS") != nullptr;
    std::int64_t bytes = 0;
    for (unsigned index = blocks; index-- > 0;) {
        block_run block(index, threads, thread);
        if (counts_traffic) block.sectors.emplace();
        uses_real_threads && !counts_traffic ? block.run_at_once() : block.run_in_turns();
        if (block.fault != nullptr) refuse("the kernel", block.fault);
        bytes += block.sectors ? 32 * std::ssize(*block.sectors) : 0;
    }
    return bytes;
}

}  // namespace standin
