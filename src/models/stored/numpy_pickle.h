#pragma once

#include <string>
#include <string_view>

#include "models/samples/tensor.h"
#include "models/stored/pickle.h"

namespace convrig::models {

/// A NumPy array as a pickle holds it.
struct PickledArray {
  std::string_view type;  ///< "f4", "u2".
  Shape shape;
  bool fortran_order = false;
  std::string bytes;
};

/// Whether NumPy names this global when it pickles an array of numbers.
bool is_numpy_global(std::string_view global);
bool is_array(const Pickled& value);
/// Throws a Refusal.
PickledArray read_array(const Pickled& value);

}  // namespace convrig::models
