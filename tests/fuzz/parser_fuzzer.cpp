// Boxes, markers, packets and planning, with no device, and so at sizes that would be too slow to decode.
// A reader of ranges must find the headers and tile-parts that memory gives, and reads by TLM and PLT.
#include "core/batch/batch_reader.h"
#include "tests/support/readers.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace jp2cuda;
  const Bytes file(data, size);
  const u32 last = size > 0 ? data[size - 1] : 0;
  const auto choice = last % 5 < 3 ? std::optional(last % 5) : std::nullopt;
  const Result<Image> from_memory = testing::open_source(ByteSource(file), choice);
  const auto by_ranges = [&] {
    const RangeReader::Traits local{.is_local = true};
    return testing::open_source(ByteSource(std::make_shared<testing::LoggingReader>(file, local)), choice);
  };
  // A false TLM may lead to the EOC of a later picture, which is then not counted.
  const bool is_alone = !from_memory.ok() || from_memory->picture_count() == 1;
  if (is_alone && testing::describe(by_ranges()) != testing::describe(from_memory)) std::abort();
  const Result<Image> image = size % 2 ? by_ranges() : from_memory;
  if (!image.ok()) return 0;
  const Selection selection{last % 4 / 3, last / 4 % 3,
                            Rect{last / 16, last / 32, size % 4 < 2 ? 1000U : 9U, 1000}};
  static_cast<void>(image->check_tiles(selection));
  const Result<Appearance> appearance = image->appearance();
  try {
    const Area area = image->source().selected_area(selection);
    if (image->source().sample_count(area, selection.reduce) > 1 << 22) return 0;
    const Layout layout = last % 2 && appearance.ok()
                              ? Layout(PictureLayout{PixelFormat::i420, *appearance, {}})
                              : ChannelLayout{};
    Task task({*image, selection, {layout}}, layout);
    task.whole = area;
    task.cost.samples = image->source().sample_count(area, selection.reduce);
    const Slice slice{&task, area};
    static LayoutCache layouts(1 << 20);
    static WorkerPool workers(3);
    const Team team(workers, 1 + size % 3);
    BatchReader reader(std::pmr::get_default_resource());
    reader.find_layouts({&slice, 1}, layouts, team);
    reader.read_packets(layouts, team);
  } catch (const Error&) {
    // a refusal
  }
  return 0;
}
