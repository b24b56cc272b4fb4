// An antialiased bilinear filter, with Pillow's pixel centres and weights. The GPU and the CPU fallback both
// run this code.
#pragma once

#include <type_traits>

#include "kernels/resample_jobs.h"

namespace jp2cuda::kernels {

// The source samples that one sample of the result is made of. Their weights form a triangle, which is as
// much wider as the picture shrinks.
struct Taps {
  JP2_SHARED_CODE Taps(const ResampleAxis& axis, u32 index) {
    const double reach = greater(axis.step, 1.0);
    const double centre = clamped(axis.origin + (index + 0.5) * axis.step, axis.begin + 0.5, axis.end - 0.5);
    begin = i32(greater<double>(floor(centre - reach + 0.5), axis.begin));
    end = i32(lesser<double>(ceil(centre + reach - 0.5), axis.end));
    slope = 1 / float(reach);
    first = float(begin + 0.5 - centre) * slope;
  }

  JP2_SHARED_CODE float weight(i32 at) const {
    return greater(1 - fabsf(first + float(at - begin) * slope), 0.0F);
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

template <class Sum>
JP2_SHARED_CODE void store_resampled(const ResampleJob& job, u32* overflows, u32 channel, u32 x, u32 y,
                                     Sum value) {
  const SampleTarget& target = job.targets[channel];
  if (job.to < Number::float16) return target.write(target.at(x, y), u32(i64(rint(value))));
  const FloatScale& scale = job.scales[channel];
  if (job.to == Number::bfloat16) {
    return target.write(target.at(x, y), to_bfloat16(float(value) * scale.scale + scale.offset));
  }
  const u32 code = float_code(target, scale, float(value));
  const bool was_finite = value - value == 0;
  if (job.to == Number::float16 && (code & ~half::kSign) == half::kInfinity && was_finite)
    overflows[job.flag] = 1;
  target.write(target.at(x, y), code);
}

// A float does not hold every integer of 32 bits.
template <class Sample>
JP2_SHARED_CODE void resample_as(const ResampleLaunch& launch, const ResampleJob& job, const Taps& across,
                                 const Taps& down, u32 x, u32 y) {
  using Sum = std::conditional_t<std::is_integral_v<Sample> && sizeof(Sample) == 4, double, float>;
  Sum sums[ResampleJob::kChannels] = {};
  Sum total = 0;
  for (i32 row = down.begin; row < down.end; ++row) {
    const TileRun rows(job.y, row);
    const float row_weight = down.weight(row);
    for (i32 column = across.begin; column < across.end;) {
      const TileRun run(job.x, column);
      const SourceTile tile = rows.in_tile && run.in_tile
                                  ? launch.tiles[job.first_tile + rows.tile * job.tiles_across + run.tile]
                                  : SourceTile{};
      i64 offset = tile.offset + row * i64(tile.pitch) + column * i64(job.pixel_bytes);
      for (const i32 end = lesser(run.end, across.end); column < end; ++column, offset += job.pixel_bytes) {
        const Sum weight = row_weight * across.weight(column);
        total += weight;
        JP2_UNROLL
        for (u32 c = 0; c < ResampleJob::kChannels; ++c) {
          if (c >= job.channels) break;
          sums[c] += weight *
                     (tile.pitch ? Sum(reinterpret_cast<const Sample*>(launch.store + offset)[job.sources[c]])
                                 : Sum(job.background));
        }
      }
    }
  }
  const Sum unit = 1 / total;
  JP2_UNROLL
  for (u32 c = 0; c < ResampleJob::kChannels; ++c) {
    if (c < job.channels) store_resampled(job, launch.overflows, c, x, y, sums[c] * unit);
  }
}

JP2_SHARED_CODE Taps taps_across(const ResampleJob& job, u32 x) {
  return {job.x, job.flips ? job.width - 1 - x : x};
}

JP2_SHARED_CODE void resample_pixel(const ResampleLaunch& launch, const ResampleJob& job, const Taps& across,
                                    const Taps& down, u32 x, u32 y) {
  switch (job.from) {
    case Number::uint8: return resample_as<u8>(launch, job, across, down, x, y);
    case Number::int8: return resample_as<std::int8_t>(launch, job, across, down, x, y);
    case Number::uint16: return resample_as<u16>(launch, job, across, down, x, y);
    case Number::int16: return resample_as<i16>(launch, job, across, down, x, y);
    case Number::uint32: return resample_as<u32>(launch, job, across, down, x, y);
    case Number::int32: return resample_as<i32>(launch, job, across, down, x, y);
    case Number::float16: return resample_as<HalfFloat>(launch, job, across, down, x, y);
    default: return resample_as<float>(launch, job, across, down, x, y);
  }
}

}  // namespace jp2cuda::kernels
