// The setting that chooses between the host's two engines.
#pragma once

#include "config.hpp"
#include "target.hpp"

namespace ream {

/// How the host runs batches of small matrices. See docs/compiled.md.
enum class host_engine {
    /// The default, which compiles a stage where that is expected to pay.
    automatic,
    /// Compiles nothing.
    tiles,
    /// Compiles every stage that can be compiled, and runs the others in tiles.
    compiled
};

/// Sets the engine for what the calling thread evaluates or plans, for as long as the object lives. A plan keeps the
/// engine that it was made with.
class use_engine {
public:
    /// Sets the engine, as in `ream::use_engine chosen(ream::host_engine::tiles);`.
    [[nodiscard]] REAM_PER_TARGET explicit use_engine(host_engine engine) noexcept : previous_(active()) {
        active() = engine;
    }
    use_engine(const use_engine&) = delete;
    use_engine& operator=(const use_engine&) = delete;
    /// Restores the engine that was in force before.
    REAM_PER_TARGET ~use_engine() { active() = previous_; }

    /// The calling thread's engine.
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
