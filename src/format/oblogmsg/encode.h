/* Changes as oblogmsg records, in the way of OceanBase's libobcdc. docs/oceanbase.md has the forms.
 */
#pragma once

#include "format/encoder.h"

/* The `instance` of a row whose foreign keys may have taken actions that are not in the log. */
#define OBLOGMSG_CASCADES "unlogged-cascades"

struct oblogmsg_style {
    /* With one, the source type is OceanBase's and each db is tenant.db; otherwise MySQL's. */
    const char *tenant;
    int zone_s;           /* East of UTC: the zone in which a TIMESTAMP is written, */
    bool unix_timestamps; /* unless as seconds since 1970. */
    bool for_proxy;
};

struct encoder *encoder_open_oblogmsg(const struct encoder_options *options);
struct encoder *oblogmsg_open(const struct oblogmsg_style *style);

/* Reads +08:00, -05:30, Z or UTC. */
bool oblogmsg_parse_zone(const char *text, int *zone_s);
