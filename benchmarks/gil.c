/* Samples how often the running thread holds the GIL, from a timer's signal. */

#include <signal.h>
#include <stddef.h>

long samples, held;
static int (*holds_gil)(void);

static void sample(int signal) {
    samples++;
    held += holds_gil();
}

void count_alarms(int (*check)(void)) {
    holds_gil = check;
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGPROF, &action, NULL);
}
