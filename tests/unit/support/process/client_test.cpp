#include "support/process/client.h"

#include <gtest/gtest.h>

#include <csignal>

namespace convrig::process {
namespace {

Client shell(const std::string& script) { return Client(Launch{.arguments = {"sh", "-c", script}}); }

Lost loss_of(Client& client) {
  try {
    for (;;) client.receive();
  } catch (const Lost& lost) {
    return lost;
  }
}

TEST(Client, SendsAndReceivesRecordsUntilTheChildEnds) {
  Client client = shell(R"(read -r line <&3; printf '%s\n' "$line" >&3; exit 7)");
  EXPECT_FALSE(client.receive(Seconds(0.01)));
  Record request;
  request.add_text("text", "two\nlines");
  client.send(request);
  EXPECT_EQ(client.receive().text("text"), "two\nlines");
  EXPECT_STREQ(loss_of(client).what(), "ended with exit status 7");
}

TEST(Client, ReportsADeathInTheMiddleOfALine) {
  Client client = shell(R"(printf '{"cut' >&3; kill -TERM $$)");
  const Lost lost = loss_of(client);
  EXPECT_EQ(lost.ending.value().signal, SIGTERM);
  EXPECT_FALSE(lost.timed_out);
}

TEST(Client, SeesADeathWhileAGrandchildHoldsTheChannel) {
  Client client = shell("sleep 600 & exit 3");
  EXPECT_EQ(loss_of(client).ending.value().exit_code, 3);
}

TEST(Client, KillsAChildThatMissesItsDeadline) {
  Client client = shell(R"(echo "{\"pid\": $$}" >&3; exec sleep 600)");
  const auto pid = static_cast<pid_t>(client.receive().integer("pid").value());
  client.allow(Seconds(0.02));
  const Lost lost = loss_of(client);
  EXPECT_TRUE(lost.timed_out);
  EXPECT_FALSE(lost.ending);
  EXPECT_STREQ(lost.what(), "timed out after 0.02 s");
  EXPECT_NE(::kill(pid, 0), 0);
}

TEST(Client, TakesAnyTimeLimit) {
  Client client = shell("echo {} >&3");
  client.allow(Seconds(1e300));
  EXPECT_NO_THROW(client.check_deadline());
}

}  // namespace
}  // namespace convrig::process
