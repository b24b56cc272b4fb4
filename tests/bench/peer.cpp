// Times nvJPEG2000 at its best: pinned input, planar output on the device, a handle for each thread, and the
// best of several numbers of threads and decode states.
#include <atomic>
#include <cstring>
#include <deque>
#include <thread>
#include <utility>

#include "tests/bench/measure.h"
#include "tests/bench/nvjpeg2000.h"

namespace jp2cuda::bench {
namespace {

const nvjpeg2000::Library& api() {
  static const nvjpeg2000::Library library;
  return library;
}

template <class Create, class Destroy>
std::shared_ptr<void> make_handle(const Create& create, const Destroy& destroy) {
  void* handle = nullptr;
  create(&handle);
  return {handle, destroy};
}

class Output {
 public:
  explicit Output(const Header& header) : sample_bytes_(header.channels[0].depth > 8 ? 2 : 1) {
    for (const Channel& channel : header.channels) {
      const Size size =
          sizes_.emplace_back(Size{header.size.width / channel.step_x, header.size.height / channel.step_y});
      pitches_.push_back(round_up(std::size_t(size.width) * sample_bytes_, 512));
      memory_.push_back(allocate(pitches_.back() * size.height, false));
    }
  }

  // Calls use(Image*) for the part that starts at this pixel.
  template <class Use>
  void view(u32 x, u32 y, Use use) {
    std::vector<void*> planes;
    for (std::size_t c = 0; c < memory_.size(); ++c) {
      planes.push_back(static_cast<u8*>(memory_[c].get()) + y * pitches_[c] + x * sample_bytes_);
    }
    nvjpeg2000::Image image{planes.data(), pitches_.data(),
                            sample_bytes_ == 1 ? nvjpeg2000::Image::kUint8 : nvjpeg2000::Image::kUint16,
                            u32(planes.size())};
    use(&image);
  }

  Planes download() const {
    Planes planes;
    for (std::size_t c = 0; c < memory_.size(); ++c) {
      Data bytes(pitches_[c] * sizes_[c].height);
      check(cudaMemcpy(bytes.data(), memory_[c].get(), bytes.size(), cudaMemcpyDeviceToHost));
      planes.push_back(
          testing::read_samples(bytes.data(), sizes_[c], pitches_[c], sample_bytes_, sample_bytes_));
    }
    return planes;
  }

 private:
  u32 sample_bytes_;
  std::vector<Size> sizes_;
  std::vector<std::size_t> pitches_;
  std::vector<std::shared_ptr<void>> memory_;
};

// One thread's handle and decode states.
class Worker {
 public:
  Worker(const Header& header, u32 states, Output* shared_output)
      : header_(header), shared_output_(shared_output) {
    for (u32 i = 0; i < states; ++i) {
      Slot& slot = slots_.emplace_back();
      slot.state =
          make_handle([&](void** state) { api().create_state(handle_.get(), state); }, api().destroy_state);
      if (!shared_output) slot.output.emplace(header);
    }
  }

  void submit_frame(Bytes frame) {
    Slot& slot = free_slot();
    api().parse(handle_.get(), frame.data(), frame.size(), 0, 0, slot.parsed.get());
    slot.output->view(0, 0, [&](nvjpeg2000::Image* image) {
      api().decode(handle_.get(), slot.state.get(), slot.parsed.get(), slot.options.get(), image,
                   slot.stream.get());
    });
  }

  // Every `step`th tile, from `first` on.
  void submit_tiles(Bytes frame, u32 first, u32 step) {
    void* parsed = slots_[0].parsed.get();
    api().parse(handle_.get(), frame.data(), frame.size(), 0, 0, parsed);
    for (u32 tile = first; tile < header_.tiles.width * header_.tiles.height; tile += step) {
      Slot& slot = free_slot();
      shared_output_->view(tile % header_.tiles.width * header_.tile_size.width,
                           tile / header_.tiles.width * header_.tile_size.height,
                           [&](nvjpeg2000::Image* image) {
                             api().decode_tile(handle_.get(), slot.state.get(), parsed, slot.options.get(),
                                               tile, 0, image, slot.stream.get());
                           });
    }
  }

  void wait() {
    for (const Slot& slot : slots_) check(cudaStreamSynchronize(slot.stream.get()));
  }

  const Output& first_output() const { return slots_[0].output.value(); }

 private:
  struct Slot {
    std::shared_ptr<void> state;
    std::shared_ptr<CUstream_st> stream = make_stream();
    std::shared_ptr<void> parsed = make_handle(api().create_parsed, api().destroy_parsed);
    std::shared_ptr<void> options = make_handle(api().create_options, api().destroy_options);
    std::optional<Output> output;
  };

  Slot& free_slot() {
    Slot& slot = slots_[next_++ % slots_.size()];
    check(cudaStreamSynchronize(slot.stream.get()));
    return slot;
  }

  const Header& header_;
  Output* shared_output_;
  std::shared_ptr<void> handle_ = make_handle(api().create, api().destroy);
  std::deque<Slot> slots_;
  std::size_t next_ = 0;
};

// A number of threads, each with a number of states.
class Team {
 public:
  Team(const Header& header, const std::vector<Bytes>& frames, u32 threads, u32 states, Output* shared_output)
      : frames_(frames), states_(states) {
    for (u32 i = 0; i < threads; ++i) workers_.emplace_back(header, states, shared_output);
  }

  // Frames a second, with each thread decoding frames of its own. Each state keeps to one of the frames: with
  // frames that change, deep teams stall for a long time before they reach their rate.
  double rate(double seconds) {
    std::atomic<u64> done = 0;
    const double start = seconds_now();
    on_each_thread([&](Worker& worker, u32 index) {
      do {
        for (u32 i = 0; i < states_; ++i) {
          worker.submit_frame(frames_[(index * states_ + i) % frames_.size()]);
        }
        done += states_;
      } while (seconds_now() - start < seconds);
    });
    return double(done) / (seconds_now() - start);
  }

  void decode_by_tiles() {
    on_each_thread(
        [&](Worker& worker, u32 index) { worker.submit_tiles(frames_[0], index, u32(workers_.size())); });
  }

 private:
  template <class Work>
  void on_each_thread(Work work) {
    std::vector<std::jthread> threads;
    for (u32 i = 0; i < workers_.size(); ++i) {
      threads.emplace_back([&, i] {
        work(workers_[i], i);
        workers_[i].wait();
      });
    }
  }

  const std::vector<Bytes>& frames_;
  u32 states_;
  std::deque<Worker> workers_;
};

// Each number of threads goes deeper while that still gains. A team is tried briefly, and for a whole second
// if it may be the best.
double best_rate(const Workload& workload, const std::vector<Bytes>& frames) {
  const bool huge = frames[0].size() > 32 << 20;  // then each state takes gigabytes
  double best = 0;
  for (const u32 threads : {8, 16}) {
    double shallower = 0;
    for (u32 states = huge ? 1 : 2; threads * states <= (huge ? 16 : 256); states *= 2) {
      Team team(workload.header, frames, threads, states, nullptr);
      team.rate(0);
      const double trial = team.rate(0.3);
      if (trial > 0.97 * best) best = std::max(best, team.rate(1));
      if (trial < 1.03 * std::exchange(shallower, trial)) break;
    }
  }
  return best;
}

}  // namespace

void measure_peer(const Workload& workload) {
  int version[3] = {};
  for (int i = 0; i < 3; ++i) api().property(i, &version[i]);
  report("peer",
         std::to_string(version[0]) + "." + std::to_string(version[1]) + "." + std::to_string(version[2]),
         "loaded", 1);
  std::vector<std::shared_ptr<void>> pinned;
  std::vector<Bytes> frames;
  for (const Data& frame : workload.frames) {
    pinned.push_back(allocate(frame.size(), true));
    frames.emplace_back(static_cast<u8*>(std::memcpy(pinned.back().get(), frame.data(), frame.size())),
                        frame.size());
  }

  Worker alone(workload.header, 1, nullptr);
  std::size_t next = 0;
  const auto one_frame = [&] {
    alone.submit_frame(frames[next++ % frames.size()]);
    alone.wait();
  };
  const double start = seconds_now();
  one_frame();
  double latency = 1e3 * (seconds_now() - start);
  workload.check(alone.first_output().download());
  // If it does, whole frames are no match for shared tiles, and would take minutes.
  const bool crawls = latency > 2000;
  if (!crawls) latency = median_latency(one_frame);
  double rate = crawls ? 1e3 / latency : best_rate(workload, frames);

  for (const u32 states : {4, 8}) {
    if (workload.header.tiles == Size{1, 1}) break;
    Output output(workload.header);
    Team team(workload.header, frames, 8, states, &output);
    latency = std::min(latency, median_latency([&] { team.decode_by_tiles(); }));
    workload.check(output.download());
    rate = std::max(rate, 1e3 / latency);
  }
  report(workload.name, "nvjpeg2000 cuda", "latency_ms", latency);
  report(workload.name, "nvjpeg2000 cuda", "fps", rate);
}

}  // namespace jp2cuda::bench
