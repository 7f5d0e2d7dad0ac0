#include "job/file/json_schema.h"

#include "base/escape.h"
#include "job/file/native.h"

static const char definitions[] =
    "    \"variable\": {\"type\": \"string\", \"pattern\": \"\\\\$\\\\{\"},\n"
    "    \"switch\": {\"anyOf\": [{\"type\": [\"boolean\", \"null\"]}, {\"$ref\": "
    "\"#/definitions/variable\"}]},\n"
    "    \"value\": {\"type\": [\"string\", \"number\", \"null\"]},\n"
    "    \"values\": {\n"
    "      \"type\": [\"string\", \"number\", \"boolean\", \"null\", \"array\", \"object\"],\n"
    "      \"items\": {\"$ref\": \"#/definitions/values\"},\n"
    "      \"additionalProperties\": {\"$ref\": \"#/definitions/values\"}\n"
    "    },\n"
    "    \"tables\": {\n"
    "      \"type\": [\"string\", \"array\", \"object\"],\n"
    "      \"items\": {\"$ref\": \"#/definitions/tables\"},\n"
    "      \"additionalProperties\": {\"$ref\": \"#/definitions/table\"}\n"
    "    },\n"
    "    \"targets\": {\n"
    "      \"type\": [\"array\", \"object\"],\n"
    "      \"items\": {\"$ref\": \"#/definitions/target\"},\n"
    "      \"additionalProperties\": {\"$ref\": \"#/definitions/target\"}\n"
    "    },\n";

static void put_string(struct buf *out, const char *text, size_t len)
{
    buf_char(out, '"');
    buf_end(out, escape_json(buf_reserve(out, 6 * len + ESCAPE_SLACK), text, len));
    buf_char(out, '"');
}

static void put_choices(struct buf *out, const char *choices)
{
    buf_str(out, "\"anyOf\": [{\"enum\": [");
    for (size_t len; *choices; choices += len + (choices[len] != '\0')) {
        len = strcspn(choices, "|");
        put_string(out, choices, len);
        buf_str(out, choices[len] ? ", " : "");
    }
    buf_str(out, "]}, {\"$ref\": \"#/definitions/variable\"}]");
}

static void put_option(struct buf *out, enum option_id id, int indent)
{
    const struct option *option = &options[id];
    buf_printf(out, "%*s\"%s\": {\"description\": ", indent, "", option->name);
    put_string(out, option->help, strlen(option->help));
    if (option->fallback) {
        buf_str(out, ", \"default\": ");
        put_string(out, option->fallback, strlen(option->fallback));
    }
    buf_str(out, ", ");
    if (option_has_choices(id))
        put_choices(out, option->value);
    else
        buf_printf(out, "\"allOf\": [{\"$ref\": \"#/definitions/%s\"}]",
                   id == OPTION_TABLES ? "tables"
                   : option->repeats   ? "values"
                   : option->value     ? "value"
                                       : "switch");
    buf_char(out, '}');
}

static void put_options(struct buf *out, bool of_table, int indent)
{
    const char *separator = "";
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!native_has_option(id) || (of_table && !options[id].table_joint))
            continue;
        buf_str(out, separator);
        put_option(out, id, indent);
        separator = ",\n";
    }
}

void json_schema_put(struct buf *out)
{
    struct buf names = {0};
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        if (native_has_command(command))
            buf_printf(&names, "%s%s", names.len ? "|" : "", commands[command].name);
    }
    buf_str(out, "{\n"
                 "  \"$schema\": \"http://json-schema.org/draft-07/schema#\",\n"
                 "  \"title\": \"dbweir job file\",\n"
                 "  \"type\": \"object\",\n"
                 "  \"required\": [\"source\"],\n"
                 "  \"additionalProperties\": false,\n"
                 "  \"patternProperties\": {\"^x-\": {}},\n"
                 "  \"properties\": {\n"
                 "    \"$schema\": {\"type\": \"string\"},\n"
                 "    \"command\": {\"default\": \"migrate\", ");
    put_choices(out, buf_text(&names));
    buf_free(&names);
    buf_str(
        out,
        "},\n"
        "    \"source\": {\"type\": [\"string\", \"array\"], \"items\": {\"type\": \"string\"}},\n"
        "    \"target\": {\"type\": [\"string\", \"array\"], \"items\": {\"$ref\": "
        "\"#/definitions/target\"}},\n"
        "    \"targets\": {\"$ref\": \"#/definitions/targets\"},\n");
    put_options(out, false, 4);
    buf_printf(out, "\n  },\n  \"definitions\": {\n%s", definitions);
    buf_str(out, "    \"table\": {\n"
                 "      \"type\": [\"object\", \"null\"],\n"
                 "      \"additionalProperties\": false,\n"
                 "      \"properties\": {\n");
    put_options(out, true, 8);
    buf_str(out, "\n      }\n    },\n"
                 "    \"target\": {\n"
                 "      \"type\": [\"string\", \"object\"],\n"
                 "      \"required\": [\"target\"],\n"
                 "      \"additionalProperties\": false,\n"
                 "      \"properties\": {\n"
                 "        \"target\": {\"type\": \"string\"},\n");
    put_options(out, false, 8);
    buf_str(out, "\n      }\n    }\n  }\n}\n");
}
