// write-seeds TARGET FOLDER: writes a fuzzer's first inputs.
#include "tests/media/samples.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

std::vector<Data> picture_seeds() {
  std::vector<Data> seeds = varied_streams();
  seeds.push_back(seeds[6] + box("jp2c", seeds[4]) + seeds[5] + box("xml ", text("<a/>")));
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
                                  : target == "playlist" ? playlist_seeds()
                                                         : picture_seeds();
  for (std::size_t i = 0; i < seeds.size(); ++i) write_file(folder / ("seed-" + std::to_string(i)), seeds[i]);
  return 0;
}
