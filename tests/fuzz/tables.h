// The tables that the targets query, and how they query them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "circa/database.h"

namespace circa::fuzz {

Database SmallDatabase(const std::filesystem::path& folder = {});

// A few rows of every encoding, with NULLs and the ends of each type. The names are those that the
// tests' SQL uses most.
void LoadMixed(Database& database, std::string_view table);
// Columns `a`, `s` and `x`, of few bits. From 4,096 rows on, the table has a head.
void LoadNarrow(Database& database, std::string_view table, size_t rows);

// Runs the statement and spells its first rows. It cancels one that takes a second, which the
// language allows, so that only a query which ignores that counts as a hang.
void Ask(const Statement& statement);

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace circa::fuzz
