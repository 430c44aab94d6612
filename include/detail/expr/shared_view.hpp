// A view that keeps its memory alive.
#pragma once

#include <memory>
#include <new>
#include <utility>

#include "../../ream/core/view.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail {

/// The parameters of a source whose memory has an owner outside ream.
struct kept_storage {
    storage memory;
    std::shared_ptr<const void> owner;

    static void destroy(void* parameters) { static_cast<kept_storage*>(parameters)->~kept_storage(); }
    static void copy(void* to, const void* from) { new (to) kept_storage(*static_cast<const kept_storage*>(from)); }
};

inline constexpr operation kept_source_operation{
    .name = "input", .kind = node_kind::source, .destroy = kept_storage::destroy, .copy = kept_storage::copy};

}  // namespace detail
}  // namespace REAM_TARGET

/// A view that keeps the owner of its memory alive, as does every expression that is built from it. `map_npy` and
/// `from_dlpack` return one.
template <class T, std::int64_t Rows = dynamic, std::int64_t Cols = dynamic, class Space = host_space>
class shared_view : public view<T, Rows, Cols, Space> {
public:
    /// A view of `elements`, whose memory must stay valid for as long as `owner` lives.
    REAM_PER_TARGET shared_view(const view<T, Rows, Cols, Space>& elements, std::shared_ptr<const void> owner)
        : view<T, Rows, Cols, Space>(elements), owner_(std::move(owner)) {}

    /// The view as an operand, for the use of ream's own functions.
    /// @return An expression that shares the owner.
    REAM_PER_TARGET auto as_expression() const {
        using element = std::remove_const_t<T>;
        const detail::result_type type{this->shape(), detail::element_of<element>};
        const detail::kept_storage kept{{.layout = this->layout()}, owner_};
        return detail::term<element, Space, false, Rows, Cols>(
            detail::node::make(detail::kept_source_operation, nullptr, {}, {&type, 1}, &kept, sizeof kept));
    }

private:
    std::shared_ptr<const void> owner_;
};

}  // namespace ream
