#pragma once

#include "core/problem.h"

namespace convrig::formats::onednn {

struct PostOps {
  Epilogue epilogue;   ///< Without a bias, which is no post-op.
  std::string unread;  ///< Names the first that a record cannot state, and all after it. Empty if there is none.
};

/// Reads "sum+relu:0.1", as benchdnn and the verbose log spell it, for a convolution of this rank.
PostOps parse_post_ops(std::string_view text, int rank);
/// The value of --attr-post-ops; empty if the epilogue needs none.
std::string post_ops_of(const Epilogue& epilogue);

}  // namespace convrig::formats::onednn
