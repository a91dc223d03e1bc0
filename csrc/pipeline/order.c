#include "pipeline/order.h"

#include "pipeline/random.h"

void tt_order_shuffle(tt_order *order) {
    // A Feistel network over very few values favours some orders, so short epochs use part of a larger one.
    int64_t size = TT_MAX(order->length, 256);
    order->is_shuffled = true;
    order->shuffle.low_size = (uint32_t)ceil(sqrt((double)size));
    order->shuffle.high_size = (size + order->shuffle.low_size - 1) / order->shuffle.low_size;
    tt_random random = tt_random_at(order->seed, order->epoch, 0, TT_SHUFFLE_STREAM, NULL);
    for (int round = 0; round < TT_SHUFFLE_ROUNDS; round++)
        order->shuffle.keys[round] = tt_random_bits(&random);
}

// Turns positions into indices. Values past the end are permuted again until they land inside, which keeps it
// a permutation.
static void shuffle(const tt_order *order, const tt_kernels *kernels, int count, int64_t *indices) {
    uint32_t high[TT_ORDER_BLOCK], low[TT_ORDER_BLOCK];
    int places[TT_ORDER_BLOCK];
    uint64_t low_size = order->shuffle.low_size;
    for (int i = 0; i < tt_padded(count); i++) {
        uint64_t position = i < count ? indices[i] : 0;
        high[i] = position / low_size;
        low[i] = position % low_size;
        places[i] = i;
    }
    while (count) {
        kernels->shuffle(&order->shuffle, high, low, count);
        int outside = 0;
        for (int i = 0; i < count; i++) {
            if ((indices[places[i]] = high[i] * low_size + low[i]) < order->length)
                continue;
            high[outside] = high[i];
            low[outside] = low[i];
            places[outside++] = places[i];
        }
        count = outside;
    }
}

void tt_order_take(const tt_order *order, const tt_kernels *kernels, tt_span span, int64_t first, int count,
                   int64_t *indices) {
    int64_t start = tt_position(order, span, first);
    if (order->indices && !order->is_shuffled && span.stride == 1 && start + count <= order->length) {
        memcpy(indices, order->indices + start, count * sizeof *indices);
        return;
    }
    for (int i = 0; i < count; i++)
        indices[i] = tt_position(order, span, first + i);
    if (order->is_shuffled)
        shuffle(order, kernels, count, indices);
    for (int i = 0; order->indices && i < count; i++)
        indices[i] = order->indices[indices[i]];
}
