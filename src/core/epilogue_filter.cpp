#include "core/epilogue_filter.h"

#include <algorithm>

namespace convrig {

Epilogue EpilogueFilter::operator()(const Epilogue& epilogue) {
  if (fused_) return epilogue;
  dropped_ = {dropped_.bias || epilogue.bias, dropped_.residual || epilogue.residual,
              std::max(dropped_.activation, epilogue.activation)};
  return {};
}

void EpilogueFilter::mention(Messages& messages) const {
  std::vector<std::string_view> parts;
  if (dropped_.bias) parts.emplace_back("biases");
  if (dropped_.residual) parts.emplace_back("residuals");
  if (dropped_.activation != Activation::none) parts.emplace_back("activations");
  if (parts.empty()) return;
  messages.say(fmt::format("dropped the layers' {}; --fused keeps them",
                           replaced(join(parts, " and "), " and residuals and", ", residuals and")));
}

}  // namespace convrig
