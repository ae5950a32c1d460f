#include "harness/runners/amd/miopen/tensor_files.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/kernel_failure.h"

namespace convrig::runners::amd {
namespace {

struct TensorNames {
  const char* flag;
  const char* file;
  const char* dump_as_input;
  const char* dump_as_result;
};

// By role.
constexpr TensorNames kTensorNames[] = {{"-d", "x.bin", "dump_in.bin", "dump_bwd_din_gpu.bin"},
                                        {"-e", "w.bin", "dump_wei.bin", "dump_bwd_dwei_gpu.bin"},
                                        {"-D", "dy.bin", "dump_dout.bin", "dump_fwd_out_gpu.bin"}};

[[noreturn]] void cannot_judge(const std::string& why) {
  throw KernelFailure(Status::error, "its result cannot be checked: " + why);
}

}  // namespace

TensorFiles::TensorFiles(const Problem& layer, const Operands& operands)
    : tensors_(operands), result_(result_role(layer.dir)) {
  // The driver names a transposed layer's tensors as the layer does, and not as its lowered form.
  if (layer.transposed) std::swap(tensors_[kX], tensors_[kY]);
  for (const Role role : input_roles()) {
    const std::filesystem::path path = folder_.path() / kTensorNames[role].file;
    std::ofstream file(path, std::ios::binary);
    file.write(static_cast<const char*>(tensors_[role].data), tensors_[role].bytes());
    file.close();
    if (file) continue;
    cannot_judge(fmt::format("cannot write in {}: {}; TMPDIR names another folder", temporary_root().string(),
                             std::strerror(errno)));
  }
}

std::vector<Role> TensorFiles::input_roles() const {
  std::vector<Role> roles{kX, kW, kY};
  std::erase(roles, result_);
  return roles;
}

void TensorFiles::add_to(Start& start) const {
  start.directory = folder_.path();
  for (const Role role : input_roles()) {
    start.arguments.insert(start.arguments.end(), {kTensorNames[role].flag, folder_.path() / kTensorNames[role].file});
  }
  start.arguments.insert(start.arguments.end(), {"-o", "1"});
}

void TensorFiles::read_result(const Output& output) const {
  // The driver goes on with random data for a missing file, and with zeros for the rest of a short one.
  for (const Role role : input_roles()) {
    const TensorNames& names = kTensorNames[role];
    if (output.line_with("Read data from input file " + (folder_.path() / names.file).string()) == nullptr) {
      cannot_judge(
          fmt::format("MIOpenDriver did not read {}; it must see our files in {}, or TMPDIR must name a folder "
                      "that it does see",
                      names.file, temporary_root().string()));
    }
    std::vector<char> as_read(static_cast<size_t>(tensors_[role].bytes()));
    read_dump(names.dump_as_input, tensors_[role].at(as_read.data()));
    if (std::memcmp(as_read.data(), tensors_[role].data, as_read.size()) != 0)
      cannot_judge(
          fmt::format("MIOpenDriver ran on other data than {}, as its {} shows", names.file, names.dump_as_input));
  }
  read_dump(kTensorNames[result_].dump_as_result, tensors_[result_]);
}

// The driver does not notice a full disk.
void TensorFiles::read_dump(const char* name, const Tensor& into) const {
  const std::filesystem::path path = folder_.path() / name;
  std::error_code missing;
  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path, missing));
  if (missing) cannot_judge(fmt::format("MIOpenDriver left no {} in its working directory", name));
  if (bytes != into.bytes()) {
    cannot_judge(fmt::format("MIOpenDriver's {} has {} bytes, and not {}{}", name, bytes, into.bytes(),
                             bytes < into.bytes() ? fmt::format("; is {} full?", temporary_root().string()) : ""));
  }
  if (!std::ifstream(path, std::ios::binary).read(static_cast<char*>(into.data), bytes))
    cannot_judge(fmt::format("cannot read MIOpenDriver's {}: {}", name, std::strerror(errno)));
}

}  // namespace convrig::runners::amd
