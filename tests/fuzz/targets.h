// Each target feeds any bytes to one of Circa's parsers, and uses what that accepts. Bad input must
// end in an Error. Any other exception is a fault, and leaves the target.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace circa::fuzz {

// Each returns whether the input was accepted.
bool RunBudget(std::string_view clauses);
bool RunStatement(std::string_view sql);
bool RunFiles(std::string_view input);
bool RunSynopses(std::string_view input);

// Valid inputs. tools/fuzz_seeds.py adds the SQL of the tests.
std::vector<std::string> BudgetSeeds();
std::vector<std::string> StatementSeeds();
std::vector<std::string> FileSeeds();
std::vector<std::string> SynopsisSeeds();

struct Target {
  std::string_view name;
  bool (*run)(std::string_view input);
  std::vector<std::string> (*seeds)();
};

inline constexpr std::array<Target, 4> kTargets = {{{"budgets", RunBudget, BudgetSeeds},
                                                    {"statements", RunStatement, StatementSeeds},
                                                    {"files", RunFiles, FileSeeds},
                                                    {"synopses", RunSynopses, SynopsisSeeds}}};

inline void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

}  // namespace circa::fuzz
