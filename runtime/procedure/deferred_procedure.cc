#include "runtime/procedure/deferred_procedure.h"

namespace circa {
namespace {

using Make = std::function<ProcedurePtr(Parts&, const Request&)>;

class DeferredExecution : public Execution {
 public:
  DeferredExecution(const Make& make, const Request& request) : parts_(request) {
    parts_.Open(make(parts_, request), request.settings);
  }

  Answer Next() override { return parts_.Next(); }
  std::vector<PlanVerdict> Survey() override { return parts_.Survey(); }
  std::vector<PlanStep> Steps() const override { return parts_.Steps(); }

 private:
  Parts parts_;
};

class DeferredProcedure : public Procedure {
 public:
  explicit DeferredProcedure(Make make) : make_(std::move(make)) {}

  std::unique_ptr<Execution> Start(const Request& request) const override {
    return std::make_unique<DeferredExecution>(make_, request);
  }

 private:
  Make make_;
};

}  // namespace

ProcedurePtr Defer(Make make) { return std::make_shared<DeferredProcedure>(std::move(make)); }

}  // namespace circa
