#include "cli/exec/child.h"

#include "cli/command.h"
#include "support/integers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Whoever kills the command outright means the program too. A failure is told through the pipe. */
static _Noreturn void become(char **program, const sigset_t *mask, int pipe_end) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(program[0], program);
    int cause = errno;
    _exit(write(pipe_end, &cause, sizeof cause) < 0 ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND);
}

static pid_t start(char **program, const sigset_t *mask) {
    int ends[2], cause;
    /* If that is ignored, there is no status to wait for. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return child;
    if (child == 0) {
        (void)signal(SIGCHLD, on_child);
        become(program, mask, ends[1]);
    }
    close(ends[1]);
    if (read(ends[0], &cause, sizeof cause) == sizeof cause) {
        note("cannot run %s: %s", program[0], strerror(cause));
        _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    close(ends[0]);
    return child;
}

HeddleStatus child_run(char **program, int *wait_status) {
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t awaited, earlier;
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&awaited, signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &earlier);
    pid_t child = start(program, &earlier), ended = 0;
    while (child > 0 && (ended = waitpid(child, wait_status, WNOHANG)) == 0) {
        siginfo_t facts;
        int number = sigwaitinfo(&awaited, &facts);
        /* The terminal's signals have reached the program too. */
        if (number > 0 && number != SIGCHLD && facts.si_code != SI_KERNEL)
            kill(child, number);
    }
    return ended > 0 ? HEDDLE_OK
                     : fail(HEDDLE_IO_ERROR, "cannot run %s: %s", program[0], strerror(errno));
}

void end_as_child_did(int wait_status) {
    (void)fflush(NULL);
    if (!WIFSIGNALED(wait_status))
        _exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* or ours would replace the program's */
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    _exit(EXIT_SIGNALLED + number);
}
