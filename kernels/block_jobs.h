// What the block decoders are told to do. Offsets count 32-bit words unless they say otherwise.
#pragma once

#include "kernels/types.h"

namespace jp2cuda::kernels {

// The code-block style byte of COD and COC (T.800 Table A.19).
namespace style {
constexpr u8 kBypass = 0x01;
constexpr u8 kResetContexts = 0x02;
constexpr u8 kTerminateAll = 0x04;
constexpr u8 kVerticallyCausal = 0x08;
constexpr u8 kPredictableTermination = 0x10;
constexpr u8 kSegmentationSymbols = 0x20;
constexpr u8 kHt = 0x40;
constexpr u8 kMixed = 0x80;
// The bits that give a classic block several codeword segments.
constexpr u8 kSegmented = kBypass | kTerminateAll;
// The bits that change how a classic block is decoded.
constexpr u8 kClassicOptions =
    kBypass | kResetContexts | kTerminateAll | kVerticallyCausal | kSegmentationSymbols;
// Only in a ClassicJob: its last segmentation symbol lies in a segment that rate control has cut. The encoder
// only estimated the bytes that its passes need, and OpenJPEG's estimate can be a byte short. So a wrong
// symbol at the end of those bytes proves nothing.
constexpr u8 kUnterminated = 0x80;
}  // namespace style

// Passes are numbered from 0, the first cleanup. From this one on, bypass codes two passes in three raw.
constexpr u32 kFirstRawPass = 10;

JP2_SHARED_CODE constexpr bool is_raw_pass(u8 block_style, u32 pass) {
  return (block_style & style::kBypass) && pass >= kFirstRawPass && pass % 3 != 0;
}

// Whether a classic pass is the first of a codeword segment (T.800 D.4 and D.6).
JP2_SHARED_CODE constexpr bool opens_segment(u8 block_style, u32 pass) {
  return pass == 0 || (block_style & style::kTerminateAll) ||
         is_raw_pass(block_style, pass) != is_raw_pass(block_style, pass - 1);
}

// Magnitude, sign and the half step of mid-point reconstruction fill a word at this many bit-planes.
constexpr u32 kMaxBitPlanes = 30;

// A narrow coefficient takes 16 bits, and is the reversible path's value or the other's multiple of half a
// step. So many bit-planes fit beside its sign.
constexpr i32 kNarrowBits = 15;

// A rectangle of the batch's coefficient array. Its offset and pitch count its own kind of coefficient.
struct BlockArea {
  u32 offset;
  u16 width;
  u16 height;
  u32 pitch : 31;
  u32 is_narrow : 1 = 0;
};

// Bytes of the batch's input, as the codestream has them: at any address, and with nothing to end them.
struct CodewordSegment {
  u32 offset;  // in bytes
  u32 length;
};

// Whom to tell if a block is not valid.
struct BlockOwner {
  u16 picture;  // in the batch
  u16 tile;
};

struct ClassicJob {
  BlockArea area;
  float half_step;  // half the quantiser's step, or 0 for the reversible path
  CodewordSegment segment;
  u32 later_segments;  // with style::kSegmented, where its others start in the launch's table
  BlockOwner owner;
  u8 passes;
  u8 low_plane;  // the bit-plane of the last pass
  u8 roi_shift;
  u8 style;
  u8 orientation;  // 0 LL, 1 HL, 2 LH, 3 HH

  JP2_SHARED_CODE u32 planes() const { return (passes + 4U) / 3; }
};

// The classic blocks that one warp decodes, a lane each. Its scratch memory interleaves the lanes, so
// that lanes at the same place in their blocks touch neighbouring addresses. It holds the state of every
// 4x4 patch, within an empty border, and then 16 bits for each patch in each bit-plane.
struct ClassicWarp {
  u32 first;    // in the launch's order
  u32 scratch;  // in units of 16 bytes
  u16 across;   // the most patches across, stripes and bit-planes among its blocks
  u16 stripes;
  u8 planes;
  u8 lanes;

  JP2_SHARED_CODE u32 state_patches() const { return (stripes + 2U) * (across + 1U); }
  JP2_SHARED_CODE u32 scratch_units() const {
    return state_patches() * lanes + ceil_div(u32(across) * stripes * planes * lanes, 8);
  }
};

// An HT block's data is its cleanup segment followed at once by its refinement segment. Its scratch
// memory holds two bytes for each quad and then, if it has refinement passes, one more.
struct HtJob {
  BlockArea area;
  float half_step;
  u32 data;     // in bytes
  u32 scratch;  // in units of 16 bytes
  BlockOwner owner;
  u16 cleanup_bytes;
  u16 refinement_bytes;
  u8 passes;
  u8 cleanup_plane;
  u8 exponent_limit;  // no valid quad's bound U exceeds it
  u8 roi_shift;
  bool vertically_causal;

  JP2_SHARED_CODE u32 quad_pitch() const { return round_up(ceil_div<u32>(area.width, 2), 8); }
  JP2_SHARED_CODE u32 quad_rows() const { return ceil_div<u32>(area.height, 2); }
  JP2_SHARED_CODE u32 quad_units() const { return quad_pitch() * quad_rows() / 8; }
  JP2_SHARED_CODE u32 scratch_units() const {
    return quad_units() + (passes > 1 ? ceil_div(quad_units(), 2) : 0);
  }
};

// The readers take up to 16 aligned bytes at once, and fetch ahead. So this many readable bytes follow the
// input.
constexpr u32 kInputSlack = 16;

struct BlockMemory {
  const u8* input;
  u32* coefficients;
  void* scratch;
  u32* damage;  // in host memory, a word for each picture: 0, or 1 + a tile with a block that is not valid

  JP2_SHARED_CODE void report_damage(BlockOwner owner) const { damage[owner.picture] = owner.tile + 1; }
};

// Moves a contribution of one layer to where it adjoins the rest of its codeword segment. All three count
// bytes of the input.
struct JoinJob {
  u32 from;
  u32 to;
  u32 length;
};

struct JoinLaunch {
  const JoinJob* jobs;
  u32 count;
  u8* input;
};

// The areas that no block writes. Spare warps at the end of a block decoder's grid zero them, one each.
struct Clears {
  const BlockArea* areas;
  u32 count;
};

// The passes take long, and leave their bit-planes in the scratch memory. Only the second step needs the
// coefficient array, which is several times as large.
struct ClassicLaunch {
  enum class Step : u8 { passes, coefficients };
  Step step;
  const ClassicJob* jobs;
  const u32* order;  // of the jobs, in which each warp's are consecutive
  const CodewordSegment* segments;
  const ClassicWarp* warps;
  u32 warp_count;
  bool styled;  // some block has one of style::kClassicOptions
  BlockMemory memory;
  Clears clears;           // with Step::coefficients
  bool has_solos = false;  // in a warp that has only one block, the other lanes help
};

struct HtLaunch {
  enum class Step : u8 { quads, refinement, samples };
  Step step;
  const HtJob* jobs;
  u32 count;
  u32 lanes;  // in the steps where a thread takes a block, how many of each warp's threads do
  BlockMemory memory;
  Clears clears;  // with Step::samples
};

}  // namespace jp2cuda::kernels
