#include "sum_bytes.h"

static __device__ unsigned long long total;

static __global__ void add_row(const unsigned char* bytes, std::size_t pitch, std::size_t row_bytes) {
  unsigned long long sum = 0;
  for (std::size_t x = threadIdx.x; x < row_bytes; x += blockDim.x) sum += bytes[blockIdx.x * pitch + x];
  atomicAdd(&total, sum);
}

unsigned long long sum_bytes(const void* device, std::size_t pitch, std::size_t row_bytes, unsigned rows) {
  unsigned long long sum = 0;
  cudaMemcpyToSymbol(total, &sum, sizeof(sum));
  add_row<<<rows, 256>>>(static_cast<const unsigned char*>(device), pitch, row_bytes);
  cudaMemcpyFromSymbol(&sum, total, sizeof(sum));
  return sum;
}
