/* The C API of libjp2cuda: JPEG 2000 and HTJ2K pictures decoded into arrays, in host or GPU memory.
 *
 * Open an image, ask for the shape of what you select, submit any number of items as a job, and wait for it.
 *
 * - Clear each struct, then set its struct_size to its sizeof. Zero is every other member's default.
 *   A struct from an older header is accepted: the members that it lacks are zero, and are never written.
 * - A call that can fail returns a status, and describes a failure in `error`, which may be NULL.
 * - Any threads may use a handle at once, until one of them lets go of it. Handles may be let go of in any
 *   order, and letting go of NULL does nothing.
 * - After fork(), the child may use the parent's images. Its decoders and jobs give JP2CUDA_FORKED at once,
 *   and letting go of them, or of its buffers, is harmless.
 */
#ifndef JP2CUDA_C_H
#define JP2CUDA_C_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Failures ---- */

typedef int32_t jp2cuda_status;
enum {
  JP2CUDA_OK,
  JP2CUDA_INVALID,       /* not JPEG 2000, or against its rules */
  JP2CUDA_TRUNCATED,     /* ends before its main header does, or a reader has less than it said */
  JP2CUDA_UNSUPPORTED,   /* valid, but uses a feature that the message names */
  JP2CUDA_LIMIT,         /* claims more than a stated limit */
  JP2CUDA_BAD_REQUEST,   /* an argument is wrong, or does not suit the picture */
  JP2CUDA_NO_DEVICE,     /* no GPU, or a driver that is too old */
  JP2CUDA_OUT_OF_MEMORY, /* does not fit, even in slices */
  JP2CUDA_DEVICE_FAILED, /* a CUDA call failed */
  JP2CUDA_CANCELLED,
  JP2CUDA_READ_FAILED, /* a file cannot be opened or read, or a reader failed */
  JP2CUDA_TRY_LATER,   /* the timeout ran out first. Nothing is wrong, and nothing has changed */
  JP2CUDA_FORKED,      /* the handle belongs to the parent process */
  JP2CUDA_DAMAGED      /* part of the picture is missing or corrupt. An item has what could be decoded */
};

#define JP2CUDA_NO_INDEX SIZE_MAX

/* Written only by a call that fails. */
typedef struct jp2cuda_error {
  jp2cuda_status status;
  int32_t system_error; /* the errno of a path that cannot be opened, or 0 */
  size_t index;         /* of the item or source that failed, or JP2CUDA_NO_INDEX */
  char message[512];    /* printable UTF-8, whatever the file holds */
} jp2cuda_error;

/* A timeout is in milliseconds. 0 does not wait. */
#define JP2CUDA_FOREVER (-1)

const char* jp2cuda_version(void);
const char* jp2cuda_status_name(jp2cuda_status status); /* such as "bad_request" */

/* ---- Images ---- */

typedef struct jp2cuda_image jp2cuda_image;

/* Reads up to `length` bytes and returns how many. After a short read it is asked for the rest; reading none
 * is a failure. To fail it returns -1, and may put the cause in error->message. It is called on the thread
 * that opens, and on the library's, for as long as the image or a job of it lives. A job that is cancelled
 * does not wait for a call to return; letting go of the last of those handles does. */
typedef int64_t (*jp2cuda_read_fn)(void* user, uint64_t offset, void* into, size_t length,
                                   jp2cuda_error* error);

/* A JP2, JPH, JPX or NITF file, a jp2c box or a bare codestream. Set one of `data`, `path` and `read_at`. */
typedef struct jp2cuda_source {
  size_t struct_size;

  const void* data; /* it is not copied, and must not change until `release` */
  const char* path;
  jp2cuda_read_fn read_at;

  /* The bytes from `offset` on are the file, such as one tile of a TIFF. With a path, a `size` of 0 is all
   * the rest. */
  uint64_t offset;
  uint64_t size;

  /* `release`, if given, is called once, when the bytes are no longer needed: in the call that lets go of the
   * image or of its last job, or in the one that fails to open it. */
  void* user;
  void (*release)(void* user);

  /* A request to the reader costs as much time as this many bytes, so gaps up to that size are read through.
   * With 0, joining ranges at most doubles the bytes. */
  uint64_t request_cost;
  uint32_t max_parallel_reads; /* calls of `read_at` at once; 0 is automatic */

  /* One of several pictures, counted from 0. Without a choice it is the first, with a warning if there are
   * others. */
  int32_t has_picture;
  uint32_t picture;
} jp2cuda_source;

/* Reads the headers. It needs no decoder, and does not start CUDA. */
jp2cuda_status jp2cuda_image_open(const jp2cuda_source* source, jp2cuda_image** image, jp2cuda_error* error);

/* The same for many, on several threads. Those that fail are NULL in `images`, and `error` tells of the first
 * of them. The others are open, whatever the status. */
jp2cuda_status jp2cuda_image_open_many(const jp2cuda_source* sources, size_t count, jp2cuda_image** images,
                                       jp2cuda_error* error);

void jp2cuda_image_close(jp2cuda_image* image); /* its jobs go on */

typedef int32_t jp2cuda_color_space;
enum {
  JP2CUDA_SPACE_UNKNOWN,
  JP2CUDA_SPACE_GRAY,
  JP2CUDA_SPACE_RGB,
  JP2CUDA_SPACE_YCBCR,
  JP2CUDA_SPACE_XYZ,
  JP2CUDA_SPACE_CMYK
};

typedef int32_t jp2cuda_coder;
enum { JP2CUDA_CODER_CLASSIC, JP2CUDA_CODER_HT, JP2CUDA_CODER_MIXED };

/* Coding details are the main header's; tiles may differ. Pointers that an image gives last until it is
 * closed. */
typedef struct jp2cuda_header {
  size_t struct_size;
  uint32_t width, height;
  uint32_t origin_x, origin_y; /* of the picture on the codestream's reference grid */
  uint32_t channels;
  uint32_t tile_width, tile_height;
  uint32_t tiles_across, tiles_down;
  uint32_t levels; /* the most that can be dropped */
  uint32_t layers;
  uint32_t profile; /* Rsiz */
  jp2cuda_coder coder;
  int32_t reversible;
  jp2cuda_color_space color_space; /* by the boxes, or else the codestream */
  uint32_t pictures;               /* in the source */
  uint32_t boxes;
  uint32_t warnings;
  double pixel_aspect;        /* width over height; 0 if the file does not say */
  const uint8_t* icc_profile; /* NULL if there is none */
  size_t icc_profile_size;
  uint64_t codestream_offset, codestream_size;   /* within the file */
  double pixels_per_metre_x, pixels_per_metre_y; /* 0 if the file does not say */
} jp2cuda_header;

typedef int32_t jp2cuda_role;
enum { JP2CUDA_ROLE_UNSTATED, JP2CUDA_ROLE_COLOR, JP2CUDA_ROLE_ALPHA, JP2CUDA_ROLE_OTHER };

/* A component, or a palette column, in the order that the file gives. */
typedef struct jp2cuda_channel {
  size_t struct_size;
  uint32_t depth;
  int32_t is_signed;
  int32_t is_half_float;
  uint32_t step_x, step_y; /* pixels from one sample to the next */
  jp2cuda_role role;

  /* The codestream's component that its samples come from. If there is a `palette`, those are indices into
   * it, and it is column `palette_column` of the file's. */
  uint32_t component;
  uint32_t palette_column;
  const int32_t* palette;
  size_t palette_entries;
} jp2cuda_channel;

/* A box of metadata: the XML boxes come first, and then the UUID boxes. */
typedef struct jp2cuda_box {
  size_t struct_size;
  char type[8];     /* "xml " or "uuid" */
  uint8_t uuid[16]; /* of a UUID box, whose data is what follows it */
  const uint8_t* data;
  size_t size;
} jp2cuda_box;

jp2cuda_status jp2cuda_image_header(const jp2cuda_image* image, jp2cuda_header* header, jp2cuda_error* error);
jp2cuda_status jp2cuda_image_channel(const jp2cuda_image* image, uint32_t index, jp2cuda_channel* channel,
                                     jp2cuda_error* error);
jp2cuda_status jp2cuda_image_box(const jp2cuda_image* image, uint32_t index, jp2cuda_box* box,
                                 jp2cuda_error* error);

/* What a user should be told about the file. NULL past the last. */
const char* jp2cuda_image_warning(const jp2cuda_image* image, uint32_t index);

/* ---- What to decode ---- */

/* In every mode, subsampled channels are brought to the picture's size. */
typedef int32_t jp2cuda_color;
enum {
  JP2CUDA_COLOR_DEFAULT, /* YCbCr becomes RGB, and nothing else changes */
  JP2CUDA_COLOR_RAW,     /* the channels, with the file's values */
  JP2CUDA_COLOR_SRGB,    /* the picture as it should look, profile applied: gray or RGB, then any alpha */
  JP2CUDA_COLOR_SRGB3 /* the same, but with no bands chosen it has three: gray is repeated, and alpha left out
                       */
};

typedef int32_t jp2cuda_matrix;
enum { JP2CUDA_MATRIX_AUTO, JP2CUDA_MATRIX_BT601, JP2CUDA_MATRIX_BT709, JP2CUDA_MATRIX_BT2020 };

typedef int32_t jp2cuda_range;
enum { JP2CUDA_RANGE_AUTO, JP2CUDA_RANGE_FULL, JP2CUDA_RANGE_LIMITED };

/* What is left out of the picture costs no work. */
typedef struct jp2cuda_selection {
  size_t struct_size;
  uint32_t reduce; /* resolution levels to drop */
  uint32_t layers; /* quality layers to decode; 0 is all */

  /* In full-size pixels from the top left corner. It is clipped to the picture. */
  int32_t has_region;
  uint32_t x, y, width, height;

  /* The channels to give, in this order; none is all. They are counted as the array has them with none
   * chosen: the converted colours, and then the file's other channels. They are the file's own if
   * `color_space` is set, or if JP2CUDA_COLOR_SRGB is to show one that is no colour. */
  uint32_t band_count;
  const uint32_t* bands;

  jp2cuda_color color;

  /* What the caller knows, as from DICOM or TIFF. Each overrides the file. The YCbCr of a still is by default
   * full-range BT.601. */
  jp2cuda_color_space color_space;
  jp2cuda_matrix matrix;
  jp2cuda_range range;

  /* The size of the array, if not 0. As many levels are dropped as leave the region that large, and at least
   * `reduce`. An antialiased bilinear filter with Pillow's pixel centres does the rest. */
  uint32_t resize_width, resize_height;
  int32_t flip; /* from left to right */

  /* For a mosaic that is resized, in place of the region. It may begin between pixels, or before the first.
   */
  int32_t has_box;
  double box_x, box_y, box_width, box_height;
} jp2cuda_selection;

typedef int32_t jp2cuda_type;
enum {
  JP2CUDA_UINT8,
  JP2CUDA_INT8,
  JP2CUDA_UINT16,
  JP2CUDA_INT16,
  JP2CUDA_UINT32,
  JP2CUDA_INT32,
  JP2CUDA_FLOAT16,
  JP2CUDA_FLOAT32,
  JP2CUDA_BFLOAT16 /* only for a destination */
};

size_t jp2cuda_type_size(jp2cuda_type type); /* 0 if it is none of them */

/* The array that a selection decodes to. */
typedef struct jp2cuda_shape {
  size_t struct_size;
  uint32_t height, width, channels;
  jp2cuda_type type;               /* the smallest that holds every value */
  uint32_t depth;                  /* bits of the deepest channel */
  jp2cuda_color_space color_space; /* of the array's first channels */
} jp2cuda_shape;

/* A NULL selection is the default one. */
jp2cuda_status jp2cuda_image_shape(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_shape* shape, jp2cuda_error* error);

/* The first `count` channels of that array. A converted colour has only a depth and a role of its own. */
jp2cuda_status jp2cuda_image_bands(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_channel* bands, size_t count, jp2cuda_error* error);

typedef struct jp2cuda_limits {
  size_t struct_size;
  uint64_t max_pixels; /* of the selection; 0 is no limit */
  uint64_t host_bytes; /* that you are about to take for the array. The limit is half of the host's memory */
  int32_t salvage;     /* a damaged picture will do */
} jp2cuda_limits;

/* Call it before you take memory for an array, which a short file can make huge. It gives JP2CUDA_LIMIT, or
 * else JP2CUDA_DAMAGED if tiles that the selection touches are missing, or the headers disagree on the size.
 * It reads no packets, so decoding may still find damage. A NULL selection and NULL limits are the default
 * ones. */
jp2cuda_status jp2cuda_image_check(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   const jp2cuda_limits* limits, jp2cuda_error* error);

/* ---- Mosaics ---- */

/* A mosaic is a picture whose tiles are codestreams of their own, as in a TIFF or a DICOM slide. You read
 * that format, and say where they lie. It is an image for jp2cuda_image_shape, jp2cuda_image_check and items,
 * and its header has only its size, its channels and the size of its tiles.
 * A region of it is not clipped: what lies outside is the background. A job reads and decodes a tile once for
 * the items that share it. */
typedef struct jp2cuda_tile {
  uint64_t offset;
  uint64_t size;   /* 0 if the file leaves it out. It is then the background */
  uint64_t source; /* its index */
} jp2cuda_tile;

typedef struct jp2cuda_mosaic_level {
  size_t struct_size;
  uint32_t width, height;
  uint32_t tile_width, tile_height;
  double downsample;    /* full-size pixels to one of its own; 1 for the first */
  uint32_t tile_levels; /* the resolution levels that resizing may drop of each tile */

  /* What its tiles hold, as in a selection, which goes first. */
  jp2cuda_color_space color_space;
  jp2cuda_matrix matrix;
  jp2cuda_range range;

  const jp2cuda_tile* tiles; /* plane by plane, and each plane's in raster order */
  size_t tile_count;
} jp2cuda_mosaic_level;

typedef struct jp2cuda_mosaic {
  size_t struct_size;
  const jp2cuda_source* sources;
  size_t source_count;
  const jp2cuda_mosaic_level* levels; /* from the largest down. Resizing takes the smallest that is enough */
  size_t level_count;

  /* The array has the channels of each plane in turn. Every tile must give so many, in values that the type
   * holds. */
  uint32_t planes, tile_channels;
  jp2cuda_type type;
  uint32_t depth;
  double background;

  int32_t in_dicom_items;     /* a tile's bytes are items of encapsulated Pixel Data, with their headers */
  const uint8_t* icc_profile; /* for JP2CUDA_COLOR_SRGB, or NULL */
  size_t icc_profile_size;
} jp2cuda_mosaic;

/* It copies all but the sources' data, and reads nothing. A tile whose headers are broken, or that lies past
 * the end of its source, is damage. */
jp2cuda_status jp2cuda_mosaic_open(const jp2cuda_mosaic* mosaic, jp2cuda_image** image, jp2cuda_error* error);

/* ---- Decoders ---- */

typedef struct jp2cuda_decoder jp2cuda_decoder;

typedef int32_t jp2cuda_backend;
enum {
  JP2CUDA_BACKEND_AUTO, /* what the variable JP2CUDA_BACKEND names; else cuda if there is a GPU, or cpu */
  JP2CUDA_BACKEND_CUDA,
  JP2CUDA_BACKEND_CPU,     /* OpenJPEG */
  JP2CUDA_BACKEND_EMULATED /* the CUDA kernels on the host; only in development builds */
};

const char* jp2cuda_backend_name(jp2cuda_backend backend); /* "auto", "cuda" and so on; NULL past the last */

/* What the backend stands for in this environment. It is auto only if the host is left to decide, and an
 * error if JP2CUDA_BACKEND names no backend. It does not start CUDA. */
jp2cuda_status jp2cuda_backend_resolve(jp2cuda_backend backend, jp2cuda_backend* resolved,
                                       jp2cuda_error* error);

/* JP2CUDA_OK if the backend could be used here; otherwise why not. It creates no CUDA context. */
jp2cuda_status jp2cuda_probe(jp2cuda_backend backend, jp2cuda_error* error);

/* The calling thread's current CUDA context, or failing that GPU 0. */
#define JP2CUDA_CURRENT_DEVICE (-1)

/* The GPU that JP2CUDA_CURRENT_DEVICE now stands for. It does not start CUDA. */
int32_t jp2cuda_current_device(void);

typedef struct jp2cuda_decoder_options {
  size_t struct_size;
  jp2cuda_backend backend;
  int32_t device;     /* the GPU in whose primary context to work */
  void* cuda_context; /* a CUcontext to work in instead. It must outlive the decoder, its jobs and buffers */

  /* 0 is automatic. */
  uint32_t max_items_in_flight;
  uint32_t max_threads;
  uint64_t max_memory; /* bytes, host and device together */
} jp2cuda_decoder_options;

typedef struct jp2cuda_decoder_info {
  size_t struct_size;
  jp2cuda_backend backend; /* never auto */
  int32_t device;          /* the GPU's index; -1 on the cpu backend */
  const char* description; /* the GPU's name, or why there is none. It lasts as long as the decoder */
} jp2cuda_decoder_info;

/* NULL options are the default ones. */
jp2cuda_status jp2cuda_decoder_create(const jp2cuda_decoder_options* options, jp2cuda_decoder** decoder,
                                      jp2cuda_error* error);
void jp2cuda_decoder_destroy(jp2cuda_decoder* decoder); /* its jobs go on, and its buffers stay */

jp2cuda_status jp2cuda_decoder_describe(const jp2cuda_decoder* decoder, jp2cuda_decoder_info* info,
                                        jp2cuda_error* error);

/* One of the counters that the element's `stats` property has, such as "frames-decoded". */
jp2cuda_status jp2cuda_decoder_counter(const jp2cuda_decoder* decoder, const char* name, uint64_t* value,
                                       jp2cuda_error* error);

/* As jp2cuda_image_open_many, but faster for sources in memory, on as many threads as the decoder has. It may
 * be NULL. The images may go to any decoder, and outlive this one. */
jp2cuda_status jp2cuda_decoder_open_many(jp2cuda_decoder* decoder, const jp2cuda_source* sources,
                                         size_t count, jp2cuda_image** images, jp2cuda_error* error);

/* ---- Memory ---- */

typedef int32_t jp2cuda_memory;
enum {
  JP2CUDA_MEMORY_HOST,
  JP2CUDA_MEMORY_PINNED, /* page-locked host memory, which the GPU fills with no further copy */
  JP2CUDA_MEMORY_DEVICE  /* of the decoder's GPU */
};

/* Memory for callers that have no CUDA of their own. It is reused once it is released. */
typedef struct jp2cuda_buffer jp2cuda_buffer;

/* On the cpu backend, pinned memory is ordinary memory, and there is no device memory. A forked child cannot
 * touch its parent's pinned memory. */
jp2cuda_status jp2cuda_buffer_allocate(jp2cuda_decoder* decoder, jp2cuda_memory memory, size_t size,
                                       jp2cuda_buffer** buffer, jp2cuda_error* error);
void* jp2cuda_buffer_data(const jp2cuda_buffer* buffer);

/* Copies to host memory, or from device memory to any, and waits for that. It follows the work that is queued
 * on the default stream. */
jp2cuda_status jp2cuda_buffer_read(const jp2cuda_buffer* buffer, size_t offset, void* into, size_t size,
                                   jp2cuda_error* error);

/* The same, into the buffer. */
jp2cuda_status jp2cuda_buffer_write(jp2cuda_buffer* buffer, size_t offset, const void* from, size_t size,
                                    jp2cuda_error* error);

/* All but `rows` are in bytes. Neither stride is less than `row_size`. */
typedef struct jp2cuda_row_copy {
  size_t struct_size;
  size_t to_offset, to_stride;
  size_t from_offset, from_stride;
  size_t row_size, rows;
} jp2cuda_row_copy;

/* Copies rectangles from one buffer to another, and waits for that. Both are device memory of one decoder. It
 * follows the work that is queued on the default stream. If a copy is wrong, none is made. */
jp2cuda_status jp2cuda_buffer_copy_rows(jp2cuda_buffer* to, const jp2cuda_buffer* from,
                                        const jp2cuda_row_copy* copies, size_t count, jp2cuda_error* error);

/* Every job that writes it must have finished. Device memory may still be in use by work that is queued on
 * any stream: it is not reused until that has ended. A graph is queued when it is launched, and not while it
 * is captured. */
void jp2cuda_buffer_release(jp2cuda_buffer* buffer);

/* ---- Jobs ---- */

/* The sample of row y, column x and channel c goes to
 *
 *     (char*)data + offset + y * row_stride + x * column_stride + c * channel_stride
 *
 * Nothing else is written. Samples must lie within `size` bytes of `data`, and must not overlap. In device
 * memory they must be aligned to their size, and each row must run forwards and end before the next. */
typedef struct jp2cuda_destination {
  size_t struct_size;
  void* data;
  size_t size;
  size_t offset;
  jp2cuda_memory memory;
  jp2cuda_type type; /* an integer type must hold every value: none is scaled or clipped */

  /* Bytes. If all three are 0, the channels lie side by side and there are no gaps. */
  int64_t row_stride, column_stride, channel_stride;

  /* Floats are value * scale[c] + bias[c]. Each is NULL, or has `scale_count` numbers: one for each channel,
   * or one for all. An item with a value that is too large for float16 fails, as JP2CUDA_BAD_REQUEST. */
  const float* scale;
  const float* bias;
  uint32_t scale_count;
} jp2cuda_destination;

typedef struct jp2cuda_item {
  size_t struct_size;
  const jp2cuda_image* image;
  const jp2cuda_selection* selection; /* NULL is the default one */
  const jp2cuda_destination* destination;
} jp2cuda_item;

typedef struct jp2cuda_job_options {
  size_t struct_size;

  /* No destination is written until the work that is now queued on `after_stream`, a cudaStream_t, has ended.
   * NULL is the legacy default stream. The cpu backend knows nothing of streams. */
  int32_t has_after_stream;
  void* after_stream;
} jp2cuda_job_options;

typedef struct jp2cuda_job jp2cuda_job;

/* Starts the items as one job. Small pictures are decoded together, and jobs take turns, so a short one does
 * not wait for the end of a long one. The structs are copied; the destinations' memory belongs to the job
 * until it has finished.
 *
 * If an item is wrong, `error` has its index, and none is started. While earlier jobs fill the decoder's
 * limits it waits, and at the timeout gives JP2CUDA_TRY_LATER. An idle decoder takes a job of any size. */
jp2cuda_status jp2cuda_submit(jp2cuda_decoder* decoder, const jp2cuda_item* items, size_t count,
                              const jp2cuda_job_options* options, int32_t timeout_ms, jp2cuda_job** job,
                              jp2cuda_error* error);

/* JP2CUDA_TRY_LATER if the job has not finished by the timeout. Otherwise all work on its destinations has
 * ended, on the GPU too, and the status is that of the first item that failed, if any did. It is
 * JP2CUDA_DAMAGED only if no item failed in another way, so every destination has then been written. */
jp2cuda_status jp2cuda_job_wait(jp2cuda_job* job, int32_t timeout_ms, jp2cuda_error* error);

/* How many of its items have finished. It does not wait. */
size_t jp2cuda_job_poll(const jp2cuda_job* job);

/* How many items like this job's the decoder can work on at once, within its limits. To keep it busy, keep
 * that many unfinished, in jobs of any size; more only take memory. It is 0 for an empty job, and for one
 * that resizes or reads mosaics until its first tiles have been opened. */
size_t jp2cuda_job_depth_limit(const jp2cuda_job* job);

/* Work that is queued on the cudaStream_t after this call runs after the job. The call may wait for as long
 * as jp2cuda_job_wait would, and has the same results. */
jp2cuda_status jp2cuda_job_order_stream(jp2cuda_job* job, void* stream, int32_t timeout_ms,
                                        jp2cuda_error* error);

/* Items that have not started end as JP2CUDA_CANCELLED, and the others as soon as they can. It does not wait.
 */
void jp2cuda_job_cancel(jp2cuda_job* job);

/* The strings are never NULL, and last as long as the job. */
typedef struct jp2cuda_outcome {
  size_t struct_size;
  jp2cuda_status status; /* JP2CUDA_TRY_LATER if the item has not finished */
  const char* message;   /* why it failed */
  const char* damage;    /* where the picture is hurt, if the status is JP2CUDA_DAMAGED; otherwise empty */
  const char* warning;   /* if not empty, why its colours are not what was asked for */
} jp2cuda_outcome;

jp2cuda_status jp2cuda_job_outcome(const jp2cuda_job* job, size_t index, jp2cuda_outcome* outcome,
                                   jp2cuda_error* error);

/* Cancels what is left of the job, and waits until nothing more can be written to its destinations. */
void jp2cuda_job_release(jp2cuda_job* job);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
