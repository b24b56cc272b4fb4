// Operations on one thread's bits and bytes. A host compiler takes them too.
#pragma once

#include <bit>

#include "kernels/types.h"

namespace jp2cuda::kernels {

#ifndef __CUDACC__
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct [[gnu::may_alias]] alignas(8) uint2 {
  u32 x, y;
};

inline u32 __funnelshift_l(u32 low, u32 high, u32 shift) {
  return u32((u64(high) << 32 | low) << (shift % 32) >> 32);
}

inline u32 __funnelshift_lc(u32 low, u32 high, u32 shift) {
  return u32((u64(high) << 32 | low) << lesser(shift, 32U) >> 32);
}

inline u32 __funnelshift_r(u32 low, u32 high, u32 shift) {
  return u32((u64(high) << 32 | low) >> (shift % 32));
}

inline u32 __funnelshift_rc(u32 low, u32 high, u32 shift) {
  return u32((u64(high) << 32 | low) >> lesser(shift, 32U));
}

inline u32 __byte_perm(u32 low, u32 high, u32 selector) {
  const auto byte = [&](u32 i) {
    return u32(u8((u64(high) << 32 | low) >> (8 * (selector >> (4 * i) & 7))));
  };
  return byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
}

inline u32 __umulhi(u32 a, u32 b) { return u32(u64(a) * b >> 32); }

inline void atomicOr(u32* address, u32 bits) { *address |= bits; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

// Each is one instruction, which nvcc does not reliably find in __clz. Only the first takes 0, and gives -1.
#ifdef __CUDA_ARCH__
JP2_DEVICE int highest_bit(u32 mask) {
  int bit;
  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(mask));
  return bit;
}

JP2_DEVICE int leading_zeros(u32 value) {
  int count;
  asm("bfind.shiftamt.u32 %0, %1;" : "=r"(count) : "r"(value));
  return count;
}

JP2_DEVICE u32 count_ones(u32 mask) { return __popc(mask); }
#else
JP2_DEVICE u32 count_ones(u32 mask) { return std::popcount(mask); }
JP2_DEVICE int leading_zeros(u32 value) { return std::countl_zero(value); }
JP2_DEVICE int highest_bit(u32 mask) { return 31 - leading_zeros(mask); }
#endif

// One of a word's bytes times its weight. `weights` has that in the same byte, and 0 in the others. As a dot
// product it does not take the integer pipe.
JP2_DEVICE u32 weighted_byte(u32 word, u32 weights, u32 plus = 0) {
#ifdef __CUDA_ARCH__
  return __dp4a(word, weights, plus);
#else
  const int shift = highest_bit(weights) / 8 * 8;
  return u8(word >> shift) * (weights >> shift) + plus;
#endif
}

// The entry of a table whose index is one of a word's bytes. The weight is 4.
JP2_DEVICE const u32& entry_by_byte(const u32* table, u32 word, u32 weights) {
  return *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(table) + weighted_byte(word, weights));
}

// The same value, but the compiler forgets how it came about, and so uses it as the whole word that it is.
JP2_DEVICE u32 opaque(u32 value) {
  asm("" : "+r"(value));
  return value;
}

// A constant times 2^shift. Unlike <<, it needs no register for the constant, and takes any shift.
template <u32 kValue>
JP2_DEVICE u32 shifted(int shift) {
  return __funnelshift_l(0, kValue, shift);
}

JP2_DEVICE u32 low_bits(u32 value, u32 count) { return value & ~(~0U << count); }

// Those of `ones` where the mask has a one, and elsewhere those of `zeros`. nvcc would make two instructions.
JP2_DEVICE u32 select_bits(u32 mask, u32 ones, u32 zeros) {
#ifdef __CUDA_ARCH__
  asm("lop3.b32 %0, %1, %0, %2, 0xCA;" : "+r"(ones) : "r"(mask), "r"(zeros));
  return ones;
#else
  return (ones & mask) | (zeros & ~mask);
#endif
}

JP2_DEVICE u32 byte_of(u32 word, u32 index) { return __byte_perm(word, 0, 0x4440 + index); }
JP2_DEVICE u32 swap_bytes(u32 word) { return __byte_perm(word, 0, 0x0123); }

// Bit 7 of every byte whose low seven bits are all ones.
JP2_DEVICE u32 bytes_ending_7f(u32 word) { return ((word & 0x7F7F7F7F) + 0x01010101) & 0x80808080; }

// Bit 7 of every byte that is 0xFF.
JP2_DEVICE u32 bytes_equal_ff(u32 word) { return bytes_ending_7f(word) & word; }

// Bit 7 of every byte that is above 0x8F.
JP2_DEVICE u32 bytes_above_8f(u32 word) { return ((word & 0x70707070) + 0x70707070) & word & 0x80808080; }

// The word with those of a mask taken out, and the gaps closed.
JP2_DEVICE u32 without_bits(u32 word, u32 mask) {
  while (mask) {
    const int bit = highest_bit(mask);
    mask ^= 1U << bit;
    word = low_bits(word, bit) | ((word >> bit >> 1) << bit);
  }
  return word;
}

JP2_DEVICE u32 bytes_into_word(const u8* byte) { return u32(reinterpret_cast<std::uintptr_t>(byte) % 4); }

}  // namespace jp2cuda::kernels
