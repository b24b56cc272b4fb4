// Windows of one large 16-bit band, and all of it, through the C API and through OpenJPEG.
#include <openjpeg.h>

#include "jp2cuda/jp2cuda_c.h"
#include "tests/bench/job.h"
#include "tests/bench/measure.h"
#include "tests/bench/memory.h"

namespace jp2cuda::bench {
namespace {

constexpr u32 kWindowSide = 256;
constexpr u32 kManyWindows = 1000;
constexpr u32 kLoneWindows = 11;

// The windows of a setting, and room for their samples, one after another. All are of one size.
class Windows {
 public:
  Windows(const Job& job, Memory memory) : workload_(job.workload), memory_(memory) {
    const Size size = workload_.header.size;
    std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): every decoder gets the same windows
    rects_.resize(job.setting == "windows" ? kManyWindows : kLoneWindows);
    for (Rect& rect : rects_) {
      rect = {testing::pick(random, 0, size.width - kWindowSide),
              testing::pick(random, 0, size.height - kWindowSide), kWindowSide, kWindowSide};
    }
    if (job.setting == "whole") rects_ = {{0, 0, size.width, size.height}};
    samples_ = allocate(bytes(), memory);
    clear();
  }

  u32 count() const { return u32(rects_.size()); }
  const Rect& rect(std::size_t i) const { return rects_[i]; }
  std::size_t area() const { return std::size_t(rects_[0].width) * rects_[0].height; }
  u16* samples(std::size_t i) const { return static_cast<u16*>(samples_.get()) + i * area(); }
  Memory memory() const { return memory_; }

  void clear() const {
    if (memory_ != Memory::device) return std::fill(samples(0), samples(count()), 0);
    bench::check(cudaMemset(samples(0), 0, bytes()));
    bench::check(cudaStreamSynchronize(nullptr));
  }

  void check() const {
    std::shared_ptr<void> on_host = samples_;
    if (memory_ == Memory::device) {
      on_host = allocate(bytes(), Memory::host);
      bench::check(cudaMemcpy(on_host.get(), samples(0), bytes(), cudaMemcpyDeviceToHost));
    }
    for (std::size_t i = 0; i < count(); ++i) {
      const u8* first = static_cast<const u8*>(on_host.get()) + i * area() * sizeof(u16);
      workload_.check_window(rects_[i], {first, rects_[i].width * sizeof(u16), sizeof(u16), sizeof(u16)});
    }
  }

 private:
  std::size_t bytes() const { return count() * area() * sizeof(u16); }

  const Workload& workload_;
  Memory memory_;
  std::vector<Rect> rects_;
  std::shared_ptr<void> samples_;
};

class SceneDecoder {
 public:
  explicit SceneDecoder(const Job& job) : path_(job.workload.first_file) {
    const jp2cuda_decoder_options options{.struct_size = sizeof(options),
                                          .backend = jp2cuda_backend(job.backend)};
    require(jp2cuda_decoder_create(&options, &decoder_, &error_));
  }
  ~SceneDecoder() { jp2cuda_decoder_destroy(decoder_); }
  SceneDecoder(const SceneDecoder&) = delete;
  SceneDecoder& operator=(const SceneDecoder&) = delete;

  // Opens the file, and decodes some of the windows as one job.
  void decode(const Windows& windows, u32 first, u32 count) {
    const jp2cuda_source source{.struct_size = sizeof(source), .path = path_.c_str()};
    jp2cuda_image* opened = nullptr;
    require(jp2cuda_image_open(&source, &opened, &error_));
    const std::shared_ptr<jp2cuda_image> image(opened, jp2cuda_image_close);

    std::vector<jp2cuda_selection> selections(count);
    std::vector<jp2cuda_destination> destinations(count);
    std::vector<jp2cuda_item> items(count);
    for (u32 i = 0; i < count; ++i) {
      const Rect& rect = windows.rect(first + i);
      selections[i] = {.struct_size = sizeof(jp2cuda_selection),
                       .has_region = 1,
                       .x = rect.x,
                       .y = rect.y,
                       .width = rect.width,
                       .height = rect.height,
                       .color = JP2CUDA_COLOR_RAW};
      destinations[i] = {
          .struct_size = sizeof(jp2cuda_destination),
          .data = windows.samples(first + i),
          .size = windows.area() * sizeof(u16),
          .memory = windows.memory() == Memory::device ? JP2CUDA_MEMORY_DEVICE : JP2CUDA_MEMORY_HOST,
          .type = JP2CUDA_UINT16};
      items[i] = {sizeof(jp2cuda_item), image.get(), &selections[i], &destinations[i]};
    }
    jp2cuda_job* started = nullptr;
    require(jp2cuda_submit(decoder_, items.data(), count, nullptr, JP2CUDA_FOREVER, &started, &error_));
    const std::shared_ptr<jp2cuda_job> job(started, jp2cuda_job_release);
    require(jp2cuda_job_wait(job.get(), JP2CUDA_FOREVER, &error_));
  }

 private:
  void require(jp2cuda_status status) const {
    if (status != JP2CUDA_OK) throw std::runtime_error(error_.message);
  }

  std::string path_;
  jp2cuda_decoder* decoder_ = nullptr;
  jp2cuda_error error_{};
};

void decode_area(const Workload& workload, const Rect& area, u32 threads, u16* into, std::size_t pitch) {
  const testing::Planes planes =
      testing::decode_with_reference(workload.frames[0], {}, threads, area).value();
  for (std::size_t y = 0; y < area.height; ++y) {
    std::copy_n(&planes[0].values[y * area.width], area.width, into + y * pitch);
  }
}

// Each core takes the next piece of work when it comes free.
void share_out(u32 count, const std::function<void(u32)>& work) {
  std::atomic<u32> next = 0;
  on_threads(host_cores(), [&](u32 /*thread*/) {
    for (u32 i = next++; i < count; i = next++) work(i);
  });
}

void decode_tile_by_tile(const Workload& workload, u16* into) {
  const Header& header = workload.header;
  share_out(header.tiles.width * header.tiles.height, [&](u32 i) {
    const u32 x = i % header.tiles.width * header.tile_size.width;
    const u32 y = i / header.tiles.width * header.tile_size.height;
    const Rect tile{x, y, std::min(header.tile_size.width, header.size.width - x),
                    std::min(header.tile_size.height, header.size.height - y)};
    decode_area(workload, tile, 1, into + std::size_t(y) * header.size.width + x, header.size.width);
  });
}

double median_of_each(const Windows& windows, const std::function<void(u32)>& decode) {
  u32 n = 0;
  return median_latency(windows.count(), [&] { decode(n++ % windows.count()); });
}

// `run` gives a request's milliseconds. No run is begun after three seconds.
void measure_runs(const Job& job, const Windows& windows, const std::function<double()>& run) {
  const double start = seconds_now();
  for (u32 i = 0; i < job.runs && seconds_now() - start < 3; ++i) {
    windows.clear();
    const double milliseconds = run();
    report("latency_ms", milliseconds);
    report("fps", 1e3 * (job.setting == "windows" ? windows.count() : 1) / milliseconds);
  }
  windows.check();
}

}  // namespace

void measure_scene(const Job& job) {
  const Windows windows(job, job.setting == "whole" ? Memory::host : job.output);
  SceneDecoder decoder(job);
  const auto run = [&] {
    if (job.setting == "window") {
      return median_of_each(windows, [&](u32 i) { decoder.decode(windows, i, 1); });
    }
    return milliseconds_of([&] { decoder.decode(windows, 0, windows.count()); });
  };
  // The pools grow to their size.
  for (const double start = seconds_now(); seconds_now() - start < 0.4;) run();
  measure_runs(job, windows, run);
}

void measure_scene_with_openjpeg(const Job& job) {
  const Windows windows(job, Memory::host);
  const auto on = [&](u32 threads) {
    return [&, threads](u32 i) {
      decode_area(job.workload, windows.rect(i), threads, windows.samples(i), kWindowSide);
    };
  };
  report("version", opj_version());
  measure_runs(job, windows, [&] {
    if (job.setting == "windows") return milliseconds_of([&] { share_out(windows.count(), on(1)); });
    if (job.setting == "window") {
      return std::min(median_of_each(windows, on(1)), median_of_each(windows, on(host_cores())));
    }
    return milliseconds_of([&] { decode_tile_by_tile(job.workload, windows.samples(0)); });
  });
}

}  // namespace jp2cuda::bench
