#include "common/storage/signed_url.h"

#include "tests/support/support.h"

namespace tarmill::storage {

TEST(SignedUrl, LosesItsSignatureAndNothingElse) {
  for (const std::string signature : {
           "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=K%2F1&X-Amz-Date=2&X-Amz-Expires=3&X-"
           "Amz-SignedHeaders=host&X-Amz-Security-Token=t&X-Amz-Signature=s",
           "AWSAccessKeyId=K&Signature=s%3D&x-amz-security-token=t&Expires=3",
           "x-goog-algorithm=GOOG4-RSA-SHA256&x-goog-credential=K&x-goog-date=2&x-goog-expires=3&x-"
           "goog-signedheaders=host&x-goog-signature=s",
           "GoogleAccessId=K&Expires=3&Signature=s",
           "Expires=3&KeyName=K&Signature=s=",
           "Policy=p&Signature=s&Key-Pair-Id=K",
           "sp=r&st=2&se=3&spr=https&sv=2022-11-02&sr=b&sig=s",
       }) {
    EXPECT_EQ(without_signature("https://h/a.tar?" + signature), "https://h/a.tar");
    EXPECT_EQ(without_signature("https://h/a.tar?versionId=1&" + signature + "&snapshot=2"),
              "https://h/a.tar?versionId=1&snapshot=2");
  }
}

TEST(SignedUrl, KeepsParametersThatOnlyLookLikeASignature) {
  for (const char* url :
       {"https://h/a.tar", "https://h/a.tar?", "https://h/get?sig=1&sp=train&st=2",
        "https://h/get?Signature=1&Policy=2&Expires=3", "https://h/get?token=1"}) {
    EXPECT_EQ(without_signature(url), url);
  }
}

}  // namespace tarmill::storage
