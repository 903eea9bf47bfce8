#include "net/library.h"

#include <mpi.h>

void library_describe_version(struct buffer *to)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int size;
    MPI_Get_library_version(text, &size);
    buffer_append(to, text, strcspn(text, ",\n"));
}
