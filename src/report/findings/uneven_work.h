/* The rules for work that was not spread evenly over the slots. Each fills a zeroed finding. */
#ifndef FARO_REPORT_FINDINGS_UNEVEN_WORK_H
#define FARO_REPORT_FINDINGS_UNEVEN_WORK_H

#include "report/findings/finding.h"

void find_skew(const struct study *study, struct finding *finding);
void find_slow_rank(const struct study *study, struct finding *finding);
void find_straggler(const struct study *study, struct finding *finding);
void find_backups(const struct study *study, struct finding *finding);
void find_few_maps(const struct study *study, struct finding *finding);
void find_few_reducers(const struct study *study, struct finding *finding);

#endif
