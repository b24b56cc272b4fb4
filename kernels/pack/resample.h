// An antialiased bilinear filter, with Pillow's pixel centres and weights. The GPU and the CPU fallback both
// run this code.
#pragma once

#include <cfloat>
#include <type_traits>

#include "kernels/resample_jobs.h"

namespace jp2cuda::kernels {

// The source samples that one sample of the result is made of. Their weights form a triangle, which is as
// much wider as the picture shrinks.
struct Taps {
  JP2_SHARED_CODE Taps(const ResampleAxis& axis, u32 index) {
    constexpr i64 kWhole = ResampleAxis::kSample;
    constexpr i64 kHalf = kWhole / 2;
    const i64 reach = greater(axis.step, kWhole);
    const i64 centre = clamped(axis.origin + index * axis.step + axis.step / 2, axis.begin * kWhole + kHalf,
                               axis.end * kWhole - kHalf);
    begin = i32(greater<i64>((centre - reach + kHalf) >> ResampleAxis::kFractionBits, axis.begin));
    end = i32(lesser<i64>((centre + reach + kHalf - 1) >> ResampleAxis::kFractionBits, axis.end));
    const float unit = 1 / float(reach);
    first = float(begin * kWhole + kHalf - centre) * unit;
    slope = float(kWhole) * unit;
  }

  JP2_SHARED_CODE float weight(i32 at) const {
    return saturated(1 - fabsf(first + float(at - begin) * slope));
  }

  i32 begin;
  i32 end;
  float first;
  float slope;
};

// The run of samples from one on that lie in the same tile, or in none.
struct TileRun {
  JP2_SHARED_CODE TileRun(const ResampleAxis& axis, i32 at) : in_tile(u32(at) < axis.count) {
    const u32 place = u32(at) + axis.phase;
    tile = !in_tile || place < axis.tile ? 0 : place / axis.tile;
    end = in_tile ? i32(lesser((tile + 1) * axis.tile - axis.phase, axis.count)) : at < 0 ? 0 : axis.end;
  }

  bool in_tile;
  u32 tile;
  i32 end;
};

struct HalfFloat {
  JP2_SHARED_CODE explicit operator float() const { return from_half(bits); }
  u16 bits;
};

// The nearest, and ties to even.
JP2_SHARED_CODE u32 to_bfloat16(float value) {
  const u32 bits = bits_of(value);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

// Weighted samples of each channel. A float does not hold every integer of 32 bits.
template <class Sample, u32 kChannels>
struct WeightedPixel {
  using Sum = std::conditional_t<std::is_integral_v<Sample> && sizeof(Sample) == 4, double, float>;

  template <class ValueOf>
  JP2_SHARED_CODE void add(Sum weight, ValueOf value_of) {
    JP2_UNROLL
    for (u32 c = 0; c < kChannels; ++c) sums[c] += weight * Sum(value_of(c));
  }

  // Divided by the sum of the weights.
  JP2_SHARED_CODE void store(const ResampleJob& job, u32* overflows, u32 x, u32 y, Sum total) const {
    const Sum unit = 1 / total;
    const auto store_each = [&](auto store_one) {
      JP2_UNROLL
      for (u32 c = 0; c < kChannels; ++c) {
        if (c == 0 || c < job.channels) store_one(c, job.targets[c].at(x, y), sums[c] * unit);
      }
    };
    if (job.to == Number::float16) {
      store_each([&](u32 c, u8* place, Sum value) {
        const u32 code = to_half(job.scales[c].apply(float(value)));
        *reinterpret_cast<u16*>(place) = u16(code);
        if ((code & ~half::kSign) == half::kInfinity && fabsf(float(value)) <= FLT_MAX) {
          overflows[job.flag] = 1;
        }
      });
    } else if (job.to < Number::float16) {
      store_each([&](u32 c, u8* place, Sum value) { job.targets[c].write(place, u32(i64(rint(value)))); });
    } else {
      store_each([&](u32 c, u8* place, Sum value) {
        const float scaled = job.scales[c].apply(float(value));
        job.targets[c].write(place, job.to == Number::bfloat16 ? to_bfloat16(scaled) : bits_of(scaled));
      });
    }
  }

  Sum sums[kChannels] = {};
};

// Filters source rows for one column of the result. Its taps nearly always lie in one tile, which it keeps.
template <class Sample, u32 kChannels>
class RowFilter {
 public:
  using Pixel = WeightedPixel<Sample, kChannels>;

  JP2_SHARED_CODE RowFilter(const ResampleLaunch& launch, const ResampleJob& job, u32 x)
      : launch_(launch), job_(job), taps_(job.x, job.flips ? job.width - 1 - x : x) {
    JP2_NO_UNROLL
    for (i32 column = taps_.begin; column < taps_.end; ++column) total_ += taps_.weight(column);
    JP2_UNROLL
    for (u32 c = 0; c < kChannels; ++c) sources_[c] = job.sources[c];
  }

  JP2_SHARED_CODE typename Pixel::Sum total_weight() const { return total_; }

  JP2_SHARED_CODE Pixel filter(i32 row) {
    if (row < rows_begin_ || row >= rows_end_) {
      rows_begin_ = row;
      rows_end_ = TileRun(job_.y, row).end;
      first_ = part_from(taps_.begin, row);
    }
    Pixel pixel;
    i32 column = taps_.begin;
    for (Part part = first_;; part = part_from(column, row)) {
      i64 offset = part.offset + row * part.pitch;
      JP2_NO_UNROLL
      for (; part.pitch && column < part.end; ++column, offset += job_.pixel_bytes) {
        const auto* const samples = reinterpret_cast<const Sample*>(launch_.store + offset);
        pixel.add(taps_.weight(column), [&](u32 c) { return samples[sources_[c]]; });
      }
      JP2_NO_UNROLL
      for (; column < part.end; ++column) {
        pixel.add(taps_.weight(column), [&](u32) { return job_.background; });
      }
      if (column >= taps_.end) return pixel;
    }
  }

 private:
  // The taps that lie in one tile.
  struct Part {
    i64 offset;  // of the first, in row 0
    i64 pitch;   // 0: they are the background
    i32 end;
  };

  JP2_SHARED_CODE Part part_from(i32 column, i32 row) const {
    const TileRun columns(job_.x, column);
    const TileRun rows(job_.y, row);
    const SourceTile tile =
        rows.in_tile && columns.in_tile
            ? launch_.tiles[job_.first_tile + rows.tile * job_.tiles_across + columns.tile]
            : SourceTile{};
    return {tile.offset + column * i64(job_.pixel_bytes), i64(tile.pitch), lesser(columns.end, taps_.end)};
  }

  const ResampleLaunch& launch_;
  const ResampleJob& job_;
  const Taps taps_;
  typename Pixel::Sum total_ = 0;
  u32 sources_[kChannels];
  Part first_{};  // for these rows
  i32 rows_begin_ = 0;
  i32 rows_end_ = 0;
};

// Unless the picture shrinks to under half, a pixel shares at most two source rows with the one above it. So
// the last two are kept.
template <class Sample, u32 kChannels>
JP2_SHARED_CODE void resample_channels(const ResampleLaunch& launch, const ResampleJob& job, u32 x, u32 top) {
  using Pixel = WeightedPixel<Sample, kChannels>;
  RowFilter<Sample, kChannels> across(launch, job, x);
  const ResampleAxis axis = job.y;  // a copy, which no store can change
  const u32 bottom = lesser(top + ResampleJob::kStripHeight, job.height);
  Pixel last_row;
  Pixel row_before;
  i32 kept_begin = 0;
  i32 kept_end = 0;
  JP2_NO_UNROLL
  for (u32 y = top; y < bottom; ++y) {
    const Taps down(axis, y);
    if (down.begin < kept_begin || down.begin > kept_end) kept_begin = kept_end = down.begin;
    Pixel pixel;
    typename Pixel::Sum total = 0;
    JP2_NO_UNROLL
    for (i32 row = down.begin; row < down.end; ++row) {
      if (row == kept_end) {
        row_before = last_row;
        last_row = across.filter(row);
        kept_begin = greater(kept_begin, ++kept_end - 2);
      }
      total += down.weight(row);
      pixel.add(down.weight(row),
                [&](u32 c) { return row == kept_end - 1 ? last_row.sums[c] : row_before.sums[c]; });
    }
    pixel.store(job, launch.overflows, x, y, total * across.total_weight());
  }
}

template <class Sample>
JP2_SHARED_CODE void resample_strip_of(const ResampleLaunch& launch, const ResampleJob& job, u32 x, u32 top) {
  job.channels == 1 ? resample_channels<Sample, 1>(launch, job, x, top)
                    : resample_channels<Sample, ResampleJob::kChannels>(launch, job, x, top);
}

JP2_SHARED_CODE void resample_strip(const ResampleLaunch& launch, const ResampleJob& job, u32 x, u32 top) {
  switch (job.from) {
    case Number::uint8: return resample_strip_of<u8>(launch, job, x, top);
    case Number::int8: return resample_strip_of<std::int8_t>(launch, job, x, top);
    case Number::uint16: return resample_strip_of<u16>(launch, job, x, top);
    case Number::int16: return resample_strip_of<i16>(launch, job, x, top);
    case Number::uint32: return resample_strip_of<u32>(launch, job, x, top);
    case Number::int32: return resample_strip_of<i32>(launch, job, x, top);
    case Number::float16: return resample_strip_of<HalfFloat>(launch, job, x, top);
    default: return resample_strip_of<float>(launch, job, x, top);
  }
}

}  // namespace jp2cuda::kernels
