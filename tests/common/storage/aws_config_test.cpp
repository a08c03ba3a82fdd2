#include "common/storage/aws_config.h"

#include <map>

#include "tests/support/support.h"

namespace tarmill::storage {
namespace {

class AwsFiles : public testing::Test {
 protected:
  AwsFiles() {
    make_folders(home_ / ".aws");
    write_file(
        home_ / ".aws/credentials",
        bytes_of("\xEF\xBB\xBF[default]\r\naws_access_key_id=A\r\naws_secret_access_key = a=\r\n"
                 "aws_session_token = old\r\n# [work]\r\n[work]\r\nAWS_ACCESS_KEY_ID = W\r\n"
                 "aws_secret_access_key = w\r\n"));
    write_config(
        "[default]\nregion = eu-west-1\n[profile work]\nservices = near\n"
        "endpoint_url = http://general\n[services near]\ns3 =\n  endpoint_url = http://near/\n");
  }

  void write_config(std::string_view text) const {
    write_file(home_ / ".aws/config", bytes_of(text));
  }

  [[nodiscard]] AwsConfig with(std::map<std::string, std::string> variables) const {
    variables["HOME"] = home_.path();
    return read_aws_config([&](const char* name) {
      return variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
    });
  }

 private:
  TempFolder home_;
};

std::string all_keys_of(const AwsConfig& config) {
  return config.keys.key + config.keys.secret + config.keys.session_token;
}

}  // namespace

TEST_F(AwsFiles, GiveTheDefaultProfileAndAmazonsAddresses) {
  const AwsConfig config = with({});
  EXPECT_EQ(all_keys_of(config), "Aa=old");
  EXPECT_EQ(config.url_of("b", config.region), "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(config.url_of("b.c", config.region), "https://s3.eu-west-1.amazonaws.com/b.c");
}

TEST_F(AwsFiles, GiveAnotherProfileOnRequest) {
  const AwsConfig config = with({{"AWS_PROFILE", "work"}});
  EXPECT_EQ(all_keys_of(config), "Ww");
  EXPECT_EQ(config.url_of("b", config.region), "http://near/b");
  EXPECT_THAT(message_of<UsageError>([&] { return with({{"AWS_PROFILE", "wrok"}}); }),
              HasSubstr("wrok"));
}

TEST_F(AwsFiles, GiveWayToVariablesWithoutMixingTwoCredentials) {
  const AwsConfig config = with(
      {{"AWS_ACCESS_KEY_ID", "V"}, {"AWS_SECRET_ACCESS_KEY", "v"}, {"AWS_DEFAULT_REGION", "r"}});
  EXPECT_EQ(all_keys_of(config) + config.region, "Vvr");
  EXPECT_THROW((void)with({{"AWS_ACCESS_KEY_ID", "V"}}), UsageError);
}

TEST_F(AwsFiles, ChooseTheAddressingStyle) {
  write_config("[default]\ns3 =\n  addressing_style = path\n");
  EXPECT_EQ(with({}).url_of("b", "r"), "https://s3.r.amazonaws.com/b");
  write_config("[default]\ns3 =\n  addressing_style = virtual\n");
  EXPECT_EQ(with({{"AWS_ENDPOINT_URL", "https://near:9/"}}).url_of("b", "r"), "https://b.near:9");
  write_config("[default]\ns3 =\n  addressing_style = sideways\n");
  EXPECT_THAT(message_of<UsageError>([&] { return with({}); }), HasSubstr("sideways"));
}

TEST_F(AwsFiles, ChooseTheFirstSourceThatIsConfigured) {
  write_config(
      "[default]\ncredential_process = p\n[profile work]\nrole_arn = r\nsource_profile = default\n"
      "[profile bare]\n");
  EXPECT_EQ(with({{"AWS_WEB_IDENTITY_TOKEN_FILE", "t"}}).source, AwsSource::profile_keys);
  EXPECT_EQ(with({{"AWS_PROFILE", "work"}}).source, AwsSource::role);
  EXPECT_EQ(with({{"AWS_PROFILE", "bare"}}).source, AwsSource::instance);
  EXPECT_EQ(with({{"AWS_PROFILE", "bare"}, {"AWS_EC2_METADATA_DISABLED", "True"}}).source,
            AwsSource::none);
}

TEST_F(AwsFiles, MayBeIndented) {
  write_config("[default]\n  region = r\n    # Why.\n  s3 =\n    addressing_style = path\n");
  const AwsConfig config = with({});
  EXPECT_EQ(config.url_of("b", config.region), "https://s3.r.amazonaws.com/b");
}

TEST_F(AwsFiles, AreNamedIfTheyCannotBeParsed) {
  write_config("[default]\nregion\n");
  EXPECT_THAT(message_of<UsageError>([&] { return with({}); }), HasSubstr(".aws/config"));
}

}  // namespace tarmill::storage
