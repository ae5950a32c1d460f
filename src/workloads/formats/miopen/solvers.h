#pragma once

#include <optional>
#include <string>
#include <string_view>

// The environment variables by which MIOpen is made to use, or not to use, one of its solvers.
namespace convrig::formats::miopen {

inline constexpr const char* kUserDbVariable = "MIOPEN_USER_DB_PATH";
inline constexpr const char* kFindModeVariable = "MIOPEN_FIND_MODE";
/// The only mode that asks every solver, and takes no answer from the find-db.
inline constexpr const char* kFullFind = "NORMAL";
inline constexpr const char* kOnlySolverVariable = "MIOPEN_DEBUG_FIND_ONLY_SOLVER";

/// What stands before a shell's command to force the solver, and to leave the user's find-db alone meanwhile. With no
/// solver, Find tries them all.
std::string forcing_prefix(std::string_view solver);

/// A variable, and the value at which it turns a solver off.
struct SolverSwitch {
  std::string variable;
  std::string_view value;
  std::string_view scope;  ///< All that it turns off, if that is more than the one solver.
  const char* solvers;     ///< A shell pattern.

  std::string assignment() const { return variable + '=' + std::string(value); }
  bool turns_off(const std::string& solver) const;
};

/// Nothing if none is known.
std::optional<SolverSwitch> switch_of(const std::string& solver);

}  // namespace convrig::formats::miopen
