// Seeded random geometries and options, judged by OpenJPEG.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

// Odd recipes can crash the encoders, or corrupt their heap, so they run in a process of their own.
Data encode_apart(const Recipe& recipe) {
  int ends[2];
  if (pipe(ends) != 0) throw std::runtime_error("no pipe");
  const pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    const Data stream = encode(recipe);
    _exit(write(ends[1], stream.data(), stream.size()) == i64(stream.size()) ? 0 : 1);
  }
  close(ends[1]);
  Data stream;
  u8 chunk[4096];
  for (i64 count = 0; (count = read(ends[0], chunk, sizeof(chunk))) > 0;) {
    stream.insert(stream.end(), chunk, chunk + count);
  }
  close(ends[0]);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0 ? stream : Data();
}

// Unless each pass is terminated, OpenJPEG's encoder may end a layer inside a block's segmentation symbol,
// and the stream up to there is truly damaged. Such a recipe is only coded and decoded in full.
bool needs_every_pass(const Recipe& recipe) {
  constexpr u32 kTerminateAll = 0x04;
  constexpr u32 kSegmentationSymbols = 0x20;
  return (recipe.style & (kSegmentationSymbols | kTerminateAll)) == kSegmentationSymbols;
}

u32 pick_layers(std::mt19937& random, const Recipe& recipe, u32 max) {
  return needs_every_pass(recipe) ? 0 : pick(random, 0, max);
}

// The encoders refuse some recipes and botch others. That shows without our decoder: OpenJPEG then cannot get
// the picture back from the same recipe made lossless.
bool encoder_handles(Recipe recipe) {
  recipe.reversible = true;
  recipe.ratios.back() = 0;
  const Data stream = encode_apart(recipe);
  const std::optional<Planes> decoded = stream.empty() ? std::nullopt : decode_with_reference(stream);
  return decoded && matches(*decoded, picture_of(recipe));
}

class RandomStreams : public BackendTest {
 protected:
  // Calls check(recipe, stream, reference) until it has said of `wanted` streams that it compared them.
  template <class Check>
  void for_streams(u32 first_seed, u32 wanted, bool ht, Check check) {
    u32 checked = 0;
    for (u32 seed = first_seed; checked < wanted && seed < first_seed + 2 * wanted; ++seed) {
      Recipe recipe = random_recipe(seed, ht);
      if (needs_every_pass(recipe)) recipe.ratios.back() = 0;
      SCOPED_TRACE(recipe);
      const Data stream = encoder_handles(recipe) ? encode_apart(recipe) : Data();
      const std::optional<Planes> reference = stream.empty() ? std::nullopt : decode_with_reference(stream);
      if (reference && check(recipe, stream, *reference)) ++checked;
    }
    EXPECT_EQ(checked, wanted);
  }

  static i64 tolerance(const Data& stream) {
    return rounding_tolerance(value_of(Image::open(stream)).header());
  }

  void check_regions(bool ht) {
    for_streams(20000, 150, ht, [&](const Recipe& recipe, const Data& stream, const Planes&) {
      std::mt19937 random(recipe.seed);
      Selection selection{.reduce = pick(random, 0, 1) ? pick(random, 0, recipe.levels) : 0,
                          .layers = pick_layers(random, recipe, 2)};
      const Image image = value_of(Image::open(stream));
      if (!image.extent(selection).ok()) selection.reduce = 0;
      const Decoded whole = decode(stream, selection);
      // OpenJPEG fails if dropping levels leaves a component with no samples.
      if (GetParam() == Backend::cpu && is_refused(whole.status, Code::unsupported, "all used components")) {
        return false;
      }
      EXPECT_EQ(whole.status.message + whole.damage, "");
      bool compared = false;
      for (int i = 0; i < 4; ++i) {
        const u32 x = pick(random, 0, recipe.size.width - 1);
        const u32 y = pick(random, 0, recipe.size.height - 1);
        selection.region = {x, y, pick(random, 1, recipe.size.width - x),
                            pick(random, 1, recipe.size.height - y)};
        if (!image.extent(selection).ok()) continue;  // too small to have a pixel at this resolution
        EXPECT_TRUE(is_exactly(decode(stream, selection), crop(whole.planes, image.header(), selection),
                               GetParam() == Backend::cpu ? tolerance(stream) : 0));
        compared = true;
      }
      return compared;
    });
  }
};

TEST_P(RandomStreams, ClassicMatchOpenJpeg) {
  for_streams(1, 600, false, [&](const Recipe&, const Data& stream, const Planes& reference) {
    EXPECT_TRUE(is_exactly(decode(stream), reference, tolerance(stream)));
    return true;
  });
}

TEST_P(RandomStreams, HtMatchOpenJpeg) {
  for_streams(1, 300, true, [&](const Recipe&, const Data& stream, const Planes& reference) {
    EXPECT_TRUE(is_exactly(decode(stream), reference, tolerance(stream)));
    return true;
  });
}

TEST_P(RandomStreams, FewerResolutionsAndLayersMatchOpenJpeg) {
  for (const bool ht : {false, true}) {
    for_streams(10000, 200, ht, [&](const Recipe& recipe, const Data& stream, const Planes&) {
      std::mt19937 random(recipe.seed);
      const Selection selection{.reduce = pick(random, 0, recipe.levels),
                                .layers = pick_layers(random, recipe, u32(recipe.ratios.size()))};
      if (!value_of(Image::open(stream)).extent(selection).ok()) return false;
      const auto reference = decode_with_reference(stream, selection);
      if (!reference) return false;
      EXPECT_TRUE(is_exactly(decode(stream, selection), *reference, tolerance(stream)));
      return true;
    });
  }
}

TEST_P(RandomStreams, ARegionOfInterestWithBypassGivesThePictureBackOrIsRefusedByTheCpu) {
  const Recipe recipe{.channels = {{12}}, .style = 1, .roi_shift = 7};
  const Decoded decoded = decode(encode(recipe));
  EXPECT_TRUE(GetParam() == Backend::cpu ? is_refused(decoded.status, Code::unsupported, "bypass")
                                         : is_exactly(decoded, picture_of(recipe)));
}

TEST_P(RandomStreams, AClassicRegionIsTheCropOfTheWholePicture) { check_regions(false); }

TEST_P(RandomStreams, AnHtRegionIsTheCropOfTheWholePicture) { check_regions(true); }

ON_ALL_BACKENDS(RandomStreams);

}  // namespace
}  // namespace jp2cuda::testing
