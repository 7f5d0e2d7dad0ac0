/* Each reads the `value` of a rule into its other members. */
#pragma once

#include "transform/rules.h"

bool rule_value_operations(struct rule *rule, struct error *err);
bool rule_value_mask(struct rule *rule, struct arena *arena, struct error *err);
void rule_value_hash(struct rule *rule);
bool rule_value_addition(struct rule *rule, struct arena *arena, struct error *err);
