#include "core/engine/gpu_cost.h"

#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

// A code-block is cut down to fit its precinct, and most of them are in the highest resolution.
u32 block_samples_log2(const ComponentCoding& coding) {
  const u32 precinct = coding.precincts[coding.levels];
  const u32 halved = coding.levels > 0;
  return std::min<u32>(coding.block_width_log2, (precinct & 15) - halved) +
         std::min<u32>(coding.block_height_log2, (precinct >> 4) - halved);
}

// The classic decoder has a byte of state, and an eighth for each bit-plane, of which there are a few more
// than the bits that a sample takes. Below a bit, most blocks are empty and have none.
double scratch_bytes_per_sample(const Header& header, double coded_bits) {
  if (header.coder == Header::Coder::ht) return 0.5;
  return std::min(0.4 + coded_bits, 1.0) *
         (1.2 + std::min(coded_bits + 4, double(kernels::kMaxBitPlanes)) / 8);
}

// Buffers come in size classes.
u64 with_rounding(u64 bytes) { return bytes + bytes / 16; }

// With the LL bands, which are a third as many again.
u64 bytes_of_coefficients(const Cost& cost) { return with_rounding(cost.samples * sizeof(u32) * 4 / 3); }

// All but the coefficients.
struct WorkingBytes {
  u64 device;
  u64 host;
};

WorkingBytes working_bytes(const Task& task, const Cost& cost) {
  constexpr u64 kJobBytes = 48;
  constexpr u64 kIndexBytes = 80;  // of a code-block, with its place in the lists
  constexpr u64 kBytesPerPicture = 6144;
  const Request& request = task.request;
  const Image::Source& source = task.source();
  const u64 all_pixels = source.codestream.size().area.reduced(request.selection.reduce).count();
  const double share = double(task.whole.count()) / double(std::max<u64>(all_pixels, 1));
  const u64 input = std::min(u64(share * double(source.codestream.range().length)), 4 * cost.samples);
  const u64 input_copies = source.header.layers > 1 ? 2 : 1;  // uploaded, and joined
  const Memory memory = request.destination.memory;
  const u64 download = memory == Memory::device ? 0 : task.output_bytes;
  const double coded_bits = 8 * double(input) / double(std::max<u64>(cost.samples, 1));
  const auto scratch = u64(double(cost.samples) * scratch_bytes_per_sample(source.header, coded_bits));
  const u64 tables = cost.blocks * kJobBytes + kBytesPerPicture;
  return {
      with_rounding(input_copies * input + tables + std::max(scratch, download)),
      with_rounding(input + tables + cost.blocks * kIndexBytes + (memory == Memory::host ? download : 0))};
}

}  // namespace

u64 gpu_batch_samples(u32 multiprocessors) {
  return std::max(tuning::kBatchSamplesPerMultiprocessor * multiprocessors, tuning::kMinBatchSamples);
}

Cost gpu_cost(const Task& task, u32 multiprocessors) {
  const Image::Source& source = task.source();
  const bool classic = source.header.coder != Header::Coder::ht;
  Cost cost;
  cost.samples = source.sample_count(task.whole, task.request.selection.reduce);
  cost.blocks = cost.samples >> block_samples_log2(source.codestream.parameters().coding->component);
  const auto [device, host] = working_bytes(task, cost);
  cost.working_bytes = device + host + bytes_of_coefficients(cost);
  cost.coefficient_bytes = classic ? bytes_of_coefficients(cost) : 0;
  cost.small = cost.samples <= tuning::kMaxSmallPicture;
  const u64 bytes =
      multiprocessors * (classic ? tuning::kClassicBytesPerMultiprocessor : tuning::kBytesPerMultiprocessor);
  const u64 fitting = bytes / (cost.working_bytes - host - cost.coefficient_bytes);
  if (cost.small) {
    const u64 in_batch = std::min<u64>(gpu_batch_samples(multiprocessors) / std::max<u64>(cost.samples, 1),
                                       tuning::kMaxBatchPictures);
    const u32 max_batches = classic ? tuning::kMaxUsefulClassicBatches : tuning::kSmallBatchesInFlight;
    cost.max_in_flight =
        u32(in_batch * std::clamp<u64>(fitting / in_batch, tuning::kSmallBatchesInFlight, max_batches));
  } else {
    const u32 least = classic ? tuning::kMinUsefulClassicFrames : tuning::kMinUsefulFrames;
    const u32 most = classic ? tuning::kMaxUsefulClassicFrames : tuning::kMaxUsefulFrames;
    cost.max_in_flight = u32(std::clamp<u64>(fitting, least, most));
  }
  return cost;
}

}  // namespace jp2cuda
