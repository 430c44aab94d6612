// Turns an exception on some ranks into the same exception on all, so that no rank waits for one that has left.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <tuple>

#include "communicator.hpp"

namespace ream::inline REAM_TARGET::detail::mpi {

/// What a rank tells the others about its exception. If several ranks fail, the outcome that sorts first is thrown.
struct outcome {
    enum class kind : std::int64_t { shape, key, io, device, other, linalg, success };

    kind thrown = kind::success;
    /// For a failed matrix: the position of its operation among those that can fail, in the order that they were built;
    /// and the index and count of the `linalg_error`.
    std::int64_t operation = 0, index = 0, count = 0;
    /// 1 if the ranks hold different matrices of that operation, so that their counts add up.
    std::int64_t is_sharded = 0;

    friend bool operator==(const outcome& a, const outcome& b) noexcept = default;
    friend bool operator<(const outcome& a, const outcome& b) noexcept {
        return std::tie(a.thrown, a.operation, a.index) < std::tie(b.thrown, b.operation, b.index);
    }
};

/// One rank's outcome and its message.
struct report {
    outcome what;
    /// Writes the message, given how many matrices failed on all ranks.
    std::function<std::string(std::int64_t count)> message;
};

/// Describes the exception that is being handled.
[[nodiscard]] inline report report_of_exception() {
    const auto told = [](const outcome& what, std::string text) {
        return report{what, [text = std::move(text)](std::int64_t /*count*/) { return text; }};
    };
    try {
        throw;
    } catch (const linalg_error& e) {
        return told({outcome::kind::linalg, 0, -1, e.count()}, e.what());
    } catch (const shape_error& e) {
        return told({outcome::kind::shape}, e.what());
    } catch (const key_error& e) {
        return told({outcome::kind::key}, e.what());
    } catch (const io_error& e) {
        return told({outcome::kind::io}, e.what());
    } catch (const device_error& e) {
        return told({outcome::kind::device}, e.what());
    } catch (const std::exception& e) {
        return told({outcome::kind::other}, e.what());
    } catch (...) {
        return told({outcome::kind::other}, "an exception of unknown type");
    }
}

/// Collective: returns only if every rank succeeded.
inline void agree(const communicator& ranks, const report& mine) {
    const auto all = ranks.gather(mine.what);
    const auto first = std::min_element(all.begin(), all.end());
    if (first->thrown == outcome::kind::success) return;
    std::int64_t count = 0;
    for (const outcome& o : all) count += o.thrown == first->thrown && o.operation == first->operation ? o.count : 0;
    if (first->is_sharded == 0) count = first->count;
    // An operation may have only seemed to be the same on all ranks. Its index then counts within one rank, and is
    // dropped.
    const auto is_same = [&](const outcome& o) { return o == *first; };
    const bool is_global = first->is_sharded != 0 || std::all_of(all.begin(), all.end(), is_same);
    const auto teller = static_cast<int>(first - all.begin());
    const std::string text =
        text_of(ranks.text_from(teller, teller == ranks.rank() ? mine.message(count) : ""), " (on rank ", teller, ")");
    switch (first->thrown) {
        case outcome::kind::linalg: throw linalg_error(text, is_global ? first->index : -1, count);
        case outcome::kind::shape: throw shape_error(text);
        case outcome::kind::key: throw key_error(text);
        case outcome::kind::io: throw io_error(text);
        case outcome::kind::device: throw device_error(text);
        default: throw error(text);
    }
}

/// Collective. Runs `work`, and if that throws on any rank, throws on all of them.
inline void on_all_ranks(const communicator& ranks, const std::function<void()>& work) {
    report mine;
    try {
        work();
    } catch (...) {
        mine = report_of_exception();
    }
    agree(ranks, mine);
}

/// Collective. Throws on all ranks unless they have the same `form` (see `form_of`). Sums of different forms would
/// hang, or add up the wrong things.
inline void require_same(const communicator& ranks, const std::string& form) {
    const std::string first = ranks.text_from(0, form);
    on_all_ranks(ranks, [&] {
        if (form == first) return;
        const auto at = static_cast<std::size_t>(
            std::mismatch(form.begin(), form.end(), first.begin(), first.end()).first - form.begin());
        const std::size_t start = at == 0 ? 0 : form.rfind('\n', at - 1) + 1;
        const auto line = [&](const std::string& text) {
            return start == text.size() ? "nothing" : text.substr(start, text.find('\n', start) - start);
        };
        fail(ranks.function(), "the ranks differ: rank 0 has ", line(first), ", but another has ", line(form));
    });
}

}  // namespace ream::inline REAM_TARGET::detail::mpi
