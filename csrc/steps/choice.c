// Steps that run other steps.
#include "steps/step.h"

static void all(tt_call *call) {
    for (int i = 0; i < call->step->child_count; i++)
        tt_run_step(call->sample, &call->step->children[i]);
}

// Arguments: for each child, the chance that it or an earlier one is taken.
static void one_of(tt_call *call) {
    double chance = tt_random_unit(tt_generator(call));
    for (int i = 0; i < call->step->child_count; i++) {
        if (chance < tt_argument(call)) {
            tt_run_step(call->sample, &call->step->children[i]);
            return;
        }
    }
}

// All of the children, in a random order.
static void shuffled(tt_call *call) {
    enum {
        most = 8
    };
    int order[most] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (call->step->child_count > most)
        tt_fail(call->sample, TT_BAD_PROGRAM, 0);
    for (int left = call->step->child_count; left > 0; left--) {
        int taken = tt_random_below(tt_generator(call), left);
        tt_run_step(call->sample, &call->step->children[order[taken]]);
        order[taken] = order[left - 1];
    }
}

const tt_step_kind tt_choice_steps[] = {
    {"all", all}, {"one_of", one_of}, {"shuffled", shuffled}, {NULL, NULL}};
