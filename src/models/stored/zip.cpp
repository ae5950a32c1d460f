#include "models/stored/zip.h"

#include "models/samples/files.h"
#include "models/stored/byte_reader.h"
#include "support/text.h"

namespace convrig::models {
namespace {

void expect_signature(ByteReader& in, std::string_view signature) {
  if (in.take(signature.size()) != signature) throw Refusal("its zip directory is damaged");
}

// The number of members, and where their directory starts.
std::pair<uint64_t, uint64_t> zip_directory(std::string_view archive) {
  constexpr size_t kLocatorBytes = 20;
  const size_t end = archive.rfind("PK\5\6");
  if (end == std::string_view::npos) throw Refusal("it is cut short, or is not the zip archive that torch.save writes");
  if (end >= kLocatorBytes && archive.substr(end - kLocatorBytes).starts_with("PK\6\7")) {
    ByteReader in(archive, ByteReader(archive, end - kLocatorBytes + 8).number<uint64_t>());
    expect_signature(in, "PK\6\6");
    in.take(28);
    const auto count = in.number<uint64_t>();
    in.take(8);
    return {count, in.number<uint64_t>()};
  }
  return {ByteReader(archive, end + 10).number<uint16_t>(), ByteReader(archive, end + 16).number<uint32_t>()};
}

// Fields that overflowed 32 bits follow in this order in the zip64 extension.
void widen_zip_fields(std::string_view extensions, std::initializer_list<uint64_t*> fields) {
  for (ByteReader in(extensions); !in.empty();) {
    const auto id = in.number<uint16_t>();
    ByteReader extension(in.take(in.number<uint16_t>()));
    for (uint64_t* field : fields) {
      if (id == 1 && *field == UINT32_MAX) *field = extension.number<uint64_t>();
    }
  }
}

std::string_view zip_content(std::string_view archive, uint64_t header, uint64_t size) {
  ByteReader in(archive, header);
  expect_signature(in, "PK\3\4");
  in.take(22);
  const uint64_t name_size = in.number<uint16_t>();
  in.take(name_size + in.number<uint16_t>());
  return in.take(size);
}

}  // namespace

std::map<std::string_view, std::string_view> stored_zip_members(std::string_view archive) {
  std::map<std::string_view, std::string_view> members;
  const auto [count, start] = zip_directory(archive);
  ByteReader in(archive, start);
  for (uint64_t i = 0; i < count; ++i) {
    expect_signature(in, "PK\1\2");
    in.take(6);
    const auto method = in.number<uint16_t>();
    in.take(4);
    const auto crc = in.number<uint32_t>();
    uint64_t packed_size = in.number<uint32_t>();
    uint64_t size = in.number<uint32_t>();
    const auto name_size = in.number<uint16_t>();
    const auto extensions_size = in.number<uint16_t>();
    const auto comment_size = in.number<uint16_t>();
    in.take(8);
    uint64_t header = in.number<uint32_t>();
    const std::string_view name = in.take(name_size);
    widen_zip_fields(in.take(extensions_size), {&size, &packed_size, &header});
    in.take(comment_size);

    if (method != 0) throw Refusal("its member {} is compressed, which torch.save never does", in_quotes(name));
    const std::string_view content = zip_content(archive, header, size);
    // PyTorch can be told to leave the checksums at 0.
    if (crc != 0 && checksum_of(content).crc() != crc) throw Refusal("its member {} is damaged", in_quotes(name));
    members[name] = content;
  }
  return members;
}

}  // namespace convrig::models
