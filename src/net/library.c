#include "net/library.h"

#include <mpi.h>
#include <stdio.h>

void library_describe_version(struct buffer *to)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int size;
    MPI_Get_library_version(text, &size);
    buffer_append(to, text, strcspn(text, ",\n"));
}

/* Open MPI closes the components that it does not use, and their variables go with them. Each of
 * the others has one named FRAMEWORK_COMPONENT_major_version. */
static void name_components(const char *framework, struct buffer *to)
{
    static const char suffix[] = "_major_version";
    int count = 0, found = 0;
    size_t prefix = strlen(framework);
    MPI_T_cvar_get_num(&count);
    for (int i = 0; i < count; i++) {
        char name[128];
        int size = sizeof name, none = 0, verbosity, bind, scope;
        MPI_Datatype type;
        MPI_T_enum values;
        if (MPI_T_cvar_get_info(i, name, &size, &verbosity, &type, &values, NULL, &none, &bind,
                                &scope) ||
            strncmp(name, framework, prefix) != 0 || name[prefix] != '_')
            continue;
        char *end = strstr(name + prefix + 1, suffix);
        if (!end)
            continue;
        *end = '\0';
        if (!found++)
            buffer_printf(to, "%s%s=%s", to->size ? " " : "", framework, name + prefix + 1);
        else
            buffer_printf(to, ",%s", name + prefix + 1);
    }
}

void library_describe_transport(const struct world *world, struct buffer *to)
{
    int threading;
    if (!world->uses_mpi) {
        buffer_printf(to, "none");
        return;
    }
    MPI_T_init_thread(MPI_THREAD_FUNNELED, &threading);
    name_components("pml", to);
    if (strstr(buffer_text(to), "ob1"))
        name_components("btl", to);
    else if (strstr(buffer_text(to), "cm"))
        name_components("mtl", to);
    MPI_T_finalize();
}
