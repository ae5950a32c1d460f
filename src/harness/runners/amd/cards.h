#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/process/child.h"

namespace convrig::runners::amd {

struct Card {
  std::string name;  ///< "AMD Instinct MI300X (gfx942, 304 CUs)".
  /// The value of HIP_VISIBLE_DEVICES that leaves a program this card alone.
  std::string selector;
};

/// The AMD GPUs that a HIP program would see, in its order: those of the kernel driver that we may open, narrowed by
/// ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES.
std::vector<Card> find_cards();
/// Why find_cards() finds none although the driver has one; empty if that is not so.
std::string why_cards_are_unusable();
/// Card hip:N. Where the driver shows none, a card of unknown name: the program may be a script that runs elsewhere.
/// Throws an Error if there are cards, and not that many.
Card card_at(int index);
/// Empty if it is not known.
std::string driver_version();

/// Makes that card the program's only one.
void confine_to(const Card& card, process::Launch& launch);

}  // namespace convrig::runners::amd
