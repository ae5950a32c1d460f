#pragma once

#include "core/operands.h"
#include "harness/runners/amd/miopen/output.h"
#include "harness/runners/amd/miopen/scratch_db.h"
#include "harness/runners/amd/program.h"

namespace convrig::runners::amd {

inline constexpr const char* kDriverName = "MIOpenDriver";

/// The ways in which MIOpenDriver is started. Where one takes a solver, an empty name leaves the choice to MIOpen.
/// Each throws a Refusal for a problem that the driver cannot state.
class DriverRunner : public ProgramRunner {
 protected:
  struct TimedSolver {
    Result result;
    std::string solver;              ///< The name by which to run it again.
    bool has_narrow_result = false;  ///< Later drivers give an i8 problem an 8-bit result, and not a 32-bit one.
  };
  struct Listing {
    std::vector<ListedSolver> solvers;
    Result ending;  ///< Of the start that listed them.
  };

  DriverRunner(const Card& card, const Settings& settings, const Options& options);

  /// Times a solver on the driver's own data. The driver's own check can make the verdict `wrong`, but no better.
  TimedSolver time_solver(const Problem& problem, const std::string& solver, bool with_own_check) const;
  /// Every solver that applies.
  Listing list_solvers(const Problem& problem) const;
  /// Runs a timed solver on the operands of lowered(problem). Throws a KernelFailure.
  void compute(const Problem& problem, const TimedSolver& timed, const Operands& operands) const;

  /// Shell lines for a dry run.
  std::string timing_command(const Problem& problem, const std::string& solver) const;
  std::string listing_command(const Problem& problem) const;

 private:
  std::string find_version() const;
  Words arguments_for(const Problem& problem, int64_t iterations, bool with_own_check) const;
  Start start_of(Words arguments, const std::string& solver) const;
  Result row_of(const Output& output, const DriverReport& report, const std::string& solver) const;
  Listing list_once(const Problem& problem, const std::string& turned_off) const;

  bool has_math_type_ = false;
  bool may_have_tf32_ = false;
  std::optional<ScratchDb> db_;  ///< None on a dry run.
};

}  // namespace convrig::runners::amd
