#include <algorithm>
#include <bit>
#include <cmath>
#include <ostream>

#include "tests/support/encoder.h"

namespace jp2cuda::testing {
namespace {

u32 samples_between(u64 begin, u64 length, u32 step) {
  return u32(ceil_div(begin + length, step) - ceil_div(begin, step));
}

void pick_geometry(Recipe& recipe, std::mt19937& random) {
  const auto side = [&] { return pick(random, 0, 5) == 0 ? pick(random, 1, 5) : pick(random, 6, 150); };
  recipe.size = {side(), side()};
  if (pick(random, 0, 1)) recipe.origin = {pick(random, 0, 40), pick(random, 0, 40)};
  if (pick(random, 0, 1)) {
    const bool tiny = pick(random, 0, 3) == 0;
    if (tiny) recipe.size = {std::min(recipe.size.width, 13U), std::min(recipe.size.height, 13U)};
    recipe.tile =
        tiny ? Size{pick(random, 1, 3), pick(random, 1, 3)} : Size{pick(random, 9, 90), pick(random, 9, 90)};
    recipe.tile_origin = {
        recipe.origin.width - pick(random, 0, std::min(recipe.origin.width, recipe.tile.width - 1)),
        recipe.origin.height - pick(random, 0, std::min(recipe.origin.height, recipe.tile.height - 1))};
  }
  // OpenJPEG wants tiles of at least 2^levels a side; those at the picture's edges still come smaller.
  recipe.levels = pick(random, 0, 5);
  while (recipe.tile.width && 1U << recipe.levels > std::min(recipe.tile.width, recipe.tile.height)) {
    --recipe.levels;
  }
  const u32 width_log2 = pick(random, 0, 4) ? pick(random, 2, 6) : pick(random, 2, 10);
  recipe.block = {1U << width_log2, 1U << pick(random, 2, 12 - width_log2)};
  if (pick(random, 0, 1)) {
    for (u32 r = 0; r <= recipe.levels; ++r) {
      recipe.precincts.push_back({pick(random, 2, 7), pick(random, 2, 7)});
    }
  }
}

void pick_channels(Recipe& recipe, std::mt19937& random) {
  const auto any_channel = [&] { return Channel{pick(random, 1, 16), pick(random, 0, 3) == 0}; };
  recipe.channels.assign(pick(random, 1, 4), any_channel());
  recipe.color_transform = recipe.channels.size() >= 3 && pick(random, 0, 1);
  const bool can_subsample =
      std::min({recipe.size.width, recipe.size.height, recipe.tile.width - 1, recipe.tile.height - 1}) >= 4;
  for (std::size_t c = recipe.color_transform ? 3 : 1; c < recipe.channels.size(); ++c) {
    if (!recipe.ht && pick(random, 0, 2) == 0) recipe.channels[c] = any_channel();
    if (!can_subsample || pick(random, 0, 1)) continue;
    recipe.channels[c].step_x = pick(random, 1, 4);
    recipe.channels[c].step_y = pick(random, 1, 3);
  }
}

void pick_classic_options(Recipe& recipe, std::mt19937& random) {
  recipe.style = pick(random, 0, 2) ? pick(random, 0, 63) : 0;
  recipe.ratios.clear();
  for (u32 layer = pick(random, 1, 4); layer > 0; --layer) {
    recipe.ratios.push_back(float(layer * layer) * 1.5F);
  }
  if (pick(random, 0, 2)) recipe.ratios.back() = 0;
  recipe.sop = pick(random, 0, 1);
  recipe.eph = pick(random, 0, 1);
  if (pick(random, 0, 3) == 0) recipe.tile_parts_by = "RLC"[pick(random, 0, 2)];
  recipe.progression_change = !recipe.tile_parts_by && recipe.levels > 0 && pick(random, 0, 4) == 0;
  // OpenJPEG cannot judge a region of interest with bypass: it decodes that wrongly.
  if (pick(random, 0, 3) == 0 && recipe.style % 2 == 0) recipe.roi_shift = pick(random, 1, 8);
}

// Its encoder wants subsampling by powers of two, and runs out of guard bits on very shallow samples.
void suit_to_openjph(Recipe& recipe) {
  for (Channel& channel : recipe.channels) {
    channel.depth = std::max(channel.depth, 4U);
    channel.step_x = std::bit_floor(channel.step_x);
    channel.step_y = std::bit_floor(channel.step_y);
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Recipe& r) {
  out << "seed " << r.seed << ": " << r.size.width << 'x' << r.size.height << " at " << r.origin.width << ','
      << r.origin.height << ", tiles " << r.tile.width << 'x' << r.tile.height << (r.ht ? ", HT" : "")
      << (r.reversible ? ", 5/3 x" : ", 9/7 x") << r.levels << ", order " << r.order
      << (r.progression_change ? " and POC" : "") << ", style " << r.style << ", ROI " << r.roi_shift
      << ", layers " << r.ratios.size() << ", tile-parts " << (r.tile_parts_by ? r.tile_parts_by : '-')
      << ", channels";
  for (const Channel& c : r.channels) {
    out << ' ' << (c.is_signed ? 's' : 'u') << c.depth << '@' << c.step_x << 'x' << c.step_y;
  }
  return out;
}

Planes picture_of(const Recipe& recipe) {
  std::mt19937 random(recipe.seed);
  Planes planes;
  for (const Channel& channel : recipe.channels) {
    Samples& plane = planes.emplace_back();
    plane.size = {samples_between(recipe.origin.width, recipe.size.width, channel.step_x),
                  samples_between(recipe.origin.height, recipe.size.height, channel.step_y)};
    const double largest = std::ldexp(1, int(channel.depth)) - 1;
    const double phase = pick(random, 0, 628) / 100.0;
    for (u32 y = 0; y < plane.size.height; ++y) {
      for (u32 x = 0; x < plane.size.width; ++x) {
        const u32 zone = (x / 19 + 2 * (y / 13) + recipe.seed) % 5;
        const double noise = pick(random, 0, 65535) / 65535.0 - 0.5;
        const double smooth = 0.5 + 0.55 * std::sin(phase + x * 0.07) * std::cos(y * 0.05);
        const double value = zone == 0 ? 0.25 : zone == 1 ? 0.5 + noise * 0.6 : smooth + noise * 0.02;
        plane.values.push_back(i32(std::lround(std::clamp(value, 0.0, 1.0) * largest)) -
                               (channel.is_signed ? 1 << (channel.depth - 1) : 0));
      }
    }
  }
  return planes;
}

Data encode(const Recipe& recipe) { return encode(recipe, picture_of(recipe)); }

Recipe random_recipe(u32 seed, bool ht) {
  std::mt19937 random(seed);
  Recipe recipe;
  recipe.seed = seed;
  recipe.ht = ht;
  recipe.reversible = pick(random, 0, 1);
  recipe.order = pick(random, 0, 4);
  pick_geometry(recipe, random);
  pick_channels(recipe, random);
  ht ? suit_to_openjph(recipe) : pick_classic_options(recipe, random);
  return recipe;
}

}  // namespace jp2cuda::testing
