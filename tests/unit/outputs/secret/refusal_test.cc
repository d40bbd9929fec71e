#include "outputs/secret/refusal.h"

#include "tests/support/fake_kube.h"
#include "tests/support/results.h"

namespace kvsync::outputs {
namespace {

Error Refusal(int code, std::string_view reason, std::string_view message, std::string_view field = "") {
  kube::Reply reply = test::StatusReply(code, reason, message);
  reply.body.Add("details", Value::Object({{"causes", Value::Array({Value::Object({{"field", field}})})}}));
  return RefusalOf(reply, Next::kWait);
}

TEST(Refusal, NamesWhatStoodInTheWay) {
  EXPECT_EQ(Refusal(403, "Forbidden", R"(secrets "a" is forbidden: exceeded quota: q, requested: 1)").facts(),
            (Facts{{"quota", "q"}}));
  EXPECT_EQ(
      Refusal(
          422, "Invalid",
          R"(secrets "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no)")
          .facts(),
      (Facts{{"policy", "p"}}));
  EXPECT_EQ(
      Refusal(500, "InternalError", R"(Internal error occurred: failed calling webhook "w.example": EOF)")
          .facts(),
      (Facts{{"webhook", "w.example"}}));
}

TEST(Refusal, ASecretsNameIsNotTakenForAWebhook) {
  EXPECT_EQ(Refusal(422, "Invalid", R"(Secret "webhook-tls" is invalid: metadata.labels: Invalid value)",
                    "metadata.labels")
                .facts(),
            (Facts{{"invalidField", "metadata.labels"}}));
}

TEST(Refusal, NothingThatAWebhookSaysIsPassedOn) {
  const Error error = Refusal(
      422, "Invalid",
      R"(admission webhook "w" denied the request: secrets "a" is forbidden: exceeded quota: hunter2)",
      "hunter2");
  EXPECT_EQ(error.facts(), (Facts{{"webhook", "w"}}));
  EXPECT_FALSE(test::Has(error.message(), "hunter2"));
}

}  // namespace
}  // namespace kvsync::outputs
