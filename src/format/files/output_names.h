/* The names that a job gives to what is in its output directory. */
#ifndef FARO_FORMAT_FILES_OUTPUT_NAMES_H
#define FARO_FORMAT_FILES_OUTPUT_NAMES_H

#define PART_PREFIX "part-"
#define SUCCESS_MARK "_SUCCESS"
/* What a self-recording job has in place of parts. Jobs pass over a name with an underscore, so to
 * them such an output is a table. */
#define RECORDS_DIRECTORY "_records"
#define RECORDS_SUMMARY "cases.csv"
#define LOG_DIRECTORY ".faro"
#define LISTS_DIRECTORY LOG_DIRECTORY "/files"
#define PIECES_DIRECTORY LOG_DIRECTORY "/pieces"
#define RECEIPTS_DIRECTORY LOG_DIRECTORY "/receipts"
/* Within an OUTPUT of versions, the directories in which jobs work on it. */
#define JOBS_DIRECTORY ".jobs"
/* Among the parts that a follower adds, the keyed table that tells what it has consumed. */
#define LEDGER_DIRECTORY LOG_DIRECTORY "-ledger"
/* The directory beside OUTPUT in which a job works, if that is not OUTPUT itself: .NAME.faro */
#define WORK_DIRECTORY_PATTERN ".?*" LOG_DIRECTORY

#endif
