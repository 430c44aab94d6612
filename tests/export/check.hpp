// Judges an exported function by recorded cases. It is C++17, and knows nothing of ream.
#pragma once

#include <cmath>
#include <cstdio>
#include <tuple>
#include <utility>
#include <vector>

/// The items of one argument or result, one after another.
template <class T>
struct column {
    std::vector<T> numbers;
    std::size_t size;

    T* at(std::size_t item) { return numbers.data() + item * size; }
};

/// Relative to the largest entry of its item. Derivatives may be finite where a failed item is expected to have NaN.
template <class T>
bool agree(column<T>& got, column<T>& wanted, const std::vector<int>& statuses, double tolerance) {
    for (std::size_t item = 0; item < statuses.size(); ++item) {
        double scale = 1e-30;
        for (std::size_t k = 0; k < got.size; ++k)
            scale = std::fmax(scale, std::fabs(static_cast<double>(wanted.at(item)[k])));
        for (std::size_t k = 0; k < got.size && statuses[item] == 0; ++k) {
            const auto x = static_cast<double>(got.at(item)[k]), y = static_cast<double>(wanted.at(item)[k]);
            if (x == y || std::fabs(x - y) <= tolerance * scale || (std::isnan(x) && std::isnan(y))) continue;
            std::printf("item %zu, entry %zu is %.17g, not %.17g\n", item, k, x, y);
            return false;
        }
    }
    return true;
}

/// Runs the items one by one and as a batch, and again with the first result in the place of the first argument.
template <class One, class Batch, class... Arguments, class... Results>
bool check(const char* name, One* one, Batch* batch, std::tuple<column<Arguments>...> arguments,
           std::tuple<column<Results>...> wanted, const std::vector<int>& statuses, double tolerance) {
    bool passes = true;
    for (const int way : {0, 1, 2, 3}) {
        const bool is_batch = way % 2 == 1, is_in_place = way >= 2;
        auto got = wanted;
        std::apply([](auto&... result) { (result.numbers.assign(result.numbers.size(), 77), ...); }, got);
        auto& first = std::get<0>(got);
        if (is_in_place && first.size != std::get<0>(arguments).size) break;
        if (is_in_place) first = std::get<0>(arguments);
        const auto pointers = [&](std::size_t item) {
            const auto at = [item](auto&... each) { return std::tuple(each.at(item)...); };
            auto all = std::tuple_cat(std::apply(at, arguments), std::apply(at, got));
            if (is_in_place) std::get<0>(all) = first.at(item);
            return all;
        };
        std::vector<int> found(statuses.size(), 77);
        if (is_batch)
            std::apply(batch, std::tuple_cat(std::tuple(found.size()), pointers(0), std::tuple(found.data())));
        for (std::size_t item = 0; item < found.size() && !is_batch; ++item)
            found[item] = std::apply(one, pointers(item));
        const auto all_agree = [&](auto&... result) {
            return std::apply([&](auto&... right) { return (agree(result, right, statuses, tolerance) && ...); },
                              wanted);
        };
        if (std::apply(all_agree, got) && found == statuses) continue;
        std::printf("%s is wrong %s%s%s\n", name, is_in_place ? "in place " : "",
                    is_batch ? "as a batch" : "item by item", found == statuses ? "" : ", in its statuses");
        passes = false;
    }
    return passes;
}
