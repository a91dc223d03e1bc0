// Runs the cases that replay.py writes, on every target that this processor has, and compares the results
// with those in the file. It lets the C run where Python does not: under sanitizers, and on other processors.
//
// Each case runs twice, its arrays first starting and then ending at a page that cannot be touched.
// The name of each run is printed before it starts, so the last line of the output is the one at fault.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pipeline/batch.h"

enum {
    MOST_STEPS = 1 << 12,
    MOST_ARGUMENTS = 1 << 17,
    MOST_CONSUMERS = 8,
};

typedef struct {
    const uint8_t *data;
    size_t size;
} bytes;

typedef struct {
    bytes memory, expected;
    ptrdiff_t offset, itemsize, result_size;
    tt_dtype dtype;
    int rank;
    const ptrdiff_t *shape, *strides;
    bool has_program;
    tt_program program;
} field_description;

typedef struct {
    const char *name;
    int threads, field_count;
    tt_span span;
    tt_order order;
    const double *matrices;
    tt_status status;
    field_description fields[TT_MAX_FIELDS];
} test_case;

typedef struct {
    const int64_t *next, *end;
    tt_step steps[MOST_STEPS];
    float float_arguments[MOST_ARGUMENTS];
    int step_count, argument_count;
} reader;

typedef struct {
    uint8_t *data, *mapping;
    size_t mapping_size;
} guarded;

typedef struct {
    tt_batch batch;
    tt_field fields[TT_MAX_FIELDS];
    guarded sources[TT_MAX_FIELDS], results[TT_MAX_FIELDS], indices;
} run;

static void require(bool condition, const char *fault) {
    if (!condition) {
        fprintf(stderr, "%s\n", fault);
        _exit(1);
    }
}

static int64_t read_number(reader *in) {
    return *in->next++;
}

static bytes read_bytes(reader *in) {
    size_t size = read_number(in);
    bytes read = {size ? (const uint8_t *)in->next : NULL, size};
    in->next += (size + 7) / 8;
    return read;
}

static tt_size read_size(reader *in) {
    in->next += 3;
    return (tt_size){in->next[-3], in->next[-2], in->next[-1]};
}

static const tt_step *read_steps(reader *in, int *count) {
    *count = read_number(in);
    tt_step *steps = in->steps + in->step_count;
    require((in->step_count += *count) <= MOST_STEPS, "too many steps");
    for (tt_step *step = steps; step < steps + *count; step++) {
        *step = (tt_step){.run = tt_find_step((const char *)read_bytes(in).data)};
        step->stream = read_number(in);
        bytes numbers = read_bytes(in);
        step->probability = *(const double *)numbers.data;
        step->arguments = (const double *)numbers.data + 1;
        step->argument_count = numbers.size / sizeof(double) - 1;
        step->float_arguments = in->float_arguments + in->argument_count;
        require(in->argument_count + step->argument_count <= MOST_ARGUMENTS, "too many arguments");
        for (int i = 0; i < step->argument_count; i++)
            in->float_arguments[in->argument_count++] = step->arguments[i];
        step->children = read_steps(in, &step->child_count);
    }
    return steps;
}

static void read_program(reader *in, tt_program *program) {
    program->source_size = read_size(in);
    program->size = read_size(in);
    program->dtype = read_number(in);
    program->channels_last = read_number(in);
    program->mix_step = read_number(in);
    program->is_tabular = read_number(in);
    program->steps = read_steps(in, &program->step_count);
}

static void read_field(reader *in, field_description *field) {
    field->memory = read_bytes(in);
    field->expected = read_bytes(in);
    field->offset = read_number(in);
    field->itemsize = read_number(in);
    field->result_size = read_number(in);
    field->dtype = read_number(in);
    field->rank = read_number(in);
    field->shape = (const ptrdiff_t *)read_bytes(in).data;
    field->strides = (const ptrdiff_t *)read_bytes(in).data;
    if ((field->has_program = read_number(in)))
        read_program(in, &field->program);
}

static test_case read_case(reader *in) {
    in->step_count = in->argument_count = 0;
    test_case test = {.name = (const char *)read_bytes(in).data};
    test.threads = read_number(in);
    memcpy(&test.span, read_bytes(in).data, sizeof test.span);
    test.order.length = read_number(in);
    test.order.seed = read_number(in);
    if (read_number(in))
        tt_order_shuffle(&test.order);
    test.order.indices = (const int64_t *)read_bytes(in).data;
    test.matrices = (const double *)read_bytes(in).data;
    test.status = read_number(in);
    test.field_count = read_number(in);
    for (int i = 0; i < test.field_count; i++)
        read_field(in, &test.fields[i]);
    return test;
}

// Without contents it is writable, and holds a pattern that shows which bytes were never written.
static guarded guard(const uint8_t *contents, size_t size, bool is_at_end) {
    size_t page = sysconf(_SC_PAGESIZE);
    size_t inside = (TT_MAX(size, 1) + page - 1) / page * page;
    uint8_t *mapping = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping != MAP_FAILED && !mprotect(mapping + page, inside, PROT_READ | PROT_WRITE), "cannot map");
    uint8_t *data = mapping + page + (is_at_end ? inside - size : 0);
    if (contents) {
        memcpy(data, contents, size);
        require(!mprotect(mapping + page, inside, PROT_READ), "cannot protect");
    } else {
        memset(data, 0xa5, size);
    }
    return (guarded){data, mapping, inside + 2 * page};
}

static void start(run *job, const test_case *test, const tt_kernels *kernels, bool is_at_end, bool is_early) {
    job->indices = guard(NULL, test->span.size * sizeof(int64_t), is_at_end);
    // Loaders ask for the indices and kernel functions do not, which lets threads share one image.
    job->batch = (tt_batch){.kernels = kernels,
                            .order = &test->order,
                            .span = test->span,
                            .field_count = test->field_count,
                            .fields = job->fields,
                            .indices = is_at_end && test->threads > 1 ? NULL : (int64_t *)job->indices.data};
    for (int i = 0; i < test->field_count; i++) {
        const field_description *field = &test->fields[i];
        job->sources[i] = guard(field->memory.data, field->memory.size, is_at_end);
        job->results[i] = guard(NULL, test->span.size * field->result_size, is_at_end);
        job->batch.results[i] = job->results[i].data;
        job->fields[i] = (tt_field){.program = field->has_program ? &field->program : NULL,
                                    .matrices = test->matrices,
                                    .result_size = field->result_size};
        tt_source_init(&job->fields[i].source, job->sources[i].data + field->offset, field->dtype,
                       field->itemsize, field->rank, field->shape, field->strides,
                       field->program.source_size);
    }
    tt_batch_submit(&job->batch, test->threads, is_early);
}

static void release(run *job) {
    for (int i = 0; i < job->batch.field_count; i++) {
        munmap(job->sources[i].mapping, job->sources[i].mapping_size);
        munmap(job->results[i].mapping, job->results[i].mapping_size);
    }
    munmap(job->indices.mapping, job->indices.mapping_size);
    free(job);
}

static uint64_t element(const uint8_t *data, ptrdiff_t size) {
    uint64_t bits = 0;
    memcpy(&bits, data, size);
    return bits;
}

static bool is_nan(uint64_t bits, tt_dtype dtype) {
    static const uint64_t infinities[] = {
        [TT_HALF] = 0x7c00, [TT_BFLOAT16] = 0x7f80, [TT_FLOAT] = 0x7f800000, [TT_DOUBLE] = 0x7ffull << 52};
    uint64_t sign = 1ull << (8 * tt_itemsize(dtype) - 1);
    return infinities[dtype] && (bits & (sign - 1)) > infinities[dtype];
}

// Processors disagree on the sign and payload of a NaN, so one NaN is as good as another.
static void compare(const field_description *field, const uint8_t *result) {
    if (!field->expected.size || !memcmp(result, field->expected.data, field->expected.size))
        return;
    tt_dtype dtype = field->has_program ? field->program.dtype : TT_UINT8;
    ptrdiff_t size = tt_itemsize(dtype);
    for (size_t at = 0; at < field->expected.size; at += size) {
        unsigned long long got = element(result + at, size),
                           wanted = element(field->expected.data + at, size);
        if (got != wanted && !(is_nan(got, dtype) && is_nan(wanted, dtype))) {
            fprintf(stderr, "row %zu, element %zu is %#llx, expected %#llx\n", at / field->result_size,
                    at % field->result_size / size, got, wanted);
            _exit(1);
        }
    }
}

static void finish(run *job, const test_case *test, run *following) {
    while (!tt_queue_wait(&job->batch.job, following ? &following->batch.job : NULL))
        continue;
    require(job->batch.failure.status == test->status, "the status differs");
    for (int i = 0; i < test->field_count; i++)
        compare(&test->fields[i], job->results[i].data);
    release(job);
}

static void run_alone(const test_case *test, const tt_kernels *kernels) {
    for (int is_at_end = 0; is_at_end < 2; is_at_end++) {
        // Buffers left large by earlier cases would hide an overrun from AddressSanitizer.
        tt_scratch_trim(tt_thread_scratch(), 0);
        run *job = malloc(sizeof *job);
        start(job, test, kernels, is_at_end, false);
        finish(job, test, NULL);
    }
}

// As a loader does: batches started ahead, the next one helped while waiting, and the last ones dropped.
static void run_ahead(const test_case *test, const tt_kernels *kernels) {
    run *jobs[4];
    for (int i = 0; i < 4; i++)
        start(jobs[i] = malloc(sizeof(run)), test, kernels, i % 2, true);
    for (int i = 0; i < 2; i++)
        finish(jobs[i], test, jobs[i + 1]);
    for (int i = 3; i >= 2; i--) {
        tt_queue_cancel(&jobs[i]->batch.job);
        release(jobs[i]);
    }
}

static void *consume(void *argument) {
    const bytes *file = argument;
    const char *forced = getenv("TYPEDTENSOR_ISA");
    reader *in = malloc(sizeof *in);
    in->next = (const int64_t *)file->data;
    in->end = (const int64_t *)(file->data + file->size);
    while (in->next < in->end) {
        test_case test = read_case(in);
        for (int rank = 0; tt_supported_kernels(rank); rank++) {
            const tt_kernels *kernels = tt_supported_kernels(rank);
            if (forced && *forced && strcmp(forced, kernels->name))
                continue;
            printf("%s: %s\n", kernels->name, test.name);
            fflush(stdout);
            run_alone(&test, kernels);
            if (test.threads > 1)
                run_ahead(&test, kernels);
        }
    }
    free(in);
    return NULL;
}

int main(int argument_count, char **arguments) {
    require(argument_count == 3, "usage: replay FILE CONSUMERS");
    FILE *stream = fopen(arguments[1], "rb");
    require(stream && !fseek(stream, 0, SEEK_END), "cannot open the cases");
    bytes file = {.size = ftell(stream)};
    file.data = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, fileno(stream), 0);
    require(file.data != MAP_FAILED && !fclose(stream), "cannot map the cases");

    int count = TT_MIN(atoi(arguments[2]), MOST_CONSUMERS);
    pthread_t consumers[MOST_CONSUMERS];
    for (int i = 0; i < count; i++)
        require(!pthread_create(&consumers[i], NULL, consume, &file), "cannot start a thread");
    for (int i = 0; i < count; i++)
        pthread_join(consumers[i], NULL);
    return 0;
}
