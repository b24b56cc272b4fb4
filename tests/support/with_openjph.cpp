#include <openjph/ojph_arch.h>
#include <openjph/ojph_codestream.h>
#include <openjph/ojph_file.h>
#include <openjph/ojph_mem.h>
#include <openjph/ojph_params.h>

#include <algorithm>
#include <stdexcept>

#include "tests/support/encoder.h"

namespace jp2cuda::testing {
namespace {

class Output final : public ojph::outfile_base {
 public:
  std::size_t write(const void* from, std::size_t count) override {
    bytes.insert(bytes.end(), static_cast<const u8*>(from), static_cast<const u8*>(from) + count);
    return count;
  }
  ojph::si64 tell() override { return ojph::si64(bytes.size()); }

  Data bytes;
};

void describe(const Recipe& recipe, ojph::codestream& stream) {
  constexpr const char* kOrders[] = {"LRCP", "RLCP", "RPCL", "PCRL", "CPRL"};
  ojph::param_siz siz = stream.access_siz();
  siz.set_image_extent(
      ojph::point(recipe.origin.width + recipe.size.width, recipe.origin.height + recipe.size.height));
  siz.set_image_offset(ojph::point(recipe.origin.width, recipe.origin.height));
  const Size tile = recipe.tile.width ? recipe.tile
                                      : Size{recipe.origin.width + recipe.size.width,
                                             recipe.origin.height + recipe.size.height};
  siz.set_tile_size(ojph::size(tile.width, tile.height));
  siz.set_tile_offset(ojph::point(recipe.tile_origin.width, recipe.tile_origin.height));
  siz.set_num_components(u32(recipe.channels.size()));
  for (u32 c = 0; c < recipe.channels.size(); ++c) {
    const Channel& channel = recipe.channels[c];
    siz.set_component(c, ojph::point(channel.step_x, channel.step_y), channel.depth, channel.is_signed);
  }
  ojph::param_cod cod = stream.access_cod();
  cod.set_num_decomposition(recipe.levels);
  cod.set_block_dims(recipe.block.width, recipe.block.height);
  cod.set_progression_order(kOrders[recipe.order]);
  cod.set_color_transform(recipe.color_transform);
  cod.set_reversible(recipe.reversible);
  std::vector<ojph::size> precincts;
  for (const Size& exponents : recipe.precincts) {
    precincts.emplace(precincts.begin(), 1U << exponents.width, 1U << exponents.height);
  }
  if (!precincts.empty()) cod.set_precinct_size(int(precincts.size()), precincts.data());
  stream.set_planar(!recipe.color_transform);
}

}  // namespace

Data encode_ht(const Recipe& recipe, const Planes& picture) {
  Output output;
  try {
    ojph::codestream stream;
    describe(recipe, stream);
    stream.write_headers(&output);
    std::vector<u32> rows(picture.size());
    u64 lines = 0;
    for (const Samples& plane : picture) lines += plane.size.height;
    ojph::ui32 c = 0;
    for (ojph::line_buf* line = stream.exchange(nullptr, c); lines > 0;
         --lines, line = stream.exchange(line, c)) {
      if (!line || rows[c] == picture[c].size.height) return {};
      std::copy_n(&picture[c].values[std::size_t(rows[c]++) * picture[c].size.width], picture[c].size.width,
                  line->i32);
    }
    stream.flush();
  } catch (const std::runtime_error&) {
    return {};
  }
  return output.bytes;
}

}  // namespace jp2cuda::testing
