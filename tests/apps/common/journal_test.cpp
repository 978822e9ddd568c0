// The journal of cells that a new process replays after a crash.
#include <glib.h>
#include <gtest/gtest.h>
#include <unistd.h>
extern "C" {
#include "apps/common/journal.h"
}

static off_t append(int journal, const char *code) {
  JournalCell cell = {.code = code, .name = "cell", .line = 3};
  return journal_append(journal, &cell);
}

static std::string contents(int journal) {
  std::string all;
  g_auto(JournalEntry) entry = {};
  off_t position = 0;
  while (journal_read(journal, &position, &entry))
    all += entry.cell.name + std::to_string(entry.cell.line) + entry.cell.code + " ";
  EXPECT_EQ(position, journal_end(journal));
  return all;
}

TEST(Journal, KeepsCellsInOrderAndCanRemoveAnyOfThem) {
  int journal = journal_create();
  off_t a = append(journal, "a"), b = append(journal, "b"), c = append(journal, "c");
  EXPECT_EQ(contents(journal), "cell3a cell3b cell3c ");
  journal_remove(journal, b);
  EXPECT_EQ(contents(journal), "cell3a cell3c ");
  journal_remove(journal, c);
  EXPECT_EQ(contents(journal), "cell3a ");
  EXPECT_EQ(append(journal, "d"), c);
  journal_remove(journal, a);
  EXPECT_EQ(contents(journal), "cell3d ");
  close(journal);
}

TEST(Journal, ThatCouldNotBeCreatedIsEmpty) {
  EXPECT_EQ(append(-1, "a"), -1);
  EXPECT_EQ(contents(-1), "");
}

TEST(Journal, NeedsOnlyCellsThatMayHaveChangedTheSession) {
  const TandemResult ran = {.status = TANDEM_OK}, failed = {.status = TANDEM_FAILED};
  const TandemResult defined = {.status = TANDEM_FAILED, .changed_definitions = true};
  EXPECT_TRUE(journal_needs("int n; throw 1;", &defined));
  EXPECT_TRUE(journal_needs("int n; _exit(1);", nullptr));
  EXPECT_TRUE(journal_needs("%check on", &ran));
  EXPECT_TRUE(journal_needs("%lib z\nmissing", &failed));
  EXPECT_FALSE(journal_needs("missing", &failed));
  EXPECT_FALSE(journal_needs("%unknown", &failed));
  EXPECT_FALSE(journal_needs("\n%%cuda\nint main() {}", &ran));
}
