#include "core/api/c/item_maker.h"

#include <cmath>
#include <numeric>

#include "core/api/c/strided_array.h"

namespace jp2cuda::c_api {
namespace {

static_assert(kernels::Number(JP2CUDA_BFLOAT16) == kernels::Number::bfloat16);

std::vector<float> for_each_channel(const float* numbers, u32 count, u32 channels) {
  if (!numbers) return {};
  if (count == 1) return std::vector<float>(channels, *numbers);
  if (count != channels) {
    fail(Code::bad_request, "scale_count is ", count, ", and the array has ", channels, " channels");
  }
  return {numbers, numbers + count};
}

// Only the resampling step looks at each value.
bool may_overflow_float16(const jp2cuda_image& image, const ArrayChoice& choice,
                          const jp2cuda_destination& destination) {
  constexpr double kTooLarge = 65520;
  if (destination.type != JP2CUDA_FLOAT16) return false;
  if (choice.shape.type >= JP2CUDA_FLOAT16) {
    return choice.shape.type > JP2CUDA_FLOAT16 || destination.scale || destination.bias;
  }
  for (u32 c = 0; c < choice.shape.channels; ++c) {
    const Channel format = choice.format_of(image, c);
    const u32 own = c < destination.scale_count ? c : 0;
    const double least = format.is_signed ? -std::ldexp(0.5, int(format.depth)) : 0;
    for (const double value : {least, least + std::ldexp(1, int(format.depth)) - 1}) {
      const double scaled = value * (destination.scale ? destination.scale[own] : 1) +
                            (destination.bias ? destination.bias[own] : 0);
      if (std::abs(scaled) >= kTooLarge) return true;
    }
  }
  return false;
}

}  // namespace

ItemMaker::Made ItemMaker::make(const jp2cuda_item& asked) {
  const jp2cuda_image& image = required(asked.image, "the item's image");
  const jp2cuda_destination destination = given(asked.destination, "the destination");
  ArrayChoice choice(image, asked.selection);
  const StridedArray array(destination, choice.shape);
  if (destination.memory == JP2CUDA_MEMORY_DEVICE && decoder_.choice.device) {
    require_on_device(array.extent());
  }
  std::vector<float> scale =
      for_each_channel(destination.scale, destination.scale_count, choice.shape.channels);
  std::vector<float> bias =
      for_each_channel(destination.bias, destination.scale_count, choice.shape.channels);
  const bool is_composed =
      choice.view || destination.type == JP2CUDA_BFLOAT16 || may_overflow_float16(image, choice, destination);

  ArrayLayout layout = is_composed ? ArrayLayout() : std::move(choice.plan.layout);
  layout.scale = std::move(scale);
  layout.offset = std::move(bias);
  Destination placed;
  std::function<void()> epilogue = array.arrange(layout, placed);
  if (is_composed) {
    decoder_.queue->check_memory(placed.memory);
    std::unique_ptr<ComposedItem> item = compose(image, choice, std::move(layout));
    check_arrangement(item->layout, placed.memory);
    item->number = kernels::Number(destination.type);
    item->destination = std::move(placed);
    item->epilogue = std::move(epilogue);
    return {nullptr, std::move(item)};
  }
  auto item = std::make_unique<Item>(Request{image.picture(), choice.framing.selection, std::move(placed)},
                                     OutputFormat());
  item->epilogue = std::move(epilogue);
  choice.plan.layout = std::move(layout);
  item->format = format_of(image.picture(), choice.plan, item->warning);
  decoder_.queue->prepare(*item);
  return {std::move(item), nullptr};
}

std::unique_ptr<ComposedItem> ItemMaker::compose(const jp2cuda_image& image, ArrayChoice& choice,
                                                 ArrayLayout layout) {
  if (choice.shape.type >= JP2CUDA_FLOAT16 && !is_float(layout.type)) {
    fail(Code::bad_request, "samples that are floats need an array of floats");
  }
  for (u32 c = 0; c < choice.shape.channels; ++c) {
    check_type(choice.format_of(image, c), layout.type);
    layout.bands.push_back({choice.view ? choice.channels[c] : c});
  }
  auto item = std::make_unique<ComposedItem>();
  item->view = choice.view ? *choice.view : view_of(image, choice.framing);
  item->flips = choice.flips;
  item->choice = {image.mosaic.get(), item->view.level,
                  item->view.reduce,  choice.framing.selection.layers,
                  choice.color,       std::move(choice.colors)};
  item->layout = std::move(layout);
  item->tile_type = SampleType(choice.shape.type);
  item->mosaic = image.mosaic;
  item->tile_channels = image.mosaic ? image.mosaic->tile_channels : u32(choice.plan.layout.bands.size());
  if (!image.mosaic) {
    item->picture_format = format_of(item->picture.emplace(image.picture()), choice.plan, item->warning);
  }
  return item;
}

OutputFormat ItemMaker::format_of(const Image& image, ArrayPlan& plan, std::string& warning) const {
  const ColorTransform transform =
      plan.request ? checked(decoder_.colors.transform(image, plan.layout.picture.value(), *plan.request))
                   : ColorTransform();
  warning = transform.warning();
  return {std::move(plan.layout), transform};
}

// A kernel that wrote anywhere else would kill the context. One array may span several allocations, as
// PyTorch's expandable segments do, and most often it lies in the same one as the last.
void ItemMaker::require_on_device(Bytes bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
  if (begin < known_begin_ || begin > known_end_) known_begin_ = known_end_ = begin;
  while (known_end_ - begin < bytes.size()) {
    const Device& device = *decoder_.choice.device;
    const u64 more = device.device_bytes_from(reinterpret_cast<const u8*>(known_end_));
    if (more == 0) {
      fail(Code::bad_request, "the destination is not all in the memory of GPU ", device.properties().index);
    }
    known_end_ += more;
  }
}

}  // namespace jp2cuda::c_api
