// The way up for a batch's input and job tables.
//
// Pinned input is transferred from where it lies, and the host never touches it. Any other is copied to the
// staging buffer, and the tables follow it there. On the device all of it lies in one range:
//
//     | direct input | joined segments | staged input | tables |
//                                      |--- staging buffer ----|
#pragma once

#include <functional>

#include "core/base/worker_pool.h"
#include "core/jobs/block_input.h"
#include "core/layout/arena.h"

namespace jp2cuda {

struct Upload {
  u8* device;
  const u8* pinned;
  u64 bytes;
};

// It queues the transfer, now or later. Threads may call it at once only if there is a team of them.
using Uploader = std::function<void(const Upload&)>;

class Uploads {
 public:
  enum class Region { direct, joined, staged };

  // Some bytes of the input, whose offset is known once everything has been added.
  struct Slot {
    Region region = Region::direct;
    u64 offset = 0;
  };

  // The bytes and the runs must last until they are sent.
  Slot add_pinned(Bytes bytes);
  Slot add_copied(Bytes bytes);
  Slot add_gathered(std::span<const InputRun> runs, u64 bytes);
  Slot add_joined(u64 bytes);

  // After all the input. Returns the offset in the staging buffer.
  u64 add_table(u64 bytes) { return staged_.take(bytes); }

  u64 offset_of(const Slot& slot) const;
  u64 staging_offset() const { return direct_.size() + joined_.size(); }  // on the device
  u64 staging_bytes() const { return staged_.size(); }
  u64 device_bytes() const { return staging_offset() + staging_bytes(); }
  u64 bytes_sent() const { return direct_.size() + staged_.size(); }

  // The place of direct input does not depend on what is added later, so it can go up first.
  u64 direct_bytes() const { return direct_.size(); }
  void send_direct(const Uploader& uploader, u8* device) const;

  // Queues the staging buffer up to `end`. `write_tables` is called once, perhaps on another thread, while
  // the input is on its way.
  void send_staged(const Uploader& uploader, u8* device, u8* staging, u64 end,
                   const std::function<void()>& write_tables, const Team& team, u32 batches_in_flight) const;

  // Queues a range of it that has been written.
  void send(const Uploader& uploader, u8* device, const u8* staging, u64 begin, u64 end) const {
    uploader({device + staging_offset() + begin, staging + begin, end - begin});
  }

  void list_red_zones(std::vector<ByteRange>& zones) const;

 private:
  // Either `whole`, or `runs`.
  struct Copy {
    u64 offset;
    u64 end;
    InputRun whole;
    std::span<const InputRun> runs;
  };

  static constexpr u64 kStagedAlignment = 16;

  void stage(u8* staging, u64 begin, u64 end) const;

  std::vector<InputRun> pinned_;
  std::vector<Copy> copies_;
  Arena direct_;
  Arena joined_;
  Arena staged_{kStagedAlignment};
};

}  // namespace jp2cuda
