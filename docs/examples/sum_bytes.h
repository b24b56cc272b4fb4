// The application's own kernel. Keep GLib out of .cu files: nvcc does not digest its headers.
#pragma once

#include <cstddef>

// The sum of some rows of bytes in device memory.
unsigned long long sum_bytes(const void* device, std::size_t pitch, std::size_t row_bytes, unsigned rows);
