#include "core/fallback/segmentation_symbols.h"

#include <bit>

#include "kernels/classic/contexts.h"
#include "kernels/classic/mq_states.h"

namespace jp2cuda {
namespace {

constexpr u32 kUniformContext = kernels::kContexts;

// The MQ decoder (T.800 C.3), and the raw bits that bypass it (D.6).
class SegmentDecoder {
 public:
  // Table D.7.
  void reset_contexts() {
    contexts_ = {};
    contexts_[0].state = 4;
    contexts_[kernels::kRunContext].state = 3;
    contexts_[kUniformContext].state = 46;
  }

  void open(Bytes segment, bool raw) {
    rest_ = segment;
    raw_ = raw;
    last_ = code_ = count_ = 0;
    if (raw) return;
    take_byte();
    code_ <<= 8;
    take_byte();
    code_ <<= 7;
    count_ -= 7;
    interval_ = 0x8000;
  }

  bool is_raw() const { return raw_; }

  u32 decode(u32 label) { return raw_ ? raw_bit() : decide(contexts_[label]); }

  u32 decode_uniform(u32 bits) {
    u32 value = 0;
    while (bits-- > 0) value = 2 * value + decide(contexts_[kUniformContext]);
    return value;
  }

 private:
  struct Context {
    u32 state;
    u32 mps;
  };

  // A byte after 0xFF has seven bits. A marker and the end of the segment read as ones for ever.
  void next_byte() {
    const bool at_marker = last_ == 0xFF && (rest_.empty() || rest_.front() > 0x8F);
    count_ = last_ == 0xFF && !at_marker ? 7 : 8;
    last_ = at_marker || rest_.empty() ? 0xFF : rest_.front();
    if (!at_marker && !rest_.empty()) rest_ = rest_.subspan(1);
  }

  void take_byte() {
    next_byte();
    code_ += last_ << (16 - count_);
  }

  u32 raw_bit() {
    if (count_ == 0) next_byte();
    return (last_ >> --count_) & 1;
  }

  u32 decide(Context& context) {
    const kernels::MqState& state = kernels::kMqStates[context.state];
    interval_ -= state.qe;
    const bool in_lower = code_ >> 16 < state.qe;
    const bool is_lps = in_lower != (interval_ < state.qe);
    if (in_lower) {
      interval_ = state.qe;
    } else {
      code_ -= state.qe << 16;
      if (interval_ & 0x8000) return context.mps;
    }
    const u32 decision = context.mps ^ is_lps;
    context = is_lps ? Context{state.after_lps, context.mps ^ state.switches}
                     : Context{state.after_mps, context.mps};
    for (; !(interval_ & 0x8000); interval_ <<= 1, code_ <<= 1, --count_) {
      if (count_ == 0) take_byte();
    }
    return decision;
  }

  Bytes rest_;
  bool raw_ = false;
  u32 last_ = 0;  // the byte that was read last
  u32 count_ = 0;
  u32 code_ = 0;
  u32 interval_ = 0;
  std::array<Context, kernels::kContexts + 1> contexts_{};
};

// A sample's state. Its low byte says which neighbours are significant, and the next which of the nearest
// four are negative.
namespace sample {
constexpr u32 kLeft = 0x01;
constexpr u32 kRight = 0x02;
constexpr u32 kAbove = 0x04;
constexpr u32 kBelow = 0x08;
constexpr u32 kAboveLeft = 0x10;
constexpr u32 kAboveRight = 0x20;
constexpr u32 kBelowLeft = 0x40;
constexpr u32 kBelowRight = 0x80;
constexpr u32 kNeighbours = 0xFF;
constexpr u32 kNegativeShift = 8;
constexpr u32 kSignificant = 0x1000;
constexpr u32 kVisited = 0x2000;  // by this plane's significance propagation
constexpr u32 kRefined = 0x4000;
}  // namespace sample

// By orientation, and the significant neighbours.
constexpr auto kSignificanceLabels = [] {
  std::array<std::array<u8, sample::kNeighbours + 1>, 4> labels{};
  for (u32 around = 0; around <= sample::kNeighbours; ++around) {
    const int horizontal = std::popcount(around & (sample::kLeft | sample::kRight));
    const int vertical = std::popcount(around & (sample::kAbove | sample::kBelow));
    const int diagonal = std::popcount(around) - horizontal - vertical;
    labels[0][around] = labels[2][around] = kernels::directional_context(horizontal, vertical, diagonal);
    labels[1][around] = kernels::directional_context(vertical, horizontal, diagonal);
    labels[3][around] = kernels::diagonal_context(horizontal + vertical, diagonal);
  }
  return labels;
}();

// The three coding passes (D.3).
class BlockPasses {
 public:
  explicit BlockPasses(const kernels::ClassicJob& job)
      : width_(job.area.width),
        height_(job.area.height),
        pitch_(width_ + 2),
        causal_(job.style & kernels::style::kVerticallyCausal),
        labels_(kSignificanceLabels[job.orientation]),
        states_(std::size_t(pitch_) * (height_ + 2)) {}

  void propagate_significance() {
    for_each_column([&](u32* state, i32 rows) {
      for (i32 row = 0; row < rows; ++row, state += pitch_) {
        if ((*state & sample::kSignificant) || !(*state & sample::kNeighbours)) continue;
        if (bits.decode(labels_[*state & sample::kNeighbours])) make_significant(state, row);
        *state |= sample::kVisited;
      }
    });
  }

  void refine_magnitudes() {
    for_each_column([&](u32* state, i32 rows) {
      for (i32 row = 0; row < rows; ++row, state += pitch_) {
        if ((*state & (sample::kSignificant | sample::kVisited)) != sample::kSignificant) continue;
        bits.decode(*state & sample::kRefined      ? kernels::kLaterRefinementContext
                    : *state & sample::kNeighbours ? kernels::kFirstRefinementContext
                                                   : kernels::kLoneRefinementContext);
        *state |= sample::kRefined;
      }
    });
  }

  void clean_up() {
    for_each_column([&](u32* top, i32 rows) {
      i32 row = 0;
      if (rows == kStripe && (top[0] | top[pitch_] | top[2 * pitch_] | top[3 * pitch_]) == 0) {
        if (!bits.decode(kernels::kRunContext)) return;
        row = i32(bits.decode_uniform(2));
        make_significant(top + row * pitch_, row);
        ++row;
      }
      for (u32* state = top + row * pitch_; row < rows; ++row, state += pitch_) {
        const bool is_open = !(*state & (sample::kSignificant | sample::kVisited));
        if (is_open && bits.decode(labels_[*state & sample::kNeighbours])) make_significant(state, row);
        *state &= ~sample::kVisited;
      }
    });
  }

  SegmentDecoder bits;

 private:
  static constexpr i32 kStripe = 4;

  template <class Visit>
  void for_each_column(Visit visit) {
    for (i32 y = 0; y < height_; y += kStripe) {
      u32* const first = &states_[(y + 1) * pitch_ + 1];
      for (i32 x = 0; x < width_; ++x) visit(first + x, std::min(kStripe, height_ - y));
    }
  }

  // Decodes its sign (D.3.2), and tells its neighbours. In a vertically causal block, the stripe above is not
  // told (D.7).
  void make_significant(u32* state, i32 row) {
    using namespace sample;
    const auto contribution = [seen = *state](u32 pair) {
      return std::clamp(std::popcount(seen & pair) - 2 * std::popcount(seen >> kNegativeShift & pair), -1, 1);
    };
    const u32 entry = kernels::sign_entry(contribution(kLeft | kRight), contribution(kAbove | kBelow));
    const bool negative = bits.decode(entry >> 1) != (bits.is_raw() ? 0 : entry & 1);
    const u32 with_sign = negative ? (1U << kNegativeShift) + 1 : 1;
    *state |= kSignificant;
    state[-1] |= kRight * with_sign;
    state[1] |= kLeft * with_sign;
    state[pitch_ - 1] |= kAboveRight;
    state[pitch_] |= kAbove * with_sign;
    state[pitch_ + 1] |= kAboveLeft;
    if (causal_ && row == 0) return;
    state[-pitch_ - 1] |= kBelowRight;
    state[-pitch_] |= kBelow * with_sign;
    state[-pitch_ + 1] |= kBelowLeft;
  }

  const i32 width_;
  const i32 height_;
  const std::ptrdiff_t pitch_;
  const bool causal_;
  const std::array<u8, sample::kNeighbours + 1>& labels_;
  std::vector<u32> states_;  // within a border
};

// A codeword segment may lie in several runs.
Bytes copy_segment(std::span<const InputRun> runs, kernels::CodewordSegment segment, std::vector<u8>& into) {
  const u64 offset = segment.offset & ~BlockInput::kMoved;
  into.clear();
  auto run = std::ranges::upper_bound(runs, offset, {}, &InputRun::offset) - 1;
  for (; into.size() < segment.length; ++run) {
    const Bytes rest = run->bytes.subspan(offset + into.size() - run->offset);
    const Bytes share = rest.first(std::min(rest.size(), segment.length - into.size()));
    into.insert(into.end(), share.begin(), share.end());
  }
  return into;
}

bool is_block_intact(const kernels::ClassicJob& job, const JobLists& jobs) {
  constexpr u32 kSegmentationSymbol = 0b1010;
  BlockPasses block(job);
  std::vector<u8> bytes;
  u32 next_segment = job.later_segments;
  for (u32 pass = 0; pass < job.passes; ++pass) {
    if (pass == 0 || (job.style & kernels::style::kResetContexts)) block.bits.reset_contexts();
    if (kernels::opens_segment(job.style, pass)) {
      const kernels::CodewordSegment segment = pass == 0 ? job.segment : jobs.segments[next_segment++];
      block.bits.open(copy_segment(jobs.input.gathered(), segment, bytes),
                      kernels::is_raw_pass(job.style, pass));
    }
    if (pass % 3 == 1) {
      block.propagate_significance();
    } else if (pass % 3 == 2) {
      block.refine_magnitudes();
    } else {
      block.clean_up();
      if (block.bits.decode_uniform(4) != kSegmentationSymbol) return false;
    }
  }
  return true;
}

}  // namespace

bool has_right_segmentation_symbols(const JobLists& jobs, const ForEach& for_each,
                                    const std::atomic<bool>& cancelled) {
  const auto has_symbols = [](const kernels::ClassicJob& job) {
    return (job.style & kernels::style::kSegmentationSymbols) != 0;
  };
  if (std::ranges::none_of(jobs.classic, has_symbols)) return true;
  // Offsets of gathered bytes have 31 bits.
  check_limit(jobs.input.moved_bytes(), BlockInput::kMoved - 1, "bytes of code-blocks in a tile");
  std::atomic<bool> intact = true;
  for_each(u32(jobs.classic.size()), [&](u32 index) {
    const kernels::ClassicJob& job = jobs.classic[index];
    if (intact && !cancelled && has_symbols(job) && !is_block_intact(job, jobs)) intact = false;
  });
  throw_if_cancelled(cancelled);
  return intact;
}

}  // namespace jp2cuda
