// Times nvJPEG2000 at its best, which a search over threads and decode states finds.
#include <numeric>

#include "tests/bench/job.h"
#include "tests/bench/peer_team.h"

namespace jp2cuda::bench {
namespace {

constexpr u32 kMaxStates = 1024;

struct Setup {
  Team* team = nullptr;
  TeamSize size{};
  double fps = 0;
};

// New states take a while to reach their rate, and a busy host can spoil a short trial. So where trials are
// quick, the best of three counts.
Setup try_flat_out(Team& team, const Input& input, TeamSize size) {
  double fps = team.decode_flat_out(input, size, Meter::kTrial, 1).at(0).fps;
  if (size.states / fps < 0.02) {
    for (const Rate& rate : team.decode_flat_out(input, size, Meter::kTrial, 2)) {
      fps = std::max(fps, rate.fps);
    }
  }
  report("tried", team.describe(size) + ": " + std::to_string(fps));
  return {&team, size, fps};
}

Setup faster(const Setup& a, const Setup& b) { return b.fps > a.fps ? b : a; }
bool is_quick_to_try(const Setup& setup) { return setup.size.states / setup.fps < 0.05; }

// Climbs from 8 threads. The states are doubled while that gains; then the same is tried from the best so far
// with 16 threads, and with fewer threads for as long as they do better.
class RateSearch {
 public:
  RateSearch(Team& team, const Input& input, u32 min_states_per_thread) : team_(team), input_(input) {
    const auto with_threads = [&](u32 threads) {
      return TeamSize{threads, std::max(best_.size.states, threads * min_states_per_thread)};
    };
    climb(with_threads(8));
    if (is_quick_to_try(best_) && min_states_per_thread == 2) {
      best_ = faster(best_, try_flat_out(team_, input_, {Team::kMaxThreads, Team::kMaxThreads}));
    }
    climb(with_threads(Team::kMaxThreads));
    for (u32 threads = 4; threads > 0 && best_.size.threads == 2 * threads; threads /= 2) {
      climb(with_threads(threads));
    }
  }

  Setup best() const { return best_; }

 private:
  // A gain of under 1% is noise, and one of under 3% ends the climb. Where trials are quick, it takes two.
  void climb(TeamSize size) {
    for (u32 misses = 0; size.states <= kMaxStates && team_.has_room_for(size.states); size.states *= 2) {
      const double before = best_.fps;
      const Setup tried = try_flat_out(team_, input_, size);
      if (tried.fps > 1.01 * before) best_ = tried;
      misses = tried.fps < 1.03 * before ? misses + 1 : 0;
      if (misses >= (is_quick_to_try(tried) ? 2 : 1)) return;
    }
  }

  Team& team_;
  const Input& input_;
  Setup best_;
};

Setup try_alone(Team& team, const Input& input, TeamSize size) {
  return {&team, size, 1e3 / milliseconds_of([&] { team.decode_alone(input, size, 0); })};
}

// Ordinary memory costs a copy on the host, so a rate that is high enough to feel it may want more threads.
Setup retuned_for_copies(const Setup& setup, const Input& input) {
  constexpr double kMinBytesPerSecond = 2e9;
  if (setup.size.threads == Team::kMaxThreads || setup.fps * double(input[0].size()) < kMinBytesPerSecond) {
    return setup;
  }
  Setup best = try_flat_out(*setup.team, input, setup.size);
  for (u32 threads = 2 * setup.size.threads; threads <= Team::kMaxThreads; threads *= 2) {
    const TeamSize size{threads, std::max(setup.size.states, 2 * threads)};
    if (setup.team->has_room_for(size.states)) best = faster(best, try_flat_out(*setup.team, input, size));
  }
  return best;
}

// One setup can settle at rates that differ by half, and keeps its rate until it is started again. So where
// trials are quick, the runs of the best of several starts count.
std::vector<Rate> runs_of_best_start(const Setup& setup, const Input& input, u32 runs) {
  constexpr u32 kStarts = 4;
  const auto total = [](const std::vector<Rate>& rates) {
    return std::transform_reduce(rates.begin(), rates.end(), 0.0, std::plus(), std::mem_fn(&Rate::fps));
  };
  std::vector<Rate> best;
  for (u32 start = 0; start < (is_quick_to_try(setup) ? kStarts : 1); ++start) {
    const std::vector<Rate> rates = setup.team->decode_flat_out(input, setup.size, Meter::kRun, runs);
    if (total(rates) > total(best)) best = rates;
  }
  return best;
}

}  // namespace

struct Peer::Setups {
  Team frames;
  std::optional<Team> tiles;
  Setup alone;
  Setup flat_out;
};

Peer::Peer(const Job& job) : setups_(new Setups{Team(job.workload, Team::Unit::frame)}) {
  auto& [frames, tiles, alone, flat_out] = *setups_;
  const Input input(job.workload, job.input);
  const bool tiled = job.workload.header.tiles != Size{1, 1};

  // It takes a whole frame's tiles one after another. If that lasts seconds, it is no match for tiles that
  // are shared out, and a search would last minutes.
  alone = try_alone(frames, input, {1, 1});
  if (!tiled || alone.fps > 0.5) {
    alone = try_alone(frames, input, {1, 1});
    const bool huge = input[0].size() > 32 << 20;  // then each state takes gigabytes
    flat_out = RateSearch(frames, input, huge ? 1 : 2).best();
  }
  if (!tiled) return;

  const Setup by_tiles = RateSearch(tiles.emplace(job.workload, Team::Unit::tile), input, 4).best();
  flat_out = faster(flat_out, by_tiles);
  for (const TeamSize size : {TeamSize{8, 32}, TeamSize{8, 64}, TeamSize{16, 64}, by_tiles.size}) {
    tiles->decode_alone(input, size, 0);
    alone = faster(alone, try_alone(*tiles, input, size));
  }
}

Peer::~Peer() = default;

void Peer::measure(const Job& job) {
  const Setup& alone = setups_->alone;
  const Input input(job.workload, job.input);
  const Setup flat_out =
      job.input == Memory::host ? retuned_for_copies(setups_->flat_out, input) : setups_->flat_out;
  report("version", peer_version());

  u64 n = 0;
  const auto one_frame = [&] { alone.team->decode_alone(input, alone.size, n++); };
  alone.team->clear_pixels();
  for (std::size_t i = 0; i < job.workload.frames.size(); ++i) one_frame();
  alone.team->check_pixels();
  for (u32 run = 0; run < job.runs; ++run) {
    report("latency_ms", median_latency(job.workload.frames.size(), one_frame));
  }

  flat_out.team->clear_pixels();
  for (const Rate& rate : runs_of_best_start(flat_out, input, job.runs)) report(rate);
  flat_out.team->check_pixels();
  report("setup", flat_out.team->describe(flat_out.size));
}

}  // namespace jp2cuda::bench
