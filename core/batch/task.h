// A request on its way through an engine.
#pragma once

#include <atomic>

#include "core/batch/ticket.h"
#include "core/device/device.h"
#include "core/image/source.h"
#include "core/layout/output_format.h"
#include "core/packets/picture_tiles.h"

namespace jp2cuda {

class OutputPlan;

struct Task : Ticket {
  Task(Request asked, OutputFormat wanted) : request(std::move(asked)), format(std::move(wanted)) {}

  Request request;
  OutputFormat format;        // in place of the destination's layout
  Area whole;                 // the selected pixels
  std::optional<Area> group;  // if it stands for only these rows of them; see tile_groups.h
  u64 output_bytes = 0;       // that they take in that format
  std::shared_ptr<const Event> destination_free;  // recorded in the destination's after_stream
  std::atomic<bool> cancelled = false;
  PictureTiles tiles{source().codestream};

  // Where its bytes come from. Only a reader that may hang needs an I/O thread.
  enum class Fetching {
    by_workers,
    ahead,     // before it is admitted
    by_slice,  // in its batch, which it has to itself
  };
  Fetching fetching = Fetching::by_workers;

  // The engine fills these in. What a batch does for all its pictures is counted in the first.
  Frame frame{};
  u64 launches = 0;
  u64 blocks = 0;
  u64 bytes_uploaded = 0;
  bool ht_may_be_too_deep = false;  // see BlockLists

  const Image::Source& source() const { return request.image.source(); }
  Area area() const { return group.value_or(whole); }
  Selection decoded() const { return source().decoded_for(request.selection); }

  bool wants_every_packet(const OutputPlan& output) const;

  // Gets the tiles of some of its rows.
  void fetch(const Area& slice, const ForEach& for_each = nullptr);

  void note_damage(std::string_view damage) {
    if (frame.damage.empty()) frame.damage = damage;
  }
};

}  // namespace jp2cuda
