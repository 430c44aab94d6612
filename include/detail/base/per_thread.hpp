// Objects that a thread makes on first use, and may still use from the destructor of a static or a thread_local.
#pragma once

#include <utility>

#include "config.hpp"
#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Deletes `object` when the thread ends. A later destructor may make the object again, but a thread_local is
/// constructed only once. So each new `Life` of the object needs another instantiation, with its own deleter.
template <class T, int Life = 0>
void delete_at_thread_exit(T*& object) {
    struct deleter {
        T*& target;
        ~deleter() { delete std::exchange(target, nullptr); }
    };
    constexpr int most_lives = 4;  // as PTHREAD_DESTRUCTOR_ITERATIONS; a later one is leaked
    thread_local bool is_taken = false;
    if (!std::exchange(is_taken, true)) {
        thread_local const deleter at_exit{object};
    } else if constexpr (Life + 1 < most_lives) {
        delete_at_thread_exit<T, Life + 1>(object);
    }
}

/// The object that `object` points to, which is made first if the pointer is null. Only one thread_local pointer may be
/// passed here for each type T.
template <class T>
[[nodiscard]] T& per_thread(T*& object) {
    if (object == nullptr) {
        object = new T;
        delete_at_thread_exit(object);
    }
    return *object;
}

}  // namespace ream::inline REAM_TARGET::detail
