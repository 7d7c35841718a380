// Exports that connect ranks and queue their collectives.
#include "context.h"

namespace warpgemm {
namespace {

using Call = const Napi::CallbackInfo&;

Context::Connection& connectionOf(Call info) {
  const auto& connections = Context::of(info).connections;
  require(amount(info[0]) < connections.size(), "a link is open");
  return *connections[amount(info[0])];
}

// Runs `wait` on the link's own thread.
Napi::Promise promiseOf(Call info, void (Link::*wait)()) {
  Context::Connection& connection = connectionOf(info);
  return Context::of(info).promises.run(connection.waiter, info.Env().Undefined(),
                                        [link = connection.link, wait] { (*link.*wait)(); });
}

}  // namespace

void defineLinks(Napi::Object exports) {
  define(exports, "loadNccl", [](Call info) { loadLinkLibrary(text(info[0])); });
  define(exports, "newLinkId", [](Call info) {
    const std::string id = newLinkId(text(info[0]));
    return Napi::Buffer<char>::Copy(info.Env(), id.data(), id.size());
  });
  define(exports, "openLink", [](Call info) {
    Context& context = Context::of(info);
    const int ordinal = integer(info[0]);
    const HostArray id = hostArray(info[2]);
    auto connection = std::make_unique<Context::Connection>();
    connection->link = openLink(
        context.device(ordinal).queue, ordinal,
        {text(info[1]), {id.data, id.bytes}, int(amount(info[3])), int(amount(info[4])), real(info[5])});
    Context::stopThreadsAtExit();
    context.connections.push_back(std::move(connection));
    return uint32_t(context.connections.size() - 1);
  });
  define(exports, "awaitPeers", [](Call info) { return promiseOf(info, &Link::awaitPeers); });
  define(exports, "closeLink", [](Call info) { return promiseOf(info, &Link::close); });
  define(exports, "linkFailure", [](Call info) { return connectionOf(info).link->failure(); });
  define(exports, "startCollective", [](Call info) {
    require(amount(info[2]) <= Collective::broadcast, "a collective is known");
    const Collective collective{Collective::Kind(amount(info[2])),
                                Context::of(info).handles.get<Buffer>(integer(info[3])), dtypeOf(info[4]),
                                amount(info[5]), int(amount(info[6]))};
    connectionOf(info).link->start(collective, std::hash<std::string>()(text(info[1])));
  });
  define(exports, "finishCollective", [](Call info) { connectionOf(info).link->finish(); });
}

}  // namespace warpgemm
