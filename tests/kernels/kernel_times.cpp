// kernel-times BACKEND COUNT FILE... times each kernel by itself, on a batch of that many pictures, for which
// it takes the files in turn. One is a lone frame, and enough to fill the card are like frames that come flat
// out.
#include <fstream>
#include <iostream>
#include <thread>

#include "core/batch/batch_plan.h"
#include "core/engine/gpu_cost.h"
#include "core/memory/buffer_pool.h"

namespace jp2cuda {
namespace {

const char* kernel_of(const kernels::Launch& launch) {
  constexpr const char* kHtSteps[] = {"decode_ht_quads", "decode_ht_refinement", "decode_ht_samples"};
  constexpr const char* kNames[std::variant_size_v<kernels::Launch>] = {
      "join_segments", "decode_classic_blocks", nullptr,         "synthesize_level", "finish_samples",
      "map_channels",  "pack_picture",          "pack_pictures", "copy_rectangles",  "resample_arrays"};
  const auto* classic = std::get_if<kernels::ClassicLaunch>(&launch);
  if (classic && classic->step == kernels::ClassicLaunch::Step::coefficients) {
    return "write_classic_coefficients";
  }
  const auto* ht = std::get_if<kernels::HtLaunch>(&launch);
  return ht ? kHtSteps[int(ht->step)] : kNames[launch.index()];
}

// No kernel writes over its own input, so it can be repeated. Returns the median.
double microseconds_of(const kernels::Launch& launch, Stream& stream) {
  std::array<double, 9> times{};
  for (double& time : times) {
    stream.mark(0);
    stream.launch(launch);
    stream.mark(1);
    while (!stream.idle()) std::this_thread::yield();
    time = std::chrono::duration<double, std::micro>(stream.time_between(0, 1)).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

Image open_in_memory(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) fail(Code::bad_request, "cannot open ", path);
  const auto bytes =
      std::make_shared<std::vector<u8>>(std::istreambuf_iterator<char>(in), std::istreambuf_iterator<char>());
  return checked(Image::open(*bytes, bytes));
}

void time_kernels(const std::shared_ptr<Device>& device, u32 count, std::span<const std::string> files) {
  const u32 multiprocessors = device->properties().multiprocessors;
  std::vector<Buffer> slabs;  // for the planes, of which there may be thousands
  u64 room = 0;
  const auto allocate = [&](u64 bytes) {
    constexpr u64 kSlabBytes = 256 << 20;
    if (bytes > room) slabs.emplace_back(device, MemoryKind::device, room = std::max(bytes, kSlabBytes));
    return slabs.back().data() + (room -= bytes);
  };
  std::vector<Image> images;
  std::vector<std::unique_ptr<Task>> tasks;
  std::vector<Slice> slices;
  for (u32 i = 0; i < count; ++i) {
    if (i < files.size()) images.push_back(open_in_memory(files[i]));
    const Image& image = images[i % files.size()];
    const Area whole = image.source().selected_area({});
    const Layout layout = ChannelLayout{image.header().channels.front().depth > 8 ? 2U : 1U};
    Request request{image, {}, {layout, Memory::device}};
    for (const PlaneSize& size : plane_sizes_of(image.source(), whole, layout)) {
      const u64 pitch = round_up(size.row_bytes, 256);
      request.destination.planes.push_back({allocate(pitch * size.rows), pitch});
    }
    check_destination(image.source(), whole, layout, request.destination);
    Task& task = *tasks.emplace_back(new Task(request, layout));
    task.whole = whole;
    task.cost = gpu_cost(task, multiprocessors);
    slices.push_back({&task, whole});
  }

  LayoutCache layouts(1 << 30);
  BatchPlan plan(std::pmr::get_default_resource());
  plan.begin(slices, layouts, *device, {});
  plan.complete(layouts, {multiprocessors, 1}, {});
  check(tasks.front()->frame.status);
  const Buffer memory(device, MemoryKind::device, plan.device_bytes());
  const Buffer coefficients(device, MemoryKind::device, plan.coefficient_bytes());
  const Buffer staging(device, MemoryKind::pinned, plan.pinned_bytes());
  const std::unique_ptr<Stream> stream = device->create_stream();
  const Uploader uploader = [&](const Upload& one) { stream->upload(one.device, one.pinned, one.bytes); };
  plan.upload_direct(uploader, memory.data());
  Launches launches = plan.upload_rest(uploader, memory.data(), staging.data(), {});
  if (plan.has_late_outputs()) plan.upload_late(uploader, memory.data(), staging.data(), launches);
  launches.bind_coefficients(*stream, coefficients.data());
  std::printf("%s, in microseconds a picture\n", device->properties().name.c_str());
  for (const auto* stage : {&launches.serial, &launches.coefficients, &launches.wavelet, &launches.pack}) {
    for (const kernels::Launch& launch : *stage) {
      std::printf("%-26s %10.1f\n", kernel_of(launch), microseconds_of(launch, *stream) / count);
    }
  }
}

}  // namespace
}  // namespace jp2cuda

int main(int argc, char** argv) try {
  using namespace jp2cuda;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int count = argc >= 4 ? std::atoi(argv[2]) : 0;
  if (count < 1 || count > 65535 || (words[0] != "cuda" && words[0] != "emulated")) {
    std::cerr << "usage: kernel-times cuda|emulated COUNT FILE...\n";
    return 2;
  }
  time_kernels(words[0] == "cuda" ? open_cuda_device({}) : open_emulated_device(), count,
               std::span(words).subspan(2));
} catch (const std::exception& error) {
  std::cerr << "kernel-times: " << error.what() << '\n';
  return 1;
}
