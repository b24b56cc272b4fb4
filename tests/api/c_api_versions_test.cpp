// Structs from an older header, which lack the last members.
#include <cstddef>

#include "tests/support/c_api.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

// The structs as such a header has them, one after another, and then bytes that are not theirs.
template <class Struct>
Data older(std::size_t size, std::vector<Struct> structs) {
  Data bytes(size * structs.size() + sizeof(Struct), HostPlanes::kJunk);
  for (std::size_t i = 0; i < structs.size(); ++i) {
    structs[i].struct_size = size;
    std::memcpy(&bytes[i * size], &structs[i], size);
  }
  return bytes;
}

template <class Struct>
Struct* as(Data& bytes) {
  return reinterpret_cast<Struct*>(bytes.data());
}

class OlderStructs : public CApiTest {
 protected:
  const Recipe recipe{};
  const Data file = encode(recipe);
};

TEST_P(OlderStructs, AreReadAsIfTheirMissingMembersWereZero) {
  const Data small = encode({.size = {9, 7}});
  Data sources = older<jp2cuda_source>(
      offsetof(jp2cuda_source, user),
      {{.data = file.data(), .size = file.size()}, {.data = small.data(), .size = small.size()}});
  jp2cuda_image* opened[2] = {};
  check(jp2cuda_image_open_many(as<jp2cuda_source>(sources), 2, opened, &error));
  const CImage images[] = {{opened[0], jp2cuda_image_close}, {opened[1], jp2cuda_image_close}};
  EXPECT_EQ(shape_of(images[1]).width, 9U);

  Data pixels(64 * 48 * 3L);
  Data selection = older<jp2cuda_selection>(offsetof(jp2cuda_selection, has_region), {{}});
  Data destination = older<jp2cuda_destination>(offsetof(jp2cuda_destination, offset),
                                                {{.data = pixels.data(), .size = pixels.size()}});
  check(wait(submit({{sizeof(jp2cuda_item), opened[0], as<jp2cuda_selection>(selection),
                      as<jp2cuda_destination>(destination)}})));
  EXPECT_EQ(pixels, interleaved(picture_of(recipe)));
}

TEST_P(OlderStructs, AreNotWrittenPastTheirEnds) {
  const auto is_untouched = [](const Data& bytes, std::size_t size) {
    return slice(bytes, size, bytes.size()) == Data(bytes.size() - size, HostPlanes::kJunk);
  };
  const Data with_box = jp2_file(file, {}, box("uuid", noise(20, 1)));
  const CImage image = open(with_box);
  Data header = older<jp2cuda_header>(offsetof(jp2cuda_header, origin_x), {{}});
  check(jp2cuda_image_header(image.get(), as<jp2cuda_header>(header), &error));
  EXPECT_EQ(as<jp2cuda_header>(header)->height, 48U);
  EXPECT_TRUE(is_untouched(header, offsetof(jp2cuda_header, origin_x)));

  Data uuid = older<jp2cuda_box>(offsetof(jp2cuda_box, uuid), {{}});
  check(jp2cuda_image_box(image.get(), 0, as<jp2cuda_box>(uuid), &error));
  EXPECT_STREQ(as<jp2cuda_box>(uuid)->type, "uuid");
  EXPECT_TRUE(is_untouched(uuid, offsetof(jp2cuda_box, uuid)));
}

TEST_P(OlderStructs, ASizeThatWasForgottenOrIsAPointersIsRefused) {
  const CImage image = open(file);
  auto shape = sized<jp2cuda_shape>();
  for (const std::size_t size : {std::size_t(0), sizeof(void*), sizeof(jp2cuda_selection) - 1}) {
    const jp2cuda_selection selection{.struct_size = size};
    EXPECT_TRUE(fails(jp2cuda_image_shape(image.get(), &selection, &shape, &error), JP2CUDA_BAD_REQUEST,
                      "struct_size"));
  }
}

ON_BACKENDS(OlderStructs, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
