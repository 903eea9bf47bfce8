/* The rows of tables. */
#include "cursor.h"
