#include "support/io/workbook/zip_archive.h"

#include <minizip/unzip.h>

#include <array>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace convrig {
namespace {

void require_sound_zip(bool is_sound) {
  if (!is_sound) throw Error("the zip archive is damaged or cut off; unpack it, or save the sheet as CSV");
}

}  // namespace

// The file that minizip reads.
struct ZipArchive::Memory {
  std::string bytes;
  uint64_t position = 0;

  static Memory& of(void* stream) { return *static_cast<Memory*>(stream); }

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def all{};
    all.opaque = this;
    all.zopen64_file = [](void* self, const void*, int) { return self; };
    all.zread_file = [](void*, void* self, void* data, uLong size) -> uLong {
      const size_t copied = of(self).bytes.copy(static_cast<char*>(data), size, of(self).position);
      of(self).position += copied;
      return copied;
    };
    all.ztell64_file = [](void*, void* self) -> ZPOS64_T { return of(self).position; };
    all.zseek64_file = [](void*, void* self, ZPOS64_T offset, int origin) -> long {
      Memory& memory = of(self);
      offset += origin == ZLIB_FILEFUNC_SEEK_END   ? memory.bytes.size()
                : origin == ZLIB_FILEFUNC_SEEK_CUR ? memory.position
                                                   : 0;
      if (offset > memory.bytes.size()) return -1;
      memory.position = offset;
      return 0;
    };
    all.zclose_file = all.zerror_file = [](void*, void*) { return 0; };
    return all;
  }
};

ZipArchive::ZipArchive(std::string bytes) : memory_(std::make_unique<Memory>()), archive_(nullptr, unzClose) {
  memory_->bytes = std::move(bytes);
  zlib_filefunc64_def functions = memory_->functions();
  archive_.reset(unzOpen2_64("", &functions));
  require_sound_zip(archive_ != nullptr);
  size_t count = 0;
  for (int status = unzGoToFirstFile(archive_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive_.get())) {
    if (++count > kMostMembers) throw Error("the zip archive has more members than the limit of {}", kMostMembers);
    std::array<char, 256> name{};
    unz64_file_pos place{};
    require_sound_zip(status == UNZ_OK && unzGetFilePos64(archive_.get(), &place) == UNZ_OK &&
                      unzGetCurrentFileInfo64(archive_.get(), nullptr, name.data(), name.size() - 1, nullptr, 0,
                                              nullptr, 0) == UNZ_OK);
    members_[name.data()] = {place.pos_in_zip_directory, place.num_of_file};
  }
}

ZipArchive::~ZipArchive() = default;

void ZipArchive::unpack(const std::string& member, const std::function<void(std::string_view)>& take) {
  const auto found = members_.find(member);
  if (found == members_.end()) throw Error("the zip archive lacks {}", in_quotes(member));
  const unz64_file_pos place{found->second.first, found->second.second};
  unz_file_info64 info{};
  require_sound_zip(unzGoToFilePos64(archive_.get(), &place) == UNZ_OK &&
                    unzGetCurrentFileInfo64(archive_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  // minizip gives no more than this size, whatever the data holds.
  if (info.uncompressed_size > kMaxBytes - unpacked_)
    throw Error("the zip archive unpacks to more than the limit of {} MiB", kMaxBytes >> 20);
  unpacked_ += info.uncompressed_size;
  require_sound_zip(unzOpenCurrentFile(archive_.get()) == UNZ_OK);
  std::vector<char> part(size_t{128} << 10);
  for (int size = 0;
       (size = unzReadCurrentFile(archive_.get(), part.data(), static_cast<unsigned>(part.size()))) != 0;) {
    require_sound_zip(size > 0);
    take({part.data(), static_cast<size_t>(size)});
  }
  require_sound_zip(unzCloseCurrentFile(archive_.get()) == UNZ_OK);
}

}  // namespace convrig
