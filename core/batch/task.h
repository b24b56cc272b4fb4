// A request on its way through an engine.
#pragma once

#include <atomic>

#include "core/codestream/source.h"
#include "core/layout/output_format.h"
#include "core/runtime/device.h"

namespace jp2cuda {

// What a picture is expected to take, from its main header alone.
struct Cost {
  u64 samples = 0;
  u64 blocks = 0;
  u64 working_bytes = 0;  // while it is decoded
  u64 brief_bytes = 0;    // those of them that it has only for a short time, at its end
  u64 held_bytes = 0;     // of input and destination, from its submission until it is received
  u32 max_in_flight = 1;  // of pictures like it
  bool small = false;     // it may share a batch

  // Pictures in flight may have shares that add up to kWhole.
  static constexpr u64 kWhole = u64(1) << 40;
  u64 share() const { return kWhole / max_in_flight; }
};

struct Task {
  Request request;
  OutputFormat format;  // in place of the destination's layout
  Area whole;           // the selected pixels
  Cost cost;
  std::shared_ptr<const Event> destination_free;  // recorded in the destination's after_stream
  std::atomic<bool> cancelled = false;
  std::atomic<bool> started = false;

  // What it may have to wait for, such as a reader or a stream. It shares a batch only with tasks that have
  // the same.
  const void* company = nullptr;

  // The engine fills these in. What a batch does for all its pictures is counted in the first.
  Frame frame{};
  u64 launches = 0;
  u64 blocks = 0;
  u64 bytes_uploaded = 0;
  bool ht_may_be_too_deep = false;  // see JobLists

  const Image::Source& source() const { return request.image.source(); }
  Selection decoded() const { return source().decoded_for(request.selection); }

  void note_damage(std::string_view damage) {
    if (frame.damage.empty()) frame.damage = damage;
  }
};

}  // namespace jp2cuda
