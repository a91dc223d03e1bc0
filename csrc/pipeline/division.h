// How a batch is divided among threads, from an estimate of its work.
#pragma once

#include "pipeline/batch.h"

// Fills in the batch's chunks, workers and distance. The arguments are those of tt_batch_submit.
void tt_divide(tt_batch *batch, int threads, bool is_early);
