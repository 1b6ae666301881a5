/* Runs a program so that whoever started the command can treat the two as one. */
#pragma once

#include "support/status.h"

/* Waits for the program, and passes on the signals that other processes send meanwhile. If it
 * cannot be started, this exits with a message and a shell's status. */
HeddleStatus child_run(char **program, int *wait_status);

/* With its exit status, or by its signal. */
_Noreturn void end_as_child_did(int wait_status);
