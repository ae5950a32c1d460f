#pragma once

#include "workloads/formats/format.h"

namespace convrig::formats {

/// A source with no convolution: an error if the user named it, and just a note if it lies in a folder.
class NoConvolution : public Error {
 public:
  using Error::Error;
};

/// The source's format, by its content. Consumes the lines that hold no sign of any format. Throws an Error.
const Format& detect_format(Input& input, Messages& messages);
/// Whether this text, as a whole source, would be taken for some format.
bool shows_a_format(std::string_view text);
/// Throws an Error if the source starts as UTF-16 or UTF-32 does, and yet had no byte order mark.
void reject_unmarked_wide_text(Input& input);

}  // namespace convrig::formats
