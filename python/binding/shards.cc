#include "python/binding/shards.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "circa/shards.h"
#include "python/binding/queries.h"

namespace circa::python {
namespace {

namespace nb = nanobind;

ShardMessage MessageOf(const nb::bytes& bytes) {
  const auto* first = static_cast<const uint8_t*>(bytes.data());
  return {first, first + bytes.size()};
}

nb::bytes BytesOf(const ShardMessage& message) { return nb::bytes(message.data(), message.size()); }

}  // namespace

void BindShards(nb::module_& module) {
  module.def("shard_respond", [](const Connection& shard, const nb::bytes& request) {
    ShardMessage message = MessageOf(request);
    {
      const nb::gil_scoped_release unlocked;
      message = Shard::Respond(shard, message);
    }
    return BytesOf(message);
  });
  nb::class_<ShardedQuery>(module, "ShardedQuery")
      .def("__init__",
           [](ShardedQuery* self, std::string sql, size_t shards, std::vector<std::string> tables,
              uint64_t seed, std::vector<Value> parameters, std::string time_zone,
              double round_seconds) {
             new (self) ShardedQuery(std::move(sql),
                                     {shards, std::move(tables), seed, std::move(parameters),
                                      std::move(time_zone), round_seconds});
           })
      .def("requests",
           [](const ShardedQuery& self) {
             nb::list requests;
             for (const ShardMessage& request : self.Requests()) requests.append(BytesOf(request));
             return requests;
           })
      .def("merge", [](ShardedQuery& self, const std::vector<nb::bytes>& states) {
        std::vector<ShardMessage> messages(states.size());
        std::ranges::transform(states, messages.begin(), MessageOf);
        const nb::gil_scoped_release unlocked;
        return self.Merge(messages);
      });
}

}  // namespace circa::python
