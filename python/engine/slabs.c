/* The rows of arrays. */
#include "cursor.h"
