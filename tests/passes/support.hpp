// Runs one pass alone, and switches the passes of a whole evaluation.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace test {

enum class passes { off, on, widening_everything };

/// While it lives, evaluation in this thread uses these passes.
class with_passes {
public:
    explicit with_passes(passes which) : before_(ream::detail::pass_overrides::of_thread()) {
        const auto always = [](const ream::detail::thin_work& /*work*/) { return true; };
        ream::detail::pass_overrides::of_thread() = {which != passes::off,
                                                     which == passes::widening_everything ? +always : nullptr};
    }
    with_passes(const with_passes&) = delete;
    with_passes& operator=(const with_passes&) = delete;
    ~with_passes() { ream::detail::pass_overrides::of_thread() = before_; }

private:
    ream::detail::pass_overrides before_;
};

inline std::int64_t occurrences(std::string_view text, std::string_view part) {
    std::int64_t count = 0;
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

/// A graph after some passes, which widen everything, and the values that it then has.
template <class T>
class after_passes {
public:
    after_passes(std::initializer_list<ream::detail::pass> sequence, const std::vector<lazy<T>>& results)
        : flow_(flow_of(results)) {
        using namespace ream::detail;
        const with_passes everything(passes::widening_everything);
        const pass_target target = target_for<space>(runs::repeatedly);
        while (auto next = choose_kernels(flow_, target)) flow_ = std::move(*next);
        for (const pass apply : sequence) {
            auto next = apply(flow_, target);
            changed = next.has_value();
            if (next) flow_ = std::move(*next);
        }
        for (const auto& entry : flow_.entries()) {
            if (computes(*entry.n)) nodes += "\n" + describe_node(*entry.n);
        }
    }

    /// By the last pass.
    bool changed = false;
    /// A line for each node that computes, as in `explain`.
    std::string nodes;

    [[nodiscard]] std::int64_t count(const std::string& start) const { return occurrences(nodes, "\n" + start); }

    [[nodiscard]] array<T> result(std::size_t which = 0) const {
        using namespace ream::detail;
        std::vector<array<T>> all;
        pooled_vector<strided_layout> layouts;
        layouts.reserve(static_cast<std::size_t>(flow_.root_count()));
        for (std::int64_t i = 0; i < flow_.root_count(); ++i) all.emplace_back(flow_.shape_of(flow_.root(i)));
        for (array<T>& a : all) layouts.push_back(array_access::layout(a));
        backend<space>::run_once(flow_, layouts);
        return all[which];
    }

private:
    static ream::detail::dataflow flow_of(const std::vector<lazy<T>>& results) {
        std::vector<ream::detail::value> roots;
        roots.reserve(results.size());
        for (const lazy<T>& x : results) roots.push_back(ream::detail::value_as<T, space>(x));
        return ream::detail::dataflow(roots);
    }

    ream::detail::dataflow flow_;
};

/// What x is with no pass but the one that a back end cannot do without.
template <ream::matrix_expression X>
ream::array<typename X::value_type> fetch_unoptimised(const X& x) {
    const with_passes none(passes::off);
    return fetch(x);
}

/// Far from singular, in either triangle too.
template <class T>
ream::array<T> dominant(const ream::shape& s, unsigned seed) {
    ream::array<T> a = random<T>(s, seed);
    const std::int64_t n = s[-1];
    for (std::int64_t i = 0; i < a.size(); ++i) {
        a.data()[i] /= static_cast<ream::detail::real_t<T>>(2 * n);
        if (i / n % n == i % n) a.data()[i] += T(2);
    }
    return a;
}

}  // namespace test
