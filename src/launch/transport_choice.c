#include "launch/transport_choice.h"

#include "net/fabric.h"

struct transport_choice transport_choice_make(struct placement placement)
{
    if (placement.recovery == WANTS_RESTART)
        return (struct transport_choice){MODE_ANY_TRANSPORT, .offered = RECOVERY_RESTART};
    if (placement.recovery == WANTS_IN_PLACE)
        return (struct transport_choice){MODE_NO_FABRIC, .offered = RECOVERY_IN_PLACE};

    struct transport_choice choice = {MODE_TOLERANT, .offered = RECOVERY_IN_PLACE};
    if (!transport_tolerance_bars_fabrics() ||
        (!mpirun_may_span_hosts(placement) && !transport_is_named()))
        return choice;
    char device[DEVICE_NAME_SIZE];
    enum fabric_setting setting = fabric_setting();
    choice.is_guess = setting != FABRIC_RULED_OUT;
    choice.is_asked_for = setting == FABRIC_ASKED_FOR;
    if (choice.is_asked_for || (choice.is_guess && fabric_find_device(device)))
        choice.mode = MODE_ANY_TRANSPORT;
    return choice;
}

/* Devices only suggest that MPI will use them. That it did not is final. */
void transport_choice_correct(struct transport_choice *choice)
{
    choice->is_guess = choice->mode == MODE_TOLERANT;
    choice->mode = choice->is_guess ? MODE_ANY_TRANSPORT : MODE_TOLERANT;
}

bool transport_choice_fall_back(struct transport_choice *choice)
{
    if (!choice->is_guess || choice->is_asked_for || choice->mode != MODE_ANY_TRANSPORT)
        return false;
    transport_choice_correct(choice);
    return true;
}
