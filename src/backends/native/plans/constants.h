#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "backends/native/plans/layer.h"

namespace convrig::native {

/// The definitions that specialise a kernel's template, as C++ text.
class Constants {
 public:
  struct Named {
    std::string_view name;
    int64_t value;
  };
  struct Flag {
    std::string_view name;
    bool value;
  };

  /// Starts with the element type and the direction.
  explicit Constants(const Layer& layer);

  /// Each of these is a line.
  Constants& numbers(std::initializer_list<Named> values);
  Constants& flags(std::initializer_list<Flag> values);
  /// The taps, stride, dilation and pad along an axis.
  Constants& filter(const Extent& axis);
  Constants& line(const std::string& text);

  Constants& open(std::string_view struct_name, std::string_view comment);
  Constants& close();

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  bool in_struct_ = false;
};

}  // namespace convrig::native
