#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/setup.h"
#include "results/store/sqlite.h"

namespace convrig::store {

/// Microseconds since 1970.
int64_t now();

/// Which stored results stand in for new ones.
struct Reuse {
  bool rerun = false;
  bool retry_failed = false;
  /// Those two pass over only what was stored before this, so that a task which is started again keeps its own work.
  int64_t before = now();
  /// Another store to look in, which is only read.
  std::string earlier_store;
};

/// Why a file cannot be merged, if it cannot. Asked first, so that a failure of the merge itself is the output's.
std::optional<std::string> find_damage(const std::string& path);

/// A store that a command adds to. A result is found again only under an equal Setup, so a caller puts its settings
/// into the setup's details. Every write is committed before it returns. For one thread at a time.
class Store {
 public:
  /// Makes the file if need be. Throws an Error, as every method does, if the file cannot be used.
  explicit Store(const std::string& path, Reuse reuse = {});
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Notes what is about to be run: this fixes the problems' order, and brings their counts and names up to date.
  /// Returns each one's number in the store.
  std::vector<int64_t> plan(std::span<const Entry> entries);
  bool has(const Problem& problem, const Setup& setup);
  /// What is found counts as stored now, if results under other conditions have superseded it.
  std::optional<std::vector<Result>> find(const Problem& problem, const Setup& setup);
  /// Stores each setup's own results, by their back end, in place of any that it had for the problem. Where
  /// --kernel matched nothing, there is nothing to replace earlier results with, and those stand.
  void put(const Entry& entry, std::span<const Setup> setups, std::span<const Result> results);

  /// The same for a whole model, whose result is any one record. `failed` marks it for Reuse::retry_failed.
  void plan_models(std::span<const std::string> models);
  std::optional<Record> find_model(const std::string& model, const Setup& setup);
  /// Each back end and device that has a result for it.
  std::vector<Setup> setups_of_model(const std::string& model);
  void put_model(const std::string& model, const Setup& setup, const Record& result, bool failed);

  /// Takes in another store. Where both have a result for one subject and setup, the later stands; so neither the order
  /// of merges nor a repeat changes the results. An earlier one that alone shows a wrong kernel stays in the view, as
  /// no longer the latest. Returns how many it took.
  int64_t merge(const std::string& path);
  /// The same for rows that a run printed, as of the time `finished`. They lack the conditions that they were measured
  /// under, so no later run takes them for its own.
  int64_t merge(const std::vector<Outcome>& outcomes, int64_t finished);
  /// How many problems' results of all kernels, or checked ones, have given way to a narrower run's since it was
  /// opened.
  int64_t narrowed_count() const { return std::ssize(narrowed_); }

  /// Waits until all that was committed is on the disk.
  void flush();

 private:
  struct Trial {
    Connection* connection;
    int64_t id;
  };

  std::optional<Trial> find_trial(std::string_view kind, const std::string& key, const Setup& setup);
  void make_latest(const Trial& trial, const Setup& setup);
  const std::string& details_of(const Setup& setup);
  int64_t subject_id(std::string_view kind, std::string_view key, std::string_view fields, int64_t planned);
  int64_t setup_id(std::string_view backend, std::string_view device, std::string_view library,
                   std::string_view details);
  void put_trial(int64_t subject, const Setup& setup, std::string_view records, bool failed);
  /// Whether the problem's latest trial of this back end, device and cache mode meets an SQL condition on its setup
  /// `s`.
  bool has_latest(const std::string& key, const Setup& setup, std::string_view condition);
  void note_if_narrower(const std::string& key, const Setup& setup);
  void set_aside_if_wrong(int64_t subject, int64_t setup, int64_t finished, std::string_view records);
  int64_t keep_later(int64_t subject, int64_t setup, int64_t finished, bool failed, std::string_view records);
  void write(const std::function<void()>& body);

  Connection connection_;
  Reuse reuse_;
  std::optional<Connection> earlier_;
  std::map<std::map<std::string, std::string>, std::string> details_as_json_;
  std::set<std::string> narrowed_;
  bool has_log_ = false;
  std::chrono::steady_clock::time_point synced_ = std::chrono::steady_clock::now();
};

}  // namespace convrig::store
