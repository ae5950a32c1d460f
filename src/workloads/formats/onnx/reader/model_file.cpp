#include "workloads/formats/onnx/reader/model_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/wire_format_lite.h>

#include "support/error.h"

namespace convrig::onnx_reader {
namespace {

namespace io = google::protobuf::io;
using google::protobuf::internal::WireFormatLite;

void require_intact(bool is_intact) {
  if (!is_intact) throw Error("the ONNX model is damaged or cut off");
}

// Merges the stream's fields into the message, except that `read_special` gets each field with this number.
template <typename ReadSpecial>
void read_fields(io::CodedInputStream& in, google::protobuf::MessageLite& message, int special,
                 ReadSpecial read_special) {
  std::string others;
  {
    io::StringOutputStream sink(&others);
    io::CodedOutputStream out(&sink);
    while (const uint32_t tag = in.ReadTag()) {
      if (tag != WireFormatLite::MakeTag(special, WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
        require_intact(WireFormatLite::SkipField(&in, tag, &out));
        continue;
      }
      int length = 0;
      require_intact(in.ReadVarintSizeAsInt(&length));
      const auto limit = in.PushLimit(length);
      read_special();
      require_intact(in.BytesUntilLimit() == 0);
      in.PopLimit(limit);
    }
  }
  require_intact(in.ConsumedEntireMessage() && message.MergeFromString(others));
}

void read_initializer(io::CodedInputStream& in, onnx::TensorProto& kept) {
  onnx::TensorProto whole;
  require_intact(whole.MergeFromCodedStream(&in));
  if (tensor_of(whole).values) return kept.Swap(&whole);
  kept.set_name(whole.name());
  kept.set_data_type(whole.data_type());
  *kept.mutable_dims() = whole.dims();
}

}  // namespace

onnx::ModelProto read_model(io::ZeroCopyInputStream& stream) {
  io::CodedInputStream in(&stream);
  onnx::ModelProto model;
  read_fields(in, model, onnx::ModelProto::kGraphFieldNumber, [&] {
    onnx::GraphProto& graph = *model.mutable_graph();
    read_fields(in, graph, onnx::GraphProto::kInitializerFieldNumber,
                [&] { read_initializer(in, *graph.add_initializer()); });
  });
  if (!model.has_graph()) throw Error("the ONNX model has no graph; it may be cut off");
  return model;
}

std::vector<std::string> field_values(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

}  // namespace convrig::onnx_reader
