// A job: the one way in which pictures get decoded, whichever API they come through.
#pragma once

#include <condition_variable>
#include <functional>

#include "core/batch/task.h"
#include "core/schedule/admission.h"
#include "core/schedule/fetch_queue.h"

namespace jp2cuda {

// What one decoder's jobs come to, on a queue that several decoders may share. The queue's mutex guards it.
struct Account {
  Stats counts;
  u64 in_flight = 0;
  u64 unfinished_items = 0;
  u64 unfinished_bytes = 0;  // of their inputs and destinations
  std::condition_variable has_room;
};

struct Item : Task {
  using Task::Task;

  std::function<void()> epilogue;  // runs if the picture is decoded, and must not throw
  std::string warning;
  std::atomic<bool> finished = false;
  bool awaits_fetch = false;  // the queue's, under its mutex
};

struct Job : Flow {
  Job(Kind kind, Account& of_decoder) : Flow(kind), account(of_decoder) {}

  Account& account;
  std::deque<std::unique_ptr<Item>> items;  // a video's leave as they are received
  std::atomic<std::size_t> finished = 0;    // of them

  // The queue's, under its mutex.
  std::condition_variable progress;
  FetchQueue fetches{is_video()};
  std::list<Item*> unready;  // a video's frames that await a fetch, their own or an earlier one's
};

}  // namespace jp2cuda
