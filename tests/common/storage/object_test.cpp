#include "common/storage/object.h"

#include "common/storage/retrying_object.h"
#include "tests/support/support.h"

namespace tarmill {

TEST(FileObject, AFileThatChangesUnderItIsAnError) {
  const Scratch folder;
  write_file(folder / "a", bytes_of("before"));
  const auto object = open_object(folder / "a");
  Bytes bytes(3);
  object->read(3, bytes, {});
  EXPECT_EQ(text_of(bytes), "ore");
  write_file(folder / "a", bytes_of("afterwards"));
  EXPECT_THAT(message_of<DataError>([&] { object->read(0, bytes, {}); }), HasSubstr("changed"));
}

TEST(RetryingObject, OutlastsAShortFailureAndReportsALongOne) {
  struct Flaky final : Object {
    explicit Flaky(int count) : failures(count) {}
    [[nodiscard]] const std::string& name() const override { return title; }
    [[nodiscard]] Identity identity() const override { return {}; }
    void read(std::uint64_t /*offset*/, std::span<std::uint8_t> into,
              const std::stop_token& /*stop*/) const override {
      if (failures-- > 0) throw IoError("away");
      into[0] = 7;
    }
    std::string title;
    mutable int failures;
  };
  const auto read_after = [](int failures) {
    Bytes byte(1);
    RetryingObject(std::make_unique<Flaky>(failures), {.tries = 3, .first_pause_seconds = 0})
        .read(0, byte, {});
    return byte[0];
  };
  EXPECT_EQ(read_after(2), 7);
  EXPECT_THROW(read_after(3), IoError);
}

TEST(Object, ARefusedUrlIsNotRepeatedSinceItMayHoldASecret) {
  EXPECT_THAT(
      message_of<UsageError>([] { return open_object("https://user:secret@localhost/a.tar"); }),
      AllOf(HasSubstr("not yet supported"), Not(HasSubstr("secret"))));
}

}  // namespace tarmill
