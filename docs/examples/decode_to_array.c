/* Decodes a file with the C API, as floats from 0 to 1 with a plane for each channel, and prints their means.
 *
 *     decode_to_array FILE
 */
#include <jp2cuda/jp2cuda_c.h>
#include <stdio.h>
#include <stdlib.h>

static jp2cuda_error error;

static void check(jp2cuda_status status) {
  if (status == JP2CUDA_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: decode_to_array FILE\n", stderr);
    return 2;
  }
  const jp2cuda_source source = {.struct_size = sizeof source, .path = argv[1]};
  jp2cuda_image* image;
  jp2cuda_shape shape = {.struct_size = sizeof shape};
  check(jp2cuda_image_open(&source, &image, &error));
  check(jp2cuda_image_shape(image, NULL, &shape, &error));

  jp2cuda_decoder* decoder;
  jp2cuda_buffer* buffer;
  const size_t pixels = (size_t)shape.width * shape.height;
  const size_t size = pixels * shape.channels * sizeof(float);
  const jp2cuda_limits limits = {.struct_size = sizeof limits, .host_bytes = size};
  check(jp2cuda_image_check(image, NULL, &limits, &error));
  check(jp2cuda_decoder_create(NULL, &decoder, &error));
  check(jp2cuda_buffer_allocate(decoder, JP2CUDA_MEMORY_PINNED, size, &buffer, &error));

  float* samples = jp2cuda_buffer_data(buffer);
  const float scale = 1.0f / (float)((1ull << shape.depth) - 1);
  const jp2cuda_destination destination = {.struct_size = sizeof destination,
                                           .data = samples,
                                           .size = size,
                                           .memory = JP2CUDA_MEMORY_PINNED,
                                           .type = JP2CUDA_FLOAT32,
                                           .row_stride = shape.width * sizeof(float),
                                           .column_stride = sizeof(float),
                                           .channel_stride = pixels * sizeof(float),
                                           .scale = &scale,
                                           .scale_count = 1};
  const jp2cuda_item item = {.struct_size = sizeof item, .image = image, .destination = &destination};
  jp2cuda_job* job;
  check(jp2cuda_submit(decoder, &item, 1, NULL, JP2CUDA_FOREVER, &job, &error));
  check(jp2cuda_job_wait(job, JP2CUDA_FOREVER, &error));

  printf("%ux%u, means", shape.width, shape.height);
  for (size_t c = 0; c < shape.channels; ++c) {
    double sum = 0;
    for (size_t i = 0; i < pixels; ++i) sum += samples[c * pixels + i];
    printf(" %.3f", sum / (double)pixels);
  }
  printf("\n");

  jp2cuda_job_release(job);
  jp2cuda_buffer_release(buffer);
  jp2cuda_decoder_destroy(decoder);
  jp2cuda_image_close(image);
  return 0;
}
