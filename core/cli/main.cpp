// jp2cuda-decode: decodes files, several at a time.
#include <deque>
#include <iostream>
#include <set>

#include "core/cli/canvas.h"
#include "core/cli/files.h"
#include "core/cli/report.h"

namespace jp2cuda::cli {
namespace {

// A file that fails is reported, and the others go on.
class Batch {
 public:
  explicit Batch(const Options& options) : options_(options), reporter_(options.jobs.size()) {}

  bool describe() {
    for (const Job& job : options_.jobs) attempt(job, [&] { print_info(job.input, open_image(job.input)); });
    return failures_ == 0;
  }

  bool decode() {
    if (!options_.folder.empty()) std::filesystem::create_directories(options_.folder);
    Decoder decoder = value_of(Decoder::create(options_.config));
    if (decoder.backend() == Backend::cpu && options_.config.backend != Backend::cpu) {
      reporter_.say("decoding on the CPU with " + decoder.description());
    }
    for (const Job& job : options_.jobs) {
      while (decoder.full()) save_oldest(decoder);
      if (!attempt(job, [&] { submit(decoder, job); })) reporter_.file_done();
    }
    while (!pending_.empty()) save_oldest(decoder);
    if (failures_ > 0 && options_.jobs.size() > 1) {
      reporter_.say(std::to_string(failures_) + " of " + std::to_string(options_.jobs.size()) +
                    " files were not decoded");
    }
    if (options_.stats) print_stats(decoder);
    return failures_ == 0;
  }

 private:
  struct Pending {
    const Job& job;
    Canvas canvas;
  };

  template <class Step>
  bool attempt(const Job& job, Step step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      reporter_.say(job.input.string() + ": " + error.what());
      ++failures_;
      return false;
    }
  }

  void submit(Decoder& decoder, const Job& job) {
    if (!outputs_.insert(job.output).second) {
      throw std::runtime_error("an earlier input already goes to " + job.output.string());
    }
    const Image image = open_image(job.input);
    Canvas canvas(image, options_.selection, options_.format);
    const Status status =
        decoder.submit({image, options_.selection, canvas.destination(), 0, options_.stats});
    if (!status.ok()) throw std::runtime_error(status.message);
    pending_.push_back({job, std::move(canvas)});
  }

  void save_oldest(Decoder& decoder) {
    const Frame frame = decoder.receive().value();
    const Pending& oldest = pending_.front();
    attempt(oldest.job, [&] {
      if (!frame.status.ok()) throw std::runtime_error(frame.status.message);
      if (!frame.damage.empty() && options_.strict) throw std::runtime_error("damaged: " + frame.damage);
      if (!frame.damage.empty()) {
        reporter_.say(oldest.job.input.string() + ": warning: damaged: " + frame.damage);
      }
      oldest.canvas.save(oldest.job.output);
    });
    pending_.pop_front();
    reporter_.file_done();
  }

  const Options& options_;
  Reporter reporter_;
  std::deque<Pending> pending_;
  std::set<std::filesystem::path> outputs_;
  std::size_t failures_ = 0;
};

bool run(const Options& options) {
  switch (options.action) {
    case Options::Action::help: return bool(std::cout << kUsage);
    case Options::Action::version: return bool(std::cout << "jp2cuda-decode " << version() << '\n');
    case Options::Action::info: return Batch(options).describe();
    case Options::Action::decode: return Batch(options).decode();
  }
  return false;
}

}  // namespace
}  // namespace jp2cuda::cli

int main(int argc, char** argv) {
  using namespace jp2cuda::cli;
  try {
    return run(parse_options(argc, argv)) ? 0 : 1;
  } catch (const UsageError& error) {
    Reporter(0).say(std::string(error.what()) + " (see --help)");
    return 2;
  } catch (const std::exception& error) {
    Reporter(0).say(error.what());
    return 1;
  }
}
