#include "synopses/ordered/key_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "circa/error.h"
#include "storage/convert.h"

namespace circa::synopses {
namespace {

constexpr Int128 kBeyond = 2 * KeyType::kFarthestExactKey;
constexpr int kMostDigits = 38;

bool HasKeys(Type type) { return type.id != TypeId::kVarchar && type.id != TypeId::kInterval; }

Int128 OffsetOf(Type type) { return type.id == TypeId::kUBigInt ? Int128{kKeySign} : 0; }

// Types of one family compare with each other.
TypeId FamilyOf(Type type) {
  if (IsNumber(type) || type.id == TypeId::kBoolean) return TypeId::kDouble;
  return type.id == TypeId::kDate ? TypeId::kTimestamp : type.id;
}

// How many stored integers make 1, or a day.
Int128 UnitsOf(Type type) {
  const bool has_seconds = type.id >= TypeId::kTime && type.id <= TypeId::kTimestampTz;
  return PowerOfTen(type.scale) * (has_seconds ? 86400 : 1);
}

// The least stored integer of `type` that is above the exact `end`, or not below it.
Int128 FirstStored(Type type, const Value& end, bool above) {
  const Int128 units = UnitsOf(type);
  const Int128 end_units = UnitsOf(end.type());
  const Int128 stored = end.integer();
  if (units >= end_units) {
    Int128 scaled = 0;
    if (__builtin_mul_overflow(stored, units / end_units, &scaled)) {
      return stored < 0 ? -kBeyond : kBeyond;
    }
    return std::clamp(scaled, -kBeyond, kBeyond) + (above ? 1 : 0);
  }
  const Int128 divisor = end_units / units;
  const Int128 rest = stored % divisor;
  return stored / divisor + (rest > 0 || (rest == 0 && above) ? 1 : 0);
}

// A decimal's keys do not depend on its precision, which can therefore grow to hold `other`.
Type Widened(Type type, Type other) {
  if (type.id != TypeId::kDecimal || !IsExactNumber(other)) return type;
  const int digits =
      other.id == TypeId::kDecimal ? other.precision - other.scale + type.scale : kMostDigits;
  type.precision = std::clamp<int>(digits, type.precision, kMostDigits);
  return type;
}

Vector Converted(const Vector& values, Type type) {
  try {
    return ConvertLosslessly(values, {"", type});
  } catch (const Error&) {
    throw Error(fmt::format(
        "cannot add these {} values to a synopsis of {}, which cannot hold them. Feed it one type",
        values.type.Name(), type.Name()));
  }
}

}  // namespace

void KeyType::Encode(const Vector& values, int64_t* keys) {
  if (!HasKeys(values.type)) {
    throw Error(fmt::format("cannot summarise the order of {} values. Give numbers, dates or times",
                            values.type.Name()));
  }
  if (type_.id != TypeId::kNull && values.type != type_) {
    KeyType wider(Widened(type_, values.type));
    wider.Encode(Converted(values, wider.type_), keys);
    *this = wider;
    return;
  }
  if (IsReal(values.type)) {
    RealsToKeys({values.reals.data(), values.size}, keys);
  } else if (PhysicalOf(values.type) == Physical::kInt64) {
    std::copy_n(values.integers.data(), values.size, keys);
  } else {
    for (size_t row = 0; row < values.size; ++row) {
      const Int128 key = values.wide[row] - OffsetOf(values.type);
      keys[row] = static_cast<int64_t>(key);
      if (keys[row] == key) continue;
      throw Error(
          fmt::format("cannot summarise the {} value {}: its digits need more than 64 bits. Cast "
                      "the data to DOUBLE first",
                      values.type.Name(), values.At(row).ToDouble()));
    }
  }
  *this = KeyType(values.type);
}

KeyType KeyType::With(KeyType other) const {
  if (type_.id == TypeId::kNull) return other;
  if (other.type_.id == TypeId::kNull) return *this;
  const Type wider = Widened(type_, other.type_);
  if (wider == Widened(other.type_, type_)) return KeyType(wider);
  throw Error(fmt::format("cannot merge a synopsis of {} into one of {}. Feed both the same type",
                          other.type_.Name(), type_.Name()));
}

Int128 KeyType::StoredOf(int64_t key) const { return key + OffsetOf(type_); }

Value KeyType::ValueOf(int64_t key) const {
  return is_real_ ? Value::Real(RealOfKey(key), type_) : Value::Integer(StoredOf(key), type_);
}

Int128 KeyType::FirstKey(const Value& end, bool above) const {
  if (FamilyOf(end.type()) != FamilyOf(type_)) {
    throw Error(fmt::format("cannot compare the synopsis's {} values with a {}. Give a {}",
                            type_.Name(), end.type().Name(), type_.Name()));
  }
  if (is_real_) {
    const double real = end.ToDouble();
    if (real == 0) return above ? KeyOfReal(0.0) + 1 : KeyOfReal(-0.0);
    return KeyOfReal(real) + (above ? 1 : 0);
  }
  if (!IsReal(end.type())) return FirstStored(type_, end, above) - OffsetOf(type_);
  // SQL compares these as doubles, to which many keys can round.
  const double units = UnitsPerOne(type_);
  Int128 low = kAllKeys.min;
  for (Int128 high = Int128{kAllKeys.max} + 1; low < high;) {
    const Int128 middle = (low + high) >> 1;
    const double number = NumberOf(static_cast<int64_t>(middle)) / units;
    if (above ? number > end.real() : number >= end.real()) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

KeyRange KeyType::KeysIn(const ValueRange& range) const {
  if (type_.id == TypeId::kNull) return {};
  Int128 min = kAllKeys.min;
  Int128 max = kAllKeys.max;
  if (!range.lower.is_null()) min = std::max(min, FirstKey(range.lower, range.lower_open));
  if (!range.upper.is_null()) max = std::min(max, FirstKey(range.upper, !range.upper_open) - 1);
  return min > max ? KeyRange{} : KeyRange{static_cast<int64_t>(min), static_cast<int64_t>(max)};
}

KeyType KeyType::Read(Reader& in) {
  const Type type = in.GetType();
  Reader::Check(HasKeys(type), "its values have no order");
  Reader::Check((type.id == TypeId::kNull) == (in.rows() == 0), "its type does not fit its rows");
  return KeyType(type);
}

int64_t KeyType::Checked(int64_t key) const {
  if (is_real_) {
    Reader::Check(KeyOfReal(RoundTo(type_, RealOfKey(key))) == key, "a value is not of its type");
  } else {
    const IntegerRange range = RangeOfType(type_);
    Reader::Check(range.lo <= StoredOf(key) && StoredOf(key) <= range.hi,
                  "a value is outside its type");
  }
  return key;
}

}  // namespace circa::synopses
