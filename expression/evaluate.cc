#include "expression/evaluate.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/coroutine.h"
#include "base/paced.h"
#include "expression/function.h"
#include "expression/kernel.h"

namespace circa {
namespace scalar {
namespace {

// Few enough rows that a node's operands and result stay in the first-level cache.
constexpr size_t kTileRows = 1024;
constexpr std::array<uint8_t, kTileRows> kNoRows{};

size_t WidthOf(Type type) {
  return VisitPhysical(type, [](auto value) { return sizeof(value); });
}

// Room for one node's result.
struct Target {
  void* data;
  uint8_t* valid;
};

// A stack of tile-sized buffers. Each thread keeps its own, so that evaluation allocates nothing
// but its result.
class Scratch {
 public:
  // Returns its buffers to the stack when it ends.
  class Frame {
   public:
    explicit Frame(Scratch& scratch) : scratch_(scratch), used_(scratch.used_) {}
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() { scratch_.used_ = used_; }

    Target Take() {
      auto& slots = scratch_.slots_;
      if (scratch_.used_ == slots.size()) slots.push_back(std::make_unique_for_overwrite<Slot>());
      Slot& slot = *slots[scratch_.used_++];
      return {slot.data.data(), slot.valid.data()};
    }

   private:
    Scratch& scratch_;
    size_t used_;
  };

 private:
  struct alignas(kCacheLine) Slot {
    std::array<std::byte, kTileRows * sizeof(Int128)> data;
    std::array<uint8_t, kTileRows> valid;
  };

  std::vector<std::unique_ptr<Slot>> slots_;
  size_t used_ = 0;
};

// Copies the chosen rows, by masks rather than branches.
template <size_t kWords>
void BlendWords(const Operand& from, const uint8_t* chosen, size_t rows, void* to) {
  using Words = std::array<uint64_t, kWords>;
  const size_t step = from.is_constant ? 0 : sizeof(Words);
  for (size_t row = 0; row < rows; ++row) {
    std::byte* place = static_cast<std::byte*>(to) + row * sizeof(Words);
    Words old;
    Words fresh;
    std::memcpy(&old, place, sizeof(Words));
    std::memcpy(&fresh, from.values<std::byte>() + row * step, sizeof(Words));
    for (size_t i = 0; i < kWords; ++i) old[i] ^= (old[i] ^ fresh[i]) & -uint64_t{chosen[row]};
    std::memcpy(place, &old, sizeof(Words));
  }
}

// Walks an expression for one tile. Each step gets a mask of the rows that need its value, or null
// for all of them. Other rows raise no error, and their results are arbitrary.
class TileEvaluator {
 public:
  TileEvaluator(std::span<const Vector* const> inputs, size_t first, size_t rows, Scratch& scratch,
                std::shared_ptr<TextArena>& arena)
      : inputs_(inputs), first_(first), rows_(rows), scratch_(scratch), arena_(arena) {}

  // The result is in `target` or in an input.
  Operand Run(const Expression& expression, const uint8_t* needed, Target target) {
    switch (expression.op) {
      case Op::kInput:
        return Input(expression);
      case Op::kConstant:
        return Constant(expression, target);
      case Op::kAnd:
      case Op::kOr:
        return Connective(expression, needed, target);
      case Op::kIsNull:
        return IsNull(expression, needed, target);
      case Op::kCase:
      case Op::kCoalesce:
        return Choose(expression, needed, target);
      default:
        return Apply(expression, needed, target);
    }
  }

  // Gives a constant a value in every row of the target that holds it.
  void Expand(Operand& operand, Target target) const {
    VisitPhysical(operand.type, [&]<typename T>(T) {
      std::fill_n(static_cast<T*>(target.data), rows_, operand.At<T>(0));
    });
    operand.is_constant = false;
  }

 private:
  Operand Input(const Expression& expression) const {
    const Vector& input = *inputs_[expression.index];
    const void* data = VisitPhysical(expression.type, [&]<typename T>(T) -> const void* {
      return input.values<T>().data() + first_;
    });
    return {expression.type, false, data, input.valid.empty() ? nullptr : &input.valid[first_]};
  }

  static Operand Constant(const Expression& expression, Target target) {
    const bool is_null = expression.value.is_null();
    VisitPhysical(expression.type, [&]<typename T>(T zero) {
      *static_cast<T*>(target.data) = is_null ? zero : StoredAs<T>(expression.value);
    });
    return {expression.type, true, target.data, is_null ? kNoRows.data() : nullptr};
  }

  Operand Apply(const Expression& expression, const uint8_t* needed, Target target) {
    const size_t count = expression.op == Op::kIn ? 1 : expression.children.size();
    std::array<Operand, kMaxParameters> few;
    std::vector<Operand> many(count > few.size() ? count : 0);
    const std::span<Operand> arguments(many.empty() ? few.data() : many.data(), count);
    Scratch::Frame frame(scratch_);
    Target last{};
    for (size_t i = 0; i < count; ++i) {
      last = frame.Take();
      arguments[i] = Run(*expression.children[i], needed, last);
    }
    if (std::ranges::all_of(arguments, &Operand::is_constant)) Expand(arguments.back(), last);

    const Function* function = expression.function;
    Call call{expression, arguments, rows_, target.data, target.valid};
    call.fails_to_null = function != nullptr && function->fails_to_null;
    call.arena = &arena_;
    Restrict(call, needed);
    if (function == nullptr || function->is_strict) {
      for (const Operand& argument : arguments) Restrict(call, argument.valid);
    }
    Spend(rows_ * (kPace / kTileRows));  // the slowest kernels take 200 nanoseconds a row
    RunKernel(call);
    return {expression.type, false, target.data, call.all_live ? nullptr : target.valid};
  }

  Operand IsNull(const Expression& expression, const uint8_t* needed, Target target) {
    Scratch::Frame frame(scratch_);
    const Operand child = Run(*expression.children[0], needed, frame.Take());
    auto* results = static_cast<int64_t*>(target.data);
    for (size_t row = 0, rows = rows_; row < rows; ++row) results[row] = child.IsNull(row);
    return {expression.type, false, results, nullptr};
  }

  // A row stays open until a child gives the value that decides it: false for AND, true for OR.
  Operand Connective(const Expression& expression, const uint8_t* needed, Target target) {
    const uint8_t decisive = expression.op == Op::kOr ? 1 : 0;
    const size_t rows = rows_;
    Scratch::Frame frame(scratch_);
    const Target work = frame.Take();
    uint8_t* open = CopyMask(needed, frame.Take().valid);
    uint8_t* decided = frame.Take().valid;
    uint8_t* known = CopyMask(nullptr, target.valid);
    for (const ExpressionPtr& child : expression.children) {
      const Operand operand = Run(*child, needed, work);
      FindRows(operand, decisive, open, decided);
      Keep(known, operand.valid);
      if (!Remove(open, decided)) break;
      needed = open;
    }
    auto* results = static_cast<int64_t*>(target.data);
    for (size_t row = 0; row < rows; ++row) results[row] = open[row] ^ decisive;
    for (size_t row = 0; row < rows; ++row) known[row] |= open[row] ^ 1;
    return {expression.type, false, results, MaskOrNull(known)};
  }

  // CASE and COALESCE: each alternative takes some of the rows that are still open.
  Operand Choose(const Expression& expression, const uint8_t* needed, Target target) {
    const Arguments& children = expression.children;
    const size_t width = WidthOf(expression.type);
    const size_t rows = rows_;
    Scratch::Frame frame(scratch_);
    const Target work = frame.Take();
    uint8_t* open = CopyMask(needed, frame.Take().valid);
    uint8_t* taken = frame.Take().valid;
    uint8_t* valid = target.valid;
    std::memset(target.data, 0, rows * width);
    std::memset(valid, 0, rows);
    for (size_t i = 0; i < children.size(); ++i) {
      const bool is_case = expression.op == Op::kCase;
      if (is_case && i + 1 < children.size()) {
        FindRows(Run(*children[i++], MaskOrNull(open), work), 1, open, taken);
        if (std::memchr(taken, 1, rows) == nullptr) continue;
      } else {
        CopyMask(open, taken);
      }
      const Operand result = Run(*children[i], MaskOrNull(taken), work);
      if (is_case) Remove(open, taken);
      Keep(taken, result.valid);
      (width == sizeof(uint64_t) ? BlendWords<1> : BlendWords<2>)(result, taken, rows, target.data);
      for (size_t row = 0; row < rows; ++row) valid[row] |= taken[row];
      if (!Remove(open, taken)) break;
    }
    return {expression.type, false, target.data, MaskOrNull(valid)};
  }

  // Marks the rows of `among` in which a condition is `truth`.
  void FindRows(const Operand& condition, uint8_t truth, const uint8_t* among,
                uint8_t* __restrict found) const {
    const auto* values = condition.values<int64_t>();
    const size_t rows = rows_;
    if (condition.is_constant) {
      std::memset(found, values[0] == truth ? 1 : 0, rows);
    } else {
      for (size_t row = 0; row < rows; ++row) found[row] = (values[row] ^ truth ^ 1) & 1;
    }
    Keep(found, condition.valid);
    Keep(found, among);
  }

  void Restrict(Call& call, const uint8_t* mask) const {
    if (mask == nullptr) return;
    if (std::exchange(call.all_live, false)) {
      CopyMask(mask, call.live);
    } else {
      Keep(call.live, mask);
    }
  }

  uint8_t* CopyMask(const uint8_t* from, uint8_t* to) const {
    return static_cast<uint8_t*>(from == nullptr ? std::memset(to, 1, rows_)
                                                 : std::memcpy(to, from, rows_));
  }

  void Keep(uint8_t* __restrict mask, const uint8_t* kept) const {
    if (kept == nullptr) return;
    for (size_t row = 0, rows = rows_; row < rows; ++row) mask[row] &= kept[row];
  }

  // Returns whether any row is left.
  bool Remove(uint8_t* __restrict mask, const uint8_t* removed) const {
    uint8_t left = 0;
    for (size_t row = 0, rows = rows_; row < rows; ++row) left |= mask[row] &= removed[row] ^ 1;
    return left != 0;
  }

  const uint8_t* MaskOrNull(const uint8_t* mask) const {
    return std::memchr(mask, 0, rows_) == nullptr ? nullptr : mask;
  }

  std::span<const Vector* const> inputs_;
  size_t first_;
  size_t rows_;
  Scratch& scratch_;
  std::shared_ptr<TextArena>& arena_;
};

// Shares whatever a text result can point into: the text inputs and constants that reach it.
void ShareOwners(const Expression& expression, std::span<const Vector* const> inputs,
                 Vector& result) {
  if (expression.op == Op::kInput) {
    const auto& owners = inputs[expression.index]->owners;
    result.owners.insert(result.owners.end(), owners.begin(), owners.end());
  }
  for (const ExpressionPtr& child : expression.children) {
    if (!IsText(child->type)) continue;
    if (child->op == Op::kConstant) result.owners.push_back(child);
    ShareOwners(*child, inputs, result);
  }
}

}  // namespace
}  // namespace scalar

Vector Evaluate(const Expression& expression, std::span<const Vector* const> inputs, size_t rows) {
  if (expression.op == Op::kConstant) return Vector::Repeat(expression.value, rows);
  thread_local scalar::Scratch scratch;
  Vector result(expression.type, rows);
  const size_t width = scalar::WidthOf(result.type);
  auto* data = VisitPhysical(result.type, [&]<typename T>(T) {
    return reinterpret_cast<std::byte*>(result.values<T>().data());
  });
  std::shared_ptr<TextArena> arena;
  for (size_t first = 0; first < rows; first += scalar::kTileRows) {
    const size_t count = std::min(scalar::kTileRows, rows - first);
    Spend(count);
    const Unpaused unpaused;
    scalar::Scratch::Frame frame(scratch);
    uint8_t* valid = frame.Take().valid;
    std::byte* place = data + first * width;
    const scalar::Operand tile = scalar::TileEvaluator(inputs, first, count, scratch, arena)
                                     .Run(expression, nullptr, {place, valid});
    if (tile.data != place) std::memcpy(place, tile.data, count * width);
    if (tile.valid != nullptr && std::memchr(tile.valid, 0, count) != nullptr) {
      PacedGrow(result.valid, rows, 1);
      std::memcpy(&result.valid[first], tile.valid, count);
    }
    if (!IsText(result.type)) arena.reset();
  }
  if (arena) result.owners.push_back(std::move(arena));
  if (IsText(result.type)) scalar::ShareOwners(expression, inputs, result);
  return result;
}

}  // namespace circa
