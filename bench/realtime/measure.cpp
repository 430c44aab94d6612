// Times a frame of filters, one filter and one camera beside their peers, and prints Markdown.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "models.hpp"
#include "peers.hpp"

extern "C" {
int exported_step(const double*, const double*, const double*, double*, double*);
int exported_steps(std::size_t, const double*, const double*, const double*, double*, double*);
int exported_camera(const double*, double*, double*);
int casadi_camera(const double**, double**, long long*, double*, int);
int casadi_camera_by_rows(const double**, double**, long long*, double*, int);

// These stand in for glibc's own, to count allocations.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
void* __libc_malloc(std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
std::int64_t allocations = 0;
void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return ++allocations, __libc_memalign(alignment, size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
}

namespace {

using array = ream::array<double>;
using form = std::function<void()>;
constexpr std::int64_t most_tracks = 100;

/// Nanoseconds a call. The forms take turns, and each keeps its best. All must leave the same in `results`.
std::vector<double> times_of(const std::vector<form>& forms, const std::vector<array*>& results, int calls) {
    std::vector<array> wanted;
    for (const form& f : forms) {
        for (array* x : results) std::fill_n(x->data(), x->size(), 0);
        f();
        for (std::size_t k = 0; k < results.size(); ++k) {
            if (wanted.size() == k) wanted.push_back(*results[k]);
            if (!eval(all(all(abs(*results[k] - wanted[k]) <= 1e-9 * (1 + abs(wanted[k]))), 0)).item())
                throw std::runtime_error("the forms disagree");
        }
    }
    std::vector<double> best(forms.size(), 1e300);
    for (int turn = 0; turn < 60; ++turn) {
        for (std::size_t k = 0; k < forms.size(); ++k) {
            const std::int64_t before = allocations;
            const auto start = std::chrono::steady_clock::now();
            for (int i = 0; i < calls; ++i) forms[k]();
            const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
            if (allocations != before) throw std::runtime_error("a form allocates");
            best[k] = std::min(best[k], taken.count() / calls);
        }
    }
    return best;
}

class tracker {
public:
    /// Each frame has the next of these numbers of tracks.
    std::vector<double> frames(const std::vector<std::int64_t>& counts) {
        const auto in_turn = [&](auto frame) -> form {
            return [&counts, frame] { std::for_each(counts.begin(), counts.end(), std::cref(frame)); };
        };
        const auto by_batched = [&](std::int64_t n) {
            const auto first = [n](array& x) { return ream::view<double>(x.data(), {n, x.shape()[1], x.shape()[2]}); };
            step_.into(std::tuple(first(new_m_), first(new_p_)), first(m_), first(p_), first(seen_));
        };
        const auto by_export = [&](std::int64_t n) {
            exported_steps(static_cast<std::size_t>(n), m_.data(), p_.data(), seen_.data(), new_m_.data(),
                           new_p_.data());
        };
        std::vector<double> times = times_of(
            {in_turn(by_batched), in_turn(by_export), in_turn(one_by_one<exported_step>()),
             in_turn(one_by_one<realtime::eigen_step<false>>()), in_turn(one_by_one<realtime::eigen_step<true>>())},
            {&new_m_, &new_p_}, counts.size() > 1 ? 2 : 100);
        for (double& t : times) t /= static_cast<double>(counts.size());
        return times;
    }

private:
    template <auto Step>
    std::function<void(std::int64_t)> one_by_one() {
        return [m = m_.data(), p = p_.data(), z = seen_.data(), new_m = new_m_.data(),
                new_p = new_p_.data()](std::int64_t n) {
            for (std::int64_t i = 0; i < n; ++i) Step(m + 4 * i, p + 16 * i, z + 2 * i, new_m + 4 * i, new_p + 16 * i);
        };
    }

    array m_ = 10 * ream::random_normal<double>({most_tracks, 4, 1}, 1);
    array p_ = ream::random_positive_definite<double>({most_tracks, 4, 4}, 2);
    array seen_ = ream::random_normal<double>({most_tracks, 2, 1}, 3), new_m_ = m_, new_p_ = p_;
    ream::batched_function<decltype(realtime::filter_step)> step_{realtime::filter_step};
};

void time_filters() {
    tracker t;
    std::printf("| Tracks | `batched` | Exported, batch form | Exported, one by one | Eigen | Eigen, by blocks |\n");
    std::printf("|--:|--:|--:|--:|--:|--:|\n");
    const auto print = [](const std::string& name, const std::vector<double>& times) {
        std::printf("| %s | %.0f | %.0f | %.0f | %.0f | %.0f |\n", name.c_str(), times[0], times[1], times[2], times[3],
                    times[4]);
    };
    std::vector<std::int64_t> shuffled;
    std::string losses[2];
    for (std::int64_t n = 1; n <= most_tracks; ++n) {
        const std::vector<double> times = t.frames({n});
        for (std::size_t k = 0; k < 2; ++k) losses[k] += times[0] >= times[3 + k] ? " " + std::to_string(n) : "";
        if (n == 1 || n == 4 || n == 8 || n == 9 || n == 30 || n == most_tracks) print(std::to_string(n), times);
        shuffled.push_back(1 + n * 37 % most_tracks);
    }
    print("1 to 100, changing", t.frames(shuffled));
    std::printf("\nNanoseconds a frame. `batched` loses to Eigen at%s, and by blocks at%s.\n\n", losses[0].c_str(),
                losses[1].c_str());
}

void time_cameras() {
    constexpr std::int64_t count = 64;
    const array x =
        array({12, 1}, {0, 0, 0, 0, 0, 9, 0, 0, 0, 5, 0, 0}) + 0.5 * ream::random_normal<double>({count, 12, 1}, 4);
    array pixels({count, 2, 1}), jacobians({count, 2, 12});
    const auto each = [&](auto f) -> form {
        return [f, from = x.data(), pixel = pixels.data(), jacobian = jacobians.data()] {
            for (std::int64_t i = 0; i < count; ++i) f(from + 12 * i, pixel + 2 * i, jacobian + 24 * i);
        };
    };
    const auto through = [&](auto casadi) {
        return each([casadi](const double* from, double* pixel, double* jacobian) {
            double* results[] = {pixel, jacobian};
            casadi(&from, results, nullptr, nullptr, 0);
        });
    };
    const std::vector<double> times = times_of(
        {each(exported_camera), through(casadi_camera), through(casadi_camera_by_rows), each(realtime::ceres_camera)},
        {&pixels, &jacobians}, 100);
    std::printf("| One camera and its Jacobian | Exported | CasADi's C | Ceres's Jets |\n|---|--:|--:|--:|\n");
    std::printf("| Nanoseconds | %.1f | %.1f | %.1f |\n", times[0] / count, std::min(times[1], times[2]) / count,
                times[3] / count);
}

}  // namespace

int main() try {
    time_filters();
    time_cameras();
} catch (const std::exception& e) {
    std::printf("bench/realtime: %s\n", e.what());
    return 1;
}
