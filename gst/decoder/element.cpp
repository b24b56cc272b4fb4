// jp2cudadec decodes JPEG 2000 and HTJ2K on an NVIDIA GPU, into CUDA or system memory:
//
//     gst-launch-1.0 filesrc location=in.jp2 ! jp2cudadec ! 'video/x-raw(memory:CUDAMemory)' ! fakesink
//
// This file is the GObject glue. A buffer goes through Input, which makes pictures of it; to Session, which
// submits each; and through OutputQueue to Finisher. Only there, once it is decoded, does a frame meet the
// base class: base_adapter.h says why.
#include <utility>

#include "gst/common/event_flow.h"
#include "gst/common/features.h"
#include "gst/decoder/session.h"
#include "gst/input/input.h"

namespace jp2cuda::gst {
namespace {

constexpr const char* kSinkCaps =
    "image/jp2; image/jph; image/jpx; image/x-jpc; image/x-j2c; image/x-jpc-striped; "
    "video/x-unknown, fourcc=(string){mjp2, MJ2C}; video/x-unknown, codec-id=(string)V_JPEG2000; "
    "video/x-avi-unknown, fourcc=(int){1127369293, 846228077}";

struct State {
  State(GstPad* sink, GstPadChainFunction of_base)
      : base_chain(of_base), input(sink, [this](StampedPicture next) {
          return session->push(std::move(next), current_settings());
        }) {}
  ~State() {
    cuda.close();
    gst_structure_free(last_stats);
  }

  Settings current_settings() {
    const std::lock_guard lock(mutex);
    return settings;
  }

  // For those that do not hold the stream lock. Those that do have a session while the input is running.
  template <class Function>
  void with_session(Function function) {
    const std::lock_guard lock(mutex);
    if (session) function(*session);
  }

  std::mutex mutex;
  Settings settings;
  CudaMemory cuda;
  GstPadChainFunction base_chain;
  Input input;
  std::unique_ptr<Session> session;
  GstStructure* last_stats = gst_structure_new("jp2cudadec-stats", "backend", G_TYPE_STRING, "none", nullptr);
};

struct GstJp2CudaDec {
  GstVideoDecoder parent;
  State* state;
};

using GstJp2CudaDecClass = GstVideoDecoderClass;

G_DEFINE_TYPE(GstJp2CudaDec, jp2cuda_dec, GST_TYPE_VIDEO_DECODER)

State& state_of(void* element) { return *static_cast<GstJp2CudaDec*>(element)->state; }
GstVideoDecoderClass* base() { return GST_VIDEO_DECODER_CLASS(jp2cuda_dec_parent_class); }

// The decoder's settings, with the backend resolved and the CUDA context open; or else it posts an error.
// Having no GPU is an error only for backend=cuda. Having one that cannot be used always is.
std::optional<Config> open_backend(GstVideoDecoder* element) {
  State& state = state_of(element);
  Config config = state.current_settings().config;
  const Result<Backend> backend = resolve(config.backend);
  if (!backend.ok()) {
    GST_ELEMENT_ERROR(element, RESOURCE, SETTINGS, ("%s", backend.status().message.c_str()), (nullptr));
    return std::nullopt;
  }
  config.backend = *backend;
  if (config.backend != Backend::automatic && config.backend != Backend::cuda) return config;
  Status gpu = probe(Backend::cuda);
  if (gpu.ok() && !state.cuda.open(GST_ELEMENT(element), config.device)) {
    gpu = {Code::device, "no CUDA context can be made on GPU " + std::to_string(std::max(config.device, 0))};
  }
  if (gpu.ok()) state.cuda.share_with(config);
  if (gpu.ok() || (gpu.code == Code::no_device && config.backend == Backend::automatic)) return config;
  GST_ELEMENT_ERROR(element, RESOURCE, NOT_FOUND, ("%s", gpu.message.c_str()), (nullptr));
  return std::nullopt;
}

gboolean open(GstVideoDecoder* element) { return open_backend(element).has_value(); }

gboolean close(GstVideoDecoder* element) {
  state_of(element).cuda.close();
  return TRUE;
}

gboolean start(GstVideoDecoder* element) {
  State& state = state_of(element);
  const std::optional<Config> config = open_backend(element);  // it may have been changed in READY
  if (!config) return FALSE;
  Result<Decoder> decoder = Decoder::create(*config);
  if (!decoder.ok()) {
    GST_ELEMENT_ERROR(element, RESOURCE, NOT_FOUND, ("%s", decoder.status().message.c_str()), (nullptr));
    return FALSE;
  }
  GST_INFO_OBJECT(element, "decoding with %s: %s", name(decoder->backend()), decoder->description().c_str());
  if (decoder->backend() == Backend::cpu && config->backend == Backend::automatic) {
    GST_ELEMENT_WARNING(element, RESOURCE, NOT_FOUND,
                        ("Decoding on the CPU with %s", decoder->description().c_str()), (nullptr));
  }
  std::unique_lock lock(state.mutex);
  state.session =
      std::make_unique<Session>(element, state.base_chain, std::move(*decoder), state.cuda, *config);
  lock.unlock();
  state.input.start(config->max_memory, state.session->allocator().get());
  return TRUE;
}

gboolean stop(GstVideoDecoder* element) {
  State& state = state_of(element);
  state.input.stop();
  if (!state.session) return TRUE;
  state.session->queue().drain();
  state.session->finish_warnings();
  std::unique_ptr<Session> ended;
  const std::lock_guard lock(state.mutex);
  gst_structure_free(std::exchange(state.last_stats, state.session->stats()));
  ended = std::move(state.session);
  return TRUE;
}

// The streaming thread may be waiting for room, and must be woken before its pad can be deactivated.
GstStateChangeReturn change_state(GstElement* element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    state_of(element).with_session([](Session& session) { session.begin_flush(); });
  }
  const GstStateChangeReturn result = GST_ELEMENT_CLASS(base())->change_state(element, change);
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE) {
    stop(GST_VIDEO_DECODER(element));  // the base class does not, if it was a pad that failed
  }
  return result;
}

gboolean activate(GstPad* /*pad*/, GstObject* element) {
  State& state = state_of(element);
  return state.input.activate(state.current_settings().selection);
}

GstFlowReturn chain(GstPad* /*pad*/, GstObject* element, GstBuffer* buffer) {
  return state_of(element).input.chain(Owned<GstBuffer>(buffer));
}

GstFlowReturn handle_frame(GstVideoDecoder* element, GstVideoCodecFrame* frame) {
  return state_of(element).session->finisher().handle_frame(frame);
}

// The base class never has a frame that is unfinished.
GstFlowReturn drain(GstVideoDecoder* /*element*/) { return GST_FLOW_OK; }

gboolean negotiate(GstVideoDecoder* element) {
  return state_of(element).session->negotiator().postpone() || base()->negotiate(element);
}

gboolean decide_allocation(GstVideoDecoder* element, GstQuery* query) {
  return state_of(element).session->negotiator().decide_allocation(query);
}

gboolean propose_allocation(GstVideoDecoder* element, GstQuery* query) {
  GstAllocator* allocator = state_of(element).session->allocator().get();
  if (allocator) gst_query_add_allocation_param(query, allocator, nullptr);
  return TRUE;
}

// The base class would pass downstream's size upstream, though reduce, region and fields all change it.
GstCaps* get_caps(GstVideoDecoder* element, GstCaps* filter) {
  Owned<GstCaps> all(gst_pad_get_pad_template_caps(GST_VIDEO_DECODER_SINK_PAD(element)));
  return filter ? gst_caps_intersect_full(filter, all.get(), GST_CAPS_INTERSECT_FIRST) : all.release();
}

gboolean sink_event(GstVideoDecoder* element, GstEvent* incoming) {
  State& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(incoming);
  if (type == GST_EVENT_FLUSH_START) state.with_session([](Session& session) { session.begin_flush(); });
  if (!GST_EVENT_IS_SERIALIZED(incoming)) return base()->sink_event(element, incoming);

  Owned<GstEvent> event(incoming);
  if (!state.input.is_running()) return FALSE;
  event = state.input.on_event(std::move(event));
  // Some streams have these at every frame, so they take their turn in the queue instead of waiting for it.
  if (type == GST_EVENT_CAPS || type == GST_EVENT_TAG || type == GST_EVENT_CUSTOM_DOWNSTREAM) {
    state.session->queue().push([element, event = event.release()] { base()->sink_event(element, event); });
    return TRUE;
  }
  state.session->prepare_for(type, state.current_settings());
  return base()->sink_event(element, event.release());
}

gboolean source_event(GstVideoDecoder* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK) return base()->src_event(element, event);
  const Owned<GstEvent> seek(event);
  return state_of(element).input.seek(event,
                                      [&] { return base()->src_event(element, gst_event_ref(event)); });
}

gboolean sink_query(GstVideoDecoder* element, GstQuery* query) {
  State& state = state_of(element);
  if (GST_QUERY_IS_SERIALIZED(query) && !state.input.is_running()) return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) state.session->queue().drain();
  bool answered = false;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM) {
    state.with_session([&](Session& session) { answered = session.allocator().answer(query); });
  }
  return answered || state.cuda.answer(GST_ELEMENT(element), query) || base()->sink_query(element, query);
}

// Upstream knows best. Failing that, it is the time of the last frame.
bool answer_position(GstVideoDecoder* element, GstQuery* query) {
  if (gst_pad_peer_query(GST_VIDEO_DECODER_SINK_PAD(element), query)) return true;
  GstFormat format{};
  gst_query_parse_position(query, &format, nullptr);
  GstClockTime time = GST_CLOCK_TIME_NONE;
  state_of(element).with_session([&](Session& session) { time = session.position(); });
  if (format != GST_FORMAT_TIME || !GST_CLOCK_TIME_IS_VALID(time)) return false;
  gst_query_set_position(query, format, gint64(time));
  return true;
}

gboolean source_query(GstVideoDecoder* element, GstQuery* query) {
  State& state = state_of(element);
  if (GST_QUERY_TYPE(query) == GST_QUERY_POSITION) return answer_position(element, query);
  return state.input.answer(query) || state.cuda.answer(GST_ELEMENT(element), query) ||
         base()->src_query(element, query);
}

void set_context(GstElement* element, GstContext* context) {
  State& state = state_of(element);
  state.cuda.set_context(element, context, state.current_settings().config.device);
  GST_ELEMENT_CLASS(base())->set_context(element, context);
}

void write_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  State& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  set_property(state.settings, id, value);
}

void read_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  State& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  if (id != kStatsProperty) return get_property(state.settings, id, value);
  g_value_take_boxed(value, state.session ? state.session->stats() : gst_structure_copy(state.last_stats));
}

void finalize(GObject* element) {
  delete &state_of(element);
  G_OBJECT_CLASS(base())->finalize(element);
}

void jp2cuda_dec_init(GstJp2CudaDec* self) {
  GstVideoDecoder* element = &self->parent;
  GstPad* sink = GST_VIDEO_DECODER_SINK_PAD(element);
  self->state = new State(sink, BaseAdapter::replace_chain(element, chain));
  gst_pad_set_activate_function(sink, activate);
  report_flushes_to_events(sink);
  gst_video_decoder_set_packetized(element, TRUE);
  gst_video_decoder_set_use_default_pad_acceptcaps(element, TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
}

void jp2cuda_dec_class_init(GstJp2CudaDecClass* type) {
  GObjectClass* object = G_OBJECT_CLASS(type);
  object->set_property = write_property;
  object->get_property = read_property;
  object->finalize = finalize;
  install_properties(object);

  // plugin.cpp says why the class has "Parser".
  GstElementClass* element = GST_ELEMENT_CLASS(type);
  gst_element_class_set_static_metadata(
      element, "JPEG 2000 and HTJ2K decoder", "Codec/Parser/Decoder/Video/Hardware",
      "Decodes JPEG 2000 and HTJ2K on an NVIDIA GPU, or with OpenJPEG if there is none",
      "The jp2cudadec authors");
  add_pad_template(element, GST_PAD_SINK, Owned<GstCaps>(gst_caps_from_string(kSinkCaps)));
  add_pad_template(element, GST_PAD_SRC, source_template_caps(CudaMemory::kBuilt));
  element->change_state = change_state;
  element->set_context = set_context;

  GstVideoDecoderClass& decoder = *type;
  decoder.open = open;
  decoder.close = close;
  decoder.start = start;
  decoder.stop = stop;
  decoder.handle_frame = handle_frame;
  decoder.drain = drain;
  decoder.negotiate = negotiate;
  decoder.decide_allocation = decide_allocation;
  decoder.propose_allocation = propose_allocation;
  decoder.getcaps = get_caps;
  decoder.sink_event = sink_event;
  decoder.src_event = source_event;
  decoder.sink_query = sink_query;
  decoder.src_query = source_query;
}

}  // namespace

GType element_type() { return jp2cuda_dec_get_type(); }

}  // namespace jp2cuda::gst
