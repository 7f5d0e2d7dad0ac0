/* The fixed schemas of Kafka Connect, spelt as its JSON converter spells them. */
#pragma once

#define SCHEMA_OF(type, optional, more) "{\"type\":\"" type "\",\"optional\":" #optional more "}"
#define FIELD(name) ",\"field\":\"" name "\""
#define REQUIRED(type, name) SCHEMA_OF(type, false, FIELD(name))
#define OPTIONAL(type, name) SCHEMA_OF(type, true, FIELD(name))

#define STRUCT_START "{\"type\":\"struct\",\"fields\":["
#define STRUCT_END(optional, name, more)                                                           \
    "],\"optional\":" #optional ",\"name\":\"" name "\",\"version\":1" more "}"
#define ARRAY_OF(items, optional, name)                                                            \
    "{\"type\":\"array\",\"items\":" items ",\"optional\":" #optional FIELD(name) "}"
