/* Settings that Hadoop accepts in silence, but that will not do what they seem to. */
#ifndef FARO_STREAMING_WARNINGS_H
#define FARO_STREAMING_WARNINGS_H

#include "streaming/config/stream_config.h"

/* Appends a line for each. */
void warn_of_pitfalls(const struct stream_config *config, const struct params *params,
                      struct buffer *warnings);

#endif
