// Frames on a socket pair.
#include <glib.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>
extern "C" {
#include "base/util/frame.h"
}

class Frame : public testing::Test {
protected:
  void SetUp() override { ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0); }
  void TearDown() override {
    close(ends[0]);
    close(ends[1]);
  }
  int ends[2];
};

TEST_F(Frame, CarriesAPayloadLargerThanTheSocketsBuffer) {
  std::string text(4 << 20, 'x');
  std::thread sender([&] { frame_send(ends[0], 7, g_variant_new_bytestring(text.c_str()), -1); });
  guint kind = 0;
  int descriptor = 0;
  g_autoptr(GVariant) payload = frame_receive(ends[1], &kind, &descriptor);
  sender.join();
  EXPECT_EQ(kind, 7u);
  EXPECT_EQ(descriptor, -1);
  EXPECT_TRUE(text == g_variant_get_bytestring(payload));
}

TEST_F(Frame, PassesADescriptor) {
  int pipe_ends[2], passed = -1;
  ASSERT_EQ(pipe(pipe_ends), 0);
  ASSERT_TRUE(frame_send(ends[0], 0, nullptr, pipe_ends[1]));
  close(pipe_ends[1]);
  g_autoptr(GVariant) payload = frame_receive(ends[1], nullptr, &passed);
  EXPECT_TRUE(g_variant_is_of_type(payload, G_VARIANT_TYPE_UNIT));
  char byte = 0;
  EXPECT_EQ(write(passed, "y", 1), 1);
  EXPECT_EQ(read(pipe_ends[0], &byte, 1), 1);
  EXPECT_EQ(byte, 'y');
  close(passed);
  close(pipe_ends[0]);
}

TEST_F(Frame, RefusesBytesThatAreNotAFrame) {
  const char text[] = "text that a cell wrote to the wrong descriptor";
  ASSERT_GT(write(ends[0], text, sizeof text), 0);
  EXPECT_EQ(frame_receive(ends[1], nullptr, nullptr), nullptr);
}

TEST_F(Frame, ReportsAClosedPeer) {
  shutdown(ends[0], SHUT_RDWR);
  EXPECT_EQ(frame_receive(ends[1], nullptr, nullptr), nullptr);
  EXPECT_FALSE(frame_send(ends[1], 0, nullptr, -1));
}
