#include "tests/kernels/plain_classic.h"

#include "kernels/classic/mq_states.h"

namespace jp2cuda::testing {
namespace {

using namespace kernels::style;

constexpr u32 kRun = 17;
constexpr u32 kUniform = 18;

// T.800 C.3, and D.6 for the raw bits.
class PlainMq {
 public:
  // Table D.7.
  void reset_contexts() {
    contexts_ = {};
    contexts_[0].state = 4;
    contexts_[kRun].state = 3;
    contexts_[kUniform].state = 46;
  }

  // INITDEC.
  void open(const Data& segment, bool is_raw) {
    bytes_ = &segment;
    raw = is_raw;
    at_ = 0;
    c_ = count_ = 0;
    if (raw) return;
    c_ = byte(0) << 16;
    byte_in();
    c_ <<= 7;
    count_ -= 7;
    a_ = 0x8000;
  }

  u32 decode(u32 label) { return raw ? raw_bit() : decision(contexts_[label]); }

  // Up to the end of the segment, or to a marker. It is negative once the decoder has gone past the end.
  i64 bytes_left() const {
    std::size_t end = std::min(at_, bytes_->size());
    while (end < bytes_->size() && !(byte(end) == 0xFF && byte(end + 1) > 0x8F)) ++end;
    return i64(end) - i64(at_) - 1;
  }

  bool raw = false;

 private:
  struct Context {
    u32 state = 0;
    u32 mps = 0;
  };

  u32 byte(std::size_t index) const { return index < bytes_->size() ? (*bytes_)[index] : 0xFF; }

  // DECODE, with both exchanges and RENORMD.
  u32 decision(Context& context) {
    const kernels::MqState& state = kernels::kMqStates[context.state];
    a_ -= state.qe;
    bool lps = a_ < state.qe;
    if (c_ >> 16 < state.qe) {
      lps = !lps;
      a_ = state.qe;
    } else {
      c_ -= state.qe << 16;
      if (a_ & 0x8000) return context.mps;
    }
    const u32 decided = context.mps ^ lps;
    if (lps) context.mps ^= state.switches;
    context.state = lps ? state.after_lps : state.after_mps;
    for (; !(a_ & 0x8000); a_ <<= 1, c_ <<= 1, --count_) {
      if (count_ == 0) byte_in();
    }
    return decided;
  }

  // BYTEIN.
  void byte_in() {
    const bool stuffed = byte(at_) == 0xFF;
    const bool at_marker = stuffed && byte(at_ + 1) > 0x8F;
    c_ += at_marker ? 0xFF00 : byte(++at_) << (stuffed ? 9 : 8);
    count_ = stuffed && !at_marker ? 7 : 8;
  }

  u32 raw_bit() {
    if (count_ == 0) {
      const bool at_marker = c_ == 0xFF && byte(at_) > 0x8F;
      count_ = c_ == 0xFF && !at_marker ? 7 : 8;
      if (!at_marker) c_ = byte(at_++);
    }
    return (c_ >> --count_) & 1;
  }

  const Data* bytes_ = nullptr;
  std::size_t at_ = 0;
  u32 a_ = 0;
  u32 c_ = 0;
  u32 count_ = 0;
  std::array<Context, 19> contexts_;
};

class PlainPasses {
 public:
  PlainPasses(const kernels::ClassicJob& job, PlainMq& mq)
      : block(job.area.width, job.area.height),
        mq_(mq),
        orientation_(job.orientation),
        causal_(job.style & kVerticallyCausal),
        coded_in_(block.samples.size(), ~0U) {}

  // D.3.1.
  void propagate_significance(u32 plane) {
    scan([&](i32 x, i32 y) {
      if (block.at(x, y).magnitude == 0 && block.has_significant_neighbour(x, y, causal_)) {
        code_significance(x, y, plane);
      }
    });
  }

  // D.3.3 and Table D.4.
  void refine_magnitudes(u32 plane) {
    scan([&](i32 x, i32 y) {
      CodedSample& sample = block.at(x, y);
      if (sample.magnitude >> plane < 2) return;
      const u32 label =
          sample.magnitude >> plane >= 4 ? 16 : 14 + block.has_significant_neighbour(x, y, causal_);
      sample.magnitude |= mq_.decode(label) << plane;
      sample.lowest_plane = plane;
    });
  }

  // D.3.4.
  void clean_up(u32 plane) {
    scan([&](i32 x, i32 y) {
      if (y % 4 == 0 && starts_run(x, y, plane)) decode_run(x, y, plane);
      if (is_open(x, y, plane)) code_significance(x, y, plane);
    });
  }

  u32 uniform_bits(u32 count) {
    u32 value = 0;
    while (count-- > 0) value = 2 * value + mq_.decode(kUniform);
    return value;
  }

  CodedBlock block;

 private:
  // D.1.
  template <class Visit>
  void scan(Visit visit) {
    for (i32 top = 0; top < block.height; top += 4) {
      for (i32 x = 0; x < block.width; ++x) {
        for (i32 y = top; y < std::min(top + 4, block.height); ++y) visit(x, y);
      }
    }
  }

  u32& coded_in(i32 x, i32 y) { return coded_in_[y * block.width + x]; }
  bool is_open(i32 x, i32 y, u32 plane) { return block.at(x, y).magnitude == 0 && coded_in(x, y) != plane; }

  bool starts_run(i32 x, i32 top, u32 plane) {
    for (i32 y = top; y < top + 4; ++y) {
      if (y >= block.height || !is_open(x, y, plane) || block.has_significant_neighbour(x, y, causal_)) {
        return false;
      }
    }
    return true;
  }

  void decode_run(i32 x, i32 top, u32 plane) {
    const auto zeros = i32(mq_.decode(kRun) ? uniform_bits(2) : 4);
    for (i32 y = top; y < top + zeros; ++y) coded_in(x, y) = plane;
    if (zeros < 4) make_significant(x, top + zeros, plane);
  }

  void code_significance(i32 x, i32 y, u32 plane) {
    coded_in(x, y) = plane;
    if (mq_.decode(significance_label(x, y))) make_significant(x, y, plane);
  }

  // Table D.1.
  u32 significance_label(i32 x, i32 y) {
    const auto count = [&](i32 dx, i32 dy) {
      return u32(std::abs(block.sign_seen(x + dx, y + dy, y, causal_)) +
                 std::abs(block.sign_seen(x - dx, y - dy, y, causal_)));
    };
    u32 h = count(1, 0);
    u32 v = count(0, 1);
    const u32 d = count(1, 1) + count(1, -1);
    if (orientation_ == 3) return d >= 3 ? 8 : d == 2 ? 6 + (h + v > 0) : 3 * d + std::min(h + v, 2U);
    if (orientation_ == 1) std::swap(h, v);
    if (h > 0) return h == 2 ? 8 : v > 0 ? 7 : 5 + (d > 0);
    return v > 0 ? 2 + v : std::min(d, 2U);
  }

  // Tables D.2 and D.3.
  void make_significant(i32 x, i32 y, u32 plane) {
    const auto contribution = [&](i32 dx, i32 dy) {
      return std::clamp(
          block.sign_seen(x + dx, y + dy, y, causal_) + block.sign_seen(x - dx, y - dy, y, causal_), -1, 1);
    };
    const i32 both = 3 * contribution(1, 0) + contribution(0, 1);
    const bool negative = mq_.decode(9 + std::abs(both)) != (both < 0 && !mq_.raw);
    block.at(x, y) = {1U << plane, plane, negative};
  }

  PlainMq& mq_;
  u32 orientation_;
  bool causal_;
  std::vector<u32> coded_in_;  // the last plane in which each sample's significance was coded
};

}  // namespace

std::pair<CodedBlock, Verdict> decode_classic_plainly(const kernels::ClassicJob& job,
                                                      const std::vector<Data>& segments) {
  PlainMq mq;
  PlainPasses passes(job, mq);
  Verdict verdict = Verdict::intact;
  auto segment = segments.begin();
  for (u32 pass = 0; pass < job.passes; ++pass) {
    const u32 plane = job.low_plane + job.planes() - 1 - (pass + 2) / 3;
    if (pass == 0 || (job.style & kResetContexts)) mq.reset_contexts();
    if (kernels::opens_segment(job.style, pass)) mq.open(*segment++, kernels::is_raw_pass(job.style, pass));
    if (pass % 3 == 1) passes.propagate_significance(plane);
    if (pass % 3 == 2) passes.refine_magnitudes(plane);
    if (pass % 3 == 0) passes.clean_up(plane);
    if (pass % 3 != 0 || !(job.style & kSegmentationSymbols)) continue;
    if (passes.uniform_bits(4) == 0b1010) continue;
    if (!(job.style & kUnterminated) || mq.bytes_left() > 8) verdict = Verdict::corrupt;
    if (mq.bytes_left() >= 0) verdict = std::max(verdict, Verdict::either);
  }
  return {passes.block, verdict};
}

}  // namespace jp2cuda::testing
