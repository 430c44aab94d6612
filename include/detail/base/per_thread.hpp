// Objects that a thread makes on first use, and may still use from the destructor of a static or a thread_local.
#pragma once

#include <utility>

#include "config.hpp"
#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A thread_local is constructed only once, so each new life of the object takes another one to end it.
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

/// What `object` points to, made if it is null. It must be the only thread_local pointer to a T that is passed here.
template <class T>
[[nodiscard]] T& per_thread(T*& object) {
    if (object == nullptr) {
        object = new T;
        delete_at_thread_exit(object);
    }
    return *object;
}

}  // namespace ream::inline REAM_TARGET::detail
