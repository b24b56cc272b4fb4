#include "tests/emulator/grid.h"

#include <sanitizer/common_interface_defs.h>

#include <pthread.h>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "kernels/tuning.h"

#ifdef JP2CUDA_ADDRESS_SANITIZER
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#else
#define START_SWITCH(...)
#define FINISH_SWITCH(...)
#endif

namespace jp2cuda::emulator {
namespace {

namespace context = boost::context::detail;

constexpr u32 kMaxThreads = 256;
constexpr std::size_t kStackBytes = 64 << 10;

[[noreturn]] void abort_kernel(const char* why) {
  std::fprintf(stderr, "emulator: %s\n", why);
  std::abort();
}

// Opens when every thread of its group that has not returned is there.
struct Barrier {
  u32 members = 0;
  u32 waiting = 0;
  u32 round = 0;

  void open_if_complete() {
    if (waiting < members) return;
    waiting = 0;
    ++round;
  }
};

// What a lane brings to a shuffle.
struct Offer {
  u32 round = ~0U;
  u32 mask = 0;
  u32 value = 0;
};

struct Fiber {
  std::unique_ptr<char[]> memory;
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
  context::fcontext_t context = nullptr;
  bool running = false;
  const Barrier* barrier = nullptr;  // that it waits at, until its round has passed
  u32 round = 0;
  std::array<Offer, 2> offers;  // in turn, so that a lane may run one shuffle ahead of the others

  bool ready() const { return running && (!barrier || barrier->round != round); }
};

// Fibers switch to each other directly, and back to the host when all have returned.
class Block {
 public:
  void run(u32 threads, const std::function<void()>& kernel) {
    kernel_ = &kernel;
    threads_ = threads;
    block_barrier_ = {threads};
    for (u32 i = 0; i < threads; ++i) {
      warp_barriers_[i / tuning::kWarp] = {tuning::kWarp};
      Fiber& fiber = fibers_[i];
      if (!fiber.memory) create(fiber, i);
      fiber.running = true;
      fiber.barrier = nullptr;
      fiber.offers = {};
    }
    current_ = &host_;
    switch_to(0);
  }

  void meet(Barrier& barrier) {
    current_->barrier = &barrier;
    current_->round = barrier.round;
    ++barrier.waiting;
    barrier.open_if_complete();
    if (!current_->ready()) switch_to_next();
    current_->barrier = nullptr;
  }

  u32 shuffle(u32 mask, u32 value, u32 from_lane) {
    return offer_of(from_lane, make_offer(mask, value), mask);
  }

  u32 ballot(u32 mask, bool vote) {
    const u32 round = make_offer(mask, vote);
    u32 votes = 0;
    for (u32 lane = 0; lane < tuning::kWarp; ++lane) {
      if ((mask >> lane) & 1) votes |= offer_of(lane, round, mask) << lane;
    }
    return votes;
  }

  Barrier& block_barrier() { return block_barrier_; }
  Barrier& warp_barrier() { return warp_barriers_[threadIdx.x / tuning::kWarp]; }

 private:
  // Waits for the other lanes' offers, and returns their round.
  u32 make_offer(u32 mask, u32 value) {
    if (!((mask >> threadIdx.x % tuning::kWarp) & 1)) {
      abort_kernel("a lane is not in the mask of its shuffle");
    }
    const u32 round = warp_barrier().round;
    current_->offers[round % 2] = {round, mask, value};
    meet(warp_barrier());
    return round;
  }

  u32 offer_of(u32 lane, u32 round, u32 mask) const {
    const Offer& offer =
        fibers_[threadIdx.x / tuning::kWarp * tuning::kWarp + lane % tuning::kWarp].offers[round % 2];
    if (offer.round != round) abort_kernel("a shuffle reads from a lane that takes no part in it");
    if (offer.mask != mask) abort_kernel("the lanes of a shuffle give different masks");
    return offer.value;
  }

  static void create(Fiber& fiber, u32 index) {
    // Stacks of unequal length keep their tops out of each other's cache sets.
    fiber.stack_bytes = kStackBytes + std::size_t(index % 32) * 192;
    fiber.memory.reset(new char[fiber.stack_bytes]);
    fiber.stack = fiber.memory.get();
    fiber.context = context::make_fcontext(fiber.memory.get() + fiber.stack_bytes, fiber.stack_bytes, enter);
  }

  // A fiber lives on, and is the same thread of every later block.
  static void enter(context::transfer_t transfer) {
    Block& self = *static_cast<Block*>(transfer.data);
    self.arrive(transfer, nullptr);
    for (;;) {
      (*self.kernel_)();
      self.current_->running = false;
      for (Barrier* barrier : {&self.block_barrier(), &self.warp_barrier()}) {
        --barrier->members;
        barrier->open_if_complete();
      }
      self.switch_to_next();
    }
  }

  // The same warp goes on for as long as it can, so warps run far out of step, as they may on a GPU.
  void switch_to_next() {
    const u32 first = threadIdx.x / tuning::kWarp * tuning::kWarp;
    for (u32 i = 1; i < tuning::kWarp; ++i) {
      const u32 next = first + (threadIdx.x + i) % tuning::kWarp;
      if (fibers_[next].ready()) return switch_to(next);
    }
    for (u32 next = 0; next < threads_; ++next) {
      if (fibers_[next].ready()) return switch_to(next);
    }
    if (block_barrier_.members > 0) abort_kernel("threads wait at different barriers");
    jump(host_);
  }

  void switch_to(u32 thread) {
    threadIdx.x = thread;
    jump(fibers_[thread]);
  }

  void jump(Fiber& to) {
    previous_ = current_;
    current_ = &to;
    void* sanitizer_state = nullptr;
    START_SWITCH(&sanitizer_state, to.stack, to.stack_bytes);
    arrive(context::jump_fcontext(to.context, this), sanitizer_state);
  }

  void arrive(context::transfer_t transfer, [[maybe_unused]] void* sanitizer_state) {
    FINISH_SWITCH(sanitizer_state, &previous_->stack, &previous_->stack_bytes);
    previous_->context = transfer.fctx;
  }

  const std::function<void()>* kernel_ = nullptr;
  u32 threads_ = 0;
  std::array<Fiber, kMaxThreads> fibers_;
  Fiber host_;
  Fiber* current_ = nullptr;
  Fiber* previous_ = nullptr;
  Barrier block_barrier_;
  std::array<Barrier, kMaxThreads / tuning::kWarp> warp_barriers_;
};

std::mutex grid_mutex;
Block& block = *new Block;  // never destroyed: a kernel may be running on its stacks during exit()
bool in_fibers = false;

// A forked child has no thread that would end a running kernel.
const int kForkHandlers =
    pthread_atfork([] { grid_mutex.lock(); }, [] { grid_mutex.unlock(); }, [] { grid_mutex.unlock(); });

Block& running_block() {
  if (!in_fibers) abort_kernel("a kernel that is launched as independent threads has a barrier");
  return block;
}

}  // namespace

void run_grid(u32 blocks, u32 threads, bool cooperative, const std::function<void()>& kernel) {
  if (blocks == 0 || threads > kMaxThreads || threads % tuning::kWarp != 0) {
    abort_kernel("invalid launch shape");
  }
  const std::lock_guard lock(grid_mutex);
  in_fibers = cooperative;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    if (cooperative) {
      block.run(threads, kernel);
    } else {
      for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel();
    }
  }
}

void meet_block() { running_block().meet(block.block_barrier()); }
void meet_warp() { running_block().meet(block.warp_barrier()); }
u32 shuffle(u32 mask, u32 value, u32 from_lane) { return running_block().shuffle(mask, value, from_lane); }
u32 ballot(u32 mask, bool vote) { return running_block().ballot(mask, vote); }

}  // namespace jp2cuda::emulator
