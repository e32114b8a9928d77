// Nests and merges the drafts of queries; see bind_context.h.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "planner/bind_context.h"

namespace circa {

// What a SELECT without FROM reads.
const std::shared_ptr<const Table>& TableOfOneRow();

int DepthOf(const Expression& expression);
ExpressionPtr FieldOf(const Relation& relation, size_t index);
// Of its result.
std::vector<Field> FieldsOf(const BoundQuery& query);

// Whether its rows are just those of its relations that pass its filter.
bool IsSimple(const BoundQuery& draft);
// Whether it reads the query around it.
bool IsCorrelated(BoundQuery draft);

// The draft as a derived table. Throws Error at `offset` if it is correlated.
Relation Derive(BindContext& context, BoundQuery draft, std::string name, size_t offset);

// Turns the relations and the filter of a simple draft into one relation of that kind, a derived
// one if it must be, whose `on` may read other queries. It comes last in the result, after the
// marks that belong to those. `values` are what else reads the draft's rows, and are made to read
// the relation: for kLeft as its fields, since only those are NULL without a partner.
std::vector<Relation> AsOneRelation(BindContext& context, BoundQuery draft, JoinKind kind,
                                    std::span<ExpressionPtr* const> values, size_t offset);

// Merges a plain selection from one derived table into that table's query, where this is sound.
BoundQuery Flatten(BindContext& context, BoundQuery draft, size_t offset);

// The query of a draft that is not correlated, without the marks and the derived columns that
// nothing reads.
BoundQuery Seal(const BindContext& context, BoundQuery draft);

}  // namespace circa
