// The last step of the x86 compiler: encodes the instructions, which by now have their registers, with Xbyak.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../../base/arena.hpp"
#include "frame.hpp"
#include "registers.hpp"
#include "xbyak.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// Writes a position-independent function `void(frame*, const void* constants)` of the System V convention. In it, rbx
/// points to the frame, rbp to the constants, and r15 to the first window of slots for evicted values.
class assembler : Xbyak::CodeGenerator {
public:
    /// The constants must start with a vector of zeros, followed by a vector with every bit set.
    [[gnu::noinline]] assembler(const item_program& p, const machine& target, const function_table& functions,
                                std::span<const placed_instruction> code, char* buffer)
        : CodeGenerator(most_bytes(p, code), buffer), p_(p), target_(target), functions_(functions) {
        for (const int r : kept_registers) push(Xbyak::Reg64(r));
        push(rax);
        mov(rbx, rdi);
        mov(rbp, rsi);
        point_at(Operand::R15, -window_bytes() / 2);
        for (int pack = 0; pack < target.packs; ++pack) move(doubts(pack), in_memory, {in_constants, 0});
        for (const placed_instruction& m : code) encode(m);
        vzeroupper();
        pop(rax);
        for (int k = 5; k >= 0; --k) pop(Xbyak::Reg64(kept_registers[k]));
        ret();
    }

    using CodeGenerator::getSize;

    [[nodiscard]] static std::size_t most_bytes(const item_program& p,
                                                std::span<const placed_instruction> code) noexcept {
        std::size_t bytes = 256;
        for (const placed_instruction& m : code) {
            const bool is_long = m.v.piece_bytes != 0 || m.v.what == mnemonic::function || m.v.is_barrier();
            bytes += (is_long ? 320 : 24) + (m.v.what == mnemonic::end_loop ? 40 * p.pointers.size() : 0);
        }
        return bytes;
    }

private:
    using Xmm = Xbyak::Xmm;
    using Operand = Xbyak::Operand;

    static constexpr int kept_registers[] = {Operand::RBX, Operand::RBP, Operand::R12,
                                             Operand::R13, Operand::R14, Operand::R15};
    /// These registers cache the program's pointers, and the addresses of further windows of slots.
    static constexpr int pointer_registers[] = {Operand::RCX, Operand::RDX, Operand::RSI, Operand::RDI,
                                                Operand::R8,  Operand::R9,  Operand::R10, Operand::R11,
                                                Operand::R12, Operand::R13, Operand::R14};
    static constexpr int cached_pointers = 11;

    /// The size of a window: the slots that AVX-512 reaches from their middle with a displacement of one byte. Short
    /// encodings matter, since long code is limited by how fast it is fetched.
    [[nodiscard]] int window_bytes() const noexcept { return 256 * target_.vector_bytes; }
    [[nodiscard]] bool is_single() const noexcept { return target_.real_bytes == 4; }
    /// The register that collects the doubts of a pack. A lane of it becomes infinite or NaN if its item is doubted.
    [[nodiscard]] int doubts(int pack) const noexcept { return (target_.has_mask_registers() ? 31 : 15) - pack; }

    [[nodiscard, gnu::noinline]] static Xbyak::Ymm vector(int r, int bytes) {
        return Xbyak::Ymm(r, bytes == 64 ? Operand::ZMM : bytes == 32 ? Operand::YMM : Operand::XMM, 8 * bytes);
    }
    [[nodiscard]] Xbyak::Ymm vector(int r) const { return vector(r, target_.vector_bytes); }
    [[nodiscard]] static Xbyak::Opmask mask(int r) { return Xbyak::Opmask(r - first_mask_register); }

    [[nodiscard, gnu::noinline]] static Xbyak::Address at(int base, std::int64_t offset, bool broadcast = false) {
        return Xbyak::Address(0, broadcast, Xbyak::Reg64(base) + static_cast<std::size_t>(offset));
    }
    [[nodiscard]] static Xbyak::Address in_header(std::size_t offset) {
        return at(Operand::RBX, static_cast<std::int64_t>(offset));
    }
    [[nodiscard]] static Xbyak::Address pointer_slot(int k) {
        return in_header(sizeof(frame) + 8 * static_cast<std::size_t>(k));
    }

    /// The memory operand for an address. This may first emit an instruction that loads the base into a register.
    [[nodiscard, gnu::noinline]] Xbyak::Address resolve(const address& a, std::int64_t further = 0) {
        if (a.base == in_constants) return at(Operand::RBP, a.offset);
        const int window = a.base == in_frame ? a.offset / window_bytes() : 0;
        const int middle = window * window_bytes() + window_bytes() / 2;
        const std::int64_t offset = a.base == in_frame ? middle - target_.vector_bytes - a.offset : a.offset + further;
        if (a.base == in_frame && window == 0) return at(Operand::R15, offset);
        const int key = a.base == in_frame ? -window : a.base + 1;
        int k = 0;
        while (k < cached_pointers && cached_[k] != key) ++k;
        if (k == cached_pointers) {
            k = std::exchange(next_cached_, (next_cached_ + 1) % cached_pointers);
            cached_[k] = key;
            window == 0 ? load_word(pointer_registers[k], pointer_slot(a.base))
                        : point_at(pointer_registers[k], -middle);
        }
        return at(pointer_registers[k], offset, a.broadcast);
    }
    [[gnu::noinline]] void point_at(int r, std::int64_t in_frame_at) {
        lea(Xbyak::Reg64(r), at(Operand::RBX, in_frame_at));
    }
    void forget_pointers() noexcept { std::fill_n(cached_, cached_pointers, 0); }

    [[gnu::noinline]] void load_word(int r, const Xbyak::Address& from) { mov(Xbyak::Reg64(r), from); }
    [[gnu::noinline]] void set_word(int r, std::int64_t x) { mov(Xbyak::Reg64(r), static_cast<std::uint64_t>(x)); }
    [[gnu::noinline]] void load_vector(const Xmm& to, const Operand& from) { vmovups(to, from); }
    [[gnu::noinline]] void store_vector(const Xbyak::Address& to, const Xmm& from) { vmovups(to, from); }

    [[gnu::noinline]] void move(int to, int from, address home) {
        if (from != in_memory) return load_vector(vector(to), vector(from));
        if (to >= first_mask_register) return kmovw(mask(to), resolve(home));
        if (!std::exchange(home.broadcast, false)) return load_vector(vector(to), resolve(home));
        const Xbyak::Address number = resolve(home);
        is_single() ? vbroadcastss(vector(to), number) : vbroadcastsd(vector(to), number);
    }

    [[gnu::noinline]] void encode(const placed_instruction& m) {
        const vector_instruction& v = m.v;
        if (m.how == form::move) return move(m.d, m.b, v.at);
        switch (v.what) {
            case mnemonic::mask_and: return kandw(mask(m.d), mask(m.a), mask(m.b));
            case mnemonic::mask_or: return korw(mask(m.d), mask(m.a), mask(m.b));
            case mnemonic::mask_xor: return kxorw(mask(m.d), mask(m.a), mask(m.b));
            case mnemonic::mask_and_not: return kandnw(mask(m.d), mask(m.a), mask(m.b));
            case mnemonic::mask_not: return knotw(mask(m.d), mask(m.a));
            case mnemonic::load_pieces:
            case mnemonic::store_pieces: return move_pieces(m);
            case mnemonic::store:
                return m.a >= first_mask_register ? kmovw(resolve(v.at), mask(m.a))
                                                  : store_vector(resolve(v.at), vector(m.a));
            case mnemonic::prefetch: return prefetcht0(resolve(v.at));
            case mnemonic::ask: return encode_ask(m.a);
            case mnemonic::doubt: return encode_doubt(m);
            case mnemonic::probe: return encode_probe(m);
            case mnemonic::function:
            case mnemonic::call: return encode_call(v);
            case mnemonic::begin_loop: return begin_loop(v.immediate);
            case mnemonic::end_loop: return end_loop(v.immediate);
            default: return m.b == in_memory ? arithmetic(m, resolve(v.at)) : arithmetic(m, vector(m.b));
        }
    }

#define REAM_FOR_TYPE(name, ...) is_single() ? name##ps(__VA_ARGS__) : name##pd(__VA_ARGS__)
#define REAM_FOR_FORM(name)                                          \
    m.how == form::onto_addend   ? REAM_FOR_TYPE(name##231, d, a, b) \
    : m.how == form::onto_factor ? REAM_FOR_TYPE(name##213, d, a, b) \
                                 : REAM_FOR_TYPE(name##132, d, a, b)

    [[gnu::noinline]] void arithmetic(const placed_instruction& m, const Operand& b) {
        const Xbyak::Ymm d = vector(m.d % first_mask_register), a = vector(m.a);
        const auto immediate = static_cast<std::uint8_t>(m.v.immediate);
        switch (m.v.what) {
            case mnemonic::add: return REAM_FOR_TYPE(vadd, d, a, b);
            case mnemonic::multiply: return REAM_FOR_TYPE(vmul, d, a, b);
            case mnemonic::bit_and: return REAM_FOR_TYPE(vand, d, a, b);
            case mnemonic::bit_or: return REAM_FOR_TYPE(vor, d, a, b);
            case mnemonic::bit_xor: return REAM_FOR_TYPE(vxor, d, a, b);
            case mnemonic::subtract: return REAM_FOR_TYPE(vsub, d, a, b);
            case mnemonic::divide: return REAM_FOR_TYPE(vdiv, d, a, b);
            case mnemonic::maximum: return REAM_FOR_TYPE(vmax, d, a, b);
            case mnemonic::minimum: return REAM_FOR_TYPE(vmin, d, a, b);
            case mnemonic::and_not: return REAM_FOR_TYPE(vandn, d, a, b);
            case mnemonic::unpack_low: return REAM_FOR_TYPE(vunpckl, d, a, b);
            case mnemonic::unpack_high: return REAM_FOR_TYPE(vunpckh, d, a, b);
            case mnemonic::permute: return vpermps(d, a, b);
            case mnemonic::sqrt: return REAM_FOR_TYPE(vsqrt, d, b);
            case mnemonic::compare:
                if (!target_.has_mask_registers()) return REAM_FOR_TYPE(vcmp, d, a, b, immediate);
                return REAM_FOR_TYPE(vcmp, mask(m.d), a, b, immediate);
            case mnemonic::shuffle_blocks:
                return is_single() ? vshuff32x4(d, a, b, immediate) : vshuff64x2(d, a, b, immediate);
            case mnemonic::blend_fixed: return vblendps(d, a, b, immediate);
            case mnemonic::blend:
                if (!target_.has_mask_registers()) return REAM_FOR_TYPE(vblendv, d, a, b, vector(m.c));
                return REAM_FOR_TYPE(vblendm, d | mask(m.c), a, b);
            case mnemonic::permute_two:
                return m.how == form::onto_table ? REAM_FOR_TYPE(vpermt2, d, a, b) : REAM_FOR_TYPE(vpermi2, d, a, b);
            default:
                if (immediate == 0) return REAM_FOR_FORM(vfmadd);
                if (immediate == 1) return REAM_FOR_FORM(vfmsub);
                return immediate == 2 ? REAM_FOR_FORM(vfnmadd) : REAM_FOR_FORM(vfnmsub);
        }
    }

#undef REAM_FOR_FORM
#undef REAM_FOR_TYPE

    /// Sets every bit in the doubted lanes, which makes them NaN.
    [[gnu::noinline]] void encode_doubt(const placed_instruction& m) {
        const int sum = doubts(m.v.pack);
        if (!target_.has_mask_registers()) return encode({{.what = mnemonic::bit_or}, form::plain, sum, sum, m.a});
        encode({{.what = mnemonic::blend, .at = {in_constants, target_.vector_bytes}},
                form::plain,
                sum,
                sum,
                in_memory,
                m.a});
    }

    /// Adds a b to the doubts, or a times zero if there is no b. The sum is not finite if a or b is not.
    [[gnu::noinline]] void encode_probe(placed_instruction m) {
        if (m.v.b == 0) m = {{.pack = m.v.pack, .at = {in_constants, 0}}, form::plain, 0, m.a, in_memory};
        m.v.what = mnemonic::multiply_add;
        m.how = form::onto_addend;
        m.d = doubts(m.v.pack);
        encode(m);
    }

    [[gnu::noinline]] void encode_ask(int r) {
        target_.has_mask_registers() ? kmovw(eax, mask(r)) : vmovmskps(eax, vector(r));
        // Ignore the lanes that hold no item, since they might never stop asking.
        const int bits_per_lane = target_.has_mask_registers() ? 1 : target_.real_bytes / 4;
        if (target_.filled_lanes < target_.lanes()) and_(eax, (1U << (target_.filled_lanes * bits_per_lane)) - 1);
        // Adding the masks works as an or: they have so few bits that the sum cannot wrap round to zero.
        add(in_header(offsetof(frame, asks)), rax);
        is_asked_ = true;
    }

    /// Encodes `load_pieces` and `store_pieces`. Pieces of a single number pass through `frame::staged`.
    [[gnu::noinline]] void move_pieces(const placed_instruction& m) {
        const bool loads = m.v.what == mnemonic::load_pieces;
        const int bytes = m.v.piece_bytes, r = loads ? m.d : m.a;
        const Xbyak::Ymm whole = vector(r), piece = vector(r, std::max(bytes, 16));
        if (bytes < 16 && !loads && target_.filled_lanes > 1) store_vector(in_header(offsetof(frame, staged)), whole);
        for (int k = 0; k < target_.vector_bytes / bytes; ++k) {
            const int item = m.v.item + k * bytes / target_.real_bytes, last = target_.filled_lanes - 1;
            if (!loads && item > last) break;
            const Xbyak::Address far =
                resolve(m.v.at, std::min(item, last) * p_.pointers.data()[m.v.at.base].item_stride);
            const auto position = static_cast<std::uint8_t>(k);
            if (bytes < 16 && !loads && k == 0) {
                is_single() ? vmovss(far, piece) : vmovsd(far, piece);
            } else if (bytes < 16) {
                const Xbyak::Address near = in_header(offsetof(frame, staged) + static_cast<std::size_t>(k * bytes));
                copy_number(loads ? near : far, loads ? far : near);
            } else if (k == 0) {
                loads ? load_vector(piece, far) : store_vector(far, piece);
            } else if (!target_.has_mask_registers()) {
                loads ? vinsertf128(whole, whole, far, position) : vextractf128(far, whole, position);
            } else if (bytes == 16) {
                loads ? vinsertf32x4(whole, whole, far, position) : vextractf32x4(far, whole, position);
            } else {
                const Xbyak::Zmm widest(r);
                loads ? vinsertf64x4(widest, widest, far, position) : vextractf64x4(far, widest, position);
            }
        }
        if (bytes < 16 && loads) load_vector(whole, in_header(offsetof(frame, staged)));
    }

    [[gnu::noinline]] void copy_number(const Xbyak::Address& to, const Xbyak::Address& from) {
        const Xbyak::Reg32e number(Operand::RAX, 8 * target_.real_bytes);
        mov(number, from);
        mov(to, number);
    }

    [[gnu::noinline]] void move_doubts(std::size_t offset, bool loads) {
        for (int pack = 0; pack < target_.packs; ++pack) {
            const Xbyak::Address kept = in_header(offset + 64 * static_cast<std::size_t>(pack));
            loads ? load_vector(vector(doubts(pack)), kept) : store_vector(kept, vector(doubts(pack)));
        }
    }

    [[gnu::noinline]] void encode_call(const vector_instruction& v) {
        move_doubts(offsetof(frame, saved_doubts), false);
        if (v.what == mnemonic::function) {
            set_word(Operand::RAX, reinterpret_cast<std::int64_t>(functions_.addresses[v.immediate]));
        } else {
            vzeroupper();
            load_word(Operand::RDI, in_header(offsetof(frame, context)));
            set_word(Operand::RSI, v.immediate);
            load_word(Operand::RAX, in_header(offsetof(frame, call)));
        }
        call(rax);
        move_doubts(offsetof(frame, saved_doubts), true);
        forget_pointers();
    }

    [[nodiscard]] Xbyak::Address trips_left() const {
        return in_header(offsetof(frame, trips) + 8 * static_cast<std::size_t>(depth_));
    }

    [[gnu::noinline]] void add_to(const Xbyak::Address& word, std::int64_t x) {
        if (x == 0) return;
        set_word(Operand::RAX, x);
        add(word, rax);
    }

    void clear_asks() {
        set_word(Operand::RAX, 0);
        mov(in_header(offsetof(frame, asks)), rax);
    }

    /// The doubts from before the loop over the items hold for all items, so every pack starts with those.
    [[gnu::noinline]] void begin_loop(int loop) {
        if (loop == 0) {
            move_doubts(offsetof(frame, first_doubts), false);
        } else {
            set_word(Operand::RAX, p_.trips.data()[loop]);
            mov(trips_left(), rax);
        }
        starts_[depth_++] = getCurr();
        forget_pointers();
        clear_asks();
        if (loop == 0) move_doubts(offsetof(frame, first_doubts), true);
    }

    [[gnu::noinline]] void end_loop(int loop) {
        for (int pack = 0; pack < target_.packs && loop == 0; ++pack)
            store_vector(resolve({doubts_pointer, pack * target_.vector_bytes}), vector(doubts(pack)));
        --depth_;
        advance_pointers(loop, 1);
        add_to(trips_left(), -1);
        const bool is_asked = std::exchange(is_asked_, false);
        if (is_asked) {
            // The loop goes on only if it has trips left and some lane has asked, so test the product of the two.
            load_word(Operand::RAX, trips_left());
            imul(rax, in_header(offsetof(frame, asks)));
            test(rax, rax);
        }
        jnz(starts_[depth_]);
        // Clear this loop's asks, since a loop around it may ask too.
        if (is_asked) clear_asks();
        if (loop != 0) advance_pointers(loop, -p_.trips.data()[loop]);
        forget_pointers();
    }

    [[gnu::noinline]] void advance_pointers(int loop, std::int64_t trips) {
        for (int k = 0; k < std::ssize(p_.pointers); ++k) {
            const pointer& moved = p_.pointers.data()[k];
            std::int64_t stride = loop == 0 ? moved.item_stride * target_.width() : 0;
            for (const advance& a : moved.advances) stride += a.loop == loop ? a.stride : 0;
            add_to(pointer_slot(k), trips * stride * (moved.in_cells != 0 ? target_.cell_bytes() : 1));
        }
    }

    const item_program& p_;
    const machine& target_;
    const function_table& functions_;
    /// What each of the `pointer_registers` holds: k + 1 for pointer k, -w for window w of the slots, or 0 for nothing.
    int cached_[cached_pointers] = {};
    int next_cached_ = 0, depth_ = 0;
    bool is_asked_ = false;
    const std::uint8_t* starts_[deepest_nest + 1] = {};
};

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD
