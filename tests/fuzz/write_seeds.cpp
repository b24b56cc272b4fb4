// write-seeds TARGET FOLDER: writes a fuzzer's first inputs.
#include "core/media/rtp/sender.h"
#include "tests/media/samples.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

// With one image segment, and blanks in all the fields that are not read.
Data nitf_file(const Data& codestream) {
  const auto digits = [](std::size_t value, std::size_t count) {
    const std::string own = std::to_string(value);
    return std::string(count - own.size(), '0') + own;
  };
  const std::string subheader = "IM" + std::string(288, ' ') + "0" + std::string(81, ' ') + "0C8";
  return text("NITF02.10" + std::string(345, ' ') + "000379001" + digits(subheader.size(), 6) +
              digits(codestream.size(), 10) + subheader) +
         codestream;
}

std::vector<Data> picture_seeds() {
  std::vector<Data> seeds = varied_streams();
  seeds.push_back(nitf_file(seeds[4]));
  seeds.push_back(seeds[6] + box("jp2c", seeds[4]) + seeds[5] + box("xml ", text("<a/>")));
  for (const bool reversible : {false, true}) {
    const Data plain =
        encode({.size = {19, 14}, .reversible = reversible, .color_transform = true, .sop = true});
    seeds.push_back(with_dfs(with_atk(plain, atk_of_part1(reversible)), 2, {0xB0}));
  }
  for (const bool plt : {false, true}) {
    const Dissected scene(encode({.size = {40, 24},
                                  .channels = {{8}},
                                  .block = {4, 4},
                                  .tile = {32, 32},
                                  .precincts = {{3, 3}, {3, 3}, {3, 3}},
                                  .order = 2,
                                  .plt = plt,
                                  .tile_parts_by = 'R'}));
    seeds.insert(seeds.end(),
                 {jp2_file(scene.join()), with_tlm(scene).join(), with_tlm(scene).join() + Data{0}});
  }
  return seeds;
}

// Each stream twice, with a packet of the second lost, in both formats.
std::vector<Data> rtp_seeds() {
  std::vector<Data> seeds;
  for (const Data& stream : varied_streams()) {
    const Result<Image> image = Image::open(stream);
    if (!image.ok() || image->codestream_range().offset > 0) continue;
    const auto payloads = media::rtp::Sender().cut(*image, stream, {}, {}, 120);
    for (const u8 is_rfc5371 : {0, 1}) {
      Data seed{is_rfc5371};
      for (std::size_t i = 0; i < 2 * payloads.size(); ++i) {
        const auto& payload = payloads[i % payloads.size()];
        const auto own = payload.write_header();
        const Data header = is_rfc5371 ? number(u64(payload.header) << 4 | 2, 1) +
                                             number(payload.data.data() - stream.data(), 7)
                                       : Data(own.begin(), own.end());
        if (i == payloads.size() * 3 / 2) continue;
        seed =
            std::move(seed) +
            Data{u8(8 + payload.data.size()), u8(i), u8(i / payloads.size()), &payload == &payloads.back()} +
            header + Data(payload.data.begin(), payload.data.end());
      }
      seeds.push_back(seed);
    }
  }
  return seeds;
}

std::vector<Data> track_seeds() {
  std::vector<Data> seeds;
  for (u32 i = 0; i < 16; ++i) {
    Track track = i % 2 ? counted_sound(2) : marked_picture(0, 6);
    track.encrypted = i & 2;
    track.wrapping = i & 4 ? (i % 2 ? 2 : 6) : 1;
    track.units_per_partition = i & 8 && i % 2 == 0 ? 2 : 0;
    track.random_index = i < 12;
    seeds.push_back(track_file(track));
  }
  return seeds;
}

std::vector<Data> playlist_seeds() {
  const std::string resources = imf_resource(1, 0, 3, tag("RepeatCount", "2")) + imf_resource(2, 1, 2);
  return {text(dcp_playlist({dcp_asset("MainPicture", 1, 3, 5) + dcp_asset("MainSound", 2, 0, 5)})),
          text(imf_playlist({imf_sequence("MainImageSequence", 1, resources) +
                             imf_sequence("MainAudioSequence", 2, resources)})),
          text(asset_map({"cpl.xml", "a/1.mxf"})), text(std::string(kKeyId) + " " + kKey + "\r\n# none\n")};
}

}  // namespace
}  // namespace jp2cuda::testing

int main(int argc, char** argv) {
  using namespace jp2cuda::testing;
  if (argc != 3) return 2;
  const std::string target = argv[1];
  const std::filesystem::path folder = argv[2];
  const std::vector<Data> seeds = target == "track"      ? track_seeds()
                                  : target == "rtp"      ? rtp_seeds()
                                  : target == "playlist" ? playlist_seeds()
                                                         : picture_seeds();
  for (std::size_t i = 0; i < seeds.size(); ++i) write_file(folder / ("seed-" + std::to_string(i)), seeds[i]);
  return 0;
}
