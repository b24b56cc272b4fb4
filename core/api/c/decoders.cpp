// The C API's decoders, and the memory that they lend.
#include "core/api/c/handles.h"
#include "core/memory/plane_copies.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

// NOLINTNEXTLINE(readability-identifier-naming)
struct jp2cuda_buffer {
  std::shared_ptr<u8> memory;
  std::size_t size;
  std::shared_ptr<Device> device;  // if it is device memory
  std::shared_ptr<Ledger> ledger;
  ProcessMark process;
};

namespace {

static_assert(Backend(JP2CUDA_BACKEND_EMULATED) == Backend::emulated);

SharedDecoder& usable(const jp2cuda_decoder* decoder) {
  required(decoder, "the decoder").shared->require_own_process();
  return *decoder->shared;
}

std::shared_ptr<u8> allocate_memory(SharedDecoder& decoder, Memory memory, std::size_t size) {
  if (size >> 60 != 0) fail(Code::out_of_memory, "cannot allocate ", size, " bytes");
  if (memory != Memory::device) {
    return decoder.queue->allocate_host(size, memory == Memory::pinned);
  }
  if (!decoder.choice.device) {
    fail(Code::bad_request, "the cpu backend has no device memory: ", decoder.choice.description);
  }
  return decoder.queue->ledger().lend(MemoryKind::device, size);
}

// Throws unless all `size` bytes lie in the buffer.
u8* part_of(const jp2cuda_buffer* buffer, std::size_t offset, std::size_t size) {
  if (required(buffer, "the buffer").process.is_inherited()) {
    fail(code_of(JP2CUDA_FORKED),
         "this memory was allocated before a fork, and belongs to the parent process");
  }
  if (offset > buffer->size || size > buffer->size - offset) {
    fail(Code::bad_request, "the buffer has ", buffer->size, " bytes, and not ", size, " from byte ", offset,
         " on");
  }
  return buffer->memory.get() + offset;
}

Plane rows_of(const jp2cuda_buffer* buffer, std::size_t offset, std::size_t stride, const PlaneSize& size) {
  if (stride < size.row_bytes || size.rows - 1 > buffer->size / stride) {
    fail(Code::bad_request, "the buffer has no ", size.rows, " rows of ", size.row_bytes, " bytes that are ",
         stride, " apart");
  }
  part_of(buffer, offset, size.row_bytes);
  return {part_of(buffer, offset, (size.rows - 1) * stride + size.row_bytes), stride};
}

void copy(const jp2cuda_buffer& buffer, u8* to, Bytes from) {
  if (buffer.device) return buffer.device->copy(to, from);
  std::ranges::copy(from, to);
}

}  // namespace

SharedDecoder::SharedDecoder(const Config& config)
    : choice(choose_backend(config)), queue(queue_for(config, choice.device)) {}

void SharedDecoder::require_own_process() const {
  if (process.is_inherited()) {
    fail(code_of(JP2CUDA_FORKED),
         "this decoder was made before a fork, and works only in the parent process");
  }
}

const char* jp2cuda_backend_name(jp2cuda_backend backend) {
  return backend >= 0 && backend <= JP2CUDA_BACKEND_EMULATED ? name(Backend(backend)) : nullptr;
}

jp2cuda_status jp2cuda_backend_resolve(jp2cuda_backend backend, jp2cuda_backend* resolved,
                                       jp2cuda_error* error) {
  return call(error, [&] {
    const auto asked = enumerator<Backend>(backend, JP2CUDA_BACKEND_EMULATED, "the backend");
    required(resolved, "the place for the backend") = jp2cuda_backend(resolve_backend(asked));
  });
}

jp2cuda_status jp2cuda_probe(jp2cuda_backend backend, jp2cuda_error* error) {
  return call(error,
              [&] { require_usable(enumerator<Backend>(backend, JP2CUDA_BACKEND_EMULATED, "the backend")); });
}

int32_t jp2cuda_current_device() { return current_cuda_device(); }

jp2cuda_status jp2cuda_decoder_create(const jp2cuda_decoder_options* options, jp2cuda_decoder** decoder,
                                      jp2cuda_error* error) {
  return call(error, [&] {
    required(decoder, "the place for the decoder") = nullptr;
    const jp2cuda_decoder_options asked = given_or_default(options, "the decoder's options");
    if (asked.device < JP2CUDA_CURRENT_DEVICE) fail(Code::bad_request, "there is no GPU ", asked.device);
    const Config config{
        .backend = enumerator<Backend>(asked.backend, JP2CUDA_BACKEND_EMULATED, "the backend"),
        .cuda_context = asked.cuda_context,
        .device = asked.device,
        .max_frames_in_flight = asked.max_items_in_flight,
        .max_threads = asked.max_threads,
        .max_memory = asked.max_memory};
    *decoder = new jp2cuda_decoder{std::make_shared<SharedDecoder>(config)};
  });
}

void jp2cuda_decoder_destroy(jp2cuda_decoder* decoder) {
  if (decoder && !decoder->shared->process.is_inherited()) delete decoder;
}

jp2cuda_status jp2cuda_decoder_describe(const jp2cuda_decoder* decoder, jp2cuda_decoder_info* info,
                                        jp2cuda_error* error) {
  return call(error, [&] {
    const BackendChoice& choice = usable(decoder).choice;
    give(info, "the decoder's description",
         {.backend = jp2cuda_backend(choice.backend),
          .device = choice.device ? choice.device->properties().index : -1,
          .description = choice.description.c_str()});
  });
}

jp2cuda_status jp2cuda_decoder_counter(const jp2cuda_decoder* decoder, const char* name, uint64_t* value,
                                       jp2cuda_error* error) {
  return call(error, [&] {
    const auto values = named_values(usable(decoder).queue->stats(decoder->shared->account));
    required(name, "the counter's name");
    const auto found = std::ranges::find_if(values, [&](const auto& entry) { return entry.first == name; });
    if (found == values.end()) fail(Code::bad_request, "there is no counter named ", name);
    required(value, "the place for the value") = found->second;
  });
}

jp2cuda_status jp2cuda_buffer_allocate(jp2cuda_decoder* decoder, jp2cuda_memory memory, size_t size,
                                       jp2cuda_buffer** buffer, jp2cuda_error* error) {
  return call(error, [&] {
    required(buffer, "the place for the buffer") = nullptr;
    SharedDecoder& shared = usable(decoder);
    const auto kind = enumerator<Memory>(memory, JP2CUDA_MEMORY_DEVICE, "the memory");
    *buffer = new jp2cuda_buffer{allocate_memory(shared, kind, std::max<std::size_t>(size, 1)), size,
                                 kind == Memory::device ? shared.choice.device : nullptr,
                                 shared.queue->ledger().shared_from_this()};
  });
}

void* jp2cuda_buffer_data(const jp2cuda_buffer* buffer) { return buffer ? buffer->memory.get() : nullptr; }

jp2cuda_status jp2cuda_buffer_read(const jp2cuda_buffer* buffer, size_t offset, void* into, size_t size,
                                   jp2cuda_error* error) {
  return call(error, [&] {
    const u8* const from = part_of(buffer, offset, size);
    if (size > 0) copy(*buffer, &required(static_cast<u8*>(into), "the place to copy to"), {from, size});
  });
}

jp2cuda_status jp2cuda_buffer_write(jp2cuda_buffer* buffer, size_t offset, const void* from, size_t size,
                                    jp2cuda_error* error) {
  return call(error, [&] {
    u8* const to = part_of(buffer, offset, size);
    if (size > 0) copy(*buffer, to, {&required(static_cast<const u8*>(from), "the bytes to copy"), size});
  });
}

jp2cuda_status jp2cuda_buffer_copy_rows(jp2cuda_buffer* to, const jp2cuda_buffer* from,
                                        const jp2cuda_row_copy* copies, size_t count, jp2cuda_error* error) {
  return call(error, [&] {
    const std::shared_ptr<Device>& device = required(to, "the buffer").device;
    if (!device || device != required(from, "the buffer").device || to == from) {
      fail(Code::bad_request, "rows are copied between two buffers in the device memory of one decoder");
    }
    std::vector<PlaneCopy> planes;
    for (std::size_t i = 0; i < count; ++i) {
      with_index(i, [&] {
        const jp2cuda_row_copy own = given_at(copies, i, "the copy");
        const PlaneSize size{own.row_size, own.rows};
        if (size.row_bytes == 0 || size.rows == 0) return;
        planes.push_back({rows_of(to, own.to_offset, own.to_stride, size),
                          rows_of(from, own.from_offset, own.from_stride, size), size});
      });
    }
    copy_planes(planes, *device, *to->ledger);
  });
}

void jp2cuda_buffer_release(jp2cuda_buffer* buffer) {
  if (buffer && !buffer->process.is_inherited()) delete buffer;
}
