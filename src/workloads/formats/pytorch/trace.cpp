#include "workloads/formats/pytorch/trace.h"

#include "support/io/json_stream.h"
#include "support/io/json_text.h"
#include "workloads/formats/pytorch/execution_trace.h"
#include "workloads/formats/pytorch/profiler_trace.h"

namespace convrig::formats::pytorch {
namespace {

// The trace's own members can be of any size, so even those of no interest are taken an item at a time.
void read_member(std::string_view key, json::Stream& stream, ProfilerTrace& events, ExecutionTrace& nodes) {
  if (key.starts_with("hip_") || key.starts_with("roc")) events.note_rocm();
  const char closer = stream.take('[') ? ']' : stream.take('{') ? '}' : '\0';
  if (closer == '\0') {
    stream.next();
    return;
  }
  const bool holds_events = key == "traceEvents";
  while (const auto item = stream.next_before(closer)) {
    if (holds_events) {
      events.take_event(*item, stream.line());
    } else if (key == "nodes") {
      nodes.take_node(*item, stream.line());
    } else if (key == "deviceProperties") {
      events.take_device(*item);
    }
  }
}

}  // namespace

bool recognises_trace(std::string_view text) {
  text = json::document_in(text);
  const auto has = [&](std::string_view key) { return contains(text, fmt::format("\"{}\"", key)); };
  if (text.starts_with('[')) return has("ph") && has("ts");
  return has("traceEvents") || has("deviceProperties") || has("distributedInfo") || has("record_shapes") ||
         (has("schemaVersion") && !contains(text, "CuDNN (v")) || (has("nodes") && (has("schema") || has("ctrl_deps")));
}

void read_trace(Input& input, ReadContext& reading) {
  ProfilerTrace events(input, reading);
  ExecutionTrace nodes(input, reading);
  for (json::Stream stream(input); stream.find_document();) {
    if (stream.peek() == '[') {
      read_member("traceEvents", stream, events, nodes);
    } else if (stream.take('{')) {
      while (const auto key = stream.next_before('}'))
        read_member(std::string(json::unquoted(*key)), stream, events, nodes);
    }
  }
  std::move(events).finish();
  std::move(nodes).finish();
}

}  // namespace convrig::formats::pytorch
