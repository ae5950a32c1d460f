#pragma once

#include <string>
#include <vector>

// Slurm's own commands. Each function throws an Error that holds what the command said.
namespace convrig::slurm {

/// A job's number, and ";CLUSTER" after it where there are several clusters: what `sbatch --parsable` prints.
using JobId = std::string;

std::string job_number(const JobId& job);
/// Throws unless sbatch is on PATH.
void require_slurm();
JobId submit_script(const std::string& script, const std::vector<std::string>& options);
/// Whether the job, or any task of it, is waiting or running.
bool is_queued(const JobId& job);

}  // namespace convrig::slurm
