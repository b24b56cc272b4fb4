// jp2cudaparse cuts JPEG 2000 into a buffer for each codestream, describes it in the caps, and puts it in the
// form that downstream takes. A muxer gets both fields of a frame in one buffer.
//
//     gst-launch-1.0 filesrc location=in.mov ! qtdemux ! jp2cudaparse ! mxfmux ! filesink location=out.mxf
//
// Framing, times and seeks are Input's, as they are in the decoder.
#include <utility>

#include "gst/common/event_flow.h"
#include "gst/common/features.h"
#include "gst/common/neighbours.h"
#include "gst/common/warnings.h"
#include "gst/input/input.h"
#include "gst/memory/pinned_allocator.h"
#include "gst/parser/parsed_caps.h"

namespace jp2cuda::gst {
namespace {

constexpr const char* kMediaTypes = "image/x-jpc; image/x-j2c; image/jp2; image/jph; image/jpx";

class Parser {
 public:
  Parser(GstElement* element, GstPad* sink, GstPad* source)
      : element_(element),
        source_(source),
        input_(sink, [this](StampedPicture next) { return push(std::move(next)); }),
        drop_warnings_(element) {}

  Input& input() { return input_; }
  void stop();
  bool on_event(Owned<GstEvent> event);

 private:
  GstFlowReturn push(StampedPicture next);
  GstFlowReturn push(const CodedPicture& picture, const Coded& coded, Owned<GstBuffer> buffer,
                     bool with_second_field = false);
  bool feeds_muxer() const;
  Owned<GstCaps> choose_caps(const ParsedFormat& description) const;
  GstFlowReturn negotiate(const ParsedFormat& description);
  void push_held_events();

  GstElement* element_;
  GstPad* source_;
  Input input_;
  Owned<GstCaps> upstream_;
  Owned<GstCaps> caps_;
  std::optional<ParsedFormat> described_;
  std::vector<Owned<GstEvent>> held_;  // they must follow the first caps, which wait for the first picture
  Status first_failure_;
  Warnings drop_warnings_;
};

void Parser::stop() {
  input_.stop();
  drop_warnings_.finish();
  drop_warnings_ = Warnings(element_);
  upstream_.reset();
  caps_.reset();
  described_.reset();
  held_.clear();
  first_failure_ = {};
}

GstFlowReturn Parser::push(StampedPicture next) {
  const CodedPicture& picture = *next.picture;
  GstBuffer* stamp = next.stamp.get();
  if (!GST_BUFFER_DTS_IS_VALID(stamp)) GST_BUFFER_DTS(stamp) = GST_BUFFER_PTS(stamp);
  if (!GST_BUFFER_DURATION_IS_VALID(stamp)) GST_BUFFER_DURATION(stamp) = picture.hints->frame_time(1);
  if (picture.kind == CodedPicture::Kind::fields && picture.status.ok() && feeds_muxer()) {
    return push(picture, picture.parts[0], std::move(next.stamp), true);
  }
  const GstFlowReturn flow = push(picture, picture.parts[0], std::move(next.stamp));

  // A second field has no time of its own. One that is only the first shown twice is not sent.
  const Coded& last = picture.parts.back();
  if (!is_flowing(flow) || last.bytes.data() == picture.parts[0].bytes.data()) return flow;
  return push(picture, last, Owned<GstBuffer>(gst_buffer_new()));
}

// A muxer counts each buffer as a frame.
bool Parser::feeds_muxer() const {
  const std::vector<Neighbour> chain = neighbours_of(source_);
  const auto next = std::ranges::find_if_not(chain, &Neighbour::is_transparent);
  return next != chain.end() && next->is_of_class("Muxer");
}

GstFlowReturn Parser::push(const CodedPicture& picture, const Coded& coded, Owned<GstBuffer> buffer,
                           bool with_second_field) {
  const std::optional<BareCodestream> codestream = BareCodestream::in(coded);
  if (!codestream) {
    const Status why = picture.status.ok() ? Status{Code::limit, "it is too large for caps"} : picture.status;
    drop_warnings_.post("A frame is dropped: " + why.message);
    if (first_failure_.ok()) first_failure_ = why;
    return GST_FLOW_OK;
  }
  ParsedFormat description(picture, coded, *codestream);
  if (with_second_field) description.size.height = picture.height();
  if (const GstFlowReturn flow = negotiate(description); flow != GST_FLOW_OK) return flow;
  const Wrapping wrapping = wrapping_of(caps_.get());
  wrap(picture, coded, *codestream, wrapping, description.space, buffer.get());
  if (const auto second = with_second_field ? BareCodestream::in(picture.parts[1]) : std::nullopt) {
    const Owned<GstBuffer> rest(gst_buffer_new());
    wrap(picture, picture.parts[1], *second, wrapping, description.space, rest.get());
    gst_buffer_copy_into(buffer.get(), rest.get(), GST_BUFFER_COPY_MEMORY, 0, -1);
  }
  if (coded.is_flagged) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_CORRUPTED);
  return gst_pad_push(source_, buffer.release());
}

// The form stays as it is if downstream allows. Inside an autoplugger the caps must be set before downstream
// is known, and bare codestreams are what most muxers take, and what applications know from jpeg2000parse.
Owned<GstCaps> Parser::choose_caps(const ParsedFormat& description) const {
  const Owned<GstPad> peer(gst_pad_get_peer(source_));
  const GstCaps* preferred = caps_                                   ? caps_.get()
                             : peer && !GST_IS_PROXY_PAD(peer.get()) ? upstream_.get()
                                                                     : nullptr;
  const char* first =
      preferred ? gst_structure_get_name(gst_caps_get_structure(preferred, 0)) : "image/x-jpc";
  const Owned<GstCaps> downstream(gst_pad_peer_query_caps(source_, nullptr));
  for (const char* type : {first, "image/x-jpc", "image/x-j2c", "image/jp2"}) {
    Owned<GstCaps> caps = parsed_caps(description, upstream_.get(), type);
    if (gst_caps_can_intersect(caps.get(), downstream.get())) return caps;
  }
  return nullptr;
}

// An autoplugger links downstream while it holds up the caps or the allocation query, so it may take two
// rounds.
GstFlowReturn Parser::negotiate(const ParsedFormat& description) {
  const bool has_pushed = caps_ != nullptr;
  for (int round = 0; round < 2 && (gst_pad_check_reconfigure(source_) || described_ != description);
       ++round) {
    described_.reset();
    Owned<GstCaps> caps = choose_caps(description);
    if (GST_PAD_IS_FLUSHING(source_)) return GST_FLOW_FLUSHING;
    if (!caps) return GST_FLOW_NOT_NEGOTIATED;
    if (!caps_ || !gst_pad_has_current_caps(source_) || !gst_caps_is_equal(caps.get(), caps_.get())) {
      gst_pad_set_caps(source_, caps.get());
    }
    caps_ = std::move(caps);
    push_held_events();
    if (!has_pushed) {  // see base_adapter.h
      gst_pad_peer_query(source_, Owned<GstQuery>(gst_query_new_allocation(caps_.get(), FALSE)).get());
    }
    // Pictures that come in chunks are gathered in the decoder's pinned memory, if the decoder follows.
    input_.set_allocator(PinnedAllocator::offered_to(source_).get());
    if (GST_PAD_IS_FLUSHING(source_)) return GST_FLOW_FLUSHING;
    described_ = description;
  }
  return GST_FLOW_OK;
}

void Parser::push_held_events() {
  for (Owned<GstEvent>& event : std::exchange(held_, {})) gst_pad_push_event(source_, event.release());
}

bool Parser::on_event(Owned<GstEvent> event) {
  if (!GST_EVENT_IS_SERIALIZED(event.get())) return gst_pad_push_event(source_, event.release());
  if (!input_.is_running()) return false;
  event = input_.on_event(std::move(event));
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    upstream_.reset(gst_caps_ref(caps));
    return true;
  }
  if (type == GST_EVENT_FLUSH_STOP) {
    std::erase_if(held_, [](const Owned<GstEvent>& held) {
      return !GST_EVENT_IS_STICKY(held.get()) || GST_EVENT_TYPE(held.get()) == GST_EVENT_SEGMENT;
    });
  } else if (type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE) {
    drop_warnings_.finish();
    if (!caps_ && !first_failure_.ok()) {
      GST_ELEMENT_ERROR(element_, STREAM, DECODE,
                        ("Nothing could be parsed: %s", first_failure_.message.c_str()), (nullptr));
    }
    push_held_events();
  } else if (!caps_ && type != GST_EVENT_STREAM_START) {
    held_.push_back(std::move(event));
    return true;
  }
  return gst_pad_push_event(source_, event.release());
}

struct GstJp2CudaParse {
  GstElement parent;
  Parser* parser;
};

using GstJp2CudaParseClass = GstElementClass;

G_DEFINE_TYPE(GstJp2CudaParse, jp2cuda_parse, GST_TYPE_ELEMENT)

Parser& parser_of(void* element) { return *static_cast<GstJp2CudaParse*>(element)->parser; }

GstStateChangeReturn change_parser_state(GstElement* element, GstStateChange change) {
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED) parser_of(element).input().start(0);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(jp2cuda_parse_parent_class)->change_state(element, change);
  const bool not_started = change == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE;
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY || not_started) parser_of(element).stop();
  return result;
}

// Allocation queries pass through, so that a source can read into the decoder's pinned memory. Caps queries
// do not, since either side may have any form.
void jp2cuda_parse_init(GstJp2CudaParse* self) {
  GstElementClass* type = GST_ELEMENT_GET_CLASS(self);
  GstPad* sink = gst_pad_new_from_template(gst_element_class_get_pad_template(type, "sink"), "sink");
  GstPad* source = gst_pad_new_from_template(gst_element_class_get_pad_template(type, "src"), "src");
  self->parser = new Parser(&self->parent, sink, source);
  GST_PAD_SET_PROXY_ALLOCATION(sink);
  GST_PAD_SET_ACCEPT_TEMPLATE(sink);
  gst_pad_set_activate_function(
      sink, [](GstPad*, GstObject* element) -> gboolean { return parser_of(element).input().activate(); });
  gst_pad_set_chain_function(sink, [](GstPad*, GstObject* element, GstBuffer* buffer) {
    return parser_of(element).input().chain(Owned<GstBuffer>(buffer));
  });
  gst_pad_set_event_function(sink, [](GstPad*, GstObject* element, GstEvent* event) -> gboolean {
    return parser_of(element).on_event(Owned<GstEvent>(event));
  });
  report_flushes_to_events(sink);
  gst_pad_set_event_function(source, [](GstPad* pad, GstObject* element, GstEvent* event) -> gboolean {
    const Owned<GstEvent> owned(event);
    const auto send_upstream = [&] { return gst_pad_event_default(pad, element, gst_event_ref(event)); };
    return GST_EVENT_TYPE(event) == GST_EVENT_SEEK ? parser_of(element).input().seek(event, send_upstream)
                                                   : send_upstream();
  });
  gst_pad_set_query_function(source, [](GstPad* pad, GstObject* element, GstQuery* query) -> gboolean {
    return parser_of(element).input().answer(query) || gst_pad_query_default(pad, element, query);
  });
  gst_element_add_pad(&self->parent, sink);
  gst_element_add_pad(&self->parent, source);
}

void jp2cuda_parse_class_init(GstJp2CudaParseClass* element) {
  G_OBJECT_CLASS(element)->finalize = [](GObject* element) {
    delete &parser_of(element);
    G_OBJECT_CLASS(jp2cuda_parse_parent_class)->finalize(element);
  };
  element->change_state = change_parser_state;
  gst_element_class_set_static_metadata(
      element, "JPEG 2000 and HTJ2K parser", "Codec/Parser/Video/Image",
      "Frames JPEG 2000 and HTJ2K, and converts among codestreams, boxes and JP2 files",
      "The jp2cudadec authors");
  for (const GstPadDirection direction : {GST_PAD_SINK, GST_PAD_SRC}) {
    add_pad_template(element, direction, Owned<GstCaps>(gst_caps_from_string(kMediaTypes)));
  }
}

}  // namespace

GType parser_type() { return jp2cuda_parse_get_type(); }

}  // namespace jp2cuda::gst
