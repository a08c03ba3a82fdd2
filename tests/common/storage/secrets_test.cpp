#include "common/storage/secrets.h"

#include "tests/support/support.h"

namespace tarmill::storage {

TEST(Secrets, OrdinaryNamesAreSavedAsTheyAre) {
  for (const char* name : {
           "/mnt/me@work/a?.tar",
           "https://host:8080/set@main/a-{0..9}.tar?download=true&part={0..9}",
           "https://${USER}:${PASSWORD}@host/a.tar?token=${TOKEN}",
           "s3://bucket/a?.tar",
           "hf://datasets/me/set@v1/a?.tar",
           "pipe:aws s3 cp  s3://bucket/a-{0..9}.tar -",
           "pipe:curl -sL --fail -u \"$LOGIN\" 'http://host/a.tar.zst' | zstd -d",
       }) {
    EXPECT_EQ(without_secrets(name), name);
  }
}

TEST(Secrets, AreHiddenWhereverTheyStand) {
  EXPECT_EQ(without_secrets("https://me:p@ss@host/a.tar?sig=abc&abc"),
            "https://***@host/a.tar?sig=***&***");
  EXPECT_EQ(without_secrets("pipe:curl -H 'Authorization: Bearer abc' \"http://h/a.tar?k=abc\""),
            "pipe:curl -H *** \"http://h/a.tar?k=***\"");
  for (const char* name : {
           "http://me:a/hunter2@host/a.tar",
           "s3://key:hunter2@bucket/a.tar",
           "pipe:TOKEN=hunter2 fetch a.tar",
           "pipe:sshpass -p hunter2 ssh host cat a.tar",
           "pipe:fetch -phunter2 --token=hunter2 --url=http://me:hunter2@host/a.tar",
           "pipe:sh -c 'fetch hunter2 a.tar'",
           "pipe:fetch a.tar 'hunter2",
       }) {
    EXPECT_THAT(without_secrets(name), Not(HasSubstr("hunter2")));
    EXPECT_EQ(without_secrets_of(name, "> hunter2!"), "> ***!") << name;
  }
}

}  // namespace tarmill::storage
