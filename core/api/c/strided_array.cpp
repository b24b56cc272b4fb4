#include "core/api/c/strided_array.h"

#include <algorithm>
#include <array>

#include "core/api/c/boundary.h"

namespace jp2cuda::c_api {
namespace {

static_assert(SampleType(JP2CUDA_FLOAT32) == SampleType::float32 &&
              Memory(JP2CUDA_MEMORY_DEVICE) == Memory::device);

// The engine knows bfloat16 only by its size.
SampleType stored_as(jp2cuda_type type) {
  return type == JP2CUDA_BFLOAT16 ? SampleType::float16
                                  : enumerator<SampleType>(type, JP2CUDA_BFLOAT16, "the destination's type");
}

// Wide enough for any count times any stride.
__extension__ using Wide = __int128;

Wide magnitude(i64 stride) { return stride < 0 ? -Wide(stride) : Wide(stride); }

}  // namespace

// The stride of an axis with one sample means nothing, and array libraries put anything there.
StridedArray::StridedArray(const jp2cuda_destination& destination, const jp2cuda_shape& shape)
    : type_(stored_as(destination.type)),
      memory_(enumerator<Memory>(destination.memory, JP2CUDA_MEMORY_DEVICE, "the destination's memory")),
      sample_bytes_(jp2cuda::bytes_of(type_)) {
  const bool dense =
      destination.row_stride == 0 && destination.column_stride == 0 && destination.channel_stride == 0;
  const auto axis = [&](u32 count, i64 stride, i64 dense_stride) {
    return Axis{count, dense || count == 1 ? dense_stride : stride};
  };
  channels_ = axis(shape.channels, destination.channel_stride, sample_bytes_);
  const bool side_by_side = channels_.stride == sample_bytes_;
  columns_ =
      axis(shape.width, destination.column_stride, sample_bytes_ * (side_by_side ? shape.channels : 1));
  rows_ = axis(shape.height, destination.row_stride, i64(u64(columns_.stride) * shape.width));
  check_bounds(destination);
  check_apart();
}

void StridedArray::check_bounds(const jp2cuda_destination& destination) {
  u8* const data = &required(static_cast<u8*>(destination.data), "the destination's data");
  Wide low = destination.offset;
  Wide high = low + sample_bytes_;
  for (const Axis& axis : {rows_, columns_, channels_}) {
    (axis.stride < 0 ? low : high) += Wide(axis.count - 1) * axis.stride;
  }
  if (low < 0) fail(Code::bad_request, "the destination's strides lead to before its memory");
  if (high > std::min<Wide>(destination.size, PTRDIFF_MAX)) {
    fail(Code::bad_request, "the destination has ", destination.size, " bytes, and ", rows_.count,
         " rows of ", columns_.count, " pixels of ", channels_.count, " samples need ",
         u64(std::min<Wide>(high, ~u64(0))));
  }
  origin_ = data + destination.offset;
  extent_ = {data + u64(low), u64(high - low)};
}

// Each axis must step over all of the one with the next smaller stride.
void StridedArray::check_apart() const {
  std::array axes{channels_, columns_, rows_};
  std::ranges::sort(axes, {}, [](const Axis& axis) { return magnitude(axis.stride); });
  Wide covered = sample_bytes_;
  for (const Axis& axis : axes) {
    if (axis.count > 1 && magnitude(axis.stride) < covered) {
      fail(Code::bad_request, "the destination's samples overlap: its strides are ", rows_.stride, ", ",
           columns_.stride, " and ", channels_.stride, " bytes for ", rows_.count, " rows, ", columns_.count,
           " columns and ", channels_.count, " channels");
    }
    covered += (axis.count - 1) * magnitude(axis.stride);
  }
}

bool StridedArray::is_aligned() const {
  return (reinterpret_cast<std::intptr_t>(origin_) | rows_.stride | columns_.stride | channels_.stride) %
             sample_bytes_ ==
         0;
}

// Rows are downloaded whole, so in host memory they must have no gaps.
bool StridedArray::arrange_in_place(ArrayLayout& layout, Destination& destination) const {
  const i64 all_channels = sample_bytes_ * i64(channels_.count);
  layout.interleaved = channels_.stride == sample_bytes_ && columns_.stride >= all_channels;
  const i64 pixel_bytes = layout.interleaved ? all_channels : sample_bytes_;
  const bool has_gaps = columns_.stride != pixel_bytes;
  if (!is_aligned() || columns_.stride < 0 || columns_.stride > UINT32_MAX ||
      rows_.stride < i64(columns_.count - 1) * columns_.stride + pixel_bytes ||
      (has_gaps && memory_ != Memory::device)) {
    return false;
  }
  layout.column_stride = has_gaps ? u32(columns_.stride) : 0;
  destination.memory = memory_;
  for (u64 c = 0; c < (layout.interleaved ? 1 : channels_.count); ++c) {
    destination.planes.push_back({origin_ + i64(c) * channels_.stride, std::size_t(rows_.stride)});
  }
  return true;
}

std::function<void()> StridedArray::arrange(ArrayLayout& layout, Destination& destination) const {
  layout.type = type_;
  if (arrange_in_place(layout, destination)) return nullptr;
  if (memory_ == Memory::device) {
    fail(Code::bad_request, "in device memory, the address and the strides must be multiples of ",
         sample_bytes_, ", and each row must run forwards and end before the next; the strides are ",
         rows_.stride, ", ", columns_.stride, " and ", channels_.stride);
  }
  const u64 pitch = columns_.count * channels_.count * sample_bytes_;
  const std::shared_ptr<u8[]> dense(new u8[pitch * rows_.count]);
  layout.interleaved = true;
  destination.memory = Memory::host;
  destination.planes = {{dense.get(), pitch}};
  return [array = *this, dense] {
    if (array.sample_bytes_ == 1) array.scatter<1>(dense.get());
    if (array.sample_bytes_ == 2) array.scatter<2>(dense.get());
    if (array.sample_bytes_ == 4) array.scatter<4>(dense.get());
  };
}

template <u32 kBytes>
void StridedArray::scatter(const u8* dense) const {
  const Axis columns = columns_;
  const Axis channels = channels_;
  for (u64 y = 0; y < rows_.count; ++y) {
    u8* const row = origin_ + i64(y) * rows_.stride;
    for (u64 x = 0; x < columns.count; ++x) {
      for (u64 c = 0; c < channels.count; ++c, dense += kBytes) {
        std::memcpy(row + i64(x) * columns.stride + i64(c) * channels.stride, dense, kBytes);
      }
    }
  }
}

}  // namespace jp2cuda::c_api

size_t jp2cuda_type_size(jp2cuda_type type) {
  return type >= 0 && type <= JP2CUDA_BFLOAT16 ? bytes_of(jp2cuda::c_api::stored_as(type)) : 0;
}
