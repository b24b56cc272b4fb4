#include "bindings/gdal/palette.h"

#include <gdaljp2metadata.h>

#include <algorithm>
#include <map>

namespace jp2cuda::gdal {
namespace {

using BoxBody = std::vector<GByte>;

// One that is too long for a colour table is left empty.
std::map<std::string, BoxBody> header_boxes(VSILFILE* file) {
  constexpr GIntBig kMaxPaletteBytes = 1 << 16;
  GDALJP2Box top(file);
  bool found = top.ReadFirst();
  while (found && !EQUAL(top.GetType(), "jp2h") && !EQUAL(top.GetType(), "jp2c")) found = top.ReadNext();
  std::map<std::string, BoxBody> boxes;
  if (!found || !EQUAL(top.GetType(), "jp2h")) return boxes;
  GDALJP2Box box(file);
  for (found = box.ReadFirstChild(&top); found && *box.GetType(); found = box.ReadNextChild(&top)) {
    const auto [kept, is_first] = boxes.try_emplace(box.GetType());
    if (!is_first || box.GetDataLength() > kMaxPaletteBytes) continue;
    const std::unique_ptr<GByte, void (*)(void*)> body(box.ReadBoxData(), VSIFree);
    if (body) kept->second.assign(body.get(), body.get() + box.GetDataLength());
  }
  return boxes;
}

int word_at(const BoxBody& body, std::size_t at) { return body[at] << 8 | body[at + 1]; }

// T.800 I.5.3.5. Some writers set only the first entry, and leave junk in the rest.
bool maps_in_order(const BoxBody& cmap, std::size_t columns) {
  constexpr GByte kInOrder[] = {0, 1, 2, 3};
  if (cmap.empty()) return true;
  BoxBody used;
  for (std::size_t at = 3; at < cmap.size(); at += 4) used.push_back(cmap[at]);
  const bool is_shuffled = std::is_permutation(used.begin(), used.end(), kInOrder, kInOrder + columns) &&
                           !std::ranges::is_sorted(used);
  return !used.empty() && cmap[2] == 1 && !is_shuffled;
}

// T.800 I.5.3.6: each channel is the colour of its own number, or the fourth is opacity.
bool defines_in_order(const BoxBody& cdef) {
  for (std::size_t at = 2; at + 6 <= cdef.size(); at += 6) {
    const int channel = word_at(cdef, at);
    const int type = word_at(cdef, at + 2);
    if (channel < 3 ? type != 0 || word_at(cdef, at + 4) != channel + 1 : type != 1) return false;
  }
  return true;
}

}  // namespace

// T.800 I.5.3.1 and I.5.3.4.
std::optional<Palette> read_palette(VSILFILE* file) {
  std::map<std::string, BoxBody> boxes = header_boxes(file);
  if (!boxes.contains("pclr")) return std::nullopt;
  const BoxBody& ihdr = boxes["ihdr"];
  const BoxBody& pclr = boxes["pclr"];
  if (pclr.size() < 3 || ihdr.size() < 10) return Palette{};
  Palette palette{.columns = pclr[2]};
  const std::size_t start = 3 + palette.columns;
  const std::size_t end = start + word_at(pclr, 0) * palette.columns;
  palette.is_table = word_at(ihdr, 8) == 1 && (palette.columns == 3 || palette.columns == 4) &&
                     end <= pclr.size() && maps_in_order(boxes["cmap"], palette.columns) &&
                     defines_in_order(boxes["cdef"]);
  if (palette.is_table) palette.entries.assign(pclr.data() + start, pclr.data() + end);
  return palette;
}

std::unique_ptr<GDALColorTable> Palette::color_table() const {
  auto table = std::make_unique<GDALColorTable>();
  for (std::size_t i = 0; i < entries.size() / columns; ++i) {
    const GByte* values = &entries[i * columns];
    const GDALColorEntry entry{values[0], values[1], values[2], short(columns == 4 ? values[3] : 255)};
    table->SetColorEntry(int(i), &entry);
  }
  return table;
}

}  // namespace jp2cuda::gdal
