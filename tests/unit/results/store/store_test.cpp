#include "results/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "problems.h"
#include "results/store/contents.h"

namespace convrig::store {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const convrig::Setup kFirstBuild{"mine", "a CPU", "mine 1.0", {{"hash", "1111"}, {"cache", "warm"}}};
const convrig::Setup kSecondBuild{"mine", "a CPU", "mine 1.0", {{"hash", "2222"}, {"cache", "warm"}}};

Entry entry_of_batch(int64_t n) { return {square_problem(n, 4, 8, {.input = 8, .filter = 3})}; }

void put_time(Store& store, const Entry& entry, const Setup& setup, double time_us, Status status = Status::ok) {
  Result result = setup.blank_result(CacheMode::warm);
  result.kernel = "it's \"k\"";
  result.status = status;
  result.timing = {.time_us = time_us};
  store.put(entry, {&setup, 1}, {&result, 1});
}

std::vector<double> times_in(const std::string& path) {
  std::vector<double> times;
  for (const Outcome& outcome : load(path).outcomes) {
    for (const Result& result : outcome.results) times.push_back(result.timing->time_us);
  }
  return times;
}

std::string bytes_of(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

class StoreTest : public testing::Test {
 protected:
  StoreTest() { std::filesystem::create_directories(folder_); }
  ~StoreTest() override { std::filesystem::remove_all(folder_); }
  std::string path(const std::string& name = "results.db") const { return folder_ / name; }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "convrig-store-" + std::to_string(::getpid());
};

RC_GTEST_FIXTURE_PROP(StoreTest, GivesBackAnyProblem, ()) {
  const Entry entry{.problem = pick_problem(), .count = pick(1, 9), .name = "layer'); DROP TABLE trials;--"};
  {
    Store store(path());
    put_time(store, entry, kFirstBuild, 1.5);
    RC_ASSERT(store.find(entry.problem, kFirstBuild)->at(0).kernel == "it's \"k\"");
  }
  RC_ASSERT(to_json(to_record(load(path()).outcomes.at(0).entry)) == to_json(to_record(entry)));
}

TEST_F(StoreTest, ReusesAResultOnlyForTheSameSetup) {
  Store store(path());
  put_time(store, entry_of_batch(1), kFirstBuild, 1);
  EXPECT_TRUE(store.has(entry_of_batch(1).problem, kFirstBuild));
  EXPECT_FALSE(store.has(entry_of_batch(1).problem, kSecondBuild));
  EXPECT_FALSE(store.has(entry_of_batch(2).problem, kFirstBuild));
}

TEST_F(StoreTest, ShowsTheLatestBuildInPlannedOrder) {
  Store store(path());
  store.plan(std::vector{entry_of_batch(1), entry_of_batch(2), entry_of_batch(3)});
  put_time(store, entry_of_batch(2), kFirstBuild, 20);
  put_time(store, entry_of_batch(1), kFirstBuild, 10);
  put_time(store, entry_of_batch(1), kSecondBuild, 11);
  EXPECT_EQ(times_in(path()), (std::vector<double>{11, 20}));
  EXPECT_EQ(load(path()).superseded, 1);
  EXPECT_EQ(load(path()).unfinished, 1);
}

TEST_F(StoreTest, RetriesOnlyFailuresFromBeforeItsStart) {
  {
    Store store(path());
    put_time(store, entry_of_batch(1), kFirstBuild, 1);
    put_time(store, entry_of_batch(2), kFirstBuild, 1, Status::crashed);
  }
  Store store(path(), {.retry_failed = true});
  EXPECT_TRUE(store.has(entry_of_batch(1).problem, kFirstBuild));
  EXPECT_FALSE(store.has(entry_of_batch(2).problem, kFirstBuild));
  put_time(store, entry_of_batch(2), kFirstBuild, 1, Status::crashed);
  EXPECT_TRUE(store.has(entry_of_batch(2).problem, kFirstBuild));
}

TEST_F(StoreTest, MergesToTheLaterResultInAnyOrder) {
  {
    Store older(path("older.db"));
    Store newer(path("newer.db"));
    put_time(older, entry_of_batch(1), kFirstBuild, 10);
    put_time(older, entry_of_batch(2), kFirstBuild, 20);
    put_time(newer, entry_of_batch(1), kFirstBuild, 11);
  }
  Store forward(path("forward.db"));
  EXPECT_EQ(forward.merge(path("older.db")), 2);
  EXPECT_EQ(forward.merge(path("newer.db")), 1);
  Store backward(path("backward.db"));
  EXPECT_EQ(backward.merge(path("newer.db")), 1);
  EXPECT_EQ(backward.merge(path("older.db")), 1);
  EXPECT_EQ(backward.merge(path("forward.db")), 0);
  EXPECT_EQ(times_in(path("forward.db")), (std::vector<double>{11, 20}));
  EXPECT_EQ(times_in(path("backward.db")), (std::vector<double>{11, 20}));
}

TEST_F(StoreTest, KeepsWholeModels) {
  Record record;
  record.add("speedup", 1.25);
  Store(path("shard.db")).put_model("torchvision/resnet18", kFirstBuild, record, false);
  Store store(path());
  store.merge(path("shard.db"));
  EXPECT_EQ(store.find_model("torchvision/resnet18", kFirstBuild)->real("speedup"), 1.25);
  EXPECT_EQ(load(path()).models.at(0).setup.details.at("hash"), "1111");
}

TEST_F(StoreTest, ReadsAnEmptyFileAsAnEmptyStore) {
  std::ofstream(path()).flush();
  EXPECT_TRUE(load(path()).outcomes.empty());
  EXPECT_EQ(bytes_of(path()), "");
}

TEST_F(StoreTest, LeavesOtherFilesUntouched) {
  std::ofstream(path("notes.txt")) << "not a store\n";
  Connection(path("theirs.db"), true).execute("CREATE TABLE t (x)");
  open_to_write(path("newer.db")).execute("PRAGMA user_version = 2");
  for (const auto& [name, cause] : std::map<std::string, std::string>{
           {"notes.txt", "not a convrig store"}, {"theirs.db", "not a convrig store"}, {"newer.db", "version 2"}}) {
    const std::string file = path(name);
    const std::string before = bytes_of(file);
    EXPECT_THAT([&] { Store{file}; }, ThrowsMessage<Error>(HasSubstr(cause)));
    EXPECT_THAT([&] { load(file); }, ThrowsMessage<Error>(HasSubstr(cause)));
    EXPECT_EQ(bytes_of(file), before);
  }
}

}  // namespace
}  // namespace convrig::store
