#pragma once

#include "workloads/formats/read_context.h"
#include "workloads/zoo/grid.h"

// A model's name as the source of any command.
namespace convrig::capture {

/// Reads the model's forward pass on each input of the grid; a layer's call is an item for --start and --end.
/// Throws an Error if the grid's only input does not fit.
void read_model(const zoo::Model& model, const zoo::Grid& grid, formats::ReadContext& reading);

/// Whether a source that is no file has the form of a torchvision or timm model's name.
bool may_name_real_model(std::string_view source);
/// As read_model, but PyTorch runs the model, without data. With `training`, it also finds the layers whose input needs
/// no gradient. `python` is the value of --python.
void read_real_model(const std::string& name, const zoo::Grid& grid, bool training, const std::string& python,
                     formats::ReadContext& reading);

}  // namespace convrig::capture
