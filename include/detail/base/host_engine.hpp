// The setting that chooses between the host's two engines.
#pragma once

#include "config.hpp"
#include "target.hpp"

namespace ream {

/// How the host runs batches of small matrices. Where a stage cannot be `compiled`, it runs in tiles all the same.
enum class host_engine { automatic, tiles, compiled };

/// Sets the engine for what the calling thread evaluates or plans, for as long as it lives. A plan keeps its engine.
class use_engine {
public:
    [[nodiscard]] REAM_PER_TARGET explicit use_engine(host_engine engine) noexcept : previous_(active()) {
        active() = engine;
    }
    use_engine(const use_engine&) = delete;
    use_engine& operator=(const use_engine&) = delete;
    REAM_PER_TARGET ~use_engine() { active() = previous_; }

    [[nodiscard]] REAM_PER_TARGET static host_engine current() noexcept { return active(); }

private:
    REAM_SHARED_STATE static host_engine& active() noexcept {
        thread_local host_engine engine = host_engine::automatic;
        return engine;
    }

    host_engine previous_;
};

inline namespace REAM_TARGET {
namespace detail::host {

#ifdef REAM_WITH_COMPILER
inline constexpr bool has_compiler = true;
#else
inline constexpr bool has_compiler = false;
#endif

}  // namespace detail::host
}  // namespace REAM_TARGET
}  // namespace ream
