#include "outputs/csi/server.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <list>

#include "base/log.h"
#include "outputs/backends.h"
#include "tests/unit/outputs/files/fake_publisher.h"
#include "tests/unit/outputs/files/support.h"

namespace kvsync::outputs {
namespace {

using std::chrono::seconds;

constexpr const char* kPublish = "/csi.v1.Node/NodePublishVolume";
constexpr const char* kUnpublish = "/csi.v1.Node/NodeUnpublishVolume";
constexpr const char* kGetInfo = "/pluginregistration.Registration/GetInfo";
constexpr const char* kNotify = "/pluginregistration.Registration/NotifyRegistrationStatus";
constexpr const char* kTokens = "csi.storage.k8s.io/serviceAccount.tokens";

// Messages are spelled by field number, so that these tests hold the .proto files to the specification.
std::string Field(int number, const std::string& bytes) {
  std::string field{static_cast<char>(number << 3 | 2)};
  size_t size = bytes.size();
  for (; size > 127; size >>= 7) field += static_cast<char>(size | 128);
  return field + static_cast<char>(size) + bytes;
}

std::string Number(int number, char value) { return {static_cast<char>(number << 3), value}; }

struct Publish {
  std::string Encode() const {
    std::string message =
        Field(1, id) + Field(4, target) + Field(5, capability) + Number(6, read_only ? 1 : 0);
    for (const auto& [key, value] : secrets) message += Field(7, Field(1, key) + Field(2, value));
    for (const auto& [key, value] : context) message += Field(8, Field(1, key) + Field(2, value));
    return message;
  }

  std::string target;
  std::string id = "csi-1";
  std::string capability = Field(2, "") + Field(3, Number(1, 1));
  bool read_only = true;
  StringMap secrets;
  StringMap context{
      {"csi.storage.k8s.io/pod.namespace", "shop"}, {"csi.storage.k8s.io/pod.name", "web"},
      {"csi.storage.k8s.io/pod.uid", "uid"},        {"csi.storage.k8s.io/serviceAccount.name", "app"},
      {"csi.storage.k8s.io/ephemeral", "true"},     {"keyVaultSecret", "env"}};
};

struct Reply {
  grpc::StatusCode code;
  std::string text;  // the message, or the cause
};

Reply CallAndWait(const std::string& socket, const std::string& method, const std::string& message,
                  grpc::ClientContext& context) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(), arguments));
  grpc::CompletionQueue queue;
  const grpc::Slice request(message);
  const auto call = stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&request, 1), &queue);
  call->StartCall();
  grpc::ByteBuffer response;
  grpc::Status status;
  call->Finish(&response, &status, &queue);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  grpc::Slice body;
  if (!status.ok() || !response.DumpToSingleSlice(&body).ok())
    return {status.error_code(), status.error_message()};
  return {grpc::OK, {body.begin(), body.end()}};
}

class CsiServerTest : public testing::Test {
 protected:
  void SetUp() override {
    auto started = ServeCsi(*publisher.engine, publisher, *backend,
                            {.driver_name = "csi.kvsync.io",
                             .version = "1.2.3",
                             .node_name = "node-1",
                             .socket = socket,
                             .kubelet_dir = kubelet,
                             .on_verdict = [this](bool registered, const std::string& cause) {
                               verdicts.push_back(registered ? "registered" : cause);
                             }});
    ASSERT_EQ(Said(started), "ok");
    server = std::move(*started);
  }

  std::future<Reply> Begin(const std::string& method, const std::string& message,
                           seconds time = seconds(120)) {
    grpc::ClientContext& context = contexts.emplace_back();
    context.set_deadline(std::chrono::system_clock::now() + time);
    return std::async(std::launch::async, CallAndWait, method.starts_with("/csi.") ? socket : registration,
                      method, message, std::ref(context));
  }

  Reply Call(const std::string& method, const std::string& message = "") {
    return publisher.Await(Begin(method, message));
  }

  std::string Ask(const std::string& method, const std::string& message = "") {
    const Reply reply = Call(method, message);
    EXPECT_EQ(reply.code, grpc::OK) << method << ": " << reply.text;
    return reply.text;
  }

  const TempDir temp;
  const std::string kubelet = temp.Path("k");
  const std::string socket = kubelet + "/plugins/csi.sock";
  const std::string registration = kubelet + "/plugins_registry/csi.kvsync.io-reg.sock";
  Publish publish{kubelet + "/pods/uid/volumes/kubernetes.io~csi/secrets/mount"};
  const std::unique_ptr<MountBackend> backend = MakeCsiBackend({.kubelet_dir = kubelet});
  FakePublisher publisher;
  Names verdicts;
  Handle server;
  std::list<grpc::ClientContext> contexts;
};

TEST_F(CsiServerTest, DescribesTheDriverAndTheNode) {
  EXPECT_EQ(Ask("/csi.v1.Identity/GetPluginInfo"), Field(1, "csi.kvsync.io") + Field(2, "1.2.3"));
  EXPECT_EQ(Ask("/csi.v1.Identity/GetPluginCapabilities"), "");
  EXPECT_EQ(Ask("/csi.v1.Identity/Probe"), Field(1, Number(1, 1)));
  EXPECT_EQ(Ask("/csi.v1.Node/NodeGetInfo"), Field(1, "node-1"));
  EXPECT_EQ(Ask("/csi.v1.Node/NodeGetCapabilities"), Field(1, Field(1, Number(1, 6))));
  EXPECT_EQ(Call("/csi.v1.Node/NodeStageVolume").code, grpc::UNIMPLEMENTED);
  EXPECT_EQ(StatusOf(socket).st_mode & ALLPERMS, 0600);
}

TEST_F(CsiServerTest, HandsTheVolumeToThePublisher) {
  publish.capability = Field(2, Field(1, "tmpfs") + Field(3, "2000"));
  publish.secrets = {{"clientsecret", "\xff\xfe"}, {"csi.storage.k8s.io/pod.namespace", "other"}};
  Ask(kPublish, publish.Encode());
  const VolumeRequest& request = publisher.published.at(0);
  EXPECT_EQ(request.format, VolumeRequest::Format::kCsi);
  EXPECT_EQ(request.target.path, publish.target);
  EXPECT_EQ(request.target.group, 2000);
  EXPECT_EQ((Names{request.pod.ns, request.pod.name, request.pod.uid, request.pod.service_account}),
            (Names{"shop", "web", "uid", "app"}));
  EXPECT_EQ(request.attributes, (StringMap{{"keyVaultSecret", "env"}}));
  EXPECT_EQ(request.secret.at("clientsecret").Reveal(), "\xff\xfe");
}

TEST_F(CsiServerTest, OnlyAClassHasExactModes) {
  Ask(kPublish, publish.Encode());
  EXPECT_FALSE(publisher.published.back().target.exact_modes);
  publish.context.erase("keyVaultSecret");
  publish.context["secretProviderClass"] = "files";
  Ask(kPublish, publish.Encode());
  EXPECT_TRUE(publisher.published.back().target.exact_modes);
}

TEST_F(CsiServerTest, TakesTokensFromSecretsFirstAndNeverFailsOverThem) {
  publish.context[kTokens] =
      R"({"azure":{"token":"in-context","expirationTimestamp":"2030-01-01T00:00:00Z"}})";
  const auto token = [&] {
    Ask(kPublish, publish.Encode());
    const VolumeRequest& request = publisher.published.back();
    EXPECT_TRUE(request.secret.empty());
    EXPECT_FALSE(request.attributes.contains(kTokens));
    return std::string(request.account_tokens.at("azure").Reveal());
  };
  EXPECT_EQ(token(), "in-context");
  publish.secrets[kTokens] = R"({"azure":{"token":"in-secrets"}})";
  EXPECT_EQ(token(), "in-secrets");
  publish.secrets[kTokens] = "not JSON";
  EXPECT_EQ(token(), "in-context");
}

TEST_F(CsiServerTest, RefusesBadRequestsWithTheCauseAndLogsNoneOfThem) {
  const std::vector<std::pair<std::function<void(Publish&)>, std::string>> cases{
      {[](Publish& p) { p.id = ""; }, "volume_id"},
      {[](Publish& p) { p.target = ""; }, "is not of the form"},
      {[](Publish& p) { p.target += "/../../other/mount"; }, "is not of the form"},
      {[](Publish& p) { p.capability = Field(1, ""); }, "block device"},
      {[](Publish& p) { p.capability = ""; }, "volume_capability"},
      {[](Publish& p) { p.capability = Field(2, Field(3, "staff")); }, "mount group"},
      {[](Publish& p) { p.capability = Field(2, Field(3, "4294967295")); }, "mount group"},
      {[](Publish& p) { p.read_only = false; }, "readOnly: true"},
      {[](Publish& p) { p.context.erase("csi.storage.k8s.io/pod.namespace"); }, "podInfoOnMount"},
      {[](Publish& p) { p.context["csi.storage.k8s.io/pod.uid"] = "another"; }, "podInfoOnMount"},
  };
  publish.secrets["clientsecret"] = "hunter2";
  SetLogLevel(LogLevel::kDebug);
  testing::internal::CaptureStderr();
  for (const auto& [spoil, cause] : cases) {
    Publish spoiled = publish;
    spoil(spoiled);
    const Reply reply = Call(kPublish, spoiled.Encode());
    EXPECT_EQ(reply.code, grpc::INVALID_ARGUMENT) << cause;
    EXPECT_TRUE(Has(reply.text, cause));
    EXPECT_FALSE(Has(reply.text, "hunter2"));
  }
  EXPECT_EQ(Call(kPublish, publish.Encode() + "\xff").code, grpc::INVALID_ARGUMENT);
  EXPECT_EQ(Call(kPublish, publish.Encode() + Field(9, std::string(5 << 20, 'x'))).code,
            grpc::RESOURCE_EXHAUSTED);
  EXPECT_FALSE(Has(testing::internal::GetCapturedStderr(), "hunter2"));
  SetLogLevel(LogLevel::kInfo);
  EXPECT_TRUE(publisher.published.empty());
}

TEST_F(CsiServerTest, AFailureArrivesWithItsReasonAndCode) {
  for (const auto& [reason, code] :
       std::map<Reason, grpc::StatusCode>{{Reason::kObjectNotFound, grpc::NOT_FOUND},
                                          {Reason::kAccessDenied, grpc::PERMISSION_DENIED},
                                          {Reason::kCredentialRejected, grpc::UNAUTHENTICATED},
                                          {Reason::kVaultUnreachable, grpc::UNAVAILABLE},
                                          {Reason::kInvalidValue, grpc::FAILED_PRECONDITION},
                                          {Reason::kTargetRejected, grpc::INTERNAL}}) {
    publisher.answer = Fail(reason, Next::kRetry, "line\r\n100% é");
    const Reply reply = Call(kPublish, publish.Encode());
    EXPECT_EQ(reply.code, code);
    EXPECT_EQ(reply.text, std::string(ReasonName(reason)) + ": line\r\n100% é");
  }
  publisher.answer = InvalidSpec("the cause{}", std::string(100000, '\n'));
  EXPECT_TRUE(Has(Call(kPublish, publish.Encode()).text, "InvalidSpec: the cause"));
}

TEST_F(CsiServerTest, PatienceEndsBeforeTheDeadline) {
  for (const auto& [time, most] : {std::pair(120, 110), {40, 33}, {86400, 110}}) {
    publisher.Await(Begin(kPublish, publish.Encode(), seconds(time)));
    EXPECT_LE(publisher.published.back().patience, seconds(most));
    EXPECT_GT(publisher.published.back().patience, seconds(most) / 2);
  }
}

TEST_F(CsiServerTest, UnpublishNeedsOnlyTheTarget) {
  Ask(kUnpublish, Field(1, "csi-1") + Field(2, publish.target));
  EXPECT_EQ(Call(kUnpublish, Field(1, "csi-1") + Field(2, kubelet)).code, grpc::INVALID_ARGUMENT);
  EXPECT_EQ(publisher.unpublished, Names{publish.target});
}

TEST_F(CsiServerTest, ACancelledCallIsWithdrawnAndDelaysNoOther) {
  publisher.answer.reset();
  [[maybe_unused]] const auto waiting = Begin(kPublish, publish.Encode());
  ASSERT_TRUE(publisher.RunUntil([&] { return !publisher.published.empty(); }));
  Ask("/csi.v1.Identity/Probe");
  EXPECT_EQ(publisher.withdrawn, 0);
  contexts.front().TryCancel();
  EXPECT_TRUE(publisher.RunUntil([&] { return publisher.withdrawn == 1; }));
}

TEST_F(CsiServerTest, StoppingAnswersThirtyCallsInFlightAndRemovesTheSockets) {
  publisher.answer.reset();
  std::vector<std::future<Reply>> calls(30);
  for (auto& call : calls) call = Begin(kPublish, publish.Encode());
  ASSERT_TRUE(publisher.RunUntil([&] { return publisher.published.size() == calls.size(); }));
  server.Cancel();
  for (auto& call : calls) {
    const Reply reply = publisher.Await(std::move(call));
    EXPECT_EQ(reply.code, grpc::UNAVAILABLE);
    EXPECT_TRUE(Has(reply.text, "is stopping"));
  }
  EXPECT_EQ(publisher.withdrawn, 30);
  EXPECT_FALSE(fs::exists(socket) || fs::exists(registration));
}

TEST_F(CsiServerTest, StopsWhileCallsAreArriving) {
  for (int round = 0; round < 10; ++round) {
    std::vector<std::future<Reply>> calls(8);
    for (auto& call : calls) call = Begin(kPublish, publish.Encode());
    EXPECT_EQ(publisher.Await(std::move(calls[round % 4])).code, grpc::OK);
    server.Cancel();
    for (auto& call : calls) {
      if (!call.valid()) continue;
      EXPECT_NE(call.get().code, grpc::DEADLINE_EXCEEDED);
    }
    SetUp();
  }
}

TEST_F(CsiServerTest, RegistersAgainWithAKubeletThatClearedItsDirectory) {
  for (int start = 0; start < 2; ++start) {
    ASSERT_TRUE(publisher.RunUntil([&] { return Call(kGetInfo).code == grpc::OK; }));
    EXPECT_EQ(Ask(kGetInfo),
              Field(1, "CSIPlugin") + Field(2, "csi.kvsync.io") + Field(3, socket) + Field(4, "1.0.0"));
    Ask(kNotify, Number(1, 1));
    fs::remove(registration);
  }
  EXPECT_EQ(verdicts, (Names{"registered", "registered"}));
}

TEST_F(CsiServerTest, ReportsARefusalAndOffersANewSocket) {
  const fs::path first = temp.Path("first");
  fs::create_hard_link(registration, first);
  Ask(kNotify, Field(2, "no such node"));
  EXPECT_EQ(verdicts, Names{"no such node"});
  ASSERT_TRUE(publisher.RunUntil([&] { return fs::hard_link_count(first) == 1; }));
  EXPECT_TRUE(publisher.RunUntil([&] { return Call(kGetInfo).code == grpc::OK; }));
}

}  // namespace
}  // namespace kvsync::outputs
