#include "core/batch/uploads.h"

#include <cstring>

#include "core/base/tuning.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace jp2cuda {
namespace {

// An ordinary store first reads its cache line from memory, which is half as much traffic again, and the CPU
// will not read these bytes. So long runs bypass the caches.
void copy_for_upload(u8* to, Bytes from) {
#ifdef __SSE2__
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kMinStreamed = 2048;
  if (from.size() >= kMinStreamed) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % kLine;
    const std::size_t end = head + (from.size() - head) / kLine * kLine;
    std::memcpy(to, from.data(), head);
    for (std::size_t at = head; at < end; at += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[at])));
    }
    _mm_sfence();
    to += end;
    from = from.subspan(end);
  }
#endif
  std::copy(from.begin(), from.end(), to);
}

// The readers take whole words, and fetch ahead.
u64 with_slack(u64 bytes) { return round_up(bytes, sizeof(u32)) + kernels::kInputSlack; }

}  // namespace

// The bus is fastest between addresses that are aligned alike.
Uploads::Slot Uploads::add_pinned(Bytes bytes) {
  const u64 lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % Arena::kAlignment;
  pinned_.push_back({bytes, direct_.take(with_slack(lead + bytes.size())) + lead});
  return {Region::direct, pinned_.back().offset};
}

Uploads::Slot Uploads::add_copied(Bytes bytes) {
  const Slot slot = add_gathered({}, bytes.size());
  copies_.back().whole = {bytes, 0};
  return slot;
}

Uploads::Slot Uploads::add_gathered(std::span<const InputRun> runs, u64 bytes) {
  const u64 offset = staged_.take(with_slack(bytes));
  copies_.push_back({offset, offset + bytes, {}, runs});
  return {Region::staged, offset};
}

Uploads::Slot Uploads::add_joined(u64 bytes) {
  return {Region::joined, bytes ? joined_.take(with_slack(bytes)) : 0};
}

u64 Uploads::offset_of(const Slot& slot) const {
  return slot.offset + (slot.region == Region::direct   ? 0
                        : slot.region == Region::joined ? direct_.size()
                                                        : staging_offset());
}

void Uploads::send_direct(const Uploader& uploader, u8* device) const {
  for (const InputRun& run : pinned_) uploader({device + run.offset, run.bytes.data(), run.bytes.size()});
}

// Each chunk goes up as soon as it is staged. If there is just one, it goes together with the tables.
void Uploads::send_staged(const Uploader& uploader, u8* device, u8* staging, u64 end,
                          const std::function<void()>& write_tables, const Team& team,
                          u32 batches_in_flight) const {
  const u64 input = copies_.empty() ? 0 : round_up(copies_.back().end, kStagedAlignment);
  const u64 wanted =
      std::clamp(input * batches_in_flight / tuning::kChunksInFlight, tuning::kMinChunk, tuning::kMaxChunk);
  const auto chunks = u32(input / wanted);
  if (chunks <= 1) {
    stage(staging, 0, input);
    write_tables();
    return send(uploader, device, staging, 0, end);
  }
  const auto start_of = [&](u32 chunk) {
    return std::min(round_up(input * chunk / chunks, Arena::kAlignment), input);
  };
  team.for_each(1 + chunks, [&](u32 index) {
    if (index == 0) {
      write_tables();
      return send(uploader, device, staging, input, end);
    }
    stage(staging, start_of(index - 1), start_of(index));
    send(uploader, device, staging, start_of(index - 1), start_of(index));
  });
}

// Copies the input that belongs in a range of the staging buffer.
void Uploads::stage(u8* staging, u64 begin, u64 end) const {
  auto copy =
      std::partition_point(copies_.begin(), copies_.end(), [&](const Copy& c) { return c.end <= begin; });
  for (; copy != copies_.end() && copy->offset < end; ++copy) {
    const std::span<const InputRun> runs = copy->runs.empty() ? std::span(&copy->whole, 1) : copy->runs;
    auto run = std::partition_point(runs.begin(), runs.end(), [&](const InputRun& r) {
      return copy->offset + r.offset + r.bytes.size() <= begin;
    });
    for (; run != runs.end() && copy->offset + run->offset < end; ++run) {
      const u64 start = copy->offset + run->offset;
      const u64 from = std::max(start, begin);
      copy_for_upload(staging + from,
                      run->bytes.subspan(from - start, std::min(start + run->bytes.size(), end) - from));
    }
  }
}

void Uploads::list_red_zones(std::vector<ByteRange>& zones) const {
  direct_.list_red_zones(0, zones);
  joined_.list_red_zones(direct_.size(), zones);
  staged_.list_red_zones(staging_offset(), zones);
}

}  // namespace jp2cuda
