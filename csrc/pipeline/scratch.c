#include "pipeline/scratch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "kernels/kernels.h"

#define TT_HUGE_PAGE ((size_t)2 << 20)

void *tt_allocate(size_t size) {
    void *data;
    if (posix_memalign(&data, size >= TT_HUGE_PAGE ? TT_HUGE_PAGE : 64, TT_MAX(size, 1)))
        return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= TT_HUGE_PAGE)
        madvise(data, size, MADV_HUGEPAGE);
#endif
    return data;
}

static void release(tt_scratch *scratch, int slot) {
    free(scratch->slots[slot].data);
    scratch->slots[slot].data = NULL;
    scratch->slots[slot].size = 0;
    if (slot == TT_SLOT_GRID)
        scratch->grid_size = 0;
}

void *tt_scratch_grow(tt_scratch *scratch, tt_slot slot, size_t size) {
    release(scratch, slot);
    uint8_t *data = tt_allocate(size + TT_SLACK);
    if (!data)
        return NULL;
    memset(data + size, 0, TT_SLACK);
    scratch->slots[slot].data = data;
    scratch->slots[slot].size = size;
    scratch->largest = TT_MAX(scratch->largest, size);
    return data;
}

void tt_scratch_trim(tt_scratch *scratch, size_t size) {
    if (scratch->largest <= size)
        return;
    scratch->largest = size;
    for (int slot = 0; slot < TT_SLOT_COUNT; slot++)
        if (scratch->slots[slot].size > size)
            release(scratch, slot);
}

static pthread_key_t scratch_key;

static void destroy(void *scratch) {
    for (int slot = 0; slot < TT_SLOT_COUNT; slot++)
        release(scratch, slot);
    free(scratch);
}

static void create_key(void) {
    pthread_key_create(&scratch_key, destroy);
}

tt_scratch *tt_thread_scratch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    tt_scratch *scratch = pthread_getspecific(scratch_key);
    if (!scratch && (scratch = calloc(1, sizeof *scratch)))
        pthread_setspecific(scratch_key, scratch);
    return scratch;
}
