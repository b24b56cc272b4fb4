// All that the admission policy knows of a picture.
#pragma once

#include "kernels/types.h"

namespace jp2cuda {

// What a picture is expected to take, from its main header alone.
struct Cost {
  u64 samples = 0;
  u64 blocks = 0;
  u64 working_bytes = 0;      // while it is decoded
  u64 coefficient_bytes = 0;  // those of them that it has only at its end, and so can share with others
  u64 input_bytes = 0;
  u64 held_bytes = 0;     // of input and destination, from its submission until it is received
  u32 max_in_flight = 1;  // of pictures like it
  bool small = false;     // it may share a batch

  // Pictures in flight may have shares that add up to kWhole.
  static constexpr u64 kWhole = u64(1) << 40;
  u64 share() const { return kWhole / max_in_flight; }
};

class Flow;

struct Ticket {
  enum class State { waiting, running, finished, withdrawn };

  bool has_ended() const { return state >= State::finished; }

  Cost cost;

  // What it may have to wait for, such as a stream. It shares a batch only with tickets that have the same.
  const void* batch_key = nullptr;

  // The policy's.
  Flow* flow = nullptr;
  State state = State::waiting;
  bool has_started = false;  // and counts for Admission::Limits::max_frames
  bool held = false;         // its input and destination count against the budget
};

}  // namespace jp2cuda
