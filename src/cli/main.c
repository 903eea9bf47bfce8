#include "cli/command.h"

int main(int argc, char **argv)
{
    return run_command_line(argv + (argc > 0), false);
}
