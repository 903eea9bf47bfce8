/* --web, for the commands that run ranks. */
#ifndef FARO_CLI_LIVE_PAGES_H
#define FARO_CLI_LIVE_PAGES_H

#include "cli/invocation.h"
#include "cli/options/run_options.h"
#include "rank/program.h"
#include "web/web.h"

/* It borrows from the request. */
struct web_site site_of_job(const struct job_request *request);
/* As run_program, with the site's pages beside it if the options ask for them. */
int run_with_web(const struct invocation *invocation, struct run_options *options,
                 struct web_site site, struct console *console, struct program *program);

#endif
