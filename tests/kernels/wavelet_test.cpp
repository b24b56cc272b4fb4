// The wavelet kernels against T.800 Annexes F and G, in double precision.
#include <bit>
#include <cmath>

#include "core/base/area.h"
#include "tests/kernels/kernel_test.h"

namespace jp2cuda::testing {
namespace {

// A resolution's interleaved coefficients, or its samples.
struct Signal {
  double& at(u32 x, u32 y) { return values[(y - area.y0) * area.width() + (x - area.x0)]; }

  Area area;
  std::vector<double> values = std::vector<double>(area.count());
};

// 1D_SR (F.3.6), with the symmetric extension of F.3.7 and the lifting of F.3.8.
template <class At>
void synthesize_line(i32 begin, i32 end, bool reversible, At at) {
  if (end - begin == 1) {
    if (begin % 2) at(begin) = reversible ? std::trunc(at(begin) / 2) : at(begin) / 2;
    return;
  }
  const auto lift = [&](i32 parity, auto change) {
    for (i32 i = begin + (begin + parity) % 2; i < end; i += 2) {
      at(i) = change(at(i), at(i > begin ? i - 1 : i + 1) + at(i + 1 < end ? i + 1 : i - 1));
    }
  };
  if (reversible) {
    lift(0, [](double value, double sum) { return value - std::floor((sum + 2) / 4); });
    lift(1, [](double value, double sum) { return value + std::floor(sum / 2); });
    return;
  }
  constexpr double kK = 1.230174104914001;
  for (i32 i = begin; i < end; ++i) at(i) *= i % 2 ? 1 / kK : kK;
  i32 parity = 1;
  for (const double weight : {0.443506852043971, 0.882911075530934, -0.052980118572961, -1.586134342059924}) {
    lift(parity ^= 1, [&](double value, double sum) { return value - weight * sum; });
  }
}

// 2D_SR (F.3.2).
Signal synthesized(Signal signal, bool reversible) {
  const Area area = signal.area;
  for (u32 y = area.y0; y < area.y1; ++y) {
    synthesize_line(i32(area.x0), i32(area.x1), reversible,
                    [&](i32 x) -> double& { return signal.at(x, y); });
  }
  for (u32 x = area.x0; x < area.x1; ++x) {
    synthesize_line(i32(area.y0), i32(area.y1), reversible,
                    [&](i32 y) -> double& { return signal.at(x, y); });
  }
  return signal;
}

// The synthesis filters as convolutions, from the middle tap outward: low-pass, then high-pass.
const std::vector<double> kTaps53[] = {{1, 0.5}, {0.75, -0.25, -0.125}};
const std::vector<double> kTaps97[] = {
    {1.115087052456994, 0.591271763114247, -0.057543526228500, -0.091271763114249},
    {0.602949018236358, -0.266864118442872, -0.078223266528988, 0.016864118442875, 0.026748757410810}};

class WaveletKernelTest : public KernelTest {
 protected:
  static constexpr u32 kMaxSide = 70;

  void start(bool is_reversible, u32 height_of_strips, bool narrow = false) {
    is_narrow = narrow;
    reversible = is_reversible;
    strip_height = height_of_strips;
    strips = 0;
    words.assign(kMaxSide, 0);  // the row of zeros
  }

  // At every parity, and often only a sample or two across.
  Area random_area() {
    const auto side = [&] { return pick(random, 1, pick(random, 0, 2) ? kMaxSide : 3); };
    const u32 x = pick(random, 0, 3);
    const u32 y = pick(random, 0, 3);
    const u32 width = side();
    return {x, y, x + width, y + side()};
  }

  Area random_window(const Area& area) {
    if (pick(random, 0, 1)) return area;
    const u32 x = pick(random, area.x0, area.x1 - 1);
    const u32 y = pick(random, area.y0, area.y1 - 1);
    const u32 right = pick(random, x + 1, area.x1);
    return {x, y, right, pick(random, y + 1, area.y1)};
  }

  Signal random_signal(const Area& area, u32 amplitude) {
    Signal signal{area};
    for (double& value : signal.values) value = double(pick(random, 0, 2 * amplitude)) - amplitude;
    return signal;
  }

  kernels::StripGrid add_grid(const Area& in, const Area& out) {
    const kernels::StripGrid grid{strips,
                                  {i32(in.x0), i32(in.x1), i32(out.x0), i32(out.x1)},
                                  {i32(in.y0), i32(in.y1), i32(out.y0), i32(out.y1)}};
    strips += grid.across() * grid.down(strip_height);
    return grid;
  }

  // Takes the signal apart into its four subbands.
  void add_bands(Signal signal, kernels::Band (&bands)[4]) {
    for (u32 orientation = 0; orientation < 4; ++orientation) {
      const Area band = signal.area.subband(orientation);
      const bool narrow = is_narrow && orientation > 0;
      const float half_step = reversible ? 0 : 1.0F / float(1 << orientation);
      bands[orientation] = band.empty() ? kernels::Band{}
                                        : kernels::Band{u32(words.size() << narrow), band.width(), half_step};
      for (u32 i = 0; i < band.count(); ++i) {
        const double value = signal.at(2 * (band.x0 + i % band.width()) + orientation % 2,
                                       2 * (band.y0 + i / band.width()) + orientation / 2);
        if (narrow) {
          if (i % 2 == 0) words.push_back(0);
          words.back() |= u32(u16(i16(reversible ? value : value / half_step))) << (16 * (i % 2));
        } else {
          words.push_back(reversible ? u32(i32(value)) : std::bit_cast<u32>(float(value)));
        }
      }
    }
  }

  bool reversible = true;
  bool is_narrow = false;
  u32 strip_height = 0;
  u32 strips = 0;
  std::vector<u32> words;
};

class SynthesizeLevel : public WaveletKernelTest {
 protected:
  void add(const Signal& coefficients, const Area& window, Signal expected) {
    kernels::LevelJob& job = jobs_.emplace_back(kernels::LevelJob{add_grid(coefficients.area, window)});
    add_bands(coefficients, job.bands);
    job.target = {u32(round_up(words.size(), 4)) + window.x0 % 4, round_up(window.width() + 3, 4)};
    words.resize(job.target.offset + job.target.pitch * window.height(), kJunk);
    expected_.push_back(std::move(expected));
  }

  // Checks the windows, and that nothing else was written.
  void expect_samples(double tolerance) {
    u32* const memory = to_device(words);
    run(kernels::LevelLaunch{to_device(jobs_), u32(jobs_.size()), strips, strip_height, reversible, memory,
                             nullptr, is_narrow});
    std::vector<u32> after = to_host(memory, words.size());
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      const auto& [grid, bands, target] = jobs_[i];
      for (i32 y = grid.y.out_begin; y < grid.y.out_end; ++y) {
        for (i32 x = grid.x.out_begin; x < grid.x.out_end; ++x) {
          const u32 word = std::exchange(
              after[target.offset + (y - grid.y.out_begin) * target.pitch + x - grid.x.out_begin], kJunk);
          ASSERT_NEAR(reversible ? double(i32(word)) : std::bit_cast<float>(word), expected_[i].at(x, y),
                      tolerance)
              << "job " << i << ", at " << x << ',' << y;
        }
      }
    }
    EXPECT_TRUE(after == words);
    jobs_.clear();
    expected_.clear();
  }

 private:
  std::vector<kernels::LevelJob> jobs_;
  std::vector<Signal> expected_;
};

TEST_P(SynthesizeLevel, AnswersAnImpulseInEachSubbandWithItsFiltersTaps) {
  constexpr double kImpulse = 4096;  // which 5/3 never has to round
  for (const bool is_reversible : {true, false}) {
    start(is_reversible, 4);
    const auto tap = [&](u32 impulse_at, u32 at) {
      const std::vector<double>& taps = (reversible ? kTaps53 : kTaps97)[impulse_at % 2];
      const u32 distance = std::max(impulse_at, at) - std::min(impulse_at, at);
      return distance < taps.size() ? taps[distance] : 0;
    };
    for (u32 place = 0; place < 16; ++place) {
      Signal impulse{{0, 0, 20, 20}};
      Signal response = impulse;
      impulse.at(8 + place % 4, 8 + place / 4) = kImpulse;
      for (u32 i = 0; i < 400; ++i) {
        response.values[i] = kImpulse * tap(8 + place % 4, i % 20) * tap(8 + place / 4, i / 20);
      }
      add(impulse, impulse.area, response);
    }
    expect_samples(reversible ? 0 : kImpulse * 1e-6);
  }
}

TEST_P(SynthesizeLevel, MatchesPlainLiftingInAnyWindowOfAnyArea) {
  for (const bool is_reversible : {true, false}) {
    for (const u32 height : {2, 4, 64}) {
      start(is_reversible, height);
      const u32 amplitude = reversible ? 1 << 27 : 1000;
      for (int i = 0; i < 100; ++i) {
        const Signal signal = random_signal(random_area(), amplitude);
        add(signal, random_window(signal.area), synthesized(signal, reversible));
      }
      expect_samples(reversible ? 0 : amplitude * 4e-6);
    }
  }
}

TEST_P(SynthesizeLevel, ReadsNarrowBandsWithEachOnesStep) {
  for (const bool is_reversible : {true, false}) {
    start(is_reversible, 4, true);
    const u32 amplitude = reversible ? 32767 : 4000;
    for (int i = 0; i < 100; ++i) {
      const Signal signal = random_signal(random_area(), amplitude);
      add(signal, random_window(signal.area), synthesized(signal, reversible));
    }
    expect_samples(reversible ? 0 : amplitude * 4e-6);
  }
}

ON_KERNEL_BACKENDS(SynthesizeLevel);

// G.2.2 and G.3.2.
void undo_color_transform(std::vector<Signal>& components, bool reversible) {
  for (std::size_t i = 0; i < components[0].values.size(); ++i) {
    const double y = components[0].values[i];
    const double cb = components[1].values[i];
    const double cr = components[2].values[i];
    const double green = reversible ? y - std::floor((cb + cr) / 4) : y - 0.34413 * cb - 0.71414 * cr;
    components[0].values[i] = reversible ? cr + green : y + 1.402 * cr;
    components[1].values[i] = green;
    components[2].values[i] = reversible ? cb + green : y + 1.772 * cb;
  }
}

class FinishSamples : public WaveletKernelTest {
 protected:
  // Samples of 7 bits, in planes of their own or interleaved.
  void expect_samples(u32 components, u8 bytes, bool interleaved) {
    constexpr i32 kHalfRange = 64;
    const Area area = random_area();
    const Area window = random_window(area);
    kernels::FinishJob job{add_grid(area, window), {}, pick(random, 0, 1) ? window.x0 % 4 : 1, 1, 0, true};
    std::vector<Signal> expected;
    for (u32 c = 0; c < components; ++c) {
      const Signal signal = random_signal(area, kHalfRange);
      add_bands(signal, job.bands[c]);
      expected.push_back(synthesized(signal, reversible));
    }
    if (components == 3) undo_color_transform(expected, reversible);

    const u64 row_bytes = u64(round_up(kMaxSide + 4, 8)) * bytes;
    Data pixels(components * row_bytes * (kMaxSide + 1), u8(kJunk));
    u8* const memory = to_device(pixels);
    const auto target_in = [&](u8* base, u32 c) {
      return kernels::SampleTarget{
          base + c * (interleaved ? bytes : row_bytes), components * row_bytes, kHalfRange, 1, bytes,
          u8(interleaved ? components * bytes : bytes)};
    };
    std::vector<kernels::ComponentTarget> targets;
    for (u32 c = 0; c < components; ++c) targets.push_back({target_in(memory, c), kHalfRange});
    run(kernels::FinishLaunch{to_device(std::vector{job}), 1, strips, strip_height, reversible,
                              components == 3, to_device(words), to_device(targets), false, nullptr,
                              is_narrow});

    Data after = to_host(memory, pixels.size());
    for (u32 i = 0; i < components * window.count(); ++i) {
      const kernels::SampleTarget target = target_in(after.data(), i % components);
      const u32 x = i / components % window.width();
      const u32 y = i / components / window.width();
      const double value = expected[i % components].at(window.x0 + x, window.y0 + y);
      ASSERT_NEAR(target.load(job.target_x + x, job.target_y + y) / 2.0,
                  std::clamp<double>(value + kHalfRange, 0, 2 * kHalfRange - 1), reversible ? 0 : 0.501)
          << "component " << i % components << ", at " << x << ',' << y;
      target.write(target.at(job.target_x + x, job.target_y + y), kJunk);
    }
    EXPECT_TRUE(after == pixels);
  }
};

TEST_P(FinishSamples, MatchesPlainLiftingColourTransformAndClampingInEveryLayout) {
  for (u32 i = 0; i < 288; ++i) {
    SCOPED_TRACE(i);
    start(i % 2 == 0, 2 << i % 5, i >= 192);
    expect_samples(i / 2 % 2 ? 3 : 1, u8(1 << i / 4 % 3), i / 12 % 2 == 1);
  }
}

ON_KERNEL_BACKENDS(FinishSamples);

}  // namespace
}  // namespace jp2cuda::testing
