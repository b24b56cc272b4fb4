// Living through exit(), which tears CUDA down under any thread that is still calling it.
#pragma once

namespace jp2cuda {

// Held around each call of CUDA. exit() waits for the guards that have been admitted, and admits no more.
class ExitGuard {
 public:
  // exit() runs its handlers last first, so this must come after CUDA has set its own.
  static void arm();

  ExitGuard();
  ~ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;

  bool admitted() const { return admitted_; }

 private:
  bool admitted_;
};

}  // namespace jp2cuda
