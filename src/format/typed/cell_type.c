#include "format/typed/cell_type.h"

static struct cell_type decimal_type(const char *digits)
{
    char *rest;
    struct cell_type type = {CELL_DECIMAL, .digits = (unsigned)strtoul(digits, &rest, 10)};
    type.scale = *rest == ',' ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    type.size = type.digits <= 4 ? 2 : type.digits <= 9 ? 4 : type.digits <= 18 ? 8 : 16;
    return type;
}

struct cell_type cell_type_of(const char *type)
{
    static const struct {
        const char *name;
        enum cell_kind kind;
        unsigned size;
    } plain[] = {
        {"", CELL_TEXT, 0},           {"VARCHAR", CELL_TEXT, 0},     {"BOOLEAN", CELL_BOOLEAN, 0},
        {"TINYINT", CELL_INTEGER, 1}, {"SMALLINT", CELL_INTEGER, 2}, {"INTEGER", CELL_INTEGER, 4},
        {"BIGINT", CELL_INTEGER, 8},  {"DOUBLE", CELL_DOUBLE, 0},    {"FLOAT", CELL_FLOAT, 0},
        {"JSON", CELL_JSON, 0},
    };
    bool is_unsigned = *type == 'U';
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (!strcmp(type + is_unsigned, plain[i].name))
            return (struct cell_type){plain[i].kind, plain[i].size, .is_unsigned = is_unsigned};
    if (type[strlen(type) - 1] == ']' || starts_with(type, "STRUCT(") ||
        starts_with(type, "MAP(") || starts_with(type, "UNION(") || starts_with(type, "TUPLE("))
        return (struct cell_type){.kind = CELL_NESTED};
    return starts_with(type, "DECIMAL(") ? decimal_type(type + strlen("DECIMAL("))
                                         : (struct cell_type){.kind = CELL_OTHER};
}
