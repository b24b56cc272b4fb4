#include "core/compose/composer.h"

#include "core/base/io_threads.h"
#include "core/base/tuning.h"

namespace jp2cuda {

void Composer::start(std::shared_ptr<const Event> destinations_free) {
  destinations_free_ = std::move(destinations_free);
  run_on_io_thread_or_here([this] { run(); });
}

bool Composer::wait(JobQueue::Timeout timeout) {
  std::unique_lock lock(mutex_);
  return wait_until_true(ended_, lock, timeout, [&] { return has_ended_; });
}

void Composer::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  for (Job* job : running_) queue_.cancel(*job);
}

// Once the lock is let go, the composer may be destroyed.
void Composer::run() {
  const Status status = status_of([&] { fly_all(); });
  if (!flights_.empty()) resample(flights_.back());
  for (; !flights_.empty(); flights_.pop_front()) land(flights_.front());
  for (const auto& item : items_) {
    if (item->finished) continue;
    if (item->frame.has_pixels()) item->frame = {.status = status};
    finish(*item);
  }
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  ended_.notify_all();
}

// Items that may share tiles come together.
void Composer::fly_all() {
  constexpr std::size_t kFlights = 3;  // one is read, one decoded, and one resampled and copied out
  std::vector<ComposedItem*> order;
  order.reserve(items_.size());
  for (const auto& item : items_) order.push_back(item.get());
  std::ranges::stable_sort(order, {}, [](const ComposedItem* item) {
    const View& view = item->view;
    return item->mosaic ? std::tuple(reinterpret_cast<std::uintptr_t>(item->mosaic.get()), view.level,
                                     view.reduce, view.y.begin)
                        : std::tuple<std::uintptr_t, u32, u32, i64>();
  });

  const u64 max_bytes =
      std::clamp<u64>(queue_.ledger().budget() / tuning::kBudgetOverWave, 1, tuning::kMaxWaveBytes);
  u32 row = 0;
  for (auto next = order.begin(); next != order.end();) {
    throw_if_cancelled(cancelled_);
    Wave wave(max_bytes, queue_.device() != nullptr);
    while (next != order.end() && !wave.is_full()) {
      row = (*next)->frame.has_pixels() ? wave.add(**next, row) : (*next)->view.size.height;
      if (row < (*next)->view.size.height) break;
      row = 0;
      ++next;
    }
    Flight& flight = flights_.emplace_back(Flight{std::move(wave)});
    flight.failure = status_of([&] { launch(flight); });
    if (flights_.size() > 1) resample(flights_.end()[-2]);
    if (flights_.size() < kFlights) continue;
    land(flights_.front());
    flights_.pop_front();
  }
}

// The first tiles are decoded while the rest are read.
void Composer::launch(Flight& flight) {
  const u64 bytes = flight.wave.place_pieces() + 1;
  while (!queue_.wait_for_room(account_, kCancelPollInterval)) throw_if_cancelled(cancelled_);
  flight.store = queue_.device() ? queue_.ledger().lend_to_engine(bytes) : queue_.allocate_host(bytes);
  u64 shares = 0;
  for (std::span<Wave::Tile* const> rest = flight.wave.tiles(); !rest.empty();) {
    const auto some = rest.first(std::min<std::size_t>(rest.size(), tuning::kTilesOpenedTogether));
    rest = rest.subspan(some.size());
    std::list<TileTasks> made;
    Job& job = made.emplace_back(queue_, account_, colors_, flight.store.get()).job();
    made.front().make(some, cancelled_);
    for (const auto& task : job.items) shares += task->cost.share();

    const std::lock_guard lock(mutex_);
    throw_if_cancelled(cancelled_);
    running_.push_back(&job);
    flight.tasks.splice(flight.tasks.end(), made);
    queue_.submit(job);
  }
  share_of_item_ = shares / std::max<u64>(flight.wave.bands().size(), 1) + 1;
}

// Waits for its tiles, once the next flight is launched or there is none.
void Composer::resample(Flight& flight) {
  for (TileTasks& tasks : flight.tasks) {
    queue_.wait(tasks.job(), std::nullopt);
    const std::lock_guard lock(mutex_);
    running_.pop_front();
  }
  const std::list<TileTasks> decoded = std::exchange(flight.tasks, {});
  if (!flight.failure.ok()) return;
  flight.failure = status_of([&] {
    throw_if_cancelled(cancelled_);
    for (const TileTasks& tasks : decoded) tasks.tell_tiles();
    flight.step = flight.wave.resampling(flight.store.get());
    flight.step.destination_free = destinations_free_;
    flight.resampled = queue_.start_resampling(flight.step);
  });
}

void Composer::land(Flight& flight) {
  const Status status = flight.failure.ok() ? flight.resampled.get() : flight.failure;
  for (std::size_t i = 0; i < flight.wave.bands().size(); ++i) {
    const Wave::Band& band = flight.wave.bands()[i];
    ComposedItem& item = *band.item;
    if (item.finished) continue;
    if (item.frame.has_pixels() && !status.ok()) item.frame = {.status = status};
    if (item.frame.has_pixels() && flight.step.overflows[i]) {
      item.frame = {.status = {Code::bad_request,
                               "a value is too large for float16; scale it, or take float32 or bfloat16"}};
    }
    if (band.end_row == item.view.size.height) finish(item);
  }
}

void Composer::finish(ComposedItem& item) {
  if (item.epilogue && item.frame.has_pixels()) item.epilogue();
  item.epilogue = nullptr;
  item.finished = true;
  ++finished_;
}

}  // namespace jp2cuda
