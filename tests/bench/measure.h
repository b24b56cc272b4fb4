// The stopwatches that every decoder is timed with.
#pragma once

#include <atomic>
#include <functional>
#include <iostream>
#include <mutex>
#include <vector>

#include "kernels/types.h"

namespace jp2cuda::bench {

double seconds_now();
double cpu_seconds();
u32 host_cores();

// Calls work(0) to work(count - 1) side by side, and waits for them.
void on_threads(u32 count, const std::function<void(u32)>& work);

// Prints one figure for bench.py, which takes the median of those that have the same name.
template <class Value>
void report(const std::string& figure, const Value& value) {
  std::cout << figure << '\t' << value << std::endl;
}

double milliseconds_of(const std::function<void()>& call);

// The median time of one call, in milliseconds. There is a call for each of `frames`, from 3 to 64.
double median_latency(std::size_t frames, const std::function<void()>& one_frame);

struct Rate {
  double fps;
  double cores;
};

void report(const Rate& rate);

// Times a pipeline that is kept full, in consecutive windows. Frames tend to finish in bursts, so a window
// is a whole number of rounds, and a round is as many frames as are in flight. The first round is left out.
class Meter {
 public:
  struct MinWindow {
    double seconds;
    u64 rounds;
  };
  static constexpr MinWindow kRun{0.3, 3};
  static constexpr MinWindow kTrial{0.1, 2};

  Meter(u64 round, MinWindow min_window, u32 windows)
      : round_(round), min_window_(min_window), windows_(windows) {}

  // A frame has finished. Any thread may say so.
  void count();

  bool done() const { return done_; }
  const std::vector<Rate>& rates() const { return rates_; }  // once done

 private:
  struct Mark {
    u64 frames = 0;
    double seconds = 0;
    double cpu_seconds = 0;
  };

  u64 round_;
  MinWindow min_window_;
  u32 windows_;
  std::atomic<u64> frames_ = 0;
  std::atomic<bool> done_ = false;
  std::mutex mutex_;
  Mark start_;
  std::vector<Rate> rates_;
};

}  // namespace jp2cuda::bench
