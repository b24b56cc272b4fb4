// One level of the inverse wavelet for a strip four samples wide, entirely in registers.
//
// A thread loads only its own coefficients. Along a row, each lifting step takes one value from the next
// lane, so each run of strips has a thread at either end that makes no samples. Down the strip a thread lifts
// as a pipeline, two rows in and two rows out. The strips of any number of tiles, however small, fill the
// same warps.
#pragma once

#include "kernels/device_helpers.cuh"
#include "kernels/wavelet/filters.cuh"

namespace jp2cuda::kernels {

// Walks along an axis that is extended symmetrically, and tells where each coefficient lies in its subband.
class MirroredIndex {
 public:
  JP2_DEVICE MirroredIndex(const Axis& axis, i32 coordinate)
      : last_(axis.in_end - axis.in_begin - 1),
        index_(last_ == 0 ? 0 : coordinate - axis.in_begin),
        step_(last_ > 0) {
    JP2_NO_UNROLL
    for (; u32(index_) > u32(last_); step_ = -step_) index_ = index_ < 0 ? -index_ : 2 * last_ - index_;
  }

  JP2_DEVICE u32 next() {
    if (u32(index_ + step_) > u32(last_)) step_ = -step_;
    index_ += step_;
    return u32(index_ - step_) / 2;
  }

 private:
  i32 last_;
  i32 index_;
  i32 step_;
};

// A warp's first and last lanes repeat strips of the warps beside it.
JP2_DEVICE u32 first_strip_of_warp() { return global_thread() / tuning::kWarp * kStripsOfWarp; }

template <class Launch>
JP2_DEVICE u32 strip_of_thread(const Launch& launch) {
  return lesser(first_strip_of_warp() + lane_index(), launch.strips - 1);
}

template <class Launch>
JP2_DEVICE const auto& job_of_thread(const Launch& launch) {
  return find_job(launch.jobs, launch.count, strip_of_thread(launch),
                  [](const auto& job) { return job.grid.first_strip; });
}

// The samples that one thread lifts: columns x to x + 3 of rows [top, bottom).
struct Strip {
  i32 x;
  i32 top;
  i32 bottom;
  bool is_output;

  template <class Launch>
  JP2_DEVICE Strip(const StripGrid& grid, const Launch& launch) {
    const u32 index = strip_of_thread(launch) - grid.first_strip;
    const u32 column = index % grid.across();
    x = grid.left() + (i32(column) - 1) * i32(kStripWidth);
    top = grid.top() + i32(index / grid.across() * launch.strip_height);
    bottom = lesser(top + i32(launch.strip_height), grid.y.out_end);
    is_output = column - 1 < grid.across() - 2 && lane_index() - 1 < kStripsOfWarp;
  }
};

template <class Filter, int kComponents>
class StripSynthesis {
 public:
  using Value = typename Filter::Value;
  using Rows = Value[kComponents][kStripWidth];

  // Without a level, it reads the row of zeros.
  JP2_DEVICE StripSynthesis(const Filter& filter, const StripGrid& grid, const Strip& strip,
                            const Band (*bands)[4], bool has_level, const u32* coefficients)
      : filter_(filter),
        grid_(grid),
        strip_(strip),
        coefficients_(coefficients),
        in_table_(bands),
        rows_(grid.y, strip.top - kSteps) {
    MirroredIndex columns(grid.x, strip.x);
    JP2_UNROLL
    for (i32 i = 0; i < i32(kStripWidth); ++i) {
      columns_[i] = columns.next() * filter.column_step();
    }
    JP2_UNROLL
    for (int i = 0; i < 4 * kComponents; ++i) bands_[i / 4][i % 4] = has_level ? bands[i / 4][i % 4] : Band{};
  }

  // The whole warp calls this. It calls emit(y, Rows&) for each of the strip's rows that the job wants.
  template <class Emit>
  JP2_DEVICE void run(Emit emit) {
    const i32 end = strip_.top + i32(warp_maximum(u32(strip_.bottom - strip_.top)));
    const i32 first_output = greater(strip_.top, grid_.y.out_begin);
    const u32 outputs = strip_.is_output ? strip_.bottom - first_output : 0;
    JP2_NO_UNROLL
    for (i32 y = strip_.top - 2 * kSteps; y < end; y += 2) {
      Rows even;
      Rows odd;
      load_row<0>(even);
      load_row<1>(odd);
      if (grid_.x.in_end - grid_.x.in_begin == 1) {
        prepare_lone(kRow, even);
        prepare_lone(kRow, odd);
      }
      JP2_UNROLL
      for (int c = 0; c < kComponents; ++c) {
        lift_row(even[c]);
        lift_row(odd[c]);
      }
      if (grid_.y.in_end - grid_.y.in_begin == 1) prepare_lone(kColumn, odd);
      JP2_UNROLL
      for (u32 i = 0; i < kComponents * kStripWidth; ++i) {
        const u32 c = i / kStripWidth;
        const u32 x = i % kStripWidth;
        lift_column(pipeline_[c][x], even[c][x], odd[c][x]);
      }
      if (u32(y - first_output) < outputs) emit(y, even);
      if (u32(y + 1 - first_output) < outputs) emit(y + 1, odd);
    }
  }

 private:
  static constexpr int kSteps = Filter::kSteps;

  // Later rows are asked for meanwhile, into the card's cache. In registers they would cost a warp in three,
  // and the compiler would wait for them early. But every warp would ask for the row of zeros, and wait in
  // turn.
  template <u32 kHighY>
  JP2_DEVICE void load_row(Rows& values) {
    const u32 row = rows_.next();
    JP2_UNROLL
    for (u32 i = 0; i < kComponents * kStripWidth; ++i) {
      const u32 c = i / kStripWidth;
      const u32 x = i % kStripWidth;
      const Band& band = bands_[c][2 * kHighY + x % 2];
      const auto load = [&](const auto* coefficients) -> u32 {
        const u32 offset = band.offset + row * band.pitch + columns_[x];
        if (x < 2) prefetch_if(band.pitch, coefficients + (offset + tuning::kWaveletRowsAhead * band.pitch));
        return __ldg(coefficients + offset);
      };
      const Value value = Filter::kIsNarrow && (kHighY || x % 2)
                              ? Filter::from_narrow(load(reinterpret_cast<const i16*>(coefficients_)),
                                                    in_table_[c][2 * kHighY + x % 2].half_step)
                              : Filter::from_word(load(coefficients_));
      values[c][x] = filter_.scale(value, x % 2, kHighY);
    }
  }

  JP2_DEVICE void prepare_lone(Along along, Rows& rows) const {
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      JP2_UNROLL
      for (u32 x = 0; x < kStripWidth; ++x) {
        if (along == kColumn || x % 2) rows[c][x] = filter_.prepare_lone(along, rows[c][x]);
      }
    }
  }

  JP2_DEVICE void lift_row(Value (&line)[kStripWidth]) const {
    static_assert(kStripWidth == 4 && kSteps <= kStripWidth);
    JP2_UNROLL
    for (int step = 0; step < kSteps; step += 2) {
      const Value before = Filter::from_word(__shfl_up_sync(kAllLanes, Filter::to_word(line[3]), 1));
      line[0] = filter_.lift(kRow, step, line[0], before, line[1]);
      line[2] = filter_.lift(kRow, step, line[2], line[1], line[3]);
      const Value after = Filter::from_word(__shfl_down_sync(kAllLanes, Filter::to_word(line[0]), 1));
      line[1] = filter_.lift(kRow, step + 1, line[1], line[0], line[2]);
      line[3] = filter_.lift(kRow, step + 1, line[3], line[2], after);
    }
  }

  // Takes a low-pass and a high-pass coefficient, and gives back the two samples kSteps rows above them.
  JP2_DEVICE void lift_column(Value (&earlier)[kSteps], Value& even, Value& odd) const {
    JP2_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      const Value lifted = filter_.lift(kColumn, step, even, earlier[step], odd);
      even = earlier[step];
      earlier[step] = odd;
      odd = lifted;
    }
  }

  Filter filter_;
  StripGrid grid_;
  Strip strip_;
  const u32* coefficients_;
  const Band (*in_table_)[4];  // to hold their steps too would spill registers
  MirroredIndex rows_;
  Band bands_[kComponents][4];
  u32 columns_[kStripWidth];
  Value pipeline_[kComponents][kStripWidth][kSteps] = {};
};

}  // namespace jp2cuda::kernels
