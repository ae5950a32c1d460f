#pragma once

#include <filesystem>

// libcudnn.so.9 only passes calls on to its parts, such as libcudnn_graph.so.9. It finds them by name, so
// LD_LIBRARY_PATH can give it those of another version.
namespace convrig::backends::cudnn {

/// Loads the folder's parts that the graph API uses, so that no others are looked for. Warns of any that fails to load.
void load_parts_in(const std::filesystem::path& folder);

/// Warns, once for each, of the loaded parts that do not lie beside the library which holds this address.
void warn_of_foreign_parts(const void* address);

}  // namespace convrig::backends::cudnn
