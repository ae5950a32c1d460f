#pragma once

#include "workloads/formats/read_context.h"
#include "workloads/zoo/grid.h"

// A built-in model's name as the source of any command.
namespace convrig::capture {

/// Reads the model's forward pass on each input of the grid; a layer's call is an item for --start and --end.
/// Throws an Error if the grid's only input does not fit.
void read_model(const zoo::Model& model, const zoo::Grid& grid, formats::ReadContext& reading);

/// For a source that is no file: throws an Error with a suggestion, if it looks like a model's name misspelt.
void reject_misspelt_model(const std::string& source);

}  // namespace convrig::capture
